"""Place the 13 real upcalls of the korus recording, after teaching with five of them.

    HULLSONG_SAMPLES=... python -m benchmarks.detector_upcalls

A call is placed if a detection's middle is within 5 s of it. Any other detection is false.
"""

import csv
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.real_sounds import BASE, WORK, sample_folder
from hullsong import Archive, Span
from hullsong.clapp.catalogue import STARTERS

# The calls that teach, and the seconds that hold them, which are cut out when they come as files.
SPLITS = {"first": (slice(0, 5), (1110, 1380)), "middle": (slice(3, 8), (1200, 1530))}
SPLITS["last"] = slice(8, 13), (1530, 1801)
_WITHIN_S, _FILE_S, _CLIP_S = 5, 3, 30
_MODEL = STARTERS[BASE.name]


def archive_of(folder: Path, samples: np.ndarray, rate_hz: int, gap_s: tuple[int, int]) -> Archive:
    """Each file is named after the second at which it starts."""
    (folder / "audio").mkdir(parents=True, exist_ok=True)
    for from_s, to_s in ((0, gap_s[0]), (gap_s[1], 1800)):
        if to_s > from_s and not (path := folder / "audio" / f"{from_s}.flac").exists():
            soundfile.write(path, samples[from_s * rate_hz : to_s * rate_hz], rate_hz, "PCM_24")
    archive = Archive(folder / "archive")
    archive.index(folder / "audio", model=_MODEL, classifier="none")
    return archive


def score(
    archive: Archive, given: dict, calls_s: np.ndarray, tested_s: Sequence[float]
) -> list[float]:
    """Return the calls placed, the calls tested, the false detections and the hours."""
    archive.teach("upcall", afresh=True, **given)
    found = archive.detect("upcall").detections
    middles_s = np.array([int(Path(d.path).stem) + d.offset_s + d.duration_s / 2 for d in found])
    placed = sum((np.abs(middles_s - at_s) <= _WITHIN_S).any() for at_s in tested_s)
    false = sum(np.abs(calls_s - at_s).min() > _WITHIN_S for at_s in middles_s)
    return [placed, len(tested_s), false, archive.status().hours]


def main() -> None:
    source, work = sample_folder() / "sea" / "korus", WORK / "detectors" / _MODEL / "upcalls"
    with (source / "calls.csv").open(encoding="utf-8") as file:
        calls_s = np.array([float(row["call_time"]) for row in csv.DictReader(file)])
    samples, rate_hz = soundfile.read(next(source.glob("*.flac")))
    whole, totals = archive_of(work / "whole", samples, rate_hz, (1800, 1800)), {}
    for split, (taught, gap_s) in SPLITS.items():
        own_s, tested_s = calls_s[taught], np.delete(calls_s, taught)
        clip_ids = [int(at_s // _CLIP_S) + 1 for at_s in own_s]
        spans = [
            Span(clip_id=clip_id, offset_s=at_s - _FILE_S / 2, duration_s=_FILE_S)
            for clip_id, at_s in zip(clip_ids, own_s, strict=True)
        ]
        files = [work / f"{at_s:.0f}.wav" for at_s in own_s]
        for path, span in zip(files, spans, strict=True):
            soundfile.write(
                path, samples[round(span.offset_s * rate_hz) :][: _FILE_S * rate_hz], rate_hz
            )
        cut = archive_of(work / split, samples, rate_hz, gap_s)
        ways = {
            "five spans": (whole, {"examples": spans}),
            "five clips": (whole, {"examples": clip_ids}),
            "five files": (cut, {"examples": files}),
            "one file": (cut, {"examples": files[:1]}),
            "phrase": (cut, {"text": "right whale upcall"}),
        }
        for way, (archive, given) in ways.items():
            totals.setdefault(way, []).append(counts := score(archive, given, calls_s, tested_s))
            print(
                f"{split}, {way}: placed {counts[0]} of {counts[1]}, {counts[2]} false", flush=True
            )
    for way, rows in totals.items():
        placed, tested, false, hours = np.sum(rows, axis=0)
        print(f"{way}: {placed / tested:.0%} placed, {false / hours:.1f} false an hour")


if __name__ == "__main__":
    main()
