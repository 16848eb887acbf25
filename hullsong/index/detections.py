"""What a detector says of every clip: its stored results, overruled by what people said."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy
from numpy.typing import NDArray

from hullsong.checked import check_text
from hullsong.db import Session, detection_store, detector_store
from hullsong.db.tables import DetectionRow, DetectorRow, QuestionRow
from hullsong.detectors.files import Card
from hullsong.errors import NotFoundError
from hullsong.index.clips.labels import is_plain_name, is_within
from hullsong.index.derived.clip_table import ClipTable, Mask
from hullsong.names import similar_names
from hullsong.taxonomy.sounds import NAMES, names_a_vessel

# The audio of this many of the likeliest clips is read, or of this share if that is more, and that
# of any clip whose logit reaches the last.
_CLIPS_READ, SHARE_READ, ALWAYS_READ_FROM = 300, 0.02, -1.0
_BLOCKS_SAMPLED = 16
_NAMES_BY_PHRASE = {
    phrase: name
    for name, entry in NAMES.items()
    if not names_a_vessel(name)
    for phrase in entry.phrases
}


def find_detector(session: Session, name: str) -> DetectorRow:
    """Return its latest version."""
    check_text(name=name)
    if versions := detector_store.load_versions(session, name):
        return versions[-1]
    similar = " or ".join(similar_names(name, detector_store.detector_names(session)))
    remedy = f"did you mean {similar}?" if similar else "make one with `hullsong teach`."
    raise NotFoundError(f"There is no detector {name[:80]!r}: {remedy}")


def names_sound(label: str, labels: Sequence[str]) -> bool:
    """Whether a review's label says that the sound with these labels is there.

    A killer whale is a "whale", but a humpback whale need not be a "humpback grunt".
    """
    label, *own = (_NAMES_BY_PHRASE.get(each, each) for each in (label, *labels))
    return any(label == each or (is_plain_name(each) and is_within(label, each)) for each in own)


def said_in_reviews(table: ClipTable, labels: Sequence[str]) -> tuple[Mask, Mask]:
    """Return the clips in which reviews have the sound present, and those that have it absent."""
    present = table.evidence.where(
        lambda each: any(names_sound(label, labels) for label in each.verdict.present)
    )
    absent = table.evidence.where(lambda each: any(map(each.verdict.rules_out, labels)))
    return present, absent & ~present


def is_answered(sample: Sequence[QuestionRow]) -> bool:
    answers = {each.answer for each in sample}
    return None not in answers and not answers.isdisjoint({"yes", "no"})


@dataclass
class Results:
    """Every array has a value for each row of `table`."""

    table: ClipTable
    row: DetectorRow

    @cached_property
    def card(self) -> Card:
        return Card.model_validate_json(self.row.card)

    @cached_property
    def logits(self) -> NDArray[np.float32]:
        """From the trunk's output alone. NaN has yet to be scored, and minus infinity is silent."""
        ids = self.table.only_ids
        blocks = None if ids is None else detection_store.blocks_of(ids)
        scores = detection_store.load_scores(self.table.session, self.row.id, blocks)
        return self._by_row(scores["clip_id"], scores["logit"], np.nan).astype(np.float32)

    @cached_property
    def places(self) -> Sequence[DetectionRow]:
        return detection_store.load_detections(self.table.session, self.row.id, self.table.only_ids)

    @cached_property
    def is_read(self) -> Mask:
        return self.among([each.clip_id for each in self.places])

    @property
    def is_waiting(self) -> Mask:
        """The likely clips whose audio has yet to be read."""
        logits = self.logits if self.table.only_ids is None else self._logits_of_archive()
        scored = logits[np.isfinite(logits)]
        count = min(len(scored), max(_CLIPS_READ, round(SHARE_READ * len(scored))))
        least = np.partition(scored, -count)[-count] if count else 0
        is_likely = self.logits >= min(least, ALWAYS_READ_FROM)
        return is_likely & ~self.is_read & self.table.has_audio

    @cached_property
    def own_probability(self) -> NDArray[np.float64]:
        """The detector's own opinion, which is that of a clip's likeliest place."""
        best = {p.clip_id: p.probability for p in sorted(self.places, key=lambda p: p.probability)}
        placed = self._by_row(np.array(list(best), int), np.array(list(best.values())), np.nan)
        return np.where(self.is_read, placed, scipy.special.expit(self.logits.astype(float)))

    @cached_property
    def probability(self) -> NDArray[np.float64]:
        """1 or 0 where a person has said, and otherwise the detector's."""
        return np.select([self.said_present, self.said_absent], [1, 0], self.own_probability)

    @property
    def is_detected(self) -> Mask:
        return self.probability >= self.row.threshold

    @cached_property
    def said_present(self) -> Mask:
        return self._given("yes") | (self._in_reviews[0] & ~self._given("no"))

    @cached_property
    def said_absent(self) -> Mask:
        return (self._in_reviews[1] | self._given("no")) & ~self.said_present

    @cached_property
    def questions(self) -> Sequence[QuestionRow]:
        """Those of every version."""
        return detector_store.load_questions(self.table.session, self.row.name)

    def asked(self, purpose: str) -> list[QuestionRow]:
        """This version's questions."""
        own = (each for each in self.questions if each.detector_id == self.row.id)
        return [each for each in own if each.purpose == purpose]

    @property
    def sample(self) -> list[QuestionRow]:
        """The validation clips, without those that an earlier draw left only for their answers."""
        return [each for each in self.asked("validation") if each.stratum is not None]

    @property
    def is_validated(self) -> bool:
        return is_answered(self.sample)

    @property
    def held_out(self) -> Mask:
        """A clip that validates any version teaches none."""
        return self.among([each.clip_id for each in self.questions if each.purpose == "validation"])

    def among(self, clip_ids: list[int]) -> Mask:
        return np.isin(self.table.ids, clip_ids)

    @cached_property
    def _in_reviews(self) -> tuple[Mask, Mask]:
        return said_in_reviews(self.table, self.card.labels)

    def _logits_of_archive(self) -> NDArray[np.float32]:
        """In a large archive, those of some blocks that are spread evenly through it."""
        blocks = detection_store.scored_blocks(self.table.session, self.row.id)
        spread = blocks[:: -(-len(blocks) // _BLOCKS_SAMPLED) or 1]
        return detection_store.load_scores(self.table.session, self.row.id, spread)["logit"]

    def _given(self, answer: str) -> Mask:
        return self.among([each.clip_id for each in self.asked("example") if each.answer == answer])

    def _by_row(
        self, clip_ids: NDArray[np.integer], values: NDArray[np.floating], missing: float
    ) -> NDArray[np.float64]:
        by_row = np.full(len(self.table), missing)
        if len(self.table):
            rows = self.table.ids.searchsorted(clip_ids).clip(max=len(self.table) - 1)
            is_there = self.table.ids[rows] == clip_ids
            by_row[rows[is_there]] = values[is_there]
        return by_row
