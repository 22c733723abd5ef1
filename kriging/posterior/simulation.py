"""Conditional simulation: a draw from the prior, plus the kriging of its errors at the samples."""

from dataclasses import dataclass, replace
from functools import reduce
from operator import mul

import numpy as np
import xarray as xr
from scipy.special import ndtr

from ..arrays import Booleans, Floats
from ..core.memory import require_memory
from ..core.threads import single_threaded_blas
from ..covariance.description import Domain, split_point_effects, variances_at
from ..geography.cover import Cover
from ..geography.grid import Grid
from ..geography.layers import Layers, filled_cells
from ..kernels import Kernel, Nugget, Shared
from ..kernels.base import Term
from ..kernels.coregion import components
from ..notes import add_note
from ..solvers import limits
from ..solvers.groups import draw_group_errors
from ..solvers.prior_draws import correlated, draw_prior
from ..statistics.transforms import CEILING
from .covariance import Joint
from .predictor import Predictor
from .sites import Sites, sites_in

_DRAWS_AT_ONCE = 96  # that share a pass of the solver
BYTES_PER_DRAW = 32  # at each target: four arrays of that size may be held at one time
# Of each sill. It gives a factor to a matrix of sills that is only semi-definite.
_SILL_JITTER = 1e-8
_TINY_DEVIATION = 1e-150  # keeps a divisor above 0

# The grid of each layer of a map, and which of their cells are targets.
Cells = tuple[list[Grid], Booleans]


def _is_point_effect(term: Term) -> bool:
    """Whether it is shared only at one place on the ground, and so averages out over an area."""
    if isinstance(term, Shared):
        return term.axes is None or 0 in term.axes
    return isinstance(term, Nugget)


def _without_point_effects(kernel: Kernel) -> Kernel:
    terms = (term.with_amplitude(0.0) if _is_point_effect(term) else term for term in kernel.terms)
    return kernel.with_terms(terms)


def _point_effects(kernel: Kernel) -> list[Kernel]:
    products = ([kernel.terms[number] for number in factors] for factors in kernel.products())
    return [reduce(mul, terms) for terms in products if any(map(_is_point_effect, terms))]


def _field_of(predictor: Predictor, sites: Sites, cells: Cells | None, whole: bool) -> Floats:
    """Rows as `Predictor.field_at` gives them: if `whole`, with the variance and the factor.

    Cells take the quicker way of a grid.
    """
    if cells is None:
        return predictor.field_at(sites.coordinates, sites.columns, whole, factor=whole)
    parts = []
    for grid, is_chosen in zip(*cells, strict=True):
        if is_chosen.all():
            maps = predictor.field_on(grid, None, whole, factor=whole)
            parts.append(maps.reshape(len(maps), -1))
        else:
            parts.append(predictor.field_on(grid, is_chosen, whole, factor=whole)[:, is_chosen])
    return np.hstack(parts) if len(parts) > 1 else parts[0]


def _kriged_means(predictor: Predictor, sites: Sites, cells: Cells | None) -> Floats:
    """Of each set of values, with shape (sets, sites)."""
    return _field_of(predictor, sites, cells, whole=False)[:-1]


