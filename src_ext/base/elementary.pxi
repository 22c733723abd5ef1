# Trigonometric functions of vectors.
#
# Uses: only base/.

cdef inline vec nearest_whole(vec x) noexcept nogil:
    return (x + 6755399441055744.0) - 6755399441055744.0


cdef inline vec sin_pi(vec t) noexcept nogil:
    """sin(pi t), by Taylor's series within half a turn of 0."""
    t = t - 2.0 * nearest_whole(0.5 * t)
    cdef vec x = M_PI * vmax(vmin(t, 1.0 - t), -1.0 - t), square = x * x, total = splat(1)
    cdef int k
    for k in range(20, 0, -2):
        total = 1.0 - square * (1.0 / (k * (k + 1))) * total
    return x * total


cdef inline vec angle_of(vec sine, vec cosine) noexcept nogil:
    """For a cosine of at least 0. The series of the arctangent takes an eighth of the angle."""
    cdef vec length = splat(1), total = splat(0), t
    cdef int k
    for k in range(2):
        cosine += length
        length = vsqrt(cosine * cosine + sine * sine)
    t = sine / (cosine + length)
    for k in range(21, 0, -2):
        total = (1.0 / k) - t * t * total
    return 8.0 * t * total
