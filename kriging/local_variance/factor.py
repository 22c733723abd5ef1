"""The factor on a model's kriging variance, at any targets."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from .. import core
from ..arrays import Floats
from ..core.once import once
from ..core.threads import run
from ..solvers.targets import Lattice, Scatter
from .roughness import RoughnessField

_CELLS_AT_ONCE = 1 << 18  # of a lattice, whose positions are held at one time
_TARGETS_IN_A_LEAF = 64  # of the tree that brings scattered targets together


@dataclass(frozen=True, eq=False)
class LocalVariance:
    """The factor exp(c₀ + c₁ log R₁ + c₂ log R₂ + …) on the kriging variance, and the tails.

    Each R is a field of roughness. Each coefficient c follows the kriging variance itself, and so
    the distance from the samples: fine roughness tells most near them, and coarse roughness in
    wide gaps.

    Attributes
    ----------
    metric
        Of shape (dims, dims). It takes positions to the space of the fields.
    roughness
        The fields R.
    knots
        Ascending logarithms of the kriging variance. The coefficients are straight lines between
        them, and level beyond.
    coefficients
        Of shape (1 + fields, knots).
    tail_ratio
        How many times larger the larger errors are, as `HeavyTailed` takes it. 1 is normal.
    levelling_variance
        The part of a kriging variance that comes from the groups' errors. It is not scaled.
    """

    metric: Floats
    roughness: tuple[RoughnessField, ...]
    knots: Floats
    coefficients: Floats
    tail_ratio: float
    levelling_variance: float = 0.0

    def __reduce__(self) -> tuple[Any, ...]:
        return LocalVariance, tuple(getattr(self, item.name) for item in fields(self))

    @once
    def _compiled(self) -> list["core.native.Roughness"]:
        return [field.compiled() for field in self.roughness]

    def _on_table(self, mapped: Floats, variances: Floats, threads: int | None) -> Floats:
        """For targets (dims, rows, columns) in the fields' space, that lie together in each row."""
        out = np.empty(variances.shape)
        scaled = variances
        if self.levelling_variance:
            scaled = np.maximum(variances - self.levelling_variance, 0)
        job = core.native.LocalFactors(
            self._compiled, self.knots, self.coefficients, mapped, scaled, out
        )
        run(job, threads)
        if self.levelling_variance:
            return 1 + (out - 1) * scaled / (scaled + self.levelling_variance)
        return out

    def at(self, positions: Floats, variances: Floats, threads: int | None) -> Floats:
        """The factors at positions (dims, m), whose kriging variances are given."""
        factors = np.empty(len(variances))
        if len(variances):
            mapped = self.metric @ positions
            order = run(core.native.Tree(mapped, _TARGETS_IN_A_LEAF)).order
            table = mapped.take(order, axis=1)[:, None]
            factors[order] = self._on_table(table, variances[None, order], threads)[0]
        return factors

    def on(self, targets: Scatter | Lattice, variances: Floats, threads: int | None) -> Floats:
        """The factors at a solver's targets. The variances and the result have their shape."""
        if isinstance(targets, Scatter):
            return self.at(targets.positions, variances[0], threads)[None]
        factors = np.empty(targets.shape)
        height = max(_CELLS_AT_ONCE // targets.shape[1], 1)
        for top in range(0, targets.shape[0], height):
            rows = np.s_[top : top + height]
            mapped = self.metric @ targets.band(rows).positions
            table = mapped.reshape(len(mapped), -1, targets.shape[1])
            factors[rows] = self._on_table(table, variances[rows], threads)
        return factors
