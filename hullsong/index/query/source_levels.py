"""Read how loud a ship itself was: its source level, its radiated noise level and its excess."""

import re
from functools import partial

from hullsong.errors import HullsongError
from hullsong.index.query.amounts import refuse_alternatives, set_bound
from hullsong.index.query.lexicon import NEXT_CONDITION, TYPE_WORD
from hullsong.index.query.loudness import ABOVE, BELOW, refuse_other_measures
from hullsong.index.query.numerals import NUMBER
from hullsong.index.query.quantities import look_up
from hullsong.index.query.sentence import HOLE, NEGATION, Sentence, refuse_negated_span

DECIBELS = r"(?<![\w.])[-−+]?\d{1,3}(?:\.\d+)?(?![.,]?\d)"
DB = r" ?(?:dB|decibels?)"
COMPARISON = (
    rf"(?P<min>at or (?:above|over)|(?:more|greater) than or equal to|{ABOVE})|"
    rf"at or (?:below|under)|less than or equal to|{BELOW}"
)
OR_BEYOND = (
    r" (?:or|and) (?:(?P<up>more|louder|above|over|higher|up|greater)|less|quieter|below|under|"
    r"lower)\b(?! than| ?[-−\d])"
)
# Initials may be part of a vessel's name, so something must show that they are a level.
_AS_A_LEVEL = rf"(?= ?(?:(?:of|is|was) )?(?:{ABOVE}|{BELOW}|between|from|[-\d]|at \d|first|$|,))"
_MEASURES = {
    r"(?:monopole )?source[ -](?:(?:noise|sound(?: pressure)?) )?(?:levels?|spl|strengths?)|"
    rf"m?sls?{_AS_A_LEVEL}|(?:(?:noise |sound )?levels? )?at (?:the )?source": "source_level_db",
    r"(?:underwater )?radiated[ -](?:(?:noise|sound)(?: levels?)?|levels?)|"
    rf"(?:rnls?|urn){_AS_A_LEVEL}": "radiated_noise_level_db",
    r"(?<!in )excess(?: (?:source )?levels?)?": "excess_db",
}
_MEASURE = rf"\b(?:(?:broadband|overall|estimated|measured) )*(?P<measure>{'|'.join(_MEASURES)})\b"
_OWNED = r"(?:(?:with|ha(?:s|ve|d|ving)|whose) )?(?:(?:an?|the|its|their) )?"
_RE_1_UPA = r"\(?re\.? ?1 ?[uμ]Pa"
_AT_1_M = (
    rf"{DB} (?:{_RE_1_UPA}(?:\^?2)?(?:[ ·.*-]?m(?:\^?2)?|,? ?(?:@|at) ?1 ?m)|"
    r"(?:@|at|re) ?1 ?m)\b\)?"
)
_UNIT = rf"{DB}(?: {_RE_1_UPA}\)?)?(?: rms)?"
# With no unit, a number is a level only if nothing that follows says otherwise.
_UNIT_OR_NONE = rf"(?:{_UNIT}|(?= ?(?:$|[,;.?{HOLE}]|{NEXT_CONDITION}|{TYPE_WORD})))"
_SPAN = (
    rf"(?:between |from |in the range )?(?P<low>{DECIBELS})(?:{_UNIT})?"
    rf"(?:-| - | to | and )(?P<high>[-−+]?\d{{1,3}}(?:\.\d+)?){_UNIT_OR_NONE}"
)
_BOUND = (
    rf"(?P<not>{NEGATION} |outside (?:of )?)?(?:{_SPAN}|"
    rf"(?:{COMPARISON}) ?(?P<db>{DECIBELS}){_UNIT_OR_NONE}|"
    rf"(?P<stated>{DECIBELS})(?:(?P<plus>\+){_UNIT_OR_NONE}|(?:{_UNIT})?{OR_BEYOND}))"
)
# Words that may lie between a measure and its bound, as in "source level at 63 Hz above 160 dB".
_GAP = rf"(?:(?!\d{DB}|\b(?:levels?|spl|rl|received|than)\b)[^,;{HOLE}])*?"
# Further from the measure than just after it, these keep their usual meaning.
_RECEIVED = r"(?:loud|noisi|quiet)er than"
_MOST = r"highest|greatest|largest|biggest|loudest|top|max(?:imum)?|most|worst"
_LEAST = r"lowest|smallest|quietest|min(?:imum)?|least"
_RISING = r"\b(?:asc|increasing|low(?:est)? (?:first|to)|quietest)"
_BY_LEVEL = r"\b(?:loudest|noisiest|quietest)\b"
_PASSAGES = r"(?:passages?|pass(?:es)?|transits?|measurements?)"


