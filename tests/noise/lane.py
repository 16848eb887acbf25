"""Five ships of known loudness that pass one after another. The last two are abreast."""

import numpy as np

from tests.making import HERE, noise, voyage, write, write_ais

RATE_HZ = 2000
# Each one's closest minute, its range in km, its AIS type, and its gain in dB.
SHIPS = {
    257000001: (20, 0.4, 80, 0),
    257000002: (60, 1.2, 80, 12),
    257000003: (100, 0.5, 70, -9),
    257000004: (140, 0.5, 80, 0),
    257000005: (140, 0.6, 70, 0),
}
KNOWN = {"sensitivity": -170, "depth_m": 70, "water_depth_m": 80, "seabed": "sand"}
_KM_A_MINUTE = 12 * 1.852 / 60


def index_lane(archive, folder, minutes=160, **options):
    time_min = np.arange(minutes * 60 * RATE_HZ, dtype=np.float32) / (60 * RATE_HZ)
    power = np.full(len(time_min), 1e-6, np.float32)
    for closest_min, abeam_km, _, gain_db in SHIPS.values():
        along_km = (time_min - closest_min) * _KM_A_MINUTE
        power += (abs(along_km) < 4) * 1e-3 * 10 ** (gain_db / 10) / (abeam_km**2 + along_km**2)
    sound = 4 * np.sqrt(power) * noise(minutes * 60, rate_hz=RATE_HZ)
    audio = write(folder / "rec_20240301_120000.wav", sound, rate_hz=RATE_HZ, subtype="FLOAT")
    voyages = [
        voyage(mmsi, closest_min, abeam_km, kind=kind, name=f"=SHIP {mmsi % 10}")
        for mmsi, (closest_min, abeam_km, kind, _) in SHIPS.items()
    ]
    log = write_ais(folder / "ais.csv", *voyages)
    archive.index(audio, ais=log, at=HERE, site="Haro", model="tiny", clip_s=120, **options)
    return archive
