"""Vessels and their dated particulars, to and from the database."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from sqlalchemy import String, cast, func, insert, or_, select, update
from sqlalchemy.orm import Session

from hullsong.ais.particulars import Statement, VesselHistory, merge_statements
from hullsong.ais.reading import DAY_S, PARTICULAR_FIELDS
from hullsong.ais.tracks import MAX_GAP_S
from hullsong.audio.clips import MAX_CLIP_S
from hullsong.db import Clause
from hullsong.db.ais_store import Span, day_of, hand_over, load_track, mark_for_join
from hullsong.db.expressions import among
from hullsong.db.snapshot import once_a_snapshot
from hullsong.db.tables import ParticularsRow, SiteRow, TrackRow, VesselNameRow, VesselRow
from hullsong.taxonomy.vessels import Vessel

# A vessel's earlier particulars are looked for first in so many days.
_RECENT_DAYS = 2
# What a vessel is taken to be at one time bears on the noise for this long around it.
_BEARING_S = 3600
_MOST_DAYS_LOOKED_INTO, _MOST_NAMES_ASKED_FOR = 2, 500
_JOINED_NAMES = select(func.count(), func.aggregate_strings(VesselNameRow.name, "\n"))


def add_vessels(session: Session, mmsis: Collection[int], simulated: bool) -> None:
    """Also adds the names that the new ones gave before they came near."""
    if new := sorted(set(mmsis) - _known_among(session, mmsis)):
        session.execute(insert(VesselRow).values(simulated=simulated), [{"mmsi": m} for m in new])
        at_any_site = ParticularsRow.site_id.in_(select(SiteRow.id))
        add_names(session, _names(_load_statements(session, new, at_any_site).values()))


def add_names(session: Session, names: Iterable[str]) -> None:
    if wanted := set(names):
        known = select(VesselNameRow.name)
        if len(wanted) <= _MOST_NAMES_ASKED_FOR:
            known = known.where(VesselNameRow.name.in_(wanted))
        if new := sorted(wanted.difference(session.scalars(known))):
            session.execute(insert(VesselNameRow), [{"name": name} for name in new])


@once_a_snapshot
def vessel_names(session: Session) -> Sequence[str]:
    """Every sentence needs them, and one text is read much sooner than thousands of rows."""
    count, joined = session.connection().execute(_JOINED_NAMES).one()
    if len(names := (joined or "").split("\n")) == count:
        return names
    return session.connection().scalars(select(VesselNameRow.name)).all()


def mmsis_by_imo(session: Session, only: list[int] | None = None) -> dict[int, list[int]]:
    """Map each IMO number to the MMSIs under which its vessel came near a site, in order.

    Unless `only` names some MMSIs, this reads every day's particulars, so call it only when a
    number is to be looked up.
    """
    rows = select(ParticularsRow.mmsi, ParticularsRow.statements).where(
        ParticularsRow.mmsi.in_(select(VesselRow.mmsi)),
        cast(ParticularsRow.statements, String).contains('"imo"'),
    )
    if only is not None:
        at_any_site = ParticularsRow.site_id.in_(select(SiteRow.id))  # It leads the index.
        rows = rows.where(at_any_site, among(ParticularsRow.mmsi, only))
    mmsis = defaultdict(set)
    for mmsi, said in session.connection().execute(rows):
        for field, value, *_ in said:
            if field == "imo":
                mmsis[int(value)].add(mmsi)
    return {imo: sorted(own) for imo, own in sorted(mmsis.items())}


def store_particulars(
    session: Session,
    site_id: int,
    statements: Mapping[tuple[int, int], list[Statement]],
    track_days: Mapping[int, Collection[int]],
) -> list[Span]:
    """Merge statements, keyed by MMSI and day. Marks and returns the spans that they change.

    `track_days` has the days of each track that is about to be stored with them.
    """
    # An empty row keeps a vessel's undated particulars off a day that is imported only now.
    undated = _undated(session, track_days)
    old_days = _track_days(session, site_id, undated)
    given: dict[tuple[int, int], list[Statement]] = {
        (mmsi, day): []
        for mmsi in undated
        for day in set(track_days[mmsi]).difference(old_days[mmsi])
    } | dict(statements)
    if not given:
        return []
    known, since_day = _known_among(session, {m for m, _ in given}), min(day for _, day in given)
    before = load_histories(session, site_id, known, since_day)
    _merge(session, site_id, given)
    add_names(session, _names(said for (mmsi, _), said in given.items() if mmsi in known))
    by_day: dict[int, Span] = {}
    for mmsi, history in load_histories(session, site_id, known, since_day).items():
        for day, (from_s, to_s) in _changes(session, site_id, mmsi, before[mmsi], history):
            first_s, last_s = by_day.get(day, (from_s, to_s))
            by_day[day] = min(from_s, first_s), max(to_s, last_s)
    mark_for_join(session, site_id, spans := sorted(by_day.values()))
    return spans


def _changes(
    session: Session, site_id: int, mmsi: int, older: VesselHistory, newer: VesselHistory
) -> Iterator[tuple[int, Span]]:
    """Yield each day on which the vessel's contacts may differ, with the span in which they may."""
    whole_days = newer.disputed_days ^ older.disputed_days
    if span_s := newer.changed_span(older):
        from_s, to_s = span_s[0] - _BEARING_S, span_s[1] + _BEARING_S
        tracked = _track_days(session, site_id, [mmsi])[mmsi]
        days = {day for day in tracked if day_of(from_s) <= day <= day_of(to_s)}
        if len(days) > _MOST_DAYS_LOOKED_INTO:
            whole_days |= days
        for day in days - whole_days:
            time_s = load_track(session, site_id, mmsi, day, day)[:, 0]
            if len(time_s := time_s[(from_s <= time_s) & (time_s <= to_s)]):
                yield (
                    day,
                    (float(time_s[0]) - MAX_GAP_S - MAX_CLIP_S, float(time_s[-1]) + MAX_GAP_S),
                )
    yield from ((day, (day * DAY_S - MAX_CLIP_S, (day + 1) * DAY_S)) for day in whole_days)


