"""Times of day. Clock times are UTC, as in results; words such as "night" are local."""

import re
from datetime import time

from hullsong.errors import HullsongError
from hullsong.index.query.dates import AROUND_A_MOMENT
from hullsong.index.query.sentence import Sentence

_CLOCK = r"(?:\d\d?(?::\d\d)? ?[ap]\.?m\b\.?|\d\d?:\d\d(?::\d\d)?|noon|midnight)"
_ZONE = r"(?:z| utc| gmt)?"
# Each part of the day: its first hour, and how many it lasts.
_DAY_PARTS = {
    r"night(?:-? ?time|s)?|overnight|nocturnal|after dark": (18, 12),
    r"day-? ?time|daylight|(?:by|during the|in the) day": (6, 12),
    r"mornings?": (6, 6),
    r"afternoons?": (12, 6),
    r"evenings?": (18, 4),
    r"dawn|sunrise": (4, 4),
    r"dusk|sunset": (16, 4),
    r"noon|midday": (11, 2),
    r"midnight": (23, 2),
}
_DAY_MINUTES = 24 * 60


def read_clock_times(sentence: Sentence) -> None:
    sentence.take(
        rf"(?P<between>between )?(?:from )?(?P<first>{_CLOCK}|\d\d?){_ZONE}"
        rf"(?: ?- ?| to | until |(?(between) and |(?!)))(?P<last>{_CLOCK}){_ZONE}",
        _read_span,
    )
    sentence.take(
        rf"(?:(?P<side>before|until|after|from|since) |at |around )?(?P<clock>{_CLOCK}){_ZONE}",
        _read_time,
    )
    sentence.take(
        rf"(?:(?:at|in|by|during|around) (?:the )?)?(?P<part>{'|'.join(_DAY_PARTS)})",
        _read_day_part,
    )


def _read_span(sentence: Sentence, match: re.Match[str]) -> None:
    first, last = _minutes(match["first"]), _minutes(match["last"])
    # "2 to 4 pm"
    if match["first"].isdigit() and "p" in match["last"].lower() and first + 720 < last:
        first += 720
    _set_window(sentence, first, last, match)


def _read_time(sentence: Sentence, match: re.Match[str]) -> bool:
    minutes, side = _minutes(match["clock"]), (match["side"] or "").lower()
    if side:
        is_start = (side not in ("before", "until")) != bool(match["negated"])
        sentence.set_once("from_utc" if is_start else "to_utc", _as_time(minutes), match)
    elif match["clock"].isalpha():
        return False
    elif ":" in match["clock"]:
        slack = AROUND_A_MOMENT.seconds // 60
        _set_window(sentence, minutes - slack, minutes + slack, match)
    else:
        _set_window(sentence, minutes, minutes + 60, match)
    return True


def _read_day_part(sentence: Sentence, match: re.Match[str]) -> None:
    part = match["part"].lower()
    first, count = next(
        hours for pattern, hours in _DAY_PARTS.items() if re.fullmatch(pattern, part)
    )
    sentence.choose("local_hours", [(first + step) % 24 for step in range(count)], range(24), match)


def _set_window(sentence: Sentence, first: int, last: int, match: re.Match[str]) -> None:
    if match["negated"]:
        first, last = last, first
    sentence.set_once("from_utc", _as_time(first), match)
    sentence.set_once("to_utc", _as_time(last), match)


def _minutes(written: str) -> int:
    written = written.lower()
    if written.isalpha():
        return 720 * (written == "noon")
    hour, minute, *_ = map(int, [*re.findall(r"\d+", written), "0"])
    if "m" in written and hour <= 12:
        hour = hour % 12 + 12 * ("p" in written)
    if minute > 59 or 60 * hour + minute > _DAY_MINUTES:
        raise HullsongError(f"{written} is not a time of day: write it as 14:30.")
    return 60 * hour + minute


def _as_time(minutes: int) -> time:
    return time(*divmod(minutes % _DAY_MINUTES, 60))
