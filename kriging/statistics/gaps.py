"""Folds whose samples are as far from the remaining ones as a map's cells are from all of them.

The aim is that of nearest-neighbour distance matching (Milà et al. 2022, Linnenbrink et al. 2024).
Here each fold is a ball round the sample that is nearest to a cell, and its radius is in proportion
to that cell's distance. So folds are large beside wide gaps, and single samples where there are
none. Weights then remove what difference remains between the two sets of distances.

On lines, a ball takes a stretch, or all of a short line. Whole lines as folds did worse in
simulations: their RMSE was over twice the map's between parallel lines, and up to 1.6 times it on
crossing tracks with errors of their own, where that of the balls was 0.8 to 1.1 times it.
"""

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Floats, Integers
from ..solvers.index import Index
from ..solvers.samples import Samples
from .area_weights import effective_count
from .folds import number_labels, on_the_ground, thinned

# The balls' radii that are tried, over their cells' distances. With 0, each place is a fold.
RADIUS_FACTORS = (0.0, 0.5, 0.7, 1.0, 1.4)
# A distance is the mean to this many nearest samples. With the nearest alone, the end of a line
# passes for a line on either side: between parallel lines, the RMSE was 1.25 of the map's with 1,
# 0.99 with 3 and 0.84 with 6. Over eleven simulated layouts, 3 was the best of those too.
NEIGHBOURS = 3
# The following are judgements.
_TRIAL_SAMPLES = 4000  # whose distances judge each factor
_REQUIRED_GAIN = 0.9  # larger folds must bring the mismatch below this share of the best so far
_NEAR_SHARE = 0.1  # of the cells' mean distance; differences well below it hardly count
_SAMPLES_PER_CLASS = 10  # of distance, by their effective count
_MAX_CLASSES = 10
_MIN_CLASS_FACTOR = 0.02  # on the weights of a class that no cell is like

_LEVELS = (np.arange(100) + 0.5 + 1e-3 * np.pi) / 100  # irrational, to be no sum of equal weights


@dataclass(frozen=True, eq=False)
class GapFolds:
    """Folds that imitate the map's gaps.

    Attributes
    ----------
    labels : array of shape (n,)
        Each sample's fold, from 0.
    weights : array of shape (n,)
        Each sample's weight in the scores, with a mean of 1.
    held_out_distance, cell_distance : float
        The mean distance to the nearest samples: from a held-out one, under the weights, and from
        a cell.
    """

    labels: Integers
    weights: Floats
    held_out_distance: float
    cell_distance: float


class _Sites:
    """The samples' distinct places on the ground, and the cells' distances from them."""

    def __init__(self, sites: Samples, cells: Floats, threads: int | None) -> None:
        from scipy.spatial import KDTree

        self._positions = sites.positions
        self._threads = threads
        self._index = Index(sites, None)
        self._tree = KDTree(sites.positions.T, balanced_tree=False, compact_nodes=False)
        self.cell_distances = self._mean_distances(cells, NEIGHBOURS)

        # Each site that is nearest to some cell is a centre, from the widest gap to the narrowest.
        nearest = self._index.nearest(cells, 1, threads)[:, 0]
        gaps = np.linalg.norm(sites.positions[:, nearest] - cells, axis=0)
        widest_first = np.argsort(-gaps, kind="stable")
        farthest = widest_first[np.sort(np.unique(nearest[widest_first], return_index=True)[1])]
        self._centres = nearest[farthest]
        self._gaps = gaps[farthest]
        each_by_itself = np.arange(len(sites)), self._centres
        self._spacings = self._mean_distances(sites.positions[:, self._centres], 1, each_by_itself)

    def _mean_distances(
        self, positions: Floats, count: int, folds: tuple[Integers, Integers] | None = None
    ) -> Floats:
        """From each position to its `count` nearest sites, or to as many as there are."""
        nearest = self._index.nearest(positions, count, self._threads, folds).T
        distances = [
            np.linalg.norm(self._positions[:, rows] - positions, axis=0) for rows in nearest
        ]
        return np.mean(distances, axis=0, where=nearest >= 0)

    def distances(self, labels: Integers, rows: Integers) -> Floats:
        """The mean distance from each site of `rows` to the nearest few outside its fold."""
        return self._mean_distances(self._positions[:, rows], NEIGHBOURS, (labels, labels[rows]))

    def balls(self, factor: float) -> Integers:
        """Each site's fold. A ball takes the sites that no earlier one has. The rest are single."""
        count = self._positions.shape[1]
        labels = np.arange(count)
        is_taken = np.zeros(count, bool)
        radii = factor * self._gaps
        reaches = radii > self._spacings
        for centre, radius in zip(self._centres[reaches], radii[reaches], strict=True):
            if is_taken[centre]:
                continue
            rows = np.array(self._tree.query_ball_point(self._positions[:, centre], radius))
            rows = rows[~is_taken[rows]]
            labels[rows] = centre
            is_taken[rows] = True
        return labels

    def mismatch(self, labels: Integers, weights: Floats) -> float:
        """Wasserstein's distance between the held-out and the cells' logarithmic distances."""
        rows, weights = thinned(weights, _TRIAL_SAMPLES)
        distances = self.distances(labels, rows)
        held_out = np.quantile(distances, _LEVELS, weights=weights, method="inverted_cdf")
        wanted = np.quantile(self.cell_distances, _LEVELS)
        near = _NEAR_SHARE * wanted.mean() + self._index.tolerance
        return float(np.abs(np.log((held_out + near) / (wanted + near))).mean())


