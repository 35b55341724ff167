"""The market's open HITs, gathered by reward and qualifications, and who could take them."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from turkorch.market import schema
from turkorch.market.books import Books, Row
from turkorch.market.prolific import tables
from turkorch.market.prolific.people import participant_id
from turkorch.market.rules.assignments import GIVEN_UP
from turkorch.market.rules.finding import open_types
from turkorch.market.rules.requirements import Requirement, Standing
from turkorch.market.schema import assignments, hits, qualification_types, qualifications

Filter = dict[str, Any]  # as Prolific's API spells it

_FILTER_PREFIX = "PROLIFIC"
_STRANGER = "a worker who holds no qualification"
_OPEN = sa.and_(hits.c.type_id.in_(sa.bindparam("types", expanding=True)), hits.c.open)
_SLOTS = sa.select(sa.func.coalesce(sa.func.sum(hits.c.available), 0)).where(_OPEN)
_EXHAUSTED = (
    sa.select(assignments.c.worker_id)
    .join_from(hits, assignments, hits.c.id == assignments.c.hit_id)
    .where(_OPEN, assignments.c.status.not_in(GIVEN_UP))
    .group_by(assignments.c.worker_id)
    .having(sa.func.count() >= sa.bindparam("open_hits"))
)
_HELD = sa.select(*qualifications.c["worker_id", "type_id", "value"]).where(
    qualifications.c.type_id.in_(sa.bindparam("required", expanding=True)),
    qualifications.c.status == "Granted",
)
_BLOCKED = sa.select(schema.blocks.c.id)
_PARTICIPANTS = sa.select(*tables.submissions.c["worker_id", "participant"]).where(
    tables.submissions.c.worker_id.in_(sa.bindparam("workers", expanding=True))
)


@dataclass(frozen=True)
class Audience:
    only: bool  # the people are the only ones admitted; otherwise they are the ones kept out
    people: frozenset[str]
    unseen: frozenset[str]  # those of them who never came, so that Prolific may not know them


@dataclass(frozen=True)
class Demand:
    """The HIT types with open HITs that one study serves, oldest first."""

    types: Sequence[Row]

    @property
    def terms(self) -> Row:
        return self.types[-1]

    @property
    def type_ids(self) -> list[str]:
        return [hit_type.id for hit_type in self.types]

    def slots(self, books: Books) -> int:
        return int(books.all(_SLOTS, types=self.type_ids)[0][0])

    def filters(self, books: Books) -> list[Filter]:
        marks = [type_id for type_id in self._required if type_id.startswith(_FILTER_PREFIX)]
        return [f for m in marks for f in json.loads(books.one(qualification_types, m).description)]

    def audience(self, books: Books) -> Audience:
        """Everyone for whom the answer to "is there work for me?" is not a stranger's."""
        only = not self._admits(books, _STRANGER)
        held: dict[str, set[tuple[str, str]]] = defaultdict(set)
        for worker, type_id, value in books.all(_HELD, required=self._required):
            held[worker].add((type_id, repr(value)))
        # Workers who hold the same qualifications get the same answer, so one is asked for all.
        alike: dict[frozenset[tuple[str, str]], list[str]] = defaultdict(list)
        for worker, holding in held.items():
            alike[frozenset(holding)].append(worker)
        exceptions = {w for ws in alike.values() if self._admits(books, ws[0]) == only for w in ws}

        open_hits = sum(hit_type.open_hits for hit_type in self.types)
        exhausted = books.all(_EXHAUSTED, types=self.type_ids, open_hits=open_hits)
        idle = {row[0] for row in (*exhausted, *books.all(_BLOCKED))}
        workers = exceptions - idle if only else exceptions | idle
        seen = {row[0]: row[1] for row in books.all(_PARTICIPANTS, workers=list(workers))}
        unseen = frozenset(filter(None, map(participant_id, workers - seen.keys())))
        return Audience(only, unseen.union(seen.values()), unseen)

    @property
    def _required(self) -> list[str]:
        return [requirement["QualificationTypeId"] for requirement in self.terms.requirements]

    def _admits(self, books: Books, worker: str) -> bool:
        return Standing(books, worker).may("Accept", self.terms.requirements)


def read_demand(books: Books, listed_as: object) -> dict[str, Demand]:
    """By a key that changes with anything that would need another study."""
    found: dict[str, list[Row]] = defaultdict(list)
    for hit_type in open_types(books):
        requirements = sorted(map(_digest, hit_type.requirements))
        found[_digest([hit_type.reward, requirements, listed_as])].append(hit_type)
    return {key: Demand(types) for key, types in found.items()}


def filter_requirements(books: Books, filters: Sequence[Filter]) -> list[Requirement]:
    """Requirements that everyone meets here, and that put Prolific's filters on the study."""
    if not filters:
        return []
    type_id = _FILTER_PREFIX + _digest(filters).upper()
    books.put(
        qualification_types,
        type_id,
        name=type_id,
        description=json.dumps(filters),
        keywords="",
        status="Active",
        created_at=books.now,
        auto_granted=False,
        auto_granted_value=1,
    )
    return [{"QualificationTypeId": type_id, "Comparator": "DoesNotExist"}]


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:22]
