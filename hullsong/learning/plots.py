"""The pictures in an evaluation's report."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

# A value, then the low and high ends of its interval, if it has one.
Interval = tuple[float, float | None, float | None]


def plot_intervals(title: str, panels: Mapping[str, Mapping[str, Interval]], path: Path) -> None:
    """Draw a panel for each metric, with a row for each system that it was measured on."""
    rows = len({system for panel in panels.values() for system in panel})
    figure = _titled_figure((max(7, 3 + 2.6 * len(panels)), 1.4 + 0.35 * rows), title)
    all_axes = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
    for axes, (metric, panel) in zip(all_axes, panels.items(), strict=True):
        systems = list(panel)[::-1]
        axes.plot([panel[name][0] for name in systems], systems, "o", color="teal", zorder=3)
        for name, (_, low, high) in panel.items():
            if low is not None and high is not None:
                axes.hlines([name], low, high, "lightseagreen")
        axes.set(xlim=(0, 1), xlabel=metric)
        axes.grid(axis="x", alpha=0.3)
    _save(figure, path)


def plot_curves(
    title: str,
    x_label: str,
    y_label: str,
    curves: Mapping[str, Sequence[tuple[float, float]]],
    path: Path,
) -> None:
    """Draw a line through each system's (x, y) points."""
    figure = _titled_figure((7, 4.5), title)
    axes = figure.subplots()
    for system, points in curves.items():
        axes.plot(*zip(*points, strict=True), marker=".", label=system)
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.grid(alpha=0.3)
    axes.legend()
    _save(figure, path)


def _titled_figure(size_inches: tuple[float, float], title: str) -> Figure:
    figure = Figure(size_inches, dpi=120, layout="constrained")
    figure.suptitle(title, fontsize=10, parse_math=False, wrap=True)
    return figure


def _save(figure: Figure, path: Path) -> None:
    FigureCanvasAgg(figure).print_png(path)  # `savefig` would draw it twice.
