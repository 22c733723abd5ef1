# The sums of an empirical variogram. Pairs are binned as they are met, and never listed.
#
# Uses: covariance/families, covariance/pairs, covariance/covariance, neighbors/tree.

cdef enum:
    COPIES = 4  # of the bins, so that successive pairs do not wait for each other's sums
    MOST_LAG_TASKS = 128

# A lag this close to a bin's upper edge, in widths, is on it: grids put many lags there.
cdef double ON_EDGE = 1e-9


@cython.final
cdef class LagSums(Job):
    """For each task and cell: the pairs, their distances, and their squared differences or, if
    `robust`, the roots of their absolute differences. `points` are the tree's, tagged with values.

    A cell is one of `bins` distances along the nearest of `directions`, if that makes a cosine of
    at least `cosine`; with no directions, along any. If `mapped`, it is a square of the first two
    axes, of which there are 2 bins + 1 on a side.
    """

    cdef Tree tree
    cdef Points points
    cdef const double[:, ::1] directions
    cdef Py_ssize_t[:, ::1] pieces
    cdef double width, cutoff, cosine
    cdef Py_ssize_t bins, cells
    cdef bint robust, mapped
    cdef readonly double[:, :, ::1] sums

    def __cinit__(self, Tree tree not None, Points points not None, *, double width,
                  double cutoff, Py_ssize_t bins, const double[:, ::1] directions not None,
                  double cosine, bint mapped, bint robust):
        self.tree = tree
        self.points = points
        self.pieces = tree.pieces()
        self.width = width
        self.cutoff = cutoff + ON_EDGE * width
        self.bins = bins
        self.directions = directions
        self.cosine = cosine
        self.mapped = mapped
        self.robust = robust
        require(tree.count == points.count and tree.dims == points.dims >= directions.shape[1]
                and points.dims > mapped, "one set of samples")
        require(width > 0 and 0 < bins < 1 << 20, "bins")
        self.cells = (2 * bins + 1) ** 2 if mapped else bins * max(directions.shape[0], 1)
        self.tasks = min(self.pieces.shape[0], <Py_ssize_t>MOST_LAG_TASKS)
        self.sums = np.zeros((self.tasks, self.cells, 3))
        self.scratch_size = 4 * COPIES * (self.cells + 1) + 3 * (BATCH + 8) + 2 * tree.dims + 16
        self.cost = 5.0 * points.count * points.count

    cdef inline vec lag(self, Py_ssize_t axis, Py_ssize_t i, Py_ssize_t j) noexcept nogil:
        cdef const double* row = self.points.data + axis * self.points.stride
        return load(row + j) - row[i]

    cdef inline vec square_of(self, Py_ssize_t i, Py_ssize_t j) noexcept nogil:
        cdef vec edge = splat(self.bins), scale = splat(1 / self.width)
        cdef vec x = vmax(vmin(nearest_whole(self.lag(0, i, j) * scale), edge), -edge)
        cdef vec y = vmax(vmin(nearest_whole(self.lag(1, i, j) * scale), edge), -edge)
        return (y + edge) * (edge + edge + 1.0) + x + edge

    @cython.boundscheck(False)
    cdef inline vec directed(self, Py_ssize_t i, Py_ssize_t j, vec ring) noexcept nogil:
        cdef vec along, best = splat(-1), length = splat(0), cell = ring
        cdef Py_ssize_t axis, k
        for axis in range(self.directions.shape[1]):
            length += self.lag(axis, i, j) * self.lag(axis, i, j)
        for k in range(self.directions.shape[0]):
            along = splat(0)
            for axis in range(self.directions.shape[1]):
                along += self.directions[k, axis] * self.lag(axis, i, j)
            along *= along
            cell = if_less(best * (1 + ON_EDGE), along, ring + splat(k * self.bins), cell)
            best = vmax(best, along)
        return if_less(best, length * (self.cosine * self.cosine), splat(self.cells), cell)

    cdef void add_row(
        self, Py_ssize_t i, Py_ssize_t start, Py_ssize_t count, double* totals, double* scratch,
    ) noexcept nogil:
        """Pairs sample i with `count` others."""
        cdef double* distances = scratch
        cdef double* terms = distances + BATCH + 8
        cdef double* cells = terms + BATCH + 8
        cdef Py_ssize_t j, dims = self.points.dims, copy_size = 4 * (self.cells + 1)
        cdef vec last = splat(self.bins - 1), scale = splat(1 / self.width)
        cdef vec cutoff = splat(self.cutoff), nowhere = splat(self.cells), distance, term, cell
        cdef Structure plain
        memset(&plain, 0, sizeof(Structure))
        plain.dims = dims
        cdef Pairs pairs = Pairs(self.points.data + i, self.points.data + start, self.points.stride,
                                 self.points.stride, 1, round_up(count, LANES), 0, False, True)
        separate(&plain, &pairs, distances)
        for j from 0 <= j < count by LANES:
            distance = vsqrt(load(distances + j))
            term = self.lag(dims, i, start + j)
            cell = nearest_whole(distance * scale - (0.5 + ON_EDGE))
            cell = vmin(vmax(cell, splat(0)), last)
            if self.mapped:
                cell = self.square_of(i, start + j)
            elif self.directions.shape[0]:
                cell = self.directed(i, start + j, cell)
            term *= term
            if self.robust:
                term = vsqrt(vsqrt(term))
            store(distances + j, distance)
            store(terms + j, term)
            store(cells + j, if_less(distance, cutoff, cell, nowhere))
        cdef double* sums
        cdef double distance_sum, term_sum
        for j in range(count):
            sums = totals + (j & (COPIES - 1)) * copy_size + 4 * <Py_ssize_t>cells[j]
            # With all the loads before the stores, the compiler can pair them, which saves 9%.
            distance_sum = sums[1] + distances[j]
            term_sum = sums[2] + terms[j]
            sums[0] += 1
            sums[1] = distance_sum
            sums[2] = term_sum

    cdef void visit(
        self, Py_ssize_t node, Py_ssize_t start, Py_ssize_t stop, const double* box,
        double* totals, double* scratch,
    ) noexcept nogil:
        """Pairs the samples from `start` to `stop` with the later ones in a node."""
        cdef Branch branch = self.tree.branches[node]
        cdef Py_ssize_t i, j, dims = self.tree.dims
        cdef double reach = self.cutoff * self.cutoff
        cdef const double* other = self.tree.box(node)
        if (branch.stop <= start or self.stopped()
                or squared_gap(other, box, box + dims, dims) > reach):
            return
        if branch.right:
            self.visit(node + 1, start, stop, box, totals, scratch)
            self.visit(branch.right, start, stop, box, totals, scratch)
            return
        for i in range(start, stop):
            if squared_gap(other, self.tree.point(i), self.tree.point(i), dims) <= reach:
                for j from max(i + 1, branch.start) <= j < branch.stop by BATCH:
                    self.add_row(i, j, min(<Py_ssize_t>BATCH, branch.stop - j), totals, scratch)

    cdef void run(self, Py_ssize_t task, double* scratch) noexcept nogil:
        cdef Py_ssize_t c, k, piece, start, stop, size = 4 * COPIES * (self.cells + 1)
        cdef double* totals = take(&scratch, size)
        cdef double* box = take(&scratch, 2 * self.tree.dims)
        clear(totals, size)
        piece = task
        while piece < self.pieces.shape[0]:
            start = self.pieces[piece, 0]
            stop = self.pieces[piece, 1]
            bound(self.tree.point(start), self.tree.dims, stop - start, box)
            self.visit(0, start, stop, box, totals, scratch)
            piece += self.tasks
        for k in range(COPIES):
            for piece in range(self.cells):
                for c in range(3):
                    self.sums[task, piece, c] += totals[4 * (k * (self.cells + 1) + piece) + c]
