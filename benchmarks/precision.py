"""What the 8-bit towers cost on the real recordings, against the same models in float32.

The starters have learned from these recordings, so their scores are high and hard to move. Linear
probes are therefore fitted in float32 with each site left out, and tested on both paths.
"""

import os
from dataclasses import dataclass
from unittest.mock import patch

import numpy as np

from benchmarks.real_sounds import NINE_KINDS, first_corpus
from hullsong.audio.sound import Sound
from hullsong.bcnn.catalogue import QUICK, Classifiers
from hullsong.bcnn.training.metrics import auc
from hullsong.clapp.catalogue import DEFAULT_MODEL, Catalogue
from hullsong.clapp.training.metrics import mean_average_precision
from hullsong.cores import in_parallel
from hullsong.learning.baselines import probe_scores


@dataclass(frozen=True)
class Answers:
    vectors: np.ndarray
    states: np.ndarray
    queries: np.ndarray
    vessel_probabilities: np.ndarray


def answers(precision: str, sounds: list[Sound]) -> Answers:
    with patch.dict(os.environ, HULLSONG_PRECISION=precision):
        encoder = Catalogue().find(DEFAULT_MODEL).encoder()
    classifier = Classifiers().find(QUICK).load()
    encodings = list(in_parallel(encoder.encode_audio, sounds, lambda sound: len(sound.samples)))
    pairs = zip(sounds, encodings, strict=True)
    return Answers(
        np.array([each.vector for each in encodings]),
        np.array([each.state for each in encodings]),
        np.array([encoder.embed_phrases([q]) for queries in NINE_KINDS.values() for q in queries]),
        np.array([classifier.predict(s, each.state).vessel_probability for s, each in pairs]),
    )


def main() -> None:
    test = first_corpus()
    sounds, sites = [example.load() for example in test], np.array([e.site for e in test])
    kinds = np.array([[kind in example.labels for kind in NINE_KINDS] for example in test])
    is_vessel = np.array([example.has_vessel for example in test])
    exact, eight_bit = answers("float32", sounds), answers("auto", sounds)
    truth = np.column_stack([kinds, is_vessel])
    print(f"{len(test)} recordings: search mAP, classifier AUC, probes' mAP, probe's AUC")
    for name, each in (("float32", exact), ("8 bits", eight_bit)):
        probed = np.zeros(truth.shape)
        for here in (sites == site for site in set(sites)):
            probed[here] = probe_scores(exact.states[~here], truth[~here], each.states[here])
        figures = (
            mean_average_precision(each.vectors @ each.queries.T, kinds.repeat(3, axis=1)),
            auc(each.vessel_probabilities, is_vessel),
            mean_average_precision(probed[:, :-1], kinds),
            auc(probed[:, -1], is_vessel),
        )
        print(f"{name}: {', '.join(f'{figure:.3f}' for figure in figures)}")
    for part in ("vectors", "queries"):
        cosines = np.vecdot(getattr(exact, part), getattr(eight_bit, part))
        print(f"Cosine between the {part}: mean {cosines.mean():.4f}, least {cosines.min():.4f}")


if __name__ == "__main__":
    main()
