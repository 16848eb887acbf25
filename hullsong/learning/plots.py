"""A report's pictures."""

from pathlib import Path

from matplotlib.figure import Figure as Canvas

from hullsong.learning.report import Curves, Table


def plot_table(table: Table, headline: str, path: Path) -> None:
    columns = table.main_columns
    size = max(7, 3 + 2.6 * len(columns)), 1.4 + 0.35 * len(table.rows)
    canvas = _canvas(size, table.title, headline)
    panels = canvas.subplots(1, len(columns), sharey=True, squeeze=False)[0]
    for axes, column in zip(panels, columns, strict=True):
        shown = {name: row[column] for name, row in reversed(table.rows.items()) if column in row}
        systems, figures = list(shown), shown.values()
        axes.hlines(systems, [f.low for f in figures], [f.high for f in figures], "lightseagreen")
        axes.plot([f.value for f in figures], systems, "o", color="teal")
        axes.set(xlim=(0, 1), xlabel=column)
        axes.grid(axis="x", alpha=0.3)
    canvas.savefig(path, dpi=120)


def plot_curves(curves: Curves, headline: str, path: Path) -> None:
    canvas = _canvas((7, 4.5), curves.title, headline)
    axes = canvas.subplots()
    for system, points in curves.points.items():
        axes.plot(*zip(*points, strict=True), marker=".", label=system)
    axes.set(xlabel=curves.x, ylabel=curves.y)
    axes.grid(alpha=0.3)
    axes.legend()
    canvas.savefig(path, dpi=120)


def _canvas(size_inches: tuple[float, float], title: str, headline: str) -> Canvas:
    canvas = Canvas(size_inches, layout="constrained")
    canvas.suptitle(f"{title}\n{headline}", fontsize=10, parse_math=False, wrap=True)
    return canvas
