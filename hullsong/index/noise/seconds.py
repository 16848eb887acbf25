"""A site's calibrated levels for every second of a span, and its spectrum for every minute."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hullsong.acoustics.bands import MILLIDECADES
from hullsong.acoustics.measuring import ClipSeconds, ClipSpectra, State
from hullsong.ais.geodesy import Floats
from hullsong.audio.levels import Decibels
from hullsong.audio.sensitivity import full_scale_db
from hullsong.db import Session, clip_store, level_store
from hullsong.db.site_store import Site
from hullsong.index.clips.levels import BAND_COUNT

MINUTE_S = 60
# A clip's start is rounded, which may bring one of its seconds into a span.
_MARGIN_S = 1
_STATE_BY_FLAG = {"silent": State.SILENT, "clipped": State.CLIPPED}


@dataclass(frozen=True)
class Seconds:
    """One row for each whole second. Levels are NaN unless it is usable and reaches the band.

    They are in dB re 1 µPa where `is_calibrated`, and otherwise re full scale.
    """

    start_s: Floats
    states: NDArray[np.int8]
    clip_ids: NDArray[np.int64]  # 0 where there is no audio.
    is_calibrated: NDArray[np.bool_]
    bands_db: Decibels  # (seconds, BAND_COUNT)
    broadband_db: Decibels
    peak_db: Decibels

    @property
    def is_usable(self) -> NDArray[np.bool_]:
        return self.states == State.USABLE

    def during(self, from_s: float, to_s: float) -> "Seconds":
        """Those that start in the span."""
        return self[slice(*self.start_s.searchsorted([from_s, to_s]))]

    def __getitem__(self, rows: slice | NDArray[np.bool_]) -> "Seconds":
        return Seconds(*(getattr(self, field.name)[rows] for field in fields(self)))


@dataclass(frozen=True)
class Spectra:
    """One row for each minute of the clock that has usable audio, in dB re 1 µPa²/Hz or so.

    The bands are the first of `MILLIDECADES`. One is NaN in a minute that does not reach it.
    """

    start_s: Floats
    effort_s: Floats
    is_calibrated: NDArray[np.bool_]
    densities_db: Decibels  # (minutes, bands)


def load_seconds(session: Session, site: Site, from_s: float, to_s: float) -> Seconds:
    """A day takes 20 MB."""
    return _seconds(site, _clips(session, site, from_s, to_s, with_spectra=False), from_s, to_s)


def load_seconds_and_spectra(
    session: Session, site: Site, from_s: float, to_s: float
) -> tuple[Seconds, Spectra]:
    clips = _clips(session, site, from_s, to_s, with_spectra=True)
    return _seconds_and_spectra(site, clips, from_s, to_s)


def load_pieces(
    session: Session, site: Site, edges_s: Sequence[float]
) -> Iterator[tuple[tuple[float, float], Seconds, Spectra]]:
    """Yield the span between each pair of edges with its levels, unless no clip is near it."""
    clips = _clips(session, site, edges_s[0], edges_s[-1], with_spectra=True)
    for from_s, to_s in pairwise(edges_s):
        if near := [clip for clip in clips if _is_near(clip, from_s, to_s)]:
            yield (from_s, to_s), *_seconds_and_spectra(site, near, from_s, to_s)


def _is_near(clip: Any, from_s: float, to_s: float) -> bool:
    return bool(from_s - _MARGIN_S - clip.duration_s < clip.start_s <= to_s + _MARGIN_S)


def _seconds_and_spectra(
    site: Site, clips: Sequence[Any], from_s: float, to_s: float
) -> tuple[Seconds, Spectra]:
    seconds = _seconds(site, clips, from_s, to_s)
    return seconds, _spectra(site, clips, seconds)


def _clips(
    session: Session, site: Site, from_s: float, to_s: float, with_spectra: bool
) -> list[Any]:
    """Where clips overlap, the first in this order that is usable gives a second its levels."""
    nearby = clip_store.overlapping(site.id, from_s - _MARGIN_S, to_s + _MARGIN_S)
    clips = level_store.load_clip_levels(session, nearby, with_spectra=with_spectra)
    return sorted(clips, key=lambda clip: (clip.channel, -clip.rate_hz, clip.start_s, clip.sha256))


def _seconds(site: Site, clips: Sequence[Any], from_s: float, to_s: float) -> Seconds:
    start_s = np.arange(math.ceil(from_s), math.ceil(to_s), dtype=float)
    count = len(start_s)
    bands_db = np.full((count, BAND_COUNT), np.nan, np.float32)
    seconds = Seconds(
        start_s,
        np.full(count, State.MISSING, np.int8),
        np.zeros(count, np.int64),
        np.zeros(count, bool),
        bands_db,
        *np.full((2, count), np.nan, np.float32),
    )
    for clip in clips:
        _fill(seconds, site, clip, _first_second(clip) - math.ceil(from_s))
    return seconds


def _first_second(clip: Any) -> int:
    return math.floor(clip.start_s + 0.5)


def _fill(seconds: Seconds, site: Site, clip: Any, first_row: int) -> None:
    """Give the clip the seconds for which no other has been usable."""
    measured = ClipSeconds.unpacked(clip.seconds) if clip.seconds else None
    states = measured.states if measured else np.full(int(clip.duration_s), State.UNMEASURED)
    for flag in _STATE_BY_FLAG.keys() & (clip.flags or ()):
        states[:] = _STATE_BY_FLAG[flag]
    own = np.arange(max(0, -first_row), min(len(states), len(seconds.states) - first_row))
    held = seconds.states[first_row + own]
    own = own[(held == State.MISSING) | ((held != State.USABLE) & (states[own] == State.USABLE))]
    curve, rows = site.deployment_at(clip.start_s).sensitivity, first_row + own
    seconds.states[rows], seconds.clip_ids[rows] = states[own], clip.id
    seconds.is_calibrated[rows] = bool(curve)
    if measured is None:
        return
    own = own[states[own] == State.USABLE]
    bands_dbfs, rows = measured.bands_dbfs[own], first_row + own
    bands_db = bands_dbfs + full_scale_db(curve)[: bands_dbfs.shape[1]].astype(np.float32)
    seconds.bands_db[rows, : bands_db.shape[1] - 1] = bands_db[:, :-1]
    seconds.broadband_db[rows] = broadband_db = _total_db(bands_db)
    # A peak has no frequency, so it gets the sensitivity that the second's sound has as a whole.
    seconds.peak_db[rows] = measured.peaks_dbfs[own] + broadband_db - _total_db(bands_dbfs)


def power_of(levels_db: Decibels) -> Decibels:
    """This is several times quicker than a power of ten."""
    return np.exp(levels_db * (math.log(10) / 10))


def _total_db(bands_db: Decibels) -> Decibels:
    return 10 * np.log10(power_of(bands_db).sum(axis=1))


def _spectra(site: Site, clips: Sequence[Any], seconds: Seconds) -> Spectra:
    parts = [part for clip in clips if clip.spectra for part in _parts(site, clip, seconds)]
    # A minute in which a calibrated instrument takes over keeps only that one's spectrum.
    calibrated_s = {minute_s for minute_s, is_calibrated, *_ in parts if is_calibrated}
    parts = [part for part in parts if part[1] or part[0] not in calibrated_s]
    start_s = np.unique([minute_s for minute_s, *_ in parts]).astype(float)
    shape = len(start_s), max((len(part[-1]) for part in parts), default=1)
    energy, weights_s = np.zeros(shape), np.zeros(shape)
    for minute_s, _, effort_s, density_db in parts:
        cells = start_s.searchsorted(minute_s), slice(len(density_db))
        energy[cells] += effort_s * power_of(density_db)
        weights_s[cells] += effort_s
    with np.errstate(invalid="ignore"):  # Some minutes may have a lower sample rate.
        densities_db = 10 * np.log10(energy / weights_s, dtype=np.float32)
    return Spectra(start_s, weights_s[:, 0], np.isin(start_s, list(calibrated_s)), densities_db)


def _parts(site: Site, clip: Any, seconds: Seconds) -> Iterator[tuple[float, bool, int, Decibels]]:
    """Yield the minute, whether it is calibrated, the effort and the spectrum of each part.

    A part lies within a minute, unless the clock has been corrected since it was measured.
    """
    spectra = ClipSpectra.unpacked(clip.spans, clip.spectra)
    curve = site.deployment_at(clip.start_s).sensitivity
    gain_db = full_scale_db(curve, MILLIDECADES.centres_hz[: spectra.densities_dbfs.shape[1]])
    spans_s = spectra.spans_s.astype(int) + _first_second(clip)
    for span_s, density_dbfs in zip(spans_s, spectra.densities_dbfs, strict=True):
        rows = slice(*seconds.start_s.searchsorted(span_s))
        is_its = (seconds.clip_ids[rows] == clip.id) & (seconds.states[rows] == State.USABLE)
        middle_s = float(span_s.mean())
        if is_its.any() and seconds.start_s[0] <= middle_s < seconds.start_s[-1] + 1:
            minute_s = middle_s // MINUTE_S * MINUTE_S
            yield minute_s, bool(curve), int(is_its.sum()), density_dbfs + gain_db
