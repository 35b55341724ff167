"""`pause`, `cancel` and `pay`: the wish goes into the ledger, and whoever holds the lock acts."""

import re
import time
from collections.abc import Callable

from turkorch.campaign.folder import Busy, Folder, Say
from turkorch.campaign.loop.exchange import Exchange, Halt
from turkorch.campaign.loop.paying import adopt_reported_spend, promise_payment, send_bonuses
from turkorch.campaign.loop.posting import find_unconfirmed, post_payments
from turkorch.campaign.results.exporting import export_labels
from turkorch.campaign.settings.model import Settings
from turkorch.campaign.venues.marketplaces import open_session
from turkorch.campaign.venues.session import Session
from turkorch.errors import InputError
from turkorch.money import Cents

WAIT_SECONDS = 60  # for a running loop to do as asked
MAX_REASON = 1000


def halt(folder: Folder, settings: Settings, reason: Halt, say: Say) -> None:
    _wait_until(lambda: folder.started or not folder.running)
    with folder.ledger() as ledger:

        def stopped() -> str | None:
            return (ledger.fact("stop") or {}).get("reason")

        was_running = folder.running
        with ledger.transaction():
            if ledger.fact("request") == "cancelled":
                reason = "cancelled"
            elif stopped() not in (None, "paused") and not was_running:
                say("The campaign has already stopped, and none of its work is on offer.")
                return
            ledger.note(request=reason, requested_at=time.time())
        _wait_until(lambda: stopped() == reason or not folder.running)
        if was_running and stopped() == reason:
            return
        try:
            with folder.locked(), open_session(folder, settings, ledger, say) as session:
                _halt_here(session, reason)
                export_labels(folder, settings, ledger, say)
        except Busy:
            say("The running loop has been asked, and has not finished doing it yet.")


def _halt_here(session: Session, reason: Halt) -> None:
    exchange, venue = Exchange(session), session.venue
    while not (finished := exchange.halt(reason)) and not exchange.is_withdrawn():
        venue.clock.sleep(1)
    if not finished:  # a second step closes the HITs that the first expired, once reads show all
        venue.clock.sleep(venue.lag_seconds)
        exchange.halt(reason)


def pay(
    folder: Folder,
    settings: Settings,
    worker: str,
    amount: Cents,
    reason: str,
    say: Say,
) -> None:
    if not re.fullmatch(r"[!-~]{1,64}", worker):
        raise InputError(f"{worker!r} is not a worker's id.")
    if not amount or not 0 < len(reason) <= MAX_REASON or not reason.isprintable():
        raise InputError(
            f"Give an amount above zero, and a reason of up to {MAX_REASON} characters."
        )
    if settings.marketplace.kind == "prolific" and folder.running:
        raise Busy("On Prolific, pause the campaign before you pay someone.")
    with folder.ledger() as ledger, open_session(folder, settings, ledger, say) as session:
        say(promise_payment(session, settings.worker_id(worker), amount, reason))
        try:
            with folder.locked():
                _send_payments(session)
        except Busy:
            say("The running loop sends it.")


def _send_payments(session: Session) -> None:
    find_unconfirmed(session)
    send_bonuses(session)
    post_payments(session)
    adopt_reported_spend(session)


def _wait_until(condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + WAIT_SECONDS
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.1)
