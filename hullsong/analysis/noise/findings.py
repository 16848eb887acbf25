"""The sentences with which a report opens. Each is made from the report's own fields."""

from collections.abc import Iterator

from hullsong.analysis.noise.ship_changes import ALL
from hullsong.analysis.noise.tally import MAIN_SERIES
from hullsong.analysis.noise.wording import (
    SOURCE_UNIT,
    class_title,
    interval,
    lasting,
    listed,
    percent,
    signed,
    span,
    tenths,
    vessel_title,
)
from hullsong.numerals import counted
from hullsong.records.comparison import ClassChange, Difference
from hullsong.records.detectors import Presence
from hullsong.records.hidden import HiddenVessels
from hullsong.records.report import Comparison, NoiseReport, TrafficSummary


def list_findings(report: NoiseReport) -> list[str]:
    findings = [
        *(
            ["These findings are from simulated data, and not from a real sea."]
            if report.simulated
            else []
        ),
        *_of_levels(report),
        *(_of_comparison(report.comparison) if report.comparison else []),
        *(_of_traffic(report.traffic) if report.traffic else []),
        *_of_sources(report),
        *(_of_hidden(report.hidden_vessels) if report.hidden_vessels else []),
        *map(presence_sentence, report.presence),
    ]
    return [*findings, _of_effort(report)]


def _of_effort(report: NoiseReport) -> str:
    effort = report.effort
    faults = {
        "silent": effort.silent_s,
        "clipped": effort.clipped_s,
        "not yet measured": effort.unmeasured_s,
        "in another unit": effort.other_unit_s,
    }
    lost = listed([f"{lasting(lost_s)} was {fault}" for fault, lost_s in faults.items() if lost_s])
    usable = f"{lasting(effort.usable_s)} of usable audio"
    start = f"The levels rest on {usable}, which is {percent(effort.usable_s / effort.period_s)}"
    if not effort.usable_s:
        return f"No audio gave a level: {lost}."
    return f"{start} of the period." + (f" Besides that, {lost}." if lost else "")


def _of_levels(report: NoiseReport) -> Iterator[str]:
    if not (broadband := report.levels.get("broadband")):
        return
    unit = report.level_unit + ("" if report.calibrated else " (relative, not calibrated)")
    low, median, high = (tenths(broadband.percentiles_db[each]) for each in ("5", "50", "95"))
    yield (
        f"The median broadband level was {median} {unit}. Nine seconds in ten lay between {low} "
        f"and {high} dB, and the mean (Leq) was {tenths(broadband.leq_db)} dB."
    )
    bands = [
        f"{tenths(report.levels[name].percentiles_db['50'])} {'dB' if at > 1 else unit} in the "
        f"{name} Hz band"
        for at, name in enumerate(MAIN_SERIES)
        if at and name in report.levels
    ]
    if bands:
        yield f"The median was {', and '.join(bands)}."


def _of_traffic(traffic: TrafficSummary) -> Iterator[str]:
    near = f"within {traffic.near_km:g} km"
    if traffic.passages:
        yield (
            f"{counted(traffic.vessels, 'vessel')} made {counted(traffic.passages, 'passage')} "
            f"{near} during the recordings."
        )
    else:
        yield f"AIS shows no passage {near} during the recordings."
    if traffic.vessel_share:
        about = f"A vessel was under way within {traffic.clear_km:g} km for"
        about += f" {percent(traffic.vessel_share)} of the time that had audio and AIS"
        dominated = f", and ships dominated the sound for {percent(traffic.dominated_share)}"
        yield f"{about}{'' if traffic.dominated_share is None else dominated}."


