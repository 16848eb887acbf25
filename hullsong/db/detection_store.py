"""What detectors have found, to and from the database."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Text, cast, delete, insert, select
from sqlalchemy.orm import Session

from hullsong.db import Clause
from hullsong.db.expressions import among, as_tuples
from hullsong.db.outdated_store import COLUMN_BLOCK_IDS
from hullsong.db.tables import ClipRow, DetectionRow, ScoreBlockRow

# The logit comes from the trunk's output alone. A silent clip has minus infinity.
SCORE = np.dtype([("clip_id", "<i4"), ("logit", "<f4")])
Scores = NDArray[np.void]
IS_SILENT: Clause = cast(ClipRow.flags, Text).contains('"silent"')


def silent_among(session: Session, clip_ids: NDArray[np.int64]) -> NDArray[np.bool_]:
    """The ids are in order, and near one another."""
    is_near = ClipRow.id.between(clip_ids.item(0), clip_ids.item(-1))
    return np.isin(clip_ids, session.scalars(select(ClipRow.id).where(is_near, IS_SILENT)).all())


def blocks_of(clip_ids: list[int]) -> list[int]:
    return sorted({clip_id // COLUMN_BLOCK_IDS for clip_id in clip_ids})


def scored_blocks(session: Session, detector_id: int) -> list[int]:
    return sorted(session.scalars(select(ScoreBlockRow.number).filter_by(detector_id=detector_id)))


def load_scores(session: Session, detector_id: int, blocks: list[int] | None = None) -> Scores:
    """Those of some blocks, or of all. Some may be of clips that have since been deleted."""
    rows = select(ScoreBlockRow.scores).filter_by(detector_id=detector_id)
    rows = rows if blocks is None else rows.where(among(ScoreBlockRow.number, blocks))
    return np.frombuffer(b"".join(session.scalars(rows.order_by(ScoreBlockRow.number))), SCORE)


def add_scores(session: Session, detector_id: int, scores: Scores) -> None:
    """They are all of one block."""
    number = scores["clip_id"].item(0) // COLUMN_BLOCK_IDS
    joined = np.concatenate([scores, load_scores(session, detector_id, [number])])
    kept = joined[np.unique(joined["clip_id"], return_index=True)[1]]
    session.merge(ScoreBlockRow(detector_id=detector_id, number=number, scores=kept.tobytes()))


def load_detections(
    session: Session, detector_id: int, clip_ids: list[int] | None = None
) -> Sequence[DetectionRow]:
    """Those of some clips or of all, as named tuples, in order of clip and offset."""
    rows = select(*DetectionRow.__table__.c).filter_by(detector_id=detector_id)
    rows = rows if clip_ids is None else rows.where(among(DetectionRow.clip_id, clip_ids))
    ordered = rows.order_by(DetectionRow.clip_id, DetectionRow.offset_s)
    return as_tuples(session.connection().execute(ordered))


def store_detections(session: Session, detector_id: int, rows: Sequence[dict[str, float]]) -> None:
    """In place of any that their clips have. Those of clips that have gone are dropped."""
    clip_ids = [int(row["clip_id"]) for row in rows]
    there = set(session.scalars(select(ClipRow.id).where(among(ClipRow.id, clip_ids))))
    earlier = delete(DetectionRow).where(among(DetectionRow.clip_id, clip_ids))
    session.execute(earlier.filter_by(detector_id=detector_id))
    if kept := [row for row in rows if row["clip_id"] in there]:
        session.connection().execute(insert(DetectionRow).values(detector_id=detector_id), kept)


def delete_results(session: Session, detector_id: int) -> None:
    for table in (ScoreBlockRow, DetectionRow):
        session.execute(delete(table).filter_by(detector_id=detector_id))


def forget_clips(session: Session, clip_ids: list[int]) -> None:
    """They alone are scored and read again."""
    rows = select(ScoreBlockRow).where(among(ScoreBlockRow.number, blocks_of(clip_ids)))
    for block in session.scalars(rows):
        scores = np.frombuffer(block.scores, SCORE)
        block.scores = scores[~np.isin(scores["clip_id"], clip_ids)].tobytes()
    session.execute(delete(DetectionRow).where(among(DetectionRow.clip_id, clip_ids)))
