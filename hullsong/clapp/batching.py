"""Gather the calls of many threads into batches, which is how a GPU is kept busy."""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
# Two batches of this many clips fit within the audio that `in_parallel` holds, at 32 kHz.
GPU_BATCH_CLIPS = 24


class Batcher(Generic[Item, Result]):
    """No call waits for a batch to fill: the calls that come while one runs make up the next."""

    def __init__(self, run: Callable[[list[Item]], Sequence[Result]], most_items: int) -> None:
        self._run, self._most_items = run, most_items
        self._waiting: deque[tuple[Item, Future[Result]]] = deque()
        self._runner = ThreadPoolExecutor(1, "batches")

    def together(self, items: Sequence[Item]) -> list[Result]:
        calls = [(item, Future[Result]()) for item in items]
        self._waiting.extend(calls)
        for _ in range(0, len(calls), self._most_items):
            self._runner.submit(self._run_waiting)
        return [result.result() for _, result in calls]

    def _run_waiting(self) -> None:
        if count := min(len(self._waiting), self._most_items):
            self._answer([self._waiting.popleft() for _ in range(count)])

    def _answer(self, calls: Sequence[tuple[Item, Future[Result]]]) -> None:
        """A batch that fails is halved, as one item may be at fault or memory may be short."""
        try:
            results = self._run([item for item, _ in calls])
        except Exception as error:
            if len(calls) == 1:
                calls[0][1].set_exception(error)
                return
        else:
            for (_, future), result in zip(calls, results, strict=True):
                future.set_result(result)
            return
        # This is outside the handler, whose traceback holds on to the batch's memory.
        self._answer(calls[: len(calls) // 2])
        self._answer(calls[len(calls) // 2 :])
