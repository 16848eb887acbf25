"""Share a long run among processes. Threads alone spend part of their time waiting for the GIL."""

from collections import deque
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import Future
from contextlib import closing
from functools import cache
from itertools import groupby
from typing import Generic, NamedTuple

from hullsong.cancellation import stop_if_cancelled
from hullsong.clapp.batching import GPU_BATCH_CLIPS
from hullsong.clapp.catalogue import STARTERS, is_exact
from hullsong.clapp.hub import CLAP_WEIGHTS
from hullsong.cores import core_count, free_memory_gb
from hullsong.errors import UnusableFileError
from hullsong.index.ingest.infer import Models, ThisMachine
from hullsong.index.ingest.tasks import (
    AnyTask,
    ClipOutputs,
    InferenceConfig,
    OnAudio,
    Outcome,
    Task,
)
from hullsong.learning.cuda import cuda_device, free_card_gb
from hullsong.processes import Processes, can_start_processes

# With less audio than this, the processes would take longer to start than they save.
_LEAST_AUDIO_S = 2 * 3600
# The one process that stores the results could not keep up with more.
_MOST_PROCESSES = 32
# A worker is given this many clips at a time. With a GPU, it is given one batch.
_CPU_JOB_CLIPS = 10
# The memory to allow for a worker, and with a GPU on the card too. Those for a GPU are estimates.
_CPU_WORKER_GB, _GPU_WORKER_GB, _CARD_GB = 0.6, 3.0, 3.0
# Reading can start anywhere in these formats, at once and with the same samples.
_DIVISIBLE = {".wav", ".w64", ".rf64", ".flac", ".aif", ".aiff"}
# A file in another format goes whole to one worker, unless it has more clips than this.
_MOST_UNDIVIDED_CLIPS = 40


class Sharing(NamedTuple):
    processes: int
    job_clips: int


class EveryCore(ThisMachine):
    def infer(
        self,
        config: InferenceConfig,
        tasks: Iterable[AnyTask],
        on_audio: OnAudio,
        audio_s: float = 0,
    ) -> Generator[tuple[AnyTask, Outcome]]:
        if (sharing := sharing_for(config, audio_s)) is None:
            yield from super().infer(config, tasks, on_audio)
            return
        if config.model:
            CLAP_WEIGHTS.fetch()  # Or each worker would try to.
        with closing(Processes(sharing.processes, core_count())) as processes:
            for can_share, alike in groupby(tasks, _can_share):
                if can_share:
                    yield from _outcomes(_answers(processes, sharing, config, alike), on_audio)
                else:
                    yield from super().infer(config, alike, on_audio)


def sharing_for(config: InferenceConfig, audio_s: float) -> Sharing | None:
    """There is a process for each core, within half the free memory. None means threads."""
    if audio_s < _LEAST_AUDIO_S or not (can_start_processes() and _has_small_models(config)):
        return None
    if card := cuda_device():
        room = min(free_memory_gb() / 2 / _GPU_WORKER_GB, free_card_gb(card) / _CARD_GB)
    else:
        room = free_memory_gb() / 2 / _CPU_WORKER_GB
    processes = min(core_count(), int(room), _MOST_PROCESSES)
    return (
        Sharing(processes, GPU_BATCH_CLIPS if card else _CPU_JOB_CLIPS) if processes > 1 else None
    )


def _has_small_models(config: InferenceConfig) -> bool:
    """The others take gigabytes in each process, and spend their time outside the GIL."""
    card = config.classifier.card if config.classifier else None
    backbones = {each.backbone for each in (config.model, card and card.trunk) if each}
    has_lines = card is None or card.settings.network == "lines"
    return has_lines and backbones <= STARTERS.keys() and not is_exact()


def _is_divisible(task: Task) -> bool:
    return task.path.suffix.lower() in _DIVISIBLE


def _can_share(task: Task) -> bool:
    return _is_divisible(task) or len(task.clips) <= _MOST_UNDIVIDED_CLIPS


class _Part(NamedTuple, Generic[AnyTask]):
    """The clips of a task from `first` up to `end`."""

    task: AnyTask
    first: int
    end: int

    def as_task(self) -> Task:
        task, clips = self.task, self.task.clips[self.first : self.end]
        offsets_s = [clip.offset_s for clip in clips]
        return Task(
            task.path,
            task.channel,
            clips,
            states={at: task.states[at] for at in offsets_s if at in task.states},
            stored={at: task.stored[at] for at in offsets_s if at in task.stored},
            trusted=max(0, task.trusted - self.first),
            earlier=task.clips[self.first - 1] if self.first > task.trusted else None,
        )


def _jobs(tasks: Iterable[AnyTask], job_clips: int) -> Iterator[list[_Part[AnyTask]]]:
    """Long files are divided and short ones go together, so that all jobs take about as long."""
    job: list[_Part[AnyTask]] = []
    room = job_clips
    for task in tasks:
        first, count = 0, len(task.clips)
        while first < count:
            end = min(first + room, count) if _is_divisible(task) else count
            job.append(_Part(task, first, end))
            first, room = end, room - (end - first)
            if room <= 0:
                yield job
                job, room = [], job_clips
    if job:
        yield job


def _answers(
    processes: Processes, sharing: Sharing, config: InferenceConfig, tasks: Iterable[AnyTask]
) -> Iterator[tuple[_Part[AnyTask], Outcome]]:
    """In order. Enough jobs wait to keep the workers busy while the caller stores a recording."""
    pending: deque[tuple[list[_Part[AnyTask]], Future[list[Outcome]]]] = deque()

    def oldest() -> Iterator[tuple[_Part[AnyTask], Outcome]]:
        job, answer = pending.popleft()
        return zip(job, answer.result(), strict=True)

    for job in _jobs(tasks, sharing.job_clips):
        stop_if_cancelled()
        pending.append((job, processes.submit(_work, config, [part.as_task() for part in job])))
        while pending and (len(pending) > 3 * sharing.processes or pending[0][1].done()):
            yield from oldest()
    while pending:
        yield from oldest()


def _outcomes(
    answers: Iterable[tuple[_Part[AnyTask], Outcome]], on_audio: OnAudio
) -> Iterator[tuple[AnyTask, Outcome]]:
    """Join each task's parts. A fault in any part is the whole task's."""
    outputs: list[ClipOutputs] = []
    fault = None
    for part, outcome in answers:
        if isinstance(outcome, UnusableFileError):
            fault = fault or outcome
        else:
            outputs += outcome
            on_audio(sum(each.duration_s for each in outcome))
        if part.end == len(part.task.clips):
            yield part.task, fault or outputs
            outputs, fault = [], None


# A worker serves one run, so its models cannot change.
_models_for = cache(Models)


def _work(config: InferenceConfig, tasks: list[Task]) -> list[Outcome]:
    # With a GPU, even one core can read the next clips while it waits for the card.
    uses_threads = core_count() > 1 or cuda_device() is not None
    outcomes = _models_for(config).infer(tasks, lambda _: None, uses_threads)
    return [outcome for _, outcome in outcomes]
