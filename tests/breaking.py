"""Break a run at its n-th step, in a process of its own.

A step is a statement that writes, a commit, a change to a file in the archive, or a report of
progress. The processes are forked from one that has done the slow imports.
"""

import os
import resource
import signal
import sys

from sqlalchemy import Engine, event

from hullsong import Archive, HullsongError
from tests.forking import Pipe, fork

_READS = ("SELECT", "BEGIN", "PRAGMA")
_FILE_EVENTS = ("os.mkdir", "os.remove", "os.rename", "shutil.rmtree")


def kill():
    os.kill(os.getpid(), signal.SIGKILL)


def press_ctrl_c():
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.raise_signal(signal.SIGINT)


def fill_the_disk():
    """From now on every write to a file stops short, as Python ignores SIGXFSZ."""
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, resource.RLIM_INFINITY))


def run_broken(work, folder, blow=None, at=None):
    """Calls `work(archive, on_progress)`. Returns how it ended, and its steps if it lived.

    `at` is the number of a step, or the end of its description.
    """
    receiving, sending = Pipe(duplex=False)
    process = fork(_child, work, folder, blow, at, sending)
    sending.close()
    try:
        return receiving.recv()
    except EOFError:
        process.join()
        return ("killed" if process.exitcode == -signal.SIGKILL else "crashed"), []
    finally:
        process.join()
        receiving.close()


def _child(work, folder, blow, at, sending):
    steps = []

    def step(what):
        steps.append(what)
        if what.endswith(at) if isinstance(at, str) else len(steps) - 1 == at:
            blow()

    def on_statement(_connection, _cursor, statement, *_):
        if not statement.lstrip().startswith(_READS):
            step(" ".join(statement.split()[:3]))

    def on_audit(name, arguments):
        is_change = name in _FILE_EVENTS or (name == "open" and arguments[2] & os.O_ACCMODE)
        if is_change and str(arguments[0]).startswith(str(folder)):
            step(f"{name} {os.path.relpath(arguments[0], folder)}")

    event.listen(Engine, "before_cursor_execute", on_statement)
    event.listen(Engine, "commit", lambda _: step("COMMIT"))
    sys.addaudithook(on_audit)
    try:
        with Archive(folder) as archive:
            work(archive, lambda progress: step(progress.stage))
        ending = "finished"
    except KeyboardInterrupt:
        ending = "stopped"
    except HullsongError as error:
        ending = str(error)
    except Exception as error:
        ending = f"crashed: {error!r}"
    sending.send((ending, steps))
