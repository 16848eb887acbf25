"""Received levels in decibels, and the band that they are taken in."""

import re

from hullsong.errors import HullsongError
from hullsong.index.query.sentence import HOLE, Sentence, refuse_negated_span

_DECIBELS = r"[-−]?\d{1,3}(?:\.\d+)?"
_UNIT = r" ?(?:dB(?: ?FS)?|decibels)(?: \(?(?:SPL|rms)\)?)?(?: \(?re\.? ?1 ?[uμ]Pa\)?)?(?: rms)?"
_LEVEL = (
    r"(?:with )?(?:an? )?(?:(?:received|broadband|rms|sound(?: pressure)?|noise) )*"
    r"(?:levels?|spl|rl|(?<=broadband )|(?<=received ))(?: of| is| was| were|:)? ?"
)
ABOVE = (
    r"(?:loud|noisi|great|high)er than|more than|over|above|at least|exceed(?:s|ing|ed)?|"
    r"in excess of|reach(?:es|ing|ed)?|>=?"
)
BELOW = r"(?:quiet|low)er than|less than|under|below|at most|up to|<=?"
_THIRD = (
    r"(?:(?:(?:one[ -])?third|1[/\u2044]3(?:rd)?|3rd)[ -]?oct(?:ave)?|"
    r"deci-?decade|tob|tol)(?: band)?"
)
_HERTZ = r"(?<![\d.,])(?P<hz>\d+(?:\.\d+|,\d\d?)?)[ -]?(?P<kilo>k)?(?:Hz|hertz)"
_BY_LEVEL = r"\b(?:loudest|noisiest|quietest|(?:highest|lowest) (?:\w+ )?levels?)\b"
# Each of these would be taken for the received level, and differs from it by many decibels.
_OTHER_MEASURES = (
    r"\b(?:(?:sound )?exposure(?: levels?)?|sel|snr|signal[ -]to[ -]noise|psd|"
    r"peak(?:[ -]to[ -]peak)?(?! (?:hours?|season))|spectr(?:al|um) (?:levels?|density)|"
    r"(?:above|over|below) (?:the )?(?:ambient|background|median|average|noise floor)|"
    r"(?<=db )(?:louder|quieter|higher|lower) than(?! ?[-−\d])|re\.? ?20 ?[uμ]Pa)\b|"
    r"(?:(?<=db )|(?<=pa ))(?:@|at|re) ?1 ?m\b|[uμ]Pa(?:[ ·.*-]?m\b|\^?2)|(?<=\d) ?dB ?\(?A\b(?! )"
)
_STRAY_SOURCE_LEVEL = r"\b(?:radiat\w+|(?-i:M?SL|RNL|URN)(?! (?-i:[A-Z]{3})))\b"
# "Broadband clicks" describes a sound, so the word must stand beside the level.
_BROADBAND = rf"\d{_UNIT} broadband\b|\bbroadband (?:{_LEVEL})?(?:{ABOVE}|{BELOW}|between) ?[-−\d]"
_BEFORE_ANOTHER_FREQUENCY = r"(?:\d ?(?:k?hz ?)?(?:-|to|and|or|,)|than|over|under|above|below) ?$"


def read_levels(sentence: Sentence) -> None:
    is_by_level = sentence.ordered_by or re.search(_BY_LEVEL, sentence.text, re.IGNORECASE)
    has_decibels = re.search(r"(?i)\d ?\+? ?(?:db|decibel)", sentence.text)
    if not (is_by_level or has_decibels or _bounded_levels(sentence)):
        return
    refuse_other_measures(sentence)
    if stray := re.search(_STRAY_SOURCE_LEVEL, sentence.text, re.IGNORECASE):
        raise HullsongError(
            f'"{stray[0]}" was not understood: write it as in "source level above 185 dB".'
        )
    is_broadband = _asks_for_broadband(sentence.text)
    sentence.take(
        rf"(?:{_LEVEL})?(?P<between>between )?(?:from )?(?P<low>{_DECIBELS})(?:{_UNIT})?"
        rf"(?: ?- ?| to |(?(between) and |(?!)))(?P<high>{_DECIBELS}){_UNIT}",
        _read_span,
    )
    sentence.take(
        rf"(?:{_LEVEL})?(?:(?P<min>{ABOVE})|{BELOW}) ?(?P<db>{_DECIBELS}){_UNIT}"
        r"(?: broadband| received(?: level)?)?",
        _read_bound,
    )
    sentence.take(
        rf"(?:{_LEVEL})?(?:at )?(?P<db>{_DECIBELS})(?P<plus>\+)?{_UNIT}(?(plus)| (?:or|and) "
        r"(?:(?P<min>more|louder|above|over|higher|up)|less|quieter|below|under|lower))",
        _read_bound,
    )
    levels = _bounded_levels(sentence)
    if (levels or is_by_level) and not is_broadband:
        _read_bands(sentence, bool(levels))
    if len(levels) > 1 and "band_hz" in sentence.found:
        raise HullsongError("A band would apply to every level named: search for each in turn.")


