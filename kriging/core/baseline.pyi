"""The interface of the compiled core. Every instruction set's variant has the same one."""

from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import Booleans, Floats, Integers

def instruction_sets() -> list[str]: ...

class Family(IntEnum):
    CONSTANT = ...
    SHARED = ...
    NUGGET = ...
    EXPONENTIAL = ...
    GAUSSIAN = ...
    SPHERICAL = ...
    MATERN_3_2 = ...
    MATERN_5_2 = ...
    STABLE = ...
    POWER = ...
    TABULATED = ...
    CUBIC = ...
    HOLE = ...
    RATIONAL = ...
    PERIODIC = ...
    DOT = ...
    ARCSINE = ...
    LISTED = ...
    COREGION = ...

class Table(IntEnum):
    TERMS = ...
    SPLIT = ...
    FIRST_OCTAVE = ...
    LAST_OCTAVE = ...

class Aspect(IntEnum):
    LOG_SILL = ...
    LOG_RANGE = ...
    LOG_SHAPE = ...
    METRIC = ...
    LOG_AXIS = ...

class Job:
    @property
    def tasks(self) -> int: ...
    @property
    def cost(self) -> float: ...
    @property
    def progress(self) -> float: ...
    def work(self) -> None: ...
    def cancel(self) -> None: ...

class Covariance:
    dims: int
    def __init__(self, description: Iterable[Any], dims: int) -> None: ...

class Derivatives:
    def __init__(
        self, covariance: Covariance, directions: Iterable[tuple[int, int, Floats | int | None]]
    ) -> None: ...

class Points:
    count: int
    dims: int
    def __init__(self, coordinates: Floats, tags: Floats | float) -> None: ...

class Assembly(Job):
    def __init__(self, covariance: Covariance, a: Points, b: Points, out: Floats) -> None: ...

class Variances(Job):
    out: Floats
    def __init__(self, covariance: Covariance, points: Points) -> None: ...

class Supports:
    def __init__(self, covariance: Covariance, rows: Floats, weights: Floats) -> None: ...

class SupportVariances(Job):
    out: Floats
    def __init__(self, supports: Supports) -> None: ...

class WeightedCovariances(Job):
    out: Floats
    def __init__(
        self,
        covariance: Covariance,
        points: Points,
        nodes: Points,
        weights: Floats,
        ranges: Integers,
    ) -> None: ...

class SmallSystems(Job):
    def __init__(
        self,
        covariance: Covariance,
        points: Points,
        noise: Floats,
        bounds: Integers,
        sides: Floats,
        prior: float,
    ) -> None: ...

class Chart:
    def __init__(
        self, matrix: Floats, offset: Floats, ellipsoid: tuple[float, float] | None = None
    ) -> None: ...

class Placement(Job):
    def __init__(self, chart: Chart, inputs: Floats, out: Floats) -> None: ...

class Triangle:
    def diagonal(self) -> Floats: ...
    def column_squares(self) -> Floats: ...
    def blocks(self, members: Integers) -> Floats: ...

class Substitution(Job):
    def __init__(self, factor: Triangle, values: Floats, transposed: bool) -> None: ...

class Cholesky(Job):
    factor: Triangle
    failed_pivot: int

class KernelCholesky(Cholesky):
    def __init__(self, covariance: Covariance, points: Points, noise: Floats) -> None: ...

class MatrixCholesky(Cholesky):
    def __init__(self, matrix: Floats, out: Floats) -> None: ...

class TriangularInverse(Job):
    result: Triangle
    def __init__(self, factor: Triangle) -> None: ...

class TriangularSquare(Job):
    def __init__(self, matrix: Triangle) -> None: ...

class Gradient(Job):
    traces: Floats
    products: Floats
    def __init__(
        self, derivatives: Derivatives, points: Points, inverse: Triangle, vectors: Floats
    ) -> None: ...

class Estimates:
    def __init__(
        self,
        weights: Floats,
        coupling: Floats,
        drift: Sequence[Floats],
        prior: Floats | float,
        mean: Floats,
        variance: Floats | None,
    ) -> None: ...

class DensePrediction(Job):
    def __init__(
        self,
        covariance: Covariance,
        samples: Points,
        factor: Triangle,
        targets: Floats,
        estimates: Estimates,
        supports: Supports | None,
    ) -> None: ...

