"""Zero-shot labels for files, with no archive involved."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from hullsong.audio.clips import read_file
from hullsong.audio.recording import read_header
from hullsong.clapp.catalogue import Model
from hullsong.clapp.zero_shot import ZeroShotClassifier, class_phrases
from hullsong.errors import HullsongError, UnusableFileError
from hullsong.index.files import storable
from hullsong.index.results import Classification, ClassifyResult


def classify_files(
    paths: Sequence[Path], labels: Sequence[str] | None, channel: int, model: Model
) -> ClassifyResult:
    """In the order given. At least one file must be readable."""
    phrases = class_phrases(labels)
    classifier = cache(lambda: ZeroShotClassifier(model.encoder(), phrases))
    results, errors = [], []
    for path in paths:
        try:
            clips = read_file(path, channel)
            probabilities = classifier().probabilities(clips)
            result = Classification(
                path=storable(path),
                label=max(probabilities, key=probabilities.__getitem__),
                probabilities=probabilities,
                simulated=read_header(path).simulated,
            )
        except UnusableFileError as error:
            errors.append(error)
            result = Classification(path=storable(path), error=error.reason)
        results.append(result)
    if len(errors) == len(paths):
        raise errors[0] if errors else HullsongError("There is nothing to classify: give a file.")
    return ClassifyResult(results=results, model=model.name)
