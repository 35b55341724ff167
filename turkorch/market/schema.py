"""The market's tables. Amounts are cents, and times are seconds since the epoch.

`seq` rises in the order of commits, and is the key by which lists are paged.
"""

from typing import Any

import sqlalchemy as sa

metadata = sa.MetaData()


def _required(name: str, kind: Any, *constraints: sa.ForeignKey) -> sa.Column[Any]:
    return sa.Column(name, kind, *constraints, nullable=False)


def _table(name: str, *columns: sa.schema.SchemaItem) -> sa.Table:
    seq = sa.Column("seq", sa.Integer, primary_key=True)
    key = sa.Column("id", sa.Text, nullable=False, unique=True)
    return sa.Table(name, metadata, seq, key, *columns)


# One row, which every writer locks.
account = _table(
    "account",
    _required("access_key_id", sa.Text),
    _required("secret_access_key", sa.Text),
    _required("fees", sa.Text),
    _required("currency", sa.Text),
    _required("funds", sa.BigInteger),  # what is on hold is still part of the funds
    _required("on_hold", sa.BigInteger),
    _required("paused_prefixes", sa.JSON),
    sa.Column("next_due", sa.Double),  # no `due_at` of any table is earlier
    _required("latest_time", sa.Double),
)

hit_types = _table(
    "hit_types",
    _required("title", sa.Text),
    _required("description", sa.Text),
    _required("keywords", sa.Text),
    _required("reward", sa.BigInteger),
    _required("duration", sa.Integer),
    _required("approval_delay", sa.Integer),
    _required("requirements", sa.JSON),
    _required("open_hits", sa.Integer),
    sa.Index("hit_types_by_open_hits", "open_hits"),
)

hits = _table(
    "hits",
    _required("type_id", sa.Text, sa.ForeignKey("hit_types.id")),
    _required("annotation", sa.Text),
    _required("created_at", sa.Double),
    _required("expires_at", sa.Double),
    _required("reward", sa.BigInteger),
    _required("fee", sa.BigInteger),  # for one assignment
    _required("max_assignments", sa.Integer),
    _required("available", sa.Integer),
    _required("pending", sa.Integer),
    _required("submitted", sa.Integer),  # reviewed or not
    _required("completed", sa.Integer),
    _required("status", sa.Text),
    _required("recruiting", sa.Boolean),
    _required("open", sa.Boolean),  # a worker could accept it now
    sa.Column("due_at", sa.Double),  # when it expires, is scored by its policy or is disposed of
    sa.Column("policies", sa.JSON(none_as_null=True)),
    sa.Index("hits_by_status", "status", "seq"),
    sa.Index("hits_by_type_and_status", "type_id", "status", "seq"),
    sa.Index("hits_by_type_and_open", "type_id", "open", "seq"),
    sa.Index("hits_by_due_at", "due_at"),
)

# Apart from `hits`, whose rows change often and should stay small. The id is the HIT's.
questions = _table("questions", _required("document", sa.Text))

assignments = _table(
    "assignments",
    _required("hit_id", sa.Text, sa.ForeignKey("hits.id")),
    _required("type_id", sa.Text),  # this, the reward and the fee are as they were on accepting
    _required("reward", sa.BigInteger),
    _required("fee", sa.BigInteger),
    _required("worker_id", sa.Text),
    _required("status", sa.Text),  # Accepted, Returned, Abandoned, Submitted, Approved, Rejected
    _required("accepted_at", sa.Double),
    _required("deadline", sa.Double),
    sa.Column("submitted_at", sa.Double),
    sa.Column("auto_approval_at", sa.Double),
    sa.Column("reviewed_at", sa.Double),
    sa.Column("due_at", sa.Double),  # when it is abandoned or approved by itself
    sa.Column("feedback", sa.Text),
    sa.Column("answer", sa.Text),
    sa.Index("assignments_by_hit", "hit_id", "worker_id"),
    sa.Index("assignments_by_worker_and_status", "worker_id", "status"),
    sa.Index("assignments_by_worker_and_type", "worker_id", "type_id", "seq"),
    sa.Index("assignments_by_due_at", "due_at"),
)

bonuses = _table(
    "bonuses",
    _required("assignment_id", sa.Text, sa.ForeignKey("assignments.id")),
    _required("hit_id", sa.Text, sa.ForeignKey("hits.id")),
    _required("worker_id", sa.Text),
    _required("amount", sa.BigInteger),
    _required("fee", sa.BigInteger),
    _required("reason", sa.Text),
    _required("granted_at", sa.Double),
    sa.Index("bonuses_by_assignment", "assignment_id"),
    sa.Index("bonuses_by_hit", "hit_id"),
    sa.Index("bonuses_by_worker", "worker_id"),
)

# What review policies found and did, as entries of the API's reports.
review_log = _table(
    "review_log",
    _required("hit_id", sa.Text, sa.ForeignKey("hits.id")),
    _required("level", sa.Text),
    _required("kind", sa.Text),
    _required("entry", sa.JSON),
    sa.Index("review_log_by_hit", "hit_id", "seq"),
)

# Money that the owner has handed over, outside the market.
payments = _table(
    "payments",
    _required("worker_id", sa.Text),
    _required("amount", sa.BigInteger),
    _required("paid_at", sa.Double),
    sa.Index("payments_by_worker", "worker_id"),
)

request_tokens = _table(
    "request_tokens", _required("result", sa.Text), _required("used_at", sa.Double)
)

qualification_types = _table(
    "qualification_types",
    _required("name", sa.Text),
    _required("description", sa.Text),
    _required("keywords", sa.Text),
    _required("status", sa.Text),  # Active, Inactive, Deleted
    _required("created_at", sa.Double),
    _required("auto_granted", sa.Boolean),
    _required("auto_granted_value", sa.Integer),
    sa.Column("retry_delay", sa.BigInteger),
    sa.Column("test_duration", sa.BigInteger),
    sa.Column("test", sa.Text),
    sa.Column("answer_key", sa.Text),
    sa.Index("qualification_types_by_name", "name"),
)

# The id joins the type's and the worker's. System qualifications have no row among the types.
qualifications = _table(
    "qualifications",
    _required("type_id", sa.Text),
    _required("worker_id", sa.Text),
    _required("status", sa.Text),  # Granted, Revoked
    _required("granted_at", sa.Double),
    _required("value", sa.JSON),  # an integer or a locale
    sa.Index("qualifications_by_type", "type_id", "seq"),
    sa.Index("qualifications_by_worker", "worker_id"),
)

qualification_requests = _table(
    "qualification_requests",
    _required("type_id", sa.Text, sa.ForeignKey("qualification_types.id")),
    _required("worker_id", sa.Text),
    _required("status", sa.Text),  # Testing, Pending, Closed
    _required("requested_at", sa.Double),
    sa.Column("test", sa.Text),
    sa.Column("answer", sa.Text),
    sa.Index("qualification_requests_by_worker", "worker_id", "type_id"),
)

# The id is the worker's.
blocks = _table("blocks", _required("reason", sa.Text))

messages = _table(
    "messages",
    _required("worker_id", sa.Text),
    _required("sent_at", sa.Double),
    _required("subject", sa.Text),
    _required("text", sa.Text),
    sa.Index("messages_by_worker", "worker_id", "seq"),
)

# The id is the file's name.
media = _table("media", _required("content_type", sa.Text), _required("body", sa.LargeBinary))
