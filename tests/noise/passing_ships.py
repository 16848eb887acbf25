"""Made-up passages whose sound obeys the model exactly, indexed as a user's would be."""

import csv
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import numpy as np

from hullsong.acoustics.jomopans import ship_class_of, source_bands_db, source_spectrum_db
from hullsong.acoustics.propagation import Waveguide, propagation_loss_db
from hullsong.ais.geodesy import KM_PER_S_PER_KNOT, Position
from hullsong.audio.levels import total_db
from hullsong.taxonomy.vessels import type_from_code
from tests.making import write

SITE, START = Position(48.5, -123.2), datetime(2024, 3, 14, 7, tzinfo=UTC)
RATE_HZ, FULL_SCALE_DB, BANDS = 2000, 175, 20
SAND = Waveguide(40, 50)
KNOWN = {"sensitivity": FULL_SCALE_DB, "depth_m": 40, "water_depth_m": 50, "seabed": "sand"}
_HZ = np.maximum(np.arange(RATE_HZ // 2 + 1.0), 5)
_SEA_DB = 70
_HEARD_S = 400


@dataclass(frozen=True)
class Ship:
    """It sails east, and can be heard and seen for `_HEARD_S` on each side of its closest."""

    mmsi: int
    closest_s: int
    abeam_m: float = 300
    speed_kn: float = 14
    code: int = 80
    length_m: float = 120
    draught_m: float = 6 / 0.7
    excess_db: float = 0
    blade_rate_hz: float = 0
    # AIS columns that say something else, each a function of the time from its closest.
    stated: tuple = ()
    unheard_s: tuple = (0, 0)

    @property
    def ship_class(self):
        return ship_class_of(type_from_code(self.code), self.speed_kn, self.length_m)

    @property
    def bands_db(self):
        bands_db = source_bands_db(self.ship_class, self.speed_kn, self.length_m)
        return bands_db[:BANDS] + self.excess_db

    @property
    def level_db(self):
        return float(total_db(self.bands_db[2:]))  # The water does not carry the lowest bands.

    def place_km(self, from_closest_s):
        return from_closest_s * self.speed_kn * KM_PER_S_PER_KNOT + 1j * self.abeam_m / 1000

    def reports(self):
        time_s = np.arange(-_HEARD_S, _HEARD_S + 1, 10)
        for at_s, lat, lon in zip(time_s, *SITE.from_plane(self.place_km(time_s)), strict=True):
            if not self.unheard_s[0] <= at_s < self.unheard_s[1]:
                yield {
                    "MMSI": 316_000_000 + self.mmsi,
                    "BaseDateTime": START + timedelta(seconds=int(self.closest_s + at_s)),
                    **{"LAT": lat, "LON": lon, "SOG": self.speed_kn, "COG": 90},
                    **{"VesselType": self.code, "Length": self.length_m, "Draft": self.draught_m},
                    **{column: value(at_s) for column, value in self.stated},
                }


def pressure(ships, duration_s, waveguide=SAND, spans_s=None):
    """(seconds, samples), as a share of full scale. It is silent outside the spans."""
    random, total = np.random.default_rng(0), np.zeros((duration_s, RATE_HZ), np.float32)
    wanted = np.unique(np.concatenate([np.arange(*span) for span in spans_s or [(0, duration_s)]]))
    total[wanted] = _noise(np.full((len(wanted), len(_HZ)), _SEA_DB), random)
    for ship in ships:
        seconds = np.arange(ship.closest_s - _HEARD_S, ship.closest_s + _HEARD_S)
        seconds = np.intersect1d(seconds, wanted)
        range_m = 1000 * abs(ship.place_km(seconds + 0.5 - ship.closest_s))
        loss_db = propagation_loss_db(waveguide, 0.7 * ship.draught_m, range_m, _HZ)
        source_db = source_spectrum_db(ship.ship_class, ship.speed_kn, ship.length_m, _HZ)
        time_s = seconds[:, None] + np.arange(RATE_HZ) / RATE_HZ
        beat = 1 + 0.3 * np.sin(2 * np.pi * ship.blade_rate_hz * time_s)
        total[seconds] += beat * _noise(source_db + ship.excess_db - loss_db, random)
    return total / 10 ** (FULL_SCALE_DB / 20)


def _noise(density_db, random):
    white = random.standard_normal((len(density_db), 2 * len(_HZ))).view(complex)
    return np.fft.irfft(white * 10 ** (density_db / 20)) * RATE_HZ / 2


def index(archive, folder, ships, samples, spans_s=None, **deployment):
    """Return each ship's last passage by its number."""
    for from_s, to_s in spans_s or [(0, len(samples))]:
        name = f"{START + timedelta(seconds=from_s):%Y%m%d_%H%M%S}.wav"
        sound = samples[from_s:to_s].ravel().clip(-1, 1)
        write(folder / "audio" / name, sound, rate_hz=RATE_HZ, subtype="PCM_24")
    reports = [report for ship in ships for report in ship.reports()]
    with (folder / "ais.csv").open("w", newline="", encoding="ascii") as file:
        table = csv.DictWriter(file, list(reports[0]))
        table.writeheader()
        table.writerows(reports)
    at = SITE.lat, SITE.lon
    archive.index(folder / "audio", ais=folder / "ais.csv", at=at, model="tiny", **deployment)
    return by_number(archive)


def by_number(archive):
    return {each.mmsi % 1000: each for each in archive.passages()}
