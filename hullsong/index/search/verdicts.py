"""How people's verdicts outrank the model in a search by sound."""

from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from hullsong.bcnn.prediction import TYPE_UNCERTAIN
from hullsong.db.review_store import is_reviewed_as, is_reviewed_as_vessel
from hullsong.db.tables import ClipRow, ReviewRow
from hullsong.index.clips.reviews import sound_name_of
from hullsong.index.search.subset import Clause
from hullsong.records.conditions import ANY_TYPE
from hullsong.taxonomy.sounds import NAMES, lineage, name_for
from hullsong.taxonomy.vessels import label_of


@dataclass(frozen=True)
class VerdictSplit:
    says_so: Clause
    leaves_open: Clause


def split_by_verdict(session: Session, sound: str, types: list[str]) -> VerdictSplit | None:
    """A verdict names every vessel class in a clip, but not every other sound.

    So it rules a clip out only for a type. None if no verdict bears on the search.
    """
    given = session.scalars(select(ReviewRow.labels).filter_by(is_undone=False))
    labels = {label for each in given for label in each}
    if labels and types:
        has_vessel = is_reviewed_as_vessel()
        says_so = has_vessel if ANY_TYPE in types else is_reviewed_as(map(label_of, types))
        is_silent = ClipRow.review_id.is_(None) | is_reviewed_as([TYPE_UNCERTAIN])
        return VerdictSplit(says_so, ~says_so & is_silent)
    sound = sound.lower()
    asked = {
        sound,
        name_for(sound),
        *(name for name, entry in NAMES.items() if sound in entry.phrases),
    }
    meant = [label for label in labels if asked & {label, *lineage(sound_name_of(label))}]
    return VerdictSplit(is_reviewed_as(meant), ~is_reviewed_as(meant)) if meant else None
