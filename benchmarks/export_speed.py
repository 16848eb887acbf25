"""Time an export of spectra, and searches by source level, on unbroken 32 kHz recording.

    python -m benchmarks.export_speed spectra|search DAYS

Twelve minutes of noise, in which one ship passes, are really indexed, and their rows are repeated.
The passages' levels are made up. `search` does not repeat the spectra, and neither has vectors.
"""

import resource
import statistics
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import soundfile
from sqlalchemy import insert, select, true

import hullsong
from benchmarks.measuring import measure
from hullsong.db import Session, tables
from hullsong.db.outdated_store import mark_columns
from hullsong.index.derived.refresh import store_columns
from hullsong.index.store import Store

_RATE_HZ, _SEED_MIN, _CLIPS, _FLEET, _MMSI = 32_000, 12, 24, 3_000, 257_000_000
_SENTENCES = (
    "tankers faster than 5 knots",
    "ships with source level above 185 dB",
    "source level above 160 dB at 63 Hz",
    "how many tankers were more than 15 dB above their class",
)


def _index_seed(folder: Path) -> None:
    audio, log = folder / "a_20240101_000000.wav", folder / "ais.csv"
    soundfile.write(
        audio, np.random.default_rng(0).normal(0, 0.05, _SEED_MIN * 60 * _RATE_HZ), _RATE_HZ
    )
    reports = (f"{_MMSI},2024-01-01T00:{m:02}:00,0.01,{(m - 6) / 300},12,90,80" for m in range(12))
    log.write_text("\n".join(["MMSI,BaseDateTime,LAT,LON,SOG,COG,VesselType", *reports]))
    with hullsong.Archive(folder / "archive") as archive:
        known = {"sensitivity": -170, "depth_m": 70, "water_depth_m": 80}
        archive.index(audio, ais=log, at=(0.001, 0), model="tiny", **known)


def _repeat(session: Session, table: type, repeats: int, change) -> None:
    rows = [dict(row) for row in session.connection().execute(select(table)).mappings()]
    for first in range(1, repeats, 1000):
        numbers = range(first, min(first + 1000, repeats))
        moved = [row | change(row, number) for number in numbers for row in rows]
        session.connection().execute(insert(table), moved)


def _shifted(row: dict, number: int) -> dict:
    """A repeat has later times, later clips and another vessel."""
    steps = dict.fromkeys(("start_s", "closest_s", "end_s"), 60 * _SEED_MIN)
    steps |= {"clip_id": _CLIPS, "recording_id": 1, "passage_id": 1}
    steps["id"] = _CLIPS if "recording_id" in row else 1
    new = {name: row[name] + number * step for name, step in steps.items() if name in row}
    made = {"mmsi": _MMSI + number % _FLEET, "sha256": f"{number:064}"}
    made["clip_ids"] = [each + number * _CLIPS for each in row.get("clip_ids", ())]
    return new | {name: value for name, value in made.items() if name in row}


def _made_up_levels(row: dict, number: int) -> dict:
    excess_db = np.random.default_rng(number).normal(0, 6)
    bands_db = {str(hz): 160 + excess_db for hz in range(50, 75)}
    levels = {"source_level_db": 180 + excess_db, "excess_db": excess_db}
    levels |= {"source_bands_db": bands_db, "excess_bands_db": bands_db}
    return _shifted(row, number) | levels | {"usable": number % 5 < 2}


def build(folder: Path, days: int, with_spectra: bool) -> Path:
    _index_seed(folder)
    store, repeats = Store(folder / "archive"), days * 24 * 60 // _SEED_MIN
    repeated = [tables.RecordingRow, tables.ClipRow]
    repeated += [tables.ClipLevelsRow] if with_spectra else [tables.ContactRow, tables.PassageRow]
    with store.database.writing() as session:
        _repeat(session, tables.VesselRow, _FLEET, _shifted)
        for table in repeated:
            _repeat(session, table, repeats, _shifted)
        if not with_spectra:
            _repeat(session, tables.SourceLevelRow, repeats, _made_up_levels)
            mark_columns(session, true())
    store_columns(store.database)
    store.close()
    return store.folder


def time_spectra(archive: Path) -> None:
    wall_s, peak_gb = measure("export", archive / "a.nc", "--archive", archive)
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(f"{wall_s:.1f} s, {usage.ru_utime + usage.ru_stime:.1f} s of CPU, {peak_gb:.2f} GB")


def time_searches(folder: Path) -> None:
    with hullsong.Archive(folder) as archive:
        print(f"{archive.status().clips:,} clips")
        for sentence in _SENTENCES:
            times_s = []
            for _ in range(4):
                began_s = time.process_time()
                archive.search(sentence)
                times_s.append(time.process_time() - began_s)
            first_s, later_s = times_s[0], statistics.median(times_s[1:])
            print(f"{sentence}: {first_s:.2f} s of CPU, then {later_s:.2f} s")


if __name__ == "__main__":
    what, days = sys.argv[1:]
    with TemporaryDirectory() as scratch:
        built = build(Path(scratch), int(days), with_spectra=what == "spectra")
        (time_spectra if what == "spectra" else time_searches)(built)
