"""Bring a detector's stored results up to date: score every clip, then read the likely ones."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import scipy

from hullsong.audio.sound import Sound
from hullsong.clapp.catalogue import Model
from hullsong.db import detection_store, detector_store, state_store
from hullsong.db.outdated_store import COLUMN_BLOCK_IDS
from hullsong.db.tables import DetectorRow
from hullsong.detectors.contrast import contrast_of
from hullsong.detectors.detector import Detector
from hullsong.detectors.files import Card, Stored
from hullsong.errors import HullsongError
from hullsong.index.clips.sounds import over_sounds
from hullsong.index.derived.clip_table import SmallTable
from hullsong.index.detections import Results, find_detector
from hullsong.index.ingest.backfill import backfill_states
from hullsong.index.store import Store
from hullsong.progress import OnProgress, Progress, quietly

# A call that the edge of a clip cuts in two is matched whole.
_CONTEXT_S = 1.5
_BLOCKS_A_WRITE, _CLIPS_A_WRITE = 16, 200
# The states of so many clips fit in the processor's cache.
_CLIPS_IN_CACHE = 1024
# A new version reads so many clips. The rest are read when its detections are first asked for.
READ_AT_ONCE = 100


@contextmanager
def current_results(store: Store, name: str) -> Iterator[Results]:
    """The results as they are stored, from one snapshot of the archive."""
    with store.database.reading() as session:
        yield Results(store.clip_tables.current(session), find_detector(session, name))


def update_detectors(store: Store, on_progress: OnProgress) -> list[str]:
    """Returns a warning for each detector that could not be run."""
    with store.database.reading() as session:
        names = detector_store.detector_names(session)
    warnings = []
    for name in names:
        try:
            update_detector(store, name, on_progress)
        except HullsongError as error:
            warnings.append(str(error))
    return warnings


def update_detector(
    store: Store, name: str, on_progress: OnProgress, most_read: int | None = None
) -> None:
    """A stopped run goes on. With `most_read`, only so many of the likeliest clips are read."""
    with current_results(store, name) as results:
        row, unscored = results.row, results.table.ids[np.isnan(results.logits)]
        if not (len(unscored) or results.is_waiting.any()):
            return
        stored = Stored.unpacked(row.card, row.weights)
    if len(unscored):
        _score(store, row, model_for(store, stored.card), stored, unscored, on_progress)
    with current_results(store, name) as results:
        waiting = np.flatnonzero(results.is_waiting) if results.row.id == row.id else np.arange(0)
        waiting = np.sort(waiting[np.argsort(-results.logits[waiting], kind="stable")][:most_read])
        logits = dict(
            zip(results.table.ids[waiting].tolist(), results.logits[waiting], strict=True)
        )
    _place(store, row, stored.detector, logits, on_progress)


def update_on_clips(store: Store, name: str, site_id: int, clip_ids: list[int]) -> str | None:
    """Do what `update_detector` would for these clips alone.

    Returns a warning if the detector does not suit the archive's model.
    """
    with store.database.reading() as session:
        row = find_detector(session, name)
        results = Results(SmallTable(session, site_id, clip_ids), row)
        unscored = results.table.ids[np.isnan(results.logits)]
        if not (len(unscored) or results.is_waiting.any()):
            return None
        stored = Stored.unpacked(row.card, row.weights)
    if len(unscored):
        try:
            model = model_for(store, stored.card)
        except HullsongError as error:
            return str(error)
        _score(store, row, model, stored, unscored, quietly)
    with store.database.reading() as session:
        results = Results(SmallTable(session, site_id, clip_ids), row)
        waiting = results.is_waiting
        ids, logits = results.table.ids[waiting].tolist(), results.logits[waiting]
    _place(store, row, stored.detector, dict(zip(ids, logits, strict=True)), quietly)
    return None


def has_wrong_scores(results: Results) -> bool:
    """Whether a clip lacks a score, or has another than its trunk output gives."""
    stored, table = Stored.unpacked(results.row.card, results.row.weights), results.table
    for first in range(0, len(table), COLUMN_BLOCK_IDS):
        block = table.ids[first : first + COLUMN_BLOCK_IDS].tolist()
        ids, states = state_store.load_mean_states(
            table.session, stored.card.trunk, len(stored.slope), block
        )
        logits = results.logits[table.rows_of(ids)]
        is_right = np.isclose(logits, stored.detector.logits(states), atol=0.01)
        if not (is_right | (logits == -np.inf)).all():
            return True
    return bool(np.isnan(results.logits).any())


def model_for(store: Store, card: Card) -> Model:
    """The archive's model, if the detector can read its trunk's output."""
    model = store.current_model()
    if model.encoder().trunk_identity != card.trunk:
        whose = "retuned audio blocks" if model.backbone == card.backbone else model.backbone
        raise HullsongError(
            f"The detector {card.name} was taught on another backbone ({card.backbone}) than this "
            f"archive's model has ({whose}): teach it afresh here, or switch to its model."
        )
    return model


def _score(
    store: Store,
    row: DetectorRow,
    model: Model,
    stored: Stored,
    clip_ids: np.ndarray,
    on_progress: OnProgress,
) -> None:
    detector = stored.detector

    def scores_of(block: np.ndarray) -> detection_store.Scores:
        parts = []
        for first in range(0, len(block), _CLIPS_IN_CACHE):
            some = block[first : first + _CLIPS_IN_CACHE].tolist()
            ids, states = stored_states(store, model, some, len(stored.slope), on_progress)
            parts.append(np.rec.fromarrays([ids, detector.logits(states)], detection_store.SCORE))
        scores = np.concatenate(parts)
        with store.database.reading() as session:
            silent = block[detection_store.silent_among(session, block)]
        scores["logit"][np.isin(scores["clip_id"], silent)] = -np.inf
        return scores

    blocks = np.split(clip_ids, np.flatnonzero(np.diff(clip_ids // COLUMN_BLOCK_IDS)) + 1)
    for first in range(0, len(blocks), _BLOCKS_A_WRITE):
        on_progress(Progress(f"Scoring for {row.name}", first, len(blocks)))
        batch = map(scores_of, blocks[first : first + _BLOCKS_A_WRITE])
        if not (scored := [scores for scores in batch if len(scores)]):
            continue
        with store.database.writing() as session:
            if not detector_store.is_latest(session, row):
                return
            for scores in scored:
                detection_store.add_scores(session, row.id, scores)


def stored_states(
    store: Store, model: Model, clip_ids: list[int], width: int, on_progress: OnProgress
) -> tuple[np.ndarray, np.ndarray]:
    """Return ids in order, and their (clips, width) states. Any that lack one are read again."""
    trunk = model.encoder().trunk_identity
    with store.database.reading() as session:
        ids, states = state_store.load_mean_states(session, trunk, width, clip_ids)
    if len(ids) == len(clip_ids):
        return ids, states
    backfill_states(store.database, model, clip_ids, on_progress)
    with store.database.reading() as session:
        return state_store.load_mean_states(session, trunk, width, clip_ids)


def _place(
    store: Store,
    row: DetectorRow,
    detector: Detector,
    logits: dict[int, float],
    on_progress: OnProgress,
) -> None:
    def places_in(clip: Any, sound: Sound) -> list[dict[str, float]]:
        before_s = min(_CONTEXT_S, clip.offset_s)
        span_s = before_s, before_s + clip.duration_s
        return [
            {
                "clip_id": clip.id,
                "offset_s": round(clip.offset_s - before_s + event.from_s, 3),
                "duration_s": round(event.to_s - event.from_s, 3),
                "probability": float(scipy.special.expit(event.logit)),
            }
            for event in detector.events(float(logits[clip.id]), contrast_of(sound), *span_s)
        ]

    clip_ids = list(logits)
    for first in range(0, len(clip_ids), _CLIPS_A_WRITE):
        on_progress(Progress(f"Placing {row.name}", first, len(clip_ids)))
        with store.database.reading() as session:
            batch = clip_ids[first : first + _CLIPS_A_WRITE]
            found = [p for own in over_sounds(session, batch, places_in, _CONTEXT_S) for p in own]
        if not found:
            continue
        with store.database.writing() as session:
            if not detector_store.is_latest(session, row):
                return
            detection_store.store_detections(session, row.id, found)
