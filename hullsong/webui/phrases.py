"""Small pieces of wording that the page and the command line share."""

from datetime import datetime
from pathlib import Path

from hullsong.audio.levels import band_name, band_number
from hullsong.bcnn.prediction import Prediction
from hullsong.index.clips.listening import LONGEST_RUN_S
from hullsong.numerals import counted as counted
from hullsong.records.jobs import JobRequest
from hullsong.records.library import Batch
from hullsong.records.results import (
    LIKELY,
    Clip,
    DeploymentStatus,
    Hit,
    Passage,
    Review,
    SearchResult,
    VesselInRange,
)
from hullsong.taxonomy.sounds import VESSEL

API_PREFIX = "/api/v1"
SOURCE_UNIT = "dB re 1 µPa m"
_GROUNDS = {
    "ais": "Confirmed by AIS",
    "dataset": "Labelled so in its data set",
    "review": "Confirmed by a reviewer",
    "conditions": "Meets the conditions",
}


def iso(time: datetime) -> str:
    return f"{time:%Y-%m-%dT%H:%M:%SZ}"


def lasting(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:,.1f} h"


def where_in_file(hit: Clip | Review) -> str:
    channel = f", channel {hit.channel}" if hit.channel != 1 else ""
    span = f"{on_the_counter(hit.offset_s)}–{on_the_counter(hit.offset_s + hit.duration_s)}"
    if isinstance(hit, Hit | Review) and len(hit.parts) > 1:
        whole_s = sum(part.duration_s for part in hit.parts)
        return f"{span}{channel}, part of {lasting(whole_s)} in {len(hit.parts):,} files"
    return span + channel


def on_the_counter(offset_s: float) -> str:
    minutes, seconds = divmod(round(offset_s), 60)
    return (
        f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
        if minutes >= 60
        else f"{minutes}:{seconds:02}"
    )


def vessel_line(vessel: VesselInRange) -> str:
    return f"{vessel.name or 'Unnamed'} {vessel_facts(vessel)}"


def vessel_facts(vessel: VesselInRange) -> str:
    facts = [
        vessel.mmsi and f"MMSI {vessel.mmsi}",
        vessel.type or "type unknown",
        vessel.length_m and f"{vessel.length_m:g} m",
    ]
    motion = [] if vessel.speed_kn is None else [f"{vessel.speed_kn:.1f} kn"]
    motion += [] if vessel.range_km is None else [f"at {vessel.range_km:.2f} km"]
    known = ", ".join(str(fact) for fact in facts if fact)
    return f"({known}): {' '.join(motion)}".rstrip(": ")


def count_line(found: SearchResult) -> str:
    vessels = counted(found.vessel_count or 0, "vessel")
    return f"{counted(found.count or 0, 'passage')} with audio, by {vessels}."


def passage_line(passage: Passage) -> str:
    simulated = ", simulated" if passage.simulated else ""
    return (
        f"{iso(passage.closest)} {passage.vessel} "
        f"({passage.type or 'type unknown'}{simulated}): {passage.speed_kn:.1f} kn at "
        f"{passage.closest_km:.2f} km from {passage.site}, clip {passage.clip_id}"
    )


def source_line(passage: Passage) -> str:
    verdict = "usable" if passage.usable else f"not usable: {'; '.join(passage.reasons)}"
    if passage.source_level_db is None:
        return f"No source level, {verdict}"
    excess = "" if passage.excess_db is None else f" ({passage.excess_db:+.1f} dB on its class)"
    return f"Source level {passage.source_level_db:.1f} {SOURCE_UNIT}{excess}, {verdict}"


def decibels(level_db: float | None, unit: str = "") -> str:
    return "silent" if level_db is None else f"{level_db:.1f} {unit}".rstrip()


def chance(probability: float) -> str:
    """Rounding must not make a certainty of it."""
    return f"{min(max(probability, 0.01), 0.99):.0%}"


def likelihood_line(match_probability: float) -> str:
    return f"{chance(match_probability)} likely to hold the sound"


def none_fits_line(none_fits: float) -> str:
    return f"The chance that none of these labels fits is {chance(none_fits)}."


def prediction_line(prediction: Prediction) -> str:
    facts = [f"uncertainty {prediction.uncertainty:.2f}", *prediction.flags]
    if prediction.vessel_probability is not None:
        facts.insert(0, f"vessel {chance(prediction.vessel_probability)}")
    if prediction.needs_review:
        facts.append("needs review")
    line = f"Classifier: {' + '.join(prediction.labels)} ({', '.join(facts)})"
    others = [group for group in prediction.groups or () if group != VESSEL]
    return f"{line}; hears {', '.join(others)}" if others else line


