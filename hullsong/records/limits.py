"""Limits on what is asked of an archive. Each is checked before any work is done."""

from collections.abc import Sequence, Sized
from pathlib import Path

from hullsong.audio.recording import read_header
from hullsong.errors import HullsongError, UnusableFileError
from hullsong.records.conditions import Conditions
from hullsong.records.depths import check_depths, read_seabed
from hullsong.records.jobs import JobRequest

MAX_LABELS = 200
# A label or a name. The text tower reads no more than 77 tokens, which is a little over this.
MAX_NAME_CHARACTERS = 200
# Of one condition. They become parameters of one statement, and fit in an address.
MAX_VALUES = 1_000
# A job's paths, each of which may be a folder, or a verdict's clips.
MAX_LISTED = 10_000
# Of audio that is heard as a whole. A small compressed file can hold years of it.
MAX_HEARD_S = 24 * 3600


def check_count(items: Sized, most: int, what: str, remedy: str) -> None:
    if len(items) > most:
        raise HullsongError(
            f"There are {len(items):,} {what}, and the limit is {most:,}: {remedy}."
        )


def check_labels(labels: Sequence[str]) -> None:
    check_count(labels, MAX_LABELS, "labels", "leave some out")
    _check_lengths(labels, "A label")


def check_sentences(texts: Sequence[str]) -> None:
    check_count(texts, MAX_VALUES, "sentences", "embed them in parts")
    _check_lengths(texts, "A sentence")
    if not all(text.strip() for text in texts):
        raise HullsongError("A sentence is empty: describe a sound in a few words.")


def check_job(request: JobRequest) -> None:
    check_count([*request.paths, *request.ais], MAX_LISTED, "paths", "name their folders")
    check_depths(request.depth_m, request.water_depth_m)
    read_seabed(request.seabed)


def checked_conditions(where: Conditions | None) -> Conditions:
    for field, values in where or ():
        if isinstance(values, list):
            # Each label becomes a clause, and SQLite nests no more than 1,000.
            most = MAX_LABELS if field.endswith(("heard_as", "detected")) else MAX_VALUES
            check_count(values, most, f"values for {field}", "search for them in turn")
            _check_lengths([each for each in values if isinstance(each, str)], f"One of {field}")
    return where or Conditions()


def checked_length(path: Path) -> Path:
    """Of a file to classify or to search by. Only its header is read."""
    if (duration_s := read_header(path).duration_s) > MAX_HEARD_S:
        raise UnusableFileError(
            path,
            f"it lasts {duration_s / 3600:,.1f} hours and the limit is {MAX_HEARD_S // 3600}, so "
            "index it or cut a part out",
        )
    return path


def _check_lengths(texts: Sequence[str], what: str) -> None:
    if any(len(text) > MAX_NAME_CHARACTERS for text in texts):
        raise HullsongError(f"{what} is too long: keep it to {MAX_NAME_CHARACTERS} characters.")
