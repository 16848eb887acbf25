"""Conditions as masks over the table of clips."""

import operator
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import time
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hullsong.ais.reading import DAY_S
from hullsong.audio.levels import band_number
from hullsong.bcnn.prediction import TYPE_UNCERTAIN
from hullsong.db.passage_store import disagreeing_clip_ids
from hullsong.db.prediction_store import active_classifier
from hullsong.db.site_store import load_sites
from hullsong.db.vessel_store import mmsis_by_imo
from hullsong.index.clips.labels import best_groups, best_labels
from hullsong.index.derived.clip_table import ClipTable, Mask
from hullsong.index.derived.columns import Evidence, Identity
from hullsong.index.derived.sun import PHASES
from hullsong.index.detections import Results, find_detector
from hullsong.index.hidden import hidden_clip_ids
from hullsong.index.search.passage_table import PassageTable, passage_table
from hullsong.names import name_key
from hullsong.records.conditions import ANY_TYPE, DIRECTIONS, PASSAGE_LEVELS, Conditions, Daylight
from hullsong.taxonomy.sounds import vessel_class_of

# Four times as likely as not. A flagged clip never reaches this.
_SURELY_A_VESSEL = 0.8
_EVEN_ODDS = 0.5


@dataclass(frozen=True)
class Selection:
    """The clips that conditions allow.

    `confirmed` are those where AIS shows what was asked for. `open_to_sound` are those where
    nothing was asked of AIS, or where AIS cannot speak and all that was asked for is a type, or
    that there be no vessel. Either may be None.
    """

    confirmed: Mask | None
    open_to_sound: Mask | None
    # Over the contacts: those of the vessels that were asked for. None if none were.
    contacts: Mask | None

    def is_empty(self) -> bool:
        return not any(m.any() for m in (self.confirmed, self.open_to_sound) if m is not None)


def select_clips(table: ClipTable, c: Conditions) -> Selection:
    """A search and its hints share the masks, so they must not be changed."""
    return table.of_snapshot(("selection", repr(c.given())), lambda: _select(table, c))


def _select(table: ClipTable, c: Conditions) -> Selection:
    conditions = (_place_and_time, _absences, _predicted, _levels, _detected)
    clips = _all_of(len(table), (mask for masks in conditions for mask in masks(table, c)))
    strict = list(_strict_vessel_masks(table, c))
    is_counted = c.min_vessels is not None or c.max_vessels is not None
    if not (c.types or strict or is_counted or c.alone):
        return Selection(None, clips, None)

    contacts = _all_of(len(table.contact_rows), strict)
    if c.types:
        contacts &= _of_type(table, c.types)
    vessel_count, has_match = table["vessel_count"], _with_contact(table, contacts)
    if is_counted:
        matches = _count_by_clip(table, contacts)
        confirmed = _all_of(
            len(table), [clips, vessel_count >= 0, *_bounded(c, "vessels", matches)]
        )
    else:
        confirmed = clips & has_match
    if c.alone:
        confirmed &= vessel_count == 1
    if c.max_vessels == 0 and not (strict or c.types or c.alone or c.min_vessels):
        unheard = clips & (vessel_count < 0) & _sounds_free_of_vessels(table)
        return Selection(confirmed, unheard, contacts)
    if strict or is_counted or c.alone:
        return Selection(confirmed, None, contacts)
    return Selection(confirmed, clips & ~has_match & _type_is_unknown(table), contacts)


def levels_db(table: ClipTable, band_hz: float | None) -> NDArray[np.float64]:
    """Broadband, or in the band that holds `band_hz`. NaN where a clip does not reach it."""
    return table.levels_db(None if band_hz is None else band_number(band_hz))


def _all_of(count: int, masks: Iterable[Mask]) -> Mask:
    return reduce(operator.iand, masks, np.ones(count, bool))


