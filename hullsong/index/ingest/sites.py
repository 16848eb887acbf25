"""Which site a run means, and what it changes about it."""

import numpy as np
from sqlalchemy import delete, exists, select
from sqlalchemy.orm import Session

from hullsong.ais.geodesy import Position
from hullsong.ais.traffic import CLEAR_KM, NEAR_KM
from hullsong.db.ais_store import waters_of
from hullsong.db.tables import ReceptionRow, RecordingRow, SiteRow, TrackRow
from hullsong.errors import HullsongError
from hullsong.index.ingest.options import SiteOptions

DEFAULT_SITE = "default"
_SAME_PLACE_KM = 0.02


def planned_site(
    sites: list[SiteRow], options: SiteOptions, has_audio: bool, has_ais: bool
) -> SiteRow | None:
    """The site as it will be, not yet stored. None if the run does not speak of one."""
    if options == SiteOptions() and not has_ais:
        return None
    earlier = _meant_site(sites, options, has_audio)
    site = _new_site(options.name or DEFAULT_SITE)
    if earlier:
        site = SiteRow(
            **{column.name: getattr(earlier, column.name) for column in SiteRow.__table__.c}
        )
    if at := options.position:
        if site.ais_kept_km is not None:
            site.ais_kept_km -= _distance_km(site, at)
        if options.name is None and site.name == DEFAULT_SITE:
            site.name = _name_for(at, taken={site.name for site in sites})
        site.lat, site.lon = at.lat, at.lon
    for rule in ("near_km", "clear_km", "ignore_moored", "sensitivity"):
        if (value := getattr(options, rule)) is not None:
            setattr(site, rule, value)
    _check(site, has_ais)
    return site


def _meant_site(sites: list[SiteRow], options: SiteOptions, has_audio: bool) -> SiteRow | None:
    if options.name is not None:
        return next(
            (s for s in sites if s.name.casefold() == options.name.strip().casefold()), None
        )
    if options.position is None:
        if len(sites) == 1 or (not sites and has_audio):
            return next(iter(sites), None)
        raise HullsongError("Say where the hydrophone was, with --at LAT,LON or a known --site.")
    here = [site for site in sites if _distance_km(site, options.position) < _SAME_PLACE_KM]
    if not here and not has_audio:
        # A log on its own is for the audio that is already there.
        here = [site for site in sites if site.lat is None]
        if sites and not here:
            raise HullsongError(
                f'No site is at that position: add --site "{sites[0].name}" to move that one '
                "there, or --site with a new name."
            )
    if len(here) > 1:
        raise HullsongError(f"Say with --site which is meant: {' or '.join(s.name for s in here)}.")
    return here[0] if here else None


def _check(site: SiteRow, has_ais: bool) -> None:
    if has_ais and site.lat is None:
        raise HullsongError("Joining AIS needs the hydrophone's position: add --at LAT,LON.")
    if site.clear_km < site.near_km:
        raise HullsongError(
            f"The clear radius ({site.clear_km:g} km) is inside the near radius "
            f"({site.near_km:g} km): raise it with --clear-km."
        )
    if outgrows_its_ais(site) and not has_ais:
        raise HullsongError(
            f"The AIS kept for {site.name} does not cover that position and clear radius: give "
            "its logs again with --ais."
        )


def store_site(session: Session, site: SiteRow) -> tuple[SiteRow, bool]:
    """The stored row, and whether its clips must be joined again."""
    earlier = session.get(SiteRow, site.id) if site.id else None
    has_changed = earlier is not None and waters_of(earlier) != waters_of(site)
    if outgrows_its_ais(site):
        # The old logs' tracks have holes here, so they can no longer vouch for "no ship".
        session.execute(delete(ReceptionRow).filter_by(site_id=site.id))
        site.ais_kept_km = None
    site.ais_revision = (site.ais_revision or 0) + 1
    site = session.merge(site)
    session.flush()
    return site, has_changed


def site_named(session: Session, name: str = DEFAULT_SITE) -> SiteRow:
    site = session.scalar(select(SiteRow).filter_by(name=name))
    return site or store_site(session, _new_site(name))[0]


def drop_empty_sites(session: Session, keep_id: int | None) -> None:
    session.execute(
        delete(SiteRow).where(
            SiteRow.id != keep_id,
            ~exists().where(RecordingRow.site_id == SiteRow.id),
            ~exists().where(TrackRow.site_id == SiteRow.id),
        )
    )


def _new_site(name: str) -> SiteRow:
    return SiteRow(name=name.strip(), near_km=NEAR_KM, clear_km=CLEAR_KM, ignore_moored=False)


def outgrows_its_ais(site: SiteRow) -> bool:
    return site.ais_kept_km is not None and site.ais_kept_km < site.clear_km


def _distance_km(site: SiteRow, position: Position) -> float:
    if site.lat is None or site.lon is None:
        return np.inf
    return float(position.rough_range_km(np.array(site.lat), np.array(site.lon)))


def _name_for(at: Position, taken: set[str]) -> str:
    names = (
        f"{abs(at.lat):.{digits}f}{'NS'[at.lat < 0]} {abs(at.lon):.{digits}f}{'EW'[at.lon < 0]}"
        for digits in range(2, 2 + len(taken) + 1)
    )
    return next(name for name in names if name not in taken)
