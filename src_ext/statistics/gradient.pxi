# The sums over all pairs of samples that the likelihood's gradient and information need.
#
# Uses: covariance/pairs, covariance/covariance, covariance/derivatives, linalg/triangle.

@cython.final
cdef class Gradient(Job):
    """For each derivative D of the covariance matrix: tr((Z - U' U) D), and D a.

    Z is the inverse, and the rows of `vectors` are a and then U. Each row of tiles writes
    its own part of `traces` and `products`, for the caller to add up.
    """

    cdef Derivatives derivatives
    cdef Points points
    cdef Triangle inverse
    cdef const double[:, ::1] vectors
    cdef readonly double[:, ::1] traces
    cdef readonly double[:, :, ::1] products

    def __cinit__(self, Derivatives derivatives not None, Points points not None,
                  Triangle inverse not None, vectors):
        require(points.dims == derivatives.covariance.dims, "points with the kernel's dimension")
        require(inverse.order == points.count and len(vectors) > 0, "one row for each point")
        self.derivatives = derivatives
        self.points = points
        self.inverse = inverse
        padded = np.zeros((len(vectors), inverse.padded))
        padded[:, :points.count] = vectors
        self.vectors = padded
        self.tasks = inverse.tiles
        self.traces = np.zeros((self.tasks, derivatives.count))
        self.products = np.zeros((self.tasks, derivatives.count, inverse.padded))
        self.scratch_size = (derivatives.count + 1) * inverse.tile
        self.cost = (15.0 + 5 * derivatives.count) * points.count * points.count

    cdef void run(self, Py_ssize_t task, double* weights) noexcept nogil:
        cdef Py_ssize_t i = self.tasks - 1 - task, tile = self.inverse.tile
        cdef Py_ssize_t first = i * tile, rows = self.inverse.span(i), used = self.inverse.used(i)
        cdef Pairs pairs = Pairs(NULL, self.points.data + first, self.points.stride,
                                 self.points.stride, 1, rows, 0, False, True)
        cdef const double* a = &self.vectors[0, 0]
        cdef double* changes = weights + tile
        cdef double* products
        cdef Py_ssize_t column, d, k, r
        cdef vec change, trace, mirrored
        cdef double factor
        for column in range(first + used):
            copy(weights, self.inverse.at(i, 0) + column * tile, rows)
            for k in range(1, self.vectors.shape[0]):
                factor = self.vectors[k, column]
                for r in range(used):
                    weights[r] -= factor * self.vectors[k, first + r]
            # Tiles left of the diagonal stand for their mirror images too.
            pairs.a = self.points.data + column
            pairs.distinct = column < first
            self.derivatives.evaluate(&pairs, changes, tile)
            for d in range(self.derivatives.count):
                products = &self.products[i, d, 0]
                trace = mirrored = splat(0)
                for r from 0 <= r < rows by LANES:
                    change = load(changes + d * tile + r)
                    trace += change * load(weights + r)
                    mirrored += change * load(a + first + r)
                    store(products + first + r, load(products + first + r) + change * a[column])
                self.traces[i, d] += vsum(trace) * (2 if pairs.distinct else 1)
                if pairs.distinct:
                    products[column] += vsum(mirrored)
