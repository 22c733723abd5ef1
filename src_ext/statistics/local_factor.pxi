# The factor on the kriging variance at many targets. Its logarithm is a sum of smooth fields of
# roughness, each times a coefficient that follows the target's own variance.
#
# Uses: neighbors/tree.

cdef enum:
    TARGETS_IN_A_GROUP = 32  # which lie together, and share one walk of each tree
    GROUPS_IN_A_TASK = 128


@cython.final
cdef class Roughness:
    """A weighted mean of values at the points of a tree, which returns to 1 away from them.

    Point i reaches as far as `radii[i]`, with the weight (1 - (d / radius)^2)^2. It stands for
    `counts[i]` values that add up to `sums[i]`. The value 1 has the weight `prior` everywhere.
    """

    cdef Tree tree
    cdef double[::1] inverse_squares, sums, counts  # in the tree's order
    cdef double[::1] reaches  # the largest squared radius in each node
    cdef double prior

    def __cinit__(self, Tree tree not None, radii, sums, counts, double prior):
        order = tree.order
        require(len(radii) == len(sums) == len(counts) == tree.count, "a bump at each point")
        require(np.min(radii) > 0 and prior > 0, "positive radii and a positive prior weight")
        self.tree = tree
        self.inverse_squares = np.asarray(radii, float)[order] ** -2
        self.sums = np.asarray(sums, float)[order]
        self.counts = np.asarray(counts, float)[order]
        self.prior = prior
        self.reaches = np.zeros(tree.size)
        cdef Py_ssize_t node, i
        cdef Branch branch
        for node in range(tree.size - 1, -1, -1):
            branch = tree.branches[node]
            if branch.right:
                self.reaches[node] = max(self.reaches[node + 1], self.reaches[branch.right])
                continue
            for i in range(branch.start, branch.stop):
                self.reaches[node] = max(self.reaches[node], 1 / self.inverse_squares[i])

    cdef void add_bumps(
        self, Py_ssize_t node, const double* box, const double* group, double* sums, double* counts,
    ) noexcept nogil:
        """Adds those of a node that reach the `box` of a group, which has a row for each axis."""
        cdef Py_ssize_t i, k, axis, dims = self.tree.dims
        if squared_gap(self.tree.box(node), box, box + dims, dims) >= self.reaches[node]:
            return
        cdef Branch branch = self.tree.branches[node]
        if branch.right:
            self.add_bumps(node + 1, box, group, sums, counts)
            self.add_bumps(branch.right, box, group, sums, counts)
            return
        cdef const double* centre
        cdef double inverse_square, total, count
        cdef vec square, offset, weight
        for i in range(branch.start, branch.stop):
            centre = self.tree.point(i)
            inverse_square = self.inverse_squares[i]
            if squared_gap(box, centre, centre, dims) * inverse_square >= 1:
                continue
            total = self.sums[i]
            count = self.counts[i]
            for k from 0 <= k < TARGETS_IN_A_GROUP by LANES:
                square = splat(0)
                for axis in range(dims):
                    offset = load(group + axis * TARGETS_IN_A_GROUP + k) - centre[axis]
                    square += offset * offset
                weight = vmax(1.0 - square * inverse_square, splat(0))
                weight *= weight
                store(sums + k, load(sums + k) + weight * total)
                store(counts + k, load(counts + k) + weight * count)

    cdef void logarithms(self, const double* box, const double* group, double* out) noexcept nogil:
        cdef double counts[<int>TARGETS_IN_A_GROUP]
        cdef Py_ssize_t k
        for k in range(TARGETS_IN_A_GROUP):
            out[k] = self.prior
            counts[k] = self.prior
        self.add_bumps(0, box, group, out, counts)
        for k from 0 <= k < TARGETS_IN_A_GROUP by LANES:
            store(out + k, vlog(load(out + k) / load(counts + k)))


