"""The exact part of a search."""

from collections.abc import Iterator
from datetime import time
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from hullsong.ais.captions import MONTHS
from hullsong.audio.levels import band_name, band_number
from hullsong.checked import Checked
from hullsong.records.times import Moment, TimeOfDay
from hullsong.taxonomy.vessels import TYPES

ANY_TYPE = "any"
# A quantity's bounds are the fields min_<quantity> and max_<quantity>.
QUANTITIES = {
    "speed_kn": "speed {} kn",
    "range_km": "range {} km",
    "length_m": "length {} m",
    "vessels": "{} vessels",
    "vessel_probability": "vessel probability {}",
    "uncertainty": "uncertainty {}",
    "level_db": "level {} dB",
    "source_level_db": "source level {} dB",
    "radiated_noise_level_db": "radiated noise level {} dB",
    "excess_db": "{} dB relative to its class",
}
# The levels of a passage, each with its orders: the highest first, and the lowest first.
PASSAGE_LEVELS: dict[str, tuple["Sort", "Sort"]] = {
    "source_level_db": ("highest-source-level", "lowest-source-level"),
    "radiated_noise_level_db": ("highest-radiated-level", "lowest-radiated-level"),
    "excess_db": ("highest-excess", "lowest-excess"),
}
PASSAGE_FIELDS = frozenset(
    {"usable", *(f"{side}_{level}" for level in PASSAGE_LEVELS for side in ("min", "max"))}
)
Sort = Literal[
    "least-sure", "surest", "vessel-probability", "loudest", "quietest",
    "fastest", "slowest", "nearest", "farthest", "longest", "shortest", "earliest", "latest",
    "highest-source-level", "lowest-source-level", "highest-radiated-level",
    "lowest-radiated-level", "highest-excess", "lowest-excess",
]  # fmt: skip
Daylight = Literal["day", "night", "dawn", "dusk"]
# Monday is 1, as in ISO 8601.
WEEKDAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday".split()
# A direction's sector runs clockwise from from_<direction>_deg to to_<direction>_deg.
DIRECTIONS = ("course", "bearing")
_DAYLIGHT_WORDS = {
    "day": "from sunrise to sunset",
    "night": "at night, from sunset to sunrise",
    "dawn": "at dawn",
    "dusk": "at dusk",
}


def _known_type(name: str) -> str:
    if (name := name.strip().lower()) != ANY_TYPE and name not in TYPES:
        raise ValueError(f"choose from {', '.join([*TYPES, ANY_TYPE])}")
    return name


_Type = Annotated[str, AfterValidator(_known_type)]
_Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]
_Level = Annotated[float, Field(ge=-300, le=300)]
_Share = Annotated[float, Field(ge=0, le=1)]
_Label = Annotated[str, AfterValidator(lambda label: label.strip().lower())]
_Count = Annotated[int, Field(ge=0, le=10_000)]
_Mmsi = Annotated[int, Field(ge=1, le=2**30)]
_Imo = Annotated[int, Field(ge=1_000_000, le=9_999_999)]
_Degrees = Annotated[float, Field(ge=0, le=360)]
_Bound = Literal[
    "min_speed_kn", "max_speed_kn", "min_range_km", "max_range_km",
    "min_length_m", "max_length_m", "min_vessels", "max_vessels",
    "min_source_level_db", "max_source_level_db", "min_radiated_noise_level_db",
    "max_radiated_noise_level_db", "min_excess_db", "max_excess_db",
]  # fmt: skip


