"""The database: its schema, reopening, rival writers, kills, and cost at size."""

import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from tests.support.market import add_hits, create_hit, refused
from tests.support.postgres import new_database
from turkorch.clock import VirtualClock
from turkorch.market import schema
from turkorch.market.market import Market
from turkorch.market.refusals import NoWorkLeft
from turkorch.market.worker import Worker
from turkorch.mturk.fees import FEE_SCHEDULES

WORK_AND_REPORT = """
import pathlib, sys
from turkorch.market.market import Market
from turkorch.market.worker import Worker

worker = Worker(Market.open(pathlib.Path(sys.argv[1])), "A1")
while True:
    assignment_id = worker.accept_next().assignment_id
    worker.submit(assignment_id, {"colour": "red"})
    print(assignment_id, flush=True)
"""


@pytest.fixture(params=["sqlite", "postgresql"])
def location(request, tmp_path):
    if request.param == "sqlite":
        yield tmp_path / "market.db"
    else:
        with new_database() as url:
            yield url


def test_the_migrations_build_the_schema(location):
    def ours(name, kind, _parents):
        return kind != "table" or name in schema.metadata.tables

    with Market.open(location) as market, market.engine.connect() as connection:
        context = MigrationContext.configure(connection, opts={"include_name": ours})
        assert compare_metadata(context, schema.metadata) == []


def test_a_reopened_market_keeps_its_keys_fees_balance_and_time(location):
    with Market.open(location, VirtualClock(5000), FEE_SCHEDULES["none"], "GBP", 300) as market:
        add_hits(market, reward=100)
        keys = market.keys()
    with Market.open(location, VirtualClock(5001), balance=7) as market:
        assert (market.keys(), market.latest_time()) == (keys, 5000)
        assert (market.balance().available, market.balance().currency) == (200, "GBP")
        assert market.treasury.quote_reward(40).total == 40


def test_the_files_that_hold_the_keys_are_the_owners_alone(tmp_path):
    with Market.open(tmp_path / "market.db"):
        assert {stat.S_IMODE(path.stat().st_mode) for path in tmp_path.iterdir()} == {0o600}


def test_two_servers_on_one_database_never_give_a_slot_twice(location):
    def work_until_dry(worker):
        done = []
        with suppress(NoWorkLeft):
            while True:
                work = worker.accept_next()
                worker.submit(work.assignment_id, {"colour": "red"})
                done.append((work.hit_id, worker.id))
        return done

    with ExitStack() as stack, ThreadPoolExecutor(8) as pool:
        servers = [stack.enter_context(Market.open(location)) for _ in range(2)]
        hit_ids = add_hits(servers[0], 20, assignments=3)
        workers = [Worker(servers[n % 2], f"A{n}") for n in range(8)]
        done = [pair for pairs in pool.map(work_until_dry, workers) for pair in pairs]
        assert sorted(hit_id for hit_id, _ in set(done)) == sorted(hit_ids * 3)
        assert (len(done), servers[1].balance().on_hold) == (60, 60 * 12)


def test_a_reader_sees_at_once_what_another_server_wrote(location):
    with Market.open(location) as first, Market.open(location) as second:
        add_hits(first)
        offer = Worker(second, "A2").available()[0]
        seen = Worker(second, "A2").preview_next(offer.hit_type_id)
        assert Worker(first, "A1").accept_next().question == seen.question
        assert Worker(second, "A2").available() == []


def test_connections_that_postgresql_dropped_are_replaced_unnoticed():
    with new_database() as url, Market.open(url) as market, Market.open(url) as other:
        add_hits(market)
        for transaction in (market.reading, market.writing):
            with transaction() as books:
                (process,) = books.first(sa.select(sa.func.pg_backend_pid()))
            with other.reading() as books:
                books.first(sa.select(sa.func.pg_terminate_backend(process, 5000)))
        worker = Worker(market, "A1")
        assert worker.accept_next(worker.available()[0].hit_type_id)


def test_no_acknowledged_answer_is_lost_to_a_kill(tmp_path):
    path = tmp_path / "market.db"
    with Market.open(path) as market:
        add_hits(market, 300)
    command = [sys.executable, "-c", WORK_AND_REPORT, path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        acknowledged = [process.stdout.readline() for _ in range(20)]
        process.kill()
        acknowledged += process.stdout
    with Market.open(path) as market:
        stored = {entry.assignment_id for entry in Worker(market, "A1").history(300)}
    assert stored >= {line.strip() for line in acknowledged}


def test_a_database_that_cannot_be_written_is_a_service_fault(market, client):
    @sa.event.listens_for(market.engine, "checkout")
    def make_read_only(connection, *_):
        connection.execute("PRAGMA query_only = ON")

    with refused("ServiceUnavailable", "Cannot use"):
        create_hit(client)
    assert client.list_hits()["NumResults"] == 0


def test_polling_and_working_cost_no_more_with_many_open_hits(market, client):
    steps = []

    @sa.event.listens_for(market.engine, "checkout")
    def count_sqlite_instructions(connection, *_):
        connection.set_progress_handler(lambda: steps.append(1), 10)

    def cost(worker):
        steps.clear()
        type_id = worker.available()[0].hit_type_id
        work = worker.accept_next(type_id)
        worker.submit(work.assignment_id, {"colour": "red"})
        client.list_reviewable_hits(HITTypeId=type_id)
        client.list_assignments_for_hit(HITId=work.hit_id)
        client.approve_assignment(AssignmentId=work.assignment_id)
        client.update_hit_review_status(HITId=work.hit_id)
        market.clock.sleep(601)
        client.get_account_balance()
        return len(steps)

    add_hits(market, 10)
    few = cost(Worker(market, "A1"))
    add_hits(market, 2000)
    assert 0 < cost(Worker(market, "A2")) < 1.5 * few
