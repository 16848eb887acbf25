"""These need a CUDA GPU. With one, the other tests also train and index on it."""

import numpy as np
import pytest
import torch

from hullsong.audio.clips import Cutting, cut_clips
from hullsong.audio.recording import read_header
from hullsong.bcnn.catalogue import Classifiers
from hullsong.clapp.backbones.mosaic import mosaics
from hullsong.clapp.catalogue import DEFAULT_MODEL, Catalogue
from hullsong.clapp.encoder import Encoder
from hullsong.clapp.mosaic import analyses, mosaic
from hullsong.clapp.torch_towers import TorchTowers
from hullsong.datasets.simulator.scenes.mixing import make_scene
from hullsong.index.ingest.every_core import EveryCore
from hullsong.index.ingest.tasks import InferenceConfig, Task
from tests.making import write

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


def test_indexing_on_the_gpu_agrees_with_the_cpu(ship, tmp_path, monkeypatch):
    """Worker processes do the work, and read the device from the environment."""
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    kinds = [ship, make_scene("humpback whale", 1), make_scene("rain", 2)]
    tasks = []
    for number, sound in enumerate(kinds):
        path = tmp_path / f"{number}.wav"
        write(path, sound.samples, rate_hz=sound.rate_hz, subtype="FLOAT")
        tasks.append(Task(path, 1, cut_clips(read_header(path), Cutting(clip_s=20))))
    config = InferenceConfig(Catalogue().find(DEFAULT_MODEL), Classifiers().find("starter"), True)

    def outputs_on(device):
        monkeypatch.setenv("HULLSONG_DEVICE", device)
        outcomes = EveryCore().infer(config, tasks, lambda _: None, audio_s=86_400)
        return [each for _, outputs in outcomes for each in outputs]

    for on_gpu, on_cpu in zip(outputs_on("cuda"), outputs_on("cpu"), strict=True):
        assert 0.98 < on_gpu.vector @ on_cpu.vector < 0.99999
        np.testing.assert_allclose(on_gpu.band_levels_dbfs, on_cpu.band_levels_dbfs, atol=0.01)
        vessel = [each.prediction.vessel_probability for each in (on_gpu, on_cpu)]
        assert vessel[0] == pytest.approx(vessel[1], abs=0.1)
