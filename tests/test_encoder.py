"""These use the real weights, which are downloaded on the first run."""

import numpy as np
import open_clip
import pytest
import torch
from open_clip.audio.transform import stack_audio_inputs

import hullsong
from hullsong.audio.clips import read_file
from hullsong.audio.sound import Sound
from hullsong.clapp.backbone import INPUT_RMS, spread_windows
from hullsong.clapp.catalogue import DEFAULT_MODEL, Catalogue
from hullsong.clapp.laion import ARCHITECTURE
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
        torch.testing.assert_close(
            load_encoder("clap").backbone.encode_text(texts), expected, atol=1e-4, rtol=0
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
