"""PostgreSQL, a Ray head and its workers, each on a host of its own. They share only the audio."""

import json
import shutil
import sys
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

import psutil
import pyarrow.parquet
import pytest

from hullsong import Archive
from hullsong.clapp.catalogue import Catalogue
from hullsong.clapp.hub import CLAP_WEIGHTS, clap_tokenizer
from tests.index.ingest.hosts import network
from tests.making import contents, noise, tone, write
from tests.postgres import program_folder
from tests.serving import wait_for
from tests.stored import STORED, altered_copy, unpack

pytestmark = pytest.mark.cluster
HULLSONG = Path(sys.executable).with_name("hullsong")
RAY = "--ray", "head:6379"
FILE_COUNT = 4
NO_WORKER = "The cluster has no worker"
# This is `ray start`. To name a node in its logs, Ray asks for a route to a public address even if
# it has been given its own. So it is told the answer, and its children are told not to ask.
RAY_START = """
import os, sys
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "1"
import ray
from ray.scripts.scripts import main
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
own = sys.argv.pop(1)
ray._private.services.get_node_ip_address = ray.util.get_node_ip_address = lambda *_: own
sys.argv += ["--node-ip-address", own]
main()
"""
# By default, Ray takes up to a minute to give up on a silent node, and seven for its task. It also
# lowers its workers' priority, which starves them on a busy machine.
IMPATIENT = {
    "RAY_worker_niceness": "0",
    "RAY_grpc_client_keepalive_time_ms": "2000",
    "RAY_grpc_client_keepalive_timeout_ms": "15000",
    "RAY_health_check_period_ms": "500",
    "RAY_health_check_timeout_ms": "4000",
    "RAY_health_check_failure_threshold": "2",
}
CREATE_DATABASE = """
import sys, psycopg
psycopg.connect(sys.argv[1], autocommit=True).execute(f"CREATE DATABASE {sys.argv[2]}")
"""
HOLD_LOCKS = """
import sys, time
from hullsong.db.postgres import Postgres
backend = Postgres(sys.argv[1])
with backend.locks() as locks:
    while not locks.take("a file"):
        print("waiting", flush=True)
        time.sleep(0.2)
    with backend.writer.begin():
        print("holding", flush=True)
        time.sleep(float(sys.argv[2]))
"""


def succeeded(outcome):
    assert outcome.returncode == 0, outcome.stderr
    return outcome.stdout


def wait_to_read(words, process):
    wait_for(lambda: words in process.log.read_text() or process.poll() is not None)
    assert words in process.log.read_text(), process.log.read_text()


def start_ray(host, *options):
    options += ("--block", "--disable-usage-stats", f"--object-store-memory={2 * 10**8}")
    node = host.start(sys.executable, "-c", RAY_START, host.address, "start", *options, **IMPATIENT)
    wait_to_read("Ray runtime started", node)
    return node


def add_worker(hosts):
    worker = hosts.add(f"worker{len(hosts.hosts)}")
    worker.node = start_ray(worker, "--address=head:6379", "--num-cpus=1")
    return worker


def hullsong(host, url, *arguments):
    return host.run(HULLSONG, *arguments, "--archive", "archive", HULLSONG_DB=url)


def is_reading(worker, path):
    with suppress(psutil.Error):
        processes = psutil.Process(worker.node.pid).children(recursive=True)
        return any(file.path == str(path) for each in processes for file in each.open_files())


@pytest.fixture(scope="module")
def hosts():
    with network() as made:
        yield made


@pytest.fixture(autouse=True)
def _nothing_calls_out(hosts):
    yield
    assert {host.name: count for host in hosts.hosts if (count := host.calls_out())} == {}


@pytest.fixture(scope="module")
def new_url(hosts):
    """Gives a function that makes an empty database and returns its address."""
    if not program_folder():
        pytest.skip("needs PostgreSQL's initdb on the PATH")
    host, password = hosts.add("database"), uuid4().hex
    shutil.chown(host.disk, "nobody")
    (host.disk / "password").write_text(password)

    def run(program, *arguments):
        as_nobody = "setpriv", "--reuid=nobody"  # PostgreSQL will not run as root.
        succeeded(host.run(*as_nobody, program_folder() / program, *arguments))

    def new():
        server, name = f"postgresql://tests:{password}@database", f"a{uuid4().hex}"
        succeeded(host.run(sys.executable, "-c", CREATE_DATABASE, f"{server}/postgres", name))
        return f"{server}/{name}"

    data = "-D", hosts.own / "data"
    run("initdb", *data, "-U", "tests", "--pwfile=password", "-N", "-E", "UTF8", "--locale=C")
    (host.disk / "data" / "pg_hba.conf").write_text("host all all samenet scram-sha-256\n")
    run("pg_ctl", "start", *data, "-l", hosts.own / "log", "-o", f"-h {host.address} -k '' -F")
    return new


@pytest.fixture(scope="module")
def alone(hosts, tmp_path_factory):
    """An archive that one process has indexed, with a model and a classifier of its own."""
    CLAP_WEIGHTS.fetch(), clap_tokenizer()
    for number in range(FILE_COUNT):
        path = hosts.folder / "audio" / f"rec_20240301_12{number}000.flac"
        write(path, noise(90, number), tone(45, 100 + 50 * number))
    with Archive(tmp_path_factory.mktemp("alone")) as archive:
        stored = unpack(STORED[-1], tmp_path_factory.mktemp("stored"))
        shutil.copytree(stored / "classifiers", archive.folder / "classifiers")
        altered_copy(Catalogue().find("starter-2").folder, archive, "mine", doubled="audio")
        archive.index(hosts.folder / "audio", model="mine", classifier="bcnn-1")
        yield archive


