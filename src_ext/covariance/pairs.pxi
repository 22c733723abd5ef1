# Batches of pairs of points, and the distances between them.
#
# Points are stored one row for each coordinate, and then a row of tags. Only a nugget reads
# the tag, which keeps apart samples that share a place.
#
# Uses: covariance/families.

cdef enum:
    BATCH = 768  # the most pairs in one batch; its buffers stay in the first-level cache
    BATCH_VECTORS = BATCH // LANES

cdef struct Pairs:
    # Row i pairs point i of `a` with the first `width + i * growth` points of `b`. When
    # `lanewise`, a point of `a` is a whole vector, and each lane is a separate system.
    const double* a
    const double* b
    Py_ssize_t a_stride, b_stride  # between coordinates
    Py_ssize_t rows, width, growth  # widths are multiples of LANES
    bint lanewise
    bint distinct  # no pair is a point with itself, so that nuggets can be skipped


cdef inline Py_ssize_t count_pairs(const Pairs* pairs) noexcept nogil:
    return pairs.rows * pairs.width + pairs.growth * pairs.rows * (pairs.rows - 1) // 2


cdef inline vec first_of(
    const Pairs* pairs, bint lanewise, Py_ssize_t axis, Py_ssize_t i,
) noexcept nogil:
    cdef const double* a = pairs.a + axis * pairs.a_stride
    if lanewise:
        return load(a + i * LANES)
    return splat(a[i])


cdef inline vec difference(
    const Pairs* pairs, bint lanewise, Py_ssize_t axis, Py_ssize_t i, Py_ssize_t j,
) noexcept nogil:
    return load(pairs.b + axis * pairs.b_stride + j) - first_of(pairs, lanewise, axis, i)


cdef inline Pairs with_itself(const double* points, Py_ssize_t stride) noexcept nogil:
    """One vector of points, each paired with itself."""
    return Pairs(points, points, stride, stride, 1, LANES, 0, True, False)


cdef void separate_along(
    const Pairs* pairs, Py_ssize_t axis, double stretch, bint adding, double* out,
) noexcept nogil:
    """One axis's part of the squared distances."""
    cdef Pairs local = pairs[0]
    cdef Py_ssize_t i, j
    cdef const double* b = local.b + axis * local.b_stride
    cdef vec a, step
    for i in range(local.rows):
        a = first_of(&local, local.lanewise, axis, i)
        for j from 0 <= j < local.width + i * local.growth by LANES:
            step = stretch * (load(b + j) - a)
            step *= step
            if adding:
                step += load(out)
            store(out, step)
            out += LANES


cdef inline void separate_as(
    bint lanewise, Py_ssize_t dims, const Pairs* pairs, const double* metric,
    const double* change, double* out,
) noexcept nogil:
    cdef Py_ssize_t i, j, r, c
    cdef vec total, mapped
    for i in range(pairs.rows):
        for j from 0 <= j < pairs.width + i * pairs.growth by LANES:
            total = splat(0)
            for r in range(dims):
                if metric == NULL:
                    mapped = difference(pairs, lanewise, r, i, j)
                else:
                    mapped = splat(0)
                    for c in range(dims):
                        mapped += metric[r * dims + c] * difference(pairs, lanewise, c, i, j)
                if change == NULL:
                    total += mapped * mapped
                else:
                    total += mapped * difference(pairs, lanewise, r, i, j)
            store(out, total)
            out += LANES


cdef inline void separate_in(
    Py_ssize_t dims, const Pairs* pairs, const double* metric, double* out,
) noexcept nogil:
    if pairs.lanewise and metric == NULL:
        separate_as(True, dims, pairs, NULL, NULL, out)
    elif pairs.lanewise:
        separate_as(True, dims, pairs, metric, NULL, out)
    elif metric == NULL:
        separate_as(False, dims, pairs, NULL, NULL, out)
    else:
        separate_as(False, dims, pairs, metric, NULL, out)


cdef inline Pairs select_rows(const Pairs* pairs, const Structure* structure) noexcept nogil:
    cdef Pairs local = pairs[0]
    local.a += structure.first * pairs.a_stride
    local.b += structure.first * pairs.b_stride
    return local


cdef inline double stretch_of(const Structure* structure, Py_ssize_t axis) noexcept nogil:
    return structure.metric[axis * (structure.dims + 1)] if structure.metric != NULL else 1


cdef void separate(const Structure* structure, const Pairs* pairs, double* out) noexcept nogil:
    """Squared distances in the structure's metric."""
    cdef Pairs local = select_rows(pairs, structure)
    cdef Py_ssize_t axis
    if structure.dims == 2:
        separate_in(2, &local, structure.metric, out)
    elif structure.dims == 3:
        separate_in(3, &local, structure.metric, out)
    elif structure.aligned and structure.dims > 0:
        for axis in range(structure.dims):
            separate_along(&local, axis, stretch_of(structure, axis), axis > 0, out)
    else:
        separate_in(structure.dims, &local, structure.metric, out)


cdef bint may_meet(const Structure* nugget, const Pairs* pairs) noexcept nogil:
    """False if the first coordinate alone shows that no pair shares a place."""
    cdef Pairs local = select_rows(pairs, nugget)
    cdef vec step, least = splat(DBL_MAX), other
    cdef Py_ssize_t i, j
    for i in range(local.rows):
        other = splat(DBL_MAX)
        for j from 0 <= j < local.width + i * local.growth by LANES:
            step = difference(&local, local.lanewise, 0, i, j)
            other = vmin(other, step * step)
        least = vmin(least, other)
    return vsum(if_less(least * nugget.scale, splat(1), splat(1), splat(0))) > 0
