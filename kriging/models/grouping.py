"""The options `groups` and `group_variances`, and what a model tells of its groups."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Floats
from ..covariance.groups import SHAPES_OF, GroupVariances
from ..errors import KrigingError, counted, finite_number, listing
from ..inputs.samples import InputData
from ..inputs.targets import PointTargets
from ..posterior.predictor import Predictor
from ..selection.splits import lines_to_hold_out
from ..solvers.groups import GroupErrors, typical_error_variance
from ..solvers.samples import Samples
from ..statistics.group_terms import estimable_kinds
from ..statistics.lines import find_lines
from ..tables.columns import labels_in, names_for
from ..tables.groups import Groups
from .fitted import FittedModel

FROM_GEOMETRY = "geometry"
_WORDS = "auto", "none", FROM_GEOMETRY


def word_of(groups: object) -> str | None:
    """The word that the `groups` argument is, or None if it gives labels."""
    if groups is None or groups is False:
        return "none"
    return groups if isinstance(groups, str) and groups in _WORDS else None


def has_label_for_each_row(groups: Any) -> bool:
    """Whether the `groups` argument holds the labels themselves, and is no name or word."""
    return np.ndim(groups) > 0


def _pairs_of(given: Any) -> list[tuple[Any, Any]]:
    if isinstance(given, Mapping):
        return list(given.items())
    pairs: list[tuple[Any, Any]] = []
    for entry in given if isinstance(given, list | tuple) else [given]:
        if isinstance(entry, Real):
            pairs.append(("offset", entry))
            continue
        kind, _, number = str(entry).rpartition("=")  # as the command has it
        try:
            pairs.append((kind or "offset", float(number)))
        except ValueError:
            raise KrigingError(
                "group_variances must be 'fit', the variance of the offsets, or such as "
                f"{{'offset': 25, 'drift': 4}}, not {given!r}."
            ) from None
    return pairs


def group_variances_of(given: object) -> GroupVariances | None:
    """The positive variances that the `group_variances` argument gives, or None to fit them."""
    if given is None or (isinstance(given, str | list) and given in ("fit", ["fit"])):
        return None
    variances = {}
    for kind, number in _pairs_of(given):
        if kind not in SHAPES_OF or kind in variances:
            raise KrigingError(
                f"group_variances may name each of {listing(list(SHAPES_OF))} once, not as in "
                f"{given!r}."
            )
        variances[kind] = finite_number("group_variances", number)
        if variances[kind] < 0:
            raise KrigingError(f"group_variances are variances, and cannot be {number!r}.")
    return {kind: variances[kind] for kind in SHAPES_OF if variances.get(kind)}


def with_found_lines(
    input_data: InputData, given: object, is_automatic: bool, threads: int | None
) -> InputData:
    """The samples with their lines as groups, if `given` asks for that and they lie on lines."""
    word = word_of(given)
    is_flat = input_data.training.raw.domain.ground_dims == 2
    by_default = word == "auto" and is_automatic and is_flat and not input_data.secondary
    if not (by_default or word == FROM_GEOMETRY):
        return input_data
    numbers = find_lines(input_data.training, threads)
    if numbers is None:
        return input_data
    return input_data.with_groups(Groups(numbers, pd.RangeIndex(numbers.max() + 1)), labelled=False)


def settled_groups(given: Any, input_data: InputData) -> Any:
    """The `groups` that give a fitted model again: None, a name, or an array that cannot change."""
    groups = input_data.observed.groups
    if groups is None:
        return None
    if word_of(given) is not None:
        return FROM_GEOMETRY
    if not has_label_for_each_row(given):
        return given.item() if isinstance(given, np.generic) else given
    array = np.array(given, object).ravel()
    array.flags.writeable = False
    return array


def notes_on_groups(
    given: object, input_data: InputData, samples: Samples, is_automatic: bool
) -> list[str]:
    """What was made of the groups. `samples` have the variances that were settled."""
    groups = input_data.observed.groups
    if groups is None:
        if word_of(given) == FROM_GEOMETRY:
            return ["The samples do not lie on lines, so they have no groups."]
        return []
    if word_of(given) is not None:
        finding = f"Found {counted(len(groups.labels), 'line')} among the samples"
        if is_automatic and lines_to_hold_out(samples) is not None:
            finding += ", and held out whole lines to choose the model"
        if samples.group_variances:
            return [
                f"{finding}. The error of each was filtered out of the map. Name a column of "
                "labels as groups=, or turn this off with groups=None."
            ]
        return [f"{finding}. They were not levelled."]
    notes = []
    if count := int(np.count_nonzero(groups.numbers < 0)):
        notes.append(
            f"Gave {counted(count, 'sample')} with no label an error each, and one that they share."
        )
    if samples.group_variances:
        return notes
    if estimable_kinds(samples):
        reason = "The groups show no offsets or drifts"
        if is_automatic:
            reason += " whose removal predicts held-out samples better"
        return [*notes, f"{reason}, so nothing was filtered out."]
    return [
        *notes,
        "The groups' errors were not estimated. That takes two groups or more, and some with "
        "several samples.",
    ]


def with_strays_as_one_line(samples: Samples, input_data: InputData) -> Samples:
    """The samples as they are kriged, if some of them have no label, or are on no line.

    Those may belong to a few of the groups. As a group each, they would outvote the others on the
    map's level. So they share one offset, and each has another as noise.
    """
    groups = input_data.observed.groups
    variance = (samples.group_variances or {}).get("offset")
    if not variance or groups is None or samples.groups is None:
        return samples
    count = len(groups.labels)
    noise = samples.noise + variance * (samples.groups >= count)
    return replace(samples, groups=np.minimum(samples.groups, count), noise=noise)


def line_variance_of(given: object, samples: Samples) -> float:
    """The variance that every point target gets, which is 0 unless the lines had no labels."""
    return 0.0 if word_of(given) is None else typical_error_variance(samples)


def reading_variances(fitted: FittedModel, targets: PointTargets) -> Floats | float:
    """The variance of a group's error, at each site that has a label in the groups' column."""
    name: Any = fitted.options.groups
    is_column = word_of(name) is None and not has_label_for_each_row(name)
    if not (is_column and names_for(targets.frame, name)):
        return 0.0
    labels = labels_in(targets.frame, name, "groups", fitted.input_data.observed.read_options)
    has_label = labels.notna().to_numpy()[targets.is_complete]
    return np.where(has_label, typical_error_variance(fitted.predictor.samples), 0.0)


def groups_in_words(samples: Samples) -> str:
    """A line of a model's summary, for samples that have `group_variances`."""
    assert samples.group_variances is not None
    sizes = [f"{kind} {variance**0.5:.3g}" for kind, variance in samples.group_variances.items()]
    return f"Standard deviations of the groups' errors: {', '.join(sizes)}"


