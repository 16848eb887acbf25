"""Followed feeds, alerts, and the events that they have sent."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

_INDEXED = {
    "feeds": "site_id",
    "arrivals": "site_id start_s arrived_s stage",
    "events": "alert_id clip_id",
    "deliveries": "next_try_s",
}


def _id() -> sa.Column[int]:
    return sa.Column("id", sa.Integer(), primary_key=True)


def _owner(name: str, table: str, *, primary_key: bool = False) -> sa.Column[int]:
    key = sa.ForeignKey(f"{table}.id", ondelete="CASCADE")
    return sa.Column(name, sa.Integer(), key, primary_key=primary_key, nullable=False)


def _link(name: str, table: str) -> sa.Column[int]:
    return sa.Column(name, sa.Integer(), sa.ForeignKey(f"{table}.id", ondelete="SET NULL"))


def _columns(kind: Any, names: str, *, nullable: bool = False) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind(), nullable=nullable) for name in names.split()]


def _by_feed_and_path(table: str, *columns: sa.Column[Any]) -> None:
    path = sa.Column("path", sa.String(), primary_key=True)
    op.create_table(table, _owner("feed_id", "feeds", primary_key=True), path, *columns)


def upgrade() -> None:
    op.add_column(
        "recordings",
        sa.Column("audio_deleted", sa.Boolean(), nullable=False, server_default=sa.false()),
    )
    _create_feeds()
    _create_alerts()
    for table, names in _INDEXED.items():
        for name in names.split():
            op.create_index(f"ix_{table}_{name}", table, [name])
    op.create_index("ix_events_span", "events", ["site_id", "end_s"])


def _create_feeds() -> None:
    op.create_table(
        "feeds",
        _id(),
        _owner("site_id", "sites"),
        *_columns(sa.String, "kind address"),
        *_columns(sa.Double, "reported_s last_arrival_s waiting_since_s", nullable=True),
        *_columns(sa.String, "problem", nullable=True),
        sa.UniqueConstraint("site_id", "kind", "address"),
    )
    _by_feed_and_path("earlier_files", *_columns(sa.BigInteger, "size_bytes"))
    _by_feed_and_path(
        "log_positions", *_columns(sa.BigInteger, "read_bytes"), *_columns(sa.String, "digest")
    )
    op.create_table(
        "arrivals",
        _owner("clip_id", "clips", primary_key=True),
        _owner("site_id", "sites"),
        *_columns(sa.Double, "start_s arrived_s"),
        *_columns(sa.Boolean, "is_late"),
        *_columns(sa.Integer, "stage"),
    )


def _create_alerts() -> None:
    op.create_table(
        "destinations",
        _id(),
        *_columns(sa.String, "url"),
        sa.UniqueConstraint("url"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "alerts",
        _id(),
        *_columns(sa.String, "key name query rule"),
        *_columns(sa.JSON, "destination_ids"),
        *_columns(sa.Double, "created_s"),
        sa.UniqueConstraint("key"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "events",
        _id(),
        _link("alert_id", "alerts"),
        _owner("site_id", "sites"),
        _link("clip_id", "clips"),
        *_columns(sa.String, "event_id name kind message"),
        *_columns(sa.Integer, "mmsi review_id", nullable=True),
        *_columns(sa.JSON, "review_words", nullable=True),
        *_columns(sa.Double, "start_s created_s"),
        *_columns(sa.Double, "end_s", nullable=True),
        sa.UniqueConstraint("event_id"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "deliveries",
        _owner("event_id", "events", primary_key=True),
        _owner("destination_id", "destinations", primary_key=True),
        *_columns(sa.Integer, "attempts"),
        *_columns(sa.Double, "next_try_s delivered_s", nullable=True),
        *_columns(sa.String, "error", nullable=True),
    )