def _of_sources(report: NoiseReport) -> Iterator[str]:
    if not (sources := report.source_levels) or "source_levels" in report.left_out:
        return
    if not report.loudest_ships:
        why = (
            f" The commonest reason was that {r}." if (r := next(iter(sources.reasons), "")) else ""
        )
        yield f"No passage gave a usable source level.{why}"
        return
    ship, total = report.loudest_ships[0], sources.usable_passages + sources.unusable_passages
    excess = ""
    if ship.excess_db is not None:
        side = "above" if ship.excess_db >= 0 else "below"
        excess = f", {tenths(abs(ship.excess_db))} dB {side} the model for such a ship"
    yield (
        f"{sources.usable_passages:,} of {counted(total, 'passage')} gave a usable source level. "
        f"The loudest ship was {vessel_title(ship.name, ship.mmsi)}, at "
        f"{tenths(ship.source_level_db)} {SOURCE_UNIT} and {tenths(ship.speed_kn)} knots{excess}."
    )
    if len(sources.by_class) > 1:
        top = sources.by_class[0]
        yield (
            f"The loudest class was “{class_title(top.ship_class)}”, with a median of "
            f"{tenths(top.source_level_db)} {SOURCE_UNIT} over {counted(top.passages, 'passage')}."
        )


def _of_hidden(hidden: HiddenVessels) -> Iterator[str]:
    if not (hidden.vessels or hidden.watched_s):
        return
    count = len(hidden.vessels)
    found = "No vessel absent from AIS was found."
    if count:
        found = f"{counted(count, 'passage')} of sound that AIS does not explain "
        found += "was taken for a vessel." if count == 1 else "were taken for vessels."
    if hidden.watched_s:
        share = percent(hidden.noticeable_s / hidden.watched_s)
        found += (
            f" A typical hidden vessel could have been noticed for {share} of the time that had "
            "audio and AIS."
        )
    yield found


def presence_sentence(presence: Presence) -> str:
    found = f"The detector “{presence.name}” found nothing in {lasting(presence.effort_s)}."
    if presence.present_s:
        found = (
            f"The detector “{presence.name}” found its sound in {presence.periods_present:,} of "
            f"{counted(presence.periods_with_effort, presence.by)} with audio, for "
            f"{lasting(presence.present_s)} in all."
        )
    if not presence.validated:
        return f"{found} Its error rates have not been measured."
    precision, recall = (
        "unknown" if each is None else percent(each)
        for each in (presence.precision, presence.recall)
    )
    return f"{found} Its precision is {precision}, and its recall is {recall}."


def _of_comparison(comparison: Comparison) -> Iterator[str]:
    other = span(comparison.period)
    if not comparison.level_changes:
        yield f"Received levels cannot be compared with those of {other}."
    medians = [
        f"{_change(changes.percentiles_db['50'], 'dB')} "
        f"{'in broadband' if name == 'broadband' else f'at {name} Hz'}"
        for name, changes in comparison.level_changes.items()
        if name in MAIN_SERIES
    ]
    if medians:
        verdict = _verdict(comparison.level_changes["broadband"].percentiles_db["50"])
        yield f"Compared with {other}, the median level changed by {listed(medians)}. {verdict}"
    overall = [each for each in comparison.ship_changes if each.ship_class == ALL]
    for each in sorted(overall, key=lambda each: not each.paired):
        if each.vessels or not each.paired:
            yield _of_ships(each)


def _verdict(change: Difference) -> str:
    if change.low is None:
        return "There are too few days to tell that from chance."
    brackets = "The brackets are 95% intervals, so"
    if not change.is_clear:
        return f"{brackets} the change in broadband may be chance."
    side = "louder" if change.value > 0 else "quieter"
    return f"{brackets} in broadband this period was clearly {side}."


def _of_ships(change: ClassChange) -> str:
    who = (
        f"the {counted(change.vessels, 'vessel')} measured in both periods"
        if change.paired
        else f"all vessels, with {change.vessels:,} measured against {change.other_vessels:,}"
    )
    speed_kn = change.usable_speed_kn or change.speed_kn
    if change.too_few or not (speed_kn and change.source_level_db):
        return f"Among {who}, there are too few ships to compare source levels."
    clear = "is clear" if change.source_level_db.is_clear else "may be chance"
    return (
        f"Among {who}, speed changed by {_change(speed_kn, 'knots')} and source level by "
        f"{_change(change.source_level_db, 'dB')}. The change in level {clear}."
    )


def _change(change: Difference, unit: str) -> str:
    return f"{signed(change.value)} {unit}" + (f" ({ends})" if (ends := interval(change)) else "")
