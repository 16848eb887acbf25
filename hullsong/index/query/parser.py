"""The order in which a sentence is read, and what becomes of the words left over."""

import re
from dataclasses import dataclass, field, replace

from hullsong.errors import HullsongError
from hullsong.index.query.amounts import mark_ranges_from_sites, read_amounts
from hullsong.index.query.clock import read_clock_times, spell_out_clock_times
from hullsong.index.query.counts import (
    read_absence,
    read_company,
    read_vessel_meanwhile,
    refuse_two_at_once,
    spell_out_negations,
)
from hullsong.index.query.dates import read_dates, respell_dates
from hullsong.index.query.daylight import read_day_parts, read_day_spans
from hullsong.index.query.detectors import is_part_of_a_description, read_detectors
from hullsong.index.query.directions import read_directions
from hullsong.index.query.excess import read_excess
from hullsong.index.query.identities import read_identities, read_lone_names
from hullsong.index.query.leftovers import sift_leftovers, unknown_words
from hullsong.index.query.lexicon import FILLER, TYPE_WORD, has_content, types_in, words_of
from hullsong.index.query.loudness import read_levels
from hullsong.index.query.orders import read_count, read_orders, spell_out_orders
from hullsong.index.query.partial_names import read_parts_of_one_word
from hullsong.index.query.periods import read_periods
from hullsong.index.query.predictions import read_predictions
from hullsong.index.query.sentence import HOLE, NEGATION, Sentence, Vocabulary
from hullsong.index.query.source_levels import read_source_levels
from hullsong.index.query.speed_limits import spell_out_speed_limits
from hullsong.index.query.spelling import corrections, respelt
from hullsong.index.query.weekdays import read_weekdays
from hullsong.index.query.words import names_a_vessel
from hullsong.index.query.zones import read_zones
from hullsong.records.conditions import ANY_TYPE, PASSAGE_FIELDS, Conditions, Sort

MAX_QUERY_CHARACTERS = 1_000
_READERS = (
    read_detectors,
    spell_out_speed_limits,
    read_excess,
    read_source_levels,
    spell_out_orders,
    spell_out_clock_times,
    read_count,
    read_predictions,
    read_levels,
    respell_dates,
    mark_ranges_from_sites,
    spell_out_negations,
    read_identities,
    read_zones,
    read_weekdays,
    read_periods,
    read_dates,
    read_day_spans,
    read_clock_times,
    read_day_parts,
    read_directions,
    read_absence,
    read_orders,
    read_amounts,
    read_company,
    read_lone_names,
    read_parts_of_one_word,
    read_vessel_meanwhile,
)
_HALF_READ_CHOICE = re.compile(rf"\{HOLE} or (?!\{HOLE})|(?<!\{HOLE}) or \{HOLE}", re.IGNORECASE)
_UNWANTED = re.compile(
    rf"(?:\bbut )?{NEGATION}\b(?P<sound>.*?)"
    rf"(?=[,;{HOLE}]| but |{NEGATION}\b|$)",
    re.IGNORECASE,
)
# These are filler only in that they are no description by themselves.
_KEPT_AT_EDGES = {"noise", "noises", "sound", "sounds", "sailing", "passing"}


@dataclass(frozen=True)
class Query:
    """A parsed query.

    `sound` is the description of the sound, including any words for types of vessel.
    `describes_sound` is false if such words are all that it has.
    """

    sound: str
    not_sounds: list[str]
    describes_sound: bool
    conditions: Conditions
    sort: Sort | None = None
    # How many hits the sentence asks for, as in "the ten loudest ships".
    top: int | None = None
    # Whether it asks how many there are.
    wants_count: bool = False
    # One for each thing that was not understood, or that was understood with a caveat.
    warnings: list[str] = field(default_factory=list)


def parse_query(text: str, vocabulary: Vocabulary | None) -> Query:
    """Split a sentence into exact conditions and a description of sound.

    With no vocabulary, no conditions are read and the whole sentence describes sound.
    """
    query = _parse(text, vocabulary)
    names = [*query.conditions.detected, *query.conditions.not_detected]
    if vocabulary and query.describes_sound and is_part_of_a_description(text, names, query.sound):
        return _parse(text, replace(vocabulary, detectors=()))
    return query


