"""Routes for the watcher's sites, alerts and events. None of them takes an address to call."""

from typing import Annotated

from fastapi import APIRouter, Depends, Request, Response
from pydantic import Field, StrictInt

from hullsong.archive import Archive
from hullsong.checked import Checked
from hullsong.records.alerts import Alert, AlertList, AlertPreview, EventList
from hullsong.records.live import Destination, Event
from hullsong.records.live_status import LiveStatus
from hullsong.records.times import Moment
from hullsong.webui.api.files import media
from hullsong.webui.api.turns import Turns


class NewAlert(Checked):
    name: str
    query: str
    # The archive would take any text here for a URL, and allow it.
    to: Annotated[list[StrictInt], Field(description="Ids from /destinations.")]
    site: str | None = None
    min_probability: float | None = None
    quiet_minutes: float | None = None


class EventVerdict(Checked):
    confirmed: bool
    reviewer: str


def add_routes(router: APIRouter, archive: Archive) -> None:
    _add_sites(router, archive)
    _add_alerts(router, archive)
    _add_events(router, archive)


def _add_sites(router: APIRouter, archive: Archive) -> None:
    @router.get("/live")
    def live(count_events: bool = False) -> LiveStatus:
        """Whether a watcher runs, and each of its sites' feeds, lag, faults, clips and vessels."""
        return archive.live(count_events=count_events)

    @router.get("/live/spectrogram", response_class=Response)
    def recent_spectrogram(request: Request, site: str, before: Moment | None = None) -> Response:
        """A PNG picture of a site's last ten minutes, in which gaps are transparent."""
        return media(request, archive.recent_spectrogram(site, before=before), "image/png")


def _add_alerts(router: APIRouter, archive: Archive) -> None:
    @router.get("/alerts")
    def list_alerts() -> AlertList:
        """The saved alerts, and the destinations that are allowed."""
        return AlertList(alerts=archive.alerts.all(), destinations=archive.alerts.destinations())

    @router.get("/alerts/preview", dependencies=[Depends(Turns().take, scope="function")])
    def preview_alert(
        query: str,
        site: str | None = None,
        min_probability: float | None = None,
        quiet_minutes: float | None = None,
        after: Moment | None = None,
        before: Moment | None = None,
    ) -> AlertPreview:
        """How often an alert would have fired on the archive. Nothing is saved."""
        return archive.alerts.preview(
            query,
            site=site,
            min_probability=min_probability,
            quiet_minutes=quiet_minutes,
            after=after,
            before=before,
        )

    @router.post("/alerts", status_code=201)
    def add_alert(alert: NewAlert) -> Alert:
        """Save an alert that goes to destinations which are already allowed."""
        return archive.alerts.add(**dict(alert))

    @router.delete("/alerts/{name:path}", status_code=204)
    def remove_alert(name: str) -> None:
        """Remove an alert. Its events are kept."""
        archive.alerts.remove(name)

    @router.get("/destinations")
    def destinations() -> list[Destination]:
        """Where alerts may be sent. Only the command line and Python can add one."""
        return archive.alerts.destinations()


def _add_events(router: APIRouter, archive: Archive) -> None:
    @router.get("/events")
    def events(
        site: str | None = None, alert: str | None = None, limit: int = 50, offset: int = 0
    ) -> EventList:
        """What the alerts have fired, newest first, with each delivery and verdict."""
        found = archive.alerts.events(site=site, alert=alert, limit=limit, offset=offset)
        return EventList(events=found)

    @router.post("/events/{event_id}/verdict")
    def judge_event(event_id: str, verdict: EventVerdict) -> Event:
        """Confirm or reject an event. That is stored as a review of its clip."""
        return archive.alerts.judge(event_id, verdict.confirmed, reviewer=verdict.reviewer)
