"""Two blocs of workers, each following an answer of its own on every task.

Independent workers all follow the true class. A ring follows its shared answer, which is tied to
the true class by a joint distribution. The model is symmetric: it does not say which is which.
It is fitted by belief propagation, in which no answer is evidence for itself, so that a dozen
answers a worker are enough. Time and memory grow with the square of the number of classes.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.special import softmax

from turkorch.inference.answers import Answers, Floats, tally
from turkorch.inference.result import normalized
from turkorch.inference.skills import Skills, by_worker_and_label, habits, worker_cells

LEVELS = np.array([0, 0.2, 0.4, 0.55, 0.7, 0.8, 0.9, 0.96, 0.998])  # chances of following
STEPS = 40
UNITED_STEPS = 10
SHARE_STEPS = 5
SETTLED = 2e-3
SAME_BLOC = 0.97  # blocs that agree more often than this are one
FAINT = 0.15  # a division of the workers that is fainter than this, and fading, is given up
PATIENCE = 200_000  # after this many answers times steps

# A worker's kind is a bloc and a level. By kind: the chances of following each bloc, and neither.
_FOLLOWS = np.vstack([np.kron(np.eye(2), LEVELS), 1 - np.tile(LEVELS, 2)]).astype(np.float32)


@dataclass(frozen=True)
class Blocs:
    kind: Floats  # by worker, bloc and level; sums to 1 for each worker
    table: Floats  # by the first bloc's class, the second's, and task; sums to 1 for each task
    fit: float  # the log-probability of the answers, each given the rest of its task

    @property
    def joint(self) -> Floats:
        """The share of the tasks, by the first bloc's class and the second's."""
        tasks = self.table.sum(axis=2) + 1 / len(self.table) ** 2
        return np.asarray(tasks / tasks.sum())

    @property
    def sides(self) -> Floats:
        """By worker: how far it leans to the second bloc, from 0 to 1."""
        return normalized(self.kind @ LEVELS)[:, 1]

    @property
    def division(self) -> float:
        """How clearly the workers take sides: 0 for not at all, 0.5 for two clear halves."""
        return float(self.sides.std())


def fit_blocs(answers: Answers, skills: Skills, second: Floats) -> Blocs:
    """`second` is each worker's chance, to start from, of being in the second bloc."""
    # A bloc that the independent fit took for guessers must get a hearing.
    skill = np.clip(skills.skill, 0.4, 0.95)
    member = np.stack([1 - second, second])
    votes = (normalized(tally(answers, each[answers.worker] ** 2)) for each in member)
    joint = next(votes).T @ next(votes) + 1
    joint /= joint.sum()
    if joint.trace() > joint.sum(axis=0) @ joint.sum(axis=1):  # not contrary, so begin close
        joint = (joint + np.diag(joint.sum(axis=1))) / 2
    return _propagate(answers, member * skill, skills.habit, joint, STEPS)


def fit_united(answers: Answers, skills: Skills) -> Blocs:
    """The same model with everyone in the first bloc, to compare with."""
    prior = normalized(by_worker_and_label(answers).sum(axis=0) + 1)
    follows = np.outer([1, 0], skills.skill.clip(max=0.95))
    return _propagate(answers, follows, skills.habit, np.outer(prior, prior), UNITED_STEPS)


def _propagate(answers: Answers, start: Floats, habit: Floats, joint: Floats, steps: int) -> Blocs:
    """`start` is the chance of following, by bloc and worker."""
    worker, own = answers.worker, worker_cells(answers)
    by_worker = csr_array(
        (np.ones(len(answers), np.float32), (worker, np.arange(len(answers)))),
        shape=(answers.n_workers, len(answers)),
    )
    follows = start[:, worker]
    shares = start.sum(axis=1).repeat(len(LEVELS))  # of the kinds, learned as we go
    division = 0.0
    for step in range(1, steps + 1):
        guess = habit.ravel()[own]
        table, cavity = _weigh_tasks(answers, follows, guess, joint)
        chance = np.vstack([cavity, guess], dtype=np.float32).T @ _FOLLOWS  # by answer and kind
        kind, shares, fit = _weigh_workers(by_worker @ np.log(chance), shares)
        # What the worker's other answers say of it, without this one.
        others = _FOLLOWS @ (kind.astype(np.float32).take(worker, axis=0) / chance).T
        earlier, follows = follows, others[:2] / others.sum(axis=0, dtype=np.float64)
        guessed = (1 - follows.sum(axis=0)) * guess
        guessed /= guessed + (follows * cavity).sum(axis=0)
        habit = habits(by_worker_and_label(answers, guessed))
        blocs = Blocs(kind.reshape(-1, 2, len(LEVELS)), table, fit)
        change = max(np.abs(follows - earlier).mean(), np.abs(blocs.joint - joint).sum())
        joint = blocs.joint
        if step > 3 and (change < SETTLED or joint.trace() > SAME_BLOC):
            break
        before, division = division, blocs.division
        if 0 < division < min(before, FAINT) and step * len(answers) > PATIENCE:
            break
    return blocs


def _weigh_workers(evidence: Floats, shares: Floats) -> tuple[Floats, Floats, float]:
    """From log-likelihoods by worker and kind: each worker's kind, the kinds' shares, the fit."""
    possible = shares > 0
    best = evidence[:, possible].max(axis=1, keepdims=True)
    likelihood = np.exp(np.minimum(evidence - best, 0), dtype=np.float64)
    for _ in range(SHARE_STEPS):
        shares = normalized(shares * ((1 / (likelihood @ shares)) @ likelihood) + 0.03 * possible)
    total = likelihood @ shares
    return likelihood * shares / total[:, None], shares, np.sum(np.log(total) + best[:, 0])


def _weigh_tasks(
    answers: Answers, follows: Floats, guess: Floats, joint: Floats
) -> tuple[Floats, Floats]:
    """The table of Blocs; and by bloc and answer, the chance that the bloc gives that answer,
    as the task's other answers have it."""
    k, n = answers.n_classes, answers.n_tasks
    cells, same = answers.label.astype(np.int64) * n + answers.task, np.diag_indices(k)
    odds = follows / ((1 - follows.sum(axis=0)) * guess)
    # How much likelier an answer is when it is the first bloc's, the second's, and both blocs'.
    lift = 1 + np.vstack([odds, odds.sum(axis=0)])
    first, second, both = (np.bincount(cells, w, k * n).reshape(k, n) for w in np.log(lift))
    table = first[:, None] + second
    table[same] = both
    table = softmax(table + np.log(joint)[..., None], axis=(0, 1))
    agreed = table[same]
    cases = np.stack([table.sum(axis=1) - agreed, table.sum(axis=0) - agreed, agreed])
    cases = cases.reshape(3, -1).take(cells, axis=1)
    neither = 1 - cases.sum(axis=0)
    cases /= lift
    return table, (cases[:2] + cases[2]) / (cases.sum(axis=0) + neither)
