"""Changing the archive's model, and deleting what the old one left."""

import shutil

import numpy as np
import pytest

from hullsong import Archive
from tests.making import contents, noise, tone, write
from tests.stored import copy_of_tuned


@pytest.fixture
def indexed(archive, audio):
    write(audio / "a.wav", noise(30), tone(30), tone(7, 900))
    archive.index(audio, model="tiny")
    return archive


def vectors(archive, folder):
    return np.array([clip["embedding"] for clip in contents(archive, folder)])


def test_a_model_with_the_same_trunk_takes_over_without_the_audio(indexed, audio, tmp_path):
    untuned = vectors(indexed, tmp_path)
    with Archive(tmp_path / "fresh") as fresh:
        fresh.index(audio, model=copy_of_tuned(fresh, "tuned", "audio"))
        expected = vectors(fresh, tmp_path)
    shutil.rmtree(audio)
    report = indexed.index(model=copy_of_tuned(indexed, "tuned", "audio"))
    assert (report.model, report.embedded_clips, report.warnings) == ("tuned", 3, [])
    np.testing.assert_allclose(vectors(indexed, tmp_path), expected, atol=5e-4)
    assert np.abs(expected - untuned).max() > 5e-3


def test_compact_deletes_only_what_no_model_in_use_needs(indexed, audio, tmp_path):
    indexed.index(model=copy_of_tuned(indexed, "tuned", "audio"))
    before = contents(indexed, tmp_path), indexed.search("rain")
    assert dict(indexed.compact()) == {"vectors": 3, "predictions": 0, "trunk_states": 0}
    assert indexed.compact().vectors == 0
    assert (contents(indexed, tmp_path), indexed.search("rain")) == before
    assert indexed.check().problems == []
    shutil.rmtree(audio)
    assert indexed.index(model="tiny").embedded_clips == 3
