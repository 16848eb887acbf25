"""Read a text log a portion at a time, with the same result as reading it whole."""

import io
import json
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from hullsong.ais.csv_cells import read_header
from hullsong.ais.geodesy import rough_distance_km
from hullsong.ais.json_logs import JsonLog, is_json
from hullsong.ais.log import AisLog, Block
from hullsong.ais.nmea import SENTENCE, Receiver, read_nmea
from hullsong.ais.reading import Conventions, Notes, TableHints
from hullsong.ais.stamps import GpsClock
from hullsong.ais.tables import read_csv

_Row = dict[str, Any]
# The vessels that were heard longest ago are forgotten first.
_CARRIED_VESSELS, _CARRIED_MESSAGES = 5_000, 8
_DATED_LINES = 20
# No vessel goes this far between two looks at a log that is written as its sentences come.
_FARTHEST_AT_ONCE_KM = 1.5


class Lines(NamedTuple):
    """Whole lines of a log, and when they arrived, if that is known."""

    text: str
    arrived_s: float | None = None


def is_written_by_lines(start: str) -> bool:
    """It is unless it is JSON whose values do not each have a line."""
    if not is_json(start, SENTENCE.search(start) is not None):
        return True
    first = next(line for line in start.splitlines() if line.lstrip().startswith(("{", "[")))
    try:
        return isinstance(json.loads(first), dict) and first != start
    except (ValueError, RecursionError):
        return False


class LogForm:
    """How a log is written, as a sample of its lines shows. That starts where the log does."""

    def __init__(self, sample: str, hints: TableHints) -> None:
        self.hints, self.conventions, self._header = hints, Conventions(), ""
        self._has_sentences, self._json = SENTENCE.search(sample) is not None, None
        if is_json(sample, self._has_sentences):
            self._json = JsonLog(partial(_opened, sample), hints)
            self._has_sentences = self._json.has_sentences()
        if self._has_sentences:  # Only the dates need a look, and decoding is slow.
            lines = sample.splitlines(keepends=True)
            sample = "".join(lines[:_DATED_LINES] + lines[-_DATED_LINES:])
        for _ in self.read([Lines(sample)], Receiver(GpsClock(notes := Notes())), notes):
            pass
        if not (self._has_sentences or self._json):
            read_header(text := _opened(sample), hints.columns)
            self._header = text.getvalue()[: text.tell()]
        self.conventions.is_settled = True

    def read(
        self, portion: Sequence[Lines], receiver: Receiver, notes: Notes
    ) -> Iterator[pd.DataFrame]:
        if self._has_sentences:
            receiver.date_orders = self.conventions.date_orders
            lines = self._sentences(portion, receiver, notes)
            return read_nmea(lines, notes, self.hints.date_order, receiver)
        open_text = partial(_opened, self._header + "".join(each.text for each in portion))
        if self._json:
            return self._json.read_more(open_text, notes, self.conventions)
        return read_csv(open_text, self.hints, notes, self.conventions)

    def _sentences(
        self, portion: Sequence[Lines], receiver: Receiver, notes: Notes
    ) -> Iterator[str]:
        for text, receiver.arrived_s in portion:
            if self._json:
                yield from JsonLog(partial(_opened, text), self.hints).lines(notes)
            else:
                yield from _opened(text)


class Carry:
    """What one portion of a log leaves for the next.

    A static message is placed by its vessel's nearest position in time, which may be in another
    portion. So each vessel's last position is kept, and so are the messages that came after it.
    """

    def __init__(self) -> None:
        self.receiver = Receiver(GpsClock(Notes()))
        self.is_simulated = False
        self._last_fixes: dict[int, _Row] = {}
        self._unplaced: dict[int, list[_Row]] = {}

    def joined(self, new: Block) -> Block:
        """Return the block after what is kept of its vessels, and keep what the next will need."""
        mmsis = np.union1d(new.positions["mmsi"], new.particulars["mmsi"]).tolist()
        fixes = [self._last_fixes.pop(mmsi) for mmsi in mmsis if mmsi in self._last_fixes]
        messages = [row for mmsi in mmsis for row in self._unplaced.pop(mmsi, ())]
        # A new row's index is never negative, and only a new report can be in both tables.
        positions = _after(fixes, new.positions, -len(fixes))
        particulars = _after(messages, new.particulars, -len(fixes) - len(messages))
        self._keep(positions, particulars[~particulars.index.isin(positions.index)])
        return Block(positions, particulars)

    def _keep(self, positions: pd.DataFrame, messages: pd.DataFrame) -> None:
        for fix in _rows(positions):
            # Of several with the same time the first is kept, as it is in a track.
            if fix["time_s"] > self._last_fixes.setdefault(fix["mmsi"], fix)["time_s"]:
                self._last_fixes[fix["mmsi"]] = fix
        for message in _rows(messages):
            last = self._last_fixes.get(message["mmsi"])
            if not (last and message["time_s"] <= last["time_s"]):
                (own := self._unplaced.setdefault(message["mmsi"], [])).append(message)
                del own[:-_CARRIED_MESSAGES]
        for kept in (self._last_fixes, self._unplaced):
            for mmsi in list(islice(kept, max(0, len(kept) - _CARRIED_VESSELS))):
                del kept[mmsi]


class Portion(AisLog):
    """Some further lines of a log. They need not hold a position."""

    def __init__(self, path: Path, form: LogForm, lines: Sequence[Lines], carry: Carry) -> None:
        super().__init__(path, form.hints, may_be_empty=True)
        self._form, self._lines, self._carry = form, lines, carry

    def blocks(self) -> Iterator[Block]:
        yield from map(self._carry.joined, super().blocks())
        self._carry.is_simulated |= self.notes.simulated
        self.notes.simulated = self._carry.is_simulated

    def _reports(self) -> Iterator[pd.DataFrame]:
        arrivals_s = [each.arrived_s for each in self._lines if each.arrived_s]
        for reports in self._form.read(self._lines, self._carry.receiver, self.notes):
            if (is_timed_here := reports["time_s"].isin(arrivals_s)).any():
                reports.loc[_piled_up(reports[is_timed_here]), "time_s"] = np.nan
            yield reports

    def _note_latest(self, particulars: pd.DataFrame) -> None:
        """A portion cannot say what each vessel gave last in the file."""


def _opened(text: str) -> io.StringIO:
    return io.StringIO(text, newline=None)


def _rows(table: pd.DataFrame) -> Iterator[_Row]:
    columns = {str(name): column.tolist() for name, column in table.items()}
    return (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))


def _after(rows: list[_Row], table: pd.DataFrame, first_index: int) -> pd.DataFrame:
    if not rows:
        return table
    columns = {}
    for name, column in table.items():
        values = column.to_numpy()
        columns[name] = np.append(np.array([row[str(name)] for row in rows], values.dtype), values)
    return pd.DataFrame(columns, np.append(first_index + np.arange(len(rows)), table.index))


def _piled_up(reports: pd.DataFrame) -> pd.Index:
    """Find the reports of vessels whose long tracks arrived at once, and so must be older."""
    fixes = reports[(reports["lat"].abs() <= 90) & (reports["lon"].abs() <= 180)]
    keys = [fixes["mmsi"], fixes["time_s"]]
    first = fixes[["lat", "lon"]].groupby(keys).transform("first")
    apart_km = rough_distance_km(*first.to_numpy().T, *fixes[["lat", "lon"]].to_numpy().T)
    is_far = pd.Series(apart_km > _FARTHEST_AT_ONCE_KM, fixes.index)
    return fixes.index[is_far.groupby(keys).transform("any").to_numpy(bool)]
