"""Warnings for a join that is probably wrong."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from hullsong.ais.alignment import WIDEST_SHIFT_S, Misalignment, find_misalignment
from hullsong.ais.geodesy import Floats
from hullsong.ais.traffic import Traffic, Waters
from hullsong.db.ais_store import DAY_S, load_traffic, waters_of
from hullsong.db.tables import ClipRow, RecordingRow, SiteRow, VesselRow
from hullsong.records.results import to_time

if TYPE_CHECKING:
    from hullsong.index.ingest.ais_import import ReadLog

# A few days settle the question, and bound the cost.
_CHECKED_S = 4 * DAY_S
_CHECKED_CLIPS = 3000


def check_logs(session: Session, site: SiteRow, logs: Sequence["ReadLog"]) -> Iterator[str]:
    """Do the logs speak of this place and these times at all?"""
    first_s, last_s = min(each.log.first_s for each in logs), max(each.log.last_s for each in logs)
    from_s, to_s = session.execute(
        select(func.min(ClipRow.start_s), func.max(ClipRow.start_s + ClipRow.duration_s))
        .join(RecordingRow)
        .filter_by(site_id=site.id)
    ).one()
    if from_s is None or to_s is None:
        yield f"{site.name} has no recordings with a time yet, so the AIS labels nothing."
    elif first_s > to_s or last_s < from_s:
        yield (
            f"The AIS ({_span(first_s, last_s)}) and the recordings ({_span(from_s, to_s)}) do not "
            "overlap in time: check the log's dates and --timezone."
        )
    nearest_km = min(each.nearby.nearest_km for each in logs)
    if nearest_km > site.near_km:
        slips = [(km, slip) for each in logs for slip, km in each.nearby.nearest_km_if.items()]
        slip_km, slip = min(slips, key=lambda pair: pair[0])
        advice = "swapping latitude and longitude would not help, so check --at and --near-km"
        if slip_km < min(nearest_km / 2, 4 * site.clear_km):
            is_swap = (slip.lat, slip.lon) == (site.lon, site.lat)
            advice = (
                f"{'swapping latitude and longitude' if is_swap else 'changing a sign'} would "
                f"bring one within {slip_km:.1f} km, so try --at {slip.lat},{slip.lon}"
            )
        yield (
            f"No vessel comes within {site.near_km:g} km of {site.name} (the nearest is "
            f"{nearest_km:,.1f} km away): {advice}."
        )


def check_labels(session: Session, site: SiteRow, from_s: float) -> Iterator[str]:
    """Compare the site's clips from about `from_s` on with its traffic."""
    waters = waters_of(site)
    clips = (
        select(
            ClipRow.start_s, ClipRow.duration_s, ClipRow.shipping_level_dbfs, RecordingRow.shift_s
        )
        .join(RecordingRow)
        .where(RecordingRow.site_id == site.id, ClipRow.start_s >= from_s - WIDEST_SHIFT_S)
        .order_by(ClipRow.start_s)
    )
    first_s = session.scalar(clips.limit(1))
    if waters is None or site.ais_kept_km is None or first_s is None:
        return
    rows = session.execute(clips.where(ClipRow.start_s < first_s + _CHECKED_S)).all()
    start_s, duration_s, level_db, shift_s = np.array(rows[:: 1 + len(rows) // _CHECKED_CLIPS]).T
    days = int(start_s[0] // DAY_S) - 1, int(start_s[-1] // DAY_S) + 1
    traffic = load_traffic(session, site.id, waters, *days)
    lengths_m = dict(session.execute(select(VesselRow.mmsi, VesselRow.length_m)).all())
    if found := find_misalignment(traffic, lengths_m, start_s + duration_s / 2, level_db):
        yield _clock_warning(found, shift_s[0])
    if _moorings_hide_quiet(traffic, waters, start_s, start_s + duration_s):
        yield (
            f'No clip is labelled "no ship", because moored vessels lie within '
            f"{site.clear_km:g} km of {site.name}: if they are silent, add --ignore-moored."
        )


def _clock_warning(found: Misalignment, current_shift_s: float) -> str:
    hours, minutes = divmod(abs(found.shift_s) // 60, 60)
    amounts = [
        f"{n} {unit}{'s' * (n != 1)}" for n, unit in ((hours, "hour"), (minutes, "minute")) if n
    ]
    as_is = "none" if found.correlation_as_is is None else f"{found.correlation_as_is:.2f}"
    return (
        f"The recorder's clock seems to be {' '.join(amounts)} "
        f"{'behind' if found.shift_s > 0 else 'ahead of'} the AIS: at an offset of "
        f"{found.shift_s / 3600:+.3g} h, loudness follows closeness with correlation "
        f"{found.correlation:.2f}, against {as_is} now. If so, index again with the right "
        f"--timezone or with --clock-shift {current_shift_s + found.shift_s:.0f}."
    )


def _moorings_hide_quiet(traffic: Traffic, waters: Waters, start_s: Floats, end_s: Floats) -> bool:
    lenient = replace(traffic, waters=replace(waters, ignore_moored=True))
    return [] not in traffic.join(start_s, end_s) and [] in lenient.join(start_s, end_s)


def _span(from_s: float, to_s: float) -> str:
    return f"{to_time(from_s):%Y-%m-%d %H:%M} to {to_time(to_s):%Y-%m-%d %H:%M} UTC"
