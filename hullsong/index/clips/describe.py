"""Stored clips as users see them."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session, joinedload

from hullsong.ais.captions import CAPTION_FIELDS, caption
from hullsong.audio import clips as audio
from hullsong.audio.sound import Sound
from hullsong.bcnn.prediction import Prediction
from hullsong.db.prediction_store import predictions
from hullsong.db.tables import (
    LARGEST_ID,
    ClipRow,
    ContactRow,
    PredictionRow,
    RecordingRow,
    ReviewRow,
    VesselRow,
)
from hullsong.errors import NotFoundError
from hullsong.index.clips.levels import levels_of
from hullsong.index.files.digests import holds
from hullsong.records.results import Clip, Review, VesselInRange, to_time
from hullsong.taxonomy.vessels import labels_of

_PAGE = 2_000


def find_clip(session: Session, clip_id: int) -> ClipRow:
    row = session.get(ClipRow, clip_id) if 0 < clip_id <= LARGEST_ID else None
    if row is None:
        raise NotFoundError(
            f"There is no clip {clip_id}: take a clip_id from a search or an export."
        )
    return row


def present_path(session: Session, recording: RecordingRow) -> Path:
    if not holds(session, path := Path(recording.path), recording.sha256):
        raise NotFoundError(
            f"{path} is missing or has changed: put it back, or index its new place."
        )
    return path


def read_sound(session: Session, clip_id: int, context_s: float = 0) -> Sound:
    """With as much of `context_s` on each side as the file holds."""
    row = find_clip(session, clip_id)
    recording, from_s = row.recording, max(0, row.offset_s - context_s)
    to_s = min(recording.duration_s, row.offset_s + row.duration_s + context_s)
    span = audio.Clip(from_s, to_s - from_s)
    (sound,) = audio.read_clips(present_path(session, recording), [span], recording.channel)
    return sound


def review_of(row: ReviewRow) -> Review:
    created = to_time(round(row.created_s))
    return Review.model_validate(vars(row) | {"review_id": row.id, "created": created})


def describe_clip(session: Session, clip_id: int) -> Clip:
    return next(describe_clips(session, [find_clip(session, clip_id).id]))


def neighbours_of(session: Session, clip_id: int) -> tuple[int | None, int | None]:
    """By time at its site and on its channel; with no time, by place in its file."""
    row = find_clip(session, clip_id)
    column: Any
    if row.start_s is None:
        clips = select(ClipRow.id).filter_by(recording_id=row.recording_id)
        column, here = ClipRow.offset_s, row.offset_s
    else:
        same = {"site_id": row.recording.site_id, "channel": row.recording.channel}
        clips = select(ClipRow.id).join(RecordingRow).filter_by(**same)
        column, here = ClipRow.start_s, row.start_s
    return (
        session.scalar(clips.where(column < here).order_by(column.desc()).limit(1)),
        session.scalar(clips.where(column > here).order_by(column).limit(1)),
    )


def describe_clips(
    session: Session, clip_ids: Sequence[int], caption_fields: Collection[str] = CAPTION_FIELDS
) -> Iterator[Clip]:
    """In the order given, a page at a time."""
    for first in range(0, len(clip_ids), _PAGE):
        page = clip_ids[first : first + _PAGE]
        with_site = joinedload(ClipRow.recording).joinedload(RecordingRow.site)
        rows = {
            r.id: r
            for r in session.scalars(select(ClipRow).where(ClipRow.id.in_(page)).options(with_site))
        }
        contacts = defaultdict(list)
        for contact, vessel in session.execute(
            select(ContactRow, VesselRow)
            .join(VesselRow)
            .where(ContactRow.clip_id.in_(page))
            .order_by(ContactRow.range_km.nulls_last(), ContactRow.mmsi)
        ):
            contacts[contact.clip_id].append((contact, vessel))
        answers = predictions(PredictionRow.clip_id.in_(page)).with_only_columns(PredictionRow)
        heard = {r.clip_id: Prediction.model_validate(vars(r)) for r in session.scalars(answers)}
        for id_ in page:
            clip = _with_prediction(
                _describe(rows[id_], contacts[id_], caption_fields), heard.get(id_)
            )
            if review_id := rows[id_].review_id:
                clip.review = review_of(session.get_one(ReviewRow, review_id))
                clip.labels, clip.labelled_by = clip.review.labels, "review"
            yield clip


def _with_prediction(clip: Clip, prediction: Prediction | None) -> Clip:
    if prediction is None:
        return clip
    fields = prediction.model_dump(include={"probabilities", "vessel_probability", "uncertainty"})
    if clip.labels is None:
        fields |= {"labels": prediction.labels, "labelled_by": "classifier"}
    return clip.model_copy(update=fields | {"prediction": prediction})


def _describe(
    row: ClipRow, contacts: list[tuple[ContactRow, VesselRow]], caption_fields: Collection[str]
) -> Clip:
    recording, start = row.recording, to_time(row.start_s)
    vessels = [
        VesselInRange.model_validate(
            vars(contact) | vars(vessel) | {"mmsi": max(0, vessel.mmsi) or None}
        )
        for contact, vessel in contacts
    ]
    simulated = recording.simulated or any(vessel.simulated for _, vessel in contacts)
    is_labelled = row.vessel_count is not None
    text = caption(vessels, recording.site.name, start, caption_fields) if is_labelled else None
    return Clip(
        clip_id=row.id,
        path=recording.path,
        channel=recording.channel,
        offset_s=round(row.offset_s, 6),
        duration_s=round(row.duration_s, 6),
        start=start,
        site=recording.site.name,
        simulated=simulated,
        caption=f"Simulated: {text}" if text and simulated else text,
        labels=labels_of(vessel.type for vessel in vessels) if is_labelled else None,
        labelled_by=("dataset" if recording.dataset else "ais") if is_labelled else None,
        shipping_level_dbfs=round(row.shipping_level_dbfs, 2),
        levels=levels_of(row.band_levels, recording.site),
        vessels=vessels,
    )
