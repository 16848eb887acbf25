"""What the AIS readers take and give."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from hullsong.errors import HullsongError

DateOrder = Literal["dmy", "mdy", "ymd"]

# Every reader yields data frames with these columns. NaN is unknown. `role` is one of the three
# below: a ship's position, the position of something else, or a ship's particulars alone.
REPORT_COLUMNS = (
    "role",
    "mmsi",
    "time_s",
    "lat",
    "lon",
    "speed_kn",
    "course_deg",
    "name",
    "type",
    "length_m",
)
SHIP, STATION, PARTICULARS = range(3)
# AIS says 102.3 when it does not know, and float32 tables hold a little less.
UNKNOWN_KN = 102.25
GARBLED = "garbled line"


class NotAisError(HullsongError):
    """The text lacks the sentences or the columns of an AIS log."""


@dataclass(frozen=True)
class TableHints:
    """For a table that does not explain itself. `columns` maps a field to its header."""

    columns: Mapping[str, str] = field(default_factory=dict)
    date_order: DateOrder | None = None
    encoding: str | None = None


@dataclass
class Notes:
    """What a reader met on its way through a log."""

    skipped: Counter[str] = field(default_factory=Counter)
    # Values that were there but could not be read, by what to tell the user.
    doubts: Counter[str] = field(default_factory=Counter)
    simulated: bool = False
    # By field, the first value that could not be read.
    unread: dict[str, str] = field(default_factory=dict)
