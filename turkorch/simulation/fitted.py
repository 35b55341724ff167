"""Simulated crowds that could have given the answers so far."""

from dataclasses import replace

import numpy as np

from turkorch.inference.answers import UNKNOWN, Codes, tally
from turkorch.inference.methods import infer
from turkorch.inference.result import normalized
from turkorch.inference.worker_model import fit_workers
from turkorch.policy import turnout
from turkorch.policy.decisions import IMPORTED, Goal, History
from turkorch.simulation.crowds import FOREVER, Crowd, assemble, draw_labels

ENOUGH_OVERLAP = 50  # answers that a second answer, or gold, can be held against
UNSEEN_FOR_EACH_SEEN = 3  # workers, while newcomers keep coming
REPLACEMENTS = 20_000  # workers, if none ever returns
PRIOR_ANSWERS = 4  # what the fit knows of a worker beyond its own answers


def shows_the_crowd(goal: Goal, history: History) -> bool:
    counts = history.answers.per_task()
    return bool(counts @ (counts + (goal.gold != UNKNOWN) > 1) >= ENOUGH_OVERLAP)


class FittedCrowds:
    """Call it with a seed for one plausible crowd and truth. The history's workers come first.

    Workers err independently, each at its own rate, and confuse classes as the whole crowd does.
    `error_floor` is the error that such a crowd leaves unexplained, which more answers won't mend.
    """

    def __init__(self, goal: Goal, history: History, measured_error: float | None = None) -> None:
        answers = history.answers
        fit = fit_workers(answers, goal.gold)
        self._posterior = fit.posterior
        self._error_rate = (1 - fit.accuracy).clip(1e-4, 1 - 1e-4)
        self._counts = answers.per_worker()
        self._confusion = normalized(fit.posterior.T @ tally(answers) + 1 / goal.n_classes)
        self._usual_error = 1 - fit.prior @ self._confusion.diagonal()
        self._pool = _pools(history)
        self._hired = turnout.last_seen(history) != IMPORTED
        self._absent = turnout.absent_workers(history)
        self._leaving = _share_leaving(history)
        if goal.crowd_size:
            self._unseen = max(goal.crowd_size - int(self._hired.sum()), 0)
        elif turnout.newcomers_are_scarce(history) and self._hired.any():
            self._unseen = 0
        else:
            self._unseen = UNSEEN_FOR_EACH_SEEN * len(self._counts)
            self._unseen += int(REPLACEMENTS * self._leaving**2)

        judged = (answers.per_task() > 0) & (goal.gold == UNKNOWN)
        self.error_floor = 0.0
        if judged.any():
            if measured_error is None:
                measured_error = 1 - infer(answers, "auto", goal.gold).confidence[judged].mean()
            explained = 1 - fit.posterior[judged].max(axis=1).mean()
            self.error_floor = max(float(measured_error - explained), 0)

    def __call__(self, seed: int) -> Crowd:
        """The crowd from now on, without those who have left or were never for hire."""
        crowd = self.afresh(seed)
        crowd.stamina[np.flatnonzero(self._absent | ~self._hired)] = 0
        return crowd

    def afresh(self, seed: int) -> Crowd:
        """The crowd as it was at the start."""
        rng = np.random.default_rng([seed, 0xF17])
        n_tasks, n_classes = self._posterior.shape
        tasks = np.arange(n_tasks, dtype=np.int32)
        truth = draw_labels(self._posterior, seed, np.full_like(tasks, FOREVER), tasks)
        seen = len(self._counts)
        # The seen are only a sample, so each crowd leans on them differently for the unseen.
        odds = rng.exponential(size=seen) * (self._counts > 0)
        like = np.concatenate(
            [np.arange(seen), rng.choice(seen, self._unseen, p=odds / odds.sum())]
        )
        rate, weight = self._error_rate[like], self._counts[like] + PRIOR_ANSWERS
        carelessness = rng.beta(rate * weight, (1 - rate) * weight) / self._usual_error

        def respond(worker: Codes, task: Codes, _done: Codes) -> Codes:
            right = truth[task][..., None] == np.arange(n_classes)
            wrong = self._confusion[truth[task]] * ~right * carelessness[worker][..., None]
            rest = (1 - wrong.sum(axis=-1, keepdims=True)).clip(0)
            return draw_labels(wrong + right * rest, seed, worker, task)

        crowd = assemble(truth, n_classes, len(like), respond, seed)
        stamina = np.where(rng.random(len(like)) < self._leaving, 1, FOREVER)
        stamina[np.flatnonzero(self._counts == 0)] = 0
        return replace(crowd, pool=self._pool[like], stamina=stamina.astype(np.int32))


def _pools(history: History) -> Codes:
    """By worker, the pool last worked in."""
    pool = np.zeros(history.answers.n_workers, np.int32)
    for index, past in enumerate(history.rounds):
        of_batch = np.array([batch.pool for batch in past.order.batches], np.int32)
        here = history.round_of == index
        pool[history.answers.worker[here]] = of_batch[history.batch_of[here]]
    return pool


def _share_leaving(history: History) -> float:
    """Of the workers who were asked back by name, those who did not come."""
    audiences = {batch.audience for past in history.rounds for batch in past.order.batches}
    named = list({worker for each in audiences if each.only for worker in each.workers})
    return float(turnout.absent_workers(history)[named].mean()) if named else 0.0
