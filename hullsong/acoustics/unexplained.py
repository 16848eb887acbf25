"""Find passages of sound that the known vessels and the weather do not explain.

Those are fitted first. A source on a straight run is then tried wherever the residuals rise and
fall. It is reported if the others could not have made its rise without a large cost.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from hullsong.acoustics.expected import RAIN_SOURCE, Listener
from hullsong.acoustics.fit_errors import with_errors_learned
from hullsong.acoustics.mixture import Mixture, Source
from hullsong.acoustics.octaves import STEP_S
from hullsong.acoustics.straight_runs import REACH_S, Fit, StraightRun
from hullsong.ais.geodesy import KM_PER_S_PER_KNOT, Floats

TYPICAL_KN, TYPICAL_KM = 9.0, 2.0
_TRIED_WIDTHS_S = (40.0, 130.0, 400.0)
_ROUNDS, _QUIET_ROUNDS = 3, 5
# Runs that are tried together are far enough apart for each to have a saving of its own.
_APART_S, _SAME_S = 1800, 300
# A run is tried at this score, stays in the fit if it saves this cost, and is reported on this
# evidence. The last was chosen on a simulated strait, for about one false finding a day.
_LEAST_SCORE, _LEAST_SAVING, _LEAST_EVIDENCE = 1.8, 15.0, 70.0
# Errors last about this long, so the minutes of a wider peak are not independent.
_ERRORS_LAST_S = 300
_FIRST_ERROR_DB, _BENDING_DB = 1.5, 3.0
_NOTICEABLE_EVERY_S = 240


@dataclass(frozen=True)
class Unexplained:
    """It lasts for the minutes in which its level is within 6 dB of that in its loudest."""

    run: StraightRun
    start_s: float
    loudest_s: float
    end_s: float
    # The rise that it makes in its loudest minute, averaged over the octaves.
    excess_db: float

    @property
    def peak_s(self) -> float:
        """To ten seconds. Its run may peak where nothing was recorded, but this does not."""
        return float(round(min(max(self.run.peak_s, self.start_s), self.end_s), -1))


def rough_fit(listener: Listener, known: Sequence[Source]) -> Fit:
    # Large errors at first keep a poor start from being taken for outliers.
    mixture = Mixture.of(listener.minutes.levels_db, 4.0, known).fitted(3)
    return Fit(listener, replace(mixture, errors_db=1.5).fitted(4))


def with_passages(rough: Fit) -> Fit:
    # In little audio, a loud hidden vessel swells the errors until it hides in them.
    errors_db = _relearned(rough).mixture.errors_db
    errors_db *= min(1.0, _FIRST_ERROR_DB / float(np.median(errors_db)))
    fit = replace(rough, mixture=replace(rough.mixture, errors_db=errors_db)).fitted(5)
    failed: list[StraightRun] = []
    for _ in range(_QUIET_ROUNDS if fit.is_quiet else _ROUNDS):
        alone = _loudest_missing(fit, failed)
        if not (runs := alone or _proposals(fit, failed)):
            break
        trial = fit.with_runs(runs)
        useless = np.flatnonzero(_savings(fit, trial, runs) < _LEAST_SAVING)
        failed += [runs[number] for number in useless]
        if len(useless) < len(runs):
            fit = _relearned(trial).without_runs((useless + len(fit.runs)).tolist()).fitted(4)
        elif not alone:
            break
    return fit if fit.runs else _relearned(fit)


def unexplained_in(fit: Fit) -> list[Unexplained]:
    """The surest come first. A vessel that took several runs to fit is listed once."""
    if not fit.runs:
        return []
    mixture, known = fit.mixture, fit.mixture.powers[: fit.known_count].sum(axis=0)
    powers = mixture.powers[fit.known_count :].transpose(1, 2, 0)
    others = np.maximum(mixture.total[..., None] - powers, known[..., None])
    # The levels that there would have been without any of the runs, and with the same errors.
    without = replace(mixture, levels_db=mixture.residuals_db + 10 * np.log10(known))
    without_runs = replace(fit, mixture=without).without_runs(range(len(fit.runs)))
    widths_s = np.array([run.width_s for run in fit.runs])
    evidence = _evidence(without_runs, powers, others, widths_s)
    found: list[Unexplained] = []
    for at in np.argsort(-evidence, kind="stable")[: (evidence >= _LEAST_EVIDENCE).sum()]:
        if not any(_is_part_of(fit, at, each.run) for each in found):
            found.append(_described(fit, fit.runs[at], powers[..., at], others[..., at]))
    return found


def is_noticeable(fit: Fit) -> NDArray[np.bool_]:
    """Tell for each minute whether the typical vessel, passing then, would have left evidence."""
    run = StraightRun(0, TYPICAL_KM / (TYPICAL_KN * KM_PER_S_PER_KNOT), TYPICAL_KN)
    slots = fit.time_s // _NOTICEABLE_EVERY_S
    _, slot_of, counts = np.unique(slots, return_inverse=True, return_counts=True)
    powers = fit.passing_powers(run, np.bincount(slot_of, fit.time_s) / counts)
    evidence = _evidence(fit, powers, fit.mixture.total[..., None], np.array(run.width_s))
    return (evidence >= _LEAST_EVIDENCE)[slot_of]


def _coverage(time_s: Floats) -> float:
    """The share of minutes with levels, as a duty cycle sets it. Long gaps do not count."""
    gaps_s = np.diff(time_s)
    gaps_s = np.sort(gaps_s)[: max(1, round(0.98 * len(gaps_s)))]
    return float(min(1, STEP_S / gaps_s.mean()))


def _relearned(fit: Fit) -> Fit:
    return replace(fit, mixture=with_errors_learned(fit.mixture, _coverage(fit.time_s)))


def _proposals(fit: Fit, failed: Sequence[StraightRun]) -> list[StraightRun]:
    scored: list[tuple[float, StraightRun]] = []
    for width_s in _TRIED_WIDTHS_S:
        _, firsts = np.unique(fit.time_s // max(STEP_S, 0.75 * width_s), return_index=True)
        peaks_s = fit.time_s[firsts]
        ratios = fit.passing_powers(StraightRun(0, width_s), peaks_s) / fit.mixture.total[..., None]
        scores = fit.mixture.scores(np.log1p(ratios / ratios.mean(axis=0).max(axis=0)))
        scored += zip(scores, (StraightRun(at_s, width_s) for at_s in peaks_s), strict=True)
    runs: list[StraightRun] = []
    for _, run in sorted((each for each in scored if each[0] >= _LEAST_SCORE), key=lambda s: -s[0]):
        is_apart = all(abs(run.peak_s - other.peak_s) > _APART_S for other in runs)
        if is_apart and all(abs(run.peak_s - other.peak_s) > _SAME_S for other in failed):
            runs.append(run)
    return runs


def _loudest_missing(fit: Fit, failed: Sequence[StraightRun]) -> list[StraightRun]:
    """A sound that has bent the fit is tried alone, as the scores of a bent fit mislead."""
    missing_db = np.nanmean(fit.mixture.residuals_db, axis=0)
    for run in failed:
        missing_db[abs(fit.time_s - run.peak_s) <= _SAME_S] = 0
    if not fit.is_quiet or missing_db.max() < _BENDING_DB:
        return []
    return [StraightRun(float(fit.time_s[missing_db.argmax()]), _TRIED_WIDTHS_S[1])]


def _savings(fit: Fit, trial: Fit, runs: Sequence[StraightRun]) -> Floats:
    """Each minute's fall in cost goes to the run that is nearest to it."""
    apart_s = abs(fit.time_s - np.array([[run.peak_s] for run in runs]))
    saved = (fit.mixture.costs - trial.mixture.costs) * (apart_s.min(axis=0) < REACH_S)
    return np.bincount(apart_s.argmin(axis=0), saved, len(runs)).astype(float)


