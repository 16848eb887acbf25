"""Saved alerts, and how often one would have fired."""

from datetime import datetime

from pydantic import BaseModel

from hullsong.records.conditions import Conditions
from hullsong.records.live import Destination, Event


class AlertReading(BaseModel):
    """How a sentence is read as an alert. `understood` puts `conditions` and `sound` in words.

    `min_probability` is None unless a sound is described, or it replaces a detector's threshold.
    With `per_vessel`, each vessel has events of its own. `warnings` tell of words that were left
    out, and of what can never fire.
    """

    query: str
    understood: list[str]
    conditions: Conditions
    sound: str
    min_probability: float | None
    quiet_minutes: float
    per_vessel: bool
    warnings: list[str]


class Alert(AlertReading):
    """`problem` says why it cannot be checked at present."""

    name: str
    destinations: list[Destination]
    created: datetime
    problem: str | None


class PreviewEvent(BaseModel):
    """`clip_id` is its best clip. Audio with no time has no `start` or `end`."""

    site: str
    start: datetime | None
    end: datetime | None
    clip_id: int
    clips: int
    mmsi: int | None
    vessel: str | None
    match_probability: float | None
    simulated: bool


class AlertPreview(AlertReading):
    """The events that the archive's audio would have given. `latest` has a few, newest first.

    `per_day` is for each 24 hours of effort. It leaves out audio with no time, and is None if
    there is no other.
    """

    count: int
    effort_s: float
    per_day: float | None
    simulated: bool
    latest: list[PreviewEvent]


class SavedAlert(Alert):
    preview: AlertPreview | None


class AlertList(BaseModel):
    alerts: list[Alert]
    destinations: list[Destination]


class EventList(BaseModel):
    events: list[Event]
