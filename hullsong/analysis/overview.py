"""A site's whole record at a glance."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime

import numpy as np
from pydantic import BaseModel
from sqlalchemy import case, func, select
from sqlalchemy.orm import Session

from hullsong.ais.geodesy import Floats
from hullsong.ais.tracks import MAX_GAP_S
from hullsong.audio.levels import NOMINAL_HZ, Decibels
from hullsong.audio.sensitivity import full_scale_db
from hullsong.db.ais_store import DAY_S, load_heard_s
from hullsong.db.tables import ClipRow, RecordingRow, SiteRow
from hullsong.errors import HullsongError, NotFoundError
from hullsong.index.clips.levels import calibrated_blocks, level_unit
from hullsong.index.derived.passages import passages_during
from hullsong.records.conditions import Conditions
from hullsong.records.results import Passage, to_time

_MOST_COLUMNS = 240
_LONGEST_CYCLE_S = 2 * 3600
# More add nothing that the eye can see.
_MOST_CLIPS = 60_000


class Column(BaseModel):
    """A slice of time, with its mean level in each band and its loudest clip, if it has any."""

    start: datetime
    levels_db: list[float]
    clip_id: int | None


class Overview(BaseModel):
    """`ais_gaps` is None for a site with no AIS. `traffic` counts the passages of each class."""

    site: str
    start: datetime
    end: datetime
    level_unit: str
    bands_hz: list[float]
    columns: list[Column]
    ais_gaps: list[tuple[datetime, datetime]] | None
    passages: list[Passage]
    traffic: dict[str, int]


def read_overview(
    session: Session, name: str | None, span: Conditions, with_passages: bool
) -> Overview:
    """Without a name, of the site with most audio that has a time."""
    timed_s = func.sum(case((RecordingRow.start_s.is_(None), 0), else_=RecordingRow.duration_s))
    by_size = select(SiteRow).join(RecordingRow).group_by(SiteRow.id).order_by(timed_s.desc())
    sites = session.scalars(by_size).all()
    site = next((s for s in sites if name is None or s.name.casefold() == name.casefold()), None)
    if site is None:
        raise NotFoundError(f"There is no site {name!r} with recordings: see the archive's status.")
    clips = (
        select(ClipRow.start_s, ClipRow.duration_s, ClipRow.id, ClipRow.band_levels)
        .join(RecordingRow)
        .where(RecordingRow.site_id == site.id)
        .where(ClipRow.start_s >= (span.after.timestamp() if span.after else -1e18))
        .where(ClipRow.start_s < (span.before.timestamp() if span.before else 1e18))
    )
    stride = (
        1 + (session.scalar(clips.with_only_columns(func.count(ClipRow.id))) or 0) // _MOST_CLIPS
    )
    rows = session.execute(clips.where(ClipRow.id % stride == 0).order_by(ClipRow.start_s)).all()
    if not rows:
        raise HullsongError(f"{site.name} has no recordings with a time in that span.")
    starts_s, durations_s, clip_ids, packed = zip(*rows, strict=True)
    from_s, to_s = starts_s[0], float(np.add(starts_s, durations_s).max())
    power = _band_power(list(calibrated_blocks(packed, full_scale_db(site.sensitivity))))
    columns = _columns(np.array(starts_s), to_s, clip_ids, power)
    passages = passages_during(session, site.id, from_s, to_s) if with_passages else []
    return Overview.model_validate(
        {
            "site": site.name,
            "start": to_time(from_s),
            "end": to_time(to_s),
            "level_unit": level_unit(site),
            "bands_hz": NOMINAL_HZ[: power.shape[1]],
            "columns": columns,
            "ais_gaps": _ais_gaps(session, site, from_s, to_s),
            "passages": passages,
            "traffic": dict(Counter(each.label for each in passages).most_common()),
        }
    )


def _band_power(blocks_db: list[Decibels]) -> Floats:
    """(clips, bands), with NaN above a clip's highest whole band."""
    most = max(block.shape[1] for block in blocks_db)
    padded_db = [
        np.pad(block[:, :-1], [(0, 0), (0, most - block.shape[1])], constant_values=np.nan)
        for block in blocks_db
    ]
    return 10 ** (np.concatenate(padded_db) / 10)


def _columns(
    starts_s: Floats, end_s: float, clip_ids: Sequence[int], power: Floats
) -> list[dict[str, object]]:
    # No narrower than the longest usual pause, so that a duty cycle does not look like gaps.
    usual_s = np.quantile(np.diff(starts_s), 0.97, method="lower") if len(starts_s) > 1 else np.inf
    count = int(
        np.clip((end_s - starts_s[0]) / np.clip(usual_s, 1, _LONGEST_CYCLE_S), 1, _MOST_COLUMNS)
    )
    edges_s = np.linspace(starts_s[0], end_s, count + 1)
    columns: list[dict[str, object]] = []
    bounds = np.searchsorted(starts_s, edges_s)
    for start_s, first, last in zip(edges_s, bounds, bounds[1:], strict=False):
        here = power[first:last]
        here = here[:, np.isfinite(here).any(axis=0)]
        columns.append(
            {
                "start": to_time(start_s),
                "levels_db": (10 * np.log10(np.nanmean(here, axis=0))).round(1).tolist(),
                "clip_id": clip_ids[first + np.nansum(here, axis=1).argmax()]
                if len(here)
                else None,
            }
        )
    return columns


def _ais_gaps(
    session: Session, site: SiteRow, from_s: float, to_s: float
) -> list[tuple[datetime | None, datetime | None]] | None:
    if site.ais_kept_km is None:
        return None
    heard_s = load_heard_s(session, site.id, int(from_s // DAY_S) - 1, int(to_s // DAY_S) + 1)
    heard_s = np.concatenate([[-np.inf], heard_s, [np.inf]])
    gaps_s = np.column_stack([heard_s[:-1], heard_s[1:]])[np.diff(heard_s) > MAX_GAP_S]
    return [(to_time(a), to_time(b)) for a, b in gaps_s.clip(from_s, to_s) if a < b]
