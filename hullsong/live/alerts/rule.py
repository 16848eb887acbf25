"""What an alert asks for. It is read from the sentence once, and stored as it was read."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Annotated

from pydantic import Field

from hullsong.checked import Checked, check_text
from hullsong.db.arrival_store import Stage
from hullsong.errors import HullsongError
from hullsong.index.query import Query, Vocabulary, parse_query
from hullsong.index.query.lexicon import FILLER, has_content, words_of
from hullsong.index.query.words import Kind, kind_of
from hullsong.index.search.request import settled
from hullsong.records.alerts import AlertReading
from hullsong.records.conditions import PASSAGE_FIELDS, Conditions
from hullsong.records.limits import checked_conditions
from hullsong.records.results import LIKELY

QUIET_MINUTES = 5.0
_OF_ONE_VESSEL = PASSAGE_FIELDS | {
    *("types", "names", "mmsi", "imo", "alone", "disagrees"),
    *(f"{side}_{of}" for side in ("min", "max") for of in ("speed_kn", "range_km", "length_m")),
    *(f"{end}_{of}_deg" for end in ("from", "to") for of in ("course", "bearing")),
}
_OF_TRAFFIC = {"min_vessels", "max_vessels", "without_ais"}
_OF_ABSENT_VESSELS = {"not_types", "not_names", "not_mmsi", "not_imo"}
_OF_SOUND = {
    *("detected", "heard_as", "needs_review"),
    *(f"{side}_{of}" for side in ("min", "max") for of in ("level_db", "vessel_probability")),
    *("min_uncertainty", "max_uncertainty"),
}
_REQUEST = re.compile(
    r"(?i)^\s*(?:please )?(?:alert|notify|warn|tell|email|text)(?: me| us)? "
    r"(?:when(?:ever)?|if|of|on|about)\b"
)
_EXAMPLE = 'as in "tanker within 1 km" or "125 Hz above 120 dB"'


class Rule(Checked):
    """`sound` is empty unless a sound is described. `warnings` are those of the sentence."""

    conditions: Conditions
    sound: str = ""
    not_sounds: tuple[str, ...] = ()
    min_probability: Annotated[float, Field(gt=0, le=1)] | None = None
    quiet_minutes: Annotated[float, Field(ge=0, le=7 * 24 * 60)]
    warnings: tuple[str, ...] = ()

    @cached_property
    def asked(self) -> set[str]:
        """The fields of the conditions that are given."""
        return set(self.conditions.given())

    @property
    def detectors(self) -> list[str]:
        return [*self.conditions.detected, *self.conditions.not_detected]

    @property
    def stages(self) -> tuple[Stage, ...]:
        """Those at which a clip is checked against it."""
        if self.conditions.asks_passages or self.conditions.disagrees:
            return (Stage.NOISE,)
        if self.conditions.without_ais:  # Where AIS shows no ship at all, nothing need be fitted.
            return Stage.VESSELS, Stage.NOISE
        needs_ais = self.asked & (_OF_ONE_VESSEL | _OF_TRAFFIC | _OF_ABSENT_VESSELS)
        return (Stage.VESSELS if needs_ais else Stage.AUDIO,)

    @property
    def is_per_vessel(self) -> bool:
        """Whether it is only about vessels, and not about their number or what is heard."""
        is_of_more = self.sound or self.asked & (_OF_SOUND | _OF_TRAFFIC)
        return bool(self.asked & _OF_ONE_VESSEL) and not is_of_more

    def stored(self) -> str:
        return self.model_dump_json(exclude_defaults=True)

    def reading(self, query: str, warnings: list[str]) -> AlertReading:
        understood = [f"sounds like {self.sound}"] if self.sound else []
        understood += [f"does not sound like {sound}" for sound in self.not_sounds]
        return AlertReading(
            query=query,
            understood=[*understood, *(words for words, _ in self.conditions.parts())],
            conditions=self.conditions,
            sound=self.sound,
            min_probability=self.min_probability,
            quiet_minutes=self.quiet_minutes,
            per_vessel=self.is_per_vessel,
            warnings=list(dict.fromkeys([*self.warnings, *warnings])),
        )


@lru_cache(maxsize=1024)
def stored_rule(text: str) -> Rule:
    return Rule.model_validate_json(text)


def read_rule(
    text: str,
    vocabulary: Vocabulary,
    site: str | None,
    min_probability: float | None,
    quiet_minutes: float | None,
) -> Rule:
    check_text(query=text, site=site)
    if not text.strip():
        raise HullsongError(f"The alert's sentence is empty: say what to watch for, {_EXAMPLE}.")
    where = checked_conditions(Conditions(sites=[] if site is None else [_named(site)]))
    if where.sites and not vocabulary.site_names:
        vocabulary = replace(vocabulary, site_names=where.sites)
    query = parse_query(_REQUEST.sub("", text), vocabulary)
    # "Tanker, not rain" describes no sound that must be there.
    is_described = query.describes_sound and (
        has_content(query.sound) or not query.conditions.types
    )
    sound = query.sound if is_described else ""
    _refuse_what_cannot_fire(text, query, sound)
    if _is_unknown(query, sound) and not query.conditions.given() and min_probability is None:
        raise HullsongError(
            f"{sound[:80]!r} is no sound, detector or condition that Hullsong knows: check its "
            "spelling, or give a least probability to listen for it all the same."
        )
    conditions = query.conditions.overridden_by(where)
    if min_probability is not None and not (sound or conditions.detected):
        raise HullsongError(
            "A least probability is for a described sound or a detector, and this alert has "
            "neither: leave it out."
        )
    return Rule.checked(
        conditions=settled(conditions, None),
        sound=sound,
        not_sounds=[each for each in query.not_sounds if has_content(each)],
        min_probability=LIKELY if sound and min_probability is None else min_probability,
        quiet_minutes=QUIET_MINUTES if quiet_minutes is None else quiet_minutes,
        warnings=[*query.warnings, *_reading_hints(text, query, sound)],
    )


def _is_unknown(query: Query, sound: str) -> bool:
    words = set(words_of(sound)) - FILLER
    return bool(words and query.warnings) and all(kind_of(word) is Kind.UNKNOWN for word in words)


def _reading_hints(text: str, query: Query, sound: str) -> Iterator[str]:
    if _is_unknown(query, sound) and query.conditions.given():
        yield (
            f"If {sound} is a vessel that the archive has yet to see, give its MMSI, or put its "
            "name in quotes after the word named."
        )
    is_of_sound = sound or query.conditions.detected
    if is_of_sound and query.conditions.min_vessel_probability and "vessel" not in text.lower():
        yield (
            "The probability in the sentence is that of a vessel: set the sound's own least "
            "probability beside the sentence."
        )


def _named(site: str) -> str:
    if not (name := " ".join(site.split())) or not name.isprintable():
        raise HullsongError(f"{site[:80]!r} is not a site's name: give one, or leave the site out.")
    return name


def _refuse_what_cannot_fire(text: str, query: Query, sound: str) -> None:
    if query.sort or query.top:
        raise HullsongError(
            "An alert cannot put things in order, as it fires when each happens: give a limit "
            f"instead, {_EXAMPLE}."
        )
    if query.wants_count:
        raise HullsongError(
            f"An alert cannot count, as it fires on each event: say what to watch for, {_EXAMPLE}."
        )
    if not (has_content(sound) or query.conditions.given()):
        why = f" ({query.warnings[0].rstrip('.')})" if query.warnings else ""
        raise HullsongError(
            f"There is nothing to watch for in {text[:80]!r}{why}: describe a sound or give a "
            f"condition, {_EXAMPLE}."
        )
