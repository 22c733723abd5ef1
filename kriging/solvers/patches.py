"""Kriging of many samples: one global trend, and its residuals in blended patches.

docs/large-data.md explains the method.
"""

from dataclasses import dataclass, replace

import numpy as np

from .. import core
from ..arrays import Floats
from ..core.once import once
from ..core.threads import count_threads, run
from ..kernels.description import nugget_of, prior_variance, radial_profile, spatial_structures
from ..places import identity_tags
from .global_trend import GlobalTrend
from .index import Index, leading_metric
from .local import LocalSolver
from .targets import Request, Scatter

# By dimension: the most samples in a patch's halo, and in the whole patch with the summaries.
SIZES = {1: (60, 96), 2: (120, 216), 3: (260, 408)}
_LEAF_SIZE = 4


@dataclass(frozen=True, eq=False)
class _Layout:
    index: Index
    points: "core.native.Points"  # the samples, and then a summary of each node
    extra: Floats  # what each adds to its own variance
    sides: Floats  # the residuals, and the whitened drift
    coupling: Floats
    root: Floats
    axes: int  # the leading ones, along which the root is halved


class PatchSolver(LocalSolver):
    method = "one global trend, and its residuals kriged in blended patches"

    def _variogram(self, distances: Floats, metric: Floats | None) -> Floats:
        """Without the nugget, at distances in the index's metric, for a typical direction."""
        dims = self.samples.domain.dims
        back = np.eye(dims) if metric is None else np.linalg.inv(metric)
        total = np.zeros_like(distances)
        for part in spatial_structures(self.description):
            stretch = np.linalg.norm(part.linear_map @ back) / np.sqrt(dims)
            total += radial_profile(part, np.zeros(1)) - radial_profile(part, distances * stretch)
        return total

    @once
    def layout(self) -> _Layout:
        metric, prior = leading_metric(self.description), prior_variance(self.description)
        index = Index(self.samples, metric, _LEAF_SIZE)
        trend = GlobalTrend.estimate(self.description, index, self.threads)

        # Repeats become one sample, so that no box holds more than can be split.
        samples = replace(self.samples, noise=self.samples.noise + nugget_of(self.description))
        floor, counts = 1e-12 * prior, np.bincount(samples.places)
        if counts.max() > 1:
            index = Index(samples.with_repeats_pooled(floor), metric, _LEAF_SIZE)
            own = index.samples.noise
        else:
            own = samples.noise[index.ranks]
        pooled, dims = index.samples, samples.domain.dims
        residuals = pooled.values - trend.coefficients @ pooled.drift
        columns = np.vstack([pooled.positions, residuals, trend.whitener @ pooled.drift])

        # A node's mean stands in for the field at its centre. Under a rough kernel, most of the
        # gap between the two is fine detail, which is well lost. Under a smooth one it is a bias,
        # and the node's most central sample is used where that is the more precise.
        nodes = run(core.native.Summaries(index.tree, columns, 1 / (own + floor)), self.threads)
        radii, central = np.sqrt(nodes.spreads), np.asarray(nodes.central)
        within = self._variogram(radii, metric)
        bias = np.abs(2 * within - self._variogram(np.sqrt(2) * radii, metric))
        errors = 0.3 * bias + np.reciprocal(nodes.totals)
        averaged = (errors < own[central]) | (bias > 0.2 * within)
        columns = np.hstack([columns, np.where(averaged, nodes.means, columns[:, central])])
        extra = np.r_[own, np.where(averaged, errors, own[central])]
        shared = np.r_[counts[pooled.places] > 1, np.ones(len(central), bool)]
        tags = identity_tags(np.where(shared, 0, np.arange(1, len(shared) + 1)))

        # Far wider than the samples, and set off so that no box's edge follows a grid of them.
        mapped = index.mapped(pooled.positions)
        low, high = mapped.min(axis=1), mapped.max(axis=1)
        width = (high - low).max() or 1.0
        corner = (low + high) / 2 - width * (20.3713 + 0.7391 * np.arange(dims))
        # A region of the globe is flat enough to be halved along the ground alone.
        flat = dims > samples.domain.spatial_dims and bool(high[-1] - low[-1] < 0.15 * width)
        return _Layout(
            index,
            core.native.Points(columns[:dims], tags),
            extra,
            columns[dims:].copy(),
            np.vstack([trend.coefficients, -trend.whitener]).copy(),
            np.r_[corner, corner + 43.1777 * width],
            dims - flat,
        )

    def _predict(self, targets: Scatter, part: Request) -> None:
        layout, prior = self.layout, prior_variance(self.description)
        most_near, budget = SIZES[self.samples.domain.spatial_dims]
        tile = int(np.clip(targets.count // (3 * count_threads(part.threads)), 16, 65_536))
        job = core.native.PatchPrediction(
            layout.index.tree,
            layout.index.tree_of(targets.positions, tile),
            self.covariance,
            layout.points,
            core.native.Estimates(
                layout.sides, layout.coupling, part.drift, prior, part.mean, part.variance
            ),
            extra=layout.extra,
            root=layout.root,
            positions=targets.positions,
            prior=prior,
            most_near=most_near,
            budget=budget,
            axes=layout.axes,
        )
        self.stabilised |= run(job, part.threads).stabilised > 0
