"""Measured hourly pay, and the bonuses that raise it to a floor."""

import math
import statistics
from collections import Counter
from collections.abc import Sequence
from functools import cached_property

import sqlalchemy as sa

from turkorch.campaign.ledger.accounts import PAYABLE, total
from turkorch.campaign.ledger.schema import (
    LIVE,
    assignments,
    bonuses,
    hits,
    offers,
    work,
)
from turkorch.campaign.ledger.store import Row
from turkorch.campaign.venues.session import Session
from turkorch.money import Cents, format_amount

IDLE_FACTOR = 3  # time beyond this multiple of the usual is taken for a break, and not topped up
REASON = "Tops up your hourly pay"


def top_up(floor: Cents, reward: Cents, seconds: float) -> Cents:
    return max(0, math.ceil(floor * seconds / 3600) - reward)


class Wages:
    """What the wage floor costs as things stand. Without a floor, everything here is zero."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._floor = session.settings.hit.wage_floor or 0

    def expected_top_up(self, reward: Cents) -> Cents:
        tasks = self._session.settings.hit.tasks_per_hit
        return self._top_up(reward, tasks * self._usual_seconds) if self._floor else 0

    def largest_top_up(self, reward: Cents, tasks: int) -> Cents:
        return self._top_up(reward, tasks * self._longest_seconds) if self._floor else 0

    def held_back(self) -> Cents:
        """For the top-ups of work that is done, and at worst of work that is open."""
        if not self._floor:
            return 0
        may_come = self._session.hits(hits.c.state.in_(LIVE))
        return sum(map(self._with_fee, self._shortfalls().values())) + sum(
            (hit.assignments - hit.submitted) * self.largest_top_up(hit.reward, hit.size)
            for hit in may_come
        )

    def promise_top_ups(self) -> None:
        """Record one bonus for each worker under the floor, as far as the budget goes."""
        if not self._floor:
            return
        session, unmet = self._session, 0
        latest = {row.worker: row.id for row in self._work}
        shortfalls = self._shortfalls()
        prices = {amount: session.bonus_price(amount) for amount in set(shortfalls.values())}
        with session.ledger.transaction():
            free = session.uncommitted()
            for worker, amount in shortfalls.items():
                if prices[amount] > free:
                    unmet += amount
                    continue
                free -= prices[amount]
                terms = {"amount": amount, "price": prices[amount], "reason": REASON}
                session.ledger.add(bonuses, assignment=latest[worker], for_wage=True, **terms)
            session.ledger.note(wage_shortfall=unmet)
        if unmet:
            session.say(
                f"The budget leaves workers {format_amount(unmet)} short of the wage floor. "
                "Raise it and run again to pay them."
            )

    @cached_property
    def _work(self) -> Sequence[Row]:
        columns = assignments.c.id, assignments.c.worker, assignments.c.seconds
        return self._session.ledger.rows(
            sa.select(*columns, hits.c.size, offers.c.reward)
            .select_from(work)
            .where(PAYABLE, hits.c.size > 0)
            .order_by(assignments.c.id)
        )

    @cached_property
    def _usual_seconds(self) -> float:
        measured: list[float] = [row.seconds / row.size for row in self._work]
        return statistics.median(measured or [self._session.settings.hit.seconds_per_task])

    @cached_property
    def _longest_seconds(self) -> float:
        return IDLE_FACTOR * max(self._usual_seconds, self._session.settings.hit.seconds_per_task)

    @cached_property
    def _fee_rate(self) -> float:
        return self._session.bonus_price(10_000) / 10_000 - 1

    def _with_fee(self, amount: Cents) -> Cents:
        """An upper estimate that needs no quote of its own."""
        return amount + math.ceil(amount * self._fee_rate)

    def _top_up(self, reward: Cents, seconds: float) -> Cents:
        return self._with_fee(top_up(self._floor, reward, seconds))

    def _shortfalls(self) -> dict[int, Cents]:
        due: Counter[int] = Counter()  # in cent-seconds an hour, to round once
        for row in self._work:
            seconds = math.ceil(min(row.seconds, row.size * self._longest_seconds))
            due[row.worker] += self._floor * seconds - row.reward * 3600
        for worker, paid in self._session.ledger.rows(
            sa.select(assignments.c.worker, total(bonuses.c.amount, bonuses.c.for_wage))
            .select_from(bonuses.join(assignments))
            .group_by(assignments.c.worker)
        ):
            due[worker] -= paid * 3600
        return {worker: -(-amount // 3600) for worker, amount in due.items() if amount > 0}
