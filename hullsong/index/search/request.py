"""From a sentence, an example or conditions to hits."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from typing import get_args

import numpy as np

from hullsong.db import Session
from hullsong.db.embedding_store import active_model
from hullsong.db.noise_store import outdated_blocks
from hullsong.errors import EmptyArchiveError, HullsongError
from hullsong.index.derived.clip_table import ClipTable
from hullsong.index.noise.update import update_blocks
from hullsong.index.passages import passages_in_rows
from hullsong.index.query import Query
from hullsong.index.search.candidates import Candidates, find_candidates, with_label
from hullsong.index.search.chances import Chances, too_silent
from hullsong.index.search.counting import (
    Count,
    count_passages,
    passages_by_time,
    with_levels_asked_for,
)
from hullsong.index.search.hints import search_hints
from hullsong.index.search.hits import describe_hits
from hullsong.index.search.ordering import Found, Ordering
from hullsong.index.search.query_vector import Example, QueryEncoder, Scorers
from hullsong.index.search.ranking import PASSAGE_ORDERS
from hullsong.index.search.reading import describe_query, read_query
from hullsong.index.store import Store
from hullsong.lazy import lazy
from hullsong.progress import OnProgress
from hullsong.records.conditions import PASSAGE_LEVELS, Conditions, Sort
from hullsong.records.results import LIKELY, Hit, Passage, SearchResult

MAX_TOP = 10_000


@dataclass(frozen=True)
class Request:
    """`top` of None takes every clip that AIS or the conditions vouch for.

    Without `guesses`, a type of vessel is guessed by sound only if no clip is known to hold one.
    """

    text: str
    top: int | None
    merge: bool
    caption_fields: Collection[str]
    examples: Sequence[Example] = ()
    where: Conditions = field(default_factory=Conditions)
    by_sound: bool = False
    channel: int = 1
    sort: Sort | None = None
    guesses: bool = True

    @property
    def has_more_than_text(self) -> bool:
        return bool(self.examples or self.where.given() or self.sort)


def search(store: Store, request: Request) -> SearchResult:
    check_request(request)
    with store.backend.in_use():  # The sessions then share one connection.
        with store.database.reading() as session:
            found = Search(store, store.clip_tables.current(session), request)
            if not (outdated := _outdated_noise(session, request, found.query)):
                return found.result()
        update_blocks(store.database, outdated)
        with store.database.reading() as session:
            return Search(store, store.clip_tables.current(session), request).result()


def check_request(request: Request) -> None:
    if not (request.text.strip() or request.has_more_than_text):
        raise HullsongError('The query is empty: describe a sound, such as "humpback song".')
    if request.top is not None and not 1 <= request.top <= MAX_TOP:
        raise HullsongError(f"Ask for between 1 and {MAX_TOP:,} hits.")
    if request.sort not in (None, *get_args(Sort)):
        raise HullsongError(f"Sort by one of {', '.join(get_args(Sort))}.")


def update_noise_for(store: Store, request: Request, on_progress: OnProgress) -> None:
    with store.database.reading() as session:
        if not outdated_blocks(session):  # The sentence need not be read, then.
            return
        query = read_query(session, request.text, request.by_sound)
        outdated = _outdated_noise(session, request, query)
    update_blocks(store.database, outdated, on_progress)


def _outdated_noise(session: Session, request: Request, query: Query) -> list[tuple[int, float]]:
    """The outdated blocks that the answer reads. Most searches read none, and so never wait."""
    c, sort = query.conditions.overridden_by(request.where), request.sort or query.sort
    if c.without_ais or c.asks_passages or query.wants_count or sort in PASSAGE_ORDERS:
        return outdated_blocks(session, only_with_passages=not c.without_ais)
    return []


def settled(conditions: Conditions, sort: Sort | None) -> Conditions:
    """An order by a passage's level lists only the passages that have one."""
    bounds = conditions.min_radiated_noise_level_db, conditions.max_radiated_noise_level_db
    is_radiated = bounds != (None, None) or sort in PASSAGE_LEVELS["radiated_noise_level_db"]
    if is_radiated and conditions.band_hz:
        raise HullsongError(
            "A radiated noise level is kept only broadband: in one band, ask for the source level."
        )
    if sort in PASSAGE_ORDERS and not conditions.asks_passages and conditions.max_vessels != 0:
        return conditions.model_copy(update={"usable": True})
    return conditions


