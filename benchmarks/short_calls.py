"""Is a call of 3 s found in 30 s of sea as well by one pass as by three windows of 10 s?

The calls are the liveliest 3 s of real recordings. The seas are simulated. Each call is put at a
random place in a sea of its own, and as many seas again hold none. The starter has learned from
the recordings, so its two rows can be compared with each other, but flatter it beside CLAP.
"""

from collections.abc import Callable

import numpy as np

from benchmarks.real_sounds import NINE_KINDS, first_corpus
from hullsong.audio.sound import Sound
from hullsong.audio.spectra import band_powers, frame_powers
from hullsong.clapp.catalogue import QUICK, STARTER, Catalogue
from hullsong.clapp.training.metrics import mean_average_precision
from hullsong.cores import in_parallel
from hullsong.datasets.simulator.scenes.mixing import make_scene
from hullsong.learning.intervals import resamples, with_interval
from hullsong.taxonomy.vessels import NO_SHIP

KINDS = ("humpback whale", "blue or fin whale", "toothed whale", "fish", "sonar")
RATE_HZ, CALL_S, CLIP_S = 32_000, 3, 30
# How far the call's best half-octave stands above the sea, while it lasts.
EXCESSES_DB = (10, 20)
_EDGES_HZ = np.geomspace(10, 14_000, 22)


def liveliest(sound: Sound) -> np.ndarray:
    samples, hop = sound.levelled(1).resampled(RATE_HZ).samples, RATE_HZ // 4
    power = np.concatenate([*frame_powers(samples, hop, hop)]) + 1e-3
    rise = np.log(power / np.median(power, axis=0)).clip(2).sum(axis=1)
    first = hop * np.convolve(rise, np.hanning(4 * CALL_S), "valid").argmax()
    call = np.resize(samples[first:], CALL_S * RATE_HZ)
    return call * np.minimum(1, 8 * np.hanning(len(call)) ** 0.5)


def seas(count: int) -> list[np.ndarray]:
    scenes = (make_scene(NO_SHIP, seed) for seed in range(9_000, 20_000))
    whole = (s for s in scenes if (s.rate_hz, s.duration_s) == (RATE_HZ, CLIP_S))
    return [next(whole).levelled(1).samples for _ in range(count)]


def planted(call: np.ndarray, sea: np.ndarray, excess_db: float, place: float) -> np.ndarray:
    ratio = np.divide(*(band_powers(Sound(each, RATE_HZ), _EDGES_HZ) for each in (call, sea)))
    first = round(place * (len(sea) - len(call)))
    quiet_ends = first, len(sea) - len(call) - first
    return sea + np.pad(call, quiet_ends) * np.sqrt(10 ** (excess_db / 10) / ratio.max())


def scorer(model: str, windows: int) -> Callable[[list[np.ndarray]], np.ndarray]:
    """(clips, queries), from each clip's best window."""
    encoder = Catalogue().find(model).encoder()
    queries = np.array([encoder.embed_phrases([q]) for kind in KINDS for q in NINE_KINDS[kind]])

    def score(clip: np.ndarray) -> np.ndarray:
        parts = (Sound(part, RATE_HZ) for part in np.split(clip.astype(np.float32), windows))
        return np.max([queries @ encoder.embed_clip(part) for part in parts], axis=0)

    return lambda clips: np.array(list(in_parallel(score, clips, len)))


def main() -> None:
    examples = [e for e in first_corpus() if e.labels.intersection(KINDS)]
    calls, count = [liveliest(example.load()) for example in examples], len(examples)
    backgrounds, places = seas(2 * count), np.random.default_rng(0).random(count)
    truth = np.array([[kind in e.labels for kind in KINDS] for e in examples]).repeat(3, axis=1)
    truth = np.concatenate([truth, np.zeros_like(truth)])
    print(f"{count} calls; mean average precision, where chance is {truth.mean():.2f}")
    for model, windows in ((QUICK, 1), (STARTER, 1), (STARTER, 3), ("clap", 3)):
        score = scorer(model, windows)
        empty = score(backgrounds[count:])
        for excess_db in EXCESSES_DB:
            parts = zip(calls, backgrounds, [excess_db] * count, places, strict=False)
            scores = np.concatenate([score([planted(*each) for each in parts]), empty])
            rows = resamples([str(n) for n in range(len(truth))])
            drawn = [mean_average_precision(scores[at], truth[at]) for at in rows]
            figure = with_interval(mean_average_precision(scores, truth), drawn)
            print(f"{model}, {CLIP_S // windows} s at a time, {excess_db} dB: {figure}", flush=True)


if __name__ == "__main__":
    main()
