"""How much of each hour, day or month a sound was present, beside the effort."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from hullsong.ais.geodesy import Floats
from hullsong.ais.reading import DAY_S
from hullsong.analysis.detection import validation
from hullsong.analysis.detection.listing import chosen_sites, find_runs, start_s_of
from hullsong.db import clip_store, summary_store
from hullsong.db.site_store import Site
from hullsong.db.tables import FOREVER_S
from hullsong.errors import HullsongError
from hullsong.index.derived.clip_table import Mask
from hullsong.index.derived.summaries import HOUR_S, effort_until_s
from hullsong.index.derived.sun import PHASES, phases_by_sun
from hullsong.index.detections import Results
from hullsong.numerals import counted
from hullsong.records.conditions import Conditions
from hullsong.records.detectors import Estimate, Period, Presence, PresenceRow, SunTimes

_UNITS = {"hour": "h", "day": "D", "month": "M"}
# A longer gap, as after a recording whose clock was never set, gets no empty rows.
_LONGEST_GAP_S = 366 * DAY_S
_SUN_STEP_S = 120


def count_presence(results: Results, by: Period, site: str | None, span: Conditions) -> Presence:
    """Periods are in UTC. `span` is widened to whole hours."""
    if by not in get_args(Period):
        raise HullsongError("Count by hour, day or month.")
    from_s = span.after.timestamp() // HOUR_S * HOUR_S if span.after else -FOREVER_S
    to_s = span.before.timestamp() if span.before else FOREVER_S
    table, sites, rated = results.table, chosen_sites(results, site), validation.rating(results)
    rows, sun, confirmed_s = list[PresenceRow](), list[SunTimes](), 0.0
    for each in sites:
        if not (stored := summary_store.load_efforts(table.session, each.id, HOUR_S, from_s, to_s)):
            continue
        hours_s, efforts_s = np.array(stored).T
        # The hour before shows whether a detection began before the span.
        first_s, end_s = hours_s[0] - HOUR_S, hours_s[-1] + HOUR_S
        is_near = (table["start_s"] >= first_s) & (table["start_s"] < end_s)
        is_here = (table["site_id"] == each.id) & is_near
        present_s = _seconds_in(results, is_here & results.is_detected, hours_s)
        confirmed_s += _seconds_in(results, is_here & results.said_present, hours_s).sum()
        counts = _detections_in(results, is_here, hours_s)
        rows += _rows(each.name, by, hours_s, np.column_stack([efforts_s, present_s, counts]))
        sun += _sun_times(each, np.unique(hours_s // DAY_S)) if by == "hour" else ()
    is_asked = np.isin(table["site_id"], [each.id for each in sites])
    if untimed := int((is_asked & np.isnan(table["start_s"]) & results.is_detected).sum()):
        rated.warnings.append(
            f"{counted(untimed, 'clip')} with a detection but no time cannot be counted here: give "
            "their recordings' times with --name-pattern."
        )
    total_s = round(sum(row.present_s or 0 for row in rows), 3)
    return Presence(
        **dict(rated),
        by=by,
        rows=rows,
        effort_s=(effort_s := round(sum(row.effort_s for row in rows), 3)),
        present_s=total_s,
        # The sample is of the whole archive, and says too little of one part of it.
        corrected_present_s=None
        if span.given() or not is_asked.all()
        else _corrected(results, total_s, confirmed_s, effort_s),
        periods_with_effort=sum(row.effort_s > 0 for row in rows),
        periods_present=sum(bool(row.present_s) for row in rows),
        simulated=any(t.simulated for t in table.totals if t.site_id in {s.id for s in sites}),
        sun=sun,
    )


def _seconds_in(results: Results, chosen: Mask, hours_s: Floats) -> Floats:
    """The usable time of the chosen clips in each hour, counted as effort is."""
    table = results.table
    clips = clip_store.load_levels(table.session, clip_store.with_ids(table.ids[chosen].tolist()))
    return effort_until_s(clips, hours_s + HOUR_S) - effort_until_s(clips, hours_s)


def _detections_in(results: Results, is_here: Mask, hours_s: Floats) -> NDArray[np.int64]:
    """A detection counts in the hour in which it starts."""
    runs = find_runs(results, is_here, results.row.threshold)
    starts_s = np.sort([start_s_of(results.table, run[0]) or 0 for run in runs])
    return starts_s.searchsorted(hours_s + HOUR_S) - starts_s.searchsorted(hours_s)


def _rows(site: str, by: Period, hours_s: Floats, amounts: Floats) -> Iterator[PresenceRow]:
    """`amounts` has the effort, the time present and the detections of each hour."""
    periods = hours_s.astype(np.int64).astype("datetime64[s]").astype(f"datetime64[{_UNITS[by]}]")
    known, firsts = np.unique(periods, return_index=True)
    sums = dict(zip(known, np.add.reduceat(amounts, firsts).round(3).tolist(), strict=True))
    for period in _with_gaps(known):
        effort_s, present_s, count = sums.get(period, (0, 0, 0))
        yield PresenceRow(
            site=site,
            start=period.astype("datetime64[s]").item().replace(tzinfo=UTC),
            effort_s=effort_s,
            present_s=present_s if effort_s else None,
            detections=int(count) if effort_s or count else None,
        )


def _with_gaps(periods: Any) -> Iterator[Any]:
    gaps_s = np.diff(periods.astype("datetime64[s]").astype(np.int64))
    for run in np.split(periods, np.flatnonzero(gaps_s > _LONGEST_GAP_S) + 1):
        yield from np.arange(run[0], run[-1] + 1)


def _corrected(
    results: Results, present_s: float, confirmed_s: float, effort_s: float
) -> Estimate | None:
    errors = validation.errors_of(results.sample)
    if not (errors and errors.correction):
        return None
    value, low, high = (
        round(min(confirmed_s + each * (present_s - confirmed_s), effort_s))
        for each in errors.correction
    )
    return Estimate(value=value, low=low, high=high)


def _sun_times(site: Site, days: Floats) -> Iterator[SunTimes]:
    for day in days:
        if (position := site.deployment_at((day + 0.5) * DAY_S).position) is None:
            continue
        times_s = day * DAY_S + np.arange(0, DAY_S + 1, _SUN_STEP_S, dtype=np.float64)
        is_up = np.isin(phases_by_sun(times_s, position), PHASES["day"])
        sunrise, sunset = (
            next(
                (datetime.fromtimestamp(at + _SUN_STEP_S / 2, UTC) for at in times_s[:-1][turns]),
                None,
            )
            for turns in (is_up[1:] & ~is_up[:-1], is_up[:-1] & ~is_up[1:])
        )
        yield SunTimes(
            site=site.name,
            day=datetime.fromtimestamp(times_s[0], UTC).date(),
            sunrise=sunrise,
            sunset=sunset,
            up_at_midnight=bool(is_up[0]),
        )
