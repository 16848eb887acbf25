"""Work out which of a site's deployments a position, a depth or a sensitivity is meant for.

With a date, it is the one that starts then. With recordings, it is those recordings' time, and no
other recording's levels change. With neither, it is the latest.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hullsong.ais.geodesy import Position
from hullsong.db.site_store import Deployment, Site
from hullsong.index.ingest.options import SiteOptions
from hullsong.records.results import to_time

# Whether the site has AIS between two times.
HasAis = Callable[[float, float], bool]
_INSTRUMENT = ("sensitivity", "depth_m")


@dataclass(frozen=True)
class Starts:
    """When recordings start, with None for those that have no time.

    The run gives `new` and `known` ones, of which the site already has the second. It does not give
    the site's `others`.
    """

    new: Sequence[float | None] = ()
    known: Sequence[float | None] = ()
    others: Sequence[float | None] = ()


def deploy(
    site: Site, options: SiteOptions, starts: Starts, has_ais: HasAis
) -> tuple[Site, list[str]]:
    """Return the site with the options applied to its deployments, and any warnings."""
    instrument = {name: v for name in _INSTRUMENT if (v := getattr(options, name)) is not None}
    warnings: list[str] = []
    if options.deployed_s is not None:
        site = _split(site, options.deployed_s, has_ais)
        meant = [site.deployment_at(options.deployed_s)]
    elif starts.new or starts.known:
        site, meant, warnings = _for_recordings(site, instrument, options.position, starts, has_ais)
    else:
        meant = [site.latest]
    changed = {
        old.start_s: _moved(replace(old, **instrument), options.position, has_ais) for old in meant
    }
    deployments = tuple(changed.get(each.start_s, each) for each in site.deployments)
    is_undated = options.deployed_s is None and not (starts.new or starts.known)
    if is_undated and len(deployments) > 1 and deployments != site.deployments:
        warnings.append(
            f"Only the latest deployment at {site.name}, from {_in_words(site.latest.start_s)}, "
            "was changed: to change another, give its start with --deployed, or its recordings."
        )
    return replace(site, deployments=deployments), warnings


def _for_recordings(
    site: Site,
    instrument: dict[str, object],
    position: Position | None,
    starts: Starts,
    has_ais: HasAis,
) -> tuple[Site, list[Deployment], list[str]]:
    """Return the site, split where it must be, with the deployments that are meant."""

    def has_instrument(deployment: Deployment) -> bool:
        return all(getattr(deployment, name) == value for name, value in instrument.items())

    def has_another(deployment: Deployment) -> bool:
        return any(getattr(deployment, name) not in (None, v) for name, v in instrument.items())

    # A folder may hold several deployments. Its new files are the ones that the options describe.
    targets, others = [*starts.new, *starts.known], list(starts.others)
    given = _holding(site, targets)
    is_mixed = any(map(has_another, given)) or len({each.position for each in given}) > 1
    if is_mixed and starts.new:
        targets, others = list(starts.new), [*starts.known, *others]
    elif is_mixed and any(has_instrument(d) and position in (None, d.position) for d in given):
        return site, [], []
    timed_s = [start_s for start_s in targets if start_s is not None]
    if not timed_s or all(map(has_instrument, _holding(site, targets))):
        return site, _holding(site, targets), []

    from_s, last_s, before = min(timed_s), max(timed_s), site.deployments
    others_s = [start_s for start_s in others if start_s is not None]
    if any(site.deployment_at(from_s).start_s <= start_s < from_s for start_s in others_s):
        site = _split(site, from_s, has_ais)
    if later_s := [s for s in others_s if last_s < s < site.deployment_at(last_s).end_s]:
        site = _split(site, min(later_s), has_ais)
    warnings = []
    if site.deployments != before:
        warnings.append(
            f"The recordings from {_in_words(from_s)} are a new deployment at {site.name}, and its "
            "other recordings keep their sensitivity and depth: to correct those, index them "
            "again with the right value."
        )
    return site, _holding(site, timed_s), warnings


def _holding(site: Site, starts_s: Sequence[float | None]) -> list[Deployment]:
    return list({each.start_s: each for each in map(site.deployment_at, starts_s)}.values())


def _split(site: Site, at_s: float, has_ais: HasAis) -> Site:
    """The new deployment starts as a copy of the one that it ends."""
    if (old := site.deployment_at(at_s)).start_s == at_s:
        return site
    kept_km = old.ais_kept_km if has_ais(at_s, old.end_s) else None
    halves = replace(old, end_s=at_s), replace(old, start_s=at_s, ais_kept_km=kept_km)
    place = site.deployments.index(old)
    deployments = (*site.deployments[:place], *halves, *site.deployments[place + 1 :])
    return replace(site, deployments=deployments)


def _moved(deployment: Deployment, position: Position | None, has_ais: HasAis) -> Deployment:
    """The stored tracks were kept around the old position, so they cover less of the new one."""
    if position is None:
        return deployment
    kept_km = deployment.ais_kept_km
    if kept_km is not None and deployment.position:
        kept_km -= distance_km(deployment.position, position)
    elif has_ais(deployment.start_s, deployment.end_s) and not deployment.position:
        kept_km = 0
    return replace(deployment, position=position, ais_kept_km=kept_km)


def distance_km(one: Position, other: Position) -> float:
    return float(other.rough_range_km(np.array(one.lat), np.array(one.lon)))


def _in_words(time_s: float) -> str:
    return f"{to_time(time_s):%Y-%m-%d %H:%M} UTC"
