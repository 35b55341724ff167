"""Workers as draws from a learnt mixture of types, fitted by belief propagation.

A worker has one skill from a grid, or gives one answer whatever the task, or has a confusion
matrix of its own. The crowd's share of each type is estimated from the answers, so a crowd of
flawless workers and spammers gets a prior with those two peaks. Skilled workers share a perception:
the chance that one who does not guess sees each class as each answer.

An answer never vouches for itself: a task is judged by what its workers did on other tasks, and a
worker by what the others answered.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import logit

from turkorch.inference.answers import Floats
from turkorch.inference.confusions import (
    SETTLED,
    USEFUL,
    ConfusionFit,
    Incidence,
    by_state,
    crowd_confusion,
    informedness,
    laid_out,
    posterior_of,
    prior_strength,
    state_totals,
)
from turkorch.inference.result import normalized

# The chance of knowing the answer rather than guessing. Below 0, of avoiding the right answer.
SKILLS = np.array(
    [-0.9, -0.5, *np.arange(6) / 10, *np.arange(12, 19) / 20, 0.93, 0.96, 0.98, 0.999]
)
CONTRARY = np.flatnonzero(SKILLS < 0)
# An answer tells of a skill only through the chance that it is right. Sorting that chance's logit
# into levels leaves a table by worker and level, in place of one by answer and skill.
STEP, REACH = 0.25, 32
LEVELS = 2 * REACH + 1
LAPSE = 0.02  # how often a one-answer worker guesses instead
STRAYS = 3  # answers that are not enough to show a confusion of the whole crowd
PRIOR_WORKERS = 3  # workers' worth of the assumed shares of the types
SHARE_STEPS = 3  # of EM on the shares in each sweep; they are cheap and converge slowly


@dataclass(frozen=True)
class _Beliefs:
    """By worker: the probability of each type. The columns are in this order."""

    skill: Floats
    one_answer: Floats
    own: Floats


def fit_types(given: Incidence, start: ConfusionFit, sweeps: int) -> ConfusionFit:
    """Refine a fit that has one state a class. Its counts become each worker's mean confusion."""
    model = _Model(given, start)
    posterior = start.posterior
    messages = by_state(start.counts).reshape(-1, given.n_classes)[given.matrix.indices]
    for _ in range(sweeps):
        before = posterior
        messages = model.sweep(before, messages)
        evidence = laid_out(model.by_task @ np.log(messages))
        posterior = given.pin(posterior_of(evidence, given.task_prior(before)))
        if given.settled(before, posterior, SETTLED / 2):
            break
    return ConfusionFit(posterior, model.confusion())


def _levels(chances: Floats) -> tuple[NDArray[np.intp], Floats]:
    """Each chance's level, and each level's mean chance.

    Its midpoint would not do: tasks with one answer all have the same chance, so their rounding
    errors would add up to evidence.
    """
    level = (np.rint(logit(chances) / STEP).clip(-REACH, REACH) + REACH).astype(np.intp)
    return level, np.bincount(level, chances, LEVELS) / np.bincount(level, minlength=LEVELS).clip(1)


def _perception(counts: Floats, noise: Floats | float) -> Floats:
    """By answer and class, from counts. A confusion that noise explains is dropped for good."""
    right = np.eye(len(counts))
    return by_state((counts - noise * (1 - right)).clip(0) + right)


def _first_perception(counts: Floats) -> Floats:
    """The useful workers' confusions, beyond what their guessing would make."""
    pooled = np.tensordot(informedness(counts) > USEFUL, counts, 1)
    totals, errors = state_totals(pooled), ~np.eye(len(pooled), dtype=bool)
    guessed = np.quantile(by_state(pooled)[errors], 0.5, method="lower")
    return _perception(pooled - guessed * totals, 2 * np.sqrt(totals))


def _assumed_shares(n_classes: int) -> Floats:
    """Of the types, before any answer: most workers are good, some guess, few do worse."""
    skilled = np.select([SKILLS < 0, SKILLS == 0], [0.1, 2], 0.3 + SKILLS)
    one_answer, own = np.full(n_classes, 0.3 / n_classes), 1.4
    return normalized(np.r_[skilled, one_answer, own])


