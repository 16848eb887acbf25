"""Sources on straight runs at a steady speed, added to a fit in which the rest is known."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from hullsong.acoustics.expected import SEA_TERMS, Kind, Listener
from hullsong.acoustics.mixture import Mixture, Source, Weights, power_of
from hullsong.ais.geodesy import KM_PER_S_PER_KNOT, Floats
from hullsong.ais.tracks import Run
from hullsong.taxonomy.vessels import Vessel

# A hidden vessel is expected to have this one's spectrum, at whatever level.
TYPICAL_VESSEL = Vessel(0, type="fishing", length_m=30)
# A run bears on the levels for this long on either side of its peak.
REACH_S = 2400
_WIDTH_LIMITS_S, _SPEED_LIMITS_KN = (10, 1500), (4, 30)
_LEVEL_DB, _BAND_DB, _PER_DECADE_DB, _FORE_AND_AFT_DB = 10.0, 3.5, 2.5, 1.0
_NEAR_KM, _FEW_SOURCES = 5, 16
_LAG_STEP_S = 10
_LOOSE_ERROR_DB = 4.0
# A source's first terms stand for the moves of its run, and the next for its level.
_MOVES = 3
_NUDGE, _LARGEST_MOVE = 0.25, 1.2


@dataclass(frozen=True)
class StraightRun:
    """In `width_s` the vessel goes as far as its closest range, so that sets its peak's width."""

    peak_s: float
    width_s: float
    speed_kn: float = 12.0

    def at(self, time_s: Floats) -> Run:
        place_km = self.speed_kn * KM_PER_S_PER_KNOT * (time_s - self.peak_s + 1j * self.width_s)
        return Run(time_s, place_km, np.full(len(time_s), self.speed_kn), np.full(len(time_s), 90))

    def moved(self, moves: Floats) -> "StraightRun":
        """Later, wider and faster, each in units of what is plausible."""
        return StraightRun(
            float(self.peak_s + moves[0] * (self.width_s + 30)),
            float(np.clip(self.width_s * np.exp(0.7 * moves[1]), *_WIDTH_LIMITS_S)),
            float(np.clip(self.speed_kn * np.exp(0.35 * moves[2]), *_SPEED_LIMITS_KN)),
        )


