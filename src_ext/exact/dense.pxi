# The textbook prediction, a chunk of targets at a time: each tile of covariances is
# assembled, solved and reduced while it is in the cache.
#
# Uses: covariance/covariance, covariance/supports, linalg/triangle, exact/estimates.

@cython.final
cdef class DensePrediction(Job):
    """Predicts at `targets` (dims, m), the one row of `estimates`."""

    cdef Covariance covariance
    cdef Points samples
    cdef Triangle factor
    cdef const double[:, :] targets
    cdef Estimates estimates
    cdef Supports supports
    cdef Py_ssize_t chunk

    def __cinit__(self, Covariance covariance not None, Points samples not None,
                  Triangle factor not None, const double[:, :] targets not None,
                  Estimates estimates not None, Supports supports):
        cdef Py_ssize_t m = targets.shape[1], n = samples.count
        require(covariance.dims == samples.dims == targets.shape[0], "points of one dimension")
        require(n == factor.order == estimates.weights.shape[1], "one weight for each sample")
        require(estimates.rows == 1 and estimates.columns == m, "a result for each target")
        self.covariance = covariance
        self.samples = samples
        self.factor = factor
        self.targets = targets
        self.estimates = estimates
        self.supports = supports
        if supports is not None:
            supports.require_for(covariance, m)
        self.chunk = 24 if factor.tiles == 1 else 360 if factor.packs else 120
        while self.chunk > 24 and m < 2 * self.chunk:
            self.chunk -= 48
        self.tasks = ceil_div(m, self.chunk)
        self.scratch_size = self.chunk * (samples.dims + 2 + estimates.functionals + factor.padded)
        self.cost = <double>m * n * (30 + (n / 2.0 if estimates.with_variance else 0))
        self.cost += 0 if supports is None else 30.0 * m * n * len(supports.weights)

    cdef void run(self, Py_ssize_t task, double* points) noexcept nogil:
        cdef Py_ssize_t ld = self.chunk, first = task * ld, dims = self.samples.dims
        cdef Py_ssize_t count = min(ld, self.targets.shape[1] - first)
        cdef Py_ssize_t width = round_up(count, STRIP), tile = self.factor.tile
        cdef double* explained = points + (dims + 1) * ld
        cdef double* sums = explained + ld
        cdef double* x = sums + self.estimates.functionals * ld
        cdef double* current = x
        cdef Py_ssize_t columns[STRIP]
        cdef Py_ssize_t i, j, k, used, first_sample
        cdef vec solved

        clear(points, x - points)
        for k in range(dims):
            for i in range(count):
                points[k * ld + i] = self.targets[k, first + i]

        for j in range(self.factor.tiles):
            if self.stopped():
                return
            used = self.factor.used(j)
            for k from 0 <= k < (0 if self.supports is None else width) by LANES:
                for i in range(LANES):
                    columns[i] = first + k + i if k + i < count else -1
                self.supports.average(columns, self.samples.data + j * tile, self.samples.stride,
                                      used, False, current + k, ld, points)
            for k in range(0, used, 8):
                i = min(8, used - k)
                first_sample = j * tile + k
                if self.supports is None:
                    self.covariance.fill(self.samples.data + first_sample, self.samples.stride, i,
                                         points, ld, width, False, current + k * ld, ld)
                product(self.estimates.functionals, width, i,
                        &self.estimates.weights[0, first_sample], self.samples.count, 1,
                        current + k * ld, ld, sums, ld, 1)
            if self.estimates.with_variance:
                clear(current + used * ld, (self.factor.span(j) - used) * ld)
                self.factor.forward(j, x, width, ld)
                for k in range(used):
                    for i from 0 <= i < width by LANES:
                        solved = load(current + i)
                        store(explained + i, load(explained + i) + solved * solved)
                    current += ld

        for j from 0 <= j < width by STRIP:
            for i in range(STRIP):
                columns[i] = first + j + i if j + i < count else -1
            self.estimates.finish(0, columns, sums + j, ld, explained + j)