def read_source_levels(sentence: Sentence) -> None:
    _spell_out_measures(sentence)
    if re.search(_MEASURE, sentence.text, re.IGNORECASE):
        refuse_other_measures(sentence)
        _spell_out_orders(sentence)
        _read_bounds(sentence)
        sentence.take(f"{_OWNED}(?:known |usable )?{_MEASURE}", _read_mention)
    if sentence.ordered_by:
        # "The five ships with the highest source level" does not ask for five in one clip.
        sentence.rewrite(
            rf"(?<!\w)(?:top )?(?P<what>{NUMBER} (?:{TYPE_WORD}|{_PASSAGES})) "
            rf"(?:(?:with|that|which|ha\w+|are|were|the) )*(?={_BY_LEVEL})",
            r"top \g<what> ",
        )
    if re.search(rf"{TYPE_WORD}|\b{_PASSAGES}\b", sentence.text, re.IGNORECASE):
        sentence.take(
            r"(?P<un>un)?usable(?! (?:audio|clips?|recordings?|data))",
            lambda _, m: sentence.set_once("usable", bool(m["un"]) == bool(m["negated"]), m),
        )


def set_level_bound(
    sentence: Sentence,
    quantity: str,
    side: str,
    db: float,
    is_exclusive: bool,
    match: re.Match[str],
) -> None:
    refuse_alternatives(match)
    set_bound(sentence, side, quantity, db + 0.0, match, is_exclusive)  # Never minus zero.


def side_of(match: re.Match[str]) -> tuple[str, bool]:
    """Return the side that a `COMPARISON` bounds, and whether it excludes its value."""
    includes = re.search(r"(?i)at (?:least|most|or)|equal|up to|reach|=", match[0])
    return "min" if match["min"] else "max", not includes


def unnamed(pattern: str) -> str:
    """A pattern can be used twice in another only without the names of its groups."""
    return re.sub(r"\(\?P<\w+>", "(?:", pattern)


def opposite(side: str) -> str:
    return "max" if side == "min" else "min"


def decibels(written: str) -> float:
    return float(written.replace("−", "-"))


def _spell_out_measures(sentence: Sentence) -> None:
    # A level "at 1 m" is a source level, unless the sentence names another measure.
    is_named = re.search(_MEASURE, sentence.text, re.IGNORECASE)
    sentence.rewrite(rf"(?<=\d){_AT_1_M}", " dB" if is_named else " dB source level")
    sentence.rewrite(
        rf"\b(?:(?P<least>min)|max)(?:imum)? {_MEASURE}(?: of)? (?={DECIBELS}{DB})",
        lambda match: f"{match['measure']} at {'least' if match['least'] else 'most'} ",
    )
    sentence.rewrite(
        r"\b(?:(?P<positive>positive)|negative) excess\b",
        lambda match: f"excess {'above' if match['positive'] else 'below'} 0 dB",
    )
    sentence.rewrite(
        rf"\bradiat(?:ing|ed|es?)(?= (?:{ABOVE}|{BELOW}|between)? ?[\d.]+(?:{DB}| and |-))",
        "radiated noise level",
    )