def _evidence(fit: Fit, powers: Floats, others: Floats, widths_s: Floats) -> Floats:
    """For sources of (bands, minutes, sources). Each one's rival is a shower that comes with it."""
    rain = fit.mixture.powers[RAIN_SOURCE].mean(axis=1)
    showers = (rain / rain.max())[:, None, None] * powers.mean(axis=0) / (others + powers)
    evidence = fit.mixture.evidence(10 * np.log10(1 + powers / others), showers)
    return evidence / (1 + _coverage(fit.time_s) * widths_s / _ERRORS_LAST_S)


def _is_part_of(fit: Fit, number: int, surer: StraightRun) -> bool:
    """Whether a run peaks at about the same time as a surer one, or beneath it."""
    peak_s = fit.runs[number].peak_s
    shares = fit.mixture.shares[fit.known_count :, :, abs(fit.time_s - peak_s).argmin()]
    is_beneath = shares[fit.runs.index(surer)].mean() > shares[number].mean()
    return bool(
        is_beneath or abs(peak_s - surer.peak_s) < np.clip(surer.width_s, _SAME_S, 2 * _SAME_S)
    )


def _described(fit: Fit, run: StraightRun, powers: Floats, others: Floats) -> Unexplained:
    levels_db = 10 * np.log10(powers).mean(axis=0)
    loudest = levels_db.argmax()
    loud_s = fit.time_s[levels_db >= levels_db[loudest] - 6]
    return Unexplained(
        run,
        start_s=float(loud_s[0] // STEP_S * STEP_S),
        loudest_s=float(fit.time_s[loudest]),
        end_s=float((loud_s[-1] // STEP_S + 1) * STEP_S),
        excess_db=float(10 * np.log10(1 + powers / others)[:, loudest].mean()),
    )
