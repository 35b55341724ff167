"""Ranges that hold nine outcomes in ten."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np
from scipy.special import stdtrit

from turkorch.inference.answers import Floats

COVERAGE = 0.9


@dataclass(frozen=True)
class Range:
    low: float
    typical: float
    high: float

    def widened(self, share: float) -> "Range":
        return Range(self.low / (1 + share), self.typical, self.high * (1 + share))

    def at_most(self, limit: float) -> "Range":
        return Range(*(min(value, limit) for value in astuple(self)))

    def whole(self) -> "Range":
        return Range(*(round(value) for value in astuple(self)))


def range_of(outcomes: Sequence[float] | Floats) -> Range:
    """Where the next outcome will fall, from two trials or more of something never negative.

    It is Student's prediction interval, on square roots, which suit counts and skewed costs.
    """
    typical, roots = float(np.median(outcomes)), np.sqrt(outcomes)
    n = len(roots)
    reach = stdtrit(n - 1, (1 + COVERAGE) / 2) * roots.std(ddof=1) * np.sqrt(1 + 1 / n)
    low, high = (max(roots.mean() + side * reach, 0) ** 2 for side in (-1, 1))
    return Range(min(float(low), typical), typical, max(float(high), typical))
