"""Find a classifier by name, among the starter and an archive's own."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from hullsong.bcnn.card import WEIGHTS_FILE, Card
from hullsong.bcnn.fingerprint import fingerprint_of
from hullsong.errors import HullsongError
from hullsong.learning.folders import (
    how_to_fetch,
    model_folders,
    read_card,
    read_weights,
    read_weights_bytes,
)

if TYPE_CHECKING:
    from hullsong.bcnn.classifier import Classifier

# Archives record a starter by its numbered name, so one that was released is never replaced.
STARTER = "bcnn-starter-2"
QUICK = "bcnn-starter-2-quick"
ANY_STARTER = ("starter", "bcnn-starter")
NO_CLASSIFIER = "none"
_PACKAGED = Path(__file__).with_name("models")


@dataclass(frozen=True)
class StoredClassifier:
    name: str
    folder: Path

    @property
    def card(self) -> Card:
        return read_card(self.folder, Card)

    @property
    def fingerprint(self) -> str:
        """A hash of everything that decides the classifier's predictions."""
        return fingerprint_of(self.card, read_weights_bytes(self.folder / WEIGHTS_FILE))

    def load(self) -> "Classifier":
        return _shared(self, self.fingerprint)


class Classifiers:
    def __init__(self, own_folder: Path | None = None) -> None:
        self._folders = [_PACKAGED, *([own_folder] if own_folder else [])]

    def names(self) -> list[str]:
        return list(model_folders(self._folders))

    def find(self, name: str) -> StoredClassifier | None:
        if name == NO_CLASSIFIER:
            return None
        name = QUICK if name in ANY_STARTER else name
        if name not in (folders := model_folders(self._folders)):
            raise HullsongError(
                f"There is no classifier {name!r} on this machine: {how_to_fetch(self._folders)}"
                f"choose from {', '.join([*folders, NO_CLASSIFIER])}, as in "
                "`hullsong models --use NAME`."
            )
        return StoredClassifier(name, folders[name])

    def check(self, name: str) -> None:
        """Raise HullsongError unless the classifier's card and weights can be read."""
        if stored := self.find(name):
            read_card(stored.folder, Card)
            read_weights(stored.folder / WEIGHTS_FILE)


@lru_cache(maxsize=2)
def _shared(stored: StoredClassifier, _fingerprint: str) -> "Classifier":
    from hullsong.bcnn.classifier import Classifier

    return Classifier(stored.card, read_weights(stored.folder / WEIGHTS_FILE))
