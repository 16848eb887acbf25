"""Stored passages as users see them."""

from collections.abc import Sequence
from datetime import UTC, datetime
from operator import itemgetter
from typing import Any

from hullsong.db import Clause, Session, passage_store
from hullsong.db.site_store import load_sites, site_named
from hullsong.db.tables import FOREVER_S, LARGEST_ID
from hullsong.errors import HullsongError, NotFoundError
from hullsong.index.clips.facts import find_clip
from hullsong.index.derived.clip_table import ClipTable, Mask
from hullsong.records.conditions import Conditions
from hullsong.records.results import Disagreement, Passage
from hullsong.taxonomy.vessels import label_of


def list_passages(
    session: Session,
    site: str | None = None,
    span: Conditions | None = None,
    limit: int | None = None,
    offset: int = 0,
) -> list[Passage]:
    """In order of closest approach. Only `after` and `before` are read from `span`."""
    check_page(limit, offset)
    clauses: list[Clause] = []
    if site is not None:
        if (named := site_named(load_sites(session).values(), site)) is None:
            raise NotFoundError(f"There is no site {site!r}: see the archive's status.")
        clauses.append(passage_store.at_site(named.id))
    if span and (span.after or span.before):
        clauses.append(passage_store.during(*span_of(span)))
    return _described(session, *clauses, limit=limit, offset=offset)


def check_page(limit: int | None, offset: int = 0) -> None:
    if not (0 <= offset <= LARGEST_ID and (limit is None or 1 <= limit <= LARGEST_ID)):
        raise HullsongError("Give a limit of 1 or more, and an offset of 0 or more.")


def span_of(span: Conditions) -> tuple[float, float]:
    return (
        span.after.timestamp() if span.after else -FOREVER_S,
        span.before.timestamp() if span.before else FOREVER_S,
    )


def passages_during(session: Session, site_id: int, from_s: float, to_s: float) -> list[Passage]:
    return _described(session, passage_store.at_site(site_id), passage_store.during(from_s, to_s))


def passages_of_vessel(session: Session, mmsi: int) -> list[Passage]:
    return _described(session, passage_store.of_vessels([mmsi]))


def passages_in_clip(session: Session, clip_id: int) -> list[Passage]:
    if (clip := find_clip(session, clip_id)).start_s is None:
        return []
    # Stored times are rounded to the second.
    span_s = clip.start_s - 1, clip.start_s + clip.duration_s + 1
    nearby = passages_during(session, clip.recording.site_id, *span_s)
    return [each for each in nearby if clip_id in each.clip_ids]


def passages_in_rows(table: ClipTable, rows: Sequence[int], contacts: Mask | None) -> list[Passage]:
    """Those of the chosen contacts in these clips, in the order in which the clips bring them."""
    places: dict[tuple[int, int], int] = {}
    for row in rows:
        for mmsi in mmsis_in_row(table, row, contacts):
            places[table.ids.item(row), mmsi] = len(places)
    vessels = passage_store.of_vessels(list({mmsi for _, mmsi in places}))
    placed = []
    for passage in _described(table.session, vessels):
        own = ((clip_id, passage.mmsi) for clip_id in passage.clip_ids)
        if found := [places[contact] for contact in own if contact in places]:
            placed.append((min(found), passage))
    return [passage for _, passage in sorted(placed, key=itemgetter(0))]


def mmsis_in_row(table: ClipTable, row: int, contacts: Mask | None) -> list[int]:
    """A clip's vessels, nearest first. `contacts` chooses among the table's, and None takes all."""
    first, end = table.contact_rows.searchsorted([row, row + 1]).tolist()
    vessels = table.contact_vessels
    chosen = (at for at in range(first, end) if contacts is None or contacts[at])
    return [vessels.values[vessels.codes[at]].mmsi for at in chosen]


def list_disagreements(session: Session, limit: int | None = None) -> list[Disagreement]:
    rows = passage_store.load_passages(
        session, passage_store.DISAGREES, limit=limit, with_levels=True
    )
    return [Disagreement.model_validate(_fields(row)) for row in rows]


def _described(
    session: Session, *clauses: Clause, limit: int | None = None, offset: int = 0
) -> list[Passage]:
    rows = passage_store.load_passages(
        session, *clauses, limit=limit, offset=offset, with_levels=True
    )
    return [Passage.model_validate(_fields(row)) for row in rows]


def _fields(row: dict[str, Any]) -> dict[str, Any]:
    row["passage_id"], row["clips"] = row["id"], len(row["clip_ids"])
    if row["usable"] is None:
        del row["usable"], row["reasons"], row["source_bands_db"], row["excess_bands_db"]
    row["label"] = label_of(row["type"])
    for name in ("start", "closest", "end"):
        row[name] = datetime.fromtimestamp(row[f"{name}_s"], UTC)
    return row
