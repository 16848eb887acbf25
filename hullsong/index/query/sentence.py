"""A query while it is being read."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from hullsong.errors import HullsongError
from hullsong.records.conditions import Sort

# Stands where words were taken out, so that no later pattern joins across the hole.
HOLE = "|"
NEGATION = (
    r"\b(?:not including|not|no|never|neither|nor|except(?: for)?|excluding|exclude|without|"
    r"other than|apart from|anything but|ignoring|free of|absence of|"
    r"(?:is|are|was|were|do|does|did|has|have|had)n'?t)"
)
# Joins the ends of a span, in a pattern that has the group `between`.
TO = r"(?: ?- ?|-to-| to | through | until | till |(?(between) and |(?!)))"
_NEGATED = (
    rf"(?P<negated>(?:{NEGATION}|\boutside(?: of)?) "
    r"(?:(?:the|go(?:ing)?|went|mov(?:e|ing)|do(?:ing)?|travel(?:l?ing|l?ed)?|sail(?:ing|ed)?|"
    r"pass(?:ing|ed)?|c[oa]me|coming|get|got|been|recorded|seen|heard|ever) ){0,2})?"
)
# NFKC would turn 1½ into 11/2. The two Turkish letters match "i" in a pattern but in no table.
_EARLY_MARKS = str.maketrans({"½": " 1/2", "¼": " 1/4", "¾": " 3/4", "\u0131": "i", "\u0130": "I"})
_PLAIN_MARKS = str.maketrans(
    {"–": "-", "—": "-", "“": '"', "”": '"', "’": "'", "≥": ">=", "≤": "<="}
)


@dataclass(frozen=True)
class Vocabulary:
    """What a query can refer to in one archive."""

    vessel_names: Sequence[str] = ()
    site_names: Sequence[str] = ()
    span: tuple[datetime, datetime] | None = None
    is_southern: bool = False
    classes: Sequence[str] = ()
    # What reviewers have called the sounds in it, in lower case.
    labels: Sequence[str] = ()
    detectors: Sequence[str] = ()


class Sentence:
    def __init__(self, text: str, vocabulary: Vocabulary) -> None:
        printable = "".join(c if c.isprintable() else " " for c in text).translate(_EARLY_MARKS)
        self.text = " ".join(
            unicodedata.normalize("NFKC", printable).translate(_PLAIN_MARKS).split()
        )
        self.vocabulary = vocabulary
        # The fields of a Conditions.
        self.found: dict[str, Any] = {}
        self.sort: Sort | None = None
        # The level of a passage by which "loudest" goes, if it is not by the received level.
        self.ordered_by: str | None = None
        self.top: int | None = None
        self.wants_count = False
        self.warnings: list[str] = []

    def warn(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)

    def take(self, pattern: str, read: Callable[["Sentence", re.Match[str]], bool | None]) -> None:
        """Call `read` on each match and remove it from the text, unless `read` returns False.

        The group `negated` holds any "not" before the match.
        """

        def replace(match: re.Match[str]) -> str:
            return match[0] if read(self, match) is False else f" {HOLE} "

        self.rewrite(rf"(?<!\w){_NEGATED}(?:{pattern})(?!\w)", replace)

    def rewrite(self, pattern: str, replacement: str | Callable[[re.Match[str]], str]) -> None:
        self.text = " ".join(re.sub(pattern, replacement, self.text, flags=re.IGNORECASE).split())

    def spread_negation(self, item: str) -> None:
        """Turn "not A, B or C" into "not A nor B nor C", because each item is read separately."""
        if not re.search(NEGATION, self.text, re.IGNORECASE):
            return
        item, joint = rf"(?>(?:{item})(?!\w))", r",? (?:or|and|nor) "
        self.rewrite(
            rf"{NEGATION} {item}(?:(?:, {item})*{joint}{item})+",
            lambda match: re.sub(rf"(?i)({item})(?:{joint}|, )", r"\1 nor ", match[0]),
        )

    def extend(self, field: str, values: Iterable[Any]) -> None:
        self.found[field] = list(dict.fromkeys([*self.found.get(field, []), *values]))

    def choose(self, field: str, values: Iterable[int], every: range, match: re.Match[str]) -> None:
        """Add months, weekdays or hours; when negated, remove them."""
        if not match["negated"]:
            self.extend(field, values)
        elif kept := [value for value in self.found.get(field, every) if value not in values]:
            self.found[field] = kept
        else:
            raise HullsongError(f'"{match[0]}" rules out everything: leave it out.')

    def set_once(self, field: str, value: Any, match: re.Match[str]) -> None:
        if self.found.setdefault(field, value) != value:
            raise HullsongError(
                f'"{match[0].strip()}" conflicts with an earlier condition: ask for one at a time.'
            )


def refuse_negated_span(match: re.Match[str]) -> None:
    if match["negated"]:
        raise HullsongError(
            f'"{match[0].strip()}" asks for two separate spans: search each side of it in turn.'
        )
