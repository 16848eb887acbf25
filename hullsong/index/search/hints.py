"""Warnings that explain a search's answer, above all an empty one."""

from collections.abc import Iterator, Sequence

import numpy as np

from hullsong.bcnn.catalogue import StoredClassifier
from hullsong.bcnn.prediction import TYPE_UNCERTAIN, UNCERTAIN
from hullsong.db import Session
from hullsong.db.site_store import Site, load_sites
from hullsong.db.vessel_store import mmsis_by_imo, vessel_names
from hullsong.index.derived.clip_table import ClipTable
from hullsong.index.search.filters import results_of, select_clips
from hullsong.index.search.ranking import PASSAGE_ORDERS, VESSEL_ORDERS
from hullsong.index.search.source_hints import source_level_hints
from hullsong.index.store import Store, starter_classifier
from hullsong.names import name_key, similar_names
from hullsong.numerals import counted
from hullsong.records.conditions import ANY_TYPE, Conditions, Sort
from hullsong.taxonomy.groups import GROUPS
from hullsong.taxonomy.sounds import vessel_class_of

_BY_PREDICTION = ("least-sure", "surest", "vessel-probability")
_MOST_NAMED = 5


def search_hints(
    store: Store, table: ClipTable, conditions: Conditions, sort: Sort | None, has_hits: bool
) -> Iterator[str]:
    if not has_hits and conditions.given():
        yield why_empty(table, conditions)
    yield from identity_hints(table.session, conditions)
    yield from time_hints(table, conditions)
    yield from detector_hints(table, conditions)
    yield from absence_hints(table, conditions)
    if conditions.without_ais and has_hits:
        yield from hidden_hints(table, conditions)
    if conditions.asks_passages:
        yield from source_level_hints(table, conditions)
    if sort in VESSEL_ORDERS.keys() - PASSAGE_ORDERS.keys() and not len(table.contact_rows):
        yield f"AIS shows no vessel in any clip, so none is the {sort}: index with --ais."
    is_by_level = sort in ("loudest", "quietest")
    if is_by_level or {"min_level_db", "max_level_db"} & conditions.given().keys():
        yield from level_hints(table.session, conditions)
    is_unanswered = conditions.asks_classifier and not has_hits
    if sort in _BY_PREDICTION or is_unanswered or conditions.not_heard_as:
        yield from classifier_hints(store.current_classifier(), conditions)
    asked_km = max(conditions.min_range_km or 0, conditions.max_range_km or 0)
    if asked_km:
        near_km = max(site.near_km for site in load_sites(table.session).values())
        if asked_km > near_km:
            yield f"Vessels are known only within {near_km:g} km: to see more, raise --near-km."


def why_empty(table: ClipTable, conditions: Conditions) -> str:
    """Name the first condition that leaves nothing, alone if it can, else after the others."""
    parts = list(conditions.parts())
    for words, fields in parts:
        if (alone := select_clips(table, conditions.only(fields))).is_empty():
            hint = ""
            if alone.confirmed is not None and (table["vessel_count"] < 0).all():
                hint = ": no clip has AIS, so index with --ais or search by sound alone"
            return f'No clip meets the condition "{words}"{hint}.'
    if not select_clips(table, conditions).is_empty():
        return "No clip that meets the conditions has a sample rate that reaches that band."
    for count in range(2, len(parts)):
        fields = [field for _, part in parts[:count] for field in part]
        if select_clips(table, conditions.only(fields)).is_empty():
            parts = parts[:count]
            break
    others = " and ".join(f'"{words}"' for words, _ in parts[:-1])
    return f'Some clips meet {others}, but the condition "{parts[-1][0]}" leaves none of them.'


def identity_hints(session: Session, c: Conditions) -> Iterator[str]:
    """Name each site or vessel that the archive lacks, even if the others in its list have hits."""
    if asked := [*c.sites, *c.not_sites]:
        yield from _unknown_names("site", asked, [s.name for s in load_sites(session).values()])
    if asked := [*c.names, *c.not_names]:
        yield from _unknown_names("vessel", asked, vessel_names(session))
    if imos := {*c.imo, *c.not_imo}:
        known = mmsis_by_imo(session)
        remedy = "" if known else ": the stored AIS has no such numbers, so give its logs again"
        for imo in sorted(imos - known.keys())[:_MOST_NAMED]:
            yield f"No vessel here is known as IMO {imo}{remedy}."


def _unknown_names(kind: str, asked: list[str], known: Sequence[str]) -> Iterator[str]:
    keys = set(map(name_key, known))
    for name in [each for each in asked if name_key(each) not in keys][:_MOST_NAMED]:
        similar = " or ".join(similar_names(name, known))
        yield f'No {kind} here is named "{name}".' + (similar and f" Did you mean {similar}?")


