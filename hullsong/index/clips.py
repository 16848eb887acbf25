"""Stored clips as users see them."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session, joinedload

from hullsong.ais.captions import CAPTION_FIELDS, caption
from hullsong.ais.vessels import labels_of
from hullsong.audio import clips as audio
from hullsong.audio.sound import Sound
from hullsong.bcnn.prediction import Prediction
from hullsong.db.prediction_store import predictions
from hullsong.db.tables import ClipRow, ContactRow, PredictionRow, RecordingRow, VesselRow
from hullsong.errors import NotFoundError
from hullsong.index.files import holds
from hullsong.index.results import Clip, VesselInRange, to_time

_PAGE = 2_000


def find_clip(session: Session, clip_id: int) -> ClipRow:
    row = session.get(ClipRow, clip_id) if 0 < clip_id < 2**63 else None
    if row is None:
        raise NotFoundError(
            f"There is no clip {clip_id}: take a clip_id from a search or an export."
        )
    return row


def read_sound(session: Session, clip_id: int) -> Sound:
    row = find_clip(session, clip_id)
    recording, path = row.recording, Path(row.recording.path)
    if not holds(session, path, recording.sha256):
        raise NotFoundError(
            f"{path} is missing or has changed: put it back, or index its new place."
        )
    (sound,) = audio.read_clips(path, [audio.Clip(row.offset_s, row.duration_s)], recording.channel)
    return sound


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
            .order_by(ContactRow.range_km)
        ):
            contacts[contact.clip_id].append((contact, vessel))
        answers = predictions(PredictionRow.clip_id.in_(page)).with_only_columns(PredictionRow)
        heard = {r.clip_id: Prediction.model_validate(vars(r)) for r in session.scalars(answers)}
        for id_ in page:
            yield _with_prediction(
                _describe(rows[id_], contacts[id_], caption_fields), heard.get(id_)
            )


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
        vessels=vessels,
    )
