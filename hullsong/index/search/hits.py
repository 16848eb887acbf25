"""Runs of clips as users see them."""

from collections.abc import Collection, Mapping, Sequence
from itertools import groupby
from math import isnan
from typing import Any, NamedTuple

from hullsong.db.recording_store import load_recordings
from hullsong.index.clips.describe import describe_clips
from hullsong.index.derived.clip_table import ClipTable
from hullsong.index.search.runs import Run
from hullsong.records.results import Clip, Hit, MatchedBy, Part, to_time


class _InFile(NamedTuple):
    """The clips of a run that lie in one file."""

    recording_id: int
    offset_s: float
    duration_s: float
    start_s: float | None
    has_best: bool


def describe_hits(
    table: ClipTable, found: Sequence[tuple[Run, MatchedBy]], caption_fields: Collection[str]
) -> list[Hit]:
    files = [_files(table, run) for run, _ in found]
    other_ids = [each.recording_id for own in files for each in own if not each.has_best]
    others = load_recordings(table.session, other_ids) if other_ids else ()
    paths = {row.id: row.path for row in others}
    best_ids = table.ids[[run.best for run, _ in found]].tolist()
    best = describe_clips(table.session, best_ids, caption_fields)
    return [
        _hit(clip, table.ids[run.rows].tolist(), run.score, matched_by, own, paths)
        for clip, (run, matched_by), own in zip(best, found, files, strict=True)
    ]


def _files(table: ClipTable, run: Run) -> list[_InFile]:
    offset_s, duration_s, start_s = table["offset_s"], table["duration_s"], table["start_s"]
    pairs = zip(table["recording_id"][run.rows].tolist(), run.rows.tolist(), strict=True)
    files = []
    for recording_id, own in groupby(pairs, key=lambda pair: pair[0]):
        rows = [row for _, row in own]
        from_s, to_s = offset_s.item(rows[0]), offset_s.item(rows[-1]) + duration_s.item(rows[-1])
        at_s = None if isnan(start_s.item(rows[0])) else start_s.item(rows[0])
        extent_s = round(from_s, 6), round(to_s - from_s, 6)
        files.append(_InFile(recording_id, *extent_s, at_s, run.best in rows))
    return files


def _hit(
    best: Clip,
    clip_ids: list[int],
    score: float | None,
    matched_by: MatchedBy,
    files: Sequence[_InFile],
    paths: Mapping[int, str],
) -> Hit:
    own = next(each for each in files if each.has_best)
    extent = {"offset_s": own.offset_s, "duration_s": own.duration_s, "start": to_time(own.start_s)}
    fields: dict[str, Any] = vars(best) | extent
    is_a_datasets = matched_by == "ais" and best.labelled_by == "dataset"
    return Hit(
        **fields,
        score=None if score is None else round(score, 4),
        matched_by="dataset" if is_a_datasets else matched_by,
        clip_ids=clip_ids,
        best_offset_s=best.offset_s,
        best_duration_s=best.duration_s,
        run_start=to_time(files[0].start_s),
        run_duration_s=round(sum(each.duration_s for each in files), 6),
        parts=[
            Part(
                path=best.path if each.has_best else paths[each.recording_id],
                offset_s=each.offset_s,
                duration_s=each.duration_s,
            )
            for each in files
        ],
    )
