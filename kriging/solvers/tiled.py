"""Exact kriging on a tree of tiles, at a cost for each target that hardly grows with n.

docs/variance-maps.md explains the method and its error control.
"""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from .. import core
from ..arrays import Floats, Integers
from ..core.memory import fits_in_memory
from ..core.once import lock_of
from ..core.threads import run
from ..covariance.description import Family, covariance_matrix, prior_variance, spatial_structures
from .conditioning import EPSILON, eigenvalue_floor
from .dense import estimates_of, predict_dense
from .index import leading_metric
from .system import System
from .targets import Chart, Lattice, Request, Scatter
from .zones import Zone, zones_of

BOUND = 1e-7  # against the dense path, in standard deviations of the values and in sills
TILE_SHARE = 0.12  # of the bound, for one tile's estimate of its own error
CHECKED_CELLS = 96
_OVERHEAD = 5e7  # multiply-adds, for the zones and the plan
_LEAST_COSTS = {1: 4000, 2: 6000, 3: 45_000}  # for a scattered target, by dimension
_MARGINS = {1: 1.4, 2: 1.4, 3: 2.2}  # tiles that raise their degree cost more than planned
_PAIR_COSTS: dict[int, int] = {
    Family.TABULATED: 45,
    Family.STABLE: 70,
    Family.POWER: 50,
    Family.HOLE: 50,
    Family.RATIONAL: 55,
    Family.PERIODIC: 70,
    Family.CONSTANT: 5,
    Family.NUGGET: 5,
    Family.SHARED: 5,
    Family.COREGION: 10,
}


@dataclass(frozen=True)
class Attempt:
    factored: bool  # carries L⁻¹ in place of K⁻¹
    strictness: float  # scales the tolerances


@cache
def _basis(kind: type["core.native.Basis"], dims: int) -> "core.native.Basis":
    return kind(dims)


