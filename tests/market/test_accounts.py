"""Whatever happens in whatever order, the accounts and the counters match the assignments."""

import tempfile
from collections import Counter
from contextlib import suppress
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.market import add_hits, new_market
from turkorch.clock import VirtualClock
from turkorch.market import schema
from turkorch.market.refusals import Refusal
from turkorch.market.rules import accounts, assignments, hits
from turkorch.market.worker import Worker

BALANCE = 200
EVENTS = "post accept accept work work return approve reject bonus extend expire revive pause wait"


def happen(market, event, n):
    worker = Worker(market, f"A{n % 4}")
    if event == "wait":
        return market.clock.sleep(200 * n)
    with market.writing() as books:
        hit_ids = [row.id for row in books.all(schema.hits.select())]
        hit = hits.get(books, hit_ids[n % len(hit_ids)])
        done = books.all(schema.assignments.select().where(schema.assignments.c.answer != ""))
        match event:
            case "post":
                add_hits(market, assignments=1 + n % 3, reward=n, approval_delay=300 * (n % 3))
            case "accept":
                worker.accept_next()
            case "work":
                work = (worker.in_hand() or [worker.accept_next()])[0]
                worker.submit(work.assignment_id, {"colour": "red"})
            case "return" if worker.in_hand():
                worker.give_back(worker.in_hand()[0].assignment_id)
            case "approve" if done:
                assignments.approve(books, done[n % len(done)], None, override=True)
            case "reject" if done:
                assignments.reject(books, done[n % len(done)], "No")
            case "bonus" if done:
                accounts.send_bonus(books, done[0], done[0].worker_id, n, "Good")
            case "extend":
                hits.add_assignments(books, hit, 1 + n % 3)
            case "expire" | "revive":
                hits.set_expiry(books, hit, 0 if event == "expire" else books.now + 500)
            case "pause":
                hits.set_recruiting(books, "", n % 3 > 0)
    return None


def check(market):
    with market.reading() as books:
        taken = books.all(schema.assignments.select())
        all_hits = books.all(schema.hits.select())
        bonuses = books.all(schema.bonuses.select())
        open_hits = sum(row.open_hits for row in books.all(schema.hit_types.select()))
    held = sum(a.reward + a.fee for a in taken if a.status in ("Accepted", "Submitted"))
    for hit in all_hits:
        live = [a for a in taken if a.hit_id == hit.id and a.status not in assignments.GIVEN_UP]
        counts = Counter(a.status for a in live)
        free = hit.max_assignments - len(live) if hit.expires_at > market.clock.now() else 0
        assert len({a.worker_id for a in live}) == len(live) <= hit.max_assignments
        assert (hit.available, hit.pending) == (free, counts["Accepted"])
        assert hit.completed == counts["Approved"] + counts["Rejected"]
        held += free * (hit.reward + hit.fee)
    assert open_hits == sum(hit.available > 0 and hit.recruiting for hit in all_hits)
    approved = [a for a in taken if a.status == "Approved"]
    earned = sum(a.reward for a in approved) + sum(bonus.amount for bonus in bonuses)
    fees = sum(row.fee for row in (*approved, *bonuses))
    balance = market.balance()
    assert balance.on_hold == held
    assert balance.available == BALANCE - held - earned - fees >= 0
    assert sum(payout.owed for payout in market.payouts()) == earned


@settings(max_examples=25)
@given(st.lists(st.tuples(st.sampled_from(EVENTS.split()), st.integers(0, 20)), min_size=25))
def test_every_cent_and_slot_is_accounted_for(events):
    with (
        tempfile.TemporaryDirectory() as folder,
        new_market(Path(folder, "m.db"), clock=VirtualClock(0), balance=BALANCE) as market,
    ):
        add_hits(market, 2, assignments=2)
        for event, n in events:
            with suppress(Refusal):
                happen(market, event, n)
            check(market)
