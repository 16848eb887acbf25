"""Keep the part of a log that concerns one site."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from tempfile import SpooledTemporaryFile

import numpy as np

from hullsong.ais.geodesy import Floats, Position
from hullsong.ais.log import AisLog
from hullsong.ais.particulars import Statement
from hullsong.ais.placing import StatementCollector, Zone
from hullsong.ais.tracks import POINT_COLUMNS, merge_points
from hullsong.ais.traffic import Waters, thinned
from hullsong.errors import HullsongError

# Positions are kept this far outside the clear radius, to see vessels coming and going.
MARGIN_KM = 6.0
# A shore receiver reaches about this far. Reports from farther off say nothing of coverage here.
_REGION_KM = 80.0
# A scratch file moves from memory to disk at this size, which is about 2.5 million positions.
_SCRATCH_IN_MEMORY_BYTES = 32_000_000


@dataclass(frozen=True)
class Nearby:
    """The tracks near a site by MMSI, and the times at which anything in its region reported."""

    points: dict[int, Floats]
    heard_s: Floats
    kept_km: float
    nearest_km: float
    # This is `nearest_km` for each mistyping of the site: coordinates swapped, or a wrong sign.
    nearest_km_if: dict[Position, float]
    # The keys are an MMSI and a day number. Vessels of the region that never came near are here
    # too, because a vessel's type often arrives in another day's log than its passage.
    statements: dict[tuple[int, int], list[Statement]]

    @property
    def span_s(self) -> tuple[float, float] | None:
        return (self.heard_s[0], self.heard_s[-1]) if len(self.heard_s) else None


def read_nearby(log: AisLog, waters: Waters, also_at: Sequence[Position] = ()) -> Nearby:
    """Read a log to its end. A range is the least to the site's position or any in `also_at`."""
    site, kept_km = waters.position, waters.clear_km + MARGIN_KM
    nearest_km_if = dict.fromkeys(_mistypings(site), np.inf)
    nearest_km, kept, heard = np.inf, [], []
    with _statement_collector(log) as collector:
        for block in log.blocks():
            positions = block.positions
            lat, lon, is_ship = (positions[name].to_numpy() for name in ("lat", "lon", "is_ship"))
            range_km = np.min([at.rough_range_km(lat, lon) for at in {site, *also_at}], axis=0)
            is_near, is_in_region = range_km <= kept_km, range_km <= max(_REGION_KM, kept_km)
            zone = np.select([is_near, is_in_region], [Zone.NEAR, Zone.REGION], Zone.BEYOND)
            collector.add(block, zone)
            columns = [positions[name].to_numpy(float) for name in ("mmsi", *POINT_COLUMNS)]
            kept.append(np.column_stack([each[is_ship & is_near] for each in columns]))
            heard.append(thinned(positions["time_s"].to_numpy()[is_in_region]))
            nearest_km = range_km[is_ship].min(initial=nearest_km)
            if nearest_km > waters.near_km:
                for other, km in nearest_km_if.items():
                    nearest_km_if[other] = other.rough_range_km(lat, lon)[is_ship].min(initial=km)
        statements = collector.finish()
    heard_s = thinned(np.concatenate([[], *heard]))
    return Nearby(_tracks(kept), heard_s, kept_km, nearest_km, nearest_km_if, statements)


def _tracks(blocks: list[Floats]) -> dict[int, Floats]:
    """Each row has an MMSI and then a point."""
    rows = np.concatenate([np.empty((0, 1 + len(POINT_COLUMNS))), *blocks])
    order = rows[:, 0].argsort(kind="stable")
    mmsis, firsts = np.unique(rows[order, 0], return_index=True)
    each_own = zip(mmsis, np.split(order, firsts[1:]), strict=False)
    return {int(mmsi): merge_points(rows[own, 1:]) for mmsi, own in each_own}


def _mistypings(site: Position) -> list[Position]:
    pairs = (site.lon, site.lat), (site.lat, -site.lon), (-site.lat, site.lon)
    return [Position(lat, lon) for lat, lon in pairs if abs(lat) <= 90]


@contextmanager
def _statement_collector(log: AisLog) -> Iterator[StatementCollector]:
    try:
        with (
            SpooledTemporaryFile(_SCRATCH_IN_MEMORY_BYTES) as fix_file,
            SpooledTemporaryFile(_SCRATCH_IN_MEMORY_BYTES) as message_file,
        ):
            yield StatementCollector(fix_file, message_file)
    except OSError as error:
        raise HullsongError(
            f"Reading {log.path.name} needs a temporary file, which cannot be written "
            f"({error.strerror}): set TMPDIR to a folder with free space."
        ) from error
