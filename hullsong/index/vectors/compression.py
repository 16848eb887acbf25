"""Make a full block's cells and codes, from that block's vectors alone."""

import faiss
import numpy as np

from hullsong.db.embedding_store import Ids
from hullsong.index.vectors.cells import CellBlock, Floats, Rows

_CLIPS_A_CELL, _CLIPS_AN_OUTLIER = 85, 256
_CLUSTERING_AXES, _CLUSTERING_ROUNDS = 64, 4
_FEWEST_AXES, _MOST_AXES, _VARIANCE_KEPT = 128, 256, 0.99
_SAMPLE_STEP = 4
# Below this, a variance is the rounding of float16.
_LEAST_VARIANCE = 1e-10


def compress(ids: Ids, vectors: Floats) -> CellBlock:
    """Group `vectors` (clips, dimensions) by k-means, and code them along their residuals' axes."""
    variances, axes = _principal_axes(vectors[::_SAMPLE_STEP] - vectors.mean(axis=0))
    cells = _k_means(vectors @ axes[:, :_CLUSTERING_AXES], 1 + len(ids) // _CLIPS_A_CELL)
    order = np.argsort(cells, kind="stable")
    starts = _starts(cells[order])
    centres = _subtract_means(residuals := vectors[order], starts)
    cells = np.arange(len(centres)).repeat(np.diff(starts))

    axes, deviations = _residual_axes(residuals, variances.sum())
    along = residuals @ axes
    distances = _mahalanobis(residuals, along, deviations)

    # A rare sound would be hidden by its cell's centre, so the oddest clips get a cell each.
    outliers = np.argsort(-distances)[: len(ids) // _CLIPS_AN_OUTLIER]
    along[outliers], distances[outliers] = 0, 0
    cells[outliers] = len(centres) + np.arange(len(outliers))
    centres = np.concatenate([centres, vectors[order[outliers]]])
    rows = np.argsort(cells, kind="stable")
    starts = _starts(cells[rows])

    steps = np.abs(along).max(axis=0).clip(1e-9) / 127
    return CellBlock(
        ids=ids[order[rows]],
        codes=np.rint(along / steps).astype(np.int8)[rows],
        axes=np.ascontiguousarray((axes * steps).T),
        deviations=deviations / steps,
        starts=starts,
        centres=centres[cells[rows[starts[:-1]]]],
        spreads=np.maximum.reduceat(distances[rows], starts[:-1]),
    )


def _principal_axes(sample: Floats) -> tuple[Floats, Floats]:
    """Return the variances, largest first, and the axes (dimensions, axes) of a centred sample."""
    variances, axes = np.linalg.eigh(sample.T @ sample / len(sample))
    return variances[::-1].clip(_LEAST_VARIANCE), np.ascontiguousarray(axes[:, ::-1])


def _k_means(points: Floats, count: int) -> Rows:
    """Return each point's cell. The first centres are evenly spaced in time, like the sounds."""
    means = faiss.Kmeans(
        points.shape[1], count, niter=_CLUSTERING_ROUNDS, min_points_per_centroid=1
    )
    means.train(points, init_centroids=points[np.arange(count) * len(points) // count])
    return means.assign(points)[1]


def _starts(sorted_cells: Rows) -> Rows:
    """The first row of each cell that has any, and then the number of rows."""
    return np.append(np.flatnonzero(np.diff(sorted_cells, prepend=-1)), len(sorted_cells))


def _subtract_means(vectors: Floats, starts: Rows) -> Floats:
    """Take each cell's mean from its vectors, in place, and return the means."""
    means = []
    for cell in np.split(vectors, starts[1:-1]):
        means.append(cell.mean(axis=0))
        cell -= means[-1]
    return np.array(means)


def _residual_axes(residuals: Floats, total_variance: float) -> tuple[Floats, Floats]:
    """Return the axes that are worth a code, and the standard deviation along each."""
    variances, axes = _principal_axes(residuals[::_SAMPLE_STEP])
    needed = np.count_nonzero(variances[::-1].cumsum() > (1 - _VARIANCE_KEPT) * total_variance)
    count = min(max(_FEWEST_AXES, -(-needed // 32) * 32), _MOST_AXES)
    return axes[:, :count], np.sqrt(variances[:count])


def _mahalanobis(residuals: Floats, along: Floats, deviations: Floats) -> Floats:
    """Each residual's length in standard deviations, scaled so that 1 is usual.

    What lies off the axes is measured in the last axis's deviation.
    """
    off_axes = (np.vecdot(residuals, residuals) - np.vecdot(along, along)).clip(0)
    squares = np.vecdot(whitened := along / deviations, whitened) + off_axes / deviations[-1] ** 2
    return np.sqrt(squares / max(squares.mean(), 1e-9))
