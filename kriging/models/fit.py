"""From a table of measurements to a `Model`."""

import warnings
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..core.threads import count_threads, single_threaded_blas
from ..errors import KrigingError, KrigingWarning, listing
from ..geography.space import Distances, Space, distances_of
from ..inputs.samples import InputData, take_in
from ..kernels import Kernel, Nugget, Power, kernel_of
from ..kernels.coregion import coregionalised
from ..kernels.space_time import with_speeds
from ..posterior.predictor import Predictor
from ..selection.outliers import find_outliers
from ..selection.search import Choice, choose, choose_jointly, secondary_transform, settle_transform
from ..solvers.choice import choose_method, require_feasible
from ..solvers.neighborhoods import Neighborhood, Neighbors, neighbors_of
from ..solvers.samples import Samples
from ..statistics.estimation import FEW, estimate, split_off_noise
from ..statistics.likelihood import MOST_FOR_EXACT
from ..statistics.training_data import TrainingData
from ..statistics.transforms import Identity, Transform, TransformSpec, transform_spec_of
from ..statistics.trends import Trend, TrendArgument
from ..tables.locations import Layout
from ..tables.provenance import row_labels
from ..tables.read_options import ReadOptions
from .model import Model
from .summary import table_of_candidates


def _is(argument: object, word: str) -> bool:
    return isinstance(argument, str) and argument == word


def _is_restricted(likelihood: object, kernel: Kernel | None) -> bool:
    if str(likelihood).lower() == "reml":
        return True
    if str(likelihood).lower() != "ml":
        raise KrigingError(f"likelihood must be 'reml' or 'ml', not {likelihood!r}.")
    if kernel is None or any(isinstance(term, Power) for term in kernel.terms):
        raise KrigingError(
            "likelihood='ml' needs a kernel to be given, and one without Power. Use 'reml'."
        )
    return False


def _check_kernel(kernel: Kernel, trend: Trend) -> None:
    if trend.degree < 0 and any(isinstance(term, Power) for term in kernel.terms):
        raise KrigingError(
            f"Power has no sill, so it cannot go with a known mean, trend={trend.given!r}. "
            "Use trend='constant', or a kernel with a sill."
        )
    if all(any(kernel.terms[k].amplitude == 0 for k in own) for own in kernel.products()):
        raise KrigingError(f"{kernel!r} has no variance at all. Give a sill greater than 0.")


def _check_sectors(window: Neighbors, space: Space) -> None:
    if isinstance(window, Neighborhood) and window.sectors > 1 and not space.has_north:
        raise KrigingError(
            f"sectors={window.sectors} needs one north for all samples: two coordinates, and on "
            "the globe a region within 30° of its centre. Use neighbors='auto'."
        )


def _doubts_about_values(input_data: InputData, transform_spec: TransformSpec) -> list[str]:
    observed = input_data.observed
    training = input_data.training
    positions = training.positions[:, : len(observed.values)]
    if (metric := training.raw.domain.even_metric) is not None:
        positions = metric @ positions
    outliers = find_outliers(observed.values, positions)
    if outliers is None:
        return []
    labels = row_labels(input_data.source.frame)[observed.kept][outliers.rows].tolist()
    finding = (
        f"{observed.name!r} has outliers: {listing(observed.values[outliers.rows].tolist())} in "
        f"rows {listing(labels)}, beyond the other values by {outliers.gap:,.0f} times their range."
    )
    if outliers.overwhelming and transform_spec.name == "auto":
        raise KrigingError(
            f"{finding} They would decide the whole map. Correct or drop those rows or, if "
            "they are real, choose how to treat them: transform='log', 'normal_score' or None."
        )
    return [f"{finding} Check them, as they raise the variance everywhere."]


