"""Read the order of the hits, how many to show, and whether to count them."""

import re

from hullsong.errors import HullsongError
from hullsong.index.query.lexicon import CRAFT, TYPE_WORD
from hullsong.index.query.numerals import NUMBER, value_of
from hullsong.index.query.quantities import UNIT, look_up
from hullsong.index.query.sentence import HOLE, Sentence
from hullsong.index.query.words import WORD, has_sound_words, may_be_of_vessels
from hullsong.records.conditions import PASSAGE_LEVELS, Sort

_OF_CLIPS: dict[str, Sort] = {
    r"loudest|noisiest|most noisy|(?:the )?most noise|highest (?:\w+ )?levels?": "loudest",
    r"quietest|least noisy|(?:the )?least noise|lowest (?:\w+ )?levels?": "quietest",
    r"latest|most recent(?:ly)?": "latest",
    r"earliest|(?:in )?chronological(?:ly| order)?": "earliest",
    r"surest|most (?:confident|certain)": "surest",
    r"most uncertain|least (?:confident|certain)": "least-sure",
}
_OF_VESSELS: dict[str, Sort] = {
    r"fastest|quickest|speediest|(?:highest|top) speeds?(?! (?:of |over |under )?\d)": "fastest",
    r"slowest|lowest speeds?": "slowest",
    r"(?:nearest|closest)(?! (?:point of )?approach)|closest (?:point of )?approach(?:es)?"
    r"(?! (?:of|is|was|under|over|below|above|within|between|beyond|\w+ than|[<>\d]))": "nearest",
    r"f[au]rthest(?: away)?|most distant": "farthest",
    r"longest|largest|biggest": "longest",
    r"shortest|smallest": "shortest",
}
_ORDERS = _OF_CLIPS | _OF_VESSELS
_ORDER = "|".join(_ORDERS)
# Each key: the order with its highest value first, the order with its lowest, and the usual one.
_KEYS = {
    "speed|sog": ("fastest", "slowest", "fastest"),
    "(?:received |sound |noise )?level|loudness|noise|spl": ("loudest", "quietest", "loudest"),
    "range|distance|cpa|closest approach": ("farthest", "nearest", "nearest"),
    "length|size": ("longest", "shortest", "longest"),
    "date|time": ("latest", "earliest", "earliest"),
}
_DOWN = r"desc(?:ending)?|decreasing|high(?:est)? (?:first|to low(?:est)?)"
_UP = r"asc(?:ending)?|increasing|low(?:est)? (?:first|to high(?:est)?)"
_BY_KEY = (
    r"\b(?:(?:(?:sort|order|rank)(?:ed)?(?: them)? )?by|in order of) "
    rf"(?:(?P<lead>{_DOWN}|{_UP}) )?(?P<key>{'|'.join(_KEYS)})\b"
    rf"(?:,? \(?(?P<trail>{_DOWN}|{_UP})\b\)?)?"
)
_COUNT = (
    rf"{NUMBER}(?![\w%-])(?! (?:%|(?:k?hz|db|percent|seconds?|minutes?|or|to)\b|(?!{CRAFT}){UNIT}))"
)
_ENDS_A_BOUND = r"(?:\b(?:than|over|under|above|below|to|and|least|most|speed|length)|[<>=-]) ?$"
_PASSES = r"(?:pass(?:e[sd]|ages?)?|transits?|times?|seen|heard|recorded|detected)\b"


def spell_out_orders(sentence: Sentence) -> None:
    """Rewrite "sorted by speed" as "fastest", before "speed" can be taken for part of a bound."""

    def in_one_word(match: re.Match[str]) -> str:
        down, up, usual = look_up(_KEYS, match["key"])
        if not (way := match["lead"] or match["trail"]):
            # "By speed, slowest first"
            is_said = re.match(rf",? (?:{down}|{up})", match.string[match.end() :], re.IGNORECASE)
            return "" if is_said else f"{usual} first"
        return f"{down if re.fullmatch(_DOWN, way, re.IGNORECASE) else up} first"

    # "The oldest ship" would be one that was built long ago.
    sentence.rewrite(r"\bnewest(?= first)", "latest")
    sentence.rewrite(r"\boldest(?= first)", "earliest")
    sentence.rewrite(_BY_KEY, in_one_word)


