"""The path that a GPU takes, on the CPU."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest

from hullsong.acoustics.packing import STEP_DB, unpacked_db
from hullsong.acoustics.torch_powers import powers_on
from hullsong.audio.clips import Clip, Cutting, cut_clips, read_file
from hullsong.audio.recording import read_header
from hullsong.audio.sound import Sound
from hullsong.clapp.batching import Batcher
from hullsong.clapp.catalogue import DEFAULT_MODEL, Catalogue, Model
from hullsong.clapp.encoder import Encoder
from hullsong.clapp.torch_towers import TorchTowers
from hullsong.errors import UnusableFileError
from hullsong.index.ingest.infer import ThisMachine, measure_clip
from hullsong.index.ingest.pieces import ClipAudio
from hullsong.index.ingest.tasks import InferenceConfig, Task
from hullsong.learning.device import best_device
from tests.live.receiver import wait_until
from tests.making import noise, tone, write


def held_until(waiting, batcher):
    """Keep the batcher busy until that many calls wait, as a GPU would with an earlier batch."""
    batcher._runner.submit(wait_until, lambda: len(batcher._waiting) >= waiting)


def call_with_one(batcher, item):
    return batcher.together([item])[0]


def test_calls_that_wait_go_together_and_a_faulty_one_fails_alone():
    sizes = []

    def inverses(numbers):
        sizes.append(len(numbers))
        return [1 / number for number in numbers]

    batcher = Batcher(inverses, most_items=4)
    held_until(6, batcher)
    with ThreadPoolExecutor(6) as pool:
        zero, *others = [pool.submit(call_with_one, batcher, number) for number in range(6)]
    assert max(sizes) == 4
    assert isinstance(zero.exception(), ZeroDivisionError)
    assert [each.result() for each in others] == [1 / number for number in range(1, 6)]


def test_a_batch_that_is_too_large_for_the_memory_is_halved():
    def doubled(numbers):
        if len(numbers) > 2:
            raise MemoryError
        return [2 * number for number in numbers]

    batcher = Batcher(doubled, most_items=8)
    held_until(7, batcher)
    with ThreadPoolExecutor(7) as pool:
        assert list(pool.map(partial(call_with_one, batcher), range(7))) == [0, 2, 4, 6, 8, 10, 12]


@pytest.mark.parametrize("name", ["tiny", DEFAULT_MODEL])
def test_indexing_batches_clips_across_files_and_gives_each_its_own_vector(
    name, tmp_path, monkeypatch
):
    model = Catalogue().find(name)
    backbone = model.load().cpu()
    alone = Encoder(name, TorchTowers(backbone, is_exact=True))
    towers = TorchTowers(backbone, is_exact=True, batch_clips=4)
    batches, finish = [], backbone.finish
    monkeypatch.setattr(backbone, "finish", lambda w: batches.append(len(w)) or finish(w))
    monkeypatch.setattr(Model, "encoder", lambda _: Encoder(name, towers))
    paths = [
        write(tmp_path / "a.wav", noise(5), tone(4, 900)),
        write(tmp_path / "gone.wav", noise(3)),
        write(tmp_path / "b.wav", tone(2, 300, rate_hz=32_000), rate_hz=32_000),
        write(tmp_path / "c.wav", tone(30, 100), noise(2, 1)),
    ]
    tasks = [Task(path, 1, cut_clips(read_header(path), Cutting())) for path in paths]
    paths[1].unlink()
    config = InferenceConfig(model, None, measures=True)
    done = {t.path: each for t, each in ThisMachine().infer(config, tasks, lambda seconds: None)}
    assert list(done) == paths
    assert isinstance(done.pop(paths[1]), UnusableFileError)
    assert len(batches) == 1
    for path, outputs in done.items():
        expected = [alone.embed_clip(sound) for sound in read_file(path)]
        np.testing.assert_allclose([each.vector for each in outputs], expected, atol=1e-3)


@pytest.mark.parametrize(("seconds", "rate_hz"), [(30, 32_000), (7.6, 11_025), (0.99, 8000)])
def test_levels_from_transforms_in_torch_are_those_from_numpy(seconds, rate_hz):
    sound = Sound(0.2 + tone(seconds, rate_hz=rate_hz).astype(np.float32), rate_hz)
    audio = ClipAudio(Clip(0, seconds), sound, sound.samples[:rate_hz])
    (powers,) = powers_on(best_device(), [sound])
    (bands_dbfs, packed), (expected_dbfs, expected) = (
        measure_clip(audio, powers),
        measure_clip(audio),
    )
    np.testing.assert_allclose(bands_dbfs, expected_dbfs, atol=0.01)
    for at in (0, 2):
        levels_db = unpacked_db(packed[at]), unpacked_db(expected[at])
        np.testing.assert_allclose(*levels_db, atol=1.01 * STEP_DB)
