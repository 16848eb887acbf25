"""A clip's pictures: what a spectrogram shows, and when a picture is drawn again."""

import numpy as np
import pytest

from hullsong.audio.preview import spectrogram_png, spectrogram_shades
from hullsong.audio.sound import Sound
from tests.making import RATE_HZ, noise, tone, write


def sound_of(samples, rate_hz=RATE_HZ):
    return Sound(samples.astype(np.float32), rate_hz)


@pytest.mark.parametrize("hz", [50, 400, 3000])
def test_a_tone_lights_its_own_band_at_each_length_of_window(hz):
    shades, edges_hz = spectrogram_shades(sound_of(tone(10, hz)))
    band = shades.mean(axis=1).argmax()
    assert edges_hz[band : band + 2] == pytest.approx([hz, hz], rel=0.04)


def test_a_picture_is_drawn_again_only_for_other_samples_or_another_rate():
    first = spectrogram_png(sound_of(noise(2)))
    assert spectrogram_png(sound_of(noise(2))) is first
    assert spectrogram_png(sound_of(noise(2, seed=1))) != first
    assert spectrogram_png(sound_of(noise(2), 2 * RATE_HZ)) != first


def test_two_clips_in_the_same_stretch_of_audio_are_each_marked_in_it(archive, audio):
    archive.index(write(audio / "a.wav", noise(4)), model="tiny", clip_s=2)
    pictures = [archive.picture(1, "context"), archive.picture(2, "context")]
    pictures += [archive.picture(1, kind) for kind in ("lofar", "demon")]
    assert len({*pictures, archive.spectrogram(1)}) == 5
