"""Read the times in a table, however they are spelled. A time with no zone is UTC."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, datetime
from math import nan
from typing import get_args

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from hullsong.ais.captions import MONTHS
from hullsong.ais.reading import DAY_S, DateOrder
from hullsong.errors import HullsongError

_ISO_UTC = r"(?:19|20)\d\d-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,9})?)?Z?"
_EPOCH = r"\d{9,10}(?:[.,]\d+)?|\d{13}(?:[.,]\d*)?|\d{16}|\d{19}|1[.,]\d{8,}[eE]\+?(?:0?9|12)"
# A spreadsheet counts days from the end of 1899. These are the years 1982 to 2091.
_SERIAL, _SERIAL_OF_1970 = r"[3-6]\d{4}", 25_569
DATE_ORDER_REMEDY = "add --date-order dmy, mdy or ymd"
# Twelve digits in a row could lack either the century or the seconds, so are not read.
_NO_COLONS = r"^(\d{4})-?(\d\d)-?(\d\d)(?:[t _-]?(\d\d)(\d\d)(\d\d)|[t _](\d\d)(\d\d))"
_YEAR_AFTER_CLOCK = r"^(.*) (\d\d?:\d\d.*) (\d{4})$"
_DATE_CLOCK_ZONE = (
    r"^(?P<date>.*)[\s,t_](?P<hour>[01]?\d|2[0-3])[:.](?P<minute>[0-5]\d)[:.]?"
    r"(?P<second>(?:[0-5]\d|60)(?:[.,]\d+)?)?\s*(?:(?P<half>[ap])\.?m\b\.?)?\s*(?P<zone>.*)$"
)
# A name after an offset adds nothing: "GMT+0200 (EET)".
_ZONE = re.compile(r"\(?(?:utc|gmt|z)?\s*(?:([+−-])([01]?\d):?([0-5]\d)?(?: \(?[a-z ]+)?)?\)?")
_FILLER = re.compile(
    r"\b(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|\b(?:at|of)\b|(?<=\d)(?:st|nd|rd|th)"
)
_ORIGIN = pd.Timestamp(0, tz="UTC").as_unit("s")  # Nanoseconds would overflow on year 1.


def seconds_since_epoch(times: pd.Series) -> NDArray[np.float64]:
    seconds = (pd.to_datetime(times, utc=True) - _ORIGIN).dt.total_seconds()
    return seconds.to_numpy(float, na_value=np.nan, copy=True)


def with_dates(times: pd.Series, dates: pd.Series) -> pd.Series:
    """Join each bare time of day to its date, ignoring a midnight that pads the date."""
    times, dates = times.astype("str").str.strip(), dates.astype("str").str.strip()
    dates = dates.str.replace(r"[ T]0?0:00(?::00(?:\.0+)?)?$", "", regex=True)
    if (is_fraction := times.str.fullmatch(r"0?[.,]\d+|0")).any():  # As spreadsheets hold a time.
        clock_s = (times[is_fraction].str.replace(",", ".").astype(float) * DAY_S).round()
        clocks = pd.to_datetime(clock_s.clip(upper=DAY_S - 1), unit="s").dt.strftime("%H:%M:%S")
        times = times.mask(is_fraction, clocks)
    is_bare = times.str.match(r"\d\d?:\d\d|\d\d?\.\d\d\.\d\d$|\d{1,6}Z?$")
    return times.mask(is_bare, (dates + " " + times).fillna(times))


def with_zones(times: pd.Series, zones: pd.Series) -> pd.Series:
    """Add its zone to each time that ends in a clock."""
    zones = zones.astype("str").str.strip().str.replace(r"^(\d)", r"+\1", regex=True)
    zones = zones.str.replace(r"^([+-]\d\d?)[.,]0+$", r"\1", regex=True)
    if len(unclear := zones[zones.str.fullmatch(r"[+-][1-9]\d\d")]):
        raise HullsongError(f"its offset {unclear.iloc[0]} could be minutes: write it as -05:00")
    has_none = times.str.contains(r"[ T]\d\d?:[\d:.]+(?i: ?[ap]m)?\s*$")
    return times.mask(has_none, (times + " " + zones).fillna(times))


def parse_times(written: pd.Series, order: Callable[[], DateOrder]) -> NDArray[np.float64]:
    """Return seconds since 1970, or NaN if unreadable. `order` is called only when needed."""
    codes, distinct = pd.factorize(written.fillna(""))
    text = pd.Series(distinct, dtype="str").str.strip()
    # Without this suffix, the commonest spellings can go to the fast ISO parser.
    text = text.str.replace(r" ?(?:UTC|\+00:00)$", "", regex=True)
    is_iso, is_epoch = text.str.fullmatch(_ISO_UTC), text.str.fullmatch(_EPOCH)
    seconds = np.full(len(text), nan)
    seconds[is_iso] = seconds_since_epoch(
        pd.to_datetime(text[is_iso], format="ISO8601", utc=True, errors="coerce")
    )
    epoch = text[is_epoch].str.replace(",", ".").to_numpy(float)
    seconds[is_epoch] = epoch / np.select(
        [epoch > 1e17, epoch > 1e14, epoch > 1e11], [1e9, 1e6, 1e3], 1
    )
    # Serials with no fraction at all are dates with no time of day.
    if text.str.fullmatch(_SERIAL + r"[.,]\d*[1-9]\d*").any():
        is_serial = text.str.fullmatch(_SERIAL + r"(?:[.,]\d*)?")
        days = text[is_serial].str.replace(",", ".").to_numpy(float) - _SERIAL_OF_1970
        seconds[is_serial] = (days * DAY_S).round()
    if not (is_left := ~is_iso & np.isnan(seconds)).any():
        return seconds[codes]
    parts = _split(text[is_left])
    days_s = {date: _midnight_s(date, order) for date in parts["date"].unique()}
    offsets_s = {zone: _offset_s(zone) for zone in parts["zone"].unique()}
    seconds[parts.index] = (
        parts["date"].map(days_s).to_numpy(float)
        + _clock_s(parts)
        - parts["zone"].map(offsets_s).to_numpy(float)
    )
    return seconds[codes]


def infer_date_order(
    columns: Iterable[pd.Series], remedy: str, left: list[DateOrder] | None = None
) -> DateOrder:
    """Read the dates until only one order of day, month and year makes them all real.

    `left` has the orders that earlier dates allow, and loses those that these rule out.
    """
    possible: list[DateOrder] = left or list(get_args(DateOrder))
    if len(possible) == 1:
        return possible[0]
    seen: dict[str, dict[DateOrder, float]] = {}
    for written in columns:
        for date in _split(written.dropna().drop_duplicates())["date"].unique():
            if _own_order(date) or not (readings := _readings(date)):
                continue
            seen[date] = readings
            # 01.03.24 and 01-Mar-24 are day first everywhere.
            is_day_first = "dmy" in readings and re.search(r"\d\.\s*\d|\d\W*[a-z]{3,}\W*\d", date)
            possible = [o for o in possible if o in (["dmy"] if is_day_first else readings)]
        if not possible:
            raise HullsongError(
                "some dates put the day first and some the month or the year: use one order"
            )
        if len(possible) == 1:
            break
    for date, readings in seen.items():
        if (ways := len({readings[order] for order in possible})) > 1:
            raise HullsongError(
                f"the date {date!r} could be read {'two' if ways == 2 else 'three'} ways: {remedy}"
            )
    if left:
        left[:] = possible
    return possible[0]


def _split(text: pd.Series) -> pd.DataFrame:
    """Split each time into date, clock and zone. Times with no date or no clock are dropped."""
    text = text.str.lower().str.replace("[\xa0\u202f]", " ", regex=True).str.strip()
    text = text.str.replace(_NO_COLONS, r"\1-\2-\3 \4\7:\5\8:\6", regex=True)
    text = text.str.replace(_YEAR_AFTER_CLOCK, r"\1 \3 \2", regex=True)
    # Only Arrow's own type extracts without a loop in Python.
    return text.astype(pd.ArrowDtype(pa.string())).str.extract(_DATE_CLOCK_ZONE).dropna()


def _clock_s(parts: pd.DataFrame) -> NDArray[np.float64]:
    hour, minute, second = (
        ("0" + parts[name].str.replace(",", ".")).astype("float64[pyarrow]").to_numpy(float)
        for name in ("hour", "minute", "second")
    )
    is_am, is_pm = ((parts["half"] == half).to_numpy(bool) for half in "ap")
    hour = hour + 12 * (is_pm & (hour < 12)) - 12 * (is_am & (hour == 12))
    return 3600 * hour + 60 * minute + second


def _offset_s(zone: str) -> float:
    if match := _ZONE.fullmatch(zone):
        sign, hours, minutes = match.groups("0")
        return (1 if sign == "+" else -1) * (3600 * int(hours) + 60 * int(minutes))
    # Abbreviations are shared: CST is in Chicago, Havana and Beijing.
    if re.fullmatch(r"[(\[]?[a-z][a-z_/ ]+[)\]]?", zone):
        raise HullsongError(
            f"its times are in the zone {zone.upper()}, which Hullsong does not know: replace "
            "that with the offset, such as UTC-8"
        )
    return nan


def _midnight_s(date: str, order: Callable[[], DateOrder]) -> float:
    if re.fullmatch(_SERIAL + r"(?:[.,]0*)?", date):
        return (int(date[:5]) - _SERIAL_OF_1970) * DAY_S
    readings = _readings(date)
    return readings.get(_own_order(date) or order(), nan) if readings else nan


def _fields(date: str) -> list[str]:
    date = re.sub(r"\b(\d{4})(\d\d)(\d\d)\b", r"\1-\2-\3", _FILLER.sub(" ", date))
    return re.findall(r"\d+|[^\W\d_]+", date)


def _own_order(date: str) -> DateOrder | None:
    """Return the date's order if a four-digit year or a month's name makes it certain."""
    match _fields(date):
        case [year, _, _] if year.isdecimal() and len(year) == 4:
            return "ymd"
        case [month, _, _] if month.isalpha():
            return "mdy"
        case [_, month, year] if month.isalpha() and len(year) == 4:
            return "dmy"
    return None


def _readings(date: str) -> dict[DateOrder, float]:
    """Return the date's midnight for each order that makes it a real day from 1900 to 2099."""
    readings, fields = {}, _fields(date)
    for order in get_args(DateOrder):
        with suppress(ValueError):
            given = dict(zip(order, fields, strict=True))
            year, month = given["y"], given["m"]
            if len(year) == 2:
                year = ("20" if year < "70" else "19") + year
            named = (n for n, name in enumerate(MONTHS, 1) if name.lower().startswith(month))
            number = next(named, 0) if len(month) > 2 else int(month)
            if 1900 <= int(year) < 2100 and len(given["d"]) <= 2:
                day = datetime(int(year), number, int(given["d"]), tzinfo=UTC)
                readings[order] = day.timestamp()
    return readings
