"""Agreement that independent workers would not show, as a first sign of a ring."""

import numpy as np
from scipy.sparse import csr_array
from scipy.special import softmax

from turkorch.inference.answers import Answers, Floats, tally
from turkorch.inference.result import normalized
from turkorch.inference.skills import Skills, fit_skills

FIT_STEPS = 3
POWER_STEPS = 12
HELD_OUT = 3  # one task in this many tests the split that the others suggest


class Residuals:
    """What is left of each answer once its worker's skill and its task's class are allowed for."""

    skills: Skills

    def __init__(self, answers: Answers) -> None:
        task, worker, k = answers.task, answers.worker, answers.n_classes
        belief = normalized(tally(answers))
        for _ in range(FIT_STEPS):
            self.skills = fit_skills(answers, belief[task, answers.label])
            belief = softmax(self.skills.evidence(answers) + np.log(belief.sum(axis=0) + 1), axis=1)
        skill, sizes = self.skills.skill[:, None], answers.per_worker()
        guesses = (1 - skill) * self.skills.habit
        left = np.eye(k)[answers.label] - skill[worker] * belief[task] - guesses[worker]
        energy = np.bincount(worker, np.einsum("ak,ak->a", left, left), len(sizes))
        left /= np.sqrt(energy + sizes / 10 + 1)[worker, None]
        rows = (task[:, None] * k + np.arange(k)).ravel()
        self._matrix = csr_array(
            (left.ravel(), (rows, worker.repeat(k))), shape=(answers.n_tasks * k, len(sizes))
        )
        # A hard task makes everyone err together. That direction is no split.
        self._common = self.skills.skill * np.sqrt(sizes)
        self._common /= np.linalg.norm(self._common)
        self._classes = k

    def split(self) -> Floats:
        """A score by worker, of unit scale. Workers who err together have the same sign.

        The smaller side is the positive one.
        """
        split = self._leading(self._matrix)
        return split if np.sum(split**3) > 0 else -split

    def significance(self) -> float:
        """The z-score, on tasks that it has not seen, of a split's agreement."""
        held = np.arange(self._matrix.shape[0]) // self._classes % HELD_OUT == 0
        split, test = self._leading(self._matrix[~held]), self._matrix[held]
        pairs = ((test @ split) ** 2 - (test * test) @ split**2).reshape(-1, self._classes).sum(1)
        return float(pairs.sum() / max(np.linalg.norm(pairs), 1e-12))

    def _leading(self, matrix: csr_array) -> Floats:
        """The leading eigenvector of the workers' covariances, kept from gathering on a few."""
        own, by_worker = (matrix * matrix).sum(axis=0), matrix.T
        split = np.random.default_rng(0).normal(size=len(own))
        for _ in range(POWER_STEPS):
            split = _unit(split + 2 * _unit(by_worker @ (matrix @ split) - own * split)).clip(-2, 2)
            split -= self._common * (self._common @ split)
        return _unit(split)


def _unit(vector: Floats) -> Floats:
    return np.asarray(vector / max(np.sqrt(np.mean(vector**2)), 1e-12))
