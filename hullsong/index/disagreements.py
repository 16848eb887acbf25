"""Passages that sound like another class of vessel than AIS declares."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from sqlalchemy import Row
from sqlalchemy.orm import Session

from hullsong.ais.vessels import CLASSES, label_of
from hullsong.datasets.sound_names import vessel_class_of
from hullsong.db.prediction_store import classes_within, has_label, predictions
from hullsong.db.tables import ClipRow, ContactRow, PredictionRow, RecordingRow, SiteRow, VesselRow
from hullsong.index.passages import list_passages
from hullsong.index.results import Disagreement

# One odd clip is to be expected in any passage.
_FEWEST_CLIPS, _LEAST_SHARE = 2, 2 / 3


def find_disagreements(session: Session) -> list[Disagreement]:
    """Judged only where the vessel is alone in range, and the classifier names a type."""
    votes = defaultdict(list)
    for vote in _votes(session):
        votes[vote.site, vote.mmsi].append(vote)
    suspects = {(v.clip_id, v.mmsi) for each in votes.values() for v in each if _contradicts(v)}
    found = []
    for passage in list_passages(session, suspects) if suspects else ():
        from_s, to_s = passage.start.timestamp(), passage.end.timestamp()
        during = [
            vote
            for vote in votes[passage.site, passage.mmsi]
            if vote.start_s <= to_s and vote.start_s + vote.duration_s > from_s
        ]
        against = list(filter(_contradicts, during))
        moments = {vote.start_s for vote in against}  # Two channels hear one moment.
        if len(moments) >= _FEWEST_CLIPS and len(against) >= _LEAST_SHARE * len(during):
            ((heard_as, _),) = Counter(vote.labels[0] for vote in against).most_common(1)
            clip_ids = sorted(vote.clip_id for vote in against)
            found.append(Disagreement(**dict(passage), heard_as=heard_as, clip_ids=clip_ids))
    return found


def _votes(session: Session) -> Iterator[Row[Any]]:
    typed = classes_within(session, CLASSES[:-1])
    rows = session.execute(
        predictions(has_label(typed), ClipRow.vessel_count == 1, RecordingRow.dataset.is_(None))
        .add_columns(PredictionRow.labels, PredictionRow.needs_review)
        .add_columns(ClipRow.start_s, ClipRow.duration_s, SiteRow.name.label("site"))
        .add_columns(VesselRow.mmsi, VesselRow.type)
        .join_from(PredictionRow, ClipRow)
        .join_from(ClipRow, ContactRow)
        .join_from(ContactRow, VesselRow)
        .join_from(ClipRow, RecordingRow)
        .join_from(RecordingRow, SiteRow)
    )
    # A class that it was never taught is one that it cannot agree with.
    return (row for row in rows if label_of(row.type) in map(vessel_class_of, typed))


def _contradicts(vote: Row[Any]) -> bool:
    return label_of(vote.type) not in map(vessel_class_of, vote.labels) and not vote.needs_review
