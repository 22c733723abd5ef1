"""Places that stand for a map's cells: spread evenly over the samples' convex hull."""

import numpy as np

from ...arrays import Floats
from ...geography.crs import turn_of, wrapped_near
from ...geography.space import Space

CELL_COUNT = 8192  # so the shares of their distances are right to about 1%
_MAX_HULL_DIMS = 3  # in more, a hull has too many faces
# A hull that fills less of its box is a line or a sheet, such as one straight track; a judgement.
_MIN_FILLED_SHARE = 0.01
_MAX_FACE_TESTS = 1 << 22  # at one time, to bound the memory


def _along_chords(points: Floats, weights: Floats, rng: np.random.Generator) -> Floats:
    """Places between random pairs of the points, which are in the hull whatever its shape."""
    rows = rng.choice(len(weights), (2, CELL_COUNT), p=weights / weights.sum())
    starts = points[:, rows[0]]
    return starts + rng.random(CELL_COUNT) * (points[:, rows[1]] - starts)


def _within_hull(points: Floats, weights: Floats, rng: np.random.Generator) -> Floats:
    """Random places in the hull of `points` (dims, n), which span the unit box."""
    from scipy.spatial import ConvexHull, QhullError

    dims = len(points)
    if dims <= 1:
        return rng.random((dims, CELL_COUNT))
    if dims > _MAX_HULL_DIMS:
        return _along_chords(points, weights, rng)
    try:
        hull = ConvexHull(points.T)
    except QhullError:
        return _along_chords(points, weights, rng)
    if hull.volume < _MIN_FILLED_SHARE:
        return _along_chords(points, weights, rng)
    trials = rng.random((int(CELL_COUNT / hull.volume + np.pi), dims)).T
    faces = hull.equations
    batches = np.array_split(trials, trials.shape[1] * len(faces) // _MAX_FACE_TESTS + 1, axis=1)
    is_inside = [(faces[:, :-1] @ batch + faces[:, -1:]).max(axis=0) <= 0 for batch in batches]
    return trials[:, np.concatenate(is_inside)]


def cell_positions(space: Space, coordinates: Floats, weights: Floats, seed: int) -> Floats:
    """The positions (dims, m) of about `CELL_COUNT` random places among the samples.

    Parameters
    ----------
    space
        What takes coordinates to positions.
    coordinates : array of shape (axes, n)
        The samples' coordinates. Those of longitude and latitude are spread evenly by area.
    weights : array of shape (n,)
        The area that each sample stands for.
    seed
        The seed of the places.
    """
    points = coordinates.copy()
    turn = np.inf if space.chart is None else turn_of(space.crs)
    is_angular = turn < np.inf
    if is_angular:
        points[0] = wrapped_near(points[0], space.origin[0], turn)
        points[1] = np.sin(points[1] * 2 * np.pi / turn)

    low = points.min(axis=1, keepdims=True)
    spans = np.ptp(points, axis=1, keepdims=True)
    is_spread = spans[:, 0] > 0
    if space.timed and len(points) > 1:
        is_spread[-1] = False
    scaled = (points - low)[is_spread] / spans[is_spread]
    shares = _within_hull(scaled, weights, np.random.default_rng(seed))
    cells = np.repeat(low, shares.shape[1], axis=1)
    cells[is_spread] += shares * spans[is_spread]

    if is_angular:
        cells[1] = np.arcsin(cells[1]) * turn / (2 * np.pi)
    return space.scatter(space.clipped(cells), threads=1).positions
