"""A real server on loopback."""

import ctypes
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import httpx

from tests.forking import fork, run_command


@contextmanager
def serving(archive_folder, *options, token="", port=0, namespace=None, afresh=False):
    """Gives its address. It ends as in a power cut. `namespace` names a network namespace.

    With `afresh` it is the installed program, which takes seconds longer to start.
    """
    arguments = [*map(str, ["serve", "--port", port, "--archive", archive_folder, *options])]
    (scratch := Path(archive_folder).with_suffix(".tmp")).mkdir(exist_ok=True)
    environment = os.environ | {"HULLSONG_TOKEN": token, "TMPDIR": str(scratch)}
    (log := Path(archive_folder).with_suffix(".log")).write_text("")
    if afresh:
        server = _installed(arguments, environment, log)
    else:
        server = _forked(arguments, environment, log, namespace)
    with server as is_alive:
        wait_for(lambda: "http://127.0.0.1" in log.read_text() or not is_alive())
        assert is_alive(), log.read_text()
        yield next(word for word in log.read_text().split() if word.startswith("http://"))
    assert "Traceback" not in log.read_text(), log.read_text()


@contextmanager
def _installed(arguments, environment, log):
    command = [Path(sys.executable).with_name("hullsong"), *arguments]
    with log.open("w") as file, subprocess.Popen(command, stderr=file, env=environment) as server:
        try:
            yield lambda: server.poll() is None
        finally:
            server.kill()


@contextmanager
def _forked(arguments, environment, log, namespace):
    server = fork(_serve, arguments, log, namespace, environment=environment)
    try:
        yield server.is_alive
    finally:
        server.kill()
        server.join()


def _serve(arguments, log, namespace):
    if namespace:
        with Path("/run/netns", namespace).open() as file:
            assert ctypes.CDLL(None).setns(file.fileno(), 0) == 0  # `os` has it from Python 3.12.
    run_command(arguments, log, "stderr")


def client(url, **options):
    return httpx.Client(base_url=f"{url}/api/v1", timeout=120, trust_env=False, **options)


def wait_for(condition):
    for _ in range(3000):
        if outcome := condition():
            return outcome
        time.sleep(0.05)
    raise TimeoutError
