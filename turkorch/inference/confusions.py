"""A confusion matrix for each worker, fitted by EM and shrunk toward the crowd's.

An iteration is two sparse products. Tables here are indexed by worker, answer and state. A task's
state is its class or, in a model with several kinds of task a class, `kind * n_classes + class`.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from turkorch.inference.answers import UNKNOWN, Answers, Codes, Floats
from turkorch.inference.result import normalized

SKILL_PRIOR = 4  # answers' worth of the crowd's accuracy in each worker's
LEANING_PRIOR = 8  # of each answer, before a worker is seen to favour it
# Answers' worth of prior in a row of a confusion matrix: the least, and the most for each cell of
# the matrix. Uncertain labels smooth the counts, so an estimate alone would come out too strong.
WEAKEST, STRONGEST = 2, 10
USEFUL = 0.2  # the least informedness of a worker who is no spammer
MIX_PRIOR = 0.2  # tasks of each state, before the mix that a worker got is seen
SETTLED = 1e-3  # the mean change in a task's probabilities at which a fit stops


class Incidence:
    """The answers as a matrix, tasks by (worker, answer). It is the same in any row order.

    If tasks came `in_runs` of like classes, each worker's tasks have a mix of classes of their own.
    """

    def __init__(self, answers: Answers, gold: Codes, in_runs: bool = False) -> None:
        self.n_classes, self.in_runs = answers.n_classes, in_runs
        column = answers.worker * self.n_classes + answers.label
        shape = answers.n_tasks, answers.n_workers * self.n_classes
        self.matrix = csr_array((np.ones(len(answers)), (answers.task, column)), shape)
        self.per_task = np.diff(self.matrix.indptr)
        self.gold_tasks = np.flatnonzero(gold != UNKNOWN)
        self.gold_classes = gold[self.gold_tasks]
        self.seen = ((self.per_task > 0) | (gold != UNKNOWN)).astype(np.float64)

    def count(self, shares: Floats) -> Floats:
        """Each worker's answers, divided among the states as their tasks are."""
        return np.asarray(self.matrix.T @ shares).reshape(-1, self.n_classes, shares.shape[1])

    def total(self, table: Floats) -> Floats:
        """For each task and state, the sum of a table over the task's answers."""
        return laid_out(np.asarray(self.matrix @ table.reshape(-1, table.shape[2])))

    def sizes(self, shares: Floats) -> Floats:
        """The number of tasks in each state, never quite 0."""
        return np.asarray(self.seen @ shares + 1 / self.n_classes)

    def prior(self, shares: Floats) -> Floats:
        """The states' shares, less the unevenness that chance alone would give.

        Between two classes that are often confused, the fit would amplify that noise.
        """
        tasks = self.sizes(shares)
        mean = tasks.mean()
        by_chance = mean * (len(tasks) - 1) / len(tasks)
        kept = 1 - by_chance / max(tasks.var(), by_chance, 1e-9)
        return normalized(mean + kept * (tasks - mean))

    def task_prior(self, shares: Floats) -> Floats:
        """The prior; or in runs, by task, the mix among its workers' other tasks."""
        prior = self.prior(shares)
        if not self.in_runs:
            return prior
        mix = self.count(shares).sum(axis=1) + MIX_PRIOR * len(prior) * prior
        weight = 1 / mix.sum(axis=1, keepdims=True)
        pooled = self.matrix @ np.hstack([mix * weight, weight]).repeat(self.n_classes, axis=0)
        return normalized((pooled[:, :-1] - shares * pooled[:, -1:]).clip(0) + 1e-6 * prior)

    def pin(self, shares: Floats) -> Floats:
        """Confine each gold task to the states of its class, in place."""
        allowed = hits(self.n_classes, shares.shape[1])[self.gold_classes]
        shares[self.gold_tasks] = normalized((shares[self.gold_tasks] + 1e-100) * allowed)
        return shares

    def judge(self, log_confusion: Floats, before: Floats) -> Floats:
        """The E step: the posterior, with the states' shares taken from the one before."""
        return self.pin(posterior_of(self.total(log_confusion), self.task_prior(before)))

    def settled(self, before: Floats, after: Floats, tolerance: float = SETTLED) -> bool:
        """Large sets stop sooner: their last steps cost the most, and move almost no label."""
        haste = np.clip(self.matrix.nnz / 100_000, 1, 3)
        change = after - before
        return bool(np.abs(change, out=change).sum() <= haste * tolerance * self.seen.sum())


@dataclass(frozen=True)
class ConfusionFit:
    posterior: Floats  # by task and state
    counts: Floats  # by worker, answer and state, the prior's included


