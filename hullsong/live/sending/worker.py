"""Send one destination its alerts, on a thread of its own."""

import threading
import time
from collections.abc import Mapping

from hullsong.db import delivery_store
from hullsong.db.delivery_store import Outcome
from hullsong.index.store import Store
from hullsong.live.addresses import shown_destination
from hullsong.live.sending.destinations import send
from hullsong.live.sending.queue import Queue, Timing
from hullsong.live.trouble import Log, Trouble, problem_in


class Worker:
    def __init__(
        self,
        store: Store,
        destination_id: int,
        url: str,
        stop: threading.Event,
        log: Log,
        timing: Timing,
    ) -> None:
        self._store, self._id, self._url = store, destination_id, url
        self._stop, self._timing = stop, timing
        self._queue = Queue(timing)
        subject = f"to {shown_destination(url)} (destination {destination_id})"
        self._sending = Trouble(f"Alerts {subject}", log)
        self._storing = Trouble(f"The record of alerts {subject}", log)
        # What the database has yet to take. It keeps a full disk from causing repeats.
        self._unsaved: dict[int, Outcome] = {}
        self._waiting: Mapping[int, int] = {}
        self._woken = threading.Event()
        self.thread = threading.Thread(target=self._run, name="hullsong-send", daemon=True)

    def wake(self, waiting: Mapping[int, int]) -> None:
        """`waiting` has the attempts made of each undelivered alert, as last read."""
        self._waiting = waiting
        self._woken.set()

    def _run(self) -> None:
        while not self._stop.is_set():
            try:
                wait_s = self._step()
            except Exception as error:
                self._storing.report(problem_in(error))
                wait_s = self._timing.database_pause_s
            if not self._save():
                retry_s = self._timing.database_pause_s
                wait_s = retry_s if wait_s is None else min(wait_s, retry_s)
            self._woken.wait(wait_s)
        self._save()

    def _step(self) -> float | None:
        """Make the next attempt if it is due. Returns how long to wait."""
        if self._woken.is_set():
            self._woken.clear()
            self._queue.add({k: n for k, n in self._waiting.items() if k not in self._unsaved})
        if self._stop.is_set():
            return 0
        if (turn := self._queue.next()) is None:
            return None
        if (wait_s := turn[0] - time.monotonic()) > 0:
            return wait_s
        self._attempt(turn[1])
        return 0

    def _attempt(self, id_: int) -> None:
        with self._store.database.reading() as session:
            event = delivery_store.waiting_event(session, self._id, id_)
        if event is None:
            self._queue.remove(id_)
            return
        attempts = self._queue.attempts[id_] + 1
        if failure := send(self._url, event.event_id, event.message, self._timing.deadline_s):
            pause_s = self._queue.note_failure(id_, failure, time.monotonic())
            self._unsaved[id_] = Outcome(attempts, time.time() + pause_s, None, failure.reason)
            self._sending.report(f"{failure.reason} They are kept, and will be tried again.")
            return
        self._queue.note_delivery(id_)
        self._unsaved[id_] = Outcome(attempts, None, time.time(), None)
        if not self._queue.has_failures:
            self._sending.clear()

    def _save(self) -> bool:
        """Returns whether the database now has every outcome."""
        if not self._unsaved:
            return True
        try:
            with self._store.database.writing() as session:
                delivery_store.save_outcomes(session, self._id, self._unsaved.items())
        except Exception as error:
            self._storing.report(problem_in(error))
            return False
        self._unsaved.clear()
        self._storing.clear()
        return True
