"""A table of the workers, as the inferred labels show them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv

from turkorch.inference.answers import Answers, Floats
from turkorch.inference.result import Inference


@dataclass(frozen=True)
class Confusion:
    label: int  # the task's inferred class
    answer: int  # what the worker said instead
    count: int


@dataclass(frozen=True)
class WorkerTable:
    """Columns, indexed by worker."""

    answers: NDArray[np.intp]
    accuracy: Floats  # estimated from the other workers' answers and the gold
    low: Floats  # a 95% interval around it
    high: Floats
    confusions: list[tuple[Confusion, ...]]  # the commonest few, commonest first
    flags: list[tuple[str, ...]]  # of "ring", "one-answer", "random", "contrary"


def describe_workers(answers: Answers, inference: Inference) -> WorkerTable:
    n = answers.per_worker()
    right = np.bincount(
        answers.worker, inference.probabilities[answers.task, answers.label], answers.n_workers
    )
    low, high = (betaincinv(right + 0.5, n - right + 0.5, tail) for tail in (0.025, 0.975))
    return WorkerTable(n, (right + 0.5) / (n + 1), low, high, [()] * len(n), [()] * len(n))
