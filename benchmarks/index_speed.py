"""The whole of `hullsong index`, against embedding alone with open_clip as it is shipped.

Usage: python -m benchmarks.index_speed [HOURS]

The command is timed from start to exit, with each starter. Its start-up is the time that it takes
on one clip. open_clip is timed once it is loaded and warm, from file to vector, at the better of
two batch sizes, before and after each command.
"""

import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import open_clip
import soundfile
import torch
from open_clip.audio.transform import stack_audio_inputs

from benchmarks.measuring import measure
from benchmarks.noise_files import write_noise
from hullsong.clapp.backbones.laion import ARCHITECTURE
from hullsong.clapp.catalogue import STARTERS
from hullsong.cores import core_count

_FILE_MIN, _STARTS = 10, 3


def speed(embed: Callable[[Path], object], warm_up: Path, path: Path) -> float:
    """Seconds of audio a second."""
    embed(warm_up)
    began_s = time.perf_counter()
    embed(path)
    return 60 * _FILE_MIN / (time.perf_counter() - began_s)


@torch.inference_mode()
def with_open_clip(model: Any, prepare: Any, batch_size: int, path: Path) -> None:
    samples, rate_hz = soundfile.read(path, dtype="float32")
    windows = torch.from_numpy(samples).split(10 * rate_hz)
    for first in range(0, len(windows), batch_size):
        batch = [prepare((each[None], rate_hz)) for each in windows[first : first + batch_size]]
        model.encode_audio(stack_audio_inputs(batch), normalize=True)


def index(audio: Path, model: str) -> tuple[float, float]:
    with TemporaryDirectory() as scratch:
        return measure("index", audio, "--archive", Path(scratch, "archive"), "--model", model)


def start_ups_s(clip: Path, model: str) -> tuple[float, float]:
    """Time `index` and `classify` on one clip. A first run of each may have to build a graph."""
    ways = partial(index, clip, model), partial(measure, "classify", clip, "--model", model)
    runs = [[way()[0] for _ in range(1 + _STARTS)][1:] for way in ways]
    return statistics.median(runs[0]), statistics.median(runs[1])


def main(hours: str = "6") -> None:
    clap, _, prepare = open_clip.create_model_and_transforms(ARCHITECTURE, pretrained="laion")
    with TemporaryDirectory() as scratch:
        files = round(60 * float(hours) / _FILE_MIN)
        audio = write_noise(Path(scratch, "audio"), files, _FILE_MIN)
        clip = next(write_noise(Path(scratch, "short"), 1, 0.5).iterdir())

        def baseline() -> float:
            ways = (partial(with_open_clip, clap.eval(), prepare, size) for size in (1, 6))
            return max(speed(way, clip, next(audio.iterdir())) for way in ways)

        baselines, runs = [baseline()], {}
        for model in STARTERS.values():
            runs[model] = *start_ups_s(clip, model), *index(audio, model)
            baselines.append(baseline())
    shipped, audio_s = statistics.median(baselines), 60 * files * _FILE_MIN
    print(f"{core_count()} cores, {torch.backends.cpu.get_cpu_capability()}", end="; ")
    print(f"VNNI: {torch.cpu._is_vnni_supported()}; GPU: {torch.cuda.is_available()}")
    print(f"open_clip: {shipped:.0f}× real time, the median of {[round(b) for b in baselines]}")
    for model, (start_s, classify_s, whole_s, peak_gb) in runs.items():
        print(f"{model}: {peak_gb:.2f} GB; start-up {start_s:.2f} s; classify {classify_s:.2f} s")
        for name, seconds in (("start to exit", whole_s), ("less start-up", whole_s - start_s)):
            times = audio_s / seconds
            print(f"  {name}: {times:.0f}× real time, {times / shipped:.1f} times open_clip")


if __name__ == "__main__":
    main(*sys.argv[1:])
