"""The loop: decide, post, collect, pay. All its state is in the ledger, so any run is a resume."""

import time

import sqlalchemy as sa

from turkorch.campaign.inputs.images import LocalImage
from turkorch.campaign.inputs.task_pages import TaskPages
from turkorch.campaign.ledger.accounts import read_accounts, total
from turkorch.campaign.ledger.progress import describe_round, read_rounds
from turkorch.campaign.ledger.schema import HitState, hits, offers, rounds
from turkorch.campaign.ledger.store import Row
from turkorch.campaign.loop.audiences import apply_exclusions
from turkorch.campaign.loop.buying import Buyer
from turkorch.campaign.loop.exchange import Exchange
from turkorch.campaign.loop.posting import (
    FOR_WORK,
    find_unconfirmed,
    post_work,
    refuse_stale_ledger,
    revive,
    withdraw,
)
from turkorch.campaign.loop.stalls import StallWatch, forget_empty_rounds
from turkorch.campaign.venues.session import Session
from turkorch.errors import TurkorchError
from turkorch.inference.answers import Codes
from turkorch.money import format_amount
from turkorch.mturk.transport import Refused, Unavailable
from turkorch.policy.decisions import Stop

OUTAGE_POLLS = 720  # an hour at the default pace
LEAST_OUTAGE_SECONDS = 60
REPORT_SECONDS = 5
NAP_SECONDS = 0.25  # how soon a waiting loop hears of a pause


