"""Training, labelling and searching, with made-up vessels whose classes differ in pitch."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from hullsong import Archive, Conditions, HullsongError, Training
from hullsong.bcnn.classes import plan_classes
from hullsong.datasets.examples import Example, Subject, recording_name
from tests.building import built_once
from tests.making import HERE, noise, read_table, tone, voyage, write, write_ais
from tests.training.test_tuning import stop_at

QUICK = Training(steps=60, batch_size=12, learning_rate=0.004, samples=10)
PITCHES_HZ = {"tanker": 90, "tug": 600, "rain": None}
CLASSES = ["tug or fishing", "cargo or tanker", "no ship"]


def made_up(label, seed, seconds=6):
    hz = PITCHES_HZ[label]
    return noise(seconds, seed) + (tone(seconds, hz * (1 + seed % 20 / 300)) / 5 if hz else 0)


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("pitches"), ["path,label,vessel,start"]
    for at, label in enumerate(PITCHES_HZ):
        for number in range(26):
            write(folder / f"{label}{number}.wav", made_up(label, 100 * at + number))
            start = f"2024-{1 + 6 * (number % 2):02}-{1 + number:02}"
            rows.append(f"{label}{number}.wav,{label},{f'{label}{number}' * (at < 2)},{start}")
    write(folder / "ferry.wav", tone(6, 1500))
    (folder / "manifest.csv").write_text("\n".join([*rows, "ferry.wav,ferry,LONELY,2024-01-01"]))
    return folder


@pytest.fixture(scope="module")
def trained(dataset, tmp_path_factory):
    """A classifier's folder, the report on it, and the progress on the way."""
    with Archive(tmp_path_factory.mktemp("trained")) as archive:
        archive.index(dataset / "tug0.wav", model="tiny")
        progress = []
        report = archive.train_bcnn(dataset, training=QUICK, on_progress=progress.append)
        return archive.folder / "classifiers" / report.model, report, progress


@pytest.fixture
def equipped(archive, trained):
    shutil.copytree(trained[0], archive.folder / "classifiers" / "mine")
    return archive


@pytest.fixture
@built_once
def harbour_day(archive, equipped, audio, tmp_path):
    """Three files of 3 minutes: an honest tanker, a "tanker" that is a tug, and a tug unseen."""
    for seed, (hour, label) in enumerate([(12, "tanker"), (14, "tug"), (16, "tug")], 500):
        write(audio / f"rec_20240301_{hour}0000.wav", made_up(label, seed, 180))
    write(audio / "rec_20240301_170000.wav", made_up("rain", 600, 60))
    log = write_ais(
        tmp_path / "ais.csv",
        voyage(257000001, 1, name="HONEST"),
        voyage(257000002, 121, name="DISGUISED"),
        voyage(257000009, 0, abeam_km=20, speed_kn=0, minutes=(-10, 330)),
    )
    equipped.index(audio, ais=log, at=HERE, model="tiny", classifier="mine")
    return equipped


def names_of(hits):
    return [Path(hit.path).stem[-6:-4] for hit in hits]


def test_training_reports_every_metric_and_curve_beside_the_baseline(trained):
    _, report, _ = trained
    table, curves = report.evaluation.tables[0], report.evaluation.curves
    assert list(table.rows) == ["bcnn-1", "linear probe on mean log-mel"]
    assert table.rows["bcnn-1"]["weighted F1"].value > 0.9
    assert {"Hamming loss", "instance recall", "calibration error"} < set(table.rows["bcnn-1"])
    assert [each.title for each in curves] == ["Reliability", "Retention", "Number of samples"]
    assert len(list(Path(report.evaluation.report).parent.glob("*.png"))) == 4


def test_a_class_with_too_few_vessels_is_named_before_training(trained):
    folder, _, progress = trained
    assert "passenger (1)" in progress[0].warning
    assert json.loads((folder / "card.json").read_text())["outputs"]["classes"] == CLASSES


def test_every_clip_gets_the_same_answer_each_time_and_in_classify(equipped, audio, tmp_path):
    path = write(audio / "a.wav", made_up("tug", 900, 30))
    write(audio / "b.wav", made_up("rain", 901, 30), made_up("tug", 900, 30))
    equipped.index(audio, model="tiny", classifier="mine")
    first, rain, again = (equipped.clip(clip_id) for clip_id in (1, 2, 3))
    assert (first.labels, first.labelled_by, rain.labels) == (
        CLASSES[:1],
        "classifier",
        CLASSES[2:],
    )
    assert first.prediction == again.prediction == equipped.classify(path).results[0].prediction
    assert rain.vessel_probability < 0.5 < first.vessel_probability
    faint = write(tmp_path / "faint.wav", noise(30, 902) + tone(30, 600) / 100)
    unsure = equipped.classify(faint).results[0].prediction
    assert 0 < unsure.model_uncertainty < unsure.uncertainty
    equipped.export(tmp_path / "clips.csv")
    row = read_table(tmp_path / "clips.csv")[0]
    assert (row["heard_as"], float(row["uncertainty"])) == (CLASSES[0], first.uncertainty)


