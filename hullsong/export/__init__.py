"""Clips, hits and passages as tables, Raven selections or audio."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, get_args

import numpy as np

from hullsong.atomic import whole_or_absent
from hullsong.db import Session
from hullsong.db.clip_store import clip_ids_in_file_order, has_clips
from hullsong.errors import EmptyArchiveError, HullsongError
from hullsong.export import rows, stretches
from hullsong.export.csv_file import write_csv
from hullsong.index.clips.describe import describe_clips
from hullsong.index.derived.clip_table import ClipTable
from hullsong.index.passages import list_passages, passages_with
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
        if not has_clips(session):
            raise EmptyArchiveError(store.folder)
        if job.passages:
            passages = _passages(store.clip_tables.current(session), found)
            table, parts = rows.of_passages(passages), stretches.of_passages(session, passages)
        else:
            clips = iter(found.hits) if found else _every_clip(session, request)
            table = rows.of_clips(session, clips, bool(found), job.embeddings)
            parts = stretches.of_clips(session, clips)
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
    is_tsv_for_raven = (form, suffix) == ("raven", ".tsv")
    if form != "csv" and suffix not in ("", SUFFIXES[form]) and not is_tsv_for_raven:
        raise HullsongError(f"For {form}, name a file ending in {SUFFIXES[form]}, not {job.out}.")
    return form


def _every_clip(session: Session, request: Request) -> Iterator[Clip]:
    return describe_clips(session, clip_ids_in_file_order(session), request.caption_fields)


def _passages(table: ClipTable, found: SearchResult | None) -> list[Passage]:
    """With `found`, only those of the vessels asked for, during the clips that were found."""
    if found is None:
        return list_passages(table.session)
    is_meant = np.isin(table["contact_clip_id"], [hit.clip_id for hit in found.hits])
    if (asked := select_clips(table, Conditions(**found.filters)).contacts) is not None:
        is_meant &= asked
    vessels = table.contact_vessels
    mmsis = [vessels.values[code].mmsi for code in vessels.codes[is_meant]]
    clip_ids = table["contact_clip_id"][is_meant].tolist()
    return passages_with(table.session, set(zip(clip_ids, mmsis, strict=True)))
