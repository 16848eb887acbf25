"""Warm search of a large archive, from sentence to ten described hits, beside FAISS flat.

Usage: python -m benchmarks.search_speed [CLIPS] [--no-recall]

Each kind of search is first run once, to load the columns that it reads. That is timed apart, and
with another sentence. FAISS flat is given the query's vector and the clips that meet the
conditions, and so is spared the text tower, the conditions and the hits.
"""

import resource
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any
from unittest.mock import patch

import faiss
import numpy as np

from benchmarks.large_archive import FERRIES, FIRST_ID, FIRST_MMSI, large_archive
from benchmarks.real_sounds import NINE_KINDS
from hullsong import Archive, Conditions
from hullsong.clapp.catalogue import STARTER, Catalogue
from hullsong.db.embedding_store import active_model, block_revisions, load_block
from hullsong.index.search import request
from hullsong.index.vectors.scoring import Scorer

# Those for vessels would be read as conditions.
SOUNDS = [query for kind, queries in NINE_KINDS.items() if kind != "vessel" for query in queries]
TOP = 10
_MONTHS = "January February March April May June July August September October November December"
# In these templates, `n` counts the sentences from 0, so that the conditions vary too.
_WITH_A_SOUND: dict[str, Callable[[int], str]] = {
    "none": lambda n: "",
    "any date": lambda n: f", since 2023-12-{n + 1:02}",
    "a month": lambda n: f", in {_MONTHS.split()[n % 12]}",
    "an hour": lambda n: f", after 2024-07-{n + 1:02}T10:00 and before 2024-07-{n + 1:02}T11:00",
    "a vessel type": lambda n: f", with a {('tanker', 'tug', 'cargo ship')[n % 3]}",
    "one vessel": lambda n: f", MMSI {FIRST_MMSI + FERRIES + n}",
    "a site, without a type": lambda n: f", without tankers at {('Sooke', 'Haro')[n % 2]}",
    "no ships, at night": lambda n: ", at night, no ships",
    "a level": lambda n: f", louder than {105 + n / 2} dB",
    "a source level": lambda n: f", source level above {170 + n / 2} dB",
    "needs review": lambda n: ", needs review",
}
_WITHOUT_A_SOUND: dict[str, Callable[[int], str]] = {
    "a type and a speed": lambda n: f"tanker faster than {10 + n / 4} knots",
    "four conditions": lambda n: f"cargo ship longer than {150 + n} m within 1 km in January",
    "two or more vessels": lambda n: "two or more vessels",
    "no ships, at night": lambda n: "no ships at night",
    "a vessel's name": lambda n: f"HULL {n % FERRIES}X",
    "a level": lambda n: f"louder than {115 + n / 4} dB",
    "loudest in a band": lambda n: f"loudest at {(63, 125, 2000)[n % 3]} Hz",
    "quietest in a month": lambda n: f"quietest in {_MONTHS.split()[n % 12]}",
    "a source level": lambda n: f"source level above {180 + n / 4} dB",
    "a source level in a band": lambda n: f"source level above {160 + n / 4} dB at 63 Hz",
    "louder than their class": lambda n: f"tankers more than {n / 4} dB louder than their class",
    "needs review": lambda n: "needs review",
    "heard as a class": lambda n: "heard as passenger",
    "heard without AIS": lambda n: "vessels heard without AIS",
    "one that nothing meets": lambda n: f"tug over {50 + n} knots",
}
# The arguments of Archive.search.
Asked = dict[str, Any]


def searches_by_sound() -> dict[str, list[Asked]]:
    """The first of each kind is for warming up."""
    sounds = list(enumerate(["the open sea", *SOUNDS]))
    kinds = {
        f"a sound: {name}": [{"text": sound + words(n)} for n, sound in sounds]
        for name, words in _WITH_A_SOUND.items()
    }
    return kinds | {"like a clip": [{"like": FIRST_ID + 3_989 * n} for n, _ in sounds]}


def searches_by_conditions() -> dict[str, list[Asked]]:
    numbers = range(1 + len(SOUNDS))
    kinds = {name: [{"text": text(n)} for n in numbers] for name, text in _WITHOUT_A_SOUND.items()}
    for name in ("reviewed", "disagrees"):
        kinds[name] = [{"where": Conditions(**{name: True})} for _ in numbers]
    return kinds


def times_ms(call: Callable[[Any], object], arguments: Iterable[Any]) -> list[float]:
    spent_ms = []
    for argument in arguments:
        began_s = time.perf_counter()
        call(argument)
        spent_ms.append(1000 * (time.perf_counter() - began_s))
    return spent_ms


def best_ids(archive: Archive, asked: Asked, clips: bool = False) -> list[int]:
    return [hit.clip_id for hit in archive.search(**asked, top=TOP, clips=clips).hits]


