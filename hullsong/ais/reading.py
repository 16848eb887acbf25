"""The options, columns and counts that all the AIS readers share."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Literal, get_args

from hullsong.errors import HullsongError

DateOrder = Literal["dmy", "mdy", "ymd"]

DAY_S = 86_400
PARTICULAR_FIELDS = ("name", "type", "length_m", "draught_m")
# An IMO number belongs to the hull for life, so it has no history and is only looked up.
STATED_FIELDS = (*PARTICULAR_FIELDS, "imo")
# Every reader yields data frames of role, mmsi, time_s, lat, lon, speed_kn, course_deg and the
# STATED_FIELDS. NaN is unknown. `role` is one of these three: a ship's position, the position of
# something else, or a ship's particulars alone.
SHIP, STATION, PARTICULARS = range(3)
# AIS says 102.3 when it does not know, and float32 tables hold a little less.
UNKNOWN_KN = 102.25
GARBLED = "garbled line"


class NotAisError(HullsongError):
    """The text lacks the sentences or the columns of an AIS log."""


@dataclass
class Conventions:
    """What a reader has found out about how a log is written, which a few lines would not show."""

    # The orders of day, month and year that its dates so far allow.
    date_orders: list[DateOrder] = field(default_factory=lambda: [*get_args(DateOrder)], repr=False)
    # What a row under the header adds to each field's name.
    units: dict[str, str] = field(default_factory=dict)
    # Its numbers are in AIS's own units.
    is_raw: bool = False
    has_tenths_of_degrees: bool = False
    speed_unit: str | None = None
    # The units hold for whatever is read next, which may be too little to judge them by.
    is_settled: bool = False


@dataclass(frozen=True)
class TableHints:
    """Options for a table that cannot be read unaided. `columns` maps a field to its header."""

    columns: Mapping[str, str] = field(default_factory=dict)
    date_order: DateOrder | None = None
    encoding: str | None = None


@dataclass
class Notes:
    """Counts of the lines that a reader skipped, by reason, and of the values that it doubted."""

    skipped: Counter[str] = field(default_factory=Counter)
    # Each key is the end of a sentence for the user, which will begin with the count.
    warnings: Counter[str] = field(default_factory=Counter)
    simulated: bool = False
    # This holds the first value of each field that could not be read.
    unread: dict[str, str] = field(default_factory=dict)

    def note_unread(self, field: str, cells: Collection[object]) -> None:
        if len(cells):
            first = self.unread.setdefault(field, repr(str(next(iter(cells)))[:40]))
            self.warnings[f"values of {field} cannot be read, such as {first}"] += len(cells)
