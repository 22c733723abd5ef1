"""Indicator kriging: the probabilities of classes, or of exceeding thresholds."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ..arrays import Floats, finite_numbers
from ..errors import KrigingError
from ..io.inputs import inputs_of, with_inputs
from ..io.reading import read_table
from ..posterior.outputs import Outputs
from ..solvers.shelf import Shelf
from ..tables.columns import labels_in, measurements
from ..tables.read_options import ReadOptions
from ..tables.source import table_on
from .fit import fit
from .members import shelved
from .model import Model
from .summary import arguments_of

MOST_INDICATORS = 50


@dataclass(frozen=True, eq=False, repr=False)
class Indicators:
    """What `fit_indicators` returns: a `Model` of zeros and ones for each result's name."""

    name: str
    models: dict[str, Model]
    classes: tuple[Any, ...]  # none for thresholds

    def __post_init__(self) -> None:
        shelf = Shelf()
        models = {label: shelved(model, shelf) for label, model in self.models.items()}
        object.__setattr__(self, "models", models)

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(note for model in self.models.values() for note in model.notes))

    def __repr__(self) -> str:
        lines = [f"Indicator kriging of {self.name!r}"]
        for label, model in self.models.items():
            lines += [f"{label}: kernel={model.kernel!r}", *(f"  {note}" for note in model.notes)]
        return "\n  ".join(lines)

    def _corrected(self, raw: Floats) -> Floats:
        """Kriged indicators, along the last axis, as probabilities."""
        chances = np.clip(raw, 0, 1)
        if self.classes:
            chances = chances + 1e-12
            return chances / chances.sum(axis=-1, keepdims=True)
        # The mean of the two corrections that start from either end (Deutsch and Journel, 1998).
        from_top = np.maximum.accumulate(chances[..., ::-1], axis=-1)[..., ::-1]
        return (np.minimum.accumulate(chances, axis=-1) + from_top) / 2

    def _table(self, parts: list[pd.DataFrame]) -> pd.DataFrame:
        chances = self._corrected(np.column_stack([part["prediction"] for part in parts]))
        table = table_on(parts[0], dict(zip(self.models, chances.T, strict=True)))
        if self.classes:
            codes = np.where(np.isnan(chances[:, 0]), -1, chances.argmax(axis=1))
            table["most_likely"] = pd.Categorical.from_codes(codes, list(self.classes))
        table.attrs = parts[0].attrs
        return table

    def predict(self, targets: Any, **options: Any) -> pd.DataFrame:
        """As `Model.predict`. Over a block or a polygon, a probability is a share of the area."""
        targets = read_table(targets)
        return self._table([model.predict(targets, **options) for model in self.models.values()])

    def annotate(self, targets: Any, **options: Any) -> pd.DataFrame:
        """As `Model.annotate`."""
        targets, model = read_table(targets), next(iter(self.models.values()))
        return model._targeting.joined(targets, self.predict(targets, **options), options)

    def save(self, path: Any) -> None:
        """As `Model.save`."""
        from .saving import save

        save(self, path)

    def grid(self, resolution: Any = None, **options: Any) -> xr.Dataset:
        """As `Model.grid`. `most_likely` counts the `classes` from 0."""
        maps = [model.grid(resolution, **options)["prediction"] for model in self.models.values()]
        stack = xr.concat(maps, "indicator")
        stack = stack.chunk(indicator=-1) if stack.chunks else stack
        ends: dict[str, Any] = {
            "input_core_dims": [["indicator"]],
            "output_core_dims": [["indicator"]],
        }
        stack = xr.apply_ufunc(
            self._corrected, stack, dask="parallelized", output_dtypes=[float], **ends
        )
        layers = {label: stack.isel(indicator=k) for k, label in enumerate(self.models)}
        if self.classes:
            likeliest = stack.fillna(0).argmax("indicator")
            assert isinstance(likeliest, xr.DataArray)
            layers["most_likely"] = likeliest.where(stack.isel(indicator=0).notnull())
        for label, layer in layers.items():
            layer.attrs = maps[0].attrs | {"long_name": f"{label} of {self.name}"}
        if self.classes:  # as CF spells them
            meanings = " ".join("_".join(str(own).split()) or "_" for own in self.classes)
            codes = np.arange(len(self.classes), dtype=float).tolist()
            layers["most_likely"].attrs |= {"flag_values": codes, "flag_meanings": meanings}
        attrs = {label: arguments_of(model)["kernel"] for label, model in self.models.items()}
        if self.classes:
            attrs["classes"] = ", ".join(f"{k}: {label}" for k, label in enumerate(self.classes))
        if self.notes:
            attrs["notes"] = " ".join(self.notes)
        surface = xr.Dataset(layers, attrs={"value": self.name} | attrs)
        return with_inputs(surface, inputs_of(*maps))

    def cross_validate(self, folds: Any = None, **options: Any) -> "IndicatorValidation":
        """As `Model.cross_validate`."""
        parts = [model.cross_validate(folds, **options).table for model in self.models.values()]
        table, truth = self._table(parts), np.column_stack([part["observed"] for part in parts])
        chances = table[list(self.models)].to_numpy()
        scored = ~np.isnan(chances[:, 0])
        scores = {"brier": np.mean((chances - truth)[scored] ** 2)}
        if self.classes:
            table["observed"] = pd.Categorical.from_codes(truth.argmax(axis=1), list(self.classes))
            scores["accuracy"] = (table["observed"] == table["most_likely"])[scored].mean()
        table = with_inputs(table, next(iter(self.models.values()))._inputs)
        return IndicatorValidation(table, pd.Series(scores))


