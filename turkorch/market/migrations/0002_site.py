"""The passes that let people onto the worker site."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "passes",
        sa.Column("seq", sa.Integer, primary_key=True),
        sa.Column("id", sa.Text, nullable=False, unique=True),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("kind", "name", "secret")),
        sa.Column("revoked", sa.Boolean, nullable=False),
        sa.Column("home", sa.Text),
    )
