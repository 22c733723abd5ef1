# Vecchia's likelihood: each sample is conditioned on a few of those before it. One pass gives
# the value and, along each derivative D of the covariance, the gradient and the information.
#
# In a term's system the sample comes last. With u the last row of L^-1 and Z = L^-1 [y F], the
# term adds z z' to the Gram matrix, for Z's last row z. With w = L^-1 D u and a its last entry,
# log |K| changes by a, z changes by a z / 2 - Z' w, and the information is w' w - a a / 2.

cdef enum:
    TERMS_IN_A_TASK = 512


cdef inline void last_row_of_inverse(const Systems* systems, vec* u) noexcept nogil:
    cdef Py_ssize_t i, j
    cdef const vec* row
    cdef vec own
    clear(<double*>u, systems.size * LANES)
    u[systems.size - 1] = splat(1)
    for i in range(systems.size - 1, -1, -1):
        row = systems.triangle + triangular(i)
        u[i] = own = u[i] * row[i]
        for j in range(i):
            u[j] -= row[j] * own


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
        self.covariance, self.points, self.extra = covariance, points, extra
        self.lists, self.subjects = lists, subjects
        require(points.count == extra.shape[0] and points.dims == covariance.dims, "like points")
        require(lists.shape[0] == subjects.shape[0] and lists.shape[1] > 0, "each one's neighbours")
        self.prior, self.size = prior, round_up(lists.shape[1] + 1, 4)
        self.tasks = ceil_div(subjects.shape[0], TERMS_IN_A_TASK)
        return 0

    cdef inline Py_ssize_t subject(self, Py_ssize_t term) noexcept nogil:
        return min(max(self.subjects[term], 0), self.points.count - 1)

    cdef void load(self, Systems* systems, Py_ssize_t first, int* indices) noexcept nogil:
        cdef Py_ssize_t i, k, lane, term, size = self.size, last = self.points.count - 1
        cdef Py_ssize_t counts[LANES]
        cdef const int* own
        for lane in range(LANES):
            term = min(first + lane, self.subjects.shape[0] - 1)
            own, k = &self.lists[term, 0], 0
            while k < self.lists.shape[1] and 0 <= own[k] <= last:
                indices[k * LANES + lane] = own[k]
                k += 1
            counts[lane] = k
            for i in range(k, size):
                indices[i * LANES + lane] = self.subject(term)
        gather_systems(systems, self.points, &self.extra[0], indices)
        for lane in range(LANES):
            for i in range(counts[lane], size - 1):
                (<double*>systems.extra)[i * LANES + lane] = UNHEARD * self.prior


