"""What is sent for an event: its hit, and one sentence for a chat."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from uuid import uuid4

from hullsong.ais.captions import CAPTION_FIELDS
from hullsong.audio.levels import band_name, band_number
from hullsong.index.search.filters import detector_probability
from hullsong.index.search.hits import describe_hits
from hullsong.index.search.ranking import PASSAGE_ORDERS, implied_sort
from hullsong.index.search.runs import find_runs
from hullsong.live.alerts.matches import Matches
from hullsong.live.alerts.rule import Rule
from hullsong.live.alerts.spells import Spell
from hullsong.live.links import clip_link
from hullsong.numerals import counted
from hullsong.records.conditions import PASSAGE_FIELDS, QUANTITIES, Conditions
from hullsong.records.live import AlertMessage
from hullsong.records.results import Hit, VesselInRange
from hullsong.taxonomy.vessels import TYPES


@dataclass(frozen=True)
class Sighting:
    """A spell's best hit, with the vessel in it that was asked for, and the detector that fired."""

    hit: Hit
    vessel: VesselInRange | None
    detector: str | None


def describe_spell(matches: Matches, spell: Spell) -> Sighting:
    table = matches.table
    run = next(find_runs(table, matches.ranking(spell.rows, spell.mmsi), merge=True))
    (hit,) = describe_hits(table, [(run, matches.matched_by(run.best))], CAPTION_FIELDS)
    if matches.chances is not None:
        hit.match_probability = matches.chances.item(run.best)
    place = matches.vessel_place(run.best, spell.mmsi)
    detector = max(
        matches.rule.conditions.detected,
        key=lambda name: detector_probability(table, [name])[run.best],
        default=None,
    )
    return Sighting(hit, None if place is None else hit.vessels[place], detector)


def message_for(
    name: str, rule: Rule, seen: Sighting, start_s: float, is_late: bool, page_url: str
) -> AlertMessage:
    start = datetime.fromtimestamp(round(start_s, 3), UTC)
    what = ", with ".join(_findings(rule, seen)) or ", ".join(rule.reading("", []).understood)
    caveats = ["simulated audio"] if seen.hit.simulated else []
    if is_late:
        caveats.append("reported late")
    text = f"{name} at {seen.hit.site}, {start:%Y-%m-%d %H:%M:%S} UTC: {what}"
    return AlertMessage(
        alert=name,
        event_id=str(uuid4()),
        site=seen.hit.site,
        start=start,
        hit=seen.hit,
        link=clip_link(page_url, seen.hit.clip_id),
        kind="match",
        late=is_late,
        text=f"{text}; {', '.join(caveats)}." if caveats else f"{text}.",
    )


def _findings(rule: Rule, seen: Sighting) -> Iterator[str]:
    c, hit = rule.conditions, seen.hit
    if hit.match_probability is not None:
        yield f"{rule.sound} heard (probability {hit.match_probability:.2f})"
    if c.detected:
        chance = "" if rule.sound or hit.score is None else f" (probability {hit.score:.2f})"
        yield f"{seen.detector} detected{chance}"
    if c.heard_as:
        yield f"heard as {class_heard(c, hit)}"
    if c.without_ais:
        yield "a vessel heard that AIS does not show"
    if rule.asked & {"min_level_db", "max_level_db"}:
        yield _level(hit, c.band_hz)
    if c.max_vessels == 0 and not hit.vessels:
        yield "no vessel in range"
    elif c.min_vessels:
        yield f"{counted(len(hit.vessels), 'vessel')} in range"
    elif seen.vessel:
        yield _vessel(seen.vessel)
    if (sort := implied_sort(c)) in PASSAGE_ORDERS and hit.score and not (rule.sound or c.detected):
        yield QUANTITIES[PASSAGE_ORDERS[sort][0]].format(f"{hit.score:.1f}")
    elif c.asks_passages or c.disagrees:
        of_passage = c.only([*PASSAGE_FIELDS, "disagrees"]).parts()
        yield ", ".join(words for words, _ in of_passage)


def class_heard(c: Conditions, hit: Hit) -> str:
    """Of those that were asked for, the one that the classifier gave the clip."""
    said = hit.prediction
    given = [*said.labels, *(said.groups or ())] if said else []
    return next((name for name in c.heard_as if name in given), c.heard_as[0])


def _level(hit: Hit, band_hz: float | None) -> str:
    if band_hz is None:
        return f"{hit.levels.broadband_db:.1f} {hit.levels.unit} broadband"
    band = band_name(band_number(band_hz))
    return f"{hit.levels.bands_db[band]:.1f} {hit.levels.unit} in the {band} Hz band"


def _vessel(vessel: VesselInRange) -> str:
    words = [TYPES[vessel.type].noun if vessel.type in TYPES else "vessel"]
    words.append(" ".join((vessel.name or f"MMSI {vessel.mmsi or 'unknown'}").split()))
    if vessel.range_km is not None:
        words.append(f"{vessel.range_km:.1f} km away")
    if vessel.speed_kn is not None:
        words.append(f"making {vessel.speed_kn:.1f} kn")
    return " ".join(words)
