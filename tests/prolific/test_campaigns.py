"""Whole campaigns with kind = "prolific", against the stand-in."""

import json
import re
import socket
import subprocess
from contextlib import ExitStack, suppress
from decimal import Decimal
from threading import Event, Thread

import httpx
import pytest

from tests.support.campaigns import TURKORCH, read_csv, truth, write_settings, write_tasks
from tests.support.prolific import ANN, BOB, CAT, DAN, TOKEN, Participant, Served
from tests.support.prolific_chaos import assert_square, run_with_chaos
from turkorch import Campaign, InputError, TurkorchError
from turkorch.clock import Clock
from turkorch.simulation.prolific.participants import Participants
from turkorch.simulation.prolific.service import Terms
from turkorch.simulation.prolific.web import random_faults


class World(Served):
    """A campaign's folder, and a stand-in on the wall clock that is named in the environment."""

    def __init__(self, stack, folder):
        super().__init__(stack, Clock())
        self.folder, self.said, self._stack = folder, [], stack
        # Bound but not listening: the site can take this port, and no other test is given it.
        reserved = stack.enter_context(socket.socket())
        reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reserved.bind(("127.0.0.1", 0))
        self.site_url = f"http://127.0.0.1:{reserved.getsockname()[1]}"
        write_tasks(folder, 20)
        self.configure()

    def configure(self, public_url=..., port=None, database=None, **changes):
        marketplace = {
            "kind": "prolific",
            "poll_seconds": 0.3,
            "patience_minutes": 60,  # so that a slow machine is not taken for an absent crowd
            "public_url": self.site_url if public_url is ... else public_url,
            "port": port,
            "database": database,
        }
        settings = {
            "policy": "fixed",
            "redundancy": 3,
            "hit": {"tasks_per_hit": 10, "reward": 0.20},
            "marketplace": {key: value for key, value in marketplace.items() if value},
        }
        write_settings(self.folder, **settings | changes)
        self.campaign = Campaign.open(self.folder, progress=self.said.append)
        return self.campaign

    @property
    def answered(self):
        everyone = list(self.prolific.submissions.values())
        return [each for each in everyone if each.status in ("AWAITING REVIEW", "APPROVED")]

    def launch(self):
        command = [*TURKORCH, "run", str(self.folder), "--yes"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        process = self._stack.enter_context(subprocess.Popen(command, **pipes))
        self._stack.callback(process.kill)
        return process

    def run_beside(self):
        """In a thread, which starts far sooner than a process."""
        thread = Thread(target=self.campaign.run, kwargs={"yes": True}, daemon=True)
        thread.start()
        return thread

    def work_until(self, done):
        """Four people take what they are offered. One who finds the site down gives it back."""
        for _ in range(3000):
            if done():
                return
            offers = [
                (s, p) for s in self.studies for p in (ANN, BOB, CAT, DAN) if self.offered(p, s)
            ]
            if offers:
                self._take_part(*offers[0])
            Event().wait(0.1)
        pytest.fail("The campaign did not get there")

    def _take_part(self, study, person):
        with Participant(self.url) as browser, suppress(httpx.HTTPError):
            page = browser.consent(browser.open_study(study, person).raise_for_status())
            if "<iframe" in page.text:
                browser.label(page, lambda task: int(re.search(r"item (\d+)", task)[1]) % 3)
        for submission in study.submissions:
            if submission.status == "ACTIVE":
                self.prolific.move_submission(submission.id, "RETURN")


@pytest.fixture
def world(tmp_path, monkeypatch):
    with ExitStack() as stack:
        made = World(stack, tmp_path)
        monkeypatch.setenv("PROLIFIC_API_URL", made.api_url)
        monkeypatch.setenv("PROLIFIC_TOKEN", TOKEN)
        yield made


def test_a_campaign_survives_faults_and_a_kill_with_its_accounts_equal(world):
    world.otherwise = random_faults(seed=1, rate=0.05)
    world.script.update(create_study=["reply_lost"], move_submission=["reply_lost"])
    first = world.launch()
    world.work_until(lambda: first.poll() is not None or world.calls["move_submission"] >= 2)
    first.kill()
    world.said += first.communicate()

    second = world.run_beside()
    world.work_until(lambda: not second.is_alive())
    assert world.campaign.status().stopped_because == "complete", world.said
    assert all(row["label"] == truth(row["id"]) for row in read_csv(world.folder / "labels.csv"))
    assert_square(world.campaign, world.folder / "prolific-market/market.db", world.prolific)
    assert world.study.terms.total_available_places == world.study.count("APPROVED") == 6
    assert world.prolific.available() == world.prolific.terms.funds - world.prolific.spent()
    stored = [path.read_bytes() for path in world.folder.rglob("*") if path.is_file()]
    assert TOKEN.encode() not in b"".join([*stored, "".join(world.said).encode()])


def test_pause_and_cancel_stop_the_study(world):
    running = world.run_beside()
    world.work_until(lambda: not running.is_alive() or len(world.answered) == 2)
    assert world.campaign.pause().stopped_because == "paused"
    running.join()
    assert (world.study.status, world.study.count("APPROVED")) == ("PAUSED", 2)

    assert world.campaign.cancel().stopped_because == "cancelled"
    assert world.study.status == "COMPLETED"
    # Someone who did two HITs may get it on either submission.
    world.campaign.pay(person := world.answered[0].participant, "1.50", "The page was slow")
    paid = [(each.participant, amount) for each in world.answered for amount in each.bonus_payments]
    assert paid == [(person, 150)]
    assert world.campaign.reconcile() == []


def test_faults_fickle_participants_and_kills(tmp_path):
    outcome = run_with_chaos(tmp_path, seed=3, policy="fixed")
    assert outcome.kills and outcome.bonuses


def test_the_default_policy_finishes_though_nobody_comes_back(tmp_path, monkeypatch):
    class OnceEach(Participants):
        def __init__(self, prolific, bridge, reader):
            super().__init__(prolific, bridge, reader)
            reader.crowd.stamina[:] = 1
            stand_ins.append(prolific)

    stand_ins = []
    monkeypatch.setattr("turkorch.campaign.venues.prolific.Participants", OnceEach)
    crowd = {"crowd": "spammer-hammer", "q": 1}
    write_settings(tmp_path, marketplace={"kind": "prolific"}, simulation=crowd)
    write_tasks(tmp_path, 60)
    campaign = Campaign.open(tmp_path, dry_run=True)
    assert campaign.run().stopped_because == "agreed"
    (prolific,) = stand_ins
    assert_square(campaign, campaign.output("mock-market") / "market.db", prolific)
    assert not all(study.submissions for study in prolific.studies.values())
    assert prolific.available() == prolific.terms.funds - prolific.spent()


def test_a_dry_run_needs_no_token_or_address_and_calls_nothing(world, monkeypatch):
    monkeypatch.delenv("PROLIFIC_TOKEN")
    pools = [{"name": "any", "reward": 0.10}, {"name": "fluent", "reward": 0.30}]
    world.configure(
        public_url=None, pools=pools, simulation={"workers": 12}, prolific={"currency": "GBP"}
    )
    status = Campaign.open(world.folder, dry_run=True).run()
    assert (status.simulated, status.stopped_because) == (True, "complete")
    assert status.currency == "GBP"
    assert status.fees > status.rewards / 2
    assert not world.calls


def test_plan_shows_prolifics_quote_and_creates_nothing(world):
    world.prolific.terms = Terms(currency="GBP", fee_rate=Decimal(1))
    plan = json.dumps(world.campaign.plan())
    assert '"0.44"' in plan and "GBP" in plan
    assert set(world.calls) == {"list_workspaces", "get_balance", "calculate_cost"}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"public_url": None}, "marketplace.public_url"),
        ({"public_url": "http://work.example.org"}, "public https://"),
        ({"hit": {"reward": 0.26}}, r"hit.reward: 0.26 is under .* 8.00 USD .* at least 0.27"),
        ({"hit": {"qualifications": [{"id": "adult"}]}}, "prolific.filters"),
        ({"database": "sqlite:///elsewhere.db"}, "marketplace.database"),
        ({"prolific": {"pool_filters": {"experts": []}}}, "no pool named 'experts'"),
        ({"prolific": {"filters": [{"id": "age"}]}}, "needs a filter_id"),
    ],
)
def test_bad_settings_are_refused_before_launch(world, changes, message):
    with pytest.raises(InputError, match=message):
        world.configure(**changes).run(yes=True)
    assert not world.studies


@pytest.mark.parametrize("token", ["", "wrong", "two\nlines"])
def test_a_missing_or_wrong_token_is_refused(world, monkeypatch, token):
    monkeypatch.setenv("PROLIFIC_TOKEN", token)
    with pytest.raises(InputError, match="PROLIFIC_TOKEN") as refusal:
        world.campaign.run(yes=True)
    assert "lines" not in str(refusal.value)


def test_nothing_is_published_while_the_public_address_leads_elsewhere(world):
    port = httpx.URL(world.site_url).port
    with pytest.raises(TurkorchError, match="does not lead to this site"):
        world.configure(public_url=world.url, port=port).run(yes=True)
    assert not world.studies


def test_a_short_balance_ends_the_run_and_the_campaign_keeps_its_workspace(world):
    world.prolific.terms = Terms(funds=100)
    with pytest.raises(TurkorchError, match="Add funds on Prolific"):
        world.campaign.run(yes=True)
    assert world.study.status == "UNPUBLISHED"
    with pytest.raises(InputError, match="cannot move"):
        world.configure(prolific={"workspace": "another"}).run(yes=True)
