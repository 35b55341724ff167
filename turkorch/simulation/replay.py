"""A crowd that replays recorded answers. Simulated worker w is recorded worker w."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from turkorch.inference.answers import UNKNOWN, Answers, Codes, tally
from turkorch.inference.worker_model import fit_workers
from turkorch.simulation.crowds import Crowd, assemble, draw_labels


def replay(recorded: Answers, truth: Codes, seed: int = 0) -> Crowd:
    """Each worker gives its recorded answer. The truth is carried along for scoring only.

    Where a worker has none, it draws from the task's recorded answers, weighted by its own fitted
    confusion. For a task that nobody answered, it draws from its confusion alone.
    """
    fit = fit_workers(recorded)
    votes = tally(recorded)
    votes[recorded.per_task() == 0] = 1
    table = _table(recorded)

    def respond(worker: Codes, task: Codes, _done: Codes) -> Codes:
        leaning = np.einsum("...k,...kj->...j", fit.posterior[task], fit.confusion[worker])
        drawn = draw_labels(votes[task] * leaning, seed, worker, task)
        given = _look_up(table, worker, task)
        return np.where(given == UNKNOWN, drawn, given)

    return assemble(truth, recorded.n_classes, recorded.n_workers, respond, seed)


def drawn_share(recorded: Answers, workers: ArrayLike, tasks: ArrayLike) -> float:
    """The share of these answers that a replay draws. Above zero, it is semi-synthetic."""
    given = _look_up(_table(recorded), np.asarray(workers, np.int32), np.asarray(tasks, np.int32))
    return float(np.mean(given == UNKNOWN)) if given.size else 0.0


def _table(recorded: Answers) -> csr_array:
    cells = (recorded.label - UNKNOWN, (recorded.worker, recorded.task))
    return csr_array(cells, shape=(recorded.n_workers, recorded.n_tasks))


def _look_up(table: csr_array, worker: Codes, task: Codes) -> Codes:
    found = table[worker.ravel(), task.ravel()] if task.size else task
    return np.asarray(found, np.int32).reshape(task.shape) + UNKNOWN