class Search:
    """One request, answered from the snapshot of the archive that `table` belongs to."""

    def __init__(self, store: Store, table: ClipTable, request: Request) -> None:
        if (model := active_model(table.session)) is None or not len(table):
            raise EmptyArchiveError(store.folder)
        self._store, self._table, self._model, self._request = store, table, model, request
        self.query = query = read_query(table.session, request.text, request.by_sound)
        self._sort = request.sort or query.sort
        self._conditions = settled(query.conditions.overridden_by(request.where), self._sort)
        self.is_described = query.describes_sound or bool(request.examples)
        asked = query.sound, query.not_sounds, query.sort, self._conditions.given()
        # A sentence of which nothing was understood has warnings that say so, and no hits.
        self._is_blank = not (any(asked) or request.has_more_than_text)
        if self._is_blank and not query.warnings:
            raise HullsongError(
                f"There is nothing to search for in {request.text!r}: describe a sound."
            )

    @lazy
    def as_typed(self) -> str:
        """The sentence and the examples, such as "humpback song, like clip 3"."""
        names = [f"clip {e}" if isinstance(e, int) else e.name for e in self._request.examples]
        like = f"like {' and '.join(names)}" if names else ""
        return ", ".join(filter(None, [self._request.text, like]))

    def result(self) -> SearchResult:
        query, request = self.query, self._request
        top = min(query.top, MAX_TOP) if query.top else request.top
        ranked = chain(self._answers(top), self._ordering.guesses(request.guesses, top))
        found = list(islice(ranked, top))
        hits = describe_hits(self._table, found, request.caption_fields)
        for hit, each in zip(hits, found, strict=True):
            hit.match_probability = self._match_probability(each)
        answer, is_absent = self._answer(hits)
        further = self._likelier_further_down(hits) if is_absent is False else []
        count = self._count()
        passages = count.passages
        return SearchResult(
            answer=answer,
            probably_absent=is_absent,
            sound=describe_query(query).sound,
            sort=self._sort,
            filters=self._conditions.model_dump(mode="json", exclude_defaults=True),
            understood=self._understood(hits),
            hits=hits,
            count=None if passages is None else len(passages),
            vessel_count=None if passages is None else len({each.mmsi for each in passages}),
            passages=passages or [],
            warnings=[*self.warnings(bool(hits)), *further, *count.warnings],
        )

    def passages(self) -> list[Passage]:
        """Those of the vessels asked for in the clips found: best first if the clips are ranked."""
        table, found, top = self._table, self._candidates, self._request.top
        if not (self.is_described or self._sort or top):
            passages = passages_by_time(table, found.anywhere, found.contacts)
        else:
            rows = [run.best for run, _ in islice(self._answers(top), top)]
            passages = passages_in_rows(table, rows, found.contacts)
        return with_levels_asked_for(table, passages, self._conditions)[: self.query.top]

    def nearest_asked_for(self, clip_id: int) -> int:
        """The place among a clip's vessels of the nearest that meets the conditions, or else 0."""
        table, contacts = self._table, self._candidates.contacts
        (row,) = table.rows_of([clip_id])
        first, end = table.contact_rows.searchsorted([row, row + 1])
        return 0 if contacts is None or first == end else int(contacts[first:end].argmax())

    def warnings(self, has_hits: bool) -> list[str]:
        """Ask for them last, as they tell of what was cut off."""
        if not has_hits and self._candidates.ruled_out:
            hints = ["Reviews rule out every clip that meets the conditions."]
        elif not has_hits and self._candidates.all_silent:
            hints = ["Every clip that meets the conditions is digital silence."]
        else:
            hints = [
                *search_hints(self._store, self._table, self._conditions, self._sort, has_hits)
            ]
        unheard = self._chances.notices() if has_hits and self.query.describes_sound else ()
        return [*self.query.warnings, *unheard, *hints, *self._ordering.notices]

    def _match_probability(self, found: Found) -> float | None:
        run, matched_by = found
        if not (self.query.describes_sound or (self._phrases and matched_by == "sound")):
            return None
        return 1.0 if matched_by == "review" else self._chances.of_row(run.best)

    def _answer(self, hits: Sequence[Hit]) -> tuple[str | None, bool | None]:
        """Return what to say first, and whether the sound is probably absent."""
        if not hits or any(hit.match_probability is None for hit in hits):
            return None, None
        # With an order or an example, the likeliest clip need not be among the hits.
        if _has_likely(hits) or self._chances.is_likely_anywhere():
            return None, False
        answer = self._chances.answer(has_conditions=not self._chances.searched.all())
        return answer, None if self._chances.is_beyond_the_model else True

    def _likelier_further_down(self, hits: Sequence[Hit]) -> list[str]:
        """An order, or what AIS confirms, can put unlikely clips before the likely ones."""
        if _has_likely(hits):
            return []
        return [
            f"None of these hits is likely to hold “{self._chances.sound}”, but a clip further "
            "down is: ask for more hits."
        ]

    def _understood(self, hits: Sequence[Hit]) -> list[str]:
        query = self.query
        understood = [words for words, _ in self._conditions.parts()]
        if query.sound and (query.describes_sound or any(h.matched_by == "sound" for h in hits)):
            understood.append(f"sounds like {query.sound}")
        understood += [f"does not sound like {sound}" for sound in query.not_sounds]
        if self._sort:
            understood.append(f"{self._sort.replace('-', ' ')} first")
        if query.top:
            once = ", each vessel once" if self._lists_vessels else ""
            understood.append(f"the first {query.top:,}{once}")
        return understood

    def _count(self) -> Count:
        if not self.query.wants_count:
            return Count()
        is_of_vessels = self._candidates.contacts is not None and self._conditions.max_vessels != 0
        if is_of_vessels and not self.is_described:
            return count_passages(self._table, self._candidates, self._conditions)
        refusal = "Only the passages of vessels can be counted, so these hits are no count."
        return Count(None, [] if self.query.warnings else [refusal])

    def _answers(self, top: int | None) -> Iterator[Found]:
        only_avoids = bool(self.query.not_sounds) and self._candidates.contacts is None
        found = self._ordering.answers(self.is_described or only_avoids, top)
        return self._ordering.each_vessel_once(found) if self._lists_vessels else found

    @property
    def _lists_vessels(self) -> bool:
        """As "the ten loudest ships" does."""
        is_named = self._conditions.names or self._conditions.mmsi or self._conditions.imo
        return bool(self.query.top and self._sort and self._conditions.types and not is_named)

    @lazy
    def _ordering(self) -> Ordering:
        scorers = self._scorers  # Through `self`, a cycle would keep every mask until a collection.
        return Ordering(
            self._table,
            self._candidates,
            self._conditions,
            self._sort,
            self._request.merge,
            lambda: scorers.by_everything,
        )

    @lazy
    def _candidates(self) -> Candidates:
        query, request = self.query, self._request
        sound = query.sound if query.describes_sound else None
        found = find_candidates(self._table, self._conditions, sound)
        if self._phrases:
            silent = too_silent(self._table, " or ".join(self._phrases))
            found = found.without_silent(silent, keep_confirmed=not sound)
        if self._is_blank:
            found = replace(found, unconfirmed=np.zeros_like(found.unconfirmed))
        return with_label(self._table, found, request.text, request.where)

    @lazy
    def _phrases(self) -> list[str]:
        return [self.query.sound] if self.query.sound else self._conditions.type_nouns()

    @lazy
    def _scorers(self) -> Scorers:
        request = self._request
        encoder = QueryEncoder(self._store, self._table.session, self._model, request.channel)
        return Scorers(encoder, request.examples, self._phrases, self.query.not_sounds)

    @lazy
    def _chances(self) -> Chances:
        return Chances(
            self._table,
            self._candidates.anywhere,
            " or ".join(self._phrases),
            self._store.models.find(self._model.name),
            self._scorers.by_wanted_words,
        )


def _has_likely(hits: Sequence[Hit]) -> bool:
    return any((hit.match_probability or 0) >= LIKELY for hit in hits)
