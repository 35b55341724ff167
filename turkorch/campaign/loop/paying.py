"""Paying for recorded work, and sending recorded bonuses, each exactly once."""

from collections.abc import Sequence
from functools import partial

import sqlalchemy as sa

from turkorch.campaign.ledger.accounts import PAYABLE, read_accounts
from turkorch.campaign.ledger.schema import (
    BonusState,
    HitState,
    answers,
    assignments,
    bonuses,
    hits,
    offers,
    workers,
)
from turkorch.campaign.ledger.store import Row
from turkorch.campaign.loop.audiences import audience
from turkorch.campaign.venues.session import Session
from turkorch.errors import InputError
from turkorch.money import Cents, format_amount
from turkorch.mturk.concurrency import chunks
from turkorch.mturk.records import Bonus
from turkorch.mturk.transport import Refused


def approve_work(session: Session) -> None:
    """Everything that was submitted is paid for, whatever it says."""
    ledger = session.ledger
    unpaid = ledger.rows(
        sa.select(assignments.c.id, assignments.c.remote_id, hits.c.remote_id.label("hit_id"))
        .add_columns(hits.c.sent_at)
        .select_from(assignments.join(hits))
        .where(assignments.c.status == "submitted")
    )
    for chunk in chunks(unpaid):
        with (
            session.calls.recording(partial(_approve, session), chunk) as done,
            ledger.transaction(),
        ):
            ledger.update(assignments, {work.id: {"status": status} for work, status in done})
            if rejected := [work.id for work, status in done if status == "rejected"]:
                ledger.write(answers.delete().where(answers.c.assignment.in_(rejected)))


def send_bonuses(session: Session) -> None:
    ledger = session.ledger
    for chunk in chunks(bonus_rows(session, bonuses.c.state != BonusState.PAID)):
        ledger.update(bonuses, {bonus.id: {"state": BonusState.SENT} for bonus in chunk})
        with session.calls.recording(partial(_send, session), chunk) as done:
            ledger.update(bonuses, {b.id: {"state": BonusState.PAID} for b, paid in done if paid})


def adopt_reported_spend(session: Session) -> None:
    """Where quotes are only upper bounds, the marketplace's own figure replaces their sum."""
    extension, accounts = session.venue.extension, read_accounts(session.ledger)
    if extension and session.venue.inexact_quotes and not accounts.owed:
        spent, held = extension.spend(session.work_prefix)
        correction = (session.ledger.fact("fee_correction") or 0) + spent - accounts.spent
        session.ledger.note(fee_correction=correction, held=held)


def promise_payment(session: Session, worker_id: str, amount: Cents, reason: str) -> str:
    """Record a payment to one person: a bonus, or a HIT of their own if they submitted nothing."""
    ledger = session.ledger
    by_worker = assignments.c.worker.in_(sa.select(workers.c.code).where(workers.c.id == worker_id))
    latest = ledger.value(sa.select(sa.func.max(assignments.c.id)).where(by_worker, PAYABLE))
    if latest is None and session.settings.marketplace.kind == "prolific":
        raise InputError(f"{worker_id} submitted no work here. Pay them on Prolific's own site.")
    price = session.bonus_price(amount) if latest else session.price(amount)
    what = f"{format_amount(amount)} to {worker_id}"
    if latest is None:
        try:
            audience(session, [worker_id], strict=True)
        except Refused as refusal:
            raise InputError(f"{worker_id} cannot be paid. {refusal}") from refusal
    with ledger.transaction():
        worker = ledger.worker_codes([worker_id])[worker_id]
        ended = hits.c.state.in_([HitState.DONE, HitState.DROPPED])
        unclaimed = ended & (hits.c.submitted == 0)
        same_bonus = (by_worker, bonuses.c.amount == amount, bonuses.c.reason == reason)
        same_hit = (offers.c.workers == [worker], offers.c.reward == amount)
        if ledger.count(bonuses.join(assignments), *same_bonus) or ledger.count(
            hits.join(offers), *same_hit, offers.c.reason == reason, ~unclaimed
        ):
            return f"{what} for this reason is already recorded. To pay again, give another reason."
        if price > (free := session.uncommitted()):
            raise InputError(
                f"budget: paying {what} costs {format_amount(price)} with fees, and "
                f"{format_amount(max(0, free))} is left. Raise it, and confirm with `run`."
            )
        terms = {"price": price, "reason": reason}
        if latest:
            ledger.add(bonuses, assignment=latest, amount=amount, for_wage=False, **terms)
            return f"A bonus of {what} is recorded."
        offer = ledger.add(offers, pool=0, workers=[worker], only=True, reward=amount, **terms)
        ledger.add(hits, offer=offer, batch=0, tasks=[], size=0, assignments=1)
    return f"{worker_id} submitted no work here, so a HIT that only they can see pays {what}."


def bonus_rows(session: Session, condition: sa.ColumnElement[bool]) -> Sequence[Row]:
    return session.ledger.rows(
        sa.select(bonuses, assignments.c.remote_id, workers.c.id.label("worker_id"))
        .select_from(bonuses.join(assignments).join(workers))
        .where(condition)
    )


def sent_bonus(bonus: Row) -> Bonus:
    """The number in the reason tells this bonus from any other of the same amount."""
    return Bonus(bonus.worker_id, bonus.amount, f"{bonus.reason} (#{bonus.id})")


def _approve(session: Session, work: Row) -> str:
    try:
        return session.requester.approve(work.remote_id)
    except Refused as refusal:
        if not refusal.missing:
            raise
    # Either reads lag, or the HIT was deleted, which is possible only once all of it is reviewed.
    try:
        deleted = session.requester.hit(work.hit_id).deleted
    except Refused as refusal:
        if not refusal.missing:
            raise
        deleted = session.should_be_visible(work)
    return "approved" if deleted else "submitted"


def _send(session: Session, row: Row) -> bool:
    bonus = sent_bonus(row)
    try:
        # A token is forgotten after a day, so one that may have been used is not relied on.
        if row.state == BonusState.PLANNED or bonus not in session.requester.bonuses(
            AssignmentId=row.remote_id
        ):
            session.requester.send_bonus(row.remote_id, bonus, f"{session.name}-bonus:{row.id}")
    except Refused as refusal:
        if refusal.out_of_funds:
            raise
        session.say(f"A bonus to {row.worker_id} is still owed. {refusal}")
        return False
    return True
