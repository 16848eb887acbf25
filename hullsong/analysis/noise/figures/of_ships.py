"""Figures of source levels."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from hullsong.analysis.noise.figures.canvas import BLUE, INK, SKY, VERMILION, legend_above
from hullsong.analysis.noise.fleet import class_of, grouped
from hullsong.analysis.noise.wording import SOURCE_UNIT, class_title
from hullsong.records.report import ClassLevels
from hullsong.records.results import Passage

# With more passages than this, a class is drawn as bars and not as dots.
_MOST_DOTS = 60


def draw_classes(classes: Sequence[ClassLevels], usable: Sequence[Passage], figure: Figure) -> None:
    axes, by_class = figure.subplots(), grouped(usable, class_of)
    has_dots = max(each.passages for each in classes) <= _MOST_DOTS
    for row, each in enumerate(classes):
        levels_db = np.array([own.source_level_db for own in by_class[each.ship_class]], float)
        hidden = "_" if row else ""  # Matplotlib leaves such labels out of the legend.
        if has_dots:
            rows = row + np.resize([0, 0.14, -0.14], len(levels_db))
            label = f"{hidden}a passage"
            axes.plot(np.sort(levels_db), rows, "o", c=BLUE, alpha=0.65, ms=5, mew=0, label=label)
        else:
            for low, high, colour, width in ((5, 95, INK, 1), (25, 75, SKY, 9)):
                ends_db, label = np.percentile(levels_db, [low, high]), f"{low}th to {high}th"
                axes.hlines(row, *ends_db, color=colour, lw=width, label=hidden + label)
        label = f"{hidden}median"
        axes.plot(each.source_level_db, row, "|", c=VERMILION, ms=14, mew=2, label=label)
    axes.set_yticks(range(len(classes)), [class_title(each.ship_class) for each in classes])
    low_db, high_db = axes.get_xlim()
    axes.set(ylim=(len(classes) - 0.5, -0.5), xlim=(low_db - 2, high_db + 2))
    axes.set_xlabel(f"source level ({SOURCE_UNIT})")
    axes.grid(axis="x")
    legend_above(figure, axes)
