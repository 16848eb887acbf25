"""Lay two sites' deployments on one line of time, so that each recording keeps its instrument."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate

from hullsong.db.site_store import Deployment, Instrument, Site
from hullsong.db.tables import FOREVER_S
from hullsong.errors import HullsongError
from hullsong.index.ingest.deployments import SAME_PLACE_KM, distance_km
from hullsong.records.depths import is_below_the_seabed
from hullsong.upkeep.corrections.wording import time_in_words

# For each recording, the first and the last start of its clips, in order.
Ranges = Sequence[tuple[float, float]]
# More than this is two hydrophones that took turns, not one that was replaced now and then.
_MOST_ADDED = 50


def merged_deployments(
    site: Site, arriving: Ranges, into: Site, staying: Ranges, *, has_untimed: bool
) -> tuple[Deployment, ...]:
    """They say nothing of AIS. `has_untimed` says whether `into` has clips with no time."""
    if all(each.is_blank for each in into.deployments):
        return tuple(replace(each, ais_kept_km=None) for each in site.deployments)
    own_starts_s = [each.start_s for each in into.deployments]
    changes = {
        time_s: into.deployment_at(time_s).instrument
        for time_s in (*own_starts_s, *(first_s for first_s, _ in staying))
    }
    changes |= _arrivals(site, arriving, into, staying)
    _, *later_s = times_s = sorted(changes)
    if later_s and later_s[0] not in own_starts_s and not has_untimed:
        changes[-FOREVER_S] = changes[later_s[0]]  # Or the first would have no recordings.
    starts_s = [-FOREVER_S] + [
        time_s
        for before_s, time_s in zip(times_s, later_s, strict=False)
        if changes[time_s] != changes[before_s] or time_s in own_starts_s
    ]
    if len(starts_s) > len(site.deployments) + len(into.deployments) + _MOST_ADDED:
        raise _refusal(site, into, "take turns all through their recordings")
    return tuple(
        Deployment(start_s, end_s, **changes[start_s]._asdict())
        for start_s, end_s in zip(starts_s, [*starts_s[1:], FOREVER_S], strict=True)
    )


def _arrivals(
    site: Site, arriving: Ranges, into: Site, staying: Ranges
) -> Iterator[tuple[float, Instrument]]:
    """Yield the times from which `site` needs an instrument, each with that instrument."""
    firsts_s = [first_s for first_s, _ in staying]
    reaches_s = list(accumulate((last_s for _, last_s in staying), max))

    def is_taken(from_s: float, to_s: float) -> bool:
        begun = bisect_right(firsts_s, to_s)
        return begun > 0 and reaches_s[begun - 1] >= from_s

    # A deployment that has no recordings yet comes along too, if its time is free.
    dated = [(d.start_s,) * 2 for d in site.deployments[1:] if not is_taken(d.start_s, d.start_s)]
    edges_s = sorted({each.start_s for each in (*site.deployments, *into.deployments)})
    for first_s, last_s in (*dated, *arriving):
        inside_s = edges_s[bisect_right(edges_s, first_s) : bisect_right(edges_s, last_s)]
        for from_s, to_s in zip([first_s, *inside_s], [*inside_s, last_s], strict=True):
            theirs = into.deployment_at(from_s).instrument
            kept = _kept(site.deployment_at(from_s).instrument, theirs)
            if kept != theirs and is_taken(from_s, to_s):
                raise _refusal(site, into, f"both recorded at {time_in_words(from_s)}")
            yield from_s, kept


def _kept(own: Instrument, theirs: Instrument) -> Instrument:
    """If nothing that is known of the two differs, they are one, and the gaps are filled in."""
    if (
        own.position
        and theirs.position
        and distance_km(own.position, theirs.position) < SAME_PLACE_KM
    ):
        own = own._replace(position=theirs.position)
    pairs = list(zip(own, theirs, strict=True))
    if any(None not in pair and pair[0] != pair[1] for pair in pairs):
        return own
    both = Instrument._make(other if value is None else value for value, other in pairs)
    return own if is_below_the_seabed(both.depth_m, both.water_depth_m) else both


def _refusal(site: Site, into: Site, clash: str) -> HullsongError:
    return HullsongError(
        f"{site.name} and {into.name} differ in position, depths, seabed or sensitivity and "
        f"{clash}, which one site cannot hold: keep them apart, or move the batches to "
        f"{into.name}, whose values they then take."
    )
