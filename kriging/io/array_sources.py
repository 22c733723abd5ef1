"""The files that xarray or rioxarray opened an array from."""

import io
import os
import pickle
import re
import sys
from contextlib import suppress
from types import FunctionType

import numpy as np
import xarray as xr

# GDAL's name for one variable of a file, as in netcdf:dem.nc:height or HDF5:"dem.h5"://height.
_SUBDATASET = re.compile(r'\w{2,}:(?:"(?P<quoted>.+)"|(?P<bare>(?:\w:)?[^:]+))(?::.*)?')


def source_of(array: xr.Dataset | xr.DataArray | xr.Variable) -> str | None:
    """The existing file or folder that an array's encoding names as its source, if any."""
    source = array.encoding.get("source")
    if not isinstance(source, str | os.PathLike):
        return None
    source = os.fspath(source)
    subdataset = _SUBDATASET.fullmatch(source)
    if subdataset and not os.path.exists(source):
        source = subdataset["quoted"] or subdataset["bare"]
    if not os.path.exists(source):
        return None
    return source


def sources_of(variable: xr.Variable) -> list[str]:
    """The file that a variable was opened from, or the Zarr stores that it still reads from."""
    source = source_of(variable)
    if source is not None:
        return [source]
    if "preferred_chunks" not in variable.encoding or "zarr" not in sys.modules:
        return []
    finder = _StoreFinder()
    with suppress(pickle.PicklingError, TypeError, AttributeError):
        finder.dump(variable)
    return finder.folders


class _StoreFinder(pickle.Pickler):
    """Collects the folders of the Zarr stores that an object refers to.

    xarray names a store only in the encoding of a whole Dataset, and not in a variable's. Pickling
    is the one public way to visit all that a lazy variable holds. Nothing is read or copied.
    """

    def __init__(self) -> None:
        super().__init__(io.BytesIO())
        self.folders: list[str] = []

    def persistent_id(self, part: object) -> str | None:
        """Notes a store. Any answer but None keeps pickle from looking inside the part."""
        from zarr.storage import LocalStore

        if isinstance(part, LocalStore):
            self.folders.append(str(part.root))
        if isinstance(part, LocalStore | np.ndarray | FunctionType):
            return "passed over"
        return None
