"""`fit_each`: from a table to a model for each of its columns, or for each of its dates."""

from __future__ import annotations  # so that help() shows the types by their short names

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ...arrays import Floats
from ...errors import ConstantValuesError, KrigingError, counted, listing
from ...inputs.arguments import Table
from ...io.reading import read_table
from ...kernels import Nugget
from ...tables.columns import column, measurements_or_limits, tidied_labels
from ...tables.dates import as_dates
from ...tables.locations import Layout
from ...tables.plausibility import several_units
from ...tables.provenance import row_labels
from ...tables.read_options import ReadOptions
from ...tables.shared_options import settled_options
from ..fitted import FittedModel
from ..fitting import fit_samples
from ..grouping import has_label_for_each_row
from ..options import FitOptions
from ..plan import FitPlan
from .members import for_each
from .model import ModelSeries, member_kind

_NO_VARIANCE = 1e-100  # a kernel must have some


def table_of_samples(data: Any, value: Any, options: dict[str, Any]) -> Any:
    """The table in a file, found by the column `value` or by the first of a list of them."""
    wanted = value[0] if isinstance(value, list) and value else value
    return read_table(data, ReadOptions.among(options), wanted)


def _labels_of(table: pd.DataFrame, by: Hashable) -> pd.Series:
    """Each row's label, which is NaN for a row that belongs to no member.

    Text that spells dates becomes dates. Among those, a word that stands only once, as in a last
    row called "Total", is no label.
    """
    labels = tidied_labels(column(table, by, "by"))
    if labels.dtype.kind != "O":
        return labels
    labels = labels.mask(labels.astype(str).str.strip() == "")
    dates = as_dates(labels, f"the column {by!r}")
    if dates is None:
        return labels
    words = labels[dates.isna()].dropna()
    if words.is_unique and len(words) < dates.nunique():
        return dates
    return labels


def _split(
    table: pd.DataFrame, value: Any, by: Hashable
) -> tuple[dict[Hashable, tuple[pd.DataFrame, Hashable]], list[str]]:
    """Each member's rows and column, by its label, and the notes on rows that have no member."""
    if by is None:
        names = [value] if isinstance(value, str) else value
        for name in names:
            column(table, name, "value")  # a wrong name is a mistake, and no awkward member
        return {name: (table, name) for name in names}, []
    if not isinstance(value, Hashable):
        raise KrigingError("With by, value must be one column's name.")
    labels = _labels_of(table, by)
    members = {label: (rows, value) for label, rows in table.groupby(labels.to_numpy())}
    notes = _notes_on_units(table, labels, by)
    unlabelled = row_labels(table)[labels.isna()]
    if len(unlabelled):
        if not members:
            raise KrigingError(f"The column {by!r} is empty. Give another as by=.")
        rows = counted(len(unlabelled), "row")
        notes.append(f"Left out {rows} with no {by!r}: {listing(unlabelled)}.")
    return members, notes


def _notes_on_units(table: pd.DataFrame, labels: pd.Series, by: Hashable) -> list[str]:
    """Substances may each have a unit. The dates of one variable may not, as they are compared."""
    finding = several_units(table, labels.notna().to_numpy())
    if finding is None:
        return []
    if labels.dtype.kind != "O" and as_dates(labels, f"the column {by!r}") is not None:
        raise KrigingError(
            f"{finding} The maps of different dates could not be compared. Convert the values to "
            "one unit, or rename that column."
        )
    return [f"{finding} Each member's results are in the unit of its own rows."]


def _settled_for_all(
    table: pd.DataFrame, value: Any, plan: FitPlan
) -> tuple[pd.DataFrame, FitPlan]:
    """The whole table settles its decimal marks and its CRS, which a few rows could misjudge."""
    options = plan.options
    names = []
    sizes = options.trials, options.exposure
    for given in value, options.noise, *sizes, options.covariates, options.secondary:
        entries = given if isinstance(given, list | tuple) else [given]
        names += [entry for entry in entries if isinstance(entry, str)]
    layout = Layout(options.x, options.y, options.z, options.time)
    table, layout, crs = settled_options(table, names, layout, options.crs, plan.read_options)
    return table, replace(plan, options=replace(options, x=layout.x, y=layout.y, crs=crs))


def _pooled_values(
    table: pd.DataFrame, value: Hashable, read_options: ReadOptions
) -> Floats | None:
    """The distinct values of all the members, or None if some member's cannot be read."""
    try:
        values = measurements_or_limits(table, value, "value", read_options)[0]
    except KrigingError:  # which that member will report
        return None
    return np.unique(values[~np.isnan(values)])


def _fit_member(rows: pd.DataFrame, name: Hashable, plan: FitPlan) -> FittedModel:
    """One dry day must not end a year of rain: its map is flat, and says so."""
    try:
        return fit_samples(rows, name, plan)
    except ConstantValuesError:
        flat = replace(
            plan.options,
            kernel=Nugget(_NO_VARIANCE),
            trend="constant",
            transform=None,
            secondary=None,
            distribution="normal",
            limits=None,
            noise=0.0,
            groups=None,
            group_variances="fit",
            local_variance=False,
            likelihood="reml",
        )
        fitted = fit_samples(rows, name, FitPlan.of(flat))
        return fitted.with_notes(*fitted.notes, "The values are all the same.")


def fit_each(
    data: Table, value: Hashable | Sequence[Hashable], *, by: Hashable = None, **options: Any
) -> ModelSeries:
    """Fits a model to each of several columns, or to the rows of each entry of a column.

    Parameters
    ----------
    data : GeoDataFrame, DataFrame or path
        The samples, or their file.
    value : list of str, or str
        The columns or, with `by`, the one column to interpolate.
    by : str, optional
        The column, such as the date, whose entries tell the members apart.
    **options
        Those of `fit`. Each member gets the same.

    Returns
    -------
    ModelSeries
        A dict of each member's `Model` by its label, which also predicts, maps, validates and is
        saved as a model is. A member that cannot be fitted is not in it: a `KrigingWarning` names
        the member, and `empty` has the reason. If no member can be fitted, that is an error.

    Examples
    --------
    >>> import kriging as kg
    >>> metals = kg.fit_each(kg.datasets.meuse(), ["zinc", "lead"])
    >>> metals["lead"].n_samples
    155
    >>> metals.grid(100).prediction.dims
    ('variable', 'y', 'x')
    """
    plan = FitPlan.of(FitOptions.of(options))
    table = table_of_samples(data, value, options)
    if not isinstance(table, pd.DataFrame):
        raise KrigingError("Several values, or by, need a table with named columns.")
    if by is not None and has_label_for_each_row(plan.options.groups):
        raise KrigingError("With by, groups must be a column's name. Put the labels in the table.")
    table, plan = _settled_for_all(table, value, plan)
    members, notes = _split(table, value, by)
    if by is not None:
        plan = replace(plan, pooled_values=_pooled_values(table, value, plan.read_options))
    if not members:
        raise KrigingError("The data is empty: there are no samples to interpolate.")
    name = None if by is None else str(by)
    outcomes = for_each(
        lambda label: _fit_member(*members[label], plan), members, member_kind(name)
    )
    return ModelSeries(outcomes.results, name, members, outcomes.reasons, notes)
