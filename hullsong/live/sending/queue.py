"""Decide which of a destination's alerts to try next, and when."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from hullsong.live.sending.failure import Failure

# An alert holds up those behind it for this many attempts, before it is itself suspected.
_PATIENCE = 3
_MAX_DOUBLINGS = 30


@dataclass(frozen=True)
class Timing:
    first_pause_s: float = 1
    longest_pause_s: float = 120
    # One attempt may take this long in all.
    deadline_s: float = 15
    # A sender that is stopped waits this long for the attempts in progress.
    grace_s: float = 3
    # A database that has failed is tried again this often.
    database_pause_s: float = 2

    def pause_s(self, failures: int) -> float:
        doubled_s = math.ldexp(self.first_pause_s, min(failures - 1, _MAX_DOUBLINGS))
        return min(doubled_s, self.longest_pause_s)


class Queue:
    """The alerts that wait for one destination, by the id of their event's row.

    They go oldest first, and after a failure the whole queue pauses. An error does not always
    show whether the receiver or the message is at fault. So when the oldest keeps getting such an
    error, one other alert is tried straight after it. If that is delivered, the oldest is set
    aside to be retried by itself, and the queue moves on.
    """

    def __init__(self, timing: Timing) -> None:
        self._timing = timing
        self.attempts: dict[int, int] = {}
        self._set_aside_until_s: dict[int, float] = {}
        self._resume_s = -math.inf
        self._pauses = 0
        # The oldest alert, while another has yet to be tried in its place.
        self._suspect: int | None = None

    @property
    def has_failures(self) -> bool:
        return bool(self._pauses or self._set_aside_until_s)

    def add(self, attempts: Mapping[int, int]) -> None:
        if attempts.keys() - self.attempts.keys():
            self.attempts = dict(sorted({**attempts, **self.attempts}.items()))

    def next(self) -> tuple[float, int] | None:
        """When the next attempt is due, and of which alert."""
        in_line = (id_ for id_ in self.attempts if id_ not in self._set_aside_until_s)
        turns = [(max(at_s, self._resume_s), id_) for id_, at_s in self._set_aside_until_s.items()]
        if (oldest := next(in_line, None)) is None:
            return min(turns, default=None)
        if oldest == self._suspect:
            other = min(in_line, key=self.attempts.__getitem__, default=None)
            if other is not None:
                return -math.inf, other
        return min([(self._resume_s, oldest)] + [turn for turn in turns if not self._pauses])

    def remove(self, id_: int) -> None:
        del self.attempts[id_]
        self._set_aside_until_s.pop(id_, None)
        if id_ == self._suspect:
            self._suspect = None

    def note_delivery(self, id_: int) -> None:
        self.remove(id_)
        if self._suspect is not None:
            self._set_aside_until_s[self._suspect] = self._resume_s
        self._suspect, self._pauses, self._resume_s = None, 0, -math.inf

    def note_failure(self, id_: int, failure: Failure, now_s: float) -> float:
        """Returns the pause before the next attempt."""
        self.attempts[id_] += 1
        if id_ in self._set_aside_until_s and not failure.is_down:
            pause_s = self._timing.pause_s(self.attempts[id_])
            self._set_aside_until_s[id_] = now_s + pause_s
            return pause_s
        if self._suspect in (None, id_):
            self._pauses += 1
            is_suspect = not failure.is_down and self.attempts[id_] >= _PATIENCE
            self._suspect = id_ if is_suspect else None
        else:
            self._suspect = None
        pause_s = self._timing.pause_s(self._pauses)
        self._resume_s = now_s + pause_s
        return pause_s
