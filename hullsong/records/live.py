"""Alerts, the events that they send, and how a watched site stands."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel

from hullsong.records.results import Hit

EventKind = Literal["match", "fault", "recovery"]


class Destination(BaseModel):
    """`name` shows the address without anything that may be secret."""

    destination_id: int
    name: str


class AlertMessage(BaseModel):
    """The JSON that is posted to a webhook. A repeat has the same `event_id`.

    A built-in alert's `kind` is "fault" or "recovery". `late` says that the audio arrived while no
    watcher ran, or that the event was found long after its audio arrived.
    """

    alert: str
    event_id: str
    site: str
    start: datetime
    hit: Hit | None
    link: str
    kind: EventKind
    late: bool
    text: str


class Delivery(BaseModel):
    """`error` says why the last attempt failed."""

    destination: Destination
    attempts: int
    delivered: datetime | None
    error: str | None


class Event(AlertMessage):
    """A message with what has become of it. `end` is None while a fault lasts."""

    end: datetime | None
    created: datetime
    deliveries: list[Delivery]
    verdict: Literal["confirmed", "rejected"] | None
