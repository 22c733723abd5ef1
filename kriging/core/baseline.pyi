"""The interface of the compiled core. Every instruction set's variant has the same one."""

from collections.abc import Iterable, Sequence
from enum import EnumMeta, IntEnum
from typing import Any, Self, final

import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

from ..arrays import Booleans, Floats, Integers

def instruction_sets() -> list[str]: ...

class _FamilyType(EnumMeta):
    def __getattr__(cls, name: str) -> Family: ...

# Only the families that Python treats one by one are listed, so a new one needs no line here.
class Family(IntEnum, metaclass=_FamilyType):
    CONSTANT = ...
    SHARED = ...
    NUGGET = ...
    TABULATED = ...
    PERIODIC = ...
    DOT = ...
    COREGION = ...

FAMILY_TRAITS: dict[int, dict[str, Any]]

class Table(IntEnum):
    TERMS = ...
    SPLIT = ...
    FIRST_OCTAVE = ...
    LAST_OCTAVE = ...
    PIECES = ...

class DerivativeKind(IntEnum):
    LOG_SILL = ...
    LOG_RANGE = ...
    LOG_SHAPE = ...
    METRIC = ...
    LOG_AXIS = ...

@disjoint_base
class Job:
    @property
    def tasks(self) -> int: ...
    @property
    def cost(self) -> float: ...
    @property
    def progress(self) -> float: ...
    def work(self) -> None: ...
    def cancel(self) -> None: ...

@final
class Covariance:
    description: tuple[Any, ...]
    dims: int
    def __new__(cls, description: Iterable[Any], dims: int) -> Self: ...

@final
class Derivatives:
    count: int
    def __new__(
        cls, covariance: Covariance, directions: Iterable[tuple[int, int, Floats | int | None]]
    ) -> Self: ...

@final
class Points:
    count: int
    dims: int
    def __new__(cls, coordinates: Floats, tags: Floats | float) -> Self: ...

@final
class Assembly(Job):
    def __new__(cls, covariance: Covariance, a: Points, b: Points, out: Floats) -> Self: ...

@final
class Variances(Job):
    out: Floats
    def __new__(cls, covariance: Covariance, points: Points) -> Self: ...

@final
class Supports:
    def __new__(cls, covariance: Covariance, rows: Floats, weights: Floats) -> Self: ...

@final
class SupportVariances(Job):
    out: Floats
    def __new__(cls, supports: Supports) -> Self: ...

@final
class WeightedCovariances(Job):
    out: Floats
    def __new__(
        cls,
        covariance: Covariance,
        points: Points,
        nodes: Points,
        weights: Floats,
        ranges: Integers,
    ) -> Self: ...

@final
class SmallSystems(Job):
    def __new__(
        cls,
        covariance: Covariance,
        points: Points,
        noise: Floats,
        bounds: Integers,
        sides: Floats,
        prior: float,
    ) -> Self: ...

@final
class Chart:
    curved: bool
    inputs: int
    outputs: int
    def __new__(
        cls, matrix: Floats, offset: Floats, ellipsoid: tuple[float, float] | None = None
    ) -> Self: ...

@final
class Placement(Job):
    def __new__(cls, chart: Chart, inputs: Floats, out: Floats) -> Self: ...

@final
class Triangle:
    order: int
    def diagonal(self) -> Floats: ...
    def column_squares(self) -> Floats: ...
    def blocks(self, members: Integers) -> Floats: ...

@final
class Substitution(Job):
    def __new__(cls, factor: Triangle, values: Floats, transposed: bool) -> Self: ...

@disjoint_base
class Cholesky(Job):
    factor: Triangle
    failed_pivot: int

@final
class KernelCholesky(Cholesky):
    def __new__(cls, covariance: Covariance, points: Points, noise: Floats) -> Self: ...

@final
class MatrixCholesky(Cholesky):
    def __new__(cls, matrix: Floats, out: Floats) -> Self: ...

@final
class TriangularInverse(Job):
    result: Triangle
    def __new__(cls, factor: Triangle) -> Self: ...

@final
class TriangularSquare(Job):
    def __new__(cls, matrix: Triangle) -> Self: ...

@final
class Gradient(Job):
    traces: Floats
    products: Floats
    def __new__(
        cls, derivatives: Derivatives, points: Points, inverse: Triangle, vectors: Floats
    ) -> Self: ...

