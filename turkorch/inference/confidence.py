"""Tempering, which makes probabilities deserve the name and changes no label."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax, xlog1py, xlogy

from turkorch.inference.answers import Codes, Floats
from turkorch.inference.result import normalized

# The fitted classes absorb about half of the workers' shared error, so half is left to measure.
ABSORBED = 2
GOLD_PRIOR = 0.5  # the standard deviation of the log of the power, before the gold is seen
LOG_POWERS = np.linspace(-4, 2, 61)


def discount(per_task: NDArray[np.integer], correlation: float) -> Floats:
    """The power for each task: n correlated answers are worth n / (1 + (n - 1) ρ) others."""
    return 1 / (1 + (per_task - 1).clip(0) * min(ABSORBED * correlation, 1.0))


def tempered(probabilities: Floats, power: Floats | float) -> Floats:
    return normalized(probabilities.clip(1e-100) ** np.reshape(power, (-1, 1)))


def gold_power(blind: Floats, classes: Codes) -> float:
    """The power at which the gold tasks, labelled blind, imply as many errors as they show.

    It is a posterior mean, so a handful of gold tasks moves it little.
    """
    wrong = np.count_nonzero(blind.argmax(axis=1) != classes)
    logs = np.log(blind.clip(1e-100))
    implied = [1 - softmax(logs * np.exp(x), axis=1).max(axis=1).mean() for x in LOG_POWERS]
    rate = np.clip(implied, 1e-12, None)
    evidence = xlogy(wrong, rate) + xlog1py(len(classes) - wrong, -rate)
    return float(np.exp(softmax(evidence - (LOG_POWERS / GOLD_PRIOR) ** 2 / 2) @ LOG_POWERS))
