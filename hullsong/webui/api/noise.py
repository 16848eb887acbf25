"""Routes for a vessel's levels and for the noise report."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Literal
from zipfile import ZIP_DEFLATED, ZipFile

from fastapi import APIRouter, Depends, Query, Response

from hullsong.archive import Archive
from hullsong.records.report import NoiseReport
from hullsong.records.times import Moment
from hullsong.records.vessels import VesselProfile
from hullsong.webui.api import files
from hullsong.webui.api.turns import REPORTS_AT_ONCE, Turns, unless_cancelled

_STEM = "hullsong-report"
# The report shows names from AIS at the server's own origin, so nothing in it may run or load.
_POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'"
)


def add_routes(router: APIRouter, archive: Archive) -> None:
    # A name may hold a slash, as in M/V.
    @router.get("/vessels/{vessel:path}", dependencies=[Depends(Turns().take, scope="function")])
    def vessel(vessel: str, limit: int | None = None, offset: int = 0) -> VesselProfile:
        """A vessel's levels, by its MMSI or name. `limit` and `offset` page its passages."""
        return archive.vessel(vessel, limit=limit, offset=offset, on_progress=unless_cancelled)

    in_turn = [Depends(Turns(REPORTS_AT_ONCE).take, scope="function")]

    @router.get("/report", response_model=NoiseReport, dependencies=in_turn)
    def report(
        site: str | None = None,
        after: Moment | None = None,
        before: Moment | None = None,
        compare: Annotated[str | None, Query(description="Another period, as START/END.")] = None,
        format: Literal["json", "html", "zip"] = "json",
    ) -> NoiseReport | Response:
        """A site's noise report: its figures, its page, or a zip of that page and its tables."""
        run = partial(archive.report, site=site, after=after, before=before, compare=compare)
        run = partial(run, on_progress=unless_cancelled)
        if format == "json":
            return run()
        if format == "zip":
            return files.download(f"{_STEM}.zip", partial(_write_zip, run))
        response = files.download(f"{_STEM}.html", run, is_shown=True)
        response.headers["Content-Security-Policy"] = _POLICY
        response.headers["X-Content-Type-Options"] = "nosniff"
        return response


def _write_zip(write_report: Callable[[Path], NoiseReport], out: Path) -> None:
    paths = map(Path, write_report(out.with_suffix(".html")).files)
    with ZipFile(out, "w", ZIP_DEFLATED) as packed:
        for path in paths:
            packed.write(path, path.name)
