"""What AIS files hold, with no archive involved."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from hullsong.ais.log import AisLog
from hullsong.ais.reading import TableHints
from hullsong.errors import HullsongError, UnusableFileError
from hullsong.export.csv_file import write_csv
from hullsong.paths import real_path
from hullsong.records.results import AisSummary, Skipped, to_time
from hullsong.taxonomy.vessels import Vessel

_POSITION_COLUMNS = "mmsi time lat lon speed_kn course_deg type name".split()


def summarise_logs(paths: Sequence[Path], hints: TableHints, positions: Path | None) -> AisSummary:
    if not paths:
        raise HullsongError("There is nothing to read: give an AIS file.")
    if positions and any(real_path(positions) == real_path(path) for path in paths):
        raise HullsongError(f"{positions} is one of the logs: write the positions somewhere else.")
    logs, refusals = [], []
    for path in paths:
        try:
            logs.append(AisLog(path, hints).read_through())
        except UnusableFileError as error:
            refusals.append(error)
    if not logs:
        raise refusals[0]
    if positions:
        write_csv(positions, _POSITION_COLUMNS, _position_rows(logs))
    return AisSummary(
        positions=sum(log.position_count for log in logs),
        vessels=len(set().union(*(log.mmsis for log in logs))),
        first=to_time(min(log.first_s for log in logs)),
        last=to_time(max(log.last_s for log in logs)),
        skipped=sum((Counter(log.skipped) for log in logs), Counter()),
        simulated=any(log.notes.simulated for log in logs),
        refused=[Skipped(path=error.path, reason=error.reason) for error in refusals],
        warnings=[warning for log in logs for warning in log.warnings],
    )


def _position_rows(logs: Sequence[AisLog]) -> Iterator[dict[str, object]]:
    """A second pass, because a vessel's name may come long after its positions."""
    vessels: dict[int, Vessel] = {}
    for log in logs:
        vessels |= {m: v.completed_by(vessels.get(m, v)) for m, v in log.vessels().items()}
    for log in logs:
        for block in AisLog(log.path, log.hints).positions():
            for row in (
                block[block["is_ship"]]
                .round({"lat": 6, "lon": 6, "speed_kn": 2, "course_deg": 2})
                .to_dict("records")
            ):
                yield row | vars(vessels[row["mmsi"]]) | {"time": to_time(row["time_s"])}
