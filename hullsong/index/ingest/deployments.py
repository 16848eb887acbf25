"""Work out which of a site's deployments a position or an instrument is meant for.

With a date, it is the one that starts then. With recordings, it is those recordings' time, and no
other recording's levels change. With neither, it is the latest.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from hullsong.ais.geodesy import Position
from hullsong.db.site_store import Deployment, Site
from hullsong.errors import HullsongError
from hullsong.index.ingest.options import SiteOptions
from hullsong.records.depths import is_below_the_seabed
from hullsong.records.results import to_time

# Whether the site has AIS between two times.
HasAis = Callable[[float, float], bool]
SAME_PLACE_KM = 0.02
_INSTRUMENT = ("sensitivity", "depth_m", "water_depth_m", "seabed")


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
    if options.deployed_s is not None:
        site = _split(site, options.deployed_s, has_ais)
        meant = site.deployment_at(options.deployed_s)
        return _changed(site, [meant], instrument, options.position, has_ais), []
    if starts.new or starts.known:
        return _for_recordings(site, instrument, options.position, starts, has_ais)
    changed = _changed(site, [site.latest], instrument, options.position, has_ais)
    if changed == site or len(site.deployments) == 1:
        return changed, []
    return changed, [
        f"Only the latest deployment at {site.name}, from {_in_words(site.latest.start_s)}, was "
        "changed: to change another, give its start with --deployed, or its recordings."
    ]


def _for_recordings(
    site: Site,
    instrument: dict[str, Any],
    position: Position | None,
    starts: Starts,
    has_ais: HasAis,
) -> tuple[Site, list[str]]:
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
        return site, []
    split = site
    if not all(map(has_instrument, _holding(site, targets))):
        split = _split_between(site, targets, others, has_ais)
    changed = _changed(split, _holding(split, targets), instrument, position, has_ais)
    warnings = _check_others(site, changed, others, are_new=bool(starts.new))
    if added_s := [
        d.start_s for d in split.deployments if d.start_s != site.deployment_at(d.start_s).start_s
    ]:
        warnings.append(
            f"The recordings from {_in_words(added_s[0])} are a new deployment at {site.name}. The "
            "ones that were not given keep their sensitivity, depths and seabed: to correct those, "
            "index them again with the right value."
        )
    return changed, warnings


def _split_between(
    site: Site, targets: Sequence[float | None], others: Sequence[float | None], has_ais: HasAis
) -> Site:
    """Start a deployment wherever a target and another recording follow each other within one."""
    untimed_s = site.deployment_at(None).start_s
    is_target = {
        untimed_s if start_s is None else start_s: flag
        for flag, starts_s in ((False, others), (True, targets))
        for start_s in starts_s
    }
    for earlier_s, later_s in pairwise(sorted(is_target)):
        is_shared = site.deployment_at(later_s).start_s <= earlier_s
        if is_shared and is_target[earlier_s] != is_target[later_s]:
            site = _split(site, later_s, has_ais)
    return site


def _check_others(old: Site, new: Site, others: Sequence[float | None], are_new: bool) -> list[str]:
    """No date can part two channels of one file, or two recordings that have no time."""
    curves = ([site.deployment_at(s).sensitivity for site in (old, new)] for s in others)
    if not (replaced := [was for was, now in curves if was != now]):
        return []
    cause = (
        f"That sensitivity also applies to {len(replaced):,} of the other recordings at "
        f"{new.name}, which have the same times or no time"
    )
    if are_new and any(replaced):
        raise HullsongError(f"{cause}: give this hydrophone a --site of its own.")
    return [f"{cause}: if they are from another hydrophone, give each a --site of its own."]


def _changed(
    site: Site,
    meant: Sequence[Deployment],
    instrument: dict[str, Any],
    position: Position | None,
    has_ais: HasAis,
) -> Site:
    changed = {old.start_s: _moved(replace(old, **instrument), position, has_ais) for old in meant}
    for each in changed.values():
        check_in_the_water(site.name, each.depth_m, each.water_depth_m)
    return replace(site, deployments=tuple(changed.get(d.start_s, d) for d in site.deployments))


def check_in_the_water(site_name: str, depth_m: float | None, water_depth_m: float | None) -> None:
    """One of the depths is new, and the other is the one that the deployment had."""
    if is_below_the_seabed(depth_m, water_depth_m):
        raise HullsongError(
            f"The hydrophone at {site_name} ({depth_m:g} m) would be deeper than the water "
            f"({water_depth_m:g} m), as one of those depths was given earlier: give both "
            "--depth-m and --water-depth-m."
        )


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
    elif not deployment.position and has_ais(deployment.start_s, deployment.end_s):
        kept_km = 0
    return replace(deployment, position=position, ais_kept_km=kept_km)


def distance_km(one: Position, other: Position) -> float:
    return float(other.rough_range_km(np.array(one.lat), np.array(one.lon)))


def _in_words(time_s: float) -> str:
    return f"{to_time(time_s):%Y-%m-%d %H:%M} UTC"
