"""What underwater sounds are called, and which is a case of which."""

import re
import tomllib
from dataclasses import dataclass
from pathlib import Path

from hullsong.taxonomy.vessels import CLASSES, NO_SHIP, OTHER_VESSEL, TYPES, type_from_text

VESSEL = "vessel"
_WHALE = "whale"
# In the order of ais.vessels.CLASSES.
PAPER_CLASSES = ("work boat", "small boat", "passenger", "large ship", NO_SHIP)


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
    """The entry that a data set's label means, if there is one."""
    if label.lower() in NAMES:
        return label.lower()
    squashed = re.sub(r"[\W_]", "", label.lower())
    spelled = (name for name, n in NAMES.items() if n.spelling and re.search(n.spelling, squashed))
    vessel_type = type_from_text(label)
    return next(spelled, vessel_type if vessel_type in NAMES and "whale" not in squashed else None)


def lineage(name: str) -> list[str]:
    """The name, then each broader one."""
    if name not in NAMES:
        return [name, VESSEL] if name in TYPES else [name]
    parent = NAMES[name].parent
    return [name, *(lineage(parent) if parent else ())]


def kind_of(name: str) -> str:
    """The broadest name that is still one kind of sound."""
    return [name, *(each for each in lineage(name) if each != _WHALE)][-1]


def phrases_for(name: str) -> list[str]:
    if name in NAMES:
        return NAMES[name].phrases
    return [TYPES[name].noun if name in TYPES else name.replace("_", " ")]


def paper_class_of(name: str) -> str | None:
    """Which of the five vessel classes a name falls in, under the name that it has here."""
    return next((each for each in lineage(name) if each in PAPER_CLASSES), None)


def vessel_class_of(name: str) -> str | None:
    """The class that a clip with this sound is labelled with. None if it is no vessel."""
    if name in TYPES:
        return TYPES[name].label
    if VESSEL not in lineage(name):
        return name if name in CLASSES[:-1] else None
    paper = paper_class_of(name)
    return CLASSES[PAPER_CLASSES.index(paper)] if paper else OTHER_VESSEL
