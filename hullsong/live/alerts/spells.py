"""The one rule for what makes an event: matches with no long pause between them."""

from dataclasses import dataclass

import numpy as np

from hullsong.ais.geodesy import Floats
from hullsong.index.clips.adjacency import FILE_SEAM_S
from hullsong.index.derived.clip_table import Rows
from hullsong.live.alerts.matches import Matches
from hullsong.live.alerts.rule import Rule


@dataclass(frozen=True)
class Spell:
    """`rows` are its clips, in order of time."""

    rows: Rows
    mmsi: int | None
    start_s: float
    end_s: float


@dataclass(frozen=True)
class Spells:
    """Many spells as arrays. Those of the nth are `rows[edges[n] : edges[n + 1]]`."""

    rows: Rows
    edges: Rows
    mmsis: Rows
    start_s: Floats
    end_s: Floats

    def __len__(self) -> int:
        return len(self.start_s)

    def __getitem__(self, nth: int) -> Spell:
        rows = self.rows[self.edges[nth] : self.edges[nth + 1]]
        mmsi = self.mmsis.item(nth) or None
        return Spell(rows, mmsi, self.start_s.item(nth), self.end_s.item(nth))

    @property
    def first_rows(self) -> Rows:
        return self.rows[self.edges[:-1]]


def longest_pause_s(rule: Rule) -> float:
    """The seam between two files is no pause."""
    return max(60 * rule.quiet_minutes, FILE_SEAM_S)


def find_spells(matches: Matches, start_s: Floats, timelines: Rows) -> Spells:
    """Both have a value for each clip. Only clips with the same timeline are joined."""
    rows, mmsis = matches.rows_and_mmsis()
    order = np.lexsort((start_s[rows], mmsis, timelines[rows]))
    rows, mmsis = rows[order], mmsis[order]
    from_s = start_s[rows]
    to_s = from_s + matches.table["duration_s"][rows]
    is_first = np.ones(len(rows), bool)
    is_first[1:] = (np.diff(mmsis) != 0) | (np.diff(timelines[rows]) != 0)
    reached_s = _running_max(to_s, np.cumsum(is_first))
    is_first[1:] |= from_s[1:] - reached_s[:-1] > longest_pause_s(matches.rule)
    edges = np.append(np.flatnonzero(is_first), len(rows))
    return Spells(rows, edges, mmsis[is_first], from_s[is_first], reached_s[edges[1:] - 1])


def _running_max(values: Floats, groups: Rows) -> Floats:
    """It starts afresh with each group. Complex numbers are compared by their real part first."""
    return np.maximum.accumulate(groups + 1j * values).imag