def test_bad_audio_is_flagged_and_never_a_confident_guess(equipped, audio):
    ship = made_up("tug", 900, 30)
    write(audio / "a.wav", np.zeros(80_000))
    write(audio / "b.wav", (ship * 30).clip(-1, 1))
    write(audio / "c.wav", ship[:8000])
    write(audio / "d.wav", ship[::4], rate_hz=2000)
    equipped.index(audio, model="tiny", classifier="mine")
    answers = [equipped.clip(clip_id).prediction for clip_id in range(1, 5)]
    assert [each.flags for each in answers] == [
        ["silent"],
        ["clipped"],
        ["short"],
        ["low sample rate"],
    ]
    for each in answers:
        assert (each.labels, each.needs_review) == (["uncertain"], True)
        assert 0.3 <= each.vessel_probability <= 0.7
        assert max(each.probabilities.values()) <= 0.7 < each.uncertainty


def test_a_new_classifier_relabels_without_embedding_and_switches_when_whole(
    harbour_day, dataset, monkeypatch
):
    before = harbour_day.clip(1)
    harbour_day.train_bcnn(dataset, name="next", training=QUICK.model_copy(update={"steps": 2}))
    monkeypatch.setattr("hullsong.clapp.encoder.Encoder.encode_audio", None)
    with pytest.raises(KeyboardInterrupt):
        harbour_day.index(classifier="next", on_progress=stop_at("Labelling", 200))
    assert (harbour_day.status().classifier, harbour_day.clip(1)) == ("mine", before)
    report = harbour_day.index(classifier="next")
    assert (report.classifier, report.embedded_clips, report.classified_clips) == ("next", 0, 14)
    assert harbour_day.clip(1).probabilities != before.probabilities
    assert harbour_day.index(classifier="none").classifier is None
    assert harbour_day.clip(1).prediction is None


def test_findings_are_the_vessel_without_ais_and_the_one_in_disguise(harbour_day, run):
    found = harbour_day.findings()
    assert names_of(found.without_ais) == ["16"]
    assert [(d.name, d.label, d.heard_as) for d in found.disagreements] == [
        ("DISGUISED", "cargo or tanker", "tug or fishing")
    ]
    assert names_of(harbour_day.search("vessels heard without AIS").hits) == ["16"]
    assert set(names_of(harbour_day.search("tankers that disagree with AIS").hits)) == {"14"}
    assert "Declared tanker, heard as tug or fishing" in run("findings").out


def test_search_filters_and_sorts_by_the_classifiers_answer(harbour_day, run):
    assert set(names_of(harbour_day.search("heard as a tug").hits)) == {"14", "16"}
    quiet = harbour_day.search(where=Conditions(max_vessel_probability=0.5))
    assert names_of(quiet.hits) == ["17"]
    for words in ([], ["rain"]):
        hits = run("search", *words, "--sort", "least-sure", "--clips", "--top", 50, "--json").json
        uncertainties = [hit["uncertainty"] for hit in hits["hits"]]
        assert (len(uncertainties), uncertainties) == (20, sorted(uncertainties, reverse=True))
    assert "has no class" in harbour_day.search(where=Conditions(heard_as=["orca"])).warnings[1]


def test_a_stopped_training_goes_on_to_the_same_weights(archive, dataset, trained):
    archive.index(dataset / "tug0.wav", model="tiny")
    with pytest.raises(KeyboardInterrupt):
        archive.train_bcnn(dataset, training=QUICK, on_progress=stop_at("Training", 20))
    progress = []
    archive.train_bcnn(dataset, training=QUICK, on_progress=progress.append)
    assert min(each.done for each in progress if each.stage == "Training") == 18
    weights = (archive.folder / "classifiers/bcnn-1/weights.safetensors").read_bytes()
    assert weights == (trained[0] / "weights.safetensors").read_bytes()


def test_the_papers_form_trains_on_the_users_own_classes(run, dataset):
    paper = ["--network", "custom", "--variant", "flipout", "--head", "multi-class"]
    small = ["--width", 0.25, "--time-pooling", 32, "--steps", 2, "--batch-size", 4, "--samples", 2]
    run("index", dataset / "tug0.wav", "--model", "tiny")
    outcome = run(
        "train", "bcnn", "--dataset", dataset, "--classes", "own", *paper, *small, "--use"
    )
    assert outcome.code == 0, outcome.err
    assert "* bcnn-1" in run("models").out
    p = run("classify", dataset / "tug1.wav", "--json").json["results"][0]["prediction"]
    assert list(p["probabilities"]) == ["rain", "tanker", "tug"]
    assert p["vessel_probability"] + p["probabilities"]["rain"] == pytest.approx(1, abs=1e-3)


