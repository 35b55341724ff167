"""What the market remembers about Prolific. Each intent is written here before its call."""

import sqlalchemy as sa

from turkorch.market.schema import metadata


def _table(name: str, *columns: sa.schema.SchemaItem) -> sa.Table:
    return sa.Table(
        f"prolific_{name}", metadata, sa.Column("id", sa.Text, primary_key=True), *columns
    )


# One row. The id is the workspace's.
workspaces = _table("workspaces", sa.Column("live", sa.Boolean, nullable=False))

# The id is ours, and is part of the study's internal name and of its group's.
studies = _table(
    "studies",
    sa.Column("demand", sa.Text),  # the key of the HITs that it serves; null once replaced
    sa.Column("reward", sa.BigInteger, nullable=False),
    sa.Column("code", sa.Text, nullable=False),  # from which its completion codes are made
    sa.Column("group_id", sa.Text),
    sa.Column("requested_at", sa.Double),  # of the last request for a draft that had no reply
    sa.Column("remote_id", sa.Text, unique=True),
)

# Submissions that were given work. The id is Prolific's.
submissions = _table(
    "submissions",
    sa.Column("study_id", sa.Text, nullable=False),  # Prolific's
    sa.Column("participant", sa.Text, nullable=False),
    sa.Column("worker_id", sa.Text, nullable=False),
    sa.Column("assignment_id", sa.Text, nullable=False, unique=True),
    sa.Column("visit", sa.Integer, nullable=False),  # highest where the worker last came in
    sa.Column("outcome", sa.Text),  # approved, bonus, unpaid; null until it is settled
    sa.Index("prolific_submissions_by_outcome", "study_id", "outcome"),
    sa.Index("prolific_submissions_by_worker", "worker_id"),
)

# The id is that of the market's bonus, or of the submission whose reward this pays.
bonuses = _table(
    "bonuses",
    sa.Column("submission_id", sa.Text, nullable=False),
    sa.Column("amount", sa.BigInteger, nullable=False),
    sa.Column("sent_at", sa.Double),
    sa.Column("equal_before", sa.Integer),  # payments of this amount listed before it was sent
    sa.Column("acknowledged", sa.Boolean),  # Prolific replied that it will pay
    sa.Column("confirmed", sa.Boolean, nullable=False),  # the submission lists it
)
