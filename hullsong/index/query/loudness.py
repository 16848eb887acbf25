"""Levels in decibels, and asking for the loudest."""

import re

from hullsong.errors import HullsongError
from hullsong.index.query.sentence import Sentence, refuse_negated_span

_DECIBELS = r"[-−]?\d{1,3}(?:\.\d+)?"
_UNIT = r" ?(?:dB(?:FS| re 1 ?[uμ]Pa)?|decibels)"
_BAND = r"(?: (?:at|in the) (?P<hz>\d+(?:\.\d+)?) ?(?P<kilo>k)?Hz(?: band)?)?"


def read_levels(sentence: Sentence) -> None:
    sentence.take(
        rf"between (?P<low>{_DECIBELS})(?:{_UNIT})? and (?P<high>{_DECIBELS}){_UNIT}{_BAND}",
        _read_span,
    )
    sentence.take(
        r"(?:levels? )?(?:(?P<min>louder than|more than|over|above|at least|>=?)|"
        rf"quieter than|less than|under|below|at most|<=?) ?(?P<db>{_DECIBELS}){_UNIT}{_BAND}",
        _read_bound,
    )
    sentence.take(rf"(?:the )?(?P<end>loudest|noisiest|quietest){_BAND}", _read_order)
    if sentence.sort or sentence.found.keys() & {"min_level_db", "max_level_db"}:
        # "The loudest 20 Hz pulses" describes a sound.
        sentence.take(
            r"(?P<at>at |in the )?(?P<hz>\d+(?:\.\d+)?) ?(?P<kilo>k)?Hz"
            r"(?(at)(?: band)?| (?:band|level))",
            _read_band,
        )


def _read_span(sentence: Sentence, match: re.Match[str]) -> None:
    refuse_negated_span(match)
    for side, db in zip(
        ("min", "max"), sorted(map(_number, match.group("low", "high"))), strict=True
    ):
        sentence.set_once(f"{side}_level_db", db, match)
    _read_band(sentence, match)


def _read_bound(sentence: Sentence, match: re.Match[str]) -> None:
    side = "min" if bool(match["min"]) != bool(match["negated"]) else "max"
    sentence.set_once(f"{side}_level_db", _number(match["db"]), match)
    _read_band(sentence, match)


def _read_order(sentence: Sentence, match: re.Match[str]) -> None:
    if match["negated"]:
        raise HullsongError(f'"{match[0].strip()}" sets no level: give one, as in "under 110 dB".')
    sentence.sort = "quietest" if match["end"].lower() == "quietest" else "loudest"
    _read_band(sentence, match)


def _read_band(sentence: Sentence, match: re.Match[str]) -> None:
    if match["hz"]:
        sentence.set_once("band_hz", float(match["hz"]) * (1000 if match["kilo"] else 1), match)


def _number(written: str) -> float:
    return float(written.replace("−", "-"))
