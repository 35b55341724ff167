"""The one input shape of every method."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

Codes = NDArray[np.int32]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]

UNKNOWN = -1  # in an array of classes by task: no gold, no truth or no label


@dataclass(frozen=True)
class Answers:
    """Parallel arrays of codes, one entry an answer, with no worker twice on a task.

    A task, a worker or a class may have no answers at all.
    """

    task: Codes
    worker: Codes
    label: Codes
    n_tasks: int
    n_workers: int
    n_classes: int

    def __len__(self) -> int:
        return len(self.task)

    def select(self, keep: Mask | NDArray[np.integer]) -> Self:
        """Some of the answers, under the same codes."""
        return replace(self, task=self.task[keep], worker=self.worker[keep], label=self.label[keep])

    def per_task(self) -> NDArray[np.intp]:
        return np.bincount(self.task, minlength=self.n_tasks)

    def per_worker(self) -> NDArray[np.intp]:
        return np.bincount(self.worker, minlength=self.n_workers)

    def overlap(self, gold: Codes) -> bool:
        """Whether any answer can be checked, against another or against gold."""
        return len(self) > self.n_tasks or bool((self.per_task() + (gold != UNKNOWN) > 1).any())


def first_answers(task: Codes, worker: Codes) -> Mask:
    """Marks each worker's first answer to each task. A repeat is no second vote."""
    pairs = task.astype(np.int64) << 32 | worker
    ordered = np.sort(pairs)
    # Only the tasks with a repeat need the slow, stable sort.
    repeated = np.zeros(int(task.max(initial=0)) + 1, dtype=bool)
    repeated[ordered[1:][ordered[1:] == ordered[:-1]] >> 32] = True
    keep: Mask = ~repeated[task]
    suspects = np.flatnonzero(~keep)
    keep[suspects[np.unique(pairs[suspects], return_index=True)[1]]] = True
    return keep


def no_gold(answers: Answers) -> Codes:
    return np.full(answers.n_tasks, UNKNOWN, dtype=np.int32)


def tally(answers: Answers, weights: Floats | None = None) -> Floats:
    """Votes by task and class. `weights` has one entry an answer."""
    cells = answers.task.astype(np.int64) * answers.n_classes + answers.label
    votes = np.bincount(cells, weights, minlength=answers.n_tasks * answers.n_classes)
    return votes.reshape(answers.n_tasks, answers.n_classes).astype(np.float64, copy=False)
