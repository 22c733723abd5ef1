# Vecchia's likelihood: each sample is conditioned on a few of those before it. One pass gives
# the value and, along each derivative D of the covariance, the gradient and the information.
#
# In a term's system the sample comes last. With u the last row of L^-1 and Z = L^-1 [y F], the
# term adds z z' to the Gram matrix, for Z's last row z. With w = L^-1 D u and a its last entry,
# log |K| changes by a, z changes by a z / 2 - Z' w, and the information is w' w - a a / 2.
#
# Uses: covariance/families, covariance/pairs, covariance/covariance, covariance/derivatives,
# linalg/lanes, local/terms.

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
        self.derivatives = derivatives
        self.columns = columns
        self.sides = columns.shape[0]
        self.directions = derivatives.count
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
        cdef vec total, entry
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
                entry = u[i]
                total = row[i] * u[i]
                for j in range(i):
                    total += row[j] * u[j]
                    out[d * size + j] += row[j] * entry
                out[d * size + i] = total
                row = row + i + 1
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
