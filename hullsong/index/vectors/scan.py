"""Scan the cells of all full blocks, the most promising first, and no further than is needed."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from hullsong.db.embedding_store import Ids
from hullsong.index.vectors.cells import CellBlock, Floats, Rows

# A candidate is a clip's negated approximate score, so that the best sorts first, and its id.
Candidate = tuple[float, int]
# This has a value for each clip id. Ids past its end count as its last value, which is False.
Chosen = NDArray[np.bool_]

# No clip is expected further from its cell's centre, towards the query, than this many deviations.
_REACH_IN_DEVIATIONS = 6
# A scan of this many clips takes about a millisecond, and makes up for an estimate that is too low.
_FEWEST_SCANNED = 32_768


def reach(centre_scores: Floats, deviations: Floats) -> Floats:
    """Estimate the best score in each cell, from its deviation along the query.

    The vectors have unit length, so the deviations are added as angles. Added as scores, they
    would put most cells within reach of an example's nearest neighbours.
    """
    angles = np.arcsin(centre_scores.clip(-1, 1)) + _REACH_IN_DEVIATIONS * deviations
    return np.sin(angles.clip(max=np.pi / 2))


class CellScan:
    """One query's scan. Cells are numbered through all the blocks, which must not be empty."""

    def __init__(self, blocks: Sequence[CellBlock], query: Floats, chosen: Chosen | None) -> None:
        self._blocks = blocks
        self._weights = [block.axes @ query for block in blocks]
        self._centre_scores = np.concatenate([block.centres @ query for block in blocks])
        self._first_cells = np.cumsum([0, *(len(block.centres) for block in blocks)])
        self._members = [_Members(block, chosen) for block in blocks]
        self._firsts = np.concatenate([each.starts[:-1] for each in self._members])
        self._sizes = np.concatenate([each.starts[1:] for each in self._members]) - self._firsts

        deviations = np.concatenate(list(map(CellBlock.cell_deviations, blocks, self._weights)))
        filled = np.flatnonzero(self._sizes)
        negated_reach = -reach(self._centre_scores[filled], deviations[filled])
        order = negated_reach.argsort()
        # These three list the cells in the order in which they are scanned.
        self._queue, self._negated_reach = filled[order], negated_reach[order]
        self._clips_so_far = self._sizes[self._queue].cumsum()
        self._cells_done = 0
        # The clips that have been scanned and not yet yielded.
        self._ids: Ids = np.zeros(0, np.int64)
        self._negated_scores: Floats = np.zeros(0, np.float32)

    @property
    def clips_scanned(self) -> int:
        return int(self._clips_so_far[self._cells_done - 1]) if self._cells_done else 0

    def ranked(self, page: int) -> Iterator[Candidate]:
        """Yield every chosen clip once, best first, in pages that double."""
        while True:
            while (end := self._cells_needed(page)) > self._cells_done:
                self._scan(np.sort(self._queue[self._cells_done : end]))
                self._cells_done = end
            if not len(self._ids):
                return
            yield from self._pop(page)
            page *= 2

    def _cells_needed(self, page: int) -> int:
        """Those that may beat the page so far. As the page improves, they are taken in steps."""
        most_clips = max(_FEWEST_SCANNED, 4 * self.clips_scanned)
        most = min(int(self._clips_so_far.searchsorted(most_clips)) + 1, len(self._queue))
        if len(self._ids) < page:
            return most
        last_on_page = np.partition(self._negated_scores, page - 1)[page - 1]
        return min(most, int(self._negated_reach.searchsorted(last_on_page)))

    def _scan(self, cells: Rows) -> None:
        sizes = self._sizes[cells]
        offsets = np.append(0, sizes.cumsum())
        places = np.arange(offsets[-1]) + (self._firsts[cells] - offsets[:-1]).repeat(sizes)
        scores, ids = self._centre_scores[cells].repeat(sizes), np.empty_like(places)
        edges = offsets[cells.searchsorted(self._first_cells)]
        for number in np.flatnonzero(np.diff(edges)).tolist():
            block, part = self._blocks[number], slice(edges[number], edges[number + 1])
            rows = self._members[number].rows(places[part])
            scores[part] += block.residual_scores(self._weights[number], rows)
            ids[part] = block.ids[rows]
        self._ids = np.append(self._ids, ids)
        self._negated_scores = np.append(self._negated_scores, -scores)

    def _pop(self, page: int) -> Iterator[Candidate]:
        ids, negated = self._ids, self._negated_scores
        last = min(page, len(ids)) - 1
        is_left = negated > np.partition(negated, last)[last]
        self._ids, self._negated_scores = ids[is_left], negated[is_left]
        best = np.flatnonzero(~is_left)
        return iter(sorted(zip(negated[best].tolist(), ids[best].tolist(), strict=True)))


class _Members:
    """A block's chosen clips, in order of cell. `starts` gives each cell's first place in them."""

    def __init__(self, block: CellBlock, chosen: Chosen | None) -> None:
        self._rows = None if chosen is None else np.flatnonzero(chosen.take(block.ids, mode="clip"))
        self.starts = block.starts if self._rows is None else self._rows.searchsorted(block.starts)

    def rows(self, places: Rows) -> Rows:
        return places if self._rows is None else self._rows[places]