@cython.final
cdef class LocalFactors(Job):
    """`out` gets exp(c_0 + c_1 log R_1 + c_2 log R_2 + ...), for the `fields` R.

    Row i of `coefficients` holds c_i at the ascending `knots` of the logarithm of a target's
    variance, and c_i is a straight line between them. The targets are a table, whose `positions`
    have shape (dims, rows, columns). It is quickest if those that follow in a row lie together.
    """

    cdef list fields
    cdef void** pointers  # to the fields
    cdef const double[::1] knots
    cdef const double[:, ::1] coefficients
    cdef const double[:, :, ::1] positions
    cdef const double[:, :] variances
    cdef double[:, ::1] out
    cdef Py_ssize_t groups_in_a_row

    def __cinit__(self, list fields not None, const double[::1] knots not None,
                  const double[:, ::1] coefficients not None,
                  const double[:, :, ::1] positions not None,
                  const double[:, :] variances not None, double[:, ::1] out not None):
        cdef Py_ssize_t number, dims = positions.shape[0]
        cdef Roughness field
        require(knots.shape[0] > 0 and bool(np.all(np.diff(knots) > 0)), "ascending knots")
        require(coefficients.shape[0] == len(fields) + 1
                and coefficients.shape[1] == knots.shape[0], "a coefficient for each knot")
        for number in range(2):
            require(positions.shape[number + 1] == variances.shape[number] == out.shape[number],
                    "a variance and a result for each target")
        self.fields = list(fields)
        self.pointers = <void**>realloc(NULL, (len(fields) + 1) * sizeof(void*))
        if self.pointers == NULL:
            raise MemoryError
        for number, field in enumerate(self.fields):
            require(field is not None and field.tree.dims == dims, "fields in the targets' space")
            self.pointers[number] = <void*>field
        self.knots = knots
        self.coefficients = coefficients
        self.positions = positions
        self.variances = variances
        self.out = out
        self.groups_in_a_row = ceil_div(out.shape[1], TARGETS_IN_A_GROUP)
        self.tasks = ceil_div(out.shape[0] * self.groups_in_a_row, GROUPS_IN_A_TASK)
        self.scratch_size = (dims + knots.shape[0] + 2) * TARGETS_IN_A_GROUP + 2 * dims + 8
        self.cost = 300.0 * out.shape[0] * out.shape[1] * (len(fields) + 1)

    def __dealloc__(self):
        free(self.pointers)

    cdef void gather(
        self, Py_ssize_t row, Py_ssize_t first, Py_ssize_t count, double* group, double* box,
    ) noexcept nogil:
        """Copies a group's positions, and bounds them. The last target fills any spare places."""
        cdef Py_ssize_t k, axis, dims = self.positions.shape[0]
        cdef double* along
        cdef vec low, high
        for axis in range(dims):
            along = group + axis * TARGETS_IN_A_GROUP
            copy(along, &self.positions[axis, row, first], count)
            for k in range(count, TARGETS_IN_A_GROUP):
                along[k] = along[count - 1]
            low = load(along)
            high = low
            for k from 0 <= k < TARGETS_IN_A_GROUP by LANES:
                low = vmin(low, load(along + k))
                high = vmax(high, load(along + k))
            box[axis] = -vlargest(-low)
            box[dims + axis] = vlargest(high)

    cdef bint place_among_knots(
        self, Py_ssize_t row, Py_ssize_t first, Py_ssize_t count, double* shares,
    ) noexcept nogil:
        """Row j of `shares` gets how far each target is from knot j - 1 to knot j, from 0 to 1.

        Returns whether any of the targets has a variance.
        """
        cdef Py_ssize_t j, k
        cdef bint is_wanted = False
        cdef double variance, inverse_step
        cdef vec level, share
        for k in range(TARGETS_IN_A_GROUP):
            variance = self.variances[row, first + min(k, count - 1)]
            is_wanted |= variance == variance
            shares[k] = min(variance, 1e300) if variance > 1e-300 else 1e-300
        for k from 0 <= k < TARGETS_IN_A_GROUP by LANES:
            store(shares + k, vlog(load(shares + k)))
        for j in range(1, self.knots.shape[0]):
            inverse_step = 1 / (self.knots[j] - self.knots[j - 1])
            for k from 0 <= k < TARGETS_IN_A_GROUP by LANES:
                level = load(shares + k)
                share = vmin(vmax((level - self.knots[j - 1]) * inverse_step, splat(0)), splat(1))
                store(shares + j * TARGETS_IN_A_GROUP + k, share)
        return is_wanted

    cdef void add_term(
        self, Py_ssize_t number, const double* shares, const double* field, double* total,
    ) noexcept nogil:
        cdef const double* at_knots = &self.coefficients[number, 0]
        cdef Py_ssize_t j, k
        cdef vec coefficient
        for k from 0 <= k < TARGETS_IN_A_GROUP by LANES:
            coefficient = splat(at_knots[0])
            for j in range(1, self.knots.shape[0]):
                coefficient += load(shares + j * TARGETS_IN_A_GROUP + k) * (
                    at_knots[j] - at_knots[j - 1]
                )
            store(total + k, load(total + k) + coefficient * load(field + k))

    cdef void run(self, Py_ssize_t task, double* scratch) noexcept nogil:
        cdef Py_ssize_t dims = self.positions.shape[0]
        cdef double* group = take(&scratch, dims * TARGETS_IN_A_GROUP)
        cdef double* shares = take(&scratch, self.knots.shape[0] * TARGETS_IN_A_GROUP)
        cdef double* field = take(&scratch, TARGETS_IN_A_GROUP)
        cdef double* total = take(&scratch, TARGETS_IN_A_GROUP)
        cdef double* box = scratch
        cdef Py_ssize_t number, row, first, count, term, k, start = task * GROUPS_IN_A_TASK
        cdef Py_ssize_t stop = min(start + GROUPS_IN_A_TASK,
                                   self.out.shape[0] * self.groups_in_a_row)
        for number in range(start, stop):
            row = number // self.groups_in_a_row
            first = number % self.groups_in_a_row * TARGETS_IN_A_GROUP
            count = min(<Py_ssize_t>TARGETS_IN_A_GROUP, self.out.shape[1] - first)
            for k in range(TARGETS_IN_A_GROUP):
                field[k] = 1
                total[k] = 0
            if self.place_among_knots(row, first, count, shares):
                self.gather(row, first, count, group, box)
                self.add_term(0, shares, field, total)
                for term in range(1, self.coefficients.shape[0]):
                    (<Roughness>self.pointers[term - 1]).logarithms(box, group, field)
                    self.add_term(term, shares, field, total)
            for k from 0 <= k < TARGETS_IN_A_GROUP by LANES:
                store(total + k, vexp(load(total + k)))
            copy(&self.out[row, first], total, count)
