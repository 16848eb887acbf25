"""What a watcher leaves in the database, for tests that run none."""

import time

from hullsong.db import feed_store
from hullsong.db.event_store import add_event
from hullsong.db.site_store import ensure_site
from hullsong.db.tables import EventRow
from hullsong.records.live import AlertMessage
from hullsong.records.results import to_time


def report(archive, *feeds, at_s=None):
    """Each feed is a site, a kind, an address, and perhaps the values of its other columns."""
    archive._store.make_folder()
    with archive._store.create().writing() as session:
        reports = []
        for site, kind, address, *values in feeds:
            key = session, ensure_site(session, site).id, kind, address
            feed = feed_store.find_feed(*key) or feed_store.add_feed(*key, {})
            reports.append({"id": feed.id, "reported_s": at_s or time.time(), **dict(*values)})
        feed_store.report_on_feeds(session, reports)


def fire(archive, site, alert, *, at_s, text="", kind="fault", end_s=None, to=()):
    event_id = f"{alert}-{kind}-{at_s}"
    shown = {"hit": None, "link": "", "late": False, "text": text, "start": to_time(at_s)}
    message = AlertMessage(alert=alert, event_id=event_id, site=site, kind=kind, **shown)
    with archive._store.create().writing() as session:
        row = EventRow(event_id=event_id, name=alert, kind=kind, message=message.model_dump_json())
        row.site_id = ensure_site(session, site).id
        row.start_s, row.end_s, row.created_s = at_s, end_s, at_s
        add_event(session, row, to)
