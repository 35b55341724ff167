"""Where a fit begins. EM finds the nearest optimum, and some of those swap or lose a class."""

import numpy as np
from scipy.special import logsumexp, softmax

from turkorch.inference.answers import Floats
from turkorch.inference.confusions import (
    SETTLED,
    ConfusionFit,
    Incidence,
    accuracies,
    by_state,
    even_confusion,
    state_totals,
)

HABIT = 15  # more answers than this, all alike and some disputed, are taken for a habit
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
    habitual = (kinds == 1) & (n.round() > HABIT) & (np.einsum("wkk->w", counts) < n - 0.1)
    for _ in range(iterations):
        accuracy, _ = accuracies(given.count(posterior))
        evidence = np.log(even_confusion(accuracy, given.n_classes))
        evidence[habitual] = 0
        before, posterior = posterior, given.judge(evidence, posterior)
        if given.settled(before, posterior, 3 * SETTLED):
            break
    return posterior


def likelier(given: Incidence, fit: ConfusionFit, rival: ConfusionFit) -> ConfusionFit:
    """The rival, if it explains the answers and the gold clearly better."""

    def log_likelihood(each: ConfusionFit) -> float:
        joint = given.total(np.log(by_state(each.counts)))
        joint += np.log(given.task_prior(each.posterior))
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
    log_confusion = np.log(by_state(fit.counts)).reshape(-1, given.n_classes)
    looks_like = softmax(given.matrix[given.gold_tasks] @ log_confusion, axis=1)
    np.add.at(names, given.gold_classes, looks_like)
    name = names.argmax(axis=0)
    if len(set(name)) < len(classes) or (name == classes).all():
        return None
    return fit.posterior[:, np.argsort(name)]
