import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

from hullsong import Archive, HullsongError, Tuning
from hullsong.audio.sound import Sound
from hullsong.clapp.adapter import merged
from hullsong.clapp.backbones.base import run_steps
from hullsong.clapp.catalogue import Catalogue
from hullsong.clapp.matching import MEASURED
from hullsong.clapp.training.lora import attached_lora, lora_parameters
from hullsong.datasets.readers.layouts import read_listing
from hullsong.datasets.splits import sources_of
from tests.making import noise, tone, write

QUICK = Tuning(steps=48, batch_size=12, learning_rate=0.01, views=2)
PITCHES_HZ = {"tanker": 200, "tug": 900, "rain": 2500}


def write_set(folder, vessels=8):
    rows = ["path,label,vessel,speed_kn"]
    for label, hz in PITCHES_HZ.items():
        for number in range(vessels):
            name, is_ship = f"{folder.name}-{label}-{number}", label != "rain"
            write(folder / f"{name}.wav", tone(2, hz + 9 * number) + noise(2, hz + number))
            rows.append(f"{name}.wav,{label},{name * is_ship},{str(4 + 2 * number) * is_ship}")
    (folder / "manifest.csv").write_text("\n".join(rows))
    return folder


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    # The folder names the vessels, and their names decide the split.
    return write_set(tmp_path_factory.mktemp("set") / "pitches")


def check_lora(backbone):
    """A fresh adapter equals the base; each gets a gradient; the backbone never changes."""
    sound = Sound(noise(3).astype(np.float32), 8000)

    def outputs():
        heard = run_steps(backbone.audio_steps, backbone.front_end(sound))
        return torch.cat([heard, backbone.encode_text(["a tug", "heavy rain at sea"])])

    base, weights = outputs(), {name: w.clone() for name, w in backbone.state_dict().items()}
    with attached_lora(backbone, backbone.audio_steps + backbone.text_steps, rank=2) as layers:
        torch.testing.assert_close(outputs(), base)
        factors = lora_parameters(layers)
        optimiser = torch.optim.Adam(backbone.parameters(), 0.003)
        for _ in range(2):
            optimiser.zero_grad()
            outputs().square().mean().backward()
            optimiser.step()
        assert [name for name, factor in factors.items() if not factor.grad.any()] == []
        tuned = outputs().detach()
    assert {name.split(".")[0] for name in factors} == {"audio", "text"}
    torch.testing.assert_close(backbone.state_dict(), weights, rtol=0, atol=0)
    assert not torch.allclose(tuned, base, atol=1e-3)
    with merged(backbone, {name: factor.detach() for name, factor in factors.items()}):
        torch.testing.assert_close(outputs(), tuned, rtol=1e-3, atol=1e-3)
    torch.testing.assert_close(outputs(), base)


@pytest.mark.parametrize("name", ["tiny", "clap-mosaic"])
def test_lora_adapts_every_block_and_leaves_the_backbone_alone(name):
    check_lora(Catalogue().find(name).load())


def test_tuning_teaches_words_and_the_archive_switches_only_when_asked(archive, dataset):
    archive.index(dataset, model="tiny")
    report = archive.train_clapp(dataset, tuning=QUICK)
    rows = report.evaluation.tables[0].rows
    assert rows["tuned-1"]["class mAP"].value > 0.95 > rows["tiny, untuned"]["class mAP"].value
    assert [model.name for model in archive.models().models if model.in_use] == ["tiny"]
    assert archive.index(model="tuned-1").embedded_clips == 24
    for label in PITCHES_HZ:
        assert all(
            f"-{label}-" in hit.path for hit in archive.search(label, top=8, by_sound=True).hits
        )
    # Three validation clips cannot fix where the chance is a half, but they bring it nearer.
    hits = archive.search("rain", top=24, by_sound=True).hits
    is_rain = np.array(["-rain-" in hit.path for hit in hits])
    own = np.array([hit.match_probability for hit in hits])
    inherited = MEASURED["starter-1"].probability([hit.score for hit in hits])
    assert np.square(own - is_rain).mean() < 0.8 * np.square(inherited - is_rain).mean()
    assert archive.index(model="tiny").embedded_clips == 0


