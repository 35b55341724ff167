"""Putting planned HITs on the marketplace exactly once, and taking them off again."""

from collections.abc import Sequence

import sqlalchemy as sa

from turkorch.campaign.inputs.images import LocalImage
from turkorch.campaign.inputs.pages import PageRenderer
from turkorch.campaign.inputs.task_pages import TaskPages
from turkorch.campaign.ledger.schema import LIVE, POSTED, HitState, hits, offers, rounds, wordings
from turkorch.campaign.ledger.store import Row
from turkorch.campaign.loop.audiences import offer_requirements
from turkorch.campaign.loop.wages import Wages
from turkorch.campaign.venues.session import Session
from turkorch.errors import TurkorchError
from turkorch.mturk.concurrency import CHUNK, chunks
from turkorch.mturk.documents import html_question
from turkorch.mturk.records import HitType
from turkorch.mturk.transport import Refused

FOR_WORK = offers.c.round.is_not(None)
_DAY = 86_400
_PAYMENT_TITLE = "A payment for you"


def post_work(session: Session, pages: TaskPages, uploaded: set[LocalImage]) -> int:
    """Post the next planned HITs that the budget covers, and return how many.

    The policy has priced them already; but the budget may have been lowered since, or spent on
    bonuses, so this is where it is enforced.
    """
    unconfirmed = session.hits(hits.c.state == HitState.SENT, FOR_WORK, limit=CHUNK)
    if chosen := unconfirmed or _affordable(session):
        images = pages.local_images(task for hit in chosen for task in hit.tasks) - uploaded
        _upload(session, list(images))
        uploaded |= images
        _post(session, chosen, [pages.page(hit.tasks) for hit in chosen])
    return len(chosen)


def post_payments(session: Session) -> None:
    """MTurk pays only for work, so someone with no assignment is paid by a HIT of their own."""
    waiting = session.hits(hits.c.state.in_([HitState.PLANNED, HitState.SENT]), ~FOR_WORK)
    for hit in waiting:
        reason = session.ledger.value(sa.select(offers.c.reason).where(offers.c.id == hit.offer))
        page = PageRenderer(_PAYMENT_TITLE, "", f"{reason}\nSubmit to be paid.", []).render([])
        try:
            _post(session, [hit], [page])
        except Refused as refusal:
            if refusal.out_of_funds or refusal.repeated:
                raise
            session.ledger.update(hits, {hit.id: {"state": HitState.DROPPED}})
            session.say(f"The payment for {reason!r} was not made. {refusal}")


def find_unconfirmed(session: Session) -> None:
    """Adopt HITs whose creation was never confirmed. Their tokens may have expired by now."""
    if session.ledger.count(hits, hits.c.state == HitState.SENT):
        _adopt_listed(session)


def refuse_stale_ledger(session: Session) -> None:
    """An older copy of the ledger would buy again what was bought after it was made."""
    if session.ledger.count(hits, hits.c.remote_id.is_not(None)) and (
        unknown := _adopt_listed(session)
    ):
        raise TurkorchError(
            f"The marketplace has {unknown:,} HITs of this campaign that {session.ledger.path} "
            "does not know, so it is an older copy. Nothing was posted. Restore the latest copy; "
            "`turkorch reconcile` names the HITs, and `export` still works."
        )


def _adopt_listed(session: Session) -> int:
    """Returns the number of listed HITs that the ledger has never planned."""
    listed = {hit.annotation: hit.id for hit in session.requester.hits(session.name)}
    found = [(hit, listed.pop(session.annotation(hit), None)) for hit in session.hits()]
    _confirm(session, [(hit, id_) for hit, id_ in found if id_ and not hit.remote_id])
    return len(listed)


def withdraw(session: Session, *, for_good: bool) -> None:
    """Let nobody new take the open HITs. Work in hand can still be submitted."""
    ledger = session.ledger
    # Only a list that is read after any lag shows that a HIT was never created.
    surely_listed = hits.c.sent_at <= session.now() - session.venue.doubt_seconds
    find_unconfirmed(session)
    with ledger.transaction():
        _move(session, HitState.PLANNED, (hits.c.state == HitState.SENT) & surely_listed)
        _move(session, HitState.OPEN if for_good else HitState.PAUSED, hits.c.state.in_(POSTED))
        if for_good:
            _move(session, HitState.DROPPED, hits.c.state == HitState.PLANNED)
    live = session.hits(hits.c.state.in_(POSTED), ~hits.c.expired, FOR_WORK)
    # A day back is in the past on the marketplace's clock too.
    _set_expiry(session, live, session.now() - _DAY, expired=True)


def revive(session: Session) -> None:
    paused = session.hits(hits.c.state == HitState.PAUSED)
    session.ledger.update(hits, {hit.id: {"expired": False} for hit in paused})
    until = session.now() + session.lifetime_seconds
    _set_expiry(session, paused, until, state=HitState.OPEN, finished_at=None)


def _upload(session: Session, images: Sequence[LocalImage]) -> None:
    extension = session.venue.extension
    if extension and not session.venue.simulate:  # simulated workers look at no image
        session.calls.each(
            lambda i: extension.put_media(i.name, i.content_type, i.path.read_bytes()), images
        )


