"""Write a simulated harbour as a deployment would arrive: recordings and a log, plus the truth."""

import csv
import json
from collections.abc import Iterator, Sequence
from dataclasses import astuple, replace
from datetime import timedelta
from pathlib import Path

import numpy as np
import soundfile

from hullsong.ais.geodesy import KM_PER_S_PER_KNOT
from hullsong.ais.traffic import CLEAR_KM, NEAR_KM
from hullsong.audio.levels import total_db
from hullsong.audio.recording import SIMULATED_COMMENT
from hullsong.datasets.simulator import ship_noise
from hullsong.datasets.simulator.fleet import Span
from hullsong.datasets.simulator.render import FULL_SCALE_DB, render
from hullsong.datasets.simulator.schedule import SITE, START, Harbour, plan_harbour
from hullsong.datasets.simulator.transmissions import log_lines
from hullsong.datasets.simulator.whale import plan_upcalls
from hullsong.errors import HullsongError
from hullsong.progress import OnProgress, Progress

_FILE_EVERY_S = 600
_BLOCK_S = 30
_CLOSE_KM, _VERY_CLOSE_KM = 1.0, 0.5


def write_harbour(
    folder: Path,
    hours: float,
    seed: int,
    rate_hz: int,
    duty_cycle: float,
    on_progress: OnProgress,
    whale: bool = False,
    close_passages: bool = False,
) -> None:
    """Write the harbour's files. One recording starts every ten minutes.

    `duty_cycle` is the share of those ten minutes that it lasts. With `close_passages`, each ship
    that comes within a kilometre is recorded as it passes, whatever the duty cycle.
    """
    try:
        _check_settings(folder, hours, seed, rate_hz, duty_cycle)
        harbour = plan_harbour(round(hours * 3600), seed)
        if whale:
            harbour = replace(harbour, upcalls=plan_upcalls(harbour.duration_s, seed))
        spans_s = passing_spans_s(harbour, _CLOSE_KM) if close_passages else []
        write_files(folder, harbour, hours, rate_hz, duty_cycle, on_progress, spans_s)
    except (OSError, soundfile.LibsndfileError) as error:
        cause = error.strerror if isinstance(error, OSError) else "the disk may be full"
        raise HullsongError(
            f"Cannot write to {folder} ({cause}): choose another folder."
        ) from error


