"""Store the start or the end of a fault as an event, with its deliveries."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from uuid import uuid4

from hullsong.db import Session, clip_store, fault_store
from hullsong.db.destination_store import ensure_destination
from hullsong.db.event_store import add_event
from hullsong.db.tables import EventRow
from hullsong.live.links import clip_link, live_link
from hullsong.records.live import AlertMessage, EventKind
from hullsong.records.watching import WatchSettings


@dataclass(frozen=True)
class Change:
    """A fault has begun or ended. `words` follow the site's name in the message."""

    site_id: int
    name: str
    kind: EventKind
    at_s: float
    words: str
    clip_id: int | None = None


def store_change(
    session: Session, change: Change, settings: WatchSettings, now_s: float
) -> AlertMessage | None:
    """None if the site has gone, or if a commit that seemed to fail has stored the change."""
    site = fault_store.site_name(session, change.site_id)
    faults = [f for f in fault_store.open_faults(session, change.site_id) if f.name == change.name]
    if site is None or bool(faults) == (change.kind == "fault"):
        return None
    wanted = clip_store.with_ids([change.clip_id] if change.clip_id else [])
    clip = next(iter(clip_store.load_places(session, wanted)), None)
    start_s = change.at_s if clip is None or clip.start_s is None else clip.start_s
    for fault in faults:
        fault.end_s = max(fault.start_s, start_s)
    message = AlertMessage(
        alert=change.name,
        event_id=str(uuid4()),
        site=site,
        start=datetime.fromtimestamp(start_s, UTC),
        hit=None,
        link=clip_link(settings.page_url, clip.id) if clip else live_link(settings.page_url),
        kind=change.kind,
        late=False,
        text=f"{site}: {change.words}",
    )
    event = EventRow(
        event_id=message.event_id,
        name=change.name,
        kind=change.kind,
        site_id=change.site_id,
        start_s=start_s,
        end_s=None if change.kind == "fault" else start_s,
        clip_id=clip.id if clip else None,
        created_s=now_s,
        message=message.model_dump_json(),
    )
    add_event(session, event, _destination_ids(session, settings))
    return message


def _destination_ids(session: Session, settings: WatchSettings) -> Iterable[int]:
    named = [ensure_destination(session, url.strip()) for url in settings.health_to]
    return named or fault_store.destinations_of_alerts(session)
