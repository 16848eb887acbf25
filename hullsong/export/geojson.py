"""Sites as points and passages as lines, in GeoJSON (RFC 7946) with flat properties."""

import json
import math
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import numpy as np

from hullsong.ais.geodesy import Position
from hullsong.ais.tracks import MAX_GAP_S, split_runs
from hullsong.db import Session
from hullsong.db.ais_store import day_of, load_track
from hullsong.db.site_store import Deployment, Site
from hullsong.db.tables import FOREVER_S
from hullsong.export.csv_file import as_cell
from hullsong.export.rows import Row, Rows, of_deployment
from hullsong.index.clips.levels import level_unit
from hullsong.records.results import to_time

# About a metre, which is finer than AIS.
_PLACES = 5
# Longitude and latitude, in that order.
Point = list[float]
Feature = dict[str, Any]


def write_geojson(
    session: Session, path: Path, sites: Sequence[Site], simulated_ids: set[int], passages: Rows
) -> int:
    """Returns the number of features. `simulated_ids` are those of sites with simulated audio."""
    by_name = {site.name: site for site in sites}
    features = chain(
        *(_of_site(site, site.id in simulated_ids) for site in sites),
        (
            _of_passage(session, by_name[row["site"]], passages.columns, row)
            for row in passages.rows
        ),
    )
    count = 0
    with path.open("w", encoding="utf-8") as file:
        file.write('{"type": "FeatureCollection", "features": [')
        for count, feature in enumerate(features, 1):
            text = json.dumps(feature, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
            file.write(f"{',' if count > 1 else ''}\n{text}")
        file.write("\n]}\n")
    return count


def omissions(sites: Iterable[Site]) -> Iterator[str]:
    for site in sites:
        if not site.positions:
            yield f"{site.name} has no position, so it is on no map: give one with --at."
        elif not site.has_ais:
            yield f"{site.name} has no AIS, and so no passages: index a log with --ais."


def _of_site(site: Site, is_simulated: bool) -> Iterator[Feature]:
    """One for each deployment, as the hydrophone may have moved."""
    for each in [d for d in site.deployments if not d.is_blank] or [site.latest]:
        # In the order that passages have them, or GDAL shuffles the fields of both.
        properties = {"kind": "site", "site": site.name, **_dates(each), "simulated": is_simulated}
        properties["level_unit"] = level_unit(each.sensitivity)
        properties |= of_deployment(each) | {"near_km": site.near_km}
        at = each.position
        point = {"type": "Point", "coordinates": [at.lon, at.lat]} if at else None
        yield _feature(point, properties)


def _dates(deployment: Deployment) -> Row:
    ends_s = {"start": deployment.start_s, "end": deployment.end_s}
    return {name: to_time(at_s) if abs(at_s) < FOREVER_S else None for name, at_s in ends_s.items()}


def _of_passage(session: Session, site: Site, columns: Iterable[str], row: Row) -> Feature:
    points, (lon, lat) = _track(session, site, row) or ([], (None, None))
    properties = {"kind": "passage", **{name: row.get(name) for name in columns}}
    return _feature(_line(points), properties | {"closest_lat": lat, "closest_lon": lon})


def _track(session: Session, site: Site, row: Row) -> tuple[list[Point], Point] | None:
    """Return the line through its reports, and its closest point, which lies on that line."""
    start_s, closest_s, end_s = (row[name].timestamp() for name in ("start", "closest", "end"))
    points = load_track(
        session, site.id, row["mmsi"], day_of(start_s - MAX_GAP_S), day_of(end_s + MAX_GAP_S)
    )
    if not (len(points) and site.positions):
        return None
    origin = site.deployment_at(closest_s).position or site.positions[0]
    # Two vessels may share an MMSI, and then each has its own run.
    runs = [
        r for r in split_runs(points, origin) if r.time_s[0] - 1 <= closest_s <= r.time_s[-1] + 1
    ]
    if not runs:
        return None
    run = min(
        runs, key=lambda r: abs(abs(np.interp(closest_s, r.time_s, r.place_km)) - row["closest_km"])
    )
    reports_s = run.time_s[(start_s < run.time_s) & (run.time_s < end_s)]
    time_s = np.union1d(reports_s, [start_s, closest_s, end_s])
    line = _points(origin, np.interp(time_s, run.time_s, run.place_km))
    return line, line[time_s.searchsorted(closest_s)]


def _points(origin: Position, places_km: Any) -> list[Point]:
    lat, lon = origin.from_plane(places_km)
    return np.column_stack([lon, lat]).round(_PLACES).tolist()


def _line(points: list[Point]) -> dict[str, Any] | None:
    """RFC 7946 cuts a line in two at the antimeridian, or a map would draw it round the world."""
    if not points:
        return None
    parts = [[points[0]]]
    for (from_lon, from_lat), (lon, lat) in pairwise(points if points[1:] else points * 2):
        if abs(lon - from_lon) > 180:
            edge = math.copysign(180, from_lon)
            share = (edge - from_lon) / ((lon + 2 * edge - from_lon) or 1)
            cut_lat = round(from_lat + share * (lat - from_lat), _PLACES)
            parts[-1].append([edge, cut_lat])
            parts.append([[-edge, cut_lat]])
        parts[-1].append([lon, lat])
    if len(parts) == 1:
        return {"type": "LineString", "coordinates": parts[0]}
    return {"type": "MultiLineString", "coordinates": parts}


def _feature(geometry: dict[str, Any] | None, properties: Row) -> Feature:
    flat = {name: _flat(value) for name, value in properties.items()}
    return {"type": "Feature", "geometry": geometry, "properties": flat}


def _flat(value: object) -> object:
    match value:
        case float() if not math.isfinite(value):
            return None
        case datetime():
            return as_cell(value)
        case list():
            return ";".join(map(str, value))
    return value