@dataclass(frozen=True, eq=False, repr=False)
class IndicatorValidation:
    """`scores` has the mean squared error of the probabilities and, for classes, the accuracy."""

    table: pd.DataFrame
    scores: pd.Series

    def __repr__(self) -> str:
        scores = ", ".join(f"{name} {value:.4g}" for name, value in self.scores.items())
        return f"Cross-validation of {len(self.table):,} samples\n  {scores}"


def _of_thresholds(
    table: pd.DataFrame, value: Any, thresholds: Any, read_options: ReadOptions
) -> tuple[dict[str, Floats], list[str]]:
    values, notes = measurements(table, value, "value", read_options)
    limits, known = sorted(set(finite_numbers("thresholds", thresholds))), values[~np.isnan(values)]
    for limit in limits:
        if not 0 < np.count_nonzero(known > limit) < len(known):
            raise KrigingError(
                f"The samples of {value!r} are all on one side of {limit:g}. Leave it out."
            )
    names = list(Outputs.of(None, limits).labels(""))[2:]
    return {
        name: (values > limit) + 0 * values for name, limit in zip(names, limits, strict=True)
    }, notes


def fit_indicators(data: Any, value: Any, *, thresholds: Any = None, **options: Any) -> Indicators:
    """Fits a model to the indicator of each class in a column or, with `thresholds`, of exceeding
    each. The options are those of `fit`, but for `transform`.
    """
    read_options, notes = ReadOptions.among(options), list[str]()
    table = read_table(data, read_options, value)
    if not isinstance(table, pd.DataFrame):
        raise KrigingError("Indicator kriging needs a table with named columns.")
    if options.pop("transform", None) not in (None, "auto"):
        raise KrigingError("An indicator takes no transform. Leave it out.")
    classes: list[Any] = []
    if thresholds is None:
        labels = labels_in(table, value, "value", read_options)
        classes = sorted(
            labels.dropna().unique().tolist(), key=lambda own: (isinstance(own, str), own)
        )
        if not 2 <= len(classes) <= MOST_INDICATORS:
            raise KrigingError(
                f"{value!r} has {len(classes):,} classes, and must have 2 to {MOST_INDICATORS}. "
                "For amounts, give thresholds."
            )
        gaps = np.where(labels.isna(), np.nan, 0)
        indicators = {f"p_{own}": labels.isin([own]).to_numpy() + gaps for own in classes}
    else:
        indicators, notes = _of_thresholds(table, value, thresholds, read_options)
        if not 0 < len(indicators) <= MOST_INDICATORS:
            raise KrigingError(f"Give 1 to {MOST_INDICATORS} thresholds, not {len(indicators):,}.")
    if {0, 1} & set(read_options.codes):  # those are no codes in an indicator
        options["missing"] = [*read_options.words, *set(read_options.codes) - {0, 1}] or None
    models = {
        label: fit(table, pd.Series(ones, table.index, name=str(value)), transform=None, **options)
        for label, ones in indicators.items()
    }
    models = {key: own._with_notes((*notes, *own._observed.notes)) for key, own in models.items()}
    return Indicators(str(value), models, tuple(classes))