def _with_contact(table: ClipTable, contacts: Mask) -> Mask:
    clips = np.zeros(len(table), bool)
    clips[table.contact_rows.compress(contacts)] = True
    return clips


def _count_by_clip(table: ClipTable, contacts: Mask) -> NDArray[np.integer]:
    """A clip's `vessel_count` is the number of its contacts, or -1 if nothing is known."""
    if contacts.all():
        return table["vessel_count"]
    return np.bincount(table.contact_rows[contacts], minlength=len(table))


def _type_is_unknown(table: ClipTable) -> Mask:
    """The clips that may hold a vessel of another type than any that AIS names."""

    def find() -> Mask:
        untyped = _with_contact(table, table.contact_vessels.where(lambda v: v.type is None))
        reviewed = table.where_verdict(lambda verdict: verdict.has_vessel)
        return (table["vessel_count"] < 0) | untyped | reviewed

    return table.derived("type_is_unknown", find)


def _sounds_free_of_vessels(table: ClipTable) -> Mask:
    """By a review, else by the classifier."""
    is_denied = table.where_verdict(
        lambda verdict: verdict.is_whole or verdict.rules_out(TYPE_UNCERTAIN)
    )
    is_reported = table.where_verdict(lambda verdict: verdict.has_vessel)
    return (is_denied | (table["vessel_probability"] < _EVEN_ODDS)) & ~is_reported


def _sounds_of_a_vessel(table: ClipTable) -> Mask:
    """By a review, else by the classifier. A clip that neither has judged is not among these."""
    is_reported = table.where_verdict(lambda verdict: verdict.has_vessel)
    is_predicted = table["vessel_probability"] > _EVEN_ODDS
    return is_reported | (is_predicted & ~_sounds_free_of_vessels(table))


def _of_type(table: ClipTable, types: list[str]) -> Mask:
    return table.contact_vessels.where(lambda vessel: ANY_TYPE in types or vessel.type in types)


def _identified(table: ClipTable, names: list[str], mmsis: list[int], imos: list[int]) -> Mask:
    keys, numbers = set(map(name_key, names)), set(mmsis)
    if imos:
        near = [vessel.mmsi for vessel in table.contact_vessels.values]
        known = mmsis_by_imo(table.session, None if table.only_ids is None else near)
        numbers.update(mmsi for imo in imos for mmsi in known.get(imo, ()))

    def is_meant(vessel: Identity) -> bool:
        return vessel.mmsi in numbers or bool(
            keys and vessel.name and name_key(vessel.name) in keys
        )

    return table.contact_vessels.where(is_meant)


def _strict_vessel_masks(table: ClipTable, c: Conditions) -> Iterator[Mask]:
    if c.names or c.mmsi or c.imo:
        yield _identified(table, c.names, c.mmsi, c.imo)
    for direction in DIRECTIONS:
        if ends := c.sector_deg(direction):
            yield _in_sector(table[f"contact_{direction}_deg"], *ends)
    for quantity in ("speed_kn", "range_km"):
        yield from _bounded_column(table, c, quantity, f"contact_{quantity}")
    if _is_bounded(c, "length_m"):
        yield table.contact_vessels.where(
            lambda v: v.length_m is not None and all(_bounded(c, "length_m", v.length_m))
        )
    if c.asks_passages:
        passages = passage_table(table, c.band_hz)
        yield passages.contacts_of(select_passages(passages, c))


def select_passages(passages: PassageTable, c: Conditions) -> Mask:
    """Those whose own levels meet the conditions. Only usable ones do, unless `usable` is false."""
    bounds = (mask for level in PASSAGE_LEVELS for mask in _bounded(c, level, passages[level]))
    return _all_of(len(passages), [(passages["usable"] == 1) == (c.usable is not False), *bounds])


def _in_sector(degrees: NDArray[np.float64], first: float, last: float) -> Mask:
    width = last - first if first <= last else last - first + 360
    return (degrees - first) % 360 <= width


