"""Say which of the passages of sound that AIS does not explain are taken for vessels."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import numpy as np

from hullsong.acoustics.straight_runs import TYPICAL_VESSEL
from hullsong.acoustics.unexplained import TYPICAL_KM, TYPICAL_KN
from hullsong.audio.clips import MAX_CLIP_S
from hullsong.bcnn.outputs import THRESHOLD
from hullsong.bcnn.prediction import TYPE_UNCERTAIN
from hullsong.db import noise_store
from hullsong.db.prediction_store import active_classifier
from hullsong.db.site_store import Site, load_sites
from hullsong.db.tables import FOREVER_S, LookoutRow, UnexplainedRow
from hullsong.index.clips.labels import best_labels
from hullsong.index.clips.levels import level_unit
from hullsong.index.derived.clip_table import ClipTable, Mask, Rows
from hullsong.index.derived.columns import Evidence
from hullsong.index.noise.soundscape import HOUR_S
from hullsong.records.hidden import HiddenVessel, HiddenVessels

NOTICEABLE_FOR = (
    f"a typical {TYPICAL_VESSEL.length_m:g} m {TYPICAL_VESSEL.type} vessel that passes "
    f"{TYPICAL_KM:g} km away at {TYPICAL_KN:g} knots"
)
# The classifier's verdict is that of most of this many clips, which are those nearest the peak.
JUDGED_CLIPS = 3


@dataclass(frozen=True)
class _Passage:
    """A row of `unexplained`, and the rows of its clips with the nearest to the peak first."""

    row: Any
    clips: Rows


def list_hidden(table: ClipTable, site_id: int | None, from_s: float, to_s: float) -> HiddenVessels:
    """List those that peak in the span, in order of time. None stands for every site."""
    sites = [site for site in load_sites(table.session).values() if site_id in (None, site.id)]
    from_s, to_s = max(from_s, -FOREVER_S), min(to_s, FOREVER_S)
    vessels, unjudged, watches_s = [], 0, np.zeros(2)
    for site in sites:
        for passage in _passages(table, site, from_s, to_s):
            if is_vessel := _is_vessel(table, passage):
                vessels.append(_described(table, site, passage))
            unjudged += is_vessel is None
        watches_s += _watched_and_noticeable_s(table, site, from_s, to_s)
    return HiddenVessels(
        vessels=sorted(vessels, key=lambda vessel: vessel.peak),
        watched_s=round(watches_s[0]),
        noticeable_s=round(watches_s[1]),
        noticeable_for=NOTICEABLE_FOR,
        warnings=[*_classifier_warnings(table, unjudged), *_site_warnings(sites, from_s, to_s)],
    )


def hidden_clip_ids(table: ClipTable) -> list[int]:
    """The clips in which a hidden vessel is heard, in ascending order."""
    from_s, to_s = table.span_s[0] - noise_store.REACH_S, table.span_s[1] + noise_store.REACH_S
    rows = [
        _heard_clips(table, passage)
        for site in load_sites(table.session).values()
        for passage in _passages(table, site, from_s, to_s)
        if _is_vessel(table, passage)
    ]
    return np.unique(table.ids[np.concatenate(rows)]).tolist() if rows else []


def _passages(table: ClipTable, site: Site, from_s: float, to_s: float) -> Iterator[_Passage]:
    if not (stored := noise_store.load_rows(table.session, UnexplainedRow, site.id, from_s, to_s)):
        return
    rows, start_s = table.derived(("in_time", site.id), lambda: _in_time(table, site.id))
    for each in stored:
        near = rows[slice(*start_s.searchsorted([each.start_s - MAX_CLIP_S, each.end_s]))]
        middle_s = table["start_s"][near] + table["duration_s"][near] / 2
        order = np.argsort(abs(middle_s - each.peak_s), kind="stable")
        overlaps = table["start_s"][near] + table["duration_s"][near] > each.start_s
        if overlaps.any():
            yield _Passage(each, near[order[overlaps[order]]])


def _in_time(table: ClipTable, site_id: int) -> tuple[Rows, Any]:
    """The rows of a site's clips in order of time, and their starts."""
    rows = np.flatnonzero((table["site_id"] == site_id) & ~np.isnan(table["start_s"]))
    rows = rows[np.argsort(table["start_s"][rows], kind="stable")]
    return rows, table["start_s"][rows]


