"""The change in received levels between two periods, with intervals from resampling whole days."""

from collections.abc import Sequence

import numpy as np
import scipy

from hullsong.acoustics.packing import STEP_DB
from hullsong.ais.geodesy import Floats
from hullsong.analysis.noise.tally import MAIN_PERCENTS, SERIES, Tally
from hullsong.records.comparison import Difference
from hullsong.records.report import LevelChanges

FEWEST_DAYS = 5
_RESAMPLINGS = 1000


def compare_levels(days: Sequence[Tally], others: Sequence[Tally]) -> dict[str, LevelChanges]:
    """By the name of each series that both have: the first period minus the other."""
    levels, other_levels = (Tally.of(own).levels(SERIES, MAIN_PERCENTS) for own in (days, others))
    changes = {}
    for name in filter(other_levels.__contains__, levels):
        values_db, other_values_db = (
            np.array([each.leq_db, *each.percentiles_db.values()])
            for each in (levels[name], other_levels[name])
        )
        margins_db = _margins_db(SERIES[name], days, others)
        leq, *percentiles = map(_difference, (values_db - other_values_db).tolist(), margins_db)
        changes[name] = LevelChanges(
            leq_db=leq, percentiles_db=dict(zip(map(str, MAIN_PERCENTS), percentiles, strict=True))
        )
    return changes


def _difference(value_db: float, margin_db: float | None) -> Difference:
    if margin_db is None:
        return Difference(value=round(value_db, 2), low=None, high=None)
    low_db, high_db = round(value_db - margin_db, 2), round(value_db + margin_db, 2)
    return Difference(value=round(value_db, 2), low=low_db, high=high_db)


def _margins_db(series: int, *periods: Sequence[Tally]) -> list[float | None]:
    """Half the 95% interval of each statistic: Welch's, with the bootstrap's variances.

    The bootstrap's own percentiles would be too narrow for a few days.
    """
    measured = [[day for day in days if day.count(series)] for days in periods]
    counts = np.array([[len(days)] for days in measured])
    if counts.min() < FEWEST_DAYS:
        return [None] * (1 + len(MAIN_PERCENTS))
    variances = np.array([_resampled_db(series, days).var(axis=0) for days in measured])
    # Nothing is known more finely than the levels are stored.
    variances = (variances * counts / (counts - 1)).clip(min=STEP_DB**2 / 12)
    freedom = variances.sum(axis=0) ** 2 / (variances**2 / (counts - 1)).sum(axis=0)
    return (scipy.special.stdtrit(freedom, 0.975) * np.sqrt(variances.sum(axis=0))).tolist()


def _resampled_db(series: int, days: Sequence[Tally]) -> Floats:
    """(resamplings, Leq and then `MAIN_PERCENTS`). The same days always give the same draws."""
    chances = np.full(len(days), 1 / len(days))
    weights = np.random.default_rng(0).multinomial(len(days), chances, _RESAMPLINGS).astype(float)
    steps = [np.flatnonzero(day.histograms.counts[series]) for day in days]
    places = [day.histograms.first_step + own for day, own in zip(days, steps, strict=True)]
    first_step = min(own[0] for own in places)
    counts = np.zeros((len(days), max(own[-1] for own in places) - first_step + 1))
    for row, day, own_steps, own_places in zip(counts, days, steps, places, strict=True):
        row[own_places - first_step] = day.histograms.counts[series, own_steps]
    below = weights @ counts.cumsum(axis=1)
    leq_db = 10 * np.log10(weights @ [day.energy[series] for day in days] / below[:, -1])
    found = [(below < below[:, -1:] * percent / 100).sum(axis=1) for percent in MAIN_PERCENTS]
    return np.column_stack([leq_db, *((first_step + at) * STEP_DB for at in found)])
