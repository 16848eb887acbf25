"""The options of an indexing run. None keeps what a recording or a site already has."""

import os
from dataclasses import dataclass
from datetime import datetime

from hullsong.acoustics.propagation import Seabed
from hullsong.ais.geodesy import Position
from hullsong.audio.clips import CLIP_S, Cutting
from hullsong.audio.clock import Clock
from hullsong.audio.sensitivity import Curve, sensitivity_curve
from hullsong.db.recording_store import Settings
from hullsong.db.tables import RecordingRow
from hullsong.errors import HullsongError
from hullsong.paths import AnyPath, as_path
from hullsong.records.depths import check_depths
from hullsong.records.times import in_utc

_WIDEST_RADIUS_KM = 100


@dataclass(frozen=True)
class ReadingOptions:
    channel: int = 1
    clip_s: float | None = None
    skip_s: float | None = None
    zone: str | None = None
    name_pattern: str | None = None
    shift_s: float | None = None

    def __post_init__(self) -> None:
        # Building these once refuses bad values before any work is done.
        self.cutting(None)
        self.clock(None)

    def demands(self) -> dict[str, object]:
        """The values that these options would leave unchanged in a recording's columns."""
        given = {column: value for column, value in vars(self).items() if value is not None}
        return given | ({"name_pattern": None} if self.name_pattern == "" else {})

    def cutting(self, earlier: RecordingRow | Settings | None) -> Cutting:
        clip_s, skip_s = (earlier.clip_s, earlier.skip_s) if earlier else (CLIP_S, 0.0)
        return Cutting(
            self.channel,
            clip_s if self.clip_s is None else self.clip_s,
            skip_s if self.skip_s is None else self.skip_s,
        )

    def clock(self, earlier: RecordingRow | Settings | None) -> Clock:
        kept = clock_of(earlier) if earlier else Clock()
        return Clock(
            kept.zone if self.zone is None else self.zone,
            kept.name_pattern if self.name_pattern is None else self.name_pattern or None,
            kept.shift_s if self.shift_s is None else self.shift_s,
        )


def cutting_of(row: RecordingRow) -> Cutting:
    return Cutting(row.channel, row.clip_s, row.skip_s)


def clock_of(row: RecordingRow | Settings) -> Clock:
    return Clock(row.zone, row.name_pattern, row.shift_s)


@dataclass(frozen=True)
class SiteOptions:
    name: str | None = None
    position: Position | None = None
    near_km: float | None = None
    clear_km: float | None = None
    ignore_moored: bool | None = None
    sensitivity: Curve | None = None
    depth_m: float | None = None
    water_depth_m: float | None = None
    seabed: Seabed | None = None
    # When the deployment that these describe began.
    deployed_s: float | None = None

    @property
    def describes_an_instrument(self) -> bool:
        given = self.sensitivity, self.depth_m, self.water_depth_m, self.seabed
        return any(each is not None for each in given)

    def __post_init__(self) -> None:
        if self.name is not None and not self.name.strip():
            raise HullsongError("The site's name is empty: give it one.")
        if (at := self.position) and not (abs(at.lat) <= 90 and abs(at.lon) <= 180):
            raise HullsongError(
                f"{at.lat:g},{at.lon:g} is not a position: give latitude (up to ±90) first, then "
                "longitude (up to ±180), in decimal degrees."
            )
        for radius_km in (self.near_km, self.clear_km):
            if radius_km is not None and not 0 < radius_km <= _WIDEST_RADIUS_KM:
                raise HullsongError(f"A radius must be over 0 and at most {_WIDEST_RADIUS_KM} km.")
        check_depths(self.depth_m, self.water_depth_m)


def read_curve(
    sensitivity: float | AnyPath | None,
    gain_db: float | None,
    peak_volts: float | None,
    column: str | None,
) -> Curve | None:
    if sensitivity is None:
        if (gain_db, peak_volts, column) != (None, None, None):
            raise HullsongError("A gain, peak volts or a column describes a sensitivity: give one.")
        return None
    given = as_path(sensitivity) if isinstance(sensitivity, str | os.PathLike) else sensitivity
    return sensitivity_curve(given, gain_db=gain_db, peak_volts=peak_volts, column=column)


def deployment_start_s(given: datetime | str | None) -> float | None:
    """A time that names no zone is in UTC."""
    if given is None:
        return None
    try:
        moment = datetime.fromisoformat(given.strip()) if isinstance(given, str) else given
        return in_utc(moment).timestamp()
    except ValueError:
        raise HullsongError(
            f"{str(given)[:80]!r} is not the start of a deployment: write a time in UTC, such as "
            "2024-03-01 or 2024-03-01T14:30."
        ) from None
