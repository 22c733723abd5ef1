"""Draws from the posterior: a prior draw, plus the kriging of its misses at the samples."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce
from operator import mul
from typing import Any

import numpy as np
import xarray as xr

from ..arrays import Booleans, Floats
from ..core.memory import require_memory
from ..core.threads import single_threaded_blas
from ..geography.cover import Cover
from ..geography.grid import Grid
from ..geography.layers import Layers, filled_cells
from ..kernels import Kernel, Nugget, Shared
from ..kernels.base import Term
from ..kernels.coregion import components
from ..notes import add_note
from ..solvers.exact import ExactSolver
from ..solvers.prior_draws import correlated, draw_prior
from ..solvers.samples import Samples
from ..statistics.transforms import CEILING
from .covariance import Joint
from .predictor import Predictor
from .sites import Sites, sites_in

FEW_TARGETS = 1500
_BATCH = 96  # draws that share a pass of the solver


def _prior(
    kernel: Kernel, samples: Samples, positions: Floats, coordinates: Floats, *rest: Any
) -> Floats:
    """At the samples, and then at the further positions."""
    return draw_prior(kernel, samples.domain, positions, coordinates, len(samples), *rest)


def _coregional_prior(
    kernel: Kernel, samples: Samples, positions: Floats, coordinates: Floats, *rest: Any
) -> Floats:
    """The same, as a mixture of independent fields by each structure's factor of its sills. The
    factor is triangular, so the targets need only the first field.
    """
    size, domain = len(samples), replace(samples.domain, scales=())
    _, firsts, owners = np.unique(samples.site_numbers(), return_index=True, return_inverse=True)
    rows = np.r_[firsts, size : positions.shape[1]]
    variables = np.pad(samples.variables, (0, len(rows) - len(firsts)))
    owners, total = np.r_[owners, len(firsts) : len(rows)], np.zeros((rest[0], len(variables)))
    for sills, structure in components(kernel):
        assert sills is not None
        table = np.array(sills.structures(samples.domain)[0].table)
        factor = np.linalg.cholesky(table + np.diag(1e-8 * table.diagonal() + 1e-200))
        for number, column in enumerate(factor.T):
            where, end = (firsts, size) if number else (rows, None)
            places = positions[:, where], coordinates[:, where]
            field = draw_prior(structure, domain, *places, len(firsts), *rest)
            total[:, :end] += column[variables[:end]] * field[:, owners[:end]]
    return total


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


@dataclass(frozen=True, eq=False)
class Drawing:
    predictor: Predictor
    kernel: Kernel
    known: Floats  # the samples' coordinates
    count: int
    rng: np.random.Generator
    averaged: bool = False  # the sites are nodes of areas, which no nugget reaches

    def at(
        self, sites: Sites, complete: Booleans, cells: tuple[list[Grid], Booleans] | None = None
    ) -> Floats:
        """With NaN for the targets that are not `complete`."""
        with single_threaded_blas():
            field = self.field_at(sites, cells)
            found = self.predictor.transform.inverse(field, self.predictor.threads)
        if complete.all():
            return found
        draws = np.full((self.count, len(complete)), np.nan)
        draws[:, complete] = found
        return draws

    def on(self, grid: Grid, layers: Layers, cover: Cover, like: Any) -> Floats:
        """The cells that are empty in a map to be `like` stay so."""
        shape, remedy = (self.count, *layers.shape, *grid.shape), "Make fewer, or use larger cells."
        require_memory(8 * np.prod(shape, dtype=float), "So many draws of this grid", remedy)
        inside = cover.inside_at(grid, layers.levels())
        if isinstance(like, xr.Dataset | xr.DataArray):
            inside &= filled_cells(like, layers.axes)
        chosen, sites = sites_in(self.predictor, grid, layers.levels(), inside)
        return self.at(sites, chosen.ravel(), (list(layers.grids(grid)), chosen)).reshape(shape)

    @property
    def _kernel_at_sites(self) -> Kernel:
        return _without_point_effects(self.kernel) if self.averaged else self.kernel

    def field_at(self, sites: Sites, cells: tuple[list[Grid], Booleans] | None = None) -> Floats:
        """Draws (count, sites) in transformed units. The sites may be chosen `cells` of grids."""
        predictor, count = self.predictor, self.count

        def krige(by: Predictor) -> Floats:
            if cells is None:
                return by.field_at(sites.coordinates, sites.columns, variance=False)[:-1]
            grids, chosen = cells
            means = []
            for grid, layer in zip(grids, chosen, strict=True):
                whole = layer.all()
                maps = by.field_on(grid, None if whole else layer, variance=False)[:-1]
                means.append(maps.reshape(len(maps), -1) if whole else maps[:, layer])
            return np.hstack(means) if len(means) > 1 else means[0]

        what = f"{count:,} draws at {len(sites):,} targets"
        require_memory(32 * count * len(sites), what, "Make fewer at a time, with different seeds.")
        if len(sites) == 0:
            return np.empty((count, 0))
        if len(sites) <= FEW_TARGETS and isinstance(predictor.solver, ExactSolver):
            covariance = Joint(predictor, self._kernel_at_sites, sites).covariance
            draws = krige(predictor) + correlated(covariance, count, self.rng, predictor.threads).T
        else:
            draws = self._conditioned(sites, krige)
        centres = draws.mean(axis=0) if predictor.transform.text else np.zeros(0)
        if predictor.transform.hold_back(np.stack([centres, np.zeros_like(centres)])):
            add_note(
                f"Some draws pass {CEILING:g} times the largest sample. A map's mean is held back "
                "there, and draws are not."
            )
        predictor.warn_if_unreliable()
        return draws

    def _conditioned(self, sites: Sites, krige: Callable[[Predictor], Floats]) -> Floats:
        """`krige` gives a predictor's means at the sites."""
        predictor, count, rng = self.predictor, self.count, self.rng
        samples, threads, size = predictor.samples, predictor.threads, len(predictor.samples)
        draw = _coregional_prior if samples.domain.scales else _prior
        positions = np.hstack(
            [samples.positions, predictor.space.scatter(sites.coordinates, threads).positions]
        )
        coordinates = np.hstack([self.known, sites.coordinates])
        prior = draw(self._kernel_at_sites, samples, positions, coordinates, count, rng, threads)
        for effect in _point_effects(self.kernel) if self.averaged else ():
            prior[:, :size] += draw(
                effect, samples, samples.positions, self.known, count, rng, threads
            )
        noise = np.sqrt(samples.noise) * rng.standard_normal((count, size))
        misses, draws = samples.values - prior[:, :size] - noise, prior[:, size:]
        for start in range(0, count, _BATCH):
            rows = np.s_[start : start + _BATCH]
            draws[rows] += krige(predictor.of_values(misses[rows]))
        return draws
