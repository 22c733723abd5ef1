# The inverse of a factored matrix, in two steps: M = L^-1, and then M' M over it.
#
# Uses: linalg/triangle.

@cython.final
cdef class TriangularInverse(Job):
    """Solves X L = I. A task is a row of tiles, longest first."""

    cdef Triangle factor
    cdef readonly Triangle result

    def __cinit__(self, Triangle factor not None):
        self.factor = factor
        self.result = Triangle(factor.order)
        self.tasks = factor.tiles
        self.cost = <double>factor.order ** 3 / 6

    cdef void run(self, Py_ssize_t task, double* scratch) noexcept nogil:
        cdef Py_ssize_t k, i = self.tasks - 1 - task
        cdef Py_ssize_t tile = self.factor.tile, rows = self.factor.span(i)
        cdef double* x = self.result.at(i, 0)
        clear(x, (i + 1) * tile * tile)
        for k in range(rows):
            self.result.at(i, i)[k * tile + k] = 1
        for k in range(i, -1, -1):
            if self.stopped():
                return
            self.factor.backward(k, x, rows, tile)


@cython.final
cdef class TriangularSquare(Job):
    """Overwrites M with the lower triangle of M' M.

    Row i of tiles needs rows i and below, so it is written once tasks 0 to i have read it.
    """

    cdef Triangle matrix
    cdef Py_ssize_t[::1] reads

    def __cinit__(self, Triangle matrix not None):
        self.matrix = matrix
        self.reads = np.zeros(matrix.tiles, np.intp)
        self.tasks = matrix.tiles
        self.cost = <double>matrix.order ** 3 / 6
        self.scratch_size = matrix.tile * matrix.padded

    cdef void run(self, Py_ssize_t i, double* total) noexcept nogil:
        cdef Py_ssize_t k, tile = self.matrix.tile, rows = self.matrix.span(i)
        cdef Py_ssize_t columns = i * tile + rows
        for k in range(i, self.tasks):
            if self.stopped():
                return
            gemm("TN", rows, columns, self.matrix.span(k), 1, self.matrix.at(k, i), tile,
                 self.matrix.at(k, 0), tile, k > i, total, tile)
            atomic_add(&self.reads[k], 1)
        if self.wait_for(&self.reads[i], i + 1):
            copy(self.matrix.at(i, 0), total, columns * tile)