def _automatic(
    input_data: InputData,
    training: TrainingData,
    trend: Trend,
    transform_spec: TransformSpec,
    *,
    free_trend: bool,
    fit_noise: bool,
    neighbors: Neighbors,
    threads: int | None,
) -> tuple[Choice, list[str]]:
    """The choice, and what the user should know of it."""
    if trend.degree < 0 or input_data.observed.noise.any():  # those are in the data's units
        transform_spec = TransformSpec(None) if transform_spec.name == "auto" else transform_spec
    doubts = _doubts_about_values(input_data, transform_spec)
    choice = choose(
        training.variable(0),
        replace(trend, variables=1),
        transform_spec,
        free_trend=free_trend,
        turns=input_data.space.has_north and training.raw.domain.ground_dims <= 3,
        may_be_flat=not fit_noise,
        neighbors=neighbors,
        threads=threads,
    )
    explained = choice.ranking[0].trend.degree > 0 or trend.covariates or callable(trend.given)
    if input_data.secondary:
        choice = choose_jointly(training, choice, neighbors, threads)
    elif not (choice.structured or explained):
        doubts.append(
            "No spatial structure was found: the samples are too few, too far apart or too noisy "
            "to show any, and the map says little more than their mean."
        )
    for doubt in doubts:
        warnings.warn(doubt, KrigingWarning, stacklevel=4)
    if explained and not choice.structured:
        return choice, [*doubts, "No spatial structure was found beyond the trend."]
    return choice, doubts


def _averaged(samples: Samples, kernel: Kernel, notes: list[str]) -> Samples:
    if any(term.amplitude != 0 for term in kernel.terms if isinstance(term, Nugget)):
        return samples
    distinct = samples.with_repeats_averaged()
    if merged := len(samples) - len(distinct):
        notes.append(
            f"Averaged {merged:,} repeat{'s' * (merged > 1)} into the sample at the same place, "
            "as there is no nugget or noise."
        )
    return distinct


def _without_copies(samples: Samples, training: TrainingData) -> Samples:
    """A row entered twice would be perfect evidence for a nugget of zero."""
    if not training.copies.any():
        return samples
    return samples.subset(
        np.flatnonzero(~np.isin(samples.rows, training.raw.rows[training.copies]))
    )


def _notes_on_estimate(samples: Samples, training: TrainingData, automatic: bool) -> list[str]:
    notes = []
    distinct = len(_without_copies(samples, training))
    if copies := len(samples) - distinct:
        duplicates = "duplicates" if copies > 1 else "duplicate"
        if np.array_equal(training.raw.places, training.raw.places[training.originals]):
            what = f"exact {duplicates} of rows"
        else:
            what = f"{duplicates} of rows, with the same value at almost the same place"
        notes.append(f"Estimated the kernel without {copies:,} {what}.")
    if distinct > (FEW if automatic else MOST_FOR_EXACT):
        notes.append("Estimated the kernel by Vecchia's approximation of the likelihood.")
    return notes


@dataclass(frozen=True, eq=False)
class FitOptions:
    """The arguments of `fit` that shape the model, checked before any data is read."""

    kernel: Kernel | None
    trend: TrendArgument
    noise: Any
    transform_specs: tuple[TransformSpec, ...]
    neighbors: Neighbors
    restricted: bool

    @classmethod
    def of(
        cls, kernel: Any, trend: Any, noise: Any, transform: Any, neighbors: Any, likelihood: Any
    ) -> "FitOptions":
        several = isinstance(transform, list | tuple) and len(transform) > 0
        transform_specs = tuple(map(transform_spec_of, transform if several else [transform]))
        window = neighbors_of(neighbors)
        given = None if kernel is None or _is(kernel, "auto") else kernel_of(kernel)
        return cls(given, trend, noise, transform_specs, window, _is_restricted(likelihood, given))

    @property
    def fits_noise(self) -> bool:
        return _is(self.noise, "fit")

    def distances(self, given: object) -> Distances:
        """The `distances` argument. It stays "auto" only where the model may choose."""
        distances = distances_of(given)
        has_sectors = isinstance(self.neighbors, Neighborhood) and self.neighbors.sectors > 1
        if distances == "auto" and (self.kernel is not None or has_sectors):
            return "grid"
        return distances


