"""Index the files that a feed has gained, with the code of `index`, and note their new clips."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from hullsong.audio.clips import Clip
from hullsong.db import Session, recording_store
from hullsong.db.arrival_store import add_arrivals
from hullsong.db.site_store import load_sites
from hullsong.errors import HullsongError
from hullsong.index.derived.contacts import Joiner
from hullsong.index.ingest.audio import STILL_WRITTEN, Indexer
from hullsong.index.ingest.infer import ThisMachine
from hullsong.index.ingest.options import ReadingOptions
from hullsong.index.ingest.plan import PendingFile, Plan, Planner
from hullsong.index.ingest.tasks import ClipOutputs
from hullsong.index.ingest.write import RecordingWriter
from hullsong.index.store import Store
from hullsong.live.waiting import WaitingFile
from hullsong.progress import OnProgress
from hullsong.records.results import Skipped

# A new file inherits its options from these. To list every recording would take too long.
_LATEST_RECORDINGS = 100
# A header's bytes make the share of a file that was there earlier look a little too small.
_SLACK_S = 0.5


@dataclass
class Indexed:
    """What has been committed. `arrived_s` has the clips that may fire alerts, by id."""

    arrived_s: dict[int, float] = field(default_factory=dict)
    other_ids: list[int] = field(default_factory=list)
    # The time, by the recorder's clock, that the clips reach.
    until_s: float = 0
    skipped: list[Skipped] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


class _ArrivalWriter(RecordingWriter):
    """A clip and its arrival are stored together, so a kill loses neither or both."""

    files: Mapping[Path, WaitingFile]
    indexed: Indexed

    def write(
        self, session: Session, plan: Plan, outputs: Sequence[ClipOutputs]
    ) -> dict[int, Clip]:
        file = self.files[plan.path]
        is_only_cut_anew = recording_store.recording_with(session, plan.digest.sha256, plan.channel)
        earlier_share = 1 if is_only_cut_anew else file.earlier_bytes / plan.digest.stamp.size_bytes
        earlier_s = earlier_share * plan.recording.duration_s + _SLACK_S
        clips = super().write(session, plan, outputs)
        live = {id_: c for id_, c in clips.items() if c.offset_s + c.duration_s > earlier_s}
        arrivals = [
            {
                "clip_id": clip_id,
                "site_id": plan.site_id,
                "start_s": clip.start.timestamp() if clip.start else file.changed_s,
                "arrived_s": file.changed_s,
                "is_late": file.is_late,
            }
            for clip_id, clip in live.items()
        ]
        add_arrivals(session, arrivals)
        self.indexed.arrived_s |= dict.fromkeys(live, file.changed_s)
        self.indexed.other_ids += [id_ for id_ in clips if id_ not in live]
        ends_s = (c.start.timestamp() + c.duration_s for c in clips.values() if c.start)
        self.indexed.until_s = max([self.indexed.until_s, *ends_s])
        return clips


def index_files(
    store: Store,
    site_id: int,
    options: ReadingOptions,
    files: Sequence[WaitingFile],
    growing: Mapping[Path, PendingFile],
    joiner: Joiner,
    indexed: Indexed,
    on_progress: OnProgress,
) -> None:
    """`growing` has the headers of the growing files. `indexed` is filled in, even on an error."""
    paths = [file.path for file in files]
    with store.turn(on_progress, alone=False) as locks:
        database = store.database
        with database.reading() as session:
            if site_id not in load_sites(session):
                raise HullsongError("It has been merged into another site: start watching again.")
            known = recording_store.latest_settings(session, site_id, _LATEST_RECORDINGS)
        planner = Planner(options, site_id, paths, known=known)
        survey = planner.survey(database, [p for p in paths if p not in growing], on_progress)
        survey.pending |= growing
        writer = _ArrivalWriter.with_models_of(store)
        writer.files, writer.indexed = {file.path: file for file in files}, indexed
        Indexer(database, locks, survey, planner, ThisMachine(), writer, joiner, on_progress).run()
    unfinished = set(map(str, growing))
    indexed.skipped = [
        each
        for each in writer.tally.skipped
        if each.path not in unfinished and each.reason != STILL_WRITTEN
    ]
    indexed.warnings = [] if growing else writer.tally.all_warnings()