@dataclass(frozen=True)
class Fit:
    """The mixture's last sources are those of `runs`."""

    listener: Listener
    mixture: Mixture
    runs: tuple[StraightRun, ...] = ()

    @property
    def time_s(self) -> Floats:
        return self.listener.minutes.time_s

    @property
    def known_count(self) -> int:
        return len(self.mixture.powers) - len(self.runs)

    @property
    def is_quiet(self) -> bool:
        """So few vessels say little of the sea, and a loud run can bend the whole fit."""
        return self.known_count < _FEW_SOURCES

    def passing_powers(self, run: StraightRun, delays_s: Floats) -> Floats:
        """Of the typical vessel on this run, after each delay: (bands, minutes, delays)."""
        lags_s = np.arange(-REACH_S, REACH_S + 1.0, _LAG_STEP_S)
        powers = power_of(self._level_db(run, run.peak_s + lags_s).astype(np.float32))
        powers[:, [0, -1]] = 0
        places = np.rint((self.time_s[:, None] - run.peak_s - delays_s + REACH_S) / _LAG_STEP_S)
        return powers[:, places.astype(int).clip(0, len(lags_s) - 1)]

    def with_runs(self, runs: Sequence[StraightRun]) -> "Fit":
        """Add these, and fit again."""
        members = [*self.mixture.members, *map(self._first_guess, runs)]
        fit = Fit(self.listener, self.mixture.with_members(members), (*self.runs, *runs))
        if self.is_quiet:
            return min(fit._settled(5), self._afresh(runs), key=lambda each: each.mixture.cost)
        return fit._settled(2)

    def without_runs(self, numbers: Sequence[int]) -> "Fit":
        members = enumerate(self.mixture.members, -self.known_count)
        mixture = self.mixture.with_members([each for at, each in members if at not in numbers])
        runs = tuple(run for at, run in enumerate(self.runs) if at not in numbers)
        return Fit(self.listener, mixture, runs)

    def fitted(self, most_steps: int) -> "Fit":
        return replace(self, mixture=self.mixture.fitted(most_steps))

    def _settled(self, moves: int) -> "Fit":
        fit = self
        for _ in range(moves):
            fit = fit.fitted(3)._recentred()
        return fit.fitted(3)

    def _afresh(self, runs: Sequence[StraightRun]) -> "Fit":
        """Start the known sources from their priors, as they may have taken the runs' sound."""
        members = self.mixture.members
        known = [source for source, _ in members[: self.known_count]]
        mixture = Mixture.of(self.mixture.levels_db, _LOOSE_ERROR_DB, known)
        guesses = map(replace(self, mixture=mixture)._first_guess, runs)
        mixture = mixture.with_members([*mixture.members, *members[self.known_count :], *guesses])
        fit = Fit(self.listener, mixture, (*self.runs, *runs))._settled(2)
        mixture = replace(fit.mixture, errors_db=self.mixture.errors_db)
        return replace(fit, mixture=mixture)._settled(3)

    def _first_guess(self, run: StraightRun) -> tuple[Source, Weights]:
        """At its peak it makes up what is missing, and a little of what is not."""
        minute, source = abs(self.time_s - run.peak_s).argmin(), self._source(run)
        total = self.mixture.total[:, minute]
        missing = (power_of(self.mixture.levels_db[:, minute]) - total).clip(0)
        peak_db = np.nanmean(10 * np.log10(missing + total / 4))
        weights = Weights(np.zeros(len(source.shapes_db)), np.zeros(len(total)))
        return replace(source, expected_db=source.expected_db + peak_db), weights

    def _recentred(self) -> "Fit":
        """Move each run as its weights ask. A source is linear in those only for small moves."""
        members, runs = self.mixture.members, []
        for at, run in enumerate(self.runs, self.known_count):
            _, old = members[at]
            runs.append(run.moved(old.terms[:_MOVES].clip(-_LARGEST_MOVE, _LARGEST_MOVE)))
            source = self._source(runs[-1])
            terms = np.append(np.zeros(_MOVES + 1), old.terms[_MOVES + 1 :])
            new_db = source.expected_db + terms @ source.shapes_db + _BAND_DB * old.bands[:, None]
            short_db = (10 * np.log10(self.mixture.powers[at]) - new_db).mean(axis=0)
            peak_db = np.average(short_db, weights=self.mixture.shares[at].mean(axis=0) ** 2)
            source = replace(source, expected_db=source.expected_db + peak_db)
            members[at] = source, Weights(terms, old.bands)
        return Fit(self.listener, self.mixture.with_members(members), tuple(runs))

    def _source(self, run: StraightRun) -> Source:
        """Its level at its peak, averaged over the bands, is expected to be 0 dB."""
        moves_db = [
            (self._shape_db(run.moved(nudge)) - self._shape_db(run.moved(-nudge))).mean(axis=0)
            for nudge in _NUDGE * np.eye(_MOVES)
        ]
        lag_s, count = self.time_s - run.peak_s, len(self.time_s)
        apart_s = np.hypot(lag_s, run.width_s)
        shapes_db = [
            *np.divide(moves_db, 2 * _NUDGE),
            np.full(count, _LEVEL_DB),
            _PER_DECADE_DB * np.log10(apart_s / run.width_s),
            _FORE_AND_AFT_DB * lag_s / apart_s,
        ]
        if self.is_quiet:
            # It has the sea's terms as its own, but for the level and the clock.
            _, sea_shapes_db = self.listener.received_db(TYPICAL_VESSEL, run.at(self.time_s))
            shapes_db += list(sea_shapes_db[1:-1])
        kinds = np.where(run.at(self.time_s).range_km < _NEAR_KM, Kind.HIDDEN_NEAR, Kind.HIDDEN_FAR)
        no_sea = np.zeros((SEA_TERMS, count))
        return Source(self._shape_db(run), np.array(shapes_db), _BAND_DB, no_sea, kinds)

    def _shape_db(self, run: StraightRun) -> Floats:
        levels_db = self._level_db(run, np.append(self.time_s, run.peak_s))
        return levels_db[:, :-1] - levels_db[:, -1].mean()

    def _level_db(self, run: StraightRun, time_s: Floats) -> Floats:
        """Of the typical vessel, in the sea as the known vessels have shown it to be."""
        expected_db, sea_shapes_db = self.listener.received_db(TYPICAL_VESSEL, run.at(time_s))
        return expected_db + self.mixture.sea_weights @ sea_shapes_db
