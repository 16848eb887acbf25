"""What a report leaves out and how to add it, and what its reader must be warned of."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import median

from hullsong.acoustics.seabed import fitted_change_db
from hullsong.ais.reading import DAY_S
from hullsong.analysis.noise.level_changes import FEWEST_DAYS
from hullsong.analysis.noise.periods import Period
from hullsong.analysis.noise.wording import UNITS, band_title, lasting, listed, percent
from hullsong.db.site_store import Deployment
from hullsong.index.status import untimed_warning
from hullsong.numerals import counted
from hullsong.records.report import Comparison, NoiseReport
from hullsong.records.results import Passage

_MEASURE = "run `hullsong check --repair` to measure it"
_NO_CLASSIFIER = (
    "Vessels absent from AIS are left out, because the archive has no classifier to tell a vessel "
    "from other sounds: choose one with `hullsong models --use NAME`."
)
# AIS that covers less of the usable audio than this gets a warning.
_NEARLY_ALL = 0.95
_FIT_ERROR_DB = 3
_YEAR_S = 366 * DAY_S


def left_out(report: NoiseReport, period: Period) -> dict[str, str]:
    """By the name of the report's field."""
    why = {
        "levels": _why_no_levels(report),
        "traffic": (no_ais := _why_no_traffic(report, period)),
        "source_levels": no_ais or _why_no_source_levels(report, period.deployments),
        "hidden_vessels": no_ais or (None if report.hidden_vessels else _NO_CLASSIFIER),
    }
    return {name: reason for name, reason in why.items() if reason}


def _why_no_levels(report: NoiseReport) -> str | None:
    if report.levels:
        return None
    if report.effort.unmeasured_s:
        return f"Levels are left out, because an older version indexed the audio: {_MEASURE}."
    return "Levels are left out, because all the audio is silent or clipped: check the recorder."


def _why_no_traffic(report: NoiseReport, period: Period) -> str | None:
    if report.traffic:
        return None
    start = "Traffic, source levels and vessels absent from AIS are left out, because"
    if not any(each.position for each in period.deployments):
        return f"{start} the site has no position or AIS: index with --at LAT,LON and --ais LOG."
    if report.effort.with_ais_s is not None and not report.levels:
        return f"{start} no vessel passed during the audio, and none of that has levels."
    return f"{start} no AIS log covers the audio: add one with `hullsong index --ais LOG`."


def _why_no_source_levels(report: NoiseReport, deployments: list[Deployment]) -> str | None:
    if report.source_levels is None or report.source_levels.usable_passages:
        return None
    if not any(each.sensitivity and each.waveguide for each in deployments):
        return f"Source levels are left out, because the site lacks {_needs(deployments)}."
    return _why_no_levels(report)


def _needs(deployments: list[Deployment]) -> str:
    """What source levels need that some deployment lacks, and the remedy."""
    needs = {
        ("calibration", "--sensitivity"): all(each.sensitivity for each in deployments),
        ("the hydrophone's depth", "--depth-m"): all(each.depth_m for each in deployments),
        ("the water's depth", "--water-depth-m"): all(each.water_depth_m for each in deployments),
    }
    facts, options = zip(*(need for need, is_met in needs.items() if not is_met), strict=True)
    return f"{listed(list(facts))}: index with {listed(list(options))}"


def of_period(report: NoiseReport, period: Period, untimed_recordings: int) -> Iterator[str]:
    if untimed_recordings:
        yield untimed_warning(untimed_recordings)
    if any(later_s - at_s > _YEAR_S for at_s, later_s in pairwise(period.clip_efforts_s)):
        yield (
            "Over a year passes between two recordings, as when a recorder's clock was never set: "
            "correct its times, or choose a shorter period."
        )
    if report.levels:
        yield from _of_levels(report, period.deployments)
    effort, deployments = report.effort, period.deployments
    if report.traffic and (effort.with_ais_s or 0) < _NEARLY_ALL * effort.usable_s:
        yield (
            f"AIS covers {percent((effort.with_ais_s or 0) / effort.usable_s)} of the usable "
            "audio, so passages in the rest are not counted: add any other logs with --ais."
        )
    is_complete = all(each.sensitivity and each.waveguide for each in deployments)
    if report.source_levels and not is_complete and "source_levels" not in report.left_out:
        yield f"Some passages have no source level, as a deployment lacks {_needs(deployments)}."
    if report.hidden_vessels:
        yield from report.hidden_vessels.warnings


