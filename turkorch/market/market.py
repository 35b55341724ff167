"""A market: its database, its clock, and transactions in which time has taken its course."""

import secrets
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

import sqlalchemy as sa

from turkorch.clock import Clock
from turkorch.database import open_database, storage_errors, writing
from turkorch.market import schema
from turkorch.market.books import ACCOUNT_ID, STORED_FEES, Books, new_id
from turkorch.market.rules import accounts, hits, timers
from turkorch.market.rules.accounts import Payout
from turkorch.market.treasury import Balance, Treasury
from turkorch.money import Cents
from turkorch.mturk.documents import Question, parse_question
from turkorch.mturk.fees import FEE_SCHEDULES, FeeSchedule

MIGRATIONS = Path(__file__).with_name("migrations")
OPENING_BALANCE = 1_000_000
QUESTIONS_KEPT = 256


@dataclass(frozen=True)
class Keys:
    access_key_id: str
    secret_access_key: str = field(repr=False)


class Market(AbstractContextManager["Market"]):
    def __init__(self, engine: sa.Engine, clock: Clock) -> None:
        self.engine = engine
        self.clock = clock
        self.treasury = Treasury(self)
        # A HIT's question never changes, and each worker's visit to it needs it five times.
        self.question = lru_cache(QUESTIONS_KEPT)(self._read_question)
        self.crowd_size: Callable[[], int | None] = lambda: None
        # MTurk does this, and a client must cope. Real workers are safer without it.
        self.reuse_assignment_ids = False
        # The database would queue writers too, but SQLite does so by sleeping and trying again.
        self._writer = threading.Lock()
        self._thread = threading.local()
        self._readers = _for_reading(engine)

    @classmethod
    def open(
        cls,
        location: Path | str,
        clock: Clock | None = None,
        fees: FeeSchedule | None = None,
        currency: str | None = None,
        balance: Cents | None = None,
        durable: bool = True,
    ) -> Self:
        """Open or create the market in a SQLite file or at a PostgreSQL URL.

        `fees` and `currency` are stored, and HITs keep the fee with which they were created.
        `balance` is a new market's. A market that is not `durable` survives a kill, but may lose
        its last moments in a power cut.
        """
        engine = open_database(location, MIGRATIONS)
        if not durable and engine.name == "sqlite":
            sa.event.listen(engine, "connect", _commit_without_syncing)
            engine.dispose()
        _open_account(engine, OPENING_BALANCE if balance is None else balance)
        market = cls(engine, clock or Clock())
        if fees or currency:
            with market.writing() as books:
                books.update(
                    schema.account,
                    ACCOUNT_ID,
                    fees=STORED_FEES.dump_json(fees or books.fees).decode(),
                    currency=currency or books.account.currency,
                )
        return market

    def close(self) -> None:
        self.engine.dispose()
        self._readers.dispose()

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def reading(self) -> AbstractContextManager[Books]:
        return self._up_to_date(writable=False)

    def writing(self) -> AbstractContextManager[Books]:
        """One writer at a time, over all processes.

        Transactions opened inside it by the same thread become part of it, and share its time.
        """
        return self._up_to_date(writable=True)

    def keys(self) -> Keys:
        with self._transaction(writable=False) as books:
            return Keys(books.account.access_key_id, books.account.secret_access_key)

    def latest_time(self) -> float:
        """The time of the last change, from which a virtual clock should go on; 0 if none."""
        with self._transaction(writable=False) as books:
            return float(books.account.latest_time)

    def balance(self) -> Balance:
        return self.treasury.balance()

    def add_funds(self, amount: Cents) -> None:
        """Raise the limit on what requesters may commit, or lower it by a negative amount."""
        with self.writing() as books:
            books.funds += amount
            books.require_funds()

    def payouts(self) -> list[Payout]:
        with self.reading() as books:
            return accounts.payouts(books)

    def mark_paid(self, payouts: Iterable[Payout]) -> None:
        """Record that what these rows show as owed has been handed over."""
        with self.writing() as books:
            accounts.mark_paid(books, payouts)

    def media(self, name: str) -> tuple[str, bytes] | None:
        with self.reading() as books:
            row = books.get(schema.media, name) if name.isprintable() else None
        return (row.content_type, row.body) if row else None

    def _read_question(self, hit_id: str) -> Question:
        with self.reading() as books:
            return parse_question(hits.question_of(books, hit_id))

    @contextmanager
    def _up_to_date(self, writable: bool) -> Iterator[Books]:
        outer: Books | None = getattr(self._thread, "books", None)
        if outer and (outer.writable or not writable):
            yield outer
            return
        while True:
            with self._transaction(writable) as books:
                if not books.overdue:
                    self._thread.books = books
                    try:
                        yield books
                    finally:
                        self._thread.books = outer
                    return
            # In a transaction of its own, so that a refusal does not undo it.
            with self._transaction(writable=True) as books:
                timers.catch_up(books)

    @contextmanager
    def _transaction(self, writable: bool) -> Iterator[Books]:
        with storage_errors(self.engine), self._writer if writable else nullcontext():
            try:
                books, transaction = self._begin(writable)
            except sa.exc.DBAPIError as error:
                if not error.connection_invalidated:
                    raise
                # PostgreSQL restarted or dropped an idle connection, and nothing is done yet.
                books, transaction = self._begin(writable)
            with transaction:
                yield books
                if writable:
                    books.save_account()

    def _begin(self, writable: bool) -> tuple[Books, ExitStack]:
        with ExitStack() as stack:
            opening = writing(self.engine) if writable else self._readers.connect()
            books = Books(stack.enter_context(opening), self.clock, writable)
            return books, stack.pop_all()


def _for_reading(engine: sa.Engine) -> sa.Engine:
    """PostgreSQL shows each statement the latest commits, so BEGIN and COMMIT only cost trips."""
    if engine.name == "sqlite":
        return engine
    return sa.create_engine(engine.url, isolation_level="AUTOCOMMIT", skip_autocommit_rollback=True)


def _commit_without_syncing(connection: Any, _record: object) -> None:
    connection.execute("PRAGMA synchronous = NORMAL")


def _open_account(engine: sa.Engine, balance: Cents) -> None:
    # Of two processes that open a new market at once, the second meets the first one's row.
    with storage_errors(engine), suppress(sa.exc.IntegrityError), writing(engine) as connection:
        if connection.execute(sa.select(schema.account.c.id)).first():
            return
        connection.execute(
            schema.account.insert(),
            {
                "id": ACCOUNT_ID,
                "access_key_id": "TURK" + new_id(16),
                "secret_access_key": secrets.token_hex(20),
                "fees": STORED_FEES.dump_json(FEE_SCHEDULES["mturk"]).decode(),
                "currency": "USD",
                "funds": balance,
                "on_hold": 0,
                "paused_prefixes": [],
                "latest_time": 0,
            },
        )
