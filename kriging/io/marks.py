"""Private values that a grid's variables carry, such as its input files and its notes.

They are kept in each variable's encoding, so they survive picking one variable, slicing and
reprojecting, and through the coordinates arithmetic too. They hang on the entry "source", because
xarray's writers pass over that one, and refuse an encoding with any name that they do not know.
"""

from collections.abc import Mapping

import xarray as xr


class _Source(str):
    """The text of a variable's "source", which is empty unless xarray has set one."""

    marks: Mapping[str, object]


def variables_of(grid: xr.Dataset | xr.DataArray) -> list[xr.Variable]:
    """A grid's variables and its coordinates."""
    if isinstance(grid, xr.Dataset):
        return list(grid.variables.values())
    return [grid.variable, *grid.coords.variables.values()]


def set_mark(grid: xr.Dataset | xr.DataArray, name: str, value: object) -> None:
    """Marks each of a grid's variables and coordinates, in place."""
    for variable in variables_of(grid):
        before = variable.encoding.get("source", "")
        source = _Source(before)
        source.marks = {**getattr(before, "marks", {}), name: value}
        variable.encoding["source"] = source


def marks_of(grid: xr.Dataset | xr.DataArray, name: str) -> list[object]:
    """The marks of that name, from each variable and coordinate that has one."""
    sources = [variable.encoding.get("source") for variable in variables_of(grid)]
    marks = [source.marks for source in sources if isinstance(source, _Source)]
    return [entries[name] for entries in marks if name in entries]
