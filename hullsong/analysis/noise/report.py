"""Make the noise report of one site and period."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from hullsong.analysis.noise import caveats, files, fleet
from hullsong.analysis.noise.contents import Contents
from hullsong.analysis.noise.findings import list_findings
from hullsong.analysis.noise.level_changes import FEWEST_DAYS, compare_levels
from hullsong.analysis.noise.periods import Period, checked_span, choose_site, no_audio, period_of
from hullsong.analysis.noise.presence import add_presence
from hullsong.analysis.noise.ship_changes import compare_ships
from hullsong.analysis.noise.survey import Survey, survey_period
from hullsong.db import Session
from hullsong.db.clip_store import has_clips
from hullsong.db.prediction_store import active_classifier
from hullsong.errors import EmptyArchiveError
from hullsong.index.derived.clip_table import ClipTable
from hullsong.index.hidden import list_hidden
from hullsong.index.noise.update import update_noise
from hullsong.index.status import site_totals
from hullsong.index.store import Store
from hullsong.progress import OnProgress, Progress
from hullsong.records.hidden import HiddenVessels
from hullsong.records.report import Comparison, NoiseReport
from hullsong.records.results import Passage

LOUDEST_COUNT = 10


@dataclass(frozen=True)
class ReportJob:
    """With `out`, the HTML is written there, and its tables beside it."""

    out: Path | None = None
    site: str | None = None
    after: datetime | None = None
    before: datetime | None = None
    compare: tuple[datetime, datetime] | None = None


def make_report(store: Store, job: ReportJob, on_progress: OnProgress) -> NoiseReport:
    if job.out:
        files.check_name(job.out)
    with store.database.reading() as session:
        if not has_clips(session):
            raise EmptyArchiveError(store.folder)
        _periods(store.clip_tables.current(session), job)  # A mistake is told before the wait.
    update_noise(store.database, on_progress)
    with store.database.reading() as session:
        contents = _read(store.clip_tables.current(session), job, on_progress)
    report = contents.report
    add_presence(report, store, contents.survey, on_progress)
    report.findings = list_findings(report)
    report.warnings = list(dict.fromkeys([*report.warnings, *report.left_out.values()]))
    if job.out:
        from hullsong.analysis.noise.page import render_page  # Brings in matplotlib.

        on_progress(Progress("Writing the report"))
        report.files = files.write_report(job.out, contents, render_page)
    return report


def _periods(table: ClipTable, job: ReportJob) -> tuple[Period, Period | None, list[str]]:
    """The report's period, the one to compare it with, and any warning about the site."""
    span = checked_span(job.after, job.before, "period")
    other_span = checked_span(*job.compare, "period to compare with") if job.compare else None
    site, warnings = choose_site(table, job.site)
    period = period_of(table, site, span)
    return period, period_of(table, site, other_span) if other_span else None, warnings


def _read(table: ClipTable, job: ReportJob, on_progress: OnProgress) -> Contents:
    """All but presence is read from one snapshot, whatever is indexed meanwhile."""
    period, other_period, warnings = _periods(table, job)
    survey = _survey(table, period, on_progress, bool(other_period))
    passages = fleet.passages_of(table.session, period)
    traffic, ships = fleet.summarise_traffic(survey, passages), fleet.rank_ships(passages)
    totals = site_totals(table)[period.site.id]
    report = NoiseReport(
        site=period.site.name,
        period=period.record,
        level_unit=survey.level_unit,
        calibrated=survey.is_calibrated,
        simulated=totals.simulated or any(each.simulated for each in passages),
        effort=survey.effort(),
        levels=survey.sums.total.levels(),
        peaks=survey.sums.peaks(),
        traffic=traffic,
        source_levels=fleet.summarise_sources(passages),
        loudest_ships=ships[:LOUDEST_COUNT],
        hidden_vessels=_hidden(table, period) if traffic else None,
    )
    report.left_out = caveats.left_out(report, period)
    report.warnings = [*warnings, *caveats.of_period(report, period, totals.untimed_recordings)]
    report.warnings += caveats.of_seabed(period, passages)
    if other_period:
        other = _survey(table, other_period, on_progress, True, survey.is_calibrated)
        report.comparison = _compare(table.session, survey, passages, other)
        report.warnings += caveats.of_comparison(report, report.comparison, period, other_period)
    return Contents(report, survey, passages, ships)


def _survey(
    table: ClipTable,
    period: Period,
    on_progress: OnProgress,
    keeps_days: bool,
    is_calibrated: bool | None = None,
) -> Survey:
    survey = survey_period(table.session, period, on_progress, keeps_days, is_calibrated)
    if (effort := survey.effort()).missing_s == effort.period_s:
        raise no_audio(table, period.site, period.asked)
    return survey


def _hidden(table: ClipTable, period: Period) -> HiddenVessels | None:
    """With no classifier, to find none says nothing. Reviews may still have confirmed some."""
    hidden = list_hidden(table, period.site.id, *period.reach_s)
    classifier = active_classifier(table.session)
    return hidden if hidden.vessels or (classifier and classifier.classes) else None


def _compare(
    session: Session, survey: Survey, passages: list[Passage], other: Survey
) -> Comparison:
    days, other_days = survey.sums.days, other.sums.days
    other_passages = fleet.passages_of(session, other.period)
    return Comparison(
        period=other.period.record,
        effort=other.effort(),
        levels=other.sums.total.levels(),
        traffic=fleet.summarise_traffic(other, other_passages),
        days=len(days),
        other_days=len(other_days),
        too_few_days=min(len(days), len(other_days)) < FEWEST_DAYS,
        level_changes=compare_levels(days, other_days),
        ship_changes=compare_ships(passages, other_passages),
    )
