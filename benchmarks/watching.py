"""Run `hullsong watch` in a process of its own."""

import json
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import psutil

from benchmarks.measuring import COMMAND
from hullsong import Archive


@contextmanager
def running_watcher(
    archive: Archive, sites: list[dict], settings: dict
) -> Iterator[psutil.Process]:
    def lines(values: dict) -> list[str]:
        return [f"{key} = {json.dumps(value)}" for key, value in values.items()]

    tables = [line for site in sites for line in ["[[sites]]", *lines(site)]]
    (path := archive.folder / "sites.toml").write_text("\n".join([*lines(settings), *tables]))
    command = [COMMAND, "watch", "--settings", path, "--archive", archive.folder]
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as run:
        try:
            for line in run.stderr:
                print(line, end="", file=sys.stderr)
                if "Watching" in line:
                    break
            else:
                raise SystemExit("The watcher did not start.")
            threading.Thread(target=sys.stderr.writelines, args=[run.stderr], daemon=True).start()
            yield psutil.Process(run.pid)
        finally:
            run.terminate()
            run.wait()
