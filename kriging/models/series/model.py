"""A series of fitted models, which predicts, maps and validates as one model does."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import xarray as xr

from ...errors import KrigingError, counted
from ...geography.dataset import to_dataset
from ...inputs.grids import GridPlanner
from ...io.inputs import with_inputs
from ...io.model_header import SeriesEntry
from ...notes import collecting_notes
from ...posterior.cross_validation.result import Validation
from ...solvers.factor_cache import FactorCache
from ..directions import with_period
from ..fitted import FittedModel
from ..interpolator import Interpolator
from ..model import Model
from ..results import GridRequest, TableRequest, table_of
from ..saving import series_entry
from ..summary import arguments_of, as_call, model_arguments_of
from ..validation import FoldOptions, validate
from .maps import Stack
from .members import EmptyMember, for_each, label_text, labelled, left_empty

MAX_PRINTED = 12  # members, so that a year of days does not fill the screen


def member_kind(by: str | None) -> str:
    """What a message calls a member's label."""
    return "the column" if by is None else by


def require_free_dimension(by: Hashable, is_timed: bool) -> None:
    """Refuses a `by` whose name a stack of maps needs for something else."""
    if by in ("x", "y", "z", "model", "notes") or (is_timed and by == "time"):
        raise KrigingError(f"by={by!r} would clash with a coordinate of the result. Rename it.")


def stacked(tables: Mapping[Hashable, pd.DataFrame], dimension: str) -> pd.DataFrame:
    """The members' tables one below the other, with a last column that tells them apart."""
    if any(dimension in table.columns for table in tables.values()):
        dimension += "_of_model"
    return pd.concat([table.assign(**{dimension: label}) for label, table in tables.items()])


@dataclass(frozen=True, eq=False, repr=False)
class SeriesValidation:
    """The result of `ModelSeries.cross_validate`.

    Attributes
    ----------
    members : dict
        The `Validation` of each member that has one, by its label.
    table : DataFrame
        Their tables one below the other, with a column of their labels.
    scores : DataFrame
        A row of scores for each member. That of an empty member is NaN.
    notes : tuple of str
        What the user should know of the scores, and why any member is empty.
    """

    members: dict[Hashable, Validation]
    table: pd.DataFrame
    scores: pd.DataFrame
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        members = self.members.items()
        return "\n".join(f"{label_text(label)}: {validation}" for label, validation in members)


