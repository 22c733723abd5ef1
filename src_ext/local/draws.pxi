# Draws of a field at many points: each point is drawn given a few of those before it.
#
# Uses: covariance/covariance, linalg/lanes, local/terms.

cpdef enum Draws:
    DRAWS_IN_A_BLOCK = 8  # a cache line


@cython.final
cdef class Conditionals(Terms):
    """Row i of `weights` gets the kriging weights of subject i's neighbours, and last its
    standard deviation.
    """

    cdef readonly double[:, ::1] weights

    def __cinit__(self, Covariance covariance not None, Points points not None,
                  const double[::1] extra not None, const int[:, ::1] lists not None,
                  const Py_ssize_t[::1] subjects not None, double prior):
        self.prepare(covariance, points, extra, lists, subjects, prior)
        self.weights = np.empty((subjects.shape[0], self.size))
        self.scratch_size = systems_size(self.size, points.dims, 1) + LANES * self.size + 8
        self.cost = 20.0 * subjects.shape[0] * self.size ** 2

    cdef void run(self, Py_ssize_t task, double* scratch) noexcept nogil:
        cdef Systems systems = take_systems(&scratch, self.size, self.points.dims, 1)
        cdef Py_ssize_t i, lane, first, last = self.size - 1, start = task * TERMS_IN_A_TASK
        cdef Py_ssize_t stop = min(start + TERMS_IN_A_TASK, self.subjects.shape[0])
        cdef const double* u = <double*>systems.sides
        cdef double deviation
        for first from start <= first < stop by LANES:
            self.load(&systems, first, <int*>scratch)
            assemble_systems(&systems, self.covariance)
            factor_systems(&systems, 0)
            last_row_of_inverse(&systems, systems.sides)
            for lane in range(min(<Py_ssize_t>LANES, stop - first)):
                self.weights[first + lane, last] = deviation = 1 / u[last * LANES + lane]
                for i in range(last):
                    self.weights[first + lane, i] = -deviation * u[i * LANES + lane]


@cython.final
cdef class Propagation(Job):
    """Turns the subjects' standard normals in `values` (blocks, points, draws) into draws of the
    field, taking the terms in the given order. A task is a block of draws.
    """

    cdef Conditionals terms
    cdef const Py_ssize_t[::1] order
    cdef double[:, :, ::1] values

    def __cinit__(self, Conditionals terms not None, const Py_ssize_t[::1] order not None,
                  double[:, :, ::1] values not None):
        require(values.shape[1] == terms.points.count and values.shape[2] == DRAWS_IN_A_BLOCK,
                "a block of draws for each point")
        require(0 <= np.min(order) and np.max(order) < terms.subjects.shape[0], "terms in order")
        self.terms = terms
        self.order = order
        self.values = values
        self.tasks = values.shape[0]
        self.cost = 3000.0 * order.shape[0] * values.shape[0]

    cdef void run(self, Py_ssize_t task, double* scratch) noexcept nogil:
        cdef Py_ssize_t i, j, k, term, other, last = self.terms.size - 1
        cdef double total[<int>DRAWS_IN_A_BLOCK]
        cdef const double* weights
        cdef double* draws
        for i in range(self.order.shape[0]):
            term = self.order[i]
            draws = &self.values[task, self.terms.subject(term), 0]
            weights = &self.terms.weights[term, 0]
            for k in range(<int>DRAWS_IN_A_BLOCK):
                total[k] = weights[last] * draws[k]
            for j in range(self.terms.lists.shape[1]):
                other = self.terms.lists[term, j]
                if not 0 <= other < self.values.shape[1]:
                    break
                for k in range(<int>DRAWS_IN_A_BLOCK):
                    total[k] += weights[j] * self.values[task, other, k]
            copy(draws, total, DRAWS_IN_A_BLOCK)
