"""Pack what searches and the status go by into columns, one block of clip ids at a time.

A condition then reads a few arrays, where SQL would visit a row for every clip.
"""

import json
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hullsong.ais.reading import DAY_S
from hullsong.db import Session, clip_store
from hullsong.db.site_store import Site, load_sites
from hullsong.index.clips.facts import ClipFacts, by_deployment, load_facts
from hullsong.index.clips.labels import Verdict
from hullsong.index.clips.levels import BAND_COUNT, calibrated
from hullsong.index.derived.sun import phases_by_clock, phases_by_sun

# Unknown values are NaN, or -1 among integers. The columns named "contact_…" have a value for each
# contact, in order of clip and nearest first. The others have one for each clip, in order of id.
NUMBER_TYPES = {
    **dict.fromkeys(("id", "recording_id", "site_id", "channel", "second_of_day"), "<i4"),
    **dict.fromkeys(("offset_s", "duration_s", "start_s", "broadband_db"), "<f8"),
    **dict.fromkeys(("vessel_probability", "uncertainty"), "<f8"),
    **dict.fromkeys(("month", "local_hour", "sun_phase"), "i1"),
    "vessel_count": "<i2",
    "is_from_dataset": "?",
    "contact_clip_id": "<i4",
    **dict.fromkeys(("contact_range_km", "contact_speed_kn"), "<f8"),
    **dict.fromkeys(("contact_course_deg", "contact_bearing_deg"), "<f8"),
}
# A block leaves out the bands that none of its clips reaches.
BANDS = [f"band_{number}" for number in range(BAND_COUNT)]
BAND_TYPE = "<f8"
_CODE_TYPE = "<i4"
_SECONDS_PER_DEGREE = 240


class Evidence(NamedTuple):
    """What reviews and the classifier say of a clip. This is the column "evidence"."""

    verdict: Verdict
    is_reviewed: bool
    predicted: tuple[str, ...] | None
    needs_review: bool | None
    groups: tuple[str, ...] = ()

    @classmethod
    def from_json(cls, fields: list[Any]) -> "Evidence":
        (present, absent, is_whole), is_reviewed, predicted, needs_review, groups = fields
        verdict = Verdict(tuple(present), tuple(absent), is_whole)
        return cls(verdict, is_reviewed, predicted and tuple(predicted), needs_review, (*groups,))


class Identity(NamedTuple):
    """A vessel as it was at the time of a contact. This is the column "contact_vessel"."""

    mmsi: int
    name: str | None
    type: str | None
    length_m: float | None


class Totals(NamedTuple):
    """A site's share of one block. A recording counts in the block that has its first clip."""

    site_id: int
    recordings: int
    untimed_recordings: int
    audio_s: float
    timed_s: float
    clips: int
    clips_with_vessels: int
    clips_with_no_ship: int
    first_s: float | None
    last_s: float | None
    simulated: bool


def build_block(session: Session, number: int) -> dict[str, bytes]:
    """Return the block's columns by name, or none if it has no clips."""
    return block_of(session, load_facts(session, clip_store.in_column_block(number), brief=True))


def block_of(session: Session, clips: Sequence[ClipFacts]) -> dict[str, bytes]:
    """`clips` are all of one block's, in order of id."""
    if not clips:
        return {}
    totals = json.dumps(list(_totals(session, clips))).encode()
    return build_columns(session, clips) | {"totals": totals}


def build_columns(session: Session, clips: Sequence[ClipFacts]) -> dict[str, bytes]:
    """Return all but the totals, for at least one clip."""
    contacts = [contact for clip in clips for contact in clip.contacts]
    numbers = _numbers(clips, contacts)
    bands_db = _add_what_depends_on_the_site(numbers, clips, load_sites(session))
    columns = {name: numbers[name].astype(kind).tobytes() for name, kind in NUMBER_TYPES.items()}
    for name, levels_db in zip(BANDS, bands_db.T, strict=True):
        if not np.isnan(levels_db).all():
            columns[name] = levels_db.astype(BAND_TYPE).tobytes()
    return columns | {
        "evidence": _coded(map(_evidence, clips)),
        "contact_vessel": _coded(Identity(c.mmsi, c.name, c.type, c.length_m) for c in contacts),
    }


def decode(data: bytes) -> tuple[list[bytes], NDArray[np.int32]]:
    """Return a coded column's distinct values, each as JSON, and its codes."""
    end = data.find(b"\0")
    return data[:end].splitlines(), np.frombuffer(data, _CODE_TYPE, offset=end + 1)


