import sqlite3
import sys
from contextlib import closing

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from turkorch import TurkorchError
from turkorch.campaign.inputs import changes
from turkorch.campaign.ledger.schema import metadata
from turkorch.campaign.ledger.store import MIGRATIONS
from turkorch.database import open_database
from turkorch.market import schema


def test_the_migrations_build_the_schema(tmp_path):
    with open_database(tmp_path / "50% of a ledger.db", MIGRATIONS).connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: b"not a database" * 100,
        lambda content: content[: len(content) // 2],
        lambda content: content[:-8192] + b"\xff" * 8192,
    ],
)
def test_a_damaged_ledger_is_named_and_nothing_is_posted(world, damage):
    world.configure(tasks=10).run(yes=True)
    path, calls = world.directory / "ledger.db", world.faults.calls.total()
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(TurkorchError, match=r"ledger\.db.*damaged"):
        world.configure(redundancy=5).run(yes=True)
    assert world.faults.calls.total() == calls


def test_a_kill_before_the_tasks_are_recorded_leaves_no_ledger(world, monkeypatch):
    with monkeypatch.context() as killed, pytest.raises(SystemExit):
        killed.setattr(changes, "adopt", lambda *_: sys.exit())
        world.configure(tasks=5).run(yes=True)
    with pytest.raises(TurkorchError, match="not been run"):
        world.campaign.cancel()
    assert world.run().stopped_because == "complete"


def test_a_ledger_from_a_later_release_is_left_alone(world):
    world.configure(tasks=1).run(yes=True)
    with closing(sqlite3.connect(world.directory / "ledger.db")) as database, database:
        database.execute("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(TurkorchError, match="newer turkorch"):
        world.campaign.status()


def test_a_full_disk_stops_the_run_before_it_posts_and_loses_nothing(world):
    def fill_the_disk(connection, _record):
        if connection.execute("PRAGMA database_list").fetchone()[2].endswith("ledger.db"):
            connection.execute("PRAGMA max_page_count = 1")  # SQLite raises it to the present size

    world.configure(tasks=100, redundancy=1, hit={"tasks_per_hit": 25})
    world.step()
    world.configure(redundancy=2)
    sa.event.listen(sa.Engine, "connect", fill_the_disk)
    try:
        with pytest.raises(TurkorchError, match="disk is full"):
            world.run()
    finally:
        sa.event.remove(sa.Engine, "connect", fill_the_disk)
    assert len(world.rows(schema.hits)) == 4
    assert world.run().answers == 200
    world.assert_square()


def test_an_older_copy_of_the_ledger_does_not_buy_the_same_work_again(world):
    world.configure(tasks=10, redundancy=1).run(yes=True)
    copy = (world.directory / "ledger.db").read_bytes()
    world.configure(redundancy=2).run(yes=True)
    charged = world.charged()
    (world.directory / "ledger.db").write_bytes(copy)
    world.clock.sleep(2 * 86_400)
    with pytest.raises(TurkorchError, match="older copy"):
        world.run()
    assert not world.work()
    assert world.charged() == charged
