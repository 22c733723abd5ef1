# Weighted sets of points of any size, which stand for the means of areas.
#
# Uses: covariance/pairs, covariance/covariance, linalg/triangle, linalg/stabilise.

cdef int require_ranges(const Py_ssize_t[:] starts, const Py_ssize_t[:] stops, Py_ssize_t count
                        ) except -1:
    cdef Py_ssize_t k
    for k in range(starts.shape[0]):
        require(0 <= starts[k] <= stops[k] <= count, "ranges within the points")
    return 0


@cython.final
cdef class WeightedCovariances(Job):
    """Covariances of single points with weighted sums of others.

    Each row of `ranges` is a task: the start and stop of some `points`, and those of some
    `nodes`. For each of its points a in turn, `out` gets the sum of weights[j] k(a, node j).
    """

    cdef Covariance covariance
    cdef Points points, nodes
    cdef const double[::1] weights
    cdef const Py_ssize_t[:, ::1] ranges
    cdef const Py_ssize_t[::1] offsets
    cdef readonly double[::1] out

    def __cinit__(self, Covariance covariance not None, Points points not None,
                  Points nodes not None, const double[::1] weights not None,
                  const Py_ssize_t[:, ::1] ranges not None):
        require(points.dims == nodes.dims == covariance.dims, "points with the kernel's dimension")
        require(weights.shape[0] == nodes.count and ranges.shape[1] == 4, "a weight for each node")
        require_ranges(ranges[:, 0], ranges[:, 1], points.count)
        require_ranges(ranges[:, 2], ranges[:, 3], nodes.count)
        self.covariance = covariance
        self.points = points
        self.nodes = nodes
        self.weights = weights
        self.ranges = ranges
        sizes = np.subtract(ranges[:, 1], ranges[:, 0])
        self.offsets = np.cumsum(sizes) - sizes
        self.out = np.empty(sizes.sum())
        self.tasks = ranges.shape[0]
        self.cost = 25.0 * np.sum(sizes * np.subtract(ranges[:, 3], ranges[:, 2]), dtype=float)
        self.scratch_size = 2 * BATCH + 16

    cdef void run(self, Py_ssize_t task, double* scratch) noexcept nogil:
        cdef double* block = take(&scratch, BATCH)
        cdef double* sums = take(&scratch, BATCH)
        cdef Py_ssize_t start = self.ranges[task, 0], stop = self.ranges[task, 1]
        cdef Py_ssize_t last_node = self.ranges[task, 3]
        cdef Py_ssize_t first, count, width, node, rows, row, i
        cdef double weight
        for first from start <= first < stop by BATCH:
            count = min(<Py_ssize_t>BATCH, stop - first)
            width = round_up(count, LANES)
            clear(sums, width)
            node = self.ranges[task, 2]
            while node < last_node and not self.stopped():
                rows = min(BATCH // width, last_node - node)
                self.covariance.fill(self.nodes.data + node, self.nodes.stride, rows,
                                     self.points.data + first, self.points.stride, width, False,
                                     block, width)
                for row in range(rows):
                    weight = self.weights[node + row]
                    for i from 0 <= i < width by LANES:
                        store(sums + i, load(sums + i) + weight * load(block + row * width + i))
                node += rows
            copy(&self.out[self.offsets[task] + first - start], sums, count)


@cython.final
cdef class SmallSystems(Job):
    """Solves (K + diag(noise)) x = b within each of several runs of points.

    A run lies between two consecutive `bounds`. `sides` holds b, and gets x.
    """

    cdef Covariance covariance
    cdef Points points
    cdef const double[::1] noise
    cdef const Py_ssize_t[::1] bounds
    cdef double[::1] sides
    cdef double prior

    def __cinit__(self, Covariance covariance not None, Points points not None,
                  const double[::1] noise not None, const Py_ssize_t[::1] bounds not None,
                  double[::1] sides not None, double prior):
        require(points.dims == covariance.dims, "points with the kernel's dimension")
        require(points.count == noise.shape[0] == sides.shape[0], "a side for each point")
        require(bounds.shape[0] > 1, "a run of points")
        self.tasks = bounds.shape[0] - 1
        require_ranges(bounds[:self.tasks], bounds[1:], points.count)
        self.covariance = covariance
        self.points = points
        self.noise = noise
        self.bounds = bounds
        self.sides = sides
        self.prior = prior
        sizes = np.diff(bounds)
        require(sizes.min() > 0, "a point in each run")
        cdef Py_ssize_t size = sizes.max() + PAD + 24
        self.cost = np.sum(sizes ** 2.0 * (sizes / 3 + 15))
        self.scratch_size = size * (size + points.dims + STRIP + 2) + 64

    cdef void run(self, Py_ssize_t task, double* scratch) noexcept nogil:
        cdef Py_ssize_t start = self.bounds[task], count = self.bounds[task + 1] - start
        cdef Py_ssize_t order = round_up(count, PAD), ld = odd_in_cache_lines(order)
        cdef Py_ssize_t row, i
        cdef double* points = take(&scratch, (self.points.dims + 1) * ld)
        cdef double* factor = take(&scratch, ld * order)
        cdef double* x = take(&scratch, STRIP * order)
        for row in range(self.points.dims + 1):
            for i in range(order):
                points[row * ld + i] = self.points.data[
                    row * self.points.stride + start + min(i, count - 1)
                ]
        factor_stably(self.covariance, points, &self.noise[start], count, self.prior, False,
                      factor, ld)
        clear(x, STRIP * order)
        for i in range(count):
            x[i * STRIP] = self.sides[start + i]
        substitute(x, STRIP, factor, 1, ld, order)
        substitute_back(x, STRIP, factor, ld, order)
        for i in range(count):
            self.sides[start + i] = x[i * STRIP]
