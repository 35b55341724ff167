"""What work costs, what has been spent, and whether more may be: the seam for a paid panel."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Protocol

import sqlalchemy as sa

from turkorch.market.books import Books
from turkorch.market.rules.hits import annotated, set_recruiting
from turkorch.market.schema import assignments, bonuses, hits
from turkorch.money import Cents


@dataclass(frozen=True)
class Quote:
    total: Cents
    currency: str


@dataclass(frozen=True)
class Spend:
    rewards: Cents
    bonuses: Cents
    fees: Cents
    currency: str
    held: Cents = 0  # what a panel may yet charge for, though no assignment came of it

    @property
    def total(self) -> Cents:
        return self.rewards + self.bonuses + self.fees


@dataclass(frozen=True)
class Balance:
    available: Cents
    on_hold: Cents
    currency: str


class Transactions(Protocol):
    def reading(self) -> AbstractContextManager[Books]: ...

    def writing(self) -> AbstractContextManager[Books]: ...


class Treasury:
    """Answers from the market's own accounts. Where a panel pays the workers, a subclass asks it.

    These methods are called outside any transaction, so they may wait for a network.
    """

    def __init__(self, market: Transactions) -> None:
        self._reading = market.reading
        self._writing = market.writing

    def set_recruiting(self, prefix: str, recruiting: bool) -> None:
        with self._writing() as books:
            set_recruiting(books, prefix, recruiting)

    def quote_reward(self, reward: Cents) -> Quote:
        """The whole cost of one assignment of a HIT that has fewer than ten."""
        with self._reading() as books:
            return Quote(reward + books.fees.on_reward(reward), books.account.currency)

    def quote_bonus(self, bonus: Cents) -> Quote:
        with self._reading() as books:
            return Quote(bonus + books.fees.on_bonus(bonus), books.account.currency)

    def balance(self) -> Balance:
        with self._reading() as books:
            return Balance(books.funds - books.on_hold, books.on_hold, books.account.currency)

    def spend(self, prefix: str) -> Spend:
        """What has been paid on the HITs whose annotation starts so."""
        approved = assignments.c.status == "Approved"
        with self._reading() as books:
            rewards, reward_fees = _paid(books, assignments.c.reward, annotated(prefix) & approved)
            extra, bonus_fees = _paid(books, bonuses.c.amount, annotated(prefix))
            return Spend(rewards, extra, reward_fees + bonus_fees, books.account.currency)


def _paid(
    books: Books, amount: sa.ColumnElement[int], condition: sa.ColumnElement[bool]
) -> tuple[Cents, Cents]:
    table = amount.table
    sums = sa.select(sa.func.sum(amount), sa.func.sum(table.c.fee))
    paid, fees = books.all(sums.join(hits, hits.c.id == table.c.hit_id).where(condition))[0]
    return int(paid or 0), int(fees or 0)
