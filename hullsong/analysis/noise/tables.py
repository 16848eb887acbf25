"""The tables that go beside a report as CSV."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from hullsong.ais.reading import DAY_S
from hullsong.analysis.noise.contents import Contents
from hullsong.analysis.noise.fleet import class_of
from hullsong.analysis.noise.tally import MAIN_PERCENTS, MAIN_SERIES, PERCENTS
from hullsong.analysis.noise.wording import SOURCE_UNIT
from hullsong.index.noise.soundscape import HOUR_S
from hullsong.records.comparison import Difference
from hullsong.records.report import ClassLevels, Effort, LevelStatistics, ShipLevels
from hullsong.records.results import to_time

Row = dict[str, Any]
_SPECTRUM_PERCENTS = (1, 5, 50, 95, 99)


@dataclass(frozen=True)
class Table:
    """Every row also says its site, and whether it is simulated."""

    name: str
    about: str
    own_columns: list[str]
    rows: Callable[[Contents], Iterable[Row]]

    @property
    def columns(self) -> list[str]:
        return ["site", "simulated", *self.own_columns]


def _statistics(levels: LevelStatistics, prefix: str = "") -> Row:
    percentiles = {f"{prefix}p{name}_db": db for name, db in levels.percentiles_db.items()}
    return {f"{prefix}leq_db": levels.leq_db, **percentiles}


def _prefix(name: str) -> str:
    return "broadband_" if name == "broadband" else f"band_{name}_hz_"


def _main_statistics(levels: dict[str, LevelStatistics]) -> Row:
    return {
        k: v for name, own in levels.items() for k, v in _statistics(own, _prefix(name)).items()
    }


def _levels(contents: Contents) -> Iterator[Row]:
    for name, levels in contents.report.levels.items():
        yield {"band": name, "effort_s": levels.effort_s, **_statistics(levels)}


def _slots(slot_s: int, contents: Contents) -> Iterator[Row]:
    for start_s, effort in contents.survey.efforts(slot_s).items():
        row = {"start": to_time(start_s), **dict(effort)}
        if slot := contents.survey.sums.slots[slot_s].get(start_s):
            row |= _main_statistics(slot.levels) | {"peak_db": slot.highest_peak_db}
            row["with_vessel_s"] = slot.ships.with_vessel_s if slot.ships.with_ais_s else None
            row["dominated_s"] = slot.ships.dominated_s if slot.ships.judged_s else None
        yield row


def _hours_of_day(contents: Contents) -> Iterator[Row]:
    for hour, tally in sorted(contents.survey.sums.by_hour_of_day.items()):
        if levels := tally.levels(MAIN_SERIES, MAIN_PERCENTS):
            effort_s = levels["broadband"].effort_s
            yield {"hour_utc": hour, "effort_s": effort_s, **_main_statistics(levels)}


def _spectrum(contents: Contents) -> Iterator[Row]:
    spectra, unit = contents.survey.sums.spectra, contents.survey.density_unit
    columns = {"frequency_hz": spectra.centres_hz, "mean_db": spectra.mean_db()}
    columns |= {f"p{percent}_db": spectra.percentile_db(percent) for percent in _SPECTRUM_PERCENTS}
    for values in zip(*(each.round(2).tolist() for each in columns.values()), strict=True):
        yield dict(zip(columns, values, strict=True)) | {"level_unit": unit}


def _passages(contents: Contents) -> Iterator[Row]:
    for each in contents.passages:
        yield dict(each) | {"ship_class": class_of(each), "level_unit": SOURCE_UNIT}


def _classes(contents: Contents) -> Iterator[Row]:
    for each in contents.report.source_levels.by_class if contents.report.source_levels else ():
        yield dict(each) | {"level_unit": SOURCE_UNIT}


def _ships(contents: Contents) -> Iterator[Row]:
    return (dict(each) | {"level_unit": SOURCE_UNIT} for each in contents.ships)


def _hidden(contents: Contents) -> Iterable[Row]:
    return map(dict, hidden.vessels if (hidden := contents.report.hidden_vessels) else ())


def _presence(contents: Contents) -> Iterator[Row]:
    for presence in contents.report.presence:
        rating = dict(presence) | {"detector": presence.name}
        for name in ("precision", "recall"):
            low, high = getattr(presence, f"{name}_interval") or (None, None)
            rating |= {f"{name}_low": low, f"{name}_high": high}
        yield from (rating | dict(row) for row in presence.rows)


def _difference(change: Difference | None, stem: str, unit: str) -> Row:
    ends = (change.value, change.low, change.high) if change else (None, None, None)
    return dict(zip(_difference_columns(stem, unit), ends, strict=True))


def _difference_columns(stem: str, unit: str) -> list[str]:
    return [f"{stem}{end}_{unit}" for end in ("", "_low", "_high")]


def _level_changes(contents: Contents) -> Iterator[Row]:
    if not (comparison := contents.report.comparison):
        return
    for band, changes in comparison.level_changes.items():
        own, other = _statistics(contents.report.levels[band]), _statistics(comparison.levels[band])
        by_name = {"leq": changes.leq_db} | {f"p{k}": v for k, v in changes.percentiles_db.items()}
        for name, change in by_name.items():
            levels = {"level_db": own[f"{name}_db"], "other_level_db": other[f"{name}_db"]}
            yield {"band": band, "statistic": name, **levels, **_difference(change, "change", "db")}


def _ship_changes(contents: Contents) -> Iterator[Row]:
    for each in contents.report.comparison.ship_changes if contents.report.comparison else ():
        speed = _difference(each.speed_kn, "speed_change", "kn")
        speed |= _difference(each.usable_speed_kn, "usable_speed_change", "kn")
        yield dict(each) | speed | _difference(each.source_level_db, "source_level_change", "db")


_MAIN = [
    f"{_prefix(name)}{statistic}_db"
    for name in MAIN_SERIES
    for statistic in ("leq", *(f"p{percent}" for percent in MAIN_PERCENTS))
]
_SLOT = ["start", *Effort.model_fields, "with_vessel_s", "dominated_s", *_MAIN, "peak_db"]
_PASSAGE = (
    "passage_id mmsi name ship_class length_m closest closest_km speed_kn usable reasons "
    "source_level_db radiated_noise_level_db excess_db blade_rate_hz clip_id level_unit"
)
_HIDDEN = "start peak end level_db level_unit excess_db vessel_probability clip_id"
_PRESENCE = (
    "detector version start effort_s present_s detections threshold validated precision "
    "precision_low precision_high recall recall_low recall_high"
)
_SHIP_CHANGES = [
    *"ship_class paired vessels other_vessels passages other_passages too_few".split(),
    *_difference_columns("speed_change", "kn"),
    *_difference_columns("usable_speed_change", "kn"),
    *_difference_columns("source_level_change", "db"),
]
_LEVELS = ["band", "effort_s", "leq_db", *(f"p{percent}_db" for percent in PERCENTS), "level_unit"]
_SPECTRUM = ["frequency_hz", "mean_db", *(f"p{p}_db" for p in _SPECTRUM_PERCENTS), "level_unit"]
_CHANGES = ["band", "statistic", "level_db", "other_level_db", *_difference_columns("change", "db")]
_SHIP = [*dict.fromkeys(["mmsi", "name", *ShipLevels.model_fields]), "level_unit"]
TABLES = (
    Table("levels", "Percentiles and Leq in every band", _LEVELS, _levels),
    Table("spectrum", "Percentiles of the minute spectra", _SPECTRUM, _spectrum),
    Table("days", "Effort and levels by day", [*_SLOT, "level_unit"], partial(_slots, DAY_S)),
    Table("hours", "Effort and levels by hour", [*_SLOT, "level_unit"], partial(_slots, HOUR_S)),
    Table(
        "hours_of_day",
        "Levels by hour of the day",
        ["hour_utc", "effort_s", *_MAIN, "level_unit"],
        _hours_of_day,
    ),
    Table("passages", "Every passage, usable or not", _PASSAGE.split(), _passages),
    Table("classes", "Source levels by class", [*ClassLevels.model_fields, "level_unit"], _classes),
    Table("ships", "Every measured ship, loudest first", _SHIP, _ships),
    Table("hidden_vessels", "Vessels absent from AIS", _HIDDEN.split(), _hidden),
    Table("presence", "Presence, with error rates", _PRESENCE.split(), _presence),
    Table("level_changes", "Changes in received level", [*_CHANGES, "level_unit"], _level_changes),
    Table("ship_changes", "Changes in speed and source level", _SHIP_CHANGES, _ship_changes),
)
