"""Tasks differ in difficulty, so real workers err together: a test for it, and a model of it."""

import numpy as np
from scipy.special import xlogy

from turkorch.inference.answers import Floats
from turkorch.inference.confusions import (
    SETTLED,
    USEFUL,
    Incidence,
    by_state,
    even_confusion,
    fit_confusions,
    informedness,
)
from turkorch.inference.result import normalized

DOUBT = 1.75  # standard errors that are put down to chance
WEIGHT_PRIOR = 100  # answers; a weight learnt from fewer would itself make errors look shared
FITTING_BIAS = 0.2  # independent workers show about this ÷ their mean number of answers
LEAST_DIVERGENCE = 0.002  # nats an answer
ANCHOR = 0.15
PRIOR_A_CELL = 2  # answers' worth of prior in each cell of a confusion matrix
MAX_ITERATIONS, MIN_ITERATIONS = 100, 6
WORK = 4_000_000  # answers × iterations


def error_correlation(given: Incidence, posterior: Floats, counts: Floats) -> float:
    """How much two workers' errors on one task are correlated, or 0 if it may be chance.

    It is a score test, which stays centred where answers were bought for doubtful tasks only.
    Held-out answers would not: there, that an answer exists says something about the others.
    """
    n, by_chance = np.einsum("wlk->w", counts), counts.sum(axis=2) @ given.prior(posterior)
    above_chance = np.einsum("wkk->w", counts) - by_chance
    mean = above_chance.sum() / max(n.sum(), 1)
    weight = ((above_chance + WEIGHT_PRIOR * mean) / (n + WEIGHT_PRIOR)).clip(0)[:, None, None]
    right = np.einsum("wkk->wk", by_state(counts))[:, None, :]
    residual = weight * (np.eye(given.n_classes) - right)
    spread = weight * np.sqrt((right * (1 - right)).clip(0)) * np.ones_like(counts)

    def pair_products(table: Floats) -> Floats:
        pairs = given.total(table) ** 2 - given.total(table**2)
        return np.asarray(np.einsum("tk,tk->t", posterior, pairs))

    most = pair_products(spread)
    by_task = pair_products(residual) - most * FITTING_BIAS * np.count_nonzero(n) / max(n.sum(), 1)
    total = by_task.sum()
    # One more task with a shared error is allowed for, or unanimous workers would show no noise.
    noise = DOUBT * np.hypot(np.linalg.norm(by_task), mean**2)
    if total <= noise + 1e-9:
        return 0.0
    # Where hard tasks got more answers, their many pairs would overstate it for the rest.
    evenly = 1 / given.per_task.clip(1)
    size = min(total / most.sum(), evenly @ by_task / (evenly @ most))
    return float(np.clip(size, 0, 1) * (1 - (noise / total) ** 2))


def errors_are_uneven(counts: Floats) -> bool:
    """Whether errors favour some classes, the crowd's or single workers'. Spammers are left out."""
    k, n = counts.shape[1], np.einsum("wlk->w", counts)
    busy = n >= 5 * k * k
    useful = ~busy | (informedness(counts) > USEFUL)
    return _uneven(counts[useful].sum(axis=0, keepdims=True)) or _uneven(counts[useful & busy])


def fit_difficulty(given: Incidence, votes: Floats) -> Floats:
    """The posterior with two kinds of task a class, clear and contested, answered differently.

    Left free, EM would find the clusters that best explain the answers, which need not be the
    classes. So the fit starts from the vote, and stays anchored to it.
    """
    k, shares = given.n_classes, normalized(votes)
    classes = given.pin(shares.copy())
    start = np.hstack([classes * shares, classes * (1 - shares)])
    iterations = int(np.clip(WORK // given.matrix.nnz, MIN_ITERATIONS, MAX_ITERATIONS))
    fit = fit_confusions(given, start, iterations, PRIOR_A_CELL * k, ANCHOR, SETTLED / 5)
    return fit.posterior[:, :k] + fit.posterior[:, k:]


def _uneven(counts: Floats) -> bool:
    k, counts = counts.shape[1], counts + 1e-9
    even = even_confusion(np.einsum("wkk->w", counts) / np.einsum("wlk->w", counts), k)
    by_chance = len(counts) * (k * (k - 1) - 1) / 2
    divergence = xlogy(counts, by_state(counts) / even).sum() - by_chance
    return bool(divergence > LEAST_DIVERGENCE * counts.sum() + DOUBT * np.sqrt(by_chance))
