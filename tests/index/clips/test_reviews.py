import pytest

from hullsong import Conditions, HullsongError
from hullsong.bcnn.prediction import TYPE_UNCERTAIN
from hullsong.taxonomy.vessels import CLASSES
from hullsong.training.examples import archive_dataset
from tests.building import built_once
from tests.making import HERE, noise, tone, voyage, write, write_ais


@pytest.fixture
@built_once
def indexed(archive, audio, tmp_path):
    """Clips 1 to 4 hold a tanker, 5 and 6 no ship, and AIS cannot speak for 7 to 9."""
    write(audio / "rec_20240301_120000.wav", tone(120))
    write(audio / "rec_20240301_140000.wav", noise(60, 1))
    write(audio / "undated.wav", noise(30, 2), tone(30, 900), tone(30, 2000))
    beacon = voyage(257000009, 0, abeam_km=20, speed_kn=0, minutes=(-10, 130))
    log = write_ais(tmp_path / "ais.csv", voyage(257000001, 1), beacon)
    archive.index(audio, ais=log, at=HERE, model="tiny")
    return archive


def test_a_verdict_is_signed_and_undoing_it_restores_the_one_before(indexed):
    first = indexed.review(1, "Ferry", reviewer="Åse", note="two engines")
    second = indexed.review([1, 2], ["no ship"], reviewer="Bo")
    assert (indexed.clip(1).labels, indexed.clip(1).labelled_by) == (["no ship"], "review")
    indexed.undo_review(second.review_id)
    assert (indexed.clip(1).review, indexed.reviews()) == (first, [first])
    assert (first.labels, first.reviewer, indexed.clip(2).labelled_by) == (
        ["passenger"],
        "Åse",
        "ais",
    )


def test_a_verdict_outlives_a_new_cutting_a_move_and_pruning(indexed, audio, tmp_path):
    indexed.review(8, "humpback song")
    away = (audio / "undated.wav").rename(tmp_path / "away.wav")
    assert indexed.index(prune=True).pruned == 1
    indexed.index(away, clip_s=14)
    hits = indexed.search(where=Conditions(reviewed=True), clips=True).hits
    assert [(hit.offset_s, hit.labels) for hit in hits] == [
        (at, ["humpback song"]) for at in (28, 42)
    ]


def test_verdicts_outrank_the_model_in_search(indexed):
    def found(text):
        return [(hit.clip_id, hit.matched_by) for hit in indexed.search(text, clips=True).hits]

    last = found("whale")[-1][0]
    indexed.review(last, "humpback whale")
    assert found("whale")[0] == found("humpback song")[0] == (last, "review")
    assert len(found("whale")) == 9
    indexed.review(7, "tanker"), indexed.review(8, "no ship"), indexed.review(9, "tug")
    indexed.review(5, "tanker")
    assert found("tanker")[:2] == [(5, "review"), (7, "review")]
    assert sorted(found("tanker")[2:]) == [(clip_id, "ais") for clip_id in (1, 2, 3, 4)]


def test_a_verdict_on_one_clip_does_not_label_its_whole_run_or_passage(indexed, tmp_path):
    indexed.review(1, "no ship")
    runs = sorted(hit.clip_ids for hit in indexed.search("tanker within 3 km").hits)
    assert runs == [[1], [2, 3, 4]]
    indexed.export(tmp_path / "a.txt", format="raven", passages=True)
    rows = [line.split("\t") for line in (tmp_path / "a.txt").read_text().splitlines()[1:]]
    assert [(row[3], row[9]) for row in rows] == [
        ("0.0000", "no ship"),
        ("30.0000", "cargo or tanker"),
    ]


def test_verdicts_make_and_unmake_findings(indexed):
    indexed.review(5, "vessel, type uncertain"), indexed.review([2, 3], "tug or fishing")
    found = indexed.findings()
    assert [hit.clip_id for hit in found.without_ais] == [5]
    assert [(d.disagreeing_clip_ids, d.reviewed_as) for d in found.disagreements] == [
        ([2, 3], ["tug or fishing"])
    ]
    indexed.review(5, "rain"), indexed.review(3, "cargo or tanker")
    assert (indexed.findings().without_ais, indexed.findings().disagreements) == ([], [])


