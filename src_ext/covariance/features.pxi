# The families that are no function of distance. They read rows of features, which the points
# carry after their tags: the user's own coordinates, basis functions, precomputed covariances,
# or the number of a variable.
#
# Uses: covariance/families, covariance/pairs.

cdef inline void dot_products(
    const Structure* structure, const Pairs* pairs, Py_ssize_t i, Py_ssize_t j, vec* out,
) noexcept nogil:
    """a'b and, for an arcsine, a'a and b'b."""
    cdef Py_ssize_t row
    cdef vec a, b
    out[0] = out[1] = out[2] = splat(0)
    for row in range(structure.dims):
        a = first_of(pairs, pairs.lanewise, row, i)
        b = load(pairs.b + row * pairs.b_stride + j)
        out[0] += a * b
        if structure.family == ARCSINE:
            out[1] += a * a
            out[2] += b * b


cdef inline vec arcsine(const Structure* structure, const vec* dots, vec* changes) noexcept nogil:
    """With the weight as `scale` and the bias as `shape`. `changes` get the derivatives with
    respect to their logarithms.
    """
    cdef double w = structure.scale, b = structure.shape
    cdef vec left = splat(1) / (w * dots[1] + (b + 1)), right = splat(1) / (w * dots[2] + (b + 1))
    cdef vec root = vsqrt(left * right), sine = (w * dots[0] + b) * root
    cdef vec cosine = vsqrt(vmax((1.0 - sine) * (1.0 + sine), splat(1e-32)))
    if changes != NULL:
        changes[0] = w * (dots[0] * root - 0.5 * sine * (dots[1] * left + dots[2] * right)) / cosine
        changes[1] = b * (root - 0.5 * sine * (left + right)) / cosine
    return angle_of(sine, cosine)


cdef inline vec listed(
    const Structure* structure, const Pairs* pairs, Py_ssize_t i, Py_ssize_t j,
) noexcept nogil:
    """A sample's first row holds its number, from 1, and a target's 0. The next is the point's
    own variance, and then come its covariances with the samples. Two targets must be the same.
    """
    cdef double out[LANES]
    cdef const double* a
    cdef const double* b
    cdef Py_ssize_t lane
    for lane in range(LANES):
        a = pairs.a + (i * LANES + lane if pairs.lanewise else i)
        b = pairs.b + j + lane
        if 0 < a[0] < structure.dims - 1:
            out[lane] = b[(1 + <Py_ssize_t>a[0]) * pairs.b_stride]
        elif 0 < b[0] < structure.dims - 1:
            out[lane] = a[(1 + <Py_ssize_t>b[0]) * pairs.a_stride]
        else:
            out[lane] = a[pairs.a_stride]
    return load(out)


cdef void coregion(
    const Structure* structure, const double* sills, const Pairs* pairs, double* out,
) noexcept nogil:
    """The entry of `sills`, a square of side `shape`, for each pair's variables."""
    cdef Pairs local = select_rows(pairs, structure)
    cdef Py_ssize_t i, j, a, b, size = <Py_ssize_t>structure.shape
    cdef vec first, second, column, value
    for i in range(local.rows):
        first = first_of(&local, local.lanewise, 0, i)
        for b in range(size):
            column = splat(sills[b])
            for a in range(1, size):
                column = if_less(first, splat(a - 0.5), column, splat(sills[a * size + b]))
            for j from 0 <= j < local.width + i * local.growth by LANES:
                value = column
                second = load(local.b + j)
                if b:
                    value = if_less(second, splat(b - 0.5), load(out + j), column)
                store(out + j, value)
        out += local.width + i * local.growth


cdef void relate(
    const Structure* structure, const Pairs* pairs, double* out, double* slopes, double* shapes,
) noexcept nogil:
    """One structure's covariances and, unless `slopes` is NULL, an arcsine's derivatives."""
    cdef Pairs local = select_rows(pairs, structure)
    cdef Py_ssize_t i, j, done = 0
    cdef vec dots[3]
    cdef vec changes[2]
    if structure.family == COREGION:
        coregion(structure, structure.table, pairs, out)
        return
    changes[0] = changes[1] = splat(0)
    for i in range(local.rows):
        for j from 0 <= j < local.width + i * local.growth by LANES:
            if structure.family == LISTED:
                dots[0] = listed(structure, &local, i, j)
            elif structure.family == DOT or structure.family == ARCSINE:
                dot_products(structure, &local, i, j, dots)
            else:
                dots[0] = splat(NAN)
            if structure.family == ARCSINE:
                dots[0] = arcsine(structure, dots, &changes[0] if slopes != NULL else <vec*>NULL)
            store(out + done, structure.sill * dots[0])
            if slopes != NULL:
                store(slopes + done, structure.sill * changes[0])
                store(shapes + done, structure.sill * changes[1])
            done += LANES
