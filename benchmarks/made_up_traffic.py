"""Make up a site's AIS: vessels on straight lines, and a receiver that sometimes fails."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from hullsong.ais.geodesy import KM_PER_S_PER_KNOT, Position, direction
from hullsong.ais.particulars import Statement
from hullsong.ais.reading import DAY_S
from hullsong.db import Session, ais_store, vessel_store

FLEET, FERRIES, FIRST_MMSI = 3_000, 4, 257_000_000
TYPES = ("passenger", "tanker", "cargo", "tug", "fishing", "pleasure")
_REPORT_S, _KEPT_KM, _OUTAGE_S = 10, 10, 2 * 3600


@dataclass(frozen=True)
class Voyage:
    """One in 50 has its AIS off, and one in 50 sounds unlike its type."""

    mmsi: int
    closest_s: float
    abeam_km: float
    speed_kn: float
    course_deg: float
    has_ais: bool
    is_disguised: bool

    @property
    def type(self) -> str:
        return TYPES[0 if self.mmsi < FIRST_MMSI + FERRIES else self.mmsi % len(TYPES)]

    @property
    def reach_s(self) -> float:
        return _KEPT_KM / (self.speed_kn * KM_PER_S_PER_KNOT)

    def place_km(self, time_s: np.ndarray) -> np.ndarray:
        along_km = (time_s - self.closest_s) * self.speed_kn * KM_PER_S_PER_KNOT
        return (along_km + 1j * self.abeam_km) * direction(np.array(self.course_deg))


def made_up_voyages(from_s: float, to_s: float, every_s: float, seed: int) -> list[Voyage]:
    """Four ferries make a third of them. Each vessel is on one voyage at a time."""
    random, voyages, busy_until_s = np.random.default_rng(seed), [], defaultdict(float)
    closest_s = from_s + 3600
    while (closest_s := closest_s + random.exponential(every_s)) < to_s - 3600:
        mmsi = FIRST_MMSI + int(random.integers(FERRIES if random.random() < 1 / 3 else FLEET))
        if busy_until_s[mmsi] > closest_s:
            mmsi = FIRST_MMSI + int(random.integers(FERRIES, FLEET))
        busy_until_s[mmsi] = closest_s + 2 * 3600
        motion = random.uniform([0.2, 8, 0], [3.8, 20, 360]).round(1).tolist()
        voyages.append(Voyage(mmsi, closest_s, *motion, *(random.random(2) < [0.98, 0.02])))
    return voyages


def store_traffic(
    session: Session, site_id: int, at: Position, voyages: list[Voyage], span_s: tuple[float, float]
) -> None:
    """The receiver is off for two hours of each week."""
    tracks, statements = defaultdict(list), defaultdict(list)
    for each in filter(lambda voyage: voyage.has_ais, voyages):
        time_s = round(each.closest_s) + np.arange(-each.reach_s, each.reach_s, _REPORT_S).round()
        time_s = time_s[time_s % (7 * DAY_S) >= _OUTAGE_S]
        if len(time_s):
            motion = each.speed_kn, each.course_deg
            columns = np.broadcast_arrays(time_s, *at.from_plane(each.place_km(time_s)), *motion)
            tracks[each.mmsi].append(np.column_stack(columns))
            said = {"name": f"HULL {each.mmsi % 10_000}X", "type": each.type}
            said |= {"length_m": 20 + each.mmsi % 280, "draught_m": round(2 + each.abeam_km, 1)}
            statements[each.mmsi, int(each.closest_s // DAY_S)] += [
                Statement(field, value, True, each.closest_s, each.closest_s)
                for field, value in said.items()
            ]
    heard_s = np.arange(*span_s, 30.0)
    points = {mmsi: np.concatenate(own) for mmsi, own in tracks.items()}
    vessel_store.add_vessels(session, points, simulated=True)
    days = {mmsi: ais_store.days_of(track) for mmsi, track in points.items()}
    vessel_store.store_particulars(session, site_id, statements, days)
    ais_store.store_tracks(session, site_id, points, heard_s[heard_s % (7 * DAY_S) >= _OUTAGE_S])
