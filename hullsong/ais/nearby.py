"""Keep the part of a log that concerns one site."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from hullsong.ais.geodesy import Floats, Position
from hullsong.ais.log import AisLog
from hullsong.ais.tracks import POINT_COLUMNS, merge_points
from hullsong.ais.traffic import Waters

# Positions are kept this far outside the clear radius, to see vessels coming and going.
MARGIN_KM = 6.0
# About the reach of a shore receiver. Reports from farther off say nothing of coverage here.
_REGION_KM = 80.0


@dataclass(frozen=True)
class Nearby:
    points: dict[int, Floats]
    heard_s: Floats
    kept_km: float
    nearest_km: float
    # The same with the site's latitude and longitude exchanged, or one of their signs.
    nearest_km_if: dict[Position, float]

    @property
    def span_s(self) -> tuple[float, float] | None:
        return (self.heard_s[0], self.heard_s[-1]) if len(self.heard_s) else None


def read_nearby(log: AisLog, waters: Waters) -> Nearby:
    site, kept_km = waters.position, waters.clear_km + MARGIN_KM
    slips = (
        Position(site.lon, site.lat),
        Position(site.lat, -site.lon),
        Position(-site.lat, site.lon),
    )
    nearest_km_if = {slip: np.inf for slip in slips if abs(slip.lat) <= 90}
    nearest_km, kept, heard = np.inf, [], []
    for positions in log.positions():
        lat, lon, is_ship = (positions[name].to_numpy() for name in ("lat", "lon", "is_ship"))
        range_km = site.rough_range_km(lat, lon)
        kept.append(positions[is_ship & (range_km <= kept_km)])
        heard.append(_thinned(positions["time_s"].to_numpy()[range_km <= max(_REGION_KM, kept_km)]))
        nearest_km = range_km[is_ship].min(initial=nearest_km)
        if nearest_km > waters.near_km:
            for slip, so_far_km in nearest_km_if.items():
                nearest_km_if[slip] = slip.rough_range_km(lat, lon)[is_ship].min(initial=so_far_km)
    points = {
        int(mmsi): merge_points(track[list(POINT_COLUMNS)].to_numpy(float))
        for mmsi, track in pd.concat(kept).groupby("mmsi")
    }
    return Nearby(points, _thinned(np.concatenate(heard)), kept_km, nearest_km, nearest_km_if)


def _thinned(time_s: Floats) -> Floats:
    """In order, with the first and last of each minute, which keeps every long silence exact."""
    time_s = np.unique(time_s)
    steps = np.diff(time_s // 60) > 0
    return time_s[np.append(True, steps) | np.append(steps, True)] if len(time_s) else time_s
