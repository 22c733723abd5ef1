# The targets of one tile, a strip at a time, from its near samples and its polynomials.
#
# Uses: covariance/chart, exact/estimates, tiles/basis, tiles/plan, tiles/fold, tiles/error.

cdef struct Leaf:
    Py_ssize_t near, size  # of b: the near samples, then any polynomials
    Py_ssize_t slots  # the functionals and one more, in whole blocks
    double* points  # the near samples
    double* weights  # (near, slots)
    double* panels  # the upper triangle of G or R, in bands of four rows, column by column
    double* targets  # one strip's positions and tags
    double* b
    double* sums  # (slots, STRIP)


cdef inline void add_products(vec* total, const vec* block, const double* rows) noexcept nogil:
    cdef int r, v
    for r in range(4):
        for v in range(3):
            total[v] += block[3 * r + v] * load(rows + r * STRIP + v * LANES)


cdef inline void store_block(double* out, const vec* block) noexcept nogil:
    cdef int i
    for i in range(12):
        store(out + i * LANES, block[i])


@cython.final
cdef class Leaves:
    cdef Folder folder
    cdef Plan plan
    cdef Basis basis
    cdef Chart chart
    cdef Estimates estimates
    cdef const double[:, :] positions  # of scattered targets

    def __cinit__(self, Folder folder not None, const double[:, :] positions):
        self.folder = folder
        self.plan = folder.plan
        self.basis = folder.basis
        self.chart = folder.chart
        self.estimates = folder.estimates
        self.positions = positions
        require(self.plan.lattice or (
            positions is not None and positions.shape[0] == self.chart.outputs
            and positions.shape[1] == self.plan.targets), "the position of each target")

    cdef Py_ssize_t scratch_size(self) noexcept:
        cdef Py_ssize_t near = self.plan.most_near + STRIP, order = 2 * MAX_ORDER
        cdef Py_ssize_t size = near + MAX_TERMS + 8, slots = self.estimates.functionals + 8
        return (
            size * (size // 2 + 8 + STRIP) + near * (slots + 8 + MAX_ORDER * (MAX_ORDER + 4))
            + slots * (STRIP + order * (order + 5)) + (order + 2) * (WIDEST_LEAF + STRIP + 4)
            + (MAX_ORDER + 4) ** 2 * STRIP + 4096
        )

    cdef inline double entry(self, const State* state, Py_ssize_t i, Py_ssize_t k) noexcept nogil:
        """Of G or R."""
        cdef Py_ssize_t near = state.near_count
        if k >= near:
            return state.cross[i * state.ld + k - near]
        if self.plan.factored:
            return state.columns[i * near + k]
        if i >= near:
            return state.cross[k * state.ld + i - near]
        return self.folder.inverse_entry(state.near[i], state.near[k])

    cdef Leaf prepare(self, const State* state, Py_ssize_t size, double** scratch) noexcept nogil:
        cdef Py_ssize_t c, i, k, r, near = state.near_count, rows = min(size, state.height)
        cdef Py_ssize_t dims = self.chart.outputs
        cdef Leaf leaf
        leaf.near = near
        leaf.size = size
        leaf.slots = round_up(self.estimates.functionals + 1, 4)
        leaf.points = take(scratch, (dims + 1) * near)
        leaf.weights = take(scratch, near * leaf.slots)
        leaf.targets = take(scratch, (dims + 1) * STRIP)
        leaf.b = take(scratch, (size + 3) * STRIP)
        leaf.sums = take(scratch, leaf.slots * STRIP)
        clear(leaf.weights, scratch[0] - leaf.weights)
        leaf.panels = take(scratch, (size + 4) * (size + 4) // 2)
        self.folder.gather_points(state.near, near, leaf.points, near)
        for i in range(near):
            for c in range(self.estimates.functionals):
                leaf.weights[i * leaf.slots + c] = self.estimates.weights[c, state.near[i]]
        cdef double* out = leaf.panels
        cdef double share
        for i in range(0, size, 4):
            for k in range(i, size):
                # A block on the diagonal of G counts once, and the others twice.
                share = 1 if self.plan.factored or k < i + 4 else 2
                for r in range(4):
                    out[r] = share * self.entry(state, i + r, k) if i + r < rows else 0
                out += 4
        return leaf

    cdef inline void explain(
        self, const Leaf* leaf, const double* line, Py_ssize_t line_step, Py_ssize_t depth,
        const double* along, Py_ssize_t along_step, double* explained,
    ) noexcept nogil:
        """Adds b' G b, or |R b|^2. Each row of G b may start from a polynomial along a line."""
        cdef vec block[12]
        cdef vec total[3]
        cdef const double* panel = leaf.panels
        cdef Py_ssize_t i, v
        for v in range(3):
            total[v] = load(explained + v * LANES)
        for i in range(0, leaf.size, 4):
            clear_block(block)
            multiply(block, depth, line + i, 1, line_step, along, along_step)
            multiply(block, leaf.size - i, panel, 1, 4, leaf.b + i * STRIP, STRIP)
            panel += 4 * (leaf.size - i)
            if self.plan.factored:
                for v in range(12):
                    total[v % 3] += block[v] * block[v]
            else:
                add_products(total, block, leaf.b + i * STRIP)
        for v in range(3):
            store(explained + v * LANES, total[v])

    cdef inline void sum_up(
        self, const Leaf* leaf, const double* line, Py_ssize_t depth,
        const double* along, Py_ssize_t along_step,
    ) noexcept nogil:
        """Fills b's covariances, and `sums` from those and from polynomials along a line."""
        cdef vec block[12]
        cdef Py_ssize_t c
        if leaf.near > 0:
            self.folder.covariance.fill(leaf.points, leaf.near, leaf.near,
                                        leaf.targets, STRIP, STRIP, False, leaf.b, STRIP)
        for c in range(0, leaf.slots, 4):
            clear_block(block)
            multiply(block, depth, line + c, 1, leaf.slots, along, along_step)
            multiply(block, leaf.near, leaf.weights + c, 1, leaf.slots, leaf.b, STRIP)
            store_block(leaf.sums + c * STRIP, block)

    cdef void evaluate_strip(
        self, const State* state, const Leaf* leaf, Py_ssize_t row, const Py_ssize_t* columns,
        double* axes, double* scratch,
    ) noexcept nogil:
        """Any strip of targets, with their scaled coordinates in row 1 of each of `axes`."""
        cdef Py_ssize_t axis, c, i, k, v, order = state.order, width = self.folder.width
        cdef Py_ssize_t lines = self.basis.tensor_size(order) // order if order else 0
        cdef double* outer = scratch  # the basis on all axes but the first
        cdef double explained[STRIP]
        cdef vec block[12]
        cdef vec total[3]
        for axis in range(self.basis.dims):
            chebyshev(axes + axis * MAX_ORDER * STRIP, STRIP, STRIP, order)
        self.basis.evaluate(axes, state.terms, leaf.b + leaf.near * STRIP)
        self.sum_up(leaf, axes, 0, axes, STRIP)
        clear(explained, STRIP)
        self.explain(leaf, axes, 0, 0, axes, STRIP, explained)

        clear(outer + lines * STRIP, 3 * STRIP)
        for k in range(lines):
            for i from 0 <= i < STRIP by LANES:
                total[0] = splat(1)
                if self.basis.dims > 1:
                    total[0] = load(axes + (MAX_ORDER + k % order) * STRIP + i)
                if self.basis.dims > 2:
                    total[0] *= load(axes + (2 * MAX_ORDER + k // order) * STRIP + i)
                store(outer + k * STRIP + i, total[0])
        for c in range(self.estimates.functionals):
            for v in range(3):
                total[v] = load(leaf.sums + c * STRIP + v * LANES)
            for k in range(0, lines, 4):
                clear_block(block)
                multiply(block, order, state.smooth + k * order * width + c, order * width, width,
                         axes, STRIP)
                add_products(total, block, outer + k * STRIP)
            for v in range(3):
                store(leaf.sums + c * STRIP + v * LANES, total[v])
        self.estimates.finish(row, columns, leaf.sums, STRIP, explained)

    cdef void scattered(self, const State* state, const Node* node, double* scratch) noexcept nogil:
        cdef Leaf leaf = self.prepare(state, state.near_count + state.terms, &scratch)
        cdef double* axes = take(&scratch, 3 * MAX_ORDER * STRIP)
        cdef Py_ssize_t columns[STRIP]
        cdef Py_ssize_t axis, first, i, stop = node.cells.stop[0]
        cdef const Spot* spot
        for first from node.cells.start[0] <= first < stop by STRIP:
            for i in range(STRIP):
                spot = &self.plan.spots[min(first + i, stop - 1)]
                columns[i] = spot.index if first + i < stop else -1
                for axis in range(self.basis.dims):
                    axes[(axis * MAX_ORDER + 1) * STRIP + i] = (
                        scaled(&state.box, axis, spot.u[axis])
                    )
                for axis in range(self.chart.outputs):
                    leaf.targets[axis * STRIP + i] = self.positions[axis, spot.index]
            self.evaluate_strip(state, &leaf, 0, columns, axes, scratch)

    cdef Py_ssize_t tabulate(
        self, const State* state, const Leaf* leaf, double* table, Py_ssize_t ld, Py_ssize_t order,
    ) noexcept nogil:
        """Coefficients [y][x][slot] of the functionals and of the polynomials' own part of b' G b.

        Returns the order that they need.
        """
        cdef Py_ssize_t c, i, j, s, t, x0, x1, y0, y1, last = self.estimates.functionals
        cdef const double* corner = state.cross + state.near_count * state.ld
        cdef double* square = table + last
        cdef double share, dropped = 0
        clear(table, order * ld)
        for i in range(state.order):
            for j in range(state.order):
                for c in range(last):
                    table[i * ld + j * leaf.slots + c] = (
                        state.smooth[(i * state.order + j) * self.folder.width + c]
                    )
        for s in range(state.terms):
            for t in range(s + 1):  # 2 T_m T_n = T_(m + n) + T_|m - n|
                share = corner[s * state.ld + t] * (0.25 if s == t else 0.5)
                i = self.basis.exponents[s][0]
                j = self.basis.exponents[t][0]
                x0 = (i + j) * leaf.slots
                x1 = max(i - j, j - i) * leaf.slots
                i = self.basis.exponents[s][1]
                j = self.basis.exponents[t][1]
                y0 = (i + j) * ld
                y1 = max(i - j, j - i) * ld
                square[y0 + x0] += share
                square[y0 + x1] += share
                square[y1 + x0] += share
                square[y1 + x1] += share
        while order > state.order:
            for i in range(order):
                dropped += fabs(square[(order - 1) * ld + i * leaf.slots])
                dropped += fabs(square[i * ld + (order - 1) * leaf.slots])
            if not dropped < 0.01 * self.folder.tolerances[last]:
                break
            order -= 1
        return order

    cdef inline bint select(
        self, const Node* node, Py_ssize_t row, Py_ssize_t first, Py_ssize_t* columns,
    ) noexcept nogil:
        """The columns of one strip of a lattice. False if it holds no target."""
        cdef Py_ssize_t i, count = min(<Py_ssize_t>STRIP, node.cells.stop[0] - first)
        cdef bint any_inside = not self.plan.masked
        for i in range(STRIP):
            columns[i] = first + i if i < count else -1
        for i in range(count if self.plan.masked else 0):
            if self.plan.inside[row, first + i]:
                any_inside = True
            else:
                columns[i] = -1
        return any_inside

    cdef void lattice(self, const State* state, const Node* node, double* scratch) noexcept nogil:
        """Along a row of cells, every polynomial in x and y is a short one in x alone."""
        cdef bint factored = self.plan.factored
        cdef Py_ssize_t near = state.near_count, depth = state.degree + 1
        cdef Leaf leaf = self.prepare(state, near + state.terms * factored, &scratch)
        cdef Py_ssize_t i, j, t, top, row, left = node.cells.start[0], bottom = node.cells.stop[1]
        cdef Py_ssize_t width = round_up(width_of(node), STRIP), band = round_up(near, 4)
        cdef Py_ssize_t order = max(state.order, 2 * depth - 1)
        cdef Py_ssize_t table_ld = round_up(order * leaf.slots, STRIP)
        cdef Py_ssize_t pulls_ld = round_up(depth * band, STRIP)
        cdef double* table = take(&scratch, order * table_ld)
        cdef double* pulls = take(&scratch, depth * pulls_ld)  # [y][x][near sample], doubled
        cdef double* table_lines = take(&scratch, 4 * table_ld)
        cdef double* pull_lines = take(&scratch, 4 * pulls_ld)
        cdef double* along = take(&scratch, 2 * width)
        cdef double* xs = take(&scratch, max(order, 2) * width)
        cdef double* ys = take(&scratch, max(order, 2) * 8)
        cdef double* axes = take(&scratch, 3 * MAX_ORDER * STRIP)
        cdef double* explained = leaf.sums + self.estimates.functionals * STRIP
        cdef Py_ssize_t columns[STRIP]
        cdef double u[3]
        cdef Line line

        if not factored:
            order = self.tabulate(state, &leaf, table, table_ld, order)
            clear(pulls, depth * pulls_ld)
            for t in range(state.terms):
                j = self.basis.exponents[t][1] * pulls_ld + self.basis.exponents[t][0] * band
                for i in range(near):
                    pulls[j + i] = 2 * state.cross[i * state.ld + t]
        for j in range(width):
            u[0] = self.plan.x[min(left + j, node.cells.stop[0] - 1)]
            self.chart.along(u[0], along + j, width)
            xs[width + j] = scaled(&state.box, 0, u[0])
        chebyshev(xs, width, width, order)

        for top in range(node.cells.start[1], bottom, 4):
            for i in range(8):
                ys[8 + i] = scaled(&state.box, 1, self.plan.y[min(top + i, bottom - 1)])
            if not factored:
                chebyshev(ys, 8, max(4, <int>LANES), order)
                product(4, order * leaf.slots, order, ys, 1, 8, table, table_ld,
                        table_lines, table_ld, 0)
                product(4, pulls_ld, depth, ys, 1, 8, pulls, pulls_ld, pull_lines, pulls_ld, 0)
            for row in range(top, min(top + 4, bottom)):
                u[1] = self.plan.y[row]
                self.chart.line(u, &line)
                for j from 0 <= j < width by STRIP:
                    if not self.select(node, row, left + j, columns):
                        continue
                    if near > 0:
                        self.chart.trace(&line, along + j, width, STRIP, leaf.targets, STRIP)
                    if factored:
                        for i in range(STRIP):
                            axes[STRIP + i] = xs[width + j + i]
                            axes[(MAX_ORDER + 1) * STRIP + i] = ys[8 + row - top]
                        self.evaluate_strip(state, &leaf, row, columns, axes, scratch)
                        continue
                    self.sum_up(&leaf, table_lines + (row - top) * table_ld, order, xs + j, width)
                    self.explain(&leaf, pull_lines + (row - top) * pulls_ld, band, depth,
                                 xs + j, width, explained)
                    self.estimates.finish(row, columns, leaf.sums, STRIP, explained)
