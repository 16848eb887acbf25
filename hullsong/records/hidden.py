"""Vessels that were heard and that AIS does not show."""

from datetime import datetime

from pydantic import BaseModel


class HiddenVessel(BaseModel):
    """A passage of sound that AIS does not explain, and that is taken for a vessel."""

    site: str
    start: datetime
    peak: datetime
    end: datetime
    # At its peak. The excess is over what the vessels in AIS and the background explain.
    level_db: float
    level_unit: str
    excess_db: float
    # The classifier's, in the clip of the peak.
    vessel_probability: float | None
    clip_id: int
    clip_ids: list[int]
    simulated: bool


class HiddenVessels(BaseModel):
    """`watched_s` had both usable audio and AIS.

    In `noticeable_s` of that time, the sea was quiet enough to notice a hidden vessel of the kind
    that `noticeable_for` describes.
    """

    vessels: list[HiddenVessel]
    watched_s: float
    noticeable_s: float
    noticeable_for: str
    warnings: list[str] = []
