"""Finding the HITs that one worker could take, without reading through all that are open."""

from dataclasses import dataclass

import sqlalchemy as sa

from turkorch.market.books import Books, Row
from turkorch.market.rules.assignments import GIVEN_UP
from turkorch.market.rules.hits import WITH_TERMS
from turkorch.market.rules.requirements import Standing
from turkorch.market.schema import assignments, hit_types, hits
from turkorch.money import Cents

_THEIRS = assignments.c.worker_id == sa.bindparam("worker")
_TAKEN = sa.and_(_THEIRS, *(assignments.c.status != status for status in GIVEN_UP))
_ITS_HIT = hits.c.id == assignments.c.hit_id

_OPEN_TYPES = hit_types.select().where(hit_types.c.open_hits > 0)
_TAKEN_AND_OPEN = (
    sa.select(hits.c.type_id, sa.func.count())
    .join_from(assignments, hits, _ITS_HIT)
    .where(_TAKEN, hits.c.open)
    .group_by(hits.c.type_id)
)
_HAS_TAKEN = sa.select(assignments.c.id).where(_TAKEN, assignments.c.hit_id == sa.bindparam("hit"))
_LAST_HIT = (
    sa.select(hits.c.seq)
    .join_from(assignments, hits, _ITS_HIT)
    .where(_THEIRS, assignments.c.type_id == sa.bindparam("type"))
    .order_by(assignments.c.seq.desc())
    .limit(1)
)
_NEXT_HIT = (
    WITH_TERMS.where(
        hits.c.type_id == sa.bindparam("type"),
        hits.c.open,
        hits.c.seq > sa.bindparam("after"),
        ~sa.exists().where(_ITS_HIT, _TAKEN),
    )
    .order_by(hits.c.seq)
    .limit(1)
)


@dataclass(frozen=True)
class Offer:
    hit_type_id: str
    title: str
    description: str
    reward: Cents
    duration: int
    hits: int  # those that this worker has not taken yet
    qualified: bool


def open_types(books: Books) -> list[Row]:
    """The HIT types that have open HITs, oldest first."""
    return sorted(books.all(_OPEN_TYPES), key=lambda row: row.seq)


def offers(books: Books, worker_id: str) -> list[Offer]:
    standing = Standing(books, worker_id)
    seen = [row for row in open_types(books) if standing.may("Discover", row.requirements)]
    taken = books.mapping(_TAKEN_AND_OPEN, worker=worker_id)
    return [
        Offer(
            row.id,
            row.title,
            row.description,
            row.reward,
            row.duration,
            left,
            standing.may("Accept", row.requirements),
        )
        for row in seen
        if (left := row.open_hits - taken.get(row.id, 0)) > 0
    ]


def has_taken(books: Books, worker_id: str, hit_id: str) -> bool:
    return books.first(_HAS_TAKEN, worker=worker_id, hit=hit_id) is not None


def next_hit(books: Books, worker_id: str, type_id: str) -> "Row | None":
    """The first open HIT after the worker's last one, going round at the end.

    So the search does not pass again over what they have done, and a returned HIT comes last.
    """
    last = books.first(_LAST_HIT, worker=worker_id, type=type_id)
    ahead = last and books.first(_NEXT_HIT, worker=worker_id, type=type_id, after=last.seq)
    return ahead or books.first(_NEXT_HIT, worker=worker_id, type=type_id, after=0)
