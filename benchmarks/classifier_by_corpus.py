"""How well vessels are told from other sounds within one corpus, where the corpus is no clue.

DeepShip holds only vessels, so a model can score well on the pooled samples by recognising the
corpus. SanctSound holds both vessels and other sounds. Two things are measured on it:

- the linear probes, on the starter's own training recordings, with each site left out in turn;
- the released starter, on further recordings from days that it was not trained on.
"""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.optimize import brentq

from benchmarks.nine_kinds import first_clips, real_examples, sample_audio
from hullsong.audio.clips import Cutting, cut_clips, read_clips
from hullsong.audio.recording import read_header
from hullsong.audio.sound import Sound
from hullsong.bcnn.catalogue import STARTER, Classifiers
from hullsong.bcnn.training.metrics import auc
from hullsong.clapp.catalogue import DEFAULT_MODEL, Catalogue
from hullsong.datasets.examples import Example
from hullsong.learning.baselines import mean_log_mel, probe_scores
from hullsong.learning.intervals import main_groups, resamples, with_interval

CORPUS = "sanctsound"
VESSEL_LABELS = {"vessel", "odontoceteandship"}
# These labels do not say whether there is a vessel.
UNKNOWN_LABELS = {"unlabelled sea", "unknownanthro"}


@dataclass(frozen=True)
class NewRecording:
    path: Path
    is_vessel: bool


def new_recordings(trained_on: Sequence[Example]) -> list[NewRecording]:
    """List the corpus's labelled files that share no site and day with a training recording."""
    folder = sample_audio().with_name("sea")
    days = {(each.site, f"{each.start:%Y%m%d}") for each in trained_on if each.start}
    with (folder / "manifest.csv").open(encoding="utf-8") as manifest:
        rows = [row for row in csv.DictReader(manifest) if row["site"].startswith(CORPUS)]
    return [
        NewRecording(folder / row["path"], row["label"] in VESSEL_LABELS)
        for row in rows
        if row["label"] not in UNKNOWN_LABELS
        and (row["site"], re.findall(r"_(\d{8})T", row["path"])[0]) not in days
    ]


def first_clip(path: Path) -> Sound:
    (sound,) = read_clips(path, list(cut_clips(read_header(path), Cutting()))[:1])
    return sound


def score_interval(value: float, positives: int, negatives: int) -> tuple[float, float]:
    """Return a 95% score interval for an AUC, from Hanley and McNeil's variance.

    Resampling so few recordings would give an interval that is far too narrow.
    """

    def excess(area: float) -> float:
        pairs = (positives - 1) * (1 - area) / (2 - area) + (negatives - 1) * area / (1 + area)
        variance = area * (1 - area) * (1 + pairs) / (positives * negatives)
        return abs(area - value) - 1.96 * np.sqrt(variance)

    inside = float(np.clip(value, 1e-6, 1 - 1e-6))
    low = brentq(excess, 0, inside) if value > 0 else 0.0
    high = brentq(excess, inside, 1) if value < 1 else 1.0
    return low, high


def show_held_out_sites(name: str, features: np.ndarray, examples: Sequence[Example]) -> None:
    sites = np.array([each.site for each in examples])
    is_vessel = np.array([each.has_vessel for each in examples])
    groups, scores = np.array(main_groups(examples)), np.zeros(len(examples))
    for here in (sites == site for site in set(sites)):
        scores[here] = probe_scores(features[~here], is_vessel[~here, None], features[here])[:, 0]
    for scope, prefix in (("both corpora", ""), (CORPUS, CORPUS)):
        kept = np.char.startswith(sites, prefix)
        p, truth = scores[kept], is_vessel[kept]
        drawn = [auc(p[rows], truth[rows]) for rows in resamples(list(groups[kept]))]
        figure = with_interval(auc(p, truth), drawn)
        print(f"  {name}, {scope} ({truth.sum()} vessels, {(~truth).sum()} others): {figure}")


def main() -> None:
    real = real_examples()
    examples, new = first_clips(real), new_recordings(real)
    encoder = Catalogue().find(DEFAULT_MODEL).encoder()
    sounds = [each.load() for each in examples] + [first_clip(each.path) for each in new]
    states = np.array([encoder.encode_audio(sound).state for sound in sounds])
    spectra = np.array([mean_log_mel(sound).numpy() for sound in sounds])
    probed = {"probe on CLAP": states, "probe on mean log-mel": spectra}
    count = len(examples)

    print("Vessel AUC, with each site left out in turn:")
    for name, features in probed.items():
        show_held_out_sites(name, features[:count], examples)

    classifier = Classifiers().find(STARTER).load()
    predictions = map(classifier.predict, sounds[count:], states[count:])
    scores = {STARTER: np.array([each.vessel_probability for each in predictions])}
    labels = np.array([[each.has_vessel] for each in examples])
    for name, features in probed.items():
        scores[name] = probe_scores(features[:count], labels, features[count:])[:, 0]
    truth = np.array([each.is_vessel for each in new])
    print(f"Vessel AUC on new recordings ({truth.sum()} vessels, {(~truth).sum()} others):")
    for name, p in scores.items():
        low, high = score_interval(auc(p, truth), truth.sum(), (~truth).sum())
        print(f"  {name}: {auc(p, truth):.2f} ({low:.2f}–{high:.2f})")
    print("The starter's vessel probability for each:")
    for each, probability in zip(new, scores[STARTER], strict=True):
        print(f"  {probability:.2f} {'vessel' if each.is_vessel else 'other '} {each.path.name}")


if __name__ == "__main__":
    main()
