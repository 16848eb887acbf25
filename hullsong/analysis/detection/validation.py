"""Draw a detector's validation sample, and say what its answers show."""

import shlex
from collections.abc import Sequence

import numpy as np

from hullsong.db import detector_store
from hullsong.db.tables import QuestionRow
from hullsong.detectors import intervals
from hullsong.detectors.intervals import STRATA, Errors, Interval, Sample
from hullsong.errors import HullsongError
from hullsong.index.detections import Results, is_answered
from hullsong.numerals import counted
from hullsong.records.detectors import Rated

USUAL_SIZE, _SMALLEST, _LARGEST = 100, 16, 5_000
_WIDE = 0.4
# A probability this near to a half says little.
_UNDECIDED = 0.25


def check_size(size: int | None) -> None:
    if size is not None and not _SMALLEST <= size <= _LARGEST:
        raise HullsongError(f"A validation sample has from {_SMALLEST} to {_LARGEST:,} clips.")


def draw_sample(results: Results, size: int) -> None:
    """Replace this version's sample, inside a transaction that writes.

    Each clip has a lasting random key, and a stratum gives those with the lowest. So a larger
    sample, or the next version's, has many of the same clips, and their answers are kept.
    """
    table, old = results.table, results.asked("validation")
    taught = results.said_present | results.said_absent
    is_open = np.isfinite(results.logits) & (~taught | results.held_out) & ~_in_rounds(results)
    is_open &= table.has_audio
    if not is_open.any():
        raise HullsongError(
            f"Every clip has taught {results.row.name}, so none is left to validate it: index more."
        )
    rows = np.flatnonzero(is_open)
    rows = rows[np.argsort(_keys(table.ids[rows], 1))]
    strata = intervals.stratum_of(results.own_probability[rows])
    clips = np.bincount(strata, minlength=len(STRATA))
    answers = {
        q.clip_id: q.answer for q in results.questions if q.purpose == "validation" and q.answer
    }
    new = [
        QuestionRow(
            detector_id=results.row.id,
            clip_id=clip_id,
            purpose="validation",
            answer=answers.get(clip_id),
            stratum=stratum,
            stratum_clips=int(clips[stratum]),
        )
        for stratum, count in enumerate(intervals.allocate(clips, size))
        for clip_id in table.ids[rows[strata == stratum][:count]].tolist()
    ]
    # Shuffled, so that the order tells the listener nothing.
    new = [new[at] for at in np.argsort(_keys(np.array([q.clip_id for q in new]), 2))]
    drawn = {each.clip_id for each in new}
    for each in old:  # Its answer is kept for a later sample.
        each.stratum = None
    spent = [each for each in old if each.clip_id in drawn or not each.answer]
    detector_store.replace_questions(table.session, spent, new)
    store_threshold(results, new)


def store_threshold(results: Results, sample: Sequence[QuestionRow]) -> None:
    errors = errors_of(sample)
    threshold = errors.threshold if errors else intervals.DEFAULT_THRESHOLD
    detector_store.store_threshold(results.table.session, results.row.id, threshold)


def errors_of(sample: Sequence[QuestionRow]) -> Errors | None:
    """None until every clip has an answer. Those answered "unsure" count as if not drawn."""
    if not is_answered(sample):
        return None
    clips, answered, present = np.zeros((3, len(STRATA)), np.int64)
    for each in sample:
        clips[each.stratum] = each.stratum_clips or 0
        answered[each.stratum] += each.answer != "unsure"
        present[each.stratum] += each.answer == "yes"
    return intervals.estimate_errors(Sample(clips, answered, present))


def rating(results: Results, has_own_threshold: bool = True) -> Rated:
    """The error rates hold only at the detector's own threshold."""
    row, sample = results.row, results.sample
    errors = errors_of(sample)
    precision, recall = (
        (errors.precision, errors.recall) if errors and has_own_threshold else (None, None)
    )
    warnings = [
        *_unscored(results),
        *_undecided(results),
        *_about_the_sample(results, sample, errors),
    ]
    if errors and not has_own_threshold:
        warnings.append(
            f"{row.name} is not validated at this threshold, only at {row.threshold:g}."
        )
    return Rated(
        name=row.name,
        version=row.version,
        threshold=row.threshold,
        validated=bool(errors and has_own_threshold),
        precision=round(precision.value, 4) if precision else None,
        recall=round(recall.value, 4) if recall else None,
        precision_interval=_ends(precision),
        recall_interval=_ends(recall),
        warnings=warnings,
    )


def _ends(interval: Interval | None) -> tuple[float, float] | None:
    return (round(interval.low, 4), round(interval.high, 4)) if interval else None


def _in_rounds(results: Results) -> np.ndarray:
    """An open round's clips may yet teach. One answered "unsure" teaches nothing."""
    return results.among([each.clip_id for each in results.asked("round") if each.answer is None])


def _keys(clip_ids: np.ndarray, salt: int) -> np.ndarray:
    """The finaliser of SplitMix64, which scatters neighbouring ids."""
    keys = (clip_ids.astype(np.uint64) * np.uint64(4) + np.uint64(salt)) * np.uint64(
        0x9E3779B97F4A7C15
    )
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        keys = (keys ^ (keys >> np.uint64(shift))) * np.uint64(factor)
    return keys ^ (keys >> np.uint64(31))


def _unscored(results: Results) -> list[str]:
    if count := int(np.isnan(results.logits).sum()):
        return [
            f"{results.row.name} has not searched {counted(count, 'clip')}: see `hullsong check`."
        ]
    return []


def _undecided(results: Results) -> list[str]:
    """A detector whose examples look like any other clips gives every clip even chances."""
    probability = results.own_probability[np.isfinite(results.logits)]
    if (count := np.count_nonzero(np.abs(probability - 0.5) < _UNDECIDED)) <= len(probability) / 2:
        return []
    return [
        f"{results.row.name} is unsure of {count / len(probability):.0%} of the clips: check that "
        "its examples hold one sound, and that its counter-examples do not."
    ]


def _about_the_sample(
    results: Results, sample: Sequence[QuestionRow], errors: Errors | None
) -> list[str]:
    name, command = results.row.name, f"`hullsong validate {shlex.quote(results.row.name)}`"
    if errors is None:
        waiting = sum(each.answer is None for each in sample)
        todo = f"answer the {counted(waiting, 'clip')} left in" if waiting else "measure them with"
        return [f"{name} is not validated, so its error rates are unknown: {todo} {command}."]
    warnings = []
    if (unsure := sum(each.answer == "unsure" for each in sample)) > len(sample) / 10:
        warnings.append(
            f"{unsure} validation clips were unsure and left out, which may flatter {name}."
        )
    if errors.recall and errors.recall.high - errors.recall.low > _WIDE:
        warnings.append(
            f"The recall of {name} is loosely known: a larger validation sample narrows it."
        )
    covered = sum({each.stratum: each.stratum_clips or 0 for each in sample}.values())
    taught = np.count_nonzero(results.said_present | results.said_absent)
    if (added := np.count_nonzero(np.isfinite(results.logits)) - taught - covered) > covered / 4:
        warnings.append(
            f"About {counted(int(added), 'clip')} came after {name} was validated: draw its sample "
            "again to cover them."
        )
    return warnings
