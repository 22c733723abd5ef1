"""A model in words."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ..covariance.description import (
    Description,
    Family,
    is_plain,
    prior_variance,
    radial_profile,
    spatial_structures,
)
from ..geography.crs import crs_label, length_unit
from ..posterior.predictor import Predictor
from ..selection.search import Choice
from ..statistics.estimation import split_off_noise
from ..tables.locations import Layout

if TYPE_CHECKING:
    from .model import Model

CANDIDATE_COLUMNS = "kernel", "trend", "transform", "noise", "crps", "rmse", "coverage95"


def arguments_of(model: "Model") -> dict[str, str]:
    """The arguments of `fit` that give this model again, as Python text."""
    trend = getattr(model.trend, "__name__", None) or repr(model.trend)
    arguments = {"kernel": repr(model.kernel), "trend": trend, "transform": repr(model.transform)}
    if model.covariates:
        rasters = model.rasters
        arguments["covariates"] = repr(
            [{name: rasters[name]} if name in rasters else name for name in model.covariates]
        )
    if model.secondary:
        arguments["secondary"] = repr(list(model.secondary))
    if np.ndim(model.noise):
        arguments["noise"] = "<one for each sample>"
    elif model.noise:
        arguments["noise"] = repr(model.noise)
    if model.neighbors != "auto":
        arguments["neighbors"] = repr(model.neighbors)
    if model.distances != "grid":
        arguments["distances"] = repr(model.distances)
    return arguments


def table_of_candidates(choice: Choice | None, fit_noise: bool) -> tuple[tuple[Any, ...], ...]:
    """Rows of CANDIDATE_COLUMNS, for the chosen model and its runners-up."""
    rows = []
    for entry in choice.ranking if choice else ():
        if fit_noise and len(entry.kernel.terms) == 1:
            continue
        kernel, noise = split_off_noise(entry.kernel) if fit_noise else (entry.kernel, None)
        scores = entry.trial.crps, entry.trial.rmse, entry.trial.coverage
        rows.append((kernel, entry.trend.given, entry.transform.text, noise, *scores))
    return tuple(rows)


def practical_range(parts: Description) -> float:
    """Where the correlation falls to 5%; a Spherical or a Cubic alone reaches 0 there."""
    if all(part.family in (Family.SPHERICAL, Family.CUBIC) for part in parts):
        return max(part.range for part in parts)
    distances = max(part.range for part in parts) * np.geomspace(1e-6, 1e6, 3000)
    profile = sum(radial_profile(part, distances / part.range) for part in parts)
    return float(np.interp(-0.05 * sum(part.sill for part in parts), -profile, distances))


def summarise(model: "Model", predictor: Predictor, layout: Layout) -> str:
    description, domain = predictor.description, predictor.samples.domain
    crs, spatial = model.crs, tuple(part for part in spatial_structures(description) if part.sill)
    lines = [
        f"Kriging model of {model.name!r} from {model.n_samples:,} samples in {crs_label(crs)}",
        ", ".join(f"{key}={text}" for key, text in arguments_of(model).items()),
    ]
    if not any(
        part.family == Family.POWER or Family.DOT <= part.family < Family.COREGION
        for part in description
    ):
        lines.append(f"Total sill {prior_variance(description):.6g}")
        lines[-1] += " in transformed units" * bool(predictor.transform.text)
        if spatial and is_plain(description, domain.dims):
            lines[-1] += f", practical range {practical_range(spatial):.4g} ({length_unit(crs)})"
    if domain.timed:
        unit = "days" if layout.dated else "its own unit"
        lines.append(f"The time, {layout.time!r}, is axis {domain.ground_dims}, in {unit}")
    if model.covariates:
        table = model.weights().table
        found = (
            f"{name} {row.estimate:.4g} ± {row.standard_error:.2g}"
            for name, row in table.iterrows()
        )
        lines.append(f"Coefficients, with standard errors: {', '.join(found)}")
    if count := len(model.candidates):
        lines.append(f"Chosen from {count} candidates on held-out blocks")
    return "\n  ".join([*lines, f"Method: {model.method}", *model.notes])
