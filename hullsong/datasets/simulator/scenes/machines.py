"""Man-made sounds other than ships."""

import numpy as np

from hullsong.audio.sound import Sound
from hullsong.datasets.simulator.scenes.synthesis import Voice


def naval_sonar(v: Voice) -> Sound:
    """Sweeps and steady tones in a fixed sequence, at low or mid frequency."""
    is_low = v.chance(0.25)
    pitch_hz = v.between(180, 900) if is_low else v.between(2000, 8000)
    parts = []
    for _ in range(v.count(1, 5)):
        start_hz = pitch_hz * v.between(0.88, 1.14)
        end_hz = start_hz * (v.between(0.85, 1.2) if v.chance(0.6) else 1)
        parts.append(
            v.tone([start_hz, end_hz], v.between(0.3, 1.5) * (3 if is_low else 1), ramp=0.04)
        )
    v.repeat(np.concatenate(parts), v.between(6, 30), jitter=0)
    return v.with_reverberation((0.2, 1.5))


def echosounder(v: Voice) -> Sound:
    pitch_hz = v.between(3500, 14_000) if v.chance(0.4) else v.between(10_000, 14_000)
    ping = v.tone([pitch_hz, pitch_hz * v.between(0.92, 1.08)], v.between(0.002, 0.06), ramp=0.1)
    v.repeat(ping, v.between(0.3, 4), jitter=0)
    return v.with_reverberation((0.02, 0.4))


def pinger(v: Voice) -> Sound:
    """A net's deterrent, or the coded tones of a modem or an acoustic release."""
    pitch_hz = v.between(8000, 12_500)
    if v.chance(0.5):
        signal = v.tone([pitch_hz] * 2, v.between(0.15, 0.5), ramp=0.03)
    else:
        bit_s, duty = v.between(0.02, 0.25), v.between(0.1, 1)
        pitches_hz = pitch_hz * v.random.choice(np.linspace(0.88, 1.12, 4), v.count(6, 30))
        pause = np.zeros(int(bit_s * (1 - duty) * v.rate_hz))
        signal = np.concatenate(
            [np.append(v.tone([hz] * 2, bit_s * duty), pause) for hz in pitches_hz]
        )
    v.repeat(signal, v.between(3, 9), jitter=0)
    return v.with_reverberation((0.02, 0.3))


def explosion(v: Voice) -> Sound:
    blast = v.knock(v.between(100, 1500), v.between(1.3, 2.5), v.between(0.01, 0.25))
    v.repeat(blast, v.between(25, 90))
    return v.with_reverberation((0.1, 1))


def airguns(v: Voice) -> Sound:
    v.repeat(
        v.knock(v.between(30, 120), v.between(0.8, 1.4), v.between(0.05, 0.5)),
        v.between(8, 15),
        0.01,
    )
    return v.with_reverberation((0.3, 1.5))


def pile_driving(v: Voice) -> Sound:
    v.repeat(
        v.knock(v.between(150, 700), v.between(1, 1.7), v.between(0.02, 0.07)),
        v.between(1, 2.2),
        0.01,
    )
    return v.with_reverberation((0.04, 0.25))