def _spell_out_orders(sentence: Sentence) -> None:
    """Leave "loudest" or "quietest" to be read as any order is, and note what it goes by."""

    def in_one_word(match: re.Match[str], is_lowest: bool) -> str:
        sentence.ordered_by = sentence.ordered_by or _quantity(match)
        return "quietest" if is_lowest else "loudest"

    def by_key(match: re.Match[str]) -> str:
        word = in_one_word(match, bool(re.search(_RISING, match[0], re.IGNORECASE)))
        is_said = re.search(_BY_LEVEL, match.string.replace(match[0], ""), re.IGNORECASE)
        return "" if is_said else f"{word} first"

    no_bound = rf"(?! (?:of |is |was )?(?:{ABOVE}|{BELOW}|between)? ?{DECIBELS}(?:{DB}|$))"
    way = (
        r"(?:(?:a|de)sc(?:ending)?|(?:in|de)creasing|"
        r"(?:(?:high|low)(?:est)?|loudest|quietest) (?:first|to (?:high|low)(?:est)?))"
    )
    sentence.rewrite(
        rf"\b(?:{_MOST}|(?P<least>{_LEAST}))(?P<count> {NUMBER})? {_MEASURE}{no_bound}",
        lambda match: in_one_word(match, bool(match["least"])) + (match["count"] or ""),
    )
    sentence.rewrite(
        r"\b(?:(?:(?:sort|order|rank)(?:ed)?(?: them)? )?by|in (?:order|terms) of) "
        rf"(?:their |its )?(?:{way} )?{_MEASURE}(?:,? \(?{way}\b\)?)?",
        by_key,
    )


def _read_bounds(sentence: Sentence) -> None:
    """Each measure is first put just before its bounds, which may be two joined by "and"."""
    one = unnamed(f"(?:{_BOUND})")
    bounds = rf"(?P<bounds>{one}(?:,? (?:and|but) {one})?)"
    link = r"(?: (?:of|is|are|was|were|that (?:is|was)))?:? ?"
    sentence.rewrite(
        rf"(?<!\w){bounds} (?:in |of )?{_MEASURE}(?!{link}{one})", r"\g<measure> \g<bounds>"
    )
    sentence.rewrite(
        rf"{_MEASURE}(?!{link}{one})(?P<gap> {_GAP})(?<!\w)(?!{_RECEIVED}){bounds}(?<=dB)",
        r"\g<measure> \g<bounds>\g<gap>",
    )
    sentence.take(rf"{_OWNED}{_MEASURE}{link}{bounds}", _read_measure)


def _read_measure(sentence: Sentence, match: re.Match[str]) -> None:
    quantity = _quantity(match)
    put = partial(set_level_bound, sentence, quantity, match=match)
    found = list(re.finditer(_BOUND, match["bounds"], re.IGNORECASE))
    if found[1:] or any(each["low"] for each in found):
        refuse_negated_span(match)
    for each in found:
        if each["low"]:
            if each["not"]:
                raise HullsongError(
                    f'"{each[0]}" asks for two separate spans: search each side of it in turn.'
                )
            low, high = sorted(map(decibels, each.group("low", "high")))
            put("min", low, False)
            put("max", high, False)
            continue
        side, is_exclusive = side_of(each)
        if each["stated"]:
            side, is_exclusive = "min" if each["plus"] or each["up"] else "max", False
        if bool(match["negated"]) != bool(each["not"]):
            side, is_exclusive = opposite(side), not is_exclusive
        put(side, decibels(each["db"] or each["stated"]), is_exclusive)


def _read_mention(sentence: Sentence, match: re.Match[str]) -> bool:
    """A measure with no bound asks for the passages that have one, the highest first."""
    if re.match(rf"(?i){_GAP}\d{DB}", match.string[match.end() :]):
        raise HullsongError(
            f'"{match["measure"]}" has no bound that Hullsong can read: write it as in '
            f'"{match["measure"]} above 185 dB".'
        )
    is_a_sound = re.fullmatch(r"(?i)excess|.*(?:noise|sound|source)", match["measure"])
    if is_a_sound and not re.search(_BY_LEVEL, match.string, re.IGNORECASE):
        return False  # As in "radiated noise from a ferry".
    if match["negated"]:
        sentence.set_once("usable", False, match)
    else:
        sentence.ordered_by = sentence.ordered_by or _quantity(match)
    return True


def _quantity(match: re.Match[str]) -> str:
    return look_up(_MEASURES, match["measure"])
