"""An archive's labelled clips, as a data set."""

from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from hullsong.ais.vessels import NO_SHIP
from hullsong.audio import clips as audio
from hullsong.datasets.examples import Dataset, Example, Subject, clip_source, recording_name
from hullsong.datasets.sound_names import VESSEL
from hullsong.db.tables import ClipRow, RecordingRow
from hullsong.errors import HullsongError
from hullsong.index import missing
from hullsong.index.clips import describe_clips
from hullsong.index.results import Clip, VesselInRange


def archive_dataset(session: Session, name: str) -> Dataset:
    labelled = select(ClipRow.id).where(ClipRow.vessel_count.is_not(None)).order_by(ClipRow.id)
    recordings = session.scalars(
        select(RecordingRow).where(
            RecordingRow.id.in_(labelled.with_only_columns(ClipRow.recording_id))
        )
    )
    gone = missing.missing_among(session, recordings.all())
    gone_paths = {row.path for row in gone}
    clips = describe_clips(session, session.scalars(labelled).all())
    examples = [_example(clip) for clip in clips if clip.path not in gone_paths]
    if gone and not examples:
        raise HullsongError(f"{missing.in_words(gone)}: {missing.REMEDY}.")
    if not examples:
        raise HullsongError(
            "No clip in the archive has a label: index with --ais, or give a --dataset."
        )
    return Dataset(name, examples, [f"Left out: {missing.in_words(gone)}."] if gone else [])


def _example(clip: Clip) -> Example:
    path = Path(clip.path)
    return Example(
        *clip_source(path, audio.Clip(clip.offset_s, clip.duration_s), clip.channel),
        subjects=tuple(map(_subject, clip.vessels)) or (Subject(NO_SHIP, NO_SHIP),),
        recording=recording_name(path),
        site=clip.site,
        start=clip.start,
        simulated=clip.simulated,
        clip_id=clip.clip_id,
    )


def _subject(vessel: VesselInRange) -> Subject:
    return Subject(
        label=vessel.type or "other",
        name=vessel.type or VESSEL,
        vessel=str(vessel.mmsi) if vessel.mmsi else vessel.name,
        speed_kn=vessel.speed_kn,
        range_km=vessel.range_km,
        bearing_deg=vessel.bearing_deg,
    )
