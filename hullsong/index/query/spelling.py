"""Mend the spelling of words that no reader took and no list holds."""

import re
from difflib import get_close_matches

from hullsong.ais.captions import MONTHS
from hullsong.index.query.english import is_english
from hullsong.index.query.lexicon import words_of
from hullsong.records.conditions import WEEKDAYS
from hullsong.taxonomy.sounds import NAMES

_UNITS = "knots knot metres meters kilometres kilometers miles yards nautical decibels".split()
_WORDS_OF_CONDITIONS = """
    tanker tankers cargo ferry ferries passenger container trawler trawlers fishing vessel vessels
    ship ships boat boats yacht yachts tugs tugboat freighter carrier dredger sailboat military
    faster slower longer shorter closer farther louder quieter within between beyond under above
    below over than before after since until during exceeding speed length range heading course
    north south east west northbound southbound eastbound westbound loudest quietest fastest
    slowest nearest closest longest largest biggest smallest latest earliest night morning
    afternoon evening sunrise sunset daytime yesterday today week weekend weekends weekday weekdays
    month year winter spring summer autumn without reviewed uncertain alone passed passing many
    source level levels radiated class usable
    """.split()
_SPELLINGS = sorted(
    {
        *_UNITS,
        *_WORDS_OF_CONDITIONS,
        *map(str.lower, [*MONTHS, *WEEKDAYS]),
        *(w for name in NAMES.values() for each in name.phrases for w in words_of(each) if w[4:]),
    }
)
# One wrong letter in five.
_LEAST_LIKENESS = 0.8


def corrections(text: str, unknown: list[str]) -> dict[str, str]:
    """Map each misspelt word of the text to what was meant. `unknown` are the words in doubt."""
    units = re.findall(r"(?i)\d ?([a-z]{3,})\b", text)
    mended = {word: _correction(word, _UNITS) for word in units if word in unknown}
    mended |= {w: _correction(w, _SPELLINGS) for w in unknown if w[3:] and not mended.get(w)}
    return {word: meant for word, meant in mended.items() if meant and meant != word.lower()}


def respelt(text: str, mended: dict[str, str]) -> str:
    return re.sub(r"[^\W\d_]+", lambda word: mended.get(word[0], word[0]), text)


def _correction(word: str, spellings: list[str]) -> str | None:
    word = word.lower()
    if word.endswith("ys") and word[:-1] in spellings:  # "Ferrys"
        return word[:-1]
    if is_english(word):  # "Match" is no slip for "March".
        return None
    # Swapped letters count as two mistakes, which is too many for a short word.
    swaps = (word[:at] + word[at + 1] + word[at] + word[at + 2 :] for at in range(len(word) - 1))
    if swapped := next((each for each in swaps if each in spellings), None):
        return swapped
    alike = [each for each in spellings if each[0] == word[0] and _is_one_slip(word, each)]
    found = get_close_matches(word, alike, 1, _LEAST_LIKENESS) if word.isalpha() else []
    return found[0] if found else None


def _is_one_slip(word: str, meant: str) -> bool:
    """Whether one letter was added, dropped or changed."""
    return abs(len(word) - len(meant)) < 2 and any(
        word[:at] == meant[:at]
        and (word[at + 1 :] in (meant[at:], meant[at + 1 :]) or word[at:] == meant[at + 1 :])
        for at in range(len(word) + 1)
    )