def _secondary_transforms(
    input_data: InputData, recipe: FitOptions, threads: int | None
) -> list[Transform]:
    count, transforms = len(input_data.secondary), []
    if len(recipe.transform_specs) not in (1, count + 1):
        raise KrigingError(
            f"transform must be one, or a list with one for each of the {count + 1} variables."
        )
    if count and recipe.fits_noise:
        raise KrigingError("Cokriging cannot fit the noise. Give its variance, or use a Nugget.")
    for number, own in enumerate(input_data.secondary, 1):
        transform_spec = (
            recipe.transform_specs[number]
            if len(recipe.transform_specs) > 1
            else TransformSpec("auto")
        )
        transform_spec.require_fit_for(own.values, own.name)
        training = input_data.training.variable(number)
        transforms.append(
            secondary_transform(training, transform_spec, recipe.kernel is None, threads)
        )
    return transforms


def fit_intake(input_data: InputData, recipe: FitOptions, threads: int | None) -> Model:
    observed, space, window, noise = (
        input_data.observed,
        input_data.space,
        recipe.neighbors,
        recipe.noise,
    )
    transform_spec, fit_noise, free_trend = (
        recipe.transform_specs[0],
        recipe.fits_noise,
        _is(recipe.trend, "auto"),
    )
    others = _secondary_transforms(input_data, recipe, threads)
    training = input_data.training.with_secondary(others) if others else input_data.training
    notes, choice = list(observed.notes), None
    mean = training.trend("constant" if free_trend else recipe.trend)
    transform_spec.require_fit_for(observed.values, observed.name)
    _check_sectors(window, space)

    if recipe.kernel is None:
        require_feasible(window, len(training.raw))
        mean.require_independent(training.prepare(mean, Identity()).drift)
        options = {"free_trend": free_trend, "fit_noise": fit_noise}
        choice, doubts = _automatic(
            input_data, training, mean, transform_spec, neighbors=window, threads=threads, **options
        )
        best = choice.ranking[0]
        kernel, mean, scale = best.kernel, best.trend, best.transform
        samples = training.prepare(mean, scale)
        notes += doubts + _notes_on_estimate(samples, training, True)
    else:
        kernel = with_speeds(coregionalised(recipe.kernel, len(others) + 1), training.raw.domain)
        _check_kernel(kernel, mean)
        scale = settle_transform(
            training.variable(0), replace(mean, variables=1), transform_spec, threads
        )
        samples = training.featured(kernel).prepare(mean, scale)
        samples = samples if fit_noise else _averaged(samples, kernel, notes)
        mean.require_independent(samples.drift)
        require_feasible(window, len(samples))
        if kernel.free_parameters or fit_noise:
            notes += _notes_on_estimate(samples, training, False)
            distinct = _without_copies(samples, training)
            kernel = estimate(kernel, distinct, fit_noise, recipe.restricted, threads)
    if fit_noise:
        kernel, noise = split_off_noise(kernel)
        samples = replace(samples, noise=np.full(len(samples), noise))

    description = kernel.describe(samples.domain)
    return Model(
        kernel=kernel,
        noise=noise if isinstance(noise, str) or np.ndim(noise) else float(noise or 0),
        _input_data=replace(input_data, observed=replace(observed, notes=tuple(notes))),
        _secondary_transforms=tuple(own.text for own in others),
        _restricted=recipe.restricted,
        _candidates=table_of_candidates(choice, fit_noise),
        _predictor=Predictor(
            description,
            samples,
            space,
            mean,
            scale,
            window,
            threads,
            input_data.rasters,
            choose_method(description, samples, window),
        ),
    )


