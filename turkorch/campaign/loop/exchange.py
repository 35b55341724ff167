"""The part of a step that buys nothing new: withdraw if asked, collect, and pay."""

from typing import Literal

import sqlalchemy as sa

from turkorch.campaign.ledger.accounts import read_accounts, total
from turkorch.campaign.ledger.schema import LIVE, POSTED, HitState, assignments, hits, rounds
from turkorch.campaign.loop.collecting import Collector
from turkorch.campaign.loop.paying import adopt_reported_spend, approve_work, send_bonuses
from turkorch.campaign.loop.posting import FOR_WORK, post_payments, withdraw
from turkorch.campaign.loop.wages import Wages
from turkorch.campaign.venues.session import Session

Halt = Literal["paused", "cancelled"]


class Exchange:
    def __init__(self, session: Session) -> None:
        self._session, self._ledger = session, session.ledger
        self.collector = Collector(session)
        self._halted: Halt | None = None

    def collect_and_pay(self) -> None:
        self.collector.poll()
        approve_work(self._session)
        send_bonuses(self._session)
        post_payments(self._session)

    def has_open_work(self) -> bool:
        live = hits.c.state.in_(LIVE)
        unpaid = self._ledger.count(assignments, assignments.c.status == "submitted")
        return bool(unpaid or self._session.hits(live, FOR_WORK, limit=1))

    def is_through(self) -> bool:
        """Nothing is open, and a last look finds nothing that came late."""
        if self.has_open_work():
            return False
        self.collector.look_back()
        approve_work(self._session)
        return not self.has_open_work()

    def is_withdrawn(self) -> bool:
        """Nobody can take any HIT."""
        on_offer = (hits.c.state == HitState.SENT) | (hits.c.state.in_(POSTED) & ~hits.c.expired)
        return not self._session.hits(on_offer, FOR_WORK, limit=1)

    def settle_round(self) -> None:
        """Pay what the wage floor asks for the work so far."""
        adopt_reported_spend(self._session)
        Wages(self._session).promise_top_ups()
        send_bonuses(self._session)

    def stop(self, reason: str, **details: object) -> None:
        session = self._session
        if read_accounts(self._ledger).owed:  # a bonus may have been refused for being too early
            session.venue.clock.sleep(session.venue.lag_seconds)
            send_bonuses(session)
        session.set_recruiting(False)
        if reason != "paused" and not self.has_open_work():
            session.venue.release()
        adopt_reported_spend(session)
        self._ledger.note(stop={"reason": reason, **details})

    def halt(self, reason: Halt) -> bool:
        """One step of a pause or a cancellation. True once nothing is left to wait for."""
        session, cancelled = self._session, reason == "cancelled"
        if self._halted != reason:
            session.set_recruiting(False)
        if cancelled:
            self._ledger.write(rounds.update().values(closing=True))
        withdraw(session, for_good=cancelled)
        if not self.is_withdrawn():  # reads lag, or a HIT is gone
            self.collector.sweep(~hits.c.expired)
            self.collect_and_pay()
            return False
        if self._halted != reason:
            self.collector.sweep()
        self.collect_and_pay()
        if cancelled:
            finished = self.is_through()
        else:  # a market that stops with this process stays up for those who are at work
            in_hand = self._ledger.value(sa.select(total(hits.c.in_hand)))
            finished = not (session.venue.hosted and in_hand)
        if finished:
            self.settle_round()
        if finished or self._halted != reason:
            self.stop(reason)
        self._halted = reason
        return finished
