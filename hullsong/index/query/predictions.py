"""Read conditions on the classifier's predictions, and on their disagreements with AIS."""

import re
from collections.abc import Callable

from hullsong.bcnn.prediction import TYPE_UNCERTAIN
from hullsong.errors import HullsongError
from hullsong.index.query.lexicon import CRAFT, TYPE_WORD, types_in
from hullsong.index.query.sentence import Sentence
from hullsong.records.conditions import ANY_TYPE
from hullsong.taxonomy.vessels import CLASSES, OTHER_VESSEL, SHIP_CLASSES, label_of

_UNSEEN = (
    r"(?:(?:but|that (?:are|is|were|was)) )?(?:with(?:out| no) AIS|no AIS|non-AIS|"
    r"(?:not|missing|absent|hidden) (?:on|in|from|shown by|transmitting) AIS|"
    r"(?:with )?(?:its |their )?AIS (?:switched |turned )?off)"
)
_DISAGREES = (
    r"(?:(?:that|whose sound) )?(?:disagree(?:s|ing|ments?)?|at odds) with "
    r"(?:(?:the|its|their) )?(?:AIS(?: type)?|declared type)|"
    r"(?:AIS|type) (?:mismatch(?:es)?|disagreements?)|mis-?declared"
)
_GROUP_WORDS = {
    "mammal": r"(?:marine )?mammals?",
    "fish or shrimp": r"fish(?: (?:or|and) shrimp)?|(?:snapping )?shrimp",
    "weather": r"weather",
    "impulsive": r"impuls(?:es?|ive(?: (?:noise|sounds?))?)",
    "sonar": r"sonars?",
    "fault": r"(?:hydrophone )?faults?|faulty",
}
_HEARD = r"(?:heard|classified|predicted|reviewed) as (?:an? )?"
_QUANTITIES = {"uncertainty": "uncertainty", "probability": "vessel_probability"}


def read_predictions(sentence: Sentence) -> None:
    # "Clips without AIS" says nothing of a vessel.
    if re.search(rf"(?i){TYPE_WORD}|\bheard\b", sentence.text):
        unseen = rf"{_UNSEEN}|(?:dark|hidden)(?= {TYPE_WORD})(?<!after dark)"
        sentence.take(unseen, _setting("without_ais"))
    sentence.take(
        r"(?:yet )?(?P<un>un)?reviewed(?! as )",
        lambda _, m: sentence.set_once("reviewed", bool(m["un"]) == bool(m["negated"]), m),
    )
    sentence.take(_DISAGREES, _setting("disagrees"))
    sentence.take(
        rf"(?:{CRAFT},? )?(?:type uncertain|(?:of )?uncertain type)",
        lambda _, match: _require_labels(sentence, [TYPE_UNCERTAIN], match),
    )
    named = "|".join(
        map(re.escape, sorted([*sentence.vocabulary.classes, *CLASSES], key=len, reverse=True))
    )
    sentence.take(
        rf"{_HEARD}(?:(?P<named>{named})(?: (?:{CRAFT}|ferr(?:y|ies)))?|(?P<type>{TYPE_WORD}))",
        _read_class,
    )
    group = rf"(?:{'|'.join(_GROUP_WORDS.values())})"
    # A review has words of its own, so "reviewed as fish grunts" asks for no group.
    sentence.take(
        rf"(?!reviewed){_HEARD}(?P<groups>{group}(?: or (?:an? )?{group})*)", _read_groups
    )
    sentence.take(
        r"(?:with )?(?:an? )?(?P<quantity>uncertainty|(?:vessel |ship )?probability)(?: of| is)? ?"
        r"(?:(?P<min>over|above|at least|>=?)|under|below|at most|<=?) ?"
        r"(?P<number>\d*\.?\d+)(?P<percent> ?%)?",
        _read_bound,
    )
    sentence.take(
        r"(?:that )?(?:need(?:s|ing)?|for|to) review|uncertain|unsure|least sure|"
        r"(?P<sure>confident(?:ly)?|need(?:s|ing)? no review)",
        lambda _, m: sentence.set_once("needs_review", bool(m["sure"]) == bool(m["negated"]), m),
    )


def _setting(field: str) -> Callable[[Sentence, re.Match[str]], None]:
    def read(sentence: Sentence, match: re.Match[str]) -> None:
        _refuse_negation(match)
        sentence.found[field] = True

    return read


def _read_class(sentence: Sentence, match: re.Match[str]) -> None:
    if match["named"]:
        labels = [match["named"].lower()]
    elif (types := types_in(match["type"])) == [ANY_TYPE]:
        labels = [TYPE_UNCERTAIN, *SHIP_CLASSES, OTHER_VESSEL]
    else:
        labels = list(map(label_of, types))
    _require_labels(sentence, labels, match)


def _read_groups(sentence: Sentence, match: re.Match[str]) -> None:
    said = match["groups"].lower()
    groups = [group for group, words in _GROUP_WORDS.items() if re.search(words, said)]
    _require_labels(sentence, groups, match)


def _require_labels(sentence: Sentence, labels: list[str], match: re.Match[str]) -> None:
    if match["negated"] and "reviewed" not in match[0].lower():
        sentence.extend("not_heard_as", labels)
        return
    _refuse_negation(match)
    sentence.extend("heard_as", labels)
    if match[0].lower().startswith("reviewed"):
        sentence.set_once("reviewed", True, match)


def _read_bound(sentence: Sentence, match: re.Match[str]) -> None:
    side = "min" if bool(match["min"]) != bool(match["negated"]) else "max"
    field = f"{side}_{_QUANTITIES[match['quantity'].lower().split()[-1]]}"
    sentence.set_once(field, float(match["number"]) / (100 if match["percent"] else 1), match)


def _refuse_negation(match: re.Match[str]) -> None:
    if match["negated"]:
        raise HullsongError(f'"{match[0].strip()}" cannot be searched for: leave out the negation.')
