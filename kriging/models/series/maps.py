"""The maps of a series' members, stacked on one grid."""

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...arrays import Floats
from ...core.memory import require_memory
from ...geography.cover import Cover
from ...notes import add_note, collecting_notes
from ...posterior.grids import shape_in_words
from ..fitted import FittedModel
from ..results import GridRequest, arrays_of
from .members import Outcomes, for_each

_BYTES_FOR_A_CELL = 12  # in the stack, and half as much again while a member is computed


def _system_key(fitted: FittedModel) -> Hashable:
    """The same for models that differ only in their values."""
    predictor = fitted.predictor
    samples = predictor.samples
    arrays = samples.positions, samples.drift, samples.noise, predictor.space.origin
    scalings = tuple(
        covariate.levels or (covariate.centre, covariate.scale)
        for covariate in predictor.trend.covariates
    )
    contents = tuple(array.tobytes() for array in arrays)
    if samples.group_variances and samples.groups is not None:
        contents += samples.groups.tobytes(), repr(samples.group_variances).encode()
    return fitted.kernel, fitted.options.trend, scalings, samples.domain.scales, contents


@dataclass(frozen=True, eq=False)
class Stack:
    """Maps each fitted member. Those of the other `labels` are NaN.

    Each method returns an array for each output, whose first axis runs over all the labels, and
    what became of each member.
    """

    fits: Mapping[Hashable, FittedModel]
    labels: tuple[Hashable, ...]
    kind: str
    request: GridRequest

    @property
    def can_share(self) -> bool:
        """Whether `shared` serves: the maps are eager, flat and of points, and have one cover."""
        request = self.request
        is_plain = request.block is None and request.chunks is None and not request.layers.shape
        return is_plain and not request.extent.follows_samples

    def shared(self, cover: Cover) -> tuple[list[Any], Outcomes[Any]]:
        """Members with the same kernel and stations share a factor and a variance map."""
        request = self.request
        results, maps = self._empty_maps()
        inside = cover.inside(request.grid)
        groups: dict[Hashable, list[Hashable]] = {}
        group_of = {}
        for label, fitted in self.fits.items():
            if request.outputs.local_factor or not fitted.predictor.has_solver_variance:
                continue
            group_of[label] = groups.setdefault(_system_key(fitted), [])
            group_of[label].append(label)
        field_notes: dict[Hashable, set[str]] = {}  # of the members whose field has been kriged

        def krige_group(group: list[Hashable]) -> None:
            predictors = [self.fits[label].predictor for label in group]
            values = np.vstack([predictor.samples.values for predictor in predictors])
            together = predictors[0].with_rasters(request.rasters).of_values(values)
            with collecting_notes() as notes:
                *means, variance = together.field_on(request.grid, inside)
                together.report_conditioning()
            for label, mean in zip(group, means, strict=True):
                maps[label][0] = mean
                maps[label][1] = variance
                field_notes[label] = notes

        def finish(label: Hashable) -> None:
            if label not in group_of:
                np.stack(arrays_of(self.fits[label], request), out=maps[label])
                return
            if label not in field_notes:
                krige_group(group_of[label])
            for note in field_notes[label]:
                add_note(note)
            predictor = self.fits[label].predictor
            predictor.finished(maps[label], request.outputs, predictor.threads)

        return list(results.swapaxes(0, 1)), for_each(finish, self.fits, self.kind)

    def one_by_one(self) -> tuple[list[Any], Outcomes[Any]]:
        """Each member is mapped as it would be alone."""
        if self.request.chunks is not None:
            return self._lazy()
        results, maps = self._empty_maps()

        def fill(label: Hashable) -> None:
            np.stack(arrays_of(self.fits[label], self.request), out=maps[label])

        return list(results.swapaxes(0, 1)), for_each(fill, self.fits, self.kind)

    def _lazy(self) -> tuple[list[Any], Outcomes[Any]]:
        outcomes = for_each(
            lambda label: arrays_of(self.fits[label], self.request), self.fits, self.kind
        )
        empty = [np.full_like(array, np.nan) for array in next(iter(outcomes.results.values()))]
        members = [outcomes.results.get(label, empty) for label in self.labels]
        return [np.stack(arrays) for arrays in zip(*members, strict=True)], outcomes

    def _empty_maps(self) -> tuple[Floats, dict[Hashable, Floats]]:
        """NaN of shape (members, outputs, ...), and each member's part of that."""
        shape = len(self.labels), len(self.request.outputs), *self.request.shape
        require_memory(
            _BYTES_FOR_A_CELL * math.prod(shape),
            f"{len(self.labels):,} maps of {shape_in_words(self.request.shape)} cells",
            "Use larger cells, or chunks='auto'.",
        )
        results = np.full(shape, np.nan)
        return results, dict(zip(self.labels, results, strict=True))
