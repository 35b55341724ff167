"""For many classes: a worker knows the answer or else guesses as the crowd does.

Only the classes that a task was given are weighed one by one, so the fit takes no longer with more
classes. No confusion between two classes is learnt, only how often mistakes coincide.
"""

import numpy as np
from numpy.typing import NDArray

from turkorch.inference.answers import UNKNOWN, Answers, Codes, Floats
from turkorch.inference.confusions import SKILL_PRIOR
from turkorch.inference.result import normalized
from turkorch.inference.sampling import in_order
from turkorch.inference.skills import worker_cells

ANSWERS_A_CELL = 10  # of the crowd's confusion matrix, to learn it
WORTH_LEARNING = 0.25  # confusions that make mistakes coincide this much more often than by chance
HABIT = 0.5  # a worker who gives one answer more often than this starts with no say
COUNT_PRIOR = 5  # added to counts that are small, and include the case in hand
ITERATIONS, SETTLED = 20, 2e-3


def weighted_vote(answers: Answers, gold: Codes, in_runs: bool) -> Floats | None:
    """The posterior; or None if the crowd confuses certain classes, and the answers show which.

    If tasks came `in_runs` of one class, giving one answer is no sign of a habit.
    """
    answers, k = in_order(answers), answers.n_classes
    vote, others = _Vote(answers, gold), answers.per_worker()[answers.worker] - 1
    # By answer: the worker's skill, by its other answers; and the chance of making that guess.
    skill, guess = np.full(len(answers), 0.5), np.full(len(answers), 1 / k)
    if not in_runs:
        skill[_habitual(answers)] = 0.001
    right = np.zeros(len(answers))
    for _ in range(ITERATIONS):
        before, right = right, vote.count(skill, guess)
        known = right * skill / (skill + (1 - skill) * guess)
        mean = (known.sum() + 1) / (len(known) + 1.5)
        record = np.bincount(answers.worker, known)[answers.worker] - known
        skill = (record + SKILL_PRIOR * mean) / (others + SKILL_PRIOR)
        guesses = np.bincount(answers.label, 1 - known, k)
        guess = normalized(guesses + guesses.mean() + COUNT_PRIOR)[answers.label]
        if np.abs(right - before).mean() < SETTLED:
            break
    label = vote.labels()[answers.task]
    wrong = answers.label != label
    mistakes = answers.select(wrong)
    by_class = _coincidence(label[wrong], mistakes)
    if by_class > WORTH_LEARNING / k and len(answers) >= ANSWERS_A_CELL * k**2:
        return None
    # Where mistakes coincide, two workers who agree prove less.
    vote.count(skill, guess, lure=max(by_class, _coincidence(mistakes.task, mistakes)))
    return vote.posterior()


class _Vote:
    """A candidate is a class that a task was given. The other classes share what is left."""

    def __init__(self, answers: Answers, gold: Codes) -> None:
        k, self._gold = answers.n_classes, gold
        cells = answers.task.astype(np.int64) * k + answers.label
        cells, self._candidate = np.unique(cells, return_inverse=True)
        self._task, self._class = np.divmod(cells, k)
        self._pinned = np.flatnonzero(gold[self._task] != UNKNOWN)
        self._prior = np.full(k, 1 / k)
        self._chances = np.zeros(len(cells))
        self._left = np.ones(answers.n_tasks)  # by task: another class's chance ÷ its prior

    def count(self, skill: Floats, guess: Floats, lure: float = 0.0) -> Floats:
        """The chance that each answer is right. `lure` adds to the chance of every guess."""
        task, k, pinned = self._task, len(self._prior), self._pinned
        tasks = np.bincount(self._class, self._chances, k).astype(np.float64)
        self._prior = normalized(tasks + COUNT_PRIOR)
        prior = self._prior[self._class]
        weights = np.log1p(skill / (1 - skill) / (guess + lure))
        evidence = np.bincount(self._candidate, weights).astype(np.float64, copy=False)
        top = self._highest(evidence)
        chances, left = prior * np.exp(evidence - top[task]), np.exp(-top) / (1 + lure * k)
        total = np.bincount(task, chances - prior * left[task], len(left)) + left
        self._chances, self._left = chances / total[task], left / total
        self._chances[pinned] = self._class[pinned] == self._gold[task[pinned]]
        return self._chances[self._candidate]

    def labels(self) -> NDArray[np.intp]:
        """Each task's likeliest candidate."""
        best = self._chances == self._highest(self._chances)[self._task]
        labels = np.zeros(len(self._gold), np.intp)
        labels[self._task[best]] = self._class[best]
        return labels

    def posterior(self) -> Floats:
        posterior = np.outer(self._left, self._prior)
        posterior[self._task, self._class] = self._chances
        return posterior

    def _highest(self, by_candidate: Floats) -> Floats:
        by_task = np.zeros(len(self._gold))
        np.maximum.at(by_task, self._task, by_candidate)
        return by_task


def _habitual(answers: Answers) -> NDArray[np.bool_]:
    """By answer: whether it is the one that its worker mostly gives."""
    _, cell, counts = np.unique(worker_cells(answers), return_inverse=True, return_counts=True)
    return np.asarray(counts[cell] - 1 > HABIT * answers.per_worker()[answers.worker])


def _coincidence(group: NDArray[np.integer], mistakes: Answers) -> float:
    """How much more often two mistakes are alike within a group than in the whole crowd."""

    def pairs(keys: NDArray[np.integer]) -> int:
        counts = np.unique(keys, return_counts=True)[1]
        return int(counts @ (counts - 1))

    k = mistakes.n_classes
    alike = pairs(group.astype(np.int64) * k + mistakes.label)
    # A group's mistakes have one class fewer to fall on.
    by_chance = pairs(mistakes.label) / (len(mistakes) ** 2 + 1) * k / (k - 1)
    return max(alike / (pairs(group) + COUNT_PRIOR) - by_chance, 0.0)
