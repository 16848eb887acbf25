"""Hand the stored deliveries to a worker for each destination."""

import threading
import time

from hullsong.db.delivery_store import waiting_deliveries
from hullsong.db.destination_store import load_destinations
from hullsong.index.store import Store
from hullsong.live.sending.queue import Timing
from hullsong.live.sending.worker import Worker
from hullsong.live.trouble import Log, Trouble, problem_in


class Sender:
    """It reads the database only when it starts, and when it is woken."""

    def __init__(
        self, store: Store, stop: threading.Event, log: Log, timing: Timing | None = None
    ) -> None:
        self._store, self._stop, self._log = store, stop, log
        self._timing = timing or Timing()
        self._trouble = Trouble("Sending alerts", log)
        self._workers: dict[int, Worker] = {}
        self._woken = threading.Event()

    def wake(self) -> None:
        """Call this, from any thread, once new deliveries are committed."""
        self._woken.set()

    def run(self) -> None:
        """Blocks until `stop` is set, and never raises."""
        threading.Thread(target=self._wake_at_stop, name="hullsong-send", daemon=True).start()
        while not self._stop.is_set():
            try:
                self._hand_out()
                self._trouble.clear()
            except Exception as error:
                self._trouble.report(problem_in(error))
            self._woken.wait(self._timing.database_pause_s if self._trouble.problem else None)
            self._woken.clear()
        self._wait_for_workers()

    def _wake_at_stop(self) -> None:
        self._stop.wait()
        self.wake()

    def _hand_out(self) -> None:
        with self._store.database.reading() as session:
            waiting = waiting_deliveries(session)
            new_ids = waiting.keys() - self._workers.keys()
            urls = load_destinations(session) if new_ids else {}
        for id_ in new_ids:
            worker = Worker(self._store, id_, urls[id_], self._stop, self._log, self._timing)
            worker.thread.start()
            self._workers[id_] = worker
        for id_, attempts in waiting.items():
            self._workers[id_].wake(attempts)

    def _wait_for_workers(self) -> None:
        until_s = time.monotonic() + self._timing.grace_s
        for worker in self._workers.values():
            worker.wake({})
        for worker in self._workers.values():
            worker.thread.join(max(0, until_s - time.monotonic()))
