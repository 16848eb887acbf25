"""Bounds on speed, range, length and the number of vessels."""

import re

from hullsong.errors import HullsongError
from hullsong.index.query.lexicon import TYPE_WORD
from hullsong.index.query.numerals import NUMBER, STARTS_A_NUMBER, value_of
from hullsong.index.query.quantities import UNIT, amount_of, look_up
from hullsong.index.query.sentence import Sentence, refuse_negated_span

# Each comparison: the side that it bounds, whether it excludes its value, and what it implies.
_COMPARISONS = {
    r"(?:faster|quicker) than": ("min", True, "speed_kn"),
    r"slower than": ("max", True, "speed_kn"),
    r"(?:farther|further)(?: away| out)? than|beyond|past": ("min", True, "range_km"),
    r"(?:closer|nearer) than": ("max", True, "range_km"),
    r"within(?: a (?:range|radius|distance) of| an?)?|inside(?: of| an?)?|out to|"
    r"as (?:far|close|near) as": ("max", False, "range_km"),
    r"(?:longer|bigger|larger) than": ("min", True, "length_m"),
    r"(?:shorter|smaller) than": ("max", True, "length_m"),
    r"at least|a minimum of|min(?:imum)?|>=|upwards of|at or (?:above|over)|"
    r"(?:more|greater) than or equal to": ("min", False, None),
    r"at most|up to|a maximum of|max(?:imum)?|<=|at or (?:below|under)|"
    r"less than or equal to": ("max", False, None),
    r"(?:more|greater|higher) than|over|above|exceed(?:ing|ed|s)?|in excess of|>": (
        "min",
        True,
        None,
    ),
    r"(?:less|fewer|lower) than|under|below|<": ("max", True, None),
}
_COMPARISON = "|".join(_COMPARISONS)
_CUE = (
    r"speeds?(?: over ground)?|sog|ranges?|distances?|radius|cpa|closest (?:point of )?approach|"
    r"lengths?(?: overall)?|loa"
)
_NO_NUMBER_NEXT = rf"\b(?! than| to\b|(?: (?:{_CUE}))?(?: of)? ?{STARTS_A_NUMBER})"
_MORE = r"more|greater|faster|longer|larger|bigger|above|over|higher|f[au]rther|beyond|up(?:wards)?"
_LESS = r"less|fewer|slower|shorter|smaller|below|under|lower|closer|nearer"
_OR_BEYOND = rf"\+| (?:or|and) (?:{_MORE}|{_LESS}){_NO_NUMBER_NEXT}"
# Only after a unit, as "5 min" is a duration.
_LIMIT = rf" (?:min(?:imum)?|at least|plus|max(?:imum)?|at most|tops){_NO_NUMBER_NEXT}"
_LEAD = (
    r"(?:with |(?P<at>at |pass(?:ing|es|ed)? (?:at |by )?))?(?:an? )??"
    rf"(?:(?P<limit>min(?:imum)? |max(?:imum)? |top )?(?P<cue>{_CUE})(?: of| is| was|:)? ?)?"
)
_TRAIL = (
    r"(?P<trail>[ -]long| in length| loa| radius| cpa"
    r"|(?: away)? (?:of|from|off) (?:the |our )?(?:hydrophone|site|recorder|sensor|mooring|array)s?"
    rf"| (?:away|off|range|distance|length){_NO_NUMBER_NEXT}(?! (?:{_COMPARISON}) ?\d)| away)?"
)
_AMOUNT = rf"{NUMBER}|a(?= (?:(?:nautical )?mile|kilomet(?:er|re)|km|cable|knot)\b)"
# A number after one of these is no count of the vessels in one clip.
_NUMBER_OF_HITS = r"\b(?:top|first|last|next|best|worst|\w{3,}est) (?:the )?$"
_ROUGH_SHARE = 0.1


def mark_ranges_from_sites(sentence: Sentence) -> None:
    """Rewrite "300 m from MB01" as "300 m away from MB01", so that it is still read as a range.

    The word "from" is removed with the site's name before amounts are read.
    """
    sites = "|".join(["site ", "station ", *map(re.escape, sentence.vocabulary.site_names)])
    sentence.rewrite(
        rf"(\d ?(?:m|ft)|met(?:er|re)s|feet) (?=from (?:the )?(?:{sites}))", r"\1 away "
    )