def time_searches(archive: Archive) -> None:
    (start_ms,) = times_ms(archive.search, ["sea"])
    print(f"Start-up, with the model and the index: {start_ms:.0f} ms")
    print("search | first ms | median ms | slowest ms")
    medians_ms = []
    for name, searches in (searches_by_sound() | searches_by_conditions()).items():
        first_ms, *warm_ms = times_ms(partial(best_ids, archive), searches)
        medians_ms.append(np.median(warm_ms))
        print(f"{name} | {first_ms:.0f} | {medians_ms[-1]:.0f} | {max(warm_ms):.0f}", flush=True)
    print(f"The highest median: {max(medians_ms):.0f} ms")
    encoder = Catalogue().find(STARTER).encoder()
    text_ms = times_ms(encoder.embed_phrases, ([sound] for sound in SOUNDS))
    print(f"The text tower alone: {np.median(text_ms):.0f} ms")
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6 * 1.024:.2f} GB")


@dataclass
class ExactSearch:
    """Stands in for the index. It notes each query's vector, and the clips that were allowed."""

    flat: Any
    ids: np.ndarray
    asked: list[tuple[np.ndarray, np.ndarray]] = field(default_factory=list)
    _scores: dict[bytes, np.ndarray] = field(default_factory=dict)

    @classmethod
    def of(cls, archive: Archive) -> "ExactSearch":
        flat, ids = faiss.IndexFlatIP(512), []
        with archive._store.database.reading() as session:
            model = active_model(session)
            for number in block_revisions(session, model.id):
                own_ids, vectors = load_block(session, model, number)
                ids.append(own_ids)
                flat.add(vectors.astype(np.float32))
        return cls(flat, np.concatenate(ids))

    def ranked(self, scorer: Scorer, allowed: Any, _: Any) -> Iterator[tuple[int, float]]:
        query = scorer._query
        if (key := query.tobytes()) not in self._scores:
            vectors = faiss.rev_swig_ptr(self.flat.get_xb(), self.flat.ntotal * self.flat.d)
            self._scores[key] = vectors.reshape(-1, self.flat.d) @ query
        is_left = np.isin(self.ids, allowed(None)) if allowed else np.ones(len(self.ids), bool)
        self.asked.append((query, is_left.copy()))
        scores = self._scores[key]
        while len(rows := np.flatnonzero(is_left)):
            best = rows[np.argpartition(-scores[rows], min(4_096, len(rows) - 1))[:4_096]]
            is_left[best := best[np.argsort(-scores[best])]] = False
            yield from zip(self.ids[best].tolist(), scores[best].tolist(), strict=True)

    def with_faiss(self, query: np.ndarray, is_kept: np.ndarray) -> None:
        selector = faiss.IDSelectorBitmap(np.packbits(is_kept, bitorder="little"))
        params = None if is_kept.all() else faiss.SearchParameters(sel=selector)
        self.flat.search(query[None], TOP, params=params)


def recall(found: Iterable[Iterable[int]], true: Iterable[Iterable[int]]) -> float:
    pairs = [(set(mine), set(exact)) for mine, exact in zip(found, true, strict=True)]
    return sum(len(mine & exact) for mine, exact in pairs) / sum(len(exact) for _, exact in pairs)


def measure_recall(archive: Archive) -> None:
    """The truth is the same search, with every allowed clip scored exactly."""
    exact = ExactSearch.of(archive)
    print("search | clips allowed | recall of clips | recall of hits | FAISS flat ms")
    for name, (_, *searches) in searches_by_sound().items():
        recalls, exact.asked = [], []
        for clips in (True, False):
            with _ignoring_reviews():
                found = [best_ids(archive, each, clips) for each in searches]
                with patch.object(Scorer, "ranked", lambda *arguments: exact.ranked(*arguments)):
                    true = [best_ids(archive, each, clips) for each in searches]
            recalls.append(f"{recall(found, true):.3f}")
        share = np.median([is_kept.mean() for _, is_kept in exact.asked])
        flat_ms = np.median(times_ms(lambda pair: exact.with_faiss(*pair), exact.asked[:5]))
        print(f"{name} | {share:.2%} | {' | '.join(recalls)} | {flat_ms:.0f}", flush=True)


def _ignoring_reviews() -> Any:
    """Reviewed clips come first whatever the index finds, which would flatter its recall."""
    find = request.find_candidates
    return patch.multiple(
        request,
        find_candidates=lambda table, conditions, _: _unreviewed(find(table, conditions, None)),
        with_label=lambda _, found, *__: found,
    )


def _unreviewed(found: Any) -> Any:
    return replace(found, reviewed=np.zeros_like(found.reviewed))


def main(*arguments: str) -> None:
    count = next((int(each) for each in arguments if each.isdecimal()), 1_000_000)
    with Archive(large_archive(count), database="") as archive:
        time_searches(archive)
        if "--no-recall" not in arguments:
            measure_recall(archive)


if __name__ == "__main__":
    main(*sys.argv[1:])
