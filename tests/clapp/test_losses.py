"""Each loss against its formula, worked out with plain loops."""

from math import exp, log, sqrt

import pytest
import torch

from hullsong.clapp.training import losses
from hullsong.clapp.training.pairs import Pair, truth_table
from hullsong.datasets.examples import Example, Subject

AUDIO = [[1.0, 0.2, -0.3], [0.9, 0.3, -0.2], [0.8, 0.5, -0.3], [1.1, 0.1, 0.1]]
TEXT = [[1.0, 0.3, -0.2], [0.7, 0.3, -0.4], [0.9, 0.6, -0.2], [1.0, 0.2, 0.0]]
# Not symmetric: the last caption is also true of the first clip.
MATCHES = [[1, 1, 0, 1], [1, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]


def dot(a, b):
    return sum(x * y for x, y in zip(a, b, strict=True))


def both_ways():
    cosine = [[dot(a, t) / sqrt(dot(a, a) * dot(t, t)) for t in TEXT] for a in AUDIO]
    return [(cosine, MATCHES), (list(zip(*cosine, strict=True)), list(zip(*MATCHES, strict=True)))]


def computed(loss, matches=MATCHES):
    return loss(
        losses.cosines(torch.tensor(AUDIO), torch.tensor(TEXT)), torch.tensor(matches).bool()
    )


def test_sdm_is_the_divergence_from_the_true_matches():
    expected = 0
    for cosine, matches in both_ways():
        for row, is_match in zip(cosine, matches, strict=True):
            total = sum(exp(c / 0.02) for c in row)
            for c, match in zip(row, is_match, strict=True):
                p = exp(c / 0.02) / total
                expected += p * (log(p) - log(match / sum(is_match) + 1e-8)) / 4
    assert computed(losses.sdm_loss).item() == pytest.approx(expected, rel=1e-4)


def test_sdmrps_leaves_other_matches_out_of_the_denominator():
    expected = 0
    for cosine, matches in both_ways():
        for i, row in enumerate(cosine):
            rivals = sum(exp(c / 0.05) for j, c in enumerate(row) if j == i or not matches[i][j])
            expected -= log(exp(row[i] / 0.05) / rivals) / 4
    assert computed(losses.sdmrps_loss).item() == pytest.approx(expected, rel=1e-4)


def test_id_shares_one_classifier_between_unnormalised_features():
    weights, classes = [[0.5, -1.0, 2.0], [1.5, 0.3, -0.7]], [[1, 0], [1, 0], [0, 1], [1, 1]]
    expected = 0
    for features, wanted in zip(AUDIO + TEXT, classes * 2, strict=True):
        odds = [exp(dot(row, features)) for row in weights]
        expected -= dot(wanted, [log(each / sum(odds)) for each in odds]) / sum(wanted) / 8
    classifier = torch.nn.Linear(3, 2, bias=False)
    classifier.weight.data = torch.tensor(weights)
    loss = losses.id_loss(
        classifier, torch.tensor(AUDIO), torch.tensor(TEXT), torch.tensor(classes)
    )
    assert loss.item() == pytest.approx(expected, rel=1e-5)


def test_a_batch_of_one_class_in_half_precision_stays_finite():
    audio, text = torch.tensor(AUDIO).bfloat16().requires_grad_(), -torch.tensor(TEXT).bfloat16()
    cosine, matches = losses.cosines(audio, text), torch.ones(4, 4, dtype=torch.bool)
    total = losses.sdm_loss(cosine, matches) + losses.sdmrps_loss(cosine, matches)
    total += losses.id_loss(torch.nn.Linear(3, 1), audio, text, torch.ones(4, 1))
    total.backward()
    assert (total.dtype, total.isfinite(), audio.grad.isfinite().all()) == (
        torch.float32,
        True,
        True,
    )


def test_a_caption_matches_a_clip_if_it_is_true_of_one_vessel_there():
    slow_tanker, fast_tug = Subject.called("tanker", speed_kn=5), Subject.called("tug", speed_kn=20)
    clips = [
        Example("", None, subjects, "")
        for subjects in ((slow_tanker, fast_tug), (fast_tug,), (Subject.called("rain"),))
    ]
    facts = [{"tanker", "speed inf"}, {"vessel"}, {"tug", "speed inf"}]
    pairs = [Pair(clip, "", frozenset(each)) for clip, each in zip(clips, facts, strict=True)]
    assert truth_table(pairs) == [[False, True, True], [False, True, True], [False, False, False]]
