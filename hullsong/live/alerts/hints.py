"""Say why an alert cannot be checked, or can never fire."""

from collections.abc import Iterator
from datetime import UTC, datetime

from hullsong.audio.levels import EDGES_HZ, band_name, band_number
from hullsong.db import Session, alert_store
from hullsong.db.arrival_store import Stage
from hullsong.db.site_store import Site, load_sites
from hullsong.detectors.files import Card
from hullsong.errors import HullsongError
from hullsong.index.detections import find_detector
from hullsong.index.search.chances import lowest_pitch_hz
from hullsong.index.search.hints import classifier_hints, identity_hints
from hullsong.index.store import Store
from hullsong.live.alerts.rule import Rule
from hullsong.names import name_key
from hullsong.records.conditions import Conditions


def problem_of(store: Store, session: Session, rule: Rule) -> str | None:
    """Why the alert cannot be checked, if that can be told without loading a model."""
    try:
        rows = [find_detector(session, name) for name in rule.detectors]
        backbone = store.current_model().backbone if rows or rule.sound else None
    except HullsongError as error:
        return str(error)
    for row in rows:
        if (own := Card.model_validate_json(row.card).backbone) != backbone:
            return (
                f"The detector {row.name} was taught on another backbone ({own}) than this "
                f"archive's model has ({backbone}): teach it afresh."
            )
    return None


def alert_hints(store: Store, session: Session, rule: Rule) -> list[str]:
    c = rule.conditions
    hints = [*time_hints(c), *identity_hints(session, c.only(["sites", "not_sites"]))]
    if c.asks_classifier:
        hints += classifier_hints(store.current_classifier(), c)
    if rule.sound and not problem_of(store, session, rule):
        top_hz = store.current_model().heard_hz[1]
        if lowest_pitch_hz(rule.sound) >= top_hz:
            hints.append(f"“{rule.sound}” lies above the {top_hz:g} Hz that the model hears.")
    wanted, unwanted = set(map(name_key, c.sites)), set(map(name_key, c.not_sites))
    for site in load_sites(session).values():
        if (key := name_key(site.name)) not in unwanted and (key in wanted or not wanted):
            hints += _ais_hints(site, rule)
            hints += _level_hints(site, c)
            hints += _rate_hints(site, rule, alert_store.newest_rate_hz(session, site.id))
    return hints


def time_hints(c: Conditions) -> Iterator[str]:
    if c.before and c.before > datetime.now(UTC):
        yield f"It will never fire on audio from after {c.before:%Y-%m-%d %H:%M} UTC."
    elif c.before:
        yield (
            f"It asks for audio from before {c.before:%Y-%m-%d %H:%M} UTC, which is past, so no "
            "new recording will fire it: leave the date out."
        )


def _ais_hints(site: Site, rule: Rule) -> Iterator[str]:
    c = rule.conditions
    if Stage.AUDIO in rule.stages:
        return
    if site.latest.ais_kept_km is None:
        yield f"{site.name} has no AIS yet, which this alert needs: watch it with --ais."
    if (c.min_range_km or 0) >= site.near_km:
        yield (
            f"It can never fire at {site.name}, where vessels are known only within "
            f"{site.near_km:g} km: raise --near-km."
        )
    elif (c.max_range_km or 0) > site.near_km:
        yield (
            f"At {site.name} vessels are known only within {site.near_km:g} km, so one farther "
            "out will not count: raise --near-km."
        )


def _level_hints(site: Site, c: Conditions) -> Iterator[str]:
    bounds_db = [db for db in (c.min_level_db, c.max_level_db) if db is not None]
    if not site.latest.sensitivity and (c.asks_passages or any(db > 0 for db in bounds_db)):
        outcome = "always" if c.min_level_db is None and not c.asks_passages else "never"
        yield (
            f"{site.name} is not calibrated, so its levels are below 0 dB re full scale and will "
            f"{outcome} meet this limit: give its --sensitivity."
        )
    elif site.latest.sensitivity and any(db < 0 for db in bounds_db):
        yield f"Levels at {site.name} are in dB re 1 µPa, and so above 0 dB: raise the limit."


def _rate_hints(site: Site, rule: Rule, rate_hz: int | None) -> Iterator[str]:
    if rate_hz is None:
        return
    too_low = f"It can never fire at {site.name}, as its rate of {rate_hz:,} Hz is too low for"
    if rule.sound and rate_hz <= 2 * lowest_pitch_hz(rule.sound):
        yield f"{too_low} “{rule.sound}”."
    if (band_hz := rule.conditions.band_hz) and rate_hz < 2 * EDGES_HZ[band_number(band_hz) + 1]:
        yield f"{too_low} the {band_name(band_number(band_hz))} Hz band."
