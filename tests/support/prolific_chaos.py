"""One Prolific campaign with seeded faults, fickle participants, and kills at random points."""

import random
import re
from collections import Counter
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from unittest.mock import patch

from tests.support.campaigns import write_settings, write_tasks
from tests.support.chaos import Fuse, Killed
from turkorch import Campaign, TurkorchError
from turkorch.campaign.ledger import store as ledger
from turkorch.campaign.venues import mock
from turkorch.campaign.venues import prolific as prolific_venue
from turkorch.clock import VirtualClock
from turkorch.market import market as market_module
from turkorch.market import schema
from turkorch.market.market import Market
from turkorch.market.prolific import tables
from turkorch.market.prolific.client import ProlificClient
from turkorch.market.refusals import Refusal
from turkorch.market.worker import Worker
from turkorch.money import parse_amount
from turkorch.mturk.transport import Transport
from turkorch.simulation.prolific.participants import Participants
from turkorch.simulation.prolific.service import StandIn, Terms
from turkorch.simulation.prolific.web import random_faults, stand_in_app

_DOUBT = r"bonus of ([\d.]+) for participant \w+ \(study (\w+), submission (\w+)\)"


@dataclass
class Outcome:
    submissions: int
    kills: int
    bonuses: int
    bonuses_by_hand: int


class Fickle(Participants):
    """Some return the study, vanish, skip the redirect, or enter the code with no answers."""

    def __init__(self, rng, gone, *arguments):
        super().__init__(*arguments)
        self.rng, self.gone = rng, gone

    def work(self):
        super().work()
        for submission in list(self._prolific.unsettled):
            if submission.return_requested and self.rng.random() < 0.5:
                self._prolific.move_submission(submission.id, "RETURN")
        self._market.clock.sleep(30)
        return any(study.status == "ACTIVE" for study in self._prolific.studies.values()) and (
            self.rng.random() < 0.5
        )

    def _arrive(self, submission):
        return None if submission.id in self.gone else super()._arrive(submission)

    def _finish(self, attempt):
        fate, arrival = self.rng.random(), attempt.arrival
        if fate > 0.25:
            return super()._finish(attempt)
        if fate < 0.1:
            with suppress(Refusal):
                Worker(self._market, arrival.worker_id).submit(attempt.assignment, attempt.fields)
        self.gone.add(arrival.submission)
        return self._leave(arrival, self.rng.choice(["RETURN", "COMPLETE", "CLOSE THE TAB"]))


def run_with_chaos(root, seed, policy=None):
    """Checks every promise, and says what the campaign went through."""
    rng, fuse, clock, said = random.Random(seed), Fuse(), VirtualClock(), []
    terms = Terms(bonus_delay=rng.choice([0, 120]), approves_unfinished=rng.random() < 0.5)
    prolific = StandIn(clock, terms)
    faults = {"now": random_faults(seed, rng.choice([0, 0.05, 0.2]))}
    budget = _configure(root, rng, seed, policy)
    campaign = Campaign.open(root, dry_run=True, progress=said.append)

    def attempt(command):
        try:
            command()
        except Killed:
            return 1
        except TurkorchError as error:
            if not re.search("could not serve|does not answer|not been run", str(error)):
                raise
        finally:
            assert prolific.spent() <= budget
        return 0

    with ExitStack() as stack:
        for owner, name, replacement in [
            (mock, "VirtualClock", lambda: clock),
            (prolific_venue, "StandIn", lambda *_, **__: prolific),
            (
                prolific_venue,
                "stand_in_app",
                partial(stand_in_app, faults=lambda n: faults["now"](n)),
            ),
            (prolific_venue, "Participants", partial(Fickle, rng, set())),
            (ProlificClient, "_once", _fused(fuse, ProlificClient._once)),
            (Transport, "_send", _fused(fuse, Transport._send)),
            (Transport, "_send_extension", _fused(fuse, Transport._send_extension)),
            (ledger, "writing", fuse.around_commits(ledger.writing)),
            (market_module, "writing", fuse.around_commits(market_module.writing)),
        ]:
            stack.enter_context(patch.object(owner, name, replacement))
        kills = 0
        for _ in range(rng.randint(1, 3)):
            fuse.left = rng.randint(0, 500)
            kills += attempt(campaign.run)
            if rng.random() < 0.3:
                fuse.left = rng.randint(0, 150)
                kills += attempt(rng.choice([campaign.pause, campaign.cancel]))
            clock.sleep(rng.choice([0, 0, 60, 25 * 3600]))
        fuse.left = float("inf")
        attempt(campaign.run)
        faults["now"] = lambda _: None
        by_hand = _finish_by_hand(campaign, prolific, said)
    bonuses = assert_square(campaign, campaign.output("mock-market") / "market.db", prolific)
    return Outcome(len(prolific.submissions), kills, bonuses, by_hand)


def assert_square(campaign, market_path, prolific):
    """Each answer and bonus is paid once, nothing else is, and the accounts agree to the cent."""
    with Market.open(market_path, prolific.clock) as market, market.reading() as books:
        work = {row.id: row for row in books.all(schema.assignments.select())}
        links = {row.assignment_id: row.id for row in books.all(tables.submissions.select())}
        bonuses = books.all(schema.bonuses.select())
    assert not [row for row in work.values() if row.status == "Submitted"]
    owed = Counter({links[w.id]: w.reward for w in work.values() if w.status == "Approved"})
    for bonus in bonuses:
        owed[links[bonus.assignment_id]] += bonus.amount
    paid = Counter()
    for study in prolific.studies.values():
        assert study.status != "ACTIVE"
        for each in study.submissions:
            paid[each.id] = study.terms.reward * (each.status == "APPROVED")
            paid[each.id] += sum(each.bonus_payments)
    assert paid == owed
    names = Counter(study.terms.internal_name for study in prolific.studies.values())
    assert set(names.values()) <= {1}
    status = campaign.status()
    assert status.stopped_because not in (None, "paused")
    assert parse_amount(status.spent) == prolific.spent() <= parse_amount(status.budget)
    return len(bonuses)


def _finish_by_hand(campaign, prolific, said):
    """Do as the messages say: run again, and after a wait pay any bonus that is still in doubt."""
    paid = 0
    for _ in range(5):
        prolific.clock.sleep(3600)
        said.clear()
        before = len(prolific.batches)
        campaign.run()
        if len(prolific.batches) == before:
            if not (doubts := set(re.findall(_DOUBT, "\n".join(said)))):
                break
            for amount, study, submission in doubts:
                prolific.pay_bonuses(prolific.set_up_bonuses(study, f"{submission},{amount}").id)
                paid += 1
    return paid


def _fused(fuse, method):
    return lambda *arguments, **body: fuse.around_calls(partial(method, **body))(*arguments)


def _configure(root, rng, seed, policy):
    budget = rng.choice(["4.00", "9.00", "20.00"])
    drawn = rng.choice(["fixed", "doubling", "targeted"])
    write_settings(
        root,
        seed=seed,
        budget=budget,
        policy=policy or drawn,
        redundancy=3,
        marketplace={"kind": "prolific"},
        simulation={"workers": 12},
        hit={
            "tasks_per_hit": 10,
            "reward": 0.20,
            "lifetime_hours": rng.choice([1, 168]),
            "minutes_allowed": rng.choice([3, 30]),
            "wage_floor": rng.choice([14, 1]),
        },
    )
    write_tasks(root, rng.randint(10, 30))
    return parse_amount(budget)
