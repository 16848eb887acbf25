"""Write a report and its tables together, and touch no file that is not a report's."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path

from hullsong.analysis.noise.contents import Contents
from hullsong.analysis.noise.tables import TABLES, Table
from hullsong.atomic import whole_or_absent
from hullsong.errors import HullsongError
from hullsong.export.csv_file import write_rows

# The page has this in its head.
MARK = '<meta name="generator" content="Hullsong noise report">'
_HEAD_BYTES, _FEWEST_COLUMNS = 2048, 8


def check_name(out: Path) -> None:
    if out.suffix.lower() != ".html":
        raise HullsongError(f"For a report, name a file ending in .html, not {out}.")
    if (head := _head(out)) and MARK not in head:
        raise _in_the_way(out)


def write_report(
    out: Path, contents: Contents, render: Callable[[Contents, Mapping[str, str]], str]
) -> list[str]:
    """Returns the paths. `render` is given what each table holds, by its file's name.

    Every draft is whole before any takes its place, and the page goes last.
    """
    tables = {out.with_name(f"{out.stem}-{table.name}.csv"): table for table in TABLES}
    filled = {path: rows for path, table in tables.items() if (rows := list(table.rows(contents)))}
    for path in filled:
        if _head(path) and not _is_ours(path, tables[path]):
            raise _in_the_way(path)
    page = render(contents, {path.name: tables[path].about for path in filled})
    with ExitStack() as drafts:
        drafts.enter_context(whole_or_absent(out)).write_text(page, encoding="utf-8")
        for path, rows in filled.items():
            shared = contents.report.model_dump(include={"site", "level_unit", "simulated"})
            draft = drafts.enter_context(whole_or_absent(path))
            write_rows(draft, tables[path].columns, [shared | row for row in rows])
        for path in tables.keys() - filled.keys():
            if _is_ours(path, tables[path]):
                path.unlink()
    return [str(path) for path in (out, *filled)]


def _is_ours(path: Path, table: Table) -> bool:
    """A table is known by its header, to which a later version may have added columns."""
    header = _head(path).partition("\r\n")[0].split(",")
    return len(header) >= _FEWEST_COLUMNS and header == table.columns[: len(header)]


def _head(path: Path) -> str:
    """Empty if nothing is there. What is not a readable file gives text that no report has."""
    try:
        if not path.is_file():
            return "?" if path.exists() else ""
        with path.open("rb") as file:
            return file.read(_HEAD_BYTES).decode(errors="replace")
    except OSError as error:
        raise HullsongError(
            f"Cannot write {path} ({error.strerror}): choose another name or place."
        ) from error


def _in_the_way(path: Path) -> HullsongError:
    return HullsongError(
        f"{path} is there already, and is not as a report wrote it: move it, or give the report "
        "another name."
    )
