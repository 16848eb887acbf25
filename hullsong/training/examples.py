"""An archive's labelled clips, as a data set."""

from pathlib import Path

from hullsong.audio import clips as audio
from hullsong.bcnn.prediction import TYPE_UNCERTAIN, UNCERTAIN
from hullsong.datasets.examples import Dataset, Example, Subject, clip_source, recording_name
from hullsong.db import Session, clip_store
from hullsong.db.recording_store import recordings_with
from hullsong.db.retention_store import HAS_AUDIO
from hullsong.db.review_store import ON_A_REVIEWED_FILE
from hullsong.errors import HullsongError
from hullsong.index.clips.describe import describe_with_facts
from hullsong.index.clips.facts import ClipFacts
from hullsong.index.clips.labels import best_labels, sound_name_of
from hullsong.index.files import missing
from hullsong.records.results import Clip, VesselInRange
from hullsong.taxonomy.sounds import VESSEL, lineage
from hullsong.taxonomy.vessels import NO_SHIP, label_of


def archive_dataset(session: Session, name: str) -> Dataset:
    may_be_labelled = (clip_store.HAS_AIS_LABELS | ON_A_REVIEWED_FILE) & HAS_AUDIO
    gone = missing.missing_among(
        session, recordings_with(session, may_be_labelled, every_clip=True)
    )
    gone_paths = {row.path for row in gone}
    examples = [
        _example(clip, subjects)
        for facts, clip in describe_with_facts(
            session, clip_store.load_clip_ids(session, may_be_labelled)
        )
        if clip.path not in gone_paths and (subjects := _subjects(facts, clip))
    ]
    if gone and not examples:
        raise HullsongError(f"{missing.in_words(gone)}: {missing.REMEDY}.")
    if not examples:
        raise HullsongError(
            "No clip has a label: index with --ais, review some, or give a --dataset."
        )
    return Dataset(name, examples, [f"Left out: {missing.in_words(gone)}."] if gone else [])


def _example(clip: Clip, subjects: tuple[Subject, ...]) -> Example:
    path = Path(clip.path)
    return Example(
        *clip_source(path, audio.Clip(clip.offset_s, clip.duration_s), clip.channel),
        subjects=subjects,
        recording=recording_name(path),
        site=clip.site,
        start=clip.start,
        simulated=clip.simulated,
        clip_id=clip.clip_id,
    )


def _subjects(facts: ClipFacts, clip: Clip) -> tuple[Subject, ...]:
    """Reviews and AIS say what is there, never the classifier. AIS adds details where it agrees."""
    labels, source = best_labels(facts.verdict, declared=facts.declared)
    if source == "ais":
        return tuple(map(_subject, clip.vessels)) or (Subject(NO_SHIP, NO_SHIP),)
    if labels is None or (labels == [UNCERTAIN] and not facts.verdict.present):
        return ()
    subjects: list[Subject] = []
    for label in labels:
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
