"""The samples' groups, such as survey lines, and the errors that the readings of each share."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from ..arrays import Floats, Integers
from ..covariance.description import Description
from ..covariance.groups import SHAPE_COUNT, SHAPES_OF, error_structures
from .samples import Samples


def with_group_rows(samples: Samples) -> Samples:
    """The samples with their groups and shapes among the rows that a kernel may read."""
    if samples.groups is None or samples.domain.group_rows:
        return samples
    assert samples.group_shapes is not None
    rows = np.vstack([samples.groups, samples.group_shapes[1:]])
    return replace(
        samples,
        domain=replace(samples.domain, group_rows=len(rows)),
        features=rows if samples.features is None else np.vstack([samples.features, rows]),
        group_variances=None,
    )


def among_readings(description: Description, samples: Samples) -> tuple[Description, Samples]:
    """The covariance of the readings, with their groups' errors, and the samples that it reads."""
    if not samples.group_variances:
        return description, samples
    readings = with_group_rows(samples)
    for kind, variance in samples.group_variances.items():
        description += error_structures(kind, variance, readings.domain)
    return description, readings


@dataclass(frozen=True, eq=False)
class GroupErrors:
    """The groups' errors at the samples, as Z u for weights u that are standard normal.

    Attributes
    ----------
    design
        Z, of shape (samples, weights).
    groups, shapes, scales
        For each weight: its group, its row of the samples' shapes, and its standard deviation.
    """

    design: csr_array
    groups: Integers
    shapes: Integers
    scales: Floats

    @classmethod
    def of(cls, samples: Samples) -> "GroupErrors":
        """The errors of samples that have groups. There are no weights without variances."""
        assert samples.groups is not None
        assert samples.group_shapes is not None
        deviations = np.zeros(SHAPE_COUNT)
        for kind, variance in (samples.group_variances or {}).items():
            deviations[SHAPES_OF[kind]] = np.sqrt(variance)
        entries = deviations[:, None] * samples.group_shapes
        shapes, rows = np.nonzero(entries)
        keys, columns = np.unique(samples.groups[rows] * SHAPE_COUNT + shapes, return_inverse=True)
        design = csr_array((entries[shapes, rows], (rows, columns)), (len(samples), len(keys)))
        groups, shapes = np.divmod(keys, SHAPE_COUNT)
        return cls(design, groups, shapes, deviations[shapes])

    def __len__(self) -> int:
        return len(self.groups)

    def subset(self, weights: Integers) -> "GroupErrors":
        """The part of the errors that some of the weights make."""
        design = csr_array(self.design[:, weights])
        return GroupErrors(design, self.groups[weights], self.shapes[weights], self.scales[weights])

    def at_samples(self, weights: Floats) -> Floats:
        """The errors (k, samples) for k rows of weights."""
        return np.asarray(self.design @ weights.T).T

    @property
    def variances(self) -> Floats:
        """The variance of each sample's error, before any reading is seen."""
        return np.asarray(self.design.multiply(self.design).sum(axis=1))


def draw_group_errors(samples: Samples, count: int, rng: np.random.Generator) -> Floats | float:
    """So many draws of the groups' errors at the samples, or 0 if there are none."""
    if not samples.group_variances:
        return 0.0
    errors = GroupErrors.of(samples)
    return errors.at_samples(rng.standard_normal((count, len(errors))))


def typical_error_variance(samples: Samples) -> float:
    """The variance of the error that its group gives a new reading, as a mean over the samples."""
    if not samples.group_variances:
        return 0.0
    return float(GroupErrors.of(samples).variances.mean())
