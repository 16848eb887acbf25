"""Sum up minute spectra into a long-term spectrogram and a spectral probability density."""

from itertools import pairwise

import numpy as np

from hullsong.acoustics.bands import CENTIDECADES
from hullsong.ais.geodesy import Floats
from hullsong.index.noise.seconds import MINUTE_S, power_of
from hullsong.index.noise.soundscape import Soundscape

# The bands below 10 Hz are left out, as they are from the broadband level.
FIRST_BAND = 10
# The density's bins are 1 dB wide, and span both relative and calibrated levels.
LOWEST_DB, _BIN_COUNT = -220, 460
_MOST_COLUMNS = 800
_FEWEST_PAUSES, _REGULAR_SHARE, _LONGEST_PAUSE_S = 5, 0.8, 3 * 3600
_WIDTHS_MIN = (1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720, 1440)
_BAND_COUNT = len(CENTIDECADES.centres_hz) - FIRST_BAND


class SpectrumSums:
    """The spectrogram's columns are `width_s` wide, from `from_s`."""

    def __init__(self, from_s: int, to_s: int) -> None:
        least_min = (to_s - from_s) / MINUTE_S / _MOST_COLUMNS
        whole_days_min = int(np.ceil(least_min / 1440)) * 1440
        self.width_s = MINUTE_S * next((w for w in _WIDTHS_MIN if w >= least_min), whole_days_min)
        self.from_s = from_s // self.width_s * self.width_s
        shape = -((self.from_s - to_s) // self.width_s), _BAND_COUNT
        self._power, self._minutes = np.zeros(shape), np.zeros(shape, np.int32)
        self._counts = np.zeros((_BAND_COUNT, _BIN_COUNT), np.int64)
        self.band_count = 0
        self.minute_count = 0

    def add(self, soundscape: Soundscape) -> None:
        densities_db = soundscape.densities_db[:, FIRST_BAND:]
        if not (band_count := densities_db.shape[1]):
            return
        minutes = np.flatnonzero(~np.isnan(densities_db[:, 0]))
        densities_db = densities_db[minutes]
        has_level = ~np.isnan(densities_db)
        self.band_count = max(self.band_count, band_count)
        self.minute_count += len(minutes)
        starts_s = (int(soundscape.start_s) // MINUTE_S + minutes) * MINUTE_S
        columns = ((starts_s - self.from_s) // self.width_s).clip(0, len(self._power) - 1)
        columns, firsts = np.unique(columns, return_index=True)
        power = np.where(has_level, power_of(densities_db), 0)
        self._power[columns, :band_count] += np.add.reduceat(power, firsts, dtype=float)
        self._minutes[columns, :band_count] += np.add.reduceat(has_level, firsts, dtype=np.int32)
        # Stored levels are multiples of 0.2 dB, which must not straddle a bin's edge.
        bins = (densities_db + (0.1 - LOWEST_DB)).clip(0, _BIN_COUNT - 1)[has_level].astype(int)
        cells = np.broadcast_to(np.arange(band_count) * _BIN_COUNT, has_level.shape)[has_level]
        np.add.at(self._counts.reshape(-1), cells + bins, 1)

    @property
    def edges_hz(self) -> Floats:
        return CENTIDECADES.edges_hz[FIRST_BAND:][: self.band_count + 1]

    @property
    def centres_hz(self) -> Floats:
        return CENTIDECADES.centres_hz[FIRST_BAND:][: self.band_count]

    def spectrogram_db(self) -> Floats:
        """(columns, bands), with NaN where there is no audio, other than in a regular pause."""
        with np.errstate(invalid="ignore"):
            levels_db = 10 * np.log10(self._power / self._minutes)[:, : self.band_count]
        if pause := self.pause_columns():
            filled = np.flatnonzero(self._minutes[:, 0])
            for last, following in pairwise([*filled, len(levels_db)]):
                if following - last <= pause + 2:
                    levels_db[last:following] = levels_db[last]
        return levels_db

    def pause_columns(self) -> int:
        """The length of a duty cycle's pause, or 0 unless most gaps are about as long."""
        gaps = np.diff(np.flatnonzero(self._minutes[:, 0])) - 1
        if len(gaps := gaps[gaps > 0]) < _FEWEST_PAUSES:
            return 0
        usual = int(np.median(gaps))
        is_short = usual * self.width_s <= _LONGEST_PAUSE_S
        return usual if is_short and np.mean(abs(gaps - usual) <= 1) > _REGULAR_SHARE else 0

    def mean_db(self) -> Floats:
        sums = (each[:, : self.band_count].sum(axis=0) for each in (self._power, self._minutes))
        with np.errstate(invalid="ignore"):
            return 10 * np.log10(np.divide(*sums))

    def density(self) -> Floats:
        """(bands, 1 dB bins from `LOWEST_DB`): the share of minutes (Merchant and others 2013)."""
        counts = self._counts[: self.band_count]
        return counts / counts.sum(axis=1, keepdims=True).clip(min=1)

    def percentile_db(self, percent: float) -> Floats:
        """Each band's, with levels taken to be spread evenly within their bin."""
        shares = self.density()
        totals = shares.cumsum(axis=1)
        at = np.arange(len(shares)), (totals >= percent / 100).argmax(axis=1)
        with np.errstate(invalid="ignore", divide="ignore"):
            return LOWEST_DB + at[1] + 0.9 - (totals[at] - percent / 100) / shares[at]