class Conditions(Checked):
    """All must hold, and a list means any of its values.

    Type, identity, speed, range, length, course, bearing and a passage's levels must hold for one
    and the same vessel, and `min_vessels` and `max_vessels` count such vessels. Bounds include
    their own value unless they are named in `exclusive`.
    """

    types: list[_Type] = []
    names: list[str] = []
    mmsi: list[_Mmsi] = []
    min_speed_kn: _Amount | None = None
    max_speed_kn: _Amount | None = None
    min_range_km: _Amount | None = None
    max_range_km: _Amount | None = None
    min_length_m: _Amount | None = None
    max_length_m: _Amount | None = None
    min_vessels: _Count | None = None
    max_vessels: _Count | None = None
    exclusive: list[_Bound] = []
    alone: bool = False
    not_types: list[_Type] = []
    not_names: list[str] = []
    not_mmsi: list[_Mmsi] = []
    sites: list[str] = []
    not_sites: list[str] = []
    after: Moment | None = None
    before: Moment | None = None
    months: list[Annotated[int, Field(ge=1, le=12)]] = []
    from_utc: TimeOfDay | None = None
    to_utc: TimeOfDay | None = None
    local_hours: list[Annotated[int, Field(ge=0, le=23)]] = []
    heard_as: list[_Label] = []
    min_vessel_probability: _Share | None = None
    max_vessel_probability: _Share | None = None
    min_uncertainty: _Share | None = None
    max_uncertainty: _Share | None = None
    needs_review: bool | None = None
    without_ais: bool = False
    disagrees: bool = False
    reviewed: bool | None = None
    min_level_db: _Level | None = None
    max_level_db: _Level | None = None
    # Levels, and sorting by them, are broadband unless this names a band.
    band_hz: Annotated[float, Field(ge=9, le=1e6)] | None = None
    imo: list[_Imo] = []
    not_imo: list[_Imo] = []
    # Each pair is a sector, clockwise in degrees true. The bearing is from the hydrophone.
    from_course_deg: _Degrees | None = None
    to_course_deg: _Degrees | None = None
    from_bearing_deg: _Degrees | None = None
    to_bearing_deg: _Degrees | None = None
    # In UTC, from 1 for Monday.
    weekdays: list[Annotated[int, Field(ge=1, le=7)]] = []
    # By the sun at the site. Dawn and dusk each overlap both day and night.
    daylight: list[Daylight] = []
    not_daylight: list[Daylight] = []
    # This and `heard_as` take the classifier's classes and its broad groups, such as "mammal".
    not_heard_as: list[_Label] = []
    # The names of detectors.
    detected: list[str] = []
    not_detected: list[str] = []
    # Of the vessel's passage. Only usable passages have these, unless `usable` is false.
    min_source_level_db: _Level | None = None
    max_source_level_db: _Level | None = None
    min_radiated_noise_level_db: _Level | None = None
    max_radiated_noise_level_db: _Level | None = None
    min_excess_db: _Level | None = None
    max_excess_db: _Level | None = None
    usable: bool | None = None

    def given(self) -> dict[str, Any]:
        return self.model_dump(exclude_defaults=True)

    def overridden_by(self, other: "Conditions") -> "Conditions":
        exclusive = [bound for bound in self.exclusive if bound not in other.given()]
        return Conditions.model_validate(
            self.given() | other.given() | {"exclusive": exclusive + other.exclusive}
        )

    def only(self, fields: list[str]) -> "Conditions":
        return Conditions(**self.model_dump(include={*fields, "exclusive", "band_hz"}))

    @property
    def asks_classifier(self) -> bool:
        bounds = map(self._bounds_in_words, ("vessel_probability", "uncertainty"))
        return any(bounds) or any(self._prediction_parts())

    @property
    def asks_passages(self) -> bool:
        return any(getattr(self, field) is not None for field in PASSAGE_FIELDS)

    def sector_deg(self, direction: str) -> tuple[float, float] | None:
        """The ends of the sector asked for as a course or a bearing. A missing end is north."""
        first, last = (getattr(self, f"{end}_{direction}_deg") for end in ("from", "to"))
        if first is None and last is None:
            return None
        return first or 0, 360 if last is None else last

    def type_nouns(self) -> list[str]:
        return ["ship" if name == ANY_TYPE else TYPES[name].noun for name in self.types]

    def parts(self) -> Iterator[tuple[str, list[str]]]:
        """Each condition in words, with the fields that hold it."""
        if self.detected:
            yield f"detected as {_either(self.detected)}", ["detected"]
        if self.not_detected:
            yield f"not detected as {_either(self.not_detected)}", ["not_detected"]
        if self.types:
            yield _either(_type_words(self.types)), ["types"]
        identities = {"names": "named", "mmsi": "MMSI", "imo": "IMO", "sites": "at site"}
        for field, words in identities.items():
            if values := getattr(self, field):
                yield f"{words} {_either(values)}", [field]
            if values := getattr(self, f"not_{field}"):
                yield f"not {words} {_either(values)}", [f"not_{field}"]
        if self.not_types:
            yield f"without {_either(_type_words(self.not_types))}", ["not_types"]
        for quantity, template in QUANTITIES.items():
            if words := self._bounds_in_words(quantity):
                yield template.format(words), [f"min_{quantity}", f"max_{quantity}"]
        for direction in DIRECTIONS:
            if ends := self.sector_deg(direction):
                fields = [f"from_{direction}_deg", f"to_{direction}_deg"]
                yield f"{direction} {ends[0]:g}° to {ends[1]:g}°", fields
        if self.usable is not None:
            yield f"in {'a usable' if self.usable else 'an unusable'} passage", ["usable"]
        if self.alone:
            yield "one vessel in range", ["alone"]
        yield from self._time_parts()
        yield from self._prediction_parts()
        if self.reviewed is not None:
            yield "reviewed" if self.reviewed else "not yet reviewed", ["reviewed"]
        if self.band_hz:
            yield f"in the {band_name(band_number(self.band_hz))} Hz band", ["band_hz"]

    def _prediction_parts(self) -> Iterator[tuple[str, list[str]]]:
        if self.heard_as:
            yield f"heard as {' or as '.join(self.heard_as)}", ["heard_as"]
        if self.not_heard_as:
            yield f"not heard as {' or as '.join(self.not_heard_as)}", ["not_heard_as"]
        if self.needs_review is not None:
            yield "needs review" if self.needs_review else "needs no review", ["needs_review"]
        if self.without_ais:
            yield "a vessel is heard that AIS does not show", ["without_ais"]
        if self.disagrees:
            yield "the sound disagrees with the declared type", ["disagrees"]

    def _time_parts(self) -> Iterator[tuple[str, list[str]]]:
        if self.after:
            yield f"from {self.after:%Y-%m-%d %H:%M} UTC", ["after"]
        if self.before:
            yield f"before {self.before:%Y-%m-%d %H:%M} UTC", ["before"]
        if self.months:
            yield f"in {_either([MONTHS[month - 1] for month in self.months])}", ["months"]
        if self.weekdays:
            yield f"on {_either([WEEKDAYS[day - 1] for day in self.weekdays])} UTC", ["weekdays"]
        for field, lead in (("daylight", ""), ("not_daylight", "not ")):
            if parts := getattr(self, field):
                yield lead + _either([_DAYLIGHT_WORDS[part] for part in parts]), [field]
        if self.from_utc or self.to_utc:
            clocks = [f"{end or time():%H:%M}" for end in (self.from_utc, self.to_utc)]
            yield f"{clocks[0]} to {clocks[1]} UTC each day", ["from_utc", "to_utc"]
        if hours := set(self.local_hours):
            firsts = [hour for hour in sorted(hours) if (hour - 1) % 24 not in hours]
            ends = [next(h % 24 for h in range(at, 48) if h % 24 not in hours) for at in firsts]
            spans = [
                f"{first:02}:00 to {end:02}:00" for first, end in zip(firsts, ends, strict=True)
            ]
            yield f"{_either(spans) or 'any hour'} local time", ["local_hours"]

    def _bounds_in_words(self, quantity: str) -> str:
        low, high = getattr(self, f"min_{quantity}"), getattr(self, f"max_{quantity}")
        if (low is not None and low == high) or (quantity == "vessels" and high == 0):
            return f"{high:g}"
        words = []
        if low is not None:
            words.append(f"{'over' if f'min_{quantity}' in self.exclusive else 'at least'} {low:g}")
        if high is not None:
            words.append(
                f"{'under' if f'max_{quantity}' in self.exclusive else 'at most'} {high:g}"
            )
        return " and ".join(words)


def _type_words(types: list[str]) -> list[str]:
    return ["any vessel" if name == ANY_TYPE else f"type {name}" for name in types]


def _either(values: list[Any]) -> str:
    return " or ".join(map(str, values))
