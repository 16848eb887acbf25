"""The noise report of one site and period. Whatever is unknown is None."""

from datetime import datetime

from pydantic import BaseModel

from hullsong.records.comparison import ClassChange, Difference
from hullsong.records.detectors import Presence
from hullsong.records.hidden import HiddenVessels


class ReportPeriod(BaseModel):
    """From `start` until just before `end`."""

    start: datetime
    end: datetime


class LevelStatistics(BaseModel):
    """Of the 1 s levels of `effort_s` seconds. 95% of them are below `percentiles_db["95"]`."""

    leq_db: float
    percentiles_db: dict[str, float]
    effort_s: int


class Effort(BaseModel):
    """The six amounts after `period_s` add up to it.

    `unmeasured_s` was indexed by an older version, without 1 s levels. `other_unit_s` is usable,
    but not in the report's unit. `with_ais_s` is the part of `usable_s` in which AIS was received.
    """

    period_s: int
    usable_s: int
    silent_s: int
    clipped_s: int
    unmeasured_s: int
    other_unit_s: int
    missing_s: int
    with_ais_s: int | None


class Peaks(BaseModel):
    """Each second's zero-to-peak level. The highest fell in the hour that starts at `max_hour`."""

    max_db: float
    max_hour: datetime
    percentiles_db: dict[str, float]


class TrafficSummary(BaseModel):
    """Passages come within `near_km`. A vessel is about while it is under way within `clear_km`.

    The shares are of usable time with AIS. Ships dominate while a vessel is about and the level
    from 40 Hz to 1 kHz is 6 dB or more above that day's 10th percentile. To judge that rule,
    `loud_without_vessel_share` is the share of time with no vessel about that is as loud.
    """

    near_km: float
    clear_km: float
    passages: int
    vessels: int
    passages_by_class: dict[str, int]
    vessel_share: float | None
    dominated_share: float | None
    loud_without_vessel_share: float | None
    median_with_vessel_db: float | None
    median_without_vessel_db: float | None


class SourceStatistics(BaseModel):
    """Medians of usable passages. Levels are in dB re 1 µPa m."""

    ship_class: str
    passages: int
    speed_kn: float
    source_level_db: float
    lowest_source_level_db: float
    highest_source_level_db: float
    radiated_noise_level_db: float | None
    excess_db: float | None


class ClassLevels(SourceStatistics):
    vessels: int


class ShipLevels(SourceStatistics):
    """`loudest` is the closest approach of its loudest passage, which is heard in `clip_id`."""

    mmsi: int
    name: str | None
    length_m: float | None
    loudest: datetime
    clip_id: int


class SourceLevels(BaseModel):
    """`reasons` counts the unusable passages, each of which may have several."""

    usable_passages: int
    unusable_passages: int
    reasons: dict[str, int]
    by_class: list[ClassLevels]


class LevelChanges(BaseModel):
    leq_db: Difference
    percentiles_db: dict[str, Difference]


class Comparison(BaseModel):
    """The other period, and each change: the report's period minus that one.

    `days` and `other_days` count those with usable audio. With too few, no level has an interval.
    """

    period: ReportPeriod
    effort: Effort
    levels: dict[str, LevelStatistics]
    traffic: TrafficSummary | None
    days: int
    other_days: int
    too_few_days: bool
    level_changes: dict[str, LevelChanges]
    ship_changes: list[ClassChange]


class NoiseReport(BaseModel):
    """`levels` has "broadband", and each decidecade band by its name in hertz, such as "63".

    Unless it is `calibrated`, received levels are relative. `left_out` says, by the name of a
    field, why it is empty and how to fill it. `files` are those written, with the HTML first.
    """

    site: str
    period: ReportPeriod
    level_unit: str
    calibrated: bool
    simulated: bool
    findings: list[str] = []
    effort: Effort
    levels: dict[str, LevelStatistics]
    peaks: Peaks | None
    traffic: TrafficSummary | None
    source_levels: SourceLevels | None
    loudest_ships: list[ShipLevels]
    hidden_vessels: HiddenVessels | None
    presence: list[Presence] = []
    comparison: Comparison | None = None
    left_out: dict[str, str] = {}
    files: list[str] = []
    warnings: list[str] = []
