# Targets that are weighted sets of points, such as blocks and polygons. No nugget reaches them.
#
# Uses: covariance/pairs, covariance/covariance.

@cython.final
cdef class Supports:
    """`rows` (nodes, rows, targets) holds the points of each, and `weights` their shares."""

    cdef const double[:, :, ::1] rows
    cdef const double[::1] weights
    cdef Covariance covariance

    def __cinit__(self, Covariance covariance not None, const double[:, :, ::1] rows not None,
                  const double[::1] weights not None):
        require(rows.shape[0] == weights.shape[0] > 0 and rows.shape[1] == covariance.dims,
                "a weight for each node")
        self.covariance = covariance
        self.rows = rows
        self.weights = weights

    cdef int require_for(self, Covariance covariance, Py_ssize_t targets) except -1:
        return require(covariance.dims == self.covariance.dims and self.rows.shape[2] == targets,
                       "a support for each target")

    cdef inline void load(
        self, Py_ssize_t node, const Py_ssize_t* targets, double* out,
    ) noexcept nogil:
        """One node of a vector of targets. A negative target is an empty lane."""
        cdef Py_ssize_t lane, row, count = self.rows.shape[1]
        for row in range(count):
            for lane in range(LANES):
                out[row * LANES + lane] = self.rows[node, row, max(targets[lane], 0)]
        store(out + count * LANES, splat(0))

    cdef void average(
        self, const Py_ssize_t* targets, const double* points, Py_ssize_t stride, Py_ssize_t count,
        bint lanewise, double* out, Py_ssize_t ld, double* scratch,
    ) noexcept nogil:
        """Row i of `out` gets point i's covariances with a vector of targets. The scratch holds
        LANES (rows + 1) numbers.
        """
        cdef vec[BATCH_VECTORS] buffer
        cdef Pairs pairs = Pairs(NULL, scratch, stride, LANES, 0, LANES, 0, lanewise, True)
        cdef Py_ssize_t i, node, first
        for i in range(count):
            store(out + i * ld, splat(0))
        for node in range(self.weights.shape[0]):
            self.load(node, targets, scratch)
            for first from 0 <= first < count by BATCH_VECTORS:
                pairs.a = points + (first * LANES if lanewise else first)
                pairs.rows = min(<Py_ssize_t>BATCH_VECTORS, count - first)
                self.covariance.evaluate(&pairs, <double*>buffer)
                for i in range(pairs.rows):
                    store(out + (first + i) * ld,
                          load(out + (first + i) * ld) + self.weights[node] * buffer[i])


@cython.final
cdef class SupportVariances(Job):
    """Gives `out` the prior variance of each target's mean."""

    cdef Supports supports
    cdef readonly double[::1] out

    def __cinit__(self, Supports supports not None):
        cdef Py_ssize_t nodes = supports.rows.shape[0], count = supports.rows.shape[2]
        self.supports = supports
        self.out = np.empty(round_up(count, 64))
        self.tasks = ceil_div(count, 64)
        self.cost = 30.0 * count * nodes * nodes
        self.scratch_size = LANES * (nodes + 1) * (supports.rows.shape[1] + 2) + 32

    cdef void run(self, Py_ssize_t task, double* scratch) noexcept nogil:
        cdef Py_ssize_t nodes = self.supports.rows.shape[0], rows = self.supports.rows.shape[1]
        cdef Py_ssize_t first, node, row, count = self.supports.rows.shape[2]
        cdef double* points = take(&scratch, LANES * nodes * (rows + 1))
        cdef double* sums = take(&scratch, LANES * nodes)
        cdef Py_ssize_t targets[LANES]
        cdef vec total
        for first from 64 * task <= first < min(64 * task + 64, count) by LANES:
            for row in range(LANES):
                targets[row] = min(first + row, count - 1)
            for node in range(nodes):
                self.supports.load(node, targets, scratch)
                for row in range(rows + 1):
                    store(points + (row * nodes + node) * LANES, load(scratch + row * LANES))
            self.supports.average(targets, points, nodes * LANES, nodes, True, sums, LANES, scratch)
            total = splat(0)
            for node in range(nodes):
                total += self.supports.weights[node] * load(sums + node * LANES)
            store(&self.out[first], total)
