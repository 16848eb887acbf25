"""Dates, months and seasons."""

import re
from dataclasses import dataclass, replace
from datetime import UTC, datetime, time, timedelta

from hullsong.ais.captions import MONTHS
from hullsong.errors import HullsongError
from hullsong.index.query.sentence import Sentence, refuse_negated_span

_MONTH = rf"(?:{'|'.join(MONTHS)}|sept|{'|'.join(month[:3] for month in MONTHS)})\b\.?"
_NO_UNIT = (
    r"(?![\d:]|[.,]\d|(?:(?: to |-| and )\d+)? ?(?:k?hz|hertz|m\b|km|met|kn|kt|ft|feet|[ap]m\b|db))"
)
_YEAR = rf"(?:19[7-9]\d|20\d\d){_NO_UNIT}"
_DAY = rf"\d\d?(?:st|nd|rd|th)?{_NO_UNIT}"
# A time that starts a span of its own is left to the clock's reader.
_TIME = (
    r"(?:(?:T| at |,? )\d\d?:\d\d(?::\d\d)?(?:Z| UTC)?(?! ?(?:[ap]m|(?:-|to|and) ?\d\d?:\d\d)))?"
)
_DATE = (
    rf"(?:\d{{4}}[-/]\d\d?[-/]\d\d?{_TIME}|\d\d?[./]\d\d?[./]\d{{4}}{_TIME}|\d{{4}}-\d\d(?!\d)"
    rf"|(?:the )?{_DAY}(?: of)? {_MONTH}(?:,? {_YEAR})?{_TIME}"
    rf"|{_MONTH} {_DAY}(?:,? {_YEAR})?{_TIME}"
    rf"|{_MONTH}(?: of)? {_YEAR})"
)
_TO = r"(?: ?- ?| to | through | until |(?(between) and |(?!)))"
_FROM = r"(?P<between>between )?(?:from |in |during )?"
_SIDES = (
    r"(?P<side>before|after|since|from|until|till|up to|through|prior to|earlier than|later than)"
)
_DURING = r"(?:in|during|on|of|throughout|every|each)"
_NORTHERN_SEASONS = {"winter": 12, "spring": 3, "summer": 6, "autumn": 9, "fall": 9}
_DAYS_IN = {"hour": 1 / 24, "day": 1, "week": 7, "month": 30, "year": 365}
_EVERY_MONTH = range(1, 13)
AROUND_A_MOMENT = timedelta(minutes=10)


@dataclass(frozen=True)
class _Date:
    year: int | None = None
    month: int | None = None
    day: int | None = None
    clock: time | None = None


def read_dates(sentence: Sentence) -> None:
    months = rf"{_MONTH}(?:(?:,| or| and|, or|, and) {_MONTH})"
    sentence.take(
        rf"{_FROM}(?P<first>{_DATE}|{_YEAR}|{_DAY}|{_MONTH}){_TO}(?P<last>{_DATE})", _read_span
    )
    sentence.take(
        rf"(?P<between>between )?(?(between)|(?:from|in|during) )"
        rf"(?P<first>{_YEAR}){_TO}(?P<last>{_YEAR})",
        _read_span,
    )
    sentence.take(
        rf"(?:{_DURING} )?(?P<months>{months}+)(?: of)? (?P<year>{_YEAR})", _read_months_of_year
    )
    sentence.take(rf"{_SIDES} (?P<date>{_DATE}|{_YEAR})", _read_open_span)
    sentence.take(
        rf"(?:(?:{_DURING}|at) )?(?P<date>{_DATE})|(?:{_DURING}|or|and) (?P<year>{_YEAR})",
        _read_date,
    )
    sentence.take(rf"{_FROM}(?P<first>{_MONTH}){_TO}(?P<last>{_MONTH})", _read_month_span)
    sentence.take(rf"(?:{_SIDES} |(?P<cue>{_DURING}) )?(?P<months>{months}*)", _read_months)
    sentence.take(
        rf"(?:{_DURING} (?:the )?)?"
        r"(?P<season>winter|spring|summer|autumn|(?:(?<=in )|(?<=in the ))fall)",
        _read_season,
    )
    sentence.take(
        r"(?P<day>today|yesterday)|(?:in )?(?:the )?(?:last|past) "
        r"(?P<count>\d{1,3} )?(?P<unit>hour|day|week|month|year)s?",
        _read_recent,
    )


def _read_span(sentence: Sentence, match: re.Match[str]) -> None:
    refuse_negated_span(match)
    first, last = _parse(match["first"]), _parse(match["last"])
    # "3 to 5 March 2021": the first date borrows what it lacks.
    last_start, end = _extent(sentence, last, match)
    first = replace(first, month=first.month or (last.month if first.day else None))
    if first.year is None:
        is_later = (first.month or 1, first.day or 1) > (last_start.month, last_start.day)
        first = replace(first, year=last_start.year - is_later)
    sentence.set_once("after", _extent(sentence, first, match)[0], match)
    sentence.set_once("before", end, match)


def _read_open_span(sentence: Sentence, match: re.Match[str]) -> None:
    start, end = _extent(sentence, _parse(match["date"]), match)
    is_later, includes_date = _side(match)
    moment = start if is_later == includes_date else end
    sentence.set_once("after" if is_later != bool(match["negated"]) else "before", moment, match)


