"""The part of the Python API that saves alerts, previews them, and lists their events."""

import time
from collections.abc import Sequence
from datetime import datetime

from hullsong.checked import check_text
from hullsong.db import Session, alert_store, destination_store, event_store
from hullsong.db.arrival_store import Stage
from hullsong.db.tables import LARGEST_ID, AlertRow
from hullsong.errors import HullsongError, NotFoundError
from hullsong.index.noise.update import update_noise
from hullsong.index.query import Vocabulary
from hullsong.index.search.hints import detector_hints
from hullsong.index.search.vocabulary import vocabulary_of
from hullsong.index.store import Store
from hullsong.live.addresses import shown_destination
from hullsong.live.alerts.events import describe_events, judge_event, list_destinations
from hullsong.live.alerts.hints import alert_hints, problem_of, time_hints
from hullsong.live.alerts.preview import empty_preview, preview_rule
from hullsong.live.alerts.rule import Rule, read_rule, stored_rule
from hullsong.live.sending import check_destination
from hullsong.names import name_key, similar_names
from hullsong.records.alerts import Alert, AlertPreview
from hullsong.records.conditions import Conditions
from hullsong.records.limits import MAX_NAME_CHARACTERS, check_count
from hullsong.records.live import Destination, Event
from hullsong.records.results import to_time
from hullsong.upkeep.batches import find_site

_MOST_DESTINATIONS, _MOST_EVENTS = 20, 10_000


