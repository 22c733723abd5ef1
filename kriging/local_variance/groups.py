"""Keeps the errors of groups, and their uncertainty, out of the local factor.

A held-out line's error is mostly its offset, which says nothing of the field. An error that all
the lines share shows in no held-out error at all. So the factor is learnt from the levelled values,
and scales only the variance that would remain if the groups' errors were known.
"""

from dataclasses import replace

import numpy as np

from ..notes import collecting_notes
from ..solvers.base import Solver
from ..solvers.local import request_at
from ..solvers.samples import Samples

_PROBES = 200  # samples at which the variances are compared


def levelled_samples(solver: Solver) -> Samples:
    """The solver's samples less the estimated errors of their groups, which count as known."""
    samples = solver.samples
    values = samples.values - solver.estimated_group_errors
    return replace(samples, values=values, group_variances=None)


def levelling_variance(with_errors: Solver, levelled: Solver) -> float:
    """What the uncertainty of the groups' errors typically adds to a target's variance."""
    samples = levelled.samples
    probes = samples.subset(samples.spread_rows(_PROBES))
    variances = []
    for solver in with_errors, levelled:
        request = request_at(probes, solver.threads)
        with collecting_notes():  # the probes' notes belong to no result
            solver.predict(request)
        variances.append(request.variance)
    added = variances[0] - variances[1]
    return float(np.median(added[added > 0])) if (added > 0).any() else 0.0