@pytest.fixture(scope="module")
def head(hosts):
    host = hosts.add("head")
    start_ray(host, "--head", "--port=6379", "--num-cpus=0", "--include-dashboard=false")
    return host


@pytest.fixture(scope="module")
def indexed(hosts, new_url, head, alone):
    """The database's address, and the worker that took over when the only one lost power."""
    url, audio, doomed = new_url(), hosts.folder / "audio", add_worker(hosts)
    for part in ("models", "classifiers"):
        shutil.copytree(alone.folder / part, head.disk / "archive" / part)
    command = "index", audio, "--model", "mine", "--classifier", "bcnn-1", "--archive", "archive"
    driver = head.start(HULLSONG, *command, *RAY, HULLSONG_DB=url, **IMPATIENT)
    # A worker is sent the models once it has hashed the files.
    wait_for(lambda: driver.poll() is not None or [*doomed.disk.glob("tmp/ray/*/hullsong")])
    wait_for(lambda: driver.poll() is not None or is_reading(doomed, sorted(audio.iterdir())[1]))
    assert driver.poll() is None, driver.log.read_text()
    doomed.lose_power()
    wait_to_read(NO_WORKER, driver)
    worker = add_worker(hosts)
    assert driver.wait(300) == 0, driver.log.read_text()
    return url, worker


def test_own_models_reach_the_workers_and_a_power_cut_changes_nothing(
    hosts, head, indexed, alone, tmp_path
):
    url, worker = indexed
    for unseen in (hosts.own / "archive", head.disk):
        assert worker.run("test", "-e", unseen).returncode == 1
    succeeded(hullsong(head, url, "export", "clips.parquet", "--embeddings"))
    clips = pyarrow.parquet.read_table(head.disk / "clips.parquet").drop_columns("clip_id")
    in_order = clips.sort_by([("path", "ascending"), ("offset_s", "ascending")]).to_pylist()
    assert len({clip["path"] for clip in in_order}) == FILE_COUNT
    assert in_order == contents(alone, tmp_path)


def test_another_machine_needs_only_the_database_and_the_tuned_model(hosts, indexed, alone):
    url, laptop = indexed[0], hosts.add("laptop")
    succeeded(laptop.run("mount", "-t", "tmpfs", "none", hosts.folder / "audio"))
    refused = hullsong(laptop, url, "search", "a low hum")
    assert refused.returncode == 1
    assert "no model 'mine' on this machine: copy its folder into" in refused.stderr
    shutil.copytree(alone.folder / "models", laptop.disk / "archive" / "models")
    found = json.loads(succeeded(hullsong(laptop, url, "search", "a low hum", "--json")))["hits"]
    expected = alone.search("a low hum").model_dump(mode="json")["hits"]
    assert found
    assert [(hit["path"], hit["offset_s"], hit["score"]) for hit in found] == [
        (hit["path"], hit["offset_s"], pytest.approx(hit["score"], abs=1e-4)) for hit in expected
    ]


def test_a_worker_that_cannot_see_the_audio_is_named(hosts, head, indexed):
    url, worker = indexed
    blind = f"The Ray worker on {worker.name} cannot read"
    write(head.disk / "new.wav", noise(5))
    refused = hullsong(head, url, "index", hosts.own / "new.wav", *RAY)
    assert (refused.returncode, f"{blind} {hosts.own}/new.wav" in refused.stderr) == (1, True)

    # Files that have been hashed before go straight to the models.
    succeeded(worker.run("mount", "-t", "tmpfs", "none", hosts.folder / "audio"))
    refused = hullsong(head, url, "index", "--model", "tiny", *RAY)
    assert refused.returncode == 1
    assert f"{blind} {hosts.folder}/audio" in refused.stderr, refused.stderr


def test_the_locks_of_an_indexer_that_loses_power_are_freed(hosts, new_url):
    url = new_url() + "?keepalives_idle=1&keepalives_interval=1&tcp_user_timeout=3000"
    doomed, other = hosts.add("indexer1"), hosts.add("indexer2")
    wait_to_read("holding", doomed.start(sys.executable, "-c", HOLD_LOCKS, url, 600))
    wait_to_read("waiting", waiting := other.start(sys.executable, "-c", HOLD_LOCKS, url, 0))
    doomed.lose_power()
    assert waiting.wait(60) == 0, waiting.log.read_text()


def test_a_call_that_has_no_route_is_counted():
    with network() as pair:
        caller, called = pair.add("caller"), pair.add("called")
        succeeded(caller.run("ip", "link", "set", "wire", "down"))
        caller.run(sys.executable, "-c", "import socket; socket.create_connection(('called', 9))")
        assert (caller.calls_out() > 0, called.calls_out()) == (True, 0)


def test_a_failed_test_leaves_no_host_behind():
    with suppress(ZeroDivisionError), network() as doomed:
        host = doomed.add("host")
        wait_to_read("up", shell := host.start("sh", "-c", "setsid sleep 600 & echo up; wait"))
        processes = psutil.Process(shell.pid).children(recursive=True)
        raise ZeroDivisionError
    assert [each.is_running() for each in processes] == [False, False]
    assert not [*Path("/run/netns").glob(f"{doomed.prefix}-*")]
    assert not doomed.folder.exists()
