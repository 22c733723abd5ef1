"""Exact kriging on a tree of tiles, at a cost for each target that hardly grows with n.

docs/variance-maps.md explains the method and its error control. Costs are in multiply-adds.
"""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from .. import core
from ..arrays import Floats, Integers
from ..core.memory import fits_in_memory
from ..core.once import lock_of
from ..core.threads import run
from ..covariance.description import covariance_matrix, prior_variance, spatial_structures
from .conditioning import EPSILON, eigenvalue_floor
from .dense import estimates_of, predict_dense
from .index import leading_metric
from .samples import Samples
from .system import System
from .targets import Chart, Lattice, Request, Scatter
from .zones import Zone, zones_of

# The error control. The bound is the promise. The shares of it are judgements, which the tests hold
# against the dense path in every cell.
BOUND = 1e-7  # against the dense path, in standard deviations of the values and in sills
TILE_SHARE = 0.12  # for one tile's estimate of its own error
CHECKED_CELLS = 96  # that each run solves densely too
_CHECKED_SHARE = 0.5  # for those cells, which leaves the other half for those that are not checked
_INVERSE_SHARE = 0.02  # for the round-off of sums through K⁻¹
_DROPPED_SHARE = 0.01  # for the covariances that are taken as zero
_MEAN_ROUND_OFF_SHARE = 0.1  # past which a mean's own round-off sends it down the dense path
_RETRY_STRICTNESS = 0.02  # the factor on the tolerances after a check has failed
_LINE_STRICTNESS = 20  # their divisor in 1-D, where a degree's one coefficient may be small by luck
_LEAST_SILL = 1e-4  # of the prior variance
_USEFUL_FLOOR = 1e-3  # of the prior variance: a larger bound on the eigenvalue needs no estimate
_COVARIANCE_ERROR = 1e-6  # of the sill, in a far sample's polynomial, for a well-conditioned system
_DEGREE = 9  # of the polynomials for that error
_DEGREES_PER_DIGIT = 1.3  # for a smaller error
_HIGHEST_DEGREE = 16
_SPARE_ORDERS = 3  # by which a tile may raise its degree

# The cost model. Its figures are estimates, and they decide only which path is the quicker.
_OVERHEAD = 5e7  # for the zones and the plan
_LEAST_CELL_COST = 400  # for a cell of a lattice
_LEAST_TARGET_COSTS = {1: 4000, 2: 6000, 3: 45_000}  # for a scattered target, by dimension
_MARGINS = {1: 1.4, 2: 1.4, 3: 2.2}  # tiles that raise their degree cost more than planned
_INVERSE_BYTES = 5  # for each n²: the triangle of the inverse, and its workspace


@dataclass(frozen=True)
class Attempt:
    """The settings of one run of the tiles."""

    factored: bool  # carries L⁻¹ in place of K⁻¹
    strictness: float  # scales the tolerances


@cache
def _basis(kind: type["core.native.Basis"], dims: int) -> "core.native.Basis":
    """Each build of the core has a class of its own, so that is a part of the key."""
    return kind(dims)