def _best_folds(sites: _Sites, areas: Floats) -> Integers:
    best = np.arange(len(areas))
    least = np.inf
    for factor in RADIUS_FACTORS:
        labels = sites.balls(factor)
        if np.ptp(labels) == 0:
            break
        mismatch = sites.mismatch(labels, areas)
        if mismatch < _REQUIRED_GAIN * least:
            best = labels
            least = mismatch
    return best


def _matching_factors(distances: Floats, areas: Floats, wanted: Floats, tolerance: float) -> Floats:
    """Factors on the areas that give each class of distance the share that it has in `wanted`."""
    count = int(np.clip(effective_count(areas) / _SAMPLES_PER_CLASS + 1e-6, 1, _MAX_CLASSES))
    levels = _LEVELS[len(_LEVELS) * np.arange(1, count) // count]
    edges = np.quantile(distances, levels, weights=areas, method="inverted_cdf") + tolerance
    edges = edges[edges < distances.max()]
    classes = np.searchsorted(edges, distances)
    wanted_shares = np.bincount(np.searchsorted(edges, wanted), minlength=count) / len(wanted)
    shares = np.bincount(classes, areas) / areas.sum()
    return np.maximum(wanted_shares[classes] / shares[classes], _MIN_CLASS_FACTOR)


def gap_folds(
    samples: Samples, sites: Integers, areas: Floats, cells: Floats, threads: int | None
) -> GapFolds:
    """Divides the samples into folds that imitate the gaps in which the `cells` lie.

    Parameters
    ----------
    samples
        The n samples. Distances are measured on the ground, so a fold lasts through all the times.
    sites : array of shape (n,)
        A number from 0 that samples share if they must be in one fold. There are two or more.
    areas : array of shape (n,)
        The area that each sample stands for.
    cells : array of shape (dims, m)
        The positions of places that are spread evenly over the map.
    threads
        The most threads to use.
    """
    first_rows = np.unique(sites, return_index=True)[1]
    cells = on_the_ground(replace(samples, positions=cells)).positions
    layout = _Sites(on_the_ground(samples).subset(first_rows), cells, threads)
    site_areas = np.bincount(sites, areas).astype(float)
    labels = _best_folds(layout, site_areas)
    distances = layout.distances(labels, np.arange(len(labels)))
    wanted = layout.cell_distances
    factors = _matching_factors(distances, site_areas, wanted, 4 * samples.domain.tolerance)
    weights = areas * factors[sites]
    return GapFolds(
        number_labels(labels)[sites],
        weights / weights.mean(),
        float(np.average(distances[sites], weights=weights)),
        float(wanted.mean()),
    )
