"""Indicator kriging: the probabilities of classes, or of exceeding thresholds."""

from __future__ import annotations  # so that help() shows the types by their short names

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import xarray as xr

from ..arrays import Floats, finite_numbers
from ..errors import KrigingError, counted
from ..geography.dataset import to_dataset
from ..inputs.arguments import Numbers, Table
from ..io.inputs import with_inputs
from ..io.model_header import IndicatorsEntry
from ..io.reading import read_table
from ..posterior.indicators import IndicatorSet, as_probabilities, kriged_indicator
from ..posterior.outputs import Outputs, exceedance_name
from ..posterior.sites import Sites
from ..solvers.factor_cache import FactorCache
from ..tables.columns import labels_in, measurements_or_limits
from ..tables.read_options import ReadOptions
from ..tables.source import table_on
from .fitted import FittedModel
from .fitting import fit_samples
from .interpolator import Interpolator
from .local_variance import wish_of
from .model import Model
from .options import FitOptions
from .plan import FitPlan, is_word
from .results import GridRequest, TableRequest, arrays_of, build_table
from .summary import arguments_of, as_call
from .validation import FoldOptions, validate

MAX_INDICATORS = 50  # each is a fit of its own; a column with more entries holds amounts


@dataclass(frozen=True, eq=False, repr=False)
class IndicatorValidation:
    """The result of `Indicators.cross_validate`.

    Attributes
    ----------
    table : DataFrame
        Each sample's probabilities, from the samples outside its fold. For classes, it has the
        `most_likely` and the `observed` one too. With ``folds="gaps"``, it has each sample's
        `weight` in the scores.
    scores : Series
        `brier` is the mean squared error of the probabilities. For classes, `accuracy` is the
        share of samples whose most likely class is the observed one.
    notes : tuple of str
        What the user should know of the scores.
    """

    table: pd.DataFrame
    scores: pd.Series
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        scores = ", ".join(f"{name} {value:.4g}" for name, value in self.scores.items())
        title = f"Cross-validation of {len(self.table):,} samples"
        return "\n  ".join([title, scores, *self.notes])


def _require_no_further_outputs(outputs: Outputs) -> None:
    if outputs != Outputs():
        raise KrigingError(
            "Indicators give the probabilities of their own classes or thresholds alone. Leave out "
            "quantiles, exceeds and local_factor, and give any further limit among the thresholds."
        )


def _most_likely(probabilities: Floats) -> Floats:
    """The number of the likeliest class, along the first axis, or NaN."""
    return np.where(np.isnan(probabilities[0]), np.nan, probabilities.argmax(axis=0))


