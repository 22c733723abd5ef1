"""Writes a grid or a table in the format that the path's suffix names."""

from itertools import product
from pathlib import Path

import xarray as xr

from ..errors import KrigingError
from ..geography.dataset import axis_names
from .drafts import replacing

RASTER_SUFFIXES = ".tif", ".tiff", ".nc", ".zarr", ".asc"
MOST_BANDS = 20_000


def _label(value: object) -> str:
    return str(value).removesuffix(" 00:00:00")


def as_bands(surface: xr.Dataset) -> xr.Dataset:
    """A variable on (y, x) for each level, time or draw of each one."""
    ground, bands = axis_names(surface), dict[str, xr.Variable]()
    if all(set(layer.dims) <= set(ground) for layer in surface.values()):
        return surface
    for name, layer in surface.items():
        dims = [dim for dim in layer.dims if dim not in ground]
        if (
            len(bands)
            + layer.size / max(layer.sizes.get(ground[0], 1) * layer.sizes.get(ground[1], 1), 1)
            > MOST_BANDS
        ):
            raise KrigingError(f"That makes more than {MOST_BANDS:,} bands. Write NetCDF (.nc).")
        for picks in product(*(enumerate(layer.get_index(dim)) for dim in dims)):
            words = [f"{dim}_{_label(own)}" for dim, (_, own) in zip(dims, picks, strict=True)]
            title = " ".join([str(name)] * (name != "simulation") + words)
            title += f" ({len(bands) + 1})" * (title in bands)
            bands[title] = layer.variable.isel(
                {dim: k for dim, (k, _) in zip(dims, picks, strict=True)}
            )
    coords = {name: own for name, own in surface.coords.items() if set(own.dims) <= set(ground)}
    texts = {
        f"{name} {_label(label)}": text
        for name in ("model", "notes")
        if name in surface.coords and surface[name].ndim == 1
        for label, text in surface[name].to_series().items()
        if text
    }
    return xr.Dataset(bands, coords, surface.attrs | texts)


def write_grid(surface: xr.Dataset, output: Path) -> None:
    suffix = output.suffix.lower()
    with replacing(output) as draft:
        if suffix == ".nc":
            from .netcdf import write_netcdf

            write_netcdf(surface, draft)
        elif suffix == ".zarr":
            from .zarr_store import write_zarr

            write_zarr(surface, draft)
        else:
            from .geotiff import write_ascii, write_geotiff

            (write_ascii if suffix == ".asc" else write_geotiff)(as_bands(surface), draft)
