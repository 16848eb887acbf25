"""Clips and passages as tables."""

from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from hullsong.db.tables import ClipRow, ContactRow, RecordingRow
from hullsong.index.clips import describe_clips
from hullsong.index.conditions import Conditions
from hullsong.index.csv_file import write_csv
from hullsong.index.passages import list_passages
from hullsong.index.results import Clip, Passage, SearchResult
from hullsong.index.selection import select_clips

_CLIP_COLUMNS = (
    "clip_id path offset_s duration_s start site labels vessel_probability uncertainty mmsi "
    "caption shipping_level_dbfs channel labelled_by simulated heard_as model_uncertainty "
    "needs_review flags"
).split()


def export_clips(session: Session, out: Path, caption_fields: Collection[str]) -> int:
    in_order = (
        select(ClipRow.id)
        .join(RecordingRow)
        .order_by(RecordingRow.path, RecordingRow.channel, ClipRow.offset_s)
    )
    return _write_clips(
        out, _CLIP_COLUMNS, describe_clips(session, session.scalars(in_order).all(), caption_fields)
    )


def export_hits(out: Path, found: SearchResult) -> int:
    return _write_clips(out, [*_CLIP_COLUMNS, "score", "matched_by"], found.hits)


def export_passages(session: Session, out: Path, found: SearchResult | None) -> int:
    """With `found`, only passages of the vessels asked for, during the clips that were found."""
    only = None
    if found:
        clip_ids = {hit.clip_id for hit in found.hits}
        contacts = select_clips(session, Conditions(**found.filters)).contacts
        pairs = session.execute(contacts.add_columns(ContactRow.mmsi))
        only = {(clip_id, mmsi) for clip_id, mmsi in pairs if clip_id in clip_ids}
    return write_csv(out, list(Passage.model_fields), map(dict, list_passages(session, only)))


def _heard(clip: Clip) -> dict[str, object]:
    fields = dict(clip.prediction or ())
    kept = {name: fields.get(name) for name in ("model_uncertainty", "needs_review", "flags")}
    return kept | {"heard_as": fields.get("labels")}


def _write_clips(out: Path, columns: Sequence[str], clips: Iterable[Clip]) -> int:
    rows = (
        dict(clip)
        | {"mmsi": [vessel.mmsi for vessel in clip.vessels if vessel.mmsi]}
        | _heard(clip)
        for clip in clips
    )
    return write_csv(out, columns, rows)
