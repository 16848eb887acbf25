"""Ask a person about clips, to teach a detector or to validate it, and keep the answers."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from hullsong.ais.reading import DAY_S
from hullsong.analysis.detection import validation
from hullsong.analysis.detection.examples import check_span
from hullsong.db import Session, detector_store, review_store
from hullsong.db.tables import QuestionRow
from hullsong.errors import HullsongError
from hullsong.index.clips import reviews
from hullsong.index.clips.facts import find_clip
from hullsong.index.detections import Results, find_detector
from hullsong.index.store import Store
from hullsong.names import name_key
from hullsong.records.detectors import Answer, Question, Questions, Span

Purpose = Literal["round", "validation"]
# A round has ten clips: likely ones, doubtful ones, and the best of days not yet asked about.
_ROUND = ("likely", "doubtful") * 4 + ("new day",) * 2
_SHORTLIST = 30
# The spectrogram that a person looks at starts here.
_LOWEST_SHOWN_HZ = 10.0


@dataclass(frozen=True)
class Reply:
    """An `answer` of None takes an earlier one back."""

    clip_id: int
    answer: Answer | None
    box: Span | None = None
    reviewer: str | None = None


@contextmanager
def changing(store: Store, name: str) -> Iterator[Results]:
    with store.writing() as session:
        yield Results(store.clip_tables.current(session), find_detector(session, name))


def list_questions(results: Results, purpose: Purpose) -> Questions:
    asked = results.sample if purpose == "validation" else results.asked("round")
    table, best = results.table, sorted(results.places, key=lambda place: place.probability)
    places = {place.clip_id: (place.offset_s, place.duration_s) for place in best}
    questions = []
    for each, row in zip(asked, table.rows_of([each.clip_id for each in asked]), strict=True):
        whole = table["offset_s"][row], table["duration_s"][row]
        offset_s, duration_s = places.get(each.clip_id, whole)
        fields = {"clip_id": each.clip_id, "offset_s": offset_s, "duration_s": duration_s}
        probability = round(float(np.nan_to_num(results.own_probability[row])), 4)
        questions.append(
            Question.model_validate(fields | {"probability": probability, "answer": each.answer})
        )
    return Questions(**dict(validation.rating(results)), purpose=purpose, questions=questions)


def draw_round(results: Results) -> None:
    """A round that is still open stays as it is, so that everybody sees the same clips."""
    if any(each.answer is None for each in results.asked("round")):
        return
    table, probability = results.table, results.own_probability
    unsure = results.among([each.clip_id for each in results.questions if each.answer == "unsure"])
    is_taught = results.said_present | results.said_absent
    is_open = np.isfinite(results.logits) & ~(is_taught | results.held_out | unsure)
    is_open &= table.has_audio
    start_s = table["start_s"]
    days = np.where(np.isnan(start_s), -table["recording_id"], np.nan_to_num(start_s) // DAY_S)
    asked_on, chosen = Counter(days[is_taught].tolist()), []
    doubt = -np.abs(probability - results.row.threshold)
    for kind in _ROUND:
        fresh = is_open & ~np.isin(days, list(asked_on))
        if not len(rows := np.flatnonzero(fresh if kind == "new day" and fresh.any() else is_open)):
            break
        merit = (doubt if kind == "doubtful" else probability)[rows]
        # Of clips that are nearly as good, the one from the day least asked about.
        near = rows[merit >= merit.max() - 0.1][np.argsort(-merit[merit >= merit.max() - 0.1])]
        row = min(near[:_SHORTLIST].tolist(), key=lambda row: asked_on[days[row]])
        is_open[row] = False
        asked_on[days[row]] += 1
        chosen.append(int(table.ids[row]))
    new = [QuestionRow(detector_id=results.row.id, clip_id=id_, purpose="round") for id_ in chosen]
    detector_store.replace_questions(table.session, [], new)


def record(results: Results, replies: Sequence[Reply]) -> Purpose:
    """Returns what the last reply was for."""
    purposes = [_record(results, reply) for reply in replies]
    if "validation" in purposes:
        validation.store_threshold(results, results.sample)
    return purposes[-1]


def record_for_sample(results: Results, answers: Mapping[int, Answer]) -> None:
    """A mistyped id must not become a review of another clip."""
    if strays := answers.keys() - {each.clip_id for each in results.sample}:
        raise HullsongError(f"Clip {min(strays)} is not in this validation sample: check its id.")
    record(results, [Reply(clip_id, answer) for clip_id, answer in answers.items()])


def _record(results: Results, reply: Reply) -> Purpose:
    """An answer about a validation clip only measures. Any other is also a review, and teaches."""
    if reply.answer not in (None, *get_args(Answer)):
        raise HullsongError("Answer yes, no or unsure.")
    session, clip = results.table.session, find_clip(results.table.session, reply.clip_id)
    if reply.box:
        if reply.answer != "yes" or reply.box.clip_id != clip.id:
            raise HullsongError("A box goes round a call in the clip that is answered yes.")
        check_span(reply.box, clip, clip.recording.rate_hz)
    about_it = [each for each in results.questions if each.clip_id == clip.id]
    if held_out := [each for each in about_it if each.purpose == "validation"]:
        for each in held_out:
            each.answer = reply.answer
        return "validation"
    if not (in_rounds := [each for each in about_it if each.purpose == "round"]):
        in_rounds = [QuestionRow(detector_id=results.row.id, clip_id=clip.id, purpose="round")]
        detector_store.replace_questions(session, [], in_rounds)
    if (question := in_rounds[-1]).review_id:
        _take_back(session, question.review_id, reply)
    question.answer, question.review_id = reply.answer, None
    if reply.answer in ("yes", "no"):
        question.review_id = reviews.add_review(session, _review(results, reply)).review_id
        # An example that is answered again goes by the answer.
        given = [each for each in results.asked("example") if each.clip_id == clip.id]
        for each in given:
            each.answer = reply.answer
    return "round"


def _take_back(session: Session, review_id: int, reply: Reply) -> None:
    """Another person's review stays, and a later yes or no overrules it."""
    (earlier, *_) = review_store.load_review(session, review_id)
    if name_key(earlier.reviewer) == name_key(reviews.signature(reply.reviewer)):
        reviews.undo_review(session, review_id)
    elif reply.answer not in ("yes", "no"):
        raise HullsongError(f"{earlier.reviewer} has answered that clip: say yes or no, or go on.")


def _review(results: Results, reply: Reply) -> reviews.NewReview:
    """A yes has a band, so that it adds to what AIS says of the clip and does not replace it."""
    recording, box = find_clip(results.table.session, reply.clip_id).recording, reply.box
    low_hz, high_hz = (box and box.band_hz) or (_LOWEST_SHOWN_HZ, np.inf)
    return reviews.NewReview(
        clip_ids=[reply.clip_id],
        words=[results.row.name],
        present=reply.answer == "yes",
        reviewer=reply.reviewer,
        note="",
        offset_s=box.offset_s if box else None,
        duration_s=min(box.duration_s, recording.duration_s - box.offset_s) if box else None,
        band_hz=(low_hz, min(high_hz, recording.rate_hz / 2)) if reply.answer == "yes" else None,
    )
