"""Read a period's soundscapes once, and keep all that the report needs of them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Literal

from hullsong.ais.reading import DAY_S
from hullsong.analysis.noise.effort import EffortLog
from hullsong.analysis.noise.periods import Period
from hullsong.analysis.noise.spectra import SpectrumSums
from hullsong.analysis.noise.tally import MAIN_PERCENTS, MAIN_SERIES, ShipSeconds, Tally
from hullsong.analysis.noise.wording import UNITS
from hullsong.db import Session
from hullsong.index.noise.soundscape import (
    BROADBAND,
    HOUR_S,
    PEAK,
    Soundscape,
    load_soundscapes,
)
from hullsong.progress import OnProgress, Progress
from hullsong.records.report import Effort, LevelStatistics, Peaks

# A period no longer than this is shown hour by hour, and a longer one day by day.
_LONGEST_BY_HOUR_S = 3 * DAY_S


@dataclass(frozen=True, slots=True)
class Slot:
    """One hour or one day."""

    levels: dict[str, LevelStatistics]
    highest_peak_db: float | None
    ships: ShipSeconds

    @classmethod
    def of(cls, tally: Tally, background_db: float | None) -> "Slot":
        levels = tally.levels(MAIN_SERIES, MAIN_PERCENTS)
        return cls(levels, tally.highest_peak_db, tally.ship_seconds(background_db))


class Sums:
    """All that was measured in one unit. `slots` are by their length, and then by their start."""

    def __init__(self, period: Period, keeps_days: bool) -> None:
        self.total = Tally()
        self.slots: dict[int, dict[int, Slot]] = {HOUR_S: {}, DAY_S: {}}
        self.by_hour_of_day: dict[int, Tally] = defaultdict(Tally)
        self.spectra = SpectrumSums(*period.recorded_s)
        # Whole days take much memory, and only a comparison resamples them.
        self.days: list[Tally] = []
        self._keeps_days = keeps_days

    def add_day(self, start_s: int, soundscapes: Sequence[Soundscape]) -> None:
        by_hour = groupby(soundscapes, lambda each: int(each.start_s // HOUR_S))
        hours = {number: Tally.of(own) for number, own in by_hour}
        if not (day := Tally.of(hours.values())).count(BROADBAND):
            return
        background_db = day.background_db
        self.total += day
        self.slots[DAY_S][start_s] = Slot.of(day, background_db)
        self.days += [day] if self._keeps_days else []
        for number, hour in hours.items():
            self.slots[HOUR_S][number * HOUR_S] = Slot.of(hour, background_db)
            self.by_hour_of_day[number % 24] += hour
        for each in soundscapes:
            self.spectra.add(each)

    def ship_seconds(self) -> ShipSeconds:
        days = [ShipSeconds(0, 0, 0, 0, 0, 0), *(day.ships for day in self.slots[DAY_S].values())]
        return ShipSeconds(*map(sum, zip(*days, strict=True)))

    def peaks(self) -> Peaks | None:
        if not (statistics := self.total.statistics(PEAK, (50, 95, 99))):
            return None
        hours = self.slots[HOUR_S].items()
        max_db, hour_s = max((h.highest_peak_db, s) for s, h in hours if h.levels)
        return Peaks.model_validate(
            {"max_db": max_db, "max_hour": hour_s, "percentiles_db": statistics.percentiles_db}
        )


@dataclass(frozen=True)
class Survey:
    period: Period
    is_calibrated: bool
    sums: Sums
    log: EffortLog

    @property
    def level_unit(self) -> str:
        return UNITS[self.is_calibrated]

    @property
    def density_unit(self) -> str:
        return f"{self.level_unit}²/Hz"

    @property
    def slot_s(self) -> int:
        first_s, end_s = self.period.recorded_s
        return HOUR_S if end_s - first_s <= _LONGEST_BY_HOUR_S else DAY_S

    @property
    def slot_name(self) -> Literal["hour", "day"]:
        return "hour" if self.slot_s == HOUR_S else "day"

    @property
    def has_ais(self) -> bool:
        return any(each.ais_kept_km is not None for each in self.period.deployments)

    def effort(self) -> Effort:
        with_ais_s = self.sums.ship_seconds().with_ais_s if self.has_ais else None
        return self.log.effort(self.period.from_s, self.period.to_s, self.is_calibrated, with_ais_s)

    def efforts(self, slot_s: int) -> dict[int, Effort]:
        """By the start of each hour or day that has any audio."""
        slots, efforts = self.sums.slots[slot_s], {}
        for start_s in self.log.starts_s(slot_s):
            span_s = max(start_s, self.period.from_s), min(start_s + slot_s, self.period.to_s)
            with_ais_s = slots[start_s].ships.with_ais_s if start_s in slots else 0
            efforts[start_s] = self.log.effort(
                *span_s, self.is_calibrated, with_ais_s if self.has_ais else None
            )
        return efforts


def survey_period(
    session: Session,
    period: Period,
    on_progress: OnProgress,
    keeps_days: bool,
    is_calibrated: bool | None,
) -> Survey:
    """Unless `is_calibrated` chooses, it keeps the levels of the unit that has more effort."""
    sums = {unit: Sums(period, keeps_days) for unit in (True, False)}
    log, (first_s, end_s) = EffortLog(), period.recorded_s
    # Whole hours are stored, so an open end is rounded outwards.
    from_s = max(period.reach_s[0], first_s // HOUR_S * HOUR_S)
    to_s = min(period.reach_s[1], -(-end_s // HOUR_S) * HOUR_S)
    soundscapes = load_soundscapes(session, period.site, from_s, to_s)
    for day, of_day in groupby(soundscapes, lambda each: int(each.start_s // DAY_S)):
        on_progress(Progress("Reading levels", day - first_s // DAY_S, (end_s - first_s) / DAY_S))
        log.add(hours := list(of_day))
        for unit, own in sums.items():
            own.add_day(day * DAY_S, [each for each in hours if each.is_calibrated == unit])
    log.add_unmeasured(session, period)
    if is_calibrated is None:
        has_sensitivity = any(each.sensitivity for each in period.deployments)
        ahead_s = sums[True].total.count(BROADBAND) - sums[False].total.count(BROADBAND)
        is_calibrated = ahead_s > 0 if ahead_s else has_sensitivity
    return Survey(period, is_calibrated, sums[is_calibrated], log)
