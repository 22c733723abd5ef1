"""The covariance matrix of a kernel at a user's points."""

from typing import Protocol

import numpy as np

from ..arrays import Floats, require_finite
from ..core.memory import require_memory
from ..covariance.description import Description, Domain, covariance_matrix
from ..covariance.traits import Family
from ..duplicates import identity_tags, label_places, tolerance_of
from ..errors import KrigingError


class _Kernel(Protocol):
    def featured(self, domain: Domain, coordinates: Floats) -> tuple[Domain, Floats | None]: ...
    def describe(self, domain: Domain) -> Description: ...


def evaluate(kernel: _Kernel, left: Floats, right: Floats | None, threads: int | None) -> Floats:
    """The (n, m) covariances of `left` (d, n) with `right` (d, m) or, if that is None, itself."""
    sets = [left] if right is None else [left, right]
    columns = sets[-1]
    if len(left) != len(columns):
        raise KrigingError(
            f"X has {len(left)} coordinates and Y has {len(columns)}; they must match."
        )
    n = left.shape[1]
    m = columns.shape[1]
    require_memory(8 * n * m, f"A {n:,} × {m:,} covariance matrix", "Use fewer points.")
    if n * m == 0:
        return np.empty((n, m))
    for points in sets:
        require_finite(points, "The points")

    domain = Domain.around(left, len(left), tolerance_of(np.hstack(sets)))
    domain, left_features = kernel.featured(domain, left)
    right_features = left_features if right is None else domain.features_at(right)
    features = (left_features, right_features)
    description = kernel.describe(domain)
    if not any(part.family == Family.NUGGET for part in description):
        return covariance_matrix(description, left, columns, threads=threads, features=features)

    # Repeated points get tags that keep their nuggets apart, and those of Y match none of X.
    tags = [identity_tags(label_places(points, domain.tolerance)) for points in sets]
    right_tags = tags[0] if right is None else -tags[1]
    return covariance_matrix(description, left, columns, (tags[0], right_tags), threads, features)
