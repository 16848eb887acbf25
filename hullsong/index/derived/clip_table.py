"""The stored columns in memory, as one table of every clip."""

import json
import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from hullsong.db import Clause, Session, clip_store, column_store, passage_store
from hullsong.db.recording_store import ids_sampled_at_most
from hullsong.db.retention_store import deleted_among
from hullsong.db.tables import FOREVER_S
from hullsong.index.clips.facts import ClipFacts, load_facts
from hullsong.index.derived import columns
from hullsong.index.derived.columns import Evidence, Identity, Totals

T = TypeVar("T")
Mask = NDArray[np.bool_]
# Places in the table. They are not clip ids.
Rows = NDArray[np.intp]
# A block's number, its revision, and whether its columns are stored.
_Block = tuple[int, str, bool]
# Searches that arrive together after a write build its block once between them.
_BUILDING = threading.Lock()


@dataclass(frozen=True)
class Coded(Generic[T]):
    """A column with few distinct values."""

    values: list[T]
    codes: NDArray[np.int32]

    def where(self, test: Callable[[T], object]) -> Mask:
        passes = np.array([bool(test(value)) for value in self.values], bool)
        if passes.all() or not passes.any():
            return np.full(len(self.codes), passes.all())
        return passes.take(self.codes)

    def like(self, row: int, others: Rows, key: Callable[[T], object]) -> Mask:
        """Which of the other rows have the same key as that one."""
        codes, own = self.codes[others].tolist(), key(self.values[self.codes[row]])
        alike = {code for code in set(codes) if key(self.values[code]) == own}
        return np.array([code in alike for code in codes], bool)


class ClipTable:
    """The clips that one session sees. A column is loaded when it is first used."""

    def __init__(
        self,
        session: Session,
        blocks: tuple[_Block, ...],
        held: dict[Hashable, Any],
        built: dict[_Block, dict[str, bytes]],
    ) -> None:
        self.session = session
        self._blocks, self._held, self._built = blocks, held, built
        self._of_snapshot: dict[Hashable, Any] = {}
        # None unless the table has only some of the clips.
        self.only_ids: list[int] | None = None

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, name: str) -> NDArray[Any]:
        kind = columns.NUMBER_TYPES[name]
        return self.derived(name, lambda: np.frombuffer(b"".join(self._parts(name)), kind))

    def derived(self, key: Hashable, make: Callable[[], T]) -> T:
        """Keep something that depends only on the columns, for as long as they stay the same."""
        if key not in self._held:
            self._held[key] = make()
        return self._held[key]

    def of_snapshot(self, key: Hashable, make: Callable[[], T]) -> T:
        """Keep something that depends on other tables too, for this session only."""
        if key not in self._of_snapshot:
            self._of_snapshot[key] = make()
        return self._of_snapshot[key]

    @property
    def ids(self) -> NDArray[np.int64]:
        """In ascending order."""
        return self.derived("ids", lambda: self["id"].astype(np.int64))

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
        return self.derived(
            "contact_rows", lambda: self["id"].searchsorted(self["contact_clip_id"])
        )

    @property
    def evidence(self) -> Coded[Evidence]:
        return self._coded("evidence", Evidence.from_json)

    @property
    def contact_vessels(self) -> Coded[Identity]:
        return self._coded("contact_vessel", Identity._make)

    @property
    def totals(self) -> list[Totals]:
        def load() -> list[Totals]:
            return [Totals(*each) for data in self._parts("totals") for each in json.loads(data)]

        return self.derived("totals", load)

    def levels_db(self, band: int | None) -> NDArray[np.float64]:
        """Broadband for None. A clip that does not reach the band has NaN."""
        if band is None:
            return self["broadband_db"]
        # Only the latest band is kept, as each takes 8 bytes a clip.
        if (held := self._held.get("band")) is None or held[0] != band:
            held = self._held["band"] = band, self._band_db(band)
        return held[1]

    def sampled_at_most(self, rate_hz: float) -> Mask:
        return np.isin(self["recording_id"], ids_sampled_at_most(self.session, rate_hz))

    @property
    def has_audio(self) -> Mask:
        """False where a stream's audio was deleted as asked."""

        def load() -> Mask:
            ids = self["recording_id"]
            return ~np.isin(ids, deleted_among(self.session, np.unique(ids).tolist()))

        return self.of_snapshot("has_audio", load)

    def _band_db(self, band: int) -> NDArray[np.float64]:
        if band >= len(columns.BANDS):
            return np.full(len(self), np.nan)
        id_bytes = np.dtype(columns.NUMBER_TYPES["id"]).itemsize
        sizes = self.derived("sizes", lambda: [len(ids) // id_bytes for ids in self._parts("id")])
        parts = [
            np.frombuffer(data, columns.BAND_TYPE) if data else np.full(size, np.nan)
            for data, size in zip(self._parts(columns.BANDS[band]), sizes, strict=True)
        ]
        return np.concatenate(parts or [np.zeros(0)])

    def _coded(self, name: str, parse: Callable[[Any], T]) -> Coded[T]:
        def load() -> Coded[T]:
            known: dict[bytes, int] = {}
            parts = [np.zeros(0, np.int32)]
            for values, codes in map(columns.decode, self._parts(name)):
                numbers = [known.setdefault(value, len(known)) for value in values]
                parts.append(np.array(numbers, np.int32)[codes])
            fields = json.loads(b"[" + b",".join(known) + b"]")
            return Coded(list(map(parse, fields)), np.concatenate(parts))

        return self.derived(name, load)

    def _parts(self, name: str) -> list[bytes]:
        """From each block that has clips. One that is not stored is built from its clips."""
        stored, parts = column_store.load_column(self.session, name), []
        for block in self._blocks:
            number, _, is_stored = block
            if is_stored and (number in stored or name in columns.BANDS):
                parts.append(stored.get(number, b""))
                continue
            with _BUILDING:
                if block not in self._built:
                    self._built[block] = columns.build_block(self.session, number)
            if built := self._built[block]:
                parts.append(built.get(name, b""))
        return parts


class SmallTable(ClipTable):
    """Some of one site's clips, built from their own rows when first used. It has no totals."""

    def __init__(self, session: Session, site_id: int, clip_ids: list[int]) -> None:
        super().__init__(session, (), {}, {})
        self._site_id, self._asked = site_id, clip_store.with_ids(clip_ids)
        self.only_ids = clip_store.load_clip_ids(session, self._asked)
        self._held["ids"] = np.array(self.only_ids, np.int64)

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

    @cached_property
    def _clips(self) -> list[ClipFacts]:
        return load_facts(self.session, self._asked, brief=True)

    @cached_property
    def _columns(self) -> dict[str, bytes]:
        return columns.build_columns(self.session, self._clips)

    def _parts(self, name: str) -> list[bytes]:
        return [self._columns.get(name, b"")] if self.only_ids else []


class ClipTableCache:
    """Keeps loaded columns between requests, and checks them against the database on each."""

    def __init__(self) -> None:
        # The latest two, as a search that began before a commit may arrive after it.
        self._held: dict[tuple[_Block, ...], dict[Hashable, Any]] = {}
        self._built: dict[_Block, dict[str, bytes]] = {}
        self._lock = threading.Lock()

    def current(self, session: Session) -> ClipTable:
        blocks = tuple((row[0], row[1], row[2]) for row in column_store.load_blocks(session))
        with self._lock:
            if blocks not in self._held:
                self._held = dict([*list(self._held.items())[-1:], (blocks, {})])
                self._built = {b: built for b in blocks if (built := self._built.get(b))}
            return ClipTable(session, blocks, self._held[blocks], self._built)
