"""`krige`: from points to a map in one call."""

from __future__ import annotations  # so that help() shows the types by their short names

from collections.abc import Hashable
from typing import Any

import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from ..inputs.arguments import Chunks, CRSLike, GridLike, Mask, Numbers, Places, Values
from .fit import fit
from .interpolator import Interpolator
from .series.fit import fit_each, table_of_samples
from .series.model import require_free_dimension


def _names_several_columns(value: object, table: object) -> bool:
    if not (isinstance(value, list) and isinstance(table, pd.DataFrame)):
        return False
    return all(isinstance(name, str) for name in value)


def krige(
    data: Places,
    value: Values | list[str],
    *,
    by: Hashable = None,
    resolution: Numbers | None = None,
    bounds: Numbers | None = None,
    like: GridLike | None = None,
    mask: Mask | None = None,
    max_distance: float | None = None,
    to_crs: CRSLike | None = None,
    levels: Numbers | None = None,
    times: ArrayLike | None = None,
    block: Numbers | None = None,
    quantiles: Numbers | None = None,
    exceeds: Numbers | None = None,
    local_factor: bool = False,
    chunks: Chunks | None = None,
    **options: Any,
) -> xr.Dataset:
    """Fits a model and maps it: `fit`, or `fit_each`, and then `Model.grid`.

    Parameters
    ----------
    data : GeoDataFrame, DataFrame, path or array of shape (n, d)
        The samples, their file, or their coordinates.
    value : str, list of str or array of shape (n,)
        The column to interpolate, or the values themselves. A list of columns gives a map of each,
        along the dimension `variable`.
    by : str, optional
        A column, such as the date. There is then a map for each of its entries, along a dimension
        of that name.
    resolution, bounds, like, mask, max_distance, to_crs, block, quantiles, exceeds, chunks
        As in `Model.grid`.
    local_factor : bool
        Adds a map of the local factor on the standard deviation, as in `Model.grid`.
    levels, times
        The `z` and the `time` of `Model.grid`. Here those two names are columns, as in `fit`.
    **options
        Those of `fit`.

    Returns
    -------
    xarray.Dataset
        The `prediction` and its `variance`. Of several maps, one that cannot be fitted or mapped is
        NaN, with a `KrigingWarning` and with its reason in the coordinate `notes`.

    Examples
    --------
    >>> import kriging as kg
    >>> surface = kg.krige(kg.datasets.meuse(), "zinc", resolution=40)
    >>> surface.prediction.shape
    (99, 70)
    """
    table = table_of_samples(data, value, options)
    model: Interpolator[Any]
    if by is not None or _names_several_columns(value, table):
        require_free_dimension(by, options.get("time") is not None)
        model = fit_each(table, value, by=by, **options)  # type: ignore[arg-type]
    else:
        model = fit(table, value, **options)
    return model.grid(
        resolution,
        bounds=bounds,
        like=like,
        mask=mask,
        max_distance=max_distance,
        to_crs=to_crs,
        z=levels,
        time=times,
        block=block,
        quantiles=quantiles,
        exceeds=exceeds,
        local_factor=local_factor,
        chunks=chunks,
    )
