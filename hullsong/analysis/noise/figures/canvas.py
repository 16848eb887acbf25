"""Draw a figure as SVG, once for paper and wide screens and once for narrow ones."""

import base64
import io
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from hullsong.ais.geodesy import Floats
from hullsong.ais.reading import DAY_S
from hullsong.analysis.noise.survey import Survey
from hullsong.analysis.pictures.canvas import DRAWING

# From Okabe and Ito's colours, which people with any kind of colour blindness can tell apart.
BLUE, SKY, ORANGE, VERMILION, PURPLE = "#0072b2", "#56b4e9", "#e69f00", "#d55e00", "#cc79a7"
INK, GREY, PALE = "#1c2733", "#6b7785", "#e9edf1"
_WIDE_INCHES, _NARROW_INCHES = 7.2, 3.6
# At either width, an image in a figure has a pixel for each column of the spectrogram.
_WIDTH_PX = 1080
# For ticks that are years, months, days, hours, minutes and seconds apart.
_TICK_FORMATS = ["%Y", "%b", "%d %b", "%H:%M", "%H:%M", "%H:%M:%S"]
_ROUND_TICK_FORMATS = ["%Y", "%Y", "%d %b", "%d %b", "%H:%M", "%H:%M:%S"]
_STYLE = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.axisbelow": True,
    "axes.titlelocation": "left",
    "axes.titlesize": 9,
    "axes.titleweight": "bold",
    "axes.formatter.useoffset": False,
    "font.size": 8.5,
    "grid.color": PALE,
    "legend.frameon": False,
    "legend.columnspacing": 1.2,
    "legend.handlelength": 1.6,
    "svg.hashsalt": "hullsong",
    "svg.fonttype": "path",
    "svg.image_inline": True,
    "text.parse_math": False,
    "text.usetex": False,
} | dict.fromkeys(("text.color", "axes.labelcolor", "xtick.color", "ytick.color"), INK)


@dataclass(frozen=True)
class Drawing:
    """Both are data URLs."""

    wide: str
    narrow: str


def drawn(draw: Callable[[Figure], None], height_inches: float) -> Drawing:
    widths_inches = _WIDE_INCHES, _NARROW_INCHES
    return Drawing(*(_as_url(draw, width, height_inches) for width in widths_inches))


def _as_url(draw: Callable[[Figure], None], width_inches: float, height_inches: float) -> str:
    with DRAWING, matplotlib.rc_context(_STYLE):  # type: ignore[arg-type]
        size_inches, dpi = (width_inches, height_inches), _WIDTH_PX / width_inches
        draw(figure := Figure(size_inches, dpi=dpi, layout="constrained"))
        unsigned = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        # `savefig` would draw it twice.
        FigureCanvasSVG(figure).print_svg(content := io.BytesIO(), metadata=unsigned)
    return f"data:image/svg+xml;base64,{base64.b64encode(content.getvalue()).decode()}"


def is_narrow(axes: Axes) -> bool:
    return axes.figure.bbox.width / axes.figure.dpi < _WIDE_INCHES - 1


def legend_above(figure: Figure, axes: Axes) -> None:
    columns = 2 if is_narrow(axes) else 6
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper left", ncols=columns)


def level_label(survey: Survey, what: str = "level", unit: str | None = None) -> str:
    return f"{'' if survey.is_calibrated else 'relative '}{what}\n({unit or survey.level_unit})"


def in_days(times_s: ArrayLike) -> Floats:
    """Matplotlib counts days from 1970."""
    return np.asarray(times_s) / DAY_S


def time_axis(axes: Axes, from_s: float, to_s: float) -> None:
    # Ticks on round days of the month would crowd together where a month ends.
    is_round = not 3 * DAY_S < to_s - from_s < 62 * DAY_S
    most = 4 if is_narrow(axes) else 9
    locator = AutoDateLocator(UTC, minticks=2, maxticks=most, interval_multiples=is_round)
    formatter = ConciseDateFormatter(
        locator, UTC, _TICK_FORMATS, zero_formats=_ROUND_TICK_FORMATS, show_offset=False
    )
    axes.xaxis.set_major_locator(locator)
    axes.xaxis.set_major_formatter(formatter)
    axes.set(xlim=in_days([from_s, to_s]), xlabel="time (UTC)")


def slot_edges_s(survey: Survey) -> Floats:
    """Of every hour or day from the first with audio to the last."""
    (first_s, end_s), slot_s = survey.period.recorded_s, survey.slot_s
    return np.arange(first_s // slot_s * slot_s, end_s + slot_s, slot_s, dtype=float)


def by_slot(edges_s: Floats, values: Mapping[int, float | None]) -> Floats:
    """NaN for a slot that has no value."""
    return np.array([values.get(int(start_s)) for start_s in edges_s[:-1]], float)


def frequency_axis(axes: Axes, side: str, low_hz: float, high_hz: float) -> None:
    """Places along it are the logarithms of frequencies, so that an image can lie on it."""
    axis = axes.xaxis if side == "x" else axes.yaxis
    every_hz = np.outer(10 ** np.arange(1, 7), np.arange(1, 10)).ravel()
    has_room = high_hz / low_hz < (50 if is_narrow(axes) or side == "y" else 3000)
    named_hz = np.outer(10 ** np.arange(1, 7), [1, 2, 5] if has_room else [1]).ravel()
    # Matplotlib takes as long over a tick beyond the limits as over one that it shows.
    every_hz, named_hz = (
        hz[(hz > 0.99 * low_hz) & (hz < 1.01 * high_hz)] for hz in (every_hz, named_hz)
    )
    names = [f"{hz:g}" if hz < 1000 else f"{hz / 1000:g}k" for hz in named_hz]
    axis.set_ticks(np.log10(named_hz), names)
    axis.set_ticks(np.log10(every_hz), minor=True)
    axes.set(**{f"{side}lim": np.log10([low_hz, high_hz]), f"{side}label": "frequency (Hz)"})
