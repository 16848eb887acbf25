"""The columns and rows of an exported table."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import islice

import numpy as np

from hullsong.audio.levels import EDGES_HZ, band_name
from hullsong.db import Session
from hullsong.db.embedding_store import active_model, load_embeddings
from hullsong.db.recording_store import highest_rate_hz
from hullsong.db.tables import ModelRow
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


@dataclass(frozen=True)
class Rows:
    """`columns` gives each one's Python type."""

    columns: dict[str, object]
    rows: Iterator[dict[str, object]]


def of_passages(passages: Iterable[Passage]) -> Rows:
    columns: dict[str, object] = {n: f.annotation for n, f in Passage.model_fields.items()}
    del columns["clip_ids"]
    return Rows(columns, map(dict, passages))


def of_clips(session: Session, clips: Iterable[Clip], are_hits: bool, embeddings: bool) -> Rows:
    top_hz = highest_rate_hz(session) / 2
    bands = [f"band_{band_name(n)}_hz_db" for n, hz in enumerate(EDGES_HZ[1:]) if hz < top_hz]
    columns = _CLIP_COLUMNS | dict.fromkeys(bands, float)
    if are_hits:
        columns |= {"score": float, "matched_by": str, "run_start": datetime}
        columns |= {"run_duration_s": float}
    if not (embeddings and (model := active_model(session))):
        return Rows(columns, map(_row, clips))
    columns |= {"model": str, "embedding": list[float]}
    return Rows(columns, _with_vectors(session, model, iter(clips)))


def _with_vectors(
    session: Session, model: ModelRow, clips: Iterator[Clip]
) -> Iterator[dict[str, object]]:
    while page := list(islice(clips, _PAGE)):
        ids, halves = load_embeddings(session, model, [clip.clip_id for clip in page])
        vectors = dict(zip(ids.tolist(), halves.astype(np.float32), strict=True))
        for clip in page:
            yield _row(clip) | {"model": model.name, "embedding": vectors.get(clip.clip_id)}


def _row(clip: Clip) -> dict[str, object]:
    row = dict(clip) | {"mmsi": [vessel.mmsi for vessel in clip.vessels if vessel.mmsi]}
    if prediction := clip.prediction:
        row |= prediction.model_dump(include={"model_uncertainty", "needs_review"})
        row["heard_as"] = prediction.labels
    if review := clip.review:
        row |= {"reviewer": review.reviewer, "reviewed": review.created, "note": review.note}
    row |= {"level_unit": clip.levels.unit, "broadband_db": clip.levels.broadband_db}
    row |= {f"band_{name}_hz_db": db for name, db in clip.levels.bands_db.items()}
    return row
