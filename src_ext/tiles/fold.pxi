# From a tile to its child: the samples that have become far are folded into polynomials.
#
# In a tile, b(x) lists the covariances to the near samples and then the polynomials. What the
# samples explain of the variance is b' G b, and at the root G is K^-1. With T the coefficients
# of the folded part of the parent's b, the child's G is [I 0; 0 T]' G [I 0; 0 T]. The block
# between near samples is always a part of K^-1, so it is never copied.
#
# The factored form holds A, with G = A' A and L^-1 at the root. It costs more, and loses half
# as many digits on an ill-conditioned system.
#
# Uses: covariance/covariance, covariance/chart, linalg/triangle, exact/estimates, tiles/basis,
# tiles/plan.

cdef enum:
    GATHER_ROWS = 40
    GATHER_COLUMNS = 64

cdef struct State:
    Box box
    Py_ssize_t near_count
    Py_ssize_t* near  # owns the state's memory
    Py_ssize_t order  # of `smooth`; 0 while nothing has been folded
    Py_ssize_t degree, terms
    double* smooth  # the far samples' part of `weights k`: a tensor of rows of functionals
    double* cross  # the polynomials' columns of G or A, in `height` rows of `ld`
    double* columns  # the near samples' columns of A; NULL while they are those of L^-1
    Py_ssize_t height, ld
    double error  # the estimates so far, added up, in tolerances

cdef struct Split:
    # Indices into the parent's near samples, and the samples themselves.
    Py_ssize_t* kept_at
    Py_ssize_t* kept
    Py_ssize_t* far_at
    Py_ssize_t* far
    Py_ssize_t kept_count, far_count


