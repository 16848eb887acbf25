"""A classifier that a user trains on vessels and empty sea, with the real audio tower."""

from copy import deepcopy

import pytest
import torch

from hullsong import Archive, Training
from hullsong.bcnn.catalogue import Classifiers
from hullsong.bcnn.layers import Flipout
from hullsong.bcnn.networks import build_network
from hullsong.bcnn.training import rehearsal
from tests.index.search.test_chances import write_clear
from tests.making import noise, tone, write

SETTINGS = Training(variant="flipout", steps=150, batch_size=24, samples=10)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """Only the vessels have tones, so the data alone teach that whatever is tonal is a vessel."""
    folder, rows = tmp_path_factory.mktemp("tones"), ["path,label,vessel"]
    for at, (label, hz) in enumerate({"tanker": 150, "tug": 400, "no ship": 0}.items()):
        for number in range(8):
            samples = noise(6, 10 * at + number) + tone(6, hz * (1 + number / 20)) / 3
            write(folder / f"{label}{number}.wav", samples)
            rows.append(f"{label}{number}.wav,{label},{f'{label}{number}' * (hz > 0)}")
    (folder / "manifest.csv").write_text("\n".join(rows))
    with (
        Archive(tmp_path_factory.mktemp("trained")) as archive,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setattr(rehearsal, "_SCENES_A_SOURCE", 1)
        archive.index(folder / "tug0.wav")
        archive.train_bcnn(folder, name="mine", training=SETTINGS)
        archive.index(classifier="mine")
        yield archive


def test_a_whale_is_still_no_ship_and_still_a_mammal(trained, tmp_path):
    paths = (
        write_clear(tmp_path, "humpback whale"),
        write(tmp_path / "a.wav", noise(6, 99) + tone(6, 160) / 3),
    )
    whale, tanker = (each.prediction for each in trained.classify(paths).results)
    assert whale.vessel_probability < 0.5 < tanker.vessel_probability
    assert whale.groups == ["mammal"]


def test_every_layers_scales_are_learned(trained):
    def scales(network):
        return [each.scale.mean().item() for each in network.modules() if isinstance(each, Flipout)]

    mine = Classifiers(trained.folder / "classifiers").find("mine").load()
    fresh = build_network(mine.card.settings, 3, mine.card.trunk.size)
    learned = deepcopy(fresh)
    learned.load_state_dict(
        {name: torch.tensor(w) for name, w in mine.weights.items()}, strict=False
    )
    assert len(scales(fresh)) == 8
    for before, after in zip(scales(fresh), scales(learned), strict=True):
        assert abs(after / before - 1) > 0.2
