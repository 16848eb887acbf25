"""CPU time and memory of each reader, at a usual size and at ten times it. Linux only.

The inputs are made up. Each run has a process of its own, and reads a tiny input first so that
imports are not counted.
"""

import gzip
import re
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

from pyais import encode_dict

from hullsong.ais.log import AisLog
from hullsong.audio.sensitivity import sensitivity_curve
from hullsong.datasets.readers.manifest import read_manifest
from hullsong.errors import HullsongError
from hullsong.index.query import Vocabulary, parse_query

NOON_S, VESSELS = 1_709_294_400, 2000
QUERY = (
    "tanker faster than 12 knots within 2 km in March at night, humpback song, not rain or surf, "
)


def nmea(count: int) -> Iterator[str]:
    reports = ({"type": 1, "mmsi": 257_000_000 + n, "lat": 60, "lon": 5} for n in range(VESSELS))
    sentences = [encode_dict(report)[0] for report in reports]
    return (f"{sentences[n % VESSELS]},{NOON_S + n}\n" for n in range(count))


def table(count: int, form: str = "%Y-%m-%dT%H:%M:%S") -> Iterator[str]:
    yield "MMSI,BaseDateTime,LAT,LON,SOG,COG,VesselName,VesselType\n"
    for n in range(count):
        vessel, stamp = (
            n % VESSELS,
            time.strftime(form, time.gmtime(NOON_S + 12 * 86_400 + n // 10)),
        )
        place = f"{60 + n * 1e-7:.6f},{5 + vessel * 1e-3:.6f}"
        yield f"{257_000_000 + vessel},{stamp},{place},12.5,90.0,VESSEL {vessel},70\n"


def spreadsheet(count: int) -> Iterator[str]:
    lines = table(count, "%d/%m/%Y %H:%M:%S")
    return (line.replace(",", ";").replace(".", ",") for line in lines)


def manifest(count: int) -> Iterator[str]:
    yield "path,label,vessel,start,speed_kn\n"
    for n in range(count):
        yield f"audio/{n}.wav,tanker,{257_000_000 + n % VESSELS},{NOON_S + n},12.5\n"


def curve(count: int) -> Iterator[str]:
    yield "frequency_hz,sensitivity_db\n"
    yield from (f"{n + 1},-170.5\n" for n in range(count))


def query(count: int) -> Iterator[str]:
    yield (QUERY * 20)[:count].rpartition(",")[0]


def read_log(path: Path) -> None:
    AisLog(path).read_through()


def read_query(path: Path) -> None:
    parse_query(path.read_text(), Vocabulary())


def refuse_log(path: Path) -> None:
    with suppress(HullsongError):
        read_log(path)


CASES = {
    "NMEA, sentences": (nmea, read_log, 100_000),
    "AIS table, rows": (table, read_log, 500_000),
    "AIS table from a spreadsheet, rows": (spreadsheet, read_log, 100_000),
    "Manifest, rows": (manifest, read_manifest, 10_000),
    "Sensitivity curve, rows": (curve, sensitivity_curve, 10_000),
    "Query, characters": (query, read_query, 100),
}


def _megabytes(field: str) -> float:
    return int(re.findall(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[0]) / 1e3


def _cost(read: Callable[[Path], object], tiny: Path, path: Path) -> str:
    read(tiny)
    before_mb, began_s = _megabytes("VmRSS"), time.process_time()
    read(path)
    return f"{time.process_time() - began_s:.3g} s, {_megabytes('VmHWM') - before_mb:.0f} MB"


def cost(read: Callable[[Path], object], tiny: Path, path: Path) -> str:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_cost, read, tiny, path).result()


def save(path: Path, lines: Iterator[str]) -> Path:
    with path.open("w") as file:
        file.writelines(lines)
    return path


def main() -> None:
    with TemporaryDirectory() as scratch:
        tiny, path = Path(scratch, "tiny"), Path(scratch, "input")
        for name, (make, read, usual) in CASES.items():
            save(tiny, make(100))
            for count in (usual, 10 * usual):
                print(f"{name}: {count:,}: {cost(read, tiny, save(path, make(count)))}", flush=True)
        for name, make in {"NMEA": nmea, "table": table}.items():
            head, line = ("".join(make(count)).encode() for count in (1, 2))
            block = line.removeprefix(head) * 200_000
            path.write_bytes(gzip.compress(head) + gzip.compress(block) * 1000)
            refusal = cost(refuse_log, save(tiny, make(100)), path)
            print(f"Refusing {len(block) / 1e6:.0f} GB of one {name} line in gzip: {refusal}")


if __name__ == "__main__":
    main()
