"""An archive's labelled clips, as a data set."""

from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from hullsong.audio import clips as audio
from hullsong.bcnn.prediction import TYPE_UNCERTAIN
from hullsong.datasets.examples import Dataset, Example, Subject, clip_source, recording_name
from hullsong.db.tables import ClipRow, RecordingRow
from hullsong.errors import HullsongError
from hullsong.index.clips.describe import describe_clips
from hullsong.index.clips.reviews import sound_name_of
from hullsong.index.files import missing
from hullsong.records.results import Clip, VesselInRange
from hullsong.taxonomy.sounds import VESSEL, lineage
from hullsong.taxonomy.vessels import NO_SHIP, label_of


def archive_dataset(session: Session, name: str) -> Dataset:
    is_labelled = ClipRow.vessel_count.is_not(None) | ClipRow.review_id.is_not(None)
    labelled = select(ClipRow.id).where(is_labelled).order_by(ClipRow.id)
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
            "No clip has a label: index with --ais, review some, or give a --dataset."
        )
    return Dataset(name, examples, [f"Left out: {missing.in_words(gone)}."] if gone else [])


def _example(clip: Clip) -> Example:
    path = Path(clip.path)
    return Example(
        *clip_source(path, audio.Clip(clip.offset_s, clip.duration_s), clip.channel),
        subjects=_subjects(clip),
        recording=recording_name(path),
        site=clip.site,
        start=clip.start,
        simulated=clip.simulated,
        clip_id=clip.clip_id,
    )


def _subjects(clip: Clip) -> tuple[Subject, ...]:
    """A verdict decides what is there. AIS adds its details where it agrees."""
    if clip.review is None:
        return tuple(map(_subject, clip.vessels)) or (Subject(NO_SHIP, NO_SHIP),)
    subjects: list[Subject] = []
    for label in clip.review.labels:
        name = sound_name_of(label)
        agreed = [_subject(v) for v in clip.vessels if label in (label_of(v.type), TYPE_UNCERTAIN)]
        # A corrected vessel is the same hull, which a split must keep on one side.
        hulls = [_subject(v).vessel for v in clip.vessels if VESSEL in lineage(name)] or [None]
        subjects += agreed or [Subject(name, name, vessel=hull) for hull in hulls]
    return tuple(dict.fromkeys(subjects))


def _subject(vessel: VesselInRange) -> Subject:
    return Subject(
        label=vessel.type or "other",
        name=vessel.type or VESSEL,
        vessel=str(vessel.mmsi) if vessel.mmsi else vessel.name,
        speed_kn=vessel.speed_kn,
        range_km=vessel.range_km,
        bearing_deg=vessel.bearing_deg,
    )
