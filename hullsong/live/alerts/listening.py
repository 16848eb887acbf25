"""The chance that a described sound is in each clip, as a search gives it."""

import threading

import numpy as np

from hullsong.ais.geodesy import Floats
from hullsong.clapp.encoder import Vectors
from hullsong.clapp.matching import Matching
from hullsong.db.embedding_store import active_model, load_embeddings
from hullsong.db.tables import ModelRow
from hullsong.index.derived.clip_table import ClipTable, Mask, Rows
from hullsong.index.search.chances import too_silent, undersampled
from hullsong.index.store import Store

_MOST_TEXTS_KEPT = 256
_PAGE = 4_096
# Among more clips than this, the vector index settles those that are far from the threshold.
MOST_SCORED_EXACTLY = 20_000
# "Far" is this many times the largest error that the index makes on the archive's sample.
_MARGIN_IN_ERRORS = 1.5
_text_vectors: dict[tuple[str, str], Vectors] = {}
_ENCODING = threading.Lock()


def cosines_and_chances(
    store: Store, table: ClipTable, sound: str, allowed: Mask, threshold: float
) -> tuple[Floats, Floats]:
    """Both have a value for each clip. One that is not allowed has no cosine, and no chance."""
    cosines, chances = np.full(len(table), np.nan), np.zeros(len(table))
    if not allowed.any() or (model := active_model(table.session)) is None:
        return cosines, chances
    query, matching = _text_vector(store, model, sound), store.models.find(model.name).matching
    is_audible = allowed & ~(undersampled(table, sound) | too_silent(table, sound))
    unsure = is_audible
    if table.only_ids is None and np.count_nonzero(unsure) > MOST_SCORED_EXACTLY:
        cosines, margin = _approximate_cosines(store, table, model, query)
        unsure = is_audible & ~_is_far(cosines, margin, matching, threshold)
    _fill_exactly(cosines, table, model, query, np.flatnonzero(unsure))
    is_scored = is_audible & ~np.isnan(cosines)
    chances[is_scored] = matching.probability(cosines[is_scored]).round(4)
    return cosines, chances


def _text_vector(store: Store, model: ModelRow, sound: str) -> Vectors:
    encoder = store.encoder_for(model)
    with _ENCODING:
        if (key := (encoder.fingerprint, sound)) not in _text_vectors:
            if len(_text_vectors) >= _MOST_TEXTS_KEPT:
                _text_vectors.clear()
            _text_vectors[key] = encoder.embed_phrases([sound])
        return _text_vectors[key]


def _fill_exactly(
    cosines: Floats, table: ClipTable, model: ModelRow, query: Vectors, rows: Rows
) -> None:
    for first in range(0, len(rows), _PAGE):
        page = table.ids[rows[first : first + _PAGE]].tolist()
        ids, vectors = load_embeddings(table.session, model, page)
        cosines[table.rows_of(ids)] = np.vecdot(vectors.astype(np.float32), query)


def _approximate_cosines(
    store: Store, table: ClipTable, model: ModelRow, query: Vectors
) -> tuple[Floats, float]:
    """Return a cosine for each clip, and how far off any of them may be."""
    index = store.vectors.current(table.session, model)
    blocks = [block for block in index.blocks if len(block.ids)]
    last_id = max([table.ids[-1], *(block.ids.max() for block in blocks)])
    by_id = np.full(last_id + 1, np.nan)
    for ids, scores in (block.scores(query) for block in blocks):
        by_id[ids] = scores
    errors = np.abs(by_id[index.sample_ids] - np.vecdot(index.sample, query))
    return by_id[table.ids], _MARGIN_IN_ERRORS * float(np.nanmax(errors, initial=0)) + 1e-4


def _is_far(cosines: Floats, margin: float, matching: Matching, threshold: float) -> Mask:
    lowest, highest = (matching.probability(cosines + by).round(4) for by in (-margin, margin))
    return (lowest >= threshold) | (highest < threshold)
