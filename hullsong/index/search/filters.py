"""Conditions as SQL."""

import operator
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, time
from itertools import compress
from typing import Any

import numpy as np
from sqlalchemy import (
    Select,
    and_,
    false,
    func,
    not_,
    or_,
    select,
)
from sqlalchemy.orm import Session

from hullsong.db.ais_store import DAY_S
from hullsong.db.expressions import Truncated, among, has_label
from hullsong.db.prediction_store import classes_within, predictions
from hullsong.db.review_store import is_reviewed_as, is_reviewed_as_vessel
from hullsong.db.tables import (
    ClipRow,
    ContactRow,
    PredictionRow,
    RecordingRow,
    SiteRow,
    VesselRow,
)
from hullsong.index.clips.levels import clip_levels_db
from hullsong.index.derived.disagreements import find_disagreements
from hullsong.index.search.subset import Clause, Forms, Subset, is_in, of_recording
from hullsong.records.conditions import ANY_TYPE, Conditions

_SECONDS_PER_DEGREE = 240
# Four times as likely as not. A flagged clip never reaches this.
_SURELY_A_VESSEL = 0.8


@dataclass(frozen=True)
class Selection:
    """The clips that conditions allow.

    `confirmed` are those where AIS shows what was asked for. `open_to_sound` are those where
    nothing was asked of AIS, or where only a type was and AIS cannot speak. Either may be None.
    """

    confirmed: Subset | None
    open_to_sound: Subset | None
    # Selects the contacts of the vessels that were asked for.
    contacts: Select[Any]

    def is_empty(self) -> bool:
        return all(each.is_empty() for each in (self.confirmed, self.open_to_sound) if each)


def select_clips(session: Session, c: Conditions) -> Selection:
    clips = Subset.of_all(session)
    clips = clips.where(*_place_and_time(session, c), *_absences(c), *_predicted(session, c))
    if c.min_level_db is not None or c.max_level_db is not None:
        levels_db = clip_levels_db(session, clips.statement, c.band_hz)
        rounded = np.round(list(levels_db.values()), 2)
        is_kept = np.logical_and.reduce(list(_bounded(c, "level_db", rounded)))
        clips = clips.where(among(ClipRow.id, list(compress(levels_db, is_kept))))
    strict = list(_strict_vessel_clauses(c))
    contacts = _contacts(*strict, *_of_type(c.types))
    is_counted = c.min_vessels is not None or c.max_vessels is not None
    if not (c.types or strict or is_counted or c.alone):
        return Selection(None, clips, contacts)

    has_match: Clause | Forms = is_in(contacts)
    if is_counted:
        matches = contacts.with_only_columns(func.count()).where(ContactRow.clip_id == ClipRow.id)
        has_match = and_(
            ClipRow.vessel_count.is_not(None), *_bounded(c, "vessels", matches.scalar_subquery())
        )
    confirmed = clips.where(has_match, *([ClipRow.vessel_count == 1] if c.alone else []))
    if strict or is_counted or c.alone:
        return Selection(confirmed, None, contacts)
    is_open = is_in(_contacts(VesselRow.type.is_(None))).within(
        lambda is_untyped: ClipRow.vessel_count.is_(None) | is_untyped | is_reviewed_as_vessel()
    )
    return Selection(confirmed, clips.where(is_open, is_in(contacts).within(not_)), contacts)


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


def _absences(c: Conditions) -> Iterator[Forms]:
    if c.not_types:
        yield is_in(_contacts(*_of_type(c.not_types))).within(not_)
    if c.not_names:
        yield is_in(_contacts(_one_of(VesselRow.name, c.not_names))).within(not_)
    if c.not_mmsi:
        yield is_in(_contacts(VesselRow.mmsi.in_(c.not_mmsi))).within(not_)


def _predicted(session: Session, c: Conditions) -> Iterator[Clause | Forms]:
    """Where a clip has a verdict, that speaks for it instead of the classifier."""
    is_unreviewed = ClipRow.review_id.is_(None)

    def is_said(by_reviewer: Clause, by_classifier: Clause) -> Forms:
        is_heard = is_in(predictions(by_classifier))
        return is_heard.within(lambda heard: by_reviewer | (is_unreviewed & heard))

    if bounds := [
        *_bounded(c, "vessel_probability", PredictionRow.vessel_probability),
        *_bounded(c, "uncertainty", PredictionRow.uncertainty),
    ]:
        yield is_in(predictions(*bounds))
    if c.reviewed is not None:
        yield ~is_unreviewed if c.reviewed else is_unreviewed
    if c.heard_as:
        labels = [*c.heard_as, *classes_within(session, c.heard_as)]
        yield is_said(is_reviewed_as(c.heard_as), has_label(PredictionRow.labels, labels))
    if c.needs_review is not None:
        is_settled = false() if c.needs_review else ~is_unreviewed
        yield is_said(is_settled, PredictionRow.needs_review == c.needs_review)
    if c.without_ais:
        yield is_said(is_reviewed_as_vessel(), PredictionRow.vessel_probability >= _SURELY_A_VESSEL)
        yield ClipRow.vessel_count == 0
        yield of_recording(RecordingRow.dataset.is_(None))
    if c.disagrees:
        ids = [
            clip_id for each in find_disagreements(session) for clip_id in each.disagreeing_clip_ids
        ]
        yield among(ClipRow.id, ids)


def _place_and_time(session: Session, c: Conditions) -> Iterator[Clause | Forms]:
    """A clip is in a span of time if it starts in it. A clip with no time is in none."""
    if c.sites:
        yield of_recording(_one_of(SiteRow.name, c.sites))
    if c.not_sites:
        yield of_recording(~_one_of(SiteRow.name, c.not_sites))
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
        yield Truncated(ClipRow.start_s - from_s) % DAY_S < ((to_s - from_s) % DAY_S or DAY_S)
    if c.local_hours:
        offset_s = func.coalesce(SiteRow.lon * _SECONDS_PER_DEGREE, RecordingRow.utc_offset_s)
        hour = Truncated(ClipRow.start_s + offset_s) % DAY_S // 3600
        yield of_recording(hour.in_(c.local_hours)).probing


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