class _Model:
    def __init__(self, given: Incidence, start: ConfusionFit) -> None:
        self.given, k = given, given.n_classes
        n_tasks, n_workers, n = len(start.posterior), len(start.counts), given.matrix.nnz
        self.cell = given.matrix.indices.astype(np.intp)
        self.worker, self.label = np.divmod(self.cell, k)
        self.by_task = csr_array((np.ones(n), np.arange(n), given.matrix.indptr), (n_tasks, n))
        self.by_label = csr_array((np.ones(n), self.label, np.arange(n + 1)), (n, k)).T
        # By skill, the chance of giving the perceived answer and of giving each other one.
        right = np.where(SKILLS < 0, (1 + SKILLS) / k, SKILLS + (1 - SKILLS) / k)
        self.chances = np.array([right, (1 - right) / (k - 1)])
        self.perception = _first_perception(given.count(start.posterior))
        self.habits = np.eye(k) * (1 - LAPSE) + LAPSE / k
        answered = np.bincount(self.cell, minlength=n_workers * k).reshape(-1, k)
        self.habit_evidence = answered @ np.log(self.habits)
        self.active = answered.any(axis=1).astype(np.float64)
        self.counts = start.counts
        self.shares = self.assumed = _assumed_shares(k)
        self.believe(np.tile(self.shares, (n_workers, 1)))

    def believe(self, types: Floats) -> None:
        self.beliefs = _Beliefs(types[:, : len(SKILLS)], types[:, len(SKILLS) : -1], types[:, -1])

    def sweep(self, posterior: Floats, messages: Floats) -> Floats:
        """By answer and class, the answer's likelihood, from the last sweep's."""
        shares = posterior.repeat(self.given.per_task, axis=0)
        others = shares / messages  # what the task's other answers say
        others /= np.einsum("ak->a", others)[:, None]
        perceived = self.perception.take(self.label, axis=0)
        level, agree = _levels(np.einsum("ak,ak->a", others, perceived).clip(0, 1))
        by_level = self.chances.T @ np.array([agree, 1 - agree])  # the likelihood, by skill
        place = self.worker * LEVELS + level
        n_workers = len(self.counts)
        record = np.bincount(place, minlength=n_workers * LEVELS).reshape(n_workers, -1)
        own, own_cost = self.own_matrices(posterior, shares)
        under_own = np.einsum("ak,ak->a", own, others)
        self.weigh_types(
            record @ np.log(by_level).T,
            np.bincount(self.worker, np.log(under_own), n_workers) - own_cost,
        )
        # Dividing by an answer's likelihood takes it back out of the belief about its worker.
        right, wrong = (
            (self.beliefs.skill @ (chance[:, None] / by_level)).take(place)
            for chance in self.chances
        )
        own *= (self.beliefs.own[self.worker] / under_own)[:, None]
        own += (wrong + self.beliefs.one_answer.sum(axis=1)[self.worker])[:, None]
        perceived *= (right - wrong)[:, None]
        own += perceived
        self.perception = _perception(self.by_label @ (perceived.clip(0) * others), STRAYS)
        return own

    def own_matrices(self, posterior: Floats, shares: Floats) -> tuple[Floats, Floats]:
        """Each answer's likelihood under its worker's other answers, and Occam's cost by worker."""
        k, weights = self.given.n_classes, self.beliefs.own
        observed = self.given.count(posterior)
        crowd = crowd_confusion(np.tensordot(weights, observed, 1))[None]
        strength = prior_strength(observed, crowd, weights)
        self.counts = observed + crowd * strength
        likelihood = self.counts.reshape(-1, k).take(self.cell, axis=0) - shares
        likelihood /= state_totals(self.counts)[:, 0].take(self.worker, axis=0) - shares
        cost = (k - 1) / 2 * np.log1p(state_totals(observed)[:, 0] / strength).sum(axis=1)
        # Leaving each answer out already guards against overfitting. The cost keeps plain crowds
        # plain, but would bar large matrices even where they prove common, as on rating scales.
        return likelihood, cost * (1 - self.shares[-1]) ** (k - 2)

    def weigh_types(self, skill_evidence: Floats, own_evidence: Floats) -> None:
        evidence = np.column_stack([skill_evidence, self.habit_evidence, own_evidence])
        likelihood = np.exp(evidence - evidence.max(axis=1, keepdims=True))
        for _ in range(SHARE_STEPS):
            members = (self.active / (likelihood @ self.shares)) @ likelihood * self.shares
            shares = normalized(members + PRIOR_WORKERS * self.assumed)
            # Each contrary worker must prove it. On thin answers, their share feeds itself.
            shares[CONTRARY] = np.minimum(shares, self.assumed)[CONTRARY]
            self.shares = normalized(shares)
        self.believe(likelihood * self.shares / (likelihood @ self.shares)[:, None])

    def confusion(self) -> Floats:
        right, wrong = (self.chances @ self.beliefs.skill.T)[:, :, None, None]
        skill = wrong + (right - wrong) * self.perception
        habit = (self.beliefs.one_answer @ self.habits)[:, :, None]
        return np.asarray(skill + habit + self.beliefs.own[:, None, None] * by_state(self.counts))
