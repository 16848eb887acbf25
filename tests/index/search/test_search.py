from datetime import timedelta

import numpy as np
import pytest

from hullsong import HullsongError
from tests.building import built_once
from tests.making import NOON, noise, tone, write, write_harp


@pytest.fixture
@built_once
def filled(archive, audio):
    write(audio / "rec_20240301_120000.wav", noise(60), tone(90), noise(90, seed=1))
    write(audio / "other.wav", tone(30, 2500), noise(60, seed=2))
    archive.index(audio, model="tiny")
    return archive


def test_neighbouring_clips_merge_into_one_hit_that_stops_where_the_sound_does(filled, tmp_path):
    example = write(tmp_path / "example.flac", tone(5, seed=9))
    hits = filled.search(like=example).hits
    assert (hits[0].offset_s, hits[0].duration_s, hits[0].start) == (
        60,
        90,
        NOON + timedelta(minutes=1),
    )
    clip_ids = [clip_id for hit in hits for clip_id in hit.clip_ids]
    assert len(clip_ids) == len(set(clip_ids))
    singles = filled.search(like=example, clips=True, top=3).hits
    assert sorted((hit.offset_s, hit.duration_s) for hit in singles) == [
        (60, 30),
        (90, 30),
        (120, 30),
    ]


def test_a_hit_does_not_span_a_pause_in_recording(archive, audio):
    write_harp(audio / "a.x.wav", [(NOON, tone(60)), (NOON + timedelta(hours=1), tone(60))])
    archive.index(audio, model="tiny")
    assert sorted((hit.offset_s, hit.duration_s) for hit in archive.search(like=1).hits) == [
        (0, 60),
        (60, 60),
    ]


def test_asking_for_more_hits_than_there_are_gives_each_clip_once(archive, audio):
    write(audio / "a.wav", noise(600))
    archive.index(audio, clip_s=1, model="tiny")
    hits = archive.search("rain", top=5000, clips=True).hits
    assert sorted(hit.clip_id for hit in hits) == list(range(1, 601))
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)


def scores(archive, *text, **options):
    hits = archive.search(*text, top=100, clips=True, **options).hits
    return np.array([hit.score for hit in sorted(hits, key=lambda hit: hit.clip_id)])


def test_not_pushes_down_what_sounds_like_the_unwanted(filled):
    change = scores(filled, "hum, not rain") - scores(filled, "hum")
    rainy = scores(filled, "rain")
    assert change[rainy.argmax()] < change[rainy.argmin()]
    assert filled.search("hum, not rain").understood == [
        "sounds like hum",
        "does not sound like rain",
    ]


def test_text_and_an_example_count_alike(filled):
    separate = scores(filled, "hum") + scores(filled, like=1)
    assert np.corrcoef(scores(filled, "hum", like=1), separate)[0, 1] > 0.9999


def test_names_of_files_play_no_part(filled, audio):
    before = scores(filled, "humpback whale")
    (audio / "other.wav").rename(audio / "humpback whale.wav")
    filled.index(audio)
    assert np.array_equal(scores(filled, "humpback whale"), before)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"text": "  "}, "query is empty"),
        ({"text": "?!"}, "nothing to search for"),
        ({"text": "x" * 1001}, "too long"),
        ({"text": "rain", "top": 0}, "between 1 and"),
        ({"like": 10**30}, "no clip"),
        ({"like": "nowhere.wav"}, "no such file"),
    ],
)
def test_a_bad_search_names_its_cause(filled, options, cause):
    with pytest.raises(HullsongError, match=cause):
        filled.search(**options)
