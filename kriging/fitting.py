"""From a table of measurements to a `Model`."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from .core.threads import count_threads, single_threaded_blas
from .errors import KrigingError
from .geography.locations import Layout, locate
from .geography.observations import observe
from .geography.space import Space
from .io.reading import read_table
from .kernels import Kernel, Matern, Nugget, Power, parse_kernel
from .kernels.description import Domain
from .model import Model
from .neighborhoods import Neighborhood, Neighbors, neighbors_of
from .predictor import Predictor
from .solvers.choice import require_feasible
from .solvers.samples import Samples
from .statistics.estimation import estimate
from .statistics.likelihood import MOST_FOR_EXACT
from .trends import Trend, TrendArgument


def _is(argument: object, word: str) -> bool:
    return isinstance(argument, str) and argument == word


def _kernel_of(kernel: object, fit_noise: bool) -> Kernel:
    if kernel is None or _is(kernel, "auto"):
        return Matern() if fit_noise else Matern() + Nugget()
    if isinstance(kernel, str):
        return parse_kernel(kernel)
    if not isinstance(kernel, Kernel):
        raise KrigingError(
            f"kernel must be 'auto' or a kernel such as Spherical() + Nugget(), not {kernel!r}."
        )
    return kernel


def _check_kernel(kernel: Kernel, trend: Trend) -> None:
    if trend.degree < 0 and any(isinstance(term, Power) for term in kernel.terms):
        raise KrigingError(
            f"Power has no sill, so it cannot go with a known mean, trend={trend.given!r}. "
            "Use trend='constant', or a kernel with a sill."
        )
    if all(term.amplitude == 0 for term in kernel.terms):
        raise KrigingError(f"{kernel!r} has no variance at all. Give a sill greater than 0.")


def _check_sectors(window: Neighbors, space: Space) -> None:
    has_north = space.dims > 1 and "up" not in space.trend_axes
    if isinstance(window, Neighborhood) and window.sectors > 1 and not has_north:
        raise KrigingError(
            f"sectors={window.sectors} needs one north for all samples: two coordinates, and on "
            "the globe a region within 30° of its centre. Use neighbors='auto'."
        )


def fit(
    data: Any,
    value: Any,
    *,
    kernel: Kernel | str = "auto",
    trend: TrendArgument = "auto",
    covariates: Hashable | Sequence[Hashable] = None,
    noise: Any = 0.0,
    transform: str | None = "auto",
    neighbors: str | int | Neighborhood = "auto",
    x: Hashable = None,
    y: Hashable = None,
    z: Hashable = None,
    crs: Any = None,
    missing: float | Sequence[float] | None = None,
    threads: int | None = None,
) -> Model:
    """Fits a kriging model to point measurements.

    Parameters
    ----------
    data, value
        A GeoDataFrame, DataFrame or file's path, with a column's name; or an (n, d) array of
        coordinates, with an array of n values.
    kernel
        Parameters that are given stay fixed, and those left out are estimated by REML.
        "auto" is `Matern() + Nugget()`.
    trend
        "constant" (ordinary kriging, and what "auto" means), "linear" or "quadratic"; or a known
        mean (simple kriging), as a number or a function of an (n, d) array of coordinates.
    covariates
        Columns of numbers or categories, for kriging with external drift.
    noise
        The variance of the measurement error: a number, a column's name, an array, or "fit".
        Unlike a nugget, it is filtered out of the predictions and their variance.
    transform
        None or "auto": the values are kriged as they are.
    neighbors
        "all" is exact kriging. "auto" is too for up to 10,000 samples, and past that kriges the
        residuals from one global trend in blended patches. A number of nearest samples, or a
        `Neighborhood`, is a moving window.
    x, y, z, crs
        The coordinate columns and their CRS, where the data does not say. `z="geometry"` takes
        the points' own Z. `crs="planar"` overrides columns named as longitude and latitude.
    missing
        Codes for a missing value, such as -9999.
    threads
        By default, all the cores.

    Examples
    --------
    >>> import kriging as kg
    >>> model = kg.fit([[0, 0], [10, 0]], [1, 3], kernel=kg.Spherical(sill=1, range=20))
    >>> model.predict([[0, 0], [5, 0]]).round(3)
       prediction  variance
    0         1.0     0.000
    1         2.0     0.391
    """
    count_threads(threads)
    if not (transform is None or _is(transform, "auto")):
        raise KrigingError(f"transform must be None or 'auto', not {transform!r}.")
    window = neighbors_of(neighbors)
    fit_noise = _is(noise, "fit")
    kernel = _kernel_of(kernel, fit_noise)
    locations = locate(read_table(data), Layout(x, y, z), crs, "the samples")
    observed = observe(
        locations, value, 0 if fit_noise or noise is None else noise, covariates, missing
    )
    notes, count = list(observed.notes), len(observed.values)

    with single_threaded_blas():
        space = Space.around(observed.coordinates, locations.crs)
        positions = space.scatter(observed.coordinates, threads).positions
        given = "constant" if _is(trend, "auto") else trend
        mean = Trend.from_samples(
            given, space.trend_axes, positions, space.tolerance, observed.columns
        )
        _check_kernel(kernel, mean)
        drift = [np.broadcast_to(term, count) for term in mean.drift(positions, observed.columns)]
        samples = Samples.arranged(
            Domain.around(positions, space.dims, space.tolerance),
            positions,
            (observed.values - mean.known_mean(observed.coordinates))[None],
            np.reshape(drift, (-1, count)),
            observed.noise,
            tuple(mean.monomials),
        )
        if not fit_noise and all(t.amplitude == 0 for t in kernel.terms if isinstance(t, Nugget)):
            samples = samples.with_repeats_averaged()
            if merged := count - len(samples):
                notes.append(
                    f"Averaged {merged:,} repeat{'s' * (merged > 1)} into the sample at "
                    "the same place, as there is no nugget or noise."
                )
        mean.require_independent(samples.drift)
        require_feasible(window, len(samples))
        _check_sectors(window, space)

        if kernel.free_parameters or fit_noise:
            if copies := np.count_nonzero(samples.copies()):
                notes.append(f"Estimated the kernel without {copies:,} exact duplicates of rows.")
            if len(samples) - copies > MOST_FOR_EXACT:
                notes.append("Estimated the kernel by Vecchia's approximation of the likelihood.")
            kernel, variance = estimate(kernel, samples, fit_noise, threads)
            if fit_noise:
                noise, samples = variance, replace(samples, noise=np.full(count, variance))

    predictor = Predictor(kernel.describe(samples.domain), samples, space, mean, window, threads)
    return Model(
        kernel=kernel,
        noise=noise if isinstance(noise, str) or np.ndim(noise) else float(noise or 0),
        _observed=replace(observed, notes=tuple(notes)),
        _layout=locations.layout,
        _predictor=predictor,
    )


def krige(
    data: Any,
    value: Any,
    *,
    resolution: Any = None,
    bounds: Any = None,
    like: Any = None,
    mask: Any = None,
    to_crs: Any = None,
    chunks: Any = None,
    **options: Any,
) -> xr.Dataset:
    """`fit`, with any of its options, and then `Model.grid`."""
    model = fit(data, value, **options)
    return model.grid(resolution, bounds=bounds, like=like, mask=mask, to_crs=to_crs, chunks=chunks)
