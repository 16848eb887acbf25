"""Merge a ranked stream of clips into runs of neighbours."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

from sqlalchemy import bindparam, select
from sqlalchemy.orm import Session

from hullsong.db.tables import ClipRow, ReviewRow
from hullsong.index.search.ranking import Ranking

_SEAM_S = 0.1
# Clips on each side that are looked at first. A recording's clips are numbered in order.
_FIRST_REACH = 128


class Place(NamedTuple):
    id: int
    offset_s: float
    duration_s: float
    start_s: float | None
    review_id: int | None


_NEARBY = (
    select(*(getattr(ClipRow, field) for field in Place._fields))
    .where(ClipRow.id.between(bindparam("first"), bindparam("last")))
    .where(
        ClipRow.recording_id
        == select(ClipRow.recording_id)
        .filter_by(id=bindparam("best"))
        .correlate(None)
        .scalar_subquery()
    )
    .order_by(ClipRow.id)
)


@dataclass(frozen=True)
class Run:
    best_id: int
    score: float | None
    clips: list[Place]


def find_runs(session: Session, ranking: Ranking, merge: bool) -> Iterator[Run]:
    """Each clip not yet taken starts a run, which with `merge` grows both ways."""
    taken: set[int] = set()
    for best_id, score in ranking.ranked(taken):
        if best_id in taken:
            continue
        reach = _FIRST_REACH * merge
        while True:
            bounds = {"best": best_id, "first": best_id - reach, "last": best_id + reach}
            row: Any = session.connection().execute(_NEARBY, bounds).all()
            clips = _grown(session, ranking, Run(best_id, score, row), taken) if merge else row
            if not merge or reach not in (best_id - clips[0].id, clips[-1].id - best_id):
                break
            reach *= 8
        taken.update(clip.id for clip in clips)
        yield Run(best_id, score, clips)


def _grown(session: Session, ranking: Ranking, around: Run, taken: set[int]) -> list[Place]:
    """A run stops where the verdict changes."""
    row = list(map(Place._make, around.clips))
    ids = [clip.id for clip in row]
    at = ids.index(around.best_id)
    free = ranking.companions(around.best_id, around.score, ids) - taken
    if reviews := {clip.review_id for clip in row if clip.review_id}:
        said = select(ReviewRow.id, ReviewRow.labels).where(ReviewRow.id.in_(reviews))
        verdicts: dict[Any, list[str]] = dict(session.execute(said).all())
        own = verdicts.get(row[at].review_id)
        free -= {clip.id for clip in row if verdicts.get(clip.review_id) != own}
    return [*_reach(row[at::-1], free)[::-1], row[at], *_reach(row[at:], free)]


def _reach(outward: list[Place], free: set[int]) -> list[Place]:
    reached = []
    for last, clip in pairwise(outward):
        if clip.id not in free or _is_pause_between(last, clip):
            break
        reached.append(clip)
    return reached


def _is_pause_between(one: Place, other: Place) -> bool:
    """Neighbours in a duty-cycled file need not be neighbours in time."""
    if one.start_s is None or other.start_s is None:
        return False
    return abs((other.start_s - one.start_s) - (other.offset_s - one.offset_s)) > _SEAM_S
