# The families of correlation functions. Their formulas and traits are written here alone.
#
# A new family needs a member of `Family`, a row of `FAMILY_TRAITS`, and a branch in each of
# `argument`, `correlation` and `correlate`; with a shape parameter, in `differentiate_shape` too.
# A missing branch gives NaN, which `require_formulas` turns into an error on import.
#
# Uses: only base/.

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
    CIRCULAR
    PENTASPHERICAL
    # The formulas of these four are in features.pxi.
    DOT
    ARCSINE
    LISTED
    COREGION

# Where each family differs from the defaults of `kriging.covariance.traits.Traits`.
FAMILY_TRAITS = {
    CONSTANT: dict(pair_cost=5, is_radial=False, is_low_rank=True),
    SHARED: dict(pair_cost=5, is_radial=False, is_point_effect=True),
    NUGGET: dict(pair_cost=5, is_radial=False, is_point_effect=True),
    EXPONENTIAL: dict(has_cusp=True),
    GAUSSIAN: dict(is_analytic=True, is_smooth=True),
    SPHERICAL: dict(is_compact=True, has_cusp=True, max_dims=3, stand_in=(EXPONENTIAL, 1.5)),
    MATERN_3_2: dict(),
    MATERN_5_2: dict(),
    STABLE: dict(pair_cost=70, smooth_above=1.9),  # from there on, it is nearly a Gaussian
    POWER: dict(pair_cost=50, has_sill=False, is_intrinsic=True),
    TABULATED: dict(pair_cost=45, cusp_below=0.7, smooth_above=2.5),  # a Matern, by its nu
    CUBIC: dict(is_compact=True, max_dims=3, stand_in=(MATERN_3_2, 27)),
    HOLE: dict(pair_cost=50, oscillates=True, is_analytic=True, is_smooth=True, max_dims=3),
    RATIONAL: dict(pair_cost=55, is_analytic=True, is_smooth=True),
    PERIODIC: dict(
        pair_cost=70, oscillates=True, is_periodic=True, is_analytic=True, is_smooth=True,
        is_low_rank=True,
    ),
    CIRCULAR: dict(
        pair_cost=70, is_compact=True, has_cusp=True, max_dims=2, stand_in=(EXPONENTIAL, 4 / M_PI),
    ),
    PENTASPHERICAL: dict(is_compact=True, has_cusp=True, max_dims=5, stand_in=(EXPONENTIAL, 1.875)),
    DOT: dict(is_radial=False, reads_features=True, has_sill=False, is_low_rank=True),
    ARCSINE: dict(is_radial=False, reads_features=True, has_sill=False, is_low_rank=True),
    LISTED: dict(is_radial=False, reads_features=True, has_sill=False),
    COREGION: dict(pair_cost=10, is_radial=False, reads_features=True, is_low_rank=True),
}

cpdef enum Table:
    # A tabulated function of s is a polynomial on each of 2^SPLIT pieces of each octave.
    TERMS = 8
    SPLIT = 5
    FIRST_OCTAVE = -104
    LAST_OCTAVE = 24
    PIECES = ((LAST_OCTAVE - FIRST_OCTAVE) << SPLIT) + 1  # the last is for all that lies beyond

cdef struct Structure:
    Family family
    bint reads_features  # it is no function of distance
    bint multiplies  # joins the structures before it in a product; otherwise starts a new term
    Py_ssize_t first, dims  # the rows of the points that it reads
    double sill, shape
    double scale  # s = scale |metric (a - b)|^2, the squared distance in ranges
    const double* metric  # dims x dims, or NULL for the identity
    bint aligned  # the metric is diagonal
    const double* table


