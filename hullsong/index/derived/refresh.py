"""The one place that keeps derived data true.

A write leaves marks (hullsong.db.outdated_store). `writing` works them off before the write
commits, so that contacts, passages and summaries change together with what they come from. The
noise tables take longer, so the write only empties their blocks, which are filled after it commits.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from hullsong.ais.reading import DAY_S
from hullsong.audio.clips import MAX_CLIP_S
from hullsong.db import Session, clip_store, column_store, noise_store, outdated_store
from hullsong.db.database import Database
from hullsong.db.passage_store import first_passage_s
from hullsong.db.site_store import Site, load_sites
from hullsong.db.summary_store import first_summary_s
from hullsong.db.tables import OutdatedRow
from hullsong.errors import HullsongError
from hullsong.index.derived.columns import build_block
from hullsong.index.derived.contacts import Joiner
from hullsong.index.derived.passages import refresh_passages
from hullsong.index.derived.summaries import HOUR_S, refresh_summaries
from hullsong.index.noise.update import fill_site, update_noise
from hullsong.progress import OnProgress, Progress, quietly

# Give this a new name whenever the same clips, AIS and reviews would give other derived rows.
# Every archive then rebuilds them when it is next opened.
METHOD = "derived-4"
# This bounds the memory that a long span takes.
_PIECE_S = 4 * DAY_S
# Each span has a fixed cost, which is more than that of redoing this much between two.
_LONGEST_BRIDGED_GAP_S = 2 * HOUR_S
# A reader builds unstored blocks itself, so this bounds how long it can be held up.
_MOST_UNSTORED_BLOCKS = 2


@dataclass
class _Span:
    site_id: int
    from_s: float
    to_s: float


@contextmanager
def writing(
    database: Database, joiner: Joiner | None = None, *, defer_columns: bool = False
) -> Iterator[Session]:
    """A transaction that leaves derived data true.

    A run of many writes may share one `joiner`. With `defer_columns` its writes need not each store
    a whole block of columns or noise, and it calls `store_columns` and `update_noise` at its end.
    """
    joiner = joiner or Joiner()
    with joiner.forgetting_on_failure(), database.writing() as session:
        earlier_id = outdated_store.last_mark_id(session)
        yield session
        marks = outdated_store.take_marks(session, earlier_id)
        only_labels = all(mark.only_labels for mark in marks)
        _work_off(session, marks, joiner, only_labels)
    # The write has committed. What cannot be stored now, as on a full disk, only costs time later.
    with suppress(HullsongError):
        store_columns(database, allowed=_MOST_UNSTORED_BLOCKS if defer_columns else 0)
        if not (only_labels or defer_columns):
            update_noise(database)


def _work_off(
    session: Session, marks: Sequence[OutdatedRow], joiner: Joiner, only_labels: bool
) -> None:
    sites = load_sites(session) if marks else {}
    for span in _merged([mark for mark in marks if mark.needs_join]):
        for piece in pieces(session, span.site_id, span.from_s, span.to_s):
            joiner.join(session, sites[span.site_id], piece[0], math.nextafter(piece[1], math.inf))
    for span in _merged(marks):
        for piece in pieces(session, span.site_id, span.from_s, span.to_s):
            refresh_span(session, sites[span.site_id], *piece, only_labels=only_labels)


def refresh_span(
    session: Session, site: Site, from_s: float, to_s: float, *, only_labels: bool = False
) -> None:
    refresh_passages(session, site, from_s, to_s)
    refresh_summaries(session, site, from_s, to_s)
    if not only_labels:
        noise_store.mark_span(session, site.id, from_s, to_s)


def _merged(marks: Sequence[OutdatedRow]) -> list[_Span]:
    """The marks come in order of site and time."""
    spans: list[_Span] = []
    for mark in marks:
        is_at_same_site = spans and spans[-1].site_id == mark.site_id
        if is_at_same_site and mark.from_s <= spans[-1].to_s + _LONGEST_BRIDGED_GAP_S:
            spans[-1].to_s = max(spans[-1].to_s, mark.to_s)
        else:
            spans.append(_Span(mark.site_id, mark.from_s, mark.to_s))
    return spans


def pieces(
    session: Session, site_id: int, from_s: float, to_s: float
) -> Iterator[tuple[float, float]]:
    """Cut a span into pieces of a few days, and leave out long times in which nothing is stored."""
    while to_s - from_s > _PIECE_S:
        firsts_s = (
            clip_store.first_start_s(session, site_id, from_s - MAX_CLIP_S, to_s + 1),
            first_summary_s(session, site_id, HOUR_S, from_s - HOUR_S, to_s + 1),
            first_summary_s(session, site_id, DAY_S, from_s - DAY_S, to_s + 1),
            first_passage_s(session, site_id, from_s, to_s),
        )
        if (first_s := min((s for s in firsts_s if s is not None), default=None)) is None:
            return
        from_s = max(from_s, first_s)
        if from_s + _PIECE_S < to_s:
            yield from_s, from_s + _PIECE_S
            from_s += _PIECE_S
    if from_s <= to_s:
        yield from_s, to_s


def store_columns(database: Database, on_progress: OnProgress = quietly, allowed: int = 0) -> None:
    """Store the outdated blocks, each in a transaction of its own, if there are over `allowed`."""
    with database.reading() as session:
        numbers = column_store.unstored_blocks(session)
    if len(numbers) <= allowed:
        return
    for done, number in enumerate(numbers):
        on_progress(Progress("Preparing searches", done, len(numbers)))
        with database.writing() as session:
            if number in column_store.unstored_blocks(session):  # Another process may be quicker.
                column_store.store_block(session, number, build_block(session, number))


def catch_up(database: Database, on_progress: OnProgress = quietly) -> None:
    """Finish a rebuild that is too long for one transaction, such as that after a migration.

    It goes on from where it was stopped. If there is nothing to do, nothing is written.
    """
    with database.reading() as session:
        is_current = outdated_store.stored_method(session) == METHOD
        if is_current and not outdated_store.last_mark_id(session):
            return
    with database.writing() as session:
        if outdated_store.stored_method(session) != METHOD:
            outdated_store.mark_everything(session)
            outdated_store.store_method(session, METHOD)
    store_columns(database, on_progress)
    while _refresh_one_piece(database):
        on_progress(Progress("Summing up"))


def _refresh_one_piece(database: Database) -> bool:
    """Returns False if there was no mark left."""
    with database.writing() as session:
        if (mark := outdated_store.first_mark(session)) is None:
            return False
        done_to_s = math.inf
        site = load_sites(session).get(mark.site_id)
        if site and (piece := next(pieces(session, site.id, mark.from_s, mark.to_s), None)):
            refresh_span(session, site, *piece, only_labels=mark.only_labels)
            if not mark.only_labels:  # Now, as the next opening would not look for outdated noise.
                fill_site(session, site)
            done_to_s = piece[1] if piece[1] < mark.to_s else math.inf
        outdated_store.shorten_mark(session, mark, done_to_s)
    return True
