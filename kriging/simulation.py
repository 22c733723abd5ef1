"""Draws from the posterior: a prior draw, plus the kriging of its misses at the samples."""

from collections.abc import Callable

import numpy as np

from .arrays import Booleans, Floats
from .core.memory import require_memory
from .geography.grid import Grid
from .joint import Joint, Sites
from .kernels import Kernel
from .predictor import Predictor
from .solvers.exact import ExactSolver
from .statistics.draws import correlated, draw_prior

FEW_TARGETS = 1500
_BATCH = 96  # draws that share a pass of the solver


def _conditioned(
    predictor: Predictor,
    kernel: Kernel,
    known: Floats,
    sites: Sites,
    count: int,
    rng: np.random.Generator,
    krige: Callable[[Predictor], Floats],
) -> Floats:
    """`known` are the samples' coordinates, and `krige` gives a predictor's means at the sites."""
    samples, threads, size = predictor.samples, predictor.threads, len(predictor.samples)
    positions = np.hstack(
        [samples.positions, predictor.space.scatter(sites.coordinates, threads).positions]
    )
    coordinates = np.hstack([known, sites.coordinates])
    prior = draw_prior(kernel, samples.domain, positions, coordinates, size, count, rng, threads)
    noise = np.sqrt(samples.noise) * rng.standard_normal((count, size))
    misses, draws = samples.values - prior[:, :size] - noise, prior[:, size:]
    for start in range(0, count, _BATCH):
        rows = np.s_[start : start + _BATCH]
        draws[rows] += krige(predictor.of_values(misses[rows]))
    return draws


def _restrain(predictor: Predictor, sites: Sites, draws: Floats) -> None:
    """Where predictions are held back, gives the draws the same mean and variance."""
    before = predictor.field_at(sites.coordinates, sites.columns)
    if predictor.restrain(after := before.copy()):
        draws -= before[0]
        draws *= np.sqrt(
            np.divide(after[1], before[1], out=np.ones(len(sites)), where=before[1] > 0)
        )
        draws += after[0]


def simulate(
    predictor: Predictor,
    kernel: Kernel,
    known: Floats,
    sites: Sites,
    count: int,
    rng: np.random.Generator,
    cells: tuple[Grid, Booleans] | None = None,
) -> Floats:
    """Draws (count, sites) in the data's units. The sites may be the chosen `cells` of a grid."""

    def krige(by: Predictor) -> Floats:
        if cells is None:
            return by.field_at(sites.coordinates, sites.columns, variance=False)[:-1]
        grid, chosen = cells
        means = by.field_on(grid, None if chosen.all() else chosen, variance=False)[:-1]
        return means.reshape(len(means), -1) if chosen.all() else means[:, chosen]

    what = f"{count:,} draws at {len(sites):,} targets"
    require_memory(32 * count * len(sites), what, "Make fewer at a time, with different seeds.")
    if len(sites) == 0:
        return np.empty((count, 0))
    if len(sites) <= FEW_TARGETS and isinstance(predictor.solver, ExactSolver):
        covariance = Joint(predictor, kernel, sites).covariance()
        draws = krige(predictor) + correlated(covariance, count, rng, predictor.threads).T
    else:
        draws = _conditioned(predictor, kernel, known, sites, count, rng, krige)
    if predictor.transform.text:
        _restrain(predictor, sites, draws)
    return predictor.transform.inverse(draws, predictor.threads)
