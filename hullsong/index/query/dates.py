"""Dates, months and years."""

import re
from dataclasses import dataclass, replace
from datetime import UTC, datetime, time, timedelta

from hullsong.ais.captions import MONTHS
from hullsong.errors import HullsongError
from hullsong.index.query.clock import AROUND_A_MOMENT, CLOCK, IN_UTC, minutes_of
from hullsong.index.query.quantities import BEFORE_TYPE, UNIT
from hullsong.index.query.sentence import TO, Sentence, refuse_negated_span

MONTH = rf"(?:{'|'.join(MONTHS)}|sept|{'|'.join(month[:3] for month in MONTHS)})\b\.?"
_MONTHS = rf"{MONTH}(?:(?:,| or| and|, or|, and) {MONTH})"
_OTHER_UNIT = (
    r"k?hz|hertz|db|rpm|[ap]\.?m|ton(?:ne)?s?|gt|dwt|teu|kw|hp|s|ms|seconds?|minutes?|hours?|days?"
)
# "March 2021 ships" holds a year, though "ships" is the unit of a count.
_NO_UNIT = (
    r"(?![\d:]|[.,]\d|(?:(?: to |-| and )[\d.]+)?[ -]?"
    rf"(?:(?:{_OTHER_UNIT})\b|(?!ship|boat|vessel|craft){UNIT}))"
)
YEAR = rf"(?:19[7-9]\d|20\d\d){_NO_UNIT}"
_DAY = rf"\d\d?(?:st|nd|rd|th)?{_NO_UNIT}"
# A time that starts a span of its own is left to the clock's reader.
_TIME = (
    rf"(?:(?>(?:T|,? at |,? )(?!midnight){CLOCK}{IN_UTC})(?! ?(?:-|to|and|until|till) ?{CLOCK}))?"
)
DATE = (
    rf"(?:\d{{4}}[-/]\d\d?[-/]\d\d?{_TIME}|\d\d?[./]\d\d?[./]\d{{4}}{_TIME}|\d{{4}}-\d\d(?!\d)"
    rf"|(?:the )?{_DAY}(?: of)? {MONTH}(?:,? {YEAR})?{_TIME}"
    rf"|{MONTH} {_DAY}(?:,? {YEAR})?{_TIME}"
    rf"|{MONTH}(?: of)? {YEAR})"
)
_FROM = r"(?P<between>between )?(?:from |in |during )?"
SIDES = (
    r"(?P<side>before|after|since|from|until|till|up to|through|prior to|earlier than|later than)"
)
DURING = r"(?:in|during|on|of|throughout|every|each)"
EVERY_MONTH = range(1, 13)
_BEFORE_A_QUANTITY = r"(?:\b(?:than|over|under|above|below|within|beyond|at|about|near)|[<>=~]) ?$"


@dataclass(frozen=True)
class _Date:
    year: int | None = None
    month: int | None = None
    day: int | None = None
    clock: time | None = None


def respell_dates(sentence: Sentence) -> None:
    """Rewrite the date formats of logs and spreadsheets as those that `read_dates` reads."""
    name = rf"({'|'.join(month[:3] for month in MONTHS)})(?:t|{'|'.join(m[3:] for m in MONTHS)})"
    sentence.rewrite(rf"\b(\d\d?)[-/]?{name}[-/]?(\d{{4}})\b", r"\1 \2 \3")
    sentence.rewrite(rf"\b(\d{{4}})-{name}-(\d\d?)\b", r"\3 \2 \1")
    sentence.rewrite(rf"\b{name}[-/](\d{{4}})\b", r"\1 \2")
    sentence.rewrite(r"\b(20\d\d)\.?(0[1-9]|1[0-2])\.?([0-3]\d)\b", r"\1-\2-\3")
    sentence.rewrite(r"(?<![\w/.-])(0[1-9]|1[0-2])/(20\d\d)\b", r"\2-\1")
    # Nobody says "in March 2" of a day, so before a type the number is a count.
    sentence.rewrite(rf"\b((?:in|during|throughout) {MONTH})(?= [1-9]\d?{BEFORE_TYPE})", r"\1,")
    short = rf"(?<![\w/-])(?:\d\d?(?:[-/]{name}[-/]|/\d\d?/)|{name} ')\d\d(?![\w/])"
    if written := re.search(short, sentence.text, re.IGNORECASE):
        raise HullsongError(f'"{written[0]}" could be read two ways: write it as YYYY-MM-DD.')


def read_dates(sentence: Sentence) -> None:
    if re.search(r"\d", sentence.text):  # These patterns are slow to compile.
        _read_days_and_years(sentence)
    sentence.take(rf"{_FROM}(?P<first>{MONTH}){TO}(?P<last>{MONTH})", _read_month_span)
    sentence.take(rf"(?:{SIDES} |(?P<cue>{DURING}) )?(?P<months>{_MONTHS}*)", _read_months)


