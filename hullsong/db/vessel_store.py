"""Vessels and their dated particulars, to and from the database."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from sqlalchemy import String, cast, insert, select, update
from sqlalchemy.orm import Session

from hullsong.ais.particulars import Statement, VesselHistory, merge_statements
from hullsong.ais.reading import DAY_S
from hullsong.audio.clips import MAX_CLIP_S
from hullsong.db.ais_store import Span, day_of, hand_over
from hullsong.db.expressions import among
from hullsong.db.outdated_store import mark_span
from hullsong.db.site_store import revise_ais
from hullsong.db.tables import ParticularsRow, SiteRow, TrackRow, VesselNameRow, VesselRow
from hullsong.taxonomy.vessels import Vessel


def add_vessels(session: Session, mmsis: Collection[int], simulated: bool) -> None:
    known = _known_among(session, mmsis)
    if new := [{"mmsi": mmsi} for mmsi in sorted(mmsis) if mmsi not in known]:
        session.execute(insert(VesselRow).values(simulated=simulated), new)


def add_names(session: Session, names: Iterable[str]) -> None:
    if new := sorted(set(names).difference(vessel_names(session))):
        session.execute(insert(VesselNameRow), [{"name": name} for name in new])


def vessel_names(session: Session) -> Sequence[str]:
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
    """Merge statements, keyed by MMSI and day, and mark the days whose contacts they change.

    `track_days` has the days of each track that is about to be stored with them.
    """
    known = _known_among(session, {mmsi for mmsi, _ in statements}.union(track_days))
    before = load_histories(session, site_id, known)
    old_days = _track_days(session, site_id, known)
    # An empty row keeps a vessel's undated particulars off a day that is imported only now.
    new_days: dict[tuple[int, int], list[Statement]] = {
        (mmsi, day): []
        for mmsi in _undated(session, track_days)
        for day in set(track_days[mmsi]).difference(old_days[mmsi])
    }
    _merge(session, site_id, new_days | dict(statements))
    stated = _load_statements(session, site_id, known)
    add_names(session, (str(s.value) for own in stated.values() for s in own if s.field == "name"))
    changed_days: set[int] = set()
    for mmsi, history in load_histories(session, site_id, known).items():
        if span_s := history.changed_span(before[mmsi]):
            first, last = map(day_of, span_s)
            changed_days.update(day for day in old_days[mmsi] if first <= day <= last)
        changed_days |= history.disputed_days ^ before[mmsi].disputed_days
    spans = [(day * DAY_S - MAX_CLIP_S, (day + 1.0) * DAY_S) for day in sorted(changed_days)]
    for span in spans:
        mark_span(session, site_id, *span, needs_join=True)
    revise_ais(session, site_id)
    return spans


def merge_particulars(session: Session, from_id: int, to_id: int) -> None:
    """Merge what vessels said at one site into another's. The caller marks that site's clips."""
    hand_over(session, ParticularsRow, from_id, to_id)
    rows = select(ParticularsRow.mmsi, ParticularsRow.day, ParticularsRow.statements)
    left = session.connection().execute(rows.filter_by(site_id=from_id))
    statements = {(mmsi, day): [Statement(*each) for each in said] for mmsi, day, said in left}
    _merge(session, to_id, statements)


def load_histories(
    session: Session, site_id: int, mmsis: Collection[int]
) -> dict[int, VesselHistory]:
    """A vessel's undated particulars hold on the days that have its track but no others."""
    statements, undated = _load_statements(session, site_id, mmsis), _undated(session, mmsis)
    if undated:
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


def _load_statements(
    session: Session, site_id: int, mmsis: Collection[int]
) -> defaultdict[int, list[Statement]]:
    statements: defaultdict[int, list[Statement]] = defaultdict(list)
    for mmsi, said in session.connection().execute(
        select(ParticularsRow.mmsi, ParticularsRow.statements)
        .filter_by(site_id=site_id)
        .where(among(ParticularsRow.mmsi, list(mmsis)))
    ):
        statements[mmsi] += [Statement(*each) for each in said]
    return statements


def _track_days(
    session: Session, site_id: int, mmsis: Collection[int]
) -> defaultdict[int, list[int]]:
    days = defaultdict(list)
    is_theirs = (TrackRow.site_id + 0 == site_id) & among(TrackRow.mmsi, list(mmsis))
    for mmsi, day in session.execute(select(TrackRow.mmsi, TrackRow.day).where(is_theirs)):
        days[mmsi].append(day)
    return days
