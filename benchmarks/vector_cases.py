"""Queries and filters for a database of made-up vectors, with their exact answers."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.real_sounds import NINE_KINDS
from benchmarks.vector_database import stored_vectors

TOP = 10
# The share of clips that each filter keeps, in runs as long as a vessel's passage.
FILTER_SHARES = (1, 0.08, 0.03, 0.0001)
_RUN_CLIPS = 40
_EXAMPLES_SEED, _EXAMPLES, _EXAMPLES_APART = 1, 60, 200


@dataclass(frozen=True)
class Case:
    title: str
    queries: np.ndarray
    is_kept: np.ndarray | None
    true_ids: np.ndarray


def load_cases(folder: Path, count: int) -> list[Case]:
    """The examples come from episodes that are not in the database."""
    draws = np.random.default_rng(0).random(count // _RUN_CLIPS + 1)
    draws[draws.argmin()] = 0  # Every filter keeps at least one run.
    masks = [(draws < share).repeat(_RUN_CLIPS)[:count] for share in FILTER_SHARES]
    if not (path := folder / "cases.npz").exists():
        queries = _queries()
        np.savez(path, queries=queries, true_ids=_exact_answers(folder, queries, masks))
    saved = np.load(path)
    kinds = {"text": slice(-_EXAMPLES), "example": slice(-_EXAMPLES, None)}
    return [
        Case(f"{kind} {100 * share:g}%", saved["queries"][part], mask, true_ids[part])
        for kind, part in kinds.items()
        for share, mask, true_ids in zip(
            FILTER_SHARES, [None, *masks[1:]], saved["true_ids"], strict=True
        )
    ]


def _queries() -> np.ndarray:
    from benchmarks.many_vectors import made_up_vectors
    from hullsong.clapp.catalogue import STARTER, Catalogue

    encoder = Catalogue().find(STARTER).encoder()
    texts = [encoder.embed_phrases([phrase]) for each in NINE_KINDS.values() for phrase in each]
    others = np.concatenate(list(made_up_vectors(_EXAMPLES * _EXAMPLES_APART, seed=_EXAMPLES_SEED)))
    return np.vstack([*texts, others[::_EXAMPLES_APART]])


def _exact_answers(folder: Path, queries: np.ndarray, masks: list[np.ndarray]) -> np.ndarray:
    """Return the best ids, (filters, queries, TOP), by scoring every vector."""
    best = [(np.zeros((len(queries), 0), int), np.zeros((len(queries), 0))) for _ in masks]
    for ids, vectors in stored_vectors(folder):
        scores = queries @ vectors.T
        for number, mask in enumerate(masks):
            kept = np.flatnonzero(mask[ids])
            found = _best(np.broadcast_to(ids[kept], (len(queries), len(kept))), scores[:, kept])
            best[number] = _best(*map(np.hstack, zip(best[number], found, strict=True)))
    return np.array([ids for ids, _ in best])


def _best(ids: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if scores.shape[1] <= TOP:
        return ids, scores
    places = np.argpartition(-scores, TOP)[:, :TOP]
    return np.take_along_axis(ids, places, 1), np.take_along_axis(scores, places, 1)
