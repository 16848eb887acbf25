"""What an archive holds."""

from pathlib import Path

from sqlalchemy import case, distinct, func, select
from sqlalchemy.orm import Session

from hullsong.db.embedding_store import active_model
from hullsong.db.prediction_store import active_classifier
from hullsong.db.tables import ClipRow, FileRow, RecordingRow, SiteRow
from hullsong.index.clips.levels import level_unit
from hullsong.records.results import SiteStatus, Skipped, Status, to_time


def read_status(session: Session) -> Status:
    sites = _sites(session)
    model, classifier = active_model(session), active_classifier(session)
    skips = session.scalars(
        select(FileRow).where(FileRow.skip_reason.is_not(None)).order_by(FileRow.path)
    )
    warnings = [f"The recordings at {site.name} are simulated." for site in sites if site.simulated]
    if untimed := session.scalar(select(func.count()).where(RecordingRow.start_s.is_(None))):
        warnings.append(untimed_warning(untimed))
    return Status(
        recordings=sum(site.recordings for site in sites),
        clips=sum(site.clips for site in sites),
        hours=round((session.scalar(select(func.sum(RecordingRow.duration_s))) or 0) / 3600, 6),
        model=model.name if model else None,
        classifier=classifier.name if classifier and classifier.classes else None,
        sites=sites,
        skipped=[
            Skipped(path=f.path, reason=f.skip_reason or "") for f in skips if Path(f.path).exists()
        ],
        warnings=warnings,
    )


def untimed_warning(count: int) -> str:
    return (
        f"{count:,} {'recording has' if count == 1 else 'recordings have'} no readable time, and "
        "so no AIS or dates: if the names hold one, give --name-pattern."
    )


def _sites(session: Session) -> list[SiteStatus]:
    rows = session.execute(
        select(
            SiteRow,
            func.count(distinct(RecordingRow.id)),
            func.count(ClipRow.id),
            func.count(case((ClipRow.vessel_count > 0, 1))),
            func.count(case((ClipRow.vessel_count == 0, 1))),
            func.min(ClipRow.start_s),
            func.max(ClipRow.start_s + ClipRow.duration_s),
            func.count(case((RecordingRow.simulated, 1))),
        )
        .select_from(SiteRow)
        .outerjoin(RecordingRow)
        .outerjoin(ClipRow)
        .group_by(SiteRow.id)
        .order_by(SiteRow.name)
    )
    return [
        SiteStatus(
            name=site.name,
            lat=site.lat,
            lon=site.lon,
            near_km=site.near_km,
            clear_km=site.clear_km,
            level_unit=level_unit(site),
            recordings=recordings,
            clips=clips,
            clips_with_vessels=with_vessels,
            clips_with_no_ship=with_no_ship,
            first=to_time(first_s),
            last=to_time(last_s),
            simulated=simulated > 0,
        )
        for site, recordings, clips, with_vessels, with_no_ship, first_s, last_s, simulated in rows
    ]
