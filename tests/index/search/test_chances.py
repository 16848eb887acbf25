"""Saying that a sound is not there, with the real models, on scenes that they did not learn."""

from pathlib import Path

import numpy as np
import pytest
import soundfile

import hullsong
from hullsong import Archive, Conditions
from hullsong.datasets.simulator.scenes.mixing import make_scene
from hullsong.datasets.simulator.scenes.sources import SOURCES
from hullsong.datasets.simulator.scenes.synthesis import Voice
from tests.making import noise, read_table, tone, write

SOUNDS = ["humpback whale", "large ship", "airguns", "rain"]


def write_clear(folder, name):
    """Write 20 s of a sound, well above a little noise."""
    source = SOURCES[name]
    sound = source.make(Voice(np.random.default_rng(77), 20, source.rate_hz))
    samples = sound.levelled(0.02).resampled(32_000).samples
    mixed = samples + noise(len(samples) / 32_000, rate_hz=32_000) / 40
    return write(folder / f"{name}.wav", mixed, rate_hz=32_000, subtype="FLOAT")


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sounds")
    return {name: write_clear(folder, name) for name in SOUNDS}


@pytest.fixture(scope="module")
def sea(files, tmp_path_factory):
    """Shared among tests, which must not change it."""
    with Archive(tmp_path_factory.mktemp("sea")) as archive:
        archive.index(list(files.values()))
        yield archive


def names_of(result):
    return [Path(hit.path).stem for hit in result.hits]


@pytest.mark.parametrize("words", ["humpback song", "Megaptera novaeangliae", "a marine mammal"])
def test_a_sound_that_is_there_is_likely_in_its_own_clip_alone(sea, words):
    found = sea.search(words)
    chances = [hit.match_probability for hit in found.hits]
    assert (names_of(found)[0], found.answer, found.probably_absent) == (SOUNDS[0], None, False)
    assert chances == sorted(chances, reverse=True)
    assert chances[0] >= 0.5 > chances[1]


@pytest.mark.parametrize("words", ["walrus knocks", "church organ music", "zorbling flibber"])
def test_an_absent_sound_is_said_to_be_absent_and_the_nearest_clips_still_come(sea, words):
    found = sea.search(words)
    assert found.probably_absent
    assert f"“{words}” is probably not in this archive" in found.answer
    assert len(found.hits) == len(SOUNDS)
    assert max(hit.match_probability for hit in found.hits) < 0.5


def test_the_command_says_so_first(sea, run):
    outcome = run("search", "walrus knocks", "--archive", sea.folder)
    assert outcome.out.startswith("“walrus knocks” is probably not in this archive.")
    assert "likely to hold the sound" in outcome.out


def test_a_sound_that_the_conditions_rule_out_is_not_called_absent_from_the_archive(sea):
    found = sea.search("humpback song", where=Conditions(not_heard_as=["mammal"]))
    assert "probably not in the clips that meet these conditions" in found.answer


def test_an_example_or_an_order_does_not_change_a_clips_chance(sea, files):
    def chances(**options):
        return {h.clip_id: h.match_probability for h in sea.search("rain", **options).hits}

    assert chances(like=files["large ship"]) == pytest.approx(chances(), abs=1e-3)
    assert chances(sort="loudest") == chances()


def test_a_likely_clip_below_the_hits_that_are_shown_is_told_of(sea):
    cut, whole = (sea.search("rain", sort="earliest", top=top) for top in (1, 4))
    assert names_of(cut) != ["rain"]
    assert "likely to hold “rain”, but a clip further down is" in cut.warnings[-1]
    assert "further down" not in " ".join(whole.warnings)


def test_a_hit_that_no_description_ranked_has_no_chance(sea, files):
    for found in (sea.search(like=files["rain"]), sea.search("heard as a vessel")):
        assert {hit.match_probability for hit in found.hits} == {None}
        assert (found.answer, found.probably_absent) == (None, None)


@pytest.mark.parametrize(
    ("short", "common"),
    [
        ("SRKW", "killer whale"),
        ("Orcinus orca", "killer whale"),
        ("MFAS", "mid-frequency active sonar"),
    ],
)
def test_a_short_or_latin_name_is_the_same_search_as_the_common_one(sea, short, common):
    found, expected = sea.search(short), sea.search(common)
    assert [hit.score for hit in found.hits] == [hit.score for hit in expected.hits]
    assert found.warnings == []


def test_a_sound_above_what_the_model_hears_is_not_called_absent(archive, audio):
    write(audio / "wide.wav", noise(2, rate_hz=384_000), rate_hz=384_000)
    archive.index(audio)
    found = archive.search("porpoise clicks")
    assert found.probably_absent is None
    assert "The model cannot hear" in found.answer
    assert "outside the 10 Hz to 14 kHz" in found.warnings[0]


