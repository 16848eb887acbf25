"""One indexing run: the site and its AIS, then the recordings, then the checks."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import select
from sqlalchemy.orm import Session

from hullsong.ais.reading import TableHints
from hullsong.audio.discovery import find_audio
from hullsong.bcnn.catalogue import NO_CLASSIFIER
from hullsong.datasets.readers.listing import Listing
from hullsong.db.ais_store import waters_of
from hullsong.db.backend import Locks
from hullsong.db.database import Database
from hullsong.db.embedding_store import active_model, delete_recordings
from hullsong.db.prediction_store import active_classifier
from hullsong.db.tables import RecordingRow, SiteRow
from hullsong.errors import HullsongError
from hullsong.index.files import missing
from hullsong.index.files.digests import storable
from hullsong.index.ingest.backfill import backfill
from hullsong.index.ingest.dataset_labels import apply_listing
from hullsong.index.ingest.embedder import Embedder
from hullsong.index.ingest.indexer import RecordingIndexer
from hullsong.index.ingest.infer import ThisMachine, Workers
from hullsong.index.ingest.join_checks import check_labels, check_logs
from hullsong.index.ingest.joining import join_again
from hullsong.index.ingest.labeller import Labeller, stop_labelling
from hullsong.index.ingest.options import ReadingOptions, SiteOptions
from hullsong.index.ingest.plan import Intake
from hullsong.index.ingest.sites import drop_empty_sites, outgrows_its_ais, planned_site, store_site
from hullsong.index.ingest.write import RecordingWriter, Tally
from hullsong.index.status import read_status, untimed_warning
from hullsong.index.store import RUN_LOCK, Store, wait_for
from hullsong.progress import OnProgress, Progress
from hullsong.records.results import IndexReport, Skipped

if TYPE_CHECKING:
    from hullsong.index.ingest.ais_import import ReadLog

_SET_UP_LOCK = "set-up"
_NO_AUDIO = "no WAV, FLAC, AIFF, Ogg or MP3 files there"


@dataclass(frozen=True)
class IndexJob:
    paths: Sequence[Path]
    dataset: Path | None
    ais_paths: Sequence[Path]
    hints: TableHints
    reading: ReadingOptions
    site: SiteOptions
    model: str | None
    classifier: str | None
    prune: bool
    ray: str | None

    @property
    def corrects_a_site(self) -> bool:
        """Reading options with a site and no files are for the recordings that it has."""
        has_files = self.paths or self.dataset
        return not has_files and self.site.name is not None and self.reading != ReadingOptions()


def run_job(store: Store, job: IndexJob, on_progress: OnProgress) -> IndexReport:
    _check(job)
    listing = _read_listing(job.dataset) if job.dataset else None
    audio, skipped = _find_all_audio([*job.paths, *(listing.by_file() if listing else ())])
    if job.corrects_a_site:
        audio = _audio_at_site(store, job)
    # Unknown names are refused before anything is written.
    model = store.models.find(job.model) if job.model else None
    store.classifiers.find(job.classifier or NO_CLASSIFIER)
    changes_a_model = _changes_a_model(store, job)
    with (
        _workers(job.ray, on_progress) as workers,
        store.turn(on_progress, alone=changes_a_model or job.prune) as locks,
    ):
        database = store.create()
        wait_for(lambda: locks.take(_SET_UP_LOCK), on_progress)
        # A log on its own does not settle which models the archive will use.
        uses_models = audio or model or job.classifier
        classifier = store.classifier_for(job.classifier, model) if uses_models else None
        site, logs, refused, cautions = _prepare_site(store, job, on_progress)
        embedder = Embedder(store, job.model)
        if model:  # Now, or a run that joins a new archive would choose the default.
            embedder.register()
        labeller = Labeller(database, classifier) if classifier else None
        locks.release(_SET_UP_LOCK)
        writer = wanted = RecordingWriter(embedder, labeller)
        # A new recording needs the answers of whichever models serve when it is stored.
        if changes_a_model and audio and _has_every_file(database):
            _catch_up(database, job, wanted, workers, on_progress)
        elif changes_a_model and audio:  # The switch must wait for what this run may find.
            with suppress(HullsongError):
                writer = RecordingWriter.with_models_of(store)
        intake, tally = Intake(job.reading, site.id if site else None), writer.tally
        RecordingIndexer(database, locks, intake, workers, writer, on_progress).run(audio)
        pruned = _tidy(database, locks, job, listing, site, tally)
        cautions += _catch_up(database, job, wanted, workers, on_progress)
        store.refresh_vectors(on_progress)
        on_progress(Progress("Checking"))
        with database.reading() as session:
            return IndexReport(
                **read_status(session).model_dump(exclude={"skipped", "warnings"}),
                skipped=skipped + refused + tally.skipped,
                warnings=[*cautions, *_warnings(session, site, logs, tally)],
                added=tally.added,
                updated=tally.updated,
                unchanged=len(tally.unchanged_ids),
                pruned=pruned,
                embedded_clips=embedder.clip_count,
                classified_clips=labeller.clip_count if labeller else 0,
                ais_logs=len(logs),
                times_read=tally.times_read[:1] + tally.times_read[1:][-1:],
            )


def _check(job: IndexJob) -> None:
    if job.paths or job.dataset or job.corrects_a_site:
        return
    if job.reading != ReadingOptions():
        raise HullsongError(
            "Options for reading recordings need them: give their folder or --site."
        )
    if not (job.ais_paths or job.model or job.classifier or job.prune or job.site != SiteOptions()):
        raise HullsongError("There is nothing to index: give a folder of recordings.")


def _audio_at_site(store: Store, job: IndexJob) -> list[Path]:
    with store.database.reading() as session:
        name = (job.site.name or "").strip().casefold()
        ids = [site.id for site in session.scalars(select(SiteRow)) if site.name.casefold() == name]
        paths = select(RecordingRow.path).filter_by(channel=job.reading.channel)
        found = session.scalars(paths.where(RecordingRow.site_id.in_(ids))).all()
    if not found:
        raise HullsongError(f"{job.site.name} has no recordings to correct: see `hullsong status`.")
    return sorted(map(Path, found))


def _workers(ray_address: str | None, on_progress: OnProgress) -> AbstractContextManager[Workers]:
    if ray_address is None:
        return nullcontext(ThisMachine())
    from hullsong.index.ingest.cluster import joined

    return joined(ray_address, on_progress)


def _changes_a_model(store: Store, job: IndexJob) -> bool:
    """Others would go on adding the old model's answers, so such a run works alone."""
    if not store.exists:
        return False
    with store.database.reading() as session:
        pairs = (job.model, active_model(session)), (job.classifier, active_classifier(session))
    return any(name and current and current.name != name for name, current in pairs)