def _is_bounded(c: Conditions, quantity: str) -> bool:
    return any(getattr(c, f"{side}_{quantity}") is not None for side in ("min", "max"))


def _bounded_column(table: ClipTable, c: Conditions, quantity: str, column: str) -> Iterator[Mask]:
    if _is_bounded(c, quantity):
        yield from _bounded(c, quantity, table[column])


def _bounded(c: Conditions, quantity: str, value: Any) -> Iterator[Any]:
    """NaN is within no bound."""
    for side, including, excluding in (
        ("min", operator.ge, operator.gt),
        ("max", operator.le, operator.lt),
    ):
        if (bound := getattr(c, field := f"{side}_{quantity}")) is not None:
            yield (excluding if field in c.exclusive else including)(value, bound)


def _levels(table: ClipTable, c: Conditions) -> Iterator[Mask]:
    """A level is compared as it is shown, to two places."""
    if not _is_bounded(c, "level_db"):
        return
    if c.band_hz is None:
        shown_db = table.mapped("shown_db", "broadband_db", float, lambda db: db.round(2))
    else:
        shown_db = table.derived(
            "shown_band_db", lambda: levels_db(table, c.band_hz).round(2), c.band_hz
        )
    yield from _bounded(c, "level_db", shown_db)


def results_of(table: ClipTable, name: str) -> Results:
    """The filters, the order and the hints of one request share them."""
    return table.of_snapshot(
        ("detector", name), lambda: Results(table, find_detector(table.session, name))
    )


def detector_probability(table: ClipTable, names: list[str]) -> NDArray[np.float64]:
    """The highest that any of the detectors gives each clip."""
    return np.fmax.reduce([results_of(table, name).probability for name in names])


def _detected(table: ClipTable, c: Conditions) -> Iterator[Mask]:
    """A clip that a detector has not searched is neither detected nor free of its sound."""
    wanted, unwanted = (
        [results_of(table, name) for name in names] for names in (c.detected, c.not_detected)
    )
    if wanted:
        yield np.logical_or.reduce([each.is_detected for each in wanted])
    yield from (each.probability < each.row.threshold for each in unwanted)


def _absences(table: ClipTable, c: Conditions) -> Iterator[Mask]:
    if c.not_types:
        yield ~_with_contact(table, _of_type(table, c.not_types))
    if ANY_TYPE in c.not_types:
        yield ~((table["vessel_count"] < 0) & _sounds_of_a_vessel(table))
    if c.not_names or c.not_mmsi or c.not_imo:
        yield ~_with_contact(table, _identified(table, c.not_names, c.not_mmsi, c.not_imo))


def _predicted(table: ClipTable, c: Conditions) -> Iterator[Mask]:
    for quantity in ("vessel_probability", "uncertainty"):
        yield from _bounded_column(table, c, quantity, quantity)
    if c.reviewed is not None:
        yield table.evidence.where(lambda evidence: evidence.is_reviewed == c.reviewed)
    if c.heard_as:
        yield table.evidence.where(_is_heard_as(table, c.heard_as))
    if c.not_heard_as:
        yield ~table.evidence.where(_is_heard_as(table, c.not_heard_as))
    if c.needs_review is not None:
        yield table.evidence.where(lambda evidence: _needs_review(evidence) == c.needs_review)
    if c.without_ais:
        yield table.of_snapshot("without_ais", lambda: _without_ais(table))
    if c.disagrees:
        disagrees = np.zeros(len(table), bool)
        disagrees[table.rows_of(disagreeing_clip_ids(table.session, *table.passage_clauses))] = True
        yield disagrees