class Tiling:
    def __init__(self, system: System) -> None:
        self.system = system
        self.prior = prior_variance(system.description)
        self.pair_cost = sum(_PAIR_COSTS.get(part.family, 28) for part in system.description)
        self._roots: dict[bool, core.native.Triangle] = {}
        self._zones: dict[tuple[Attempt, int], list[Zone]] = {}

    @cached_property
    def sill(self) -> float:
        """The total sill, or the variogram across the samples where that is far less."""
        positions = self.system.samples.positions
        corners = np.stack([positions.min(axis=1), positions.max(axis=1)], axis=1)
        own = self.system.samples.domain.features_at(corners[:, :1])
        across = covariance_matrix(
            self.system.description, corners[:, :1], corners[:, 1:], features=(own, own)
        )
        return max(self.prior - float(across[0, 0]), 1e-4 * self.prior)

    @cached_property
    def eigenvalue(self) -> float:
        """The smallest of K, or a bound on it that is good enough."""
        floor = eigenvalue_floor(self.system.description, self.system.samples)
        return floor if floor > 1e-3 * self.prior else self.system.smallest_eigenvalue

    def _setup_cost(self, attempt: Attempt, share: float) -> float:
        n = len(self.system.samples)
        inversion = n**3 * (0.2 if attempt.factored else 0.4) * share
        return _OVERHEAD + inversion + 0.7 * CHECKED_CELLS * n**2

    def _root(self, factored: bool) -> "core.native.Triangle":
        with lock_of(self):
            if factored not in self._roots:
                self._roots.clear()
                root = self.system.inverse_factor() if factored else self.system.inverse()
                self._roots[factored] = root
            return self._roots[factored]

    def predict(self, request: Request) -> bool:
        """Fills the request's results, unless the dense path is cheaper or the only sure one."""
        n, domain = len(self.system.samples), self.system.samples.domain
        areas = isinstance(request.targets, Scatter) and request.targets.support is not None
        if areas or domain.features or not spatial_structures(self.system.description):
            return False
        lattice = isinstance(request.targets, Lattice)
        dims = 2 if lattice else domain.spatial_dims
        if dims > 3 or not (self._roots or fits_in_memory(5 * n**2)):
            return False
        pair_cost = n / 2 * request.needs_variance + self.pair_cost + len(request.mean) - 1
        dense_cost = request.targets.count * n * pair_cost
        floor = request.targets.count * (400 if lattice else _LEAST_COSTS[dims])

        def budget(attempt: Attempt) -> float:
            return (dense_cost - self._setup_cost(attempt, request.share)) / _MARGINS[dims]

        if budget(Attempt(False, 1)) < floor + 2 * _OVERHEAD:
            return False
        # Sums through K⁻¹ cancel, and leave round-off of about this size in the variance.
        gram_is_safe = EPSILON * self.prior**2 / self.eigenvalue < 0.02 * BOUND * self.sill
        for attempt in Attempt(not gram_is_safe, 1), Attempt(True, 0.02):
            plan = self._plan(attempt, request.targets, budget(attempt))
            if plan.cost >= budget(attempt):
                return False
            if self._run(attempt, plan, request):
                return True
        return False

    def _layout(self, targets: Scatter | Lattice) -> tuple[Chart, Floats | list[Floats]]:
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

    def _plan(
        self, attempt: Attempt, targets: Scatter | Lattice, budget: float
    ) -> "core.native.Plan":
        chart, inputs = self._layout(targets)
        system, domain = self.system, self.system.samples.domain
        basis = _basis(core.native.Basis, len(inputs))
        # An error e in the covariances moves the variance by about e times the far samples'
        # weights, and by e² over the eigenvalue.
        error = attempt.strictness * min(1e-6, 1e-4 * np.sqrt(self.eigenvalue / self.sill))
        degree = min(round(9 + 1.3 * np.log10(1e-6 / error)), basis.highest_order - 3, 16)
        if (attempt, degree) not in self._zones:
            sizes = np.abs(system.weights).sum(axis=1) / self._scales
            negligible = 0.01 * BOUND * min(1 / sizes.max(initial=1e-300), self.eigenvalue)
            self._zones[attempt, degree] = zones_of(
                system.description,
                domain.dims,
                domain.tolerance,
                degree - 1,
                error * self.sill,
                negligible,
            )
        return core.native.Plan(
            core.native.Zones(
                self._zones[attempt, degree], chart.padded(domain.rows).compiled(), system.points
            ),
            basis,
            inputs,
            targets.inside if isinstance(targets, Lattice) else None,
            factored=attempt.factored,
            degree=degree,
            order=min(degree + 3, basis.highest_order),
            pair_cost=self.pair_cost,
            functionals=len(system.weights),
            budget=budget,
        )

    @cached_property
    def _scales(self) -> Floats:
        """Of each functional: a mean's is the values' spread, and a trend error's is √sill."""
        return np.r_[self.system.samples.spreads, [np.sqrt(self.sill)] * len(self.system.r)]

    @cached_property
    def _covariance_noise(self) -> float:
        """The round-off in a covariance. On the globe, positions bring some of their own."""
        domain, noise = self.system.samples.domain, EPSILON * self.prior
        if domain.dims > domain.spatial_dims:
            for part in spatial_structures(self.system.description):
                noise += part.sill * domain.tolerance / 100 * np.linalg.norm(part.linear_map, 2)
        return float(noise)

    def _run(self, attempt: Attempt, plan: "core.native.Plan", request: Request) -> bool:
        system, sets = self.system, len(request.mean)
        tolerances = np.r_[self._scales, self.sill] * (BOUND * TILE_SHARE * attempt.strictness)
        # The trend's errors are squared, so a large one needs more digits.
        largest = [np.fmax.reduce(np.abs(term), axis=None, initial=0) for term in request.drift]
        tolerances[sets:-1] /= 2 + 2 * np.abs(system.coupling[sets:]) @ largest / np.sqrt(self.sill)
        if system.samples.domain.dims == 1:  # one coefficient a degree may be small by chance
            tolerances /= 20
        noise = self._covariance_noise * np.linalg.norm(system.weights, axis=1)
        tolerances[:-1] = np.maximum(tolerances[:-1], 4 * noise)
        # No other order of summation reproduces a mean that has this much round-off.
        dense_means = (noise[:sets] > 0.1 * BOUND * system.samples.spreads).any()
        if dense_means:
            tolerances[:sets] = np.inf

        positions = request.targets.rows if isinstance(request.targets, Scatter) else None
        job = core.native.TiledPrediction(
            plan,
            system.covariance,
            self._root(attempt.factored),
            estimates_of(system, request, float(self.prior), True),
            tolerances,
            positions,
        )
        run(job, request.threads)
        if dense_means:
            predict_dense(system, request, variance=False)
        if not self._agrees(request, _cells_to_check(*job.witnesses())):
            return False
        predict_dense(system, request, job.unfinished())
        return True

    def _agrees(self, request: Request, cells: Integers) -> bool:
        """Whether the cells are within half the bound of the dense solve, which leaves the other
        half for those that are not checked.
        """
        if len(cells) == 0:
            return True
        dense = request.pick(cells)
        predict_dense(self.system, dense)
        rows, columns = np.divmod(cells, request.targets.shape[1])
        found = np.vstack([request.mean[:, rows, columns], request.variance[rows, columns]])
        expected = np.vstack([dense.mean[:, 0], dense.variance])
        bounds = 0.5 * BOUND * np.r_[self.system.samples.spreads, self.sill][:, None]
        return bool(np.isclose(found, expected, 16 * EPSILON, bounds, equal_nan=True).all())


def _cells_to_check(cells: Integers, estimates: Floats) -> Integers:
    """Those of the tiles that trust themselves least, and as many from all over."""
    half = CHECKED_CELLS // 2
    spread = np.linspace(0, len(cells) - 1, min(half, len(cells))).astype(np.intp)
    return cells[np.union1d(np.argsort(-estimates, kind="stable")[:half], spread)]
