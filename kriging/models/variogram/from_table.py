"""The empirical variogram of a table of measurements."""

from __future__ import annotations  # so that help() shows the types by their short names

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from os import PathLike

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pyproj import CRS

from ...arrays import Booleans, Floats
from ...core.threads import count_threads, single_threaded_blas
from ...geography.space import distances_of
from ...inputs.samples import InputData, read_samples
from ...io.reading import read_table
from ...selection.search import settle_transform
from ...statistics.transforms import Transform, TransformSpec, transform_spec_of
from ...statistics.trends import TrendArgument
from ...tables.locations import Layout
from ...tables.read_options import ReadOptions
from .binning import DEFAULT_MAX_PAIRS, DEFAULT_TOLERANCE, variogram_of
from .result import Variogram


def variogram(
    data: pd.DataFrame | str | PathLike[str] | ArrayLike,
    value: Hashable | ArrayLike,
    *,
    cross: Hashable = None,
    cutoff: float | None = None,
    width: float | None = None,
    azimuths: ArrayLike | None = None,
    dips: ArrayLike | None = None,
    tolerance: float = DEFAULT_TOLERANCE,
    estimator: str = "matheron",
    trend: TrendArgument = "constant",
    covariates: Hashable | Sequence[object] | Mapping[str, object] = None,
    transform: str | None = None,
    max_pairs: float | None = DEFAULT_MAX_PAIRS,
    seed: int = 0,
    distances: str = "grid",
    x: Hashable = None,
    y: Hashable = None,
    z: Hashable = None,
    time: Hashable = None,
    crs: CRS | str | int | None = None,
    missing: float | str | Sequence[float | str] | None = None,
    censored: str | None = "model",
    layer: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    threads: int | None = None,
) -> Variogram:
    """Computes the empirical variogram: how the difference between samples grows with distance.

    The pairs of samples are put into bins by their distance. For a bin of N pairs (i, j),
    Matheron's estimator of the semivariance is::

        gamma = Σ (z_i − z_j)² / (2 N)

    Parameters
    ----------
    data : DataFrame, GeoDataFrame, path or array of shape (n, d)
        The samples, as for `fit`.
    value : column name or array of shape (n,)
        The measurements.
    cross : column name, optional
        A second variable, for the cross-variogram from the rows that have both.
    cutoff : float, optional
        The longest distance. By default it is a third of the diagonal of the samples' bounding
        box. On longitude and latitude it is in metres.
    width : float, optional
        The width of a bin, in the same unit. By default there are 15 bins.
    azimuths : float or sequence of float, optional
        Directions, in degrees clockwise from north. By default all directions count together.
    dips : float or sequence of float, optional
        In 3-D, the directions' angles above the horizontal, in degrees.
    tolerance : float
        Each direction takes the pairs that lie within so many degrees of it.
    estimator : {"matheron", "cressie"}
        "cressie" is the estimator of Cressie and Hawkins (1980), which resists outliers.
    trend, covariates
        As for `fit`. The variogram is that of the residuals from these, by ordinary least squares.
    transform : str, optional
        As for `fit`, such as "log". The variogram is that of the transformed values.
    max_pairs : float or None
        With more pairs than this within the cutoff, a random share of them is used, and the
        result's `notes` say so. None takes all pairs.
    seed : int
        Decides which pairs those are.
    distances : str
        How distances are measured, as for `fit`.
    x, y, z : column name, optional
        The coordinates, if they do not have the usual names.
    time : column name, optional
        The samples' times. Only samples of the same time are paired.
    crs : pyproj.CRS, str or int, optional
        The CRS of the coordinates, if the data do not state it.
    missing, censored, layer, decimal, encoding
        How the table is read, as for `fit`.
    threads : int, optional
        The most threads to use. By default there is one for each processor.

    Returns
    -------
    Variogram
        Its `table` has the bins. It can be plotted, and a kernel can be fitted to it.

    References
    ----------
    Cressie, N. and Hawkins, D. M. (1980). Robust estimation of the variogram: I. Mathematical
    Geology 12, 115-125.

    Examples
    --------
    >>> import kriging as kg
    >>> kg.variogram([0, 1, 2, 3], [0, 1, 3, 6], cutoff=2, width=1).table.round(2)
       pairs  distance  gamma
    0      3       1.0   2.33
    1      2       2.0   8.50
    """
    count_threads(threads)
    transform_spec = transform_spec_of(transform)
    read_options = ReadOptions.of(missing, censored, decimal, layer, encoding)
    table = read_table(data, read_options, value)
    names = [value] if cross is None else [value, cross]
    with single_threaded_blas():
        variables = [
            read_samples(
                table,
                name,
                Layout(x, y, z, time),
                crs=crs,
                noise=0,
                covariates=covariates,
                read_options=read_options,
                threads=threads,
                distances=distances_of(distances),
            )
            for name in names
        ]
        has_all = np.logical_and.reduce([variable.observed.kept for variable in variables])
        prepared = [
            _residuals(variable, has_all, trend, transform_spec, threads) for variable in variables
        ]
    positions, residuals, transforms = zip(*prepared, strict=True)

    notes = list(dict.fromkeys(note for variable in variables for note in variable.observed.notes))
    if not transforms[0].is_identity:
        notes.append(f"The values are transformed by {transforms[0].text!r}.")
    result = variogram_of(
        variables[0],
        positions[0],
        np.array(residuals),
        notes,
        threads,
        cutoff=cutoff,
        width=width,
        azimuths=azimuths,
        dips=dips,
        tolerance=tolerance,
        estimator=estimator,
        max_pairs=max_pairs,
        seed=seed,
    )
    if cross is None:
        return result
    return replace(result, cross=variables[1].observed.name)


def _residuals(
    variable: InputData,
    is_used: Booleans,
    trend_argument: TrendArgument,
    transform_spec: TransformSpec,
    threads: int | None,
) -> tuple[Floats, Floats, Transform]:
    """The positions and residuals of the table's used rows, in its order, and their transform."""
    training = variable.training
    trend = training.trend(trend_argument)
    transform_spec.require_fit_for(training.raw.values, variable.observed.name)
    transform = settle_transform(training, trend, transform_spec, threads)
    samples = training.prepare(trend, transform)
    trend.require_independent(samples.drift)
    rows = np.argsort(samples.rows)[is_used[variable.observed.kept]]
    return samples.positions[:, rows], samples.residuals()[0, rows], transform
