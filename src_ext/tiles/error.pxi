# The control of a tile's error: its order and degree rise until its own estimates allow them.
#
# Uses: covariance/covariance, linalg/triangle, exact/estimates, tiles/basis, tiles/zones,
# tiles/plan, tiles/fold.

cdef struct Guess:
    # Where the search starts: just above what the last tile at this depth needed.
    double order, degree

# Where a tile's error is estimated: on its edge, where far samples weigh most.
cdef double PROBES[12][3]
PROBES[:] = [
    [1, 1, 1], [-1, 1, -1], [1, -1, -1], [-1, -1, 1], [1, 0.35, -1], [-1, -0.35, 1],
    [0.35, -1, 1], [-0.35, 1, -1], [1, -0.5, 1], [-1, 0.5, -1], [0.6, 1, 0], [-0.6, -1, 0],
]


@cython.final
cdef class Folder(Projector):
    """`tolerances` bound what one tile may add to the error of each functional, and then of the
    variance.
    """

    cdef const double[::1] tolerances

    def __cinit__(self, Plan plan not None, Covariance covariance not None, Triangle root not None,
                  Estimates estimates not None, const double[::1] tolerances not None):
        require(tolerances.shape[0] == estimates.functionals + 1, "a tolerance for each result")
        self.prepare(plan, covariance, root, estimates)
        self.tolerances = tolerances

    cdef void variance_shells(
        self, const State* parent, const Split* split, const State* state, double* shells,
        double* scratch,
    ) noexcept nogil:
        """The most that the terms of each degree add to the variance at a probe, in tolerances."""
        cdef Py_ssize_t near = state.near_count, dims = self.samples.dims
        cdef Py_ssize_t first, axis, i, t, degree
        cdef double* points = take(&scratch, (dims + 1) * near)
        cdef double* probes = take(&scratch, (dims + 1) * STRIP)
        cdef double* axes = take(&scratch, 3 * MAX_ORDER * STRIP)
        cdef double* b = take(&scratch, (near + state.terms) * STRIP)
        cdef double* pulls = take(&scratch, state.terms * STRIP)
        cdef double* image = take(&scratch, state.height * STRIP) if self.plan.factored else b
        cdef double u[3]
        cdef double total
        self.gather_points(state.near, near, points, near)
        clear(shells, state.degree + 1)
        for first from 0 <= first < 12 by STRIP:
            for i in range(STRIP):
                for axis in range(self.basis.dims):
                    total = PROBES[(first + i) % 12][axis]
                    axes[(axis * MAX_ORDER + 1) * STRIP + i] = total
                    u[axis] = state.box.centre[axis] + total * state.box.half[axis]
                self.chart.place(u, probes + i, STRIP)
            for axis in range(self.basis.dims):
                chebyshev(axes + axis * MAX_ORDER * STRIP, STRIP, STRIP, state.degree + 1)
            self.covariance.fill(points, near, near, probes, STRIP, STRIP, True, b, STRIP)
            self.basis.evaluate(axes, state.terms, b + near * STRIP)
            if self.plan.factored:
                product(state.height, STRIP, state.terms, state.cross, state.ld, 1,
                        b + near * STRIP, STRIP, image, STRIP, 0)
                self.add_column_product(parent, split.kept, split.kept_at, near,
                                        b, STRIP, image, scratch)
            product(state.terms, STRIP, state.height, state.cross, 1, state.ld, image, STRIP,
                    pulls, STRIP, 0)
            for degree in range(2, state.degree + 1):
                for i in range(STRIP):
                    total = 0
                    for t in range(self.basis.below[degree], self.basis.below[degree + 1]):
                        total += 2 * fabs(pulls[t * STRIP + i])
                    shells[degree] = max(shells[degree], total)

        # Terms that are left out also act through their own squares.
        clear(pulls, state.terms)
        for i in range(state.height if self.plan.factored else 0):
            for t in range(state.terms):
                pulls[t] += state.cross[i * state.ld + t] ** 2
        for degree in range(2, state.degree + 1):
            for t in range(self.basis.below[degree], self.basis.below[degree + 1]):
                total = pulls[t] if self.plan.factored else state.cross[(near + t) * state.ld + t]
                shells[degree] += 2 * fabs(total)
            shells[degree] /= self.tolerances[self.estimates.functionals]

    cdef void functional_shells(self, const State* state, double* shells) noexcept nogil:
        """The size of the coefficients of each highest exponent, in tolerances."""
        cdef Py_ssize_t c, i, j, k, order = state.order, dims = self.basis.dims
        cdef double totals[MAX_ORDER]
        cdef const double* entry
        clear(shells, order)
        for c in range(self.estimates.functionals):
            clear(totals, order)
            entry = state.smooth + c
            for k in range(order if dims > 2 else 1):
                for j in range(order if dims > 1 else 1):
                    for i in range(order):
                        totals[max(i, j, k)] += fabs(entry[0])
                        entry += self.width
            for i in range(order):
                shells[i] = max(shells[i], totals[i] / self.tolerances[c])

    cdef bint allocate(self, const State* parent, const Split* split, State* state,
                       bint with_columns) noexcept nogil:
        cdef Py_ssize_t near = split.kept_count, count = self.basis.tensor_size(state.order)
        state.near_count = near
        state.terms = self.basis.below[state.degree + 1]
        state.ld = round_up(state.terms, STRIP)
        state.height = parent.height if self.plan.factored else near + state.terms
        cdef Py_ssize_t cross = state.height * state.ld
        cdef Py_ssize_t smooth = (count + 4 * MAX_ORDER) * self.width
        cdef Py_ssize_t columns = min(state.height, 2 * (near + state.terms)) * near * with_columns
        free(state.near)
        state.near = <Py_ssize_t*>malloc((near + 8 + cross + smooth + columns) * sizeof(double))
        if state.near == NULL:
            return False
        memcpy(state.near, split.kept, near * sizeof(Py_ssize_t))
        state.cross = <double*>(state.near + near)
        state.cross += (-<size_t>state.cross & 63) // 8
        state.smooth = state.cross + cross
        state.columns = state.smooth + smooth if with_columns else NULL
        clear(state.smooth + count * self.width, 4 * MAX_ORDER * self.width)  # read by whole blocks
        return True

    cdef Split sort_out(self, const State* parent, const Box* box, double** scratch) noexcept nogil:
        cdef Py_ssize_t i, count = parent.near_count
        cdef char* status = <char*>take(scratch, count // 8 + 1)
        cdef Py_ssize_t* lists = <Py_ssize_t*>take(scratch, 4 * count)
        cdef Split split = Split(lists, lists + count, lists + 2 * count, lists + 3 * count, 0, 0)
        self.plan.zones.classify(box, parent.near, count, status)
        for i in range(count):
            split.kept_at[split.kept_count] = i
            split.kept[split.kept_count] = parent.near[i]
            split.far_at[split.far_count] = i
            split.far[split.far_count] = parent.near[i]
            split.kept_count += status[i] == NEAR
            split.far_count += status[i] == FAR
        return split

    cdef bint fold(
        self, const State* parent, const Node* node, State* state, Guess* guess, double* scratch,
    ) noexcept nogil:
        """Fills a zeroed state, raising its order and degree until both meet the tolerances.

        False if they cannot.
        """
        cdef Split split = self.sort_out(parent, &node.box, &scratch)
        cdef Py_ssize_t highest = self.basis.highest_order, order, degree
        cdef double shells[MAX_ORDER]
        cdef double mean_error = 0, variance_error = 0
        cdef double* transfer = scratch
        cdef double* rest
        cdef bint plain = split.far_count == 0 and parent.order == 0
        cdef bint compressing = self.plan.factored and (
            node.fate == LEAF or parent.columns != NULL or worth_compressing(
                split.kept_count, 0 if plain else self.basis.below[self.plan.degree + 1],
                parent.height)
        )
        state.box = node.box
        order = <Py_ssize_t>ceil(min(max(guess.order, self.plan.order - 2.0), <double>highest))
        degree = <Py_ssize_t>ceil(min(max(guess.degree, self.plan.degree - 1.0), highest - 1.0))
        if plain:
            state.order = 0
            state.degree = -1
            if not self.allocate(parent, &split, state, compressing):
                return False
        while not plain:
            state.order = max(order, degree + 1)
            state.degree = degree
            if not self.allocate(parent, &split, state, compressing):
                return False
            rest = transfer
            clear(take(&rest, (split.far_count + parent.terms) * state.ld), rest - transfer)
            self.expand_samples(&split, state, transfer, rest)
            if parent.order > 0:
                self.expand_parent(parent, state, transfer + split.far_count * state.ld, rest)
            self.functional_shells(state, shells)
            mean_error = beyond(shells, state.order - 1)
            order = needed_degree(shells, state.order - 1, highest - 1) + 1
            if not mean_error <= 1:
                if state.order == highest:
                    return False
                continue

            if self.plan.factored:
                self.project_factor(parent, &split, state, transfer, rest)
            else:
                self.project_gram(parent, &split, state, transfer, rest)
            self.variance_shells(parent, &split, state, shells, rest)
            variance_error = beyond(shells, state.degree)
            degree = needed_degree(shells, state.degree, highest - 1)
            if variance_error <= 1:
                break
            if state.degree == highest - 1:
                return False

        state.error = parent.error + max(mean_error, variance_error)
        if not plain:
            state.degree = degree
            state.terms = self.basis.below[degree + 1]
            guess.order = max(<double>order, guess.order - 0.2)
            guess.degree = max(<double>degree, guess.degree - 0.2)
        if compressing:
            self.compress(parent, &split, state, scratch)
        return True


cdef inline double beyond(const double* shells, Py_ssize_t last) noexcept nogil:
    """What lies beyond the last shell, judged from how fast the shells before it fall."""
    cdef double ratio = sqrt(shells[last] / (shells[last - 2] + DBL_MIN))
    return max(shells[last] * min(max(1.5 * ratio, 0.33), 4.0), shells[last - 1] / 20)


cdef Py_ssize_t needed_degree(
    const double* shells, Py_ssize_t last, Py_ssize_t most,
) noexcept nogil:
    """The lowest degree that meets the tolerance: seen if `last` does, and foreseen if not."""
    cdef double dropped = beyond(shells, last)
    if not dropped <= 1:
        return <Py_ssize_t>min(<double>most, last + 1 + log(dropped) / 1.2) if dropped > 1 else most
    while last > 4 and dropped + shells[last] <= 1 and beyond(shells, last - 1) <= 0.5:
        dropped += shells[last]
        last -= 1
    return last
