"""From a sentence, an example or conditions to hits."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, get_args

import numpy as np
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from hullsong.audio.clips import read_file
from hullsong.clapp.encoder import Vectors
from hullsong.db.embedding_store import active_model, load_embeddings
from hullsong.db.expressions import among, joined
from hullsong.db.prediction_store import active_classifier
from hullsong.db.tables import ClipRow, ModelRow, SiteRow, VesselRow
from hullsong.errors import EmptyArchiveError, HullsongError
from hullsong.index.clips.describe import describe_clips, find_clip, read_sound
from hullsong.index.query import Query, Vocabulary, parse_query
from hullsong.index.search.filters import archive_span, select_clips
from hullsong.index.search.hints import classifier_hints, level_hints, why_empty
from hullsong.index.search.ranking import ByCloseness, BySound, ByTime, Ranking, sorted_by
from hullsong.index.search.runs import Run, find_runs
from hullsong.index.search.subset import Subset
from hullsong.index.search.verdicts import split_by_verdict
from hullsong.index.store import Store
from hullsong.index.vectors.scoring import Scorer
from hullsong.records.conditions import Conditions, Sort
from hullsong.records.results import Clip, Hit, MatchedBy, SearchResult, to_time

MAX_TOP = 10_000
# At 1, "X, not Y" would favour whatever is least like Y, whether or not it is X.
_NEGATIVE_WEIGHT = 0.5


@dataclass(frozen=True)
class Request:
    """`top` of None takes every clip that AIS or the conditions vouch for."""

    text: str
    top: int | None
    merge: bool
    caption_fields: Collection[str]
    like: Path | int | None = None
    where: Conditions = field(default_factory=Conditions)
    by_sound: bool = False
    channel: int = 1
    sort: Sort | None = None

    @property
    def has_more_than_text(self) -> bool:
        return self.like is not None or bool(self.where.given() or self.sort)


def search(store: Store, request: Request) -> SearchResult:
    if not (request.text.strip() or request.has_more_than_text):
        raise HullsongError('The query is empty: describe a sound, such as "humpback song".')
    if request.top is not None and not 1 <= request.top <= MAX_TOP:
        raise HullsongError(f"Ask for between 1 and {MAX_TOP:,} hits.")
    if request.sort not in (None, *get_args(Sort)):
        raise HullsongError(f"Sort by one of {', '.join(get_args(Sort))}.")
    with store.database.reading() as session:
        model = active_model(session)
        if model is None or session.scalar(select(ClipRow.id).limit(1)) is None:
            raise EmptyArchiveError(store.folder)
        return _Search(store, session, model, request).run()


class _Search:
    _SOUND_HITS_WITHOUT_TOP = 100
    # Fixed, so that asking for more hits never changes the first ones.
    _SOUND_HITS_TO_SORT = 30

    def __init__(self, store: Store, session: Session, model: ModelRow, request: Request) -> None:
        self._store, self._session, self._model, self._request = store, session, model, request
        vocabulary = None if request.by_sound else _vocabulary(session)
        self._query: Query = parse_query(request.text, vocabulary)
        self._conditions = self._query.conditions.overridden_by(request.where)
        self._sort = request.sort or self._query.sort

    def run(self) -> SearchResult:
        query, request = self._query, self._request
        if not (
            query.sound
            or query.not_sounds
            or query.sort
            or request.has_more_than_text
            or self._conditions.given()
        ):
            raise HullsongError(
                f"There is nothing to search for in {request.text!r}: describe a sound."
            )
        found = list(islice(self._runs(), request.top))
        best = describe_clips(
            self._session, [run.best_id for run, _ in found], request.caption_fields
        )
        hits = [_hit(clip, *each) for clip, each in zip(best, found, strict=True)]
        filters = self._conditions.model_dump(mode="json", exclude_defaults=True)
        understood = [words for words, _ in self._conditions.parts()]
        if query.sound and (query.describes_sound or any(h.matched_by == "sound" for h in hits)):
            understood.append(f"sounds like {query.sound}")
        understood += [f"does not sound like {sound}" for sound in query.not_sounds]
        understood += [f"{self._sort.replace('-', ' ')} first"] if self._sort else []
        sound = ", not ".join([query.sound * query.describes_sound, *query.not_sounds]).lstrip(", ")
        return SearchResult(
            sound=sound,
            sort=self._sort,
            filters=filters,
            understood=understood,
            hits=hits,
            warnings=list(self._warnings(hits)),
        )

    def _runs(self) -> Iterator[tuple[Run, MatchedBy]]:
        selection = select_clips(self._session, self._conditions)
        query = self._query
        is_described = query.describes_sound or self._request.like is not None
        if (confirmed := selection.confirmed) is not None:
            if is_described:
                yield from ((run, "ais") for run in self._by_sound(confirmed, self._request.top))
            else:
                ranking = self._in_order(confirmed) or (
                    ByTime(confirmed)
                    if self._conditions.max_vessels == 0
                    else ByCloseness(confirmed, selection.contacts)
                )
                yield from ((run, "ais") for run in self._merged(ranking))
        if (rest := selection.open_to_sound) is not None:
            if is_described or query.not_sounds or self._conditions.types:
                yield from self._verdicts_first(rest)
            else:
                in_order = self._in_order(rest) or ByTime(rest)
                yield from ((run, "conditions") for run in self._merged(in_order))

    def _in_order(self, allowed: Subset) -> ByTime | None:
        conditions, sort = self._conditions, self._sort
        if conditions.without_ais:
            sort = sort or "vessel-probability"
        elif conditions.needs_review or conditions.min_uncertainty is not None:
            sort = sort or "least-sure"
        elif conditions.heard_as:
            sort = sort or "surest"
        elif conditions.min_level_db is not None:
            sort = sort or "loudest"
        return sorted_by(sort, allowed, conditions.band_hz) if sort else None

    def _verdicts_first(self, allowed: Subset) -> Iterator[tuple[Run, MatchedBy]]:
        top = self._request.top or self._SOUND_HITS_WITHOUT_TOP
        split = split_by_verdict(self._session, self._query.sound, self._conditions.types)
        if split:
            yield from (
                (run, "review")
                for run in self._by_sound(allowed.where(split.says_so), self._request.top)
            )
            allowed = allowed.where(split.leaves_open)
        is_narrowed = split or self._conditions.given()
        yield from ((run, "sound") for run in self._by_sound(allowed if is_narrowed else None, top))

    def _sorted(self, runs: list[Run], sort: Sort) -> list[Run]:
        best = Subset.of_all(self._session).where(among(ClipRow.id, [run.best_id for run in runs]))
        ranking = sorted_by(sort, best, self._conditions.band_hz)
        places = {clip_id: place for place, (clip_id, _) in enumerate(ranking.ranked(()))}
        return sorted(runs, key=lambda run: places.get(run.best_id, len(places)))

    def _by_sound(self, allowed: Subset | None, top: int | None) -> list[Run]:
        runs = self._merged(BySound(self._scorer, allowed))
        if self._sort is None:
            return list(islice(runs, top))
        return self._sorted(list(islice(runs, self._SOUND_HITS_TO_SORT)), self._sort)[:top]

    def _merged(self, ranking: Ranking) -> Iterator[Run]:
        return find_runs(self._session, ranking, self._request.merge)

    @cached_property
    def _scorer(self) -> Scorer:
        index = self._store.vectors.current(self._session, self._model)
        return Scorer(self._session, self._model, index, self._vector)

    def _vector(self) -> Vectors:
        """The text and the example count alike, and each unwanted sound pushes the other way."""
        total = np.zeros(self._model.dimensions, np.float32)
        if self._request.like is not None:
            total += self._example_vector(self._request.like)
        phrases = [self._query.sound] if self._query.sound else self._conditions.type_nouns()
        if phrases:
            total += self._store.encoder_for(self._model).embed_phrases(phrases)
        for sound in self._query.not_sounds:
            total -= _NEGATIVE_WEIGHT * self._store.encoder_for(self._model).embed_phrases([sound])
        return total / max(float(np.linalg.norm(total)), 1e-9)

    def _example_vector(self, like: Path | int) -> Vectors:
        if isinstance(like, Path):
            clips = read_file(like, self._request.channel)
        else:
            clip_id = find_clip(self._session, like).id
            if len(stored := load_embeddings(self._session, self._model, [clip_id])[1]):
                return stored[0].astype(np.float32)
            clips = iter([read_sound(self._session, like)])
        return self._store.encoder_for(self._model).embed_whole(clips)

    def _warnings(self, hits: list[Hit]) -> Iterator[str]:
        if not hits and self._conditions.given():
            yield why_empty(self._session, self._conditions)
        is_by_level = self._sort in ("loudest", "quietest")
        if is_by_level or {"min_level_db", "max_level_db"} & self._conditions.given().keys():
            yield from level_hints(self._session, self._conditions)
        if (self._sort and not is_by_level) or (self._conditions.asks_classifier and not hits):
            yield from classifier_hints(self._store.current_classifier(), self._conditions)
        asked_km = max(self._conditions.min_range_km or 0, self._conditions.max_range_km or 0)
        if asked_km > (near_km := self._session.scalar(select(func.max(SiteRow.near_km))) or 0):
            yield f"Vessels are known only within {near_km:g} km: to see more, raise --near-km."


def _vocabulary(session: Session) -> Vocabulary:
    latitudes = session.scalars(select(SiteRow.lat).where(SiteRow.lat.is_not(None))).all()
    names = session.scalar(select(joined(VesselRow.name, "\n"))) or ""
    return Vocabulary(
        vessel_names=list(dict.fromkeys(names.splitlines())),
        site_names=list(session.scalars(select(SiteRow.name))),
        span=archive_span(session),
        classes=classifier.classes if (classifier := active_classifier(session)) else (),
        is_southern=bool(latitudes) and all(lat is not None and lat < 0 for lat in latitudes),
    )


def _hit(best: Clip, run: Run, matched_by: MatchedBy) -> Hit:
    first, last = run.clips[0], run.clips[-1]
    extent = {
        "offset_s": round(first.offset_s, 6),
        "duration_s": round(last.offset_s + last.duration_s - first.offset_s, 6),
        "start": to_time(first.start_s),
    }
    fields: dict[str, Any] = dict(best) | extent
    return Hit(
        **fields,
        score=None if run.score is None else round(run.score, 4),
        matched_by="dataset"
        if (matched_by, best.labelled_by) == ("ais", "dataset")
        else matched_by,
        clip_ids=[clip.id for clip in run.clips],
        best_offset_s=best.offset_s,
        best_duration_s=best.duration_s,
    )
