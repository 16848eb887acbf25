"""The form that shows a search's conditions, and reads back what was changed in it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, get_args

from hullsong.ais.captions import MONTHS
from hullsong.archive import Archive
from hullsong.bcnn.prediction import TYPE_UNCERTAIN
from hullsong.records.conditions import ANY_TYPE, WEEKDAYS, Conditions, Daylight
from hullsong.taxonomy.groups import GROUPS
from hullsong.taxonomy.vessels import CLASSES, TYPES
from hullsong.webui.page import fields
from hullsong.webui.page.visit import Mistakes
from hullsong.webui.params import Params

_GROUPS = {
    "Vessel": {
        "types": "Vessel type", "names": "Name", "mmsi": "MMSI", "imo": "IMO",
        "min_vessels": "Vessels from", "max_vessels": "Vessels to",
        "min_speed_kn": "Speed from (kn)", "max_speed_kn": "Speed to (kn)",
        "min_range_km": "Range from (km)", "max_range_km": "Range to (km)",
        "min_length_m": "Length from (m)", "max_length_m": "Length to (m)",
        "from_course_deg": "Course from (°)", "to_course_deg": "Course to (°)",
        "from_bearing_deg": "Bearing from (°)", "to_bearing_deg": "Bearing to (°)",
        "alone": "One vessel alone",
    },
    "Source level": {
        "min_source_level_db": "Source level from (dB)",
        "max_source_level_db": "Source level to (dB)",
        "min_radiated_noise_level_db": "Radiated level from (dB)",
        "max_radiated_noise_level_db": "Radiated level to (dB)",
        "min_excess_db": "Above its class from (dB)", "max_excess_db": "Above its class to (dB)",
        "usable": "Usable passage",
    },
    "Place and time": {
        "sites": "Site", "after": "From (UTC)", "before": "Before (UTC)", "months": "Months",
        "weekdays": "Weekdays (UTC)", "daylight": "Daylight", "from_utc": "Daily from (UTC)",
        "to_utc": "Daily to (UTC)", "local_hours": "Local hours",
    },
    "Sound": {
        "min_level_db": "Level from (dB)", "max_level_db": "Level to (dB)",
        "band_hz": "In band (Hz)", "heard_as": "Heard as", "detected": "Detector",
        "min_vessel_probability": "Vessel probability from",
        "max_vessel_probability": "Vessel probability to",
        "min_uncertainty": "Uncertainty from", "max_uncertainty": "Uncertainty to",
        "needs_review": "Needs review", "reviewed": "Reviewed",
        "without_ais": "Heard without AIS", "disagrees": "Unlike its declared type",
    },
    "Not": {
        "not_types": "Not type", "not_names": "Not name", "not_mmsi": "Not MMSI",
        "not_imo": "Not IMO", "not_sites": "Not site", "not_daylight": "Not daylight",
        "not_heard_as": "Not heard as", "not_detected": "Not detector",
    },
}  # fmt: skip
_CHOICES: dict[str, dict[str, str]] = {
    "types": {name: name for name in (ANY_TYPE, *TYPES)},
    "months": {str(number): name for number, name in enumerate(MONTHS, 1)},
    "weekdays": {str(number): name for number, name in enumerate(WEEKDAYS, 1)},
    "daylight": {part: part for part in get_args(Daylight)},
    "local_hours": {str(hour): f"{hour:02}:00" for hour in range(24)},
    "heard_as": {label: label for label in (*CLASSES, TYPE_UNCERTAIN, *GROUPS)},
    "sites": {},
}
_MOMENTS, _TIMES_OF_DAY = ("after", "before"), ("from_utc", "to_utc")
_HINTS = dict.fromkeys(_MOMENTS, "YYYY-MM-DD") | dict.fromkeys(_TIMES_OF_DAY, "HH:MM")
_Kind = Literal["choices", "tick", "either", "text"]


@dataclass(frozen=True)
class Control:
    """`values` are as the browser sends them back if nobody touches them."""

    name: str
    label: str
    kind: _Kind
    values: list[str]
    choices: dict[str, str]
    hint: str


def controls(shown: Conditions, site_names: Iterable[str]) -> dict[str, list[Control]]:
    choices = _CHOICES | {"sites": {name: name for name in site_names}}

    def control(name: str, label: str) -> Control:
        values, offered = _as_shown(name, shown), choices.get(name.removeprefix("not_"), {})
        offered = offered | {value: value for value in values if value not in offered}
        return Control(name, label, _kind(name), values, offered, _HINTS.get(name, ""))

    return {title: [control(*each) for each in group.items()] for title, group in _GROUPS.items()}


def read_edits(archive: Archive, form: Params, shown: Conditions) -> dict[str, Any]:
    """Return the value of each field that differs from what was shown. None has been cleared."""
    edits: dict[str, Any] = {}
    mistakes = Mistakes()
    for name in (name for group in _GROUPS.values() for name in group):
        typed = [value.strip() for value in form.getlist(name) if value.strip()]
        if sorted(typed) != sorted(_as_shown(name, shown)):
            with mistakes.of(name):
                edits[name] = _read(archive, name, typed) if typed else None
    mistakes.raise_any()
    return edits


def _kind(name: str) -> _Kind:
    declared = Conditions.model_fields[name]
    if name.removeprefix("not_") in _CHOICES:
        return "choices"
    if declared.default is False:
        return "tick"
    return "either" if declared.annotation == bool | None else "text"


def _as_shown(name: str, shown: Conditions) -> list[str]:
    if (value := shown.given().get(name)) is None:
        return []
    return list(map(str, value)) if _kind(name) == "choices" else [fields.as_typed(value)]


def _read(archive: Archive, name: str, typed: list[str]) -> Any:
    if name in _MOMENTS:
        return fields.read_moment(archive, typed[0])
    if name in _TIMES_OF_DAY:
        return fields.read_time_of_day(archive, typed[0])
    if _kind(name) == "choices":
        return fields.read_value(Conditions, name, typed)
    if Conditions.model_fields[name].default == []:
        parts = re.split(r"[,;]" if name.endswith(("names", "detected")) else r"[,;\s]", typed[0])
        return fields.read_value(Conditions, name, list(filter(None, map(str.strip, parts))))
    return fields.read_value(Conditions, name, fields.as_number(typed[0]))
