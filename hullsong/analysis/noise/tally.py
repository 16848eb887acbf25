"""The 1 s levels of any stretch of time, and the statistics that follow from them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from hullsong.acoustics.histograms import Histograms
from hullsong.ais.geodesy import Floats
from hullsong.audio.levels import band_name, band_number
from hullsong.index.clips.levels import BAND_COUNT
from hullsong.index.noise.soundscape import (
    BROADBAND,
    PEAK,
    SERIES_COUNT,
    SHIPPING,
    SHIPPING_WITH_AIS,
    SHIPPING_WITH_VESSEL,
    Soundscape,
)
from hullsong.records.report import LevelStatistics

PERCENTS = (1, 5, 10, 25, 50, 75, 90, 95, 99)
MAIN_PERCENTS = (5, 50, 95)
SERIES = {"broadband": BROADBAND, **{band_name(band): band for band in range(BAND_COUNT)}}
# European monitoring (MSFD descriptor 11) follows these two bands.
MAIN_SERIES = {"broadband": BROADBAND, "63": band_number(63), "125": band_number(125)}
BACKGROUND_PERCENT, DOMINANT_DB = 10, 6
# With less audio than this, a day's quietest seconds may all belong to one ship.
LEAST_FOR_BACKGROUND_S = 600


class ShipSeconds(NamedTuple):
    """Usable seconds with AIS. The last four are only of days that have a background level."""

    with_ais_s: int
    with_vessel_s: int
    judged_s: int
    judged_with_vessel_s: int
    dominated_s: int
    loud_without_vessel_s: int


@dataclass(frozen=True)
class Tally:
    """For each of a soundscape's series, the sum of its mean squares, and its distribution."""

    energy: Floats = field(default_factory=lambda: np.zeros(SERIES_COUNT))
    histograms: Histograms = field(
        default_factory=lambda: Histograms(0, np.zeros((SERIES_COUNT, 0), np.int32))
    )

    @classmethod
    def of(cls, parts: Iterable["Soundscape | Tally"]) -> "Tally":
        return sum((cls(each.energy, each.histograms) for each in parts), cls())

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(self.energy + other.energy, self.histograms + other.histograms)

    def count(self, series: int, least_db: float | None = None) -> int:
        counts = self.histograms.counts[series]
        first = 0 if least_db is None else self.histograms.levels_db.searchsorted(least_db)
        return int(counts[first:].sum())

    def percentiles_db(self, series: int, percents: Sequence[int]) -> Floats:
        own = Histograms(self.histograms.first_step, self.histograms.counts[series, None])
        return own.percentiles_db(percents)[0]

    def statistics(self, series: int, percents: Sequence[int]) -> LevelStatistics | None:
        if not (count := self.count(series)):
            return None
        percentiles_db = self.percentiles_db(series, percents).round(2).tolist()
        return LevelStatistics(
            leq_db=round(float(10 * np.log10(self.energy[series] / count)), 2),
            percentiles_db=dict(zip(map(str, percents), percentiles_db, strict=True)),
            effort_s=count,
        )

    def levels(
        self, series: dict[str, int] = SERIES, percents: Sequence[int] = PERCENTS
    ) -> dict[str, LevelStatistics]:
        """By name, for those of the series that the sample rate reaches."""
        found = ((name, self.statistics(number, percents)) for name, number in series.items())
        return {name: statistics for name, statistics in found if statistics}

    @property
    def highest_peak_db(self) -> float | None:
        steps = np.flatnonzero(self.histograms.counts[PEAK])
        return round(float(self.histograms.levels_db[steps[-1]]), 1) if len(steps) else None

    @property
    def background_db(self) -> float | None:
        """From 40 Hz to 1 kHz."""
        if self.count(SHIPPING) < LEAST_FOR_BACKGROUND_S:
            return None
        return float(self.percentiles_db(SHIPPING, [BACKGROUND_PERCENT])[0])

    def ship_seconds(self, background_db: float | None) -> ShipSeconds:
        with_ais_s, with_vessel_s = self.count(SHIPPING_WITH_AIS), self.count(SHIPPING_WITH_VESSEL)
        if background_db is None:
            return ShipSeconds(with_ais_s, with_vessel_s, 0, 0, 0, 0)
        dominated_s = self.count(SHIPPING_WITH_VESSEL, background_db + DOMINANT_DB)
        alone_s = self.count(SHIPPING_WITH_AIS, background_db + DOMINANT_DB) - dominated_s
        return ShipSeconds(
            with_ais_s, with_vessel_s, with_ais_s, with_vessel_s, dominated_s, alone_s
        )

    def medians_by_traffic_db(self) -> Floats:
        """From 40 Hz to 1 kHz, with a vessel about and with none. NaN where that never was."""
        with_ais, with_vessel = self.histograms.counts[[SHIPPING_WITH_AIS, SHIPPING_WITH_VESSEL]]
        counts = np.stack([with_vessel, with_ais - with_vessel])
        return Histograms(self.histograms.first_step, counts).percentiles_db([50])[:, 0]