class Tiling:
    """A system, and the inverse and the zones that its tiled maps share."""

    def __init__(
        self, system: System, inverses: "dict[bool, core.native.Triangle] | None" = None
    ) -> None:
        self.system = system
        self._inverses = dict(inverses or {})  # at most one, under whether it is L⁻¹ and not K⁻¹
        self._zones: dict[tuple[Attempt, int], list[Zone]] = {}

    def over(self, samples: Samples) -> "Tiling":
        """A tiling with the same factor and inverse, for other values at the same samples."""
        return Tiling(self.system.over(samples), self._inverses)

    @cached_property
    def _prior(self) -> float:
        return prior_variance(self.system.description)

    @cached_property
    def _pair_cost(self) -> int:
        return sum(part.traits.pair_cost for part in self.system.description)

    @cached_property
    def sill(self) -> float:
        """The total sill, or the variogram across the samples where that is far less."""
        samples = self.system.samples
        low = samples.positions.min(axis=1, keepdims=True)
        high = samples.positions.max(axis=1, keepdims=True)
        features = samples.domain.features_at(low)
        across = covariance_matrix(
            self.system.description, low, high, features=(features, features)
        )
        return max(self._prior - float(across[0, 0]), _LEAST_SILL * self._prior)

    @cached_property
    def _eigenvalue(self) -> float:
        """The smallest of K, or a bound on it that is good enough."""
        floor = eigenvalue_floor(self.system.description, self.system.samples)
        return floor if floor > _USEFUL_FLOOR * self._prior else self.system.smallest_eigenvalue

    def _inverse(self, factored: bool) -> "core.native.Triangle":
        with lock_of(self):
            if factored not in self._inverses:
                self._inverses.clear()
                inverse = self.system.inverse_factor() if factored else self.system.inverse()
                self._inverses[factored] = inverse
            return self._inverses[factored]

    def _dims_of(self, targets: Scatter | Lattice) -> int:
        return 2 if isinstance(targets, Lattice) else self.system.samples.domain.spatial_dims

    def _can_serve(self, targets: Scatter | Lattice) -> bool:
        samples = self.system.samples
        if isinstance(targets, Scatter) and targets.support is not None:
            return False
        if samples.domain.features or not spatial_structures(self.system.description):
            return False
        if self._dims_of(targets) not in _MARGINS:
            return False
        return bool(self._inverses) or fits_in_memory(_INVERSE_BYTES * len(samples) ** 2)

    def _budget(self, request: Request, factored: bool) -> float:
        """What the tiles may cost, if they are to beat the dense path with their set-up counted."""
        n = len(self.system.samples)
        pair_cost: float = self._pair_cost + len(request.mean) - 1
        if request.needs_variance:
            pair_cost += n / 2
        dense = request.targets.count * n * pair_cost
        inversion = n**3 * (0.2 if factored else 0.4) * request.share
        setup = _OVERHEAD + inversion + 0.7 * CHECKED_CELLS * n**2
        return (dense - setup) / _MARGINS[self._dims_of(request.targets)]

    def _least_cost(self, targets: Scatter | Lattice) -> float:
        if isinstance(targets, Lattice):
            return targets.count * _LEAST_CELL_COST + 2 * _OVERHEAD
        return targets.count * _LEAST_TARGET_COSTS[self._dims_of(targets)] + 2 * _OVERHEAD

    def predict(self, request: Request) -> bool:
        """Fills the request's results, unless the dense path is cheaper or the only sure one.

        Returns whether it did.
        """
        if not self._can_serve(request.targets):
            return False
        if self._budget(request, factored=False) < self._least_cost(request.targets):
            return False
        # Sums through K⁻¹ cancel, and leave round-off of about this size in the variance.
        round_off = EPSILON * self._prior**2 / self._eigenvalue
        inverse_is_safe = round_off < _INVERSE_SHARE * BOUND * self.sill
        for attempt in Attempt(not inverse_is_safe, 1), Attempt(True, _RETRY_STRICTNESS):
            budget = self._budget(request, attempt.factored)
            plan = self._plan(attempt, request.targets, budget)
            if plan.cost >= budget:
                return False
            if self._run(attempt, plan, request):
                return True
        return False

    def _chart_of(self, targets: Scatter | Lattice) -> tuple[Chart, Floats | list[Floats]]:
        """The chart on which tiles are boxes, and the targets' coordinates on it."""
        if isinstance(targets, Lattice):
            return targets.chart, [np.array(targets.x), np.array(targets.y)]
        if targets.chart is not None and targets.inputs is not None:
            return targets.chart, targets.inputs
        # Tiles are square in the metric of the leading structure.
        dims = len(targets.positions)
        metric = leading_metric(self.system.description, dims)
        if metric is None:
            return Chart(np.eye(dims), np.zeros(dims)), targets.positions
        chart = Chart(np.linalg.inv(metric).astype(float), np.zeros(dims))
        return chart, metric @ targets.positions

    def _zones_for(self, attempt: Attempt, degree: int, error: float) -> list[Zone]:
        if (attempt, degree) not in self._zones:
            system = self.system
            sizes = np.abs(system.weights).sum(axis=1) / self._scales
            harmless = min(1 / sizes.max(initial=1e-300), self._eigenvalue)
            self._zones[attempt, degree] = zones_of(
                system.description,
                system.samples.domain.dims,
                system.samples.domain.tolerance,
                degree - 1,
                error * self.sill,
                _DROPPED_SHARE * BOUND * harmless,
            )
        return self._zones[attempt, degree]

    def _plan(
        self, attempt: Attempt, targets: Scatter | Lattice, budget: float
    ) -> "core.native.Plan":
        system = self.system
        chart, inputs = self._chart_of(targets)
        basis = _basis(core.native.Basis, len(inputs))
        # An error e in the covariances moves the variance by about e times the far samples'
        # weights, and by e² over the eigenvalue.
        error = min(_COVARIANCE_ERROR, 1e-4 * np.sqrt(self._eigenvalue / self.sill))
        error *= attempt.strictness
        degree = min(
            round(_DEGREE + _DEGREES_PER_DIGIT * np.log10(_COVARIANCE_ERROR / error)),
            basis.highest_order - _SPARE_ORDERS,
            _HIGHEST_DEGREE,
        )
        zones = core.native.Zones(
            self._zones_for(attempt, degree, error),
            chart.padded(system.samples.domain.rows).compiled(),
            system.points,
        )
        return core.native.Plan(
            zones,
            basis,
            inputs,
            targets.inside if isinstance(targets, Lattice) else None,
            factored=attempt.factored,
            degree=degree,
            order=degree + _SPARE_ORDERS,
            pair_cost=self._pair_cost,
            functionals=len(system.weights),
            budget=budget,
        )

    @cached_property
    def _scales(self) -> Floats:
        """For each row of the weights: the values' spread for a mean, √sill for a trend's error."""
        trend_scales = np.full(len(self.system.r), np.sqrt(self.sill))
        return np.r_[self.system.samples.spreads, trend_scales]

    @cached_property
    def _round_offs(self) -> Floats:
        """For each row of the weights, the round-off in its sum with a target's covariances."""
        domain = self.system.samples.domain
        error = EPSILON * self._prior
        if domain.dims > domain.spatial_dims:  # positions on the globe bring some of their own
            for part in spatial_structures(self.system.description):
                error += part.sill * domain.tolerance / 100 * np.linalg.norm(part.linear_map, 2)
        return float(error) * np.linalg.norm(self.system.weights, axis=1)

    def _tolerances(self, attempt: Attempt, request: Request) -> Floats:
        """What a tile may miss in each mean, in each of the trend's errors, and in the variance."""
        tolerances = np.r_[self._scales, self.sill] * (BOUND * TILE_SHARE * attempt.strictness)
        # The trend's errors are squared, so a large one needs more digits.
        largest = [np.fmax.reduce(np.abs(term), axis=None, initial=0) for term in request.drift]
        trend_errors = 2 * np.abs(self.system.trend_coupling) @ largest / np.sqrt(self.sill)
        tolerances[len(request.mean) : -1] /= 2 + trend_errors
        if self.system.samples.domain.dims == 1:
            tolerances /= _LINE_STRICTNESS
        tolerances[:-1] = np.maximum(tolerances[:-1], 4 * self._round_offs)
        return tolerances

    def _run(self, attempt: Attempt, plan: "core.native.Plan", request: Request) -> bool:
        """Fills the request's results by a plan, and tells whether they passed the check."""
        system = self.system
        sets = len(request.mean)
        tolerances = self._tolerances(attempt, request)
        # No other order of summation reproduces a mean that has this much round-off.
        allowed = _MEAN_ROUND_OFF_SHARE * BOUND * system.samples.spreads
        dense_means = (self._round_offs[:sets] > allowed).any()
        if dense_means:
            tolerances[:sets] = np.inf

        job = core.native.TiledPrediction(
            plan,
            system.covariance,
            self._inverse(attempt.factored),
            estimates_of(system, request, float(self._prior), True),
            tolerances,
            request.targets.rows if isinstance(request.targets, Scatter) else None,
        )
        run(job, request.threads)
        if dense_means:
            predict_dense(system, request, variance=False)
        if not self._agrees(request, _cells_to_check(*job.witnesses())):
            return False
        predict_dense(system, request, job.unfinished())
        return True

    def _agrees(self, request: Request, cells: Integers) -> bool:
        """Whether the request's results in some cells are near enough to the dense solve's."""
        if len(cells) == 0:
            return True
        dense = request.pick(cells)
        predict_dense(self.system, dense)
        rows, columns = np.divmod(cells, request.targets.shape[1])
        tiled = np.vstack([request.mean[:, rows, columns], request.variance[rows, columns]])
        expected = np.vstack([dense.mean[:, 0], dense.variance])
        bounds = _CHECKED_SHARE * BOUND * np.r_[self.system.samples.spreads, self.sill][:, None]
        return bool(np.isclose(tiled, expected, 16 * EPSILON, bounds, equal_nan=True).all())


def _cells_to_check(cells: Integers, errors: Floats) -> Integers:
    """Those of the tiles with the largest estimated errors, and as many from all over."""
    half = CHECKED_CELLS // 2
    spread = np.linspace(0, len(cells) - 1, min(half, len(cells))).astype(np.intp)
    return cells[np.union1d(np.argsort(-errors, kind="stable")[:half], spread)]
