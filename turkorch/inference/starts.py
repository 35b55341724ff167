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

HABIT = 15.5  # more answers than this, all alike, are taken for a habit
MARGIN = 0.3  # × √answers: the log-likelihood by which a rival start must win
CROWD_WORTH = 3  # gold tasks of a class that it takes to outvote the whole crowd


def even_start(given: Incidence, start: Floats, iterations: int) -> Floats:
    """EM with one accuracy a worker.

    Free confusions would explain a rare class as a large, ill-seen one, and leave that ridge very
    slowly. Workers who always give one answer have no say, or they would seem the best.
    """
    posterior = given.pin(start.copy())
    for _ in range(iterations):
        before, counts = posterior, given.count(posterior)
        by_answer = np.einsum("wlk->wl", counts)
        right, n = np.einsum("wkk->w", counts), by_answer.sum(axis=1)
        mean = (right.sum() + 1) / (n.sum() + 1.5)
        evidence = np.log(
            even_confusion((right + SKILL_PRIOR * mean) / (n + SKILL_PRIOR), given.n_classes)
        )
        evidence[(np.count_nonzero(by_answer, axis=1) == 1) & (n > HABIT)] = 0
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
