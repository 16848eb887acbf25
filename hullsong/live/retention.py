"""Delete the old audio that was saved from a stream, unless something was found in it."""

import os
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
import scipy

from hullsong.db import Session, clip_store, detection_store, detector_store, retention_store
from hullsong.db.arrival_store import Stage
from hullsong.db.clip_store import Rows
from hullsong.db.outdated_store import COLUMN_BLOCK_IDS
from hullsong.db.tables import DetectorRow
from hullsong.errors import HullsongError
from hullsong.index.detections import ALWAYS_READ_FROM
from hullsong.index.files.digests import stamp_of, storable
from hullsong.index.store import Store
from hullsong.live.alerts import highest_stage
from hullsong.live.streams.saving import is_saved_stream
from hullsong.paths import real_path

# A call returns once it has deleted about so many files, so that new audio does not wait long.
MOST_AT_ONCE = 200
_BATCH = 200
# An event that only touches the edge of a file is not in it.
_SLACK_S = 0.01


def delete_old_audio(store: Store, site_id: int, folder: Path, keep_s: float, now_s: float) -> int:
    """Returns how many files went. If that is not 0, another call may find more.

    The folder's last file always stays, as it tells the recorder where the stream has got to.
    """
    root, stage, count = storable(real_path(folder)), highest_stage(store), 0
    _settle(store, site_id, root)
    with store.database.reading() as session:
        is_old = retention_store.older_than(session, site_id, root, now_s - keep_s)
        old = _outside_events(session, site_id, retention_store.unclaimed(session, is_old, stage))
    for first in range(0, len(old), _BATCH):
        with store.database.reading() as session:
            batch = _without_detections(session, old[first : first + _BATCH])
        if ids := [row.id for row in batch if _is_as_saved(row)]:
            try:
                count += _delete(_mark(store, site_id, ids, stage), root)
            finally:
                _settle(store, site_id, root)
        if count >= MOST_AT_ONCE:
            break
    return count


def _mark(store: Store, site_id: int, ids: list[int], stage: Stage) -> Rows:
    """All is looked at again under the write lock, as somebody may just have given a review."""
    with store.database.writing() as session:
        rows = retention_store.unclaimed(session, retention_store.with_ids(ids), stage)
        rows = _without_detections(session, _outside_events(session, site_id, rows))
        paths, free_ids = [row.path for row in rows], [row.id for row in rows]
        needed = retention_store.paths_of_others(session, paths, free_ids)
        rows = [row for row in rows if row.path not in needed]
        retention_store.set_deleted(session, [row.id for row in rows], True)
    return rows


def _delete(rows: Rows, root: str) -> int:
    """One file that cannot be deleted does not keep the others."""
    count, refusal = 0, None
    for row in filter(_is_as_saved, rows):
        path = Path(row.path)
        try:
            path.unlink()
        except OSError as error:
            refusal = f"Cannot delete {path} ({error.strerror}): allow writing in its folder."
            continue
        count += 1
        if str(path.parent) != root:
            with suppress(OSError):
                path.parent.rmdir()
    if refusal:
        raise HullsongError(refusal)
    return count


def _settle(store: Store, site_id: int, root: str) -> None:
    """A marked file that is still there, as after a kill, loses its mark and is judged afresh."""
    with store.database.reading() as session:
        rows = retention_store.being_deleted(session, site_id, root)
    if rows:
        still_there = {row.id for row in rows if os.path.lexists(row.path)}
        with store.database.writing() as session:
            retention_store.set_deleted(session, list(still_there), False)
            retention_store.forget_files(session, [r.id for r in rows if r.id not in still_there])


def _is_as_saved(row: Any) -> bool:
    return (
        stamp_of(row.path) == (row.size_bytes, row.modified_ns)
        and os.path.realpath(row.path) == row.path
        and is_saved_stream(Path(row.path))
    )


def _outside_events(session: Session, site_id: int, rows: Rows) -> Rows:
    if not rows:
        return rows
    to_s = max(row.start_s + row.duration_s for row in rows)
    spans = retention_store.match_spans(session, site_id, rows[0].start_s, to_s)
    starts_s = [span.start_s for span in spans]
    latest_ends_s = list(accumulate((span.end_s for span in spans), max, initial=-np.inf))
    return [
        row
        for row in rows
        if latest_ends_s[bisect_left(starts_s, row.start_s + row.duration_s - _SLACK_S)]
        <= row.start_s + _SLACK_S
    ]


def _without_detections(session: Session, rows: Rows) -> Rows:
    """The places in clips that a detector has read were seen to by `unclaimed`."""
    if not (rows and (detectors := detector_store.latest_versions(session))):
        return rows
    clips = clip_store.load_places(session, clip_store.in_recordings([row.id for row in rows]))
    recording_ids = {clip.id: clip.recording_id for clip in clips}
    kept_ids = {
        recording_ids[clip_id]
        for detector in detectors
        for clip_id in _not_ruled_out(session, detector, list(recording_ids))
    }
    return [row for row in rows if row.id not in kept_ids]


def _not_ruled_out(session: Session, detector: DetectorRow, clip_ids: list[int]) -> Iterator[int]:
    """Yield the unread clips that have no score, pass the threshold, or are waiting to be read."""
    least = min(ALWAYS_READ_FROM, scipy.special.logit(detector.threshold))
    unread = np.setdiff1d(clip_ids, retention_store.read_by(session, detector.id, clip_ids))
    blocks = np.unique(unread // COLUMN_BLOCK_IDS).tolist()
    scores = detection_store.load_scores(session, detector.id, blocks)
    yield from np.setdiff1d(unread, scores["clip_id"][scores["logit"] < least]).tolist()
