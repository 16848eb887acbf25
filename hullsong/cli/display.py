"""Print results for people. Rich's markup is off, so names are shown exactly as they are."""

import os
from collections.abc import Iterable, Mapping
from datetime import datetime

from pydantic import BaseModel
from rich.console import Console
from rich.table import Table

from hullsong.learning.report import Evaluation
from hullsong.records.results import (
    AisSummary,
    CheckReport,
    ClassifyResult,
    Findings,
    Hit,
    IndexReport,
    ModelList,
    Passage,
    SearchResult,
    Skipped,
    Status,
)
from hullsong.webui.phrases import (
    count_line,
    counted,
    deployment_line,
    iso,
    lasting,
    likelihood_line,
    none_fits_line,
    passage_line,
    prediction_line,
    review_line,
    reviews_shown,
    sea_facts,
    source_line,
    vessel_line,
    where_in_file,
)

output = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
errors = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def complain(message: str) -> None:
    errors.print(message, style="red")


def show_json(result: BaseModel) -> None:
    print(result.model_dump_json(indent=2))


def show_warnings(warnings: Iterable[str]) -> None:
    for warning in warnings:
        errors.print(f"Warning: {warning}", style="yellow")


def show_skipped(skipped: Iterable[Skipped], console: Console = errors) -> None:
    for each in skipped:
        console.print(f"Skipped {short(each.path)}: {each.reason}")


def show_report(report: IndexReport) -> None:
    pruned = f", {report.pruned:,} pruned" if report.pruned else ""
    output.print(
        f"{counted(report.added, 'recording')} added, {report.updated:,} updated, "
        f"{report.unchanged:,} unchanged, {len(report.skipped):,} skipped{pruned}; "
        f"{counted(report.embedded_clips, 'clip')} embedded, "
        f"{report.classified_clips:,} classified."
    )
    for read in report.times_read:
        output.print(
            f"  {short(read.path)}: {f'starts {iso(read.start)}' if read.start else 'no time'}",
            style="dim",
        )
    show_totals(report)


def show_totals(status: Status) -> None:
    model = f", embedded with {status.model}" if status.model else ""
    model += f" and labelled by {status.classifier}" if status.classifier else ""
    output.print(
        f"The archive holds {counted(status.recordings, 'recording')} and "
        f"{counted(status.clips, 'clip')} ({lasting(3600 * status.hours)}){model}."
    )
    for site in status.sites:
        parts = [counted(site.clips, "clip"), *_span(site.first, site.last)]
        if site.clips_with_vessels or site.clips_with_no_ship:
            parts.append(
                f"{site.clips_with_vessels:,} with vessels, "
                f"{site.clips_with_no_ship:,} with no ship"
            )
        output.print(f"  Site {site.name}{_simulated_mark(site.simulated)}: {'; '.join(parts)}")
        if len(site.deployments) > 1 or any(map(sea_facts, site.deployments)):
            for deployment in site.deployments:
                output.print(f"    {deployment_line(deployment)}", style="dim")
    if status.newer_models:
        commands = " and ".join(f"`hullsong models --use {name}`" for name in status.newer_models)
        output.print(f"There are newer models. To switch, run {commands}.")


def show_check(report: CheckReport) -> None:
    for each in report.repaired:
        output.print(f"Repaired: {each.description}")
    for each in report.problems:
        remedy = " `hullsong check --repair` mends this." if each.repairable else ""
        output.print(each.description + remedy)
    if not report.problems:
        output.print("The database, the index, the models and the recordings agree.")


def show_hits(result: SearchResult, passages: Mapping[int, list[Passage]] | None = None) -> None:
    """`passages` are those whose levels to show with each hit, by the id of its best clip."""
    if result.answer:
        output.print(result.answer, style="bold")
    if result.understood:
        output.print(f"Understood: {'; '.join(result.understood)}", style="dim")
    if result.count is None:
        _show_each(result.hits, passages or {})
        return
    output.print(count_line(result), style="bold")
    for rank, passage in enumerate(result.passages, 1):
        output.print(f"{rank:>2}. {passage_line(passage)}")
        output.print(f"    {source_line(passage)}", style="dim")


