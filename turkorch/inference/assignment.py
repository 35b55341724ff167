"""Whether tasks reached the workers regardless of their class.

Tasks that are posted in sorted order reach each worker in runs of one class. A model with worker
biases would take a worker who rightly says "cat" fifty times for one who always says "cat".
"""

import numpy as np
from scipy.sparse import csr_array

from turkorch.inference.answers import Answers, Codes, Floats

SAMPLE = 30_000  # answers, of whole workers
FEWEST_WORKERS = 100  # in a sample


def class_clustering(answers: Answers) -> float:
    """From 0 where a worker's tasks are a random draw to 1 where they are all of one class.

    It is how well a worker's answer predicts what others said on the worker's other tasks, as a
    share of how well it predicts what they said on the same task. No worker's bias adds to that.
    """
    share = max(SAMPLE / max(len(answers), 1), FEWEST_WORKERS / max(answers.n_workers, 1))
    sampled = np.random.default_rng(0).random(answers.n_workers) < share
    some = answers.select(np.flatnonzero(sampled[answers.worker]))
    around = answers.select(np.flatnonzero((some.per_task() > 0)[answers.task]))
    others = around.per_task() - 1
    some = some.select(others[some.task] > 0)
    some = some.select(some.per_worker()[some.worker] > 1)
    if not len(some):
        return 0.0

    def by_worker(column: Codes, width: int, values: Floats) -> csr_array:
        return csr_array((values, (some.worker, column)), (answers.n_workers, width))

    k, weight = answers.n_classes, 1 / others[some.task]
    votes = csr_array((np.ones(len(around)), (around.task, around.label)), (answers.n_tasks, k))
    own = by_worker(some.label, k, np.ones(len(some)))
    seen = by_worker(some.task, answers.n_tasks, weight) @ votes - by_worker(some.label, k, weight)
    agreed = (votes[some.task, some.label] - 1) * weight
    same = np.bincount(some.worker, agreed, answers.n_workers)
    across = np.sum(((own * seen).sum(axis=1) - same) / (some.per_worker() - 1).clip(1))
    by_chance = own.sum(axis=0) @ seen.sum(axis=0) / len(some)
    if across - by_chance < np.sqrt(len(some)):  # more than noise would give
        return 0.0
    return float((across - by_chance) / max(same.sum() - by_chance, across - by_chance))