def table_of_groups(input_data: InputData, predictor: Predictor) -> pd.DataFrame:
    """Each labelled group's samples and estimated error. See `Model.groups`."""
    groups = input_data.observed.groups
    labels = pd.Index([]) if groups is None else groups.labels
    count = len(labels)
    columns = {name: np.zeros(count) for name in ("offset", "standard_error", "drift")}
    sizes = np.zeros(count, np.intp)
    if groups is not None:
        sizes = np.bincount(groups.numbers[groups.numbers >= 0], minlength=count)
    samples = predictor.samples
    if samples.group_variances:
        errors, means, deviations = predictor.solver.group_weights()
        if "offset" in samples.group_variances:
            columns["offset"][:] = np.nan
            columns["standard_error"][:] = np.nan
        chosen = (errors.shapes == SHAPES_OF["offset"].start) & (errors.groups < count)
        columns["offset"][errors.groups[chosen]] = (errors.scales * means)[chosen]
        columns["standard_error"][errors.groups[chosen]] = (errors.scales * deviations)[chosen]
        columns["drift"] = _drifts(errors, means, samples)[:count]
    return pd.DataFrame({"samples": sizes, **columns}, labels.rename("group"))


def _drifts(errors: GroupErrors, means: Floats, samples: Samples) -> Floats:
    """How much each group's straight drift rises from its start to its end."""
    assert samples.groups is not None
    assert samples.group_shapes is not None
    row = SHAPES_OF["drift"].start
    ends = np.zeros(samples.groups.max() + 1)
    np.maximum.at(ends, samples.groups, samples.group_shapes[row])
    slopes = np.zeros(len(ends))
    chosen = errors.shapes == row
    slopes[errors.groups[chosen]] = (errors.scales * means)[chosen]
    return 2 * ends * slopes
