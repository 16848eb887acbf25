"""Merge a ranked stream of clips into runs of neighbours."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

from sqlalchemy import select
from sqlalchemy.orm import Session

from hullsong.db.review_store import verdict_on
from hullsong.db.tables import ClipRow

# Given a run's best clip, its score and all its recording's clips: which may join the run.
Companions = Callable[[int, float | None, list[int]], set[int]]
_SEAM_S = 0.1


@dataclass(frozen=True)
class Run:
    best_id: int
    score: float | None
    clips: list[ClipRow]


def merge_runs(
    session: Session, ranked: Iterable[tuple[int, float | None]], companions: Companions | None
) -> Iterator[Run]:
    """Each clip not yet taken starts a run, which grows both ways. With None, none grows."""
    taken: set[int] = set()
    for clip_id, score in ranked:
        if clip_id in taken:
            continue
        clips = [session.get_one(ClipRow, clip_id)]
        if companions:
            same_file = select(ClipRow).filter_by(recording_id=clips[0].recording_id)
            row = list(session.scalars(same_file.order_by(ClipRow.offset_s)))
            free = companions(clip_id, score, [clip.id for clip in row]) - taken
            said = verdict_on(session, clips[0])
            free -= {clip.id for clip in row if verdict_on(session, clip) != said}
            at = row.index(clips[0])
            clips = [*_reach(row[at::-1], free)[::-1], row[at], *_reach(row[at:], free)]
        taken.update(clip.id for clip in clips)
        yield Run(clip_id, score, clips)


def _reach(outward: list[ClipRow], free: set[int]) -> list[ClipRow]:
    reached = []
    for last, clip in pairwise(outward):
        if clip.id not in free or _is_pause_between(last, clip):
            break
        reached.append(clip)
    return reached


def _is_pause_between(one: ClipRow, other: ClipRow) -> bool:
    """Neighbours in a duty-cycled file need not be neighbours in time."""
    if one.start_s is None or other.start_s is None:
        return False
    return abs((other.start_s - one.start_s) - (other.offset_s - one.offset_s)) > _SEAM_S
