"""Small pieces of wording that the page and the command line share."""

from datetime import datetime
from pathlib import Path

from hullsong.audio.levels import band_name, band_number
from hullsong.bcnn.prediction import Prediction
from hullsong.records.jobs import JobRequest
from hullsong.records.results import Clip, Review, VesselInRange

API_PREFIX = "/api/v1"


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def iso(time: datetime) -> str:
    return f"{time:%Y-%m-%dT%H:%M:%SZ}"


def lasting(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:,.1f} h"


def where_in_file(hit: Clip | Review) -> str:
    channel = f", channel {hit.channel}" if hit.channel != 1 else ""
    return (
        f"{on_the_counter(hit.offset_s)}–{on_the_counter(hit.offset_s + hit.duration_s)}{channel}"
    )


def on_the_counter(offset_s: float) -> str:
    minutes, seconds = divmod(round(offset_s), 60)
    return (
        f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
        if minutes >= 60
        else f"{minutes}:{seconds:02}"
    )


def vessel_line(vessel: VesselInRange) -> str:
    facts = [
        vessel.mmsi and f"MMSI {vessel.mmsi}",
        vessel.type or "type unknown",
        vessel.length_m and f"{vessel.length_m:g} m",
    ]
    motion = [] if vessel.speed_kn is None else [f"{vessel.speed_kn:.1f} kn"]
    motion += [] if vessel.range_km is None else [f"at {vessel.range_km:.2f} km"]
    known = ", ".join(str(fact) for fact in facts if fact)
    return f"{vessel.name or 'Unnamed'} ({known}): {' '.join(motion)}".rstrip(": ")


def prediction_line(prediction: Prediction) -> str:
    facts = [f"uncertainty {prediction.uncertainty:.2f}", *prediction.flags]
    if prediction.vessel_probability is not None:
        # Rounding must not make a certainty of it.
        facts.insert(0, f"vessel {min(max(prediction.vessel_probability, 0.01), 0.99):.0%}")
    if prediction.needs_review:
        facts.append("needs review")
    return f"Classifier: {' + '.join(prediction.labels)} ({', '.join(facts)})"


def review_line(review: Review) -> str:
    said = f"{review.reviewer} said {' + '.join(review.labels)} on {review.created:%Y-%m-%d}"
    return f"{said}: {review.note}" if review.note else said


def band_at(hz: float) -> str:
    return band_name(band_number(hz))


def job_subject(request: JobRequest) -> str:
    names = [Path(path).name for path in (*request.paths, *request.ais)]
    more = f" and {len(names) - 2:,} more" if len(names) > 2 else ""
    return ", ".join(names[:2]) + more or "The site's settings"
