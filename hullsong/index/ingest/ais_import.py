"""Bring AIS logs into a site."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy.orm import Session

from hullsong.ais.log import AisLog
from hullsong.ais.nearby import Nearby, read_nearby
from hullsong.ais.reading import TableHints
from hullsong.ais.traffic import Waters
from hullsong.db.ais_store import store_tracks, store_vessels
from hullsong.db.tables import SiteRow
from hullsong.errors import UnusableFileError
from hullsong.progress import OnProgress, Progress
from hullsong.records.results import Skipped


@dataclass(frozen=True)
class ReadLog:
    log: AisLog
    nearby: Nearby


def read_logs(
    paths: Sequence[Path], hints: TableHints, waters: Waters, on_progress: OnProgress
) -> tuple[list[ReadLog], list[Skipped]]:
    """Each log is read to its end before any of it is stored. At least one must be usable."""
    logs, refusals = [], []
    for number, path in enumerate(paths):
        on_progress(Progress("Reading AIS", number, len(paths)))
        try:
            logs.append(ReadLog(log := AisLog(path, hints), read_nearby(log, waters)))
        except UnusableFileError as error:
            refusals.append(error)
    if not logs:
        raise refusals[0]
    return logs, [Skipped(path=error.path, reason=error.reason) for error in refusals]


def store_logs(session: Session, site: SiteRow, logs: Sequence[ReadLog]) -> None:
    near = {mmsi for each in logs for mmsi in each.nearby.points}
    for each in sorted(logs, key=lambda each: each.log.last_s):
        vessels = each.log.vessels()
        store_vessels(session, vessels, near & vessels.keys(), each.log.notes.simulated)
        store_tracks(session, site.id, each.nearby.points, each.nearby.heard_s)
        site.ais_kept_km = min(site.ais_kept_km or each.nearby.kept_km, each.nearby.kept_km)
