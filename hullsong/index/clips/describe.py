"""Stored clips as users see them."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

from hullsong.ais.captions import CAPTION_FIELDS, caption
from hullsong.audio import clips as audio
from hullsong.audio.sound import Sound
from hullsong.bcnn.prediction import UNCERTAIN, Prediction
from hullsong.db import Session, clip_store
from hullsong.db.site_store import Site, load_sites
from hullsong.db.tables import RecordingRow
from hullsong.errors import NotFoundError
from hullsong.index.clips.facts import ClipFacts, by_deployment, find_clip, load_facts
from hullsong.index.clips.labels import best_labels, covers, denied_by, heard_and_unheard
from hullsong.index.clips.levels import describe_levels
from hullsong.index.clips.reviews import describe_reviews
from hullsong.index.files.digests import holds
from hullsong.records.results import Clip, Levels, Review, VesselInRange, to_time
from hullsong.taxonomy.wording import affirmed

_PAGE = 2_000


def present_path(session: Session, recording: RecordingRow) -> Path:
    if not holds(session, path := Path(recording.path), recording.sha256):
        if recording.audio_deleted:
            raise NotFoundError(
                f"The audio of {path} was deleted, as its watcher was asked to keep a stream only "
                "for a time: choose another clip."
            )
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


def describe_clip(session: Session, clip_id: int) -> Clip:
    return next(describe_clips(session, [find_clip(session, clip_id).id]))


def describe_clips(
    session: Session, clip_ids: Sequence[int], caption_fields: Collection[str] = CAPTION_FIELDS
) -> Iterator[Clip]:
    """In the order given."""
    return (clip for _, clip in describe_with_facts(session, clip_ids, caption_fields))


def describe_with_facts(
    session: Session, clip_ids: Sequence[int], caption_fields: Collection[str] = CAPTION_FIELDS
) -> Iterator[tuple[ClipFacts, Clip]]:
    """In the order given. Only one page of clips is held in memory."""
    sites = load_sites(session)
    for first in range(0, len(clip_ids), _PAGE):
        page = list(clip_ids[first : first + _PAGE])
        facts = load_facts(session, clip_store.with_ids(page))
        reviews = describe_reviews(session, {review for each in facts for review in each.reviews})
        described = {}
        for deployment, places in by_deployment(facts, sites):
            own = [facts[place] for place in places]
            levels = describe_levels([each.row.band_levels for each in own], deployment.sensitivity)
            for each, its_levels in zip(own, levels, strict=True):
                site = sites[each.row.site_id]
                described[each.row.id] = (
                    each,
                    _describe(each, site, its_levels, reviews, caption_fields),
                )
        yield from (described[clip_id] for clip_id in page)


def _describe(
    facts: ClipFacts,
    site: Site,
    levels: Levels,
    reviews: Mapping[int, Review],
    caption_fields: Collection[str],
) -> Clip:
    row, start = facts.row, to_time(facts.row.start_s)
    vessels = [
        VesselInRange.model_validate(contact._asdict() | {"mmsi": max(0, contact.mmsi) or None})
        for contact in facts.contacts
    ]
    simulated = row.simulated or any(contact.simulated for contact in facts.contacts)
    text = None if facts.declared is None else caption(vessels, site.name, start, caption_fields)
    labels, source = best_labels(facts.verdict, declared=facts.declared, predicted=facts.predicted)
    if denials := _denials(facts):
        kept = [label for label in labels or () if label != UNCERTAIN]
        labels, source = list(dict.fromkeys([*denials, *kept])), "review"
    prediction = None
    if facts.prediction:
        prediction = Prediction(**facts.prediction._asdict(), flags=row.flags or [])
    naming = (review for review in facts.reviews if heard_and_unheard(review)[0])
    whole = [review for review in naming if covers(review, row.offset_s, row.duration_s)]
    leading = whole if facts.verdict.is_whole else facts.reviews
    is_silent = levels.broadband_db is None
    return Clip(
        clip_id=row.id,
        path=row.path,
        channel=row.channel,
        rate_hz=row.rate_hz,
        audio_deleted=row.audio_deleted,
        offset_s=round(row.offset_s, 6),
        duration_s=round(row.duration_s, 6),
        start=start,
        site=site.name,
        simulated=simulated,
        caption=f"Simulated: {text}" if text and simulated else text,
        labels=labels,
        labelled_by="dataset" if source == "ais" and row.dataset else source,
        probabilities=prediction.probabilities if prediction else None,
        vessel_probability=prediction.vessel_probability if prediction else None,
        uncertainty=prediction.uncertainty if prediction else None,
        prediction=prediction,
        review=reviews[leading[-1].id] if leading else None,
        reviews=list({r.part_of or r.id: reviews[r.id] for r in facts.reviews}.values()),
        flags=row.flags,
        shipping_level_dbfs=None if is_silent else round(row.shipping_level_dbfs, 2),
        levels=levels,
        vessels=vessels,
    )


def _denials(facts: ClipFacts) -> list[str]:
    """Labels such as "not a tug" that no later review has overruled."""
    said = (label for review in facts.reviews if review.present for label in review.labels)
    absent = set(facts.verdict.absent)
    return [
        label for label in said if not affirmed(label) and absent.intersection(denied_by(label))
    ]