def test_an_archives_ais_is_enough_to_train_on(harbour, harbour_at, archive):
    archive.index(harbour / "audio", ais=harbour / "ais.nmea", at=harbour_at, model="tiny")
    report = archive.train_bcnn(training=QUICK.model_copy(update={"steps": 2}))
    assert report.evaluation.simulated
    assert 'say "vessel, type uncertain"' in " ".join(report.evaluation.warnings)


def test_evaluate_scores_unseen_vessels_and_crosses_the_seasons(equipped, dataset):
    evaluation = equipped.evaluate(dataset, only="bcnn", classifier="mine", seasons=True)
    plain, crossed = evaluation.tables
    assert (evaluation.leaks, next(iter(plain.rows))) == (0, "mine")
    seasons = ["December to February", "June to August"]
    assert list(crossed.rows) == [f"trained on {each}" for each in [*seasons, "every season"]]
    assert all(list(row) == seasons for row in crossed.rows.values())


def test_mistakes_are_refused_and_change_nothing(equipped, dataset, tmp_path):
    (tmp_path / "m.csv").write_text(f"path,label\n{dataset}/tug0.wav,tug\n{dataset}/rain0.wav,rain")
    with pytest.raises(HullsongError, match=r"fewer than 3 .*tug or fishing \(1\)"):
        equipped.train_bcnn(tmp_path / "m.csv")
    with pytest.raises(HullsongError, match="is taken"):
        equipped.train_bcnn(dataset, name="mine")
    with pytest.raises(HullsongError, match="no classifier 'yours'"):
        equipped.index(dataset, model="tiny", classifier="yours")
    (equipped.folder / "classifiers/mine/weights.safetensors").write_bytes(b"cut")
    with pytest.raises(HullsongError, match="missing or damaged"):
        equipped.index(dataset, model="tiny", classifier="mine")
    assert equipped.status().clips == 0


def examples_of(**counts):
    return [
        Example(f"{label}{n}", None, (Subject.called(label.replace("_", " ")),), f"{label}{n}")
        for label, count in counts.items()
        for n in range(count)
    ]


def test_a_rare_animal_is_not_taught_as_a_vessel_and_plain_ships_are_a_class():
    own = plan_classes(examples_of(tanker=3, no_ship=3, orca=2), Training(classes="own"))
    assert {label for e in own.examples for label in e.labels} == {"tanker", "no ship"}
    plain = plan_classes(examples_of(ship=3, no_ship=3), Training())
    assert plain.outputs.classes == ["vessel", "no ship"]


def test_own_vessel_classes_answer_to_the_usual_words(harbour_day, dataset):
    harbour_day.train_bcnn(dataset, training=QUICK.model_copy(update={"classes": "own"}))
    harbour_day.index(classifier="bcnn-1")
    assert set(names_of(harbour_day.search("heard as tugboats").hits)) == {"14", "16"}
    assert [each.heard_as for each in harbour_day.findings().disagreements] == ["tug"]


def test_files_that_were_learned_are_known_again_without_their_vessels(trained, dataset):
    learned = json.loads((trained[0] / "card.json").read_text())["learned_from"]
    vessel = next(each for each in learned if each.startswith("vessel TUG"))
    assert f"recording {recording_name(dataset / f'{vessel[7:].lower()}.wav')}" in learned


def test_a_mostly_clipped_file_is_flagged_by_classify(equipped, audio):
    path = write(audio / "a.wav", (30 * made_up("tug", 1, 60)).clip(-1, 1), made_up("rain", 2))
    answer = equipped.classify(path, model="tiny", classifier="mine").results[0].prediction
    assert answer.flags == ["clipped"]


def test_an_unplugged_drive_or_a_lost_classifier_hides_nothing(harbour_day, audio):
    harbour_day.index(classifier="none")
    unsorted, by_doubt = (harbour_day.search("tankers", sort=sort) for sort in (None, "surest"))
    assert (len(by_doubt.hits), "no classifier" in by_doubt.warnings[0]) == (
        len(unsorted.hits),
        True,
    )
    write(audio / "new.wav", noise(6))
    harbour_day.index(audio)
    (audio / "new.wav").unlink()
    with pytest.raises(HullsongError, match="stays on the classifier none"):
        harbour_day.index(classifier="mine")
    harbour_day.index(classifier="mine", prune=True)
    shutil.rmtree(harbour_day.folder / "classifiers")
    assert names_of(harbour_day.findings().without_ais) == ["16"]
