"""What people said of clips."""

import getpass
import time
from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from hullsong.bcnn.prediction import TYPE_UNCERTAIN
from hullsong.db.review_store import link_reviews
from hullsong.db.tables import LARGEST_ID, ClipRow, ReviewRow
from hullsong.errors import HullsongError, NotFoundError
from hullsong.index.clips.describe import find_clip, review_of
from hullsong.records.results import Review
from hullsong.taxonomy.sounds import VESSEL, lineage, name_for
from hullsong.taxonomy.vessels import NO_SHIP, OTHER_VESSEL, SOUND_NAME_BY_CLASS, TYPES

_MOST_LABELS, _LONGEST_LABEL, _LONGEST_NOTE = 10, 100, 2_000
_SOUND_NAMES = SOUND_NAME_BY_CLASS | dict.fromkeys((TYPE_UNCERTAIN, OTHER_VESSEL), VESSEL)


def sound_name_of(label: str) -> str:
    """A verdict's label as data sets would name it."""
    return _SOUND_NAMES.get(label) or name_for(label) or label


def add_review(
    session: Session,
    clip_ids: Sequence[int],
    labels: Sequence[str],
    reviewer: str | None,
    note: str,
) -> Review:
    labels = list(dict.fromkeys(map(_tidied, labels)))
    reviewer = (reviewer or "").strip() or getpass.getuser()
    has_vessel = any(VESSEL in lineage(sound_name_of(label)) for label in labels)
    if not 0 < len(labels) <= _MOST_LABELS or not all(labels):
        raise HullsongError(f'A verdict needs from 1 to {_MOST_LABELS} labels, such as "no ship".')
    if has_vessel and NO_SHIP in labels:
        raise HullsongError('A verdict cannot name both a vessel and "no ship": choose one.')
    if max(map(len, [*labels, reviewer])) > _LONGEST_LABEL or len(note) > _LONGEST_NOTE:
        raise HullsongError(
            f"Keep labels and names to {_LONGEST_LABEL} characters, and notes to {_LONGEST_NOTE:,}."
        )
    if not all(c.isprintable() or c.isspace() for c in "".join([*labels, reviewer, note])):
        raise HullsongError("A verdict holds a character that is not text: remove it.")
    first, last = _ends_of_run(session, clip_ids)
    row = ReviewRow(
        sha256=first.recording.sha256,
        channel=first.recording.channel,
        path=first.recording.path,
        offset_s=first.offset_s,
        duration_s=last.offset_s + last.duration_s - first.offset_s,
        labels=labels,
        has_vessel=has_vessel,
        reviewer=reviewer,
        note=note,
        created_s=time.time(),
        is_undone=False,
    )
    session.add(row)
    session.flush()
    link_reviews(session, row.sha256, row.channel)
    return review_of(row)


def undo_review(session: Session, review_id: int) -> Review:
    """The verdict is kept, but no longer counts. Any earlier one stands again."""
    if (row := session.get(ReviewRow, review_id) if 0 < review_id <= LARGEST_ID else None) is None:
        raise NotFoundError(f"There is no review {review_id}: take a review_id from the list.")
    row.is_undone = True
    session.flush()
    link_reviews(session, row.sha256, row.channel)
    return review_of(row)


def list_reviews(session: Session) -> list[Review]:
    standing = select(ReviewRow).filter_by(is_undone=False).order_by(ReviewRow.id.desc())
    return list(map(review_of, session.scalars(standing)))


def _tidied(label: str) -> str:
    """A vessel type stands for its class, as classes are what labels hold."""
    label = " ".join(label.lower().split())
    if label in _SOUND_NAMES or (name := name_for(label)) is None:
        return label
    by_name = {name: label for label, name in reversed(_SOUND_NAMES.items())}
    return TYPES[name].label if name in TYPES else by_name.get(name, label)


def _ends_of_run(session: Session, clip_ids: Sequence[int]) -> tuple[ClipRow, ClipRow]:
    clips = [find_clip(session, clip_id) for clip_id in sorted(set(clip_ids))]
    # A recording's clips are numbered in order.
    is_run = clips and clips[-1].id - clips[0].id == len(clips) - 1
    if not is_run or clips[0].recording_id != clips[-1].recording_id:
        raise HullsongError("A verdict is on one clip, or on neighbouring clips of one recording.")
    return clips[0], clips[-1]
