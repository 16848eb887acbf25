"""The orders in which clips can answer a search."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from operator import itemgetter
from typing import Any

import numpy as np
from sqlalchemy import Select, func
from sqlalchemy.orm import Session

from hullsong.db.prediction_store import predictions
from hullsong.db.tables import ClipRow, ContactRow, PredictionRow, RecordingRow, SiteRow
from hullsong.index.conditions import Sort
from hullsong.index.levels import clip_levels_db
from hullsong.index.vectors import Ids, Vector, VectorIndex

# Differences in cosine smaller than this are noise between clips of one steady sound.
_LEAST_TOLERANCE = 0.02


@dataclass
class ByTime:
    """Earliest first, with no score. `allowed` selects clip ids."""

    session: Session
    allowed: Select[Any]

    def ranked(self) -> Iterator[tuple[int, float | None]]:
        ordered = self.allowed.order_by(ClipRow.start_s.nulls_last(), ClipRow.id)
        return ((clip_id, None) for clip_id in self.session.scalars(ordered))

    def companions(self, best_id: int, score: float | None, clip_ids: list[int]) -> set[int]:
        return set(
            self.session.scalars(
                self.allowed.where(ClipRow.id.between(min(clip_ids), max(clip_ids)))
            )
        )


@dataclass
class ByCloseness(ByTime):
    """Nearest matching vessel first. The score runs from 0 at the near radius to 1 overhead."""

    contacts: Select[Any]

    def ranked(self) -> Iterator[tuple[int, float | None]]:
        nearest = self.contacts.with_only_columns(func.min(ContactRow.range_km))
        range_km = nearest.where(ContactRow.clip_id == ClipRow.id).scalar_subquery()
        score = (1 - range_km / SiteRow.near_km).label("score")
        ordered = self.allowed.add_columns(score).order_by(
            score.desc().nulls_last(), ClipRow.start_s, RecordingRow.id
        )
        return ((clip_id, score) for clip_id, score in self.session.execute(ordered))

    def companions(self, best_id: int, score: float | None, clip_ids: list[int]) -> set[int]:
        """The clips with the same vessel, so that a hit is one passage."""
        allowed = super().companions(best_id, score, clip_ids)
        vessels = self.contacts.with_only_columns(ContactRow.mmsi).order_by(ContactRow.range_km)
        mmsi = self.session.scalar(vessels.where(ContactRow.clip_id == best_id).limit(1))
        if mmsi is None:
            return allowed
        nearby = ContactRow.clip_id.between(min(clip_ids), max(clip_ids))
        return allowed & set(
            self.session.scalars(self.contacts.where(ContactRow.mmsi == mmsi, nearby))
        )


@dataclass
class ByPrediction(ByTime):
    """The score is what is sorted on, with 1 − uncertainty for the surest."""

    sort: Sort

    def ranked(self) -> Iterator[tuple[int, float | None]]:
        score = {
            "least-sure": PredictionRow.uncertainty,
            "surest": 1 - PredictionRow.uncertainty,
            "vessel-probability": PredictionRow.vessel_probability,
        }[self.sort]
        its = predictions(PredictionRow.clip_id == ClipRow.id).with_only_columns(score)
        scored = its.scalar_subquery().label("score")
        ordered = self.allowed.add_columns(scored).order_by(scored.desc().nulls_last(), ClipRow.id)
        return ((clip_id, score) for clip_id, score in self.session.execute(ordered))

    def companions(self, best_id: int, score: float | None, clip_ids: list[int]) -> set[int]:
        """The clips that the classifier says the same of."""
        nearby = predictions(PredictionRow.clip_id.between(min(clip_ids), max(clip_ids)))
        columns: list[Any] = [PredictionRow.labels, PredictionRow.needs_review]
        if self.sort == "vessel-probability":
            columns = [PredictionRow.vessel_probability > 0.5]
        said = {id_: rest for id_, *rest in self.session.execute(nearby.add_columns(*columns))}
        allowed = super().companions(best_id, score, clip_ids)
        return {clip_id for clip_id in allowed if said.get(clip_id) == said.get(best_id)}


@dataclass
class ByLevel(ByTime):
    """The score is the level. A run is what lies within 3 dB of its best clip."""

    band_hz: float | None
    is_loudest_first: bool

    @cached_property
    def _levels_db(self) -> dict[int, float]:
        return clip_levels_db(self.session, self.allowed, self.band_hz)

    def ranked(self) -> Iterator[tuple[int, float | None]]:
        return iter(
            sorted(self._levels_db.items(), key=itemgetter(1), reverse=self.is_loudest_first)
        )

    def companions(self, best_id: int, score: float | None, clip_ids: list[int]) -> set[int]:
        best_db = self._levels_db[best_id]
        return {id_ for id_ in clip_ids if abs(self._levels_db.get(id_, np.inf) - best_db) <= 3}


def sorted_by(sort: Sort, session: Session, allowed: Select[Any], band_hz: float | None) -> ByTime:
    if sort in ("loudest", "quietest"):
        return ByLevel(session, allowed, band_hz, sort == "loudest")
    return ByPrediction(session, allowed, sort)


@dataclass
class BySound:
    """Highest cosine first. `among` of None allows every clip."""

    index: VectorIndex
    query: Vector
    among: Ids | None

    def ranked(self) -> Iterator[tuple[int, float | None]]:
        return self.index.ranked(self.query, self.among)

    def companions(self, best_id: int, score: float | None, clip_ids: list[int]) -> set[int]:
        """The clips at least halfway from the archive's typical score up to the best one's."""
        ids = np.intersect1d(clip_ids, self.index.ids)
        if self.among is not None:
            ids = np.intersect1d(ids, self.among)
        best = score or 0.0
        tolerance = max((best - self._typical_score) / 2, _LEAST_TOLERANCE)
        return set(ids[self.index.scores(self.query, ids) >= best - tolerance].tolist())

    @cached_property
    def _typical_score(self) -> float:
        return self.index.typical_score(self.query)
