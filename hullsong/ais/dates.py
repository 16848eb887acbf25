"""The times in an AIS table, however they are spelled. A time with no zone is UTC."""

from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hullsong.ais.reading import DateOrder
from hullsong.errors import HullsongError

_YEAR_LAST = r"^(\d\d?)([./-])(\d\d?)[./-](\d{4}|\d\d)(?!\d)[ ,T]*(.*)$"
_EPOCH = r"\d{9,10}(?:[.,]\d+)?|\d{13}(?:[.,]0*)?"
_TIME_OF_DAY = r"\d:\d\d|T\d{4}|^\d{14}$"
_ORIGIN = pd.Timestamp(0, tz="UTC")


def seconds_since_epoch(times: pd.Series) -> NDArray[np.float64]:
    seconds = (pd.to_datetime(times, utc=True) - _ORIGIN).dt.total_seconds()
    return seconds.to_numpy(float, na_value=np.nan, copy=True)


def parse_times(written: pd.Series, order: Callable[[], DateOrder]) -> NDArray[np.float64]:
    """Seconds since 1970, NaN where unreadable. `order` is asked only if a date needs it."""
    codes, distinct = pd.factorize(written.fillna(""))
    text = (
        pd.Series(distinct, dtype="str").str.strip().str.replace(r"\s*(UTC|GMT)$", "", regex=True)
    )
    if (year_last := text.str.match(_YEAR_LAST)).any():
        parts = text[year_last].str.extract(_YEAR_LAST)
        day, month = (parts[0], parts[2]) if order() == "dmy" else (parts[2], parts[0])
        year = parts[3].where(parts[3].str.len() == 4, "20" + parts[3])
        text[year_last] = year + "-" + month.str.zfill(2) + "-" + day.str.zfill(2) + " " + parts[4]
    timed = text.where(text.str.contains(_TIME_OF_DAY))
    seconds = seconds_since_epoch(
        pd.to_datetime(timed, format="ISO8601", utc=True, errors="coerce")
    )
    # Month names and "3:05 PM" are read one by one. Without a year, the parser would assume one.
    spelled = np.isnan(seconds) & timed.str.contains(r"^\d{4}-.* |[A-Za-z]{3}.*\b\d{4}\b", na=False)
    seconds[spelled] = seconds_since_epoch(
        pd.to_datetime(timed[spelled], format="mixed", utc=True, errors="coerce")
    )
    is_epoch = text.str.fullmatch(_EPOCH)
    epoch = text[is_epoch].str.replace(",", ".").to_numpy(float)
    seconds[is_epoch] = np.where(epoch > 1e11, epoch / 1000, epoch)
    return seconds[codes]


def infer_date_order(columns: Iterable[pd.Series], remedy: str) -> DateOrder:
    """Reads on until a day above 12 settles it. Dotted dates are day first everywhere."""
    example = ""
    for written in columns:
        text = written.dropna().drop_duplicates().str.strip()
        parts = text.str.extract(_YEAR_LAST).dropna()
        first, second = parts[0].astype(int), parts[2].astype(int)
        day_first, month_first = (first > 12) | (parts[1] == "."), second > 12
        if day_first.any() != month_first.any():
            return "dmy" if day_first.any() else "mdy"
        if day_first.any():
            raise HullsongError("some dates put the day first and some the month: use one order")
        if (differs := first != second).any():
            example = text[differs.idxmax()]
    if example:
        raise HullsongError(f"the date in {example!r} could be read two ways: {remedy}")
    return "dmy"
