"""Tracks and receiver coverage, to and from the database."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from sqlalchemy import bindparam, exists, select, union, update
from sqlalchemy.orm import Session

from hullsong.ais.geodesy import Floats
from hullsong.ais.identities import is_station
from hullsong.ais.reading import DAY_S
from hullsong.ais.tracks import POINT_COLUMNS, merge_points, without_corrected
from hullsong.ais.traffic import LONGEST_DOUBT_S, Traffic, Waters, thinned
from hullsong.db.outdated_store import mark_span
from hullsong.db.site_store import revise_ais
from hullsong.db.tables import LARGEST_ID, ReceptionRow, TrackRow

# How far in time a report can bear on a clip.
REACH_S = LONGEST_DOUBT_S + 600
Span = tuple[float, float]
_FLOAT = "<f8"
_TRACK = (
    select(TrackRow.points)
    .filter_by(site_id=bindparam("site"), mmsi=bindparam("mmsi"))
    .where(TrackRow.day.between(bindparam("first"), bindparam("last")))
    .order_by(TrackRow.day)
)


def day_of(time_s: float) -> int:
    """Days since 1970, held to what a database can take."""
    return math.floor(min(max(time_s / DAY_S, -LARGEST_ID), LARGEST_ID))


def days_of(track: Floats) -> list[int]:
    return np.unique(track[:, 0] // DAY_S).astype(int).tolist()


def store_tracks(
    session: Session, site_id: int, points: Mapping[int, Floats], heard_s: Floats
) -> list[Span]:
    """Merges with what is stored, so that logs may overlap. A report given again wins.

    A day that gains nothing outdates nothing, as a growing log is given whole each time.
    """
    changed_days, spans = set(), []
    for mmsi, track in points.items():
        for day, rows in _by_day(track[:, 0]):
            stored = session.get(TrackRow, (site_id, day, mmsi))
            older = without_corrected(_points(stored.points if stored else b""), track[rows])
            merged = _packed(merge_points(track[rows], older))
            if stored is None or stored.points != merged:
                session.merge(TrackRow(site_id=site_id, day=day, mmsi=mmsi, points=merged))
                changed_days.add(day)
    for day, rows in _by_day(heard_s):
        heard = session.get(ReceptionRow, (site_id, day))
        old_s = np.frombuffer(heard.times if heard else b"", _FLOAT)
        times_s = thinned(np.append(old_s, heard_s[rows]))
        if np.array_equal(times_s, old_s) and day not in changed_days:
            continue
        session.merge(ReceptionRow(site_id=site_id, day=day, times=_packed(times_s)))
        from_s, to_s = float(heard_s[rows][0]) - REACH_S, float(heard_s[rows][-1]) + REACH_S
        mark_span(session, site_id, from_s, to_s, needs_join=True)
        spans.append((from_s, to_s))
    revise_ais(session, site_id)
    return spans


def has_receptions(session: Session, site_id: int, from_s: float, to_s: float) -> bool:
    heard_s = load_heard_s(session, site_id, day_of(from_s), day_of(to_s))
    return bool(((from_s <= heard_s) & (heard_s < to_s)).any())


def forget_receptions(session: Session, site_id: int, from_s: float, to_s: float) -> None:
    """Without them, no clip in the span can be labelled "no ship"."""
    is_inside = ReceptionRow.day.between(day_of(from_s), day_of(to_s))
    for row in session.scalars(select(ReceptionRow).filter_by(site_id=site_id).where(is_inside)):
        heard_s = np.frombuffer(row.times, _FLOAT)
        row.times = _packed(heard_s[(heard_s < from_s) | (heard_s >= to_s)])
        if not row.times:
            session.delete(row)
    mark_span(session, site_id, from_s - REACH_S, to_s + REACH_S, needs_join=True)


def merge_tracks(session: Session, from_id: int, to_id: int) -> None:
    """Merge one site's tracks and receptions into another's, which may have the same days."""
    hand_over(session, TrackRow, from_id, to_id)
    hand_over(session, ReceptionRow, from_id, to_id)
    days = [select(table.day).filter_by(site_id=from_id) for table in (TrackRow, ReceptionRow)]
    for day in sorted(session.scalars(union(*days))):
        rows = select(TrackRow.mmsi, TrackRow.points).filter_by(site_id=from_id, day=day)
        points = {mmsi: _points(blob) for mmsi, blob in session.execute(rows)}
        store_tracks(session, to_id, points, load_heard_s(session, from_id, day, day))
    revise_ais(session, to_id)


def hand_over(session: Session, table: Any, from_id: int, to_id: int) -> None:
    """Give another site the rows for which it has none with the same key, without reading them."""
    theirs = table.__table__.alias()
    keys = [
        key == theirs.c[key.name] for key in table.__table__.primary_key if key.name != "site_id"
    ]
    is_taken = exists().where(theirs.c.site_id == to_id, *keys)
    moved = update(table).filter_by(site_id=from_id).where(~is_taken)
    session.connection().execute(moved.values(site_id=to_id))


def load_traffic(
    session: Session, site_id: int, waters: Waters, first_day: int, last_day: int
) -> Traffic:
    blobs: dict[int, list[bytes]] = defaultdict(list)
    for mmsi, points in session.execute(
        select(TrackRow.mmsi, TrackRow.points)
        .where(TrackRow.site_id == site_id, TrackRow.day.between(first_day, last_day))
        .order_by(TrackRow.day)
    ):
        blobs[mmsi].append(points)
    # An older archive may hold a coast station as if it were a moored vessel.
    tracks = {mmsi: _points(b"".join(days)) for mmsi, days in blobs.items() if not is_station(mmsi)}
    return Traffic.from_points(waters, tracks, load_heard_s(session, site_id, first_day, last_day))


def load_heard_s(session: Session, site_id: int, first_day: int, last_day: int) -> Floats:
    heard = session.scalars(
        select(ReceptionRow.times)
        .where(ReceptionRow.site_id == site_id, ReceptionRow.day.between(first_day, last_day))
        .order_by(ReceptionRow.day)
    )
    return np.frombuffer(b"".join(heard), _FLOAT)


def load_track(session: Session, site_id: int, mmsi: int, first_day: int, last_day: int) -> Floats:
    values = {"site": site_id, "mmsi": mmsi, "first": first_day, "last": last_day}
    return _points(b"".join(session.connection().scalars(_TRACK, values)))


def _by_day(time_s: Floats) -> Iterator[tuple[int, np.typing.NDArray[np.bool_]]]:
    days = time_s // DAY_S
    return ((int(day), days == day) for day in np.unique(days))


def _points(blob: bytes) -> Floats:
    return np.frombuffer(blob, _FLOAT).reshape(-1, len(POINT_COLUMNS))


def _packed(values: Floats) -> bytes:
    return values.astype(_FLOAT).tobytes()
