"""Read phrases that count vessels, such as "no ships", "alone" and "several boats"."""

import re

from hullsong.errors import HullsongError
from hullsong.index.query.amounts import read_amounts, set_bound
from hullsong.index.query.lexicon import CRAFT, TYPE_WORD, types_in
from hullsong.index.query.quantities import BEFORE_TYPE
from hullsong.index.query.sentence import HOLE, Sentence
from hullsong.records.conditions import ANY_TYPE, PASSAGE_FIELDS

_IDENTITIES = {"names", "mmsi", "imo"}
_NONE = r"(?:no|neither|without(?: any| an?)?|free of|absence of)"
_IS_ABSENT = r"(?: (?:is|are|was|were))?(?: absent|(?: not|n'?t) (?:present|around|there|nearby))"
_AT_ONCE = r"\b(?:together|simultaneous(?:ly)?|at once|at the same time|overlapping|both)\b"
_BESIDE = (
    r" (?:with|plus|near|alongside|behind|and(?= (?:an?|one) )|"
    r"(?:pass|overtak|meet|cross|escort|follow|assist|tow)(?:ing|ed by))(?: an?| the| one)? "
)


def spell_out_negations(sentence: Sentence) -> None:
    sentence.rewrite(rf"\bnon[ -]({CRAFT}|shipping)\b", r"not \1,")
    sentence.rewrite(rf"\bnon[ -]({TYPE_WORD})", r"vessel, not \1,")
    sentence.rewrite(rf"\b((?:all|any|every)(?: {CRAFT})?) but(?= (?:the )?{TYPE_WORD})", r"\1 not")
    sentence.rewrite(
        rf"(?:\b(?:an?|the) )?({TYPE_WORD})(?:-free| excluded|{_IS_ABSENT})\b", r"no \1,"
    )


def read_absence(sentence: Sentence) -> None:
    """Read "no ships", or "no tankers within 2 km", as a count of zero.

    This runs before `read_amounts`, because "no tankers" is a count only if an amount follows it.
    """
    sentence.take(
        rf"{_NONE} (?P<size>(?:other|small|large|big|fast|slow) )?"
        rf"(?P<types>{TYPE_WORD}(?: nor {TYPE_WORD})*)(?: traffic)?"
        r"(?: (?:around|nearby|present|in range))?",
        _read_none,
    )


def read_company(sentence: Sentence) -> None:
    sentence.take(
        rf"(?:several|multiple|many|overlapping)(?: {CRAFT}|(?={BEFORE_TYPE}))", _read_several
    )
    sentence.take(
        rf"(?:no|without) other (?:{CRAFT}|traffic)|alone|on its own|by itself|"
        rf"(?:lone|solitary|isolated)(?={BEFORE_TYPE})",
        _read_alone,
    )


def read_vessel_meanwhile(sentence: Sentence) -> None:
    """In "whales while a tanker is passing", the tanker is no part of the sound."""
    sentence.take(
        r"(?:while|when(?:ever)?) (?:there (?:is|are|was|were) )?(?:an? |any |the )?"
        rf"(?P<types>{TYPE_WORD}(?: or (?:an? )?{TYPE_WORD})*)"
        r"(?:(?: (?:is|are|was|were))? (?:passing|sailing))?",
        _read_meanwhile,
    )


def refuse_two_at_once(sentence: Sentence, wanted: str) -> None:
    """Refuse a query for two different vessels in one clip.

    A list of types or names matches any one of them, so conditions cannot express that.
    """
    kinds = {tuple(types_in(word)) for word in re.findall(TYPE_WORD, wanted.lower())}
    named = sum(len(sentence.found.get(field, [])) for field in _IDENTITIES)
    are_several = len(kinds - {(ANY_TYPE,)}) > 1
    text = wanted.lower()
    is_at_once = re.search(_AT_ONCE, text) and not re.search(r"\bor\b", sentence.text.lower())
    if (is_at_once and (are_several or named > 1)) or (
        are_several and re.search(rf"{TYPE_WORD}{_BESIDE}{TYPE_WORD}", text)
    ):
        raise HullsongError(
            'A search cannot ask for two different vessels at once: name one, or join them by "or".'
        )


def _read_none(sentence: Sentence, match: re.Match[str]) -> bool:
    before, after = match.string[: match.start()], match.string[match.end() :]
    clause = Sentence(re.split(rf"(?i)[,;] | but |{TYPE_WORD}", after)[0], sentence.vocabulary)
    read_amounts(clause)
    absent = types_in(match["types"]) or [ANY_TYPE]
    is_no_ships = match[0].lower().startswith("no ") and absent == [ANY_TYPE] and not match["size"]
    has_level = sentence.found.keys() & PASSAGE_FIELDS and after.lstrip().startswith(HOLE)
    if not (clause.found or has_level or is_no_ships):
        return False
    if match["size"]:
        remedy = 'say "alone"' if match["size"].lower() == "other " else "give a length or a speed"
        raise HullsongError(f'"{match[0]}" cannot be counted within bounds: {remedy} instead.')
    # "Boat noise with no ships" asks for a vessel that AIS missed.
    others = types_in(f"{before} {after}")
    if sentence.found.keys() & _IDENTITIES or (others and {*others, *absent} != {ANY_TYPE}):
        raise HullsongError(
            f'"{match[0]}" cannot be asked together with another vessel: ask for one of the two.'
        )
    sentence.extend("types", [name for name in absent if name != ANY_TYPE])
    set_bound(sentence, "max", "vessels", 0, match)
    return True


def _read_meanwhile(sentence: Sentence, match: re.Match[str]) -> bool:
    others = match.string[: match.start()] + match.string[match.end() :]
    if is_read := not (match["negated"] or types_in(others)):
        sentence.extend("types", types_in(match["types"]))
    return is_read


def _read_several(sentence: Sentence, match: re.Match[str]) -> None:
    side, count = ("max", 1) if match["negated"] else ("min", 2)
    set_bound(sentence, side, "vessels", count, match)


def _read_alone(sentence: Sentence, match: re.Match[str]) -> bool:
    # "A humpback alone" is not about vessels.
    is_of_vessel = sentence.found.keys() & _IDENTITIES or re.search(
        TYPE_WORD, match.string.replace(match[0], ""), re.IGNORECASE
    )
    if is_of_vessel and not match["negated"]:
        sentence.found["alone"] = True
    return "alone" in sentence.found
