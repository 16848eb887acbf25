"""Routes for the watcher's sites, alerts and events. None of them takes an address."""

from fastapi import APIRouter, Request, Response

from hullsong.archive import Archive
from hullsong.records.live_status import LiveStatus
from hullsong.records.times import Moment
from hullsong.webui.api.files import media


def add_routes(router: APIRouter, archive: Archive) -> None:
    @router.get("/live")
    def live(count_events: bool = False) -> LiveStatus:
        """Whether a watcher runs, and each of its sites' feeds, lag, faults, clips and vessels."""
        return archive.live(count_events=count_events)

    @router.get("/live/spectrogram", response_class=Response)
    def recent_spectrogram(request: Request, site: str, before: Moment | None = None) -> Response:
        """A PNG picture of a site's last ten minutes, in which gaps are transparent."""
        return media(request, archive.recent_spectrogram(site, before=before), "image/png")
