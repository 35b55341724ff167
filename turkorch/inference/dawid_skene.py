"""Dawid and Skene's estimator: a free confusion matrix for each worker, by EM from the vote."""

import numpy as np

from turkorch.errors import InputError
from turkorch.inference.answers import Answers, Codes, no_gold, tally
from turkorch.inference.confusions import (
    SETTLED,
    Incidence,
    by_state,
    crowd_confusion,
    posterior_of,
)
from turkorch.inference.result import Inference, normalized

ITERATIONS = 100
SMOOTHING = 0.1  # answers' worth of the crowd's confusion, so that no answer is impossible
MAX_CELLS = 50_000_000


def dawid_skene(answers: Answers, gold: Codes | None = None) -> Inference:
    if answers.n_workers * answers.n_classes**2 > MAX_CELLS:
        raise InputError(
            f"{answers.n_workers:,} workers and {answers.n_classes:,} classes are too many for "
            f"dawid-skene: workers × classes² may be {MAX_CELLS:,} at most. Use the method auto."
        )
    gold = no_gold(answers) if gold is None else gold
    given = Incidence(answers, gold)
    posterior = given.pin(normalized(tally(answers)))
    # Where no answer can be checked, EM would follow the smoothing and nothing else.
    for _ in range(ITERATIONS if answers.overlap(gold) else 0):
        before, counts = posterior, given.count(posterior)
        confusion = by_state(counts + SMOOTHING * crowd_confusion(counts.sum(axis=0)))
        posterior = given.pin(posterior_of(given.total(np.log(confusion)), given.sizes(before)))
        if given.settled(before, posterior, SETTLED / 10):
            break
    return Inference.from_scores(posterior, answers, gold)
