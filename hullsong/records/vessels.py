"""One vessel, as its passages show it. Levels are in dB re 1 µPa m."""

from datetime import datetime

from pydantic import BaseModel

from hullsong.records.results import Passage


class VesselBand(BaseModel):
    """Medians over the usable `passages` that have a value in one decidecade band.

    `source_level_db` is as measured, at each passage's own speed and source depth. The rest are for
    a source 6 m deep at the vessel's median speed, and are None if its class gives no level.
    """

    passages: int
    source_level_db: float
    class_db: float | None = None
    at_6_m_db: float | None = None
    lowest_at_6_m_db: float | None = None
    highest_at_6_m_db: float | None = None


class SpeedTrend(BaseModel):
    """Source level against speed. Slopes are in dB for each tenfold speed.

    The expected line gives `level_db` at `speed_kn`. The fitted `slope_db` has a 95% interval, and
    is None if the passages are too few, or too alike in speed.
    """

    speed_kn: float
    level_db: float
    expected_slope_db: float
    slope_db: float | None = None
    slope_low_db: float | None = None
    slope_high_db: float | None = None


class VesselProfile(BaseModel):
    """The particulars are the latest known, and `passages` come newest first.

    The medians, the `spectrum` and the `speed_trend` are of the usable passages at every site.
    `reasons` counts why the others are not usable.
    """

    mmsi: int
    name: str | None
    other_names: list[str]
    type: str | None
    length_m: float | None
    ship_class: str
    simulated: bool
    sites: list[str]
    first: datetime
    last: datetime
    passage_count: int
    usable_count: int
    reasons: dict[str, int]
    speed_kn: float | None
    source_level_db: float | None
    radiated_noise_level_db: float | None
    excess_db: float | None
    # By the names of the bands in hertz, from the lowest.
    spectrum: dict[str, VesselBand]
    speed_trend: SpeedTrend | None
    passages: list[Passage]
