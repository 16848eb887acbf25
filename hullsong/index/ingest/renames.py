"""Find a growing recording again after its file was renamed, as it has no digest to go by."""

from pathlib import Path

from hullsong.db import Session, clip_store, recording_store
from hullsong.db.tables import RecordingRow
from hullsong.index.files.digests import PROVISIONAL
from hullsong.index.ingest.copies import Candidate, has_levels_of


def renamed_from(session: Session, new: Candidate) -> RecordingRow | None:
    """The unfinished recording whose first clip is now in this file, and no longer in its own."""
    for row in recording_store.with_digests_from(session, PROVISIONAL.rstrip("-")):
        is_alike = (row.channel, row.rate_hz) == (new.channel, new.recording.rate_hz)
        if not is_alike or new.site_id not in (None, row.site_id):
            continue
        clips = clip_store.load_clips(session, clip_store.in_recording(row.id))
        first = sorted(clips, key=lambda clip: clip.offset_s)[:1]
        is_here = has_levels_of(new.recording.path, new.channel, first)
        if is_here and not has_levels_of(Path(row.path), row.channel, first):
            return row
    return None
