"""Figures of effort, levels, traffic and presence against time."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hullsong.ais.geodesy import Floats
from hullsong.analysis.noise.figures.canvas import (
    BLUE,
    GREY,
    INK,
    ORANGE,
    PALE,
    PURPLE,
    SKY,
    VERMILION,
    by_slot,
    in_days,
    legend_above,
    level_label,
    slot_edges_s,
    time_axis,
)
from hullsong.analysis.noise.fleet import share
from hullsong.analysis.noise.survey import Survey
from hullsong.analysis.noise.tally import MAIN_PERCENTS, MAIN_SERIES
from hullsong.analysis.noise.wording import band_title
from hullsong.records.detectors import Presence
from hullsong.records.report import LevelStatistics

_MOST_MARKED = 50
_Levels = Mapping[int, dict[str, LevelStatistics]]


def draw_effort(survey: Survey, figure: Figure) -> None:
    axes, edges_s = figure.subplots(), slot_edges_s(survey)
    efforts = survey.efforts(survey.slot_s)

    def percents(name: str) -> Floats:
        shares = {s: share(getattr(e, name) or 0, e.period_s) for s, e in efforts.items()}
        return 100 * np.nan_to_num(by_slot(edges_s, shares))

    usable, with_ais = percents("usable_s"), percents("with_ais_s")
    kinds = [
        ("usable, with AIS", BLUE, with_ais),
        ("usable, no AIS" if survey.has_ais else "usable", SKY, usable - with_ais),
        ("silent", INK, percents("silent_s")),
        ("clipped", VERMILION, percents("clipped_s")),
        ("not yet measured", ORANGE, percents("unmeasured_s")),
        ("in another unit", PURPLE, percents("other_unit_s")),
    ]
    below = np.zeros(len(usable))
    for label, colour, own in (kind for kind in kinds if kind[2].any()):
        _columns(axes, edges_s, below + own, colour, label, below)
        below = below + own
    axes.fill_between([], [], color=PALE, label="missing")
    top = min(100, 2 * below.max()) or 100  # A short duty cycle would hardly show.
    axes.set(facecolor=PALE, ylim=(0, top), ylabel=f"share of each {survey.slot_name} (%)")
    time_axis(axes, edges_s[0], edges_s[-1])
    legend_above(figure, axes)


def draw_bands_by_slot(survey: Survey, figure: Figure) -> None:
    edges_s = slot_edges_s(survey)
    levels = {start_s: slot.levels for start_s, slot in survey.sums.slots[survey.slot_s].items()}
    axes = _draw_bands(survey, figure, levels, edges_s, in_days(edges_s))
    time_axis(axes, edges_s[0], edges_s[-1])


def draw_bands_by_hour_of_day(survey: Survey, figure: Figure) -> None:
    hours, tallies = np.arange(25.0), survey.sums.by_hour_of_day.items()
    levels = {hour: tally.levels(MAIN_SERIES, MAIN_PERCENTS) for hour, tally in tallies}
    axes = _draw_bands(survey, figure, levels, hours, hours)
    axes.set(xlim=(0, 24), xticks=range(0, 25, 3), xlabel="hour of the day (UTC)")


def _draw_bands(
    survey: Survey, figure: Figure, levels: _Levels, keys: Floats, edges: Floats
) -> Axes:
    """A panel for each of the two bands that the sample rate reaches. Returns the lowest."""
    names = [name for name in ("63", "125") if any(name in each for each in levels.values())]
    panels = figure.subplots(len(names), sharex=True, sharey=True, squeeze=False)[:, 0]
    middles, is_sparse = (edges[:-1] + edges[1:]) / 2, len(edges) <= _MOST_MARKED
    for axes, name in zip(panels, names, strict=True):
        own = {key: each[name] for key, each in levels.items() if name in each}
        low_db, median_db, high_db = (
            by_slot(keys, {key: each.percentiles_db[str(percent)] for key, each in own.items()})
            for percent in MAIN_PERCENTS
        )
        leq_db = by_slot(keys, {key: each.leq_db for key, each in own.items()})
        spread = {"color": SKY, "alpha": 0.35, "lw": 0, "label": "5th to 95th"}
        axes.fill_between(*_stepped(edges, low_db, high_db), **spread)
        axes.plot(
            middles, median_db, ".-", color=INK, lw=1, ms=5 if is_sparse else 1.5, label="median"
        )
        axes.plot(middles, leq_db, "^", color=VERMILION, ms=3.5 if is_sparse else 1.5, label="Leq")
        axes.set(title=band_title(name), ylabel=level_label(survey))
        axes.grid(axis="y")
    legend_above(figure, panels[0])
    return panels[-1]


def draw_dominance(survey: Survey, figure: Figure) -> None:
    axes, edges_s = figure.subplots(), slot_edges_s(survey)
    ships = {start_s: slot.ships for start_s, slot in survey.sums.slots[survey.slot_s].items()}
    about = by_slot(edges_s, {s: share(e.with_vessel_s, e.with_ais_s) for s, e in ships.items()})
    dominated = by_slot(edges_s, {s: share(e.dominated_s, e.judged_s) for s, e in ships.items()})
    _columns(axes, edges_s, 100 * about, SKY, "a vessel is about")
    if not np.isnan(dominated).all():
        _columns(axes, edges_s, 100 * dominated, BLUE, "ships dominate")
    _mark_unknown(axes, edges_s, about, "no audio with AIS")
    axes.set(ylim=(0, 100), ylabel="share of the time with\naudio and AIS (%)")
    time_axis(axes, edges_s[0], edges_s[-1])
    legend_above(figure, axes)


def draw_presence(survey: Survey, presence: Presence, figure: Figure) -> None:
    axes, edges_s = figure.subplots(), slot_edges_s(survey)
    shares = {int(r.start.timestamp()): share(r.present_s or 0, r.effort_s) for r in presence.rows}
    percents = 100 * by_slot(edges_s, shares)
    _columns(axes, edges_s, percents, BLUE, "detected")
    _mark_unknown(axes, edges_s, percents, "no audio")
    top = min(100, max(1, 1.1 * np.nan_to_num(percents).max()))
    axes.set(ylim=(0, top), ylabel=f"share of each {presence.by}’s\naudio (%)")
    time_axis(axes, edges_s[0], edges_s[-1])
    legend_above(figure, axes)


def _stepped(edges: Floats, *values: Floats) -> list[Floats]:
    """Each slot gets both of its edges, so that a slot between two gaps is still drawn."""
    return [np.repeat(edges, 2)[1:-1], *(np.repeat(each, 2) for each in values)]


def _columns(
    axes: Axes, edges_s: Floats, tops: Floats, colour: str, label: str, below: Floats | None = None
) -> None:
    below = np.zeros(len(tops)) if below is None else below
    days, below, tops = _stepped(in_days(edges_s), below, tops)
    axes.fill_between(days, below, tops, color=colour, lw=0, label=label)
    if len(edges_s) <= _MOST_MARKED:
        axes.vlines(in_days(edges_s[1:-1]), 0, 100, color="white", lw=0.8, zorder=2)


def _mark_unknown(axes: Axes, edges_s: Floats, values: Floats, label: str) -> None:
    if (is_unknown := np.isnan(values)).any():
        days, tops = _stepped(in_days(edges_s), np.where(is_unknown, 100, np.nan))
        axes.fill_between(days, tops, fc=PALE, ec=GREY, hatch="////", lw=0, alpha=0.6, label=label)
