"""How the watcher and its sites stand now."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel

from hullsong.records.live import EventKind
from hullsong.records.results import VesselInRange

AisState = Literal["heard", "silent", "none"]


class FeedStatus(BaseModel):
    """`address` has no password. `waiting_s` is the age of its oldest file that is still unread."""

    kind: Literal["audio", "ais"]
    address: str
    last_arrival: datetime | None
    waiting_s: float | None
    problem: str | None


class OpenFault(BaseModel):
    """A built-in alert that has fired, and has not recovered."""

    alert: str
    event_id: str
    start: datetime
    text: str


class RecentClip(BaseModel):
    clip_id: int
    start: datetime | None
    duration_s: float
    rate_hz: int
    flags: list[str] | None


class NearbyVessel(VesselInRange):
    """Where a vessel was at its latest report, which is `age_s` old."""

    age_s: float


class LiveSite(BaseModel):
    """`lag_s` is now less the end of the newest clip. It is negative if a clock runs ahead.

    `clips` holds the last ten minutes of its audio, in order of time. `vessels` lists those within
    `radius_km`, nearest first. It is null unless `ais` is "heard", as nothing is then known.
    `audio_age_s` counts from the last arrival of audio, and `ais_age_s` from the newest report.
    """

    site: str
    feeds: list[FeedStatus]
    lag_s: float | None
    waiting_s: float | None
    audio_age_s: float | None
    faults: list[OpenFault]
    clips: list[RecentClip]
    ais: AisState
    ais_age_s: float | None
    radius_km: float
    vessels: list[NearbyVessel] | None


class EventCount(BaseModel):
    alert: str
    site: str
    kind: EventKind
    events: int


class LiveStatus(BaseModel):
    """While no watcher runs, `sites` lists every site that one has followed.

    `reported` is when the watcher last gave a sign of life. It is null after a clean stop.
    `event_counts` is null unless it was asked for.
    """

    now: datetime
    watching: bool = False
    reported: datetime | None = None
    sites: list[LiveSite] = []
    deliveries_waiting: int = 0
    event_counts: list[EventCount] | None = None
