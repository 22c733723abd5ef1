"""The variance of an area's mean in the data's units, where the field is transformed.

At each node, the back-transform is a series of Hermite polynomials in the node's standardised
error. By Mehler's formula, two nodes whose errors have the correlation ρ have the covariance
Σ a_k a_k' ρ^k. The first term is a kriging variance, with each node weighted by its slope.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...arrays import Floats, Integers
from ...covariance.description import split_point_effects, variances_at
from ...solvers.weighted_sets import WeightedSets
from ..predictor import Predictor
from .targets import Quadrature

TERMS = 8  # of the series; a judgement
DEGREES = np.arange(1, TERMS + 1)[:, None]
TINY_VARIANCE = 1e-300  # keeps a divisor above 0
_TINY_DEVIATION = 1e-150
_BISECTIONS = 40  # find a correlation to 1e-12


def nuggets_at(predictor: Predictor, nodes: WeightedSets) -> Floats:
    """The part of each node's variance that averages out over an area."""
    point_effects = split_point_effects(predictor.description)[1]
    return variances_at(point_effects, nodes.positions, nodes.features)


@dataclass(frozen=True, eq=False)
class HermiteExpansion:
    """The back-transform at each node of some areas, with the node's own nugget averaged out.

    Where a method takes `field_variances`, those are the kriging variances of the areas' sums
    under `slope_weights`, in transformed units.

    Attributes
    ----------
    predictor, quadrature, threads
        The model, the areas' nodes, and the number of threads to use.
    deviations
        The field's standard deviation at each node, without the nugget.
    coefficients
        Those of the normalised polynomials from the first degree on, of shape (TERMS, nodes).
    """

    predictor: Predictor
    quadrature: Quadrature
    deviations: Floats
    coefficients: Floats
    threads: int | None

    @classmethod
    def of(
        cls, predictor: Predictor, quadrature: Quadrature, threads: int | None
    ) -> "HermiteExpansion":
        """Expands the back-transform about the field's mean and variance at each node."""
        _, variances, factors = quadrature.field
        nuggets = factors * nuggets_at(predictor, quadrature.nodes)
        lasting = np.clip(1 - nuggets / np.maximum(variances, TINY_VARIANCE), 0, 1)
        coefficients = predictor.back_transform.hermite_coefficients(
            quadrature.field[:2], TERMS, threads
        )
        coefficients *= np.cumprod(np.tile(np.sqrt(lasting), (TERMS, 1)), axis=0)
        return cls(predictor, quadrature, np.sqrt(lasting * variances), coefficients, threads)

    @cached_property
    def solver_deviations(self) -> Floats:
        """The deviations as the solver has them, without the local factor."""
        return self.deviations / np.sqrt(self.quadrature.field[2])

    @cached_property
    def _slopes(self) -> Floats:
        """The mean slope of each node's value in the solver's error, kept above 0."""
        deviations = np.maximum(self.solver_deviations, _TINY_DEVIATION)
        return np.maximum(self.coefficients[0], 0) / deviations + _TINY_DEVIATION

    @cached_property
    def slope_weights(self) -> Floats:
        """The nodes' weights times their slopes, scaled to add up to 1 in each area."""
        nodes = self.quadrature.nodes
        return nodes.weights * self._slopes / nodes.sums(self._slopes)[nodes.owners]

    @cached_property
    def mean_coefficients(self) -> Floats:
        """The coefficients' means over each area's nodes, of shape (TERMS, areas)."""
        return self.quadrature.nodes.sums(self.coefficients)

    def reweighted(self, variances: Floats) -> Floats:
        """Small blocks' variances under `slope_weights`, from those under the plain weights."""
        nodes = self.quadrature.nodes
        weighted = np.bincount(nodes.owners, self.slope_weights * self.solver_deviations)
        plain = np.maximum(nodes.sums(self.solver_deviations), _TINY_DEVIATION)
        return variances * (weighted / plain) ** 2

    def first_terms(self, field_variances: Floats) -> Floats:
        """The first term of each area's variance in the data's units."""
        return field_variances * self.quadrature.nodes.sums(self._slopes) ** 2

    def mean_correlations(self, field_variances: Floats) -> Floats:
        """The mean correlation between the errors at each area's nodes."""
        if_all_were_one = np.maximum(self.mean_coefficients[0] ** 2, TINY_VARIANCE)
        return np.clip(self.first_terms(field_variances) / if_all_were_one, 0, 1)

    def later_terms(self, field_variances: Floats) -> tuple[Floats, Floats]:
        """An estimate of what the terms after the first add to each area's variance.

        Returns
        -------
        even, excess
            What they would add if all pairs of nodes had the mean correlation, and what close
            pairs add to that. In a large area, ρ^k covers about 1 / k of the ground that ρ does.
        """
        mean = self.mean_correlations(field_variances)
        even = np.sum((self.mean_coefficients**2 * mean**DEGREES)[1:], axis=0)
        squares = self.quadrature.nodes.sums(self.coefficients**2)
        local = squares / np.maximum(squares[0], TINY_VARIANCE) * self.mean_coefficients[0] ** 2
        excess = local * (mean - mean**DEGREES) * (1 - mean) / DEGREES
        return even, excess.sum(axis=0)

    def variances(self, field_variances: Floats) -> Floats:
        """Each area's variance in the data's units, with the later terms estimated."""
        return self.first_terms(field_variances) + sum(self.later_terms(field_variances))

    def missed_skewness(self, field_variances: Floats) -> Floats:
        """Roughly the skewness that one shared error misses, where few nodes make the spread."""
        nodes = self.quadrature.nodes
        slopes, bends = self.coefficients[:2]
        scale = np.maximum(nodes.sums(slopes**2) ** 1.5, TINY_VARIANCE)
        local = nodes.sums(slopes**2 * bends) / scale
        shared = self.mean_coefficients[1] / np.maximum(self.mean_coefficients[0], TINY_VARIANCE)
        return 3 * np.sqrt(2 * self.mean_correlations(field_variances)) * np.abs(local - shared)

    def equivalent_correlations(self, variances: Floats) -> Floats:
        """The correlation that all pairs of nodes need for these variances in the data's units."""
        low = np.zeros(len(variances))
        high = np.ones(len(variances))
        for _ in range(_BISECTIONS):
            middle = (low + high) / 2
            is_low = np.sum(self.mean_coefficients**2 * middle**DEGREES, axis=0) < variances
            low = np.where(is_low, middle, low)
            high = np.where(is_low, high, middle)
        return high

    def conditional_means(
        self, scores: Floats, deviations: Floats, rows: Integers | slice
    ) -> Floats:
        """The mean value at some nodes, given each standard score of a part of their errors.

        That part has these `deviations`. The result has shape (scores, nodes).
        """
        transform = self.predictor.back_transform
        mean, variance, _ = self.quadrature.field[:, rows]
        rest = np.maximum(variance - deviations**2, 0)
        shares = 1 - rest / np.maximum(variance, TINY_VARIANCE)
        field = mean + transform.errors_at(scores[:, None], shares) * deviations
        return transform.inverse(field, self.threads, rest)
