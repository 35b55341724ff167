"""Tempering, which makes probabilities deserve the name and changes no label."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax, xlog1py, xlogy

from turkorch.inference.answers import UNKNOWN, Answers, Codes, Floats, Mask
from turkorch.inference.result import normalized

# The fitted classes absorb about half of the workers' shared error, so half is left to measure.
ABSORBED = 2
GOLD_PRIOR = 0.5  # the standard deviation of the log of the power, before the gold is seen
LOG_POWERS = np.linspace(-4, 2, 61)
QUANTILES = 1000  # tasks that stand for all in a mean


def discount(per_task: NDArray[np.integer], correlation: float) -> Floats:
    """The power for each task: n correlated answers are worth n / (1 + (n - 1) ρ) others."""
    return np.asarray(1 / (1 + (per_task - 1).clip(0) * min(ABSORBED * correlation, 1.0)))


def tempered(probabilities: Floats, power: Floats | float) -> Floats:
    return normalized(probabilities.clip(1e-100) ** np.reshape(power, (-1, 1)))


def calibrated_by_gold(
    probabilities: Floats, answers: Answers, gold: Codes, estimate: Callable[[Codes], Floats]
) -> Floats:
    """Tempered to imply the error that the gold shows.

    `estimate` gives the probabilities under other gold. Each half of the gold is labelled by a
    fit that knows only the other half. The power at which those labels imply as many errors as
    they make also says how often that fit errs on the other tasks, which may be harder.
    """
    if (gold == UNKNOWN).all():
        return probabilities
    halves = _halves(answers, gold)
    others = (gold == UNKNOWN) & (answers.per_task() > 0)
    if not halves or not others.any():
        return probabilities
    fits = [estimate(np.where(half, np.int32(UNKNOWN), gold)) for half in halves]
    blind = np.vstack([fit[half] for fit, half in zip(fits, halves, strict=True)])
    wrong = np.count_nonzero(blind.argmax(axis=1) != np.concatenate([gold[h] for h in halves]))
    rate = _implied_errors(blind)
    evidence = xlogy(wrong, rate) + xlog1py(len(blind) - wrong, -rate)
    shown = softmax(evidence - (LOG_POWERS / GOLD_PRIOR) ** 2 / 2) @ LOG_POWERS
    error = np.interp(shown, LOG_POWERS, _implied_errors(np.vstack([fit[others] for fit in fits])))
    log_power = np.interp(-error, -_implied_errors(probabilities[others]), LOG_POWERS)
    return tempered(probabilities, float(np.exp(log_power)))


def _halves(answers: Answers, gold: Codes) -> list[Mask]:
    """The answered gold tasks, dealt into halves of like difficulty. An empty half is left out."""
    on_gold = answers.select(gold[answers.task] != UNKNOWN)
    tasks, task, n = np.unique(on_gold.task, return_inverse=True, return_counts=True)
    right = np.bincount(task, on_gold.label == gold[on_gold.task]) / n
    # Ties go by the workers' loads, so that the spelling of the ids rarely matters.
    loads = np.bincount(task, answers.per_worker()[on_gold.worker])
    dealt = tasks[np.lexsort((loads, right))]
    return [np.isin(np.arange(len(gold)), half) for half in (dealt[::2], dealt[1::2]) if len(half)]


def _implied_errors(probabilities: Floats) -> Floats:
    """The mean error that the probabilities imply at each power."""
    step = -(-len(probabilities) // QUANTILES)
    typical = probabilities[np.argsort(probabilities.max(axis=1))[step // 2 :: step]]
    logs = np.log(typical.clip(1e-100))
    implied = [1 - softmax(logs * np.exp(x), axis=1).max(axis=1).mean() for x in LOG_POWERS]
    return np.array(implied).clip(1e-12)
