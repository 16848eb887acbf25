"""Run inference on a Ray cluster. Only the machine that runs the command writes."""

import logging
import os
import site
import threading
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

from huggingface_hub.constants import HF_HOME

from hullsong.cores import core_count
from hullsong.errors import HullsongError
from hullsong.index.files.digests import Digest, Stamp, stamp_of
from hullsong.index.ingest.cluster_files import WorkersCopy, check_copy, doubtful_copy, read_copy
from hullsong.index.ingest.cluster_gpus import GpuWorkers, gpu_workers, run_on_this_node
from hullsong.index.ingest.cluster_models import SentModels
from hullsong.index.ingest.infer import ThisMachine
from hullsong.index.ingest.tasks import AnyTask, InferenceConfig, OnAudio, Outcome, Task
from hullsong.progress import OnProgress, Progress

LOCAL = "local"
_JOINING = "Joining the cluster"
# Files are claimed this many at a time, which PostgreSQL's table of locks has room for.
_ROUND = 500
_NO_WORKER = "The cluster has no worker: waiting for one."
_WATCH_EVERY_S = 1
_RAY_FETCHING_THREAD, _LONGEST_LEAVING_S = "iter_threaded", 5
_QUIET = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0"}


def private_environment(home: Path) -> dict[str, str]:
    """For a cluster that stays on loopback and calls nobody.

    Even with usage statistics off, a head asks the clouds' metadata servers where it is, unless it
    finds this file in its home folder.
    """
    (home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n", encoding="ascii")
    return _QUIET | {
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # On any system, this means loopback only.
        "HOME": str(home),
        "USERPROFILE": str(home),
        "HF_HOME": HF_HOME,
        "PYTHONUSERBASE": site.getuserbase(),
    }


@contextmanager
def joined(address: str, on_progress: OnProgress) -> Iterator["Cluster"]:
    on_progress(Progress(_JOINING))
    with ExitStack() as stack:
        is_local = address == LOCAL
        home = Path(stack.enter_context(TemporaryDirectory()))
        own: dict[str, Any] = (
            {"num_cpus": core_count(), "include_dashboard": False} if is_local else {}
        )
        # Ray Data reads these again for each pipeline, and would otherwise collect usage figures.
        stack.enter_context(patch.dict(os.environ, _QUIET))
        with patch.dict(os.environ, private_environment(home) if is_local else {}):
            try:
                import ray
                import ray.data
            except ImportError as error:
                raise HullsongError(
                    'Ray is not installed: run `pip install ".[ray]"` in the project\'s folder.'
                ) from error
            if not ray.is_initialized():
                try:
                    ray.init(address, logging_level=logging.ERROR, log_to_driver=False, **own)
                except (ConnectionError, ValueError, RuntimeError) as error:
                    raise HullsongError(
                        f"Cannot join a Ray cluster at {address}: give its head as HOST:PORT, from "
                        "a machine in that cluster, or give local."
                    ) from error
                stack.callback(_leave)
        if not (has_workers := _has_workers()):
            on_progress(Progress(_JOINING, warning=_NO_WORKER))
        stack.enter_context(_saying_if_workers_go(has_workers))
        yield Cluster()


def _leave() -> None:
    """A closed pipeline's threads outlast it briefly, and end the process if Ray has gone."""
    import ray

    for thread in threading.enumerate():
        if thread.name == _RAY_FETCHING_THREAD:
            thread.join(_LONGEST_LEAVING_S)
    ray.shutdown()


def _has_workers() -> bool:
    import ray

    return bool(ray.cluster_resources().get("CPU"))


@contextmanager
def _saying_if_workers_go(had_workers: bool) -> Iterator[None]:
    """Ray waits in silence for a new worker when the last one dies, and holds up this thread."""
    has_ended = threading.Event()

    def watch(had_workers: bool) -> None:
        while not has_ended.wait(_WATCH_EVERY_S):
            if not (has_workers := _has_workers()) and had_workers:
                logging.getLogger(__name__).warning(_NO_WORKER)
            had_workers = has_workers

    watcher = threading.Thread(target=watch, args=[had_workers], daemon=True)
    watcher.start()
    try:
        yield
    finally:
        has_ended.set()
        watcher.join(_WATCH_EVERY_S)


class Cluster:
    """A task is a recording. Ray gives it to another worker if the first one dies."""

    def digests(self, paths: Sequence[Path]) -> Iterator[tuple[Path, Digest]]:
        stamps = {path: stamp_of(path) for path in paths}
        with closing(_mapped(read_copy, paths, Path, gpus={})) as copies:
            for path, copy in copies:
                if copy.digest and copy.digest.stamp == stamps[path]:
                    yield path, copy.digest
                else:
                    check_copy(path, stamps[path], copy)

    def infer(
        self,
        config: InferenceConfig,
        tasks: Iterable[AnyTask],
        on_audio: OnAudio,
        audio_s: float = 0,
    ) -> Generator[tuple[AnyTask, Outcome]]:
        infer = partial(_infer, SentModels.of(config))
        stamped = ((task, stamp_of(task.path)) for task in tasks)
        with gpu_workers() as gpus, closing(_mapped(infer, stamped, _bare, gpus)) as results:
            for (task, stamp), (outcome, copy) in results:
                if copy:
                    check_copy(task.path, stamp, copy)
                if isinstance(outcome, list):
                    on_audio(sum(each.duration_s for each in outcome))
                yield task, outcome


def _mapped(
    work: Callable[[Any], Any],
    items: Iterable[Any],
    to_send: Callable[[Any], Any],
    gpus: GpuWorkers,
) -> Generator[tuple[Any, Any]]:
    """Each item with its result, in order. Close it before leaving the cluster."""
    import ray
    from ray.cloudpickle import dumps, loads

    def on_bytes(item: bytes) -> bytes:
        try:
            return dumps(work(loads(item)))
        except HullsongError as error:
            return dumps(HullsongError(f"On a Ray worker: {error}"))

    def on_worker(row: dict[str, Any]) -> dict[str, bytes]:
        return {"result": run_on_this_node(gpus, on_bytes, row["item"], row["number"])}

    context = ray.data.DataContext.get_current()
    context.execution_options.preserve_order = True
    context.enable_progress_bars = context.print_on_execution_start = False
    logging.getLogger("ray.data").setLevel(logging.CRITICAL)
    waiting = iter(items)
    while batch := list(islice(waiting, _ROUND)):
        rows = [{"item": dumps(to_send(item)), "number": n} for n, item in enumerate(batch)]
        results = ray.data.from_items(rows, override_num_blocks=len(rows)).map(
            on_worker, num_cpus=1
        )
        try:
            arrivals: Any = iter(results.iter_batches(batch_size=1, prefetch_batches=0))
            with closing(arrivals):
                for item, arrived in zip(batch, arrivals, strict=True):
                    if type(result := loads(arrived["result"][0])) is HullsongError:
                        raise result
                    yield item, result
        except ray.exceptions.RayError as error:
            cause = str(error).strip().splitlines()[-1]
            raise HullsongError(
                f"The Ray cluster failed ({cause}): check that every machine has this Hullsong, "
                "then run the same command to go on."
            ) from error


def _bare(stamped: tuple[Task, Stamp | None]) -> tuple[Task, Stamp | None]:
    task, stamp = stamped
    return Task(task.path, task.channel, task.clips, task.states, task.stored), stamp


def _infer(
    models: SentModels, stamped: tuple[Task, Stamp | None]
) -> tuple[Outcome, WorkersCopy | None]:
    """The file is looked at last, as a mount may be lost while it is being read."""
    task, stamp = stamped
    ((_, outcome),) = ThisMachine().infer(models.on_this_node(), [task], lambda _: None)
    return outcome, doubtful_copy(task.path, stamp)
