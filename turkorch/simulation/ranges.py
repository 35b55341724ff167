"""Ranges that hold nine outcomes in ten."""

from dataclasses import astuple, dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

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


def range_of(outcomes: ArrayLike) -> Range:
    """Of a quantity that is never negative, from two trials or more.

    A 20th outcome falls between the extremes of 19 nine times in ten, whatever their distribution.
    The extremes of fewer are stretched about their median, as a normal distribution would need.
    """
    values = np.asarray(outcomes, dtype=float)
    low, typical, high = np.quantile(values, [0, 0.5, 1]).tolist()
    stretch = float(ndtri((1 + COVERAGE) / 2) / ndtri(len(values) / (len(values) + 1)))
    low = max(typical - stretch * (typical - low), 0)
    return Range(low, typical, typical + stretch * (high - typical))
