"""Figures of level against frequency."""

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from hullsong.ais.geodesy import Floats
from hullsong.analysis.noise.figures.canvas import (
    BLUE,
    GREY,
    INK,
    PALE,
    SKY,
    VERMILION,
    frequency_axis,
    in_days,
    is_narrow,
    legend_above,
    level_label,
    time_axis,
)
from hullsong.analysis.noise.spectra import LOWEST_DB, SpectrumSums
from hullsong.analysis.noise.survey import Survey
from hullsong.records.report import Comparison, LevelStatistics

_IMAGE_ROWS = 400
_HALF_BAND = 10**0.05


def draw_spectrogram(survey: Survey, figure: Figure) -> None:
    spectra, axes = survey.sums.spectra, figure.subplots()
    levels_db = _evenly_in_log(spectra, spectra.spectrogram_db())
    low_db, high_db = np.nanpercentile(levels_db, [1, 99.7])
    span_s = spectra.from_s, spectra.from_s + len(levels_db) * spectra.width_s
    image = axes.imshow(
        levels_db.T,
        colormaps["viridis"].with_extremes(bad=PALE),
        vmin=low_db,
        vmax=high_db,
        aspect="auto",
        origin="lower",
        extent=(*in_days(span_s), *np.log10(spectra.edges_hz[[0, -1]])),
    )
    image.set_interpolation("nearest")
    time_axis(axes, *survey.period.recorded_s)
    frequency_axis(axes, "y", *spectra.edges_hz[[0, -1]])
    _colour_bar(figure, axes, image, level_label(survey, "density", survey.density_unit))


def draw_density(survey: Survey, figure: Figure) -> None:
    spectra, axes = survey.sums.spectra, figure.subplots()
    percents = 100 * spectra.density()
    bins = np.flatnonzero(percents.any(axis=0))
    shown = _evenly_in_log(spectra, percents[:, bins[0] : bins[-1] + 1].T)
    low_db, high_db = LOWEST_DB + bins[0] - 0.1, LOWEST_DB + bins[-1] + 0.9
    image = axes.imshow(
        np.ma.masked_equal(shown, 0),
        ListedColormap(colormaps["Blues"](np.linspace(0.15, 1))),
        vmin=0,
        vmax=np.percentile(shown[shown > 0], 99),
        aspect="auto",
        origin="lower",
        extent=(*np.log10(spectra.edges_hz[[0, -1]]), low_db, high_db),
    )
    image.set_interpolation("nearest")
    places = np.log10(spectra.centres_hz)
    axes.plot(places, spectra.mean_db(), color=VERMILION, lw=1.2, label="mean")
    axes.plot(places, spectra.percentile_db(50), color=INK, lw=1, label="median")
    for percent, label in ((5, "5th and 95th"), (95, None)):
        axes.plot(places, spectra.percentile_db(percent), ":", color=INK, lw=0.9, label=label)
    frequency_axis(axes, "x", *spectra.edges_hz[[0, -1]])
    axes.set(
        ylabel=level_label(survey, "density", survey.density_unit), ylim=(low_db - 2, high_db + 2)
    )
    _colour_bar(figure, axes, image, "minutes in each 1 dB (%)")
    legend_above(figure, axes)


def draw_percentiles(survey: Survey, levels: dict[str, LevelStatistics], figure: Figure) -> None:
    axes, bands = figure.subplots(), {k: v for k, v in levels.items() if k != "broadband"}
    places = np.log10(hz := np.array(list(bands), float))

    def at(percent: str) -> list[float]:
        return [each.percentiles_db[percent] for each in bands.values()]

    for low, high, colour, alpha in (("5", "95", SKY, 0.3), ("25", "75", SKY, 0.75)):
        label = f"{low}th to {high}th"
        axes.fill_between(places, at(low), at(high), color=colour, alpha=alpha, lw=0, label=label)
    axes.plot(places, at("50"), color=INK, lw=1.5, label="median")
    axes.plot(places, at("1"), ":", color=GREY, lw=1, label="1st and 99th")
    axes.plot(places, at("99"), ":", color=GREY, lw=1)
    leq_db = [each.leq_db for each in bands.values()]
    axes.plot(places, leq_db, "--", color=VERMILION, lw=1.3, label="Leq")
    frequency_axis(axes, "x", hz[0] / _HALF_BAND, hz[-1] * _HALF_BAND)
    axes.set_ylabel(level_label(survey, "band level"))
    axes.grid()
    legend_above(figure, axes)


def draw_changes(comparison: Comparison, figure: Figure) -> None:
    axes, changes = figure.subplots(), comparison.level_changes
    medians = {k: v.percentiles_db["50"] for k, v in changes.items() if k != "broadband"}
    places = np.log10(hz := np.array(list(medians), float))
    values_db, low_db, high_db = np.array(
        [(each.value, each.low, each.high) for each in medians.values()], float
    ).T
    axes.axhline(0, color=GREY, lw=0.8)
    axes.plot(places, values_db, "o", color=BLUE, ms=3.5, label="change in the median")
    if not np.isnan(low_db).all():
        axes.vlines(places, low_db, high_db, color=BLUE, lw=1, label="95% interval")
    frequency_axis(axes, "x", hz[0] / _HALF_BAND, hz[-1] * _HALF_BAND)
    axes.set_ylabel("this period minus\nthe other (dB)")
    axes.grid()
    legend_above(figure, axes)


def _evenly_in_log(spectra: SpectrumSums, values: Floats) -> Floats:
    """Turn (rows, bands) into (rows, pixels along a logarithmic axis)."""
    middles_hz = np.geomspace(spectra.edges_hz[0], spectra.edges_hz[-1], 2 * _IMAGE_ROWS + 1)[1::2]
    return values[:, spectra.edges_hz.searchsorted(middles_hz) - 1]


def _colour_bar(figure: Figure, axes: Axes, image: ScalarMappable, label: str) -> None:
    place = "bottom" if is_narrow(axes) else "right"
    bar = figure.colorbar(image, ax=axes, location=place, aspect=25, pad=0.02)
    bar.set_label(label)
    bar.outline.set_visible(False)
