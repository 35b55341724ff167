"""Who may take a HIT, kept on the marketplace as qualifications."""

from collections.abc import Callable, Collection
from functools import partial

import sqlalchemy as sa

from turkorch.campaign.ledger.schema import qualifications, workers
from turkorch.campaign.ledger.store import Row, digest
from turkorch.campaign.venues.session import Session
from turkorch.mturk.records import Requirement, membership
from turkorch.mturk.transport import Refused

_EXCLUDED = "excluded"


def offer_requirements(session: Session, offer: Row) -> list[Requirement]:
    requirements: list[Requirement] = []
    if offer.round:
        stand_ins = session.venue.pool_requirements
        pool = stand_ins[offer.pool] if stand_ins else session.settings.requirements(offer.pool)
        # Every HIT carries this, so that an exclusion reaches HITs that are already open.
        requirements += [*pool, membership(apply_exclusions(session), required=False)]
    if offer.workers or offer.only:
        members = session.ledger.column(
            sa.select(workers.c.id).where(workers.c.code.in_(offer.workers))
        )
        requirements.append(membership(audience(session, members), required=offer.only))
    return requirements


def audience(session: Session, members: Collection[str], *, strict: bool = False) -> str:
    """Unless strict, a worker whom the marketplace refuses to qualify is reported and left out."""
    return _qualification(session, digest(sorted(members)), members, strict)


def apply_exclusions(session: Session) -> str:
    return _qualification(session, _EXCLUDED, session.settings.excluded)


def _qualification(
    session: Session, name: str, members: Collection[str], strict: bool = False
) -> str:
    """The id of a qualification that exactly these workers hold."""
    ledger, requester = session.ledger, session.requester
    named = qualifications.c.name == name
    if not ledger.count(qualifications, named):
        remote_id = requester.qualification(f"{session.name} {name}")
        ledger.add(qualifications, name=name, remote_id=remote_id, holders=[])
    (known,) = ledger.rows(sa.select(qualifications).where(named))
    if set(known.holders) != set(members):
        for change, changed in (
            (requester.grant, set(members) - set(known.holders)),
            (requester.revoke, set(known.holders) - set(members)),
        ):
            session.calls.each(
                partial(_attempt, session, strict, change, known.remote_id), sorted(changed)
            )
        ledger.write(qualifications.update().where(named).values(holders=sorted(members)))
    return str(known.remote_id)


def _attempt(
    session: Session,
    strict: bool,
    change: Callable[[str, str], None],
    qualification_id: str,
    worker_id: str,
) -> None:
    try:
        change(qualification_id, worker_id)
    except Refused as refusal:  # such as a worker whom the marketplace does not know
        if strict:
            raise
        session.say(f"Worker {worker_id}: {refusal}")
