"""Make the archive that tests/db/test_stored_archives.py opens, in the format of this version.

    python scripts/make_stored_archive.py /data/harbour tests/archives/0007.zip

The first folder must not exist. Its name is recorded in the archive, and it is deleted afterwards.
"""

import json
import os
import shutil
import socket
import sys
import threading
import time
from pathlib import Path
from zipfile import ZIP_LZMA, ZipFile

import hullsong
from hullsong import Archive, JobRequest, Training, Tuning, WatchedSite, WatchSettings

QUERIES = ("engine noise", "any vessel within 4 km", "no ship", "humpback song")
_KEPT_FILES = 2
_LEFT_OUT = (".png", ".lock")


def main(root: Path, out: Path) -> None:
    os.environ.pop("HULLSONG_DB", None)
    root.mkdir(parents=True)
    try:
        _train(root)
        _choose_audio(root)
        with Archive(root / "archive") as archive:
            _fill(archive, root)
            (root / "answers.json").write_text(json.dumps(_answers(archive), indent=1))
        with ZipFile(out, "w", ZIP_LZMA) as packed:
            for path in sorted(root.rglob("*")):
                name = path.relative_to(root)
                if path.is_file() and name.parts[0] != "drafts" and path.suffix not in _LEFT_OUT:
                    packed.write(path, name)
    finally:
        shutil.rmtree(root)


def _simulated(folder: Path, hours: float) -> Archive:
    hullsong.simulate(folder, hours=hours, seed=3, rate_hz=2000, duty_cycle=0.02)
    archive = Archive(folder / "archive")
    archive.index(folder / "audio", ais=folder / "ais.nmea", at=_position(folder), model="tiny")
    return archive


def _position(folder: Path) -> tuple[float, float]:
    site = json.loads((folder / "site.json").read_text())
    return site["lat"], site["lon"]


def _train(root: Path) -> None:
    with _simulated(root / "drafts" / "long", hours=36) as archive:
        archive.train_clapp(tuning=Tuning(steps=16, views=1, rank=2))
        small = Training(network="custom", width=0.1, time_pooling=32, steps=20, samples=4)
        archive.train_bcnn(training=small)
        archive.train_bcnn(name="deleted", training=Training(steps=1, samples=1))
    for kind in ("models", "classifiers"):
        shutil.copytree(archive.folder / kind, root / "archive" / kind)


def _choose_audio(root: Path) -> None:
    (root / "audio").mkdir()
    with _simulated(root / "drafts" / "short", hours=8) as archive:
        for text in ("any vessel within 4 km", "no ship"):
            hits = archive.search(text, top=1000, clips=True).hits
            for path in sorted({hit.path for hit in hits if hit.matched_by == "ais"})[:_KEPT_FILES]:
                shutil.copy(path, root / "audio")
    (root / "audio" / "empty.wav").touch()


def _fill(archive: Archive, root: Path) -> None:
    source = root / "drafts" / "short"
    last = max(path for path in (root / "audio").iterdir() if path.stat().st_size)
    held = last.rename(root / "drafts" / last.name)
    archive.index(
        root / "audio",
        ais=source / "ais.nmea",
        at=_position(source),
        site="Simulated harbour",
        sensitivity=-170,
        clip_s=4,
        model="tiny",
        classifier="deleted",
    )
    _watch(archive, held, last, source / "ais.nmea")
    archive.index(model="tuned-1", classifier="bcnn-1")
    # It is large, and was wanted only for the trunk's states that it leaves in the database.
    shutil.rmtree(archive.folder / "classifiers" / "deleted")
    archive.review([1, 2], "tug", reviewer="test", note='A "note",\nat 20 µPa')
    archive.review(5, "humpback song", reviewer="test")
    archive.undo_review(archive.review(2, "rain", reviewer="test").review_id)
    archive.review(3, "Orca", reviewer="test", offset_s=9, duration_s=1.5, band_hz=(200, 900))
    archive.review(6, "rain", reviewer="test", present=False)
    later = archive.status().sites[0].last.replace(minute=0, second=0)
    archive.index(sensitivity=-165, depth_m=20, water_depth_m=30, seabed="silt", deployed=later)
    archive.teach("knock", text="a knock", examples=[4], counter_examples=[7])
    archive.detectors.answer("knock", {8: "unsure"})
    archive.detect("knock")
    job = archive.start_job(JobRequest(paths=[str(root / "audio")]))
    while archive.job(job.job_id).state in ("queued", "running"):
        time.sleep(0.1)


def _watch(archive: Archive, held: Path, arriving: Path, ais: Path) -> None:
    """One file arrives, and fires an alert for a port that refuses it."""
    site, stop = WatchedSite(paths=arriving.parent, ais=ais), threading.Event()
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/hook"
        archive.alerts.add("any sound", "level above 0 dB", to=url)
        archive.watch(
            WatchSettings(sites=[site]),
            stop=stop,
            on_alert=lambda _: threading.Timer(10, stop.set).start(),
            log=lambda line: line.startswith("Watching") and held.rename(arriving),
        )


def _answers(archive: Archive) -> dict[str, object]:
    clip_ids = range(1, archive.status().clips + 1)
    return {
        "clips": [archive.clip(clip_id).model_dump(mode="json") for clip_id in clip_ids],
        "reviews": [review.model_dump(mode="json") for review in archive.reviews()],
        "passages": [passage.model_dump(mode="json") for passage in archive.passages()],
        "detections": archive.detect("knock", min_probability=0).model_dump(mode="json"),
        "alerts": [alert.model_dump(mode="json") for alert in archive.alerts.all()],
        "events": [event.model_dump(mode="json") for event in archive.alerts.events()],
        "searches": {
            text: [hit.clip_id for hit in archive.search(text, top=100, clips=True).hits]
            for text in QUERIES
        },
    }


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
