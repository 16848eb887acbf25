"""Import AIS, or correct a site. Either relabels the clips that the site already has."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from hullsong.ais.reading import TableHints
from hullsong.db import Session, ais_store, vessel_store
from hullsong.db.ais_store import Span
from hullsong.db.site_store import Deployment, Site, load_sites, store_site
from hullsong.errors import HullsongError, UnusableFileError, UnusableFilesError
from hullsong.index.ingest.deployments import Starts, deploy
from hullsong.index.ingest.options import SiteOptions
from hullsong.index.ingest.site_moves import deployed_option, describe_move, find_moves
from hullsong.index.store import Store
from hullsong.progress import OnProgress, Progress
from hullsong.records.results import Skipped

if TYPE_CHECKING:
    from hullsong.ais.log import AisLog
    from hullsong.ais.nearby import Nearby


@dataclass(frozen=True)
class ReadLog:
    log: "AisLog"
    nearby: "Nearby"


@dataclass(frozen=True)
class SiteUpdate:
    """The site as it was stored, and what became of its logs."""

    site: Site | None = None
    logs: Sequence[ReadLog] = ()
    refused: list[Skipped] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def update_site(
    store: Store,
    site: Site,
    options: SiteOptions,
    starts: Starts,
    ais_paths: Sequence[Path],
    hints: TableHints,
    needs_ais: bool,
    on_progress: OnProgress,
) -> SiteUpdate:
    """Store the site and its logs, all or nothing. With `needs_ais`, one must be usable."""
    with store.database.reading() as session:
        site_id, stored = site.id, site
        site, warnings = deploy(
            site, options, starts, lambda *span: ais_store.has_receptions(session, site_id, *span)
        )
        moves, dated = list(find_moves(session, stored, site)), options.deployed_s is not None
    uncovered = [each for each in site.deployments if _outgrows_its_ais(site, each)]
    if uncovered:
        cause = f"The AIS kept for {site.name} does not cover that position and clear radius"
        if not ais_paths:
            remedy = "give its logs again with --ais"
            if moves and not dated:
                remedy += (
                    ", or if the hydrophone itself was moved, start a new deployment with "
                    f"{deployed_option(starts)}"
                )
            raise HullsongError(f"{cause}: {remedy}.")
        warnings.append(
            f'{cause}, so only the logs given now can show "no ship": give any earlier ones again.'
        )
    logs, refusals = _read_logs(site, ais_paths, hints, on_progress) if ais_paths else ([], [])
    if refusals and not logs and (uncovered or needs_ais):
        raise UnusableFilesError(refusals)
    refused = [Skipped(path=error.path, reason=error.reason) for error in refusals]
    covered = _covered_to(site, logs[0].nearby.kept_km) if logs else site
    on_progress(Progress("Joining AIS"))
    with store.writing() as session:
        outgrown, site = site, store_site(session, covered)
        _forget_uncovered(session, outgrown)
        for log in sorted(logs, key=lambda each: each.log.last_s):
            _store_log(session, site.id, log)
    with store.database.reading() as session:
        moved = [describe_move(session, site, move, starts, dated=dated) for move in moves]
    return SiteUpdate(site, logs, refused, [*moved, *warnings])


def read_log(site: Site, log: "AisLog") -> ReadLog:
    """The site must have a position."""
    from hullsong.ais.nearby import read_nearby

    *_, waters = filter(None, map(site.waters, site.deployments))
    return ReadLog(log, read_nearby(log, waters, site.positions))


def add_log(session: Session, site_id: int, read: ReadLog) -> list[Span]:
    """Store one more log at a stored site. Returns the spans whose clips it may change."""
    site = load_sites(session)[site_id]
    if (covered := _covered_to(site, read.nearby.kept_km)) != site:
        store_site(session, covered)
        _forget_uncovered(session, site)
    return _store_log(session, site_id, read)


def _forget_uncovered(session: Session, site: Site) -> None:
    """The old tracks have holes where a deployment has outgrown them, and cannot show "no ship"."""
    for each in site.deployments:
        if _outgrows_its_ais(site, each):
            ais_store.forget_receptions(session, site.id, each.start_s, each.end_s)


def _outgrows_its_ais(site: Site, deployment: Deployment) -> bool:
    return deployment.ais_kept_km is not None and deployment.ais_kept_km < site.clear_km


def _covered_to(site: Site, kept_km: float) -> Site:
    """Return the site as it is once logs have been read out to that range."""

    def covered(deployment: Deployment) -> Deployment:
        old_km = None if _outgrows_its_ais(site, deployment) else deployment.ais_kept_km
        new_km = min(old_km or kept_km, kept_km)
        return replace(deployment, ais_kept_km=new_km) if deployment.position else deployment

    return replace(site, deployments=tuple(map(covered, site.deployments)))


def _read_logs(
    site: Site, paths: Sequence[Path], hints: TableHints, on_progress: OnProgress
) -> tuple[list[ReadLog], list[UnusableFileError]]:
    """Each log is read to its end before any of it is stored."""
    from hullsong.ais.log import AisLog  # This brings in pandas and Arrow.

    logs, refusals = [], []
    for number, path in enumerate(paths):
        on_progress(Progress("Reading AIS", number, len(paths)))
        try:
            logs.append(read_log(site, AisLog(path, hints)))
        except UnusableFileError as error:
            refusals.append(error)
    return logs, refusals


def _store_log(session: Session, site_id: int, read: ReadLog) -> list[Span]:
    nearby = read.nearby
    vessel_store.add_vessels(session, nearby.points, read.log.notes.simulated)
    days = {mmsi: ais_store.days_of(track) for mmsi, track in nearby.points.items()}
    renamed = vessel_store.store_particulars(session, site_id, nearby.statements, days)
    return renamed + ais_store.store_tracks(session, site_id, nearby.points, nearby.heard_s)
