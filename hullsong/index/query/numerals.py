"""Numbers, in digits or in words."""

import re

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
).split()
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split()
_VALUES = dict(zip(_SMALL + _TENS, [*range(20), *range(20, 100, 10)], strict=True))
_PHRASES = {
    "half a": 0.5, "half": 0.5, "a quarter of a": 0.25, "quarter of a": 0.25, "a quarter": 0.25,
    "three quarters of a": 0.75, "a single": 1, "single": 1, "a pair of": 2,
}  # fmt: skip
_DIGIT = rf"(?:{'|'.join(_SMALL[:10])})\b"
_BELOW_100 = rf"(?:(?:{'|'.join(_TENS)})(?:[ -]{_DIGIT})?|{'|'.join(_SMALL)})\b"
_SCALE = r"(?:hundred|thousand)\b"
# The "and" of "one hundred and two hundred" parts two numbers.
_SPELLED = (
    rf"(?:{_BELOW_100}|a(?= {_SCALE})|{_SCALE})"
    rf"(?:[ -]{_SCALE}(?: and {_BELOW_100}(?! {_SCALE})| {_BELOW_100})?)*(?: point(?: {_DIGIT})+)?"
)
_THOUSANDS = r"[1-9]\d{0,2}(?:[, ]\d{3})+(?:\.\d+)?"
_FRACTION = r"(?:(\d+) )?([1-3])/([248])"
_FIGURES = rf"(?<![\d.,:/])(?:{_THOUSANDS}|{_FRACTION}|\d+(?:[.,]\d+)?|\.\d+)(?![.,:/]?\d)"
# Atomic, or "twenty-five" could be split into the span from 20 to 5.
NUMBER = rf"(?>(?:{'|'.join(_PHRASES)})\b|(?:{_FIGURES}|{_SPELLED})(?: and a half)?)"
STARTS_A_NUMBER = rf"(?:\.?\d|(?:half|{'|'.join(_VALUES)})\b)"


def value_of(number: str) -> float:
    number = number.casefold()
    if number in _PHRASES:
        return float(_PHRASES[number])
    if number.endswith(" and a half"):
        return value_of(number.removesuffix(" and a half")) + 0.5
    if number[0].isalpha():
        return _spelled_value(number)
    if parts := re.fullmatch(_FRACTION, number):
        return int(parts[1] or 0) + int(parts[2]) / int(parts[3])
    if re.fullmatch(_THOUSANDS, number):
        return float(re.sub("[, ]", "", number))
    return float(number.replace(",", "."))


def _spelled_value(number: str) -> float:
    whole, _, decimals = number.partition(" point ")
    thousands = rest = 0
    for word in re.split("[ -]", whole):
        if word == "thousand":
            thousands, rest = 1000 * (rest or 1), 0
        elif word == "hundred":
            rest = 100 * (rest or 1)
        else:
            rest += _VALUES.get(word, word == "a")
    digits = "".join(str(_VALUES.get(word, 0)) for word in decimals.split())
    return float(f"{thousands + rest}.{digits}")
