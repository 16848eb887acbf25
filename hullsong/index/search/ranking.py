"""The orders in which clips can answer a search."""

from collections.abc import Container, Iterator
from dataclasses import dataclass
from functools import cached_property
from operator import itemgetter
from typing import Any, Protocol

import numpy as np
from sqlalchemy import Select, func, select
from sqlalchemy.orm import Session

from hullsong.db.expressions import among
from hullsong.db.prediction_store import predictions
from hullsong.db.tables import ClipRow, ContactRow, PredictionRow, RecordingRow, SiteRow
from hullsong.index.clips.levels import clip_levels_db
from hullsong.index.search.subset import Subset
from hullsong.index.vectors.scoring import Scorer
from hullsong.records.conditions import Sort

# Differences in cosine smaller than this are noise between clips of one steady sound.
_LEAST_TOLERANCE = 0.02
_CLOSEST_CONTACTS = 4_000

Ranked = Iterator[tuple[int, float | None]]


class Ranking(Protocol):
    def ranked(self, taken: Container[int]) -> Ranked:
        """Clip ids with their scores, best first. Those in `taken` may be left out."""

    def companions(self, best_id: int, score: float | None, clip_ids: list[int]) -> set[int]:
        """Which of a clip's neighbours may join its run."""


@dataclass
class ByTime:
    """Earliest first, with no score."""

    allowed: Subset

    @property
    def session(self) -> Session:
        return self.allowed.session

    def ranked(self, taken: Container[int]) -> Ranked:
        ordered = self.allowed.statement.order_by(ClipRow.start_s.nulls_last(), ClipRow.id)
        return ((clip_id, None) for clip_id in self.session.connection().scalars(ordered))

    def companions(self, best_id: int, score: float | None, clip_ids: list[int]) -> set[int]:
        return set(self.allowed.ids(clip_ids).tolist())


@dataclass
class ByCloseness(ByTime):
    """Nearest matching vessel first. The score runs from 0 at the near radius to 1 overhead."""

    contacts: Select[Any]

    def ranked(self, taken: Container[int]) -> Ranked:
        nearest = self.contacts.with_only_columns(func.min(ContactRow.range_km))
        range_km = nearest.where(ContactRow.clip_id == ClipRow.id).scalar_subquery()
        score = (1 - range_km / SiteRow.near_km).label("score")

        def in_order(clips: Select[Any]) -> Any:
            return self.session.connection().execute(
                clips.add_columns(score)
                .join_from(ClipRow, RecordingRow)
                .join_from(RecordingRow, SiteRow)
                .order_by(score.desc().nulls_last(), ClipRow.start_s, ClipRow.id)
            )

        # The archive's closest approaches usually hold all the hits, which spares sorting the rest.
        ranges = select(ContactRow.range_km).where(ContactRow.range_km.is_not(None))
        cut = ranges.order_by(ContactRow.range_km).offset(_CLOSEST_CONTACTS).limit(1)
        first: dict[int, float] = {}
        if cut_km := self.session.scalar(cut):
            widest_km = select(func.max(SiteRow.near_km)).correlate(None).scalar_subquery()
            close = self.contacts.where(ContactRow.range_km < cut_km).correlate(None)
            clips = self.allowed.probe.where(ClipRow.id.in_(close), score > 1 - cut_km / widest_km)
            first = dict(in_order(clips).all())
        yield from first.items()
        yield from (row for row in in_order(self.allowed.statement) if row[0] not in first)

    def companions(self, best_id: int, score: float | None, clip_ids: list[int]) -> set[int]:
        """The clips with the same vessel, so that a hit is one passage."""
        allowed = super().companions(best_id, score, clip_ids)
        nearby = self.contacts.add_columns(ContactRow.mmsi).where(
            among(ContactRow.clip_id, clip_ids)
        )
        pairs = self.session.execute(nearby.order_by(ContactRow.range_km.nulls_last())).all()
        mmsi = next((mmsi for clip_id, mmsi in pairs if clip_id == best_id), None)
        return allowed & {id_ for id_, other in pairs if other == mmsi} if mmsi else allowed


@dataclass
class ByPrediction(ByTime):
    """The score is what is sorted on, with 1 − uncertainty for the surest."""

    sort: Sort

    def ranked(self, taken: Container[int]) -> Ranked:
        score = {
            "least-sure": PredictionRow.uncertainty,
            "surest": 1 - PredictionRow.uncertainty,
            "vessel-probability": PredictionRow.vessel_probability,
        }[self.sort]
        its = predictions(PredictionRow.clip_id == ClipRow.id).with_only_columns(score)
        scored = its.scalar_subquery().label("score")
        ordered = self.allowed.statement.add_columns(scored)
        ordered = ordered.order_by(scored.desc().nulls_last(), ClipRow.id)
        return ((clip_id, score) for clip_id, score in self.session.connection().execute(ordered))

    def companions(self, best_id: int, score: float | None, clip_ids: list[int]) -> set[int]:
        """The clips that the classifier says the same of."""
        nearby = predictions(among(PredictionRow.clip_id, clip_ids))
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
        return clip_levels_db(self.session, self.allowed.statement, self.band_hz)

    def ranked(self, taken: Container[int]) -> Ranked:
        by_id = sorted(self._levels_db.items())
        return iter(sorted(by_id, key=itemgetter(1), reverse=self.is_loudest_first))

    def companions(self, best_id: int, score: float | None, clip_ids: list[int]) -> set[int]:
        best_db = self._levels_db[best_id]
        return {id_ for id_ in clip_ids if abs(self._levels_db.get(id_, np.inf) - best_db) <= 3}


def sorted_by(sort: Sort, allowed: Subset, band_hz: float | None) -> ByTime:
    if sort in ("loudest", "quietest"):
        return ByLevel(allowed, band_hz, sort == "loudest")
    return ByPrediction(allowed, sort)


@dataclass
class BySound:
    """Highest cosine first. `allowed` of None allows every clip."""

    scorer: Scorer
    allowed: Subset | None

    def ranked(self, taken: Container[int]) -> Ranked:
        return self.scorer.ranked(self.allowed.ids if self.allowed else None, taken)

    def companions(self, best_id: int, score: float | None, clip_ids: list[int]) -> set[int]:
        """The clips at least halfway from the archive's typical score up to the best one's."""
        ids, best = self.allowed.ids(clip_ids).tolist() if self.allowed else clip_ids, score or 0.0
        least = best - max((best - self._typical_score) / 2, _LEAST_TOLERANCE)
        return {clip_id for clip_id, cosine in self.scorer.scores(ids).items() if cosine >= least}

    @cached_property
    def _typical_score(self) -> float:
        return self.scorer.typical()
