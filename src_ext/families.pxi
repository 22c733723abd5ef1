# The correlation functions. Their formulas are written here alone.

cpdef enum Family:
    CONSTANT
    SHARED  # a nugget that different points may share
    NUGGET
    EXPONENTIAL
    GAUSSIAN
    SPHERICAL
    MATERN_3_2
    MATERN_5_2
    STABLE
    POWER
    TABULATED
    CUBIC
    HOLE
    RATIONAL
    PERIODIC
    DOT  # this and the rest are in features.pxi
    ARCSINE
    LISTED
    COREGION

cpdef enum Table:
    # A tabulated function of s is a polynomial on each of 2^SPLIT pieces of each octave.
    TERMS = 8
    SPLIT = 5
    FIRST_OCTAVE = -104
    LAST_OCTAVE = 24

cdef struct Structure:
    Family family
    bint multiplies  # joins the structures before it in a product; otherwise starts a new term
    Py_ssize_t first, dims  # the rows of the points that it reads
    double sill, shape
    double scale  # s = scale |metric (a - b)|^2, the squared distance in ranges
    const double* metric  # dims x dims, or NULL for the identity
    bint aligned  # the metric is diagonal
    const double* table
    const double* shape_table  # the table's derivative with respect to the shape


cdef inline vec argument(Family family, const Structure* structure, vec distance) noexcept nogil:
    """The power of s that the family is a function of."""
    cdef vec s = structure.scale * distance
    if family == STABLE or family == POWER:
        return distance  # `raise_to_power` has been through the batch
    if family == SPHERICAL or family == CUBIC:
        return vsqrt(vmin(s, splat(1)))
    if family == HOLE or family == PERIODIC:
        return vsqrt(vmin(vmax(s, splat(1e-100)), splat(1e30)))
    if family == EXPONENTIAL or family == MATERN_3_2 or family == MATERN_5_2:
        return vsqrt(vmin(s, splat(1e6)))
    return s


cdef inline void raise_to_power(
    const Structure* structure, const double* distances, Py_ssize_t count, double* out,
) noexcept nogil:
    """s^(shape / 2), in two loops, as a processor overlaps short iterations best."""
    cdef vec s
    cdef Py_ssize_t i
    for i from 0 <= i < count by LANES:
        s = structure.scale * load(distances + i)
        store(out + i, if_less(s, splat(DBL_MIN), splat(-1000), 0.5 * structure.shape * vlog(s)))
    for i from 0 <= i < count by LANES:
        store(out + i, vexp(vmin(load(out + i), splat(700))))


cdef inline vec look_up(const double* table, vec s, vec* slope) noexcept nogil:
    """The tabulated function at s and, unless slope is NULL, s times its derivative."""
    cdef int64_t rows[LANES]
    cdef vec c[TERMS]
    cdef double lowest = ldexp(1, FIRST_OCTAVE), pieces = 1 << SPLIT
    cdef int k
    cdef vec t = vbin(vmin(vmax(s, splat(lowest)), splat(ldexp(1, LAST_OCTAVE))),
                      lowest, SPLIT, rows)
    for k in range(0, TERMS, 2):
        vlookup(table + k, rows, TERMS, &c[k], &c[k + 1])
    cdef vec value = c[TERMS - 1], derivative = splat(0)
    for k in range(TERMS - 2, -1, -1):
        derivative = derivative * t + value
        value = value * t + c[k]
    cdef double piece[LANES]
    if slope != NULL:
        for k in range(LANES):
            piece[k] = rows[k] & ((1 << SPLIT) - 1)
        slope[0] = derivative * (load(piece) + (pieces + 0.5) + t)
    return value


cdef inline vec correlation(
    Family family, const Structure* structure, vec u, vec* slope,
) noexcept nogil:
    """The correlation and, unless slope is NULL, its derivative with respect to log s."""
    cdef vec decay, value, change = splat(0)
    if family == TABULATED:
        return look_up(structure.table, u, slope)
    if family == CONSTANT:
        value = splat(1)
    elif family == NUGGET:
        value = if_less(u, splat(1), splat(1), splat(0))
    elif family == GAUSSIAN or family == STABLE:
        value = vexp(-u)
        change = -u * value
        if family == STABLE:
            change *= 0.5 * structure.shape
    elif family == SPHERICAL:
        value = (1.0 - u) * (1.0 - u) * (1.0 + 0.5 * u)
        change = 0.75 * u * (u * u - 1.0)
    elif family == CUBIC:
        decay = (1.0 - u) * (1.0 - u) * (1.0 - u)
        value = decay * (1.0 - u) * (1.0 + u * (4.0 + u * (3.0 + 0.75 * u)))
        change = -0.875 * u * u * decay * (8.0 + u * (9.0 + 3.0 * u))
    elif family == HOLE:
        value = sin_pi(u * (1 / M_PI)) / u
        change = 0.5 * (sin_pi(u * (1 / M_PI) + 0.5) - value)
    elif family == RATIONAL:
        decay = 1.0 + u * (0.5 / structure.shape)
        value = vexp(-structure.shape * vlog(decay))
        change = -0.5 * u * value / decay
    elif family == PERIODIC:
        decay = sin_pi(u) * (1 / structure.shape)
        value = vexp(-2.0 * decay * decay)
        change = (-M_PI / (structure.shape * structure.shape)) * u * sin_pi(2.0 * u) * value
    elif family == POWER:
        value = -u
        change = 0.5 * structure.shape * value
    else:
        decay = vexp(-u)
        if family == EXPONENTIAL:
            value = decay
            change = -0.5 * u * decay
        elif family == MATERN_3_2:
            value = (1.0 + u) * decay
            change = -0.5 * u * u * decay
        else:
            value = (1.0 + u + u * u * (1.0 / 3.0)) * decay
            change = (-1.0 / 6.0) * u * u * (1.0 + u) * decay
    if slope != NULL:
        slope[0] = change
    return value


