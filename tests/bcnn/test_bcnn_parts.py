import numpy as np
import pytest
import sklearn.metrics
import torch
from torch import nn

from hullsong import Training
from hullsong.audio.sound import Sound
from hullsong.bcnn import features
from hullsong.bcnn.layers import Flipout
from hullsong.bcnn.likelihood import negative_log_likelihood
from hullsong.bcnn.networks import build_network
from hullsong.bcnn.outputs import Outputs, paper_rule
from hullsong.bcnn.quality import flags_of
from hullsong.bcnn.training import metrics
from hullsong.bcnn.training.calibration import calibrate, review_threshold
from hullsong.bcnn.uncertainty import predictive_entropy, total_variance
from hullsong.taxonomy.vessels import CLASSES
from tests.making import noise, tone

NESTED = Outputs(head="nested", classes=list(CLASSES), vessel_classes=list(CLASSES[:-1]))


def sound_of(samples, rate_hz=8000):
    return Sound(np.asarray(samples, np.float32), rate_hz)


def test_the_papers_mel_is_a_log_magnitude_on_the_htk_scale():
    quiet, loud = (features.paper_mel(sound_of(gain * tone(30, 440))) for gain in (0.1, 1))
    edges = np.linspace(*(np.log10(1 + hz / 700) for hz in (10, 2000)), 130)
    band = np.argmin(abs(700 * (10 ** edges[1:-1] - 1) - 440))
    assert loud.shape == (1 + (120_000 - 1024) // 300, 128)
    assert loud.mean(axis=0).argmax() == band
    assert (loud - quiet)[:, band].mean() == pytest.approx(np.log(10), abs=1e-3)


def test_line_spectra_find_a_shaft_rate_and_a_blade_rate_at_any_gain():
    time_s = np.arange(30 * 8000) / 8000
    shaft = sum(0.004 * np.sin(2 * np.pi * 3.1 * k * time_s + k * k) for k in range(1, 17))
    samples = shaft + noise(30) * (1 + 0.4 * np.sin(2 * np.pi * 12.4 * time_s))
    spectra = features.line_spectra(sound_of(samples))
    peaks_hz = np.geomspace(1, 2000, 512)[spectra[3:5].argmax(axis=1)]
    assert peaks_hz == pytest.approx([12.4, 3.1], rel=0.03)
    faint = features.line_spectra(sound_of(samples / 100 + 0.01))
    np.testing.assert_allclose(faint, spectra, atol=0.02, rtol=0)


def test_the_custom_network_has_the_papers_shape():
    network = build_network(Training(network="custom"), 5, 0)
    convolutions = [m for m in network.modules() if isinstance(m, nn.Conv2d)]
    assert [m.out_channels for m in convolutions] == [16, 16, 32, 32, 48, 48, 64, 64, 80, 80]
    assert {m.kernel_size for m in convolutions} == {(10, 5)}
    assert network(torch.zeros(1, 397, 128), torch.zeros(1, 0)).shape == (1, 1, 5)


@pytest.mark.parametrize("depth", [8, 20, 32])
def test_a_resnet_has_as_many_layers_as_its_name_says(depth):
    layers = build_network(Training(network=f"resnet{depth}"), 5, 0).modules()
    deep = [m for m in layers if isinstance(m, nn.Linear) or getattr(m, "kernel_size", 0) == (3, 3)]
    assert len(deep) == depth


@pytest.mark.parametrize("variant", ["deterministic", "dropout", "flipout"])
@pytest.mark.parametrize("name", ["lines", "custom", "resnet8"])
def test_only_bayesian_variants_vary_and_a_seed_repeats_them(name, variant):
    torch.manual_seed(0)
    settings = Training(network=name, variant=variant, width=0.25, time_pooling=32)
    network = build_network(settings, 5, 6).eval()
    for layer in network.modules():
        if isinstance(layer, Flipout):
            layer.raw_scale.data.fill_(-3)
    inputs = (
        torch.tensor(features.features_of(sound_of(noise(6)), settings))[None],
        torch.ones(1, 6),
    )
    draws = []
    for seed in (1, 1, 2):
        network.seed(seed)
        draws.append(network(*inputs, 4)[0])
    assert torch.equal(draws[0], draws[1])
    assert (draws[0].std(dim=0).max() > 1e-4) == (variant != "deterministic")
    assert torch.equal(draws[0], draws[2]) == (variant == "deterministic")
    (draws[0].sum() + network.penalty(100)).backward()
    assert [name for name, p in network.named_parameters() if p.grad is None] == []


@pytest.mark.parametrize("variant", ["dropout", "flipout"])
@pytest.mark.parametrize("sampled", ["head", "all"])
def test_the_convolutions_are_sampled_unless_only_the_head_is(variant, sampled):
    settings = Training(variant=variant, sampled=sampled)
    network = build_network(settings, 5, 0).eval()
    network.seed(1)
    lines = torch.tensor(features.features_of(sound_of(noise(6)), settings)).float()
    first, second = network.spectra(torch.stack([lines, lines]))
    assert torch.allclose(first, second, atol=1e-5) == (sampled == "head")


@pytest.mark.parametrize(
    ("p", "expected"),
    [
        ([0.6, 0.7, 0.1], [1, 1, 0]),
        ([0.2, 0.4, 0.1], [0, 1, 0]),
        ([0.2, 0.1, 0.3], [0, 0, 1]),
        ([0.6, 0.7, 0.8], [0, 0, 1]),
        ([0.6, 0.9, 0.8], [1, 1, 0]),
        ([0.2, 0.8, 0.8], [0, 1, 0]),
    ],
)
def test_the_papers_rule_decides_among_several_labels(p, expected):
    assert paper_rule(np.array(p), has_no_ship=True).tolist() == expected


def test_a_likely_vessel_of_no_likely_type_is_still_a_vessel():
    assert NESTED.decide(np.array([0.1, 0.1, 0.2, 0.2, 0.4])).tolist() == [0, 0, 1, 0, 0]


def test_uncertainty_is_the_datas_when_samples_agree_and_the_models_when_they_do_not():
    agreeing, split = np.full((2, 2), 0.5), np.eye(2)
    for is_softmax in (True, False):
        entropy = predictive_entropy(np.stack([agreeing, split]), is_softmax)
        np.testing.assert_allclose([entropy.data, entropy.model], np.eye(2), atol=1e-9)
    variance = total_variance(np.stack([agreeing, split]))
    np.testing.assert_allclose([variance.data, variance.model], np.eye(2) / 2)
    sure_of_one = np.array([[1.0, 0.5, 0.0, 0.0]])
    assert predictive_entropy(sure_of_one, is_softmax=False).total == pytest.approx(0.25)


@pytest.mark.parametrize("head", ["nested", "multi-label", "multi-class"])
def test_a_vessel_of_unknown_type_teaches_only_that_it_is_a_vessel(head):
    logits, targets = torch.tensor([[[2.0, -1.0, 0.5]]]), torch.tensor([[np.nan, np.nan, 0]])
    outputs = NESTED.model_copy(update={"head": head})
    expected = -torch.log(1 - torch.tensor(outputs.probabilities(logits.numpy()))[..., -1])
    torch.testing.assert_close(negative_log_likelihood(logits, targets, head), expected)


@pytest.mark.parametrize("is_softmax", [False, True])
def test_the_metrics_agree_with_scikit_learn(is_softmax):
    random = np.random.default_rng(0)
    truth = np.eye(5, dtype=bool)[random.integers(4, size=200)]
    truth |= (random.random(truth.shape) < 0.15) & (not is_softmax)
    p = (random.random(truth.shape) + 0.4 * truth).round(1) / 1.4
    decided = np.eye(5, dtype=bool)[p.argmax(axis=1)] if is_softmax else p > 0.6
    expected = {"subset accuracy": sklearn.metrics.accuracy_score(truth, decided)}
    pair = (truth.argmax(axis=1), decided.argmax(axis=1)) if is_softmax else (truth, decided)
    expected["Hamming loss"] = sklearn.metrics.hamming_loss(*pair)
    for average in ("macro", "micro", "weighted", "instance"):
        precision, recall, f1, _ = sklearn.metrics.precision_recall_fscore_support(
            truth, decided, average=average.replace("instance", "samples"), zero_division=0
        )
        f1 = 2 * precision * recall / (precision + recall) if average == "instance" else f1
        expected |= {f"{average} precision": precision, f"{average} recall": recall}
        expected[f"{average} F1"] = f1
    assert metrics.label_metrics(decided, truth, is_softmax) == pytest.approx(expected)
    present = truth.any(axis=0)
    assert metrics.macro_auc(p, truth * 1.0) == pytest.approx(
        sklearn.metrics.roc_auc_score(truth[:, present], p[:, present])
    )


def overconfident(knows_types, clips=600):
    random = np.random.default_rng(0)
    targets = np.eye(5)[random.choice(5, clips, p=[0.15] * 4 + [0.4])]
    strengths = [2, 2, 2, 2, 1] if knows_types else [0, 0, 0, 0, 1]
    evidence = (2 * targets - 1) * strengths + random.normal(size=targets.shape)
    return torch.tensor(8 * evidence[:, None]).float(), torch.tensor(targets).float()


def test_calibration_mends_probabilities_and_withholds_types_that_are_guesses():
    logits, targets = overconfident(knows_types=False)
    fitted = calibrate(logits, targets, [str(n // 10) for n in range(600)], NESTED)
    adjusted = logits * torch.tensor(fitted.scales) + torch.tensor(fitted.shifts)
    before, after = (
        metrics.calibration_error(
            *metrics.confidences(
                NESTED.probabilities(each[:, 0].numpy()), targets.numpy() == 1, False
            )
        )
        for each in (logits, adjusted)
    )
    assert after < 0.03 < 0.2 < before
    assert fitted.type_from is None


def test_types_are_named_only_on_the_evidence_of_several_vessels():
    logits, targets = overconfident(knows_types=True)
    assert calibrate(logits, targets, list(map(str, range(600))), NESTED).type_from < 0.9
    assert calibrate(logits, targets, ["a", "b"] * 300, NESTED).type_from is None


@pytest.mark.parametrize("cut", [0.2, 0.7])
def test_the_review_threshold_falls_where_the_mistakes_begin(cut):
    uncertainty = np.linspace(0, 1, 101)
    assert review_threshold(uncertainty, uncertainty > cut + 0.001) == pytest.approx(cut)


@pytest.mark.parametrize(
    ("samples", "rate_hz", "expected"),
    [
        (noise(10), 8000, []),
        (np.round(noise(10) * 8) / 32768, 8000, []),
        (np.full(80_000, 0.25), 8000, ["silent"]),
        (np.concatenate([noise(2), np.zeros(64_000)]), 8000, ["silent"]),
        (noise(10).clip(-0.08, 0.08), 8000, ["clipped"]),
        (np.sign(noise(10)), 8000, ["clipped"]),
        (noise(2), 8000, ["short"]),
        (noise(10), 2000, ["low sample rate"]),
    ],
)
def test_faults_are_flagged(samples, rate_hz, expected):
    assert flags_of(sound_of(samples, rate_hz)) == expected