def _is_vessel(table: ClipTable, passage: _Passage) -> bool | None:
    """Reviews of its clips decide, and else the classifier. None if neither has a view."""
    confirmed, denied = (int(mask[passage.clips].sum()) for mask in _reviewed(table))
    if confirmed or denied:
        return confirmed >= denied
    probabilities = table["vessel_probability"][passage.clips]
    probabilities = probabilities[~np.isnan(probabilities)][:JUDGED_CLIPS]
    return bool(np.median(probabilities) > THRESHOLD) if len(probabilities) else None


def _heard_clips(table: ClipTable, passage: _Passage) -> Rows:
    is_confirmed, is_denied = (mask[passage.clips] for mask in _reviewed(table))
    is_predicted = table["vessel_probability"][passage.clips] > THRESHOLD
    return passage.clips[is_confirmed | (is_predicted & ~is_denied)]


def _reviewed(table: ClipTable) -> tuple[Mask, Mask]:
    """Whether reviews say that each clip has a vessel, and whether they say that it has none."""

    def denies(evidence: Evidence) -> bool:
        # AIS is left out, because it speaks of the other vessels.
        labels, _ = best_labels(evidence.verdict, predicted=[TYPE_UNCERTAIN])
        return not evidence.verdict.has_vessel and TYPE_UNCERTAIN not in (labels or ())

    def masks() -> tuple[Mask, Mask]:
        evidence = table.evidence
        return evidence.where(lambda each: each.verdict.has_vessel), evidence.where(denies)

    return table.derived("vessel_by_review", masks)


def _described(table: ClipTable, site: Site, passage: _Passage) -> HiddenVessel:
    row, clips = passage.row, _heard_clips(table, passage)
    probability = table["vessel_probability"][clips[0]]
    simulated = table.derived(
        "simulated_sites", lambda: {each.site_id for each in table.totals if each.simulated}
    )
    return HiddenVessel(
        site=site.name,
        start=datetime.fromtimestamp(row.start_s, UTC),
        peak=datetime.fromtimestamp(row.peak_s, UTC),
        end=datetime.fromtimestamp(row.end_s, UTC),
        level_db=row.level_db,
        level_unit=level_unit(site.deployment_at(row.peak_s).sensitivity),
        excess_db=row.excess_db,
        vessel_probability=None if np.isnan(probability) else float(probability),
        clip_id=int(table.ids[clips[0]]),
        clip_ids=table.ids[clips[np.argsort(table["start_s"][clips], kind="stable")]].tolist(),
        simulated=site.id in simulated,
    )


def _watched_and_noticeable_s(table: ClipTable, site: Site, from_s: float, to_s: float) -> Any:
    """An hour that the span cuts counts in proportion."""
    rows = noise_store.load_rows(table.session, LookoutRow, site.id, from_s - HOUR_S, to_s)
    hours = np.array([(row.start_s, row.watched_s, row.noticeable_s) for row in rows], float)
    start_s, counts_s = hours.reshape(-1, 3)[:, 0], hours.reshape(-1, 3)[:, 1:]
    # A row ends with its hour, or where the next deployment's begins.
    end_s = np.minimum((start_s // HOUR_S + 1) * HOUR_S, np.append(start_s[1:], np.inf))
    inside_s = (np.minimum(end_s, to_s) - np.maximum(start_s, from_s)).clip(0)
    return inside_s / (end_s - start_s) @ counts_s


def _classifier_warnings(table: ClipTable, unjudged: int) -> Iterator[str]:
    left_out = f"{unjudged:,} unexplained {'sound is' if unjudged == 1 else 'sounds are'} left out"
    if active_classifier(table.session) is None:
        yield (
            "The archive has no classifier to tell a hidden vessel from other sounds"
            f"{f', so {left_out}' if unjudged else ''}: choose one with `hullsong models --use`."
        )
    elif unjudged:
        yield (
            f"{left_out}, as the classifier has not said whether a vessel is heard: "
            "choose one that does with `hullsong models --use`."
        )


def _site_warnings(sites: list[Site], from_s: float, to_s: float) -> Iterator[str]:
    for site in sites:
        during = [each for each in site.deployments if each.start_s < to_s and each.end_s > from_s]
        with_ais = [each for each in during if each.ais_kept_km is not None]
        if not with_ais:
            yield f"{site.name} has no AIS, so no vessel can be absent from it: index with --ais."
        if not all(each.sensitivity for each in with_ais):
            yield (
                f"{site.name} has no calibration, so time counts as noticeable only where vessels "
                "in AIS set the scale: index with --sensitivity."
            )
