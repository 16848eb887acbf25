"""A revision for each block of a model's vectors, and for each site's AIS; contacts by range."""

from uuid import uuid4

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    blocks = op.create_table(
        "blocks",
        sa.Column("model_id", sa.Integer(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("revision", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(
            ["model_id"], ["models.id"], name="fk_blocks_model_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("model_id", "number", name="pk_blocks"),
    )
    held = op.get_bind().execute(
        sa.text("SELECT DISTINCT model_id, clip_id / 32768 FROM embeddings")
    )
    op.bulk_insert(
        blocks, [{"model_id": id_, "number": n, "revision": uuid4().hex} for id_, n in held.all()]
    )
    # Not in batch mode: that would drop the table, and with it every row that refers to it.
    op.drop_column("models", "revision")
    op.add_column(
        "sites", sa.Column("ais_revision", sa.Integer(), nullable=False, server_default="0")
    )
    op.create_index("ix_contacts_range_km", "contacts", ["range_km"])