def detector_hints(table: ClipTable, c: Conditions) -> Iterator[str]:
    for name in [*c.detected, *c.not_detected]:
        results = results_of(table, name)
        if not results.is_validated:
            yield f"The detector {results.row.name} is not validated, so its errors are unknown."
        if count := int((results.is_waiting | np.isnan(results.logits)).sum()):
            yield f"{name} has yet to read {counted(count, 'clip')}: `hullsong detect` does that."


def time_hints(table: ClipTable, c: Conditions) -> Iterator[str]:
    is_by_sun = bool(c.daylight or c.not_daylight)
    if c.weekdays and (is_by_sun or c.local_hours):
        yield "Weekdays are in UTC, so a local night or morning may fall on a neighbouring day."
    if not is_by_sun:
        return
    wanted, unwanted = set(map(name_key, c.sites)), set(map(name_key, c.not_sites))
    for site in load_sites(table.session).values():
        key = name_key(site.name)
        is_searched = key not in unwanted and (key in wanted or not wanted)
        if is_searched and _has_clips_with_no_position(table, site):
            yield (
                f"The position of {site.name} is unknown, so its sun is taken to rise at 06:00 and "
                "set at 18:00 in its recordings' time zone: give the position with --at."
            )


def _has_clips_with_no_position(table: ClipTable, site: Site) -> bool:
    return any(
        (
            (table["site_id"] == site.id)
            & (table["start_s"] >= each.start_s)
            & (table["start_s"] < each.end_s)
        ).any()
        for each in site.deployments
        if each.position is None
    )


def absence_hints(table: ClipTable, c: Conditions) -> Iterator[str]:
    """Say what stands in for AIS where vessels are ruled out."""
    if not (c.max_vessels == 0 or c.not_types):
        return
    open_to_sound = select_clips(table, c).open_to_sound
    if open_to_sound is None or not (unseen := open_to_sound & (table["vessel_count"] < 0)).any():
        return
    if c.max_vessels == 0 or ANY_TYPE in c.not_types:
        is_judged = ~np.isnan(table["vessel_probability"][unseen]) | (c.max_vessels == 0)
        if is_judged.all():
            yield "Where there is no AIS, the classifier or a review says that no vessel is heard."
            return
    yield "Some of these clips have no AIS, so they may hold a vessel that you ruled out."


def hidden_hints(table: ClipTable, c: Conditions) -> Iterator[str]:
    """A caption names the vessels in AIS, which are not the one that was asked for."""
    clips = select_clips(table, c).open_to_sound
    if clips is not None and (count := int((clips & (table["vessel_count"] > 0)).sum())):
        yield (
            f"In {count:,} of the clips AIS does show vessels, but none that could explain the "
            "sound."
        )


def classifier_hints(classifier: StoredClassifier | None, conditions: Conditions) -> Iterator[str]:
    if classifier is None:
        yield "The archive has no classifier: choose one with `hullsong models --use`."
        return
    card, asked = classifier.card, {*conditions.heard_as, *conditions.not_heard_as}
    if (groups := asked & GROUPS.keys() - {*card.outputs.classes}) and not card.outputs.groups:
        starter = starter_classifier(card.trunk.backbone if card.trunk else None)
        yield (
            f"{classifier.name} labels no broad groups such as {min(groups)!r}: switch to "
            f"{starter} with `hullsong models --use`."
        )
    asked -= GROUPS.keys()
    within = map(vessel_class_of, card.outputs.classes)
    if asked and asked.isdisjoint({*card.outputs.classes, *within, TYPE_UNCERTAIN, UNCERTAIN}):
        known = "; ".join([*card.outputs.classes, *card.outputs.groups])
        yield f"{classifier.name} has no class {min(asked)!r}: it knows {known}."
    if len(card.outputs.vessel_classes) in (0, len(card.outputs.classes)):
        yield f"{classifier.name} was not taught vessels against other sounds, so cannot tell them."
    asks_type = conditions.disagrees or asked.intersection(card.outputs.vessel_classes)
    if asks_type and card.calibration.type_from is None:
        yield (
            f"{classifier.name} names no vessel types: train a classifier on your own waters with "
            "`hullsong train bcnn`."
        )


def level_hints(session: Session, conditions: Conditions) -> Iterator[str]:
    is_relative = any((db or 0) < 0 for db in (conditions.min_level_db, conditions.max_level_db))
    for site in load_sites(session).values():
        deployments = [each for each in site.deployments if not each.is_blank] or [site.latest]
        calibrated = sum(bool(each.sensitivity) for each in deployments)
        levels = "Levels" if calibrated in (0, len(deployments)) else "Some levels"
        if calibrated and is_relative:
            yield f"{levels} at {site.name} are in dB re 1 µPa, and so above 0 dB."
        elif calibrated < len(deployments) and not is_relative:
            yield f"{levels} at {site.name} are relative to full scale: give its sensitivity."
