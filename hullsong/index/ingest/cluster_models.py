"""Send a run's models to the Ray workers, which cannot be expected to see the archive's folder."""

import hashlib
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hullsong.clapp.catalogue import PRECISION_VARIABLE
from hullsong.errors import HullsongError
from hullsong.index.ingest.tasks import InferenceConfig

# The content of each file, by its path within the folder.
Files = Mapping[str, bytes]


@dataclass(frozen=True)
class SentModels:
    """`config` has the driver's paths, and `folders` has what is at each of them."""

    config: InferenceConfig
    folders: Mapping[Path, "_SentFolder"]
    fingerprints: tuple[str | None, str | None]
    precision: str | None

    @classmethod
    def of(cls, config: InferenceConfig) -> "SentModels":
        paths = (each.folder for each in (config.model, config.classifier) if each)
        folders = {path: _SentFolder.of(path) for path in paths if path}
        return cls(config, folders, _fingerprints(config), os.environ.get(PRECISION_VARIABLE))

    def on_this_node(self) -> InferenceConfig:
        """Call this on a worker. It returns the same models, in folders that the worker has."""
        if self.precision:
            os.environ[PRECISION_VARIABLE] = self.precision
        model, classifier = self.config.model, self.config.classifier
        if model and model.folder:
            model = replace(model, folder=self.folders[model.folder].on_this_node())
        if classifier:
            classifier = replace(classifier, folder=self.folders[classifier.folder].on_this_node())
        config = replace(self.config, model=model, classifier=classifier)
        if _fingerprints(config) != self.fingerprints:
            raise HullsongError("The models differ from the archive's: install the same Hullsong.")
        return config


@dataclass(frozen=True)
class _SentFolder:
    """`files` is a reference into Ray's object store, which a node follows only once."""

    name: str
    sha256: str
    files: Any

    @classmethod
    def of(cls, folder: Path) -> "_SentFolder":
        import ray

        files = read_files(folder)
        return cls(folder.name, sha256_of(files), ray.put(files))

    def on_this_node(self) -> Path:
        import ray

        context = ray.get_runtime_context()
        session = Path(context.get_temp_dir(), context.get_session_name())
        folder = session / "hullsong" / self.sha256 / self.name
        # Unlike `ray.get`, waiting on the future does not give the task's core to another task.
        write_once(folder, lambda: self.files.future().result())
        return folder


def read_files(folder: Path) -> Files:
    try:
        paths = filter(Path.is_file, folder.rglob("*"))
        return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}
    except OSError as error:
        raise HullsongError(
            f"Cannot read {error.filename} ({error.strerror}) to send it to the Ray workers: "
            "make it readable, or move it out of the model's folder."
        ) from error


def sha256_of(files: Files) -> str:
    listing = sorted((name, hashlib.sha256(content).hexdigest()) for name, content in files.items())
    return hashlib.sha256(repr(listing).encode()).hexdigest()


def write_once(folder: Path, fetch: Callable[[], Files]) -> None:
    """A node's processes may all try at once. The first to finish puts its copy in place."""
    if folder.is_dir():
        return
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=folder.parent) as scratch:
            draft = Path(scratch, folder.name)
            for name, content in fetch().items():
                (draft / name).parent.mkdir(parents=True, exist_ok=True)
                (draft / name).write_bytes(content)
            draft.rename(folder)
    except OSError as error:
        if not folder.is_dir():
            raise HullsongError(
                f"Cannot write the model to {folder} ({error.strerror}): make room there."
            ) from error


def _fingerprints(config: InferenceConfig) -> tuple[str | None, str | None]:
    return (
        config.model.encoder().fingerprint if config.model else None,
        config.classifier.fingerprint if config.classifier else None,
    )
