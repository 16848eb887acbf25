"""When a recording began, from its name or its header."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from hullsong.errors import HullsongError

_FIELDS = {
    "Y": r"(?P<Y>(?:19|20)\d\d)",
    "y": r"(?P<y>\d\d)",
    "m": r"(?P<m>\d\d)",
    "d": r"(?P<d>\d\d)",
    "j": r"(?P<j>\d{3})",
    "H": r"(?P<H>\d\d)",
    "M": r"(?P<M>\d\d)",
    "S": r"(?P<S>\d\d)",
    "f": r"(?P<f>\d{1,6})",
    "z": r"(?P<z>Z|[+-]\d\d:?\d\d)",
}


def _compile(expression: str) -> re.Pattern[str]:
    """Expand strftime codes in a regular expression. A match never splits a run of digits."""
    body = re.sub(r"%(.)", lambda code: _FIELDS[code[1]], expression)
    return re.compile(rf"(?:(?<!\d)|(?!\d)){body}(?:(?!\d)|(?<!\d))", re.ASCII)


# "-0500" could as well be a serial number, so a zone must end the name and be a whole quarter.
_FRACTION_AND_ZONE = (
    r"(?:(?:\.|_(?=\d{3}(?:Z|\.[A-Za-z])))%f)?"
    r"(?P<z>Z|[+-](?:0\d|1[0-4]):?(?:00|30|45)(?=\.[A-Za-z]))?"
)
_AM_OR_PM = r"[ \xa0\u202f_.-]?([AaPp])\.?[Mm](?![A-Za-z\d])"
_RECORDER_NAMES = tuple(
    _compile(expression)
    for expression in (
        r"\d\d+\.%y%m%d%H%M%S",  # SoundTrap. First, because its serial can look like a date.
        r"%Y%m%d[T_ .-]?%H%M%S" + _FRACTION_AND_ZONE,
        r"%Y[-_.]%m[-_.]%d(?:[T_ -]|--)%H[-_.:h]?%M[-_.:m]?%S" + _FRACTION_AND_ZONE,
        rf"%Y-%m-%d(?: at |[ _])(?P<H>\d\d?)[-_.:]%M[-_.:]%S(?={_AM_OR_PM})",
        r"%y%m%d[_T-]%H%M%S" + _FRACTION_AND_ZONE,
    )
)
_AUDIOMOTH_COMMENT = _compile(
    r"Recorded at %H:%M:%S(?:\.%f)? %d/%m/%Y \((?P<z>UTC(?:[+-]\d\d?(?::\d\d)?)?)\)"
)
_FIXED_OFFSET = re.compile(r"(?:UTC|GMT)?([+-])([01]?\d|2[0-3])(?::?([0-5]\d))?", re.IGNORECASE)


@dataclass(frozen=True)
class Clock:
    """How to read a recorder's times.

    `zone` applies where the name or header states none. `shift_s` is added to every time.
    """

    zone: str = "UTC"
    name_pattern: str | None = None
    shift_s: float = 0.0

    def __post_init__(self) -> None:
        parse_zone(self.zone)
        if self.name_pattern is not None:
            _compile_user_pattern(self.name_pattern)
        if not abs(self.shift_s) < 1e10:
            raise HullsongError("The clock shift must be a number of seconds, such as -7200.")

    def read_start(self, name: str, comment: str = "") -> datetime | None:
        """The time as written: naive unless the recorder gave its zone."""
        if self.name_pattern is not None:
            return _first_time(_compile_user_pattern(self.name_pattern), name)
        times = (_first_time(pattern, name) for pattern in _RECORDER_NAMES)
        return _first_time(_AUDIOMOTH_COMMENT, comment) or next(filter(None, times), None)

    def localise(self, written: datetime) -> datetime:
        """The true time, at a fixed offset so that adding to it never crosses a clock change."""
        aware = written if written.tzinfo else written.replace(tzinfo=parse_zone(self.zone))
        fixed = aware.replace(tzinfo=timezone(aware.utcoffset() or timedelta()))
        return fixed + timedelta(seconds=self.shift_s)

    def is_ambiguous(self, written: datetime) -> bool:
        """Whether the time falls in an hour that summer time repeats or skips."""
        return self.localise(written) != self.localise(written.replace(fold=1))


def parse_zone(zone: str) -> tzinfo:
    if zone.upper() in ("Z", "UTC", "GMT"):
        return UTC
    if match := _FIXED_OFFSET.fullmatch(zone):
        offset = timedelta(hours=int(match[2]), minutes=int(match[3] or 0))
        return timezone(-offset if match[1] == "-" else offset)
    try:
        return ZoneInfo(zone)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise HullsongError(
            f"{zone!r} is not a time zone: use a name such as America/Vancouver or an offset "
            "such as UTC-8."
        ) from None


def _compile_user_pattern(pattern: str) -> re.Pattern[str]:
    codes = re.findall(r"%(.?)", pattern)
    used = set(codes)
    has_date = used & {"Y", "y"} and ("j" in used or {"m", "d"} <= used)
    if not (has_date and "H" in used and used <= set(_FIELDS) and len(used) == len(codes)):
        raise HullsongError(
            f"The name pattern {pattern!r} needs a year, a day and an hour, each once, from "
            "%Y %y %m %d %j %H %M %S %f %z: for example %d%m%Y-%H%M%S."
        )
    first, *rest = map(re.escape, pattern.split("*"))
    # Atomic but for the last, or the time to fail would multiply with each star.
    middle = "".join(f"(?>.*?{piece})" for piece in rest[:-1])
    return _compile(first + middle + "".join(f".*?{piece}" for piece in rest[-1:]))


def _first_time(pattern: re.Pattern[str], text: str) -> datetime | None:
    for match in pattern.finditer(text):
        fields = {code: value for code, value in match.groupdict().items() if value}
        zone = fields.pop("z", None)
        try:
            time = datetime.strptime(  # noqa: DTZ007
                " ".join(fields.values()), " ".join(f"%{code}" for code in fields)
            )
            half = re.match(_AM_OR_PM, text[max(map(match.end, fields)) :])
            # After an hour that only a 24-hour clock has, the letters mean something else.
            if half and 1 <= time.hour <= 12:
                time = time.replace(hour=time.hour % 12 + (12 if half[1] in "Pp" else 0))
            return time.replace(tzinfo=parse_zone(zone)) if zone else time
        except (ValueError, HullsongError):
            continue
    return None
