"""Choose the stored recording whose site and options a new file inherits, and own up to guesses."""

import calendar
import os
import re
from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from operator import attrgetter
from pathlib import Path

from hullsong.audio.clips import CLIP_S
from hullsong.db import Session, file_store
from hullsong.db.recording_store import Settings
from hullsong.db.site_store import DEFAULT_SITE, load_sites
from hullsong.index.ingest.options import ReadingOptions

_MONTHS = "|".join([*calendar.month_name[1:], *calendar.month_abbr[1:]])
DATED_FOLDER = re.compile(rf"(?:\d{{1,8}}(?!\d)|day|week|month|{_MONTHS}|[\W_])+", re.IGNORECASE)
# A number is part of a recorder's name if it leads, as a SoundTrap's does, or follows a letter.
_NUMBER = re.compile(r"(^\d+(?=\.\d)|(?<=[a-su-z])\d{1,5}(?!\d))|\d+")
_DEFAULTS = {"zone": "UTC", "shift_s": 0, "name_pattern": None, "clip_s": CLIP_S, "skip_s": 0}
_FLAGS = {
    "zone": "--timezone",
    "shift_s": "--clock-shift",
    "name_pattern": "--name-pattern",
    "clip_s": "--clip-seconds",
    "skip_s": "--skip-seconds",
}
_path, _id = attrgetter("path"), attrgetter("id")


@dataclass(frozen=True)
class Inheritance:
    """Where the choice was open, `assumption` ends a sentence whose subject is the new files."""

    like: Settings | None = None
    assumption: str | None = None


