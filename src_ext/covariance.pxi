# A kernel as the core sees it, a sum of products of structures, evaluated on batches of pairs.
#
# Points are stored one row for each coordinate, and then a row of tags. Only a nugget reads
# the tag, which keeps apart samples that share a place.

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


cdef inline vec difference(
    const Pairs* pairs, bint lanewise, Py_ssize_t axis, Py_ssize_t i, Py_ssize_t j,
) noexcept nogil:
    cdef const double* a = pairs.a + axis * pairs.a_stride
    cdef vec b = load(pairs.b + axis * pairs.b_stride + j)
    if lanewise:
        return b - load(a + i * LANES)
    return b - a[i]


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


cdef void separate(const Structure* structure, const Pairs* pairs, double* out) noexcept nogil:
    """Squared distances in the structure's metric."""
    cdef Pairs local = select_rows(pairs, structure)
    if structure.dims == 2:
        separate_in(2, &local, structure.metric, out)
    elif structure.dims == 3:
        separate_in(3, &local, structure.metric, out)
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


cdef const double* address(const double[:, ::1] matrix, Py_ssize_t rows, Py_ssize_t columns
                           ) except? NULL:
    if matrix is None:
        return NULL
    require(matrix.shape[0] == rows and matrix.shape[1] == columns, "a matrix of another shape")
    return &matrix[0, 0]


@cython.final
cdef class Covariance:
    """The structures of `kriging.kernels.description`, on points with `dims` coordinates."""

    cdef Structure* structures
    cdef Py_ssize_t count
    cdef readonly Py_ssize_t dims
    cdef readonly tuple description  # owns the tables and metrics

    def __cinit__(self, description, Py_ssize_t dims):
        cdef Py_ssize_t pieces = ((LAST_OCTAVE - FIRST_OCTAVE) << SPLIT) + 1
        cdef Structure* structure
        self.description, self.dims = tuple(description), dims
        self.structures = <Structure*>calloc(len(self.description) + 1, sizeof(Structure))
        if self.structures == NULL:
            raise MemoryError
        for given in self.description:
            structure = &self.structures[self.count]
            structure.family, structure.multiplies = given.family, given.multiplies
            structure.first, structure.dims = given.axes.start, len(given.axes)
            structure.sill, structure.shape = given.sill, given.shape
            structure.scale = given.range ** -2.0
            structure.metric = address(given.metric, structure.dims, structure.dims)
            structure.table = address(given.table, pieces, TERMS)
            structure.shape_table = address(given.shape_table, pieces, TERMS)
            require(0 <= structure.first <= dims + 1 - structure.dims, "axes that the points have")
            require(structure.family != TABULATED or structure.table != NULL, "a table")
            self.count += 1

    def __dealloc__(self):
        free(self.structures)

    cdef Py_ssize_t term_end(self, Py_ssize_t start) noexcept nogil:
        cdef Py_ssize_t end = start + 1
        while end < self.count and self.structures[end].multiplies:
            end += 1
        return end

    cdef bint vanishes(self, Py_ssize_t start, Py_ssize_t end, const Pairs* pairs) noexcept nogil:
        cdef Py_ssize_t k
        for k in range(start, end):
            if self.structures[k].family == NUGGET and (
                pairs.distinct or not may_meet(&self.structures[k], pairs)
            ):
                return True
        return False

    cdef void scale_by(self, Py_ssize_t k, const Pairs* pairs, double* out) noexcept nogil:
        cdef vec[BATCH_VECTORS] buffer
        cdef Py_ssize_t i, count = count_pairs(pairs)
        separate(&self.structures[k], pairs, <double*>buffer)
        correlate(&self.structures[k], <double*>buffer, count, <double*>buffer, NULL)
        for i in range(count // LANES):
            store(out + i * LANES, load(out + i * LANES) * buffer[i])

    cdef void evaluate(self, const Pairs* pairs, double* out) noexcept nogil:
        """The covariances of at most BATCH pairs, row after row."""
        cdef vec[BATCH_VECTORS] buffer
        cdef double* term = out
        cdef Py_ssize_t i, k, end, start = 0, count = count_pairs(pairs)
        while start < self.count:
            end = self.term_end(start)
            if not self.vanishes(start, end, pairs):
                separate(&self.structures[start], pairs, term)
                correlate(&self.structures[start], term, count, term, NULL)
                for k in range(start + 1, end):
                    self.scale_by(k, pairs, term)
                if term != out:
                    for i in range(count // LANES):
                        store(out + i * LANES, load(out + i * LANES) + buffer[i])
                term = <double*>buffer
            start = end
        if term == out:
            clear(out, count)

    cdef void fill(
        self, const double* a, Py_ssize_t a_stride, Py_ssize_t rows,
        const double* b, Py_ssize_t b_stride, Py_ssize_t width,
        bint distinct, double* out, Py_ssize_t ld,
    ) noexcept nogil:
        """out[i ld + j] = k(a_i, b_j), for a width that is a multiple of LANES."""
        cdef Pairs pairs = Pairs(a, b, a_stride, b_stride, 1, 0, 0, False, distinct)
        cdef Py_ssize_t i = 0, j
        while i < rows and width > 0:
            pairs.a = a + i
            if ld == width and width < BATCH:
                pairs.rows = min(BATCH // width, rows - i)
            for j from 0 <= j < width by BATCH:
                pairs.b = b + j
                pairs.width = min(<Py_ssize_t>BATCH, width - j)
                self.evaluate(&pairs, out + i * ld + j)
            i += pairs.rows


@cython.final
cdef class Points:
    """Coordinates (dims, count) and tags, copied into rows padded to whole blocks."""

    cdef double[::1] memory
    cdef double* data
    cdef Py_ssize_t stride
    cdef readonly Py_ssize_t count, dims

    def __cinit__(self, coordinates, tags):
        self.dims, self.count = coordinates.shape
        self.stride = round_up(self.count + LANES, 24)
        self.memory = allocate((self.dims + 1) * self.stride)
        self.data = &self.memory[0]
        rows = np.asarray(self.memory[:(self.dims + 1) * self.stride]).reshape(-1, self.stride)
        rows[:self.dims, :self.count] = coordinates
        rows[self.dims, :self.count] = tags
        rows[:, self.count:] = 0