class Indicators(Interpolator[IndicatorValidation]):
    """Models of the classes of a column, or of its exceeding thresholds, from `fit_indicators`.

    Its results are probabilities, such as `p_sand` or `p_above_500`. Over a block or a polygon, a
    probability is the expected share of the area. Classes have a result `most_likely` too, which in
    a grid counts the `classes` from 0.
    """

    def __init__(
        self, name: str, fits: Mapping[str, FittedModel], classes: tuple[Hashable, ...]
    ) -> None:
        cache = FactorCache()
        self._name = name
        self._members = {label: fitted.with_cache(cache) for label, fitted in fits.items()}
        self._classes = classes

    @property
    def name(self) -> str:
        """The name of the column."""
        return self._name

    @property
    def classes(self) -> tuple[Hashable, ...]:
        """The classes, in the order of their probabilities. There are none for thresholds."""
        return self._classes

    @property
    def models(self) -> dict[str, Model]:
        """The `Model` of zeros and ones behind each probability, by that result's name."""
        return {label: Model(fitted) for label, fitted in self._members.items()}

    @property
    def samples(self) -> gpd.GeoDataFrame:
        """The rows that were used, with their indicators and their place."""
        indicators = {
            label: fitted.input_data.observed.values for label, fitted in self._members.items()
        }
        table = table_on(self._first.samples_table(), indicators)
        return with_inputs(table, self._input_files)

    def __repr__(self) -> str:
        lines = [f"Indicator kriging of {self.name!r} from {self.n_samples:,} samples"]
        for label, fitted in self._members.items():
            lines.append(f"{label}: {as_call(arguments_of(fitted))}")
        return "\n  ".join([*lines, *self._fit_notes])

    @property
    def _fits(self) -> Mapping[str, FittedModel]:
        return self._members

    @property
    def _group(self) -> IndicatorsEntry:
        return IndicatorsEntry(self.name, list(self.classes))  # type: ignore[arg-type]

    def _indicator_set(self, request: GridRequest | None = None) -> IndicatorSet:
        predictors = [fitted.predictor for fitted in self._members.values()]
        if request is not None:
            predictors = [predictor.with_rasters(request.rasters) for predictor in predictors]
        return IndicatorSet(tuple(predictors), bool(self.classes))

    def _at_sites(self, sites: Sites) -> Floats:
        kriged = []
        for fitted in self._members.values():
            kriged.append(kriged_indicator(fitted.predictor, sites))
            fitted.predictor.report_conditioning()
        return as_probabilities(np.stack(kriged), bool(self.classes))

    def _with_most_likely(self, table: pd.DataFrame) -> pd.DataFrame:
        if self.classes:
            numbers = _most_likely(table[list(self._members)].to_numpy().T)
            codes = np.nan_to_num(numbers, nan=-1).astype(int)
            table["most_likely"] = pd.Categorical.from_codes(codes, list(self.classes))
        return table

    def _table(self, request: TableRequest, annotate: bool) -> pd.DataFrame:
        _require_no_further_outputs(request.outputs)
        names = list(self._members)
        shares_of = self._indicator_set().shares_of
        table = build_table(
            self._first, request, names, lambda targets: self._at_sites(targets.sites), shares_of
        )
        table = self._with_most_likely(table)
        return request.annotated(self._first, table) if annotate else table

    def _probabilities(self, request: GridRequest) -> Any:
        """A NumPy or Dask array of maps, whose first axis counts the indicators."""
        if request.block is not None:
            return np.stack(arrays_of(self._first, request, self._indicator_set(request)))
        kriged: Any = np.stack([arrays_of(fitted, request)[0] for fitted in self._members.values()])
        if request.chunks is None:
            return as_probabilities(kriged, bool(self.classes))
        return kriged.rechunk({0: -1}).map_blocks(as_probabilities, bool(self.classes), dtype=float)

    def _map(self, request: GridRequest) -> xr.Dataset:
        _require_no_further_outputs(request.outputs)
        probabilities = self._probabilities(request)
        arrays = dict(zip(self._members, probabilities, strict=True))
        attrs = {"value": self.name}
        attrs |= {label: repr(fitted.kernel) for label, fitted in self._members.items()}
        if self.classes:
            arrays["most_likely"] = _most_likely(probabilities)
            numbered = (f"{number}: {label}" for number, label in enumerate(self.classes))
            attrs["classes"] = ", ".join(numbered)
        layers = {label: (array, f"{label} of {self.name}") for label, array in arrays.items()}
        surface = to_dataset(request.grid, layers, attrs, request.layers.axes)
        if self.classes:  # as the CF conventions spell them
            meanings = ("_".join(str(label).split()) or "_" for label in self.classes)
            surface["most_likely"].attrs |= {
                "flag_values": np.arange(len(self.classes), dtype=float).tolist(),
                "flag_meanings": " ".join(meanings),
            }
        return surface

    def _validate(self, options: FoldOptions) -> IndicatorValidation:
        parts = [validate(fitted, options) for fitted in self._members.values()]
        kriged = np.stack([part.table["prediction"] for part in parts])
        truth = np.stack([part.table["observed"] for part in parts])
        probabilities = as_probabilities(kriged, bool(self.classes))
        table = table_on(parts[0].table, dict(zip(self._members, probabilities, strict=True)))
        table = self._with_most_likely(table)
        is_scored = ~np.isnan(probabilities[0])
        weights = parts[0].weights.to_numpy()[is_scored]
        squares = np.mean((probabilities - truth)[:, is_scored] ** 2, axis=0)
        scores = {"brier": np.average(squares, weights=weights)}
        if self.classes:
            table["observed"] = pd.Categorical.from_codes(truth.argmax(axis=0), list(self.classes))
            is_right = (table["observed"] == table["most_likely"])[is_scored]
            scores["accuracy"] = np.average(is_right, weights=weights)
        if "weight" in parts[0].table and "weight" not in table:
            table["weight"] = parts[0].weights.to_numpy()
        notes = dict.fromkeys(note for part in parts for note in part.notes)
        return IndicatorValidation(table, pd.Series(scores), tuple(notes))


def _class_indicators(
    table: pd.DataFrame, value: Hashable, read_options: ReadOptions
) -> tuple[dict[str, Floats], tuple[Hashable, ...]]:
    """Each class's zeros and ones, with NaN where a row has no class; and the classes."""
    labels = labels_in(table, value, "value", read_options)
    distinct = labels.dropna().unique().tolist()
    classes = sorted(distinct, key=lambda label: (isinstance(label, str), label))
    if not 2 <= len(classes) <= MAX_INDICATORS:
        raise KrigingError(
            f"{value!r} has {len(classes):,} classes, and must have 2 to {MAX_INDICATORS}. "
            "For amounts, give thresholds."
        )
    indicators = {
        f"p_{label}": np.where(labels.isna(), np.nan, labels.isin([label])) for label in classes
    }
    return indicators, tuple(classes)