def _parse(text: str, vocabulary: Vocabulary | None) -> Query:
    _require_short(text)
    sentence = Sentence(text, vocabulary or Vocabulary())
    _require_short(sentence.text)  # One ligature can stand for 18 letters.
    if vocabulary:
        sentence = _read_with_spelling_mended(sentence)
        refuse_two_at_once(sentence, _UNWANTED.sub(HOLE, sentence.text))
        sift_leftovers(sentence)
    sound = _tidied(wanted := _UNWANTED.sub(HOLE, sentence.text))
    unwanted = (
        re.split(r"(?i) (?:or|and) ", match["sound"]) for match in _UNWANTED.finditer(sentence.text)
    )
    not_sounds = [tidy for sounds in unwanted for each in sounds if (tidy := _tidied(each))]
    if vocabulary is None:
        return Query(sound, not_sounds, bool(sound), Conditions())
    # AIS cannot give the type of a vessel that it does not show, so that is left to sound.
    unseen_types = types_in(sound) if sentence.found.get("without_ais") else []
    sentence.extend("types", [] if unseen_types else types_in(wanted))
    # "Not small boats" rules out a sound, and not every boat.
    sentence.extend(
        "not_types", (t for each in not_sounds if not has_content(each) for t in types_in(each))
    )
    if sentence.wants_count:
        _settle_what_is_counted(sentence, text, sound)
    conditions = Conditions.checked(**sentence.found)
    is_of_passages = conditions.asks_passages or sentence.ordered_by
    if is_of_passages and has_content(sound) and not names_a_vessel(sentence):
        sentence.warn(f'The level is that of a vessel in AIS, and not that of "{sound}".')
    is_exact = bool(conditions.given() or sentence.sort)
    if not (sound or not_sounds or is_exact or sentence.warnings):
        sound = " ".join(words_of(text))  # Filler is all there is.
    names_something = has_content(sound) or conditions.types or {*unseen_types} - {ANY_TYPE}
    if not names_something and (is_exact or sentence.warnings):
        sound = ""
    is_plain = bool(sound) and not conditions.types
    return Query(
        sound,
        not_sounds,
        is_plain or any(map(has_content, [sound, *not_sounds])),
        conditions,
        sentence.sort,
        sentence.top,
        sentence.wants_count,
        sentence.warnings,
    )


def _read_with_spelling_mended(sentence: Sentence) -> Sentence:
    """Only a word that is left unread can be misspelt, so the sentence may be read twice."""
    text = sentence.text
    _read_conditions(sentence)
    if not (mended := corrections(text, unknown_words(sentence))):
        return sentence
    again = Sentence(respelt(text, mended), sentence.vocabulary)
    for word, meant in mended.items():
        again.warn(f'"{word}" was read as "{meant}".')
    _read_conditions(again)
    return again


def _settle_what_is_counted(sentence: Sentence, text: str, sound: str) -> None:
    """Only passages are counted, so "how many passed" asks for any vessel."""
    found = sentence.found
    if any(map(found.get, ("types", "names", "mmsi", "imo"))):
        return
    is_of_vessels = found.keys() & PASSAGE_FIELDS or re.search(
        rf"(?i){TYPE_WORD}|\b(?:pass|transit)", text
    )
    if is_of_vessels and not (
        has_content(sound) or "without_ais" in found or "max_vessels" in found
    ):
        sentence.extend("types", [ANY_TYPE])
    else:
        sentence.wants_count = False
        sentence.warn(
            '"How many" was left out: count a detector\'s sound with `hullsong presence`.'
            if "detected" in found
            else '"How many" was left out, as only the passages of vessels in AIS are counted.'
        )


def _require_short(text: str) -> None:
    if len(text) > MAX_QUERY_CHARACTERS:
        raise HullsongError(
            f"The query is too long: keep it to {MAX_QUERY_CHARACTERS:,} characters."
        )


def _read_conditions(sentence: Sentence) -> None:
    """Run every reader over the sentence.

    All conditions must hold together, so an "or" between two kinds of condition is refused.
    """
    is_mixed = False
    for read in _READERS:
        fields, half_read = len(sentence.found), len(_HALF_READ_CHOICE.findall(sentence.text))
        read(sentence)
        is_completed = len(_HALF_READ_CHOICE.findall(sentence.text)) < half_read
        is_mixed |= is_completed and len(sentence.found) > fields
    with_type = rf"(?i)\{HOLE} or (?:an? |any )?{TYPE_WORD}|{TYPE_WORD} or \{HOLE}"
    if is_mixed or re.search(with_type, sentence.text):
        raise HullsongError('"Or" joins alternatives of different kinds: search for each in turn.')


def _tidied(text: str) -> str:
    """Remove the holes that conditions left in the text, and the filler words beside them."""
    kept = []
    for piece in text.split(HOLE):
        words = re.findall(r"[\w'/.-]*\w", piece)
        solid = [at for at, word in enumerate(words) if word.lower() not in FILLER - _KEPT_AT_EDGES]
        kept += words[solid[0] : solid[-1] + 1] if solid else []
    return " ".join(kept)
