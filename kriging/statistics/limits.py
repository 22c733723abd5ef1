"""The numbers of samples at which estimation and selection change to a cheaper method.

Read them as `limits.NAME`, and never import one by name: a test that changes a limit must reach
every user of it. The limits that choose a solver for prediction are in `solvers.limits`.
"""

# A search compares many starts or candidates. Up to this many samples it uses the exact
# likelihood, and with more Vecchia's, which is then the cheaper one.
MAX_SAMPLES_FOR_EXACT_SEARCH = 300

# Up to this many samples, the last climb for a given kernel and a reported likelihood are exact.
# Each step of that climb inverts a matrix of this order.
MAX_SAMPLES_FOR_EXACT_LIKELIHOOD = 3000

# Up to this many samples, the automatic selection holds out every block in turn, from one exact
# factorisation for each candidate. With more, it predicts some blocks with a local solver.
MAX_SAMPLES_FOR_EXACT_HOLDOUT = 1500

# The same for the local variance, which holds out more folds, so that a factor pays for longer.
MAX_SAMPLES_FOR_EXACT_LOCAL_VARIANCE = 3000


def estimates_by_vecchia(count: int, *, automatic: bool) -> bool:
    """Whether a kernel's estimate from `count` samples maximises Vecchia's approximation.

    The automatic selection keeps the estimate of its search. A kernel that the user gave is
    refined by the exact likelihood for as long as that is affordable.
    """
    if automatic:
        return count > MAX_SAMPLES_FOR_EXACT_SEARCH
    return count > MAX_SAMPLES_FOR_EXACT_LIKELIHOOD
