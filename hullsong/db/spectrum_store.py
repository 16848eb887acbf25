"""What an export of spectra needs to know of its recordings before it reads any."""

from typing import NamedTuple

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from hullsong.db import Clause
from hullsong.db.level_store import LACKS_LEVELS
from hullsong.db.tables import ClipRow, RecordingRow


class Source(NamedTuple):
    recording_id: int
    rate_hz: int
    simulated: bool
    # Whether these of its clips have spectra. A recording may have clips of both kinds.
    is_measured: bool


def load_sources(session: Session, clips: Clause) -> list[Source]:
    facts = select(RecordingRow.id, RecordingRow.rate_hz, RecordingRow.simulated, ~LACKS_LEVELS)
    rows = facts.select_from(ClipRow).join(RecordingRow).where(clips).distinct()
    return list(map(Source._make, session.connection().execute(rows)))


def count_untimed(session: Session, site_id: int) -> int:
    untimed = select(func.count()).where(RecordingRow.start_s.is_(None))
    return session.scalar(untimed.where(RecordingRow.site_id == site_id)) or 0