def _is_heard_as(table: ClipTable, asked: list[str]) -> Callable[[Evidence], bool]:
    """A classifier's own class "tanker" is within "cargo or tanker"."""
    classes = row.classes if (row := active_classifier(table.session)) else []
    meant = {*asked, *(name for name in classes if vessel_class_of(name) in asked)}

    def test(evidence: Evidence) -> bool:
        labels, _ = best_labels(evidence.verdict, predicted=evidence.predicted)
        return bool(meant & {*(labels or ()), *best_groups(evidence.verdict, evidence.groups)})

    return test


def _needs_review(evidence: Evidence) -> bool | None:
    return False if evidence.verdict.is_whole else evidence.needs_review


def _without_ais(table: ClipTable) -> Mask:
    """AIS shows no ship at all, or only ships that cannot explain the sound."""
    clips = table.derived("heard_with_no_ship", lambda: _heard_with_no_ship(table)).copy()
    clips[table.rows_of(hidden_clip_ids(table))] = True
    return clips


def _heard_with_no_ship(table: ClipTable) -> Mask:
    """A vessel is heard, by a reviewer or else by the classifier, while AIS shows no ship."""

    def leaves_a_vessel(evidence: Evidence) -> bool:
        labels, _ = best_labels(evidence.verdict, predicted=[TYPE_UNCERTAIN])
        return TYPE_UNCERTAIN in (labels or ())

    is_predicted = table["vessel_probability"] >= _SURELY_A_VESSEL
    is_heard = table.where_verdict(lambda verdict: verdict.has_vessel) | (
        is_predicted & table.evidence.where(leaves_a_vessel)
    )
    return is_heard & (table["vessel_count"] == 0) & ~table["is_from_dataset"]


def _place_and_time(table: ClipTable, c: Conditions) -> Iterator[Mask]:
    """A clip is in a span of time if it starts in it. A clip with no time is in none."""
    if c.sites:
        yield _at_sites(table, c.sites)
    if c.not_sites:
        yield ~_at_sites(table, c.not_sites)
    if c.after:
        yield table["start_s"] >= c.after.timestamp()
    if c.before:
        yield table["start_s"] < c.before.timestamp()
    if c.months:
        yield _one_of(table["month"], c.months)
    if c.from_utc or c.to_utc:
        from_s, to_s, at_s = _day_s(c.from_utc), _day_s(c.to_utc) or DAY_S, table["second_of_day"]
        is_after, is_before = at_s >= from_s, (at_s >= 0) & (at_s < to_s)
        yield is_after & is_before if from_s < to_s else is_after | is_before
    if c.local_hours:
        yield _one_of(table["local_hour"], c.local_hours)
    if c.weekdays:
        yield _one_of(table.mapped("weekday", "start_s", np.int8, _weekdays), c.weekdays)
    if c.daylight:
        yield _in_daylight(table, c.daylight)
    if c.not_daylight:
        yield (table["sun_phase"] >= 0) & ~_in_daylight(table, c.not_daylight)


def _weekdays(start_s: NDArray[np.float64]) -> NDArray[np.int8]:
    """1 January 1970 was a Thursday."""
    days = np.floor(np.nan_to_num(start_s) / DAY_S).astype(np.int32)
    return np.where(np.isnan(start_s), -1, (days + 3) % 7 + 1).astype(np.int8)


def _in_daylight(table: ClipTable, parts: list[Daylight]) -> Mask:
    return _one_of(table["sun_phase"], [int(phase) for part in parts for phase in PHASES[part]])


def _at_sites(table: ClipTable, names: list[str]) -> Mask:
    keys, sites = set(map(name_key, names)), load_sites(table.session).values()
    return _one_of(table["site_id"], [site.id for site in sites if name_key(site.name) in keys])


def _one_of(column: NDArray[Any], values: list[int]) -> Mask:
    """For a few values this is several times quicker than `np.isin`."""
    masks = (column == value for value in set(values))
    return reduce(operator.ior, masks, np.zeros(len(column), bool))


def _day_s(clock: time | None) -> int:
    return 3600 * clock.hour + 60 * clock.minute + clock.second if clock else 0