def read_amounts(sentence: Sentence) -> None:
    if not re.search(rf"{STARTS_A_NUMBER}|{UNIT}|single|pair", sentence.text, re.IGNORECASE):
        return  # The patterns below are slow to compile.
    sentence.rewrite(r"\b(?:a|one) (mile|kilomet(?:er|re)) and a half", r"1.5 \1")
    # "Over 10 but under 15 knots"
    sentence.rewrite(
        rf"(?<!\w)((?:{_COMPARISON}) ?[\d.]+)"
        rf"(?=,? (?:and |but |or )?(?:{_COMPARISON}) ?[\d.]+ ?({UNIT}))(?<!\.)",
        _lend_unit,
    )
    unit = rf"(?:[ -]?(?P<unit>{UNIT}))?"
    sentence.take(
        rf"{_LEAD}(?P<between>between )?(?:from |(?P<within>within ))?(?P<low>{_AMOUNT})"
        rf"(?: ?(?P<low_unit>{UNIT}))?"
        rf"(?: ?- ?| to |\.\.|(?P<either> or )|(?(between) and |(?!)))(?P<number>{_AMOUNT})"
        rf"{unit}{_TRAIL}",
        _read_span,
    )
    sentence.take(
        rf"{_LEAD}(?:(?P<comparison>{_COMPARISON}) ?)?"
        r"(?P<rough>(?:about|around|roughly|approximately|approx\.?|near) |~ ?)?"
        r"(?P<exact>exactly |= ?)?"
        r"(?:only |just )?"
        rf"(?P<number>{_AMOUNT})(?P<beyond>{_OR_BEYOND})?{unit}{_TRAIL}"
        rf"(?P<beyond_after>{_OR_BEYOND}|(?(unit){_LIMIT}|(?!)))?",
        _read_bound,
    )


def set_bound(
    sentence: Sentence,
    side: str,
    quantity: str,
    value: float,
    match: re.Match[str],
    is_exclusive: bool = False,
) -> None:
    field = f"{side}_{quantity}"
    if quantity == "vessels":
        if is_exclusive:
            value += 1 if side == "min" else -1
    elif is_exclusive:
        sentence.extend("exclusive", [field])
    sentence.set_once(field, round(value, 4), match)


def _lend_unit(match: re.Match[str]) -> str:
    """Give the first number of "over 10 but under 15 knots" the unit of the second.

    A comparison of speed or length, such as "faster than", is left alone: the unit may not fit it.
    """
    comparison = re.sub(r" ?[\d.]+$", "", match[1])
    is_lent = look_up(_COMPARISONS, comparison)[2] in (None, "range_km")
    return f"{match[1]} {match[2]}" if is_lent else match[1]


def _read_span(sentence: Sentence, match: re.Match[str]) -> bool:
    # The upper end tells a range in metres from a length, for both.
    implied = "range_km" if match["within"] else None
    high = amount_of(match, match["number"], match["unit"] or match["low_unit"], implied)
    if high is None:
        return False
    unit = match["low_unit"] or match["unit"]
    low = amount_of(match, match["low"], unit, high[0])
    if high[0] == "vessels" and not match["low_unit"]:
        low = "vessels", value_of(match["low"])
    if low is None or low[0] != high[0]:
        return False
    if match["either"] and (high[0] != "vessels" or high[1] - low[1] != 1):
        raise _alternatives_error(match)
    refuse_negated_span(match)
    refuse_alternatives(match)
    for side, value in zip(("min", "max"), sorted([low[1], high[1]]), strict=True):
        set_bound(sentence, side, low[0], value, match)
    return True


def _read_bound(sentence: Sentence, match: re.Match[str]) -> bool:
    side, is_exclusive, implied = _comparison(match)
    if not (amount := amount_of(match, match["number"], match["unit"], implied, side is None)):
        return False
    quantity, value = amount
    is_loose_count = quantity == "vessels" and not (side or match["exact"])
    if is_loose_count and re.search(_NUMBER_OF_HITS, match.string[: match.start()].lower()):
        return False
    refuse_alternatives(match)
    if side:
        if match["negated"]:
            side, is_exclusive = "min" if side == "max" else "max", not is_exclusive
        set_bound(sentence, side, quantity, value, match, is_exclusive)
        return True
    refuse_negated_span(match)
    # A bare value: a speed rounds to it, a count equals it, and a distance is near it.
    slack = 0.5 if quantity == "speed_kn" and not match["rough"] else _ROUGH_SHARE * value
    if quantity == "vessels" or match["exact"]:
        slack = 0.0
    set_bound(sentence, "min", quantity, max(0, value - slack), match)
    set_bound(sentence, "max", quantity, value + slack, match)
    return True


def _comparison(match: re.Match[str]) -> tuple[str | None, bool, str | None]:
    if match["comparison"]:
        return look_up(_COMPARISONS, match["comparison"])
    if words := (match["beyond"] or match["beyond_after"] or match["limit"] or "").lower():
        is_floor = re.search(rf"\+|\b(?:{_MORE}|min|least|plus)", words)
        is_range = re.search("rther|beyond|closer|nearer", words)
        return "min" if is_floor else "max", False, "range_km" if is_range else None
    if re.search("^outside|radius", match[0], re.IGNORECASE):
        return "max", False, "range_km"
    return None, False, None


def refuse_alternatives(match: re.Match[str]) -> None:
    """Refuse a bound that is an alternative, or that is meant for only one of the types named.

    A search applies all of its bounds together, to every type.
    """
    before, after = match.string[: match.start()].lower(), match.string[match.end() :].lower()
    is_for_one_type = re.search(TYPE_WORD, before) and re.match(
        rf" and (?:an? )?{TYPE_WORD}", after
    )
    if before.endswith(" or ") or re.match(",? or ", after) or is_for_one_type:
        raise _alternatives_error(match)


def _alternatives_error(match: re.Match[str]) -> HullsongError:
    return HullsongError(
        f'"{match[0].strip()}" belongs to one of several alternatives: search for each in turn.'
    )
