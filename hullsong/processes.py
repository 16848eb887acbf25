"""Call functions in other Python processes, each of which has a GIL of its own.

The standard library's pool forks a process that has threads, or else runs the caller's script again
in each worker. These import only what a call needs, and end when their parent does.
"""

import os
import pickle
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from hullsong import garbage
from hullsong.cores import Result, give_way, gives_way
from hullsong.errors import HullsongError

# A worker finds its modules where its parent does. It does not run the package's `__init__`, which
# imports the whole public API and would double the time that the worker takes to start.
_SERVE = """
import sys
sys.path[:] = sys.argv[1:]
from importlib.util import find_spec, module_from_spec
sys.modules["hullsong"] = module_from_spec(find_spec("hullsong"))
from hullsong.processes import serve
serve()
"""


def can_start_processes() -> bool:
    """A program that embeds Python, such as QGIS, gives its own path as the interpreter's."""
    return Path(sys.executable or "").name.lower().startswith("python")


class Processes:
    """Up to `count` workers, which share the `cores`. Each starts when there is a call for it."""

    def __init__(self, count: int, cores: int) -> None:
        self._environment = os.environ | {"OMP_NUM_THREADS": str(-(-cores // count))}
        self._gives_way = gives_way()
        self._callers, self._own = ThreadPoolExecutor(count), threading.local()
        self._started: list[subprocess.Popen[bytes]] = []
        self._starting, self._is_closed = threading.Lock(), False

    def submit(self, work: Callable[..., Result], *arguments: object) -> Future[Result]:
        return self._callers.submit(self._call, pickle.dumps((work, arguments)))

    def close(self) -> None:
        """Work that is under way is abandoned."""
        with self._starting:
            self._is_closed = True
        for worker in self._started:
            worker.kill()
        self._callers.shutdown(cancel_futures=True)
        for worker in self._started:
            worker.communicate()

    def _call(self, call: bytes) -> Any:
        if not hasattr(self._own, "worker"):
            self._own.worker = self._start()
        worker = self._own.worker
        try:
            worker.stdin.write(call)
            worker.stdin.flush()
            result, error = pickle.load(worker.stdout)
        except (OSError, EOFError, ValueError, pickle.UnpicklingError) as ending:
            worker.communicate()
            raise HullsongError(
                f"A worker process ended with status {worker.returncode}, as when memory runs out: "
                "set OMP_NUM_THREADS to use fewer cores, and run the same command to go on."
            ) from ending
        if error:
            raise error
        return result

    def _start(self) -> subprocess.Popen[bytes]:
        with self._starting:
            if self._is_closed:
                raise RuntimeError("The workers have been stopped.")
            worker = subprocess.Popen(
                [sys.executable, "-c", _SERVE, *map(str, sys.path)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=self._environment,
                # Ctrl-C is for the parent to answer.
                process_group=0,
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )
            self._started.append(worker)
        if self._gives_way:
            give_way(worker.pid)
        return worker


def serve() -> None:
    """Answer each call on standard input. Whatever a call prints goes to standard error."""
    garbage.collect_seldom()
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    with suppress(EOFError, BrokenPipeError), answers:
        while True:
            answers.write(_answer(*pickle.load(sys.stdin.buffer)))
            answers.flush()


def _answer(work: Callable[..., object], arguments: tuple[object, ...]) -> bytes:
    try:
        return pickle.dumps((work(*arguments), None))
    except Exception as error:
        if not isinstance(error, HullsongError):
            error.add_note(f"In a worker process:\n{traceback.format_exc()}")
        return pickle.dumps((None, error))
