"""The clips that may fire alerts, to and from the database."""

from collections.abc import Sequence
from enum import IntEnum

from sqlalchemy import delete, func, insert, select, update
from sqlalchemy.orm import Session, aliased

from hullsong.db.clip_store import Rows, Values
from hullsong.db.expressions import among, as_tuples
from hullsong.db.tables import ArrivalRow, ClipRow, DetectionRow

_SEAM_S = 0.1


class Stage(IntEnum):
    """What a clip has been checked against. Each stage includes those before it."""

    NEW = 0
    # The alerts that need only the audio.
    AUDIO = 1
    # Those with a condition on vessels, which wait for AIS.
    VESSELS = 2
    # Those that read the noise tables, such as for a source level.
    NOISE = 3


def add_arrivals(session: Session, arrivals: Sequence[Values]) -> None:
    """A clip that has grown arrives again."""
    if arrivals:
        again = among(ArrivalRow.clip_id, [each["clip_id"] for each in arrivals])
        session.execute(delete(ArrivalRow).where(again))
        session.connection().execute(insert(ArrivalRow).values(stage=Stage.NEW.value), [*arrivals])


def load_unchecked(session: Session, site_id: int, stage: Stage, arrived_by_s: float) -> Rows:
    """Those below the stage, as named tuples in order of clip."""
    # The sums make SQLite search by stage, which leaves the fewest rows.
    is_due = (ArrivalRow.site_id + 0 == site_id) & (ArrivalRow.arrived_s + 0 <= arrived_by_s)
    rows = select(*ArrivalRow.__table__.c).where(ArrivalRow.stage < stage.value, is_due)
    return sorted(as_tuples(session.connection().execute(rows)), key=lambda row: row.clip_id)


def raise_stage(session: Session, arrivals: Rows, stage: Stage) -> None:
    """A clip that has arrived again since they were loaded stays as it is."""
    is_same = ArrivalRow.arrived_s + 0 <= max(each.arrived_s for each in arrivals)
    rows = update(ArrivalRow).where(among(ArrivalRow.clip_id, [each.clip_id for each in arrivals]))
    rows = rows.where(is_same, ArrivalRow.stage + 0 < stage.value)
    session.connection().execute(rows.values(stage=stage.value))


def newest_start_s(session: Session, site_id: int) -> float | None:
    return session.scalar(select(func.max(ArrivalRow.start_s)).filter_by(site_id=site_id))


def read_before_file_grew(session: Session, new_ids: list[int]) -> list[int]:
    """The checked clips that a detector has read, and that a new clip now follows in their file."""
    new = aliased(ClipRow)
    is_just_before = (ClipRow.recording_id == new.recording_id) & (
        func.abs(ClipRow.offset_s + ClipRow.duration_s - new.offset_s) < _SEAM_S
    )
    ids = select(ClipRow.id).select_from(new).join(ClipRow, is_just_before)
    ids = ids.join(ArrivalRow, ArrivalRow.clip_id == ClipRow.id).where(among(new.id, new_ids))
    is_read = select(DetectionRow.clip_id).where(DetectionRow.clip_id == ClipRow.id).exists()
    return sorted(session.scalars(ids.where(ArrivalRow.stage + 0 > Stage.NEW.value, is_read)))


def start_again(session: Session, clip_ids: list[int]) -> Rows:
    """Have detectors read the clips again, and return their arrivals, which keep their times."""
    is_one, connection = among(ArrivalRow.clip_id, clip_ids), session.connection()
    connection.execute(update(ArrivalRow).where(is_one).values(stage=Stage.NEW.value))
    connection.execute(delete(DetectionRow).where(among(DetectionRow.clip_id, clip_ids)))
    return as_tuples(connection.execute(select(*ArrivalRow.__table__.c).where(is_one)))


def check_again(session: Session, site_id: int, from_s: float, to_s: float) -> None:
    """Call this when AIS is stored that may change the clips that start in the span."""
    checked = update(ArrivalRow).filter_by(site_id=site_id).where(ArrivalRow.stage > Stage.AUDIO)
    in_span = checked.where(ArrivalRow.start_s.between(from_s, to_s))
    session.connection().execute(in_span.values(stage=Stage.AUDIO.value))


def forget_arrivals(session: Session, before_s: float) -> None:
    """Of those that arrived before then, and have been checked."""
    old = delete(ArrivalRow).where(
        ArrivalRow.arrived_s < before_s, ArrivalRow.stage >= Stage.VESSELS
    )
    session.connection().execute(old)
