"""What the pictures have in common."""

import io
import threading
from collections.abc import Callable

import matplotlib
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullFormatter

INK, ACCENT = "#7b8798", "#14a89a"
_STYLE = {
    "axes.facecolor": "none",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "font.size": 10,
    "axes.titlesize": 10,
    "grid.color": INK,
    "grid.alpha": 0.2,
    "legend.frameon": False,
    "legend.fontsize": 9,
    "text.parse_math": False,
} | dict.fromkeys(
    ("text.color", "axes.edgecolor", "axes.labelcolor", "xtick.color", "ytick.color"), INK
)
# Matplotlib's settings and fonts are shared by all threads.
DRAWING = threading.Lock()


def render(draw: Callable[[Figure], None], width_inches: float = 5.6) -> bytes:
    with DRAWING, matplotlib.rc_context(_STYLE):  # type: ignore[arg-type]
        figure = Figure((width_inches, 3.2), dpi=140, facecolor="none", layout="constrained")
        draw(figure)
        # `savefig` would draw it twice.
        FigureCanvasAgg(figure).print_png(content := io.BytesIO(), pil_kwargs={"compress_level": 2})
    return content.getvalue()


def logarithmic_hertz(axes: Axes, side: str) -> None:
    axes.set(**{f"{side}scale": "log", f"{side}label": "frequency (Hz)"})
    axis = axes.xaxis if side == "x" else axes.yaxis
    axis.set_major_formatter(FuncFormatter(lambda hz, _: f"{hz:,.0f}"))
    axis.set_minor_formatter(NullFormatter())
