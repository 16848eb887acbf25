"""The vessels that are near a site now, from the ends of the stored tracks."""

import math

from hullsong.ais.geodesy import Floats, Position, bearing_deg
from hullsong.ais.identities import is_station
from hullsong.ais.particulars import VesselHistory
from hullsong.ais.tracks import MAX_GAP_S, Run, split_runs
from hullsong.db import Session, live_store
from hullsong.db.ais_store import day_of, load_track
from hullsong.db.site_store import Site
from hullsong.db.vessel_store import load_histories, recent_statements
from hullsong.records.live_status import NearbyVessel
from hullsong.taxonomy.vessels import Vessel

# A receiver's clock may be this far ahead of the server's.
CLOCK_SLACK_S = 60
# These are enough to tell a wild fix, and to work out a speed that was not reported.
_POINTS = 8


def nearby_vessels(
    session: Session, site: Site, position: Position, now_s: float
) -> list[NearbyVessel]:
    """Those whose latest report is recent and inside the clear radius, nearest first."""
    runs = {
        mmsi: run
        for mmsi, points in _recent_points(session, site.id, now_s).items()
        if (run := _latest_run(points, position, site.clear_km))
    }
    vessels = _particulars(session, site.id, list(runs), now_s)
    found = [_described(vessels[mmsi], run, now_s) for mmsi, run in runs.items()]
    return sorted(found, key=lambda vessel: vessel.range_km or 0)


def _recent_points(session: Session, site_id: int, now_s: float) -> dict[int, Floats]:
    from_s, to_s = now_s - MAX_GAP_S, now_s + CLOCK_SLACK_S
    days, recent = (day_of(from_s), day_of(to_s)), {}
    for mmsi, points in live_store.track_ends(session, site_id, *days, _POINTS).items():
        if not len(points) or points[-1, 0] < from_s:
            continue
        if points[-1, 0] > to_s:  # The log runs on into the future.
            points = load_track(session, site_id, mmsi, *days)
        points = points[(from_s <= points[:, 0]) & (points[:, 0] <= to_s)][-_POINTS:]
        if len(points) and not is_station(mmsi):
            recent[mmsi] = points
    return recent


def _latest_run(points: Floats, position: Position, radius_km: float) -> Run | None:
    """None if it ends outside the radius. The rough range spares most of the exact work."""
    if position.rough_range_km(points[:, 1], points[:, 2]).min() > 1.01 * radius_km:
        return None
    # A wild fix at the end makes a run of one, as no later report has yet shown it up.
    runs = split_runs(points, position)
    run = max(runs, key=lambda each: (len(each.time_s) > 1, each.time_s[-1]), default=None)
    return run if run and run.range_km[-1] <= radius_km else None


def _particulars(
    session: Session, site_id: int, mmsis: list[int], now_s: float
) -> dict[int, Vessel]:
    """A vessel's whole history is read only if it has not given its name and type lately."""
    said = recent_statements(session, site_id, mmsis, day_of(now_s) - 1)
    vessels = {mmsi: VesselHistory(mmsi, said[mmsi]).at(now_s) for mmsi in mmsis}
    if unknown := [mmsi for mmsi, vessel in vessels.items() if not (vessel.name and vessel.type)]:
        for mmsi, history in load_histories(session, site_id, unknown).items():
            vessels[mmsi] = vessels[mmsi].completed_by(history.at(now_s))
    return vessels


def _described(vessel: Vessel, run: Run, now_s: float) -> NearbyVessel:
    speed_kn, course_deg = float(run.speed_kn[-1]), float(run.course_deg[-1])
    return NearbyVessel(
        mmsi=max(0, vessel.mmsi) or None,
        name=vessel.name,
        type=vessel.type,
        length_m=vessel.length_m,
        draught_m=vessel.draught_m,
        speed_kn=None if math.isnan(speed_kn) else round(speed_kn, 1),
        course_deg=None if math.isnan(course_deg) else round(course_deg, 1) % 360,
        range_km=round(float(run.range_km[-1]), 3),
        bearing_deg=round(float(bearing_deg(run.place_km)[-1]), 1) % 360,
        age_s=round(max(0, now_s - float(run.time_s[-1])), 3),
    )
