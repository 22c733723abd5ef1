"""The numbers that an array's attributes mark as missing, or as scaled."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from ..arrays import Floats

_FILL_KEYS = "_FillValue", "missing_value", "nodata", "nodatavals"


def _numbers(attrs: Mapping[Any, Any], key: str) -> list[Any]:
    """An attribute's numbers, each in its own precision; none if it is absent or is text."""
    values = np.ravel(attrs.get(key, ()))
    return list(values) if values.dtype.kind in "iuf" else []


def _number(attrs: Mapping[Any, Any], key: str, default: float) -> Any:
    """An attribute's first number, or the default if it has none."""
    return next(iter(_numbers(attrs, key)), default)


@dataclass(frozen=True)
class Packing:
    """How a band's stored numbers become its values: `stored * scale + offset`.

    Stored numbers that are among the `fills`, or outside the `valid` range, mean no data.
    """

    fills: tuple[Any, ...] = ()
    scale: float = 1.0
    offset: float = 0.0
    valid: tuple[float, float] = (-np.inf, np.inf)
    unsigned: bool = False  # classic NetCDF keeps unsigned integers as signed ones

    @classmethod
    def of(cls, array: xr.DataArray | xr.Variable) -> "Packing":
        """What the attributes say that xarray has not applied already."""
        attrs = array.attrs
        fills = [fill for key in _FILL_KEYS for fill in _numbers(attrs, key)]
        return cls(
            tuple(fill for fill in fills if not np.isnan(fill)),
            float(_number(attrs, "scale_factor", 1)),
            float(_number(attrs, "add_offset", 0)),
            _valid_range(array),
            str(attrs.get("_Unsigned")).lower() == "true" and array.dtype.kind == "i",
        )

    def masked(self, stored: Any) -> Floats:
        """The stored numbers as floats, with NaN for no data. It may be the same array."""
        stored = np.asarray(stored)
        numbers = np.asarray(_unsigned(stored) if self.unsigned else stored, dtype=float)
        for fill in self.fills:
            if stored.dtype == np.float32 and abs(float(fill)) <= float(np.finfo("f4").max):
                fill = np.float32(fill)
            numbers = np.where(stored == fill, np.nan, numbers)
        low, high = self.valid
        if np.isfinite(self.valid).any():
            numbers = np.where((numbers < low) | (numbers > high), np.nan, numbers)
        return numbers

    def scaled(self, numbers: Floats) -> Floats:
        """The values that some stored numbers stand for."""
        if self.scale == 1 and self.offset == 0:
            return numbers
        return numbers * self.scale + self.offset


def values_of(layer: xr.DataArray) -> Floats:
    """The values that a layer's numbers stand for, with NaN for no data."""
    packing = Packing.of(layer)
    return packing.scaled(packing.masked(layer.to_numpy()))


def _unsigned(numbers: Any) -> Any:
    return numbers.astype(f"u{numbers.itemsize}") if numbers.dtype.kind == "i" else numbers


def _valid_range(array: xr.DataArray | xr.Variable) -> tuple[float, float]:
    """The least and the greatest valid number, on the scale that the array has now."""
    attrs = array.attrs
    encoding = array.encoding
    if "source" not in encoding:  # after arithmetic, the range no longer describes the values
        return -np.inf, np.inf
    limits = _numbers(attrs, "valid_range")
    if len(limits) != 2:
        limits = [_number(attrs, "valid_min", -np.inf), _number(attrs, "valid_max", np.inf)]
    described = {**encoding, **attrs}
    if str(described.get("_Unsigned")).lower() == "true":
        limits = [_unsigned(np.asarray(limit)) for limit in limits]
    given = [np.asarray(limit) for limit in limits if np.isfinite(limit)]
    packed = np.dtype(encoding.get("dtype", float)).kind in "iu"
    is_scaled = "scale_factor" in described or "add_offset" in described
    if packed and is_scaled and any(limit.dtype.kind == "f" for limit in given):
        return -np.inf, np.inf  # against CF, this range is not in the stored numbers
    low, high = np.array(limits, dtype=np.float32 if array.dtype == np.float32 else float).tolist()
    if packed:  # half a step spares the limits themselves from rounding
        low -= 0.5
        high += 0.5
    scale = float(encoding.get("scale_factor", 1))
    offset = float(encoding.get("add_offset", 0))
    low, high = sorted((low * scale + offset, high * scale + offset))
    return low, high