def test_a_model_tuned_from_another_stands_alone_and_is_tested_on_what_neither_saw(
    archive, dataset
):
    archive.train_clapp(dataset, name="first", backbone="tiny", tuning=QUICK)
    again = QUICK.model_copy(update={"seed": 5, "steps": 1, "learning_rate": 1e-9})
    rows = (
        archive.train_clapp(dataset, name="second", base="first", tuning=again)
        .evaluation.tables[0]
        .rows
    )
    assert rows["second"] == rows["first"]
    cards = [
        json.loads((archive.folder / "models" / name / "card.json").read_text())
        for name in ("first", "second")
    ]
    assert cards[0]["learned_from"] == cards[1]["learned_from"]
    path, labels = dataset / f"{dataset.name}-tug-0.wav", ["tug", "ferry", "boat"]
    (expected,) = archive.classify(path, labels, model="first").results
    (archive.folder / "models" / "first").rename(archive.folder / "gone")
    (found,) = archive.classify(path, labels, model="second").results
    assert found.probabilities == pytest.approx(expected.probabilities, abs=1e-4)


def stop_at(stage, done):
    def stop(progress):
        if progress.stage == stage and progress.done >= done:
            raise KeyboardInterrupt

    return stop


def test_a_stopped_run_goes_on_to_the_same_weights(archive, dataset, tmp_path):
    archive.index(dataset, model="tiny")
    with pytest.raises(KeyboardInterrupt):
        archive.train_clapp(dataset, tuning=QUICK, on_progress=stop_at("Tuning", 10))
    assert (archive.status().model, list(archive.folder.glob("models/*"))) == ("tiny", [])
    reports = []
    archive.train_clapp(dataset, tuning=QUICK, on_progress=reports.append)
    assert min(report.done for report in reports if report.stage == "Tuning") == 9
    Archive(tmp_path / "unbroken").train_clapp(dataset, backbone="tiny", tuning=QUICK)
    weights = [
        (folder / "models/tuned-1/adapter.safetensors").read_bytes()
        for folder in (archive.folder, tmp_path / "unbroken")
    ]
    assert weights[0] == weights[1]


def test_a_copy_of_a_data_set_trains_the_same_weights(archive, dataset, tmp_path):
    copy = shutil.copytree(dataset, tmp_path / "copy", copy_function=shutil.copy)
    short = QUICK.model_copy(update={"steps": 4})
    for name, folder in (("first", dataset), ("second", copy)):
        archive.train_clapp(folder, name=name, backbone="tiny", tuning=short)
    first, second = sorted(archive.folder.glob("models/*/adapter.safetensors"))
    assert first.read_bytes() == second.read_bytes()


def test_training_stops_early_when_validation_stops_improving(archive, dataset, monkeypatch):
    falling = iter(np.linspace(1, 0, 50))
    monkeypatch.setattr("hullsong.clapp.training.loop._validate", lambda *_: next(falling))
    reports = []
    assert (
        archive.train_clapp(
            dataset, backbone="tiny", tuning=QUICK, on_progress=reports.append
        ).steps_kept
        == 3
    )
    assert max(report.done for report in reports if report.stage == "Tuning") == 20


def test_a_switch_that_is_stopped_or_lacks_a_recording_leaves_the_old_model(
    archive, dataset, audio
):
    paths = [write(audio / f"{seed}.wav", noise(5, seed)) for seed in range(3)]
    archive.index(audio, model="tiny")
    before = archive.search("rain")
    # A model with a trunk of its own needs the audio.
    archive.train_clapp(dataset, tuning=QUICK.model_copy(update={"audio_blocks": 1}))
    with pytest.raises(KeyboardInterrupt):
        archive.index(model="tuned-1", on_progress=stop_at("Embedding again", 10))
    away = paths[2].rename(audio / "away")
    with pytest.raises(HullsongError, match="stays on the model tiny"):
        archive.index(model="tuned-1")
    assert archive.search("rain") == before
    away.rename(paths[2])
    assert archive.index(model="tuned-1").embedded_clips == 2
    assert archive.search("rain") != before


