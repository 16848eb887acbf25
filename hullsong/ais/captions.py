"""Describe AIS contacts in a sentence, which search shows and the text encoder learns from."""

from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from typing import Protocol

from hullsong.errors import HullsongError
from hullsong.taxonomy.vessels import NO_SHIP, TYPES

CAPTION_FIELDS = ("type", "location", "speed", "time")
# The months are spelled here because the locale would translate them.
MONTHS = (
    "January February March April May June July August September October November December"
).split()
_POINTS = "north north-east east south-east south south-west west north-west".split()


class Sighting(Protocol):
    @property
    def type(self) -> str | None: ...
    @property
    def speed_kn(self) -> float | None: ...
    @property
    def range_km(self) -> float | None: ...
    @property
    def bearing_deg(self) -> float | None: ...


def check_caption_fields(fields: Iterable[str]) -> tuple[str, ...]:
    fields = tuple(fields)
    if unknown := set(fields) - set(CAPTION_FIELDS):
        raise HullsongError(
            f"{min(unknown)!r} is not a caption field: choose from {', '.join(CAPTION_FIELDS)}."
        )
    return fields


def caption(
    vessels: Sequence[Sighting],
    site: str,
    start: datetime | None,
    fields: Collection[str] = CAPTION_FIELDS,
) -> str:
    """For example: A tanker at 12 knots, 1.4 km north of Haro, on 3 March 2024 at 14:05 UTC."""
    text = "; ".join(_vessel(vessel, fields) for vessel in vessels) or NO_SHIP
    if "location" in fields and not vessels:
        text += f" near {site}"
    elif "location" in fields and vessels[-1].bearing_deg is not None:
        text += f" of {site}"
    if "time" in fields and start:
        text += f", on {start.day} {MONTHS[start.month - 1]} {start.year} at {start:%H:%M} UTC"
    return f"{text[0].upper()}{text[1:]}."


def _vessel(vessel: Sighting, fields: Collection[str]) -> str:
    text = _with_article(TYPES[vessel.type].noun if vessel.type and "type" in fields else "vessel")
    if "speed" in fields and vessel.speed_kn is not None:
        knots = round(vessel.speed_kn)
        text += " at 1 knot" if knots == 1 else f" at {knots} knots"
    if "location" in fields and vessel.range_km is not None:
        text += f", {place_in_words(vessel.range_km, vessel.bearing_deg)}"
    return text


def _with_article(noun: str) -> str:
    return f"{'an' if noun[0] in 'aeiou' else 'a'} {noun}"


def place_in_words(range_km: float, bearing_deg: float | None) -> str:
    distance = f"{round(range_km * 100) * 10} m" if range_km < 0.995 else f"{range_km:.1f} km"
    way = "away" if bearing_deg is None else _POINTS[round(bearing_deg / 45) % len(_POINTS)]
    return f"{distance} {way}"