def _has_every_file(database: Database) -> bool:
    with database.reading() as session:
        return not missing.missing_under(session, ())


def _catch_up(
    database: Database,
    job: IndexJob,
    writer: RecordingWriter,
    workers: Workers,
    on_progress: OnProgress,
) -> list[str]:
    """Give every stored clip the answers of this run's models. Returns any warnings."""
    with database.reading() as session:
        has_model = job.model or active_model(session)
    models = filter(None, [writer.embedder if has_model else None, writer.labeller])
    return [words for model in models for words in backfill(database, model, workers, on_progress)]


def _tidy(
    database: Database,
    locks: Locks,
    job: IndexJob,
    listing: Listing | None,
    site: SiteRow | None,
    tally: Tally,
) -> int:
    """What is left to store once the recordings are in. Returns how many were pruned."""
    with database.reading() as session:
        is_asked = job.paths or job.prune
        gone = missing.missing_under(session, job.paths, tally.unchanged_ids) if is_asked else []
        # Only now, as two files may have swapped names.
        dropped = set(missing.overwritten(session, gone))
    # One that has only changed is kept, so that indexing it can carry its reviews over.
    pruned = {row for row in gone if job.prune and missing.is_deleted(row)}
    dropped |= pruned
    if kept := [row for row in gone if row not in dropped]:
        why = ", and --prune keeps what is changed or may be unplugged" * job.prune
        tally.warnings.insert(0, f"{missing.in_words(kept)}{why}: {missing.REMEDY}.")
    with database.writing() as session:
        if listing:
            apply_listing(session, listing, job.reading.channel, keep_sites=site is not None)
            tally.warnings += listing.warnings
        delete_recordings(session, [row.id for row in dropped])
        if locks.take(RUN_LOCK):  # Else another run may be about to fill a new site.
            drop_empty_sites(session, keep_id=site.id if site else None)
            locks.release(RUN_LOCK)
        if job.classifier == NO_CLASSIFIER:
            stop_labelling(session)
    return len(pruned)


