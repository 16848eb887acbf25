"""The whole of `hullsong index`, against embedding alone with open_clip as it is shipped.

Usage: python -m benchmarks.index_speed [HOURS]

The command is timed from start to exit. open_clip is timed once it is loaded and warm, from file to
vector, at the better of two batch sizes, before and after the command. Two steps between them
divide the gain into fewer passes and faster ones.
"""

import math
import os
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import open_clip
import soundfile
import torch
from open_clip.audio.transform import stack_audio_inputs

from benchmarks.measuring import measure
from benchmarks.noise_files import write_noise
from hullsong.audio.clips import read_file
from hullsong.clapp.backbones.laion import ARCHITECTURE
from hullsong.clapp.catalogue import DEFAULT_MODEL, Catalogue

_FILE_MIN = 10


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


def one_pass_a_clip(precision: str) -> Callable[[Path], object]:
    with patch.dict(os.environ, HULLSONG_PRECISION=precision):
        encoder = Catalogue().find(DEFAULT_MODEL).encoder()
    return lambda path: encoder.embed_whole(read_file(path))


def main(hours: str = "6") -> None:
    model, _, prepare = open_clip.create_model_and_transforms(ARCHITECTURE, pretrained="laion")
    with TemporaryDirectory() as scratch:
        files = round(60 * float(hours) / _FILE_MIN)
        audio = write_noise(Path(scratch, "audio"), files, _FILE_MIN)
        paths = next(write_noise(Path(scratch, "short"), 1, 1).iterdir()), next(audio.iterdir())

        def baseline() -> float:
            ways = (partial(with_open_clip, model.eval(), prepare, size) for size in (1, 6))
            return max(speed(way, *paths) for way in ways)

        before = baseline()
        fewer, faster = (speed(one_pass_a_clip(each), *paths) for each in ("float32", "auto"))
        seconds, _ = measure("index", audio, "--archive", Path(scratch, "archive"))
        after = baseline()
    shipped, whole = (before + after) / 2, 60 * files * _FILE_MIN / seconds
    print(f"CPU: {torch.backends.cpu.get_cpu_capability()}; GPU: {torch.cuda.is_available()}")
    print(f"open_clip: {shipped:.0f}× real time ({before:.0f} before, {after:.0f} after)")
    for name, each in (("one pass a clip", fewer), ("in 8 bits", faster), ("index", whole)):
        print(f"{name}: {each:.0f}× real time, {each / shipped:.1f} times open_clip")
    share = math.log(fewer / shipped) / math.log(faster / shipped)
    print(
        f"Of the gain's logarithm, {share:.0%} is from the first step, {1 - share:.0%} the second"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
