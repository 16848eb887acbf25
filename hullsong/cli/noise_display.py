"""Print a vessel or a noise report for people."""

from pathlib import Path

from rich.table import Table

from hullsong.cli.display import output, short
from hullsong.numerals import counted
from hullsong.records.report import NoiseReport
from hullsong.records.results import Passage
from hullsong.records.vessels import VesselProfile
from hullsong.webui import vessel_phrases
from hullsong.webui.phrases import SOURCE_UNIT, iso, source_line


def show_noise_report(report: NoiseReport) -> None:
    simulated = " (simulated)" if report.simulated else ""
    period = f"{iso(report.period.start)} to {iso(report.period.end)}"
    output.print(f"{report.site}{simulated}, {period}", style="bold")
    for finding in report.findings:
        output.print(f"- {finding}")
    page, *tables = report.files
    output.print(f"Wrote {short(page)}, and {counted(len(tables), 'table')} beside it:")
    for table in tables:
        output.print(f"  {Path(table).name}", style="dim")


def show_vessel(vessel: VesselProfile) -> None:
    simulated = " (simulated)" if vessel.simulated else ""
    output.print(f"{vessel.name or 'Unnamed'}{simulated}", style="bold")
    lines = [
        vessel_phrases.particulars_line(vessel),
        vessel_phrases.passages_line(vessel),
        *(f"  {line}" for line in vessel_phrases.reason_lines(vessel)),
        vessel_phrases.level_line(vessel),
        vessel_phrases.trend_line(vessel),
    ]
    for line in filter(None, lines):
        output.print(line)
    if vessel.spectrum:
        _show_spectrum(vessel)
    shown = len(vessel.passages)
    title = "Passages" if shown == vessel.passage_count else f"The latest {shown:,} of its passages"
    output.print(f"\n{title}", style="cyan")
    for passage in vessel.passages:
        _show_passage(passage)


def _show_spectrum(vessel: VesselProfile) -> None:
    output.print(f"\nMedian decidecade bands, in {SOURCE_UNIT}", style="cyan")
    grid = Table(box=None)
    for heading in ("Hz", "passages", "as measured", "for a source at 6 m", "its class"):
        grid.add_column(heading, justify="right")
    for name, band in vessel.spectrum.items():
        levels_db = band.source_level_db, band.at_6_m_db, band.class_db
        cells = ("" if level_db is None else f"{level_db:.1f}" for level_db in levels_db)
        grid.add_row(name, f"{band.passages:,}", *cells)
    output.print(grid, soft_wrap=False)


def _show_passage(passage: Passage) -> None:
    blades = f", blade rate {passage.blade_rate_hz:.1f} Hz" if passage.blade_rate_hz else ""
    output.print(
        f"{iso(passage.closest)} {passage.speed_kn:.1f} kn at {passage.closest_km:.2f} km from "
        f"{passage.site}{blades}, clip {passage.clip_id}"
    )
    output.print(f"    {source_line(passage)}", style="" if passage.usable else "dim")
