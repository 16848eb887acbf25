"""Find a table's header, below any title, and its columns by their usual names."""

import csv
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import IO

from hullsong.errors import HullsongError

_WITHIN_LINES = 30
_LONGEST_LINE = 1 << 16


def plain(name: str) -> str:
    """In lower case, without punctuation or a unit in brackets."""
    return re.sub(r"\([^()]*\)|\[[^\[\]]*\]|[\W_]", "", name.lower())


def match_columns(header: Sequence[str], usual_names: Mapping[str, str]) -> dict[str, int]:
    """Each field's position. Its usual names are plain, separated by spaces, and best first."""
    positions: dict[str, int] = {}
    for at, name in enumerate(header):
        positions.setdefault(plain(name), at)
        positions.setdefault(re.sub(r"[\W_]", "", name.lower()), at)  # "Range (km)" is range_km.
    found = {}
    for field, names in usual_names.items():
        if usual := next((name for name in names.split() if name in positions), None):
            found[field] = positions[usual]
    return found


def require_distinct(header: Sequence[str], found: Mapping[str, int]) -> None:
    names = [plain(name) for name in header]
    for field, at in found.items():
        if names.count(names[at]) > 1:
            raise HullsongError(f"two columns could be its {field}, so rename or remove one")


def split_line(line: str, delimiter: str) -> list[str]:
    """No cells at all if it is not a line of a table."""
    with suppress(csv.Error):
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    return []


def find_header(
    text: IO[str], count_fields: Callable[[list[str]], int], enough: int
) -> tuple[list[str], str]:
    """The header and delimiter that name the most fields. Reads no further once `enough` are."""
    best: tuple[int, list[str], str] = (0, [], ",")
    for _ in range(_WITHIN_LINES):
        line = text.readline(_LONGEST_LINE).strip("\r\n")
        for delimiter in ",;\t|":
            header = split_line(line, delimiter)
            if (count := count_fields(header)) > best[0]:
                best = count, header, delimiter
        if best[0] >= enough:
            break
    return best[1], best[2]
