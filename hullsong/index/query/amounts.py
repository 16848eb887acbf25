"""Speeds, ranges, lengths and numbers of vessels."""

import re
from typing import TypeVar

from hullsong.ais.geodesy import KM_PER_NAUTICAL_MILE
from hullsong.index.query.lexicon import CRAFT, TYPE_WORD
from hullsong.index.query.sentence import Sentence, refuse_negated_span

Row = TypeVar("Row")

_COUNTING = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen twenty"
).split()
_NUMBER_WORDS = {word: float(value) for value, word in enumerate(_COUNTING)} | {
    "thirty": 30, "forty": 40, "fifty": 50,
    "half a": 0.5, "a single": 1, "single": 1, "a pair of": 2,
}  # fmt: skip
_DISTANCE_NOUN = r"(?:nautical )?mile\b|kilomet"
_THOUSANDS = r"[1-9]\d{0,2}(?:,\d{3})+"
_NUMBER = (
    rf"(?<![\d.,:])(?:{_THOUSANDS}|\d+(?:[.,]\d+)?|\.\d+)(?![.,:]?\d)|"
    rf"(?:{'|'.join(_NUMBER_WORDS)})\b|a(?= (?:{_DISTANCE_NOUN}))"
)
# Each unit: its quantity and its size. "metres" may be a range or a length. At sea, a mile is
# nautical.
_UNITS = {
    r"km/?h|kph|kilomet(?:er|re)s (?:per|an) hour": ("speed_kn", 1 / KM_PER_NAUTICAL_MILE),
    r"m/s|met(?:er|re)s (?:per|a) second": ("speed_kn", 3.6 / KM_PER_NAUTICAL_MILE),
    r"mph|miles (?:per|an) hour": ("speed_kn", 1.609344 / KM_PER_NAUTICAL_MILE),
    r"knots?|kn|kts?": ("speed_kn", 1.0),
    r"kilomet(?:er|re)s?|kms?": ("range_km", 1.0),
    r"(?:nautical )?miles?|nmi?": ("range_km", KM_PER_NAUTICAL_MILE),
    r"met(?:er|re)s?|m": ("metres", 1.0),
    r"feet|foot|ft": ("metres", 0.3048),
    rf"(?:other |different )?{CRAFT}": ("vessels", 1.0),
}
_UNIT = rf"(?:{'|'.join(_UNITS)})\b"
# Each comparison: the side that it bounds, whether it excludes its value, and what it implies.
_COMPARISONS = {
    r"(?:faster|quicker) than": ("min", True, "speed_kn"),
    r"slower than": ("max", True, "speed_kn"),
    r"(?:farther|further)(?: away)? than|beyond": ("min", True, "range_km"),
    r"(?:closer|nearer) than": ("max", True, "range_km"),
    r"within(?: a (?:range|radius) of)?|inside": ("max", False, "range_km"),
    r"(?:longer|bigger|larger) than": ("min", True, "length_m"),
    r"(?:shorter|smaller) than": ("max", True, "length_m"),
    r"at least|a minimum of|min(?:imum)?|>=": ("min", False, None),
    r"at most|up to|a maximum of|max(?:imum)?|<=": ("max", False, None),
    r"(?:more|greater|higher) than|over|above|exceeding|in excess of|>": ("min", True, None),
    r"(?:less|fewer|lower) than|under|below|<": ("max", True, None),
}
_NO_NUMBER_NEXT = r"\b(?! than| ?\d)"
_OR_MORE = (
    rf"\+| (?:or|and) (?:more|faster|longer|above|over|higher|f[au]rther|up){_NO_NUMBER_NEXT}"
)
_OR_LESS = rf" (?:or|and) (?:less|fewer|slower|shorter|below|under|lower|closer){_NO_NUMBER_NEXT}"
_CUES = {
    "speed_kn": "speed|sog",
    "range_km": "range|distance|away|off|of the|from the|cpa",
    "length_m": "length|long|loa",
}
_LEAD = (
    r"(?:(?:with|at) )?(?:an? )?"
    r"(?:(?P<cue>speeds?|sog|range|distance|cpa|length|loa)(?: of| is|:)? ?)?"
)
_TRAIL = (
    r"(?P<trail>[ -]long| in length| away| off| range| distance"
    r"| (?:of|from) the (?:hydrophone|site|recorder))?"
    r"(?P<deep> (?:deep|depth|down|of water))?"
)
_BEFORE_TYPE = rf" (?:(?:small|large|big|fast|slow) )?{TYPE_WORD}"
_OTHER_UNIT = re.compile(
    r" ?(?:k?hz|hertz|db|s|secs?|seconds?|ms|min|minutes?|h|hours?|days?|%|°)(?!\w)", re.IGNORECASE
)
_LONGEST_SHIP_M = 400
_ROUGH_SHARE = 0.1