@dataclass(frozen=True, eq=False)
class ConditionalSimulation:
    """A request for some draws from one model's posterior.

    Attributes
    ----------
    predictor, kernel
        The model, and its fitted kernel.
    known
        The samples' coordinates in their own CRS, of shape (dims, samples).
    count
        The number of draws.
    rng
        The source of the random numbers.
    averaged
        Whether the targets are the quadrature nodes of areas, which no nugget reaches.
    """

    predictor: Predictor
    kernel: Kernel
    known: Floats
    count: int
    rng: np.random.Generator
    averaged: bool = False

    def at(self, sites: Sites, complete: Booleans, cells: Cells | None = None) -> Floats:
        """Draws in the data's units, of shape (count, targets).

        The `sites` are the targets that are `complete`, and the other targets get NaN.
        """
        with single_threaded_blas():
            field = self.field_at(sites, cells)
            values = self.predictor.transform.inverse(field, self.predictor.threads)
        if complete.all():
            return values
        draws = np.full((self.count, len(complete)), np.nan)
        draws[:, complete] = values
        return draws

    def on(self, grid: Grid, layers: Layers, cover: Cover, like: object) -> Floats:
        """Draws of a map, of shape (count, *layers, rows, columns).

        Cells outside the cover get NaN. If `like` is a map, so do the cells that are empty in it.
        """
        shape = self.count, *layers.shape, *grid.shape
        require_memory(
            8 * np.prod(shape, dtype=float),
            "So many draws of this grid",
            "Make fewer, or use larger cells.",
        )
        inside = cover.inside_at(grid, layers.levels())
        if isinstance(like, xr.Dataset | xr.DataArray):
            inside &= filled_cells(like, layers.axes)
        chosen, sites = sites_in(self.predictor, grid, layers.levels(), inside)
        return self.at(sites, chosen.ravel(), (list(layers.grids(grid)), chosen)).reshape(shape)

    def field_at(self, sites: Sites, cells: Cells | None = None) -> Floats:
        """Draws in transformed units, of shape (count, sites). The sites may be a map's `cells`."""
        predictor = self.predictor
        require_memory(
            BYTES_PER_DRAW * self.count * len(sites),
            f"{self.count:,} draws at {len(sites):,} targets",
            "Make fewer at a time, with different seeds.",
        )
        if len(sites) == 0:
            return np.empty((self.count, 0))
        if len(sites) <= limits.MAX_JOINT_DRAW_TARGETS and predictor.solver.is_exact:
            draws = self._from_joint_posterior(sites, cells)
        else:
            draws = self._from_conditioned_prior(sites, cells)
        if predictor.local_variance is not None:
            self._apply_local_variance(draws, sites, cells)
        if not self.averaged:
            self._keep_to_bounds(draws, sites)
        self._note_vast_draws(draws)
        predictor.report_conditioning()
        return draws

    @property
    def _kernel_at_sites(self) -> Kernel:
        return _without_point_effects(self.kernel) if self.averaged else self.kernel

    def _apply_local_variance(self, draws: Floats, sites: Sites, cells: Cells | None) -> None:
        """Gives the draws' errors their local size and their tails, in place."""
        predictor = self.predictor
        mean, variance, factor = _field_of(predictor, sites, cells, whole=True)
        drawn = variance
        if self.averaged:
            positions = predictor.space.scatter(sites.coordinates, predictor.threads).positions
            features = predictor.samples.domain.features_at(sites.coordinates)
            point_effects = split_point_effects(predictor.description)[1]
            drawn = np.maximum(
                variance - factor * variances_at(point_effects, positions, features), 0
            )
        deviation = np.sqrt(drawn) + _TINY_DEVIATION
        share = drawn / (variance + _TINY_DEVIATION)
        for draw in draws:
            scores = (draw - mean) * (np.sqrt(factor) / deviation)
            draw[:] = mean + deviation * predictor.back_transform.errors_at(scores, share)

    def _keep_to_bounds(self, draws: Floats, sites: Sites) -> None:
        """At a dry gauge or a non-detect, moves each draw to the same rank within the bound."""
        if met := self.predictor.at_bounds(sites.coordinates, sites.columns):
            targets, posteriors = met
            mean, variance = _field_of(self.predictor, sites[targets], None, whole=True)[:2]
            scores = (draws[:, targets] - mean) / (np.sqrt(variance) + _TINY_DEVIATION)
            draws[:, targets] = posteriors.quantiles(ndtr(scores))

    def _note_vast_draws(self, draws: Floats) -> None:
        transform = self.predictor.transform
        if transform.is_identity:
            return
        centres = draws.mean(axis=0)
        if transform.clamp(np.stack([centres, np.zeros_like(centres)])):
            add_note(
                f"Some draws pass {CEILING:g} times the largest sample. A map's mean is held back "
                "there, and draws are not."
            )

    def _from_joint_posterior(self, sites: Sites, cells: Cells | None) -> Floats:
        covariance = Joint(self.predictor, self._kernel_at_sites, sites).covariance
        errors = correlated(covariance, self.count, self.rng, self.predictor.threads).T
        return _kriged_means(self.predictor, sites, cells) + errors

    def _from_conditioned_prior(self, sites: Sites, cells: Cells | None) -> Floats:
        predictor = self.predictor
        samples = predictor.samples
        targets = predictor.space.scatter(sites.coordinates, predictor.threads)
        positions = np.hstack([samples.positions, targets.positions])
        coordinates = np.hstack([self.known, sites.coordinates])
        prior = self._prior(self._kernel_at_sites, positions, coordinates)
        at_samples, draws = np.split(prior, [len(samples)], axis=1)
        if self.averaged:
            for effect in _point_effects(self.kernel):
                at_samples += self._prior(effect, samples.positions, self.known)
        noise = np.sqrt(samples.noise) * self.rng.standard_normal(at_samples.shape)
        noise += draw_group_errors(samples, self.count, self.rng)
        errors = samples.values - at_samples - noise
        for start in range(0, self.count, _DRAWS_AT_ONCE):
            rows = slice(start, start + _DRAWS_AT_ONCE)
            draws[rows] += _kriged_means(predictor.of_values(errors[rows]), sites, cells)
        return draws

    def _prior(self, kernel: Kernel, positions: Floats, coordinates: Floats) -> Floats:
        """Draws of shape (count, points), at the samples and then at any further points."""
        samples = self.predictor.samples
        if samples.domain.is_cokriging:
            return self._coregional_prior(kernel, positions, coordinates)
        return self._one_field(kernel, samples.domain, positions, coordinates, len(samples))

    def _one_field(
        self, kernel: Kernel, domain: Domain, positions: Floats, coordinates: Floats, known: int
    ) -> Floats:
        threads = self.predictor.threads
        return draw_prior(
            kernel, domain, positions, coordinates, known, self.count, self.rng, threads
        )

    def _coregional_prior(self, kernel: Kernel, positions: Floats, coordinates: Floats) -> Floats:
        """Mixes independent fields by the Cholesky factor of each structure's matrix of sills.

        The factor is triangular, and the targets are of the first variable. So only the first
        field is drawn at the targets.
        """
        samples = self.predictor.samples
        one_variable = replace(samples.domain, scales=())
        _, site_rows, sample_sites = np.unique(
            samples.site_numbers(), return_index=True, return_inverse=True
        )
        site_count = len(site_rows)
        target_count = positions.shape[1] - len(samples)
        all_rows = np.r_[site_rows, len(samples) + np.arange(target_count)]
        # For each sample and then each target: its variable, and its column in a field.
        variables = np.pad(samples.variables, (0, target_count))
        columns = np.r_[sample_sites, site_count + np.arange(target_count)]

        total = np.zeros((self.count, len(variables)))
        for sills, structure in components(kernel):
            assert sills is not None
            matrix = np.array(sills.structures(samples.domain)[0].table)
            factor = np.linalg.cholesky(matrix + np.diag(_SILL_JITTER * matrix.diagonal() + 1e-200))
            for number, loadings in enumerate(factor.T):
                rows = all_rows if number == 0 else site_rows
                end = len(variables) if number == 0 else len(samples)
                field = self._one_field(
                    structure, one_variable, positions[:, rows], coordinates[:, rows], site_count
                )
                total[:, :end] += loadings[variables[:end]] * field[:, columns[:end]]
        return total
