"""Weather, earthquakes and passing ships, from the harbour's own models."""

from dataclasses import replace

import numpy as np

from hullsong.ais.geodesy import Floats
from hullsong.audio.sound import Sound
from hullsong.audio.spectra import filtered
from hullsong.datasets.simulator import ambient
from hullsong.datasets.simulator.fleet import DESIGNS, build_hull
from hullsong.datasets.simulator.render import render_voyage
from hullsong.datasets.simulator.scenes.synthesis import Voice
from hullsong.datasets.simulator.schedule import Voyage

GRID_HZ = np.geomspace(3, 16_000, 200)


def coloured_noise(v: Voice, density: Floats) -> Sound:
    """Noise whose spectrum has the shape of `density`, given at GRID_HZ."""
    white = Sound(v.random.standard_normal(len(v.samples), np.float32), v.rate_hz)
    return filtered(white, GRID_HZ, 10 * np.log10(density / density.max() + 1e-15))


def rain(v: Voice) -> Sound:
    hiss = coloured_noise(v, ambient.rain_density(np.array([v.between(0.5, 60)]), GRID_HZ)[0])
    drops = v.band(v.crackle(v.between(100, 3000), 5), v.between(2000, 12_000), 0.9)
    v.samples += hiss.levelled(1).samples + drops / drops.std() * v.between(0.05, 0.7)
    v.samples *= v.swell(v.between(2, 10), v.between(0.2, 1.5))
    return v.with_reverberation((0.005, 0.03))


def wind_and_waves(v: Voice) -> Sound:
    density = ambient.wind_density(np.array([10.0]), GRID_HZ * v.between(0.6, 1.6))[0]
    v.samples += coloured_noise(v, density).levelled(1).samples * v.swell(
        v.between(1, 4), v.between(0.3, 2.5)
    )
    for at_s in v.times_s(v.between(3, 12), jitter=0.5) if v.chance(0.7) else ():
        breaker = v.knock(v.between(400, 2500), 1.3, v.between(0.4, 1.2))
        breaker *= (np.arange(len(breaker)) / v.rate_hz / v.between(0.2, 1)).clip(0, 1)
        v.add(at_s, breaker / breaker.std() * v.between(0.2, 1))
    return v.with_reverberation((0.005, 0.03))


def earthquake(v: Voice) -> Sound:
    rumble = v.band(v.random.standard_normal(len(v.samples)), v.between(6, 25), v.between(0.7, 1.2))
    position = np.linspace(0, 1, len(rumble)) - v.random.uniform(0.2, 0.6)
    v.samples += rumble * np.exp(
        -abs(position) / np.where(position < 0, 0.08, v.between(0.15, 0.5))
    )
    return v.with_reverberation()


def passing_vessel(v: Voice, labels: tuple[str, ...]) -> Sound:
    designs = [design for design in DESIGNS if design.label in labels]
    hull = build_hull(designs[v.random.integers(len(designs))], v.random)
    voyage = Voyage(hull, hull.service_kn, 0, v.between(0.05, 3), 0)
    voyage = replace(voyage, closest_s=v.random.normal(0, 400 * voyage.abeam_km))
    sound = render_voyage(voyage, (hull.seed, 0), 0, int(np.ceil(v.duration_s)), v.rate_hz)
    return Sound(sound.samples[: len(v.samples)], v.rate_hz)