cdef inline vec argument(Family family, const Structure* structure, vec distance) noexcept nogil:
    """The power of s that the family is a function of."""
    cdef vec s = structure.scale * distance
    if family == STABLE or family == POWER:
        return distance  # `raise_to_power` has been through the batch
    if family == SPHERICAL or family == CUBIC or family == CIRCULAR or family == PENTASPHERICAL:
        return vsqrt(vmin(s, splat(1)))
    if family == HOLE or family == PERIODIC:
        return vsqrt(vmin(vmax(s, splat(1e-100)), splat(1e30)))
    if family == EXPONENTIAL or family == MATERN_3_2 or family == MATERN_5_2:
        return vsqrt(vmin(s, splat(1e6)))
    if family == CONSTANT or family == NUGGET or family == SHARED:
        return s
    if family == GAUSSIAN or family == RATIONAL or family == TABULATED:
        return s
    return splat(NAN)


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
    elif family == CIRCULAR:
        decay = vsqrt((1.0 - u) * (1.0 + u))
        change = (-2 / M_PI) * u * decay
        value = if_less(u, splat(1), 1.0 - (2 / M_PI) * angle_of(u, decay) + change, splat(0))
    elif family == PENTASPHERICAL:
        value = (1.0 - u) * (1.0 - u) * (1.0 - u) * (1.0 + u * (1.125 + 0.375 * u))
        change = -0.9375 * u * (1.0 - u * u) * (1.0 - u * u)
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
    elif family == EXPONENTIAL:
        value = vexp(-u)
        change = -0.5 * u * value
    elif family == MATERN_3_2:
        decay = vexp(-u)
        value = (1.0 + u) * decay
        change = -0.5 * u * u * decay
    elif family == MATERN_5_2:
        decay = vexp(-u)
        value = (1.0 + u + u * u * (1.0 / 3.0)) * decay
        change = (-1.0 / 6.0) * u * u * (1.0 + u) * decay
    else:
        value = splat(NAN)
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
        u = next_u
        v = next_v
        next_u = argument(family, &local, load(distances + min(i + 2 * LANES, last)))
        next_v = argument(family, &local, load(distances + min(i + 3 * LANES, last)))
        u = correlation(family, &local, u, NULL)
        v = correlation(family, &local, v, NULL)
        store(out + i, local.sill * u)
        store(out + i + LANES, local.sill * v)
    if count % (2 * LANES):
        store(out + last, local.sill * correlation(family, &local, next_u, NULL))


cdef void correlate(
    const Structure* structure, const double* distances, Py_ssize_t count,
    double* out, double* slopes,
) noexcept nogil:
    """One structure's covariance at squared distances, and optionally its slope in log s."""
    cdef Py_ssize_t i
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
    elif structure.family == CIRCULAR:
        correlate_as(CIRCULAR, structure, distances, count, out, slopes)
    elif structure.family == PENTASPHERICAL:
        correlate_as(PENTASPHERICAL, structure, distances, count, out, slopes)
    elif structure.family == CONSTANT:
        correlate_as(CONSTANT, structure, distances, count, out, slopes)
    else:
        for i in range(count):
            out[i] = NAN


cdef void differentiate_shape(
    const Structure* structure, const double* table, const double* distances,
    const double* values, const double* slopes, Py_ssize_t count, double* out,
) noexcept nogil:
    """The derivative of one structure's covariance with respect to the log of its shape.

    A tabulated structure may have several shapes, and `table` holds the derivative for one.
    """
    cdef vec s
    cdef Py_ssize_t i
    for i from 0 <= i < count by LANES:
        s = structure.scale * load(distances + i)
        if structure.family == TABULATED:
            store(out + i, structure.sill * look_up(table, s, NULL))
        elif structure.family == RATIONAL:
            s = vlog(1.0 + s * (0.5 / structure.shape))
            store(out + i, -structure.shape * s * load(values + i) - load(slopes + i))
        elif structure.family == PERIODIC:
            s = sin_pi(argument(PERIODIC, structure, load(distances + i))) * (2 / structure.shape)
            store(out + i, s * s * load(values + i))
        elif structure.family == STABLE or structure.family == POWER:  # of s^(shape / 2)
            store(out + i, load(slopes + i) * vlog(vmax(s, splat(DBL_MIN))))
        else:
            store(out + i, splat(NAN))


cdef Structure unit_structure(Family family) noexcept nogil:
    cdef Structure structure
    memset(&structure, 0, sizeof(Structure))
    structure.family = family
    structure.sill = structure.shape = structure.scale = 1
    return structure


cdef bint has_shape(Family family) noexcept nogil:
    """Whether `differentiate_shape` has a branch for a family that is not tabulated."""
    cdef Structure structure = unit_structure(family)
    cdef double ones[LANES]
    cdef double out[LANES]
    store(ones, splat(1))
    differentiate_shape(&structure, NULL, ones, ones, ones, LANES, out)
    return not isnan(out[0])


cdef int require_formulas() except -1:
    """Evaluates each function of distance once, so that a forgotten piece stops the import."""
    cdef Structure structure
    cdef double distances[LANES]
    cdef double out[LANES]
    store(distances, splat(0.25))
    for family in Family:
        require(family in FAMILY_TRAITS, f"a row of FAMILY_TRAITS for {family.name}")
        if family == TABULATED or FAMILY_TRAITS[family].get("reads_features"):
            continue
        structure = unit_structure(family)
        store(out, argument(structure.family, &structure, load(distances)))
        require(not isnan(out[0]), f"a branch of `argument` for {family.name}")
        correlate(&structure, distances, LANES, out, NULL)
        require(not isnan(out[0]), f"a branch of `correlation` and `correlate` for {family.name}")
    return 0


require_formulas()
