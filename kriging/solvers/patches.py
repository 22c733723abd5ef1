"""Kriging of many samples: one global trend, and its residuals in blended patches.

docs/large-data.md explains the method.
"""

from dataclasses import dataclass, replace

import numpy as np

from .. import core
from ..arrays import Floats, Integers
from ..core.once import once
from ..core.progress import progress
from ..core.threads import count_threads, run
from ..covariance.description import nugget_of, prior_variance, radial_profile, spatial_structures
from ..duplicates import identity_tags
from .global_trend import SAMPLES_FOR_A_POLYNOMIAL, GlobalTrend
from .index import Index, leading_metric
from .local import LocalSolver, request_at
from .targets import Request, Scatter

# By dimension: the most samples in a patch's halo, and in the whole patch with the summaries.
SIZES = {1: (60, 96), 2: (120, 216), 3: (260, 408)}
MOST_FOLDS = 25  # each takes a layout of its own
_LEAF_SIZE = 4
_FLOOR = 1e-12  # of the prior variance: the least that a sample is taken to add to its own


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
    max_folds = MOST_FOLDS
    trend_samples = SAMPLES_FOR_A_POLYNOMIAL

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
        metric, prior = (
            leading_metric(self.description, self.samples.domain.dims),
            prior_variance(self.description),
        )
        index = Index(self.samples, metric, _LEAF_SIZE)
        trend = GlobalTrend.estimate(self.description, index, self.threads, self.trend_samples)

        # Repeats become one sample, so that no box holds more than can be split.
        samples = replace(self.samples, noise=self.samples.noise + nugget_of(self.description))
        floor, counts = _FLOOR * prior, np.bincount(samples.places)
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
        tags = identity_tags(np.where(shared, 0, np.arange(1, len(shared) + 1)), samples.apart)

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

    def _predict(self, targets: Scatter, part: Request, leave_out: bool = False) -> None:
        layout, prior = self.layout, prior_variance(self.description)
        most_near, budget = SIZES[self.samples.domain.spatial_dims]
        priors, supports = targets.priors(self.description, self.covariance, part.threads)
        tile = int(np.clip(targets.count // (3 * count_threads(part.threads)), 16, 65_536))
        job = core.native.PatchPrediction(
            layout.index.tree,
            layout.index.tree_of(targets.positions, tile),
            self.covariance,
            layout.points,
            core.native.Estimates(
                layout.sides,
                layout.coupling,
                part.drift,
                priors,
                part.mean,
                part.variance if part.needs_variance else None,
            ),
            extra=layout.extra,
            root=layout.root,
            positions=targets.positions,
            prior=prior,
            most_near=most_near,
            budget=budget,
            axes=layout.axes,
            leave_out=leave_out,
            supports=supports,
        )
        self.stabilised |= run(job, part.threads).stabilised > 0

    def hold_out(self, folds: Integers, wanted: Integers | None = None) -> tuple[Floats, Floats]:
        samples, held = self.samples, np.unique(folds[folds >= 0])
        if len(held) == len(samples):
            return self.over(samples)._leave_one_out()
        results = np.full((len(samples.values) + 1, len(samples)), np.nan)
        wanted = np.arange(len(samples)) if wanted is None else wanted
        with progress("Validating", len(held)) as stage:
            for fold in held:
                rows, others = wanted[folds[wanted] == fold], np.flatnonzero(folds != fold)
                if len(rows) and len(others):
                    part = request_at(samples.subset(rows), self.threads)
                    with stage.part(1):
                        self.over(samples.subset(others)).predict(part)
                    results[:, rows] = np.vstack([part.mean[:, 0], part.variance])
        return results[:-1], results[-1]

    def _leave_one_out(self) -> tuple[Floats, Floats]:
        """Leaves out each place, in closed form, and then hears the other samples there."""
        samples, pooled, nugget = (
            self.samples,
            self.layout.index.samples,
            nugget_of(self.description),
        )
        part = request_at(pooled, self.threads)
        self._predict(Scatter(pooled.positions), part, leave_out=True)
        place = np.argsort(pooled.places)[np.unique(samples.places, return_inverse=True)[1]]
        coefficients = self.layout.coupling[: len(samples.values)]
        mean = part.mean[:, 0, place] + coefficients @ (samples.drift - pooled.drift[:, place])
        variance = np.maximum(part.variance[0, place] - nugget, 0)

        weights = 1 / (samples.noise + nugget + _FLOOR * prior_variance(self.description))
        rows = np.vstack([weights * (samples.values - mean), weights])
        others = np.array([np.bincount(place, row)[place] - row for row in rows])
        variance /= 1 + variance * others[-1]
        return mean + variance * others[:-1], variance + nugget


class QuickPatchSolver(PatchSolver):
    """With a rougher trend, for comparing many models."""

    trend_samples = 1500