def _coded(values: Iterable[Hashable]) -> bytes:
    known: dict[Hashable, int] = {}
    codes = np.array([known.setdefault(value, len(known)) for value in values], _CODE_TYPE)
    return "\n".join(map(json.dumps, known)).encode() + b"\0" + codes.tobytes()


def _evidence(clip: ClipFacts) -> Evidence:
    if (prediction := clip.prediction) is None:
        return Evidence(clip.verdict, bool(clip.reviews), None, None)
    labels, groups = tuple(prediction.labels), tuple(sorted(prediction.groups or ()))
    return Evidence(clip.verdict, bool(clip.reviews), labels, prediction.needs_review, groups)


def _numbers(clips: Sequence[ClipFacts], contacts: Sequence[Any]) -> dict[str, NDArray[Any]]:
    rows = dict(zip(clips[0].row._fields, zip(*(c.row for c in clips), strict=True), strict=True))
    plain = "id recording_id site_id channel offset_s duration_s start_s utc_offset_s".split()
    numbers = {name: np.array(rows[name], float) for name in plain}
    numbers["vessel_count"] = _whole(np.array(rows["vessel_count"], float))
    numbers["is_from_dataset"] = np.array([name is not None for name in rows["dataset"]])
    for name in ("vessel_probability", "uncertainty"):
        values = [getattr(clip.prediction, name) if clip.prediction else None for clip in clips]
        numbers[name] = np.array(values, float)
    for name in ("clip_id", "range_km", "speed_kn", "course_deg", "bearing_deg"):
        numbers[f"contact_{name}"] = np.array([getattr(c, name) for c in contacts], float)
    start_s = np.floor(numbers["start_s"])
    numbers["second_of_day"] = _whole(start_s % DAY_S)
    months = np.nan_to_num(start_s).astype(int).astype("datetime64[s]").astype("datetime64[M]")
    numbers["month"] = np.where(np.isnan(start_s), -1, months.astype(int) % 12 + 1)
    return numbers


def _add_what_depends_on_the_site(
    numbers: dict[str, NDArray[Any]], clips: Sequence[ClipFacts], sites: Mapping[int, Site]
) -> NDArray[np.float64]:
    """Add the broadband level, local hour and sun. Return the band levels, (clips, bands)."""
    start_s, offset_s = numbers["start_s"], numbers["utc_offset_s"]
    broadband_db, bands_db = np.empty(len(clips)), np.empty((len(clips), BAND_COUNT))
    phases = phases_by_clock((start_s + offset_s) % DAY_S / 3600)
    for deployment, rows in by_deployment(clips, sites):
        packed = [clips[row].row.band_levels for row in rows]
        broadband_db[rows], bands_db[rows] = calibrated(packed, deployment.sensitivity)
        if deployment.position:
            offset_s[rows] = deployment.position.lon * _SECONDS_PER_DEGREE
            phases[rows] = phases_by_sun(np.nan_to_num(start_s[rows]), deployment.position)
    numbers["broadband_db"] = broadband_db
    numbers["sun_phase"] = np.where(np.isnan(start_s), -1, phases)
    numbers["local_hour"] = _whole((start_s + offset_s) % DAY_S // 3600)
    return bands_db


def _whole(values: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.nan_to_num(values, nan=-1)


def _totals(session: Session, clips: Sequence[ClipFacts]) -> Iterable[Totals]:
    by_site = defaultdict(list)
    for clip in clips:
        by_site[clip.row.site_id].append(clip.row)
    recording_ids = list({clip.row.recording_id for clip in clips})
    durations_s = clip_store.durations_by_first_clip(session, recording_ids)
    for site_id, rows in sorted(by_site.items()):
        firsts = [row for row in rows if row.id in durations_s]
        counts = [row.vessel_count for row in rows if row.vessel_count is not None]
        spans_s = [(row.start_s, row.duration_s) for row in rows if row.start_s is not None]
        yield Totals(
            site_id,
            recordings=len(firsts),
            untimed_recordings=sum(row.start_s is None for row in firsts),
            audio_s=sum(durations_s[row.id] for row in firsts),
            timed_s=sum(duration_s for _, duration_s in spans_s),
            clips=len(rows),
            clips_with_vessels=len(counts) - counts.count(0),
            clips_with_no_ship=counts.count(0),
            first_s=min((start_s for start_s, _ in spans_s), default=None),
            last_s=max(map(sum, spans_s), default=None),
            simulated=any(row.simulated for row in rows),
        )
