"""Convert time stamps with an offset to UTC, and refuse other times that are not in UTC.

An archive knows no site's civil time, and many abbreviations name several zones.
"""

import re
from datetime import UTC, datetime

from hullsong.errors import HullsongError
from hullsong.index.query.clock import CLOCK
from hullsong.index.query.dates import MONTH
from hullsong.index.query.sentence import Sentence

_STAMP = (
    r"\b\d{4}-\d\d-\d\d(?:T\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d(?::?\d\d)?)"
    r"| \d\d:\d\d(?::\d\d(?:\.\d+)?)?\+\d\d(?::?\d\d)?)(?![\d:])"
)
_ZONE = (
    r"\b(?:(?:[pmceahnbijk]|ak|nz|a[ecw]|sa|[ce]e)[sd]t|[ce]et|sgt|hkt|msk|(?:utc|gmt) ?[+-] ?\d\d?"
    r"(?![\d:]* ?[ap]m|\d)|local time|(?:america|europe|asia|australia|pacific|africa)/\w+)\b"
)
# These are zones only straight after a time.
_AFTER_A_TIME = (
    r" ?\(?(?:local|lt|[pmce]t|(?-i:[A-Z]{1,3}[SD]T|WET)|eastern|central|mountain|pacific|"
    r"(?!utc|gmt|zulu|at |night|day)[a-z]+(?: standard| daylight| summer)? time)\b"
    r"| ?\+\d\d?(?::?\d\d)?| ?-\d{4}\b(?![-/])| -\d\d?(?::\d\d)?\b"
)


def read_zones(sentence: Sentence) -> None:
    sentence.rewrite(_STAMP, _in_utc)
    sentence.rewrite(
        r" ?\b(?:zulu|utc|gmt)(?: time|\+00?(?::?00)?(?![\d:]))|\((?:utc|gmt)\)", " UTC"
    )
    text = sentence.text
    zone = re.search(
        rf"(?i)(?<!\w)T?{CLOCK}(?:{_AFTER_A_TIME})|\dT{CLOCK}(?:{_AFTER_A_TIME})", text
    )
    if not zone and re.search(rf"(?i){CLOCK}|\b(?:19|20)\d\d\b|\b{MONTH}", text):
        zone = re.search(_ZONE, text, re.IGNORECASE)
    if zone:
        raise HullsongError(f'"{zone[0]}" is not UTC: give dates and clock times in UTC.')
    sentence.rewrite(r"\(?\blocal time\b\)?", "")


def _in_utc(match: re.Match[str]) -> str:
    try:
        return f"{datetime.fromisoformat(match[0].upper()).astimezone(UTC):%Y-%m-%dT%H:%M:%S}"
    except (ValueError, OverflowError):
        raise HullsongError(f'There is no such date as "{match[0]}": check it.') from None
