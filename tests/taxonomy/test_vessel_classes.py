import pytest

from hullsong.taxonomy.sounds import NAMES, paper_class_of, vessel_class_of
from hullsong.taxonomy.vessels import CLASSES, SHIP_CLASSES, SOUND_NAME_BY_CLASS, TYPES


def test_the_classes_keep_the_order_of_stored_classifiers():
    assert CLASSES == ("tug or fishing", "small craft", "passenger", "cargo or tanker", "no ship")


@pytest.mark.parametrize("label", SHIP_CLASSES)
def test_a_class_is_found_again_from_its_sound_name(label):
    assert vessel_class_of(SOUND_NAME_BY_CLASS[label]) == label


@pytest.mark.parametrize("name", sorted(TYPES.keys() & NAMES.keys()))
def test_the_tree_of_sounds_puts_a_vessel_type_in_the_class_that_ais_gives_it(name):
    assert paper_class_of(name) == SOUND_NAME_BY_CLASS.get(TYPES[name].label)