def read_amounts(sentence: Sentence) -> None:
    unit = rf"(?:[ -]?(?P<unit>{_UNIT}))?"
    sentence.take(
        rf"{_LEAD}(?P<between>between )?(?:from |within )?(?P<low>{_NUMBER})"
        rf"(?: ?(?P<low_unit>{_UNIT}))?"
        rf"(?: ?- ?| to |\.\.|(?(between) and |(?!)))(?P<number>{_NUMBER}){unit}{_TRAIL}",
        _read_span,
    )
    sentence.take(
        rf"{_LEAD}(?:(?P<comparison>{'|'.join(_COMPARISONS)}) ?)?"
        r"(?P<rough>(?:about|around|roughly|approximately|near) |~ ?)?"
        r"(?P<exact>exactly |= ?)?"
        r"(?:only |just )?"
        rf"(?P<number>{_NUMBER})(?P<more>{_OR_MORE})?(?P<less>{_OR_LESS})?{unit}{_TRAIL}"
        rf"(?P<more_after>{_OR_MORE})?(?P<less_after>{_OR_LESS})?",
        _read_bound,
    )
    sentence.take(
        rf"no (?:{CRAFT}|shipping|traffic)(?: (?:around|nearby|present|in range))?|ship-free",
        _read_none,
    )
    sentence.take(
        rf"(?:several|multiple|many|overlapping)(?: {CRAFT}|(?={_BEFORE_TYPE}))", _read_several
    )
    sentence.take(
        rf"(?:no|without) other {CRAFT}|alone|on its own|by itself|"
        rf"(?:lone|solitary)(?={_BEFORE_TYPE})",
        _read_alone,
    )


def _read_span(sentence: Sentence, match: re.Match[str]) -> bool:
    # The upper end tells a range in metres from a length, for both.
    high = _amount(match, match["number"], match["unit"] or match["low_unit"], None)
    if high is None:
        return False
    unit = match["low_unit"] or match["unit"]
    low = _amount(match, match["low"], unit, high[0])
    if low is None or low[0] != high[0]:
        return False
    refuse_negated_span(match)
    for side, value in zip(("min", "max"), sorted([low[1], high[1]]), strict=True):
        _bound(sentence, side, low[0], value, match)
    return True


def _read_bound(sentence: Sentence, match: re.Match[str]) -> bool:
    side, is_exclusive, implied = None, False, None
    if match["comparison"]:
        side, is_exclusive, implied = _look_up(_COMPARISONS, match["comparison"])
    elif match["more"] or match["more_after"] or match["less"] or match["less_after"]:
        side = "min" if match["more"] or match["more_after"] else "max"
    if not (amount := _amount(match, match["number"], match["unit"], implied)):
        return False
    quantity, value = amount
    if side:
        if match["negated"]:
            side, is_exclusive = "min" if side == "max" else "max", not is_exclusive
        _bound(sentence, side, quantity, value, match, is_exclusive)
        return True
    refuse_negated_span(match)
    # A bare value: a speed rounds to it, a count equals it, and a distance is near it.
    slack = 0.5 if quantity == "speed_kn" and not match["rough"] else _ROUGH_SHARE * value
    slack *= quantity != "vessels" and not match["exact"]
    _bound(sentence, "min", quantity, max(0, value - slack), match)
    _bound(sentence, "max", quantity, value + slack, match)
    return True


def _amount(
    match: re.Match[str], number: str, unit: str | None, implied: str | None
) -> tuple[str, float] | None:
    """The quantity and its value in the field's own unit, or None if this is some other number."""
    value = _value(number)
    cue = f"{match['cue'] or ''} {match['trail'] or ''}".lower()
    implied = next(
        (quantity for quantity, words in _CUES.items() if re.search(words, cue)), implied
    )
    before, after = match.string[: match.start()].lower(), match.string[match.end() :]
    # Wind has a speed and water has a depth, and neither is a vessel's.
    if match["deep"] or re.search(
        r"\b(?:depths?|winds?|gusts?|currents?|waves?)(?: of)? $", before
    ):
        return None
    if re.match(r"(?i) (?:of )?(?:wind|current|waves?|swell)\b", after):
        return None
    if unit is None:
        is_count = implied is None and re.match(_BEFORE_TYPE, after, re.IGNORECASE)
        if is_count and value.is_integer() and value < 100:
            return "vessels", value
        return (implied, value) if implied and not _OTHER_UNIT.match(after) else None
    quantity, size = _look_up(_UNITS, unit)
    value *= size
    if quantity == "metres":
        is_range = implied == "range_km" or (implied is None and value > _LONGEST_SHIP_M)
        return ("range_km", value / 1000) if is_range else ("length_m", value)
    return (quantity, value) if quantity != "vessels" or value.is_integer() else None


def _value(number: str) -> float:
    if number[0].isalpha():
        return float(_NUMBER_WORDS.get(number.lower(), 1))
    return float(number.replace(",", "" if re.fullmatch(_THOUSANDS, number) else "."))


def _look_up(table: dict[str, Row], written: str) -> Row:
    return next(
        row for pattern, row in table.items() if re.fullmatch(pattern, written, re.IGNORECASE)
    )


def _bound(
    sentence: Sentence,
    side: str,
    quantity: str,
    value: float,
    match: re.Match[str],
    is_exclusive: bool = False,
) -> None:
    field = f"{side}_{quantity}"
    if quantity == "vessels":
        value += is_exclusive * (1 if side == "min" else -1)
    elif is_exclusive:
        sentence.extend("exclusive", [field])
    sentence.set_once(field, round(value, 4), match)


def _read_none(sentence: Sentence, match: re.Match[str]) -> None:
    _bound(sentence, "max", "vessels", 0, match)


def _read_several(sentence: Sentence, match: re.Match[str]) -> None:
    side, count = ("max", 1) if match["negated"] else ("min", 2)
    _bound(sentence, side, "vessels", count, match)


def _read_alone(sentence: Sentence, match: re.Match[str]) -> bool:
    # "A humpback alone" is not about vessels.
    is_of_vessel = sentence.found.keys() & {"names", "mmsi"} or re.search(
        TYPE_WORD, match.string.replace(match[0], ""), re.IGNORECASE
    )
    if is_of_vessel and not match["negated"]:
        sentence.found["alone"] = True
    return "alone" in sentence.found
