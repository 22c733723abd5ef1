# A kernel as the core sees it, a sum of products of structures, evaluated on batches of pairs.
#
# Uses: covariance/families, covariance/pairs, covariance/features.

cdef const double* address(const double[:, ::1] matrix, Py_ssize_t rows, Py_ssize_t columns
                           ) except? NULL:
    if matrix is None:
        return NULL
    require(matrix.shape[0] == rows and matrix.shape[1] == columns, "a matrix of another shape")
    return &matrix[0, 0]


cdef inline void evaluate_one(
    const Structure* structure, const Pairs* pairs, double* out,
) noexcept nogil:
    if structure.reads_features:
        relate(structure, pairs, out, NULL, NULL)
    else:
        separate(structure, pairs, out)
        correlate(structure, out, count_pairs(pairs), out, NULL)


@cython.final
cdef class Covariance:
    """The structures of `kriging.covariance.description`, on points with `dims` coordinates."""

    cdef Structure* structures
    cdef Py_ssize_t count
    cdef readonly Py_ssize_t dims
    cdef readonly tuple description  # owns the tables and metrics

    def __cinit__(self, description, Py_ssize_t dims):
        cdef Structure* structure
        self.description = tuple(description)
        self.dims = dims
        self.structures = <Structure*>calloc(len(self.description) + 1, sizeof(Structure))
        if self.structures == NULL:
            raise MemoryError
        for given in self.description:
            structure = &self.structures[self.count]
            require(given.family in FAMILY_TRAITS, "a family that it knows")
            structure.family = given.family
            structure.reads_features = FAMILY_TRAITS[given.family].get("reads_features", False)
            structure.multiplies = given.multiplies
            structure.first = given.axes.start
            structure.dims = len(given.axes)
            structure.sill = given.sill
            structure.shape = given.shape
            structure.scale = (given.range * given.table_unit) ** -2.0
            structure.metric = address(given.metric, structure.dims, structure.dims)
            structure.aligned = given.metric is None or structure.dims > 3 and (
                np.count_nonzero(given.metric) == np.count_nonzero(given.metric.diagonal())
            )
            if structure.family == COREGION:
                require(given.table is not None and structure.dims == 1, "the variables' sills")
                structure.shape = len(given.table)
                structure.table = address(given.table, len(given.table), len(given.table))
            else:
                structure.table = address(given.table, PIECES, TERMS)
            require(0 <= structure.first <= dims + 1 - structure.dims, "axes that the points have")
            require(structure.family != TABULATED or structure.table != NULL, "a table")
            require(structure.family != LISTED or structure.dims > 1, "a list of covariances")
            self.count += 1

    def __dealloc__(self):
        free(self.structures)

    cdef Py_ssize_t term_start(self, Py_ssize_t k) noexcept nogil:
        while k > 0 and self.structures[k].multiplies:
            k -= 1
        return k

    cdef Py_ssize_t term_end(self, Py_ssize_t start) noexcept nogil:
        cdef Py_ssize_t end = start + 1
        while end < self.count and self.structures[end].multiplies:
            end += 1
        return end

    cdef bint vanishes(self, Py_ssize_t start, Py_ssize_t end, const Pairs* pairs) noexcept nogil:
        cdef Py_ssize_t k
        cdef Family family
        for k in range(start, end):
            family = self.structures[k].family
            if family == NUGGET and pairs.distinct:
                return True
            if (family == NUGGET or family == SHARED) and not may_meet(&self.structures[k], pairs):
                return True
        return False

    cdef void scale_by(self, Py_ssize_t k, const Pairs* pairs, double* out) noexcept nogil:
        cdef vec[BATCH_VECTORS] buffer
        cdef Py_ssize_t i, count = count_pairs(pairs)
        evaluate_one(&self.structures[k], pairs, <double*>buffer)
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
                evaluate_one(&self.structures[start], pairs, term)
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