def show_findings(found: Findings) -> None:
    output.print(f"Heard, but absent from AIS: {len(found.without_ais):,}", style="cyan")
    _show_each(found.without_ais, {})
    output.print(f"Unlike the declared type: {len(found.disagreements):,}", style="cyan")
    for rank, each in enumerate(found.disagreements, 1):
        ids = each.disagreeing_clip_ids
        output.print(
            f"{rank:>2}. {each.vessel}, at {each.site}, "
            f"{iso(each.closest)}{_simulated_mark(each.simulated)}",
            style="bold",
        )
        output.print(
            f"    Declared {each.type}, heard as {each.heard_as} in "
            f"{counted(len(ids), 'clip')} from clip {ids[0]}"
        )
        output.print(f"    {source_line(each)}", style="dim")


def _show_each(hits: Iterable[Hit], passages: Mapping[int, list[Passage]]) -> None:
    for rank, hit in enumerate(hits, 1):
        score = "" if hit.score is None else f", score {hit.score:.2f}"
        output.print(f"{rank:>2}. {short(hit.path)}  {where_in_file(hit)}", style="bold")
        facts = [
            iso(hit.start) if hit.start else "no time",
            f"clip {hit.clip_id}",
            f"matched by {hit.matched_by}{score}",
        ]
        if hit.match_probability is not None and hit.matched_by != "review":
            facts.append(likelihood_line(hit.match_probability))
        if hit.simulated:
            facts.append("simulated")
        output.print(f"    {' · '.join(facts)}", style="dim")
        lines = [
            hit.caption,
            *map(vessel_line, hit.vessels),
            *(f"{p.name or p.vessel}: {source_line(p)}" for p in passages.get(hit.clip_id, ())),
            hit.prediction and prediction_line(hit.prediction),
            *map(review_line, reviews_shown(hit)),
        ]
        for line in filter(None, lines):
            output.print(f"    {line}")


def show_classes(result: ClassifyResult) -> None:
    for each in result.results:
        if each.probabilities:
            output.print(
                f"{each.path}{_simulated_mark(each.simulated)}: {each.label}", style="bold"
            )
            for label, probability in sorted(each.probabilities.items(), key=lambda item: -item[1]):
                output.print(f"  {probability:6.1%}  {label}")
        if each.none_fits is not None:
            output.print(f"  {none_fits_line(each.none_fits)}")
        if each.prediction:
            output.print(f"  {prediction_line(each.prediction)}")


def show_ais(summary: AisSummary) -> None:
    noun = "simulated position" if summary.simulated else "position"
    output.print(
        f"{counted(summary.positions, noun)} of "
        f"{counted(summary.vessels, 'vessel')}, {_span(summary.first, summary.last)[0]}"
    )
    for reason, count in summary.skipped.items():
        output.print(f"  {count:>9,} skipped: {reason}")


def show_evaluation(evaluation: Evaluation) -> None:
    output.print(evaluation.headline, style="bold")
    for table in evaluation.tables:
        output.print(
            f"\n{table.title}: {counted(table.test_clips, 'clip')} in "
            f"{counted(table.test_groups, 'group')}, with 95% intervals"
        )
        grid = Table("", *table.main_columns, box=None)
        for system, figures in table.rows.items():
            grid.add_row(system, *(str(figures.get(column, "")) for column in table.main_columns))
        output.print(grid, soft_wrap=False)
    output.print(f"\nThe full report is {short(evaluation.report or '')}")


def show_models(listed: ModelList) -> None:
    for title, models in (("For search", listed.models), ("Classifiers", listed.classifiers)):
        output.print(title, style="bold")
        width = max((len(model.name) for model in models), default=0)
        for model in models:
            output.print(f"{'*' if model.in_use else ' '} {model.name:<{width}}  {model.about}")


def _simulated_mark(is_simulated: bool) -> str:
    return " (simulated)" if is_simulated else ""


def _span(first: datetime | None, last: datetime | None) -> list[str]:
    return [f"{iso(first)} to {iso(last)}"] if first and last else []


def short(path: str) -> str:
    return path.removeprefix(os.getcwd() + os.sep)  # noqa: PTH109
