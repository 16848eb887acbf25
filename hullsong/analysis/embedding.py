"""Vectors for files and sentences, with no archive involved."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from hullsong.audio.clips import Cutting, cut_clips, read_clips
from hullsong.audio.discovery import find_audio
from hullsong.audio.recording import read_header
from hullsong.audio.sound import Sound
from hullsong.cancellation import stop_if_cancelled
from hullsong.clapp.catalogue import Model
from hullsong.clapp.encoder import Vectors
from hullsong.errors import HullsongError, UnusableFileError, UnusableFilesError
from hullsong.export.vector_files import check_vector_file, write_vectors
from hullsong.index.files.digests import storable
from hullsong.progress import OnProgress, Progress
from hullsong.records.embeddings import ClipVector, EmbedResult, TextVector
from hullsong.records.limits import check_sentences
from hullsong.records.results import Skipped

# What cannot be used, by its path.
_Failures = dict[Path, UnusableFileError]


def embed_inputs(
    paths: Sequence[Path],
    texts: str | Sequence[str],
    channel: int,
    model: Model,
    out: Path | None,
    on_progress: OnProgress,
) -> EmbedResult:
    """In the order given. There must be a sentence or a readable file."""
    sentences = [storable(text) for text in ([texts] if isinstance(texts, str) else texts)]
    if not (paths or sentences):
        raise HullsongError("There is nothing to embed: give a file, a folder or a sentence.")
    check_sentences(sentences)
    cutting = Cutting(channel)
    if out:
        check_vector_file(out)
    failures: _Failures = {}
    clips = _embed_files(_files_in(paths, failures), cutting, model, failures, on_progress)
    if not (clips or sentences):
        raise UnusableFilesError(list(failures.values()))
    encoder, vectors = model.encoder(), [vector for _, vector in clips]
    for sentence in sentences:
        stop_if_cancelled()
        vectors.append(encoder.embed_phrases([sentence]))
    result = EmbedResult(
        model=model.name,
        fingerprint=encoder.fingerprint,
        dimensions=encoder.dimensions,
        clips=[clip for clip, _ in clips],
        texts=[TextVector(text=sentence) for sentence in sentences],
        skipped=[Skipped(path=storable(path), reason=e.reason) for path, e in failures.items()],
        out=storable(out) if out else None,
    )
    if out:
        write_vectors(out, result, np.stack(vectors, dtype=np.float32))
    else:
        records: list[ClipVector | TextVector] = [*result.clips, *result.texts]
        for record, vector in zip(records, vectors, strict=True):
            record.vector = vector.tolist()
    return result


def _files_in(paths: Sequence[Path], failures: _Failures) -> list[Path]:
    files = []
    for path in paths:
        # Path's own test raises on a name that is too long.
        if not os.path.isdir(path):  # noqa: PTH112
            files.append(path)
        elif found := find_audio(path):
            files += found
        else:
            failures[path] = UnusableFileError(path, "the folder holds no recordings")
    return list(dict.fromkeys(files))


def _embed_files(
    files: Sequence[Path],
    cutting: Cutting,
    model: Model,
    failures: _Failures,
    on_progress: OnProgress,
) -> list[tuple[ClipVector, Vectors]]:
    """All files feed one stream of clips, so that short ones keep every core busy too."""

    def read() -> Iterator[tuple[Path, ClipVector, Sound]]:
        for number, path in enumerate(files):
            on_progress(Progress("Embedding", number, len(files)))
            try:
                yield from ((path, clip, sound) for clip, sound in _read_file(path, cutting))
            except UnusableFileError as error:
                failures[path] = error

    def embed(item: tuple[Path, ClipVector, Sound]) -> tuple[Path, ClipVector, Vectors]:
        path, clip, sound = item
        return path, clip, encoder.embed_clip(sound)

    if not files:
        return []
    encoder = model.encoder()
    done = list(encoder.in_parallel(embed, read(), lambda item: len(item[2].samples)))
    # A file that breaks off is left out whole, so that it is either embedded or listed.
    return [(clip, vector) for path, clip, vector in done if path not in failures]


def _read_file(path: Path, cutting: Cutting) -> Iterator[tuple[ClipVector, Sound]]:
    recording = read_header(path, channel=cutting.channel)
    clips = cut_clips(recording, cutting)
    for clip, sound in zip(clips, read_clips(path, clips, cutting.channel), strict=True):
        record = ClipVector(
            path=storable(path),
            offset_s=clip.offset_s,
            duration_s=clip.duration_s,
            channel=cutting.channel,
            simulated=recording.simulated,
        )
        yield record, sound