def refuse_other_measures(sentence: Sentence) -> None:
    if other := re.search(_OTHER_MEASURES, sentence.text, re.IGNORECASE):
        raise HullsongError(
            f'"{other[0].strip()}" cannot be searched for: ask for a received level, as in "louder '
            'than 120 dB", or for a ship\'s own, as in "source level above 185 dB" or "louder than '
            'its class".'
        )


def _bounded_levels(sentence: Sentence) -> set[str]:
    return {field[4:] for field in sentence.found if field.endswith("_db")}


def _asks_for_broadband(text: str) -> bool:
    """Both bounds on a level apply to one band, so a second level in another band is refused."""
    if not re.search(_BROADBAND, text, re.IGNORECASE):
        return False
    levels = re.findall(rf"\d{_UNIT}", text, re.IGNORECASE)
    if len(levels) > 1 and re.search(_HERTZ, text, re.IGNORECASE):
        raise HullsongError("A level is either broadband or in one band: search for each in turn.")
    return True


def _read_bands(sentence: Sentence, is_bounded: bool) -> None:
    sentence.take(
        rf"(?P<at>(?:at|in|for) (?:the )?)?(?P<named>(?:{_THIRD}|band)(?: levels?)? "
        r"(?:(?:at|of|around|cent(?:e?red) (?:on|at)) )?)?"
        rf"{_HERTZ}(?P<band>(?: (?:{_THIRD}|band))?(?: levels?| spl)?)",
        _read_band,
    )
    if re.search(r"(?i)\boctaves?\b", sentence.text):
        raise HullsongError(
            'Levels are kept for single third-octave bands: name one, as in "125 Hz third octave".'
        )
    left = re.search(_HERTZ, sentence.text, re.IGNORECASE)
    # "The loudest 20 Hz pulses" describes a sound.
    if left and (is_bounded or re.match(r"(?i) band| ?$| \|", sentence.text[left.end() :])):
        taken = "in another band" if "band_hz" in sentence.found else "broadband"
        sentence.warn(
            f'The level is {taken}, and "{left[0]}" was ranked as a sound: to take the level in '
            'one third-octave band, write "in the 125 Hz band".'
        )


def _read_span(sentence: Sentence, match: re.Match[str]) -> None:
    refuse_negated_span(match)
    for side, db in zip(
        ("min", "max"), sorted(map(_number, match.group("low", "high"))), strict=True
    ):
        sentence.set_once(f"{side}_level_db", db, match)


def _read_bound(sentence: Sentence, match: re.Match[str]) -> None:
    is_floor = bool(match["min"] or match.groupdict().get("plus"))
    side = "min" if is_floor != bool(match["negated"]) else "max"
    sentence.set_once(f"{side}_level_db", _number(match["db"]), match)


def _read_band(sentence: Sentence, match: re.Match[str]) -> bool:
    before, after = match.string[: match.start()].lower(), match.string[match.end() :].lower()
    is_one_of_two = re.search(_BEFORE_ANOTHER_FREQUENCY, before) or re.match(
        r" ?(?:-|to|and|or) ?[\d.]+ ?k?hz", after
    )
    # Only the level stood beside the frequency in "125 Hz over 100 dB".
    is_alone = re.match(rf"(?: is| was| goes| gets)? \{HOLE}", after) or (
        not after and before.endswith(f"{HOLE} ")
    )
    if is_one_of_two or match["negated"]:
        return False
    if is_band := bool(match["at"] or match["named"] or match["band"] or is_alone):
        hz = float(match["hz"].replace(",", ".")) * (1000 if match["kilo"] else 1)
        sentence.set_once("band_hz", hz, match)
    return is_band


def _number(written: str) -> float:
    return float(written.replace("−", "-"))