class Neighbours:
    """For one run, which was given `places` and found the files `given` in them.

    The stored `rows` are in order of path.
    """

    def __init__(
        self,
        session: Session,
        options: ReadingOptions,
        site_id: int | None,
        places: Sequence[Path],
        given: Sequence[Path],
        rows: list[Settings],
    ) -> None:
        self._channel, self._site_id, self._places = options.channel, site_id, places
        self._open = [name for name in _DEFAULTS if name not in options.demands()]
        self._sites = {id_: site.name for id_, site in load_sites(session).items()}
        self.rows = rows
        self._given = set(map(str, given))
        self._names_given: defaultdict[Path, set[str]] = defaultdict(set)
        for path in given:
            self._names_given[path.parent].add(path.name)
        self._recorder = cache(_recorder_of)
        self._recorders = {self._recorder(row.path) for row in self.rows}
        self._chosen: dict[tuple[Path, str], Inheritance] = {}

    def note_move(self, row: Settings) -> None:
        """A folder may have been moved and added to since it was last indexed."""
        insort(self.rows, row, key=_path)

    def inheritance(self, session: Session, path: Path) -> Inheritance:
        recorder = self._recorder(str(path))
        key = path.parent, recorder if recorder in self._recorders else ""
        if key not in self._chosen:
            chosen = self._at_site(path) if self._site_id else self._by_folder(session, path)
            self._chosen[key] = chosen
        return self._chosen[key]

    def _at_site(self, path: Path) -> Inheritance:
        """The files of this run that are stored elsewhere are about to join the site."""

        def at_site(rows: Sequence[Settings]) -> list[Settings]:
            return [
                row
                for row in rows
                if row.site_id == self._site_id
                or (row.channel == self._channel and row.path in self._given)
            ]

        for channels in ([self._channel], None):
            for folder in path.parents:
                rows = [r for r in self._below(folder) if not channels or r.channel in channels]
                if rows := at_site(rows):
                    rows = _directly_in(folder, rows) or rows
                    return self._latest(self._named_like(path, rows) or rows, is_sure=True)
        for other in self._below(path.parent):
            if other.path == str(path) and (flags := self._flags_of(other)):
                return Inheritance(
                    None,
                    f"read without the {flags} of channel {other.channel}, which is at another "
                    "site: if that is wrong, index again with those options",
                )
        return Inheritance()

    def _by_folder(self, session: Session, path: Path) -> Inheritance:
        if rows := _directly_in(path.parent, self._below(path.parent)):
            rows = self._on_channel(rows)
            alike = self._named_like(path, rows)
            return self._latest(alike or rows, is_sure=bool(alike) or self._agree(rows))
        for folder, was_indexed in _folders_above(session, path):
            if rows := self._below(folder):
                chosen = self._from_above(path, folder, self._on_channel(rows), was_indexed)
                return chosen or self._not_inherited(folder, rows)
        for folder in path.parents:
            if any(map(folder.is_relative_to, self._places)) and (rows := self._below(folder)):
                return self._not_inherited(folder, rows)
        return Inheritance()

    def _from_above(
        self, path: Path, folder: Path, rows: Sequence[Settings], was_indexed: bool
    ) -> Inheritance | None:
        """Returns None if the file may as well be from another site."""
        alike = self._named_like(path, rows)
        if not (alike or was_indexed):
            return None
        rows = alike or rows
        # Two recorders that name files by the time give the same names, and one never does.
        names = self._names_given[path.parent]
        if any(row.start_s is not None and name_of(row.path) in names for row in rows):
            return None
        if len({row.site_id for row in rows}) == 1:
            return self._latest(rows, is_sure=was_indexed and bool(alike))
        own = _directly_in(folder, rows)
        return self._latest(own, is_sure=False) if own else None

    def _on_channel(self, rows: Sequence[Settings]) -> list[Settings]:
        """If the rows are all of other channels, find this one in the files of their sites."""
        if own := [row for row in rows if row.channel == self._channel]:
            return own
        others = {(row.channel, row.site_id) for row in rows}
        paths = {row.path for row in self.rows if (row.channel, row.site_id) in others}
        return [r for r in self.rows if r.channel == self._channel and r.path in paths] or [*rows]

    def _latest(self, rows: Sequence[Settings], *, is_sure: bool) -> Inheritance:
        """An option that changed as time went on is no cause for doubt, but a second site is."""
        like = max(rows, key=_id)
        is_one_site = self._site_id or len({row.site_id for row in rows}) == 1
        if is_one_site and self._agree([like, rows[-1]]) and (is_sure or self._is_plain(like)):
            return Inheritance(like)
        site = "" if self._site_id else f'taken to be from "{self._sites[like.site_id]}", and '
        flags = self._flags_of(like)
        return Inheritance(
            like,
            f"{site}read like {like.path}{f' ({flags})' if flags else ''}: if that is wrong, "
            "index again with the right --site and options",
        )

    def _not_inherited(self, folder: Path, rows: Sequence[Settings]) -> Inheritance:
        if all(map(self._is_plain, rows)):
            return Inheritance()
        names = " and ".join(sorted({f'"{self._sites[row.site_id]}"' for row in rows}))
        in_utc = " and read in UTC" if "zone" in self._open else ""
        return Inheritance(
            None,
            f"taken for another recorder's than those of {names} in {folder}, and so went to the "
            f'site "{DEFAULT_SITE}"{in_utc}: if that is wrong, index again with --site and '
            "--timezone",
        )

    def _agree(self, rows: Sequence[Settings]) -> bool:
        return len({(self._site_id or row.site_id, self._flags_of(row)) for row in rows}) == 1

    def _is_plain(self, row: Settings) -> bool:
        return self._sites[row.site_id] == DEFAULT_SITE and not self._flags_of(row)

    def _flags_of(self, row: Settings) -> str:
        """The options that a file would inherit from it, as they would be typed."""
        values = {name: v for name in self._open if (v := getattr(row, name)) != _DEFAULTS[name]}
        return " ".join(
            f"{_FLAGS[name]} {value:.10g}"
            if isinstance(value, float)
            else f"{_FLAGS[name]} {value}"
            for name, value in values.items()
        )

    def _named_like(self, path: Path, rows: Sequence[Settings]) -> list[Settings]:
        recorder = self._recorder(str(path))
        return [row for row in rows if self._recorder(row.path) == recorder]

    def _below(self, folder: Path) -> list[Settings]:
        stem, past_sep = str(folder).rstrip(os.sep), chr(ord(os.sep) + 1)
        first, end = (bisect_left(self.rows, stem + c, key=_path) for c in (os.sep, past_sep))
        return self.rows[first:end]


def _recorder_of(path: str) -> str:
    """What is left of a file's name without its time, its counter and its ending."""
    stem = name_of(path).rpartition(".")[0].lower()
    return _NUMBER.sub(lambda number: number[1] or "#", stem)


def name_of(path: str) -> str:
    """Thousands of Paths are slow to make."""
    return path.rpartition(os.sep)[2]


def _directly_in(folder: Path, below: Sequence[Settings]) -> list[Settings]:
    name_at = len(str(folder).rstrip(os.sep)) + 1
    return [row for row in below if os.sep not in row.path[name_at:]]


def _folders_above(session: Session, path: Path) -> Iterator[tuple[Path, bool]]:
    """Yield the folders that a file may inherit from, nearest first, and whether each was indexed.

    Outside any folder that was indexed, only one that is named for a date leads further up.
    """
    indexed = [Path(each) for each in file_store.folders_among(session, [*map(str, path.parents)])]
    is_under_dates = False
    for depth, folder in enumerate(path.parents):
        was_indexed = any(map(folder.is_relative_to, indexed))
        if was_indexed or is_under_dates:
            yield folder, was_indexed
        is_dated = DATED_FOLDER.fullmatch(folder.name) is not None
        is_under_dates = is_dated and (is_under_dates or not depth)
