"""A campaign run in memory: a policy buys from a simulated crowd, with no market and no clock."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from turkorch.inference.answers import Answers, Codes, Floats, Mask, first_answers
from turkorch.money import Cents
from turkorch.policy.decisions import Audience, Batch, Buy, Goal, History, Policy, Round, Stop
from turkorch.simulation.crowds import Crowd

ARRIVALS_AT_ONCE = 256
PATIENCE = 30  # arrivals who cannot take a HIT, before those who can are looked up


@dataclass(frozen=True)
class Outcome:
    """The counts are of this run alone, while the history includes any that it went on from."""

    stop: Stop
    history: History
    spent: Cents
    bought: int  # answers paid for, repeats included
    repeats: int
    workers: Codes  # by the history's number of a worker: its number in the crowd


def empty_history(goal: Goal, budget: Cents) -> History:
    none = np.zeros(0, np.int32)
    answers = Answers(none, none, none, goal.n_tasks, 0, goal.n_classes)
    return History(answers, none, none, (), budget)


def run_policy(
    policy: Policy,
    goal: Goal,
    crowd: Crowd,
    budget: Cents,
    history: History | None = None,
    workers: Codes | None = None,
) -> Outcome:
    """Run until the policy stops. `budget` is what may be spent from now on.

    To go on from a history, pass the earlier outcome's `workers`. Without them, the history's
    workers are taken to be the first of the crowd.
    """
    market = MemoryMarket(goal, crowd, budget, history, workers)
    while isinstance(decision := policy(goal, market.history), Buy):
        market.fill(decision)
    spent = budget - market.history.budget
    return Outcome(decision, market.history, spent, market.bought, market.repeats, market.seen)


class MemoryMarket:
    """Workers turn up by their activity and take any HIT that is open to them, once each."""

    def __init__(
        self,
        goal: Goal,
        crowd: Crowd,
        budget: Cents,
        history: History | None = None,
        workers: Codes | None = None,
    ) -> None:
        self.goal, self.crowd = goal, crowd
        self.history = replace(history or empty_history(goal, budget), budget=budget)
        self.bought = self.repeats = 0
        past = self.history.answers
        self.seen = np.arange(past.n_workers, dtype=np.int32) if workers is None else workers
        self._done = np.bincount(self.seen[past.worker], minlength=crowd.n_workers)
        self._hits_left = crowd.stamina - np.ceil(self._done / goal.tasks_per_hit)
        self._rng = np.random.default_rng([crowd.seed, goal.seed, len(self.history.rounds)])

    def fill(self, order: Buy) -> None:
        """Post a round, and add to the history what comes back."""
        batches = order.batches
        prices = np.array([self.goal.prices[batch.pool] for batch in batches])
        if not batches or prices @ [b.assignments for b in batches] > self.history.budget:
            raise ValueError("the policy ordered nothing, or more than its budget covers")
        taken = np.array(list(self.assignments(batches)), np.int32).reshape(-1, 3)
        sizes = [len(batches[index].tasks) for index in taken[:, 0]]
        batch, worker, done = np.repeat(taken, sizes, axis=0).T
        task = np.array([t for index in taken[:, 0] for t in batches[index].tasks], np.int32)
        filled = np.bincount(taken[:, 0], minlength=len(batches)).astype(np.int32)
        self._record(task, self._numbered(worker), self.crowd.answer(worker, task, done), batch)
        self.history = replace(
            self.history,
            rounds=(*self.history.rounds, Round(order, filled)),
            budget=self.history.budget - int(prices @ filled),
        )

    def assignments(self, batches: Sequence[Batch]) -> Iterator[tuple[int, int, int]]:
        """The batch, the worker and its tasks done so far, for each assignment that is taken."""
        present = self._rng.random(self.crowd.n_workers) < self.crowd.attendance
        groups: dict[tuple[Audience, int], list[int]] = defaultdict(list)
        for index in self._rng.permutation(len(batches)).tolist():
            groups[batches[index].audience, batches[index].pool].append(index)
        for (audience, pool), members in groups.items():
            eligible = present & self._admitted(audience) & (self.crowd.pool == pool)
            arrivals = self._arrivals(eligible)
            for index in members:
                for worker in self._takers(batches[index].assignments, eligible, arrivals):
                    yield index, worker, self._done[worker]
                    self._done[worker] += len(batches[index].tasks)
                    self._hits_left[worker] -= 1

    def _admitted(self, audience: Audience) -> Mask:
        listed = np.zeros(self.crowd.n_workers, bool)
        listed[self.seen[list(audience.workers)]] = True
        return listed if audience.only else ~listed

    def _arrivals(self, eligible: Mask) -> Iterator[int]:
        while (weights := self._weights(eligible)).any():
            odds = weights / weights.sum()
            yield from self._rng.choice(len(odds), ARRIVALS_AT_ONCE, p=odds).tolist()

    def _weights(self, eligible: Mask) -> Floats:
        return np.where(eligible & (self._hits_left > 0), self.crowd.activity, 0.0)

    def _takers(self, wanted: int, eligible: Mask, arrivals: Iterator[int]) -> list[int]:
        takers: list[int] = []
        for worker in islice(arrivals, wanted + PATIENCE):
            if worker not in takers and self._hits_left[worker] > 0:
                takers.append(worker)
                if len(takers) == wanted:
                    return takers
        weights = self._weights(eligible)
        weights[takers] = 0
        if more := min(wanted - len(takers), int(np.count_nonzero(weights))):
            takers += self._rng.choice(len(weights), more, False, weights / weights.sum()).tolist()
        return takers

    def _numbered(self, worker: Codes) -> Codes:
        """The crowd's workers under the history's numbers, which go by first sight."""
        arrived = dict.fromkeys([*self.seen.tolist(), *worker.tolist()])
        self.seen = np.array(list(arrived), np.int32)
        number = np.zeros(self.crowd.n_workers, np.int32)
        number[self.seen] = np.arange(len(self.seen))
        return number[worker]

    def _record(self, task: Codes, worker: Codes, label: Codes, batch: Codes) -> None:
        history, past = self.history, self.history.answers
        answers = Answers(
            np.concatenate([past.task, task]),
            np.concatenate([past.worker, worker]),
            np.concatenate([past.label, label]),
            self.goal.n_tasks,
            len(self.seen),
            self.goal.n_classes,
        )
        keep = first_answers(answers.task, answers.worker)
        self.bought += len(task)
        self.repeats += int((~keep).sum())
        this_round = np.full(len(task), len(history.rounds), np.int32)
        self.history = replace(
            history,
            answers=answers.select(keep),
            round_of=np.concatenate([history.round_of, this_round])[keep],
            batch_of=np.concatenate([history.batch_of, batch])[keep],
        )
