"""The watcher's state as Prometheus metrics. They are read from the archive at each request."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from fastapi import Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from hullsong.archive import Archive
from hullsong.errors import HullsongError
from hullsong.records.live_status import LiveSite, LiveStatus

# A site whose value is unknown has no sample.
_OF_SITE: dict[str, tuple[str, Callable[[LiveSite], float | None]]] = {
    "lag_seconds": ("Now less the end of the newest clip.", lambda site: site.lag_s),
    "waiting_seconds": ("The age of the oldest unread file.", lambda site: site.waiting_s or 0),
    "audio_age_seconds": ("The time since audio last arrived.", lambda site: site.audio_age_s),
    "ais_age_seconds": ("The age of the newest AIS report.", lambda site: site.ais_age_s),
    "open_faults": ("Built-in alerts that have not recovered.", lambda site: len(site.faults)),
    "vessels_nearby": (
        "Vessels that AIS shows within the clear radius.",
        lambda site: None if site.vessels is None else len(site.vessels),
    ),
}


def metrics_response(archive: Archive) -> Response:
    """If the database does not answer, the scrape fails, which Prometheus records as `up` 0."""
    try:
        status = archive.live(count_events=True)
    except HullsongError as error:
        return Response(str(error).encode(errors="replace"), 503, media_type="text/plain")
    return Response(generate_latest(_Collector(status)), media_type=CONTENT_TYPE_PLAIN_0_0_4)


@dataclass(frozen=True)
class _Collector:
    status: LiveStatus

    def collect(self) -> Iterator[Metric]:
        status = self.status
        yield GaugeMetricFamily("hullsong_watcher_up", "1 while a watcher runs.", status.watching)
        yield from _site_gauges(status.sites)
        yield _feed_problems(status.sites)
        yield _events(status)
        yield GaugeMetricFamily(
            "hullsong_deliveries_waiting", "Messages not yet delivered.", status.deliveries_waiting
        )


def _site_gauges(sites: list[LiveSite]) -> Iterator[Metric]:
    for name, (meaning, value_of) in _OF_SITE.items():
        gauge = GaugeMetricFamily(f"hullsong_{name}", meaning, labels=["site"])
        for site in sites:
            if (value := value_of(site)) is not None:
                gauge.add_metric([site.site], value)
        yield gauge


def _feed_problems(sites: list[LiveSite]) -> Metric:
    """An address is no label, as two may look the same once their secrets are left out."""
    meaning = "Feeds that have a problem."
    gauge = GaugeMetricFamily("hullsong_feed_problems", meaning, labels=["site", "kind"])
    for site in sites:
        for kind in sorted({feed.kind for feed in site.feeds}):
            failing = [feed for feed in site.feeds if feed.kind == kind and feed.problem]
            gauge.add_metric([site.site, kind], len(failing))
    return gauge


def _events(status: LiveStatus) -> Metric:
    meaning = "Events that each alert has fired."
    counter = CounterMetricFamily("hullsong_events", meaning, labels=["alert", "site", "kind"])
    for each in status.event_counts or ():
        counter.add_metric([each.alert, each.site, each.kind], each.events)
    return counter
