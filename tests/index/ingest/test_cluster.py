"""A real Ray cluster on loopback: a head with no cores of its own, and two workers.

One worker claims a GPU. That is only a number to Ray, so its models still run on the CPU.
"""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path
from unittest.mock import patch
from uuid import uuid4

import psutil
import pytest

from hullsong import Archive
from hullsong.index.ingest.cluster import _mapped, joined, private_environment
from hullsong.index.ingest.cluster_gpus import gpu_workers
from hullsong.progress import quietly
from tests.making import HERE, contents, noise, tone, voyage, write, write_ais
from tests.serving import wait_for

pytestmark = pytest.mark.cluster
BIN = Path(sys.executable).parent


def family(process):
    return [*process.children(recursive=True), process]


def is_reading(node, folder):
    with suppress(psutil.Error):
        held = (file.path for process in family(node) for file in process.open_files())
        return any(path.startswith(str(folder)) for path in held)


@pytest.fixture
def cluster(tmp_path_factory):
    private = private_environment(tmp_path_factory.mktemp("home"))
    with patch.dict(os.environ, private, RAY_AUTH_TOKEN=uuid4().hex):
        from ray.cluster_utils import Cluster  # It reads the environment as it is imported.

        nodes = Cluster()
        try:
            small = {"object_store_memory": 10**8, "include_dashboard": False}
            for cores, gpus in ((0, 0), (1, 0), (1, 1)):
                nodes.with_gpu = nodes.add_node(num_cpus=cores, num_gpus=gpus, **small)
            yield nodes
        finally:
            nodes.shutdown()


@pytest.fixture(scope="module")
def day(tmp_path_factory):
    """Its folder, and what one process makes of it with the default models."""
    folder = tmp_path_factory.mktemp("day")
    for number in range(6):
        parts = noise(240, number), tone(45, 100 + 50 * number)
        write(folder / "audio" / f"rec_20240301_12{number}000.flac", *parts)
    (folder / "audio" / "broken.wav").write_bytes(b"RIFF")
    write_ais(folder / "ais.csv", voyage(257000001, 20))
    with Archive(folder / "alone") as archive:
        archive.index(folder / "audio", ais=folder / "ais.csv", at=HERE)
        return folder, contents(archive, folder)


def index_on(address, folder, archive):
    command = [BIN / "hullsong", "index", folder / "audio", "--ais", folder / "ais.csv"]
    command += ["--at", "{},{}".format(*HERE), "--archive", archive.folder, "--ray", address]
    return subprocess.run(command, capture_output=True, text=True, timeout=600)


def test_the_archive_is_the_same_although_a_worker_dies_in_mid_file(
    cluster, day, archive, tmp_path
):
    folder, alone = day
    doomed = psutil.Process(cluster.with_gpu.all_processes["raylet"][0].process.pid)
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(index_on, cluster.address, folder, archive)

        def is_in_mid_file():
            return archive.status().recordings and is_reading(doomed, folder / "audio")

        wait_for(lambda: running.done() or is_in_mid_file())
        assert not running.done(), running.result().stderr
        listening_on = {
            ip_address(connection.laddr.ip.removeprefix("::ffff:"))
            for process in psutil.Process().children(recursive=True)
            for connection in process.net_connections()
            if connection.status == psutil.CONN_LISTEN
        }
        for process in family(doomed):
            process.kill()
        assert archive.status().recordings < 6
    assert running.result().returncode == 0, running.result().stderr
    assert contents(archive, tmp_path) == alone
    assert [Path(each.path).name for each in archive.status().skipped] == ["broken.wav"]
    assert {each.is_loopback for each in listening_on} == {True}


def test_a_gpu_keeps_one_process_and_a_node_without_one_works_too(cluster, tmp_path):
    folder = str(tmp_path)

    def whereabouts(_):
        """Wait until both nodes have work, so that neither can do it all."""
        import ray

        context = ray.get_runtime_context()
        Path(folder, context.get_node_id()).touch()
        for _ in range(1200):
            if len([*Path(folder).iterdir()]) == 2:
                break
            time.sleep(0.05)
        has_gpu = bool(context.get_assigned_resources().get("GPU"))
        return context.get_node_id(), os.getpid(), has_gpu, os.environ["HULLSONG_DEVICE"]

    with joined(cluster.address, quietly), gpu_workers() as gpus:
        seen = [result for _, result in _mapped(whereabouts, range(12), int, gpus)]
    on_gpu = [each[1:] for each in seen if each[0] == cluster.with_gpu.node_id]
    assert len(on_gpu) > 1
    assert set(on_gpu) == {(on_gpu[0][0], True, "auto")}
    assert {each[2:] for each in seen if each[0] != cluster.with_gpu.node_id} == {(False, "cpu")}


def test_usage_statistics_stay_off_after_joining(cluster):
    from ray._common.usage.usage_lib import usage_stats_enabled

    with patch.dict(os.environ, RAY_USAGE_STATS_ENABLED="1"), joined(cluster.address, quietly):
        assert not usage_stats_enabled()


def test_local_starts_a_cluster_of_its_own(day, archive, tmp_path):
    folder, alone = day
    outcome = index_on("local", folder, archive)
    assert outcome.returncode == 0, outcome.stderr
    assert contents(archive, tmp_path) == alone
