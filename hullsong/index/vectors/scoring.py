"""Rank clips for a query: the blocks propose candidates, and exact vectors re-rank them."""

import heapq
from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from hullsong.db import Session
from hullsong.db.embedding_store import Ids, load_embeddings
from hullsong.db.tables import ModelRow
from hullsong.index.vectors import gpu
from hullsong.index.vectors.blocks import Block
from hullsong.index.vectors.cells import Floats
from hullsong.index.vectors.flat import FlatBlock
from hullsong.index.vectors.scan import Candidate, CellScan, Chosen
from hullsong.lazy import lazy

# This returns the ids that the conditions allow, among those given, or among all for None.
Allowed = Callable[[list[int] | None], Ids]

_BATCH = 48
# A re-ranked clip is yielded once its exact score beats the remaining approximate ones by this many
# standard errors, or once this many other re-ranked clips score below it.
_MARGIN_IN_ERRORS, _MOST_WAITING = 2.5, 256
# Scoring a block's centres takes about as long as scoring this many clips exactly.
_CLIPS_WORTH_A_BLOCK, _FEW_ENOUGH_TO_SCORE = 8, 512
# Conditions that allow at least this share are tested on the best candidates, not on every clip.
_BROAD_SHARE, _MOST_TESTED = 0.15, 20_000


@dataclass(frozen=True)
class VectorIndex:
    """An archive's blocks, with a sample of exact vectors that is spread evenly over them."""

    blocks: list[Block]
    sample_ids: Ids
    sample: Floats

    def candidates(
        self, query: Floats, among: Ids | None = None, share_kept: float = 1
    ) -> Iterator[Candidate]:
        """Yield candidates from all the blocks, best first.

        `share_kept` is the share that the caller expects to keep. A short `among` is yielded
        whole and unscored, with -inf as each negated score.
        """
        few = max(_FEW_ENOUGH_TO_SCORE, _CLIPS_WORTH_A_BLOCK * len(self.blocks))
        if among is not None and len(among) <= few:
            return ((-np.inf, clip_id) for clip_id in among.tolist())
        chosen, blocks = None, [block for block in self.blocks if len(block.ids)]
        if among is not None:
            first, last = among.min(), among.max()
            (chosen := np.zeros(last + 2, bool))[among] = True
            blocks = [b for b in blocks if b.id_range[0] <= last and b.id_range[1] >= first]
        return heapq.merge(*_streams(blocks, query, chosen, round(_BATCH / share_kept)))


def _streams(
    blocks: list[Block], query: Floats, chosen: Chosen | None, page: int
) -> Iterator[Iterator[Candidate]]:
    on_cpu = []
    for block in blocks:
        if isinstance(block, FlatBlock):
            yield block.ranked(query, chosen, page)
        elif chosen is None and (copy := gpu.copy_if_worthwhile(block)):
            yield copy.ranked(query)
        else:
            on_cpu.append(block)
    if on_cpu:
        yield CellScan(on_cpu, query, chosen).ranked(page)


class Scorer:
    def __init__(
        self, session: Session, model: ModelRow, index: VectorIndex, embed: Callable[[], Floats]
    ) -> None:
        """`embed` gives the query. It is called as late as can be, as it may have to wait."""
        self._session, self._model, self._index, self._embed = session, model, index, embed
        self._scores: dict[int, float] = {}

    @lazy
    def _query(self) -> Floats:
        return self._embed()

    def typical(self) -> float:
        """Return the median cosine between the query and the archive's sample."""
        return float(np.median(np.vecdot(self._index.sample, self._query)))

    def scores(self, clip_ids: list[int]) -> dict[int, float]:
        """Return the exact cosine to the query for each of these clips that has a vector."""
        if new := [clip_id for clip_id in clip_ids if clip_id not in self._scores]:
            ids, vectors = load_embeddings(self._session, self._model, new)
            # Unlike a matrix product, this rounds a clip's score alike in any batch.
            scores = np.nan_to_num(np.vecdot(vectors.astype(np.float32), self._query), nan=-1)
            self._scores.update(zip(ids.tolist(), scores.tolist(), strict=True))
        return {clip_id: self._scores[clip_id] for clip_id in clip_ids if clip_id in self._scores}

    def ranked(self, allowed: Allowed | None, taken: Container[int]) -> Iterator[tuple[int, float]]:
        """Yield (clip id, cosine), best first, skipping ids that the caller adds to `taken`."""
        found = self._allowed(allowed, taken) if allowed else self._index.candidates(self._query)
        waiting = (candidate for candidate in found if candidate[1] not in taken)
        scored: list[tuple[float, int]] = []
        squared_errors, count = 0.0, 0
        while batch := list(islice(waiting, _BATCH)):
            scores = self.scores([clip_id for _, clip_id in batch])
            scored += [(-score, clip_id) for clip_id, score in scores.items()]
            if batch[-1][0] == -np.inf:
                continue
            squared_errors += sum((scores.get(id_, -neg) + neg) ** 2 for neg, id_ in batch)
            count += len(batch)
            threshold = batch[-1][0] - _MARGIN_IN_ERRORS * (squared_errors / count) ** 0.5
            scored.sort(reverse=True)
            while scored and (scored[-1][0] < threshold or len(scored) > _MOST_WAITING):
                negated_score, clip_id = scored.pop()
                yield clip_id, -negated_score
                scored = [pair for pair in scored if pair[1] not in taken]
        yield from ((clip_id, -negated_score) for negated_score, clip_id in sorted(scored))

    def _allowed(self, allowed: Allowed, taken: Container[int]) -> Iterable[Candidate]:
        """Post-filter the candidates if the conditions are broad, and otherwise pre-filter."""
        index = self._index
        tested: set[int] = set()
        sample = index.sample_ids[::4].tolist()
        share = len(allowed(sample)) / max(1, len(sample))
        if share >= _BROAD_SHARE and sum(len(block.ids) for block in index.blocks) > _MOST_TESTED:
            found = index.candidates(self._query, share_kept=share)
            waiting = (each for each in found if each[1] not in taken)
            while len(tested) < _MOST_TESTED:
                if not (batch := list(islice(waiting, round(_BATCH / share) + len(tested) // 4))):
                    return
                tested.update(ids := [clip_id for _, clip_id in batch])
                passed = set(allowed(ids).tolist())
                yield from (candidate for candidate in batch if candidate[1] in passed)
        if len(rest := np.setdiff1d(allowed(None), list(tested), assume_unique=True)):
            yield from index.candidates(self._query, rest)