def test_an_archives_ais_is_enough_to_tune_on(harbour, harbour_at, run):
    run(
        "index",
        harbour / "audio",
        "--ais",
        harbour / "ais.nmea",
        "--at",
        "{},{}".format(*harbour_at),
        "--model",
        "tiny",
    )
    report = run(
        "train", "clapp", "--steps", 8, "--views", 1, "--losses", "id,sdm", "--use", "--json"
    ).json
    assert report["evaluation"]["simulated"]
    assert "speed mAP" in report["evaluation"]["tables"][0]["rows"]["tuned-1"]
    assert "* tuned-1" in run("models").out


def test_evaluate_runs_every_protocol_beside_its_baselines(run, dataset, tmp_path):
    other = write_set(tmp_path / "other", vessels=3)
    protocols = ["--ablate", "--one-percent", "--cross-domain", other, "--steps", 2, "--views", 1]
    result = run("evaluate", "--dataset", dataset, "--model", "tiny", *protocols, "--json").json
    baselines = ["tiny, untuned", "linear probe on tiny", "linear probe on mean log-mel", "chance"]
    assert [list(table["rows"])[-4:] for table in result["tables"]] == [baselines] * 5
    assert [len(table["rows"]) - 4 for table in result["tables"]] == [0, 1, 1, 8, 7]
    first = result["tables"][0]["rows"]
    assert first["linear probe on mean log-mel"]["accuracy"]["value"] == 1
    assert first["chance"]["accuracy"]["value"] == pytest.approx(1 / 3, abs=0.05)
    assert len(list(Path(result["report"]).parent.glob("*.png"))) == 5


def test_a_leaking_split_is_marked_in_the_report(archive, dataset):
    archive.train_clapp(dataset, backbone="tiny", tuning=QUICK)
    evaluation = archive.evaluate(dataset, model="tuned-1", split="clip", allow_leaks=True)
    assert "THIS SPLIT LEAKS" in Path(evaluation.report).read_text()


def test_mistakes_are_refused_before_training(archive, dataset, tmp_path):
    archive.train_clapp(dataset, name="mine", backbone="tiny", tuning=QUICK)
    card = archive.folder / "models" / "mine" / "card.json"
    card.write_text(card.read_text().replace("tiny random towers 1", "other towers"))
    (tmp_path / "m.csv").write_text("path,label\nnowhere.wav,tug\n")
    for options, cause in [
        ({"dataset": dataset, "name": "mine"}, "is taken"),
        ({"dataset": dataset, "name": "../out"}, "cannot name a model"),
        ({"dataset": dataset, "base": "mine", "backbone": "clap"}, "for the backbone tiny"),
        ({"dataset": dataset, "base": "mine"}, "another backbone"),
        ({"dataset": tmp_path / "m.csv"}, "missing"),
        ({"dataset": write_set(tmp_path / "few", vessels=1)}, "too few vessels"),
        ({}, "is empty"),
    ]:
        with pytest.raises(HullsongError, match=cause):
            archive.train_clapp(**options, on_progress=stop_at("Tuning", 0))


def test_a_missing_recording_is_left_out_of_training(archive, tmp_path):
    folder = write_set(tmp_path / "set")
    archive.index(dataset=folder, model="tiny")
    (folder / "set-tug-0.wav").unlink()
    assert "set-tug-0.wav is missing" in archive.train_clapp(tuning=QUICK).evaluation.warnings[0]


def test_a_model_that_has_learned_a_whole_set_is_not_tested_on_it(archive, dataset):
    archive.train_clapp(dataset, name="knows", backbone="tiny", tuning=QUICK)
    card = archive.folder / "models" / "knows" / "card.json"
    sources = sources_of(read_listing(dataset).to_dataset().examples)
    card.write_text(json.dumps(json.loads(card.read_text()) | {"learned_from": sorted(sources)}))
    archive.index(dataset, model="knows")
    evaluation = archive.evaluate(dataset, tuning=QUICK)
    assert "tuned afresh" in evaluation.warnings[0]
    assert "knows" not in evaluation.tables[0].rows
