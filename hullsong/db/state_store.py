"""The audio trunk's output for each clip, to and from the database."""

import hashlib
from collections.abc import Collection, Iterator, Mapping

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import delete, func, insert, select
from sqlalchemy.orm import Session

from hullsong.db import Clause
from hullsong.db.expressions import among, delete_counting
from hullsong.db.tables import ClipRow, TrunkStateRow

_HALF = "<f2"
# A clip's windows, one after another. The trunk's width tells where each ends.
States = NDArray[np.float16]


def store_states(session: Session, trunk: str, states: Mapping[int, States]) -> None:
    """`trunk` is the trunk's identity, and the keys are clip ids."""
    earlier = delete(TrunkStateRow).where(among(TrunkStateRow.clip_id, list(states)))
    session.execute(earlier.filter_by(trunk=_short(trunk)))
    rows = [{"clip_id": id_, "state": each.astype(_HALF).tobytes()} for id_, each in states.items()]
    session.connection().execute(insert(TrunkStateRow).values(trunk=_short(trunk)), rows)


def load_states(session: Session, trunk: str, clips: Clause) -> Iterator[tuple[int, float, States]]:
    """The id, duration and states of each clip that has them."""
    rows = select(ClipRow.id, ClipRow.duration_s, TrunkStateRow.state).join(TrunkStateRow)
    rows = rows.where(clips, TrunkStateRow.trunk == _short(trunk))
    for clip_id, duration_s, state in session.connection().execute(rows):
        yield clip_id, duration_s, np.frombuffer(state, _HALF)


def last_clip_id(session: Session) -> int:
    """Of the clips that have states."""
    return session.scalar(select(func.max(TrunkStateRow.clip_id))) or 0


def delete_states_except(session: Session, trunks: Collection[str]) -> int:
    is_unused = TrunkStateRow.trunk.not_in([_short(trunk) for trunk in trunks])
    return delete_counting(session, delete(TrunkStateRow).where(is_unused))


def _short(identity: str) -> str:
    return hashlib.sha256(identity.encode()).hexdigest()[:16]
