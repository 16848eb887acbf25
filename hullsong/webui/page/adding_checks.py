"""Refuse settings that do not go together, or that would change what the archive already holds.

`index` applies its options to stored recordings too. The page does that only after a preview.
"""

from hullsong.ais.geodesy import Position
from hullsong.audio.sensitivity import sensitivity_curve
from hullsong.db.site_store import DEFAULT_SITE, Site, site_named
from hullsong.errors import HullsongError
from hullsong.index.ingest.deployments import SAME_PLACE_KM, check_in_the_water, distance_km
from hullsong.names import name_key
from hullsong.records.depths import check_depths
from hullsong.records.jobs import JobRequest
from hullsong.records.results import SiteStatus
from hullsong.webui.page.fields import as_typed
from hullsong.webui.page.visit import FormError, Mistakes, Visit


def check_together(visit: Visit, request: JobRequest) -> None:
    site, mistakes = _meant_site(visit, request), Mistakes()
    if not (request.paths or request.ais or (site and request.site)):
        raise FormError(recordings="Choose some recordings or an AIS log.")
    if request.ais and not (request.at or (site and site.lat is not None)):
        mistakes.messages["at"] = "An AIS log needs the hydrophone's position."
    if site and request.paths and _would_move(site, request):
        mistakes.messages["at"] = (
            f"{site.name} is at {site.lat}, {site.lon}. If the hydrophone was moved, give "
            "“Deployed” under More settings. To correct the position, send it with no recordings."
        )
    near_km, clear_km = (
        getattr(request, name) or getattr(site or Site, name) for name in ("near_km", "clear_km")
    )
    if clear_km < near_km:
        mistakes.messages["clear_km"] = f"Give at least the near radius, which is {near_km:g} km."
    with mistakes.of("sensitivity"):
        if isinstance(db := request.sensitivity, float):
            sensitivity_curve(db, gain_db=request.gain_db, peak_volts=request.peak_volts)
        elif db is None and (request.gain_db, request.peak_volts) != (None, None):
            raise HullsongError("A gain or peak volts needs the hydrophone's sensitivity.")
    with mistakes.of("depth_m" if request.water_depth_m is None else "water_depth_m"):
        _check_depths(site, request)
    mistakes.raise_any()


def check_nothing_moves(visit: Visit, request: JobRequest, earlier: JobRequest) -> None:
    """`earlier` is the job that is being run again, whose own settings may be put right."""
    for batch in visit.archive.library.batches_at(request.paths):
        site = request.site if batch.site == DEFAULT_SITE else batch.site
        stored = {"site": site, "timezone": batch.timezone, "clock_shift_s": batch.clock_shift_s}
        messages = {
            name: f"Some of these recordings are already in the archive, with {as_typed(value)}. "
            f"Give the same, or correct their batch under the site {batch.site}."
            for name, value in stored.items()
            if getattr(request, name) is not None
            and _key(value) not in (_key(getattr(each, name)) for each in (request, earlier))
        }
        if batch.channel == request.channel:
            Mistakes(messages).raise_any()


def _check_depths(site: SiteStatus | None, request: JobRequest) -> None:
    """Which of several deployments a date or some recordings belong to is for the job to find."""
    check_depths(request.depth_m, request.water_depth_m)
    if (
        site
        and site.deployments
        and not (site.deployments[1:] and (request.paths or request.deployed))
    ):
        kept = site.deployments[-1]
        depth_m = kept.depth_m if request.depth_m is None else request.depth_m
        check_in_the_water(site.name, depth_m, request.water_depth_m or kept.water_depth_m)


def _key(value: object) -> str:
    return name_key(as_typed(value))


def _would_move(site: SiteStatus, request: JobRequest) -> bool:
    if request.at is None or request.deployed or not site.recordings:
        return False
    known = [
        Position(d.lat, d.lon) for d in site.deployments if d.lat is not None and d.lon is not None
    ]
    at = Position(*request.at)
    return min((distance_km(each, at) for each in known), default=0) >= SAME_PLACE_KM


def _meant_site(visit: Visit, request: JobRequest) -> SiteStatus | None:
    sites = visit.status.sites
    if request.site is None:
        return sites[0] if len(sites) == 1 and not request.at else None
    return site_named(sites, request.site)
