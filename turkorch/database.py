"""Opening a database of ours, a ledger or a market, at the current format version."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from turkorch.errors import TurkorchError

BUSY_SECONDS = 60
_MIGRATION_LOCK = 0x7475726B  # any number that our PostgreSQL sessions share
_FILE_ADVICE = (
    ". If the disk is full, free some space and run again. If the database is damaged, restore a "
    "copy; do not delete it."
)


def open_database(location: Path | str, migrations: Path) -> sa.Engine:
    """Open a SQLite file or a database URL, creating or migrating it as needed.

    `migrations` holds Alembic revisions named `<revision>_<subject>.py`, which sort in order.
    """
    engine = _sqlite(location) if isinstance(location, Path) else sa.create_engine(location)
    revisions = sorted(path.name.partition("_")[0] for path in migrations.glob("[0-9]*.py"))
    with storage_errors(engine):
        with engine.connect() as connection:
            stored = _stored_revision(connection)
        if stored is not None and stored not in revisions:
            raise TurkorchError(f"{_name(engine)} was written by a newer turkorch. Upgrade.")
        if stored != revisions[-1]:
            _migrate(engine, migrations)
    return engine


@contextmanager
def writing(engine: sa.Engine) -> Iterator[sa.Connection]:
    """A transaction that will write. On SQLite it waits for the write lock before it reads."""
    with engine.connect().execution_options(writing=True) as connection, connection.begin():
        yield connection


@contextmanager
def storage_errors(engine: sa.Engine) -> Iterator[None]:
    """Report a full disk, a damaged file or a silent server as a message."""
    try:
        yield
    except sa.exc.DatabaseError as error:
        if isinstance(error, sa.exc.IntegrityError | sa.exc.ProgrammingError):
            raise
        advice = _FILE_ADVICE if engine.name == "sqlite" else ""
        raise TurkorchError(f"Cannot use {_name(engine)}: {error.orig}{advice}") from error


def _name(engine: sa.Engine) -> str:
    return str(engine.url.database if engine.name == "sqlite" else engine.url)


def _sqlite(path: Path) -> sa.Engine:
    # SQLite gives its journal files the mode of the database.
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        os.close(os.open(path, os.O_CREAT, 0o600))
    url = sa.URL.create("sqlite", database=str(path))
    engine = sa.create_engine(url, connect_args={"timeout": BUSY_SECONDS}, max_overflow=-1)

    @sa.event.listens_for(engine, "connect")
    def configure(connection: Any, _record: object) -> None:
        connection.isolation_level = None  # the driver would begin transactions too late
        for pragma in ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON"):
            connection.execute(f"PRAGMA {pragma}")

    @sa.event.listens_for(engine, "begin")
    def begin(connection: sa.Connection) -> None:
        writes = connection.get_execution_options().get("writing")
        connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")

    return engine


def _stored_revision(connection: sa.Connection) -> str | None:
    if not sa.inspect(connection).has_table("alembic_version"):
        return None
    return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()


def _migrate(engine: sa.Engine, migrations: Path) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config()
    # Alembic reads its options with % interpolation, and splits version_locations at a separator.
    for option, value in {
        "script_location": Path(__file__).with_name("alembic"),
        "version_locations": migrations,
        "path_separator": "newline",
    }.items():
        config.set_main_option(option, str(value).replace("%", "%%"))
    with writing(engine) as connection:
        if engine.name == "postgresql":
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
        config.attributes["connection"] = connection
        command.upgrade(config, "head")