class Loop:
    def __init__(self, session: Session, pages: TaskPages, gold: Codes) -> None:
        self._session, self._ledger, self._pages = session, session.ledger, pages
        self._exchange = Exchange(session)
        self._buyer = Buyer(session, gold)
        self._stalls = StallWatch(session, self._exchange.collector)
        self._uploaded: set[LocalImage] = set()
        self._in_step_with_market = False
        self._ledger_is_current = False
        self._idle_polls = 0
        self._reported = (time.monotonic(), "")

    def run(self, *, once: bool) -> None:
        session, silent_since = self._session, None
        poll_seconds = session.settings.marketplace.poll_seconds
        while True:
            try:
                if self._step():
                    return
                silent_since = None
            except Unavailable as outage:
                self._in_step_with_market = False
                if silent_since is None and not once:
                    session.say(f"{outage} Still trying.")
                silent_since = silent_since or session.now()
                longest = max(LEAST_OUTAGE_SECONDS, OUTAGE_POLLS * poll_seconds)
                if once or session.now() - silent_since > longest:
                    raise TurkorchError(f"{outage}\nNothing is lost. Run again to go on.") from None
            if once:
                if session.venue.simulate:
                    self._wait(poll_seconds)
                return
            self._wait(poll_seconds)

    def _step(self) -> bool:
        """Do all that needs no waiting. True once the run is over."""
        while True:
            if request := self._ledger.fact("request"):
                return self._exchange.halt(request)
            if not self._in_step_with_market:
                self._catch_up()
            current = self._current_round()
            if current and current.closing:
                withdraw(self._session, for_good=True)
            elif not self._post():
                continue
            self._exchange.collect_and_pay()
            self._session.venue.check()
            self._report()
            if self._exchange.is_through():
                if self._post_more() or self._begin_round():
                    continue
                return True
            current = self._current_round()
            if current is None or current.closing or not self._stalls.should_close(current):
                return False
            self._ledger.update(rounds, {current.number: {"closing": True}})

    def _catch_up(self) -> None:
        """At the start and after an outage: the marketplace may be ahead of the ledger."""
        session = self._session
        find_unconfirmed(session)
        apply_exclusions(session)
        session.set_recruiting(True)
        was_shut = session.hits(hits.c.state == HitState.PAUSED, limit=1) or session.venue.hosted
        if was_shut and (current := self._current_round()):
            self._ledger.update(rounds, {current.number: {"active_at": session.now()}})
        revive(session)
        self._in_step_with_market = True

    def _current_round(self) -> Row | None:
        latest = sa.select(rounds.c.number, rounds.c.closing, rounds.c.active_at)
        return self._ledger.row(latest.order_by(rounds.c.number.desc()).limit(1))

    def _post(self) -> bool:
        """Post all that can be posted. False if the user stepped in meanwhile."""
        while self._post_more():
            self._report()
            if self._ledger.fact("request"):
                return False
        return True

    def _check_ledger_once(self) -> None:
        """Before buying anything, and not at every start: it lists every HIT."""
        if not self._ledger_is_current:
            refuse_stale_ledger(self._session)
            self._ledger_is_current = True

    def _post_more(self) -> bool:
        if self._session.hits(hits.c.state == HitState.PLANNED, FOR_WORK, limit=1):
            self._check_ledger_once()
        try:
            return bool(post_work(self._session, self._pages, self._uploaded))
        except Refused as refusal:
            if not refusal.out_of_funds:
                raise
            self._exchange.collect_and_pay()
            raise TurkorchError(
                "The marketplace account has insufficient funds for the next HIT. The HITs so far "
                "stay open. Top up the balance and run again to post the rest, or cancel."
            ) from refusal

    def _begin_round(self) -> bool:
        """With nothing open, end the round and order the next. False if there is none."""
        session, ledger = self._session, self._ledger
        self._exchange.settle_round()
        if self._drop_unaffordable():
            held = "What is left would not cover another assignment at the wage floor."
            self._exchange.stop("budget", note=held if session.settings.hit.wage_floor else "")
            return False
        decision = self._buyer.decide()
        past = read_rounds(ledger)
        if past:
            session.say(describe_round(past[-1]))
        if isinstance(decision, Stop):
            unsettled = [int(task) for task in decision.unsettled]
            self._exchange.stop(decision.reason, note=decision.reading.note, unsettled=unsettled)
            return False
        wants_review = session.settings.pause_after_pilot and not ledger.fact("pilot_shown")
        if past and wants_review and not decision.pilot:
            ledger.note(request="paused", pilot_shown=True)
            self._exchange.stop("paused", after_pilot=True)
            return False
        self._check_ledger_once()
        self._buyer.order(decision)
        return True

    def _drop_unaffordable(self) -> bool:
        """True if the budget did not cover even the first HIT of the round."""
        planned = self._session.hits(hits.c.state == HitState.PLANNED, FOR_WORK)
        if not planned:
            return False
        with self._ledger.transaction():
            self._ledger.update(hits, {hit.id: {"state": HitState.DROPPED} for hit in planned})
            posted = (offers.c.round == planned[0].round) & hits.c.remote_id.is_not(None)
            if self._session.hits(posted, limit=1):
                return False
            self._ledger.update(rounds, {planned[0].round: {"void": True}})
        return True

    def _report(self) -> None:
        if time.monotonic() < self._reported[0] + REPORT_SECONDS:
            return
        current = self._current_round()
        ((posted, submitted, wanted),) = self._ledger.rows(
            sa.select(
                total(hits.c.assignments, hits.c.remote_id.is_not(None)),
                total(hits.c.submitted),
                total(hits.c.assignments),
            )
            .select_from(hits.join(offers))
            .where(offers.c.round == (current.number if current else 0))
        )
        spent = format_amount(read_accounts(self._ledger).spent)
        line = f"  {wanted:,} assignments: {posted:,} posted, {submitted:,} in; spent {spent}"
        if wanted and line != self._reported[1]:
            self._session.say(line)
        self._reported = (time.monotonic(), line)

    def _wait(self, seconds: float) -> None:
        venue = self._session.venue
        if venue.simulate:
            # On a virtual clock, ever longer leaps get quickly past a stall.
            self._idle_polls = 0 if venue.simulate() else self._idle_polls + 1
            venue.clock.sleep(min(86_400, seconds * 2 ** min(self._idle_polls, 40)))
            return
        request, until = self._ledger.fact("request"), venue.clock.now() + seconds
        while (left := until - venue.clock.now()) > 0 and self._ledger.fact("request") == request:
            venue.clock.sleep(min(left, NAP_SECONDS))


def lift_stop(session: Session, *, unpause: bool, reopen: bool, since: float) -> None:
    """Let a stopped campaign go on. A pause or cancellation holds until the user lifts it.

    One that was asked for `since` this run began is meant for this run.
    """
    ledger = session.ledger
    with ledger.transaction():
        reason = (ledger.fact("stop") or {}).get("reason")
        if ledger.fact("request") and (ledger.fact("requested_at") or 0) >= since:
            return
        if (reason == "paused" and not unpause) or (reason == "cancelled" and not reopen):
            return
        if reason in ("stalled", "cancelled") and not Exchange(session).has_open_work():
            forget_empty_rounds(ledger)
        if ledger.fact("request") == reason:
            ledger.note(request=None)
        ledger.note(stop=None)
