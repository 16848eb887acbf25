"""Tracks, vessels and receiver coverage, to and from the database."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from hullsong.ais.geodesy import Floats, Position
from hullsong.ais.tracks import POINT_COLUMNS, merge_points
from hullsong.ais.traffic import Traffic, Waters
from hullsong.db.tables import ReceptionRow, SiteRow, TrackRow, VesselRow
from hullsong.taxonomy.vessels import Vessel

DAY_S = 86_400
_FLOAT = "<f8"


def waters_of(site: SiteRow) -> Waters | None:
    if site.lat is None or site.lon is None:
        return None
    return Waters(Position(site.lat, site.lon), site.near_km, site.clear_km, site.ignore_moored)


def store_vessels(
    session: Session, vessels: Mapping[int, Vessel], near: set[int], simulated: bool
) -> None:
    """Add those that came near, and fill in any already known: a type often arrives days later."""
    rows = {row.mmsi: row for row in session.scalars(select(VesselRow))}
    for mmsi in near - rows.keys():
        rows[mmsi] = VesselRow(mmsi=mmsi, simulated=simulated)
        session.add(rows[mmsi])
    for mmsi in rows.keys() & vessels.keys():
        row, vessel = rows[mmsi], vessels[mmsi]
        row.name = vessel.name or row.name
        row.type = vessel.type or row.type
        row.length_m = vessel.length_m or row.length_m
    session.flush()


def store_tracks(
    session: Session, site_id: int, points: Mapping[int, Floats], heard_s: Floats
) -> None:
    """Merges with what is stored, so that logs may overlap. A report given again wins."""
    for mmsi, track in points.items():
        for day, rows in _by_day(track[:, 0]):
            stored = session.get(TrackRow, (site_id, day, mmsi))
            merged = merge_points(track[rows], _points(stored.points if stored else b""))
            session.merge(TrackRow(site_id=site_id, day=day, mmsi=mmsi, points=_packed(merged)))
    for day, rows in _by_day(heard_s):
        heard = session.get(ReceptionRow, (site_id, day))
        merged = np.union1d(np.frombuffer(heard.times if heard else b"", _FLOAT), heard_s[rows])
        session.merge(ReceptionRow(site_id=site_id, day=day, times=_packed(merged)))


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
    tracks = {mmsi: _points(b"".join(days)) for mmsi, days in blobs.items()}
    return Traffic.from_points(waters, tracks, load_heard_s(session, site_id, first_day, last_day))


def load_heard_s(session: Session, site_id: int, first_day: int, last_day: int) -> Floats:
    heard = session.scalars(
        select(ReceptionRow.times)
        .where(ReceptionRow.site_id == site_id, ReceptionRow.day.between(first_day, last_day))
        .order_by(ReceptionRow.day)
    )
    return np.frombuffer(b"".join(heard), _FLOAT)


def load_track(session: Session, site_id: int, mmsi: int) -> Floats:
    days = select(TrackRow.points).filter_by(site_id=site_id, mmsi=mmsi).order_by(TrackRow.day)
    return _points(b"".join(session.scalars(days)))


def _by_day(time_s: Floats) -> Iterator[tuple[int, np.typing.NDArray[np.bool_]]]:
    days = time_s // DAY_S
    return ((int(day), days == day) for day in np.unique(days))


def _points(blob: bytes) -> Floats:
    return np.frombuffer(blob, _FLOAT).reshape(-1, len(POINT_COLUMNS))


def _packed(values: Floats) -> bytes:
    return values.astype(_FLOAT).tobytes()