class Alerts:
    """An archive's alerts, as `Archive.alerts`. They fire only while a watcher runs."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def add(
        self,
        name: str,
        query: str,
        *,
        to: str | int | Sequence[str | int],
        site: str | None = None,
        min_probability: float | None = None,
        quiet_minutes: float | None = None,
    ) -> Alert:
        """Save a sentence as an alert. Only audio that arrives from now on can fire it.

        `to` has URLs, or the ids of destinations that are already allowed. A described sound fires
        from `min_probability`, 0.5 by default, and a detector from that or else its threshold.
        Matches with pauses of at most `quiet_minutes`, 5 by default, are one event.
        """
        name, targets = _checked_name(name), _checked_targets(to)
        rule = self._read(query, site, min_probability, quiet_minutes)
        if not self._store.exists:
            _check_allowed(targets, {})
            self._store.make_folder()
        with self._store.create().writing() as session:
            if any(row.key == name_key(name) for row in alert_store.load_alerts(session)):
                raise HullsongError(
                    f"There is already an alert called {name}: remove it, or choose another name."
                )
            row = AlertRow(
                key=name_key(name),
                name=name,
                query=" ".join("".join(c if c.isprintable() else " " for c in query).split()),
                rule=rule.stored(),
                destination_ids=_destination_ids(session, targets),
                created_s=time.time(),
            )
            alert_store.add_alert(session, row)
        with self._store.database.reading() as session:
            return self._describe(session, row)

    def preview(
        self,
        query: str,
        *,
        site: str | None = None,
        min_probability: float | None = None,
        quiet_minutes: float | None = None,
        after: datetime | str | None = None,
        before: datetime | str | None = None,
    ) -> AlertPreview:
        """Count the events that this alert would have given on the archive. Nothing is saved."""
        span = Conditions.checked(after=after, before=before)
        if span.after and span.before and span.before <= span.after:
            raise HullsongError("The period ends before it starts: swap its two times.")
        rule = self._read(query, site, min_probability, quiet_minutes)
        if not self._store.exists:
            return empty_preview(rule.reading(query, list(time_hints(rule.conditions))))
        if Stage.NOISE in rule.stages:
            update_noise(self._store.database)
        with self._store.database.reading() as session:
            table = self._store.clip_tables.current(session)
            hints = alert_hints(self._store, session, rule)
            reading = rule.reading(query, [*hints, *detector_hints(table, rule.conditions)])
            return preview_rule(self._store, table, rule, reading, span)

    def all(self) -> list[Alert]:
        """In order of name."""
        if not self._store.exists:
            return []
        with self._store.database.reading() as session:
            return [self._describe(session, row) for row in alert_store.load_alerts(session)]

    def remove(self, name: str) -> None:
        """Its events are kept, and its destinations stay allowed."""
        check_text(name=name)
        with self._store.database.writing() as session:
            rows = {row.key: row for row in alert_store.load_alerts(session)}
            if name_key(name) not in rows:
                similar = " or ".join(similar_names(name, [row.name for row in rows.values()]))
                remedy = f"did you mean {similar}?" if similar else "take a name from the list."
                raise NotFoundError(f"There is no alert {name[:80]!r}: {remedy}")
            alert_store.delete_alert(session, rows[name_key(name)])

    def destinations(self) -> list[Destination]:
        """Those that are allowed, whether or not an alert uses them."""
        if not self._store.exists:
            return []
        with self._store.database.reading() as session:
            return list(list_destinations(session).values())

    def withdraw(self, destination: str | int) -> None:
        """Stop allowing a destination, by its URL or its id. What waits for it is dropped."""
        with self._store.database.writing() as session:
            urls = destination_store.load_destinations(session)
            typed = destination.strip() if isinstance(destination, str) else destination
            if not (ids := [id_ for id_, url in urls.items() if typed in (id_, url)]):
                shown = shown_destination(typed) if isinstance(typed, str) else typed
                raise NotFoundError(f"There is no destination {shown}: take its id from the list.")
            rows = alert_store.load_alerts(session)
            if users := [row.name for row in rows if ids[0] in row.destination_ids]:
                raise HullsongError(
                    f"That destination is in use: first remove {' and '.join(users)}."
                )
            destination_store.delete_destination(session, ids[0])

    def events(
        self,
        *,
        site: str | None = None,
        alert: str | None = None,
        limit: int = 50,
        offset: int = 0,
    ) -> list[Event]:
        """Newest first, with those of built-in alerts and of alerts that were removed."""
        check_text(site=site, alert=alert)
        if not (1 <= limit <= _MOST_EVENTS and 0 <= offset <= LARGEST_ID):
            raise HullsongError(
                f"Ask for between 1 and {_MOST_EVENTS:,} events, from an offset of 0 or more."
            )
        if not self._store.exists:
            return []
        with self._store.database.reading() as session:
            site_id = None if site is None else find_site(session, site).id
            rows = event_store.newest_events(session, site_id, alert, limit, offset)
            return describe_events(session, rows)

    def judge(self, event_id: str, confirmed: bool, *, reviewer: str | None = None) -> Event:
        """Store a review that has what the alert asked for present in its clip, or absent.

        It takes the place of any earlier verdict on the event.
        """
        check_text(event_id=event_id, reviewer=reviewer)
        with self._store.writing() as session:
            return judge_event(session, event_id, confirmed, reviewer)

    def _read(
        self,
        query: str,
        site: str | None,
        min_probability: float | None,
        quiet_minutes: float | None,
    ) -> Rule:
        vocabulary = Vocabulary()
        if self._store.exists:
            with self._store.database.reading() as session:
                vocabulary = vocabulary_of(session)
        return read_rule(query, vocabulary, site, min_probability, quiet_minutes)

    def _describe(self, session: Session, row: AlertRow) -> Alert:
        rule, destinations = stored_rule(row.rule), list_destinations(session)
        fields = {
            "name": row.name,
            "destinations": [destinations[id_] for id_ in row.destination_ids],
            "created": to_time(row.created_s),
            "problem": problem_of(self._store, session, rule),
        }
        reading = rule.reading(row.query, alert_hints(self._store, session, rule))
        return Alert.model_validate(vars(reading) | fields)


def _checked_name(typed: str) -> str:
    check_text(name=typed)
    name = " ".join(typed.split())
    if not (0 < len(name) <= MAX_NAME_CHARACTERS and name.isprintable()):
        raise HullsongError(
            f"{typed[:80]!r} will not do for an alert's name: give from 1 to "
            f"{MAX_NAME_CHARACTERS} printable characters."
        )
    return name


def _checked_targets(to: str | int | Sequence[str | int]) -> list[str | int]:
    given = [to] if isinstance(to, str | int) else list(to)
    if not given:
        raise HullsongError("The alert has nowhere to go: give it a destination.")
    check_count(given, _MOST_DESTINATIONS, "destinations", "leave some out")
    targets = [each.strip() if isinstance(each, str) else each for each in given]
    for each in targets:
        if isinstance(each, str):
            check_destination(each)
    return targets


def _check_allowed(targets: Sequence[str | int], allowed: dict[int, str]) -> None:
    for each in targets:
        if not isinstance(each, str) and each not in allowed:
            raise NotFoundError(f"There is no destination {each}: choose one that is allowed.")


def _destination_ids(session: Session, targets: Sequence[str | int]) -> list[int]:
    _check_allowed(targets, destination_store.load_destinations(session))
    ids = (
        destination_store.ensure_destination(session, each) if isinstance(each, str) else each
        for each in targets
    )
    return list(dict.fromkeys(ids))
