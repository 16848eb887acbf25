"""An evaluation's figures, as JSON and as a page of Markdown with plots."""

from pathlib import Path

from pydantic import BaseModel

from hullsong.errors import HullsongError


class Figure(BaseModel):
    """A value with its 95% interval."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.2f} ({self.low:.2f}–{self.high:.2f})"


class Table(BaseModel):
    """`rows` gives each system's figures by their names."""

    title: str
    test_clips: int
    test_groups: int
    rows: dict[str, dict[str, Figure]]

    @property
    def columns(self) -> list[str]:
        return list(next(iter(self.rows.values())))

    def markdown(self) -> str:
        lines = [["", *self.columns], ["---"] * (1 + len(self.columns))]
        lines += [[system, *map(str, figures.values())] for system, figures in self.rows.items()]
        return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


class Evaluation(BaseModel):
    """`leaks` counts vessels and recordings that were both learned from and tested on."""

    data: str
    simulated: bool
    split: str
    leaks: int
    tables: list[Table]
    warnings: list[str]
    report: str | None = None

    @property
    def headline(self) -> str:
        origin = "Simulated" if self.simulated else "Real"
        leaks = f" THIS SPLIT LEAKS: {self.leaks:,} vessels or recordings are on both sides."
        return f"{origin} data: {self.data}, split by {self.split}.{leaks * (self.leaks > 0)}"


def write_report(evaluation: Evaluation, folder: Path) -> Evaluation:
    evaluation = evaluation.model_copy(update={"report": str(folder / "report.md")})
    parts = ["# Evaluation", evaluation.headline, *(f"- {each}" for each in evaluation.warnings)]
    parts.append("Brackets hold 95% intervals, from resampling whole vessels, days or recordings.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for number, table in enumerate(evaluation.tables, 1):
            _plot(table, evaluation.headline, folder / f"table-{number}.png")
            size = f"{table.test_clips:,} test clips in {table.test_groups:,} groups."
            parts += [
                f"## {table.title}",
                size,
                table.markdown(),
                f"![{table.title}](table-{number}.png)",
            ]
        (folder / "report.md").write_text("\n\n".join(parts) + "\n", encoding="utf-8")
        (folder / "report.json").write_text(evaluation.model_dump_json(indent=2), encoding="utf-8")
    except OSError as error:
        raise HullsongError(
            f"Cannot write the report to {folder} ({error.strerror}): choose another place."
        ) from error
    return evaluation


def _plot(table: Table, headline: str, path: Path) -> None:
    from matplotlib.figure import Figure as Canvas

    columns = [column for column in table.columns if "recall" not in column]
    canvas = Canvas((3 + 2.6 * len(columns), 1.4 + 0.35 * len(table.rows)), layout="constrained")
    canvas.suptitle(f"{table.title}\n{headline}", fontsize=10, parse_math=False)
    for axes, column in zip(
        canvas.subplots(1, len(columns), sharey=True, squeeze=False)[0], columns, strict=True
    ):
        systems, figures = (
            list(table.rows)[::-1],
            [row[column] for row in table.rows.values()][::-1],
        )
        axes.hlines(systems, [f.low for f in figures], [f.high for f in figures], "lightseagreen")
        axes.plot([f.value for f in figures], systems, "o", color="teal")
        axes.set(xlim=(0, 1), xlabel=column)
        axes.grid(axis="x", alpha=0.3)
    canvas.savefig(path, dpi=120)
