"""A small port whose ships are as loud as their speed says, for tests of the interfaces."""

from datetime import timedelta

import numpy as np

from tests.making import HERE, NOON, noise, voyage, write, write_ais

BOLD, BOLD_NAME = 257000001, "<b>x</b>"
TWINS, TWIN_NAME = (257000002, 257000003), "M/V TWIN"
UNHEARD = 257000004
# The tanker passes once in two hours, and the others follow.
SPEEDS_KN = (8, 10, 12, 14, 16)
DEPTHS = {"depth_m": 70, "water_depth_m": 80, "seabed": "sand"}
_RATE_HZ = 2000
_FAR = (HERE[0] + 1, HERE[1])


def _record(folder, minute, seconds, gain):
    start = NOON + timedelta(minutes=minute)
    samples = gain * noise(seconds, minute + 1, _RATE_HZ)
    write(folder / f"rec_{start:%Y%m%d_%H%M%S}.wav", samples, rate_hz=_RATE_HZ, subtype="FLOAT")


def _passing(speed_kn, first_s):
    """The gain for two minutes, which start so long after its closest approach at 300 m."""
    along_m = (first_s + np.arange(120 * _RATE_HZ) / _RATE_HZ) * speed_kn * 1852 / 3600
    return (speed_kn / 12) ** 3 * 300 / np.hypot(300, along_m)


def index_haro(archive, folder, **options):
    """Every closest approach is recorded but the last, and so is the quiet sea after each."""
    ships = [(BOLD, BOLD_NAME, speed_kn) for speed_kn in SPEEDS_KN]
    ships += [*((mmsi, TWIN_NAME, 12) for mmsi in TWINS), (UNHEARD, "LATE", 12)]
    voyages = []
    for number, (mmsi, name, speed_kn) in enumerate(ships):
        minute = 120 * number
        voyages.append(voyage(mmsi, minute, 0.3, speed_kn, name=name))
        first_min = 3 if mmsi == UNHEARD else -1
        _record(folder / "haro", minute + first_min, 120, _passing(speed_kn, 60 * first_min))
        _record(folder / "haro", minute + 38, 30, 0.001)
    log = write_ais(folder / "haro.csv", *voyages)
    archive.index(folder / "haro", site="Haro", ais=log, at=HERE, model="tiny", **options)


def index_port(archive, folder):
    """The tanker also passes a second site, which has no calibration."""
    index_haro(archive, folder, sensitivity=-170, **DEPTHS)
    _record(folder / "kiln", 1439, 120, _passing(12, -60))
    log = write_ais(folder / "kiln.csv", voyage(BOLD, 1440, 0.3, name=BOLD_NAME, at=_FAR))
    archive.index(folder / "kiln", site="Kiln", ais=log, at=_FAR)
