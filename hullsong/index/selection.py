"""Conditions as SQL."""

import operator
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, time
from typing import Any

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Select,
    and_,
    cast,
    false,
    func,
    or_,
    select,
)
from sqlalchemy.orm import Session

from hullsong.db.ais_store import DAY_S
from hullsong.db.prediction_store import among, classes_within, has_label, predictions
from hullsong.db.review_store import is_reviewed_as, is_reviewed_as_vessel
from hullsong.db.tables import (
    ClipRow,
    ContactRow,
    PredictionRow,
    RecordingRow,
    SiteRow,
    VesselRow,
)
from hullsong.index.conditions import ANY_TYPE, Conditions
from hullsong.index.disagreements import find_disagreements
from hullsong.index.levels import clip_levels_db

Clause = ColumnElement[bool]
_SECONDS_PER_DEGREE = 240
# Four times as likely as not. A flagged clip never reaches this.
_SURELY_A_VESSEL = 0.8


@dataclass(frozen=True)
class Selection:
    """The clips that conditions allow, as statements that select their ids.

    `confirmed` are those where AIS shows what was asked for. `open_to_sound` are those where
    nothing was asked of AIS, or where only a type was and AIS cannot speak. Either may be None.
    """

    confirmed: Select[Any] | None
    open_to_sound: Select[Any] | None
    # Selects the contacts of the vessels that were asked for.
    contacts: Select[Any]

    def is_empty(self, session: Session) -> bool:
        statements = (s for s in (self.confirmed, self.open_to_sound) if s is not None)
        return all(session.scalar(statement.limit(1)) is None for statement in statements)


def select_clips(session: Session, c: Conditions) -> Selection:
    clips = select(ClipRow.id).join_from(ClipRow, RecordingRow).join_from(RecordingRow, SiteRow)
    clips = clips.where(*_place_and_time(session, c), *_absences(c), *_predicted(session, c))
    if c.min_level_db is not None or c.max_level_db is not None:
        levels_db = clip_levels_db(session, clips, c.band_hz)
        ids = [id_ for id_, db in levels_db.items() if all(_bounded(c, "level_db", round(db, 2)))]
        clips = clips.where(among(ClipRow.id, ids))
    strict = list(_strict_vessel_clauses(c))
    contacts = _contacts(*strict, *_of_type(c.types))
    is_counted = c.min_vessels is not None or c.max_vessels is not None
    if not (c.types or strict or is_counted or c.alone):
        return Selection(None, clips, contacts)

    has_match: Clause = ClipRow.id.in_(contacts)
    if is_counted:
        matches = contacts.with_only_columns(func.count()).where(ContactRow.clip_id == ClipRow.id)
        has_match = and_(
            ClipRow.vessel_count.is_not(None), *_bounded(c, "vessels", matches.scalar_subquery())
        )
    confirmed = clips.where(has_match, *([ClipRow.vessel_count == 1] if c.alone else []))
    if strict or is_counted or c.alone:
        return Selection(confirmed, None, contacts)
    cannot_speak = ClipRow.vessel_count.is_(None) | ClipRow.id.in_(
        _contacts(VesselRow.type.is_(None))
    )
    is_open = cannot_speak | is_reviewed_as_vessel()
    return Selection(confirmed, clips.where(is_open, ~has_match), contacts)


def _contacts(*clauses: Clause) -> Select[Any]:
    return select(ContactRow.clip_id).join_from(ContactRow, VesselRow).where(*clauses)


def _of_type(types: list[str]) -> list[Clause]:
    return [VesselRow.type.in_(types)] if types and ANY_TYPE not in types else []


def _one_of(column: Any, names: list[str]) -> Clause:
    # SQLite folds the case of ASCII letters only, so the upper-cased name is offered as well.
    forms = [func.upper(form) for name in names for form in (name.strip(), name.strip().upper())]
    return func.upper(column).in_(forms)


def _strict_vessel_clauses(c: Conditions) -> Iterator[Clause]:
    identities = [_one_of(VesselRow.name, c.names)] if c.names else []
    identities += [VesselRow.mmsi.in_(c.mmsi)] if c.mmsi else []
    if identities:
        yield or_(*identities)
    yield from _bounded(c, "speed_kn", ContactRow.speed_kn)
    yield from _bounded(c, "range_km", ContactRow.range_km)
    yield from _bounded(c, "length_m", VesselRow.length_m)


