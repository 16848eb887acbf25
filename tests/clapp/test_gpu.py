"""These need a CUDA GPU. With one, the other tests also train and index on it."""

import pytest
import torch

from hullsong.bcnn.catalogue import Classifiers
from hullsong.clapp.backbones.mosaic import mosaics
from hullsong.clapp.catalogue import DEFAULT_MODEL, Catalogue
from hullsong.clapp.encoder import Encoder
from hullsong.clapp.mosaic import analyses, mosaic
from hullsong.clapp.torch_towers import TorchTowers
from hullsong.datasets.simulator.scenes.mixing import make_scene

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


@pytest.fixture(scope="module")
def ship():
    return make_scene("large ship", 5000)


def test_the_front_end_on_the_gpu_is_the_one_on_the_cpu(ship):
    on_gpu = mosaics([analyses(ship)], torch.device("cuda"))
    assert on_gpu.is_cuda
    assert abs(on_gpu.cpu().numpy() - mosaic(ship)).mean() < 0.05


def test_mixed_precision_keeps_the_direction_of_a_sound(ship):
    model = Catalogue().find(DEFAULT_MODEL)
    on_cpu = Encoder("exact", TorchTowers(model.load().cpu(), is_exact=True))
    assert model.encoder().embed_clip(ship) @ on_cpu.embed_clip(ship) > 0.99


def test_the_classifier_detects_a_ship_and_gives_one_answer(ship):
    classifier = Classifiers().find("starter").load()
    state = Catalogue().find(DEFAULT_MODEL).encoder().encode_audio(ship).state
    prediction = classifier.predict(ship, state)
    assert prediction.vessel_probability > 0.5
    assert prediction == classifier.predict(ship, state)