def _threshold_indicators(
    table: pd.DataFrame, value: Hashable, thresholds: Numbers, read_options: ReadOptions
) -> tuple[dict[str, Floats], list[str]]:
    """Each threshold's zeros and ones, with NaN where a row has no value; and the notes."""
    values, sides, notes = measurements_or_limits(table, value, "value", read_options)
    limits = sorted(set(finite_numbers("thresholds", thresholds)))
    if not 0 < len(limits) <= MAX_INDICATORS:
        raise KrigingError(f"Give 1 to {MAX_INDICATORS} thresholds, not {len(limits):,}.")
    is_undecided = ((sides < 0) & (values > limits[0])) | ((sides > 0) & (values < limits[-1]))
    if is_undecided.any():
        rows = counted(int(is_undecided.sum()), "row")
        notes.append(f"Left out {rows} whose limit does not tell its side of every threshold.")
    is_missing = np.isnan(values) | is_undecided
    indicators = {}
    for limit in limits:
        is_above = (values > limit) | (sides > 0)
        if not 0 < np.count_nonzero(is_above[~is_missing]) < np.count_nonzero(~is_missing):
            raise KrigingError(
                f"The samples of {value!r} are all on one side of {limit:g}. Leave it out."
            )
        indicators[exceedance_name(limit)] = np.where(is_missing, np.nan, is_above)
    return indicators, notes


def fit_indicators(
    data: Table, value: Hashable, *, thresholds: Numbers | None = None, **options: Any
) -> Indicators:
    """Fits a model to the indicator of each class in a column, or of exceeding each threshold.

    An indicator is 1 where a sample is in the class or above the threshold, and 0 elsewhere.
    Kriging it gives a probability, without any assumption about the values' distribution. The
    automatic model takes it for a binomial trial, so that no probability is 0 or 1. With a given
    kernel it is kriged as it stands, unless ``distribution="binomial"``.

    Parameters
    ----------
    data : GeoDataFrame, DataFrame or path
        The samples, or their file.
    value : str
        The column of classes or, with `thresholds`, of amounts.
    thresholds : float or list of float, optional
        The limits whose probability of being exceeded is wanted.
    **options
        Those of `fit`, but for `transform`, `trials`, `exposure`, `limits` and `period`.

    Returns
    -------
    Indicators
        It predicts, maps, validates and is saved as a `Model` is.

    References
    ----------
    Journel, A. G. (1983). Nonparametric estimation of spatial distributions. Mathematical
    Geology 15, 445-468.

    Examples
    --------
    >>> import kriging as kg
    >>> model = kg.fit_indicators(kg.datasets.meuse(), "zinc", thresholds=[200, 500])
    >>> list(model.grid(100))
    ['p_above_200', 'p_above_500']
    """
    given = FitOptions.of(options)
    if given.transform not in (None, "auto"):
        raise KrigingError("An indicator takes no transform. Leave it out.")
    if wish_of(given.local_variance, has_kernel=True):
        raise KrigingError("Indicators have no variance. Leave local_variance= out.")
    if str(given.distribution).lower() not in ("auto", "normal", "binomial"):
        raise KrigingError("An indicator is 'binomial' or 'normal'. Leave distribution= out.")
    for name in "trials", "exposure", "limits", "period":
        if options.get(name) is not None and not is_word(options[name], "auto"):
            raise KrigingError(f"An indicator is 0 or 1 at each sample. Leave {name}= out.")
    read_options = ReadOptions.among(options)
    table = read_table(data, read_options, value)
    if not isinstance(table, pd.DataFrame):
        raise KrigingError("Indicator kriging needs a table with named columns.")
    classes: tuple[Hashable, ...] = ()
    notes: list[str] = []
    if thresholds is None:
        indicators, classes = _class_indicators(table, value, read_options)
    else:
        indicators, notes = _threshold_indicators(table, value, thresholds, read_options)

    given = replace(given, transform=None, local_variance=False, limits=None, period=None)
    if {0, 1} & set(read_options.codes):  # those are no codes in an indicator
        others: list[float | str] = [*read_options.words, *set(read_options.codes) - {0, 1}]
        given = replace(given, missing=others or None)
    plan = FitPlan.of(given)
    fits = {
        label: fit_samples(table, pd.Series(indicator, table.index, name=str(value)), plan)
        for label, indicator in indicators.items()
    }
    shared = set.intersection(*(set(fitted.notes) for fitted in fits.values()))
    for label, fitted in fits.items():
        labelled_notes = (note if note in shared else f"{label}: {note}" for note in fitted.notes)
        fits[label] = fitted.with_notes(*notes, *labelled_notes)
    return Indicators(str(value), fits, classes)
