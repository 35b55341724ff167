"""A confusion matrix for each worker, shrunk toward the crowd's."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.special import softmax

from turkorch.inference.answers import Answers, Codes, Floats, tally
from turkorch.inference.result import normalized, pin_gold


@dataclass(frozen=True)
class WorkerFit:
    posterior: Floats  # by task and class; the prior where a task has no answers
    prior: Floats
    confusion: Floats  # by worker, true class and answer; the crowd's for a worker not yet seen

    @property
    def accuracy(self) -> Floats:
        """Each worker's estimated chance of a right answer."""
        return np.einsum("wkk,k->w", self.confusion, self.prior)


def fit_workers(
    answers: Answers, gold: Codes | None = None, start: Floats | None = None, iterations: int = 30
) -> WorkerFit:
    """`start` is an earlier posterior, by task and class."""
    k = answers.n_classes
    given = csr_array(
        (np.ones(len(answers)), (answers.task, answers.worker * k + answers.label)),
        shape=(answers.n_tasks, answers.n_workers * k),
    )
    answered = answers.per_task() > 0
    posterior = normalized(tally(answers) if start is None else start)
    if gold is not None:
        pin_gold(posterior, gold)
    for _ in range(iterations):
        prior = normalized(answered @ posterior + 1)
        counts = (given.T @ posterior).reshape(-1, k, k).transpose(0, 2, 1)
        crowd = normalized(counts.sum(axis=0) + np.eye(k) + 1 / k)
        confusion = normalized(counts + 2 * crowd)
        evidence = given @ np.log(confusion).transpose(0, 2, 1).reshape(-1, k)
        posterior = softmax(evidence + np.log(prior), axis=1)
        if gold is not None:
            pin_gold(posterior, gold)
    return WorkerFit(posterior, prior, confusion)
