"""An archive of any number of days of unbroken 32 kHz recording, built once under build/.

Two simulated hours are really indexed, and a detector is taught on them. Their recordings, clips,
predictions, detections, hourly efforts and soundscapes are then repeated, with no audio behind
them. The rest is made up: each hour's levels are shifted by a few decibels; 100 passages a day
take a measured passage's rows, with other vessels, speeds and levels, and 40% are usable; and one
sound a day is unexplained. What a report never reads is not repeated: vectors, AIS tracks,
contacts, and each clip's own 1 s levels.
"""

import csv
import json
import shutil
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import numpy as np
from sqlalchemy import delete, insert, select, true

import hullsong
from benchmarks.made_up_traffic import FIRST_MMSI, FLEET, TYPES
from hullsong.acoustics.histograms import Histograms
from hullsong.acoustics.packing import STEP_DB
from hullsong.db import Session, detection_store, tables
from hullsong.db.outdated_store import COLUMN_BLOCK_IDS, mark_columns
from hullsong.index.derived.refresh import store_columns
from hullsong.index.detections import ALWAYS_READ_FROM, SHARE_READ
from hullsong.index.noise.soundscape import HOUR_S, Soundscape
from hullsong.index.store import Store

_SEED_H, _PASSAGES_A_DAY, _USABLE_SHARE = 2, 100, 0.4
_SEED_S, _MOST_SHIFT_STEPS = _SEED_H * HOUR_S, 20
_OTHER_VESSEL = "another vessel was too loud"


def repeated_archive(days: int) -> Path:
    folder = Path(f"build/report-{days}-days").absolute()
    if not (folder / "built").exists():
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(_seed_archive(), folder)
        store, repeats = Store(folder), days * 24 // _SEED_H
        with store.database.writing() as session:
            _repeat_clips(session, repeats)
            _repeat_hours(session, repeats)
            _make_up_ships(session, days)
            mark_columns(session, true())
        store_columns(store.database)
        store.close()
        (folder / "built").touch()
    return folder


def _seed_archive() -> Path:
    folder = Path("build/report-seed").absolute()
    if not (folder / "built").exists():
        shutil.rmtree(folder, ignore_errors=True)
        hullsong.simulate(folder, hours=_SEED_H, seed=1, rate_hz=32_000, duty_cycle=1, whale=True)
        site = json.loads((folder / "site.json").read_text())
        with hullsong.Archive(folder / "archive") as archive:
            archive.index(
                folder / "audio",
                ais=folder / "ais.nmea",
                at=(site["lat"], site["lon"]),
                site="Repeated Harbour",
                sensitivity=site["full_scale_db_re_1upa"],
                depth_m=site["depth_m"],
                water_depth_m=site["water_depth_m"],
                seabed="sand",
            )
            archive.teach("upcall", examples=_clips_with_calls(archive, folder / "calls.csv"))
            archive.presence("upcall")
        (folder / "built").touch()
    return folder / "archive"


def _clips_with_calls(archive: hullsong.Archive, calls: Path) -> list[int]:
    with calls.open() as file:
        clearest = sorted(csv.DictReader(file), key=lambda call: -float(call["level_db"]))[:5]
    clips = archive.search(sort="earliest", top=1000, clips=True).hits
    starts = [datetime.fromisoformat(call["start"]) for call in clearest]
    return [
        c.clip_id for c in clips if any(0 <= (s - c.start).total_seconds() < 30 for s in starts)
    ]


def _rows(session: Session, table: type) -> list[dict]:
    return [dict(row) for row in session.connection().execute(select(table)).mappings()]


def _repeat(session: Session, table: type, repeats: int, **steps: float) -> None:
    """In each repeat, the named columns grow by their steps."""
    if not (rows := _rows(session, table)):
        return
    for number in range(1, repeats):
        moved = [row | {k: row[k] + number * step for k, step in steps.items()} for row in rows]
        for row in moved if table is tables.RecordingRow else ():
            row["sha256"] = f"{row['id']:064}"
        session.connection().execute(insert(table), moved)