def fit(
    data: Any,
    value: Any,
    *,
    kernel: Kernel | str = "auto",
    trend: TrendArgument = "auto",
    covariates: Any = None,
    secondary: Any = None,
    noise: Any = 0.0,
    transform: str | Sequence[str | None] | None = "auto",
    neighbors: str | int | Neighborhood = "auto",
    likelihood: str = "reml",
    distances: str = "auto",
    x: Hashable = None,
    y: Hashable = None,
    z: Hashable = None,
    time: Hashable = None,
    crs: Any = None,
    missing: float | str | Sequence[float | str] | None = None,
    censored: str | None = None,
    layer: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    threads: int | None = None,
) -> Model:
    """Fits a kriging model to point measurements.

    Parameters
    ----------
    data, value
        A GeoDataFrame, DataFrame or file's path, with a column's name; or an (n, d) array of
        coordinates, with an array of n values.
    kernel
        Parameters that are given stay fixed, and those left out are estimated by REML.
        "auto" chooses the kernel, and with it the trend and transform that are left to "auto".
    trend
        "constant" (ordinary kriging, and what "auto" means once a kernel is given), "linear" or
        "quadratic"; or a known mean (simple kriging), as a number or a function of an (n, d)
        array of coordinates.
    covariates
        For kriging with external drift: columns of numbers or categories, and `{name: raster}`
        with a path, a DataArray or `Categories` of either.
    secondary
        For cokriging: further columns, which may be empty where the value is not and the other
        way round; or `{column: another table or file}`.
    noise
        The variance of the measurement error: a number, a column's name, an array, or "fit".
        Unlike a nugget, it is filtered out of the predictions and their variance.
    transform
        None, "log", "normal_score", "boxcox", or such as "boxcox(power=0.5, shift=1)". The kernel,
        the noise and a known mean are then in transformed units, and results in the data's.
        "auto" means None once one of those three is given. In cokriging, a list has one for each
        variable.
    neighbors
        "all" is exact kriging. "auto" is too for up to 10,000 samples, and past that kriges the
        residuals from one global trend in blended patches. A number of nearest samples, or a
        `Neighborhood`, is a moving window.
    likelihood
        "reml", which allows for the trend's being estimated, or "ml", for a given kernel.
    distances
        For a projected CRS: "grid" measures in its plane, and "ground" on the globe. "auto" is
        "ground" for the automatic model where the projection's scale varies much over the
        samples. "raw" is "grid" without the CRS's axis directions and unit of height.
    x, y, z, crs
        The coordinate columns and their CRS, where the data does not say. `z="geometry"` takes
        the points' own Z. `crs="planar"` overrides columns named as longitude and latitude.
    time
        For space-time kriging: a column of dates, which kernels see as days, or of numbers.
    missing
        Codes for a missing value, such as -9999 or "lost". With `[]`, no number is one.
    censored
        What stands for an entry such as "<0.05": "half" the limit, the "limit", "zero", or "omit".
    layer, decimal, encoding
        As in `read`.
    threads
        By default, all the cores.

    Examples
    --------
    >>> import kriging as kg
    >>> model = kg.fit([[0, 0], [10, 0]], [1, 3], kernel=kg.Spherical(sill=1, range=20))
    >>> model.predict([[0, 0], [5, 0]]).round(3)
       prediction  variance
    0         1.0     0.000
    1         2.0     0.391
    """
    count_threads(threads)
    recipe = FitOptions.of(kernel, trend, noise, transform, neighbors, likelihood)
    with single_threaded_blas():
        input_data = take_in(
            data,
            value,
            Layout(x, y, z, time),
            crs=crs,
            noise=0 if recipe.fits_noise or noise is None else noise,
            covariates=covariates,
            secondary=secondary,
            distances=recipe.distances(distances),
            read_options=ReadOptions.of(missing, censored, decimal, layer, encoding),
            threads=threads,
        )
        return fit_intake(input_data, recipe, threads)
