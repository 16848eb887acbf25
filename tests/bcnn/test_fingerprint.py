"""Archives know a classifier by its fingerprint, so a stored classifier's must never change."""

import json
import shutil

import pytest
from pydantic import create_model

from hullsong import HullsongError
from hullsong.bcnn.card import Calibration, Card, Trunk
from hullsong.bcnn.catalogue import Classifiers, StoredClassifier
from hullsong.bcnn.outputs import Outputs
from hullsong.bcnn.settings import Training

STARTER_FINGERPRINT = "f8c9a642fbdaa4537c84a0abf2293f796df74e2733ae299c30c6036caecc01a6"
PARTS = {"settings": Training, "outputs": Outputs, "trunk": Trunk, "calibration": Calibration}


@pytest.fixture
def stored(tmp_path):
    shutil.copytree(Classifiers().find("bcnn-starter-1").folder, tmp_path / "copy")
    return StoredClassifier("copy", tmp_path / "copy")


def edit_card(stored, **parts):
    card = json.loads((path := stored.folder / "card.json").read_text())
    for name, changes in parts.items():
        card[name] = card[name] | changes if isinstance(changes, dict) else changes
    path.write_text(json.dumps(card))


def test_the_starter_keeps_its_released_fingerprint():
    assert Classifiers().find("bcnn-starter-1").fingerprint == STARTER_FINGERPRINT


def test_a_card_with_nulls_tiny_numbers_and_accents_keeps_its_released_fingerprint(stored):
    edit_card(
        stored,
        settings={"network": "resnet8", "head": None, "learning_rate": 1e-7, "width": 1},
        trunk=None,
        outputs={"classes": ['bøye "2"', *stored.card.outputs.classes[1:]]},
        calibration={"type_from": 1e-5},
    )
    assert stored.fingerprint == "fdf4a5b8a1b2348e39d54207d85349266e25e8fc31ff8dc37eb8d37e996cf1ae"


@pytest.mark.parametrize("part", PARTS)
def test_a_new_option_changes_the_fingerprint_only_once_it_is_used(stored, monkeypatch, part):
    later_part = create_model("LaterPart", __base__=PARTS[part], smoothing=(float, 0.5))
    later_card = create_model("LaterCard", __base__=Card, **{part: (later_part, ...)})
    monkeypatch.setattr("hullsong.bcnn.catalogue.Card", later_card)
    assert getattr(stored.card, part).smoothing == 0.5
    assert stored.fingerprint == STARTER_FINGERPRINT
    edit_card(stored, **{part: {"smoothing": 0.5}})
    assert stored.fingerprint == STARTER_FINGERPRINT
    edit_card(stored, **{part: {"smoothing": 0.75}})
    assert stored.fingerprint != STARTER_FINGERPRINT


def test_the_fingerprint_follows_the_calibration_and_not_the_description(stored):
    edit_card(stored, data="other words")
    assert stored.fingerprint == STARTER_FINGERPRINT
    edit_card(stored, calibration={"review_above": 0.1})
    assert stored.fingerprint != STARTER_FINGERPRINT


def test_a_card_with_an_unknown_option_asks_for_an_upgrade(stored):
    edit_card(stored, settings={"smoothing": 0.5})
    with pytest.raises(HullsongError, match="newer Hullsong: upgrade"):
        stored.load()
    edit_card(stored, settings={"samples": "many"})
    with pytest.raises(HullsongError, match="damaged"):
        stored.load()
