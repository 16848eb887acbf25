"""Make a scene: mix a source with background noise, and colour it as a recorder would."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial

import numpy as np

from hullsong.audio.sound import Sound
from hullsong.audio.spectra import band_powers, filtered
from hullsong.datasets.examples import Example, Subject
from hullsong.datasets.simulator import ambient
from hullsong.datasets.simulator.scenes import elements, machines, mammals, shallows
from hullsong.datasets.simulator.scenes.elements import GRID_HZ
from hullsong.datasets.simulator.scenes.synthesis import Voice
from hullsong.taxonomy import vessels
from hullsong.taxonomy.sounds import VESSEL, kind_of

# Raise this whenever a scene would sound different, so that cached features are not reused.
SCENES_VERSION = 1
_RATE_HZ = 32_000
_RECORDER_RATES_HZ = (1_000, 2_000, 4_000, 8_000, 16_000, 24_000)
_EDGES_HZ = np.geomspace(10, 14_000, 22)


@dataclass(frozen=True)
class Source:
    """How to synthesise one kind of sound.

    It is made at `rate_hz`, and can still be recognised when recorded at `least_rate_hz`.
    `excess_db` is the range of its signal-to-noise ratio, in its best half-octave and averaged over
    the clip.
    """

    make: Callable[[Voice], Sound]
    rate_hz: int
    least_rate_hz: int
    excess_db: tuple[float, float] = (-3, 22)


_STEADY = (6, 28)
_SHIPS = (vessels.CARGO_OR_TANKER, vessels.PASSENGER)
# By their names in taxonomy.sounds.
SOURCES = {
    "blue whale": Source(mammals.blue_whale, 1_000, 1_000, (2, 24)),
    "fin whale": Source(mammals.fin_whale, 1_000, 1_000, (0, 24)),
    "humpback whale": Source(mammals.humpback_whale, 16_000, 2_000),
    "minke whale": Source(mammals.minke_whale, 16_000, 4_000),
    "sei whale": Source(mammals.sei_whale, 1_000, 1_000),
    "right whale": Source(mammals.right_whale, 2_000, 1_000),
    "gray whale": Source(mammals.gray_whale, 8_000, 2_000),
    "dolphins": Source(mammals.dolphins, 32_000, 24_000),
    "killer whale": Source(mammals.killer_whale, 32_000, 8_000),
    "sperm whale": Source(mammals.sperm_whale, 32_000, 16_000),
    "sea lion": Source(mammals.sea_lion, 8_000, 4_000),
    "fish calls": Source(shallows.fish_calls, 4_000, 2_000),
    "fish hum": Source(shallows.fish_hum, 4_000, 1_000, (2, 22)),
    "fish chorus": Source(shallows.fish_chorus, 8_000, 4_000, _STEADY),
    "snapping shrimp": Source(shallows.snapping_shrimp, 32_000, 16_000, _STEADY),
    "naval sonar": Source(machines.naval_sonar, 32_000, 24_000),
    "echosounder": Source(machines.echosounder, 32_000, 32_000, (-6, 15)),
    "pinger": Source(machines.pinger, 32_000, 32_000),
    "explosion": Source(machines.explosion, 16_000, 2_000, (5, 30)),
    "airguns": Source(machines.airguns, 2_000, 1_000, (3, 28)),
    "pile driving": Source(machines.pile_driving, 16_000, 2_000, (3, 28)),
    "rain": Source(elements.rain, 32_000, 16_000, _STEADY),
    "wind and waves": Source(elements.wind_and_waves, 32_000, 2_000, _STEADY),
    "earthquake": Source(elements.earthquake, 1_000, 1_000, _STEADY),
    "large ship": Source(partial(elements.passing_vessel, labels=_SHIPS), 32_000, 1_000, (10, 35)),
    "work boat": Source(
        partial(elements.passing_vessel, labels=(vessels.TUG_OR_FISHING,)), 32_000, 2_000, (10, 35)
    ),
    "small boat": Source(
        partial(elements.passing_vessel, labels=(vessels.SMALL_CRAFT,)), 32_000, 2_000, (10, 35)
    ),
}


def _vessel_in_company(v: Voice) -> Sound:
    """Mix a vessel with some other sound.

    Without such scenes, a classifier learns that any call or knock rules a ship out.
    """
    guests = [source for name, source in SOURCES.items() if kind_of(name) != VESSEL]
    guest = guests[v.random.integers(len(guests))]
    call = guest.make(Voice(v.random, v.duration_s, guest.rate_hz)).levelled(1)
    ship = elements.passing_vessel(v, vessels.SHIP_CLASSES).levelled(1)
    return _mixed(ship, call.resampled(v.rate_hz), v.random.uniform(-3, 12))


# What only the classifier needs: the vessel classes apart and among other sounds, and an empty sea.
HARBOUR_SOURCES = {
    VESSEL: Source(_vessel_in_company, 32_000, 4_000, (15, 35)),
    "passenger": Source(
        partial(elements.passing_vessel, labels=_SHIPS[1:]), 32_000, 4_000, (6, 35)
    ),
    "cargo": Source(partial(elements.passing_vessel, labels=_SHIPS[:1]), 32_000, 4_000, (6, 35)),
    vessels.NO_SHIP: Source(elements.wind_and_waves, 32_000, 4_000, (-20, 0)),
}


def make_scene(name: str, seed: int) -> Sound:
    random = np.random.default_rng([seed, *name.encode()])
    source = (SOURCES | HARBOUR_SOURCES)[name]
    duration_s = 30 if random.random() < 0.4 else int(random.integers(5, 16))
    rates_hz = [rate_hz for rate_hz in _RECORDER_RATES_HZ if rate_hz >= source.least_rate_hz]
    rate_hz = int(random.choice(rates_hz)) if rates_hz and random.random() < 0.35 else _RATE_HZ
    sea = _sea(Voice(random, duration_s, rate_hz), is_steady_source=source.excess_db == _STEADY)
    signal = source.make(Voice(random, duration_s, source.rate_hz)).levelled(1).resampled(rate_hz)
    mixture = _mixed(sea, signal, random.uniform(*source.excess_db))
    # No two hydrophones, moorings or seabeds colour the sound alike.
    knots_hz = np.geomspace(5, 16_000, 14)
    colour_db = random.normal(0, 2.5, len(knots_hz)) + random.normal(0, 1) * np.log2(knots_hz)
    high_pass_hz = random.choice([3, 10, 20, 63 if source.rate_hz > 2_000 else 3])
    colour_db -= 10 * np.log10(1 + (high_pass_hz / knots_hz) ** 4)
    return filtered(mixture, knots_hz, colour_db)


def _sea(v: Voice, is_steady_source: bool) -> Sound:
    """Make a background too faint to label: light wind, far traffic, a few shrimp, some hum."""
    density = ambient.steady_density(GRID_HZ) * v.between(0.03, 10)
    density += ambient.wind_density(np.array([v.between(1, 9)]), GRID_HZ)[0] + v.between(
        300, 10_000
    )
    sea = elements.coloured_noise(v, density).levelled(1)
    if v.rate_hz >= 8_000 and v.chance(0.2 if is_steady_source else 0.45):
        snaps = shallows.snapping_shrimp(Voice(v.random, v.duration_s, v.rate_hz))
        sea = _mixed(sea, snaps, v.random.uniform(-5, 4 if is_steady_source else 14))
    if v.chance(0.25):
        far_ship = elements.passing_vessel(Voice(v.random, v.duration_s, 2_000), _SHIPS)
        sea = _mixed(sea, far_ship.levelled(1).resampled(v.rate_hz), v.random.uniform(-4, 4))
    if v.chance(0.15):
        hum = v.tone([v.between(50, 0.4 * v.rate_hz)] * 2, v.duration_s, ramp=0.001)
        sea = _mixed(sea, Sound(hum.astype(np.float32), v.rate_hz), v.random.uniform(-12, -2))
    return sea


def _mixed(sea: Sound, signal: Sound, excess_db: float) -> Sound:
    edges_hz = _EDGES_HZ[0.46 * sea.rate_hz > _EDGES_HZ]
    best_ratio = np.max(band_powers(signal, edges_hz) / band_powers(sea, edges_hz))
    gain = np.float32(np.sqrt(10 ** (excess_db / 10) / max(best_ratio, 1e-20)))
    return Sound(sea.samples + gain * np.resize(signal.samples, len(sea.samples)), sea.rate_hz)


def scene_examples(per_source: int, names: Collection[str] = tuple(SOURCES)) -> list[Example]:
    return [
        Example(
            key=(key := f"scene|{SCENES_VERSION}|{name}|{seed}"),
            load=partial(make_scene, name, seed),
            subjects=(Subject(label=kind_of(name), name=name),),
            recording=key,
            simulated=True,
            is_scene=True,
        )
        for seed in range(per_source)
        for name in names
    ]
