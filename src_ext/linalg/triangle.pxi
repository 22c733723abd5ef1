# A lower triangle packed in square tiles, and substitution with it.
#
# Each row of tiles is one column-major matrix with `tile` rows. The order is padded to a
# multiple of PAD with an identity block. Right-hand sides are the rows of a column-major X,
# so that a vector holds one unknown of several systems.
#
# Uses: only base/.

cdef void substitute(
    double* x, Py_ssize_t x_step, const double* lower, Py_ssize_t row, Py_ssize_t step,
    Py_ssize_t order,
) noexcept nogil:
    """Forward substitution on one strip, with L[j, k] at lower[j row + k step]."""
    cdef vec block[12]
    cdef Py_ssize_t j, r, t, v
    cdef const double* corner
    cdef double* out
    cdef double reciprocal
    for j in range(0, order, 4):
        clear_block(block)
        multiply(block, j, lower + j * row, row, step, x, x_step)
        corner = lower + j * (row + step)
        for r in range(4):
            reciprocal = 1.0 / corner[r * (row + step)]
            for v in range(3):
                out = x + (j + r) * x_step + v * LANES
                block[3 * r + v] = load(out) - block[3 * r + v]
                for t in range(r):
                    block[3 * r + v] -= corner[r * row + t * step] * block[3 * t + v]
                block[3 * r + v] *= reciprocal
                store(out, block[3 * r + v])


cdef Py_ssize_t tile_size(Py_ssize_t order) noexcept nogil:
    """Large tiles suit BLAS and small ones share out better.

    An odd number of cache lines a column keeps a strip from crowding into a few cache sets.
    """
    if order <= 120:
        return round_up(order + 24, 48) - 24
    if order <= 3600:
        return 72 if order <= 700 else 120
    return 264 if order <= 7000 else 552


