"""Tell of a lasting problem once, and of its end."""

from collections.abc import Callable

from hullsong.errors import HullsongError

Log = Callable[[str], None]


class Trouble:
    """The state of one feed or task. `subject` starts each line that is logged."""

    def __init__(self, subject: str, log: Log) -> None:
        self._subject, self._log = subject, log
        self._noted: set[str] = set()
        self.problem: str | None = None

    def report(self, problem: str) -> None:
        """Only the first report since `clear` is logged, however its cause then changes."""
        problem = problem.replace("then run the same command to go on", "and watching will go on")
        if self.problem is None:
            self._log(f"{self._subject}: {problem}")
        self.problem = problem

    def clear(self) -> None:
        if self.problem is not None:
            self._log(f"{self._subject}: working again.")
        self.problem = None

    def note_once(self, kind: str, words: str) -> None:
        """For what is skipped while the work goes on. There must be only a few kinds."""
        if kind not in self._noted:
            self._noted.add(kind)
            self._log(f"{self._subject}: {words}")


def problem_in(error: Exception) -> str:
    """An unforeseen error is only named, as its text may quote an address."""
    return str(error) if isinstance(error, HullsongError) else f"{type(error).__name__}."
