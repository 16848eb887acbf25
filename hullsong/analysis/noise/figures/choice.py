"""Draw the figures for which a report has enough data."""

from functools import partial

from hullsong.ais.reading import DAY_S
from hullsong.analysis.noise.contents import Contents
from hullsong.analysis.noise.figures import of_ships, of_spectra, of_time
from hullsong.analysis.noise.figures.canvas import Drawing, drawn, slot_edges_s
from hullsong.analysis.noise.fleet import usable_among


def draw_figures(contents: Contents) -> dict[str, Drawing]:
    """By name. A figure against time needs more than one hour or day."""
    report, survey, figures = contents.report, contents.survey, {}
    has_slots = len(slot_edges_s(survey)) > 2
    bands_inches = 0.7 + 1.5 * sum(name in report.levels for name in ("63", "125"))
    if has_slots:
        figures["effort"] = drawn(partial(of_time.draw_effort, survey), 2.3)
    if survey.sums.spectra.band_count:
        figures["spectrogram"] = drawn(partial(of_spectra.draw_spectrogram, survey), 3.4)
        figures["density"] = drawn(partial(of_spectra.draw_density, survey), 3.6)
    if len(report.levels) > 1:
        draw = partial(of_spectra.draw_percentiles, survey, report.levels)
        figures["percentiles"] = drawn(draw, 3.3)
    if has_slots and "63" in report.levels:
        figures["by_slot"] = drawn(partial(of_time.draw_bands_by_slot, survey), bands_inches)
    if survey.slot_s == DAY_S and "63" in report.levels:
        draw = partial(of_time.draw_bands_by_hour_of_day, survey)
        figures["by_hour_of_day"] = drawn(draw, bands_inches)
    if has_slots and report.effort.with_ais_s:
        figures["dominance"] = drawn(partial(of_time.draw_dominance, survey), 2.3)
    if classes := report.source_levels and report.source_levels.by_class:
        draw = partial(of_ships.draw_classes, classes, usable_among(contents.passages))
        figures["classes"] = drawn(draw, 1.1 + 0.28 * len(classes))
    if report.comparison and len(report.comparison.level_changes) > 1:
        figures["changes"] = drawn(partial(of_spectra.draw_changes, report.comparison), 2.6)
    for presence in report.presence if has_slots else ():
        draw = partial(of_time.draw_presence, survey, presence)
        figures[f"presence of {presence.name}"] = drawn(draw, 2)
    return figures
