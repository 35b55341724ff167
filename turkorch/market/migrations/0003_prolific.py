"""Studies, submissions and bonuses on Prolific."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    _create("workspaces", sa.Column("live", sa.Boolean, nullable=False))
    _create(
        "studies",
        sa.Column("demand", sa.Text),
        sa.Column("reward", sa.BigInteger, nullable=False),
        sa.Column("code", sa.Text, nullable=False),
        sa.Column("group_id", sa.Text),
        sa.Column("requested_at", sa.Double),
        sa.Column("remote_id", sa.Text, unique=True),
    )
    _create(
        "submissions",
        *(sa.Column(n, sa.Text, nullable=False) for n in ("study_id", "participant", "worker_id")),
        sa.Column("assignment_id", sa.Text, nullable=False, unique=True),
        sa.Column("visit", sa.Integer, nullable=False),
        sa.Column("outcome", sa.Text),
        sa.Index("prolific_submissions_by_outcome", "study_id", "outcome"),
        sa.Index("prolific_submissions_by_worker", "worker_id"),
    )
    _create(
        "bonuses",
        sa.Column("submission_id", sa.Text, nullable=False),
        sa.Column("amount", sa.BigInteger, nullable=False),
        sa.Column("sent_at", sa.Double),
        sa.Column("equal_before", sa.Integer),
        sa.Column("acknowledged", sa.Boolean),
        sa.Column("confirmed", sa.Boolean, nullable=False),
    )


def _create(name: str, *columns: sa.schema.SchemaItem) -> None:
    op.create_table(f"prolific_{name}", sa.Column("id", sa.Text, primary_key=True), *columns)
