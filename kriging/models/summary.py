"""A fitted model in words."""

import numpy as np

from ..core.threads import single_threaded_blas
from ..covariance.description import (
    Description,
    is_plain,
    prior_variance,
    radial_profile,
    spatial_structures,
)
from ..geography.crs import crs_label, length_unit
from ..posterior.coefficients import weights_of
from .fitted import FittedModel
from .grouping import groups_in_words
from .local_variance import local_variance_in_words
from .observing import observation_in_words
from .options import DEFAULTS, OPTIONS

_PRACTICAL_CORRELATION = 0.05  # the field's convention for the range of a kernel without an end
_SEARCHED_RANGES = np.geomspace(1e-6, 1e6, 3000)


def _as_python(value: object) -> str:
    if isinstance(value, np.ndarray):
        return "<one for each sample>"
    return getattr(value, "__name__", None) or repr(value)


def arguments_of(fitted: FittedModel) -> dict[str, str]:
    """The arguments of `fit` that give this model again from the same data, as Python text."""
    arguments = {}
    for name, value in fitted.options.of_model().items():
        option = OPTIONS[name]
        text = _as_python(value)
        unspoken = map(_as_python, (getattr(DEFAULTS, name), *option.implied))
        is_needed = name == "distribution" and fitted.input_data.observed.sizes is not None
        if option.always_printed or is_needed or text not in unspoken:
            arguments[name] = text
    return arguments


def model_arguments_of(fitted: FittedModel) -> dict[str, str]:
    """Those of the arguments that say what was fitted, and not how the samples were read."""
    arguments = arguments_of(fitted)
    return {name: text for name, text in arguments.items() if OPTIONS[name].group == "model"}


def as_call(arguments: dict[str, str]) -> str:
    """Some arguments as they stand between the brackets of a call."""
    return ", ".join(f"{name}={text}" for name, text in arguments.items())


def practical_range(structures: Description) -> float:
    """The distance at which the correlation ends or, if it never does, falls to 5%."""
    longest = max(structure.range for structure in structures)
    if all(structure.traits.is_compact for structure in structures):
        return longest
    distances = longest * _SEARCHED_RANGES
    covariance = sum(radial_profile(part, distances / part.range) for part in structures)
    sill = sum(structure.sill for structure in structures)
    return float(np.interp(-_PRACTICAL_CORRELATION * sill, -covariance, distances))


def _sill_and_range(fitted: FittedModel) -> str:
    predictor = fitted.predictor
    description = predictor.description
    line = f"Total sill {prior_variance(description):.6g}"
    if fitted.compass is not None:
        line += " in each component of the unit vectors"
    elif not predictor.transform.unbounded.is_identity:
        line += " in transformed units"
    spatial = tuple(part for part in spatial_structures(description) if part.sill)
    if spatial and is_plain(description, predictor.samples.domain.dims):
        unit = length_unit(predictor.space.crs)
        line += f", practical range {practical_range(spatial):.4g} ({unit})"
    return line


def _coefficients(fitted: FittedModel) -> str:
    with single_threaded_blas():
        table = weights_of(fitted.predictor, fitted.kernel).table
    estimates = [
        f"{name} {row.estimate:.4g} ± {row.standard_error:.2g}" for name, row in table.iterrows()
    ]
    return f"Coefficients, with standard errors: {', '.join(estimates)}"


def title_of(fitted: FittedModel) -> str:
    """The first line of a model's summary."""
    crs = crs_label(fitted.predictor.space.crs)
    return f"Kriging model of {fitted.name!r} from {fitted.sample_count:,} samples in {crs}"


def details_of(fitted: FittedModel) -> list[str]:
    """The lines of a model's summary between its arguments and its notes."""
    predictor = fitted.predictor
    domain = predictor.samples.domain
    layout = fitted.input_data.layout
    lines = observation_in_words(fitted.input_data.training.observation)
    if all(structure.traits.has_sill for structure in predictor.description):
        lines.append(_sill_and_range(fitted))
    if predictor.samples.group_variances:
        lines.append(groups_in_words(predictor.samples))
    if domain.timed:
        unit = "days" if layout.dated else "its own unit"
        lines.append(f"The time, {layout.time!r}, is axis {domain.ground_dims}, in {unit}")
    if predictor.trend.covariates:
        lines.append(_coefficients(fitted))
    if predictor.local_variance is not None:
        lines.append(local_variance_in_words(predictor.local_variance))
    if fitted.candidates:
        lines.append(f"Chosen from {len(fitted.candidates)} candidates on held-out blocks")
    lines.append(f"Method: {predictor.solver.method}")
    return lines
