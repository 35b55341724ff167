"""The account, HITs, assignments, qualifications and media."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def _create(
    table: str,
    required: dict[str, Any],
    optional: dict[str, Any] | None = None,
    references: dict[str, str] | None = None,
) -> None:
    op.create_table(
        table,
        sa.Column("seq", sa.Integer, primary_key=True),
        sa.Column("id", sa.Text, nullable=False, unique=True),
        *(sa.Column(name, kind, nullable=False) for name, kind in required.items()),
        *(sa.Column(name, kind) for name, kind in (optional or {}).items()),
        *(sa.ForeignKeyConstraint([name], [key]) for name, key in (references or {}).items()),
    )


def upgrade() -> None:
    _create(
        "account",
        {
            "access_key_id": sa.Text,
            "secret_access_key": sa.Text,
            "fees": sa.Text,
            "currency": sa.Text,
            "funds": sa.BigInteger,
            "on_hold": sa.BigInteger,
            "paused_prefixes": sa.JSON,
            "latest_time": sa.Double,
        },
        optional={"next_due": sa.Double},
    )
    _create(
        "hit_types",
        {
            "title": sa.Text,
            "description": sa.Text,
            "keywords": sa.Text,
            "reward": sa.BigInteger,
            "duration": sa.Integer,
            "approval_delay": sa.Integer,
            "requirements": sa.JSON,
            "open_hits": sa.Integer,
        },
    )
    op.create_index("hit_types_by_open_hits", "hit_types", ["open_hits"])
    _create(
        "hits",
        {
            "type_id": sa.Text,
            "annotation": sa.Text,
            "created_at": sa.Double,
            "expires_at": sa.Double,
            "reward": sa.BigInteger,
            "fee": sa.BigInteger,
            "max_assignments": sa.Integer,
            "available": sa.Integer,
            "pending": sa.Integer,
            "submitted": sa.Integer,
            "completed": sa.Integer,
            "status": sa.Text,
            "recruiting": sa.Boolean,
            "open": sa.Boolean,
        },
        optional={"due_at": sa.Double, "policies": sa.JSON},
        references={"type_id": "hit_types.id"},
    )
    op.create_index("hits_by_due_at", "hits", ["due_at"])
    op.create_index("hits_by_status", "hits", ["status", "seq"])
    op.create_index("hits_by_type_and_open", "hits", ["type_id", "open", "seq"])
    op.create_index("hits_by_type_and_status", "hits", ["type_id", "status", "seq"])
    _create("questions", {"document": sa.Text})
    _create(
        "assignments",
        {
            "hit_id": sa.Text,
            "type_id": sa.Text,
            "reward": sa.BigInteger,
            "fee": sa.BigInteger,
            "worker_id": sa.Text,
            "status": sa.Text,
            "accepted_at": sa.Double,
            "deadline": sa.Double,
        },
        optional={
            "submitted_at": sa.Double,
            "auto_approval_at": sa.Double,
            "reviewed_at": sa.Double,
            "due_at": sa.Double,
            "feedback": sa.Text,
            "answer": sa.Text,
        },
        references={"hit_id": "hits.id"},
    )
    op.create_index("assignments_by_due_at", "assignments", ["due_at"])
    op.create_index("assignments_by_hit", "assignments", ["hit_id", "worker_id"])
    op.create_index("assignments_by_worker_and_status", "assignments", ["worker_id", "status"])
    op.create_index(
        "assignments_by_worker_and_type", "assignments", ["worker_id", "type_id", "seq"]
    )
    _create(
        "bonuses",
        {
            "assignment_id": sa.Text,
            "hit_id": sa.Text,
            "worker_id": sa.Text,
            "amount": sa.BigInteger,
            "fee": sa.BigInteger,
            "reason": sa.Text,
            "granted_at": sa.Double,
        },
        references={"assignment_id": "assignments.id", "hit_id": "hits.id"},
    )
    op.create_index("bonuses_by_assignment", "bonuses", ["assignment_id"])
    op.create_index("bonuses_by_hit", "bonuses", ["hit_id"])
    op.create_index("bonuses_by_worker", "bonuses", ["worker_id"])
    _create(
        "review_log",
        {"hit_id": sa.Text, "level": sa.Text, "kind": sa.Text, "entry": sa.JSON},
        references={"hit_id": "hits.id"},
    )
    op.create_index("review_log_by_hit", "review_log", ["hit_id", "seq"])
    _create("payments", {"worker_id": sa.Text, "amount": sa.BigInteger, "paid_at": sa.Double})
    op.create_index("payments_by_worker", "payments", ["worker_id"])
    _create("request_tokens", {"result": sa.Text, "used_at": sa.Double})
    _create(
        "qualification_types",
        {
            "name": sa.Text,
            "description": sa.Text,
            "keywords": sa.Text,
            "status": sa.Text,
            "created_at": sa.Double,
            "auto_granted": sa.Boolean,
            "auto_granted_value": sa.Integer,
        },
        optional={
            "retry_delay": sa.BigInteger,
            "test_duration": sa.BigInteger,
            "test": sa.Text,
            "answer_key": sa.Text,
        },
    )
    op.create_index("qualification_types_by_name", "qualification_types", ["name"])
    _create(
        "qualifications",
        {
            "type_id": sa.Text,
            "worker_id": sa.Text,
            "status": sa.Text,
            "granted_at": sa.Double,
            "value": sa.JSON,
        },
    )
    op.create_index("qualifications_by_type", "qualifications", ["type_id", "seq"])
    op.create_index("qualifications_by_worker", "qualifications", ["worker_id"])
    _create(
        "qualification_requests",
        {"type_id": sa.Text, "worker_id": sa.Text, "status": sa.Text, "requested_at": sa.Double},
        optional={"test": sa.Text, "answer": sa.Text},
        references={"type_id": "qualification_types.id"},
    )
    op.create_index(
        "qualification_requests_by_worker", "qualification_requests", ["worker_id", "type_id"]
    )
    _create("blocks", {"reason": sa.Text})
    _create(
        "messages",
        {"worker_id": sa.Text, "sent_at": sa.Double, "subject": sa.Text, "text": sa.Text},
    )
    op.create_index("messages_by_worker", "messages", ["worker_id", "seq"])
    _create("media", {"content_type": sa.Text, "body": sa.LargeBinary})
