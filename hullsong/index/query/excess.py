"""Read comparisons of a ship with its class, which are bounds on its excess."""

import re

from hullsong.index.query.lexicon import CRAFT, TYPE_WORD
from hullsong.index.query.sentence import NEGATION, Sentence, refuse_negated_span
from hullsong.index.query.source_levels import (
    COMPARISON,
    DB,
    DECIBELS,
    OR_BEYOND,
    decibels,
    opposite,
    set_level_bound,
    side_of,
    unnamed,
)

_KIND = r"(?:(?:vessel|ship) )?(?:class(?:es)?|type|kind|size|speed|length)"
_OWN = rf"(?:their|its|the|that) (?:own |same )?{_KIND}(?:(?:,| and|, and) {_KIND})*"
_USUAL = r"(?:average|mean|norm|normal|typical|usual|expected|predicted)"
_MODEL = r"(?: (?:model|reference|spectrum|(?:source )?levels?|predictions?|predicts|predicted))*"
_CLASS = (
    rf"(?:(?:(?:the |is )?{_USUAL}|others?|(?:other|most) {CRAFT}|the rest) (?:for|of|in) {_OWN}|"
    rf"(?:(?:their|its|the) (?:own )?)?(?:(?:vessel|ship) )?class(?:es|'s)?(?! [ab]\b)"
    rf"(?: {_USUAL})?|"
    rf"(?:their|its) (?:own )?(?:(?:vessel|ship) )?(?:type|kind|peers)(?: {_USUAL})?|"
    rf"(?:the |what )?(?:jomopans(?:[ -]echo)?|j-e)|(?:similar|comparable) {CRAFT}){_MODEL}"
)
# These mean the class only where the sentence is about vessels.
_EXPECTED = (
    rf"(?:(?:the )?(?:expected|predicted|modell?ed)(?: by {_CLASS})?|(?:they|it) should(?: be)?|"
    rf"the (?:reference|model)){_MODEL}"
)
_LEVEL = r"(?:(?:with|whose) )?(?:an? )?(?:source levels?|excess) (?:(?:is|are|was|were|of) )?"
_WAY = (
    r"(?:(?P<louder>(?:loud|noisi|high)er th[ae]n|above|over|exceed(?:s|ing|ed)?|"
    r"in excess of)|(?:quiet|low)er th[ae]n|less (?:loud|noisy) than|below|under)"
)
_AMOUNT = (
    rf"(?:(?:between |from )?(?P<low>{DECIBELS})(?:{DB})?"
    rf"(?:-| - | to | and )(?P<high>[\d.]*\d){DB}|"
    rf"(?:(?P<comparison>{COMPARISON}) ?)?(?P<db>{DECIBELS})\+?{DB}(?P<beyond>{OR_BEYOND})?)"
)
_AGAINST = r"(?:for|relative to|compared (?:to|with)|against|in|of)"


def read_excess(sentence: Sentence) -> None:
    reference = _CLASS
    if re.search(rf"(?i){TYPE_WORD}|\bpassages?\b|source level", sentence.text):
        reference = f"(?:{_CLASS}|{_EXPECTED})"
    if not re.search(rf"(?i)\b(?:{reference}|for {_OWN})\b", sentence.text):
        return  # The patterns below are slow to compile.
    _spell_out(sentence, reference)
    sentence.take(rf"(?:{_LEVEL})?within (?P<db>{DECIBELS}){DB} of {reference}", _read_within)
    sentence.take(
        rf"(?:{_LEVEL})?(?P<not>{NEGATION} )?(?:{_AMOUNT} )?{_WAY} {reference}", _read_comparison
    )


def _spell_out(sentence: Sentence, reference: str) -> None:
    def as_order(match: re.Match[str]) -> str:
        sentence.ordered_by = "excess_db"
        return match["kept"] if match["kept"] else "loudest" if match["above"] else "quietest"

    sentence.rewrite(rf"\b(excess) (?:over|above|relative to) {reference}\b", r"\1")
    sentence.rewrite(
        rf"\b(?:(?P<kept>(?:loudest|noisiest|quietest)(?: [\w-]+){{0,3}}?) "
        rf"{_AGAINST} (?:(?!the class){reference}|{_OWN})|"
        rf"(?:f[au]rthest|most) (?:(?P<above>above|over)|below|under) {reference})\b",
        as_order,
    )
    sentence.rewrite(
        rf"\b(?:(?:unusually|too) )?(?:(?P<loud>loud|noisy)|quiet)(?P<type> {TYPE_WORD})? "
        rf"(?:for {_OWN}|{_AGAINST} {reference})\b",
        lambda m: f"{m['type'] or ''} {'above' if m['loud'] else 'below'} their class",
    )
    sentence.rewrite(rf"\b({unnamed(_WAY)} {reference}) by ({unnamed(_AMOUNT)})(?!\w)", r"\2 \1")


def _read_within(sentence: Sentence, match: re.Match[str]) -> None:
    refuse_negated_span(match)
    _set_span(sentence, decibels(match["db"]), -decibels(match["db"]), match)


def _set_span(sentence: Sentence, first_db: float, last_db: float, match: re.Match[str]) -> None:
    for side, db in zip(("min", "max"), sorted([first_db, last_db]), strict=True):
        set_level_bound(sentence, "excess_db", side, db, False, match)


def _read_comparison(sentence: Sentence, match: re.Match[str]) -> None:
    """A bare "5 dB above" means at least that, and "above" alone means more than 0 dB."""
    sign = 1 if match["louder"] else -1
    if match["low"]:
        refuse_negated_span(match)
        _set_span(sentence, sign * decibels(match["low"]), sign * decibels(match["high"]), match)
        return
    side, is_exclusive = "min", not match["db"]
    if match["comparison"]:
        side, is_exclusive = side_of(match)
    elif match["beyond"] and not match["up"]:
        side = "max"
    if sign < 0:
        side = opposite(side)
    if bool(match["negated"]) != bool(match["not"]):
        side, is_exclusive = opposite(side), not is_exclusive
    db = sign * decibels(match["db"] or "0")
    set_level_bound(sentence, "excess_db", side, db, is_exclusive, match)
