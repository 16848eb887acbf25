"""Start processes by forking one that has already done the slow imports."""

import multiprocessing
import os
import sys
import tempfile
from importlib import import_module

_PRELOADED = "tests.preloaded"
_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload([_PRELOADED])
Pipe = _CONTEXT.Pipe


def fork(work, *arguments, environment=None):
    """Return a started process that calls `work` in this process's environment, or that given."""
    environment = dict(os.environ if environment is None else environment)
    process = _CONTEXT.Process(target=_call, args=(work, arguments, environment))
    process.start()
    return process


def run_command(arguments, output, stream="stdout"):
    """Work for `fork`: run `hullsong`, with one of its streams sent to a file."""
    from hullsong.cli import main  # A program that forks nothing is spared this import.

    with output.open("w") as file:
        os.dup2(file.fileno(), getattr(sys, stream).fileno())
    sys.argv = ["hullsong", *map(str, arguments)]
    main()


def _call(work, arguments, environment):
    import_module(_PRELOADED)  # The fork server keeps silent if it could not.
    os.environ.clear()
    os.environ.update(environment)
    tempfile.tempdir = None  # It is then read from the environment again.
    work(*arguments)
