"""The stored columns in memory, as one table of every clip."""

import json
import threading
from bisect import bisect
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import lru_cache, partial
from itertools import chain
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from hullsong.db import Clause, Session, clip_store, column_store, passage_store
from hullsong.db.recording_store import ids_sampled_at_most, sample_rates_hz
from hullsong.db.retention_store import deleted_among
from hullsong.db.tables import FOREVER_S
from hullsong.index.clips.facts import ClipFacts, load_facts
from hullsong.index.clips.labels import Verdict
from hullsong.index.derived import columns
from hullsong.index.derived.coded import Coded
from hullsong.index.derived.column_blocks import Block, BlockCache
from hullsong.index.derived.columns import Evidence, Identity, Totals
from hullsong.index.derived.joined import Array, Joined
from hullsong.index.derived.memo import Memo
from hullsong.lazy import lazy

T = TypeVar("T")
Mask = NDArray[np.bool_]
# Places in the table. They are not clip ids.
Rows = NDArray[np.intp]


class ClipTable:
    """The clips that one session sees. A column is loaded when it is first used."""

    def __init__(
        self, session: Session, blocks: Sequence[Block], held: Memo, cache: BlockCache
    ) -> None:
        self.session = session
        self._blocks, self._held, self._cache = blocks, held, cache
        self._of_snapshot = Memo()
        # None unless the table has only some of the clips.
        self.only_ids: list[int] | None = None

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self._column(name).values

    def derived(self, key: Hashable, make: Callable[[], T], version: Hashable = None) -> T:
        """Keep something that depends only on the columns, for as long as they stay the same.

        Only the latest `version` of a key is kept.
        """
        return self._held.get(key, make, version)

    def mapped(
        self, key: str, name: str, kind: DTypeLike, convert: Callable[[Array], Array]
    ) -> Array:
        """Keep a column converted value by value. After a write, only what is new is converted."""

        def parts(known: int) -> Iterable[Array]:
            source = self._column(name)
            return (convert(source.values[rows]) for rows in source.slices[known:])

        return self.derived(key, lambda: self._joined(key, kind, parts).values)

    def of_passages(self, key: Hashable, make: Callable[[], T]) -> T:
        """Keep something that depends only on the passages and their source levels."""
        return self._cache.of_passages.get(key, make, self.passages_revision or self._blocks)

    @lazy
    def passages_revision(self) -> str | None:
        return column_store.passages_revision(self.session)

    def of_snapshot(self, key: Hashable, make: Callable[[], T]) -> T:
        """Keep something that depends on other tables too, for this session only."""
        return self._of_snapshot.get(key, make)

    def of_blocks(self, key: Hashable, make: Callable[[list[slice]], Iterable[Rows]]) -> list[Rows]:
        """Find some rows in each block, and keep them through writes to other blocks.

        `make` is given the rows of the blocks that are new, and counts from each one's first row.
        """
        rows = dict(zip(self._blocks, self.block_rows, strict=True))

        def make_new(new: list[Block]) -> dict[Block, Rows]:
            return dict(zip(new, make([rows[block] for block in new]), strict=True))

        self._cache.keep(key, self._blocks, made := self._cache.each(key, self._blocks, make_new))
        return [block.start + own for block, own in zip(self.block_rows, made, strict=True)]

    @property
    def ids(self) -> NDArray[np.int64]:
        """In ascending order."""
        return self.mapped("ids", "id", np.int64, np.asarray)

    @property
    def span_s(self) -> tuple[float, float]:
        """A span of time that holds all of its clips."""
        return -FOREVER_S, FOREVER_S

    @property
    def passage_clauses(self) -> tuple[Clause, ...]:
        """These keep at least the passages that its clips belong to."""
        return ()

    def rows_of(self, clip_ids: list[int] | NDArray[Any]) -> Rows:
        """In the order given. Ids that no clip has are left out."""
        wanted = np.asarray(clip_ids, np.int64)
        rows = self.ids.searchsorted(wanted).clip(max=len(self) - 1)
        return rows[self.ids[rows] == wanted]

    @property
    def contact_rows(self) -> Rows:
        """The row of each contact's clip."""
        return self.mapped("contact_rows", "contact_clip_id", np.intp, self["id"].searchsorted)

    @property
    def evidence(self) -> Coded[Evidence]:
        return self._coded("evidence", Evidence.from_json)

    def where_verdict(self, test: Callable[[Verdict], object]) -> Mask:
        """Most clips have no review, so only the others are looked up."""
        rows, verdicts = self.derived("verdicts", self._verdicts)
        passes = np.ones(len(self), bool) if test(Verdict()) else np.zeros(len(self), bool)
        passes[rows] = verdicts.where(test)
        return passes

    @property
    def contact_vessels(self) -> Coded[Identity]:
        return self._coded("contact_vessel", Identity._make)

    @property
    def totals(self) -> list[Totals]:
        def load() -> list[Totals]:
            parts = filter(None, self._kept_parts("totals"))
            return [Totals(*each) for data in parts for each in json.loads(data)]

        return self.derived("totals", load)

    def levels_db(self, band: int | None) -> NDArray[np.float64]:
        """Broadband for None. A clip that does not reach the band has NaN."""
        if band is None:
            return self["broadband_db"]
        # Only the latest band is kept, as each takes 8 bytes a clip.
        return self.derived("band", lambda: self._band_db(band), band)

    def sampled_at_most(self, rate_hz: float) -> Mask:
        rates_hz = self.derived("rates_hz", lambda: sample_rates_hz(self.session))

        def find() -> Mask:
            ids = ids_sampled_at_most(self.session, rate_hz)
            return np.isin(self["recording_id"], ids) if ids else np.zeros(len(self), bool)

        return self.derived(("lowest rates", bisect(rates_hz, rate_hz)), find)

    @property
    def has_audio(self) -> Mask:
        """False where a stream's audio was deleted as asked."""

        def load() -> Mask:
            ids = self["recording_id"]
            return ~np.isin(ids, deleted_among(self.session, np.unique(ids).tolist()))

        return self.of_snapshot("has_audio", load)

    @property
    def block_rows(self) -> list[slice]:
        return self._column("id").slices

    def _column(self, name: str) -> Joined:
        return self.derived(name, partial(self._load, name))

    def _load(self, name: str) -> Joined:
        """The cache is left with views of the whole column, so that no value is held twice."""
        kind, parts = columns.NUMBER_TYPES[name], self._parts(name)
        whole = self._joined(name, kind, lambda n: (np.frombuffer(p, kind) for p in parts[n:]))
        self._cache.keep(name, self._blocks, [whole.values[rows] for rows in whole.slices])
        return whole

    def _joined(self, key: str, kind: DTypeLike, make: Callable[[int], Iterable[Array]]) -> Joined:
        return self._cache.joiner(key, kind).joined(self._blocks, make)

    def _verdicts(self) -> tuple[Rows, Coded[Verdict]]:
        """The rows of which reviews say something, and what that is."""
        evidence, known = self.evidence, {Verdict(): 0}
        numbers = [known.setdefault(each.verdict, len(known)) for each in evidence.values]
        rows = np.flatnonzero(evidence.where(lambda each: known[each.verdict]))
        return rows, Coded(list(known), np.array(numbers, np.int32)[evidence.codes[rows]])

    def _band_db(self, band: int) -> NDArray[np.float64]:
        levels_db = np.full(len(self), np.nan)
        if band < len(columns.BANDS):
            for rows, data in zip(self.block_rows, self._parts(columns.BANDS[band]), strict=True):
                if data:
                    levels_db[rows] = np.frombuffer(data, columns.BAND_TYPE)
        return levels_db

    def _coded(self, name: str, parse: Callable[[Any], T]) -> Coded[T]:
        def load() -> Coded[T]:
            blocks = list(map(columns.decode, self._kept_parts(name)))
            distinct = dict.fromkeys(chain.from_iterable(values for values, _ in blocks))
            # Values are numbered as they first appear, so a later block changes no earlier code.
            numbers = {value: number for number, value in enumerate(distinct)}

            def recoded(known: int) -> Iterable[Array]:
                for values, codes in blocks[known:]:
                    yield np.array([numbers[value] for value in values], np.int32).take(codes)

            fields = json.loads(b"[" + b",".join(distinct) + b"]")
            return Coded(list(map(parse, fields)), self._joined(name, np.int32, recoded).values)

        return self.derived(name, load)

    def _kept_parts(self, name: str) -> list[bytes]:
        self._cache.keep(name, self._blocks, parts := self._parts(name))
        return parts

    def _parts(self, name: str) -> list[bytes]:
        """The column's data in each block."""
        return self._cache.each(name, self._blocks, partial(self._cache.read, self.session, name))