def read_count(sentence: Sentence) -> None:
    sentence.take(
        r"how many(?: times)?|(?:^|(?<=the )|(?<=total ))(?:total )?(?:number|count) of"
        rf"(?! {CRAFT} (?:is |was )?(?:over|above|under|below|[<>=]))|^count|count$",
        _read_count,
    )
    if sentence.wants_count:
        sentence.rewrite(r"\b(?:(?:in )?total|different|distinct|unique)\b", "")


def read_orders(sentence: Sentence) -> None:
    """This runs after dates are read and before amounts, so "ten loudest ships" is no count."""
    sentence.rewrite(rf"\b(first|last) (?=(?:{_COUNT} )?(?P<next>{WORD}))", _in_time)
    sentence.rewrite(rf"\b({_ORDER}|best) ({_COUNT})", r"top \2 \1")
    sentence.rewrite(rf"(?<![\w.])(?:top[ -])?({_COUNT}) (?=(?:{_ORDER}|best)\b)", _as_top)
    sentence.take(
        rf"(?:top[ -]?|limit(?: to)? |(?:show|find|give|get|list)(?: me)? (?:the )?(?!an? |half))"
        rf"(?P<count>{_COUNT})(?! {CRAFT} (?:at once|at the same|together))(?: best)?|"
        rf"(?P<of_hits>{NUMBER}) (?:hits|results|examples|clips|matches)",
        _read_top,
    )
    sentence.take(rf"(?:the )?(?P<order>{_ORDER})(?: ones?)?(?: first)?", _read_order)
    if sentence.ordered_by and sentence.sort in (None, "loudest", "quietest"):
        sentence.sort = PASSAGE_LEVELS[sentence.ordered_by][sentence.sort == "quietest"]


def _in_time(match: re.Match[str]) -> str:
    """Rewrite "first" and "last" as orders where they pick among hits."""
    following = match.string[match.start("next") :]
    picks = re.match(rf"(?i){TYPE_WORD}|{_PASSES}", following) or has_sound_words(match["next"])
    before = match.string[: match.start()]
    if not picks or re.search(rf"(?i)\b(?:{_ORDER}|that|which) $", before):
        return match[0]
    return "earliest " if match[1].lower() == "first" else "latest "


def _as_top(match: re.Match[str]) -> str:
    is_a_bound = re.search(_ENDS_A_BOUND, match.string[: match.start()], re.IGNORECASE)
    return match[0] if is_a_bound else f"top {match[1]} "


def _read_count(sentence: Sentence, _: re.Match[str]) -> None:
    sentence.wants_count = True


def _read_top(sentence: Sentence, match: re.Match[str]) -> bool:
    count = value_of(match["count"] or match["of_hits"])
    if match["negated"] or sentence.top or count < 1 or not count.is_integer():
        return False
    sentence.top = int(count)
    return True


def _read_order(sentence: Sentence, match: re.Match[str]) -> bool:
    if match["negated"]:
        raise HullsongError(
            f'"{match[0].strip()}" sets no level or other bound: give one, as in "under 110 dB".'
        )
    sort, after = look_up(_ORDERS, match["order"]), match.string[match.end() :]
    if sort in _OF_VESSELS.values():
        subject = " ".join(after.split(HOLE)[0].split()[:2])
        # A passage's duration is not its vessel's length.
        is_duration = sort in ("longest", "shortest") and re.match(rf"(?i) {_PASSES}", after)
        if is_duration or not may_be_of_vessels(sentence, subject):
            return False
    if sentence.sort not in (None, sort):
        sentence.warn(f'"{match[0].strip()}" was left out, as hits can have only one order.')
    sentence.sort = sentence.sort or sort
    return True
