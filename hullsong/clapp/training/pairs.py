"""Balanced batches of clips, each with a caption in a wording of its own."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from hullsong.ais.captions import MONTHS, place_in_words
from hullsong.clapp.wording import TRAINING_TEMPLATES
from hullsong.datasets.examples import Example, Subject
from hullsong.learning.balance import balanced_weights
from hullsong.taxonomy.sounds import VESSEL, lineage, phrases_for
from hullsong.taxonomy.vessels import NO_SHIP

# Each band's upper limit maps to the ways of saying it.
SPEED_BANDS = {
    8.0: ("under 8 knots", "moving slowly", "at low speed", "slower than 8 knots"),
    14.0: ("at 8 to 14 knots", "at moderate speed", "at cruising speed"),
    np.inf: ("over 14 knots", "moving fast", "at high speed", "faster than 14 knots"),
}
_RANGE_BANDS = {
    1.0: ("close by", "very near"),
    2.5: ("some way off",),
    np.inf: ("far away", "in the distance"),
}
_FIELD_SHARE = 0.5


@dataclass(frozen=True)
class Pair:
    """`facts` are what the caption claims."""

    example: Example
    caption: str
    facts: frozenset[str]


def truth_table(pairs: Sequence[Pair]) -> list[list[bool]]:
    """Entry [i][j] says whether one subject of clip i bears out all that caption j claims."""
    clips = [[_facts_of(subject, p.example) for subject in p.example.subjects] for p in pairs]
    return [[any(pair.facts <= facts for facts in clip) for pair in pairs] for clip in clips]


def band_of(value: float, bands: Collection[float]) -> float:
    return next(limit for limit in bands if value < limit)


def _facts_of(subject: Subject, example: Example) -> set[str]:
    return {*lineage(subject.name), *(fact for fact, _ in _details(subject, example).values())}


class PairSampler:
    def __init__(self, examples: Sequence[Example], fields: Collection[str]) -> None:
        self._choices = [(example, subject) for example in examples for subject in example.subjects]
        self._fields = fields
        self._weights = balanced_weights(self._choices)

    def draw(self, count: int, random: np.random.Generator) -> list[Pair]:
        chosen = random.choice(len(self._choices), count, p=self._weights)
        return [self._pair(*self._choices[at], random) for at in map(int, chosen)]

    def _pair(self, example: Example, subject: Subject, random: np.random.Generator) -> Pair:
        names = lineage(subject.name)
        if "type" not in self._fields and VESSEL in names:
            names = [VESSEL]
        # Half of the captions use the subject's own name, and the rest any name that is true of it.
        name = names[0] if random.random() < 0.5 else names[random.integers(len(names))]
        words, facts = [str(random.choice(phrases_for(name)))], {name}
        for field, (fact, wordings) in _details(subject, example).items():
            if field in self._fields and random.random() < _FIELD_SHARE:
                words.append(str(random.choice(wordings)))
                facts.add(fact)
        caption = str(random.choice(TRAINING_TEMPLATES)).format(" ".join(words)).lower()
        return Pair(example, caption, frozenset(facts))


def _details(subject: Subject, example: Example) -> dict[str, tuple[str, Sequence[str]]]:
    """Map each caption field to the fact that it states and the ways of wording that fact."""
    details: dict[str, tuple[str, Sequence[str]]] = {}
    if subject.speed_kn is not None:
        band = band_of(subject.speed_kn, SPEED_BANDS)
        details["speed"] = (
            f"speed {band}",
            [*SPEED_BANDS[band], *[f"at {subject.speed_kn:.0f} knots"] * 2],
        )
    if subject.range_km is not None:
        band = band_of(subject.range_km, _RANGE_BANDS)
        of_site = f" of {example.site}" if example.site and subject.bearing_deg is not None else ""
        exact = place_in_words(round(subject.range_km, 1), subject.bearing_deg) + of_site
        details["location"] = f"range {band}", [*_RANGE_BANDS[band], exact]
    if (start := example.start) and (subject.vessel or subject.name == NO_SHIP):
        month = MONTHS[start.month - 1]
        details["time"] = (
            f"month {month}",
            [f"in {month}", f"in {month} {start.year} at {start:%H}:00"],
        )
    return details
