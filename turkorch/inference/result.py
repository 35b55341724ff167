"""The one output shape of every method."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from turkorch.inference.answers import UNKNOWN, Answers, Codes, Floats

MEANINGFUL_TASKS = 20  # with fewer, one class for all of them is no surprise


def all_alike(labels: Codes) -> bool:
    return len(labels) >= MEANINGFUL_TASKS and bool((labels == labels[0]).all())


@dataclass(frozen=True)
class Ring:
    """Workers suspected of sharing their answers."""

    workers: tuple[int, ...]
    evidence: str  # one sentence for the user


@dataclass(frozen=True)
class Inference:
    probabilities: Floats  # by task and class; each row sums to 1
    labels: Codes  # UNKNOWN for a task with no answers and no gold
    prior: Floats  # each class's estimated share of the tasks
    rings: tuple[Ring, ...] = ()
    notes: tuple[str, ...] = ()  # sentences for the user
    worker_errors: Floats | None = None  # by worker, where the method has its own estimate; or NaN

    @property
    def confidence(self) -> Floats:
        """The probability of each task's label; 0 where there is no label."""
        chosen = self.probabilities[np.arange(len(self.labels)), self.labels]
        return np.where(self.labels == UNKNOWN, 0.0, chosen)

    @classmethod
    def from_scores(
        cls,
        scores: Floats,
        answers: Answers,
        gold: Codes | None = None,
        *,
        rings: tuple[Ring, ...] = (),
        notes: tuple[str, ...] = (),
        worker_errors: Floats | None = None,
    ) -> Self:
        """From non-negative scores by task and class, in proportion to the probabilities.

        Gold overrides the scores. A task with no answers gets the prior. A tie goes to the
        commoner class.
        """
        probabilities = normalized(scores)
        labelled = answers.per_task() > 0
        if gold is not None:
            pin_gold(probabilities, gold)
            labelled |= gold != UNKNOWN
        prior = normalized(labelled @ probabilities)
        probabilities[~labelled] = prior
        commonest_first = np.argsort(-prior, kind="stable")
        labels = commonest_first[probabilities.take(commonest_first, axis=1).argmax(axis=1)]
        labels[~labelled] = UNKNOWN
        return cls(probabilities, labels.astype(np.int32), prior, rings, notes, worker_errors)


def normalized(scores: Floats) -> Floats:
    """Scaled to sum to 1 along the last axis. All zeros become equal shares."""
    totals = np.einsum("...k->...", scores)[..., None]
    equal = np.full(scores.shape, 1 / scores.shape[-1])
    return np.asarray(np.divide(scores, totals, out=equal, where=totals > 0))


def pin_gold(probabilities: Floats, gold: Codes) -> None:
    """Make the gold tasks certain, in place."""
    known = np.flatnonzero(gold != UNKNOWN)
    probabilities[known] = 0
    probabilities[known, gold[known]] = 1
