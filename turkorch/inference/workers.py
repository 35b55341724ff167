"""A table of the workers, as the inferred labels show them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv

from turkorch.inference.answers import Answers, Floats
from turkorch.inference.result import Inference

CONFUSIONS_SHOWN = 3
ENOUGH = 5  # tasks that called for another answer, before a habit is flagged
HABIT = 0.95  # the share of a one-answer worker's answers that are alike
# Skill is 0 at chance and 1 if flawless. A random worker is near chance, and surely not good.
NEAR_CHANCE, GOOD = 0.2, 0.5


@dataclass(frozen=True)
class Confusion:
    label: int  # the task's inferred class
    answer: int  # what the worker said instead
    count: int


@dataclass(frozen=True)
class WorkerTable:
    """Columns, indexed by worker."""

    answers: NDArray[np.intp]
    accuracy: Floats  # estimated from the labels' probabilities, or by the method itself
    low: Floats  # a 95% interval around it
    high: Floats
    confusions: list[tuple[Confusion, ...]]  # the commonest few, commonest first
    flags: list[tuple[str, ...]]  # of "ring", "one-answer", "random", "contrary"


def describe_workers(answers: Answers, inference: Inference) -> WorkerTable:
    def mean(values: Floats) -> Floats:
        return np.asarray(np.bincount(answers.worker, values, answers.n_workers) / n.clip(1))

    n = answers.per_worker()
    right = inference.probabilities[answers.task, answers.label]
    share = mean(right)
    accuracy = (n * share + 0.5) / (n + 1)
    # An answer tells as much as is known of its task. One that no one else checked tells little.
    evidence = n * (1 - mean(right * (1 - right)) / (accuracy * (1 - accuracy))).clip(0)
    hits, misses = evidence * share + 0.5, evidence * (1 - share) + 0.5
    if inference.worker_errors is not None:
        accuracy = np.where(
            np.isnan(inference.worker_errors), accuracy, 1 - inference.worker_errors
        )
    low = np.minimum(betaincinv(hits, misses, 0.025), accuracy)
    high = np.maximum(betaincinv(hits, misses, 0.975), accuracy)
    chance = mean(inference.prior[answers.label])  # if the same answers went to other tasks
    habit = gives_one_answer(answers, inference.probabilities)
    useless = (accuracy - chance < NEAR_CHANCE * (1 - chance)) & (
        high - chance < GOOD * (1 - chance)
    )
    contrary = (high < (1 - NEAR_CHANCE) * chance) & ~habit
    ring = np.isin(np.arange(answers.n_workers), [w for r in inference.rings for w in r.workers])
    flags: list[tuple[str, ...]] = [()] * answers.n_workers
    for name, flagged in {
        "ring": ring,
        "one-answer": habit,
        "random": useless & ~contrary & ~habit,
        "contrary": contrary,
    }.items():
        for worker in np.flatnonzero(flagged):
            flags[worker] += (name,)
    return WorkerTable(n, accuracy, low, high, _confusions(answers, inference), flags)


def gives_one_answer(answers: Answers, probabilities: Floats) -> NDArray[np.bool_]:
    """By worker: nearly always the same answer, on the tasks of other classes too."""
    k = answers.n_classes
    cells, counts = np.unique(
        answers.worker.astype(np.int64) * k + answers.label, return_counts=True
    )
    usual = cells[counts >= HABIT * answers.per_worker()[cells // k]]
    favourite = np.full(answers.n_workers, -1)
    favourite[usual // k] = usual % k
    some = answers.select(favourite[answers.worker] >= 0)
    other = 1 - probabilities[some.task, favourite[some.worker]]
    called_for = np.bincount(some.worker, other, answers.n_workers)
    given = np.bincount(some.worker, some.label != favourite[some.worker], answers.n_workers)
    return np.asarray((called_for >= ENOUGH) & (given <= called_for / 10))


def _confusions(answers: Answers, inference: Inference) -> list[tuple[Confusion, ...]]:
    wrong = answers.select(answers.label != inference.labels[answers.task])
    shape = answers.n_workers, answers.n_classes, answers.n_classes
    cells = np.ravel_multi_index((wrong.worker, inference.labels[wrong.task], wrong.label), shape)
    cells, counts = np.unique(cells, return_counts=True)
    worker, label, answer = np.unravel_index(cells, shape)
    rows = np.column_stack([worker, label, answer, counts])[np.lexsort((-counts, worker))]
    rank = np.arange(len(worker)) - np.searchsorted(worker, worker)
    confusions: list[tuple[Confusion, ...]] = [()] * answers.n_workers
    for who, *confusion in rows[rank < CONFUSIONS_SHOWN].tolist():
        confusions[who] += (Confusion(*confusion),)
    return confusions
