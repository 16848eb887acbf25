"""Read a manifest: a CSV table of files and labels, which may have Oceanship's AIS fields."""

import os
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from hullsong.ais.geodesy import Position
from hullsong.ais.tracks import MAX_GAP_S, MOORED_KN
from hullsong.audio.clock import Clock
from hullsong.audio.discovery import AUDIO_SUFFIXES
from hullsong.datasets.examples import Subject
from hullsong.datasets.readers.listing import Entry, Listing, share_warning
from hullsong.datasets.readers.manifest_table import read_table
from hullsong.errors import HullsongError
from hullsong.paths import real_path
from hullsong.taxonomy.sounds import lineage
from hullsong.taxonomy.vessels import type_from_text


def read_manifest(path: Path) -> Listing:
    try:
        table = read_table(path)
    except HullsongError as error:
        raise HullsongError(f"Cannot use the manifest {path}: {error}.") from error
    is_labelled = table["path"].notna() & (table["label"].notna() | table["kind"].notna())
    rows = table[is_labelled].astype(object).where(table.notna(), None).itertuples()
    entries = [entry for row in rows for entry in _entries(row, path.parent)]
    warnings = share_warning(
        int((~is_labelled).sum()), len(table), "rows lack a path or a label, and were left out"
    )
    return Listing(
        path.stem if path.stem.lower() != "manifest" else path.parent.name,
        entries,
        warnings + _ais_warnings(table[is_labelled]),
    )


def _entries(row: Any, folder: Path) -> Iterator[Entry]:
    path = _audio_for(folder, row.path)
    for label in (row.label or row.kind).split(";"):
        subject = Subject.called(
            label,
            vessel=row.vessel,
            speed_kn=row.speed_kn,
            range_km=row.range_km,
        )
        if row.kind:
            # The kind is the class, and the label refines it if it is a case of that kind.
            kind = Subject.called(row.kind)
            subject = replace(
                subject,
                label=kind.label,
                name=subject.name if kind.name in lineage(subject.name) else kind.name,
            )
        elif row.ais_time is not None or _is_tensor(row.path):
            # All of Oceanship's labels are vessel types, even "Spare".
            vessel_type = type_from_text(label) or "other"
            subject = replace(subject, label=vessel_type, name=vessel_type)
        yield Entry(
            path,
            subject,
            start=None if row.start is None else datetime.fromtimestamp(row.start, UTC),
            site=row.site,
            recording=row.recording,
            given_split=row.split,
            is_sure=(row.label_basis or "").lower() != "inferred",
            vessel_position=Position(row.lat, row.lon) if row.has_fix else None,
            course_deg=row.course_deg,
        )


def _audio_for(folder: Path, listed: str) -> Path:
    """Find the audio file that a row names, trying each way to spell its path.

    If no such file exists, return the plainest spelling, which is later reported as missing.
    """
    listed = listed.replace("\\", "/")
    # A name that came from macOS has its accents apart from their letters.
    names = dict.fromkeys([listed, normalize("NFC", listed), normalize("NFD", listed)])
    paths = [real_path((folder / name).parent) / Path(name).name for name in names]
    if _is_tensor(listed):
        endings = dict.fromkeys([".wav", *sorted(AUDIO_SUFFIXES)])
        endings |= dict.fromkeys(map(str.upper, endings))
        spellings = [f"{str(path)[:-3]}{ending}" for path in paths for ending in endings]
        return Path(next(filter(os.path.isfile, spellings), spellings[0]))
    return next(filter(os.path.isfile, paths), paths[0])


def _is_tensor(listed: str) -> bool:
    """Whether a row names a tensor, as Oceanship's do. We read audio of the same stem instead."""
    return listed.lower().endswith(".pt")


def _ais_warnings(table: pd.DataFrame) -> list[str]:
    warnings, total = [], len(table)
    if table["lat"].notna().any():
        warnings += share_warning(
            int((~table["has_fix"]).sum()), total, "rows have no known position"
        )
    moored = int((table["speed_kn"] <= MOORED_KN).sum())
    warnings += share_warning(
        moored, total, f"rows are of stationary vessels, at {MOORED_KN:g} knot or less"
    )
    if table["ais_time"].notna().any():
        clock = Clock()
        named = (clock.read_start(Path(path).name) for path in table["path"])
        named_s = pd.Series(
            [clock.localise(t).timestamp() if t else np.nan for t in named], table.index
        )
        apart_s = (table["start"].fillna(named_s) - table["ais_time"]).abs()
        hours = apart_s.median() / 3600
        what = f"rows have AIS from another time than the clip's (a median of {hours:.1f} h apart)"
        warnings += share_warning(int((apart_s > MAX_GAP_S).sum()), total, what)
    return warnings
