"""Tracks and receiver coverage, to and from the database."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from sqlalchemy import bindparam, exists, insert, select, union, update
from sqlalchemy.orm import Session

from hullsong.ais.geodesy import Floats
from hullsong.ais.growth import reception_changed_from_s, track_changed_from_s
from hullsong.ais.identities import is_station
from hullsong.ais.reading import DAY_S
from hullsong.ais.tracks import MAX_GAP_S, POINT_COLUMNS, merge_points, without_corrected
from hullsong.ais.traffic import REACH_S, Traffic, Waters, thinned
from hullsong.audio.clips import MAX_CLIP_S
from hullsong.db.expressions import among
from hullsong.db.outdated_store import mark_span
from hullsong.db.site_store import Site, load_sites, revise_ais
from hullsong.db.tables import LARGEST_ID, OutdatedRow, ReceptionRow, TrackRow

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

    Only what is new outdates anything. Returns the spans whose clips may change.
    """
    site, by_day = load_sites(session)[site_id], defaultdict[int, dict[int, Floats]](dict)
    for mmsi, track in points.items():
        for day, rows in _by_day(track[:, 0]):
            by_day[day][mmsi] = track[rows]
    heard = {day: heard_s[rows] for day, rows in _by_day(heard_s)}
    spans = []
    for day in sorted({*by_day, *heard}):
        changes = _store_points(session, site, day, by_day[day]) if day in by_day else []
        changes += _store_receptions(session, site_id, day, heard[day]) if day in heard else []
        if changes:
            from_s, to_s = zip(*changes, strict=True)
            spans.append((min(from_s) - MAX_CLIP_S, max(to_s)))
    mark_for_join(session, site_id, spans)
    return spans


def mark_for_join(session: Session, site_id: int, spans: Iterable[Span]) -> None:
    """Call this after AIS is stored. The join outdates the columns of the clips that it changes."""
    session.add_all(
        OutdatedRow(site_id=site_id, from_s=from_s, to_s=to_s, needs_join=True)
        for from_s, to_s in spans
    )
    revise_ais(session, site_id)


def _store_points(
    session: Session, site: Site, day: int, tracks: Mapping[int, Floats]
) -> list[Span]:
    stored = _load_days(session, site.id, day - 1, day + 1, tracks)
    added, changed = list[dict[str, Any]](), list[dict[str, Any]]()
    spans, nothing = [], _points(b"")
    for mmsi, new in tracks.items():
        before, old, after = (stored.get((mmsi, day + step), nothing) for step in (-1, 0, 1))
        untouched, older = np.split(old, [old[:, 0].searchsorted(new[:, 0].min())])
        merged = np.concatenate([untouched, merge_points(new, without_corrected(older, new))])
        if (blob := _packed(merged)) == (old_blob := _packed(old)):
            continue
        row = {"site_id": site.id, "day": day, "mmsi": mmsi, "points": blob}
        (changed if (mmsi, day) in stored else added).append(row)
        from_s = float(new[:, 0].min()) - REACH_S
        if blob.startswith(old_blob) and not len(after):
            whole, first_new = np.concatenate([before, merged]), len(before) + len(old)
            from_s = track_changed_from_s(whole, first_new, site.positions, site.clear_km)
        spans.append((from_s, float(new[:, 0].max()) + REACH_S))
    if added:
        session.execute(insert(TrackRow), added)
    if changed:
        session.execute(update(TrackRow), changed)
    return spans


def _store_receptions(session: Session, site_id: int, day: int, heard_s: Floats) -> list[Span]:
    row = session.get(ReceptionRow, (site_id, day))
    old_s = np.frombuffer(row.times if row else b"", _FLOAT)
    times_s = thinned(np.append(old_s, heard_s))
    if not len(new_s := np.setdiff1d(times_s, old_s, assume_unique=True)):
        return []
    session.merge(ReceptionRow(site_id=site_id, day=day, times=_packed(times_s)))
    return [(reception_changed_from_s(old_s, new_s[0]), float(new_s[-1]) + MAX_GAP_S)]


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
    tracks = load_tracks(session, site_id, first_day, last_day)
    return Traffic.from_points(waters, tracks, load_heard_s(session, site_id, first_day, last_day))


def load_tracks(
    session: Session, site_id: int, first_day: int, last_day: int, since_s: float = -math.inf
) -> dict[int, Floats]:
    """The whole tracks of those days by MMSI, without the vessels last heard before `since_s`."""
    days = defaultdict(list)
    for (mmsi, _), points in _load_days(session, site_id, first_day, last_day).items():
        days[mmsi].append(points)
    # An older archive may hold a coast station as if it were a moored vessel.
    return {
        mmsi: np.concatenate(own)
        for mmsi, own in days.items()
        if len(own[-1]) and own[-1][-1, 0] >= since_s and not is_station(mmsi)
    }


def _load_days(
    session: Session,
    site_id: int,
    first_day: int,
    last_day: int,
    mmsis: Collection[int] | None = None,
) -> dict[tuple[int, int], Floats]:
    """By MMSI and day, in order of day."""
    rows = select(TrackRow.mmsi, TrackRow.day, TrackRow.points).filter_by(site_id=site_id)
    rows = rows.where(TrackRow.day.between(first_day, last_day))
    if mmsis is not None:  # The sum keeps SQLite from reading a vessel's every day.
        rows = rows.where(among(TrackRow.mmsi + 0, list(mmsis)))
    found = session.execute(rows.order_by(TrackRow.day, TrackRow.mmsi))
    return {(mmsi, day): _points(blob) for mmsi, day, blob in found}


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
