"""The ledger's tables. A change here needs a revision in `migrations/`."""

from enum import StrEnum
from typing import Any

import sqlalchemy as sa


class HitState(StrEnum):
    PLANNED = "planned"
    SENT = "sent"  # the call may or may not have taken effect
    OPEN = "open"
    PAUSED = "paused"  # expired by us, to be revived
    DONE = "done"
    DROPPED = "dropped"  # never posted
    LOST = "lost"  # gone from the marketplace, so what it cost is unknown


class BonusState(StrEnum):
    PLANNED = "planned"
    SENT = "sent"
    PAID = "paid"


POSTED = (HitState.OPEN, HitState.PAUSED)
LIVE = (HitState.SENT, *POSTED)  # work may still come of these

metadata = sa.MetaData()


def _required(name: str, kind: Any, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False, **options)


def _key(name: str = "id") -> sa.Column[int]:
    return sa.Column(name, sa.Integer, primary_key=True)


facts = sa.Table(
    "facts",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("value", sa.JSON),
)

tasks = sa.Table(
    "tasks",
    metadata,
    _key("code"),  # from 0, as inference numbers tasks
    _required("id", sa.Text),
    _required("position", sa.Integer),  # in the task file
    _required("content", sa.Text),  # a digest of what workers see
    _required("cells", sa.Text),  # the row, as a JSON list
)

workers = sa.Table("workers", metadata, _key("code"), _required("id", sa.Text, unique=True))

wordings = sa.Table("wordings", metadata, _key("version"), _required("wording", sa.JSON))

rounds = sa.Table(
    "rounds",
    metadata,
    _key("number"),
    _required("reading", sa.JSON),  # what the policy knew when it ordered the round
    sa.Column("outcome", sa.JSON),  # and afterwards
    _required("memo", sa.JSON),
    _required("pilot", sa.Boolean),
    _required("active_at", sa.Float),  # when it last posted or received anything
    _required("closing", sa.Boolean, default=False),
    _required("void", sa.Boolean, default=False),  # bought nothing, and is hidden from the policy
)

qualifications = sa.Table(
    "qualifications",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    _required("remote_id", sa.Text),
    _required("holders", sa.JSON),
)

# What HITs share: one HIT type on the marketplace. An offer with no round pays one person.
offers = sa.Table(
    "offers",
    metadata,
    _key(),
    sa.Column("round", sa.ForeignKey("rounds.number")),
    _required("pool", sa.Integer),
    _required("workers", sa.JSON),
    _required("only", sa.Boolean),
    _required("reward", sa.Integer),
    _required("price", sa.Integer),  # of one assignment, fees included
    sa.Column("reason", sa.Text),
    sa.Column("remote_id", sa.Text),
)

hits = sa.Table(
    "hits",
    metadata,
    _key(),
    sa.Column("offer", sa.ForeignKey("offers.id"), nullable=False),
    _required("batch", sa.Integer),
    _required("tasks", sa.JSON),
    _required("size", sa.Integer),
    _required("assignments", sa.Integer),
    _required("submitted", sa.Integer, default=0),
    _required("in_hand", sa.Integer, default=0),
    _required("state", sa.Text, default=HitState.PLANNED),
    _required("expired", sa.Boolean, default=False),  # by us, for certain
    sa.Column("remote_id", sa.Text, unique=True),
    sa.Column("wording", sa.ForeignKey("wordings.version")),
    sa.Column("sent_at", sa.Float),
    sa.Column("checked_at", sa.Float),
    sa.Column("finished_at", sa.Float),  # when it was first seen finished with places unfilled
    sa.Index("hits_by_state", "state", "checked_at"),
    sa.Index("hits_by_offer", "offer", "state"),
)

assignments = sa.Table(
    "assignments",
    metadata,
    _key(),
    sa.Column("hit", sa.ForeignKey("hits.id"), nullable=False, index=True),
    sa.Column("worker", sa.ForeignKey("workers.code"), nullable=False),
    _required("remote_id", sa.Text, unique=True),
    _required("status", sa.Text, index=True),
    _required("seconds", sa.Float),
    _required("submitted_at", sa.Float),
    _required("comment", sa.Text),
)

# Each form as it came back. Apart from its assignment, so that sums over those stay quick.
forms = sa.Table(
    "forms",
    metadata,
    sa.Column("assignment", sa.ForeignKey("assignments.id"), primary_key=True),
    _required("document", sa.Text),
)

answers = sa.Table(
    "answers",
    metadata,
    _key(),
    sa.Column("assignment", sa.ForeignKey("assignments.id")),  # none for an imported answer
    sa.Column("task", sa.ForeignKey("tasks.code"), nullable=False),
    sa.Column("worker", sa.ForeignKey("workers.code"), nullable=False),
    _required("label", sa.Integer),
    sa.UniqueConstraint("worker", "task", sqlite_on_conflict="IGNORE"),
)

bonuses = sa.Table(
    "bonuses",
    metadata,
    _key(),
    sa.Column("assignment", sa.ForeignKey("assignments.id"), nullable=False),
    _required("amount", sa.Integer),
    _required("price", sa.Integer),
    _required("reason", sa.Text),
    _required("for_wage", sa.Boolean),
    _required("state", sa.Text, default=BonusState.PLANNED),
)

audits = sa.Table(
    "audits",
    metadata,
    _key("look"),
    _required("population", sa.Text),  # a digest of the tasks and labels that it was drawn from
    _required("sample", sa.JSON),
    sa.Column("truth", sa.JSON),
    sa.Column("labels", sa.Text),  # a digest of the labels that it scored
    sa.Column("verdict", sa.JSON),
)

work = assignments.join(hits).join(offers)