@cython.final
cdef class Vecchia(Terms):
    """`columns` are the values and the drift. A row of `sums`, one for each task, is log |K| and
    the Gram matrix, then the same for each derivative, and then the information.
    """

    cdef Derivatives derivatives
    cdef const double[:, ::1] columns
    cdef Py_ssize_t sides, directions
    cdef readonly double[:, ::1] sums

    def __cinit__(self, Derivatives derivatives not None, Points points not None,
                  const double[::1] extra not None, const double[:, ::1] columns not None,
                  const int[:, ::1] lists not None, const Py_ssize_t[::1] subjects not None,
                  double prior):
        self.prepare(derivatives.covariance, points, extra, lists, subjects, prior)
        require(points.count == columns.shape[1], "values at each point")
        self.derivatives, self.columns = derivatives, columns
        self.sides, self.directions = columns.shape[0], derivatives.count
        cdef Py_ssize_t width = (1 + self.directions) * (1 + self.sides ** 2) + self.directions ** 2
        self.sums = np.zeros((self.tasks, width))
        self.scratch_size = systems_size(self.size, points.dims, self.sides + self.directions + 1)
        self.scratch_size += LANES * (width + self.size + self.sides + 16)
        self.scratch_size += self.directions * (triangular(self.size) * LANES + 8)
        self.cost = subjects.shape[0] * self.size ** 2 * (20.0 * (1 + self.directions))

    cdef void differentiate(self, const Systems* systems, vec* changes) noexcept nogil:
        """Puts w for each derivative after the right-hand sides."""
        cdef Py_ssize_t d, i, j, start, size = self.size, count = triangular(size), done = 0
        cdef vec* out = systems.sides + self.sides * size
        cdef vec* u = out + self.directions * size
        cdef const Structure* structure
        cdef const vec* row
        cdef vec total, own
        cdef Py_ssize_t cursor[2]
        cdef Pairs pairs, alone
        cdef bint multiplied = False
        last_row_of_inverse(systems, u)
        cursor[0] = cursor[1] = 0
        while next_batch(systems, cursor, &pairs):
            self.derivatives.evaluate(&pairs, <double*>changes + done, count * LANES)
            done += count_pairs(&pairs)
        for d in range(self.directions):
            structure = &self.covariance.structures[self.derivatives.directions[d].structure]
            row = changes + d * count
            if self.derivatives.is_local(d):
                start = self.covariance.term_start(self.derivatives.directions[d].structure)
                multiplied |= self.covariance.term_end(start) > start + 1
                for i in range(size):
                    out[d * size + i] = structure.sill * u[i]
                continue
            for i in range(size):
                own, total = u[i], row[i] * u[i]
                for j in range(i):
                    total += row[j] * u[j]
                    out[d * size + j] += row[j] * own
                out[d * size + i], row = total, row + i + 1
        for i in range(size if multiplied else 0):  # a nugget in a product varies with the point
            alone = with_itself(systems.points + i * LANES, size * LANES)
            self.derivatives.evaluate(&alone, <double*>changes, LANES)
            for d in range(self.directions):
                if self.derivatives.is_local(d):
                    out[d * size + i] = changes[d] * u[i]
        solve_systems(systems, out, self.directions)

    cdef void run(self, Py_ssize_t task, double* scratch) noexcept nogil:
        cdef Py_ssize_t size = self.size, sides = self.sides, block = 1 + sides * sides
        cdef Systems systems = take_systems(&scratch, size, self.points.dims,
                                            sides + self.directions + 1)
        cdef vec* sums = <vec*>take(&scratch, LANES * self.sums.shape[1])
        cdef vec* moves = <vec*>take(&scratch, LANES * sides)
        cdef int* indices = <int*>take(&scratch, LANES * size)
        cdef vec* information = sums + (1 + self.directions) * block
        cdef const vec* z = systems.sides + size - 1
        cdef const vec* w = systems.sides + sides * size
        cdef Py_ssize_t c, d, e, first, start = task * TERMS_IN_A_TASK
        cdef Py_ssize_t stop = min(start + TERMS_IN_A_TASK, self.subjects.shape[0])
        cdef double present[LANES]
        cdef vec weight, a, least = splat(DBL_MAX)
        clear(<double*>sums, LANES * self.sums.shape[1])
        for first from start <= first < stop by LANES:
            for c in range(LANES):
                present[c] = first + c < stop
            weight = load(present)
            self.load(&systems, first, indices)
            for c in range(sides):
                gather_lanes(&self.columns[c, 0], indices, size,
                             <double*>(systems.sides + c * size))
            assemble_systems(&systems, self.covariance)
            least = vmin(factor_systems(&systems, sides), least)
            sums[0] -= 2.0 * weight * vlog(systems.triangle[triangular(size) - 1])
            for c in range(sides):
                for e in range(sides):
                    sums[1 + c * sides + e] += weight * z[c * size] * z[e * size]
            if self.directions:
                self.differentiate(&systems, <vec*>scratch)
            for d in range(self.directions):
                a = w[d * size + size - 1]
                sums[(1 + d) * block] += weight * a
                for c in range(sides):
                    moves[c] = weight * (
                        0.5 * a * z[c * size]
                        - dot_lanes(w + d * size, systems.sides + c * size, size)
                    )
                for c in range(sides):
                    for e in range(sides):
                        sums[(1 + d) * block + 1 + c * sides + e] += (
                            moves[c] * z[e * size] + z[c * size] * moves[e]
                        )
                for e in range(self.directions):
                    information[d * self.directions + e] += weight * (
                        dot_lanes(w + d * size, w + e * size, size)
                        - 0.5 * a * w[e * size + size - 1]
                    )
        for c in range(self.sums.shape[1]):
            self.sums[task, c] = vsum(sums[c])
        if vsum(if_less(splat(0), least, splat(0), splat(1))) > 0:
            self.sums[task, 0] = NAN