cdef class Projector:
    """`root` is K^-1 or, for a factored plan, L^-1."""

    cdef Plan plan
    cdef Basis basis
    cdef Chart chart
    cdef Covariance covariance
    cdef Points samples
    cdef Triangle root
    cdef Estimates estimates
    cdef Py_ssize_t[::1] row_starts, everyone
    cdef Py_ssize_t width  # of a row of functionals

    cdef int prepare(self, Plan plan, Covariance covariance, Triangle root, Estimates estimates
                     ) except -1:
        cdef Py_ssize_t i, n = root.order
        self.plan = plan
        self.basis = plan.basis
        self.chart = plan.zones.chart
        self.covariance = covariance
        self.samples = plan.zones.samples
        self.root = root
        self.estimates = estimates
        require(n == self.samples.count == estimates.weights.shape[1]
                and covariance.dims == self.samples.dims, "parts of one system")
        require(estimates.with_variance and estimates.rows * estimates.columns == plan.targets
                and estimates.rows == (plan.y.shape[0] if plan.lattice else 1),
                "results in the shape of the targets")
        self.width = round_up(estimates.functionals, STRIP)
        self.everyone = np.arange(n, dtype=np.intp)
        self.row_starts = np.empty(n, np.intp)
        for i in range(n):
            self.row_starts[i] = root.row(i) - root.data
        return 0

    cdef Py_ssize_t scratch_size(self) noexcept:
        cdef Py_ssize_t n = self.samples.count, order = self.basis.highest_order
        cdef Py_ssize_t terms = round_up(self.basis.below[order], STRIP), size = n + terms + STRIP
        cdef Py_ssize_t compressed = max(self.plan.most_near, min(n, 4 * terms)) + terms
        return (
            size * (2 * terms + 3 * STRIP + 8) + 4096 + 3 * MAX_ORDER * (MAX_ORDER + STRIP)
            + self.basis.tensor_size(order) * (3 * STRIP + (4 + LANES) * self.width + 16)
            + self.plan.factored * (size + 64) * compressed
        )

    @cython.final
    cdef inline double inverse_entry(self, Py_ssize_t i, Py_ssize_t j) noexcept nogil:
        return self.root.data[self.row_starts[max(i, j)] + min(i, j) * self.root.tile]

    cdef void add_root_product(
        self, const Py_ssize_t* rows, Py_ssize_t row_count,
        const Py_ssize_t* columns, Py_ssize_t column_count, bint mirrored, double diagonal,
        const double* b, Py_ssize_t ld, double* out,
    ) noexcept nogil:
        """out += root[rows, columns] b, for ascending indices.

        The upper triangle is zero unless `mirrored`, and the diagonal is scaled.
        """
        cdef double block[GATHER_ROWS * GATHER_COLUMNS]
        cdef const double* starts[GATHER_ROWS]
        cdef const double* mirror
        cdef double* gathered
        cdef Py_ssize_t top, left, height, depth, i, j, above, column, tile = self.root.tile
        for top from 0 <= top < row_count by GATHER_ROWS:
            height = min(<Py_ssize_t>GATHER_ROWS, row_count - top)
            for i in range(height):
                starts[i] = self.root.data + self.row_starts[rows[top + i]]
            above = 0
            for left from 0 <= left < column_count by GATHER_COLUMNS:
                depth = 0
                for j in range(left, min(left + GATHER_COLUMNS, column_count)):
                    column = columns[j]
                    gathered = block + depth * GATHER_ROWS
                    while above < height and rows[top + above] < column:
                        above += 1
                    if above == height and not mirrored:
                        break
                    mirror = self.root.data + self.row_starts[column]
                    for i in range(above):
                        gathered[i] = mirror[rows[top + i] * tile] if mirrored else 0
                    for i in range(above, height):
                        gathered[i] = starts[i][column * tile]
                    if above < height and rows[top + above] == column:
                        gathered[above] *= diagonal
                    depth += 1
                if depth > 0:
                    product(height, ld, depth, block, 1, GATHER_ROWS, b + left * ld, ld,
                            out + top * ld, ld, 1)

    cdef void add_column_product(
        self, const State* parent, const Py_ssize_t* samples, const Py_ssize_t* at,
        Py_ssize_t count, const double* b, Py_ssize_t ld, double* out, double* scratch,
    ) noexcept nogil:
        """out += A[:, some of the parent's near samples] b."""
        if parent.columns == NULL:
            self.add_root_product(
                &self.everyone[0], parent.height, samples, count, False, 1, b, ld, out
            )
            return
        cdef Py_ssize_t top, height, i, j
        for top in range(0, parent.height, 4):
            height = min(4, parent.height - top)
            for i in range(height):
                for j in range(count):
                    scratch[i * count + j] = parent.columns[(top + i) * parent.near_count + at[j]]
            product(height, ld, count, scratch, count, 1, b, ld, out + top * ld, ld, 1)

    cdef void gather_points(
        self, const Py_ssize_t* samples, Py_ssize_t count, double* out, Py_ssize_t stride,
    ) noexcept nogil:
        cdef Py_ssize_t axis, i
        for axis in range(self.samples.dims + 1):
            for i in range(count):
                out[axis * stride + i] = self.samples.data[axis * self.samples.stride + samples[i]]

    cdef void place_nodes(self, const Box* box, Py_ssize_t order, double* out) noexcept nogil:
        cdef Py_ssize_t i, axis, rest, count = self.basis.tensor_size(order)
        cdef const double* nodes = self.basis.nodes[order]
        cdef double along[2 * MAX_ORDER]
        cdef double u[3]
        cdef Line line
        for i in range(order):
            self.chart.along(box.centre[0] + box.half[0] * nodes[i], along + i, MAX_ORDER)
        for i in range(count // order):
            rest = i
            for axis in range(1, self.basis.dims):
                u[axis] = box.centre[axis] + box.half[axis] * nodes[rest % order]
                rest //= order
            self.chart.line(u, &line)
            self.chart.trace(&line, along, MAX_ORDER, order, out + i * order, count)

    cdef void expand_samples(
        self, const Split* split, State* state, double* transfer, double* scratch,
    ) noexcept nogil:
        """The far samples' rows of T, and their part of `smooth`."""
        cdef Py_ssize_t count = self.basis.tensor_size(state.order), dims = self.samples.dims
        cdef Py_ssize_t functionals = self.estimates.functionals, first, used, c, i, k, t
        cdef double* nodes = take(&scratch, (dims + 1) * count)
        cdef double* points = take(&scratch, (dims + 1) * STRIP)
        cdef double* values = take(&scratch, count * STRIP)
        cdef double* sums = take(&scratch, functionals * count * LANES)
        cdef double weights[STRIP]
        cdef const double* series
        cdef const double* source
        cdef vec w0, w1, w2
        self.place_nodes(&state.box, state.order, nodes)
        clear(points, (dims + 1) * STRIP)
        clear(sums, functionals * count * LANES)
        for first from 0 <= first < split.far_count by STRIP:
            used = min(<Py_ssize_t>STRIP, split.far_count - first)
            self.gather_points(split.far + first, used, points, STRIP)
            self.covariance.fill(nodes, count, count, points, STRIP, STRIP, True, values, STRIP)
            for c in range(functionals):
                for i in range(STRIP):
                    weights[i] = self.estimates.weights[c, split.far[first + i]] if i < used else 0
                w0 = load(weights)
                w1 = load(weights + LANES)
                w2 = load(weights + 2 * LANES)
                for k in range(count):
                    source = values + k * STRIP
                    store(sums + (c * count + k) * LANES,
                          load(sums + (c * count + k) * LANES) + w0 * load(source)
                          + w1 * load(source + LANES) + w2 * load(source + 2 * LANES))
            series = self.basis.coefficients(values, state.order, state.degree + 1, STRIP, scratch)
            for t in range(state.terms):
                source = series + self.basis.tensor_index(t, state.degree + 1) * STRIP
                for i in range(used):
                    transfer[(first + i) * state.ld + t] = source[i]

        clear(state.smooth, count * self.width)
        for c in range(functionals):
            for k in range(count):
                state.smooth[k * self.width + c] = vsum(load(sums + (c * count + k) * LANES))
        series = self.basis.coefficients(state.smooth, state.order, state.order, self.width,
                                         scratch)
        copy(state.smooth, series, count * self.width)

    cdef void expand_parent(
        self, const State* parent, State* state, double* transfer, double* scratch,
    ) noexcept nogil:
        """The same for the parent's polynomials."""
        cdef Py_ssize_t axis, i, t, size = MAX_ORDER * MAX_ORDER
        cdef double* shifts = take(&scratch, 3 * size)
        cdef const double* row
        cdef const double* series
        for axis in range(self.basis.dims):
            shift_matrix(&parent.box, &state.box, axis, parent.order, shifts + axis * size)
        for i in range(parent.terms):
            row = shifts + self.basis.exponents[i][0] * MAX_ORDER
            for t in range(state.terms):
                transfer[t] = row[self.basis.exponents[t][0]]
            for axis in range(1, self.basis.dims):
                row = shifts + axis * size + self.basis.exponents[i][axis] * MAX_ORDER
                for t in range(state.terms):
                    transfer[t] *= row[self.basis.exponents[t][axis]]
            transfer += state.ld
        series = self.basis.transform(shifts, size, 1, MAX_ORDER, parent.order, state.order,
                                      parent.smooth, self.width, scratch)
        for i in range(self.basis.tensor_size(state.order) * self.width):
            state.smooth[i] += series[i]

    cdef void shift(
        self, const State* parent, Py_ssize_t rows, const double* transfer, Py_ssize_t ld,
        double* out,
    ) noexcept nogil:
        """The parent's columns times their rows of T, which are lower triangular."""
        cdef Py_ssize_t j, first
        for j from 0 <= j < ld by STRIP:
            first = min(j, parent.terms)
            product(rows, STRIP, parent.terms - first, parent.cross + first, parent.ld, 1,
                    transfer + first * ld + j, ld, out + j, ld, 0)

    cdef void project_gram(
        self, const State* parent, const Split* split, State* state, const double* transfer,
        double* scratch,
    ) noexcept nogil:
        cdef Py_ssize_t i, j, ld = state.ld, far = split.far_count, terms = state.terms
        cdef Py_ssize_t rows = parent.near_count + parent.terms
        cdef double* shifted = take(&scratch, rows * ld)
        cdef double* half = take(&scratch, (far + parent.terms) * ld)
        cdef double* corner = state.cross + state.near_count * ld
        self.shift(parent, rows, transfer + far * ld, ld, shifted)
        for i in range(state.near_count):
            copy(state.cross + i * ld, shifted + split.kept_at[i] * ld, ld)
        self.add_root_product(split.kept, split.kept_count, split.far, far, True, 1,
                              transfer, ld, state.cross)

        # T' G T = S + S', where S takes one triangle of G.
        for i in range(far):
            copy(half + i * ld, shifted + split.far_at[i] * ld, ld)
        for i in range(parent.terms * ld):
            half[far * ld + i] = 0.5 * shifted[parent.near_count * ld + i]
        self.add_root_product(split.far, far, split.far, far, False, 0.5, transfer, ld, half)
        product(terms, ld, far, transfer, 1, ld, half, ld, corner, ld, 0)
        for i in range(0, min(terms, parent.terms), 8):
            product(min(8, terms - i), ld, parent.terms - i, transfer + (far + i) * ld + i, 1, ld,
                    half + (far + i) * ld, ld, corner + i * ld, ld, 1)
        for i in range(terms):
            for j in range(i + 1):
                corner[i * ld + j] += corner[j * ld + i]
                corner[j * ld + i] = corner[i * ld + j]

    cdef void project_factor(
        self, const State* parent, const Split* split, State* state, const double* transfer,
        double* scratch,
    ) noexcept nogil:
        self.shift(parent, parent.height, transfer + split.far_count * state.ld, state.ld,
                   state.cross)
        self.add_column_product(parent, split.far, split.far_at, split.far_count,
                                transfer, state.ld, state.cross, scratch)

    cdef void compress(
        self, const State* parent, const Split* split, State* state, double* scratch,
    ) noexcept nogil:
        """Replaces A with the R of its QR factorisation."""
        cdef int rows = state.height, size = state.near_count + state.terms, info
        cdef int rank = min(rows, size), block = min(32, rank)
        cdef Py_ssize_t i, j, near = state.near_count
        cdef double* a = take(&scratch, <Py_ssize_t>rows * size)
        for j in range(near):
            for i in range(rows):
                if parent.columns != NULL:
                    a[j * rows + i] = parent.columns[i * parent.near_count + split.kept_at[j]]
                else:
                    a[j * rows + i] = (
                        self.inverse_entry(i, split.kept[j]) if i >= split.kept[j] else 0
                    )
        transpose(a + near * rows, rows, state.cross, state.ld, state.terms, rows)
        if rank > 0:
            dgeqrt(&rows, &size, &block, a, &rows, scratch, &block, scratch + 32 * size, &info)
        state.height = rank
        for i in range(rank):
            for j in range(near):
                state.columns[i * near + j] = a[j * rows + i] if i <= j else 0
            for j in range(state.terms):
                state.cross[i * state.ld + j] = a[(near + j) * rows + i] if i <= near + j else 0