def _read_days_and_years(sentence: Sentence) -> None:
    # In "since 14:00 on 5 March" the time holds for that day only.
    if re.search(rf"(?i)since {CLOCK}|{CLOCK}{IN_UTC} on .+ {CLOCK}{IN_UTC} on ", sentence.text):
        sentence.rewrite(rf"\b({CLOCK}){IN_UTC} on ({DATE})", r"\2 \1")
    # "March 3-5"
    sentence.rewrite(
        rf"\b(?P<between>between )?(?P<month>{MONTH}) {_DAY}{TO}(?={_DAY}(?!\w|(?: of)? {MONTH}))",
        r"\g<0>\g<month> ",
    )
    sentence.take(
        rf"(?P<between>between )?"
        rf"(?:(?:the )?{_DAY}(?:,| and| or| &) (?:the )?{_DAY}(?: of)? {MONTH}"
        rf"|{MONTH} {_DAY}(?:,| and| or| &) {_DAY}(?!(?: of)? {MONTH}| to |-))",
        _refuse_list_of_days,
    )
    sentence.take(
        rf"{_FROM}(?P<first>{DATE}|{YEAR}|(?:the )?{_DAY}|{MONTH}){TO}(?P<last>{DATE})", _read_span
    )
    sentence.take(rf"{_FROM}(?P<first>{YEAR}){TO}(?P<last>{YEAR})", _read_span)
    sentence.take(
        rf"(?:{DURING} )?(?P<months>{_MONTHS}+)(?: of)? (?P<date>{YEAR})", _read_months_of_year
    )
    sentence.take(rf"(?:{SIDES} |(?:{DURING}|at) )?(?P<date>{DATE})", _read_date)
    sentence.take(rf"(?:{SIDES} |(?P<cue>{DURING}) )?(?P<date>{YEAR})", _read_year)


def set_period(sentence: Sentence, start: datetime, end: datetime, match: re.Match[str]) -> None:
    """Restrict the search to a period, or to before or after it if the match has a `side`."""
    if not match.groupdict().get("side"):
        refuse_negated_span(match)
        sentence.set_once("after", start, match)
        sentence.set_once("before", end, match)
        return
    is_later, includes_period = _side(match)
    moment = start if is_later == includes_period else end
    sentence.set_once("after" if is_later != bool(match["negated"]) else "before", moment, match)


def _refuse_list_of_days(_: Sentence, match: re.Match[str]) -> bool:
    if match["between"]:
        return False
    raise HullsongError(f'"{match[0]}" lists separate days: search each in turn, or give a span.')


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


def _side(match: re.Match[str]) -> tuple[bool, bool]:
    """Return whether a word such as "since" means later times, and if it includes the date."""
    side = match["side"].lower()
    is_strict = side in ("before", "after", "prior to", "earlier than", "later than")
    return side in ("after", "since", "from", "later than"), not is_strict


def _read_date(sentence: Sentence, match: re.Match[str]) -> None:
    start, end = _extent(sentence, _parse(match["date"]), match)
    if start == end and not match["side"]:
        # As with a clock time alone, "2 pm" is an hour and "14:00" is a moment.
        is_exact = re.search(r":|\.\d\d ?[ap]", match["date"], re.IGNORECASE)
        if is_exact:
            start -= AROUND_A_MOMENT
        end += AROUND_A_MOMENT if is_exact else timedelta(hours=1)
    set_period(sentence, start, end, match)


def _read_year(sentence: Sentence, match: re.Match[str]) -> bool:
    before = match.string[: match.start()].lower()
    if before.endswith(("built ", "launched ")):
        return False
    # With no word to mark it, 2000 or 2048 is more likely a frequency or a size.
    is_likely = 2000 < int(match["date"]) <= datetime.now(UTC).year and not re.search(
        _BEFORE_A_QUANTITY, before
    )
    if is_year := bool(match["side"] or match["cue"] or is_likely):
        _read_date(sentence, match)
    return is_year


def _read_months_of_year(sentence: Sentence, match: re.Match[str]) -> None:
    _read_date(sentence, match)
    sentence.extend("months", _months_in(match["months"]))


def _read_month_span(sentence: Sentence, match: re.Match[str]) -> None:
    first, last = _months_in(f"{match['first']} {match['last']}")
    sentence.choose("months", months_from(first, (last - first) % 12 + 1), EVERY_MONTH, match)


def _read_months(sentence: Sentence, match: re.Match[str]) -> bool:
    months, written = _months_in(match["months"]), match["months"].lower().rstrip(".")
    # Alone, "may" is a verb and "mar" or "dec" may be anything.
    is_ambiguous = len(months) == 1 and len(written) <= 4 and written not in ("june", "july")
    is_last = not match.string[match.end() :].strip(" |")
    if is_ambiguous and not (
        match["side"] or match["cue"] or (is_last and match["months"].istitle())
    ):
        return False
    if (match["side"] or "").lower() == "since":
        set_period(sentence, *_extent(sentence, _Date(month=months[0]), match), match)
        return True
    if match["side"] and match["side"].lower() != "from":
        is_later, includes_month = _side(match)
        beyond = range(months[0] + 1, 13) if is_later else range(1, months[0])
        months = sorted([*beyond, *months[:includes_month]])
        if not months:
            raise HullsongError(f'"{match[0]}" needs a year: add one.')
    sentence.choose("months", months, EVERY_MONTH, match)
    return True


def _months_in(text: str) -> list[int]:
    short = [month[:3].lower() for month in MONTHS]
    return [
        short.index(name[:3].lower()) + 1 for name in re.findall(rf"\b{MONTH}", text, re.IGNORECASE)
    ]


def months_from(first: int, count: int) -> list[int]:
    return [(first - 1 + step) % 12 + 1 for step in range(count)]


def _parse(text: str) -> _Date:
    clock = None
    if written := re.search(rf"(?<![\d.]){CLOCK}", text, re.IGNORECASE):
        seconds = re.search(r":\d\d:(\d\d)", written[0])
        minutes, second = minutes_of(written[0]), int(seconds[1]) if seconds else 0
        if minutes == 24 * 60 or second > 59:
            raise HullsongError(f"{written[0]} is not a time of day: write it as 14:30.")
        clock, text = time(*divmod(minutes, 60), second), text[: written.start()]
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
    """Return the start and end of a year, month or day. With a clock time, the two are equal."""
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
