"""How the report writes its numbers."""

from datetime import datetime, time, timedelta

from hullsong.index.clips.levels import level_unit
from hullsong.records.comparison import Difference
from hullsong.records.report import ReportPeriod

UNKNOWN = "–"
# By whether the levels are calibrated.
UNITS = {True: level_unit([[1000, 0]]), False: level_unit(None)}
SOURCE_UNIT = "dB re 1 µPa m"
_CLASS_NAMES = {"bulker": "bulker or cargo", "passenger": "ferry", "all": "all classes"}


def moment(at: datetime) -> str:
    return f"{at:%Y-%m-%d %H:%M:%S}".removesuffix(":00")


def span(period: ReportPeriod) -> str:
    """Whole days are given by their dates, with the last day included."""
    start, end = period.start, period.end
    if start.time() == end.time() == time():
        return " to ".join(dict.fromkeys(map(_day, (start, end - timedelta(days=1)))))
    clock = "%H:%M:%S" if end - start < timedelta(hours=1) else "%H:%M"
    later_day = "" if start.date() == end.date() else f"{_day(end)}, "
    return f"{_day(start)}, {start:{clock}} to {later_day}{end:{clock}}"


def _day(at: datetime) -> str:
    return f"{at.day} {at:%B %Y}"


def lasting(duration_s: float) -> str:
    if duration_s < 120:
        return f"{duration_s:.0f} s"
    if duration_s < 2 * 3600:
        return f"{duration_s / 60:.0f} min"
    return f"{duration_s / 3600:,.{0 if duration_s >= 360_000 else 1}f}".removesuffix(".0") + " h"


def percent(share: float | None) -> str:
    """A share that is nearly none or nearly all is never rounded to either."""
    if share is None:
        return UNKNOWN
    if 0 < share < 0.001:
        return "under 0.1%"
    if 0.999 < share < 1:
        return "over 99.9%"
    return f"{share:.1%}" if 0 < share < 0.01 or 0.99 < share < 1 else f"{share:.0%}"


def tenths(value: float | None) -> str:
    return UNKNOWN if value is None else f"{value:z.1f}".replace("-", "−")


def signed(value: float | None) -> str:
    return f"+{tenths(value)}" if value is not None and round(value, 1) > 0 else tenths(value)


def interval(change: Difference) -> str:
    return "" if change.low is None else f"{signed(change.low)} to {signed(change.high)}"


def band_title(name: str) -> str:
    return "Broadband" if name == "broadband" else hertz(float(name))


def hertz(hz: float) -> str:
    return f"{hz:g} Hz" if hz < 1000 else f"{hz / 1000:g} kHz"


def class_title(ship_class: str) -> str:
    return _CLASS_NAMES.get(ship_class, ship_class)


def vessel_title(name: str | None, mmsi: int) -> str:
    """A vessel that its log keeps anonymous has a negative number."""
    return f"{name or 'An unnamed vessel'} ({f'MMSI {mmsi}' if mmsi > 0 else 'no MMSI'})"


def listed(words: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
