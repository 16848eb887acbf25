"""The names of underwater sounds, in a tree from broad to narrow."""

import re
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from hullsong.taxonomy.vessels import (
    OTHER_VESSEL,
    SHIP_CLASSES,
    TYPES,
    VESSEL_CLASSES,
    type_from_text,
)
from hullsong.taxonomy.wording import affirmed

VESSEL = "vessel"
HYDROPHONE_FAULT = "hydrophone fault"
_WHALE = "whale"
# A search drops "hydrophone" and "audio", so what is left of a fault's phrase may be no name.
_SILENCE = re.compile(r"\b(silen(ce|t)|fault[sy]?|dead|broken|gaps?|cutting out)\b", re.I)
_DETAILS = re.compile(r" (?:with|in|at|on|near|from|during|behind|under) | - |\(")
_CALL = re.compile(r" (?:call|song|sound|noise|grunt|knock|whistle|click|bark|ping|pulse)s?$")
# A toadfish's call is known as a boat whistle.
_BOAT = re.compile(r"\b(?:boat|ship)s?(?: noise| sounds?)?$")
_AND = re.compile(r",|\+| (?:and|with|near|over) (?:an? )?")
_ENDS_IN_A_VESSEL = re.compile(
    r"(?:ship|boat|craft|vessel|tanker|cargo|\btug|\btow|towing|fishing|trawler|ferry|ferries"
    r"|dredger?|dredging|passenger|sailing|yacht|pleasure|recreational|pilot|military|navy|naval"
    r"|freighter|carrier|container|bulk|bulker|cruise)s?"
    r"(?: (?:noise|sound|engine|propeller|passing|passage|transit)s?)?"
    r"(?: (?:far|near|close|distant|slow|fast|loud|faint|idling|moored))?(?:[\W\d]*$|[,:])"
)
_CLASS_BY_SOUND_NAME = {each.sound_name: each.label for each in VESSEL_CLASSES}


@dataclass(frozen=True)
class SoundName:
    phrases: list[str]
    parent: str | None = None
    also: list[str] = field(default_factory=list)
    spelling: str | None = None
    aliases: list[str] = field(default_factory=list)
    band_hz: list[float] | None = None


NAMES = {
    name: SoundName(**entry)
    for name, entry in tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8")).items()
}


def name_for(label: str) -> str | None:
    """Return the sound name that a label stands for, or None if it is unknown or only denied.

    A label is about the last noun of its main phrase: a "shrimp trawler" is a vessel, and "navy
    sonar" is not.
    """
    text = affirmed(label.replace("_", " "))
    if exact := next((name for name in (text, text.removesuffix("s")) if name in NAMES), None):
        return exact
    subject = _subject_of(text)
    squashed = re.sub(r"[\W_]", "", subject)
    names = [name for name, n in NAMES.items() if n.spelling and re.search(n.spelling, squashed)]
    if names_a_vessel(subject) or subject.isdecimal():
        names += [name for name in [type_from_text(subject)] if name and name in NAMES]
        names.sort(key=lambda name: VESSEL not in lineage(name))
    return names[0] if names else None


def names_in(label: str) -> list[str]:
    """Return the sound name of each known thing in a label, as in "fish grunts and heavy rain"."""
    parts = [text] if (text := affirmed(label)) in NAMES else _AND.split(text)
    names = (name_for(part) or _name_of_last_noun(part) for part in parts)
    return list(dict.fromkeys(filter(None, names)))


def _subject_of(text: str) -> str:
    return _DETAILS.split(text)[0].strip()


def _name_of_last_noun(text: str) -> str | None:
    if _BOAT.search(subject := _subject_of(text)):
        return VESSEL
    noun = _CALL.sub("", subject).rpartition(" ")[2]
    return next((n for n in (noun, noun.removesuffix("s"), f"{noun}s") if n in NAMES), None)


def fits_silence(phrase: str, names: Iterable[str]) -> bool:
    """Whether digital silence answers a phrase with these sound names. Only a fault can be that."""
    return bool(_SILENCE.search(phrase)) or any(HYDROPHONE_FAULT in lineage(n) for n in names)


def names_a_vessel(phrase: str) -> bool:
    return bool(_ENDS_IN_A_VESSEL.search(phrase))


def lineage(name: str) -> list[str]:
    """Return the name and then each broader one, such as minke whale, baleen whale, whale."""
    if name not in NAMES:
        return [name, VESSEL] if name in TYPES else [name]
    parent = NAMES[name].parent
    return [name, *(lineage(parent) if parent else ())]


@cache
def names_true_of(name: str) -> frozenset[str]:
    """Return the name with every broader one. A killer whale is also a whale and a mammal."""
    line = lineage(name)
    others = [other for each in line if each in NAMES for other in NAMES[each].also]
    return frozenset(line).union(*map(names_true_of, others))


def band_of(name: str) -> tuple[float, float] | None:
    """Return the lowest and highest pitch of a sound in hertz, or None if it may be at any."""
    bands = (NAMES[each].band_hz for each in lineage(name) if each in NAMES)
    return next(((band[0], band[1]) for band in bands if band), None)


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
