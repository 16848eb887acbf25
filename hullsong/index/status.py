"""What an archive holds, from the stored totals."""

import re
from pathlib import Path

from hullsong.ais.reading import DAY_S
from hullsong.bcnn.catalogue import STARTER as STARTER_CLASSIFIER
from hullsong.clapp.catalogue import STARTER
from hullsong.db.embedding_store import active_model
from hullsong.db.file_store import skipped_files
from hullsong.db.level_store import count_unmeasured
from hullsong.db.prediction_store import active_classifier
from hullsong.db.site_store import Deployment, Site, load_sites
from hullsong.db.summary_store import total_effort_s
from hullsong.db.tables import FOREVER_S
from hullsong.index.clips.levels import level_unit
from hullsong.index.derived.clip_table import ClipTable
from hullsong.index.derived.columns import Totals
from hullsong.records.results import DeploymentStatus, SiteStatus, Skipped, Status, to_time


def read_status(table: ClipTable) -> Status:
    session, totals = table.session, site_totals(table)
    sites = [
        _site_status(site, totals.get(site.id), total_effort_s(session, site.id, DAY_S))
        for site in load_sites(session).values()
    ]
    model, classifier = active_model(session), active_classifier(session)
    warnings = [f"The recordings at {site.name} are simulated." for site in sites if site.simulated]
    if untimed := sum(each.untimed_recordings for each in totals.values()):
        warnings.append(untimed_warning(untimed))
    if unmeasured := count_unmeasured(session):
        warnings.append(_unmeasured_warning(unmeasured))
    return Status(
        recordings=sum(site.recordings for site in sites),
        clips=sum(site.clips for site in sites),
        hours=round(sum(each.audio_s for each in totals.values()) / 3600, 6),
        model=model.name if model else None,
        classifier=classifier.name if classifier and classifier.classes else None,
        sites=sites,
        skipped=[
            Skipped(path=row.path, reason=row.skip_reason or "")
            for row in skipped_files(session)
            if Path(row.path).exists()
        ],
        warnings=warnings,
        newer_models=_newer_starters([row.name for row in (model, classifier) if row]),
    )


def _newer_starters(in_use: list[str]) -> list[str]:
    """A model that its user tuned or chose is not outdated by a starter."""
    return [
        newest
        for newest in (STARTER, STARTER_CLASSIFIER)
        for name in in_use
        if name != newest and re.fullmatch(re.sub(r"\d+$", "[0-9]+", newest), name)
    ]


def site_totals(table: ClipTable) -> dict[int, Totals]:
    """By id, for the sites that have clips."""

    def add_up() -> dict[int, Totals]:
        ids = sorted({each.site_id for each in table.totals})
        return {id_: _sum_of([t for t in table.totals if t.site_id == id_]) for id_ in ids}

    return table.derived("site_totals", add_up)


def untimed_warning(count: int) -> str:
    return (
        f"{count:,} {'recording has' if count == 1 else 'recordings have'} no readable time, and "
        "so no AIS or dates: if the names hold one, give --name-pattern."
    )


def _unmeasured_warning(count: int) -> str:
    return (
        f"{count:,} {'recording was' if count == 1 else 'recordings were'} indexed without the "
        "levels that noise reports and source levels need: `hullsong check --repair` measures "
        "them from the audio, and embeds nothing again."
    )


def _sum_of(parts: list[Totals]) -> Totals:
    return Totals(
        parts[0].site_id,
        recordings=sum(each.recordings for each in parts),
        untimed_recordings=sum(each.untimed_recordings for each in parts),
        audio_s=sum(each.audio_s for each in parts),
        timed_s=sum(each.timed_s for each in parts),
        clips=sum(each.clips for each in parts),
        clips_with_vessels=sum(each.clips_with_vessels for each in parts),
        clips_with_no_ship=sum(each.clips_with_no_ship for each in parts),
        first_s=min((each.first_s for each in parts if each.first_s is not None), default=None),
        last_s=max((each.last_s for each in parts if each.last_s is not None), default=None),
        simulated=any(each.simulated for each in parts),
    )


def _site_status(site: Site, totals: Totals | None, effort_s: float) -> SiteStatus:
    totals = totals or Totals(site.id, 0, 0, 0, 0, 0, 0, 0, None, None, simulated=False)
    latest = _deployment_status(site.latest)
    return SiteStatus(
        name=site.name,
        lat=latest.lat,
        lon=latest.lon,
        near_km=site.near_km,
        clear_km=site.clear_km,
        level_unit=level_unit(latest.sensitivity),
        recordings=totals.recordings,
        clips=totals.clips,
        clips_with_vessels=totals.clips_with_vessels,
        clips_with_no_ship=totals.clips_with_no_ship,
        first=to_time(totals.first_s),
        last=to_time(totals.last_s),
        simulated=totals.simulated,
        effort_s=round(effort_s, 3),
        deployments=[_deployment_status(each) for each in site.deployments if not each.is_blank],
    )


def _deployment_status(deployment: Deployment) -> DeploymentStatus:
    position = deployment.position
    return DeploymentStatus(
        start=to_time(deployment.start_s) if deployment.start_s > -FOREVER_S else None,
        end=to_time(deployment.end_s) if deployment.end_s < FOREVER_S else None,
        lat=position.lat if position else None,
        lon=position.lon if position else None,
        depth_m=deployment.depth_m,
        water_depth_m=deployment.water_depth_m,
        seabed=deployment.seabed,
        sensitivity=deployment.sensitivity,
    )
