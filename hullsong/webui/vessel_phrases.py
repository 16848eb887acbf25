"""What the page and the command line say of one vessel."""

from hullsong.numerals import counted
from hullsong.records.vessels import VesselProfile
from hullsong.webui.phrases import SOURCE_UNIT

CAVEAT = (
    "The levels are of a passing ship, so they follow the method of ISO 17208 without "
    "complying with it."
)


def particulars_line(vessel: VesselProfile) -> str:
    facts = [
        f"MMSI {vessel.mmsi}" if vessel.mmsi > 0 else "No MMSI",
        vessel.type or "type unknown",
        f"{vessel.length_m:g} m" if vessel.length_m else "length unknown",
    ]
    if vessel.other_names:
        facts.append(f"also called {' and '.join(vessel.other_names)}")
    return " · ".join(facts)


def passages_line(vessel: VesselProfile) -> str:
    first, last = (f"{moment:%Y-%m-%d}" for moment in (vessel.first, vessel.last))
    when = f"on {first}" if first == last else f"from {first} to {last}"
    usable = f"{vessel.usable_count:,}" if vessel.usable_count else "none"
    return (
        f"{counted(vessel.passage_count, 'passage')} with audio at {' and '.join(vessel.sites)} "
        f"{when}, of which {usable} {'are' if vessel.usable_count > 1 else 'is'} usable."
    )


def level_line(vessel: VesselProfile) -> str:
    if vessel.source_level_db is None:
        return "It has no source level, because no passage is usable."
    median = "median " if vessel.usable_count > 1 else ""
    line = (
        f"Its {median}source level is {vessel.source_level_db:.1f} {SOURCE_UNIT} at "
        f"{vessel.speed_kn:.1f} kn"
    )
    if vessel.excess_db is None:
        return f"{line}."
    side = "below" if vessel.excess_db < 0 else "above"
    return (
        f"{line}, which is {abs(vessel.excess_db):.1f} dB {side} the level expected of its class "
        f"({vessel.ship_class})."
    )


def trend_line(vessel: VesselProfile) -> str:
    if (trend := vessel.speed_trend) is None:
        return ""
    if trend.slope_db is None:
        return "Its usable passages are too few, or too alike in speed, to give a slope of its own."
    return (
        f"Its level goes as {trend.slope_db:.0f} log₁₀ of speed (95% interval "
        f"{trend.slope_low_db:.0f} to {trend.slope_high_db:.0f}), where "
        f"{trend.expected_slope_db:g} is expected."
    )


def reason_lines(vessel: VesselProfile) -> list[str]:
    return [
        f"In {counted(count, 'passage')}, {reason}." for reason, count in vessel.reasons.items()
    ]
