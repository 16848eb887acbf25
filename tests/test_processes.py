"""Calls in other processes."""

import os
import signal
import subprocess
import sys
import time
from contextlib import closing

import psutil
import pytest

from hullsong.cores import core_count, giving_way
from hullsong.errors import HullsongError
from hullsong.learning.folders import read_weights
from hullsong.processes import Processes
from tests.live.receiver import wait_until


def test_a_worker_returns_results_and_errors_whatever_it_prints(tmp_path):
    with giving_way(), closing(Processes(1, cores=3)) as processes:
        assert processes.submit(print, "not an answer").result() is None
        with pytest.raises(ValueError, match="In a worker process"):
            processes.submit(int, "ten").result()
        with pytest.raises(HullsongError, match=r"^The weights .* restore them.$"):
            processes.submit(read_weights, tmp_path / "nowhere").result()
        assert processes.submit(core_count).result() == 3
        if sys.platform == "linux":
            assert processes.submit(os.nice, 0).result() == min(os.nice(0) + 10, 19)
        worker = psutil.Process(processes.submit(os.getpid).result())
        processes.submit(time.sleep, 600)
    assert not worker.is_running()


def test_a_worker_that_dies_is_reported_with_a_remedy():
    with closing(Processes(1, cores=1)) as processes:
        calls = [processes.submit(os._exit, 9), processes.submit(os.getpid)]
        for call in calls:
            with pytest.raises(HullsongError, match=r"status 9.*OMP_NUM_THREADS"):
                call.result()


def test_a_script_is_not_run_again_and_its_worker_ends_when_it_is_killed(tmp_path):
    (script := tmp_path / "unguarded.py").write_text(
        "import os, signal\n"
        "from hullsong.processes import Processes\n"
        "print(Processes(1, 1).submit(os.getpid).result(), flush=True)\n"
        "os.kill(os.getpid(), signal.SIGKILL)\n"
    )
    ran = subprocess.run([sys.executable, script], capture_output=True, text=True, timeout=60)
    assert (ran.returncode, ran.stderr) == (-signal.SIGKILL, "")
    wait_until(lambda: has_ended(int(ran.stdout)))


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