def _names(lists: Iterable[Iterable[Statement]]) -> Iterator[str]:
    return (str(each.value) for said in lists for each in said if each.field == "name")


def merge_particulars(session: Session, from_id: int, to_id: int) -> None:
    """Merge what vessels said at one site into another's. The caller marks that site's clips."""
    hand_over(session, ParticularsRow, from_id, to_id)
    rows = select(ParticularsRow.mmsi, ParticularsRow.day, ParticularsRow.statements)
    left = session.connection().execute(rows.filter_by(site_id=from_id))
    statements = {(mmsi, day): [Statement(*each) for each in said] for mmsi, day, said in left}
    _merge(session, to_id, statements)


def load_histories(
    session: Session, site_id: int, mmsis: Collection[int], since_day: int | None = None
) -> dict[int, VesselHistory]:
    """A vessel's undated particulars hold on the days that have its track but no others.

    With `since_day` much less is read, and a history is true only from the start of that day.
    """
    if since_day is None:
        statements = _load_statements(session, mmsis, ParticularsRow.site_id == site_id)
    else:
        statements = _load_statements_since(session, site_id, mmsis, since_day)
    if undated := _undated(session, mmsis):
        rows = select(ParticularsRow.mmsi, ParticularsRow.day).filter_by(site_id=site_id)
        dated = {
            (mmsi, day)
            for mmsi, day in session.execute(rows.where(among(ParticularsRow.mmsi, list(undated))))
        }
        for mmsi, days in _track_days(session, site_id, undated).items():
            statements[mmsi] += [
                Statement(field, value, True, day * DAY_S, (day + 1) * DAY_S - 1)
                for field in ("name", "type", "length_m")
                if (value := getattr(undated[mmsi], field))
                for day in days
                if (mmsi, day) not in dated
            ]
    return {mmsi: VesselHistory(mmsi, statements[mmsi], undated.get(mmsi)) for mmsi in mmsis}


