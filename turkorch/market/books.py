"""One transaction on the market's records: its time, the account, and rows by id."""

import base64
import secrets
from collections.abc import Sequence
from functools import cache
from typing import Any, TypeAlias

import sqlalchemy as sa
from pydantic import TypeAdapter

from turkorch.clock import Clock
from turkorch.market.refusals import InsufficientFunds
from turkorch.market.schema import account
from turkorch.money import Cents, format_amount
from turkorch.mturk.fees import FeeSchedule

Row: TypeAlias = "sa.Row[*tuple[Any, ...]]"
Select: TypeAlias = "sa.Select[*tuple[Any, ...]]"

ACCOUNT_ID = "account"
STORED_FEES = TypeAdapter(FeeSchedule)
DAY = 86_400

_ACCOUNT = sa.select(account)
_LOCKED_ACCOUNT = _ACCOUNT.with_for_update()


def new_id(length: int = 30) -> str:
    """Capitals and digits, as MTurk's ids have, and too random to guess."""
    return base64.b32encode(secrets.token_bytes(length)).decode()[:length]


class Books:
    """Building a statement costs more than running it, so those on busy paths are built once."""

    def __init__(self, connection: sa.Connection, clock: Clock, writable: bool) -> None:
        self.connection = connection
        self.writable = writable
        self.account = connection.execute(_LOCKED_ACCOUNT if writable else _ACCOUNT).one()
        self.funds: Cents = self.account.funds
        self.on_hold: Cents = self.account.on_hold
        self.next_due: float | None = self.account.next_due
        self.now = clock.now()  # after the wait for the lock
        self.lag = 0.0

    @property
    def fees(self) -> FeeSchedule:
        return STORED_FEES.validate_json(self.account.fees)

    @property
    def horizon(self) -> float:
        """What happened after this time is not seen yet, when reads are made to lag."""
        return self.now - self.lag if self.lag else float("inf")

    @property
    def overdue(self) -> bool:
        return self.next_due is not None and self.next_due <= self.now

    def due(self, time: float) -> float:
        """Note that the time of something comes then. Every `due_at` passes through here."""
        self.next_due = time if self.next_due is None else min(time, self.next_due)
        return time

    def require_funds(self) -> None:
        """Refuse the transaction if it has committed more than was available."""
        before, after = self.account.funds - self.account.on_hold, self.funds - self.on_hold
        if after < min(0, before):
            raise InsufficientFunds(
                "This Requester has insufficient funds in their account to complete this "
                f"transaction. It needs {format_amount(before - after)}, and "
                f"{format_amount(before)} is available."
            )

    def save_account(self) -> None:
        self.update(
            account,
            ACCOUNT_ID,
            funds=self.funds,
            on_hold=self.on_hold,
            next_due=self.next_due,
            latest_time=max(self.now, self.account.latest_time),
        )

    def all(self, statement: sa.Executable, /, **parameters: object) -> Sequence[Row]:
        return self.connection.execute(statement, parameters).all()

    def first(self, statement: sa.Executable, /, **parameters: object) -> "Row | None":
        return self.connection.execute(statement, parameters).first()

    def mapping(self, statement: sa.Executable, /, **parameters: object) -> dict[str, Any]:
        """The rows of a query with two columns, as keys and values."""
        return {row[0]: row[1] for row in self.all(statement, **parameters)}

    def get(self, table: sa.Table, key: str) -> "Row | None":
        return self.first(_select(table), key=key)

    def one(self, table: sa.Table, key: str) -> Row:
        """A row that is known to exist."""
        return self.connection.execute(_select(table), {"key": key}).one()

    def insert(self, table: sa.Table, key: str, /, **values: object) -> None:
        self.connection.execute(_insert(table), {"id": key, **values})

    def update(self, table: sa.Table, key: str, /, **values: object) -> bool:
        """Change a row, and say whether there was one."""
        return self.connection.execute(_update(table), {"key": key, **values}).rowcount > 0

    def put(self, table: sa.Table, key: str, /, **values: object) -> None:
        if not self.update(table, key, **values):
            self.insert(table, key, **values)


@cache
def _select(table: sa.Table) -> Select:
    return table.select().where(table.c.id == sa.bindparam("key"))


@cache
def _insert(table: sa.Table) -> sa.Insert:
    return table.insert()


@cache
def _update(table: sa.Table) -> sa.Update:
    return table.update().where(table.c.id == sa.bindparam("key"))
