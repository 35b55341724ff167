"""HIT types, and a HIT's life from creation to disposal."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import sqlalchemy as sa

from turkorch.market import refusals
from turkorch.market.books import ACCOUNT_ID, DAY, Books, Row, new_id
from turkorch.market.rules import requirements
from turkorch.market.schema import account, hit_types, hits, questions
from turkorch.money import Cents
from turkorch.mturk.fees import LARGE_HIT, MASTERS_QUALIFICATIONS

MAX_ASSIGNMENTS = 1_000_000_000
DISPOSAL_SECONDS = 120 * DAY
FINISHED = ("Reviewable", "Reviewing")

_TERMS = ("title", "description", "keywords", "duration", "approval_delay", "requirements")
WITH_TERMS = sa.select(hits, *hit_types.c[_TERMS]).join(hit_types)
_BY_ID = WITH_TERMS.where(hits.c.id == sa.bindparam("key"))
_COUNT_OPEN = (
    hit_types.update()
    .where(hit_types.c.id == sa.bindparam("key"))
    .values(open_hits=hit_types.c.open_hits + sa.bindparam("change"))
)


@dataclass(frozen=True)
class Terms:
    """What the HITs of one type have in common."""

    title: str
    description: str
    keywords: str
    reward: Cents
    duration: int
    approval_delay: int
    requirements: list[requirements.Requirement]


def register_type(books: Books, terms: Terms) -> str:
    """The id of the HIT type with these terms, which is created if it is new."""
    requirements.check(books, terms.requirements)
    values = asdict(terms)
    type_id = hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:30].upper()
    if not books.get(hit_types, type_id):
        books.insert(hit_types, type_id, open_hits=0, **values)
    return type_id


def get_type(books: Books, type_id: str) -> Row:
    hit_type = books.get(hit_types, type_id)
    if not hit_type:
        raise refusals.HITTypeDoesNotExist(f"HIT type {type_id} does not exist.")
    return hit_type


def get(books: Books, hit_id: str, even_disposed: bool = False) -> Row:
    hit = books.first(_BY_ID, key=hit_id)
    if not hit or hit.created_at > books.horizon:
        raise refusals.HITDoesNotExist(hit_id)
    if hit.status == "Disposed" and not even_disposed:
        raise refusals.HITDoesNotExist(hit_id)
    return hit


def question_of(books: Books, hit_id: str) -> str:
    return str(books.one(questions, hit_id).document)


def create(
    books: Books,
    type_id: str,
    question: str,
    lifetime: int,
    max_assignments: int,
    annotation: str,
    policies: Mapping[str, Any] | None,
) -> str:
    hit = {
        **_price(books, type_id, max_assignments),
        "annotation": annotation,
        "created_at": books.now,
        "expires_at": books.now + lifetime,
        "max_assignments": max_assignments,
        "pending": 0,
        "submitted": 0,
        "completed": 0,
        "status": "Assignable",
        "recruiting": not annotation.startswith(tuple(books.account.paused_prefixes)),
        "policies": policies,
    }
    hit |= _derived(books, hit)
    _account_for(books, hit, +1)
    books.require_funds()
    hit_id = new_id()
    books.insert(hits, hit_id, **hit)
    books.insert(questions, hit_id, document=question)
    _count_open(books, type_id, hit["open"])
    return hit_id


def change(books: Books, hit: Row, **changes: Any) -> None:
    """Every change to a HIT comes through here, so that its status and its hold follow."""
    old = hit._asdict()
    new = old | changes
    new |= _derived(books, new)
    _account_for(books, old, -1)
    _account_for(books, new, +1)
    if (old["type_id"], old["open"]) != (new["type_id"], new["open"]):
        _count_open(books, old["type_id"], -old["open"])
        _count_open(books, new["type_id"], new["open"])
    if changed := {name: value for name, value in new.items() if value != old[name]}:
        books.update(hits, hit.id, **changed)


def add_assignments(books: Books, hit: Row, count: int) -> None:
    total = hit.max_assignments + count
    if hit.max_assignments < LARGE_HIT <= total or total > MAX_ASSIGNMENTS:
        limit = LARGE_HIT - 1 if hit.max_assignments < LARGE_HIT else MAX_ASSIGNMENTS
        raise refusals.InvalidMaximumAssignmentsIncrease(
            f"A HIT with {hit.max_assignments} assignments cannot be extended beyond {limit}."
        )
    change(books, hit, max_assignments=total)
    books.require_funds()


def set_expiry(books: Books, hit: Row, time: float) -> None:
    """A time in the past expires the HIT now, and one in the future revives it."""
    change(books, hit, expires_at=time)
    books.require_funds()


def set_type(books: Books, hit: Row, type_id: str) -> None:
    change(books, hit, **_price(books, type_id, hit.max_assignments))
    books.require_funds()


def set_reviewing(books: Books, hit: Row, reviewing: bool) -> None:
    source, target = FINISHED if reviewing else reversed(FINISHED)
    _require_status(hit, source)
    change(books, hit, status=target)


def dispose(books: Books, hit: Row) -> None:
    """Hide a HIT from requesters. Its records stay, since the accounts rest on them."""
    _require_status(hit, "Reviewing", "Reviewable")
    if hit.completed < hit.submitted:
        raise refusals.InvalidHITState(
            f"This HIT is currently in the state '{hit.status}', with assignments that are "
            "neither approved nor rejected."
        )
    change(books, hit, status="Disposed")


def awaits_policy(hit: Mapping[str, Any]) -> bool:
    """Whether the HIT has submissions that its HIT-level review policy has not seen."""
    policies = hit["policies"] or {}
    return "HIT" in policies and policies["scored"] < hit["submitted"]


def annotated(prefix: str) -> sa.ColumnElement[bool]:
    # Not LIKE, which ignores case in SQLite.
    return sa.func.substr(hits.c.annotation, 1, len(prefix)) == prefix


def set_recruiting(books: Books, prefix: str, recruiting: bool) -> None:
    """Let workers accept the HITs whose annotation starts so, or not. Later HITs follow suit."""
    paused = [other for other in books.account.paused_prefixes if not other.startswith(prefix)]
    books.update(account, ACCOUNT_ID, paused_prefixes=paused if recruiting else [*paused, prefix])
    books.connection.execute(
        hits.update()
        .where(annotated(prefix), hits.c.recruiting != recruiting)
        .values(recruiting=recruiting, open=hits.c.available > 0 if recruiting else False)
    )
    count = sa.select(sa.func.count()).where(hits.c.type_id == hit_types.c.id, hits.c.open)
    books.connection.execute(hit_types.update().values(open_hits=count.scalar_subquery()))


def _price(books: Books, type_id: str, max_assignments: int) -> dict[str, Any]:
    hit_type = get_type(books, type_id)
    requirements.check(books, hit_type.requirements)
    masters = any(
        each["QualificationTypeId"] in MASTERS_QUALIFICATIONS
        and each["Comparator"] != "DoesNotExist"
        for each in hit_type.requirements
    )
    fee = books.fees.on_reward(hit_type.reward, max_assignments, masters)
    return {"type_id": type_id, "reward": hit_type.reward, "fee": fee}


def _derived(books: Books, hit: Mapping[str, Any]) -> dict[str, Any]:
    if hit["status"] == "Disposed":
        return {"due_at": None}
    expired = hit["expires_at"] <= books.now
    available = 0 if expired else hit["max_assignments"] - hit["pending"] - hit["submitted"]
    if available:
        status = "Assignable"
    elif hit["pending"]:
        status = "Unassignable"
    else:
        status = hit["status"] if hit["status"] in FINISHED else "Reviewable"
    if available:
        due = hit["expires_at"]
    elif status in FINISHED and awaits_policy(hit):
        due = books.now
    else:
        due = books.now + DISPOSAL_SECONDS
    return {
        "available": available,
        "status": status,
        "open": available > 0 and hit["recruiting"],
        "due_at": books.due(due),
    }


def _account_for(books: Books, hit: Mapping[str, Any], sign: int) -> None:
    """A HIT holds the cost of its free slots. An assignment holds its own."""
    books.on_hold += sign * hit["available"] * (hit["reward"] + hit["fee"])


def _count_open(books: Books, type_id: str, change: int) -> None:
    if change:
        books.connection.execute(_COUNT_OPEN, {"key": type_id, "change": int(change)})


def _require_status(hit: Row, *allowed: str) -> None:
    if hit.status not in allowed:
        raise refusals.InvalidHITState(
            f"This HIT is currently in the state '{hit.status}'. This operation can be called "
            f"with a status of: {', '.join(allowed)}"
        )