def fit_confusions(
    given: Incidence,
    start: Floats,
    iterations: int,
    strength: float | None = None,
    anchor: float = 0.0,
    tolerance: float = SETTLED,
) -> ConfusionFit:
    """EM from `start`, the tasks' shares by state.

    The prior's `strength` is learnt unless it is given. A share `anchor` of every count comes
    from `start`, which keeps the states from drifting away from what they meant there.
    """
    posterior = given.pin(start.copy())
    anchored = anchor * given.count(posterior) if anchor else 0.0
    for _ in range(iterations):
        before = posterior
        observed = (1 - anchor) * given.count(before) + anchored
        expected = _expected(observed)
        counts = observed + expected * (strength or prior_strength(observed, expected))
        posterior = given.judge(np.log(by_state(counts)), before)
        if given.settled(before, posterior, tolerance):
            break
    return ConfusionFit(posterior, counts)


def laid_out(by_task: Floats) -> Floats:
    """In column order if the states are few, which makes maxima over them several times faster."""
    return np.asarray(by_task, order="F" if by_task.shape[1] <= 16 else "C")


def posterior_of(evidence: Floats, prior: Floats) -> Floats:
    """From log-likelihoods by task and state, in place: scipy's softmax makes three copies."""
    evidence += np.log(prior)
    evidence -= evidence.max(axis=1, keepdims=True)
    np.exp(evidence, out=evidence)
    evidence /= evidence.sum(axis=1, keepdims=True)
    return evidence


def hits(n_classes: int, n_states: int) -> Floats:
    """By answer and state: 1 where the answer is right."""
    return np.tile(np.eye(n_classes), n_states // n_classes)


def state_totals(counts: Floats) -> Floats:
    return np.asarray(np.einsum("...ls->...s", counts)[..., None, :])


def by_state(counts: Floats) -> Floats:
    """Counts as each answer's probability in each state."""
    return counts / np.maximum(state_totals(counts), 1e-100)


def crowd_confusion(pooled: Floats) -> Floats:
    """From the crowd's counts by answer and state. A class not yet seen is taken to be easy."""
    right = hits(*pooled.shape)
    accuracy = by_state(pooled + right + 1 / len(pooled)) * right
    # With many classes most cells are nearly empty, and one answer must not make a confusion.
    errors = (pooled + max(1, len(pooled) / 10)) * (1 - right)
    return accuracy + (1 - state_totals(accuracy)) * by_state(errors)


def accuracies(counts: Floats) -> tuple[Floats, float]:
    """Each worker's share of right answers, shrunk toward the crowd's; and the crowd's."""
    right, n = np.einsum("wls,ls->w", counts, hits(*counts.shape[1:])), np.einsum("wls->w", counts)
    mean = (right.sum() + 1) / (n.sum() + 1.5)
    return (right + SKILL_PRIOR * mean) / (n + SKILL_PRIOR), mean


def informedness(counts: Floats) -> Floats:
    """By worker: 1 if flawless, and 0 if the answers do not depend on the class."""
    return np.asarray((np.einsum("wkk->w", by_state(counts)) - 1) / (counts.shape[1] - 1))


def even_confusion(accuracy: Floats, n_classes: int) -> Floats:
    """For workers whose errors fall evenly on the other classes."""
    right = accuracy[:, None, None]
    return np.where(np.eye(n_classes), right, (1 - right) / max(n_classes - 1, 1))


def prior_strength(counts: Floats, expected: Floats, weights: Floats | float = 1.0) -> Floats:
    """By state, from how far the workers' counts stray from `expected` beyond chance.

    Where their rows are Dirichlet, they stray 1 / (1 + strength) of the most that they could.
    With few answers the strength is near SKILL_PRIOR.
    """
    totals = state_totals(counts)
    strays, n = state_totals((counts - totals * expected) ** 2)[:, 0], totals[:, 0]
    chance = n * (1 - state_totals(expected**2)[:, 0])
    damped = np.reshape(weights, (-1, 1)) / (n + SKILL_PRIOR)  # or the busiest worker decides
    excess = np.einsum("ws,ws->s", damped, strays - chance)
    most = np.einsum("ws,ws->s", damped, chance * (n - 1).clip(0))
    ratio = (excess + 1) / (most + 1 + SKILL_PRIOR)
    return np.asarray((1 / ratio.clip(1e-12) - 1).clip(WEAKEST, STRONGEST * counts.shape[1] ** 2))


def _expected(counts: Floats) -> Floats:
    """The crowd's confusion, scaled to each worker's accuracy and leaning toward each answer."""
    right_cells = hits(*counts.shape[1:])
    accuracy, mean = accuracies(counts)
    odds_ratio = accuracy / (1 - accuracy) * (1 - mean) / mean
    scale = 1 + right_cells * (odds_ratio - 1)[:, None, None]
    skilled = by_state(crowd_confusion(counts.sum(axis=0)) * scale)
    predicted = np.einsum("wls,ws->wl", skilled, state_totals(counts)[:, 0])
    leaning = (np.einsum("wls->wl", counts) + LEANING_PRIOR) / (predicted + LEANING_PRIOR)
    return by_state(skilled * leaning[:, :, None])
