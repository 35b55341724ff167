"""The innocent explanation of two blocs: workers who were taught alike confuse the same classes."""

import numpy as np
from scipy.sparse import csr_array
from scipy.special import rel_entr, softmax

from turkorch.inference.answers import Answers, Floats, tally
from turkorch.inference.result import normalized
from turkorch.inference.skills import worker_cells

STEPS = 20
STRENGTH = 8  # answers' worth of belief that a worker confuses a class as its bloc does


def fit_schools(answers: Answers, second: Floats) -> float:
    """The fit, as in Blocs, of independent workers who confuse the classes as their bloc does.

    `second` is each worker's chance of being in the second bloc. A school's members make the same
    kind of mistake, but not on the same tasks, as a ring's do.
    """
    k, own = answers.n_classes, worker_cells(answers)
    given = csr_array(
        (np.ones(len(answers)), (answers.task, own)), (answers.n_tasks, answers.n_workers * k)
    )
    member = np.column_stack([1 - second, second])
    belief = normalized(tally(answers))
    for _ in range(STEPS):
        counts = np.asarray(given.T @ belief).reshape(-1, k * k)  # by worker, answer and true class
        schools = (member.T @ counts).reshape(2, k, k) + 1 / k
        schools /= schools.sum(axis=1, keepdims=True)
        counts = (counts + STRENGTH * member @ schools.reshape(2, -1)).reshape(-1, k, k)
        totals = counts.sum(axis=1)
        evidence = given @ np.log(counts / totals[:, None]).reshape(-1, k)
        counted, belief = belief, softmax(evidence + np.log(belief.sum(axis=0) + 1), axis=1)
    hits, totals = counts.reshape(-1, k)[own], totals[answers.worker]
    cavity, counted = normalized(belief[answers.task] * totals / hits), counted[answers.task]
    chance = np.sum(cavity * (hits - counted) / (totals - counted), axis=1)
    # It was given the blocs, which Blocs pays to name.
    return float(np.log(chance).sum() - rel_entr(member, member.mean(axis=0)).sum())
