"""Kleindessner and Awasthi's estimator ("Crowdsourcing with arbitrary adversaries").

With skill μ = (K × chance of being right - 1) / (K - 1), and C the same function of two workers'
agreement, C = μμ' whenever one of the two errs independently and evenly over the wrong classes.
Three such workers give every skill. A solution is believed if it leaves n/2 + 2 of the n workers
with no covariance with anyone. For K = 2 these are the paper's equations.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import softmax

from turkorch.errors import InputError
from turkorch.inference.answers import Answers, Codes, Floats, Mask, no_gold, tally
from turkorch.inference.result import Inference, normalized
from turkorch.inference.sampling import in_order, sample_tasks

MOST_COMPARED = 400  # workers, the busiest
SAMPLE = 1_000_000  # answers
TRIPLES = 80
REFINEMENTS = 5
LEAST_SHARED, ENOUGH_SHARED = 5, 100  # tasks that two workers both answered
NEAR_ZERO = 0.03  # a covariance
DOUBTFUL = 0.1
GUESSER = 0.15  # a skill

NO_OVERLAP = (
    "Workers overlap too little for the robust method: it found no three who share "
    f"{LEAST_SHARED} tasks with each other and agree beyond chance. These labels are a majority "
    "vote, with no defence against collusion. Use the auto method."
)
LITTLE_OVERLAP = (
    "Workers overlap too little for the robust method to be trusted: two of them typically share "
    f"{{shared:.0f}} tasks, and it needs about {ENOUGH_SHARED}. Use the auto method."
)
NO_MAJORITY = (
    "The robust method assumes that over half of the workers err independently, and these "
    "answers do not bear that out. Hard tasks have this effect too."
)


def robust(
    answers: Answers,
    gold: Codes | None = None,
    weighting: Literal["log-odds", "linear"] = "log-odds",
) -> Inference:
    """Label the tasks by a weighted vote, and estimate each worker's error.

    "log-odds" counts only the workers believed independent (the paper's Algorithm 1). "linear"
    counts everyone by skill (its alternative).
    """
    if weighting not in ("log-odds", "linear"):
        raise InputError(f"Unknown weighting {weighting!r}. Use 'log-odds' or 'linear'.")
    answers, k = in_order(answers), answers.n_classes
    counts = answers.per_worker()
    compared = np.argsort(-counts, kind="stable")[: min(MOST_COMPARED, np.count_nonzero(counts))]
    pairs = _Pairs(answers, compared) if k > 1 else None
    if pairs is None or (solution := pairs.solve()) is None:
        return Inference.from_scores(tally(answers), answers, gold, notes=(NO_OVERLAP,))
    anchors, believed = np.zeros(answers.n_workers), np.ones(answers.n_workers, bool)
    anchors[compared], believed[compared] = solution.skill * solution.honest, solution.honest
    measured, support = _skills(answers, anchors)
    skill = (measured * support + solution.skill.mean() / 2) / (support + 1)  # never quite 1
    log_odds = np.log1p(k * skill / (1 - skill))
    if weighting == "linear":
        weights = skill * (counts @ (log_odds * skill)) / (counts @ skill**2)  # on the same scale
    else:  # the others only settle the tasks that no believed worker saw
        weights = np.where(believed, log_odds, skill / 1000)
    return Inference.from_scores(
        softmax(tally(answers, weights[answers.worker]), axis=1),
        answers,
        gold,
        notes=_doubts(pairs, solution),
        worker_errors=np.where(support > 0, (1 - measured) * (k - 1) / k, np.nan),
    )


@dataclass(frozen=True)
class _Solution:
    skill: Floats
    honest: Mask
    misfit: float  # the covariance that n/2 + 2 workers stay within
    appeal: float


class _Pairs:
    """How many tasks each two of the compared workers share, and their C."""

    def __init__(self, answers: Answers, compared: NDArray[np.intp]) -> None:
        answers = answers.select(np.isin(answers.worker, compared))
        answers, _ = sample_tasks(answers, no_gold(answers), SAMPLE)
        k = answers.n_classes

        def together(row: Codes, rows: int) -> Floats:
            seen = csr_array((np.ones(len(row)), (row, answers.worker)), (rows, answers.n_workers))
            counts = (seen[:, compared].T @ seen[:, compared]).toarray()
            return np.asarray(counts - np.diag(counts.diagonal()))

        self.shared = together(answers.task, answers.n_tasks)
        agreed = together(answers.task * k + answers.label, answers.n_tasks * k)
        agreed, self.shared = agreed * (self.shared > 1), self.shared * (self.shared > 1)
        self.excess = (k * agreed - self.shared) / (k - 1)  # shared × C
        # An unbiased estimate of the sum of shared × C², or noise would pass for covariance.
        squares = agreed + (self.shared - agreed) / (k - 1) ** 2
        self.square = np.sum((self.excess**2 - squares) / np.maximum(self.shared - 1, 1), axis=1)
        self.noise = 1 / np.sqrt(self.shared.sum() / max(np.count_nonzero(self.shared), 1) + 1)
        self.needed = min(len(compared) // 2 + 2, len(compared))

    def solve(self) -> _Solution | None:
        """The best solution from some triples. One in eight or more is honest, so dozens do."""
        usable = (self.shared >= LEAST_SHARED) & (self.excess > 0)
        links = usable * self.shared
        closed = links * (usable.astype(float) @ usable > 0)
        if not closed.any():
            return None
        rng, solutions = np.random.default_rng(0), []
        for pair in rng.choice(closed.size, TRIPLES, p=normalized(closed.ravel())):
            a, b = divmod(pair, len(links))
            c = rng.choice(len(links), p=normalized(np.minimum(links[a], links[b])))
            solutions.append(self._from_triple(np.array([a, b, c])))
        least = min(solution.misfit for solution in solutions)
        fitting = (solution for solution in solutions if solution.misfit <= least + self.noise)
        return max(fitting, key=lambda solution: solution.appeal - solution.misfit)

    def _from_triple(self, triple: Codes) -> _Solution:
        """Solve from three workers, then again from all whom that shows to be independent."""
        others = np.roll(triple, 1), np.roll(triple, 2)
        opposite = self.excess[others] / self.shared[others]
        anchors = np.zeros(len(self.shared))
        anchors[triple] = np.minimum(np.sqrt(opposite.prod()) / opposite, 1)
        skill = anchors
        for step in range(REFINEMENTS):
            fitted = np.clip(self.excess @ anchors / (self.shared @ anchors**2 + 0.1), -1, 1)
            skill = (fitted + skill) / 2 if step else fitted  # undamped, the scale would swing
            covariance = self._covariances(skill)
            misfit = np.sort(covariance)[self.needed - 1]
            anchors = skill * (covariance <= misfit)
        # Guessers fit any solution, and can make up a ring's numbers. So among the solutions that
        # fit, prefer the one with more workers who know something and are not all flawless.
        appeal = ((covariance <= self.noise) & (skill > GUESSER)) @ (1 - skill**2 / 2)
        honest = covariance <= misfit + max(self.noise / 2, NEAR_ZERO)
        return _Solution(skill, honest, float(misfit), float(appeal))

    def _covariances(self, skill: Floats) -> Floats:
        """Each worker's root mean square of C - μμ' over the others."""
        total = (
            self.square - 2 * skill * (self.excess @ skill) + skill**2 * (self.shared @ skill**2)
        )
        return np.asarray(np.sqrt(total.clip(min=0) / self.shared.sum(axis=1).clip(min=1)))


def _skills(answers: Answers, anchors: Floats) -> tuple[Floats, Floats]:
    """Every worker's skill from its agreement with the anchors, and the answers' worth of it."""
    k, own = answers.n_classes, anchors[answers.worker]
    votes = tally(answers, own)
    same, every = votes[answers.task, answers.label] - own, votes.sum(axis=1)[answers.task] - own
    known = np.bincount(answers.task, own**2)[answers.task] - own**2
    excess = np.bincount(answers.worker, (k * same - every) / (k - 1), answers.n_workers)
    measured = excess / np.maximum(np.bincount(answers.worker, known, answers.n_workers), 1e-9)
    support = np.bincount(answers.worker, known / (1 + known), answers.n_workers)
    return measured.clip(-1 / (k - 1), 1), support.astype(np.float64)


def _doubts(pairs: _Pairs, solution: _Solution) -> tuple[str, ...]:
    shared = np.median(pairs.shared[np.triu_indices(len(pairs.shared), 1)])
    if shared < ENOUGH_SHARED:
        return (LITTLE_OVERLAP.format(shared=shared),)
    return (NO_MAJORITY,) if solution.misfit > DOUBTFUL else ()