def test_verdicts_teach_and_a_corrected_vessel_keeps_its_identity(indexed):
    for clip_id, label in {
        1: "cargo or tanker",
        2: "tug or fishing",
        3: "no ship",
        8: "orca",
    }.items():
        indexed.review(clip_id, label)
    with indexed._store.database.reading() as session:
        examples = archive_dataset(session, "").examples
    taught = {e.clip_id: [(s.name, s.vessel, s.speed_kn) for s in e.subjects] for e in examples}
    assert [taught[clip_id] for clip_id in (1, 2, 3, 8)] == [
        [("tanker", "257000001", 12)],
        [("work boat", "257000001", None)],
        [("no ship", None, None)],
        [("killer whale", None, None)],
    ]
    assert 7 not in taught


def test_a_verdict_that_makes_no_sense_is_refused(indexed):
    for clip_ids, labels, cause in [
        (1, [], "needs from 1"),
        (1, ["tug", "no ship"], "both a vessel"),
        ([1, 3], ["rain"], "neighbouring"),
        ([4, 5], ["rain"], "one recording"),
        (99, ["rain"], "no clip 99"),
    ]:
        with pytest.raises(HullsongError, match=cause):
            indexed.review(clip_ids, labels)
    assert indexed.reviews() == []


def test_a_review_keeps_its_words_span_and_band(indexed):
    review = indexed.review(2, [" Orca", "FERRY"], offset_s=41.5, duration_s=2, band_hz=(800, 3e3))
    assert (review.words, review.labels) == ([" Orca", "FERRY"], ["orca", "passenger"])
    assert (review.offset_s, review.duration_s, review.band_hz) == (41.5, 2, (800, 3000))
    assert indexed.reviews() == indexed.clip(2).reviews == [review]
    assert indexed.review(1, "rain", offset_s=10, duration_s=100).parts[0].duration_s == 100
    assert [len(indexed.clip(n).reviews) for n in (1, 2, 3, 4, 5)] == [1, 2, 1, 1, 0]


def test_reviews_of_parts_of_a_clip_add_to_what_is_known(indexed):
    indexed.review(1, "orca", offset_s=3, duration_s=2)
    indexed.review(1, "rain", band_hz=(2000, 4000))
    indexed.review(5, "tug", duration_s=4)
    (
        indexed.review(2, "no ship", duration_s=4),
        indexed.review(3, "vessel", present=False, duration_s=4),
    )
    assert [indexed.clip(n).labels for n in (1, 2, 3, 5)] == [
        ["orca", "rain", "cargo or tanker"],
        ["cargo or tanker"],
        ["cargo or tanker"],
        ["tug or fishing"],
    ]
    first = indexed.search("killer whale", clips=True).hits[0]
    assert (first.clip_id, first.matched_by) == (1, "review")
    assert [hit.clip_id for hit in indexed.findings().without_ais] == [5]


def test_an_absent_sound_is_ruled_out_until_someone_hears_it(indexed):
    def found(text):
        return sorted(hit.clip_id for hit in indexed.search(text, clips=True).hits)

    indexed.review(8, ["orca", "rain"])
    indexed.review([7, 8], "toothed whale", present=False)
    assert found("killer whale") == found("dolphins") == [1, 2, 3, 4, 5, 6, 9]
    assert (len(found("rain")), indexed.clip(8).labels, indexed.clip(7).labels) == (
        9,
        ["rain"],
        None,
    )
    indexed.review(7, "dolphin", duration_s=5)
    assert 7 in found("dolphins")
    indexed.review(9, "tanker", present=False), indexed.review(1, "tanker", present=False)
    assert (9 in found("tanker"), 9 in found("tug")) == (False, True)
    assert (indexed.clip(1).labels, indexed.clip(1).labelled_by) == (["uncertain"], "review")
    with indexed._store.database.reading() as session:
        taught = {example.clip_id for example in archive_dataset(session, "").examples}
    assert taught == {2, 3, 4, 5, 6, 7, 8}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"offset_s": 100, "duration_s": 30}, "within the file"),
        ({"duration_s": 0}, "within the file"),
        ({"offset_s": float("nan")}, "within the file"),
        ({"offset_s": 2, "duration_s": 3}, "misses the clips"),
        ({"band_hz": (900, 100)}, "low and then a high"),
        ({"band_hz": (0, 9000)}, "to 4000 Hz"),
        ({"present": False}, "cannot be absent"),
    ],
)
def test_a_span_or_a_band_that_makes_no_sense_is_refused(indexed, options, cause):
    with pytest.raises(HullsongError, match=cause):
        indexed.review(2, "no ship", **options)
    assert indexed.reviews() == []


