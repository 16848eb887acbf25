"""The networks in NumPy against the same weights in torch, and the front ends against libraries."""

import numpy as np
import pytest
import torch
from scipy import ndimage, signal
from torchaudio.transforms import MelSpectrogram

from hullsong import HullsongError, Training
from hullsong.audio.sound import Sound
from hullsong.bcnn import features
from hullsong.bcnn.catalogue import Classifiers
from hullsong.bcnn.classifier import Classifier
from hullsong.bcnn.layers import Flipout
from hullsong.bcnn.lines_sampler import GroupSampler, LinesSampler
from hullsong.bcnn.networks import GroupNetwork, build_network
from hullsong.bcnn.torch_sampler import sample_logits, weights_of
from tests.making import noise, tone

SOUND = Sound((noise(6) + tone(6, 50)).astype(np.float32), 8000)
LINES = features.features_of(SOUND, Training())
EMBEDDING = np.linspace(-2, 2, 6, dtype=np.float16)


def as_if_trained(network):
    for layer in network.modules():
        if isinstance(layer, Flipout):
            layer.raw_scale.data.fill_(-3.5)
        if isinstance(layer, torch.nn.BatchNorm1d):
            layer.running_mean.normal_(0, 0.1)
            layer.running_var.uniform_(0.05, 0.2)
            if layer.affine:
                layer.weight.data.normal_(0.5, 0.5)
                layer.bias.data.normal_(0, 0.1)
    return network.eval()


def variations(values):
    """Copies that differ in their last bits, so that each seeds other draws."""
    first = np.zeros_like(values)
    first.flat[0] = 0.004
    return [values + step * first for step in range(40)]


def assert_drawn_alike(ours, theirs):
    ours, theirs = np.concatenate(ours), np.concatenate(theirs)
    assert (abs(ours.mean(axis=0) - theirs.mean(axis=0)) < 0.25 * theirs.std(axis=0)).all()
    assert ours.std(axis=0) == pytest.approx(theirs.std(axis=0), rel=0.15)


@pytest.mark.parametrize("embedding", [EMBEDDING, EMBEDDING[:0]])
def test_a_deterministic_network_gives_torchs_logits(embedding):
    torch.manual_seed(0)
    settings = Training(variant="deterministic")
    network = as_if_trained(build_network(settings, 5, len(embedding)))
    network.bypass.normal_()
    theirs = sample_logits(network, torch.tensor(LINES), torch.tensor(embedding), settings)
    ours = LinesSampler(settings, weights_of(network)).logits(LINES, embedding)
    np.testing.assert_allclose(ours, theirs, atol=1e-4)


@pytest.mark.parametrize("variant", ["dropout", "flipout"])
@pytest.mark.parametrize("sampled", ["head", "all"])
def test_samples_have_the_mean_and_spread_of_torchs(variant, sampled):
    torch.manual_seed(0)
    settings = Training(variant=variant, sampled=sampled)
    network = as_if_trained(build_network(settings, 5, len(EMBEDDING)))
    sampler, state = LinesSampler(settings, weights_of(network)), torch.tensor(EMBEDDING)
    assert_drawn_alike(
        [sampler.logits(each, EMBEDDING) for each in variations(LINES)],
        [sample_logits(network, torch.tensor(each), state, settings) for each in variations(LINES)],
    )
    assert np.array_equal(sampler.logits(LINES, EMBEDDING), sampler.logits(LINES, EMBEDDING))


def test_the_groups_have_the_mean_and_spread_of_torchs():
    torch.manual_seed(0)
    network, settings = as_if_trained(GroupNetwork(3, len(EMBEDDING))), Training()
    sampler, states = GroupSampler(settings, weights_of(network)), variations(EMBEDDING)
    assert_drawn_alike(
        [sampler.logits(each) for each in states],
        [sample_logits(network, each, each, settings) for each in map(torch.tensor, states)],
    )


@pytest.mark.parametrize("layer", ["spectra.4.mean.weight", "sampled.4.mean.bias", "distance.mean"])
@pytest.mark.parametrize("is_missing", [False, True])
def test_weights_that_do_not_fit_the_card_are_refused(layer, is_missing):
    starter = Classifiers().find("starter").load()
    weights = dict(starter.weights)
    shorter = weights.pop(layer)[:-1]
    with pytest.raises(HullsongError, match="do not fit its card"):
        Classifier(starter.card, weights if is_missing else weights | {layer: shorter})


def test_cavitation_is_heard_through_a_butterworth_filter():
    samples = SOUND.low_band.samples[:-7]
    expected = signal.sosfilt(signal.butter(4, 400, "highpass", fs=4000, output="sos"), samples)
    np.testing.assert_allclose(features._cavitation(samples), expected, atol=1e-5)


def test_the_papers_mel_is_torchaudios():
    sound = Sound(noise(30, rate_hz=4000).astype(np.float32), 4000)
    mel = MelSpectrogram(4000, 1024, 1000, 300, 10, 2000, n_mels=128, power=1, center=False)
    expected = torch.log(mel(torch.from_numpy(sound.centred.samples)) + 1e-6).T
    np.testing.assert_allclose(features.paper_mel(sound), expected, atol=1e-3)


@pytest.mark.parametrize("count", [100, 8193])
def test_the_running_median_is_scipys(count):
    values = np.random.default_rng(0).standard_normal(count, np.float32).round(1)
    expected = ndimage.median_filter(values, 33)
    np.testing.assert_array_equal(features._running_median(values), expected, strict=True)
