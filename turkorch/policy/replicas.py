"""Two replicas from disjoint halves of the crowd, and whether their agreement means anything."""

from dataclasses import dataclass

import numpy as np

from turkorch.inference.answers import UNKNOWN, Answers, Codes

SIDES = 2
MIN_WORKERS = 6
MIN_KAPPA = 0.5
MIN_STANDARD_ERRORS = 2


def side_of(workers: Codes) -> Codes:
    """Workers are numbered at first sight, so alternate numbers make two even, lasting sides."""
    return workers % SIDES


def has_sides(answers: Answers) -> bool:
    """Whether enough workers have answered to speak of two replicas."""
    workers = np.flatnonzero(answers.per_worker()).astype(np.int32)
    smaller = np.bincount(side_of(workers), minlength=SIDES).min()
    return len(workers) >= MIN_WORKERS and bool(smaller > 1)


def replicas(answers: Answers) -> list[Answers]:
    return [answers.select(side_of(answers.worker) == side) for side in range(SIDES)]


@dataclass(frozen=True)
class Agreement:
    compared: int
    share: float
    by_chance: float  # the share that unrelated labels with the same class frequencies would reach

    @property
    def is_empty(self) -> bool:
        """Whether chance explains it, as when both replicas give nearly every task one class."""
        if self.by_chance >= 1:
            return True
        kappa = (self.share - self.by_chance) / (1 - self.by_chance)
        # Between unrelated labels, kappa has a standard error of at most about 1 / √n.
        return kappa < MIN_KAPPA or kappa**2 * self.compared < MIN_STANDARD_ERRORS**2


def compare(first: Codes, second: Codes) -> Agreement | None:
    """The agreement of two labellings where neither is UNKNOWN; None if there is no such task."""
    both = (first != UNKNOWN) & (second != UNKNOWN)
    if not both.any():
        return None
    first, second = first[both], second[both]
    n_classes = max(first.max(), second.max()) + 1
    pairs = np.bincount(first, minlength=n_classes) @ np.bincount(second, minlength=n_classes)
    return Agreement(len(first), float(np.mean(first == second)), float(pairs / len(first) ** 2))
