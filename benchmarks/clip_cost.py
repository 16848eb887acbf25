"""The time that one core spends on each step for a clip of 30 s, at two sample rates."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from threadpoolctl import threadpool_limits

from hullsong.audio.clips import Clip
from hullsong.audio.sound import Sound
from hullsong.bcnn.catalogue import STARTER, Classifiers
from hullsong.bcnn.features import features_of
from hullsong.clapp.mosaic import mosaic
from hullsong.clapp.onnx.audio_tower import AudioTower
from hullsong.clapp.onnx.weights import Weights
from hullsong.index.ingest.infer import measure_clip
from hullsong.index.ingest.pieces import ClipAudio

_REPEATS = 20


def costs_ms(rate_hz: int, towers: dict[str, AudioTower]) -> dict[str, float]:
    samples = np.random.default_rng(0).standard_normal(30 * rate_hz, np.float32)
    classifier, times_s = Classifiers().find(STARTER).load(), defaultdict(list)

    @contextmanager
    def timed(step: str) -> Iterator[None]:
        began_s = time.thread_time()
        yield
        times_s[step].append(time.thread_time() - began_s)

    for _ in range(_REPEATS):
        sound = Sound(samples, rate_hz)
        with timed("levelling and decimating"):
            _ = sound.low_band
        with timed("mosaic"):
            windows = mosaic(sound)
        with timed("line spectra"):
            lines = features_of(sound, classifier.card.settings)
        with timed("levels"):
            measure_clip(ClipAudio(Clip(0, 30), sound, samples[-rate_hz:]))
        for name, tower in towers.items():
            with timed(f"{name} tower"):
                state = tower.run(windows)[0][0].astype(np.float16)
        with timed("sampling"):
            classifier.sample(lines, state)
            classifier.sample_groups(state)
    return {step: round(1000 * float(np.median(each)), 1) for step, each in times_s.items()}


def main() -> None:
    towers = {"full": AudioTower(Weights({})), "pruned": AudioTower(Weights({}, is_pruned=True))}
    with threadpool_limits(1):
        for rate_hz in (32_000, 256_000):
            print(f"{rate_hz // 1000} kHz, in ms: {costs_ms(rate_hz, towers)}")


if __name__ == "__main__":
    main()
