"""What the workers that run the models are given, and what they give back."""

from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol, TypeVar

from hullsong.acoustics.packing import PackedLevels
from hullsong.audio.clips import Clip
from hullsong.audio.levels import Decibels
from hullsong.audio.sound import Samples
from hullsong.bcnn.catalogue import StoredClassifier
from hullsong.bcnn.prediction import Prediction
from hullsong.bcnn.quality import Flag
from hullsong.clapp.catalogue import Model
from hullsong.clapp.encoder import States
from hullsong.errors import UnusableFileError

if TYPE_CHECKING:  # It brings in the database, which a worker process has no use for.
    from hullsong.index.files.digests import Digest

Change = Literal["new", "grown", "unchanged"]


@dataclass(frozen=True)
class InferenceConfig:
    """What is wanted of each clip. `measures` asks for its levels and quality flags."""

    model: Model | None
    classifier: StoredClassifier | None
    measures: bool


class StoredClip(NamedTuple):
    """A clip that the archive has from this file. Its levels tell whether its audio has changed."""

    duration_s: float
    band_levels_dbfs: Decibels


@dataclass(frozen=True)
class Task:
    """Some clips of one file. The two mappings go by a clip's offset.

    `states` has the classifier's input from the trunk, for the clips whose trunk output is stored.
    The first `trusted` clips are taken to be unchanged, and are not read. `earlier` is the clip
    before the first, if another task has that one.
    """

    path: Path
    channel: int
    clips: Sequence[Clip]
    states: Mapping[float, Samples] = field(default_factory=dict)
    stored: Mapping[float, StoredClip] = field(default_factory=dict)
    trusted: int = 0
    earlier: Clip | None = None


@dataclass(frozen=True)
class ClipOutputs:
    """`change` compares the clip with the stored one. An unchanged clip is given to no model.

    `new_states` has the output of each trunk that was run, by the trunk's identity.
    """

    duration_s: float
    change: Change = "new"
    band_levels_dbfs: Decibels | None = None
    flags: list[Flag] | None = None
    vector: Samples | None = None
    prediction: Prediction | None = None
    new_states: Mapping[str, States] = field(default_factory=dict)
    levels: PackedLevels | None = None


AnyTask = TypeVar("AnyTask", bound=Task)
Outcome = list[ClipOutputs] | UnusableFileError
OnAudio = Callable[[float], None]


class Workers(Protocol):
    def digests(self, paths: Sequence[Path]) -> Iterator[tuple[Path, "Digest"]]:
        """Hash those files that are better read by the workers than by the caller."""

    def infer(
        self,
        config: InferenceConfig,
        tasks: Iterable[AnyTask],
        on_audio: OnAudio,
        audio_s: float = 0,
    ) -> Generator[tuple[AnyTask, Outcome]]:
        """Yield outcomes in the order given. Tasks are taken ahead of their outcomes.

        `audio_s` is about how much audio the tasks have.
        """
