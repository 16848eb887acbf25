"""Judge whether a passage's levels can be trusted."""

import math

import numpy as np

from hullsong.acoustics.source_levels import known_mean
from hullsong.index.noise import reasons
from hullsong.index.noise.surroundings import received_power
from hullsong.index.noise.window import Window

_WITHIN_6_DB = 10**-0.6
# The bands with a value must be this many, and hold this share of the power of its class.
_FEWEST_BANDS, _LEAST_SHARE = 5, 2 / 3
# In half windows from the closest approach. The ship is then 1.5 to 2.5 times as far off.
_SHOULDER = 2, 4
_LOUDEST_SHOULDER = 10**-0.1
# Ships scatter about their class by some 6 dB.
_LARGEST_EXCESS_DB = 20


def faults_of(window: Window) -> list[str]:
    """Those that the user can mend come first."""
    passing, (from_s, to_s) = window.passing, window.passing.window_s
    propagation, has_audio = window.propagation, window.seconds.is_usable.any()
    is_masked = _is_masked(window)
    is_too_quiet = has_audio and _is_too_quiet(window)
    # The last two reasons are signs of a source that AIS does not show.
    seems_alone = has_audio and not (is_masked or is_too_quiet)
    faults = {
        reasons.TOO_CLOSE: propagation
        and passing.slant_range_m < (passing.vessel.length_m or 0) / 2,
        reasons.OTHER_VESSEL: is_masked,
        reasons.NO_BACKGROUND: has_audio and window.background is None,
        reasons.TOO_QUIET: is_too_quiet,
        reasons.NO_PEAK: seems_alone and _has_loud_shoulder(window),
        reasons.TOO_LOUD: seems_alone and _is_too_loud(window),
    }
    is_too_far = propagation and passing.closest_m > propagation.farthest_m
    return [
        *reasons.deployment_faults(window.surroundings.block.deployment),
        *([reasons.NO_SEABED] if is_too_far else []),
        *reasons.audio_faults(window.seconds, math.ceil(to_s) - math.ceil(from_s)),
        *passing.track_faults(from_s, to_s),
        *(reason for reason, applies in faults.items() if applies),
    ]


def _is_masked(window: Window) -> bool:
    """Whether the others come within 6 dB, as received or in their effect on the source level.

    A shallow source's low bands are raised the most, and with them a far ship's rumble.
    """
    own, others = window.predicted(*window.passing.window_s)
    bands = window.is_audible if window.is_audible.any() else slice(None)
    if others[bands].sum() >= _WITHIN_6_DB * own[bands].sum():
        return True
    own = own * window.source_at_6_m / window.source
    return window.as_source(others) > _WITHIN_6_DB * window.as_source(own)


def _is_too_quiet(window: Window) -> bool:
    has_value, expected = np.isfinite(window.source), window.expected
    is_enough = expected[has_value].sum() >= _LEAST_SHARE * expected[window.is_audible].sum()
    return has_value.sum() < _FEWEST_BANDS or not is_enough


def _has_loud_shoulder(window: Window) -> bool:
    """Whether it is about as loud just before the window, or just after, as within it."""
    closest_s, seconds = window.passing.closest_s, window.surroundings.block.seconds
    for end_s in window.passing.window_s:
        shoulder_s = sorted(closest_s + times * (end_s - closest_s) for times in _SHOULDER)
        _, power = received_power(seconds.during(*shoulder_s))
        above, within = (
            window.as_source(each - (0 if window.background is None else window.background))
            for each in (known_mean(power), window.received)
        )
        if above > _LOUDEST_SHOULDER * within:
            return True
    return False


def _is_too_loud(window: Window) -> bool:
    vessel, deployment = window.passing.vessel, window.surroundings.block.deployment
    is_known = window.propagation and deployment.sensitivity and vessel.type and vessel.length_m
    return bool(is_known) and (window.excess_db or 0) > _LARGEST_EXCESS_DB
