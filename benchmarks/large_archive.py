"""A made-up archive of any number of clips, built once and kept, with no audio behind it.

Three sites record for part of every hour, in files of up to half an hour. Each has its own
traffic, and the first changes its hydrophone halfway. A clip's levels and prediction follow the
nearest vessel, with noise, and its trunk output is from many_vectors. One clip in 500 is reviewed.
With no audio to measure, each passage's source levels are drawn at random, and 40% are usable. The
join to AIS, and all else that is derived, is the product's own work.
"""

import shutil
from bisect import bisect
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import chain, groupby
from pathlib import Path

import numpy as np
from sqlalchemy import insert

from benchmarks.made_up_traffic import FERRIES, FIRST_MMSI, Voyage, made_up_voyages, store_traffic
from benchmarks.many_vectors import made_up_states, projected
from benchmarks.real_sounds import WORK
from hullsong.ais.geodesy import Position
from hullsong.audio.levels import band_name, shipping_level_db
from hullsong.clapp.catalogue import STARTER
from hullsong.db import Session, clip_store, noise_store, passage_store, prediction_store
from hullsong.db.embedding_store import store_embeddings
from hullsong.db.outdated_store import mark_clips, mark_passages
from hullsong.db.site_store import Deployment, Site, store_site
from hullsong.db.state_store import store_states
from hullsong.db.tables import ClipRow, RecordingRow, SourceLevelRow
from hullsong.index.clips.levels import packed_levels
from hullsong.index.clips.reviews import NewReview, add_review
from hullsong.index.ingest.models import Embedder, Labeller
from hullsong.index.noise.reasons import OTHER_VESSEL
from hullsong.index.store import Store
from hullsong.progress import quietly
from hullsong.taxonomy.vessels import CLASSES, NO_SHIP, SMALL_CRAFT, label_of

__all__ = ["FERRIES", "FIRST_ID", "FIRST_MMSI", "START", "YEAR_H", "large_archive"]

START = datetime(2024, 1, 1, tzinfo=UTC)
CLIP_S, YEAR_H, FIRST_ID = 30, 8_784, 1
_RATE_HZ, _BANDS, _CLIPS_A_FILE = 32_000, 33, 60
_SOUNDS = ("humpback song", "rain", "killer whale", "tug", "tanker", NO_SHIP)


@dataclass(frozen=True)
class _Place:
    name: str
    at: Position
    share_of_clips: float
    passage_every_s: float


_PLACES = (
    _Place("Haro", Position(48.5, -123.2), 0.6, 3_000),
    _Place("Sooke", Position(48.3, -123.7), 0.25, 7_200),
    _Place("Tofino", Position(49.1, -126.0), 0.15, 14_400),
)


def large_archive(count: int, hours: int = YEAR_H) -> Path:
    folder = (WORK / f"archive-{count}-clips-{hours}-hours").absolute()
    if not (folder / "built").exists():
        shutil.rmtree(folder, ignore_errors=True)
        (store := Store(folder)).make_folder()
        store.create()
        _fill(store, count, hours)
        add_source_levels(store)
        store.refresh_vectors(quietly)
        store.close()
        (folder / "built").touch()
    return folder


