# Systems of one point and a few of those before it, for Vecchia's likelihood and for draws.
#
# Uses: covariance/covariance, linalg/lanes, linalg/stabilise.

cdef enum:
    TERMS_IN_A_TASK = 512


cdef inline void last_row_of_inverse(const Systems* systems, vec* u) noexcept nogil:
    cdef Py_ssize_t i, j
    cdef const vec* row
    cdef vec entry
    clear(<double*>u, systems.size * LANES)
    u[systems.size - 1] = splat(1)
    for i in range(systems.size - 1, -1, -1):
        row = systems.triangle + triangular(i)
        u[i] = entry = u[i] * row[i]
        for j in range(i):
            u[j] -= row[j] * entry


cdef class Terms(Job):
    """Row i of `lists` holds the neighbours of point `subjects[i]`, and then -1."""

    cdef Covariance covariance
    cdef Points points
    cdef const double[::1] extra
    cdef const int[:, ::1] lists
    cdef const Py_ssize_t[::1] subjects
    cdef Py_ssize_t size
    cdef double prior

    cdef int prepare(self, Covariance covariance, Points points, const double[::1] extra,
                     const int[:, ::1] lists, const Py_ssize_t[::1] subjects, double prior
                     ) except -1:
        self.covariance = covariance
        self.points = points
        self.extra = extra
        self.lists = lists
        self.subjects = subjects
        require(points.count == extra.shape[0] and points.dims == covariance.dims, "like points")
        require(lists.shape[0] == subjects.shape[0] and lists.shape[1] > 0, "each one's neighbours")
        self.prior = prior
        self.size = round_up(lists.shape[1] + 1, 4)
        self.tasks = ceil_div(subjects.shape[0], TERMS_IN_A_TASK)
        return 0

    cdef inline Py_ssize_t subject(self, Py_ssize_t term) noexcept nogil:
        return min(max(self.subjects[term], 0), self.points.count - 1)

    cdef void load(self, Systems* systems, Py_ssize_t first, int* indices) noexcept nogil:
        cdef Py_ssize_t i, k, lane, term, size = self.size, last = self.points.count - 1
        cdef Py_ssize_t counts[LANES]
        cdef const int* neighbours
        for lane in range(LANES):
            term = min(first + lane, self.subjects.shape[0] - 1)
            neighbours = &self.lists[term, 0]
            k = 0
            while k < self.lists.shape[1] and 0 <= neighbours[k] <= last:
                indices[k * LANES + lane] = neighbours[k]
                k += 1
            counts[lane] = k
            for i in range(k, size):
                indices[i * LANES + lane] = self.subject(term)
        gather_systems(systems, self.points, &self.extra[0], indices)
        for lane in range(LANES):
            for i in range(counts[lane], size - 1):
                (<double*>systems.extra)[i * LANES + lane] = SILENCING_NOISE * self.prior
