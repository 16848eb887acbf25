"""A period that is given by its two ends."""

from contextlib import suppress
from datetime import datetime

from hullsong.errors import HullsongError
from hullsong.records.conditions import Conditions

# As two times, or written as START/END.
GivenPeriod = tuple[datetime | str, datetime | str] | str
_LONGEST_TEXT = 200


def read_period(given: GivenPeriod) -> tuple[datetime, datetime]:
    """A date may have slashes of its own, as in 2024/03/01, so each slash is tried in turn."""
    if isinstance(given, str):
        slashes = [at for at, letter in enumerate(given[:_LONGEST_TEXT]) if letter == "/"]
        pairs: list[object] = [(given[:at], given[at + 1 :]) for at in slashes]
    else:
        pairs = [given]
    for pair in pairs:
        if isinstance(pair, tuple | list) and len(pair) == 2:
            with suppress(HullsongError):
                start, end = (Conditions.checked(after=each).after for each in pair)
                if start and end:
                    return start, end
    raise HullsongError(
        f"{str(given)[:80]!r} is not a period to compare with: give its start and its end as "
        "START/END, such as 2024-02-01/2024-03-01."
    )