def test_a_sound_above_what_was_recorded_cannot_be_there(archive, audio):
    write(audio / "narrow.wav", noise(10, rate_hz=2000), rate_hz=2000)
    archive.index(audio)
    found = archive.search("porpoise clicks")
    assert (found.probably_absent, found.hits[0].match_probability) == (True, 0)
    assert "the sample rate of these recordings is too low" in found.warnings[0]


def test_a_review_makes_a_sound_certain_and_moves_the_clip_between_groups(archive, files):
    archive.index(files["rain"])
    archive.review(1, "walrus", reviewer="test")
    found = archive.search("walrus")
    assert (found.hits[0].match_probability, found.probably_absent) == (1, False)
    assert [len(archive.search(f"heard as {g}").hits) for g in ("a mammal", "weather")] == [1, 0]


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("heard as a mammal", ["humpback whale"]),
        ("heard as weather or impulsive", ["airguns", "rain"]),
        ("not heard as a mammal", ["airguns", "large ship", "rain"]),
    ],
)
def test_broad_groups_are_conditions(sea, sentence, expected):
    assert sorted(names_of(sea.search(sentence))) == expected


def test_an_export_has_the_chance_and_the_groups(sea, tmp_path):
    sea.export(tmp_path / "hits.csv", query="humpback song", hits=True)
    best = read_table(tmp_path / "hits.csv")[0]
    assert float(best["match_probability"]) == sea.search("humpback song").hits[0].match_probability
    assert best["groups"] == "mammal"


def test_the_default_labels_give_no_ship_for_rain_whales_and_silence(files, audio):
    paths = [*files.values(), write(audio / "silence.wav", np.zeros(80_000))]
    results = hullsong.classify(paths).results
    assert [each.label == "no ship" for each in results] == [True, False, True, True, True]
    assert all(sum(each.probabilities.values()) == pytest.approx(1) for each in results)


def test_silence_fits_no_label_and_does_not_dilute_a_sound(audio):
    labels, call = ["whale", "rain"], tone(30, 300)
    paths = [
        write(audio / f"{number}.wav", *parts)
        for number, parts in enumerate([[0 * call], [call], [call, 0 * call]])
    ]
    silence, alone, diluted = hullsong.classify(paths, labels).results
    assert (silence.probabilities, silence.none_fits) == ({"whale": 0.5, "rain": 0.5}, 1)
    assert diluted.probabilities == pytest.approx(alone.probabilities)


def test_a_silent_clip_is_found_only_as_a_fault(archive, audio):
    write(audio / "silence.wav", np.zeros(80_000))
    write(audio / "sea.wav", noise(10))
    archive.index(audio)
    for words in ("baleen whale", "tanker"):
        assert names_of(archive.search(words)) == ["sea"]
    assert archive.search("baleen whale").probably_absent
    for words in ("dropouts", "silence", "hydrophone fault", "gaps in the audio"):
        assert "silence" in names_of(archive.search(words))


def test_a_search_among_silent_clips_alone_says_why_it_is_empty(archive, audio):
    archive.index(write(audio / "silence.wav", np.zeros(80_000)))
    for words in ("baleen whale", "tanker"):
        result = archive.search(words)
        assert result.hits == []
        assert result.warnings == ["Every clip that meets the conditions is digital silence."]


def test_a_call_that_is_padded_with_zeros_is_still_classified(files, audio):
    song, rate_hz = soundfile.read(files["humpback whale"], frames=8 * 32_000)
    padded = write(audio / "padded.wav", song, np.zeros(12 * rate_hz), rate_hz=rate_hz)
    (result,) = hullsong.classify(padded, ["rain", "humpback whale"]).results
    assert "silent" in result.prediction.flags
    assert result.probabilities["humpback whale"] > 0.9


def test_none_fits_only_when_no_label_names_the_sound(files):
    def none_fits(*labels):
        return hullsong.classify(files["humpback whale"], labels).results[0].none_fits

    assert none_fits("rain", "humpback whale") < 0.5
    assert none_fits("vessel", "no ship") < 0.5
    assert none_fits("rain", "tanker", "a piano") > 0.8


def test_an_archive_keeps_the_first_starters_and_is_told_of_the_newer_ones(archive, audio, run):
    scene = make_scene("rain", 5000).levelled(0.02)
    write(audio / "a.wav", scene.samples, rate_hz=scene.rate_hz, subtype="FLOAT")
    archive.index(audio, model="starter-1", classifier="bcnn-starter-1")
    write(audio / "b.wav", noise(6))
    archive.index(audio)
    status = archive.status()
    assert (status.model, status.classifier) == ("starter-1", "bcnn-starter-1")
    assert status.newer_models == ["starter-2", "bcnn-starter-2"]
    assert "hullsong models --use starter-2" in " ".join(run("status").out.split())
    assert 0 < archive.search("rain").hits[0].match_probability < 1
    assert "labels no broad groups" in " ".join(archive.search("heard as weather").warnings)
    for name in status.newer_models:
        assert run("models", "--use", name).code == 0
    assert archive.status().newer_models == []
    assert archive.clip(1).prediction.group_probabilities
