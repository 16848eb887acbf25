"""Whales, dolphins and seals, at the pitches and rhythms usually reported for them."""

import numpy as np

from hullsong.audio.sound import Sound
from hullsong.datasets.simulator.scenes.synthesis import Voice


def blue_whale(v: Voice) -> Sound:
    call = v.random.choice(["B", "A", "D", "tonal"], p=[0.4, 0.15, 0.2, 0.25])
    if call == "B":
        base_hz = v.between(13.5, 16)
        harmonics_db = v.random.normal([-4, -12, 0, -16, -22], 4)
        wave = v.tone([1.05 * base_hz, base_hz, 0.97 * base_hz], v.between(9, 18), harmonics_db)
    elif call == "A":
        harmonics_db = v.random.normal([0, -14, -16, -12, -2], 3)
        wave = v.tone([v.between(16, 18)] * 2, v.between(12, 19), harmonics_db, v.between(1, 1.5))
    elif call == "D":
        wave = v.tone([v.between(65, 100), 55, v.between(28, 45)], v.between(1.5, 4), [0, -22])
    else:
        wave = v.tone(np.array([1.04, 1, 1, 0.92]) * v.between(17, 27), v.between(8, 20), [0, -25])
    v.repeat(wave, v.between(6, 20) if call == "D" else v.between(25, 60))
    return v.with_reverberation((0.2, 1.5))


def fin_whale(v: Voice) -> Sound:
    top_hz = v.between(23, 32) if v.chance(0.85) else v.between(55, 75)
    for _ in range(v.count(1, 4)):
        pulse = v.tone([top_hz, 0.78 * top_hz, 0.66 * top_hz], v.between(0.7, 1.3), ramp=0.4)
        v.repeat(pulse * v.between(0.3, 1), v.between(7, 25), jitter=0.1)
    return v.with_reverberation((0.15, 1.2))


def humpback_whale(v: Voice) -> Sound:
    for singer in range(v.random.choice([1, 1, 2, 4])):
        units = []
        for _ in range(v.count(1, 4)):
            pitch_hz = v.between(70, 900) if v.chance(0.85) else v.between(900, 2500)
            contour_hz = v.contour_hz(pitch_hz, v.between(0.08, 0.6), v.count(1, 4))
            harmonics_db = v.harmonics_db(v.count(2, 14), v.between(3, 14))
            pulses_hz = v.between(15, 60) * v.chance(0.25)
            units.append(v.tone(contour_hz, v.between(0.3, 2.5), harmonics_db, pulses_hz))
        for number, at_s in enumerate(v.times_s(v.between(1.2, 3.5))):
            v.add(at_s, units[number % len(units)] * (v.between(0.1, 0.6) if singer else 1), 3)
    return v.with_reverberation((0.1, 0.8))


def minke_whale(v: Voice) -> Sound:
    if v.chance(0.45):  # The North Pacific "boing".
        pitch_hz, lasting_s = v.between(1250, 1500), v.between(1.8, 3.6)
        boing = v.tone(
            [0.93 * pitch_hz, *[pitch_hz] * 6], lasting_s, [0, -14, -16], v.between(90, 120), 0.03
        )
        v.repeat(boing * np.exp(-np.linspace(0, 2.5, len(boing))), v.between(8, 30))
    else:
        pulse = v.knock(v.between(60, 200), v.between(0.3, 0.7), v.between(0.02, 0.05))
        v.repeat(
            v.train(pulse, v.count(40, 110), (v.between(0.3, 0.6), v.between(0.25, 0.6))),
            70,
        )
    return v.with_reverberation()


def sei_whale(v: Voice) -> Sound:
    sweep = v.tone([v.between(75, 100), 52, v.between(30, 40)], v.between(1.1, 1.7), [0, -25])
    v.repeat(v.train(sweep, v.count(1, 4), (3.5, 3.5)), v.between(15, 40))
    return v.with_reverberation((0.1, 0.8))


def right_whale(v: Voice) -> Sound:
    low_hz = v.between(60, 120)
    contour_hz = [low_hz, 1.05 * low_hz, 1.4 * low_hz, v.between(1.8, 2.6) * low_hz]
    v.repeat(v.tone(contour_hz, v.between(0.7, 1.5), v.harmonics_db(3, 14)), v.between(6, 25))
    return v.with_reverberation()


def gray_whale(v: Voice) -> Sound:
    if v.chance(0.5):
        knock = v.knock(v.between(150, 900), v.between(0.4, 0.9), v.between(0.008, 0.025))
        call = v.train(knock, v.count(4, 14), (v.between(0.1, 0.25),) * 2)
    else:
        call = v.tone(
            v.contour_hz(v.between(25, 60), 0.1, 2), v.between(1, 2.5), v.harmonics_db(5, 3)
        )
    v.repeat(call, v.between(4, 15))
    return v.with_reverberation()


def dolphins(v: Voice) -> Sound:
    is_whistling, pitch_hz = v.chance(0.85), v.between(6000, 11000)
    for at_s in v.times_s(v.between(0.15, 3), jitter=0.8) if is_whistling else ():
        contour_hz = v.contour_hz(pitch_hz * v.between(0.8, 1.25), v.between(0.15, 0.45), 3)
        v.add(at_s, v.tone(contour_hz, v.between(0.25, 1.3), [0, -14]), 6)
    if not is_whistling or v.chance(0.6):
        click = v.knock(v.between(10_000, 15_000), 0.6, 0.0002) * v.between(2, 15)
        for at_s in v.times_s(v.between(0.8, 4), jitter=0.6):
            gaps_s = v.between(0.02, 0.15), v.between(0.003, 0.1)
            v.add(at_s, v.train(click, v.count(15, 70), gaps_s), 5)
    return v.with_reverberation((0.01, 0.2))


def killer_whale(v: Voice) -> Sound:
    for _ in range(v.count(1, 4)):
        contour_hz = v.contour_hz(v.between(600, 2500), v.between(0.1, 0.4), 4)
        contour_hz[: v.random.integers(20)] *= v.between(0.5, 1)
        harmonics_db = v.harmonics_db(10, v.between(2, 8))
        v.repeat(
            v.tone(contour_hz, v.between(0.5, 1.6), harmonics_db, ramp=0.1), v.between(2.5, 9), 0.5
        )
    return v.with_reverberation()


def sperm_whale(v: Voice) -> Sound:
    for _ in range(v.count(1, 5)):
        click = v.knock(v.between(2500, 9000), v.between(0.6, 1.1), v.between(0.001, 0.006))
        if v.chance(0.2):
            v.repeat(v.train(click, v.count(3, 8), (0.2, v.between(0.1, 0.3))), 4)
        else:
            v.repeat(click * v.between(0.3, 1), v.between(0.45, 1.6), jitter=0.06)
    return v.with_reverberation((0.01, 0.15))


def sea_lion(v: Voice) -> Sound:
    pitch_hz = v.between(150, 450)
    bark = v.tone(
        [0.8 * pitch_hz, pitch_hz, 0.85 * pitch_hz], v.between(0.15, 0.3), v.harmonics_db(12, 2)
    )
    bout = v.train(
        v.band(bark, v.between(500, 1200), 0.9),
        v.count(4, 14),
        (v.between(0.35, 0.6),) * 2,
    )
    v.repeat(bout, v.between(6, 15))
    return v.with_reverberation((0.03, 0.3))
