"""Several hosts on one machine, joined by a switch that has no route out.

Each has its own network, loopback, name, processes, shared memory and disk. They all see the
machine's other folders, such as those of Hullsong and of the pretrained weights.
"""

import os
import shutil
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

import psutil
import pytest
from huggingface_hub.constants import HF_HUB_CACHE

from hullsong.index.ingest.cluster import private_environment
from tests.namespaces import ip, plug_in

_APART = "unshare --pid --fork --kill-child --mount-proc --uts --ipc".split()
# The shell is the host's first process. When its input closes, as it does even if pytest is killed,
# it ends, and the kernel kills every other process on the host.
_BOOT = """set -e
echo "$1" > /proc/sys/kernel/hostname
mount --bind "$2/disks/$1" "$2/own"
mount -t tmpfs none "$2/disks"
mount -t tmpfs none /dev/shm
mount --bind "$2/hosts" /etc/hosts
[ ! -e /etc/resolv.conf ] || mount --bind /dev/null /etc/resolv.conf
echo up
cat
exit
"""
_NOT_PASSED_ON = ("HF_", "HULLSONG_", "RAY_", "XDG_", "PG")


@contextmanager
def network():
    """Skips the test where namespaces cannot be made."""
    for program in ("ip", "unshare", "nsenter"):
        if not shutil.which(program):
            pytest.skip(f"needs {program} on the PATH")
    if subprocess.run([*_APART, "--net", "true"], capture_output=True).returncode:
        pytest.skip("needs the right to make network, mount and process namespaces")
    with ExitStack() as cleanup:
        # Ray's sockets go here, and pytest's folders have too long a path for them.
        yield Network(Path(cleanup.enter_context(TemporaryDirectory(dir="/tmp"))), cleanup)


class Network:
    """`own` is the path at which each host finds its own disk. It cannot see the others'."""

    def __init__(self, folder, cleanup):
        self.folder, self.own, self.hosts = folder, folder / "own", []
        self.prefix, self._cleanup = f"hullsong-{uuid4().hex[:8]}", cleanup
        self._token = uuid4().hex
        folder.chmod(0o755)
        self.own.mkdir()
        (folder / "hosts").write_text("127.0.0.1 localhost\n")
        try:
            self.switch = self._namespace("switch")
        except subprocess.CalledProcessError:
            pytest.skip("needs the right to make network namespaces")
        ip(f"-n {self.switch} link add bridge0 up type bridge")

    def add(self, name):
        namespace, address = self._namespace(name), f"192.0.2.{len(self.hosts) + 1}"
        ip(f"-n {self.switch} link add to-{name} type veth peer name wire netns {namespace}")
        ip(f"-n {self.switch} link set to-{name} master bridge0 up")
        plug_in({namespace: address})
        with (self.folder / "hosts").open("a") as names:
            names.write(f"{address} {name}\n")
        host = Host(self, name, address, self._environment(self.folder / "disks" / name))
        self._cleanup.callback(host.switch_off)
        host.boot(namespace)
        self.hosts.append(host)
        return host

    def _namespace(self, name):
        ip(f"netns add {(namespace := f'{self.prefix}-{name}')}")
        self._cleanup.callback(ip, f"netns delete {namespace}")
        return namespace

    def _environment(self, disk):
        """The home folder is the host's own, and with it the cache of built graphs."""
        (disk / "tmp").mkdir(parents=True)
        kept = {
            name: value
            for name, value in os.environ.items()
            if not (name.startswith(_NOT_PASSED_ON) or name.lower().endswith("_proxy"))
        }
        own = {"HOME": self.own, "HF_HOME": self.own / "hf", "TMPDIR": self.own / "tmp"}
        common = {"HF_HUB_CACHE": HF_HUB_CACHE, "OMP_NUM_THREADS": "1"}
        token = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": self._token}
        return kept | private_environment(disk) | own | common | token


class Host:
    """`disk` is where the test finds what the host has in the network's `own` folder."""

    def __init__(self, network, name, address, environment):
        self.name, self.address, self.disk = name, address, network.folder / "disks" / name
        self._network, self._environment = network, environment
        self._started, self._first, self._calls_out = [], None, 0

    def boot(self, namespace):
        command = ["ip", "netns", "exec", namespace, *_APART, "sh", "-c", _BOOT, "sh", self.name]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self._started.append(holder := subprocess.Popen([*command, self._network.folder], **pipes))
        with holder.stdout:
            assert holder.stdout.readline() == b"up\n"
        (self._first,) = psutil.Process(holder.pid).children()

    def _within(self, command, environment):
        enter = ["nsenter", f"--target={self._first.pid}", "--mount", "--net", "--pid", "--uts"]
        enter += ["--ipc", f"--wd=/proc/{self._first.pid}/root{self._network.own}"]
        return {"args": [*enter, *map(str, command)], "env": self._environment | environment}

    def run(self, *command, **environment):
        within = self._within(command, environment)
        return subprocess.run(**within, capture_output=True, text=True, timeout=600)

    def start(self, *command, **environment):
        """Returns the process, whose `log` is the file that has its output."""
        log = self.disk / f"{len(self._started)}.log"
        with log.open("w") as file:
            pipes = {"stdin": subprocess.DEVNULL, "stdout": file, "stderr": file}
            process = subprocess.Popen(**self._within(command, environment), **pipes)
        process.log = log
        self._started.append(process)
        return process

    def calls_out(self):
        """How often anything on the host has asked for an address beyond the switch."""
        if self._first.is_running():
            tables = Path(f"/proc/{self._first.pid}/net")
            names, counts = map(str.split, (tables / "snmp").read_text().splitlines()[:2])
            self._calls_out = int(counts[names.index("OutNoRoutes")])
        return self._calls_out

    def lose_power(self):
        """The cable goes first, so that no other host is told of a closed connection."""
        self.calls_out()
        ip(f"-n {self._network.switch} link set to-{self.name} nomaster")
        self.switch_off()

    def switch_off(self):
        for process in self._started[:1]:
            process.stdin.close()
        for process in self._started:
            process.wait(60)