def _fill(store: Store, count: int, hours: int) -> None:
    embedder = Embedder(store, STARTER)
    stored = store.classifier_for(None, embedder.model)
    model_id, trunk = embedder.register().id, embedder.model.encoder().trunk_identity
    Labeller(store.database, stored)
    span_s = START.timestamp(), START.timestamp() + 3600 * hours
    voyages = {}
    for seed, place in enumerate(_PLACES):
        with store.writing() as session:
            site = store_site(session, _site(place, np.mean(span_s)))
            voyages[site.id] = made_up_voyages(*span_s, place.passage_every_s, seed)
            store_traffic(session, site.id, place.at, voyages[site.id], span_s)
    random, files = np.random.default_rng(0), enumerate(_files(count, hours), 1)
    for _, fortnight in groupby(files, lambda pair: pair[1][1] // (14 * 86_400)):
        with store.writing() as session:
            _add_files(session, [_file(id_, *file, voyages, random) for id_, file in fortnight])
    unused_ids = iter(range(FIRST_ID, FIRST_ID + count))
    for states in made_up_states(count):
        ids = [next(unused_ids) for _ in states]
        with store.database.writing() as session:
            store_embeddings(session, model_id, ids, projected(states))
            store_states(session, trunk, dict(zip(ids, states, strict=True)))
    with store.writing() as session:
        for number, clip_id in enumerate(random.choice(count, count // 500, replace=False)):
            words = _SOUNDS[number % len(_SOUNDS)]
            present = number % 5 > 0 or words == NO_SHIP
            part = (None, 4.0, (100.0, 900.0)) if number % 7 == 0 else (None, None, None)
            clip_ids = [FIRST_ID + int(clip_id)]
            add_review(session, NewReview(clip_ids, [words], present, "made-up", "", *part))


def add_source_levels(store: Store) -> None:
    random, bands = np.random.default_rng(0), list(map(band_name, range(_BANDS - 1)))
    with store.database.writing() as session:
        rows = []
        for passage in passage_store.load_passages(session):
            excess_db, is_usable = round(random.normal(0, 5), 2), bool(random.random() < 0.4)
            level_db = round(178 + 30 * np.log10(passage["speed_kn"] / 14) + excess_db, 2)
            by_band_db = (level_db - 10 - 0.5 * np.arange(len(bands))).round(2).tolist()
            rows.append(
                {"passage_id": passage["id"], "usable": is_usable, "excess_db": excess_db}
                | {"reasons": [] if is_usable else [OTHER_VESSEL], "source_level_db": level_db}
                | {"radiated_noise_level_db": level_db - 3}
                | {"source_bands_db": dict(zip(bands, by_band_db, strict=True))}
                | {"excess_bands_db": dict.fromkeys(bands, excess_db)}
            )
        noise_store.add_rows(session, SourceLevelRow, rows)
        mark_passages(session)


def _site(place: _Place, halfway_s: float) -> Site:
    starts_s = [Deployment().start_s, *([halfway_s] if place is _PLACES[0] else [])]
    deployments = tuple(
        Deployment(start_s, position=place.at, sensitivity=[[1000, 170 - 5 * n]], ais_kept_km=10)
        for n, start_s in enumerate(starts_s)
    )
    return Site(place.name, deployments=deployments)


def _files(count: int, hours: int) -> Iterator[tuple[int, float, int]]:
    """Yield each file's site id, start and number of clips, in order of time."""
    shares = np.tile([place.share_of_clips for place in _PLACES], hours)
    counts = np.diff(np.round(count * np.cumsum(shares) / shares.sum()), prepend=0).astype(int)
    for number, clips in enumerate(counts.tolist()):
        hour, place = divmod(number, len(_PLACES))
        for first in range(0, clips, _CLIPS_A_FILE):
            start_s = START.timestamp() + 3600 * hour + CLIP_S * first
            yield 1 + place, start_s, min(_CLIPS_A_FILE, clips - first)


def _add_files(session: Session, files: list[tuple[dict, list[dict], list[dict]]]) -> None:
    """In bulk, which is much quicker than a file at a time."""
    recordings, clips, predictions = zip(*files, strict=True)
    session.connection().execute(insert(RecordingRow), list(recordings))
    session.connection().execute(insert(ClipRow), list(chain(*clips)))
    added = ClipRow.recording_id.between(recordings[0]["id"], recordings[-1]["id"])
    mark_clips(session, added, needs_join=True)
    by_id = dict(zip(clip_store.load_clip_ids(session, added), chain(*predictions), strict=True))
    classifier_id = prediction_store.active_classifier(session).id
    prediction_store.store_predictions(session, classifier_id, by_id)


def _file(
    recording_id: int,
    site_id: int,
    start_s: float,
    count: int,
    voyages: dict[int, list[Voyage]],
    random: np.random.Generator,
) -> tuple[dict, list[dict], list[dict]]:
    """Return the rows of a recording, of its clips and of their predictions."""
    name = f"{site_id}-{start_s:.0f}"
    recording = {"id": recording_id, "site_id": site_id, "path": f"/made-up/{name}.flac"}
    recording |= {"sha256": name.rjust(64, "0"), "start_s": start_s, "duration_s": CLIP_S * count}
    recording |= {"rate_hz": _RATE_HZ, "simulated": True, "channel": 1, "clip_s": CLIP_S}
    recording |= {"skip_s": 0, "zone": "UTC", "shift_s": 0, "utc_offset_s": 0}
    offsets_s = CLIP_S * np.arange(count, dtype=float)
    range_km, labels = _nearest(voyages[site_id], start_s + offsets_s + CLIP_S / 2)
    levels_dbfs = -75 - 0.5 * np.arange(_BANDS) + random.normal(0, 2, (count, _BANDS))
    levels_dbfs += (random.normal(0, 3) + 20 * np.log10(12 / range_km))[:, None]
    clips = [
        {"offset_s": offset_s, "duration_s": CLIP_S, "start_s": start_s + offset_s}
        | {"shipping_level_dbfs": shipping_level_db(levels), "band_levels": packed_levels(levels)}
        | {"recording_id": recording_id, "flags": ["clipped"] if km < 0.3 else []}
        for offset_s, levels, km in zip(offsets_s.tolist(), levels_dbfs, range_km, strict=True)
    ]
    vessel = 1 / (1 + np.exp(range_km - 4.5 + random.normal(0, 0.7, count)))
    predictions = map(_prediction, vessel.round(4).tolist(), labels, random.random(count).tolist())
    return recording, clips, list(predictions)


def _nearest(voyages: list[Voyage], time_s: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """At each time, the range of the nearest vessel, up to 12 km, and what it sounds like."""
    range_km, labels = np.full(len(time_s), 12.0), np.full(len(time_s), SMALL_CRAFT, object)
    first, end = (bisect(voyages, time_s[0] + s, key=lambda v: v.closest_s) for s in (-3600, 5400))
    for each in voyages[first:end]:
        own_km = np.abs(each.place_km(time_s))
        labels[own_km < range_km] = SMALL_CRAFT if each.is_disguised else label_of(each.type)
        range_km = np.minimum(range_km, own_km)
    return range_km, labels


def _prediction(vessel: float, label: str, luck: float) -> dict[str, object]:
    uncertainty = round(4 * vessel * (1 - vessel), 4)
    probabilities = dict.fromkeys(CLASSES, round(0.1 * vessel, 4))
    label = CLASSES[int(luck * 80)] if luck < 0.05 else label
    return {
        "labels": [label if vessel > 0.5 else NO_SHIP],
        "probabilities": probabilities | {label: round(0.7 * vessel, 4), NO_SHIP: 1 - vessel},
        "vessel_probability": vessel,
        "needs_review": uncertainty > 0.9,
        **dict.fromkeys(("uncertainty", "data_uncertainty"), uncertainty),
        **dict.fromkeys(("variance", "data_variance"), uncertainty / 4),
        **dict.fromkeys(("model_uncertainty", "model_variance"), 0.0003),
    }
