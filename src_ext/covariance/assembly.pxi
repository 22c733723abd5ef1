# A whole covariance matrix, in bands of rows.
#
# Uses: covariance/pairs, covariance/covariance.

@cython.final
cdef class Assembly(Job):
    """Fills out[i, j] with k(a_i, b_j)."""

    cdef Covariance covariance
    cdef Points a, b
    cdef double[:, ::1] out
    cdef Py_ssize_t band

    def __cinit__(self, Covariance covariance not None, Points a not None, Points b not None,
                  double[:, ::1] out not None):
        require(a.dims == b.dims == covariance.dims, "points with the kernel's dimension")
        require(out.shape[0] == a.count and out.shape[1] == b.count, "room for the matrix")
        self.covariance = covariance
        self.a = a
        self.b = b
        self.out = out
        self.cost = 25.0 * a.count * b.count
        # Up to 2 MB a band, so that threads do not queue for the same fresh huge page.
        self.band = max(1, min(ceil_div(a.count, 16), 262144 // max(b.count, 1)))
        self.tasks = ceil_div(a.count, self.band) if b.count else 0

    cdef void run(self, Py_ssize_t task, double* scratch) noexcept nogil:
        cdef Py_ssize_t i, n = self.b.count, body = n - n % LANES, first = task * self.band
        cdef Py_ssize_t rows = min(self.band, self.a.count - first)
        cdef double* out = &self.out[first, 0]
        cdef double tail[LANES]
        self.covariance.fill(self.a.data + first, self.a.stride, rows,
                             self.b.data, self.b.stride, body, False, out, n)
        for i in range(rows if body < n else 0):
            self.covariance.fill(self.a.data + first + i, self.a.stride, 1,
                                 self.b.data + body, self.b.stride, LANES, False, tail, LANES)
            copy(out + i * n + body, tail, n - body)


@cython.final
cdef class Variances(Job):
    """Gives `out` each point's covariance with itself."""

    cdef Covariance covariance
    cdef Points points
    cdef readonly double[::1] out

    def __cinit__(self, Covariance covariance not None, Points points not None):
        require(points.dims == covariance.dims, "points with the kernel's dimension")
        self.covariance = covariance
        self.points = points
        self.out = np.empty(points.stride)
        self.tasks = ceil_div(points.count, 4096)
        self.cost = 200.0 * points.count

    cdef void run(self, Py_ssize_t task, double* scratch) noexcept nogil:
        cdef Py_ssize_t i, stop = min(4096 * (task + 1), self.points.count)
        cdef Pairs pairs
        for i from 4096 * task <= i < stop by LANES:
            pairs = with_itself(self.points.data + i, self.points.stride)
            self.covariance.evaluate(&pairs, &self.out[i])
