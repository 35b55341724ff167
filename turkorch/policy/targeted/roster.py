"""Who can be hired, who comes when asked, and which tasks each worker has met."""

from dataclasses import dataclass
from itertools import chain

import numpy as np
from scipy.sparse import csr_array

from turkorch.inference.answers import Codes, Floats, Mask
from turkorch.policy import turnout
from turkorch.policy.decisions import IMPORTED, Audience, Goal, History

NO_POOL = -1
MANY_WORKERS = 30


@dataclass(frozen=True)
class Roster:
    met: csr_array  # by worker and task: answered, or shown and left blank
    pool: Codes  # by worker: the cheapest one worked in, or NO_POOL for one who cannot be hired
    seen: Mask  # by worker: may turn up, and so is no newcomer
    answered: Floats  # by worker: the share of the tasks met that were not left blank
    blanks: Codes  # by task: workers who met it and gave no answer
    routed: Mask  # by answer: given after the pilot by a worker who was named for it
    missed: Codes  # by worker: invitations in a row that were not taken up
    turnout: float  # the share that was filled of what went to named workers
    absence: float  # the share of the named audiences that fell short, in the worst round
    newcomers: Floats  # by pool: the share that was filled of the last order for newcomers
    novelty: float  # distinct workers for each assignment that went to newcomers
    unseen: int | None  # workers yet to come, if the crowd's size is known

    def audience_of_newcomers(self) -> Audience:
        barred = self.seen
        nobody_returns = self.turnout == 0 and self.novelty == 1 and barred.sum() > MANY_WORKERS
        if nobody_returns:  # and each name costs a call
            barred = barred & (self.pool == NO_POOL)
        return Audience(frozenset(np.flatnonzero(barred).tolist()))


def read_roster(goal: Goal, history: History) -> Roster:
    answers = history.answers
    batches = [batch for past in history.rounds for batch in past.order.batches]
    filled = np.concatenate([np.zeros(0, np.int32), *(past.filled for past in history.rounds)])
    starts = np.cumsum([0, *(len(past.order.batches) for past in history.rounds)])
    bought = history.round_of != IMPORTED
    hit = starts[history.round_of[bought]] + history.batch_of[bought]
    took = _marks(answers.worker[bought], hit, (answers.n_workers, len(batches)))
    holds = _marks(
        np.repeat(np.arange(len(batches)), [len(batch.tasks) for batch in batches]),
        np.fromiter(chain.from_iterable(batch.tasks for batch in batches), np.int32),
        (len(batches), goal.n_tasks),
    )
    met = took @ holds + _marks(answers.worker, answers.task, (answers.n_workers, goal.n_tasks))

    worker, taken = took.nonzero()
    pools = np.array([batch.pool for batch in batches], np.int32)[taken]
    pool = np.full(answers.n_workers, NO_POOL, np.int32)
    for index in np.argsort(goal.prices)[::-1]:
        pool[worker[pools == index]] = index
    seen = turnout.known_workers(history) | (answers.per_worker() == 0)
    is_open = np.array([not batch.audience.only for batch in batches], bool)
    came = int(((pool != NO_POOL) | (answers.per_worker() == 0)).sum())
    unseen = None if goal.crowd_size is None else max(goal.crowd_size - came, 0)
    in_pilot = np.array([past.order.pilot for past in history.rounds], bool)
    routed = bought.copy()
    routed[bought] = ~is_open[hit] & ~in_pilot[history.round_of[bought]]
    missed, named_share, absence, newcomers = _attendance(goal, history)
    return Roster(
        met,
        pool,
        seen,
        answered=answers.per_worker() / met.sum(axis=1).clip(1),
        blanks=met.sum(axis=0) - answers.per_task(),
        routed=routed,
        missed=missed,
        turnout=named_share,
        absence=absence,
        newcomers=newcomers * (unseen != 0),
        novelty=min((came + 1) / (int(filled @ is_open) + 1), 1),
        unseen=unseen,
    )


def _attendance(goal: Goal, history: History) -> tuple[Codes, float, float, Floats]:
    missed = np.zeros(history.answers.n_workers, np.int32)
    newcomers = np.ones(len(goal.prices))
    named, absence = np.zeros(2), 0.0  # assignments filled and ordered
    for index, past in enumerate(history.rounds):
        arrived = history.round_of == index
        answered = np.bincount(history.batch_of[arrived], minlength=len(past.filled)) > 0
        orders: dict[tuple[Audience, int], Floats] = {}
        for batch, filled, heard in zip(past.order.batches, past.filled, answered, strict=True):
            counts = orders.setdefault((batch.audience, batch.pool), np.zeros(3))
            counts += filled, batch.assignments, heard
        before, short = missed.copy(), []
        missed[history.answers.worker[arrived]] = 0
        for (audience, pool), (filled, ordered, heard) in orders.items():
            if not audience.only:
                newcomers[pool] = filled / ordered
                continue
            named += filled, ordered
            short.append(filled < ordered)
            if filled < ordered or not heard:
                missed[list(audience.workers)] = before[list(audience.workers)] + 1
        absence = max(absence, sum(short) / max(len(short), 1))
    return missed, float(named[0] / named[1]) if named[1] else 1.0, absence, newcomers


def _marks(rows: Codes, columns: Codes, shape: tuple[int, int]) -> csr_array:
    return csr_array((np.ones(len(rows), bool), (rows, columns)), shape=shape)