def _repeat_clips(session: Session, repeats: int) -> None:
    files, clips = len(_rows(session, tables.RecordingRow)), len(_rows(session, tables.ClipRow))
    _repeat(session, tables.RecordingRow, repeats, id=files, start_s=_SEED_S)
    _repeat(session, tables.ClipRow, repeats, id=clips, recording_id=files, start_s=_SEED_S)
    _repeat(session, tables.PredictionRow, repeats, clip_id=clips)
    (detector,) = _rows(session, tables.DetectorRow)
    scores = detection_store.load_scores(session, detector["id"])
    # A detector reads all of two hours, but only the likely clips of a long archive.
    least = min(np.quantile(scores["logit"], 1 - SHARE_READ, method="lower"), ALWAYS_READ_FROM)
    unread = scores["clip_id"][scores["logit"] < least].tolist()
    session.execute(delete(tables.DetectionRow).where(tables.DetectionRow.clip_id.in_(unread)))
    _repeat(session, tables.DetectionRow, repeats, clip_id=clips)
    scores = np.tile(scores, repeats)
    scores["clip_id"] += np.arange(repeats).repeat(clips) * clips
    cuts = np.flatnonzero(np.diff(scores["clip_id"] // COLUMN_BLOCK_IDS)) + 1
    for block in np.split(scores, cuts):
        detection_store.add_scores(session, detector["id"], block)


def _repeat_hours(session: Session, repeats: int) -> None:
    session.execute(delete(tables.SummaryRow).where(tables.SummaryRow.period_s != HOUR_S))
    _repeat(session, tables.SummaryRow, repeats, start_s=_SEED_S)
    _repeat(session, tables.LookoutRow, repeats, start_s=_SEED_S)
    stored = _rows(session, tables.SoundscapeRow)
    shifts = range(-_MOST_SHIFT_STEPS, _MOST_SHIFT_STEPS + 1)
    variants = [{s: _shifted(Soundscape.from_row(row), s).row() for s in shifts} for row in stored]
    random = np.random.default_rng(0)
    daily_steps = random.normal(0, 6, repeats * _SEED_H // 24 + 1)
    for number in range(1, repeats):
        for row, own in zip(stored, variants, strict=True):
            steps = daily_steps[number * _SEED_H // 24] + random.normal(0, 4)
            start_s = row["start_s"] + number * _SEED_S
            place = {"site_id": row["site_id"], "start_s": start_s, "end_s": start_s + HOUR_S}
            shifted = own[int(np.clip(steps, shifts[0], shifts[-1]))]
            session.connection().execute(insert(tables.SoundscapeRow), shifted | place)


def _shifted(hour: Soundscape, steps: int) -> Soundscape:
    return replace(
        hour,
        energy=hour.energy * 10 ** (steps * STEP_DB / 10),
        histograms=Histograms(hour.histograms.first_step + steps, hour.histograms.counts),
        densities_db=hour.densities_db + steps * STEP_DB,
    )


def _make_up_ships(session: Session, days: int) -> None:
    level = max(_rows(session, tables.SourceLevelRow), key=lambda row: len(row["source_bands_db"]))
    passages = {row["id"]: row for row in _rows(session, tables.PassageRow)}
    passage, first_s = passages[level["passage_id"]], _rows(session, tables.ClipRow)[0]["start_s"]
    random, count = np.random.default_rng(0), days * _PASSAGES_A_DAY
    for id_, at_s in enumerate(
        first_s + np.arange(count) * days * 86_400 / count, max(passages) + 1
    ):
        number, speed_kn = int(random.integers(FLEET)), round(random.uniform(8, 20), 1)
        own = {name: passage[name] - passage["closest_s"] + at_s for name in ("start_s", "end_s")}
        own |= {"id": id_, "closest_s": at_s, "mmsi": FIRST_MMSI + number, "speed_kn": speed_kn}
        own |= {"name": f"HULL {number}", "type": TYPES[number % len(TYPES)]}
        own["length_m"] = 20 + number % 280
        session.connection().execute(insert(tables.PassageRow), passage | own)
        shift_db = float(random.normal(30 * np.log10(speed_kn / 14) - number % len(TYPES), 3))
        is_usable = bool(random.random() < _USABLE_SHARE)
        own = {"passage_id": id_, "usable": is_usable, "reasons": [_OTHER_VESSEL][is_usable:]}
        for name in ("source_level_db", "radiated_noise_level_db", "excess_db"):
            own[name] = round(level[name] + shift_db, 2)
        own["source_bands_db"] = {
            band: round(level_db + shift_db, 2)
            for band, level_db in level["source_bands_db"].items()
        }
        session.connection().execute(insert(tables.SourceLevelRow), level | own)
    for peak_s in first_s + 86_400 * (np.arange(days) + random.uniform(0.1, 0.9, days)):
        sound = {"peak_s": peak_s, "start_s": peak_s - 300, "end_s": peak_s + 300}
        sound |= {"level_db": 115, "excess_db": random.uniform(6, 20)}
        session.execute(insert(tables.UnexplainedRow), {"site_id": passage["site_id"], **sound})
