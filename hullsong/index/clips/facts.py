"""All that is stored about some clips, gathered clip by clip."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from hullsong.db import Clause, Session, clip_store
from hullsong.db.review_store import reviews_near
from hullsong.db.site_store import Deployment, Site
from hullsong.db.tables import ClipRow, ReviewRow
from hullsong.errors import NotFoundError
from hullsong.index.clips.labels import Verdict, bears_on, combine_reviews

_UNREVIEWED = Verdict()


@dataclass(slots=True)
class ClipFacts:
    """`row`, `contacts` and `prediction` are as hullsong.db.clip_store loads them."""

    row: Any
    contacts: Sequence[Any]
    prediction: Any | None
    reviews: Sequence[ReviewRow]
    verdict: Verdict

    @property
    def declared(self) -> list[str | None] | None:
        """The types of the vessels that AIS or a data set shows, if either can say."""
        return None if self.row.vessel_count is None else [each.type for each in self.contacts]

    @property
    def predicted(self) -> list[str] | None:
        return self.prediction.labels if self.prediction else None


def by_deployment(
    clips: Sequence[ClipFacts], sites: Mapping[int, Site]
) -> Iterator[tuple[Deployment, list[int]]]:
    """Each deployment that holds any of the clips, with their places in the sequence."""
    places = defaultdict(list)
    for place, clip in enumerate(clips):
        site = sites[clip.row.site_id]
        places[site.id, site.deployment_at(clip.row.start_s).start_s].append(place)
    return ((sites[id_].deployment_at(start_s), own) for (id_, start_s), own in places.items())


def find_clip(session: Session, clip_id: int) -> ClipRow:
    if (row := clip_store.load_clip(session, clip_id)) is None:
        raise NotFoundError(
            f"There is no clip {clip_id}: take a clip_id from a search or an export."
        )
    return row


def load_facts(session: Session, clips: Clause, *, brief: bool = False) -> list[ClipFacts]:
    """In order of id. `brief` leaves out the parts of a prediction that no search goes by."""
    if not (rows := clip_store.load_clips(session, clips)):
        return []
    predictions = clip_store.load_predictions(session, clips, brief=brief)
    contacts, on_file = defaultdict(list), defaultdict(list)
    for contact in clip_store.load_contacts(session, clips):
        contacts[contact.clip_id].append(contact)
    for review in reviews_near(session, clips):
        on_file[review.sha256, review.channel].append(review)
    facts = []
    for row in rows:
        reviews, verdict, clip_id = on_file.get((row.sha256, row.channel), []), _UNREVIEWED, row.id
        if reviews:
            reviews = [each for each in reviews if bears_on(each, row.offset_s, row.duration_s)]
            verdict = combine_reviews(reviews, row.offset_s, row.duration_s)
        near = contacts.get(clip_id, ())
        facts.append(ClipFacts(row, near, predictions.get(clip_id), reviews, verdict))
    return facts
