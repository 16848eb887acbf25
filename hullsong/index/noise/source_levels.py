"""Measure the source levels of the passages that come closest in a block."""

import math
from contextlib import suppress

import numpy as np

from hullsong.acoustics.source_levels import summed_db
from hullsong.ais.geodesy import Floats
from hullsong.audio.levels import CENTRES_HZ, band_name
from hullsong.db import blade_rate_store
from hullsong.db.clip_store import Values
from hullsong.errors import HullsongError
from hullsong.index.clips.describe import read_sound
from hullsong.index.noise.block import Block
from hullsong.index.noise.departures import settle_propagation
from hullsong.index.noise.passing import load_passings
from hullsong.index.noise.surroundings import Surroundings
from hullsong.index.noise.usability import faults_of
from hullsong.index.noise.window import Window

# Closer than this, the range along the surface is no guide to the slant range.
_NEAREST_WITHOUT_DEPTH_M = 200
_BY_6_DB = 10**0.6
_IS_CAVITATION = (CENTRES_HZ >= 500) & (CENTRES_HZ <= 10_000)


def source_level_rows(block: Block) -> list[Values]:
    """One for every passage, usable or not. This writes nothing, and reads no audio."""
    if not (passings := load_passings(block)):
        return []
    surroundings = Surroundings(block)
    propagation = settle_propagation(surroundings)
    rates_hz = blade_rate_store.load_blade_rates(block.session, [p.clip_id for p in passings])
    return [
        _row(Window(each, surroundings, propagation), rates_hz.get(each.clip_id))
        for each in passings
    ]


def measure_blade_rates(block: Block) -> None:
    """Store those that the block's passages lack. A clip that cannot be read is left for later."""
    clip_ids = sorted({each.clip_id for each in load_passings(block)})
    known, found = blade_rate_store.load_blade_rates(block.session, clip_ids), {}
    for clip_id in (each for each in clip_ids if each not in known):
        from hullsong.audio import narrowband  # Brings in SciPy's filters.

        with suppress(HullsongError, OSError):
            sound = read_sound(block.session, clip_id)
            beat_hz = narrowband.strongest_beat_hz(*narrowband.demon(sound), sound.duration_s)
            found[clip_id] = beat_hz and round(beat_hz, 2)
    blade_rate_store.add_blade_rates(block.session, found)


def _row(window: Window, beat_hz: float | None) -> Values:
    passing, faults = window.passing, faults_of(window)
    is_calibrated = bool(window.surroundings.block.deployment.sensitivity)
    has_range = passing.hydrophone_depth_m or passing.closest_m >= _NEAREST_WITHOUT_DEPTH_M
    has_source = is_calibrated and window.propagation and np.isfinite(window.source).any()
    has_excess = has_source and passing.vessel.length_m
    radiated_db = summed_db(window.radiated) if is_calibrated and has_range else None
    return {
        "passage_id": passing.passage_id,
        "usable": not faults,
        "reasons": faults,
        "source_level_db": summed_db(window.source) if has_source else None,
        "radiated_noise_level_db": radiated_db,
        "excess_db": window.excess_db if has_excess else None,
        "source_depth_m": round(window.source_depth_m, 2) if has_source else None,
        "fitted_angle_deg": window.propagation and window.propagation.fitted_angle_deg,
        "blade_rate_hz": beat_hz if beat_hz and _is_loudest_in_clip(window) else None,
        "source_bands_db": _by_band_db(window.source) if has_source else {},
        "excess_bands_db": _by_band_db(window.source_at_6_m / window.expected)
        if has_excess
        else {},
    }


def _is_loudest_in_clip(window: Window) -> bool:
    """By a margin, as a ship may be louder than its class. Otherwise the beat may be another's."""
    seconds = window.surroundings.block.seconds
    time_s = seconds.start_s[seconds.clip_ids == window.passing.clip_id]
    own, others = window.predicted(*time_s[[0, -1]] if len(time_s) else window.passing.window_s)
    return bool(own[_IS_CAVITATION].sum() > _BY_6_DB * others[_IS_CAVITATION].sum())


def _by_band_db(power: Floats) -> dict[str, float]:
    return {
        band_name(band): round(10 * math.log10(power[band]), 2)
        for band in np.flatnonzero(np.isfinite(power)).tolist()
    }