@final
class Estimates:
    def __new__(
        cls,
        weights: Floats,
        coupling: Floats,
        drift: Sequence[Floats],
        prior: Floats | float,
        mean: Floats,
        variance: Floats | None,
    ) -> Self: ...

@final
class DensePrediction(Job):
    def __new__(
        cls,
        covariance: Covariance,
        samples: Points,
        factor: Triangle,
        targets: Floats,
        estimates: Estimates,
        supports: Supports | None,
    ) -> Self: ...

class Reach(IntEnum):
    SIZES = ...
    SMALLEST_SIZE = ...

@final
class Basis:
    dims: int
    highest_order: int
    def __new__(cls, dims: int) -> Self: ...

@final
class Zones:
    def __new__(cls, zones: Sequence[Any], chart: Chart, samples: Points) -> Self: ...

@final
class Plan:
    cost: float
    def __new__(
        cls,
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
    ) -> Self: ...

@final
class TiledPrediction(Job):
    def __new__(
        cls,
        plan: Plan,
        covariance: Covariance,
        root: Triangle,
        estimates: Estimates,
        tolerances: Floats,
        positions: Floats | None,
    ) -> Self: ...
    def unfinished(self) -> Integers: ...
    def witnesses(self) -> tuple[Integers, Floats]: ...

class Limit(IntEnum):
    MOST_SECTORS = ...

@final
class Tree(Job):
    dims: int
    count: int
    size: int
    @property
    def order(self) -> Integers: ...
    def __new__(cls, coordinates: Floats, leaf_size: int) -> Self: ...

@final
class MaxMinOrder(Job):
    order: Integers
    def __new__(cls, tree: Tree, count: int) -> Self: ...

@final
class Search:
    def __new__(
        cls,
        tree: Tree,
        ranks: Floats,
        most: int,
        radius: float,
        sectors: int,
        tolerance: float,
        folds: tuple[Integers, Integers] | None = None,
    ) -> Self: ...

@disjoint_base
class Neighbourhoods(Job): ...

@final
class NeighbourLists(Neighbourhoods):
    lists: NDArray[np.intc]
    def __new__(cls, search: Search, targets: Tree, limits: Floats | None) -> Self: ...

@final
class WindowPrediction(Neighbourhoods):
    stabilised: int
    clamped: int
    full: int
    def __new__(
        cls,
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
    ) -> Self: ...

@disjoint_base
class Terms(Job): ...

@final
class Vecchia(Terms):
    sums: Floats
    def __new__(
        cls,
        derivatives: Derivatives,
        points: Points,
        extra: Floats,
        columns: Floats,
        lists: NDArray[np.intc],
        subjects: Integers,
        prior: float,
    ) -> Self: ...

class Draws(IntEnum):
    DRAWS_IN_A_BLOCK = ...

@final
class Conditionals(Terms):
    weights: Floats
    def __new__(
        cls,
        covariance: Covariance,
        points: Points,
        extra: Floats,
        lists: NDArray[np.intc],
        subjects: Integers,
        prior: float,
    ) -> Self: ...

@final
class Propagation(Job):
    def __new__(cls, terms: Conditionals, order: Integers, values: Floats) -> Self: ...

@final
class Summaries(Job):
    means: Floats
    totals: Floats
    spreads: Floats
    central: Integers
    def __new__(cls, tree: Tree, columns: Floats, weights: Floats) -> Self: ...

@final
class PatchPrediction(Job):
    stabilised: int
    def __new__(
        cls,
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
    ) -> Self: ...

@final
class LagSums(Job):
    sums: Floats
    def __new__(
        cls,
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
    ) -> Self: ...

@final
class Curve:
    def __new__(
        cls,
        ys: Floats,
        zs: Floats,
        slopes: Floats,
        bend: tuple[float, float, float, float] | None,
        mills: Floats,
        rule: Floats,
    ) -> Self: ...

@final
class BackTransform(Job):
    def __new__(cls, curve: Curve, scores: Floats, table: Floats) -> Self: ...

@final
class Roughness:
    def __new__(
        cls, tree: Tree, radii: Floats, sums: Floats, counts: Floats, prior: float
    ) -> Self: ...

@final
class LocalFactors(Job):
    def __new__(
        cls,
        fields: list[Roughness],
        knots: Floats,
        coefficients: Floats,
        positions: Floats,
        variances: Floats,
        out: Floats,
    ) -> Self: ...
