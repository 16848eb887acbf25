"""Vessels' names and numbers, and sites."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache

from hullsong.errors import HullsongError
from hullsong.index.query.clock import CLOCK
from hullsong.index.query.dates import DATE, MONTH, YEAR
from hullsong.index.query.lexicon import (
    EVERYDAY,
    NEXT_CONDITION,
    TYPE_WORD,
    has_content,
    is_distinctive,
    words_of,
)
from hullsong.index.query.partial_names import (
    NAME_CUE,
    SITE_CUE,
    completed,
    read_parts_of_several_words,
)
from hullsong.index.query.periods import STARTS_A_PERIOD
from hullsong.index.query.quantities import UNIT
from hullsong.index.query.sentence import HOLE, NEGATION, Sentence
from hullsong.index.query.weekdays import STARTS_A_WEEKDAY

# An unknown name runs up to punctuation or to a word that starts another condition.
_ENDS_NAME = (
    rf"(?:{NEXT_CONDITION}|(?:{STARTS_A_PERIOD}|{STARTS_A_WEEKDAY}|"
    rf"{DATE}|{YEAR}|(?=\d){CLOCK})(?!\w)"
    r"|(?:heading|headed|that|which|passed|pass)\b"
    rf"|\d[\d.]*(?:(?:-| to )[\d.]+)? ?(?:{UNIT}|{MONTH}))"
)
# Many a boat's name ends in May.
_UNKNOWN_NAME = (
    rf"\"(?P<quoted>[^\"]+)\"|"
    rf"(?P<bare>(?!{_ENDS_NAME})[\w'-]+(?: (?!{_ENDS_NAME}|(?!may){MONTH})[\w'-]+)*)"
)


def read_identities(sentence: Sentence) -> None:
    """Read vessels' numbers, and the names of vessels and sites that cannot be anything else.

    This runs early, before a word in a name can be taken for a month or a type of vessel.
    """
    vessels = _mentioned(sentence, sentence.vocabulary.vessel_names)
    sites = _mentioned(sentence, sentence.vocabulary.site_names)
    vessel = "|".join([*map(_as_pattern, vessels), TYPE_WORD, r"(?:mmsi )?\d{9}|(?:imo ?)?\d{7}"])
    sentence.spread_negation(rf'(?:the |an? |any )?(?:{NAME_CUE})?"?(?:{vessel})"?')
    site = "|".join([*map(_as_pattern, sites), rf"{SITE_CUE}[\w-]+"])
    sentence.spread_negation(rf"(?:(?:at|from|near|in|off) )?(?:the )?(?:{site})")
    for name in vessels:
        written = _as_pattern(name)
        is_sure = is_distinctive(name) and len(words_of(name)) > 1
        # In capitals among other words, even "ORCA" is a name.
        is_shouted = name.upper() in sentence.text and not sentence.text.isupper() and len(name) > 3
        if is_sure:
            bare = [rf"(?:the )?{written}"]
        elif is_shouted:
            bare = [rf"(?-i:{re.escape(name.upper())})"]
        else:
            bare = []
        _take_name(sentence, "names", name, [rf'{NAME_CUE}"?{written}"?', f'"{written}"', *bare])
    for name in sites:
        written = _as_pattern(name)
        patterns = [rf'{SITE_CUE}"?{written}"?']
        if len(name) > 1:
            patterns.append(rf"(?:at|from|near|in|off|(?<=nor )the) (?:the )?{written}")
        if is_distinctive(name):
            patterns.append(written)
        _take_name(sentence, "sites", name, patterns)
    sentence.take(
        r"(?:with )?(?:mmsi(?: is|:| number)? ?)?(?P<numbers>\d{9}(?:(?:,| or|, or| and) \d{9})*)",
        _read_mmsi,
    )
    sentence.take(r"(?:with )?mmsi(?: is|:| number)? ?(?P<numbers>\d+)", _read_mmsi)
    sentence.take(
        r"(?:with )?(?P<cue>imo(?: is| number| no\.?)?[ :#-]*)?"
        r"(?P<numbers>(?(cue)\d+|\d{7})(?:(?:,| or|, or| and) (?:imo ?)?\d{7})*)",
        _read_imo,
    )
    read_parts_of_several_words(sentence)
    if not re.search(f"{NAME_CUE}|{SITE_CUE}", sentence.text, re.IGNORECASE):
        return  # The patterns below are slow to compile.
    sentence.take(rf"(?P<cue>{NAME_CUE})(?:{_UNKNOWN_NAME})", _read_unknown_name)
    sentence.take(
        rf"{SITE_CUE}(?:\"(?P<quoted>[^\"]+)\"|(?!{_ENDS_NAME})(?P<bare>[\w-]+))",
        _read_unknown_site,
    )


def read_lone_names(sentence: Sentence) -> None:
    """Read the remaining vessel names, if they are capitalised or no sound is described."""
    for name in filter(is_distinctive, _mentioned(sentence, sentence.vocabulary.vessel_names)):
        written = _as_pattern(name)
        others = re.sub(rf"{written}|{NEGATION}", HOLE, sentence.text, flags=re.IGNORECASE)
        if not has_content(others) or name.title() in sentence.text[1:]:
            _take_name(sentence, "names", name, [written])


def _mentioned(sentence: Sentence, names: Iterable[str]) -> list[str]:
    """Return the names in the sentence, longest first, so ANNA MARIA is tried before ANNA."""
    text = " ".join(words_of(sentence.text))
    by_start = _by_first_letters(tuple(names))
    starts = {text[at : at + count] for at in range(len(text)) for count in (1, 2, 3)}
    near = sorted(each for start in starts & by_start.keys() for each in by_start[start])
    return sorted((name for _, name, plain in near if plain in text), key=len, reverse=True)


@lru_cache(maxsize=4)  # Every query meets every name in the archive.
def _by_first_letters(names: tuple[str, ...]) -> dict[str, list[tuple[int, str, str]]]:
    """Each name with its place and its plain form, by the first three letters of that."""
    by_start = defaultdict(list)
    for place, name in enumerate(names):
        by_start[_plainly(name)[:3]].append((place, name, _plainly(name)))
    return by_start


@lru_cache(maxsize=100_000)
def _plainly(name: str) -> str:
    return " ".join(words_of(unicodedata.normalize("NFKC", name)))


def _as_pattern(name: str) -> str:
    return rf"[^\w{HOLE}]+".join(_plainly(name).split())


def _take_name(sentence: Sentence, field: str, name: str, patterns: list[str]) -> None:
    sentence.take("|".join(patterns), lambda _, match: _note(sentence, field, [name], match))


def _note(sentence: Sentence, field: str, values: Iterable[object], match: re.Match[str]) -> None:
    sentence.extend(f"not_{field}" if match["negated"] else field, values)


def _read_mmsi(sentence: Sentence, match: re.Match[str]) -> None:
    _note(sentence, "mmsi", map(int, re.findall(r"\d+", match["numbers"])), match)


def _read_imo(sentence: Sentence, match: re.Match[str]) -> bool:
    numbers = re.findall(r"\d+", match["numbers"])
    if match["cue"] and len(numbers[0]) != 7:
        raise HullsongError(f'"{match[0].strip()}" is no IMO number, which has 7 digits: check it.')
    if is_imo := bool(match["cue"]) or all(map(_has_imo_check_digit, numbers)):
        _note(sentence, "imo", map(int, numbers), match)
    return is_imo


def _has_imo_check_digit(number: str) -> bool:
    weighted = sum(int(digit) * (7 - at) for at, digit in enumerate(number[:6]))
    return int(number[0]) > 0 and weighted % 10 == int(number[6])


def _read_unknown_name(sentence: Sentence, match: re.Match[str]) -> bool:
    # "A whale called twice" names nobody.
    follows_vessel = re.search(rf"{TYPE_WORD} $", match.string[: match.start()], re.IGNORECASE)
    if match["cue"].lower() == "called " and not (follows_vessel or match["quoted"]):
        return False
    name = match["quoted"] or match["bare"]
    names = completed(sentence, name, sentence.vocabulary.vessel_names)
    _note(sentence, "names", names or [name.upper()], match)
    return True


def _read_unknown_site(sentence: Sentence, match: re.Match[str]) -> bool:
    # "Construction site noise" names no site.
    name = match["quoted"] or match["bare"]
    if name.lower() in EVERYDAY:
        return False
    sites = completed(sentence, name, sentence.vocabulary.site_names)
    _note(sentence, "sites", sites or [name], match)
    return True