def _move(session: Session, state: HitState, condition: sa.ColumnElement[bool]) -> None:
    of_work = hits.c.offer.in_(sa.select(offers.c.id).where(FOR_WORK))
    session.ledger.write(hits.update().where(condition, of_work).values(state=state))


def _set_expiry(session: Session, chosen: Sequence[Row], moment: float, **then: object) -> None:
    def change(hit: Row) -> bool:
        try:
            session.requester.set_expiry(hit.remote_id, moment)
        except Refused as refusal:
            if not (refusal.missing or refusal.code == "invalidhitstate"):
                raise
            # Too new to be seen, or deleted. Collecting finds out which.
            return not refusal.missing
        return True

    for chunk in chunks(chosen):
        with session.calls.recording(change, chunk) as done:
            session.ledger.update(hits, {hit.id: then for hit, changed in done if changed})


def _affordable(session: Session) -> list[Row]:
    planned = session.hits(hits.c.state == HitState.PLANNED, FOR_WORK, limit=CHUNK)
    if not planned:
        return []
    wages = Wages(session)
    free = session.uncommitted() - wages.held_back()
    chosen: list[Row] = []
    for hit in planned:
        at_worst = hit.price + wages.largest_top_up(hit.reward, hit.size)
        if hit.assignments * at_worst > free:
            return chosen or _cut_down(session, hit, free // at_worst)
        free -= hit.assignments * at_worst
        chosen.append(hit)
    return chosen


def _cut_down(session: Session, hit: Row, assignments: int) -> list[Row]:
    """With no open HIT left to free some money, a smaller HIT is better than none."""
    if assignments < 1 or session.hits(hits.c.state.in_(LIVE), FOR_WORK, limit=1):
        return []
    session.ledger.update(hits, {hit.id: {"assignments": assignments}})
    return list(session.hits(hits.c.id == hit.id))


def _post(session: Session, chosen: Sequence[Row], pages: Sequence[str]) -> None:
    ledger = session.ledger
    types = _hit_types(session, {hit.offer for hit in chosen})
    attempted: set[int] = set()

    def create(posting: tuple[Row, str]) -> str:
        hit, page = posting
        attempted.add(hit.id)
        try:
            return session.requester.create_hit(
                types[hit.offer],
                html_question(page),
                hit.assignments,
                session.lifetime_seconds,
                session.annotation(hit),
            )
        except Refused as refusal:
            if not refusal.repeated:
                attempted.remove(hit.id)
            raise

    with ledger.transaction():
        newly = [hit for hit in chosen if hit.round and hit.state == HitState.PLANNED]
        if newly and sum(hit.assignments * hit.price for hit in newly) > session.uncommitted():
            return  # a payment took the money meanwhile; the caller chooses again
        wording = ledger.value(sa.select(sa.func.max(wordings.c.version)))
        intent = {"state": HitState.SENT, "sent_at": session.now(), "wording": wording}
        ledger.update(hits, {hit.id: intent for hit in chosen})
    with (
        session.calls.recording(create, list(zip(chosen, pages, strict=True))) as done,
        ledger.transaction(),
    ):
        ledger.update(hits, {h.id: {"state": h.state} for h in chosen if h.id not in attempted})
        _confirm(session, [(hit, remote_id) for (hit, _), remote_id in done])


def _confirm(session: Session, posted: Sequence[tuple[Row, str]]) -> None:
    with session.ledger.transaction():
        session.ledger.update(
            hits,
            {
                hit.id: {"state": HitState.OPEN, "remote_id": id_, "sent_at": session.now()}
                for hit, id_ in posted
            },
        )
        active = {hit.round: {"active_at": session.now()} for hit, _ in posted if hit.round}
        session.ledger.update(rounds, active)


def _hit_types(session: Session, offer_ids: set[int]) -> dict[int, str]:
    wanted = sa.select(offers).where(offers.c.id.in_(offer_ids))
    new = session.ledger.rows(wanted.where(offers.c.remote_id.is_(None)))
    created = session.calls.each(
        session.requester.create_hit_type, [_hit_type(session, o) for o in new]
    )
    session.ledger.update(
        offers, {offer.id: {"remote_id": id_} for offer, id_ in zip(new, created, strict=True)}
    )
    return {offer.id: offer.remote_id for offer in session.ledger.rows(wanted)}


def _hit_type(session: Session, offer: Row) -> HitType:
    settings = session.settings
    return HitType(
        title=settings.title if offer.round else _PAYMENT_TITLE,
        description=settings.question if offer.round else offer.reason,
        # The last keyword gives each offer a type of its own, which a poll can ask for.
        keywords=f"labeling, classification, {session.ledger.uid}-{offer.id}",
        reward=offer.reward,
        duration_seconds=round(settings.hit.minutes_allowed * 60),
        auto_approve_seconds=round(settings.hit.auto_approve_hours * 3600) if offer.round else 0,
        requirements=offer_requirements(session, offer),
    )
