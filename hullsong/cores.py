"""Work on many clips at once, each on a core of its own."""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from contextvars import ContextVar
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

from threadpoolctl import ThreadpoolController

from hullsong.cancellation import stop_if_cancelled

Item = TypeVar("Item")
Result = TypeVar("Result")
# Eight clips of 30 s at 256 kHz. Each needs a few copies of itself while it is worked on.
MOST_SAMPLES_HELD = 64_000_000
# This is what the command `nice` adds.
_NICENESS = 10
_CONTAINER_MEMORY = Path("/sys/fs/cgroup/memory.max")
_gives_way = ContextVar("gives_way", default=False)


def core_count() -> int:
    """Those that this process may use, within any container's quota, or OMP_NUM_THREADS."""
    wanted = os.environ.get("OMP_NUM_THREADS", "")
    if wanted.isdecimal() and int(wanted):
        return int(wanted)
    from joblib import cpu_count

    return cpu_count()


def free_memory_gb() -> float:
    """What the system has available, or a container's limit if that is less."""
    import psutil

    limits = [psutil.virtual_memory().available]
    with suppress(OSError, ValueError):  # A container with no limit says "max".
        limits.append(int(_CONTAINER_MEMORY.read_bytes()))
    return min(limits) / 1e9


@contextmanager
def giving_way() -> Iterator[None]:
    """Let other programs, such as a server of searches, have the cores before `in_parallel`.

    This is not for work inside a server, where a thread that is kept waiting may hold the GIL.
    """
    token = _gives_way.set(True)
    try:
        yield
    finally:
        _gives_way.reset(token)


def gives_way() -> bool:
    return _gives_way.get()


def give_way(thread_id: int) -> None:
    """Lower the priority of a thread, and of the threads that it starts from now on."""
    if sys.platform == "linux":  # Elsewhere a priority is the whole process's.
        with suppress(OSError):
            thread = os.PRIO_PROCESS, thread_id
            os.setpriority(*thread, os.getpriority(*thread) + _NICENESS)


def in_parallel(
    work: Callable[[Item], Result],
    items: Iterable[Item],
    samples_in: Callable[[Item], int],
    waiting_threads: int = 0,
) -> Iterator[Result]:
    """In order. Items are taken only a little ahead, which keeps memory flat and the cores fed.

    `waiting_threads` is the number that may be waiting for a GPU, and so need no core.
    """
    cores = core_count()
    most_pending = 4 * cores + waiting_threads
    pending: deque[tuple[Future[Result], int]] = deque()
    pool = ThreadPoolExecutor(
        cores + waiting_threads, initializer=_set_up_thread, initargs=(gives_way(),)
    )
    try:
        with _one_blas_thread():
            for item in items:
                stop_if_cancelled()
                pending.append((pool.submit(work, item), samples_in(item)))
                while len(pending) > most_pending or sum(n for _, n in pending) > MOST_SAMPLES_HELD:
                    yield pending.popleft()[0].result()
            while pending:
                yield pending.popleft()[0].result()
    finally:
        pool.shutdown(cancel_futures=True)


def in_this_thread(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Work on one item at a time, for a process that has one core and nothing else to do.

    There it beats `in_parallel`, whose threads keep returning their memory and fetching it again.
    """
    with _one_blas_thread():
        yield from map(work, items)


def in_background(work: Callable[[], Result]) -> Future[Result]:
    """On a thread of its own, which ends with it."""
    pool = ThreadPoolExecutor(1)
    result = pool.submit(work)
    pool.shutdown(wait=False)
    return result


def _set_up_thread(must_give_way: bool) -> None:
    _keep_to_one_core()
    if must_give_way:
        give_way(threading.get_native_id())


def _one_blas_thread() -> AbstractContextManager[object]:
    return _thread_pools(len(sys.modules)).limit(limits=1, user_api="blas")


def _keep_to_one_core() -> None:
    """OpenMP's limit is each thread's own. torch sets it at a thread's first call, so make that."""
    if "torch" in sys.modules:
        import torch

        torch.get_num_threads()
    _thread_pools(len(sys.modules)).limit(limits=1, user_api="openmp")


@lru_cache(maxsize=1)
def _thread_pools(_module_count: int) -> ThreadpoolController:
    """Finding them takes longer than a short clip does, and only an import can add one."""
    return ThreadpoolController()
