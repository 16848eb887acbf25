"""Every clip in order of site, channel and time, and where the audio breaks off."""

from dataclasses import dataclass

import numpy as np

from hullsong.index.clips import adjacency
from hullsong.index.derived.clip_table import ClipTable, Rows


@dataclass(frozen=True)
class Sequence:
    """A piece is some clips that follow each other both in the audio and in the table.

    There are far fewer pieces than clips, so only they are sorted and kept. A clip's place is its
    position in the whole order.
    """

    # Each piece's first row and first place, in order of row.
    rows_by_row: Rows
    places_by_row: Rows
    # The same in order of place.
    rows_by_place: Rows
    places_by_place: Rows
    # The place at which each unbroken stretch starts, and then the number of clips.
    stretches: Rows

    def place_of(self, row: int) -> int:
        piece = self.rows_by_row.searchsorted(row, "right") - 1
        return int(self.places_by_row[piece] + row - self.rows_by_row[piece])

    def stretch_at(self, place: int) -> list[int]:
        """Its first place, and the place after its last."""
        after = self.stretches.searchsorted(place, "right")
        return self.stretches[after - 1 : after + 1].tolist()

    def rows(self, first_place: int, end_place: int) -> Rows:
        places = np.arange(first_place, end_place)
        pieces = self.places_by_place.searchsorted(places, "right") - 1
        return self.rows_by_place[pieces] + places - self.places_by_place[pieces]


def sequence_of(table: ClipTable) -> Sequence:
    return table.derived("sequence", lambda: _sorted_pieces(table))


def _sorted_pieces(table: ClipTable) -> Sequence:
    firsts = _first_rows(table)
    keys = ("offset_s", "recording_id", "start_s", "channel", "site_id")
    order = np.lexsort([table[name][firsts] for name in keys])
    rows, sizes = firsts[order], np.diff(firsts, append=len(table))[order]
    places, places_by_row = np.cumsum(sizes) - sizes, np.empty_like(firsts)
    places_by_row[order] = places
    is_joined = adjacency.follows(_clips(table, (rows + sizes - 1)[:-1]), _clips(table, rows[1:]))
    stretches = np.concatenate([[0], places[1:][~is_joined], [len(table)]])
    return Sequence(firsts, places_by_row, rows, places, stretches)


def _first_rows(table: ClipTable) -> Rows:
    """The rows whose clips do not follow those of the rows before them, in ascending order."""

    def breaks(rows: slice) -> Rows:
        return 1 + np.flatnonzero(~adjacency.each_follows(_clips(table, rows)))

    within = table.of_blocks("breaks", lambda blocks: map(breaks, blocks))
    seams = np.array([rows.start for rows in table.block_rows if 0 < rows.start < rows.stop], int)
    is_joined = adjacency.follows(_clips(table, seams - 1), _clips(table, seams))
    return np.sort(np.concatenate([[0], seams[~is_joined], *within]))


def _clips(table: ClipTable, rows: Rows | slice) -> adjacency.Clips:
    return {name: table[name][rows] for name in adjacency.FIELDS}
