"""Zero-shot and Bayesian answers for files, with no archive involved."""

from collections.abc import Iterable, Sequence
from concurrent.futures import Future
from functools import cache, partial
from pathlib import Path

import numpy as np

from hullsong.audio.clips import read_file
from hullsong.audio.recording import read_header
from hullsong.audio.sound import Sound
from hullsong.bcnn.catalogue import StoredClassifier
from hullsong.bcnn.outputs import Probabilities
from hullsong.bcnn.prediction import Prediction, interpret
from hullsong.bcnn.quality import Flag, flags_of, is_wholly_silent
from hullsong.clapp.catalogue import Model
from hullsong.clapp.encoder import Vectors, whole_direction
from hullsong.clapp.zero_shot import ZeroShotClassifier, class_phrases
from hullsong.cores import in_background
from hullsong.errors import HullsongError, UnusableFileError, UnusableFilesError
from hullsong.index.files.digests import storable
from hullsong.index.ingest.infer import state_for
from hullsong.records.limits import check_labels, checked_length
from hullsong.records.results import Classification, ClassifyResult


def classify_files(
    paths: Sequence[Path],
    labels: Sequence[str] | None,
    channel: int,
    model: Model,
    classifier: StoredClassifier | None,
) -> ClassifyResult:
    """In the order given. At least one file must be readable."""
    labels = [labels] if isinstance(labels, str) else labels  # Or each letter would be one.
    check_labels(labels or ())
    phrases = class_phrases(labels)

    @cache
    def embed_labels() -> Future[ZeroShotClassifier]:
        """This runs beside the first file that opens."""
        return in_background(partial(ZeroShotClassifier, model.encoder(), model.matching, phrases))

    results, errors = [], []
    for path in paths:
        try:
            clips = read_file(checked_length(path), channel)
            embedding = embed_labels()
            vector, prediction = _infer_file(clips, model, classifier)
            zero_shot = embedding.result()
            probabilities = zero_shot.probabilities(vector)
            result = Classification(
                path=storable(path),
                label=max(probabilities, key=probabilities.__getitem__),
                probabilities=probabilities,
                none_fits=zero_shot.none_fits(vector),
                prediction=prediction,
                simulated=read_header(path).simulated,
            )
        except UnusableFileError as error:
            errors.append(error)
            result = Classification(path=storable(path), error=error.reason)
        results.append(result)
    if not paths:
        raise HullsongError("There is nothing to classify: give a file.")
    if len(errors) == len(paths):
        raise UnusableFilesError(errors)
    return ClassifyResult(
        results=results, model=model.name, classifier=classifier.name if classifier else None
    )


def _infer_file(
    clips: Iterable[Sound], model: Model, stored: StoredClassifier | None
) -> tuple[Vectors | None, Prediction | None]:
    """Means over the clips, by length. Flagged clips are left out if they are a small part.

    Wholly silent clips have no part in the vector, and a silent file has none. A call that is
    padded with zeros may be flagged as silent, but it still counts.
    """
    encoder, classifier = model.encoder(), stored.load() if stored else None

    def infer(sound: Sound) -> tuple[Vectors | None, tuple[Probabilities, float, list[Flag]]]:
        encoding = encoder.encode_audio(sound)
        samples: Probabilities = np.zeros(0)
        if classifier:
            samples = classifier.samples_of(
                sound, state_for(classifier.card.trunk, sound, encoding)
            )
        vector = None if is_wholly_silent(sound) else encoding.vector * sound.duration_s
        return vector, (samples, sound.duration_s, flags_of(sound))

    results = list(encoder.in_parallel(infer, clips, lambda sound: len(sound.samples)))
    heard = [vector for vector, _ in results if vector is not None]
    vector, sampled = whole_direction(heard) if heard else None, [each for _, each in results]
    if classifier is None:
        return vector, None
    flagged_s = sum(duration_s for _, duration_s, flags in sampled if flags)
    if flagged_s < sum(duration_s for _, duration_s, _ in sampled) / 4:
        sampled = [each for each in sampled if not each[2]]
    samples, durations_s, flags = zip(*sampled, strict=True)
    mean, card = np.average(samples, axis=0, weights=durations_s), classifier.card
    every_flag = sorted(set().union(*flags))
    return vector, interpret(mean, every_flag, card.outputs, card.calibration)