def _side(match: re.Match[str]) -> tuple[bool, bool]:
    """Whether the words look to later times, and whether they include the date itself."""
    side = match["side"].lower()
    return side in ("after", "since", "from", "later than"), side in (
        "since",
        "from",
        "until",
        "till",
        "up to",
        "through",
    )


def _read_date(sentence: Sentence, match: re.Match[str]) -> None:
    refuse_negated_span(match)
    start, end = _extent(sentence, _parse(match["year"] or match["date"]), match)
    slack = AROUND_A_MOMENT * (start == end)
    sentence.set_once("after", start - slack, match)
    sentence.set_once("before", end + slack, match)


def _read_months_of_year(sentence: Sentence, match: re.Match[str]) -> None:
    _read_date(sentence, match)
    sentence.extend("months", _months_in(match["months"]))


def _read_month_span(sentence: Sentence, match: re.Match[str]) -> None:
    first, last = _months_in(f"{match['first']} {match['last']}")
    sentence.choose("months", _months_from(first, (last - first) % 12 + 1), _EVERY_MONTH, match)


def _read_months(sentence: Sentence, match: re.Match[str]) -> bool:
    months, written = _months_in(match["months"]), match["months"].lower().rstrip(".")
    # Alone, "may" is a verb and "mar" or "dec" may be anything.
    is_doubtful = len(months) == 1 and len(written) <= 4 and written not in ("june", "july")
    is_last = not match.string[match.end() :].strip(" |")
    if is_doubtful and not (
        match["side"] or match["cue"] or (is_last and match["months"].istitle())
    ):
        return False
    if match["side"] and match["side"].lower() != "from":
        is_later, includes_month = _side(match)
        beyond = range(months[0] + 1, 13) if is_later else range(1, months[0])
        months = sorted([*beyond, *months[:includes_month]])
        if not months:
            raise HullsongError(f'"{match[0]}" needs a year: add one.')
    sentence.choose("months", months, _EVERY_MONTH, match)
    return True


def _read_season(sentence: Sentence, match: re.Match[str]) -> None:
    first = _NORTHERN_SEASONS[match["season"].lower()] + 6 * sentence.vocabulary.is_southern
    sentence.choose("months", _months_from(first, 3), _EVERY_MONTH, match)


def _read_recent(sentence: Sentence, match: re.Match[str]) -> None:
    refuse_negated_span(match)
    now = datetime.now(UTC).replace(second=0, microsecond=0)
    if match["day"]:
        start = now.replace(hour=0, minute=0) - timedelta(days=match["day"].lower() == "yesterday")
        sentence.set_once("before", start + timedelta(days=1), match)
    else:
        start = now - timedelta(days=int(match["count"] or 1) * _DAYS_IN[match["unit"].lower()])
    sentence.set_once("after", start, match)


def _months_in(text: str) -> list[int]:
    short = [month[:3].lower() for month in MONTHS]
    return [
        short.index(name[:3].lower()) + 1
        for name in re.findall(rf"\b{_MONTH}", text, re.IGNORECASE)
    ]


def _months_from(first: int, count: int) -> list[int]:
    return [(first - 1 + step) % 12 + 1 for step in range(count)]


def _parse(text: str) -> _Date:
    clock = None
    if written := re.search(r"(\d\d?):(\d\d)(?::(\d\d))?", text):
        hour, minute, second = (int(part or 0) for part in written.groups())
        if hour > 23 or minute > 59 or second > 59:
            raise HullsongError(f"{written[0]} is not a time of day: write it as 14:30.")
        clock, text = time(hour, minute, second), text[: written.start()]
    numbers = [int(number) for number in re.findall(r"\d+", text)]
    year = next((number for number in numbers if number > 99), None)
    rest: list[int | None] = [number for number in numbers if number <= 99]
    if named := _months_in(text):
        return _Date(year, named[0], rest[0] if rest else None, clock)
    if year is None:
        return _Date(day=rest[0])
    if len(numbers) == 3 and numbers[2] == year:
        is_day_first = numbers[0] > 12 or "." in text or numbers[0] == numbers[1]
        if not is_day_first and numbers[1] <= 12:
            raise HullsongError(f"{text.strip()} could be read two ways: write it as {year}-MM-DD.")
        rest = rest[::-1] if is_day_first else rest
    month, day, *_ = [*rest, None, None]
    return _Date(year, month, day, clock)


def _extent(sentence: Sentence, date: _Date, match: re.Match[str]) -> tuple[datetime, datetime]:
    """Where a year, a month or a day starts and ends. A moment does both at once."""
    month, day = 1 if date.month is None else date.month, 1 if date.day is None else date.day
    year = date.year
    if year is None:
        # The latest such date that the archive reaches.
        span = sentence.vocabulary.span
        first, last = span or (datetime.now(UTC),) * 2
        year = max(first.year, last.year - ((month, day) > (last.month, last.day)))
    try:
        start = datetime.combine(datetime(year, month, day, tzinfo=UTC), date.clock or time(), UTC)
        if date.day is not None:
            return start, start + timedelta(days=date.clock is None)
        following = 12 if date.month is None else month
        return start, datetime(year + following // 12, following % 12 + 1, 1, tzinfo=UTC)
    except (ValueError, OverflowError):
        raise HullsongError(f'There is no such date as "{match[0].strip()}": check it.') from None
