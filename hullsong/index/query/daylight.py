"""Parts of the day, in local hours."""

import re

from hullsong.errors import HullsongError
from hullsong.index.query.clock import CLOCK
from hullsong.index.query.quantities import look_up
from hullsong.index.query.sentence import TO, Sentence

_DAWN, _DUSK = r"dawn|sunrise|daybreak", r"dusk|sunset|sundown|nightfall"
# Each part of the day: the hour that starts it and the hour that ends it.
_PARTS = {
    rf"(?:after|since|from|past) (?:{_DUSK}|dark)": (18, 6),
    rf"(?:after|since|from|past) (?:{_DAWN})|(?:before|until|till) (?:{_DUSK}|dark)": (6, 18),
    rf"(?:before |until |till |pre-?)(?:{_DAWN})|(?:after|past|since|from) midnight": (0, 6),
    r"(?:before|until|till) midnight": (18, 0),
    r"night(?:-? ?time|s)?|overnight|nocturnal": (18, 6),
    r"day-? ?time|daylight|(?:by|during the|in the) day": (6, 18),
    r"mornings?": (6, 12),
    r"afternoons?": (12, 18),
    r"evenings?": (18, 22),
    _DAWN: (4, 8),
    _DUSK: (16, 20),
    r"noon|midday": (11, 13),
    r"midnight": (23, 1),
}
_MOMENTS = {_DAWN: (6, 6), _DUSK: (18, 18), "noon|midday": (12, 12), "midnight": (0, 0)}
_LOCAL = rf"(?:{_DAWN}|{_DUSK}|morning|afternoon|evening|night|midday)"
_END = rf"(?:{_LOCAL}|noon|midnight)"
_AT, _PART = r"(?:(?:at|in|by|during|around) (?:the )?)?", "|".join(_PARTS)
_NO_FIXED_HOURS = (
    rf"(?:hours?|hrs?|h|minutes?|mins?) (?:before|after|of|either side of) {_END}|"
    rf"(?:before|after|until) (?:the )?(?:morning|afternoon|evening|night)|"
    rf"(?P<between>between )?(?:{_LOCAL}{TO}(?=\d){CLOCK}|(?=\d){CLOCK}{TO}{_LOCAL})"
)


def read_day_spans(sentence: Sentence) -> None:
    """Read spans such as "dusk until midnight" as local hours.

    This runs before `read_clock_times`, which would take the end of such a span as UTC.
    """
    sentence.rewrite(r"\b(?:day (?:and|or) night|night (?:and|or) day)\b", "")
    sentence.rewrite(rf"\bafter ({_END}),? (?:and |but )?before ({_END})", r"\1 to \2")
    sentence.take(
        rf"(?P<between>between )?(?:from )?(?P<first>{_END}){TO}(?P<last>{_END})", _read_span
    )
    sentence.take(_NO_FIXED_HOURS, _refuse)


def read_day_parts(sentence: Sentence) -> None:
    sentence.spread_negation(rf"{_AT}(?:{_PART})")
    sentence.take(rf"{_AT}(?P<part>{_PART})", _read_part)


def _read_part(sentence: Sentence, match: re.Match[str]) -> None:
    _choose(sentence, *look_up(_PARTS, match["part"]), match)


def _read_span(sentence: Sentence, match: re.Match[str]) -> bool:
    if not re.search(rf"\b{_LOCAL}", match[0], re.IGNORECASE):
        return False
    hours = _MOMENTS | {part: ends for part, ends in _PARTS.items() if part not in _MOMENTS}
    _choose(sentence, look_up(hours, match["first"])[0], look_up(hours, match["last"])[1], match)
    return True


def _choose(sentence: Sentence, first: int, end: int, match: re.Match[str]) -> None:
    hours = [(first + step) % 24 for step in range((end - first) % 24 or 24)]
    sentence.choose("local_hours", hours, range(24), match)


def _refuse(_: Sentence, match: re.Match[str]) -> None:
    raise HullsongError(f'"{match[0]}" has no fixed hours: give two clock times in UTC.')