def review_line(review: Review) -> str:
    said = " + ".join(review.labels) if review.present else f"no {' or '.join(review.labels)}"
    if review.band_hz:
        said += f" from {review.band_hz[0]:g} to {review.band_hz[1]:g} Hz"
    said = f"{review.reviewer} said {said} on {review.created:%Y-%m-%d}"
    return f"{said}: {review.note}" if review.note else said


def reviews_shown(clip: Clip) -> list[Review]:
    """The review with most say, and those since. Earlier ones have been overruled."""
    if clip.review is None:
        return []
    is_only_part = clip.review.band_hz or clip.review.duration_s < clip.duration_s - 0.01
    if is_only_part or not clip.review.present:
        return clip.reviews
    return clip.reviews[clip.reviews.index(clip.review) :]


def deployment_line(deployment: DeploymentStatus) -> str:
    start, end, curve = deployment.start, deployment.end, deployment.sensitivity
    dates = [f"{word} {iso(time)}" for word, time in (("from", start), ("until", end)) if time]
    facts = ["no position" if deployment.lat is None else f"at {deployment.lat},{deployment.lon}"]
    facts += sea_facts(deployment)
    if curve and len(curve) > 1:
        facts.append("a sensitivity curve")
    else:
        facts.append(f"sensitivity -{curve[0][1]:g} dB" if curve else "no sensitivity")
    return f"{' '.join(['Deployed', *dates])}: {', '.join(facts)}"


def sea_facts(deployment: DeploymentStatus) -> list[str]:
    known = (
        ("{:g} m deep", deployment.depth_m),
        ("in {:g} m of water", deployment.water_depth_m),
        ("over {}", deployment.seabed),
    )
    return [words.format(value) for words, value in known if value is not None]


def band_at(hz: float) -> str:
    return band_name(band_number(hz))


def batch_name(batch: Batch) -> str:
    return (
        f"Upload of {counted(batch.recordings, 'file')}"
        if batch.is_upload
        else Path(batch.folder).name
    )


def job_subject(request: JobRequest) -> str:
    if request.train:
        return "Tuning the search model" if request.train == "clapp" else "Training the classifier"
    names = [Path(path).name for path in (*request.paths, *request.ais)]
    if not names and (model := request.model or request.classifier):
        return f"Switching to {model}"
    more = f" and {len(names) - 2:,} more" if len(names) > 2 else ""
    return ", ".join(names[:2]) + more or "The site's settings"


def hit_grounds(hit: Hit, found: SearchResult, is_by_sound: bool) -> list[tuple[str, str]]:
    """What vouches for each part of a search, as a `matched_by` and some words."""
    ranked = [] if hit.score is None else [("sound", f"By sound · similarity {hit.score:.2f}")]
    if hit.match_probability is not None and hit.matched_by != "review":
        kind = "sound" if hit.match_probability >= LIKELY else "unlikely"
        ranked.insert(0, (kind, likelihood_line(hit.match_probability)))
    if hit.matched_by == "sound":
        return ranked
    if found.filters.get("detected") and not (is_by_sound or found.sort):
        detected = ("sound", f"Detector · {chance(hit.score or 0)} likely")
        return [
            detected,
            *([("ais", "AIS confirms the vessel")] if hit.matched_by == "ais" else []),
        ]
    if not (is_by_sound and hit.matched_by in ("ais", "dataset")):
        return [(hit.matched_by, _GROUNDS[hit.matched_by])]
    source = "AIS" if hit.matched_by == "ais" else "The data set"
    what = "that no such vessel is near" if found.filters.get("max_vessels") == 0 else "the vessel"
    return [(hit.matched_by, f"{source} confirms {what}, but not the sound"), *ranked]


def to_play(hit: Hit) -> list[int]:
    """All of a hit's clips, or as many around its best one as a player is given."""
    if hit.run_duration_s <= LONGEST_RUN_S:
        return hit.clip_ids
    # Half of what is allowed, as some clips may be longer than the mean.
    count = max(1, round(len(hit.clip_ids) * LONGEST_RUN_S / 2 / hit.run_duration_s))
    first = min(hit.clip_ids.index(hit.clip_id) - count // 2, len(hit.clip_ids) - count)
    return hit.clip_ids[max(first, 0) :][:count]
