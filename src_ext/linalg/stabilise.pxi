# The rule that keeps a small, nearly singular system solvable, and one such system's factor.
#
# Uses: covariance/covariance, linalg/triangle, linalg/cholesky.

# Of the prior variance: the smallest pivot that is trusted, and the term added below it.
cdef double SMALLEST_PIVOT = 1e-10
cdef double STABILISER = 1e-9
cdef double SILENCING_NOISE = 1e30  # in prior variances, for a sample that only fills up a system


cdef inline Py_ssize_t odd_in_cache_lines(Py_ssize_t order) noexcept nogil:
    """A row length under which a strip does not crowd into a few cache sets."""
    return round_up(order + 8, 16) - 8


cdef inline void substitute_back(
    double* x, Py_ssize_t x_step, const double* a, Py_ssize_t ld, Py_ssize_t order,
) noexcept nogil:
    """Back substitution on one strip, which is forward substitution from the last row."""
    substitute(x + (order - 1) * x_step, -x_step, a + (order - 1) * (ld + 1), -ld, -1, order)


cdef Py_ssize_t factor_stably(
    Covariance covariance, const double* points, const double* extra, Py_ssize_t count,
    double prior, bint distinct, double* a, Py_ssize_t ld,
) noexcept nogil:
    """Factors the points' covariances, with `extra` on the diagonal, padded to whole blocks.

    Returns how often a stabilising term had to be added or raised.
    """
    cdef Py_ssize_t attempt, i, top, order = round_up(count, PAD)
    cdef double jitter = 0, least
    for attempt in range(8):
        least = INFINITY
        for i in range(order):
            top = i - i % PAD
            covariance.fill(points + i, ld, 1, points + top, ld, order - top, distinct,
                            a + i * ld + top, ld)
            if i < count:
                a[i * ld + i] += extra[i] + jitter
            else:
                a[i * ld + i] = SILENCING_NOISE * prior
        if factor_tile(a, ld, order) < 0:
            for i in range(count):
                least = min(least, a[i * ld + i])
            if least * least >= SMALLEST_PIVOT * prior:
                return attempt
        jitter = max(10 * jitter, STABILISER * prior)
    return 8
