"""A CSV table of files and labels. Oceanship's tables are such, with AIS fields."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hullsong.ais.dates import infer_date_order, parse_times
from hullsong.ais.geodesy import Position
from hullsong.ais.reading import DateOrder
from hullsong.ais.tracks import MAX_GAP_S, MOORED_KN
from hullsong.ais.vessels import type_from_text
from hullsong.audio.clock import Clock
from hullsong.audio.discovery import AUDIO_SUFFIXES
from hullsong.datasets.examples import Subject
from hullsong.datasets.readers.listing import Entry, Listing, share_doubt
from hullsong.datasets.sound_names import lineage
from hullsong.errors import HullsongError
from hullsong.headers import find_header, match_columns

_USUAL_NAMES = {
    "path": "path wavpath file filename filepath audio",
    "label": "label class labels type",
    "kind": "kind",
    "label_basis": "labelbasis",
    "vessel": "mmsi vessel vesselname",
    "site": "site",
    "recording": "recording",
    "split": "split",
    "start": "start starttime datetime time date",
    "speed_kn": "speedkn sog speed",
    "course_deg": "coursedeg cog",
    "range_km": "rangekm",
    "lon": "x lon longitude",
    "lat": "y lat latitude",
    "ais_time": "aistimestamp",
}
_UNKNOWN_KN, _UNKNOWN_COURSE_DEG = 102.25, 360


def read_manifest(path: Path) -> Listing:
    try:
        table = _read_table(path)
    except HullsongError as error:
        raise HullsongError(f"Cannot use the manifest {path}: {error}.") from error
    is_labelled = table["path"].notna() & (table["label"].notna() | table["kind"].notna())
    rows = table[is_labelled].astype(object).where(table.notna(), None).itertuples()
    entries = [entry for row in rows for entry in _entries(row, path.parent)]
    doubts = share_doubt(
        int((~is_labelled).sum()), len(table), "rows lack a path or a label, and were left out"
    )
    return Listing(
        path.stem if path.stem != "manifest" else path.parent.name,
        entries,
        doubts + _ais_doubts(table[is_labelled]),
    )


def _read_table(path: Path) -> pd.DataFrame:
    try:
        with path.open(encoding="utf-8-sig") as text:
            header, delimiter = find_header(
                text, lambda names: len(match_columns(names, _USUAL_NAMES)), 2
            )
            columns = match_columns(header, _USUAL_NAMES)
            if "path" not in columns or not columns.keys() & {"label", "kind"}:
                raise HullsongError("it needs a header with the columns path and label")
            cells = pd.read_csv(
                text,
                sep=delimiter,
                names=range(len(header)),
                index_col=False,
                dtype="str",
                skipinitialspace=True,
                keep_default_na=False,
            )
    except UnicodeDecodeError:
        raise HullsongError("it is not UTF-8 text, so save it as CSV UTF-8") from None
    except (OSError, pd.errors.ParserError) as error:
        raise HullsongError(str(error).strip().rstrip(".")) from error
    table = pd.DataFrame({field: cells[at].str.strip() for field, at in columns.items()})
    table = (
        table.mask(table == "").dropna(how="all").reindex(columns=list(_USUAL_NAMES)).astype("str")
    )
    for field in ("speed_kn", "course_deg", "range_km", "lat", "lon"):
        numbers = pd.to_numeric(table[field].str.replace(",", "."), errors="coerce")
        _refuse_unread(
            table[field],
            numbers.isna() & ~table[field].str.lower().isin(["nan", "none", "na", "n/a"]),
            "a number",
        )
        table[field] = numbers
    for field in ("start", "ais_time"):
        written = table[field].where(
            table[field].str.contains(r":|T\d|^\d{9}"), table[field] + " 00:00"
        )
        seconds = pd.Series(parse_times(written, partial(_date_order, written)), table.index)
        _refuse_unread(table[field], seconds.isna(), "a time")
        table[field] = seconds
    table["vessel"] = table["vessel"].str.replace(r"^(\d+)[.,]0+$", r"\1", regex=True).str.upper()
    if table["vessel"].str.fullmatch(r"\d[.,]\d{1,5}E\+?0?8").any():
        raise HullsongError("a spreadsheet has rounded its MMSIs (3.67E+08), so export it again")
    return table


def _date_order(written: pd.Series) -> DateOrder:
    return infer_date_order([written], "write dates as 2024-03-01")


def _refuse_unread(written: pd.Series, is_unread: pd.Series, what: str) -> None:
    if len(bad := written[is_unread].dropna()):
        raise HullsongError(f"{bad.iloc[0]!r} in its {written.name} column is not {what}")


def _entries(row: Any, folder: Path) -> Iterator[Entry]:
    path = _audio_for(folder / row.path.replace("\\", "/"))
    has_fix = (
        row.lat is not None
        and row.lon is not None
        and (row.lat, row.lon) != (0, 0)
        and abs(row.lat) <= 90
        and abs(row.lon) <= 180
    )
    for label in (row.label or row.kind).split(";"):
        subject = Subject.called(
            label.strip(),
            vessel=row.vessel,
            speed_kn=round(row.speed_kn, 1)
            if row.speed_kn is not None and 0 <= row.speed_kn < _UNKNOWN_KN
            else None,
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
        elif row.ais_time is not None or row.path.endswith(".pt"):
            # All of Oceanship's labels are vessel types, even "Spare".
            vessel_type = type_from_text(label) or "other"
            subject = replace(subject, label=vessel_type, name=vessel_type)
        yield Entry(
            path,
            subject,
            start=None if row.start is None else datetime.fromtimestamp(row.start, UTC),
            site=row.site,
            recording=row.recording,
            given_split=row.split and row.split.lower(),
            is_sure=(row.label_basis or "").lower() != "inferred",
            vessel_position=Position(row.lat, row.lon) if has_fix else None,
            course_deg=round(row.course_deg, 1)
            if row.course_deg is not None and 0 <= row.course_deg < _UNKNOWN_COURSE_DEG
            else None,
        )


def _audio_for(listed: Path) -> Path:
    """Oceanship lists tensors, not audio: look for a recording of the same stem."""
    if listed.suffix != ".pt":
        return listed.parent.resolve() / listed.name
    paths = (
        listed.parent.resolve() / f"{listed.stem}{suffix}" for suffix in sorted(AUDIO_SUFFIXES)
    )
    return next((path for path in paths if path.is_file()), listed.with_suffix(".wav"))


def _ais_doubts(table: pd.DataFrame) -> list[str]:
    doubts, total = [], len(table)
    if table["lat"].notna().any():
        unknown = ((table["lat"] == 0) & (table["lon"] == 0)) | ~(table["lat"].abs() <= 90)
        doubts += share_doubt(int(unknown.sum()), total, "rows have no known position")
    moored = int((table["speed_kn"] <= MOORED_KN).sum())
    doubts += share_doubt(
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
        doubts += share_doubt(int((apart_s > MAX_GAP_S).sum()), total, what)
    return doubts
