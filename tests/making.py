"""Small recordings and AIS logs with known contents."""

import csv
import socket
import struct
from datetime import UTC, datetime, timedelta

import numpy as np
import pyarrow.parquet
import soundfile
from geographiclib.geodesic import Geodesic

RATE_HZ = 8000
NOON = datetime(2024, 3, 1, 12, tzinfo=UTC)
HERE = (48.5, -123.2)


def noise(seconds, seed=0, rate_hz=RATE_HZ):
    return 0.05 * np.random.default_rng(seed).standard_normal(round(seconds * rate_hz))


def tone(seconds, hz=440, seed=0, rate_hz=RATE_HZ):
    time_s = np.arange(round(seconds * rate_hz)) / rate_hz
    return 0.3 * np.sin(2 * np.pi * hz * time_s) + noise(seconds, seed, rate_hz) / 50


def write(path, *parts, rate_hz=RATE_HZ, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, np.concatenate(parts), rate_hz, **options)
    return path


def write_harp(path, segments, version=1):
    """`segments` pairs each start time with its samples."""
    extra = bytes(4 * (version == 2))
    head = bytes([version]) + bytes(35) + struct.pack("<H", len(segments)) + bytes(18) + extra
    offset = 12 + 24 + 8 + len(head) + len(segments) * (32 + len(extra)) + 8
    table = data = b""
    for start, samples in segments:
        pcm = (samples * 32767).astype("<i2").tobytes()
        clock = start.year % 100, start.month, start.day, start.hour, start.minute, start.second
        entry = *clock, start.microsecond // 1000, offset + len(data), len(pcm), 0, RATE_HZ
        table += struct.pack("<6BH4I", *entry) + bytes(8) + extra
        data += pcm
    chunks = {
        b"fmt ": struct.pack("<HHIIHH", 1, 1, RATE_HZ, 2 * RATE_HZ, 2, 16),
        b"harp": head + table,
        b"data": data,
    }
    body = b"WAVE" + b"".join(name + struct.pack("<I", len(c)) + c for name, c in chunks.items())
    path.write_bytes(b"RIFF" + struct.pack("<I", len(body)) + body)
    return path


def voyage(
    mmsi,
    closest_min,
    abeam_km=1,
    speed_kn=12,
    kind=80,
    name="",
    length_m=180,
    minutes=(-40, 40),
    at=HERE,
):
    """A report a minute from a vessel that passes due north of the site, heading east."""
    abeam = Geodesic.WGS84.Direct(*at, 0, 1000 * abeam_km)
    for minute in range(minutes[0], minutes[1] + 1):
        place = Geodesic.WGS84.Direct(
            abeam["lat2"], abeam["lon2"], 90, speed_kn * 1852 * minute / 60
        )
        time = NOON + timedelta(minutes=closest_min + minute)
        yield [
            mmsi,
            f"{time:%Y-%m-%dT%H:%M:%S}",
            place["lat2"],
            place["lon2"],
            speed_kn,
            90,
            name,
            kind,
            length_m,
        ]


def write_ais(path, *voyages):
    with path.open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow("MMSI BaseDateTime LAT LON SOG COG VesselName VesselType Length".split())
        for rows in voyages:
            table.writerows(rows)
    return path


def read_table(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def contents(archive, folder):
    """All that an export shows of each clip, with its vector, whatever order they were added in."""
    archive.export(out := folder / "contents.parquet", embeddings=True)
    clips = pyarrow.parquet.read_table(out).drop_columns("clip_id").to_pylist()
    return sorted(clips, key=lambda clip: (clip["path"], clip["offset_s"]))