cdef inline void correlate_as(
    Family family, const Structure* structure, const double* distances, Py_ssize_t count,
    double* out, double* slopes,
) noexcept nogil:
    cdef Structure local = structure[0]  # stores to `out` cannot alias a local copy
    cdef vec slope, u
    cdef Py_ssize_t i
    if count == 0:
        return
    if family == STABLE or family == POWER:
        raise_to_power(&local, distances, count, out)
        distances = out
    if slopes != NULL:
        for i from 0 <= i < count by LANES:
            u = argument(family, &local, load(distances + i))
            store(out + i, local.sill * correlation(family, &local, u, &slope))
            store(slopes + i, local.sill * slope)
        return
    # Two vectors at a time, whose square roots start a turn ahead of the rest of their work.
    cdef Py_ssize_t last = count - LANES
    cdef vec v, next_u, next_v
    next_u = argument(family, &local, load(distances))
    next_v = argument(family, &local, load(distances + min(<Py_ssize_t>LANES, last)))
    for i from 0 <= i < last by 2 * LANES:
        u, v = next_u, next_v
        next_u = argument(family, &local, load(distances + min(i + 2 * LANES, last)))
        next_v = argument(family, &local, load(distances + min(i + 3 * LANES, last)))
        u, v = correlation(family, &local, u, NULL), correlation(family, &local, v, NULL)
        store(out + i, local.sill * u)
        store(out + i + LANES, local.sill * v)
    if count % (2 * LANES):
        store(out + last, local.sill * correlation(family, &local, next_u, NULL))


cdef void correlate(
    const Structure* structure, const double* distances, Py_ssize_t count,
    double* out, double* slopes,
) noexcept nogil:
    """One structure's covariance at squared distances, and optionally its slope in log s."""
    # A constant first argument gives each family a loop of its own.
    if structure.family == EXPONENTIAL:
        correlate_as(EXPONENTIAL, structure, distances, count, out, slopes)
    elif structure.family == NUGGET or structure.family == SHARED:
        correlate_as(NUGGET, structure, distances, count, out, slopes)
    elif structure.family == GAUSSIAN:
        correlate_as(GAUSSIAN, structure, distances, count, out, slopes)
    elif structure.family == SPHERICAL:
        correlate_as(SPHERICAL, structure, distances, count, out, slopes)
    elif structure.family == MATERN_3_2:
        correlate_as(MATERN_3_2, structure, distances, count, out, slopes)
    elif structure.family == MATERN_5_2:
        correlate_as(MATERN_5_2, structure, distances, count, out, slopes)
    elif structure.family == TABULATED:
        correlate_as(TABULATED, structure, distances, count, out, slopes)
    elif structure.family == STABLE:
        correlate_as(STABLE, structure, distances, count, out, slopes)
    elif structure.family == POWER:
        correlate_as(POWER, structure, distances, count, out, slopes)
    elif structure.family == CUBIC:
        correlate_as(CUBIC, structure, distances, count, out, slopes)
    elif structure.family == HOLE:
        correlate_as(HOLE, structure, distances, count, out, slopes)
    elif structure.family == RATIONAL:
        correlate_as(RATIONAL, structure, distances, count, out, slopes)
    elif structure.family == PERIODIC:
        correlate_as(PERIODIC, structure, distances, count, out, slopes)
    else:
        correlate_as(CONSTANT, structure, distances, count, out, slopes)


cdef void differentiate_shape(
    const Structure* structure, const double* distances, const double* values,
    const double* slopes, Py_ssize_t count, double* out,
) noexcept nogil:
    """The derivative of one structure's covariance with respect to the log of its shape."""
    cdef vec s
    cdef Py_ssize_t i
    for i from 0 <= i < count by LANES:
        s = structure.scale * load(distances + i)
        if structure.family == TABULATED:
            store(out + i, structure.sill * look_up(structure.shape_table, s, NULL))
        elif structure.family == RATIONAL:
            s = vlog(1.0 + s * (0.5 / structure.shape))
            store(out + i, -structure.shape * s * load(values + i) - load(slopes + i))
        elif structure.family == PERIODIC:
            s = sin_pi(argument(PERIODIC, structure, load(distances + i))) * (2 / structure.shape)
            store(out + i, s * s * load(values + i))
        else:  # a function of s^(shape / 2)
            store(out + i, load(slopes + i) * vlog(vmax(s, splat(DBL_MIN))))
