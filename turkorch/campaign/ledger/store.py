"""The ledger: one SQLite file with everything that a campaign intended, bought and paid."""

import hashlib
import json
import secrets
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from turkorch.campaign.ledger.schema import facts, tasks, workers
from turkorch.database import open_database, storage_errors, writing
from turkorch.errors import TurkorchError

MIGRATIONS = Path(__file__).with_name("migrations")

Row = sa.Row[*tuple[Any, ...]]


def digest(*parts: object) -> str:
    return hashlib.blake2b(json.dumps(parts).encode(), digest_size=12).hexdigest()


def field_name(salt: str, task: int) -> str:
    """The name of a task's radio group. It does not reveal the task's place in the file."""
    return "t" + hashlib.blake2b(b"%d" % task, key=salt.encode(), digest_size=8).hexdigest()


class Ledger:
    """Used from one thread. Each statement commits by itself, unless inside `transaction`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        if path.stat().st_size == 0:
            raise self._damaged("it is empty")
        self._engine = open_database(path, MIGRATIONS)
        self._connection: sa.Connection | None = None
        self.uid: str = self.fact("uid")
        self.salt: str = self.fact("salt")
        if not self.uid:
            raise self._damaged("it names no campaign")

    @staticmethod
    @contextmanager
    def creating(path: Path, **identity: Any) -> Iterator["Ledger"]:
        """It appears with all that is written here or not at all, so a blank one is damaged."""
        draft = path.with_suffix(".draft")
        for leftover in (*path.parent.glob(f"{draft.name}*"), *path.parent.glob(f"{path.name}-*")):
            leftover.unlink()
        engine = open_database(draft, MIGRATIONS)
        identity["uid"] = secrets.token_hex(6)
        with storage_errors(engine), writing(engine) as connection:
            connection.execute(
                facts.insert(), [{"name": n, "value": v} for n, v in identity.items()]
            )
        engine.dispose()
        with closing(Ledger(draft)) as ledger:
            yield ledger
        draft.replace(path)

    def close(self) -> None:
        self._engine.dispose()

    def verify(self) -> None:
        if (finding := self.value(sa.text("PRAGMA quick_check(1)"))) != "ok":
            raise self._damaged(" ".join(finding.split()))

    @contextmanager
    def transaction(self, *, writes: bool = True) -> Iterator[sa.Connection]:
        """All statements inside see one state of the ledger, and commit together."""
        if self._connection:
            yield self._connection
            return
        with (
            storage_errors(self._engine),
            writing(self._engine) if writes else self._engine.connect() as self._connection,
        ):
            try:
                yield self._connection
            finally:
                self._connection = None

    def rows(self, query: sa.Executable) -> Sequence[Row]:
        with self.transaction(writes=False) as connection:
            return connection.execute(query).all()

    def row(self, query: sa.Executable) -> Row | None:
        return next(iter(self.rows(query)), None)

    def column(self, query: sa.Executable) -> list[Any]:
        return [row[0] for row in self.rows(query)]

    def value(self, query: sa.Executable) -> Any:
        return next(iter(self.column(query)), None)

    def count(self, source: sa.FromClause, *conditions: sa.ColumnElement[bool]) -> int:
        return int(self.value(sa.select(sa.func.count()).select_from(source).where(*conditions)))

    def write(self, statement: sa.Executable) -> None:
        with self.transaction() as connection:
            connection.execute(statement)

    def insert(self, table: sa.Table, rows: Sequence[Mapping[str, Any]]) -> None:
        if rows:
            with self.transaction() as connection:
                connection.execute(table.insert(), rows)

    def add(self, table: sa.Table, **row: Any) -> int:
        """Insert one row, and return its key."""
        with self.transaction() as connection:
            return int(connection.execute(table.insert(), row).lastrowid)

    def update(self, table: sa.Table, changes: Mapping[int, Mapping[str, Any]]) -> None:
        """Change rows by key. Every change names the same columns."""
        if changes:
            (key,) = table.primary_key
            rows = [{"_key": changed, **values} for changed, values in changes.items()]
            with self.transaction() as connection:
                connection.execute(table.update().where(key == sa.bindparam("_key")), rows)

    def fact(self, name: str) -> Any:
        return self.value(sa.select(facts.c.value).where(facts.c.name == name))

    def note(self, **named: Any) -> None:
        with self.transaction() as connection:
            rows = [{"name": name, "value": value} for name, value in named.items()]
            connection.execute(facts.insert().prefix_with("OR REPLACE"), rows)

    def task_ids(self) -> list[str]:
        return self.column(sa.select(tasks.c.id).order_by(tasks.c.code))

    def worker_ids(self) -> list[str]:
        return self.column(sa.select(workers.c.id).order_by(workers.c.code))

    def worker_codes(self, ids: Iterable[str]) -> dict[str, int]:
        """The codes of these workers. New ones are numbered in the order given."""
        codes = {}
        with self.transaction():
            for worker_id in dict.fromkeys(ids):
                code = self.value(sa.select(workers.c.code).where(workers.c.id == worker_id))
                if code is None:
                    following = sa.select(sa.func.coalesce(sa.func.max(workers.c.code) + 1, 0))
                    code = self.add(workers, code=self.value(following), id=worker_id)
                codes[worker_id] = code
        return codes

    def _damaged(self, finding: str) -> TurkorchError:
        return TurkorchError(
            f"The ledger {self.path} is damaged: {finding}. Nothing was posted. Restore a copy; "
            "without the ledger, a new run would pay for the same work again."
        )
