import numpy as np
import pytest

from hullsong.audio.clips import Clip, read_clips
from hullsong.audio.sound import Sound
from hullsong.live.audio_faults import fault_in

RATE_HZ = 8000
TIMES_S = np.arange(30 * RATE_HZ) / RATE_HZ


def hiss(rms, seed=0):
    return np.random.default_rng(seed).normal(0, rms, len(TIMES_S))


def sea(rms, seed=0):
    """It falls with frequency, and swells by a few decibels."""
    spectrum = np.fft.rfft(hiss(1, seed))
    samples = np.fft.irfft(spectrum / (np.fft.rfftfreq(len(TIMES_S), 1 / RATE_HZ) + 50) ** 0.85)
    return samples / samples.std() * rms * (1 + 0.3 * np.sin(TIMES_S * 0.7))


def harmonics(rms, hz, numbers=(1, 2, 3, 5, 7)):
    samples = sum(np.sin(2 * np.pi * hz * n * TIMES_S + n) / n for n in numbers)
    return samples / samples.std() * rms


CASES = {
    "zeros": (0 * TIMES_S, "silence"),
    "a constant offset": (0 * TIMES_S + 0.3, "silence"),
    "a second lost in five": (sea(0.01) * (TIMES_S % 5 > 1), "dropouts"),
    "a preamplifier that clips below full scale": (sea(0.3).clip(-0.4, 0.4), "clipping"),
    "hum at 60 Hz": (harmonics(0.01, 60.03) + hiss(1e-4), "mains hum"),
    "hum at 50 Hz, without harmonics": (harmonics(0.01, 49.9, [1]) + hiss(1e-4), "mains hum"),
    "a rectifier's hum": (harmonics(0.01, 50, [2, 4, 6]) + hiss(1e-4), "mains hum"),
    "a buzz over loud hiss": (
        np.sign(np.sin(377 * TIMES_S) - 0.99) / 50 + hiss(0.005),
        "mains hum",
    ),
    "faint hiss": (hiss(1e-4), "electronic noise"),
    "the last bit of a converter": (np.rint(hiss(1)) / 2**15, "electronic noise"),
    "the sea": (sea(0.01), None),
    "a faint sea": (sea(1e-4), None),
    "a faint sea on an offset": (sea(1e-4) + 0.1, None),
    "loud and even noise, as of rain": (hiss(0.02), None),
    "one lost second": (sea(0.01) * (TIMES_S > 1), None),
    "a ship's generator in the sea": (harmonics(0.015, 60) + sea(0.01), None),
    "an engine that fires at 57 Hz": (harmonics(0.05, 57) + sea(0.01), None),
    "one loud tone": (harmonics(0.1, 300, [1]) + hiss(1e-3), None),
}


@pytest.mark.parametrize("case", CASES)
def test_a_fault_is_told_from_the_sea(case):
    samples, fault = CASES[case]
    assert fault_in(Sound(samples.astype(np.float32), RATE_HZ)) == fault


@pytest.mark.parametrize(("size", "rate_hz"), [(0, 8000), (10, 8000), (9000, 8000), (6000, 200)])
def test_a_scrap_or_a_low_rate_is_not_a_fault(size, rate_hz):
    assert fault_in(Sound(hiss(1e-4)[:size].astype(np.float32), rate_hz)) is None


def test_real_segments_of_a_humming_hydrophone_are_told_from_normal_ones(samples):
    """These segments were also used in development. One is faint noise, which is not found."""
    faults = {
        path.stem: fault_in(*read_clips(path, [Clip(0, 10)], 0))
        for path in (samples / "sea" / "orcasound_stream").glob("*.ts")
    }
    assert [fault for name, fault in faults.items() if name.startswith("normal")] == [None] * 6
    assert [*faults.values()].count("mains hum") >= 5
