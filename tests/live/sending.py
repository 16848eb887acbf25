"""Store events by hand, and run a sender on them."""

import threading
import time
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime

from sqlalchemy import event, select
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from hullsong.db.destination_store import ensure_destination
from hullsong.db.event_store import add_event
from hullsong.db.tables import DeliveryRow, EventRow, SiteRow
from hullsong.live.sending import Sender, Timing
from hullsong.records.live import AlertMessage

QUICK = Timing(first_pause_s=0.01, longest_pause_s=0.04, database_pause_s=0.02, grace_s=30)


def add_site(store, name="Haro"):
    store.make_folder()
    with store.create().writing() as session:
        session.add(site := SiteRow(name=name, near_km=2, clear_km=4, ignore_moored=True))
    return site.id


def store_events(store, event_ids, *urls, text="Orcas <b>near</b> Ærø"):
    with store.database.writing() as session:
        site_id = session.scalar(select(SiteRow.id))
        destination_ids = [ensure_destination(session, url) for url in urls]
        for event_id in event_ids:
            message = AlertMessage(
                alert="orca", event_id=event_id, site="Haro", start=datetime.now(UTC), hit=None,
                link="http://127.0.0.1:7860/?tab=live", kind="match", late=False, text=text,
            )  # fmt: skip
            row = EventRow(
                event_id=event_id, name="orca", kind="match", site_id=site_id, start_s=0, end_s=30,
                created_s=time.time(), message=message.model_dump_json(),
            )  # fmt: skip
            add_event(session, row, destination_ids)


def deliveries(store):
    with store.database.reading() as session:
        order = DeliveryRow.event_id, DeliveryRow.destination_id
        return session.scalars(select(DeliveryRow).order_by(*order)).all()


@contextmanager
def sending(store, log=lambda line: None, **timing):
    stop = threading.Event()
    sender = Sender(store, stop, log, replace(QUICK, **timing))
    thread = threading.Thread(target=sender.run, daemon=True)
    thread.start()
    try:
        yield sender
    finally:
        stop.set()
        thread.join(60)
    assert not thread.is_alive()


@contextmanager
def full_disk():
    """Yields a list of the writes that were refused."""
    refused = []

    def refuse(*_):
        refused.append(time.time())
        raise OperationalError("COMMIT", None, OSError("database or disk is full"))

    event.listen(Session, "before_commit", refuse)
    try:
        yield refused
    finally:
        event.remove(Session, "before_commit", refuse)
