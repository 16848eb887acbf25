"""The demo's steps: simulate a harbour, index it, search it, teach its whale, and report on it."""

import csv
import json
import shlex
import shutil
from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import islice, product

from hullsong.archive import Archive
from hullsong.cli import display
from hullsong.cli.detector_display import show_detector, show_presence
from hullsong.cli.noise_display import show_noise_report
from hullsong.cli.progress import showing_progress
from hullsong.errors import HullsongError
from hullsong.index.search.request import MAX_TOP
from hullsong.records.detectors import Span
from hullsong.standalone import simulate
from hullsong.webui.hit_passages import passages_by_clip

_SITE, _HARBOUR = "Demo Harbour", "demo-harbour"
# The seed was chosen to show every part of the report from little audio.
_HOURS, _SEED, _DUTY_CYCLE = 6, 63, 0.05
# The site.json of an older demo does not give them.
_DEPTHS_M = {"depth_m": 70, "water_depth_m": 80}
_SOUND, _EXAMPLES = "upcall", 5
_TOP_BY_QUERY = {
    "cargo ship or tanker faster than 10 knots": 3,
    "two or more ships within 3 km": 2,
    "rain": 2,
    "ships with source level above 185 dB": 1,
}
_SCHEDULE = (
    "To save time, the demo records 30 s in every ten minutes, and also the closest approach of "
    "each vessel that comes within 1 km. No real recorder knows of those in advance. They make its "
    "percentiles and its share of time with ships higher than the simulated sea's."
)


def run_demo(archive: Archive, model: str | None) -> None:
    if any(not site.simulated for site in archive.status().sites):
        raise HullsongError(
            f"{archive.folder} holds real recordings: give the demo a folder of its own, such as "
            "--archive hullsong-demo."
        )
    _index(archive, model)
    for query, top in _TOP_BY_QUERY.items():
        _show_command(f'hullsong search "{query}" --top {top}')
        result = archive.search(query, top=top)
        display.show_hits(result, passages_by_clip(archive, result, result.hits))
        display.show_warnings(result.warnings)
    _teach(archive)
    _report(archive)


def _index(archive: Archive, model: str | None) -> None:
    harbour = archive.folder / _HARBOUR
    with showing_progress() as on_progress:
        if not (harbour / "site.json").exists():
            shutil.rmtree(harbour, ignore_errors=True)  # Left by a demo that was stopped.
            simulate(
                harbour,
                hours=_HOURS,
                seed=_SEED,
                duty_cycle=_DUTY_CYCLE,
                whale=True,
                close_passages=True,
                on_progress=on_progress,
            )
        site = json.loads((harbour / "site.json").read_text(encoding="ascii"))
        report = archive.index(
            harbour / "audio",
            ais=harbour / "ais.nmea",
            at=(site["lat"], site["lon"]),
            site=_SITE,
            sensitivity=site["full_scale_db_re_1upa"],
            **{name: site.get(name, depth_m) for name, depth_m in _DEPTHS_M.items()},
            model=model,
            on_progress=on_progress,
        )
    display.show_warnings(report.warnings)
    display.show_totals(report)
    if site.keys() >= _DEPTHS_M.keys():
        display.output.print(_SCHEDULE)
    else:
        display.output.print(
            "An older demo simulated this harbour, and recorded few closest approaches: for more "
            "source levels, give the demo a new folder with --archive."
        )


def _teach(archive: Archive) -> None:
    """Five of the simulator's own calls stand in for those that a person would mark."""
    calls = archive.folder / _HARBOUR / "calls.csv"
    if not calls.exists():  # The harbour of an older demo has no whale.
        return
    if not any(each.name == _SOUND for each in archive.detectors.all()):
        with calls.open(encoding="ascii") as file:
            clearest = sorted(csv.DictReader(file), key=lambda call: -float(call["level_db"]))
        spans = list(islice(_spans_of(archive, clearest), _EXAMPLES))
        typed = (f"{s.clip_id}:{s.offset_s:.1f}-{s.offset_s + s.duration_s:.1f}" for s in spans)
        command = f"hullsong teach {_SOUND} --example {' --example '.join(typed)}"
        _show_command(command)
        with showing_progress() as on_progress:
            show_detector(archive.teach(_SOUND, examples=spans, on_progress=on_progress))
    _show_command(f"hullsong presence {_SOUND} --by hour")
    show_presence(archive.presence(_SOUND, by="hour"))


def _spans_of(archive: Archive, calls: Iterable[dict[str, str]]) -> Iterator[Span]:
    """Those of the calls that lie wholly within a clip."""
    clips = archive.search(sort="earliest", top=MAX_TOP, clips=True).hits
    for call, clip in product(calls, clips):
        start, duration_s = datetime.fromisoformat(call["start"]), float(call["duration_s"])
        if (
            clip.start
            and 0 <= (at_s := (start - clip.start).total_seconds()) <= clip.duration_s - 2
        ):
            yield Span(clip_id=clip.clip_id, offset_s=clip.offset_s + at_s, duration_s=duration_s)


def _report(archive: Archive) -> None:
    out = archive.folder / "demo-report" / "report.html"
    _show_command(f"hullsong report {shlex.quote(display.short(str(out)))}")
    with showing_progress() as on_progress:
        report = archive.report(out, site=_SITE, on_progress=on_progress)
    display.show_warnings(report.warnings)
    show_noise_report(report)


def _show_command(command: str) -> None:
    display.output.print(f"\n$ {command}", style="cyan")
