"""The JOMOPANS-ECHO model of a ship's source spectrum (MacGillivray and de Jong 2021)."""

from dataclasses import dataclass

import numpy as np

from hullsong.ais.geodesy import Floats
from hullsong.audio.levels import CENTRES_HZ, EDGES_HZ

SOURCE_DEPTH_M = 6.0
_REFERENCE_LENGTH_M = 91.44
_LONGEST_FERRY_M, _FASTEST_BULKER_KN = 100, 16


@dataclass(frozen=True)
class ShipClass:
    """Cargo ships and tankers have a hump below 100 Hz, whose width is `hump_damping`."""

    reference_kn: float
    damping: float = 3
    hump_damping: float | None = None


SHIP_CLASSES = {
    "fishing": ShipClass(6.4),
    "tug": ShipClass(3.7),
    "naval": ShipClass(11.1),
    "recreational": ShipClass(10.6),
    "research": ShipClass(8.0),
    "cruise": ShipClass(17.1, damping=4),
    "passenger": ShipClass(9.7),
    "bulker": ShipClass(13.9, hump_damping=0.8),
    "container": ShipClass(18.0, hump_damping=0.8),
    "tanker": ShipClass(12.4, hump_damping=1),
    "dredger": ShipClass(9.5),
    "other": ShipClass(7.4),
}
_CLASS_BY_TYPE = {
    **{name: name for name in ("fishing", "tug", "passenger", "tanker")},
    **dict.fromkeys(("sailing", "pleasure"), "recreational"),
    **dict.fromkeys(("rescue", "port tender", "law enforcement"), "research"),
    **{"towing": "tug", "military": "naval", "dredging": "dredger", "cargo": "bulker"},
}


def ship_class_of(vessel_type: str | None, speed_kn: float, length_m: float) -> str:
    """AIS does not tell a container ship from a bulker, or a cruise ship from a ferry."""
    name = _CLASS_BY_TYPE.get(vessel_type or "", "other")
    if name == "bulker" and speed_kn > _FASTEST_BULKER_KN:
        return "container"
    return "cruise" if name == "passenger" and length_m > _LONGEST_FERRY_M else name


def source_spectrum_db(ship_class: str, speed_kn: float, length_m: float, hz: Floats) -> Floats:
    """In dB re 1 µPa² m²/Hz, for a source at `SOURCE_DEPTH_M`."""
    kind = SHIP_CLASSES[ship_class]
    knee_hz, hump_hz = 480 / kind.reference_kn, 600 / kind.reference_kn
    level_db = 191 - 10 * np.log10(knee_hz**2 * ((1 - hz / knee_hz) ** 2 + kind.damping**2))
    if kind.hump_damping is not None:
        detuning = (1 - (hz / hump_hz) ** 2) ** 2 + kind.hump_damping**2
        level_db = np.where(hz < 100, 208 + 10 * np.log10(hz / hump_hz**4 / detuning), level_db)
    speed_db = 60 * np.log10(speed_kn / kind.reference_kn)
    return level_db + speed_db + 20 * np.log10(length_m / _REFERENCE_LENGTH_M)


def source_bands_db(ship_class: str, speed_kn: float, length_m: float) -> Floats:
    """In each decidecade band from 10 Hz, in dB re 1 µPa m."""
    density_db = source_spectrum_db(ship_class, speed_kn, length_m, CENTRES_HZ)
    return density_db + 10 * np.log10(np.diff(EDGES_HZ))
