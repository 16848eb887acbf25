"""Stored events as users see them, and what a person says of one."""

from collections import defaultdict
from collections.abc import Sequence

from hullsong.db import Session, event_store, review_store
from hullsong.db.destination_store import load_destinations
from hullsong.db.site_store import load_sites
from hullsong.db.tables import DeliveryRow, EventRow
from hullsong.errors import HullsongError, NotFoundError
from hullsong.index.clips import reviews
from hullsong.index.clips.facts import find_clip
from hullsong.live.addresses import shown_destination
from hullsong.live.alerts.messages import Sighting, class_heard
from hullsong.live.alerts.rule import Rule
from hullsong.records.live import AlertMessage, Delivery, Destination, Event
from hullsong.records.results import to_time
from hullsong.taxonomy.vessels import NO_SHIP

# A level or a time names no sound. These labels name none either, so they change no search.
REAL_LEVEL, REAL_EVENT = "real level", "real event"
_LONGEST_LABEL, _LOWEST_HZ = 100, 10.0


def list_destinations(session: Session) -> dict[int, Destination]:
    return {
        id_: Destination(destination_id=id_, name=shown_destination(url))
        for id_, url in load_destinations(session).items()
    }


def describe_events(session: Session, rows: Sequence[EventRow]) -> list[Event]:
    """`site` is the site's present name. The hit and the text are as they were sent."""
    sites, destinations = load_sites(session), list_destinations(session)
    verdicts, deliveries = event_store.standing_verdicts(session, rows), defaultdict(list)
    for each in event_store.deliveries_of(session, rows):
        deliveries[each.event_id].append(_delivery(each, destinations[each.destination_id]))

    def describe(row: EventRow) -> Event:
        is_present = verdicts.get(row.review_id or 0)
        fields = {
            "site": sites[row.site_id].name,
            "end": to_time(row.end_s),
            "created": to_time(row.created_s),
            "deliveries": deliveries[row.id],
            "verdict": {True: "confirmed", False: "rejected", None: None}[is_present],
        }
        return Event.model_validate(vars(AlertMessage.model_validate_json(row.message)) | fields)

    return list(map(describe, rows))


def _delivery(row: DeliveryRow, destination: Destination) -> Delivery:
    return Delivery(
        destination=destination,
        attempts=row.attempts,
        delivered=to_time(row.delivered_s),
        error=row.error,
    )


def review_words(rule: Rule, seen: Sighting) -> list[str]:
    """What a verdict on an event says is present or absent."""
    c = rule.conditions
    if rule.sound:
        # A review of "orca or humpback" would have both present.
        return [REAL_EVENT if " or " in rule.sound else rule.sound[:_LONGEST_LABEL]]
    if c.detected:
        return [seen.detector or c.detected[0]]
    if c.heard_as:
        return [REAL_EVENT if (name := class_heard(c, seen.hit)) == NO_SHIP else name]
    if rule.asked & {"min_level_db", "max_level_db"} or c.asks_passages:
        return [REAL_LEVEL]
    if c.without_ais:
        return ["vessel"]
    if rule.is_per_vessel and seen.vessel:
        return [seen.vessel.type or "vessel"]
    return [REAL_EVENT]


def judge_event(session: Session, event_id: str, confirmed: bool, reviewer: str | None) -> Event:
    """An earlier verdict on the event is undone."""
    if (row := event_store.load_event(session, event_id)) is None:
        raise NotFoundError(f"There is no event {event_id[:80]!r}: take an event_id from the list.")
    if not row.review_words:
        raise HullsongError("A built-in alert cannot be confirmed or rejected: choose another.")
    if row.clip_id is None:
        raise NotFoundError("The event's clip has left the archive, so it cannot be reviewed.")
    top_hz = find_clip(session, row.clip_id).recording.rate_hz / 2
    # A review with a band adds to what AIS says of the clip, and does not replace it.
    band_hz = (min(_LOWEST_HZ, top_hz / 2), top_hz) if confirmed else None
    note = f"An event of the alert {row.name}."
    new = reviews.NewReview(
        [row.clip_id], row.review_words, confirmed, reviewer, note, None, None, band_hz
    )
    if row.review_id is not None:
        review_store.undo_review(session, review_store.load_review(session, row.review_id))
    row.review_id = reviews.add_review(session, new).review_id
    return describe_events(session, [row])[0]
