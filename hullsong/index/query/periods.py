"""Seasons, and periods counted back from now."""

import re
from datetime import UTC, datetime, timedelta

from hullsong.errors import HullsongError
from hullsong.index.query.dates import (
    DURING,
    EVERY_MONTH,
    MONTH,
    SIDES,
    YEAR,
    months_from,
    set_period,
)
from hullsong.index.query.numerals import NUMBER, value_of
from hullsong.index.query.sentence import TO, Sentence

_NORTHERN_SEASONS = {"winter": 12, "spring": 3, "summer": 6, "autumn": 9, "fall": 9}
_ANY_SEASON = rf"(?:{'|'.join(_NORTHERN_SEASONS)})"
# Alone, "fall" is a verb.
_SEASON = r"(?:winter|spring|summer|autumn|(?:(?<=in )|(?<=in the )|(?<=and )|(?<=or ))fall)"
_LEAD = rf"(?:(?:{SIDES}|{DURING}|over|within) )?(?:the )?"
_DAYS_IN = {"minute": 1 / 1440, "hour": 1 / 24, "day": 1, "week": 7, "month": 30, "year": 365}
_UNIT = rf"(?:{'|'.join(_DAYS_IN)})"
_RECENT = (
    rf"today|yesterday|this (?:week|month|year)|(?:last|past|previous) (?:{NUMBER} )?{_UNIT}s?"
)
_NO_FIXED_DATES = (
    rf"(?:early|mid|late|(?:start|beginning|middle|end|half|quarter|weeks?|days) of|q[1-4])"
    rf"[ -](?:{MONTH}|{YEAR})|"
    rf"(?:last|this) (?:(?!may){MONTH}|{_ANY_SEASON}|night|morning|afternoon|evening|weekend)|"
    rf"last may|tonight|(?:before|after|since|until) (?:the )?{_ANY_SEASON}(?!(?: of)? \d)"
)
STARTS_A_PERIOD = rf"(?:{_RECENT}|{_ANY_SEASON} {YEAR}|{_NO_FIXED_DATES})"


def read_periods(sentence: Sentence) -> None:
    """Read seasons, and periods such as "last week".

    This runs before `read_dates`, which would take the year out of "summer 2023".
    """
    sentence.take(_NO_FIXED_DATES, _refuse)
    sentence.take(
        rf"{_LEAD}(?P<listed>{_ANY_SEASON}(?:,| and| or| to) )?(?P<season>{_ANY_SEASON})(?: of)? "
        rf"(?P<year>{YEAR})(?P<next>[-/](?:\d\d)?\d\d)?",
        _read_season_of_year,
    )
    sentence.take(
        rf"(?P<between>between )?(?:from )?(?P<first>{_ANY_SEASON}){TO}(?P<last>{_ANY_SEASON})",
        _read_season_span,
    )
    sentence.spread_negation(rf"(?:{DURING} )?(?:the )?(?:{_ANY_SEASON}|{MONTH})(?! \d)")
    sentence.rewrite(r"\b(nor )(?=fall\b)", r"\1in ")
    sentence.take(rf"(?:{DURING} (?:the )?)?(?P<season>{_SEASON})", _read_season)
    sentence.take(rf"{_LEAD}(?P<period>{_RECENT})", _read_recent)


def _refuse(_: Sentence, match: re.Match[str]) -> None:
    raise HullsongError(f'"{match[0]}" has no fixed dates: give them, as in "3 to 5 March 2021".')


def _first_month(sentence: Sentence, season: str) -> int:
    shift = 6 if sentence.vocabulary.is_southern else 0
    return (_NORTHERN_SEASONS[season.casefold()] + shift - 1) % 12 + 1


def _read_season(sentence: Sentence, match: re.Match[str]) -> None:
    months = months_from(_first_month(sentence, match["season"]), 3)
    sentence.choose("months", months, EVERY_MONTH, match)


def _read_season_span(sentence: Sentence, match: re.Match[str]) -> None:
    first, last = (_first_month(sentence, match[end]) for end in ("first", "last"))
    sentence.choose("months", months_from(first, (last - first) % 12 + 3), EVERY_MONTH, match)


def _read_season_of_year(sentence: Sentence, match: re.Match[str]) -> bool:
    year, month = int(match["year"]), _first_month(sentence, match["season"])
    if month == 12 and not (match["next"] or "").endswith(f"{(year + 1) % 100:02}"):
        raise HullsongError(
            f'"{match[0]}" could be read two ways: write it as {match["season"]} {year}/{year + 1}.'
        )
    if match["listed"] or (match["next"] and month != 12):
        return False
    set_period(sentence, _month_start(year, month), _month_start(year, month + 3), match)
    return True


def _read_recent(sentence: Sentence, match: re.Match[str]) -> bool:
    # "Calls that last two hours"
    if re.search(r"\b(?:that|which) $", match.string[: match.start()], re.IGNORECASE):
        return False
    now, day = datetime.now(UTC).replace(second=0, microsecond=0), timedelta(days=1)
    today, period = now.replace(hour=0, minute=0), match["period"].lower()
    monday = today - now.weekday() * day
    calendar = {
        "today": (today, today + day),
        "yesterday": (today - day, today),
        "this week": (monday, monday + 7 * day),
        "this month": (_month_start(now.year, now.month), _month_start(now.year, now.month + 1)),
        "last month": (_month_start(now.year, now.month - 1), _month_start(now.year, now.month)),
        "this year": (_month_start(now.year, 1), _month_start(now.year + 1, 1)),
        "last year": (_month_start(now.year - 1, 1), _month_start(now.year, 1)),
    }
    if period in calendar and "the last" not in match[0].lower():
        set_period(sentence, *calendar[period], match)
        return True
    _, *count, unit = period.split()
    days = value_of(" ".join(count) or "1") * _DAYS_IN[unit.removesuffix("s")]
    if days > 100 * _DAYS_IN["year"]:
        return False
    if match["side"] or match["negated"]:
        set_period(sentence, now - days * day, now, match)
    else:
        sentence.set_once("after", now - days * day, match)
    return True


def _month_start(year: int, month: int) -> datetime:
    return datetime(year + (month - 1) // 12, (month - 1) % 12 + 1, 1, tzinfo=UTC)
