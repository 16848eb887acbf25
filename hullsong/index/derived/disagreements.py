"""Passages that sound like another class of vessel than AIS declares."""

from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple

from sqlalchemy import false, select
from sqlalchemy.orm import Session

from hullsong.audio.clips import MAX_CLIP_S
from hullsong.db.expressions import has_label
from hullsong.db.prediction_store import active_classifier, classes_within
from hullsong.db.tables import (
    ClipRow,
    ContactRow,
    PredictionRow,
    RecordingRow,
    ReviewRow,
    SiteRow,
    VesselRow,
)
from hullsong.index.derived.passages import list_passages
from hullsong.records.results import Disagreement
from hullsong.taxonomy.sounds import vessel_class_of
from hullsong.taxonomy.vessels import CLASSES, NO_SHIP, label_of

# One odd clip is to be expected in any passage.
_FEWEST_CLIPS, _LEAST_SHARE = 2, 2 / 3
_START_S = attrgetter("start_s")
_class_of = lru_cache(1024)(vessel_class_of)
_TYPED = set(CLASSES) - {NO_SHIP}


class _Vote(NamedTuple):
    clip_id: int
    labels: list[str]
    needs_review: bool
    start_s: float
    duration_s: float
    site: str
    mmsi: int
    type: str | None


def find_disagreements(session: Session) -> list[Disagreement]:
    """Judged where the vessel is alone, and a reviewer or else the classifier names a type."""
    votes = defaultdict(list)
    for vote in _votes(session):
        votes[vote.site, vote.mmsi].append(vote)
    for each in votes.values():
        each.sort(key=_START_S)
    suspects = {(vote.clip_id, vote.mmsi) for each in votes.values() for vote in _suspects(each)}
    found = []
    for passage in list_passages(session, suspects) if suspects else ():
        from_s, to_s = passage.start.timestamp(), passage.end.timestamp()
        own = votes[passage.site, passage.mmsi]
        first, end = (bisect(own, at_s, key=_START_S) for at_s in (from_s - MAX_CLIP_S, to_s))
        during = [vote for vote in own[first:end] if vote.start_s + vote.duration_s > from_s]
        against = list(filter(_contradicts, during))
        moments = {vote.start_s for vote in against}  # Two channels hear one moment.
        if len(moments) >= _FEWEST_CLIPS and len(against) >= _LEAST_SHARE * len(during):
            ((heard_as, _),) = Counter(vote.labels[0] for vote in against).most_common(1)
            clip_ids = sorted(vote.clip_id for vote in against)
            found.append(
                Disagreement(**dict(passage), heard_as=heard_as, disagreeing_clip_ids=clip_ids)
            )
    return found


def _suspects(votes: list[_Vote]) -> Iterator[_Vote]:
    """Where two thirds of a passage's votes are against, two of those are at most one apart."""
    places = [place for place, vote in enumerate(votes) if _contradicts(vote)]
    return (votes[place] for place, following in pairwise(places) if following - place <= 2)


def _votes(session: Session) -> Iterator[_Vote]:
    classifier = active_classifier(session)
    known = classes_within(session, _TYPED)
    facts = ClipRow.start_s, ClipRow.duration_s, SiteRow.name, VesselRow.mmsi, VesselRow.type
    alone = (
        select(ClipRow.id)
        .join_from(ClipRow, ContactRow)
        .join_from(ContactRow, VesselRow)
        .join_from(ClipRow, RecordingRow)
        .join_from(RecordingRow, SiteRow)
        .where(ClipRow.vessel_count == 1, RecordingRow.dataset.is_(None))
    )
    heard = (
        alone.join_from(ClipRow, PredictionRow)
        .add_columns(PredictionRow.labels, PredictionRow.needs_review, *facts)
        .where(PredictionRow.classifier_id == (classifier and classifier.id))
        .where(has_label(PredictionRow.labels, known), ClipRow.review_id.is_(None))
    )
    reviewed = (
        alone.join(ReviewRow, ReviewRow.id == ClipRow.review_id)
        .add_columns(ReviewRow.labels, false(), *facts)
        .where(has_label(ReviewRow.labels, _TYPED))
    )
    for statement, classes in ((heard, set(map(vessel_class_of, known))), (reviewed, _TYPED)):
        votes = map(_Vote._make, session.connection().execute(statement))
        # A class that is not among the choices is one that cannot be agreed with.
        yield from (vote for vote in votes if label_of(vote.type) in classes)


def _contradicts(vote: _Vote) -> bool:
    return label_of(vote.type) not in map(_class_of, vote.labels) and not vote.needs_review
