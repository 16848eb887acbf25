"""The columns and rows of an exported table."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from typing import Any

import numpy as np

from hullsong.audio.levels import EDGES_HZ, band_name, band_number
from hullsong.audio.sensitivity import full_scale_db
from hullsong.db import Session
from hullsong.db.embedding_store import active_model, load_embeddings
from hullsong.db.recording_store import highest_rate_hz
from hullsong.db.site_store import Deployment, Site, load_sites
from hullsong.db.tables import ModelRow
from hullsong.export.blade_rates import BladeRates
from hullsong.index.clips.labels import is_vessel
from hullsong.index.search.request import Search
from hullsong.records.results import Clip, Passage

_PAGE = 2_000
_CLIP_COLUMNS: dict[str, object] = {
    "clip_id": int, "path": str, "offset_s": float, "duration_s": float, "start": datetime,
    "site": str, "labels": list[str], "vessel_probability": float, "uncertainty": float,
    "mmsi": list[int], "caption": str, "shipping_level_dbfs": float, "channel": int,
    "labelled_by": str, "simulated": bool, "heard_as": list[str], "model_uncertainty": float,
    "needs_review": bool, "flags": list[str], "reviewer": str, "reviewed": datetime, "note": str,
    "level_unit": str, "broadband_db": float,
}  # fmt: skip
_HIT_COLUMNS = {"score": float, "matched_by": str, "run_start": datetime, "run_duration_s": float}
_DEPLOYMENT_COLUMNS = {
    "site_lat": float, "site_lon": float, "site_depth_m": float, "sensitivity_db": float,
    "sensitivity_curve": list[str],
}  # fmt: skip
_VESSEL_COLUMNS = {
    "vessel_type": list[str], "nearest_mmsi": int, "range_km": float, "speed_kn": float,
    "blade_rate_hz": float,
}  # fmt: skip
_PASSAGE_FIELDS = """
    site mmsi name type label length_m start closest end closest_km bearing_deg speed_kn course_deg
    clips clip_id simulated peak_level_db level_unit reviewed_as passage_id complete draught_m
    """.split()
_LEVEL_FIELDS = """
    usable reasons source_level_db radiated_noise_level_db excess_db source_depth_m fitted_angle_deg
    """.split()
Row = dict[str, Any]


@dataclass(frozen=True)
class Rows:
    """`columns` gives each one's Python type."""

    columns: dict[str, object]
    rows: Iterator[Row]


def of_passages(session: Session, passages: Iterable[Passage], blade_rates: BladeRates) -> Rows:
    # New columns go last, for programs that read them by their place.
    columns = _passage_columns(_PASSAGE_FIELDS) | _DEPLOYMENT_COLUMNS | {"blade_rate_hz": float}
    columns |= _passage_columns(_LEVEL_FIELDS) | {"site_water_depth_m": float, "seabed": str}
    columns |= {f"source_{name}_hz_db": float for name in _band_names(session)}
    sites = _sites_by_name(session)

    def row(passage: Passage) -> Row:
        cells = dict(passage) | _deployment(sites[passage.site], passage.closest)
        cells |= {f"source_{name}_hz_db": db for name, db in passage.source_bands_db.items()}
        return cells | {"blade_rate_hz": blade_rates.of_passage_hz(passage)}

    return Rows(columns, map(row, passages))


def of_clips(
    session: Session,
    clips: Iterable[Clip],
    search: Search | None,
    blade_rates: BladeRates,
    embeddings: bool,
) -> Rows:
    sites = _sites_by_name(session)
    bands = [f"band_{name}_hz_db" for name in _band_names(session)]
    # New columns go last, for programs that read them by their place.
    columns = _CLIP_COLUMNS | dict.fromkeys(bands, float) | (_HIT_COLUMNS if search else {})
    columns |= _DEPLOYMENT_COLUMNS | _VESSEL_COLUMNS | ({"query": str} if search else {})
    columns |= {"groups": list[str]} | ({"match_probability": float} if search else {})

    def row(clip: Clip) -> Row:
        cells = _clip(clip) | _deployment(sites[clip.site], clip.start) | _vessel(clip, search)
        if _has_vessel(clip):
            cells["blade_rate_hz"] = blade_rates.of_clip_hz(clip.clip_id)
        return cells | {"query": search and search.as_typed}

    if not (embeddings and (model := active_model(session))):
        return Rows(columns, map(row, clips))
    columns |= {"model": str, "embedding": list[float]}
    return Rows(columns, _with_vectors(session, model, map(row, clips)))


def _with_vectors(session: Session, model: ModelRow, rows: Iterator[Row]) -> Iterator[Row]:
    while page := list(islice(rows, _PAGE)):
        ids, halves = load_embeddings(session, model, [row["clip_id"] for row in page])
        vectors = dict(zip(ids.tolist(), halves.astype(np.float32), strict=True))
        for row in page:
            yield row | {"model": model.name, "embedding": vectors.get(row["clip_id"])}


def _passage_columns(fields: Iterable[str]) -> dict[str, object]:
    return {name: Passage.model_fields[name].annotation for name in fields}


def _band_names(session: Session) -> list[str]:
    """Of the bands that any recording reaches."""
    top_hz = highest_rate_hz(session) / 2
    return [band_name(number) for number, hz in enumerate(EDGES_HZ[1:]) if hz < top_hz]


def _sites_by_name(session: Session) -> dict[str, Site]:
    return {site.name: site for site in load_sites(session).values()}


def _deployment(site: Site, time: datetime | None) -> Row:
    return of_deployment(site.deployment_at(time.timestamp() if time else None))


def of_deployment(deployment: Deployment) -> Row:
    row: Row = dict.fromkeys(_DEPLOYMENT_COLUMNS) | {"site_depth_m": deployment.depth_m}
    row["site_water_depth_m"] = deployment.water_depth_m
    row["seabed"] = deployment.seabed
    if position := deployment.position:
        row |= {"site_lat": position.lat, "site_lon": position.lon}
    if curve := deployment.sensitivity:
        row["sensitivity_db"] = -round(full_scale_db(curve).item(band_number(1000)), 2)
        row["sensitivity_curve"] = [f"{hz:g}:{-db:g}" for hz, db in curve] if curve[1:] else []
    return row


def _vessel(clip: Clip, search: Search | None) -> Row:
    """The nearest vessel that meets the search's conditions, or else the nearest of all."""
    if not clip.vessels:
        return {}
    vessel = clip.vessels[search.nearest_asked_for(clip.clip_id) if search else 0]
    return {"nearest_mmsi": vessel.mmsi, "range_km": vessel.range_km, "speed_kn": vessel.speed_kn}


def _has_vessel(clip: Clip) -> bool:
    """Whales and fish have beats too."""
    return bool(clip.vessels) or any(map(is_vessel, clip.labels or ()))


def _clip(clip: Clip) -> Row:
    row = dict(clip) | {"mmsi": [vessel.mmsi for vessel in clip.vessels if vessel.mmsi]}
    row["vessel_type"] = [vessel.type or "" for vessel in clip.vessels if vessel.mmsi]
    if prediction := clip.prediction:
        row |= prediction.model_dump(include={"model_uncertainty", "needs_review"})
        row |= {"heard_as": prediction.labels, "groups": prediction.groups}
    if review := clip.review:
        row |= {"reviewer": review.reviewer, "reviewed": review.created, "note": review.note}
    row |= {"level_unit": clip.levels.unit, "broadband_db": clip.levels.broadband_db}
    row |= {f"band_{name}_hz_db": db for name, db in clip.levels.bands_db.items()}
    return row