def _read_listing(path: Path) -> Listing:
    from hullsong.datasets.readers.layouts import read_listing  # Brings in pandas.

    listing = read_listing(path)
    if not any(file.is_file() for file in listing.by_file()):
        listing.require_audio()
    return listing


def _find_all_audio(paths: Sequence[Path]) -> tuple[list[Path], list[Skipped]]:
    found = {path: find_audio(path.absolute()) for path in paths}
    barren = [
        Skipped(
            path=storable(path), reason=_NO_AUDIO if path.exists() else "no such file or folder"
        )
        for path, audio in found.items()
        if not audio
    ]
    if barren and len(barren) == len(found):
        raise HullsongError(
            f"Found no audio at {barren[0].path} ({barren[0].reason}): check the path."
        )
    resolved = missing.as_stored(file for audio in found.values() for file in audio)
    return list(dict.fromkeys(resolved)), barren


def _prepare_site(
    store: Store, job: IndexJob, on_progress: OnProgress
) -> tuple[SiteRow | None, list["ReadLog"], list[Skipped], list[str]]:
    """Store the site and its logs, and label the clips that it already has, all or nothing."""
    with store.database.reading() as session:
        sites = list(session.scalars(select(SiteRow)))
    site = planned_site(
        sites, job.site, has_audio=bool(job.paths or job.dataset), has_ais=bool(job.ais_paths)
    )
    if site is None:
        return None, [], [], []
    from hullsong.index.ingest.ais_import import (  # Brings in pandas and Arrow.
        read_logs,
        store_logs,
    )

    logs: list[ReadLog] = []
    refused: list[Skipped] = []
    if job.ais_paths and (waters := waters_of(site)):
        logs, refused = read_logs(job.ais_paths, job.hints, waters, on_progress)
    on_progress(Progress("Joining AIS"))
    cautions = [
        f"The AIS kept for {site.name} does not cover that position and clear radius, so only the "
        'logs given now can show "no ship": give any earlier ones again.'
    ] * outgrows_its_ais(site)
    with store.database.writing() as session:
        site, has_changed = store_site(session, site)
        store_logs(session, site, logs)
        spans_s = [each.nearby.span_s for each in logs if each.nearby.span_s]
        join_again(session, site, None if has_changed else spans_s)
    return site, logs, refused, cautions


def _warnings(
    session: Session, site: SiteRow | None, logs: Sequence["ReadLog"], tally: Tally
) -> Iterator[str]:
    yield from tally.warnings
    # A data set may have supplied the times that the names lacked.
    unread = {read.path for read in tally.times_read if read.start is None}
    untimed = session.scalars(select(RecordingRow.path).where(RecordingRow.start_s.is_(None)))
    if count := len(unread.intersection(untimed)):
        yield untimed_warning(count)
    check_from_s = dict(tally.earliest_s)
    if site and logs:
        yield from (warning for each in logs for warning in each.log.warnings)
        yield from check_logs(session, site, logs)
        check_from_s[site.id] = min(each.log.first_s for each in logs)
    for site_id, from_s in check_from_s.items():
        # A data set may since have moved the recordings to sites of its own.
        if (each := session.get(SiteRow, site_id)) is None:
            continue
        yield from check_labels(session, each, from_s)
        zones = session.scalars(
            select(RecordingRow.zone).filter_by(site_id=site_id).distinct()
        ).all()
        if len(zones) > 1:
            yield (
                f"Names at {each.name} were read in different time zones ({', '.join(zones)}): if "
                "that is a slip, index them again with one --timezone."
            )
