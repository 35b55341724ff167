"""Where a fit begins. EM finds the nearest optimum, and some of those swap or lose a class."""

import numpy as np
from scipy.special import logsumexp

from turkorch.inference.answers import Floats
from turkorch.inference.confusions import (
    SETTLED,
    SKILL_PRIOR,
    ConfusionFit,
    Incidence,
    by_state,
    even_confusion,
    posterior_of,
    state_totals,
)

HABIT = 15.5  # more answers than this, all alike and some disputed, are taken for a habit
MARGIN = 0.3  # × √answers: the log-likelihood by which a rival start must win
CROWD_WORTH = 3  # gold tasks of a class that it takes to outvote the whole crowd


def even_start(given: Incidence, start: Floats, iterations: int) -> Floats:
    """EM with one accuracy a worker.

    Free confusions would explain a rare class as a large, ill-seen one, and leave that ridge very
    slowly. Workers who always give one answer have no say, or they would seem the best.
    """
    posterior = given.pin(start.copy())
    counts = given.count(posterior)
    n, kinds = np.einsum("wlk->w", counts), np.count_nonzero(counts.sum(axis=2), axis=1)
    habitual = (kinds == 1) & (n > HABIT) & (np.einsum("wkk->w", counts) < n - 0.1)
    for _ in range(iterations):
        before, right = posterior, np.einsum("wkk->w", given.count(posterior))
        mean = (right.sum() + 1) / (n.sum() + 1.5)
        accuracy = (right + SKILL_PRIOR * mean) / (n + SKILL_PRIOR)
        evidence = np.log(even_confusion(accuracy, given.n_classes))
        evidence[habitual] = 0
        posterior = given.pin(posterior_of(given.total(evidence), given.prior(before)))
        if given.settled(before, posterior, 3 * SETTLED):
            break
    return posterior


def likelier(given: Incidence, fit: ConfusionFit, rival: ConfusionFit) -> ConfusionFit:
    """The rival, if it explains the answers and the gold clearly better."""

    def log_likelihood(each: ConfusionFit) -> float:
        joint = given.total(np.log(by_state(each.counts))) + np.log(given.prior(each.posterior))
        by_task = logsumexp(joint, axis=1)
        by_task[given.gold_tasks] = joint[given.gold_tasks, given.gold_classes]
        return float(by_task.sum())

    lead = log_likelihood(rival) - log_likelihood(fit)
    return rival if lead > MARGIN * np.sqrt(given.matrix.nnz) else fit


def renamed(given: Incidence, fit: ConfusionFit) -> Floats | None:
    """The posterior with its classes in the right order, if they are not.

    The answers fit as well when classes swap names. A class is named by the gold, and by what
    most workers call it: a few who are always wrong must not outweigh many who are often right.
    """
    classes = np.arange(given.n_classes)
    favourite = fit.counts.argmax(axis=1)[:, None, :] == classes[:, None]
    names = CROWD_WORTH * by_state((favourite * state_totals(fit.counts)).sum(axis=0))
    np.add.at(names, given.gold_classes, fit.blind * (given.per_task[given.gold_tasks, None] > 0))
    name = names.argmax(axis=0)
    if len(set(name)) < len(classes) or (name == classes).all():
        return None
    return fit.posterior[:, np.argsort(name)]