@cython.final
cdef class Triangle:
    cdef double[::1] memory
    cdef double* data
    cdef readonly Py_ssize_t order
    cdef Py_ssize_t padded, tile, tiles
    cdef bint packs  # whether BLAS is worth its packing; a small tile is in the cache as it is

    def __cinit__(self, Py_ssize_t order):
        require(0 < order < 1 << 24, "an order from 1 to 2^24")
        self.order = order
        self.padded = round_up(order, PAD)
        self.tile = tile_size(order)
        self.tiles = ceil_div(self.padded, self.tile)
        self.packs = self.tile > 216 or LANES < 4
        self.memory = allocate(self.tile * self.tile * (self.tiles * (self.tiles + 1) // 2))
        self.data = &self.memory[0]

    cdef inline double* at(self, Py_ssize_t i, Py_ssize_t j) noexcept nogil:
        return self.data + self.tile * self.tile * (i * (i + 1) // 2 + j)

    cdef inline Py_ssize_t span(self, Py_ssize_t i) noexcept nogil:
        """Rows in row i of tiles, with the padding."""
        return min(self.tile, self.padded - i * self.tile)

    cdef inline Py_ssize_t used(self, Py_ssize_t i) noexcept nogil:
        return min(self.tile, self.order - i * self.tile)

    cdef inline double* row(self, Py_ssize_t i) noexcept nogil:
        """Entry (i, j) is row(i)[j * tile]."""
        return self.at(i // self.tile, 0) + i % self.tile

    cdef void update(self, Py_ssize_t j, double* x, Py_ssize_t rows, Py_ssize_t ld) noexcept nogil:
        cdef Py_ssize_t k, tile = self.tile
        cdef double* current = x + j * tile * ld
        if j > 0 and self.packs:
            gemm("NT", rows, self.span(j), j * tile, -1, x, ld, self.at(j, 0), tile, 1, current, ld)
            return
        for k in range(j):
            product(self.span(j), rows, tile, self.at(j, k), 1, tile, x + k * tile * ld, ld,
                    current, ld, -1)

    cdef void divide(self, Py_ssize_t j, double* x, Py_ssize_t rows, Py_ssize_t ld) noexcept nogil:
        cdef Py_ssize_t i
        for i from 0 <= i < rows by STRIP:
            substitute(x + i, ld, self.at(j, j), 1, self.tile, self.span(j))

    cdef void forward(self, Py_ssize_t j, double* x, Py_ssize_t rows, Py_ssize_t ld) noexcept nogil:
        """Step j of X <- X L^-T, for a multiple of STRIP rows."""
        self.update(j, x, rows, ld)
        self.divide(j, x + j * self.tile * ld, rows, ld)

    cdef void backward(
        self, Py_ssize_t j, double* x, Py_ssize_t rows, Py_ssize_t ld,
    ) noexcept nogil:
        """Step j, counting down, of X <- X L^-1: forward substitution from the far corner."""
        cdef double* current = x + j * self.tile * ld
        cdef Py_ssize_t i, last = self.span(j) - 1
        cdef const double* corner = self.at(j, j) + last * (self.tile + 1)
        for i from 0 <= i < rows by STRIP:
            substitute(current + last * ld + i, -ld, corner, -self.tile, -1, last + 1)
        if j > 0 and self.packs:
            gemm("NN", rows, j * self.tile, last + 1,
                 -1, current, ld, self.at(j, 0), self.tile, 1, x, ld)
            return
        for i in range(j):
            product(self.tile, rows, last + 1, self.at(j, i), self.tile, 1, current, ld,
                    x + i * self.tile * ld, ld, -1)

    def diagonal(self):
        cdef double[::1] out = np.empty(self.order)
        cdef Py_ssize_t i
        for i in range(self.order):
            out[i] = self.row(i)[i * self.tile]
        return out.base

    def column_squares(self):
        """The diagonal of M' M."""
        cdef double[::1] out = np.zeros(self.order)
        cdef Py_ssize_t band, i, j
        cdef const double* column
        for band in range(self.tiles):
            for j in range(band * self.tile + self.used(band)):
                column = self.at(band, 0) + j * self.tile
                for i in range(max(j - band * self.tile, 0), self.used(band)):
                    out[j] += column[i] * column[i]
        return out.base

    def blocks(self, const Py_ssize_t[:, ::1] members not None):
        """For each row of `members`, those rows and columns of the symmetric matrix."""
        cdef Py_ssize_t i, j, k, a, b, size = members.shape[1]
        require(0 <= np.min(members) and np.max(members) < self.order, "rows of the matrix")
        cdef double[:, :, ::1] out = np.empty((members.shape[0], size, size))
        for k in range(members.shape[0]):
            for i in range(size):
                for j in range(size):
                    a = members[k, i]
                    b = members[k, j]
                    out[k, i, j] = self.row(max(a, b))[min(a, b) * self.tile]
        return out.base


@cython.final
cdef class Substitution(Job):
    """Replaces the columns B of `values` with L^-1 B, or with L^-T B if `transposed`."""

    cdef Triangle factor
    cdef double[:, ::1] values
    cdef bint transposed
    cdef Py_ssize_t width

    def __cinit__(self, Triangle factor not None, double[:, ::1] values not None, bint transposed):
        require(values.shape[0] == factor.order, "a right-hand side of the matrix's order")
        self.factor = factor
        self.values = values
        self.transposed = transposed
        self.width = min(round_up(ceil_div(values.shape[1] + 1, 4), STRIP), 264)
        self.tasks = ceil_div(values.shape[1], self.width)
        self.scratch_size = self.width * factor.padded
        self.cost = 0.5 * self.tasks * self.scratch_size * factor.padded

    cdef void run(self, Py_ssize_t task, double* x) noexcept nogil:
        cdef Py_ssize_t i, j, first = task * self.width
        cdef Py_ssize_t count = min(self.width, self.values.shape[1] - first)
        clear(x, self.scratch_size)
        for i in range(self.factor.order):
            copy(x + i * self.width, &self.values[i, first], count)
        for j in range(self.factor.tiles):
            if self.transposed:
                self.factor.backward(self.factor.tiles - 1 - j, x, self.width, self.width)
            else:
                self.factor.forward(j, x, self.width, self.width)
        for i in range(self.factor.order):
            copy(&self.values[i, first], x + i * self.width, count)
