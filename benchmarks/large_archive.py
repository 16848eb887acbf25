"""An archive of any number of clips, built once under build/, with no audio behind it.

It is one site recorded without a break, in files of an hour. Its vectors are from many_vectors.
Every clip has the levels, prediction and trunk state of one real clip, so that the rows are of the
true size. Vessels pass for 10 to 40 minutes, on about two fifths of the clips.
"""

import shutil
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
from sqlalchemy import insert, select
from sqlalchemy.orm import Session

from benchmarks.many_vectors import made_up_vectors
from benchmarks.nine_kinds import sample_audio
from hullsong import Archive
from hullsong.db import tables
from hullsong.db.embedding_store import active_model, delete_recordings, store_embeddings
from hullsong.index.store import Store
from hullsong.progress import quietly

START = datetime(2024, 1, 1, tzinfo=UTC)
CLIP_S, CLIPS_A_FILE = 30, 120
# The template clip took id 1.
FIRST_ID = 2
_FLEET, _FIRST_MMSI = 3_000, 257_000_000
_TYPES = ("tanker", "cargo", "passenger", "tug")
RARE_MMSI = _FIRST_MMSI + _FLEET + 1


def traffic(count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each clip, an MMSI or 0, a range and a speed. RARE_MMSI is on one clip in 10,000."""
    random = np.random.default_rng(1)
    mmsi, range_km, speed_kn = np.zeros(count, int), np.zeros(count), np.zeros(count)
    first = 0
    while (first := first + random.integers(0, 150)) < count - 80:
        along = np.linspace(-1, 1, random.integers(20, 81))
        here, closest_km = slice(first, first := first + len(along)), random.uniform(0.2, 4)
        mmsi[here], speed_kn[here] = _FIRST_MMSI + random.integers(_FLEET), random.uniform(6, 20)
        range_km[here] = np.hypot(closest_km, along * np.sqrt(25 - closest_km**2))
    mmsi[mmsi.nonzero()[0][:: (mmsi > 0).sum() * 10_000 // count + 1]] = RARE_MMSI
    return mmsi, range_km, speed_kn


def is_tanker(mmsi: np.ndarray) -> np.ndarray:
    return (mmsi > 0) & (mmsi % len(_TYPES) == _TYPES.index("tanker"))


def large_archive(count: int) -> Path:
    folder = Path(f"build/archive-{count}").absolute()
    if not (folder / "built").exists():
        shutil.rmtree(folder, ignore_errors=True)
        with Archive(folder, database="") as archive:
            archive.index(
                sample_audio() / "deepship/Tanker/10.flac", site="Haro", at=(48.5, -123.2)
            )
        _fill(Store(folder), count)
        (folder / "built").touch()
    return folder


def _fill(store: Store, count: int) -> None:
    with store.database.writing() as session:
        templates = {
            table: dict(session.execute(select(table.__table__)).mappings().first())
            for table in (
                tables.RecordingRow,
                tables.ClipRow,
                tables.PredictionRow,
                tables.TrunkStateRow,
            )
        }
        delete_recordings(session, [templates[tables.RecordingRow]["id"]])
        fleet = [
            {"mmsi": n, "name": f"HULL {n % 10_000}X", "type": _TYPES[n % 4], "simulated": True}
            for n in range(_FIRST_MMSI, RARE_MMSI + 1)
        ]
        session.execute(insert(tables.VesselRow), fleet)
    done, passing = 0, traffic(count)
    for vectors in made_up_vectors(count):
        numbers = range(done, done := done + len(vectors))
        with store.database.writing() as session:
            _add_rows(session, templates, numbers, *passing)
            ids = [FIRST_ID + n for n in numbers]
            store_embeddings(session, active_model(session).id, ids, vectors)
    store.refresh_vectors(quietly)
    store.close()


def _add_rows(
    session: Session,
    templates: dict[Any, dict[str, Any]],
    numbers: range,
    mmsi: np.ndarray,
    range_km: np.ndarray,
    speed_kn: np.ndarray,
) -> None:
    def add(table: Any, rows: list[dict[str, Any]]) -> None:
        session.execute(insert(table.__table__), [templates.get(table, {}) | row for row in rows])

    files = [
        {
            "id": FIRST_ID + n // CLIPS_A_FILE,
            "path": f"/made-up/{n // CLIPS_A_FILE:05}.flac",
            "sha256": f"{n:064}",
            "duration_s": CLIP_S * CLIPS_A_FILE,
            "start_s": START.timestamp() + CLIP_S * n,
            "simulated": True,
        }
        for n in numbers[::CLIPS_A_FILE]
    ]
    clips = [
        {
            "id": FIRST_ID + n,
            "recording_id": FIRST_ID + n // CLIPS_A_FILE,
            "offset_s": CLIP_S * (n % CLIPS_A_FILE),
            "duration_s": CLIP_S,
            "start_s": START.timestamp() + CLIP_S * n,
            "vessel_count": int(mmsi[n] > 0),
        }
        for n in numbers
    ]
    contacts = [
        {
            "clip_id": FIRST_ID + n,
            "mmsi": int(mmsi[n]),
            "range_km": range_km[n],
            "speed_kn": speed_kn[n],
        }
        for n in numbers
        if mmsi[n]
    ]
    add(tables.RecordingRow, files)
    add(tables.ClipRow, clips)
    add(tables.ContactRow, contacts)
    for table in (tables.PredictionRow, tables.TrunkStateRow):
        add(table, [{"clip_id": clip["id"]} for clip in clips])
