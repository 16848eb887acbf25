"""These use the real weights, which are downloaded on the first run."""

from pathlib import Path

import numpy as np
import open_clip
import pytest
import torch
from open_clip.audio.transform import stack_audio_inputs

import hullsong
from hullsong.audio.clips import read_file
from hullsong.audio.sound import Sound
from hullsong.bcnn.catalogue import Classifiers
from hullsong.clapp.backbones.base import INPUT_RMS
from hullsong.clapp.backbones.laion import ARCHITECTURE
from hullsong.clapp.catalogue import DEFAULT_MODEL, Catalogue
from hullsong.clapp.mosaic import mosaic
from hullsong.clapp.windowing import spread_windows
from hullsong.datasets.simulator.scenes.mixing import make_scene
from tests.making import noise, tone, write


def load_encoder(name):
    return Catalogue().find(name).encoder()


@pytest.fixture(scope="module")
def reference():
    model, _, prepare = open_clip.create_model_and_transforms(ARCHITECTURE, pretrained="laion")
    return model.eval(), prepare


def cosine_with_reference(reference, sound):
    model, prepare = reference
    levelled = torch.from_numpy(sound.levelled(INPUT_RMS).samples)[None]
    with torch.inference_mode():
        expected = model.encode_audio(
            stack_audio_inputs([prepare((levelled, sound.rate_hz))]), normalize=True
        )
    return load_encoder("clap").embed_clip(sound) @ expected[0].numpy()


def test_a_made_up_clip_embeds_as_in_open_clip(reference):
    samples = (tone(10, rate_hz=48_000) + noise(10, rate_hz=48_000)).astype(np.float32)
    assert cosine_with_reference(reference, Sound(samples, 48_000)) > 0.9999


@pytest.mark.parametrize(
    "pattern",
    ["deepship/Tanker/10.flac", "*/*CI02_03_wind*", "*/*HWsong*", "*/*HI04_01_dolphins_*"],
)
def test_real_clips_embed_as_in_open_clip(reference, samples, pattern):
    sound = next(read_file(next((samples / "audio").glob(pattern))))
    assert (
        cosine_with_reference(reference, Sound(sound.samples[: 10 * sound.rate_hz], sound.rate_hz))
        >= 0.99
    )


def test_text_embeds_as_in_open_clip(reference):
    texts = ["rain", "a large ship passing far away"]
    with torch.inference_mode():
        expected = reference[0].encode_text(open_clip.get_tokenizer(ARCHITECTURE)(texts))
    assert load_encoder("clap").towers.encode_text(texts) == pytest.approx(
        expected.numpy(), abs=1e-4
    )


@pytest.mark.parametrize("model", sorted({"clap", DEFAULT_MODEL}))
def test_gain_and_offset_do_not_change_a_vector(model):
    encoder, samples = load_encoder(model), np.concatenate([noise(9), tone(4) + noise(4)])
    plain, shifted = (
        encoder.embed_clip(Sound(each.astype(np.float32), 8000))
        for each in (samples, (samples + 170 * samples.std()) / 100)
    )
    assert plain @ shifted > 0.999


def test_the_same_audio_gives_the_same_vector_wherever_it_stands(archive, audio):
    write(audio / "a.wav", noise(30), tone(30), noise(7, seed=1))
    write(audio / "b.flac", tone(30))
    archive.index(audio)
    first, second, third, _ = archive.search(like=audio / "b.flac", clips=True).hits
    assert (first.score, second.score) == pytest.approx((1, 1), abs=2e-3)
    assert third.score < 0.95


def test_windows_cover_a_long_clip_and_loop_a_short_one():
    samples = np.arange(25, dtype=np.float32)
    assert set(spread_windows(samples, 10).flatten().tolist()) == set(range(25))
    assert spread_windows(samples[:4], 10).tolist() == [[0, 1, 2, 3, 0, 1, 2, 3, 0, 1]]


def test_words_find_and_classify_sounds_whatever_the_files_are_called(archive, audio):
    beeps = tone(10, 2000, rate_hz=32_000) * (np.arange(320_000) % 32_000 < 12_000)
    paths = [
        write(audio / "hiss.wav", beeps, rate_hz=32_000),
        write(audio / "beep.wav", noise(10, rate_hz=32_000), rate_hz=32_000),
    ]
    archive.index(audio)
    labels = ["an electronic beep", "hissing white noise"]
    assert [archive.search(label).hits[0].path for label in labels] == list(map(str, paths))
    assert [each.label for each in hullsong.classify(paths, labels).results] == labels


def test_the_starter_classifier_detects_ships_and_is_never_sure_that_an_animal_is_one(
    archive, audio
):
    """On scenes from seeds that it did not learn."""
    others = ["humpback whale", "rain", "naval sonar", "dolphins"]
    for name in ["large ship", "work boat", *others]:
        scene = make_scene(name, 5000).levelled(0.02)
        write(audio / f"{name}.wav", scene.samples, rate_hz=scene.rate_hz, subtype="FLOAT")
    assert archive.index(audio).classified_clips == 6
    clips = {Path(clip.path).stem: clip for clip in map(archive.clip, range(1, 7))}
    ships = [clips[name] for name in ("large ship", "work boat")]
    assert [clip.labels for clip in ships] == [["vessel, type uncertain"]] * 2
    assert max(clips[name].vessel_probability for name in others) < 0.9
    assert hullsong.classify(ships[0].path).results[0].prediction == ships[0].prediction


def test_the_starter_shares_its_trunk_with_the_classifier_that_ships_beside_it():
    encoding = load_encoder(DEFAULT_MODEL).encode_audio(Sound(noise(2).astype(np.float32), 8000))
    assert encoding.trunk_identity == Classifiers().find("starter").card.trunk.identity


def test_the_mosaic_shows_a_call_below_claps_lowest_band_anywhere_in_30_seconds():
    samples = noise(30)
    samples[24 * 8000 : 27 * 8000] += tone(3, 20)
    (window,) = mosaic(Sound(samples.astype(np.float32), 8000))
    frame, band = divmod(int(window[768:].argmax()), 64)
    assert 23.5 <= 30 * frame / 256 <= 27
    assert band == pytest.approx(63 * np.log(60 / 50) / np.log(1040 / 50), abs=1.5)
