"""Simulated vessels. Each has a random size, machinery and loudness, so classes overlap."""

from dataclasses import dataclass

import numpy as np

from hullsong.taxonomy.vessels import Vessel, label_of, type_from_code

Span = tuple[float, float]


@dataclass(frozen=True)
class Design:
    """A kind of ship. `reference_kn` and `hump_damping` are JOMOPANS-ECHO's for its class."""

    type_code: int
    length_m: Span
    speed_kn: Span
    reference_kn: float
    shaft_hz: Span
    gear_ratio: Span
    hump_damping: float | None = None
    damping: float = 3.0

    @property
    def label(self) -> str:
        return label_of(type_from_code(self.type_code))


DESIGNS = (
    Design(30, (12, 45), (5, 11), 6.4, (3, 9), (3, 6)),  # Fishing.
    Design(52, (18, 40), (5, 11), 3.7, (2.5, 6), (3.5, 7)),  # Tug.
    Design(31, (20, 45), (4.5, 8), 3.7, (2.5, 6), (3.5, 7)),  # Towing.
    Design(37, (7, 28), (8, 27), 10.6, (12, 45), (1.5, 2.5)),  # Motor yacht.
    Design(36, (9, 22), (5, 9), 10.6, (10, 22), (2, 3)),  # Sailing boat under engine.
    Design(50, (12, 22), (11, 24), 8.0, (9, 18), (1.8, 3)),  # Pilot boat.
    Design(60, (25, 100), (8, 17), 9.7, (3, 9), (2.5, 5)),  # Ferry.
    Design(69, (110, 320), (13, 22), 17.1, (1.6, 3.6), (3, 5.5), damping=4.0),  # Cruise ship.
    Design(70, (110, 290), (9, 15), 13.9, (1.2, 2.4), (1, 1), hump_damping=0.8),  # Bulker.
    Design(71, (140, 370), (12, 22), 18.0, (1.1, 2.1), (1, 1), hump_damping=0.8),  # Container ship.
    Design(80, (150, 300), (9, 16), 12.4, (1.1, 2.1), (1, 1), hump_damping=1.0),  # Crude tanker.
    Design(82, (80, 180), (8, 15), 12.4, (1.8, 3.2), (1, 4.5), hump_damping=1.0),  # Product tanker.
)
# JOMOPANS-ECHO's scatter of single ships about their class, split into level and shape.
_LEVEL_DEVIATION_DB, _SHAPE_DEVIATION_DB = 5.0, 3.3
SHAPE_KNOTS_HZ = np.geomspace(8, 32_000, 13)
_FIRST_NAMES = (
    "AMBER BOREAL CINDER DAPPLE EMBER FLINT GARNET HAZEL INDIGO JASPER KELP LUMEN".split()
)
_LAST_NAMES = "ARROW BEACON COMPASS DRIFTER ENSIGN FATHOM GANNET HALYARD LANTERN PETREL".split()
# No country has the identity digits 200, so no real vessel has one of these numbers.
_MMSI_RANGE = (200_000_000, 201_000_000)


@dataclass(frozen=True)
class Hull:
    vessel: Vessel
    design: Design
    service_kn: float
    shaft_hz: float  # At service speed.
    blades: int
    gear_ratio: float
    cylinders: int
    generator_hz: float
    source_depth_m: float
    modulation_depth: float
    # Added to its class's spectrum, at SHAPE_KNOTS_HZ.
    departure_db: tuple[float, ...]
    # Fixes the strengths of its lines.
    seed: int


def build_hull(design: Design, random: np.random.Generator) -> Hull:
    length_m = round(random.uniform(*design.length_m))
    name = f"{random.choice(_FIRST_NAMES)} {random.choice(_LAST_NAMES)} {random.integers(1, 100)}"
    mmsi = int(random.integers(*_MMSI_RANGE))
    shape_db = random.normal(0, _SHAPE_DEVIATION_DB, len(SHAPE_KNOTS_HZ))
    return Hull(
        vessel=Vessel(mmsi, name, type_from_code(design.type_code), length_m),
        design=design,
        service_kn=random.uniform(*design.speed_kn),
        shaft_hz=random.uniform(*design.shaft_hz),
        blades=int(random.integers(3, 6) + (length_m > 100)),
        gear_ratio=random.uniform(*design.gear_ratio),
        cylinders=int(random.choice([4, 5, 6, 6, 7, 8, 12])),
        generator_hz=float(random.choice([12.0, 12.5, 15.0, 25.0, 30.0])),
        source_depth_m=float(np.clip(length_m / 30 * random.uniform(0.7, 1.4), 0.8, 9)),
        modulation_depth=random.uniform(0.1, 0.6),
        departure_db=tuple(random.normal(0, _LEVEL_DEVIATION_DB) + shape_db),
        seed=int(random.integers(2**31)),
    )