def _bounded(c: Conditions, quantity: str, value: Any) -> Iterator[Clause]:
    for side, including, excluding in (
        ("min", operator.ge, operator.gt),
        ("max", operator.le, operator.lt),
    ):
        if (bound := getattr(c, field := f"{side}_{quantity}")) is not None:
            yield (excluding if field in c.exclusive else including)(value, bound)


def _absences(c: Conditions) -> Iterator[Clause]:
    if c.not_types:
        yield ClipRow.id.not_in(_contacts(*_of_type(c.not_types)))
    if c.not_names:
        yield ClipRow.id.not_in(_contacts(_one_of(VesselRow.name, c.not_names)))
    if c.not_mmsi:
        yield ClipRow.id.not_in(_contacts(VesselRow.mmsi.in_(c.not_mmsi)))


def _predicted(session: Session, c: Conditions) -> Iterator[Clause]:
    """Where a clip has a verdict, that speaks for it instead of the classifier."""
    is_unreviewed = ClipRow.review_id.is_(None)
    if bounds := [
        *_bounded(c, "vessel_probability", PredictionRow.vessel_probability),
        *_bounded(c, "uncertainty", PredictionRow.uncertainty),
    ]:
        yield ClipRow.id.in_(predictions(*bounds))
    if c.reviewed is not None:
        yield ~is_unreviewed if c.reviewed else is_unreviewed
    if c.heard_as:
        labels = [*c.heard_as, *classes_within(session, c.heard_as)]
        is_heard = ClipRow.id.in_(predictions(has_label(labels)))
        yield is_reviewed_as(c.heard_as) | (is_unreviewed & is_heard)
    if c.needs_review is not None:
        is_so = ClipRow.id.in_(predictions(PredictionRow.needs_review == c.needs_review))
        yield is_unreviewed & is_so if c.needs_review else ~is_unreviewed | is_so
    if c.without_ais:
        is_heard = ClipRow.id.in_(predictions(PredictionRow.vessel_probability >= _SURELY_A_VESSEL))
        yield is_reviewed_as_vessel() | (is_unreviewed & is_heard)
        yield (ClipRow.vessel_count == 0) & RecordingRow.dataset.is_(None)
    if c.disagrees:
        ids = [
            clip_id for each in find_disagreements(session) for clip_id in each.disagreeing_clip_ids
        ]
        yield among(ClipRow.id, ids)


def _place_and_time(session: Session, c: Conditions) -> Iterator[Clause]:
    """A clip is in a span of time if it starts in it. A clip with no time is in none."""
    if c.sites:
        yield _one_of(SiteRow.name, c.sites)
    if c.not_sites:
        yield ~_one_of(SiteRow.name, c.not_sites)
    if c.after:
        yield ClipRow.start_s >= c.after.timestamp()
    if c.before:
        yield ClipRow.start_s < c.before.timestamp()
    if c.months:
        spans = (
            (_month_start_s(year, month), _month_start_s(year, month + 1))
            for year in archive_years(session)
            for month in set(c.months)
        )
        yield or_(false(), *((ClipRow.start_s >= a) & (ClipRow.start_s < b) for a, b in spans))
    if c.from_utc or c.to_utc:
        from_s, to_s = _day_s(c.from_utc), _day_s(c.to_utc)
        yield cast(ClipRow.start_s - from_s, BigInteger) % DAY_S < (
            (to_s - from_s) % DAY_S or DAY_S
        )
    if c.local_hours:
        offset_s = func.coalesce(SiteRow.lon * _SECONDS_PER_DEGREE, RecordingRow.utc_offset_s)
        yield (cast(ClipRow.start_s + offset_s, BigInteger) % DAY_S // 3600).in_(c.local_hours)


def archive_span(session: Session) -> tuple[datetime, datetime] | None:
    ends_s = [session.scalar(select(end(ClipRow.start_s))) for end in (func.min, func.max)]
    if ends_s[0] is None or ends_s[1] is None:
        return None
    return datetime.fromtimestamp(ends_s[0], UTC), datetime.fromtimestamp(ends_s[1], UTC)


def archive_years(session: Session) -> range:
    span = archive_span(session)
    return range(span[0].year, span[1].year + 1) if span else range(0)


def _month_start_s(year: int, month: int) -> float:
    return datetime(year + month // 13, (month - 1) % 12 + 1, 1, tzinfo=UTC).timestamp()


def _day_s(clock: time | None) -> int:
    return 3600 * clock.hour + 60 * clock.minute + clock.second if clock else 0
