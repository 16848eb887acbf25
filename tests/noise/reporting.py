"""Recordings for the report's tests, and ways to read what it writes."""

from datetime import timedelta
from html.parser import HTMLParser
from pathlib import Path

import numpy as np

from tests.making import HERE, NOON, noise, read_table, voyage, write, write_ais

RATE_HZ = 1000
NAMES = ("<script>alert(1)</script>", "=1+1", "$x^$")
SITE = '<b>Haro</b> "$y_$" </style>'


def record(folder, start_s, *parts, rate_hz=RATE_HZ):
    name = f"rec_{NOON + timedelta(seconds=start_s):%Y%m%d_%H%M%S}.wav"
    return write(folder / name, *parts, rate_hz=rate_hz, subtype="FLOAT")


def sea(seconds, seed=0, gain_db=0, rate_hz=RATE_HZ):
    return 10 ** (gain_db / 20) * noise(seconds, seed, rate_hz)


def ships_gain(time_s):
    """Of the sea's sound. Three ships pass at 300 m an hour apart, each 6 dB below the last."""
    ranges_m = np.hypot(300, 12 * 1852 / 3600 * (time_s - [[1800], [5400], [9000]]))
    return np.sqrt(1 + ((np.array([[40], [20], [10]]) * (300 / ranges_m) ** 2) ** 2).sum(axis=0))


def index_ships(archive, folder, **options):
    """Three hours, in which AIS shows each ship for 20 minutes."""
    samples = sea(3 * 3600, gain_db=-26, rate_hz=500)
    record(folder / "audio", 0, samples * ships_gain(np.arange(len(samples)) / 500), rate_hz=500)
    voyages = [
        voyage(257000001 + n, 30 + 60 * n, 0.3, kind=kind, name=name, minutes=(-10, 10))
        for n, (name, kind) in enumerate(zip(NAMES, (80, 80, 70), strict=True))
    ]
    far_off = voyage(257000009, 90, abeam_km=30, speed_kn=1, minutes=(-95, 95))
    log = write_ais(folder / "ais.csv", *voyages, far_off)
    archive.index(folder / "audio", ais=log, at=HERE, site=SITE, model="tiny", **options)


def table_of(report, name):
    (path,) = (each for each in report.files if each.endswith(f"-{name}.csv"))
    return read_table(Path(path))


class Page(HTMLParser):
    """A report's elements, and its text."""

    def __init__(self, report):
        super().__init__()
        self.elements, self._parts = [], []
        self.feed(Path(report.files[0]).read_text(encoding="utf-8"))
        self.text = " ".join("".join(self._parts).split())

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))

    def handle_data(self, data):
        self._parts.append(data)

    def all(self, tag):
        return [attributes for name, attributes in self.elements if name == tag]
