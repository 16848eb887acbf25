"""The order in which a sentence is read, and what becomes of the words left over."""

import re
from dataclasses import dataclass

from hullsong.errors import HullsongError
from hullsong.index.conditions import Conditions
from hullsong.index.query.amounts import read_amounts
from hullsong.index.query.clock import read_clock_times
from hullsong.index.query.dates import read_dates
from hullsong.index.query.identities import read_identities, read_lone_names
from hullsong.index.query.lexicon import FILLER, has_content, types_in, words_of
from hullsong.index.query.sentence import HOLE, NEGATION, Sentence, Vocabulary

MAX_QUERY_CHARACTERS = 1_000
_UNWANTED = re.compile(
    rf"(?:\bbut )?{NEGATION}\b(?P<sound>.*?)"
    rf"(?=[,;{HOLE}]| but |{NEGATION}\b|$)",
    re.IGNORECASE,
)
# These are filler only in that they are no description by themselves.
_KEPT_AT_EDGES = {"noise", "noises", "sound", "sounds", "sailing", "passing"}


@dataclass(frozen=True)
class Query:
    """`sound` keeps any type words, and `describes_sound` says whether it has more than those."""

    sound: str
    not_sounds: list[str]
    describes_sound: bool
    conditions: Conditions


def parse_query(text: str, vocabulary: Vocabulary | None) -> Query:
    """With no vocabulary, no conditions are read and the whole sentence describes sound."""
    if len(text) > MAX_QUERY_CHARACTERS:
        raise HullsongError(
            f"The query is too long: keep it to {MAX_QUERY_CHARACTERS:,} characters."
        )
    sentence = Sentence(text, vocabulary or Vocabulary())
    if vocabulary:
        for read in (read_identities, read_dates, read_clock_times, read_amounts, read_lone_names):
            read(sentence)
    sound = _tidied(_UNWANTED.sub(HOLE, sentence.text))
    unwanted = (
        re.split(r"(?i) (?:or|and) ", match["sound"]) for match in _UNWANTED.finditer(sentence.text)
    )
    not_sounds = [tidy for sounds in unwanted for each in sounds if (tidy := _tidied(each))]
    if vocabulary is None:
        return Query(sound, not_sounds, bool(sound), Conditions())
    sentence.extend("types", types_in(sound))
    # "Not small boats" rules out a sound, and not every boat.
    sentence.extend(
        "not_types", (t for each in not_sounds if not has_content(each) for t in types_in(each))
    )
    conditions = Conditions.checked(**sentence.found)
    if not (sound or not_sounds or conditions.given()):
        sound = " ".join(words_of(text))  # Filler is all there is.
    if not (has_content(sound) or conditions.types) and conditions.given():
        sound = ""
    is_plain = bool(sound) and not conditions.types
    return Query(
        sound, not_sounds, is_plain or any(map(has_content, [sound, *not_sounds])), conditions
    )


def _tidied(text: str) -> str:
    """Without the holes, and without the small words that led up to them."""
    kept = []
    for piece in text.split(HOLE):
        words = re.findall(r"[\w'/.-]*\w", piece)
        solid = [at for at, word in enumerate(words) if word.lower() not in FILLER - _KEPT_AT_EDGES]
        kept += words[solid[0] : solid[-1] + 1] if solid else []
    return " ".join(kept)
