"""Clips, hits and passages as tables, Raven selections or audio."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, get_args

from sqlalchemy import select
from sqlalchemy.orm import Session

from hullsong.atomic import whole_or_absent
from hullsong.db.tables import ClipRow, ContactRow, RecordingRow
from hullsong.errors import EmptyArchiveError, HullsongError
from hullsong.export import rows, stretches
from hullsong.export.csv_file import write_csv
from hullsong.index.clips.describe import describe_clips
from hullsong.index.derived.passages import list_passages
from hullsong.index.search.filters import select_clips
from hullsong.index.search.request import Request, search
from hullsong.index.store import Store
from hullsong.records.conditions import Conditions
from hullsong.records.results import Clip, Passage, SearchResult

Format = Literal["csv", "parquet", "raven", "audio"]
SUFFIXES: dict[Format, str] = {
    "csv": ".csv",
    "parquet": ".parquet",
    "raven": ".txt",
    "audio": ".zip",
}


@dataclass(frozen=True)
class ExportJob:
    """`request` is run only if it asks for something. `format` of None goes by the file's name."""

    out: Path
    format: Format | None
    request: Request
    passages: bool
    embeddings: bool


def run_export(store: Store, job: ExportJob) -> int:
    form, request = _format_of(job), job.request
    if job.embeddings and (form != "parquet" or job.passages):
        raise HullsongError("Embeddings go with clips or hits in Parquet: name a .parquet file.")
    found = None
    if request.text or request.has_more_than_text:
        found = search(store, replace(request, merge=request.merge and not job.passages))
        if not found.hits:
            raise HullsongError(f"{' '.join(found.warnings)} Nothing was written.".strip())
    elif request.top or request.merge:
        raise HullsongError("Hits, and a number of them, come from a search: add a query.")
    with store.database.reading() as session:
        if session.scalar(select(ClipRow.id).limit(1)) is None:
            raise EmptyArchiveError(store.folder)
        if job.passages:
            passages = _passages(session, found)
            table, parts = rows.of_passages(passages), stretches.of_passages(session, passages)
        else:
            clips = iter(found.hits) if found else _every_clip(session, request)
            table = rows.of_clips(session, clips, bool(found), job.embeddings)
            parts = map(stretches.of_clip, clips)
        if form == "csv":
            return write_csv(job.out, list(table.columns), table.rows)
        with whole_or_absent(job.out) as draft:
            if form == "parquet":
                from hullsong.export.parquet import write_parquet  # Brings in Arrow.

                return write_parquet(draft, table)
            write = stretches.write_raven if form == "raven" else stretches.write_audio
            return write(session, draft, list(parts))


def _format_of(job: ExportJob) -> Format:
    """Insisting on the ending also keeps a slip of the hand from overwriting a recording."""
    suffix = job.out.suffix.lower()
    form = job.format or next((each for each in SUFFIXES if SUFFIXES[each] == suffix), "csv")
    if form not in SUFFIXES:
        raise HullsongError(f"Choose a format from {', '.join(get_args(Format))}.")
    if form != "csv" and suffix not in ("", SUFFIXES[form], *[".tsv"] * (form == "raven")):
        raise HullsongError(f"For {form}, name a file ending in {SUFFIXES[form]}, not {job.out}.")
    return form


def _every_clip(session: Session, request: Request) -> Iterator[Clip]:
    in_order = (
        select(ClipRow.id)
        .join(RecordingRow)
        .order_by(RecordingRow.path, RecordingRow.channel, ClipRow.offset_s)
    )
    return describe_clips(session, session.scalars(in_order).all(), request.caption_fields)


def _passages(session: Session, found: SearchResult | None) -> list[Passage]:
    """With `found`, only those of the vessels asked for, during the clips that were found."""
    if found is None:
        return list_passages(session)
    clip_ids = {hit.clip_id for hit in found.hits}
    contacts = select_clips(session, Conditions(**found.filters)).contacts
    pairs = session.execute(contacts.add_columns(ContactRow.mmsi))
    return list_passages(session, {(id_, mmsi) for id_, mmsi in pairs if id_ in clip_ids})