def _undated(session: Session, mmsis: Collection[int]) -> dict[int, Vessel]:
    rows = session.scalars(select(VesselRow).where(among(VesselRow.mmsi, list(mmsis))))
    return {
        row.mmsi: Vessel(row.mmsi, row.name, row.type, row.length_m)
        for row in rows
        if row.name or row.type or row.length_m
    }


def _merge(
    session: Session, site_id: int, statements: Mapping[tuple[int, int], list[Statement]]
) -> None:
    rows = session.connection().execute(
        select(ParticularsRow.mmsi, ParticularsRow.day, ParticularsRow.statements)
        .filter_by(site_id=site_id)
        .where(among(ParticularsRow.mmsi, list({mmsi for mmsi, _ in statements})))
        .where(among(ParticularsRow.day, list({day for _, day in statements})))
    )
    stored = {(mmsi, day): [Statement(*each) for each in said] for mmsi, day, said in rows}
    added, changed = [], []
    for (mmsi, day), said in sorted(statements.items()):
        merged = merge_statements(stored.get((mmsi, day), ()), said)
        row = {"site_id": site_id, "mmsi": mmsi, "day": day, "statements": merged}
        if (mmsi, day) not in stored:
            added.append(row)
        elif merged != stored[mmsi, day]:
            changed.append(row)
    if added:
        session.execute(insert(ParticularsRow), added)
    if changed:
        session.execute(update(ParticularsRow), changed)


def _known_among(session: Session, mmsis: Collection[int]) -> set[int]:
    return set(session.scalars(select(VesselRow.mmsi).where(among(VesselRow.mmsi, list(mmsis)))))


def recent_statements(
    session: Session, site_id: int, mmsis: Collection[int], first_day: int
) -> defaultdict[int, list[Statement]]:
    at_site = ParticularsRow.site_id == site_id
    return _load_statements(session, mmsis, at_site, ParticularsRow.day >= first_day)


def _load_statements(
    session: Session, mmsis: Collection[int], *clauses: Clause
) -> defaultdict[int, list[Statement]]:
    statements: defaultdict[int, list[Statement]] = defaultdict(list)
    rows = select(ParticularsRow.mmsi, ParticularsRow.statements).where(*clauses)
    for mmsi, said in session.connection().execute(
        rows.where(among(ParticularsRow.mmsi, list(mmsis)))
    ):
        statements[mmsi] += [Statement(*each) for each in said]
    return statements


def _load_statements_since(
    session: Session, site_id: int, mmsis: Collection[int], day: int
) -> defaultdict[int, list[Statement]]:
    """Once a field has been given near the site, what was said of it on earlier days is history."""
    at_site, is_recent = ParticularsRow.site_id == site_id, ParticularsRow.day >= day - _RECENT_DAYS
    statements = _load_statements(session, mmsis, at_site, is_recent)
    lacking = defaultdict(list)
    for mmsi in mmsis:
        settled = {s.field for s in statements[mmsi] if s.is_near and s.last_s < day * DAY_S}
        lacking[tuple(field for field in PARTICULAR_FIELDS if field not in settled)].append(mmsi)
    for fields, own in lacking.items():
        if fields:
            text = cast(ParticularsRow.statements, String)
            gives_any = or_(*(text.contains(f'"{field}"') for field in fields))
            for mmsi, said in _load_statements(
                session, own, at_site, ~is_recent, gives_any
            ).items():
                statements[mmsi] += [each for each in said if each.field in fields]
    return statements


def _track_days(
    session: Session, site_id: int, mmsis: Collection[int]
) -> defaultdict[int, list[int]]:
    days = defaultdict(list)
    is_theirs = (TrackRow.site_id + 0 == site_id) & among(TrackRow.mmsi, list(mmsis))
    for mmsi, day in session.execute(select(TrackRow.mmsi, TrackRow.day).where(is_theirs)):
        days[mmsi].append(day)
    return days