def write_files(
    folder: Path,
    harbour: Harbour,
    hours: float,
    rate_hz: int,
    duty_cycle: float,
    on_progress: OnProgress,
    extra_spans_s: Sequence[Span] = (),
) -> None:
    """`extra_spans_s` are recorded as well as the duty cycle's share of each ten minutes."""
    (folder / "audio").mkdir(parents=True)
    seed = harbour.seed
    for start_s, end_s in _file_spans_s(int(harbour.duration_s), duty_cycle, extra_spans_s):
        name = f"SIMULATED{seed}_{START + timedelta(seconds=start_s):%Y%m%d_%H%M%S}.flac"
        with soundfile.SoundFile(folder / "audio" / name, "w", rate_hz, 1, "PCM_16") as file:
            file.comment = SIMULATED_COMMENT
            for block_s in range(start_s, end_s, _BLOCK_S):
                file.write(
                    render(harbour, block_s, min(_BLOCK_S, end_s - block_s), rate_hz).samples
                )
        done_s = min((start_s // _FILE_EVERY_S + 1) * _FILE_EVERY_S, harbour.duration_s)
        on_progress(Progress("Simulating", done_s, harbour.duration_s))
    with (folder / "ais.nmea").open("w", encoding="ascii") as log:
        log.writelines(f"{line}\n" for line in log_lines(harbour))
    with (folder / "truth.csv").open("w", encoding="ascii", newline="") as table:
        writer = csv.DictWriter(table, _TRUTH_COLUMNS)
        writer.writeheader()
        writer.writerows(_truth(harbour, rate_hz))
    if harbour.upcalls:
        _write_calls(folder / "calls.csv", harbour)
    site = {
        "lat": SITE.lat,
        "lon": SITE.lon,
        "simulated": True,
        "seed": seed,
        "hours": hours,
        "near_km": NEAR_KM,
        "clear_km": CLEAR_KM,
        "full_scale_db_re_1upa": FULL_SCALE_DB,
        "ais_gaps": [[_iso(from_s), _iso(to_s)] for from_s, to_s in harbour.ais_gaps_s],
        "depth_m": ship_noise.HYDROPHONE_DEPTH_M,
        "water_depth_m": ship_noise.WATER_DEPTH_M,
    }
    # Written last, so that it marks a finished folder.
    (folder / "site.json").write_text(json.dumps(site, indent=2) + "\n", encoding="ascii")


def passing_spans_s(harbour: Harbour, farthest_km: float) -> list[Span]:
    """For each ship that comes so near, the time in which it is within some 35° of abeam.

    The very closest are followed until they are five times as far off, which shows the seabed.
    """
    spans_s = []
    for voyage in harbour.voyages:
        if (range_km := abs(voyage.abeam_km)) <= farthest_km:
            range_s = range_km / (voyage.speed_kn * KM_PER_S_PER_KNOT)
            after_s = (5 if range_km <= _VERY_CLOSE_KM else 0.7) * range_s
            spans_s.append((voyage.closest_s - 0.7 * range_s - 10, voyage.closest_s + after_s + 10))
    return spans_s


def _file_spans_s(
    duration_s: int, duty_cycle: float, extra_spans_s: Sequence[Span]
) -> Iterator[tuple[int, int]]:
    for period_s in range(0, duration_s, _FILE_EVERY_S):
        time_s = np.arange(period_s, min(period_s + _FILE_EVERY_S, duration_s))
        is_recorded = time_s < period_s + round(duty_cycle * _FILE_EVERY_S)
        for from_s, to_s in extra_spans_s:
            is_recorded |= (from_s <= time_s) & (time_s < to_s)
        changes_s = period_s + np.flatnonzero(np.diff(is_recorded, prepend=False, append=False))
        yield from zip(changes_s[::2].tolist(), changes_s[1::2].tolist(), strict=True)


def _write_calls(path: Path, harbour: Harbour) -> None:
    """Every call, recorded or not, as a table that `annotate` reads."""
    with path.open("w", encoding="ascii", newline="") as file:
        table = csv.writer(file)
        table.writerow(
            ["start", "duration_s", "low_hz", "high_hz", "level_db", "label", "reviewer"]
        )
        for call in harbour.upcalls:
            start = (START + timedelta(seconds=call.start_s)).isoformat(timespec="milliseconds")
            shape = (round(each, 2) for each in astuple(call)[1:])
            table.writerow([start, *shape, "upcall", "simulator"])


def _check_settings(folder: Path, hours: float, seed: int, rate_hz: int, duty_cycle: float) -> None:
    if not 0.001 <= hours <= 24 * 366:
        raise HullsongError("Simulate between a few seconds (0.001 hours) and a year.")
    if not (2_000 <= rate_hz <= 192_000 and rate_hz % 2 == 0):
        raise HullsongError("The sample rate must be an even number from 2000 to 192000.")
    if not (0.002 <= duty_cycle <= 1 and seed >= 0):
        raise HullsongError("The duty cycle must be from 0.002 to 1, and the seed 0 or more.")
    if any((folder / name).exists() for name in ("audio", "ais.nmea", "truth.csv", "site.json")):
        raise HullsongError(f"{folder} already holds recordings or a log: choose a new folder.")


_TRUTH_COLUMNS = (
    "mmsi name type label length_m speed_kn course_deg start closest end closest_km "
    "blade_rate_hz ais_on simulated source_level_db source_depth_m"
).split()


def _truth(harbour: Harbour, rate_hz: int) -> Iterator[dict[str, object]]:
    """Yield a row for each passage within `NEAR_KM` in the simulated time, even with AIS off."""
    for voyage in sorted(harbour.voyages, key=lambda voyage: voyage.closest_s):
        start_s, end_s = voyage.inside(NEAR_KM)
        if start_s < min(end_s, harbour.duration_s) and end_s > 0:
            vessel = vars(voyage.hull.vessel)
            source_db = float(total_db(ship_noise.source_bands_db(voyage, rate_hz)))
            yield {name: vessel[name] for name in _TRUTH_COLUMNS if name in vessel} | {
                "label": voyage.hull.design.label,
                "speed_kn": voyage.speed_kn,
                "course_deg": voyage.course_deg,
                "start": _iso(start_s),
                "closest": _iso(voyage.closest_s),
                "end": _iso(end_s),
                "closest_km": round(abs(voyage.abeam_km), 4),
                "blade_rate_hz": round(ship_noise.blade_rate_hz(voyage), 3),
                "ais_on": str(voyage.ais_on).lower(),
                "simulated": "true",
                "source_level_db": round(source_db, 2),
                "source_depth_m": round(voyage.hull.source_depth_m, 2),
            }


def _iso(time_s: float) -> str:
    return f"{START + timedelta(seconds=round(time_s)):%Y-%m-%dT%H:%M:%SZ}"
