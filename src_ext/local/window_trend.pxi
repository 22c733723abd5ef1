# The trend in one moving window, by generalised least squares.
#
# Its terms are centred on the window and scaled by its size. Where the samples all but fail to
# determine it, as on one track, and it would swamp the result, its slopes get a prior that keeps
# each one's effect at the target within the field's own spread. A covariate's effect, such as
# that of a category which the window lacks, may be as large as the values' whole spread.
#
# Uses: only base/.

cdef double THIN = 0.01  # a smaller pivot: the window is some ten times longer than wide
cdef double SWAMPED = 4  # the trend's error variance, in prior variances

cdef struct Trend:
    Py_ssize_t terms, monomials, sets
    double spread  # the variance of a covariate's effect
    bint has_constant
    const double* gram  # lanes of (F, y)' K^-1 F, (terms + sets, terms)
    const double* pulled  # lanes of (F, y)' K^-1 k
    const double* drift  # the target's own terms
    double* work  # (terms + sets + 1, terms)


cdef double solve_trend(const Trend* trend, double ridge, double prior) noexcept nogil:
    """Leaves R^-T F' K^-1 y for each set, and then R^-T (f - F' K^-1 k), in `work`.

    Returns the slopes' smallest pivot, as a share of the heaviest term's weight.
    """
    cdef Py_ssize_t i, j, t, terms = trend.terms
    cdef double total, least = INFINITY, most = 0
    cdef double* work = trend.work
    for i in range(terms + trend.sets + 1):
        for j in range(min(i + 1, terms)):
            if i < terms + trend.sets:
                total = trend.gram[(i * terms + j) * LANES]
            else:
                total = trend.drift[j] - trend.pulled[j * LANES]
            if i == j and i >= trend.has_constant:
                if i < trend.monomials:
                    total += ridge * max(1.0, trend.drift[j] * trend.drift[j]) / prior
                else:
                    total += ridge / trend.spread
            for t in range(j):
                total -= work[i * terms + t] * work[j * terms + t]
            if i == j:
                if i >= trend.has_constant:
                    least = min(least, total)
                most = max(most, trend.gram[(i * terms + i) * LANES])
                work[i * terms + j] = 1 / sqrt(total) if total > 0 else INFINITY
            else:
                work[i * terms + j] = total * work[j * terms + j]
    return least / most


cdef inline double trend_effect(const Trend* trend, Py_ssize_t row) noexcept nogil:
    """On the mean of a set of values or, for the row after them, on the variance."""
    cdef const double* gaps = trend.work + (trend.terms + trend.sets) * trend.terms
    cdef double total = 0
    cdef Py_ssize_t j
    for j in range(trend.terms):
        total += gaps[j] * trend.work[(trend.terms + row) * trend.terms + j]
    return total


cdef inline bint estimate_trend(const Trend* trend, double prior) noexcept nogil:
    """True if the slopes needed their prior."""
    cdef double least = solve_trend(trend, 0, prior)
    if least > THIN or trend.terms == trend.has_constant:
        return False
    if not least > 1e-9:  # it may still be determined where the target is
        solve_trend(trend, 1e-7, prior)
    if trend_effect(trend, trend.sets) <= SWAMPED * prior:
        return False
    solve_trend(trend, trend.terms - trend.has_constant, prior)
    return True
