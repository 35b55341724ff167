"""Comparing the ledger with the marketplace, and naming every difference."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import sqlalchemy as sa

from turkorch.campaign.ledger.accounts import read_accounts
from turkorch.campaign.ledger.schema import POSTED, BonusState, HitState, assignments, hits, workers
from turkorch.campaign.ledger.store import Row
from turkorch.campaign.loop.paying import bonus_rows, sent_bonus
from turkorch.campaign.venues.session import Session
from turkorch.money import format_amount
from turkorch.mturk.concurrency import chunks
from turkorch.mturk.records import Assignment, Bonus, Hit


def reconcile(session: Session) -> list[str]:
    """HITs that turn out to hold unrecorded work are reopened, for the next run to collect."""
    listed: dict[str, list[Hit]] = defaultdict(list)
    for remote in session.requester.hits(session.name):
        if not remote.deleted:
            listed[remote.annotation].append(remote)
    differences: list[str] = []
    on_both_sides = []
    for hit in session.hits():
        twins = listed.pop(session.annotation(hit), [])
        differences += _hit_differences(hit, twins)
        if any(twin.id == hit.remote_id for twin in twins):
            on_both_sides.append(hit)
    for twins in listed.values():
        differences += [
            f"HIT {twin.id} is on the marketplace, not in the ledger." for twin in twins
        ]
    for chunk in chunks(on_both_sides):
        differences += _work_differences(session, chunk)
    if extension := session.venue.extension:
        theirs = sum(extension.spend(p)[0] for p in (session.work_prefix, session.payment_prefix))
        if theirs != (ours := read_accounts(session.ledger).spent):
            differences.append(
                f"The marketplace has charged {format_amount(theirs)}, and the ledger has spent "
                f"{format_amount(ours)}."
            )
    return differences


def _hit_differences(hit: Row, twins: Sequence[Hit]) -> Iterator[str]:
    if hit.remote_id and all(twin.id != hit.remote_id for twin in twins):
        yield f"HIT {hit.remote_id} is in the ledger, not on the marketplace."
    for twin in twins:
        if twin.id != hit.remote_id:
            why = f"a second copy of {hit.remote_id}" if hit.remote_id else "not yet recorded"
            yield f"HIT {twin.id} is on the marketplace, and is {why}."
        elif twin.assignments != hit.assignments:
            yield f"HIT {twin.id} has {twin.assignments} assignments, not {hit.assignments}."
        elif hit.state == HitState.DONE and not twin.finished:
            yield f"HIT {twin.id} is open on the marketplace, and closed in the ledger."


def _work_differences(session: Session, chunk: Sequence[Row]) -> Iterator[str]:
    ledger, requester = session.ledger, session.requester

    def read(hit: Row) -> tuple[list[Assignment], list[Bonus]]:
        return requester.assignments(hit.remote_id), requester.bonuses(HITId=hit.remote_id)

    for hit, (submitted, paid) in zip(chunk, session.calls.each(read, chunk), strict=True):
        of_hit = assignments.c.hit == hit.id
        columns = assignments.c.remote_id, workers.c.id, assignments.c.status
        rows = ledger.rows(sa.select(*columns).join_from(assignments, workers).where(of_hit))
        recorded = {row.remote_id: (row.id, row.status) for row in rows}
        for work in submitted:
            ours = recorded.pop(work.id, None)
            if ours is None:
                yield f"Assignment {work.id} by {work.worker_id} is new; `run` collects it."
                if hit.state not in POSTED:
                    ledger.update(hits, {hit.id: {"state": HitState.OPEN, "finished_at": None}})
            elif ours != (work.worker_id, work.status):
                yield (
                    f"Assignment {work.id} is {work.status} for {work.worker_id} on the "
                    f"marketplace, and {ours[1]} for {ours[0]} in the ledger."
                )
        for missing in recorded:
            yield f"Assignment {missing} is in the ledger, not on the marketplace."
        for row in bonus_rows(session, of_hit):
            bonus = sent_bonus(row)
            if (found := bonus in paid) != (row.state == BonusState.PAID):
                where = "on the marketplace" if found else "in the ledger"
                yield f"{_describe(bonus)} is paid only {where}."
            if found:
                paid.remove(bonus)
        for bonus in paid:
            yield f"{_describe(bonus)} is on the marketplace, not in the ledger."


def _describe(bonus: Bonus) -> str:
    return f"A bonus of {format_amount(bonus.amount)} to {bonus.worker_id}"
