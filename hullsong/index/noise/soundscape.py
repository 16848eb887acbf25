"""The distribution of a site's levels in each hour, from which any period's percentiles follow."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hullsong.acoustics.bands import CENTIDECADES, MILLIDECADES, rebanded
from hullsong.acoustics.histograms import Histograms
from hullsong.acoustics.measuring import State
from hullsong.acoustics.packing import packed_db, unpacked_db
from hullsong.ais.geodesy import Floats
from hullsong.ais.traffic import Traffic
from hullsong.audio.levels import SHIPPING_BANDS, Decibels
from hullsong.db import Session, noise_store
from hullsong.db.clip_store import Values
from hullsong.db.site_store import Site
from hullsong.db.tables import SoundscapeRow
from hullsong.index.clips.levels import BAND_COUNT
from hullsong.index.noise.block import Block, blocks_in
from hullsong.index.noise.seconds import MINUTE_S, Seconds, Spectra, load_pieces, power_of

HOUR_S = 3600
# The series of levels that a soundscape has after its decidecade bands. The last three are the
# level from 40 Hz to 1 kHz: in every second, while AIS was received, and while it showed a vessel
# under way within the clear radius.
BROADBAND, PEAK, SHIPPING, SHIPPING_WITH_AIS, SHIPPING_WITH_VESSEL = range(
    BAND_COUNT, BAND_COUNT + 5
)
SERIES_COUNT = BAND_COUNT + 5
_TOTALS = np.dtype(
    [("is_calibrated", "?"), ("states_s", "<i4", len(State)), ("energy", "<f8", SERIES_COUNT)]
)


@dataclass(frozen=True)
class Soundscape:
    """The levels of at most an hour of one deployment, re 1 µPa or else re full scale."""

    start_s: float
    end_s: float
    is_calibrated: bool
    # The seconds in each `State`.
    states_s: NDArray[np.int32]
    # For each series, the sum of its seconds' mean squares, and the distribution of their levels.
    energy: Floats
    histograms: Histograms
    # (minutes of the clock, the first of `CENTIDECADES`), with NaN where there is no spectrum.
    densities_db: Decibels

    def row(self) -> Values:
        totals = np.array((self.is_calibrated, self.states_s, self.energy), _TOTALS)
        return {
            "start_s": self.start_s,
            "end_s": self.end_s,
            "totals": totals.tobytes(),
            "histograms": self.histograms.packed(),
            "spectra": packed_db(self.densities_db),
        }

    @classmethod
    def from_row(cls, row: Values) -> "Soundscape":
        is_calibrated, states_s, energy = np.frombuffer(row["totals"], _TOTALS)[0]
        levels = Histograms.unpacked(row["histograms"]), unpacked_db(row["spectra"])
        return cls(row["start_s"], row["end_s"], bool(is_calibrated), states_s, energy, *levels)


def load_soundscapes(
    session: Session, site: Site, from_s: float, to_s: float
) -> Iterator[Soundscape]:
    """Yield those of exactly this span in order. Hours with no measured audio have none."""
    first_s, end_s = -(-from_s // HOUR_S) * HOUR_S, to_s // HOUR_S * HOUR_S
    if first_s > end_s:
        first_s = end_s = to_s
    yield from _measured(session, site, from_s, first_s)
    rows = noise_store.stream_rows(session, SoundscapeRow, site.id, first_s, end_s)
    yield from (Soundscape.from_row(row._asdict()) for row in rows)
    yield from _measured(session, site, end_s, to_s)


def soundscape_rows(block: Block) -> list[Values]:
    return [{"site_id": block.site.id, **each.row()} for each in _of_hours(block)]


def _measured(session: Session, site: Site, from_s: float, to_s: float) -> Iterator[Soundscape]:
    for block in blocks_in(session, site, from_s, to_s) if from_s < to_s else ():
        yield from _of_hours(block)


def _of_hours(block: Block) -> Iterator[Soundscape]:
    hours_s = np.arange((block.from_s // HOUR_S + 1) * HOUR_S, block.to_s, HOUR_S).tolist()
    edges_s = [block.from_s, *hours_s, block.to_s]
    for span_s, seconds, spectra in load_pieces(block.session, block.site, edges_s):
        if np.isin(seconds.states, [State.MISSING, State.UNMEASURED]).all():
            continue
        is_calibrated = bool(block.deployment.sensitivity)
        # A clip that began in the deployment before may be in another unit.
        is_foreign = seconds.is_usable & (seconds.is_calibrated != is_calibrated)
        levels_db = _series_db(seconds[seconds.is_usable & ~is_foreign], block.traffic)
        states = np.where(is_foreign, State.MISSING, seconds.states)
        yield Soundscape(
            *span_s,
            is_calibrated,
            np.bincount(states, minlength=len(State)).astype(np.int32),
            np.nansum(power_of(levels_db), axis=0, dtype=float),
            Histograms.of(levels_db),
            _by_minute_db(spectra, is_calibrated, *span_s),
        )


def _series_db(seconds: Seconds, traffic: Traffic | None) -> Decibels:
    """(seconds, SERIES_COUNT)."""
    shipping = np.nansum(power_of(seconds.bands_db[:, SHIPPING_BANDS]), axis=1)
    shipping_db = 10 * np.log10(np.where(shipping > 0, shipping, np.nan))
    masked_db = [np.where(mask, shipping_db, np.nan) for mask in _ais_masks(seconds, traffic)]
    return np.column_stack(
        [seconds.bands_db, seconds.broadband_db, seconds.peak_db, shipping_db, *masked_db]
    )


def _ais_masks(seconds: Seconds, traffic: Traffic | None) -> NDArray[np.bool_]:
    """(2, seconds): whether AIS was received, and whether it also showed a vessel under way."""
    has_ais, has_vessel = masks = np.zeros((2, len(seconds.start_s)), bool)
    if traffic and len(seconds.start_s):
        start_s, end_s = seconds.start_s, seconds.start_s + 1
        has_ais[:] = traffic.is_alive(start_s, end_s)
        for _, run, rows in traffic.runs_during(start_s, end_s):
            if run.is_moving.any():
                then = run.at(start_s[rows])
                has_vessel[rows] |= then.is_moving & (then.range_km <= traffic.waters.clear_km)
        has_vessel &= has_ais
    return masks


def _by_minute_db(spectra: Spectra, is_calibrated: bool, from_s: float, to_s: float) -> Decibels:
    minutes_s = np.arange(from_s // MINUTE_S * MINUTE_S, to_s, MINUTE_S)
    kept = (spectra.is_calibrated == is_calibrated) & np.isin(spectra.start_s, minutes_s)
    if not kept.any():
        return np.full((len(minutes_s), 1), np.nan, np.float32)
    densities = power_of(spectra.densities_db[kept]).astype(float)
    densities = rebanded(densities, MILLIDECADES, CENTIDECADES)
    by_minute_db = np.full((len(minutes_s), densities.shape[1]), np.nan, np.float32)
    by_minute_db[minutes_s.searchsorted(spectra.start_s[kept])] = 10 * np.log10(densities)
    return by_minute_db
