"""Packing the wanted answers into full HITs, so that no worker meets a task twice."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from turkorch.inference.answers import UNKNOWN, Floats, Mask
from turkorch.money import Cents
from turkorch.policy.decisions import MAX_ASSIGNMENTS, Audience, Batch, Goal
from turkorch.policy.graphs import regular_hits
from turkorch.policy.targeted.crews import MAX_HIRED, Crew
from turkorch.policy.targeted.demand import Counts
from turkorch.policy.targeted.roster import Roster

Tasks = NDArray[np.intp]


class Order:
    """One round's batches as they are put together. It never passes its budget."""

    def __init__(self, goal: Goal, budget: Cents, risk: Floats, rng: np.random.Generator) -> None:
        self.goal, self.budget, self.rng = goal, budget, rng
        self.batches: list[Batch] = []
        self._given: dict[Audience, Tasks] = {}
        self._risk = risk.copy()  # which tasks fill a short HIT

    def hits_affordable(self, pool: int) -> int:
        price = self.goal.prices[pool]
        return self.budget // price if price else 10**9

    def give_to_crews(
        self, crews: Sequence[Crew], roster: Roster, wanted: Counts, first: Mask, gold_share: float
    ) -> Counts:
        """Each crew takes what it has room for, tasks marked `first` first. Returns the rest."""
        wanted, size = wanted.copy(), self.goal.tasks_per_hit
        first, is_gold = first.copy(), self.goal.gold != UNKNOWN
        for crew in crews:
            if not wanted.any():
                break
            if len(self._given) == MAX_HIRED and crew.audience not in self._given:
                continue
            new = np.ones(len(wanted), bool)
            new[roster.met[list(crew.audience.workers)].indices] = False
            new[self._given.get(crew.audience, [])] = False
            tasks = np.flatnonzero(new & (wanted > 0))
            urgency = (wanted[tasks] + 1e6 * first[tasks]) * self.rng.uniform(0.3, 1, len(tasks))
            room = size * min(crew.hits, self.hits_affordable(crew.pool))
            gold = self.rng.permutation(np.flatnonzero(new & is_gold))
            gold = gold[: int(gold_share * min(len(tasks), room))]
            tasks = tasks[np.argsort(-urgency)[: room - len(gold)]]
            if len(tasks):
                tasks = self._padded(np.concatenate([tasks, gold]), new)
                wanted[tasks], first[tasks] = (wanted[tasks] - 1).clip(0), False
                self._given[crew.audience] = tasks
                self.post(tasks, 1, crew.audience, crew.pool)
        return wanted

    def give_to_newcomers(self, wanted: Counts, roster: Roster, pool: int) -> None:
        """Each task goes in one HIT, whose assignments the marketplace keeps apart."""
        size = self.goal.tasks_per_hit
        wanted = wanted.clip(0, min(roster.unseen or MAX_ASSIGNMENTS, MAX_ASSIGNMENTS))
        shuffled = self.rng.permutation(np.flatnonzero(wanted))
        tasks = self._padded(shuffled[np.argsort(-wanted[shuffled], kind="stable")], wanted == 0)
        hits = [tasks[start : start + size] for start in range(0, len(tasks), size)]
        seats = np.array([round(wanted[hit].sum() / np.count_nonzero(wanted[hit])) for hit in hits])
        while seats.sum() > self.hits_affordable(pool):
            seats[len(seats) - 1 - seats[::-1].argmax()] -= 1
        audience = roster.audience_of_newcomers()
        for hit, assignments in zip(hits, seats.tolist(), strict=True):
            if assignments:
                self.post(hit, assignments, audience, pool)

    def post(self, tasks: Tasks, assignments: int, audience: Audience, pool: int) -> None:
        for hit in regular_hits(tasks, 1, self.goal.tasks_per_hit, self.rng):
            self.batches.append(Batch(hit, assignments, audience, pool))
            self.budget -= assignments * self.goal.prices[pool]
        self._risk[tasks] *= 0.1**assignments

    def _padded(self, tasks: Tasks, allowed: Mask) -> Tasks:
        """A short HIT costs as much as a full one, so the riskiest other tasks ride along."""
        others = np.setdiff1d(np.flatnonzero(allowed), tasks, assume_unique=True)
        seats = min(-len(tasks) % self.goal.tasks_per_hit, len(others))
        if not seats:
            return tasks
        riskiest = np.argpartition(-self._risk[others], seats - 1)[:seats]
        return np.concatenate([tasks, others[riskiest]])
