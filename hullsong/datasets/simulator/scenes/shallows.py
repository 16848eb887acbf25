"""Fish and shrimp."""

from hullsong.audio.sound import Sound
from hullsong.datasets.simulator.scenes.synthesis import Voice


def fish_calls(v: Voice) -> Sound:
    """Grunts, knocks and drum rolls are all a swim bladder struck at some rate."""
    pulse = v.knock(v.between(60, 700), v.between(0.3, 0.9), v.between(0.003, 0.025))
    gap_s = v.between(0.008, 0.25)
    for at_s in v.times_s(v.between(0.8, 8), jitter=0.6):
        count = min(80, 1 + int(v.between(0.15, 2.5) / gap_s))
        v.add(at_s, v.train(pulse, count, (gap_s * v.between(0.8, 2), gap_s)), 4)
    return v.with_reverberation((0.01, 0.15))


def fish_hum(v: Voice) -> Sound:
    """A midshipman hums for minutes; a toadfish hoots."""
    is_steady = v.chance(0.5)
    pitch_hz = v.between(80, 120) if is_steady else v.between(120, 330)
    for _ in range(v.count(1, 5)):
        contour_hz = v.contour_hz(pitch_hz * v.between(0.97, 1.03), 0.01, 2)
        lasting_s = 1.3 * v.duration_s if is_steady else v.between(0.2, 0.8)
        hum = v.tone(contour_hz, lasting_s, v.harmonics_db(7, v.between(4, 10)), ramp=0.08)
        v.repeat(hum * v.between(0.3, 1), 100 if is_steady else v.between(2, 8))
    return v.with_reverberation((0.01, 0.15))


def fish_chorus(v: Voice) -> Sound:
    pulses = v.crackle(v.between(15, 600), v.between(3, 8)) * v.swell(
        v.between(0.15, 1), v.between(1, 5)
    )
    v.samples += v.band(pulses, v.between(150, 1200), v.between(0.2, 0.6))
    return v.with_reverberation((0.01, 0.1))


def snapping_shrimp(v: Voice) -> Sound:
    snaps = v.crackle(v.between(30, 1500), v.between(7, 11))
    v.samples += v.band(snaps, v.between(3500, 10_000), v.between(0.9, 1.6))
    return v.with_reverberation((0.0005, 0.006))
