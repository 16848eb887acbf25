"""CPU time of the views of a whole archive, at a million clips or at the number given.

The archive is made up, and has neither audio nor vectors: one site, recorded without a break, with
a passage every 50 minutes. Four ferries make a third of them. It is built once, under build/.
"""

import shutil
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sqlalchemy import insert, select, update
from sqlalchemy.orm import Session

from hullsong import Archive
from hullsong.ais.geodesy import KM_PER_S_PER_KNOT, Position
from hullsong.db import tables
from hullsong.db.ais_store import DAY_S, store_tracks
from hullsong.db.embedding_store import delete_recordings
from hullsong.db.prediction_store import activate_classifier, register_classifier
from hullsong.index.store import Store
from hullsong.records.results import to_time
from hullsong.taxonomy.vessels import CLASSES, label_of
from tests.making import HERE, noise, write

START_S, CLIP_S, CLIPS_A_PASSAGE = 1_704_067_200, 30, 100
_FLEET, _FERRIES, _FIRST_MMSI = 3_000, 4, 257_000_000
_TYPES = ("passenger", "tanker", "cargo", "tug")
_SPEED_KN, _NEAR_KM, _REPORT_S = 12, 4, 10


def build(folder: Path, count: int) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    with Archive(folder, database="") as archive:
        sample = write(folder / "sample.wav", noise(2, rate_hz=32_000), rate_hz=32_000)
        archive.index(sample, site="Haro", at=HERE, model="tiny")
    random = np.random.default_rng(0)
    with Store(folder).database.writing() as session:
        recording, clip = (
            dict(session.execute(select(table.__table__)).mappings().one())
            for table in (tables.RecordingRow, tables.ClipRow)
        )
        delete_recordings(session, [recording["id"]])
        session.execute(update(tables.SiteRow).values(ais_kept_km=8))
        classifier_id = register_classifier(session, "made-up", "made-up", list(CLASSES))
        activate_classifier(session, classifier_id)
        fleet = [
            {"mmsi": _FIRST_MMSI + n, "type": _TYPES[n % 4], "simulated": True}
            for n in range(_FLEET)
        ]
        session.execute(insert(tables.VesselRow), fleet)
        for number in range(count // CLIPS_A_PASSAGE):
            vessel = fleet[random.integers(_FLEET if number % 3 else _FERRIES)]
            _add_passage(session, number, vessel, recording, clip, classifier_id, random)
    (folder / "built").touch()


def _add_passage(
    session: Session,
    number: int,
    vessel: dict,
    recording: dict,
    clip: dict,
    classifier_id: int,
    random: np.random.Generator,
) -> None:
    """With a recording of its own. One in 50 has AIS off, and one in 50 sounds unlike its type."""
    length_s, abeam_km = CLIP_S * CLIPS_A_PASSAGE, random.uniform(0.2, 3)
    first_s, first_id = START_S + number * length_s, 2 + number * CLIPS_A_PASSAGE

    def place_km(offset_s: np.ndarray) -> np.ndarray:
        return (offset_s - length_s / 2) * _SPEED_KN * KM_PER_S_PER_KNOT + 1j * abeam_km

    reports_s, has_ais = np.arange(0.0, length_s, _REPORT_S), number % 50 != 7
    track = np.broadcast_arrays(
        first_s + reports_s, *Position(*HERE).from_plane(place_km(reports_s)), _SPEED_KN, 90
    )
    tracks = {vessel["mmsi"]: np.column_stack(track)} if has_ais else {}
    store_tracks(session, recording["site_id"], tracks, first_s + reports_s[::6])
    file = {"id": 2 + number, "path": f"/made-up/{number}.flac", "sha256": f"{number:064}"}
    file |= {"duration_s": length_s, "start_s": first_s, "simulated": True}
    rows: dict = {tables.RecordingRow: [recording | file], tables.ClipRow: []}
    rows |= {tables.ContactRow: [], tables.PredictionRow: []}
    heard_as = "small craft" if number % 50 == 9 else label_of(vessel["type"])
    for n, range_km in enumerate(abs(place_km(CLIP_S * (np.arange(CLIPS_A_PASSAGE) + 0.5)))):
        is_near, clip_id = bool(range_km < _NEAR_KM), first_id + n
        rows[tables.ClipRow].append(
            clip
            | {"id": clip_id, "recording_id": file["id"], "vessel_count": int(is_near and has_ais)}
            | {"offset_s": CLIP_S * n, "duration_s": CLIP_S, "start_s": first_s + CLIP_S * n}
        )
        if is_near and has_ais:
            contact = {"clip_id": clip_id, "mmsi": vessel["mmsi"], "range_km": range_km}
            rows[tables.ContactRow].append(contact)
        label = "tug or fishing" if random.random() < 0.05 else heard_as
        warnings = [
            part + of for part in ("", "data_", "model_") for of in ("uncertainty", "variance")
        ]
        rows[tables.PredictionRow].append(
            {"clip_id": clip_id, "classifier_id": classifier_id, "needs_review": False, "flags": []}
            | {"labels": [label if is_near else "no ship"], "vessel_probability": 0.9 * is_near}
            | {"probabilities": dict.fromkeys(CLASSES, 0.2), **dict.fromkeys(warnings, 0.1)}
        )
    for table, each in rows.items():
        if each:
            session.execute(insert(table.__table__), each)


def main(clips: str = "1000000") -> None:
    folder = Path(f"build/traffic-{clips}")
    if not (folder / "built").exists():
        build(folder, int(clips))
    week = {"after": to_time(START_S), "before": to_time(START_S + 7 * DAY_S)}
    with Archive(folder, database="") as archive, TemporaryDirectory() as scratch:
        calls = {
            "Overview of it all": lambda: archive.overview().passages,
            "Its levels alone": lambda: archive.overview(passages=False).columns,
            "Overview of a week": lambda: archive.overview(**week).passages,
            "Findings": lambda: (found := archive.findings()).without_ais + found.disagreements,
            "A ferry's clip in detail": lambda: archive.passages(clip_id=2 + CLIPS_A_PASSAGE // 2),
            "Export of passages": lambda: range(archive.export(Path(scratch, "a"), passages=True)),
            "Status": lambda: archive.status().sites,
        }
        for name, call in calls.items():
            began_s = time.process_time()
            count = len(call())
            print(f"{name}: {time.process_time() - began_s:.2f} s, {count:,} listed", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
