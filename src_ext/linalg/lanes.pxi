# Small systems, one in each vector lane.
#
# A system's lower triangle is packed row by row, with reciprocals on the diagonal once it is
# factored. Right-hand sides follow as further rows, which the factorisation solves as it goes.
#
# Uses: covariance/pairs, covariance/covariance.

cdef struct Systems:
    Py_ssize_t size  # a multiple of 4
    double* points  # (coordinates and tag, size) vectors
    vec* extra  # what each sample adds to its own variance
    vec* triangle
    vec* sides  # rows of `size`


cdef inline Py_ssize_t triangular(Py_ssize_t n) noexcept nogil:
    return n * (n + 1) // 2


cdef Py_ssize_t systems_size(Py_ssize_t size, Py_ssize_t dims, Py_ssize_t sides) noexcept nogil:
    return LANES * (triangular(size) + size * (dims + 2 + sides)) + 64


cdef Systems take_systems(
    double** scratch, Py_ssize_t size, Py_ssize_t dims, Py_ssize_t sides,
) noexcept nogil:
    cdef Systems systems
    systems.size = size
    systems.points = take(scratch, LANES * size * (dims + 1))
    systems.extra = <vec*>take(scratch, LANES * size)
    systems.triangle = <vec*>take(scratch, LANES * triangular(size))
    systems.sides = <vec*>take(scratch, LANES * size * sides)
    return systems


cdef inline void gather_lanes(
    const double* source, const int* indices, Py_ssize_t size, double* out,
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(size * LANES):
        out[i] = source[indices[i]]


cdef void gather_systems(
    Systems* systems, Points samples, const double* extra, const int* indices,
) noexcept nogil:
    """Loads the samples at `indices` (size, LANES)."""
    cdef Py_ssize_t axis
    for axis in range(samples.dims + 1):
        gather_lanes(samples.data + axis * samples.stride, indices, systems.size,
                     systems.points + axis * systems.size * LANES)
    gather_lanes(extra, indices, systems.size, <double*>systems.extra)


cdef bint next_batch(const Systems* systems, Py_ssize_t* cursor, Pairs* pairs) noexcept nogil:
    """Steps through the packed triangle's pairs. The cursor is a row and a column, from 0."""
    cdef Py_ssize_t row = cursor[0], column = cursor[1], stride = systems.size * LANES, used
    if row == systems.size:
        return False
    pairs[0] = Pairs(systems.points + row * LANES, systems.points + column * LANES, stride, stride,
                     1, min(row + 1 - column, <Py_ssize_t>BATCH_VECTORS) * LANES, LANES, True, True)
    used = row + 1
    while row + pairs.rows < systems.size and used + row + pairs.rows < BATCH_VECTORS:
        used += row + pairs.rows + 1
        pairs.rows += 1
    if column + BATCH_VECTORS <= row:
        cursor[1] += BATCH_VECTORS
    else:
        cursor[0] = row + pairs.rows
        cursor[1] = 0
    return True


cdef void assemble_systems(Systems* systems, Covariance covariance) noexcept nogil:
    cdef Py_ssize_t cursor[2]
    cdef Py_ssize_t i
    cdef double* out = <double*>systems.triangle
    cdef Pairs pairs
    cursor[0] = cursor[1] = 0
    while next_batch(systems, cursor, &pairs):
        covariance.evaluate(&pairs, out)
        out += count_pairs(&pairs)
    for i in range(systems.size):
        systems.triangle[triangular(i) + i] += systems.extra[i]


cdef inline void solve_corner(
    vec* triangle, Py_ssize_t j, vec* a, vec* b, vec* c,
) noexcept nogil:
    """Columns j to j + 3 of three rows, whose earlier columns are solved."""
    cdef vec block[12]
    cdef vec* rows[4]
    cdef vec x, y, z, factor
    cdef Py_ssize_t t, r
    for r in range(4):
        rows[r] = triangle + triangular(j + r)
        block[3 * r] = a[j + r]
        block[3 * r + 1] = b[j + r]
        block[3 * r + 2] = c[j + r]
    for t in range(j):
        x = a[t]
        y = b[t]
        z = c[t]
        for r in range(4):
            factor = rows[r][t]
            block[3 * r] -= factor * x
            block[3 * r + 1] -= factor * y
            block[3 * r + 2] -= factor * z
    for r in range(4):
        for t in range(r):
            factor = rows[r][j + t]
            block[3 * r] -= factor * block[3 * t]
            block[3 * r + 1] -= factor * block[3 * t + 1]
            block[3 * r + 2] -= factor * block[3 * t + 2]
        for t in range(3):
            block[3 * r + t] *= rows[r][j + r]
    for r in range(4):
        a[j + r] = block[3 * r]
        b[j + r] = block[3 * r + 1]
        c[j + r] = block[3 * r + 2]


cdef inline vec factor_corner(vec* triangle, Py_ssize_t j) noexcept nogil:
    """The 4 x 4 block on the diagonal. Returns its smallest pivot."""
    cdef vec block[4][4]
    cdef vec* rows[4]
    cdef vec inverse, least = splat(DBL_MAX)
    cdef Py_ssize_t t, r, s
    for r in range(4):
        rows[r] = triangle + triangular(j + r)
        for s in range(r + 1):
            block[r][s] = rows[r][j + s]
    for t in range(j):
        for r in range(4):
            for s in range(r + 1):
                block[r][s] -= rows[r][t] * rows[s][t]
    for s in range(4):
        least = vmin(block[s][s], least)
        # The next pivot waits for the division alone; the square root runs beside it.
        inverse = splat(1) / block[s][s]
        for r in range(s + 1, 4):
            for t in range(s + 1, r + 1):
                block[r][t] -= block[r][s] * block[t][s] * inverse
        rows[s][j + s] = inverse = inverse * vsqrt(block[s][s])
        for r in range(s + 1, 4):
            rows[r][j + s] = block[r][s] * inverse
    return least


cdef inline vec* row_of(const Systems* systems, Py_ssize_t i) noexcept nogil:
    if i < systems.size:
        return systems.triangle + triangular(i)
    return systems.sides + (i - systems.size) * systems.size


cdef vec factor_systems(const Systems* systems, Py_ssize_t sides) noexcept nogil:
    """Factors, and solves the first right-hand sides. Returns the smallest pivot."""
    cdef Py_ssize_t i, j, last = systems.size + sides - 1
    cdef vec least = splat(DBL_MAX)
    for j in range(0, systems.size, 4):
        least = vmin(factor_corner(systems.triangle, j), least)
        for i in range(j + 4, last + 1, 3):  # a row that is given twice gets one answer twice
            solve_corner(systems.triangle, j, row_of(systems, i),
                         row_of(systems, min(i + 1, last)), row_of(systems, min(i + 2, last)))
    return least


cdef void solve_systems(const Systems* systems, vec* sides, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t i, j, size = systems.size
    for i in range(0, count, 3):
        for j in range(0, size, 4):
            solve_corner(systems.triangle, j, sides + i * size,
                         sides + min(i + 1, count - 1) * size, sides + min(i + 2, count - 1) * size)


cdef inline vec dot_lanes(const vec* a, const vec* b, Py_ssize_t size) noexcept nogil:
    cdef vec even = splat(0), odd = splat(0)
    cdef Py_ssize_t i
    for i in range(0, size, 2):
        even += a[i] * b[i]
        odd += a[i + 1] * b[i + 1]
    return even + odd
