"""Check the clips that have arrived against the saved alerts, and store the events."""

import logging
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from hullsong.db import Session, alert_store, arrival_store, detector_store, event_store
from hullsong.db.arrival_store import Stage
from hullsong.db.clip_store import Rows
from hullsong.db.tables import AlertRow, DetectorRow, EventRow
from hullsong.errors import HullsongError, NotFoundError
from hullsong.index.derived.clip_table import ClipTable, SmallTable
from hullsong.index.ingest.detecting import update_on_clips
from hullsong.index.store import Store
from hullsong.live.alerts.events import review_words
from hullsong.live.alerts.matches import find_matches
from hullsong.live.alerts.messages import describe_spell, message_for
from hullsong.live.alerts.rule import Rule, stored_rule
from hullsong.live.alerts.settling import clips_of_unexplained, settled_arrivals
from hullsong.live.alerts.spells import Spell, find_spells, longest_pause_s
from hullsong.names import name_key
from hullsong.records.live import AlertMessage

# An event that is found longer than this after its audio arrived is late.
LATE_AFTER_S = 60.0


@dataclass(frozen=True)
class _Due:
    """An alert, and the arrivals that are to be checked against it, by clip id."""

    alert: AlertRow
    rule: Rule
    arrivals: dict[int, Any]


@dataclass(frozen=True)
class _Found:
    """A spell that is part of a stored event has no message."""

    due: _Due
    spell: Spell
    message: AlertMessage | None = None
    review_words: list[str] | None = None


def highest_stage(store: Store) -> Stage:
    """Detectors are run at Stage.AUDIO even if there is no alert."""
    with store.database.reading() as session:
        rules = [stored_rule(row.rule) for row in alert_store.load_alerts(session)]
    return max((stage for rule in rules for stage in rule.stages), default=Stage.AUDIO)


def check_arrivals(
    store: Store, site_id: int, stage: Stage, arrived_by_s: float, page_url: str
) -> list[AlertMessage]:
    """Raise the site's arrivals to the stage, in one transaction with their events.

    Returns the messages of the new events.
    """
    with store.backend.in_use():  # SQLite then keeps its connection between the steps.
        return _check(store, site_id, stage, arrived_by_s, page_url)


def _check(
    store: Store, site_id: int, stage: Stage, arrived_by_s: float, page_url: str
) -> list[AlertMessage]:
    with store.database.reading() as session:
        if not (arrivals := arrival_store.load_unchecked(session, site_id, stage, arrived_by_s)):
            return []
        alerts = alert_store.load_alerts(session)
        detectors = detector_store.latest_versions(session)
    if detectors:
        arrivals = _with_cut_clips(store, arrivals)
        _run_detectors(store, site_id, detectors, arrivals, _due(alerts, arrivals, stage))
    arrivals, found = _find(store, site_id, alerts, arrivals, stage, page_url)
    if not arrivals:
        return []
    with store.database.writing() as session:
        messages = _store(session, site_id, found) if found else []
        arrival_store.raise_stage(session, arrivals, stage)
    return messages


def _due(alerts: Sequence[AlertRow], arrivals: Rows, stage: Stage) -> list[_Due]:
    due = []
    for alert in alerts:
        rule, saved_s = stored_rule(alert.rule), alert.created_s
        reached = max((each for each in rule.stages if each <= stage), default=Stage.NEW)
        own = {a.clip_id: a for a in arrivals if a.stage < reached and a.arrived_s >= saved_s}
        if own:
            due.append(_Due(alert, rule, own))
    return due


def _with_cut_clips(store: Store, arrivals: Rows) -> Rows:
    """Add the clips that ended a growing file when they were read, to be read and checked again.

    A detector listens a little beyond a clip, for a call that its end cuts in two.
    """
    if not (new_ids := [each.clip_id for each in arrivals if each.stage == Stage.NEW]):
        return arrivals
    with store.database.reading() as session:
        if not (cut_ids := arrival_store.read_before_file_grew(session, new_ids)):
            return arrivals
    with store.database.writing() as session:
        again = arrival_store.start_again(session, cut_ids)
    return [*again, *(each for each in arrivals if each.clip_id not in cut_ids)]


def _run_detectors(
    store: Store, site_id: int, rows: Sequence[DetectorRow], arrivals: Rows, due: Sequence[_Due]
) -> None:
    """Each is run on the new clips, and on those that alerts ask it of, as it may be retaught."""
    new_ids = {each.clip_id for each in arrivals if each.stage == Stage.NEW}
    for row in rows:
        asking = (each for each in due if row.key in map(name_key, each.rule.detectors))
        clip_ids = sorted(new_ids.union(*(each.arrivals for each in asking)))
        with suppress(NotFoundError):  # Another process has just removed it.
            if clip_ids and (warning := update_on_clips(store, row.name, site_id, clip_ids)):
                _warn_once(warning)


