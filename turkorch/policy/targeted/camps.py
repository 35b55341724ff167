"""Whether the workers who look best may only be those who agree with each other.

A ring looks flawless, and a policy that hires the flawless would hire it and then find it in
perfect agreement with itself. What gives it away is that other workers depart from its answers
together. This test accuses nobody, so it can be far more sensitive than `inference.rings`.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array, triu

from turkorch.inference.answers import UNKNOWN, Answers, Codes, Floats, Mask, tally
from turkorch.inference.rings import find_rings
from turkorch.policy.decisions import Goal
from turkorch.policy.targeted.beliefs import EASE, Beliefs, joint_posterior
from turkorch.policy.targeted.memo import Suspicion
from turkorch.policy.targeted.skills import Skills

NEAR_THE_BEST = 0.1  # in skill
SURE = 0.1  # the risk under which a task's label is one to depart from
FEWEST_SHARED_TASKS = 10
KINSHIP = np.array([0.5, 0.95])  # how much of one's dissent another of its camp shares
PAIRS_IN_A_CAMP = np.array([0.03, 0.1, 0.3, 0.6])
LOG_ODDS = 5.0  # for two camps over one
WRONG_TOGETHER = np.array([0.02, 0.05, 0.1, 0.2, 0.3])  # shares of the tasks
CONTRADICTION = 3.0  # log odds


def look_for_rings(goal: Goal, unrouted: Answers, last: Suspicion) -> Suspicion:
    """Rings, sought where workers were not yet picked: routed answers would drown the signs."""
    searched = [len(unrouted), int((goal.gold != UNKNOWN).sum())]
    if last["searched"] == searched:
        return last
    named = [worker for ring in find_rings(unrouted, goal.gold) for worker in ring.workers]
    ever = sorted({*named, *last["ever"]})
    return Suspicion(searched=searched, now=named, ever=ever)


def favoured(skills: Skills) -> Mask:
    return np.asarray(skills.now >= skills.now.max(initial=0) - NEAR_THE_BEST)


def dissent_is_shared(answers: Answers, beliefs: Beliefs) -> bool:
    """Whether some pairs of workers depart from the favoured together, beyond chance."""
    labels, trusted = beliefs.labels, favoured(beliefs.skills)
    backing = tally(answers.select(trusted[answers.worker]))
    for_label = backing[np.arange(len(labels)), labels]
    # Where the trusted differ among themselves the task is just hard, and anyone may dissent.
    sure = (for_label > 0) & (for_label == backing.sum(axis=1)) & (beliefs.risk_of(labels) < SURE)
    others = answers.select(sure[answers.task] & ~trusted[answers.worker])
    shared, by_chance, dissents = _shared_dissent(others, labels)
    chance = (by_chance / dissents).clip(0.01, 0.99)
    kin = chance + (1 - chance) * KINSHIP[:, None]
    log_ratio = shared * np.log(kin / chance) + (dissents - shared) * np.log1p(-KINSHIP[:, None])
    ratio = np.exp(log_ratio.clip(max=50)).mean(axis=0)
    return bool(np.log1p(np.outer(PAIRS_IN_A_CAMP, ratio - 1)).sum(axis=1).max() > LOG_ODDS)


def outsiders_contradict(answers: Answers, hired: Mask, beliefs: Beliefs) -> bool:
    """Whether those who were not hired unite against the hired on more tasks than chance explains.

    The second replica comes from the hired too, so it cannot show that they err together.
    """
    k, inside, skill = answers.n_classes, hired[answers.worker], beliefs.skills.by_answer
    ours, theirs = answers.select(inside), answers.select(~inside)
    shared, flat = (ours.per_task() > 0) & (theirs.per_task() > 1), np.zeros((k, answers.n_tasks))
    claimed = joint_posterior(ours, skill[inside], flat, beliefs.ease_prior)[..., shared]
    heard = joint_posterior(theirs, skill[~inside], flat, np.ones(len(EASE)))[..., shared]
    by_class = claimed.sum(axis=0, dtype=float)
    if_wrong = (heard[0] * (1 - by_class)).sum(axis=0) / (k - 1)
    ratio = if_wrong / (claimed * heard.astype(float)).sum(axis=(0, 1))
    log_odds = np.log1p(np.outer(WRONG_TOGETHER, ratio - 1)) @ np.eye(k)[by_class.argmax(axis=0)]
    # Among several classes, many workers may just find the same one confusing.
    excused = log_odds.max(axis=1).clip(0) * (k > 2)
    return bool((log_odds.sum(axis=1) - excused).max() > CONTRADICTION)


def _shared_dissent(answers: Answers, labels: Codes) -> Floats:
    """By pair of workers: the same dissent given, as expected, and the most there could be.

    The expectation is by class, since two workers may just find the same class confusing.
    """
    k, worker, task = (
        answers.n_classes,
        answers.worker.astype(np.intp),
        answers.task.astype(np.intp),
    )

    def table(rows: ArrayLike, columns: ArrayLike, shape: tuple[int, int]) -> csr_array:
        return csr_array((np.ones(np.size(rows)), (rows, columns)), shape=shape)

    differs = answers.label != labels[task]
    by_task, by_answer = (answers.n_workers, answers.n_tasks), (answers.n_workers, len(labels) * k)
    met, dissented = table(worker, task, by_task), table(worker[differs], task[differs], by_task)
    said = table(worker[differs], (task * k + answers.label)[differs], by_answer)
    case = worker * k + labels[task]
    habits = table(case[differs], answers.label[differs], (answers.n_workers * k, k))[case].tocoo()
    row, label = habits.coords
    chances = habits.data / np.bincount(case)[case[row]]
    usual = csr_array((chances, (worker[row], task[row] * k + label)), shape=by_answer)

    pairs = triu(met @ met.T >= FEWEST_SHARED_TASKS, k=1).nonzero()
    if not len(pairs[0]):
        return np.zeros((3, 0))
    dissents = dissented @ met.T
    most = np.minimum(dissents[pairs], dissents[pairs[::-1]])
    return np.array([(said @ said.T)[pairs], (usual @ usual.T)[pairs], most])[:, most > 0]
