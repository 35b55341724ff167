"""The model of independent workers: the core of `auto`, and what the policies plan with."""

from dataclasses import dataclass, replace
from functools import partial, reduce

import numpy as np

from turkorch.inference.answers import Answers, Codes, Floats, no_gold, tally
from turkorch.inference.confusions import SKILL_PRIOR, Incidence, by_state, fit_confusions
from turkorch.inference.result import normalized
from turkorch.inference.starts import even_start, likelier, renamed
from turkorch.inference.worker_types import LEVELS, fit_types

WARM_UP = 10  # iterations of each simpler model before the next
MAX_CELLS = 10_000_000  # in all confusion matrices; beyond it, workers of like skill share one
CELLS_AN_ANSWER = 20
MAX_BANDS = 50
RARE = 0.6  # a class with less than this of an equal share of the votes is rare
MAX_MESSAGES = 25_000_000  # numbers that belief propagation may keep in one sweep
SWEPT, FEWEST_SWEEPS = 5_000_000, 8  # answers × sweeps; in large sets the later ones move no label
# With this many answers, a task and a worker, EM comes as close as belief propagation does.
PLENTY, PLENTY_A_TASK, PLENTY_A_WORKER = 50_000, 3, 50


@dataclass(frozen=True)
class WorkerFit:
    posterior: Floats  # by task and class; the prior where a task has no answers
    prior: Floats
    given: Incidence  # its workers are the bands
    matrices: Floats  # by band, true class and answer
    band: Codes  # by worker. Each has its own, unless the matrices would be too many

    @property
    def confusion(self) -> Floats:
        """By worker, true class and answer. A worker not yet seen has the crowd's mean."""
        return self.matrices[self.band]

    @property
    def accuracy(self) -> Floats:
        """Each worker's estimated chance of a right answer."""
        return np.asarray(np.einsum("wkk,k->w", self.matrices, self.prior)[self.band])


def fit_workers(
    answers: Answers,
    gold: Codes | None = None,
    start: Floats | None = None,
    iterations: int = 30,
    *,
    rival: Floats | None = None,
    in_runs: bool = False,
) -> WorkerFit:
    """`start` is a guess by task and class, such as an earlier posterior; by default, the vote.

    `rival` is a second guess, followed only if it leads to a clearly better fit. `in_runs` says
    that workers got different mixes of classes.
    """
    gold = no_gold(answers) if gold is None else gold
    start = normalized(tally(answers) if start is None else start)
    refine = needs_care(answers)
    band = np.arange(answers.n_workers, dtype=np.int32)
    if _too_many_cells(answers):
        band = _bands(answers)
        answers = replace(answers, worker=band[answers.worker], n_workers=int(band.max()) + 1)
    given = Incidence(answers, gold, in_runs)
    settle = partial(fit_confusions, given, iterations=WARM_UP if refine else iterations)
    fits = [settle(guess) for guess in (start, rival) if guess is not None]
    if refine or given.prior(start).min() < RARE / answers.n_classes:
        fits.insert(0, fit_confusions(given, even_start(given, start, WARM_UP), 1))
    fit = reduce(partial(likelier, given), fits)
    if (in_order := renamed(given, fit)) is not None:
        fit = settle(in_order)
    if refine:
        fit = fit_types(
            given, fit, min(iterations, max(SWEPT // (len(answers) + 1), FEWEST_SWEEPS))
        )
    matrices = by_state(fit.counts).transpose(0, 2, 1)
    return WorkerFit(fit.posterior, given.prior(fit.posterior), given, matrices, band)


def needs_care(answers: Answers) -> bool:
    """Whether the answers are few or thin enough for belief propagation to be worth its time."""
    size = len(answers) * answers.n_classes + answers.n_workers * LEVELS
    if answers.n_classes < 2 or size > MAX_MESSAGES or _too_many_cells(answers):
        return False
    per_worker, per_task = answers.per_worker(), answers.per_task()
    # The largest sets give up a little calibration for speed.
    enough = PLENTY_A_WORKER if len(answers) < 10 * PLENTY else PLENTY_A_WORKER / 3
    return bool(
        len(answers) < max(PLENTY, PLENTY_A_WORKER * answers.n_classes**2)
        or per_worker[per_worker < enough].sum() > len(answers) / 2
        or np.count_nonzero(per_task >= PLENTY_A_TASK) < np.count_nonzero(per_task) / 2
    )


def _too_many_cells(answers: Answers) -> bool:
    affordable = np.clip(CELLS_AN_ANSWER * len(answers), MAX_CELLS / 10, MAX_CELLS)
    return bool(answers.n_workers * answers.n_classes**2 > affordable)


def _bands(answers: Answers) -> Codes:
    """Group the workers by how often the others agree with them."""
    task, worker, n_workers = answers.task, answers.worker, answers.n_workers
    agreed = np.bincount(worker, tally(answers)[task, answers.label] - 1, n_workers)
    compared = np.bincount(worker, answers.per_task()[task] - 1, n_workers)
    mean = agreed.sum() / (compared.sum() + 1)
    agreement = (agreed + SKILL_PRIOR * mean) / (compared + SKILL_PRIOR)
    n_bands = np.clip(MAX_CELLS // answers.n_classes**2, 1, MAX_BANDS)
    return np.asarray(agreement / (agreement.max() + 1e-9) * n_bands, np.int32)