def _find(
    store: Store,
    site_id: int,
    alerts: Sequence[AlertRow],
    arrivals: Rows,
    stage: Stage,
    page_url: str,
) -> tuple[Rows, list[_Found]]:
    """Return the arrivals that were checked. An alert that cannot be checked is passed over."""
    if not (due := _due(alerts, arrivals, stage)):
        return arrivals, []
    clip_ids, found = [], []
    with store.database.reading() as session:
        if stage == Stage.NOISE and any(stage in each.rule.stages for each in due):
            arrivals = settled_arrivals(session, site_id, arrivals, time.time())
            due = _due(alerts, arrivals, stage)
            if any(each.rule.conditions.without_ais for each in due):
                clip_ids = clips_of_unexplained(session, site_id, arrivals)
        clip_ids += [clip_id for each in due for clip_id in each.arrivals]
        table = SmallTable(session, site_id, sorted(set(clip_ids)))
        for each in due if len(table) else ():
            try:
                found += _find_for(store, table, site_id, each, page_url)
            except HullsongError as error:
                _warn_once(f"The alert {each.alert.name} cannot be checked. {error}")
    return arrivals, found


def _find_for(
    store: Store, table: ClipTable, site_id: int, due: _Due, page_url: str
) -> list[_Found]:
    arrivals = [due.arrivals.get(clip_id) for clip_id in table.ids.tolist()]
    start_s = np.array([each.start_s if each else np.nan for each in arrivals])
    matches = find_matches(store, table, due.rule, ~np.isnan(start_s))
    spells, found = find_spells(matches, start_s, np.zeros(len(table), int)), []
    in_order = [spells[nth] for nth in np.argsort(spells.start_s, kind="stable")]
    events = _events_near(table.session, site_id, due, in_order)
    for spell in in_order:
        if event := _event_of(events, due.rule, spell):
            if spell.start_s < event.start_s or spell.end_s > (event.end_s or 0):
                found.append(_Found(due, spell))
            continue
        first = due.arrivals[table.ids.item(spell.rows[0])]
        is_late = first.is_late or time.time() - first.arrived_s > LATE_AFTER_S
        seen = describe_spell(matches, spell)
        message = message_for(due.alert.name, due.rule, seen, spell.start_s, is_late, page_url)
        found.append(_Found(due, spell, message, review_words(due.rule, seen)))
    return found


def _events_near(
    session: Session, site_id: int, due: _Due, spells: Sequence[Spell]
) -> Sequence[EventRow]:
    if not spells:
        return []
    from_s = min(each.start_s for each in spells) - longest_pause_s(due.rule)
    to_s = max(each.end_s for each in spells) + longest_pause_s(due.rule)
    return event_store.events_during(session, site_id, due.alert.id, from_s, to_s)


def _event_of(events: Sequence[EventRow], rule: Rule, spell: Spell) -> EventRow | None:
    """The event that the spell belongs to. If it bridges two, that is the later."""
    from_s, to_s = spell.start_s - longest_pause_s(rule), spell.end_s + longest_pause_s(rule)
    near = (e for e in events if e.start_s <= to_s and (e.end_s or 0) >= from_s)
    return max((e for e in near if e.mmsi == spell.mmsi), key=lambda e: e.start_s, default=None)


def _store(session: Session, site_id: int, found: Sequence[_Found]) -> list[AlertMessage]:
    """Alerts and events are read again, as another process may have changed them."""
    alerts, messages = {row.id: row for row in alert_store.load_alerts(session)}, []
    for each in (each for each in found if each.due.alert.id in alerts):
        spell, near = each.spell, _events_near(session, site_id, each.due, [each.spell])
        if event := _event_of(near, each.due.rule, spell):
            event.start_s = min(event.start_s, spell.start_s)
            event.end_s = max(event.end_s or 0, spell.end_s)
        elif each.message:
            row = _new_event(site_id, each, each.message)
            event_store.add_event(session, row, alerts[each.due.alert.id].destination_ids)
            messages.append(each.message)
    return messages


def _new_event(site_id: int, found: _Found, message: AlertMessage) -> EventRow:
    return EventRow(
        event_id=message.event_id,
        alert_id=found.due.alert.id,
        name=message.alert,
        kind=message.kind,
        site_id=site_id,
        mmsi=found.spell.mmsi,
        start_s=found.spell.start_s,
        end_s=found.spell.end_s,
        clip_id=message.hit.clip_id if message.hit else None,
        created_s=time.time(),
        message=message.model_dump_json(),
        review_words=found.review_words,
    )


@lru_cache(maxsize=256)
def _warn_once(words: str) -> None:
    logging.getLogger(__name__).warning(words)
