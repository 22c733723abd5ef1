"""Settles on a whole table what its parts must not each guess from their few rows.

The members of a series are fitted one by one. Alone, a date whose entries are all like 1,234 cannot
tell its decimal mark, and one date could be taken as degrees while another is taken as planar.
"""

from collections.abc import Hashable, Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import shapely
from pyproj import CRS

from ..errors import KrigingError
from .censoring import ABOVE, BELOW, MEASURED, split_limit_signs
from .columns import column, coordinates_in, names_for
from .coordinate_names import find_coordinate_columns
from .dates import as_dates
from .degrees import (
    crs_of_bare_points,
    crs_of_columns,
    notes_on_planar,
    require_plain_order,
    slips_among,
)
from .geometries import has_geometry, with_shapes, without_undefined_crs
from .locations import Layout
from .missing_codes import codes_in_coordinate
from .notation import have_two_readings, written_plainly
from .numeric_columns import ParsedColumn
from .provenance import KEY, provenance_of
from .read_options import ReadOptions

_SIGNS = {BELOW: "<", MEASURED: "", ABOVE: ">"}


class SettledTable(NamedTuple):
    """What to give the fit of each member.

    Attributes
    ----------
    table
        The table to take the member's rows from. Its numbers and times each have one reading, and
        it carries the notes on what was settled, which reach each member's notes.
    layout
        The columns of the coordinates, with x and y named unless the geometry holds them.
    crs
        The `crs` argument: the user's, a CRS, "planar", or None if the geometry has a CRS.
    """

    table: pd.DataFrame
    layout: Layout
    crs: Any


def _text_column(table: pd.DataFrame, name: Any) -> pd.Series | None:
    """The column of that name, if there is just one, and it holds text."""
    try:
        cells = column(table, name, "a column")
    except KrigingError:
        return None  # the fit says what is wrong
    if cells.dtype.kind != "O" or cells.dtype.name in ("category", "geometry"):
        return None
    return cells


def _with_one_reading(
    cells: pd.Series, table: pd.DataFrame, read_options: ReadOptions
) -> pd.Series:
    """The column with entries such as 1,234 written as the whole column shows them to be meant."""
    parsed = ParsedColumn.of(cells, table, read_options)
    numerals, sides = split_limit_signs(parsed.text)
    rows = have_two_readings(numerals) & ~parsed.ambiguous
    if not rows.any():
        return cells
    numbers = np.where(parsed.censored, parsed.censoring.limits, parsed.values)
    entries = cells.to_numpy(object, copy=True)
    entries[rows] = [
        _SIGNS[side] + written_plainly(number)
        for side, number in zip(sides[rows].tolist(), numbers[rows], strict=True)
    ]
    return pd.Series(entries, cells.index, object)


def _with_plain_entries(
    table: pd.DataFrame, names: Iterable[Any], time: Hashable, read_options: ReadOptions
) -> pd.DataFrame:
    plain = table.copy(deep=False)
    for name in names:
        if name is not None and (cells := _text_column(table, name)) is not None:
            plain[cells.name] = _with_one_reading(cells, table, read_options)
    if time is not None and (cells := _text_column(table, time)) is not None:
        dates = as_dates(cells, f"the column {time!r}")
        if dates is not None and dates.count() == cells.count():
            plain[cells.name] = dates
    return plain


def _crs_of_whole_columns(
    table: pd.DataFrame, layout: Layout, crs: Any, were_named: bool, read_options: ReadOptions
) -> tuple[CRS | None, list[str]]:
    """Judges by the sound rows. A row that is not sound is a matter for its member alone."""
    x, x_is_angular = coordinates_in(table, layout.x, "x", read_options, strict=False)
    y, y_is_angular = coordinates_in(table, layout.y, "y", read_options, strict=False)
    is_sound = np.isfinite(x) & np.isfinite(y)
    if not read_options.keep_all_numbers:
        is_sound &= ~(codes_in_coordinate(x)[0] | codes_in_coordinate(y)[0])
    places = np.stack([x, y]).compress(is_sound, axis=1)
    x_name = names_for(table, layout.x)[0]
    y_name = names_for(table, layout.y)[0]
    places = places.compress(~slips_among(x_name, y_name, places), axis=1)

    angular = x_is_angular or y_is_angular
    columns_crs, notes = crs_of_columns(x_name, y_name, places, angular, crs)
    if not were_named:
        require_plain_order(table, x_name, y_name, places)
    if crs is None and columns_crs is None:
        notes += notes_on_planar(layout.x, layout.y, places)
    return columns_crs, notes


def _crs_of_whole_geometry(
    table: pd.DataFrame, read_options: ReadOptions
) -> tuple[CRS | None, list[str]]:
    shapes = np.asarray(table.geometry.array)
    is_point = shapely.get_num_coordinates(shapes) == 1
    coordinates = np.full((2, len(table)), np.nan)
    coordinates[:, is_point] = shapely.get_coordinates(shapes[is_point]).T
    return crs_of_bare_points(table, coordinates, read_options)


def settled_options(
    table: pd.DataFrame,
    value_columns: Iterable[Any],
    layout: Layout,
    crs: Any,
    read_options: ReadOptions,
) -> SettledTable:
    """Settles a table's decimal marks, coordinate columns and CRS, for all of its members.

    A doubt about the whole table, such as swapped coordinates, raises a `KrigingError`. A fault in
    a few rows does not: it is left for the fit of the member that has them.

    Parameters
    ----------
    table
        All the members' rows. It is not changed.
    value_columns
        The columns of numbers other than the coordinates: the values, and any noise, covariates
        and secondary variables. Whatever names no column is passed over.
    layout, crs, read_options
        What the user gave. Each member's fit takes the same `read_options`.

    Returns
    -------
    The table, the layout and the `crs` for each member's fit.

    Examples
    --------
    >>> wells = pd.DataFrame({"lon": [5.1, 5.2], "lat": [52.1, 52.3], "head": ["1,234", "1,5"]})
    >>> table, layout, crs = settled_options(wells, ["head"], Layout(), None, ReadOptions())
    >>> table["head"].tolist(), layout.x, crs.name
    (['1.2340', '1,5'], 'lon', 'WGS 84')
    """
    were_named = layout.names_columns
    if not were_named:
        table = without_undefined_crs(with_shapes(table))
        if not has_geometry(table):
            x, y = find_coordinate_columns(table.columns)
            layout = replace(layout, x=x, y=y)
    names = [*value_columns, layout.x, layout.y, layout.z]
    table = _with_plain_entries(table, names, layout.time, read_options)

    notes: list[str] = []
    if layout.x is not None and layout.y is not None:
        inferred, notes = _crs_of_whole_columns(table, layout, crs, were_named, read_options)
        if crs is None:
            crs = "planar" if inferred is None else inferred
    elif not layout.names_columns and crs is None and table.crs is None:
        inferred, notes = _crs_of_whole_geometry(table, read_options)
        if inferred is None:
            crs = "planar"
        else:
            table = table.set_crs(inferred)
    if notes:
        provenance = provenance_of(table)
        provenance = replace(provenance, notes=(*provenance.notes, *notes))
        table.attrs = {**table.attrs, KEY: provenance}
    return SettledTable(table, layout, crs)
