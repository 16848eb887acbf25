"""What a tab is given, and what its actions give back."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path

from hullsong.archive import Archive
from hullsong.errors import HullsongError
from hullsong.records.results import Reading, Status
from hullsong.webui.access import Access
from hullsong.webui.examples import Examples
from hullsong.webui.params import Params


@dataclass(frozen=True)
class Visit:
    archive: Archive
    access: Access
    address: Params
    # What this browser has been asked to remember, oldest first.
    memory: Sequence[str] = ()
    # The view itself asked to be shown again, as that of a running job does.
    is_repeat: bool = False

    @cached_property
    def status(self) -> Status:
        """It is slow just after a write, so a view that repeats beside a watcher does without."""
        return self.archive.status()

    @cached_property
    def parse(self) -> Callable[[str], Reading]:
        """A view asks about its sentence once for every tag, and each reading takes a query."""
        return cache(self.archive.parse)

    def example(self, key: str) -> Path:
        return Examples(self.archive).find(key)


@dataclass(frozen=True)
class Outcome:
    """Where an action leads. With no address, the page stays as it is."""

    address: Params | None = None
    notice: str = ""
    remember: str = ""
    # The view is shown as a repeat, which spares its slow parts.
    is_repeat: bool = False


Action = Callable[[Visit, Params], Outcome]


class FormError(HullsongError):
    """`messages` are by the name of the field that each belongs beside."""

    def __init__(self, **messages: str) -> None:
        super().__init__(" ".join(messages.values()))
        self.messages = messages


@dataclass
class Mistakes:
    """Gather a form's mistakes, so that all are shown at once."""

    messages: dict[str, str] = field(default_factory=dict)

    @contextmanager
    def of(self, name: str) -> Iterator[None]:
        try:
            yield
        except HullsongError as error:
            self.messages.setdefault(name, str(error))

    def raise_any(self) -> None:
        if self.messages:
            raise FormError(**self.messages)
