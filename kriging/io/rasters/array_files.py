"""NetCDF files and Zarr stores, of which xarray gives both the grid and the cells."""

import mmap
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from ...errors import KrigingError, captured_warnings, listing, suggestion
from ...geography.cf import axis_names, with_mapping_as_coordinate
from ..paths import is_zarr

_CLASSIC = b"CDF\x01", b"CDF\x02", b"CDF\x05"
_HDF5 = b"\x89HDF"
_OTHER_HDF5_SUFFIXES = ".h5", ".hdf5", ".he5", ".bag", ".kea"  # these are left to GDAL

# The NetCDF library reads a header in pieces of a few kilobytes, and so past a small file's end.
_READ_AHEAD = 1 << 20
_SMALL_FILE_BYTES = 4 * _READ_AHEAD  # a judgement: a larger file has room for any header


def _signature(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(4)
    except OSError:
        return b""


def is_array_file(path: Path) -> bool:
    """Whether a path is a Zarr store or, whatever its suffix, a NetCDF file."""
    if path.is_dir():
        return is_zarr(path)
    signature = _signature(path)
    if signature == _HDF5:
        return path.suffix.lower() not in _OTHER_HDF5_SUFFIXES
    return signature in _CLASSIC


def _last_values(content: Any) -> list[bytes]:
    import netCDF4

    with netCDF4.Dataset("content", memory=content) as file:
        file.set_auto_maskandscale(False)
        file.set_auto_chartostring(False)
        variables = [variable for variable in file.variables.values() if variable.size]
        return [np.asarray(variable[(-1,) * variable.ndim]).tobytes() for variable in variables]


def require_whole(path: Path) -> None:
    """Refuses a classic NetCDF file that is cut short, whose lost cells would be read as zeros.

    The library does report the end of a file that it reads from memory. A small file is padded in
    two ways instead, which differ only to a variable that reaches into the padding.
    """
    if _signature(path) not in _CLASSIC:
        return
    try:
        if path.stat().st_size > _SMALL_FILE_BYTES:
            with path.open("rb") as file:
                _last_values(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
            return
        content = path.read_bytes()
        zeros, ones = (
            _last_values(content.ljust(len(content) + _READ_AHEAD, pad)) for pad in (b"\0", b"\1")
        )
        if zeros == ones:
            return
    except (OSError, RuntimeError):
        pass
    raise cut_short_error(path)


def cut_short_error(path: Path) -> KrigingError:
    """The error for a raster file of any format that lacks its end."""
    return KrigingError(f"The raster {str(path)!r} is cut short. Copy or download it again.")


def open_arrays(path: Path, variable: str | None) -> tuple[xr.Dataset, str | None]:
    """Opens a file lazily, with its numbers as they are stored, and finds the named variable.

    A name such as "group/variable" opens that group. The caller closes the dataset.
    """
    group, _, name = (variable or "").rpartition("/")
    # Times play no part in a raster, and many files have some that cannot be decoded.
    options: dict[str, Any] = {
        "decode_times": False,
        "decode_timedelta": False,
        "mask_and_scale": False,
        "cache": False,
        "group": group.strip("/") or None,
    }
    require_whole(path)
    try:
        with captured_warnings():
            if path.is_dir():
                from zarr.storage import LocalStore

                store: Any = LocalStore(path, read_only=True)
                dataset = xr.open_dataset(store, engine="zarr", consolidated=False, **options)
            else:
                dataset = xr.open_dataset(path, engine="netcdf4", **options)
    except (OSError, ValueError, KeyError, RuntimeError) as error:
        raise KrigingError(f"Cannot read the raster {str(path)!r}: {error}") from None
    if name and name not in dataset.data_vars:
        dataset.close()
        raise KrigingError(
            f"The raster {str(path)!r} has no variable {name!r}, only "
            f"{listing(dataset.data_vars)}.{suggestion(name, dataset.data_vars)}"
        )
    return dataset, name or None


def layers_of(dataset: xr.Dataset, name: str | None) -> xr.Dataset:
    """The named variable, or else all that are on y and x, together with the grid mappings."""
    dataset = with_mapping_as_coordinate(dataset)
    if name:
        layers = dataset.drop_vars([key for key in dataset.data_vars if key != name])
        unused = [dim for dim in layers.dims if dim not in dataset[name].dims]
        layers = layers.drop_dims([dim for dim in unused if layers.sizes[dim] > 1])
    else:
        axes = set(axis_names(dataset))
        others = [key for key, array in dataset.items() if not axes <= set(array.dims)]
        layers = dataset.drop_vars(others)
    # The axes may be packed, as the cells may.
    axes_only = xr.decode_cf(
        xr.Dataset(coords={dim: layers.variables[dim] for dim in axis_names(layers)})
    )
    return layers.assign_coords(axes_only.coords)