class SmallTable(ClipTable):
    """Some of one site's clips, built from their own rows when first used. It has no totals."""

    def __init__(self, session: Session, site_id: int, clip_ids: list[int]) -> None:
        super().__init__(session, [Block(0, "")], Memo(), BlockCache())
        self._site_id, self._asked = site_id, clip_store.with_ids(clip_ids)
        self.only_ids = clip_store.load_clip_ids(session, self._asked)
        self.derived("ids", lambda: np.array(self.only_ids, np.int64))

    @property
    def span_s(self) -> tuple[float, float]:
        """A second is added to each end, as a passage's times are rounded."""
        if not (is_timed := ~np.isnan(self["start_s"])).any():
            return 0, 0
        start_s, duration_s = self["start_s"][is_timed], self["duration_s"][is_timed]
        return float(start_s.min()) - 1, float((start_s + duration_s).max()) + 1

    @property
    def passage_clauses(self) -> tuple[Clause, ...]:
        return passage_store.at_site(self._site_id), passage_store.during(*self.span_s)

    def sampled_at_most(self, rate_hz: float) -> Mask:
        return np.array([clip.row.rate_hz <= rate_hz for clip in self._clips], bool)

    @lazy
    def _clips(self) -> list[ClipFacts]:
        return load_facts(self.session, self._asked, brief=True)

    @lazy
    def _columns(self) -> dict[str, bytes]:
        return columns.build_columns(self.session, self._clips)

    def _parts(self, name: str) -> list[bytes]:
        return [self._columns.get(name, b"") if self.only_ids else b""]


class ClipTableCache:
    """Keeps loaded columns between requests, and checks them against the database on each."""

    def __init__(self) -> None:
        # The latest two, as a search that began before a commit may arrive after it.
        self._held: dict[tuple[Block, ...], Memo] = {}
        self._blocks = BlockCache()
        self._lock = threading.Lock()

    def current(self, session: Session) -> ClipTable:
        blocks = _blocks_in(column_store.block_revisions(session))
        with self._lock:
            if (held := self._held.get(blocks)) is None:
                self._held = dict([*list(self._held.items())[-1:], (blocks, held := Memo())])
                self._blocks.forget_built({block for each in self._held for block in each})
        return ClipTable(session, blocks, held, self._blocks)


@lru_cache(maxsize=2)
def _blocks_in(revisions: str) -> tuple[Block, ...]:
    pairs = (each.split(":") for each in revisions.split())
    return tuple(sorted(Block(int(number), revision) for number, revision in pairs))