class ModelSeries(dict[Hashable, Model], Interpolator[SeriesValidation]):
    """A dict of each member's `Model` by its label, as `fit_each` returns it.

    It has a model's methods too. A grid has a map for each member along its first dimension, and
    a table has the targets once for each member. A member that cannot be fitted, or for which a
    method fails, gets NaN, a `KrigingWarning` and a note with the reason. If that befalls every
    member, it is an error.

    Attributes
    ----------
    by : str or None
        The column whose entries tell the members apart, or None if each member is a column.
    empty : dict
        For each member that could not be fitted, and so is not in the dict, the reason.
    """

    def __init__(
        self,
        fits: Mapping[Hashable, FittedModel],
        by: str | None,
        labels: Iterable[Hashable],
        empty: Mapping[Hashable, str],
        notes: Iterable[str] = (),
    ) -> None:
        cache = FactorCache()
        super().__init__({label: Model(fitted.with_cache(cache)) for label, fitted in fits.items()})
        self.by = by
        self._order = tuple(labels)
        self.empty = dict(empty)
        self._table_notes = tuple(notes)

    def __missing__(self, label: Hashable) -> Model:
        if isinstance(label, str):  # a date, as its column spells it
            for member in self.labels:
                if isinstance(member, pd.Timestamp) and label_text(member) == label:
                    return self[member]
        if label in self.empty:
            raise KeyError(str(EmptyMember.of(label, self.empty[label])))
        raise KeyError(label)

    @property
    def labels(self) -> tuple[Hashable, ...]:
        """The labels of all the members in order, with or without a model."""
        known = dict.fromkeys([*self._order, *self])  # as a dict, it may have been edited
        return tuple(label for label in known if label in self or label in self.empty)

    @property
    def dimension(self) -> str:
        """The name of the dimension, or of the column, that tells the members apart in a result."""
        return "variable" if self.by is None else self.by

    @property
    def name(self) -> str:
        """The name of the variable, or "each variable" if the members are columns."""
        return "each variable" if self.by is None else self._first.name

    @property
    def samples(self) -> gpd.GeoDataFrame:
        """The rows that each member used, with their value, their place and its label."""
        tables = {label: fitted.samples_table() for label, fitted in self._fits.items()}
        return with_inputs(stacked(tables, self.dimension), self._input_files)

    @property
    def n_samples(self) -> int:
        """The number of rows in `samples`."""
        return sum(model.n_samples for model in self.values())

    def __repr__(self) -> str:
        what = "several columns" if self.by is None else f"{self.name!r} by {self.by!r}"
        lines = [f"Kriging of {what}: {counted(len(self), 'model')}"]
        for label, fitted in list(self._fits.items())[:MAX_PRINTED]:
            lines.append(f"{label_text(label)}: {as_call(arguments_of(fitted))}")
        if len(self) > MAX_PRINTED:
            lines.append(f"... and {len(self) - MAX_PRINTED:,} more")
        return "\n  ".join([*lines, *self._fit_notes])

    @property
    def _fits(self) -> Mapping[Hashable, FittedModel]:
        return {label: self[label].fitted for label in self.labels if label in self}

    @property
    def _group(self) -> SeriesEntry:
        return series_entry(self.by, self.labels, self.empty, self._table_notes)

    @property
    def _grid_planner(self) -> GridPlanner:
        everywhere = [fitted.input_data.observed.coordinates for fitted in self._fits.values()]
        return replace(self._first.grid_planner, coordinates=np.hstack(everywhere))

    def _merged(self, notes: Mapping[Any, Iterable[str]]) -> tuple[str, ...]:
        empty = [EmptyMember.of(label, reason) for label, reason in self.empty.items()]
        return *self._table_notes, *labelled(notes), *empty

    def _table(self, request: TableRequest, annotate: bool) -> pd.DataFrame:
        def predict(label: Hashable) -> pd.DataFrame:
            fitted = self[label].fitted
            table = table_of(fitted, request)
            return request.annotated(fitted, table) if annotate else table

        outcomes = for_each(predict, self, member_kind(self.by))
        outcomes.add_to_result()
        first = next(iter(outcomes.results.values()))
        blank = first.assign(**dict.fromkeys(request.outputs.names, np.nan))
        tables = {label: outcomes.results.get(label, blank) for label in self.labels}
        return stacked(tables, self.dimension)

    def _map(self, request: GridRequest) -> xr.Dataset:
        require_free_dimension(self.by, request.layers.times is not None)
        fits = self._fits
        stack = Stack(fits, self.labels, member_kind(self.by), request)
        if stack.can_share:
            arrays, outcomes = stack.shared(self._grid_planner.cover(request.grid, request.extent))
        else:
            arrays, outcomes = stack.one_by_one()
        outcomes.add_to_result()

        arguments = dict.fromkeys(self.labels, "")
        notes = dict.fromkeys(self.labels, "")
        for label, member_notes in outcomes.notes.items():
            arguments[label] = as_call(model_arguments_of(fits[label]))
            notes[label] = " ".join(dict.fromkeys([*fits[label].notes, *member_notes]))
        for label, reason in (self.empty | outcomes.reasons).items():
            notes[label] = left_empty(reason)

        labels = request.outputs.labels(self.name)
        layers = {name: (array, labels[name]) for name, array in zip(labels, arrays, strict=True)}
        axes = {self.dimension: pd.Index(list(self.labels)), **request.layers.axes}
        surface = to_dataset(request.grid, layers, {"value": self.name}, axes)
        return with_period(surface, fits.values()).assign_coords(
            model=(self.dimension, list(arguments.values())),
            notes=(self.dimension, list(notes.values())),
        )

    def _validate(self, options: FoldOptions) -> SeriesValidation:
        outcomes = for_each(
            lambda label: validate(self[label].fitted, options), self, member_kind(self.by)
        )
        members = outcomes.results
        outcomes.notes = {label: list(validation.notes) for label, validation in members.items()}
        with collecting_notes() as notes:
            outcomes.add_to_result()
        tables = {label: validation.table for label, validation in members.items()}
        scores = pd.DataFrame([validation.scores for validation in members.values()], list(members))
        scores = scores.reindex(list(self.labels)).rename_axis(self.dimension)
        with_inputs(scores, self._input_files)
        table = stacked(tables, self.dimension)
        return SeriesValidation(members, table, scores, tuple(sorted(notes)))
