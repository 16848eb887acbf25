"""An archive's folder: its database, its vector cache, its model and its lock."""

import logging
import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile

from hullsong.bcnn.catalogue import (
    ANY_STARTER,
    NO_CLASSIFIER,
    QUICK,
    STARTER,
    Classifiers,
    StoredClassifier,
)
from hullsong.clapp.catalogue import DEFAULT_MODEL, PRUNED, STARTERS, Catalogue, Model
from hullsong.clapp.encoder import Encoder
from hullsong.db import Session
from hullsong.db.backend import Backend, Locks
from hullsong.db.database import Database, explained
from hullsong.db.embedding_store import active_model
from hullsong.db.postgres import Postgres
from hullsong.db.prediction_store import active_classifier
from hullsong.db.sqlite import Sqlite
from hullsong.db.tables import ClassifierRow, ModelRow
from hullsong.errors import EmptyArchiveError, HullsongError
from hullsong.index.derived import refresh
from hullsong.index.derived.clip_table import ClipTableCache
from hullsong.index.files.own_audio import follow_own_audio
from hullsong.index.vectors.cache import VectorCache
from hullsong.learning.folders import new_name
from hullsong.progress import OnProgress, Progress

POLL_S = 0.2
RUN_LOCK = "run"
_SILENT_S = 3


def starter_classifier(backbone: str | None) -> str:
    """The one that shares this backbone's pass through the audio tower, if either does."""
    return QUICK if backbone == PRUNED else STARTER


def default_classifier(model: Model) -> str:
    """The starter needs CLAP's weights, which the model for tests is there to spare."""
    return NO_CLASSIFIER if model.backbone == "tiny" else starter_classifier(model.backbone)


def classifier_meant(name: str | None, model: Model) -> str:
    """Each starter classifier shares one tower's pass, so "starter" depends on the model."""
    if name in ANY_STARTER:
        return starter_classifier(model.backbone)
    return name or default_classifier(model)


def wait_for(take: Callable[[], bool], on_progress: OnProgress) -> None:
    while not take():
        on_progress(Progress("Waiting for another run on this archive to finish"))
        time.sleep(POLL_S)


def _saying_so_if_slow() -> OnProgress:
    """Any call may be the one that opens the archive, and most have no way to show progress."""
    due_s = time.monotonic() + _SILENT_S

    def on_progress(_: Progress) -> None:
        nonlocal due_s
        if time.monotonic() > due_s:
            due_s = math.inf
            logging.getLogger(__name__).warning(
                "Bringing the archive up to date. This is done once, and may take some minutes."
            )

    return on_progress


class Store:
    """Nothing is written to disk until `create`."""

    def __init__(self, folder: Path, database_url: str | None = None) -> None:
        self.folder = folder
        self.model_folder = folder / "models"
        self.models = Catalogue(self.model_folder, self._own_starter)
        self.classifier_folder = folder / "classifiers"
        self.classifiers = Classifiers(self.classifier_folder)
        # Features and checkpoints from training. Deleting them loses only time.
        self.cache = folder / "cache"
        self.vectors = VectorCache(folder / "vectors")
        self.clip_tables = ClipTableCache()
        self.backend: Backend = (
            Postgres(database_url) if database_url else Sqlite(folder / "archive.sqlite")
        )
        self._database: Database | None = None
        self._edition: int | None = None
        self._opening = threading.Lock()

    @property
    def exists(self) -> bool:
        with explained(self.backend):
            return self._database is not None or self.backend.exists()

    @property
    def database(self) -> Database:
        if not self.exists:
            raise EmptyArchiveError(self.folder)
        return self.create()

    def create(self) -> Database:
        """What another program has put in the database's place is opened like any archive."""
        with self.backend.in_use() as edition, self._opening:
            if self._database is None or edition != self._edition:
                database = Database(self.backend)
                refresh.catch_up(database, _saying_so_if_slow())
                follow_own_audio(database, self.folder)
                self._database, self._edition = database, edition
            return self._database

    @contextmanager
    def writing(self) -> Iterator[Session]:
        """A transaction for anything that bears on clips. It leaves derived data true."""
        with self.backend.in_use(), refresh.writing(self.database) as session:
            yield session

    def make_folder(self) -> None:
        """It refuses if the database has gone, as the folder may be on its way back."""
        try:
            with self.backend.in_use():
                self.folder.mkdir(parents=True, exist_ok=True)
                TemporaryFile(dir=self.folder).close()
        except OSError as error:
            raise HullsongError(
                f"Cannot write to the archive {self.folder} ({error.strerror}): choose another "
                "folder with --archive."
            ) from error

    @contextmanager
    def turn(self, on_progress: OnProgress, *, alone: bool) -> Iterator[Locks]:
        """A run that changes the archive. On PostgreSQL, those that are not `alone` overlap.

        Searches are never held up.
        """
        self.make_folder()
        with explained(self.backend), self.backend.locks() as locks:
            wait_for(lambda: locks.take(RUN_LOCK, shared=not alone), on_progress)
            yield locks

    def refresh_vectors(self, on_progress: OnProgress) -> None:
        with self.database.reading() as session:
            if model := active_model(session):
                self.vectors.refresh(session, model, on_progress)

    def current_model_name(self) -> str:
        """The archive's, or the one that it would start with."""
        if not self.exists:
            return DEFAULT_MODEL
        with self.database.reading() as session:
            return model.name if (model := active_model(session)) else DEFAULT_MODEL

    def current_model(self) -> Model:
        return self.models.find(self.current_model_name())

    def _own_starter(self) -> str:
        """The starter with the archive's audio tower, to which it can switch without the audio."""
        with suppress(HullsongError):
            return STARTERS.get(self.current_model().backbone, DEFAULT_MODEL)
        return DEFAULT_MODEL

    def chosen_classifier_name(self) -> str | None:
        if not self.exists:
            return None
        with self.database.reading() as session:
            return row.name if (row := active_classifier(session)) else None

    def classifier_for(self, name: str | None, model: Model | None) -> StoredClassifier | None:
        """The one named, else the archive's, else the one that goes with the model."""
        name = name or self.chosen_classifier_name()
        if not name or name in ANY_STARTER:
            name = classifier_meant(name, model or self.current_model())
        return self.classifiers.find(name)

    def current_classifier(self) -> StoredClassifier | None:
        """None also if its folder has gone, which stops only what needs it to run."""
        name = self.chosen_classifier_name() or default_classifier(self.current_model())
        return self.classifiers.find(name) if name in self.classifiers.names() else None

    def new_model_name(self, wanted: str | None, stem: str) -> str:
        return new_name(wanted, stem, [*self.models.names(), *self.classifiers.names()])

    def encoder_for(self, model: ModelRow) -> Encoder:
        encoder = self.models.find(model.name).encoder()
        is_same = encoder.fingerprint == model.fingerprint
        if not (is_same or encoder.audio_fingerprint == model.audio_fingerprint):
            raise HullsongError(
                f"The model {model.name} is not the one that embedded this archive: embed it "
                f"again with `hullsong index --model {model.name}`."
            )
        return encoder

    def classifier_of(self, row: ClassifierRow) -> StoredClassifier | None:
        stored = self.classifiers.find(row.name)
        if stored and stored.fingerprint != row.fingerprint:
            raise HullsongError(
                f"The classifier {row.name} is not the one that labelled this archive: label it "
                f"again with `hullsong index --classifier {row.name}`."
            )
        return stored

    def close(self) -> None:
        self.backend.reader.dispose()
