"""The options that give a fitted model again, with nothing left to choose."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from pyproj import CRS

from ..inputs.samples import InputData
from ..kernels import Kernel
from ..posterior.predictor import Predictor
from ..statistics.transforms import Transform
from .grouping import (
    settled_groups,
)
from .options import FitOptions
from .plan import FitPlan


def _settled_numbers(given: Any) -> Any:
    """None, a column's name, a number, or an array that its owner can no longer change."""
    if isinstance(given, str | None):
        return given
    if np.ndim(given) == 0:
        return float(given)
    array = np.array(given)
    array.flags.writeable = False
    return array


def _settled_crs(crs: Any) -> str | int | None:
    """An object becomes text: its code if it has one, which takes a search unless it was given."""
    if isinstance(crs, str | int | None):
        return crs
    if isinstance(crs, CRS) and crs.srs.startswith("EPSG:"):
        return crs.srs
    return CRS(crs).to_string()


def _settled_secondary(given: Any) -> list[Any] | None:
    """The secondary variables' names, each with its file but without any table of its own."""
    entries: list[Any] = []
    for entry in given if isinstance(given, list | tuple) else [given]:
        if isinstance(entry, Mapping):
            for name, table in entry.items():
                if table is None:
                    entries.append(name)
                elif isinstance(table, str | os.PathLike):
                    entries.append({name: os.fspath(table)})
                else:
                    entries.append({name: "<a table>"})
        elif entry is not None:
            entries.append(entry)
    return entries or None


def settled_options(
    plan: FitPlan,
    input_data: InputData,
    predictor: Predictor,
    kernel: Kernel,
    noise: object,
    secondary_transforms: list[Transform],
) -> FitOptions:
    """The options that give the fitted model again. Those not named here stay as they were."""
    transform: Any = predictor.transform.text
    if not all(other.is_identity for other in secondary_transforms):
        transform = [transform, *(other.text for other in secondary_transforms)]
    rasters = input_data.rasters
    covariates = [
        {name: rasters[name]} if name in rasters else name for name in input_data.observed.columns
    ]
    read_options = plan.read_options
    missing: list[Any] | None = [*read_options.codes, *read_options.words]
    if not (missing or read_options.keep_all_numbers):
        missing = None
    settled: dict[str, Any] = {
        "kernel": kernel,
        "trend": predictor.trend.given,
        "transform": transform,
        "covariates": covariates or None,
        "secondary": _settled_secondary(plan.options.secondary),
        "distribution": input_data.training.observation.distribution,
        "trials": _settled_numbers(plan.options.trials),
        "exposure": _settled_numbers(plan.options.exposure),
        "limits": input_data.training.observation.limits.argument,
        "period": None,
        "noise": _settled_numbers(0.0 if noise is None else noise),
        "groups": settled_groups(plan.options.groups, input_data),
        "group_variances": "fit",
        "local_variance": predictor.local_variance is not None,
        "neighbors": plan.neighbors,
        "likelihood": plan.likelihood,
        "distances": input_data.space.distances,
        "crs": _settled_crs(plan.options.crs),
        "missing": missing,
    }
    if predictor.samples.groups is not None:
        settled["group_variances"] = dict(predictor.samples.group_variances or {}) or 0
    return replace(plan.options, **settled)
