"""The names of underwater sounds, in a tree from broad to narrow."""

import re
import tomllib
from dataclasses import dataclass
from pathlib import Path

from hullsong.taxonomy.vessels import (
    OTHER_VESSEL,
    SHIP_CLASSES,
    TYPES,
    VESSEL_CLASSES,
    type_from_text,
)

VESSEL = "vessel"
_WHALE = "whale"
_CLASS_BY_SOUND_NAME = {each.sound_name: each.label for each in VESSEL_CLASSES}


@dataclass(frozen=True)
class SoundName:
    phrases: list[str]
    parent: str | None = None
    spelling: str | None = None


NAMES = {
    name: SoundName(**entry)
    for name, entry in tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8")).items()
}


def name_for(label: str) -> str | None:
    """Return the sound name that a data set's label stands for, or None if it is unknown."""
    if label.lower() in NAMES:
        return label.lower()
    squashed = re.sub(r"[\W_]", "", label.lower())
    spelled = (name for name, n in NAMES.items() if n.spelling and re.search(n.spelling, squashed))
    vessel_type = type_from_text(label)
    return next(spelled, vessel_type if vessel_type in NAMES and "whale" not in squashed else None)


def lineage(name: str) -> list[str]:
    """Return the name and then each broader one, such as minke whale, baleen whale, whale."""
    if name not in NAMES:
        return [name, VESSEL] if name in TYPES else [name]
    parent = NAMES[name].parent
    return [name, *(lineage(parent) if parent else ())]


def kind_of(name: str) -> str:
    """Return the broadest name above this one, short of "whale", which covers unlike sounds."""
    return [name, *(each for each in lineage(name) if each != _WHALE)][-1]


def phrases_for(name: str) -> list[str]:
    if name in NAMES:
        return NAMES[name].phrases
    return [TYPES[name].noun if name in TYPES else name.replace("_", " ")]


def paper_class_of(name: str) -> str | None:
    """Return the sound name of the vessel class that holds this sound, such as "large ship"."""
    return next((each for each in lineage(name) if each in _CLASS_BY_SOUND_NAME), None)


def vessel_class_of(name: str) -> str | None:
    """Return the vessel class that labels a clip with this sound, or None if it is no vessel."""
    if name in TYPES:
        return TYPES[name].label
    if VESSEL not in lineage(name):
        return name if name in SHIP_CLASSES else None
    paper = paper_class_of(name)
    return _CLASS_BY_SOUND_NAME[paper] if paper else OTHER_VESSEL