def test_a_review_of_one_class_of_vessel_says_nothing_for_another(indexed):
    indexed.review(7, "ferry")
    indexed.review(8, "ferry", duration_s=5), indexed.review(8, "tanker", present=False)
    hits = indexed.search("tanker", clips=True).hits
    assert [hit.clip_id for hit in hits if hit.matched_by != "ais"] == [9]
    assert indexed.clip(8).labels == ["passenger"]


def test_an_absent_sound_is_ruled_out_beside_conditions_on_ais(indexed):
    indexed.review(1, "humpback whale", present=False)
    for text in ("humpback whale with a tanker", "humpback whale within 3 km of a ship"):
        hits = indexed.search(text, clips=True).hits
        assert sorted(hit.clip_id for hit in hits if hit.matched_by == "ais") == [2, 3, 4]


def test_a_review_speaks_for_no_more_than_was_heard_and_said(indexed):
    indexed.review([2, 3], "no ship", offset_s=45, duration_s=30)
    indexed.review(4, "cargo ship", present=False)  # AIS shows a tanker, which is of its class.
    assert [indexed.clip(n).labels for n in (2, 3, 4)] == [["cargo or tanker"]] * 3
    indexed.review(4, "cargo or tanker", present=False)
    assert indexed.clip(4).labels == ["uncertain"]


def ids_found(archive, text):
    return [hit.clip_id for hit in archive.search(text, clips=True).hits]


def test_a_review_is_not_reworded_and_is_found_by_its_words(indexed):
    for words in (
        *("fish grunts", "towed array", "navy sonar", "pilot whale", "sailfish", "fishing gear"),
        *("noise", "whales in the background", "diesel engine", "tanker with a singing propeller"),
    ):
        review = indexed.review(8, words.capitalize())
        assert (review.labels, indexed.clip(8).labels) == ([words], [words])
        first = indexed.search(words, clips=True).hits[0]
        assert (first.clip_id, first.matched_by) == (8, "review")
    indexed.review(8, "fish grunts")
    assert (ids_found(indexed, "fish")[0], 8 in ids_found(indexed, "fishing boat")) == (8, False)


def test_a_denial_keeps_its_words_and_rules_the_sound_out(indexed):
    assert indexed.review(7, "Not killer whale").labels == ["not killer whale"]
    indexed.review(8, "humpback, not orca"), indexed.review(9, "no toothed whales or rain")
    indexed.review(1, "not a tug"), indexed.review(2, "not a tanker")
    assert sorted(ids_found(indexed, "killer whale")) == [1, 2, 3, 4, 5, 6]
    assert (ids_found(indexed, "humpback song")[0], 9 in ids_found(indexed, "rain")) == (8, False)
    assert [indexed.clip(n).labels for n in (1, 2)] == [
        ["not a tug", "cargo or tanker"],
        ["not a tanker"],
    ]
    assert sorted(ids_found(indexed, "tanker")) == [1, 3, 4, 7, 9]
    indexed.review(7, "orca", duration_s=3)
    assert (ids_found(indexed, "killer whale")[0], indexed.clip(7).labels) == (7, ["orca"])
    with pytest.raises(HullsongError, match="name the sound alone"):
        indexed.review(7, "not orca", present=False)


def test_a_doubt_or_another_species_confirms_nothing(indexed):
    indexed.review(7, "killer whale?"), indexed.review(8, "false killer whale")
    assert {hit.matched_by for hit in indexed.search("killer whale").hits} == {"sound"}


def test_each_key_label_comes_first_whatever_ais_shows(indexed):
    for label in (*CLASSES, TYPE_UNCERTAIN):
        for clip_id in (3, 6, 9):
            review = indexed.review(clip_id, label)
            for text in (label, label if clip_id == 9 else f"{label} in March"):
                first = indexed.search(text, clips=True).hits[0]
                assert (first.clip_id, first.matched_by) == (clip_id, "review"), text
            indexed.undo_review(review.review_id)
    indexed.review(5, "tug")
    assert ids_found(indexed, "no ship") == [6]


def test_a_review_of_the_class_does_not_make_a_cargo_ship_of_a_tanker(indexed):
    indexed.review(1, "cargo or tanker"), indexed.review(7, "tanker")
    indexed.review(8, "cargo or tanker"), indexed.review(9, "freighter")
    assert ids_found(indexed, "cargo ship") == [8, 9]
    assert ids_found(indexed, "tanker")[:3] == [1, 7, 8]
