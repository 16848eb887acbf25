"""Merge a ranked stream of clips into runs of neighbours, which may cross from file to file."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from hullsong.index.derived.clip_table import ClipTable, Mask, Rows
from hullsong.index.search.ranking import Ranking
from hullsong.index.search.sequence import sequence_of

# Clips on each side that are looked at first.
_FIRST_REACH = 32
# Without a limit, a site that records without a break would answer "in March" with one hit.
_LONGEST_REACH_INTO_OTHER_FILES_S = 3600


@dataclass(frozen=True)
class Run:
    """`rows` are its clips' rows in the table, in order of time, and `best` is one of them."""

    best: int
    score: float | None
    rows: Rows


def find_runs(table: ClipTable, ranking: Ranking, merge: bool) -> Iterator[Run]:
    """Each clip not yet taken starts a run, which with `merge` grows both ways."""
    taken: set[int] = set()
    for best_id, score in ranking.ranked(taken):
        if best_id in taken:
            continue
        best = int(table.ids.searchsorted(best_id))
        rows = _grown(table, ranking, best, score, taken) if merge else np.array([best])
        taken.update(table.ids[rows].tolist())
        yield Run(best, score, rows)


def _grown(
    table: ClipTable, ranking: Ranking, best: int, score: float | None, taken: set[int]
) -> Rows:
    sequence = sequence_of(table)
    place, reach = sequence.place_of(best), _FIRST_REACH
    first, end = sequence.stretch_at(place)
    while True:
        low, high = max(first, place - reach), min(end, place + reach + 1)
        rows = sequence.rows(low, high)
        if len(rows) == 1:
            return rows
        may_join = ranking.companions(best, score, rows) & _is_open_to(table, best, rows)
        free = [
            ok and id_ not in taken
            for ok, id_ in zip(may_join.tolist(), table.ids[rows].tolist(), strict=True)
        ]
        start, stop = place, place + 1
        while start > low and free[start - 1 - low]:
            start -= 1
        while stop < high and free[stop - low]:
            stop += 1
        if (start > low or low == first) and (stop < high or high == end):
            return rows[start - low : stop - low]
        reach *= 4


def _is_open_to(table: ClipTable, best: int, rows: Rows) -> Mask:
    """A run stops where the reviews change."""
    recording_id, start_s = table["recording_id"], table["start_s"]
    is_near = np.abs(start_s[rows] - start_s[best]) < _LONGEST_REACH_INTO_OTHER_FILES_S
    has_same_verdict = table.evidence.like(best, rows, lambda evidence: evidence.verdict)
    return (is_near | (recording_id[rows] == recording_id[best])) & has_same_verdict