class Reach(IntEnum):
    SIZES = ...
    SMALLEST_SIZE = ...

class Basis:
    highest_order: int
    def __init__(self, dims: int) -> None: ...

class Zones:
    def __init__(self, zones: Sequence[Any], chart: Chart, samples: Points) -> None: ...

class Plan:
    cost: float
    def __init__(
        self,
        zones: Zones,
        basis: Basis,
        inputs: Floats | list[Floats],
        inside: Booleans | None,
        *,
        factored: bool,
        degree: int,
        order: int,
        pair_cost: float,
        functionals: int,
        budget: float,
    ) -> None: ...

class TiledPrediction(Job):
    def __init__(
        self,
        plan: Plan,
        covariance: Covariance,
        root: Triangle,
        estimates: Estimates,
        tolerances: Floats,
        positions: Floats | None,
    ) -> None: ...
    def unfinished(self) -> Integers: ...
    def witnesses(self) -> tuple[Integers, Floats]: ...

class Limit(IntEnum):
    MOST_SECTORS = ...

class Tree(Job):
    @property
    def order(self) -> Integers: ...
    def __init__(self, coordinates: Floats, leaf_size: int) -> None: ...

class MaxMinOrder(Job):
    order: Integers
    def __init__(self, tree: Tree, count: int) -> None: ...

class Search:
    def __init__(
        self,
        tree: Tree,
        ranks: Floats,
        most: int,
        radius: float,
        sectors: int,
        tolerance: float,
        folds: tuple[Integers, Integers] | None = None,
    ) -> None: ...

class NeighbourLists(Job):
    lists: NDArray[np.intc]
    def __init__(self, search: Search, targets: Tree, limits: Floats | None) -> None: ...

class WindowPrediction(Job):
    stabilised: int
    restrained: int
    full: int
    def __init__(
        self,
        search: Search,
        targets: Tree,
        covariance: Covariance,
        points: Points,
        *,
        extra: Floats,
        columns: Floats,
        monomials: Integers,
        prior: float,
        spread: float,
        least: int,
        priors: Floats,
        supports: Supports | None,
        positions: Floats,
        covariates: Floats,
        mean: Floats,
        variance: Floats,
        chosen: NDArray[np.intc] | None,
        unlimited: bool,
    ) -> None: ...

class Vecchia(Job):
    sums: Floats
    def __init__(
        self,
        derivatives: Derivatives,
        points: Points,
        extra: Floats,
        columns: Floats,
        lists: NDArray[np.intc],
        subjects: Integers,
        prior: float,
    ) -> None: ...

class Draws(IntEnum):
    DRAWS_IN_A_BLOCK = ...

class Conditionals(Job):
    weights: Floats
    def __init__(
        self,
        covariance: Covariance,
        points: Points,
        extra: Floats,
        lists: NDArray[np.intc],
        subjects: Integers,
        prior: float,
    ) -> None: ...

class Propagation(Job):
    def __init__(self, terms: Conditionals, order: Integers, values: Floats) -> None: ...

class Summaries(Job):
    means: Floats
    totals: Floats
    spreads: Floats
    central: Integers
    def __init__(self, tree: Tree, columns: Floats, weights: Floats) -> None: ...

class PatchPrediction(Job):
    stabilised: int
    def __init__(
        self,
        samples: Tree,
        targets: Tree,
        covariance: Covariance,
        points: Points,
        estimates: Estimates,
        *,
        extra: Floats,
        root: Floats,
        positions: Floats,
        prior: float,
        most_near: int,
        budget: int,
        axes: int,
        leave_out: bool,
        supports: Supports | None,
    ) -> None: ...

class LagSums(Job):
    sums: Floats
    def __init__(
        self,
        tree: Tree,
        points: Points,
        *,
        width: float,
        cutoff: float,
        bins: int,
        directions: Floats,
        cosine: float,
        mapped: bool,
        robust: bool,
    ) -> None: ...

class Curve:
    def __init__(
        self,
        ys: Floats,
        zs: Floats,
        slopes: Floats,
        bend: tuple[float, float, float, float] | None,
        mills: Floats,
        rule: Floats,
    ) -> None: ...

class BackTransform(Job):
    def __init__(self, curve: Curve, scores: Floats, table: Floats) -> None: ...
