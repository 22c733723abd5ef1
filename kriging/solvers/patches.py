"""Kriging of many samples: one global trend, and its residuals in blended patches.

docs/large-data.md explains the method.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from .. import core
from ..arrays import Floats, Integers
from ..core.once import once
from ..core.progress import progress
from ..core.threads import Calls, count_threads, run
from ..covariance.description import nugget_of, prior_variance, radial_profile, spatial_structures
from ..duplicates import identity_tags
from . import limits
from .global_trend import SAMPLES_FOR_A_POLYNOMIAL, GlobalTrend
from .index import Index, leading_metric
from .local import LocalSolver, request_at
from .targets import Request, Scatter

# By dimension: the most samples in a patch's halo, and in the whole patch with the summaries.
# docs/performance.md has the error and the time that these give.
SIZES = {1: (60, 96), 2: (120, 216), 3: (260, 408)}
_LEAF_SIZE = 4  # of the samples' tree, and so the size of the smallest summary
_VARIANCE_FLOOR = 1e-12  # of the prior variance: the least noise that a sample is taken to have
# A node's mean has an error variance of the first share of its bias. It is used whatever its error
# if its bias passes the second share of the variogram across it. Both are judgements.
_BIAS_AS_ERROR = 0.3
_ROUGH_BIAS = 0.2
# The root box, in widths of the samples. The numbers are arbitrary, but far from simple fractions.
_ROOT_OFFSET = 20.3713
_ROOT_OFFSET_STEP = 0.7391
_ROOT_SIDE = 43.1777
# On the globe, samples whose depth is below this share of their width count as flat; a judgement.
_FLAT_SHARE = 0.15
_SAMPLES_LAID_OUT_AT_ONCE = 600_000  # in all the folds that go side by side; it bounds the memory
_LAYOUT_COST = 1e4  # for each sample, in multiply-adds


@dataclass(frozen=True, eq=False)
class _Layout:
    """The entries from which patches are made: the samples, and then a summary of each node."""

    index: Index
    points: "core.native.Points"
    noise: Floats  # what each entry adds to its own variance
    right_sides: Floats  # the residuals, and then the whitened drift
    coupling: Floats  # as a `System`'s
    root: Floats  # the lower and then the upper corner of the box that is halved
    halved_axes: int  # the number of leading axes along which it is halved


def _root_box(index: Index) -> tuple[Floats, int]:
    """The box that is halved into patches, and the number of axes along which that is done.

    It is far wider than the samples, and set off so that no box's edge follows a grid of them.
    """
    domain = index.samples.domain
    mapped = index.mapped(index.samples.positions)
    low = mapped.min(axis=1)
    high = mapped.max(axis=1)
    width = (high - low).max() or 1.0
    corner = (low + high) / 2 - width * (_ROOT_OFFSET + _ROOT_OFFSET_STEP * np.arange(domain.dims))
    box = np.r_[corner, corner + _ROOT_SIDE * width]
    if domain.dims > domain.spatial_dims and high[-1] - low[-1] < _FLAT_SHARE * width:
        return box, domain.dims - 1
    return box, domain.dims


class PatchSolver(LocalSolver):
    """Kriges each box from the samples in and around it and from summaries of all the others."""

    method = "one global trend, and its residuals kriged in blended patches"
    trend_samples = SAMPLES_FOR_A_POLYNOMIAL

    @property
    def max_folds(self) -> int:
        """The most folds that are validated, as each takes a layout of its own."""
        return limits.MAX_PATCH_FOLDS

    @property
    def _variance_floor(self) -> float:
        return _VARIANCE_FLOOR * prior_variance(self.description)

    def _variogram(self, distances: Floats, metric: Floats | None) -> Floats:
        """Without the nugget, at distances in the index's metric, for a typical direction."""
        dims = self.samples.domain.dims
        inverse_metric = np.eye(dims) if metric is None else np.linalg.inv(metric)
        total = np.zeros_like(distances)
        for part in spatial_structures(self.description):
            stretch = np.linalg.norm(part.linear_map @ inverse_metric) / np.sqrt(dims)
            total += radial_profile(part, np.zeros(1)) - radial_profile(part, distances * stretch)
        return total

    def _summaries(self, index: Index, columns: Floats, noise: Floats) -> tuple[Floats, Floats]:
        """The columns and the noise of one entry for each node of the tree.

        A node's mean stands in for the field at its centre. Under a rough kernel, most of the gap
        between the two is fine detail, which is well lost. Under a smooth one it is a bias, and
        the node's most central sample is used where that is the more precise.
        """
        precisions = 1 / (noise + self._variance_floor)
        summaries = run(core.native.Summaries(index.tree, columns, precisions), self.threads)
        radii = np.sqrt(summaries.spreads)
        central = np.asarray(summaries.central)
        within = self._variogram(radii, index.metric)
        bias = np.abs(2 * within - self._variogram(np.sqrt(2) * radii, index.metric))
        errors = _BIAS_AS_ERROR * bias + np.reciprocal(summaries.totals)
        averaged = (errors < noise[central]) | (bias > _ROUGH_BIAS * within)
        return (
            np.where(averaged, summaries.means, columns[:, central]),
            np.where(averaged, errors, noise[central]),
        )

    @once
    def _layout(self) -> _Layout:
        dims = self.samples.domain.dims
        metric = leading_metric(self.description, dims)
        index = Index(self.samples, metric, _LEAF_SIZE)
        trend = GlobalTrend.estimate(self.description, index, self.threads, self.trend_samples)

        # Repeats become one sample, so that no box holds more than can be split.
        samples = replace(self.samples, noise=self.samples.noise + nugget_of(self.description))
        repeats = np.bincount(samples.places)
        if repeats.max() > 1:
            index = Index(samples.with_repeats_pooled(self._variance_floor), metric, _LEAF_SIZE)
            noise = index.samples.noise
        else:
            noise = samples.noise[index.ranks]
        pooled = index.samples
        residuals = pooled.values - trend.coefficients @ pooled.drift
        columns = np.vstack([pooled.positions, residuals, trend.whitener @ pooled.drift])

        summary_columns, summary_noise = self._summaries(index, columns, noise)
        columns = np.hstack([columns, summary_columns])
        is_merged = np.r_[repeats[pooled.places] > 1, np.ones(len(summary_noise), bool)]
        places = np.where(is_merged, 0, np.arange(1, len(is_merged) + 1))
        return _Layout(
            index,
            core.native.Points(columns[:dims], identity_tags(places, samples.apart)),
            np.r_[noise, summary_noise],
            columns[dims:].copy(),
            np.vstack([trend.coefficients, -trend.whitener]).copy(),
            *_root_box(index),
        )

    def _fill_scattered(self, targets: Scatter, request: Request, leave_out: bool = False) -> bool:
        layout = self._layout
        most_near, budget = SIZES[self.samples.domain.spatial_dims]
        priors, supports = targets.priors(self.description, self.covariance, request.threads)
        # About three tasks for each thread.
        task_size = int(np.clip(targets.count // (3 * count_threads(request.threads)), 16, 65_536))
        job = core.native.PatchPrediction(
            layout.index.tree,
            layout.index.tree_of(targets.positions, task_size),
            self.covariance,
            layout.points,
            core.native.Estimates(
                layout.right_sides,
                layout.coupling,
                request.drift,
                priors,
                request.mean,
                request.variance if request.needs_variance else None,
            ),
            extra=layout.noise,
            root=layout.root,
            positions=targets.positions,
            prior=prior_variance(self.description),
            most_near=most_near,
            budget=budget,
            axes=layout.halved_axes,
            leave_out=leave_out,
            supports=supports,
        )
        return run(job, request.threads).stabilised > 0

    def _laid_out_without(self, folds: Integers, labels: Integers) -> list["PatchSolver"]:
        """A solver without each of some folds. A layout is mostly serial, so they go together."""
        solvers = [
            self.for_validation(self.samples.subset(np.flatnonzero(folds != label)))
            for label in labels
        ]
        calls = [partial(getattr, solver, "_layout") for solver in solvers]
        run(Calls(calls, _LAYOUT_COST * len(self.samples)), self.threads)
        return solvers

    def hold_out(self, folds: Integers, wanted: Integers | None = None) -> tuple[Floats, Floats]:
        """Lays out new patches for each fold, unless every sample is a fold by itself."""
        samples = self.samples
        labels = np.unique(folds[folds >= 0])
        if len(labels) == len(samples):
            return self.for_validation(samples).leave_one_out()
        if wanted is None:
            wanted = np.arange(len(samples))
        results = np.full((len(samples.values) + 1, len(samples)), np.nan)
        labels = np.intersect1d(labels, folds[wanted])
        if np.ptp(folds) == 0:  # no other samples are left
            labels = labels[:0]
        step = min(count_threads(self.threads), max(_SAMPLES_LAID_OUT_AT_ONCE // len(samples), 1))
        with progress("Validating", len(labels)) as stage:
            for start in range(0, len(labels), step):
                batch = labels[start : start + step]
                for label, solver in zip(batch, self._laid_out_without(folds, batch), strict=True):
                    held = wanted[folds[wanted] == label]
                    request = request_at(samples.subset(held), self.threads)
                    with stage.part(1):
                        solver.fill(request)
                    results[:, held] = np.vstack([request.mean[:, 0], request.variance])
        return results[:-1], results[-1]

    def leave_one_out(self) -> tuple[Floats, Floats]:
        """The means and variances of the samples, each from all the others.

        Each place is left out in closed form. The other samples at that place are then added back.
        """
        samples = self.samples
        pooled = self._layout.index.samples
        nugget = nugget_of(self.description)
        request = request_at(pooled, self.threads)
        self._fill_scattered(Scatter(pooled.positions), request, leave_out=True)
        place = np.argsort(pooled.places)[np.unique(samples.places, return_inverse=True)[1]]
        coefficients = self._layout.coupling[: len(samples.values)]
        mean = request.mean[:, 0, place] + coefficients @ (samples.drift - pooled.drift[:, place])
        variance = np.maximum(request.variance[0, place] - nugget, 0)

        precisions = 1 / (samples.noise + nugget + self._variance_floor)
        rows = np.vstack([precisions * (samples.values - mean), precisions])
        others = np.array([np.bincount(place, row)[place] - row for row in rows])
        variance /= 1 + variance * others[-1]
        return mean + variance * others[:-1], variance + nugget


class QuickPatchSolver(PatchSolver):
    """Patches with a rougher trend, for comparing many models."""

    trend_samples = 1500  # a judgement
