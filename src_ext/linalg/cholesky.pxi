# Blocked, left-looking Cholesky factorisation. A task fills one tile, updates it with all the
# tiles to its left in one product, and solves it.
#
# Uses: covariance/covariance, linalg/triangle.

cdef Py_ssize_t factor_tile(double* a, Py_ssize_t ld, Py_ssize_t order) noexcept nogil:
    """Factors a diagonal tile, PAD rows at a time. Returns the pivot that failed, or -1."""
    cdef double square[PAD * PAD]
    cdef Py_ssize_t first, i, j, k
    cdef double* corner
    cdef double pivot
    for first from 0 <= first < order by PAD:
        for i from first <= i < first + PAD by STRIP:
            substitute(a + i, ld, a, 1, ld, first)
        product(PAD, PAD, first, a + first, 1, ld, a + first, ld, square, PAD, 0)
        corner = a + first * (ld + 1)
        for j in range(PAD):
            for i in range(PAD):
                square[j * PAD + i] = corner[j * ld + i] - square[j * PAD + i]
        for j in range(PAD):
            pivot = square[j * PAD + j]
            if not 0 < pivot <= DBL_MAX:
                return first + j
            pivot = sqrt(pivot)
            clear(a + (first + j) * ld, first + j)
            corner[j * ld + j] = pivot
            for i in range(j + 1, PAD):
                corner[j * ld + i] = square[j * PAD + i] / pivot
            for k in range(j + 1, PAD):
                for i in range(k, PAD):
                    square[k * PAD + i] -= corner[j * ld + i] * corner[j * ld + k]
    return -1


cdef class Cholesky(Job):
    """Subclasses say where the matrix comes from."""

    cdef readonly Triangle factor
    cdef readonly Py_ssize_t failed_pivot  # -1 if there is none
    cdef Py_ssize_t[::1] solved  # for each row of tiles, how many are final

    cdef int prepare(self, Py_ssize_t order) except -1:
        self.factor = Triangle(order)
        self.failed_pivot = -1
        self.solved = np.zeros(self.factor.tiles, np.intp)
        self.tasks = self.factor.tiles * (self.factor.tiles + 1) // 2
        self.cost = <double>order * order * (order / 6.0 + 15)
        return 0

    cdef void read(self, Py_ssize_t i, Py_ssize_t j) noexcept nogil:
        pass

    cdef void write(self, Py_ssize_t i, Py_ssize_t j) noexcept nogil:
        pass

    cdef void run(self, Py_ssize_t task, double* scratch) noexcept nogil:
        cdef Py_ssize_t k, failed, j = 0, tile = self.factor.tile
        while task >= self.factor.tiles - j:
            task -= self.factor.tiles - j
            j += 1
        cdef Py_ssize_t i = j + task, rows = self.factor.span(i), used = self.factor.used(i)
        cdef double* a = self.factor.at(i, j)

        self.read(i, j)
        for k in range(self.factor.span(j) if used < rows else 0):
            if i == j and k >= used:
                clear(a + k * tile, rows)
                a[k * tile + k] = 1
            else:
                clear(a + k * tile + used, rows - used)

        if not self.wait_for(&self.solved[i], j) or not self.wait_for(&self.solved[j], j):
            return
        if i == j:
            if j > 0:
                subtract_square(rows, j * tile, self.factor.at(j, 0), a, tile)
            failed = factor_tile(a, tile, rows)
            if failed >= 0:
                self.failed_pivot = j * tile + failed
                self.stop()
                return
        else:
            self.factor.update(j, self.factor.at(i, 0), rows, tile)
            if not self.wait_for(&self.solved[j], j + 1):
                return
            self.factor.divide(j, a, rows, tile)
        atomic_add(&self.solved[i], 1)
        self.write(i, j)


@cython.final
cdef class KernelCholesky(Cholesky):
    """Factors k(points, points) + diag(noise), assembled straight into the tiles."""

    cdef Covariance covariance
    cdef Points points
    cdef const double[::1] noise

    def __cinit__(self, Covariance covariance not None, Points points not None,
                  const double[::1] noise not None):
        require(points.dims == covariance.dims, "points with the kernel's dimension")
        require(noise.shape[0] == points.count, "one noise variance for each point")
        self.covariance = covariance
        self.points = points
        self.noise = noise
        self.prepare(points.count)

    cdef void read(self, Py_ssize_t i, Py_ssize_t j) noexcept nogil:
        cdef Py_ssize_t k, tile = self.factor.tile
        cdef double* a = self.factor.at(i, j)
        self.covariance.fill(
            self.points.data + j * tile, self.points.stride, self.factor.used(j),
            self.points.data + i * tile, self.points.stride, self.factor.span(i), i != j, a, tile,
        )
        for k in range(self.factor.used(i) if i == j else 0):
            a[k * tile + k] += self.noise[i * tile + k]


@cython.final
cdef class MatrixCholesky(Cholesky):
    """Factors the lower triangle of a matrix into `out`, whose upper triangle it zeroes."""

    cdef const double[:, :] matrix
    cdef double[::1, :] out

    def __cinit__(self, const double[:, :] matrix not None, double[::1, :] out not None):
        cdef Py_ssize_t n = matrix.shape[0]
        require(n == matrix.shape[1] == out.shape[0] == out.shape[1], "two square matrices")
        require(matrix.strides[0] == 8 or matrix.strides[1] == 8, "contiguous rows or columns")
        self.matrix = matrix
        self.out = out
        self.prepare(n)

    cdef void read(self, Py_ssize_t i, Py_ssize_t j) noexcept nogil:
        cdef Py_ssize_t k, tile = self.factor.tile
        cdef double* a = self.factor.at(i, j)
        if self.matrix.strides[1] == 8:
            transpose(a, tile, &self.matrix[i * tile, j * tile], self.matrix.strides[0] // 8,
                      self.factor.used(j), self.factor.used(i))
        else:
            for k in range(self.factor.used(j)):
                copy(a + k * tile, &self.matrix[i * tile, j * tile + k], self.factor.used(i))

    cdef void write(self, Py_ssize_t i, Py_ssize_t j) noexcept nogil:
        cdef Py_ssize_t k, tile = self.factor.tile
        for k in range(self.factor.used(j)):
            copy(&self.out[i * tile, j * tile + k], self.factor.at(i, j) + k * tile,
                 self.factor.used(i))
        for k in range(self.factor.used(i) if i > j else 0):
            clear(&self.out[j * tile, i * tile + k], tile)
