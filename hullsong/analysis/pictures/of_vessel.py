"""Pictures of how loud one vessel is."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hullsong.ais.geodesy import Floats
from hullsong.analysis.pictures.canvas import ACCENT, INK, logarithmic_hertz, render
from hullsong.audio.levels import NOMINAL_HZ, band_name, band_number
from hullsong.records.vessels import SpeedTrend, VesselProfile

_SHADES = ACCENT, "#e69f00", "#56b4e9", "#cc79a7"
_MARKERS = "os^D"
_LONGEST_NAME = 18
# More points than this are drawn small and faint, so that it shows where they are dense.
_FEW_POINTS = 100


def spectrum_picture(vessel: VesselProfile) -> bytes:
    """A band with no value leaves a gap in the line."""
    first, *_, last = (band_number(float(band)) for band in [*vessel.spectrum] * 2)
    hz = NOMINAL_HZ[first : last + 1]
    bands = [vessel.spectrum.get(band_name(number)) for number in range(first, last + 1)]

    def levels_db(field: str) -> Floats:
        return np.array([band and getattr(band, field) for band in bands], float)

    def draw(figure: Figure) -> None:
        axes, class_db = figure.subplots(), levels_db("class_db")
        is_compared = ~np.isnan(class_db)
        own_db = levels_db("at_6_m_db" if is_compared.any() else "source_level_db")
        axes.plot(hz, own_db, "o-", color=ACCENT, markersize=3, label="this vessel")
        if is_compared.any():
            ends_db = levels_db("lowest_at_6_m_db"), levels_db("highest_at_6_m_db")
            axes.fill_between(hz, *ends_db, color=ACCENT, alpha=0.2, linewidth=0)
            model = np.array(hz)[is_compared], class_db[is_compared]
            axes.plot(*model, "--", color=INK, label=f"its class ({vessel.ship_class})")
        logarithmic_hertz(axes, "x")
        axes.set_xlim(min(hz[0], 10) / 1.1, max(hz[-1], 100) * 1.1)
        _finish(figure, axes, "band level (dB re 1 µPa m)")

    return render(draw)


def speed_picture(vessel: VesselProfile, trend: SpeedTrend) -> bytes:
    usable = [each for each in vessel.passages if each.usable and each.speed_kn > 0]
    sites = sorted({each.site for each in usable})
    groups = {site: [each for each in usable if each.site == site] for site in sites}
    if not 1 < len(groups) <= len(_SHADES):
        groups = {"usable passages": usable}
    size, opacity = (5, 0.9) if len(usable) <= _FEW_POINTS else (2.5, 0.4)

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        for (name, own), shade, marker in zip(groups.items(), _SHADES, _MARKERS, strict=False):
            points = np.array([(each.speed_kn, each.source_level_db) for each in own]).T
            # A legend leaves out a label that starts with an underscore.
            label = f" {name[:_LONGEST_NAME]}"
            axes.plot(*points, marker, color=shade, markersize=size, alpha=opacity, label=label)
        speeds_kn = [each.speed_kn for each in usable]
        line_kn = np.linspace(0.85 * min(speeds_kn), 1.15 * max(speeds_kn))
        line_db = trend.level_db + trend.expected_slope_db * np.log10(line_kn / trend.speed_kn)
        label = f"expected: {trend.expected_slope_db:g} log₁₀ of speed"
        axes.plot(line_kn, line_db, "--", color=INK, linewidth=2, label=label)
        axes.set_xlabel("speed over ground (kn)")
        _finish(figure, axes, "source level (dB re 1 µPa m)")

    return render(draw)


def _finish(figure: Figure, axes: Axes, level_label: str) -> None:
    axes.set_ylabel(level_label)
    axes.grid()
    figure.legend(loc="outside upper center", ncols=3, columnspacing=1, handletextpad=0.4)
