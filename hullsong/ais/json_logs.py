"""Read AIS from JSON, whose records hold either decoded fields or a receiver's NMEA sentences."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import islice

import pandas as pd

from hullsong.ais.cells import with_headers
from hullsong.ais.columns import find_columns, require_columns
from hullsong.ais.json_records import Record, read_records
from hullsong.ais.nmea import SENTENCE, read_nmea
from hullsong.ais.reading import Conventions, NotAisError, Notes, TableHints
from hullsong.ais.reports import read_blocks
from hullsong.ais.unpacking import OpenText

_BLOCK_RECORDS = 50_000
_SNIFFED_RECORDS = 100
# A few lines of comment may come first.
_START = re.compile(r'(?:.*\n){0,5}?[\s\[]*\{\s*"')
_PLAIN_SENTENCE = re.compile(r'^[^"\n]*!..VD[MO],', re.MULTILINE)


def is_json(start: str, has_sentences: bool) -> bool:
    """A line of JSON may also head a log of plain sentences."""
    return bool(_START.match(start)) and not (has_sentences and _PLAIN_SENTENCE.search(start))


class JsonLog:
    def __init__(self, open_text: OpenText, hints: TableHints) -> None:
        self._open_text, self._hints = open_text, hints
        # The keys of all the records so far, in order.
        self._keys: dict[str, None] = {}
        self._keys_by_field = lru_cache(1000)(self._match_keys)

    def read(self, notes: Notes) -> Iterator[pd.DataFrame]:
        if self.has_sentences():
            return read_nmea(self.lines(notes), notes, self._hints.date_order)
        return read_blocks(self._blocks, self._hints, notes)

    def has_sentences(self) -> bool:
        first = list(islice(self._records(trial := Notes()), _SNIFFED_RECORDS))
        if not first:
            fault = trial.unread.get("JSON", "its start")
            raise NotAisError(f"it is not valid JSON, near {fault}: mend that, or save it again")
        return any(_sentences(record) for record in first)

    def read_more(
        self, open_text: OpenText, notes: Notes, conventions: Conventions
    ) -> Iterator[pd.DataFrame]:
        """Read further decoded records of the same log, which need not have every field."""
        self._open_text = open_text
        return read_blocks(self._blocks, self._hints, notes, conventions)

    def _records(self, notes: Notes) -> Iterator[Record]:
        with self._open_text() as text:
            yield from read_records(text, self._has_field, notes)

    def _has_field(self, record: Record, field: str) -> bool:
        return field in self._keys_by_field(tuple(record))

    def _match_keys(self, keys: tuple[str, ...]) -> Mapping[str, str]:
        return {field: keys[at] for field, at in find_columns(keys, self._hints.columns).items()}

    def lines(self, notes: Notes) -> Iterator[str]:
        for record in self._records(notes):
            time = record.get(self._keys_by_field(tuple(record)).get("time", ""), "")
            yield from (f"{time} {sentence}" for sentence in _sentences(record))

    def _blocks(self, notes: Notes) -> Iterator[pd.DataFrame]:
        """Records may differ in their keys, so each is matched to the fields by its own."""
        records, keys = self._records(notes), self._keys
        while batch := list(islice(records, _BLOCK_RECORDS)):
            shapes = dict.fromkeys(map(tuple, batch))
            keys |= dict.fromkeys(key for shape in shapes for key in shape)
            found = require_columns(list(keys), self._hints.columns)
            rows = [
                {field: str(each[key]) for field, key in self._keys_by_field(tuple(each)).items()}
                for each in batch
            ]
            cells = pd.DataFrame(rows, columns=list(found), dtype=object)
            cells = cells.map(_encodable, na_action="ignore").astype("str")
            is_report = cells["mmsi"].notna() | cells["time"].notna()
            yield with_headers(cells[is_report], list(keys), found)


def _sentences(record: Record) -> list[str]:
    texts = (cell for cell in record.values() if isinstance(cell, str) and "VD" in cell)
    return [line for text in texts for line in text.split() if SENTENCE.search(line)]


def _encodable(cell: str) -> str:
    """JSON can spell half of a surrogate pair, which Arrow refuses."""
    return cell if cell.isascii() else cell.encode(errors="replace").decode()
