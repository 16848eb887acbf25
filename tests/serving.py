"""A real server on loopback."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import httpx

from tests.forking import fork


@contextmanager
def serving(archive_folder, *options, token="", port=0, within=(), afresh=False):
    """Gives its address. It ends as in a power cut. `within` goes before the command.

    With `afresh` or `within` it is the installed program, which takes seconds longer to start.
    """
    arguments = [*map(str, ["serve", "--port", port, "--archive", archive_folder, *options])]
    (scratch := Path(archive_folder).with_suffix(".tmp")).mkdir(exist_ok=True)
    environment = os.environ | {"HULLSONG_TOKEN": token, "TMPDIR": str(scratch)}
    (log := Path(archive_folder).with_suffix(".log")).write_text("")
    if within or afresh:
        server = _installed(within, arguments, environment, log)
    else:
        server = _forked(arguments, environment, log)
    with server as is_alive:
        wait_for(lambda: "http://127.0.0.1" in log.read_text() or not is_alive())
        assert is_alive(), log.read_text()
        yield next(word for word in log.read_text().split() if word.startswith("http://"))
    assert "Traceback" not in log.read_text(), log.read_text()


@contextmanager
def _installed(within, arguments, environment, log):
    command = [*within, Path(sys.executable).with_name("hullsong"), *arguments]
    with log.open("w") as file, subprocess.Popen(command, stderr=file, env=environment) as server:
        try:
            yield lambda: server.poll() is None
        finally:
            server.kill()


@contextmanager
def _forked(arguments, environment, log):
    server = fork(_run_command, arguments, log, environment=environment)
    try:
        yield server.is_alive
    finally:
        server.kill()
        server.join()


def _run_command(arguments, log):
    from hullsong.cli import main  # A program that needs only `wait_for` is spared this import.

    with log.open("w") as file:
        os.dup2(file.fileno(), sys.stderr.fileno())
    sys.argv = ["hullsong", *arguments]
    main()


def client(url, **options):
    return httpx.Client(base_url=f"{url}/api/v1", timeout=120, trust_env=False, **options)


def wait_for(condition):
    for _ in range(3000):
        if outcome := condition():
            return outcome
        time.sleep(0.05)
    raise TimeoutError
