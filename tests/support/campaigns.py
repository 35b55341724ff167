"""Campaigns on a real market over HTTP, with time, faults and workers in the test's hands."""

import csv
import json
import re
import subprocess
import sys
from collections import Counter
from contextlib import ExitStack, contextmanager
from unittest.mock import patch

import pytest

from tests.support.market import client_for, everything, new_market
from turkorch import Campaign
from turkorch.campaign.venues import marketplaces
from turkorch.campaign.venues.venue import Venue
from turkorch.clock import Clock, VirtualClock
from turkorch.market import refusals, schema
from turkorch.market.faults import Faults
from turkorch.market.server import serving
from turkorch.market.worker import Worker
from turkorch.money import parse_amount
from turkorch.mturk.documents import parse_answers
from turkorch.mturk.forms import Form
from turkorch.mturk.transport import Transport

LABELS = ["red", "green", "blue"]
TURKORCH = [sys.executable, "-m", "turkorch"]


def turkorch(*arguments, **options):
    command = [*TURKORCH, *map(str, arguments)]
    options = {"stdin": subprocess.DEVNULL, "timeout": 300} | options
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def write_csv(path, rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)


def truth(task_id):
    return LABELS[int(task_id.removeprefix("t")) % len(LABELS)]


def write_tasks(directory, count):
    write_csv(directory / "tasks.csv", [{"id": f"t{n}", "text": f"item {n}"} for n in range(count)])


def _toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {_toml(inner)}" for key, inner in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False)


def write_settings(directory, **settings):
    directory.mkdir(parents=True, exist_ok=True)
    settings = {"question": "Which colour?", "labels": LABELS, "budget": 100} | settings
    lines = [f"{key} = {_toml(value)}" for key, value in settings.items() if value is not None]
    (directory / "campaign.toml").write_text("\n".join(lines), "utf-8")


def right_answers(page):
    """What a flawless worker submits, from the page alone."""
    items = re.findall(r">item (\d+)", page)
    fields = {name: str(int(n) % 3) for name, n in zip(Form(page).radios, items, strict=True)}
    return fields | {"comment": ""}


class Waiting(Exception):
    """Ends a run at the point where it would wait for workers."""


class World:
    """A campaign's folder and its marketplace. `crowd()` is called whenever the loop waits."""

    def __init__(self, root, stack, *, real_time=False, balance=100_000):
        self.directory = root / "campaign"
        self.directory.mkdir(parents=True)
        self.clock = Clock() if real_time else VirtualClock()
        self.faults, self.said = Faults(), []
        self.market = stack.enter_context(
            new_market(root / "market.db", clock=self.clock, balance=balance)
        )
        self.url = stack.enter_context(serving(self.market, faults=self.faults))
        keys = self.market.keys()
        self.keys = keys.access_key_id, keys.secret_access_key
        self.environment = dict(
            zip(("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"), self.keys, strict=True)
        )
        self.workers = [f"AW{number}" for number in range(8)]
        self.crowd, self.lag_seconds = self.work, 0
        self.settings = {
            "policy": "fixed",
            "redundancy": 3,
            "hit": {"tasks_per_hit": 5, "reward": 0.10},
            "marketplace": {"kind": "endpoint", "endpoint_url": self.url},
        }
        if not real_time:
            self.transport = Transport(self.url, keys=self.keys, clock=self.clock)
            stack.enter_context(patch.object(marketplaces, "_remote", self._venue))

    @contextmanager
    def _venue(self, _settings):
        yield Venue(self.transport, self.clock, lambda: self.crowd(), lag_seconds=self.lag_seconds)

    def configure(self, tasks=None, **changes):
        for key, value in changes.items():
            merges = isinstance(value, dict)
            self.settings[key] = self.settings.get(key, {}) | value if merges else value
        write_settings(self.directory, **self.settings)
        if tasks:
            write_tasks(self.directory, tasks)
        return self.campaign

    @property
    def campaign(self):
        return Campaign.open(self.directory, progress=self.said.append)

    @property
    def client(self):
        return client_for(self.url, self.market.keys())

    def run(self, **options):
        return self.campaign.run(yes=True, **options)

    def step(self):
        """Run until the loop would wait."""

        def stop():
            raise Waiting

        with patch.object(self, "crowd", stop):
            try:
                return self.run()
            except Waiting:
                return self.campaign.status()

    def worker(self, worker_id):
        return Worker(self.market, worker_id)

    def do_one(self, worker_id, answer=right_answers, seconds=0):
        worker = self.worker(worker_id)
        try:
            work = worker.accept_next()
        except refusals.Refusal:
            return None
        self.clock.sleep(seconds)
        worker.submit(work.assignment_id, answer(work.question.content))
        return work

    def work(self, workers=None, **how):
        """Everyone takes HITs in turn until none is left. Says whether any was done."""
        busy, did_any = workers or self.workers, False
        while busy := [worker for worker in busy if self.do_one(worker, **how)]:
            did_any = True
        return did_any

    def rows(self, table):
        with self.market.reading() as books:
            return books.connection.execute(table.select()).all()

    def hits(self):
        return everything(self.client, "list_hits", "HITs")

    def charged(self):
        return sum(p.rewards + p.bonuses for p in self.market.payouts()) + self._fees()

    def _fees(self):
        approved = [row for row in self.rows(schema.assignments) if row.status == "Approved"]
        return sum(row.fee for row in (*approved, *self.rows(schema.bonuses)))

    def assert_square(self):
        """Nothing posted twice, lost, paid twice, left unpaid or overspent."""
        status = self.campaign.status()
        copies = Counter(hit.annotation for hit in self.rows(schema.hits))
        assert set(copies.values()) <= {1}
        assert set(Counter(bonus.reason for bonus in self.rows(schema.bonuses)).values()) <= {1}
        work = self.rows(schema.assignments)
        assert not [row for row in work if row.status in ("Submitted", "Accepted")]
        votes = {
            (row.worker_id, name)
            for row in work
            if row.status == "Approved"
            and row.worker_id not in self.settings.get("exclude_workers", ())
            for name, value in parse_answers(row.answer).items()
            if name.startswith("t") and value in ("0", "1", "2")
        }
        assert status.answers == len(votes)
        assert parse_amount(status.spent) == self.charged() <= parse_amount(status.budget)
        assert (status.owed, status.reserved, self.market.balance().on_hold) == (0, 0, 0)


@pytest.fixture
def world(tmp_path):
    with ExitStack() as stack:
        yield World(tmp_path, stack)


@pytest.fixture
def live_world(tmp_path):
    """On the wall clock, for campaigns that run in a process of their own."""
    with ExitStack() as stack:
        yield World(tmp_path, stack, real_time=True)
