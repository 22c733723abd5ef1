"""Which maps of a grid a picture shows, and under what titles."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from math import ceil, prod

import numpy as np
import xarray as xr

from ..errors import KrigingError
from ..geography.cf import axis_names, with_mapping_as_coordinate

MOST_PIXELS = 1500  # on a side; a larger map is thinned, as no page shows more
MOST_PANELS = 12  # a judgement of what can be read on one page


@dataclass(frozen=True)
class Panel:
    """One map on (y, x), and whether it is the standard deviation of the panel before."""

    layer: xr.DataArray
    title: str
    is_deviation: bool = False


def panels_of(surface: xr.Dataset | xr.DataArray, most_maps: int = 1) -> list[Panel]:
    """The prediction and its deviation, or else each variable, for the first maps of a stack."""
    if isinstance(surface, xr.DataArray):
        surface = surface.to_dataset(name=surface.name or "value")
    surface = with_mapping_as_coordinate(surface)
    is_paired = {"prediction", "variance"} <= set(surface)
    if is_paired:
        surface = surface[["prediction", "variance"]]
    else:
        surface = surface[[name for name in surface if surface[name].ndim > 1]]
    if not surface.data_vars:
        raise KrigingError("There is no map to plot: no variable is on y and x.")

    title = "Prediction"
    if surface.attrs.get("value") and "variable" not in surface.dims:
        title += f" of {surface.attrs['value']}"
    panels = []
    for level, subtitle in _levels_of(surface, most_maps):
        if is_paired:
            deviation = level["variance"] ** 0.5
            panels.append(Panel(level["prediction"], title + subtitle))
            panels.append(Panel(deviation, f"Standard deviation{subtitle}", is_deviation=True))
        else:
            panels += [Panel(layer, f"{name}{subtitle}") for name, layer in level.items()]
    if len(panels) > MOST_PANELS:
        del panels[MOST_PANELS - 1 : -1]  # the last, such as the likeliest class, sums up the rest
    return panels


def _levels_of(surface: xr.Dataset, most: int) -> Iterator[tuple[xr.Dataset, str]]:
    """The first maps of a stack, thinned and computed, each with a line that says which it is."""
    x, y = axis_names(surface)
    outer = {dim: size for dim, size in surface.sizes.items() if dim not in (x, y)}
    count = prod(outer.values())
    step = ceil(max(surface.sizes[x], surface.sizes[y]) / MOST_PIXELS)
    surface = surface.isel(dict.fromkeys((x, y), slice(None, None, step)))
    for number, indices in enumerate(islice(np.ndindex(*outer.values()), most), 1):
        level = dict(zip(outer, indices, strict=True))
        labels = [
            f"{dim} {surface.get_index(dim)[index]}".removesuffix(" 00:00:00")
            for dim, index in level.items()
        ]
        subtitle = ""
        if labels:
            subtitle = "\n" + ", ".join(labels)
        if count > most:
            subtitle += f" ({number} of {count:,})"
        yield surface.isel(level).transpose(y, x).compute(), subtitle
