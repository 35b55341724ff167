"""The lightest worker model: a worker knows the answer, or else guesses by a habit of its own."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from turkorch.inference.answers import Answers, Floats, tally
from turkorch.inference.result import normalized

STEPS = 8
HABIT_STRENGTH = 5  # guesses' worth of belief that a worker guesses as the crowd does


@dataclass(frozen=True)
class Skills:
    skill: Floats  # by worker: the chance of knowing
    habit: Floats  # by worker and class: the chance of that guess

    def evidence(self, answers: Answers) -> Floats:
        """The log-likelihood of each task's answers under each class, up to a constant."""
        odds = (self.skill / (1 - self.skill))[:, None]
        return tally(answers, np.log1p(odds / self.habit).ravel()[worker_cells(answers)])


def fit_skills(answers: Answers, right: Floats) -> Skills:
    """`right` is the chance that each answer is right."""
    given, hits = by_worker_and_label(answers), by_worker_and_label(answers, right)
    skill, habit = np.full((answers.n_workers, 1), 0.5), np.full(given.shape, 1 / answers.n_classes)
    for _ in range(STEPS):
        known = hits * skill / (skill + (1 - skill) * habit)
        skill = (known.sum(axis=1, keepdims=True) + 0.5) / (given.sum(axis=1, keepdims=True) + 1)
        habit = habits(given - known)
    return Skills(skill[:, 0], habit)


def habits(guesses: Floats) -> Floats:
    """From counts of guesses by worker and class."""
    return normalized(guesses + HABIT_STRENGTH * normalized(guesses.sum(axis=0) + 1))


def by_worker_and_label(answers: Answers, weights: Floats | None = None) -> Floats:
    shape = answers.n_workers, answers.n_classes
    counts = np.bincount(worker_cells(answers), weights, minlength=shape[0] * shape[1])
    return counts.reshape(shape).astype(np.float64, copy=False)


def worker_cells(answers: Answers) -> NDArray[np.int64]:
    return answers.worker.astype(np.int64) * answers.n_classes + answers.label
