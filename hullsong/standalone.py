"""The part of the Python API that needs no archive."""

from collections.abc import Mapping, Sequence

from hullsong.ais.reading import DateOrder, TableHints
from hullsong.analysis.classification import classify_files
from hullsong.analysis.embedding import embed_inputs
from hullsong.bcnn.catalogue import Classifiers
from hullsong.clapp.catalogue import DEFAULT_MODEL, Catalogue
from hullsong.index.store import classifier_meant
from hullsong.paths import AnyPath, Paths, as_path, as_paths
from hullsong.progress import OnProgress, quietly
from hullsong.records.embeddings import EmbedResult
from hullsong.records.results import AisSummary, ClassifyResult


def classify(
    paths: Paths,
    labels: Sequence[str] | None = None,
    *,
    channel: int = 1,
    model: str = DEFAULT_MODEL,
    classifier: str | None = None,
) -> ClassifyResult:
    """For each file, a choice among any labels and the classifier's answer. Needs no archive."""
    chosen = Catalogue().find(model)
    bayesian = Classifiers().find(classifier_meant(classifier, chosen))
    return classify_files(as_paths(paths), labels, channel, chosen, bayesian)


def embed(
    paths: Paths = (),
    texts: str | Sequence[str] = (),
    *,
    out: AnyPath | None = None,
    channel: int = 1,
    model: str = DEFAULT_MODEL,
    on_progress: OnProgress = quietly,
) -> EmbedResult:
    """A vector for each clip of any files or folders, and for each sentence. Needs no archive.

    With `out`, which ends in .npz, .csv or .parquet, the vectors go there and not into the result.
    """
    chosen, path = Catalogue().find(model), as_path(out) if out else None
    return embed_inputs(as_paths(paths), texts, channel, chosen, path, on_progress)


def read_ais(
    paths: Paths,
    *,
    positions: AnyPath | None = None,
    columns: Mapping[str, str] | None = None,
    date_order: DateOrder | None = None,
    encoding: str | None = None,
) -> AisSummary:
    """Say what AIS files hold. With `positions`, also write every position there as CSV."""
    from hullsong.analysis.ais_summary import summarise_logs

    hints = TableHints(columns or {}, date_order, encoding)
    return summarise_logs(as_paths(paths), hints, as_path(positions) if positions else None)


def simulate(
    folder: AnyPath,
    *,
    hours: float = 4,
    seed: int = 0,
    rate_hz: int = 16_000,
    duty_cycle: float = 1,
    whale: bool = False,
    close_passages: bool = False,
    on_progress: OnProgress = quietly,
) -> None:
    """Write a simulated harbour: `audio/`, `ais.nmea`, `truth.csv` and `site.json`.

    With `whale`, a right whale visits, and `calls.csv` lists its upcalls. With `close_passages`,
    each ship that comes within a kilometre is recorded as it passes, whatever the duty cycle.
    """
    from hullsong.datasets.simulator.folder import write_harbour

    write_harbour(
        as_path(folder), hours, seed, rate_hz, duty_cycle, on_progress, whale, close_passages
    )