def _of_levels(report: NoiseReport, deployments: list[Deployment]) -> Iterator[str]:
    effort = report.effort
    if not report.calibrated:
        yield (
            f"Levels are relative, in {report.level_unit}, and cannot be compared with another "
            "instrument's: index with --sensitivity to calibrate them."
        )
    if not report.calibrated and sum(not each.sensitivity for each in deployments) > 1:
        yield "The period spans several uncalibrated deployments, whose relative levels may differ."
    if effort.other_unit_s:
        kind = "uncalibrated" if report.calibrated else "calibrated"
        yield (
            f"{lasting(effort.other_unit_s)} of {kind} audio, in {UNITS[not report.calibrated]}, "
            "is left out so as not to mix units: give every deployment a sensitivity, or report on "
            "that time alone."
        )
    if effort.unmeasured_s:
        yield (
            f"{lasting(effort.unmeasured_s)} of audio is left out, because an older version "
            f"indexed it: {_MEASURE}."
        )
    partial = [name for name, each in report.levels.items() if each.effort_s < effort.usable_s]
    if partial:
        yield (
            f"The sample rate changes: the bands from {band_title(partial[0])} up have less effort "
            "than the rest, and the broadband level does not always cover the same frequencies."
        )


def of_seabed(period: Period, passages: Sequence[Passage]) -> Iterator[str]:
    """Warn if the way in which close ships' sound fell off does not fit the given seabed."""
    for deployment in (each for each in period.deployments if each.seabed):
        angles_deg = [
            each.fitted_angle_deg
            for each in passages
            if each.fitted_angle_deg is not None
            and deployment.start_s <= each.closest.timestamp() < deployment.end_s
        ]
        if not (angles_deg and (given := deployment.waveguide)):
            continue
        if abs(change_db := fitted_change_db(given, median(angles_deg))) > _FIT_ERROR_DB:
            yield (
                f"The sound of ships that passed close by does not fit a seabed of {given.seabed}, "
                f"whose critical angle is {given.critical_angle_deg:.0f}°, but one of about "
                f"{median(angles_deg):.0f}°. Source levels may be some {abs(change_db):.0f} dB too "
                f"{'low' if change_db > 0 else 'high'}: check the seabed and the depths."
            )


def of_comparison(
    report: NoiseReport, comparison: Comparison, period: Period, other: Period
) -> Iterator[str]:
    if max(period.from_s, other.from_s) < min(period.to_s, other.to_s):
        yield (
            "The two periods overlap, so they share data, which shrinks every change and makes its "
            "interval untrue: choose periods that are apart."
        )
    if len({each.start_s for each in [*period.deployments, *other.deployments]}) > 1:
        yield (
            "The two periods were not all recorded by one deployment, so a change may come from "
            "the instrument or its place, and not from the sea."
        )
    if comparison.effort.other_unit_s:
        yield (
            f"{lasting(comparison.effort.other_unit_s)} of the other period is left out, because "
            f"it is in {UNITS[not report.calibrated]}: give every deployment a sensitivity."
        )
    if comparison.effort.unmeasured_s:
        yield (
            f"{lasting(comparison.effort.unmeasured_s)} of the other period is left out, because "
            f"an older version indexed it: {_MEASURE}."
        )
    if comparison.level_changes and report.levels.keys() != comparison.levels.keys():
        yield (
            "The two periods have different sample rates, so their broadband levels cover "
            "different frequencies: compare the bands."
        )
    if comparison.level_changes and comparison.too_few_days:
        yield (
            f"There are too few days for an interval on a change in received level: this period "
            f"has {counted(comparison.days, 'day')} with audio and the other has "
            f"{comparison.other_days:,}, and each needs {FEWEST_DAYS}."
        )
