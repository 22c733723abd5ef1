# Kriging in moving windows. Targets with the same neighbours share a factor.
#
# Uses: covariance/pairs, covariance/covariance, covariance/supports, linalg/lanes,
# linalg/stabilise, neighbors/tree, neighbors/search, neighbors/lists, local/window_trend.

cdef enum:
    TARGETS_AT_ONCE = 6  # for each lane

cdef struct Group:
    Py_ssize_t count, members, first  # neighbours; targets; the first of those, which are linked
    uint64_t key


cdef int compare_groups(const void* a, const void* b) noexcept nogil:
    cdef const Group* left = <const Group*>a
    cdef const Group* right = <const Group*>b
    return (right.count + 3) // 4 - (left.count + 3) // 4 or right.members - left.members


@cython.final
cdef class WindowPrediction(Neighbourhoods):
    """`columns` holds the samples' covariates and then their sets of values, in the tree's
    order like `points` and `extra`. `monomials` (terms, 2) gives the axes in each polynomial
    term, with -1 for none. Targets with fewer than `least` neighbours get NaN. If
    `unlimited`, a window that is full ends the job.
    """

    cdef Covariance covariance
    cdef Points points
    cdef const double[::1] extra
    cdef const double[:, ::1] columns
    cdef const Py_ssize_t[:, ::1] monomials
    cdef const double[:, :] positions, covariates
    cdef double[:, :] mean
    cdef const double[:] priors
    cdef Supports supports
    cdef double[:] variance
    cdef Py_ssize_t least, terms, sets, axes
    cdef double prior, spread
    cdef bint unlimited
    cdef readonly Py_ssize_t stabilised, clamped, full  # counts of windows or targets

    def __cinit__(self, Search search not None, Tree targets not None,
                  Covariance covariance not None, Points points not None, *,
                  const double[::1] extra not None, const double[:, ::1] columns not None,
                  const Py_ssize_t[:, ::1] monomials not None, double prior, double spread,
                  Py_ssize_t least, const double[:] priors not None, Supports supports,
                  const double[:, :] positions not None, const double[:, :] covariates not None,
                  double[:, :] mean not None, double[:] variance not None, chosen,
                  bint unlimited):
        self.covariance = covariance
        self.points = points
        self.extra = extra
        self.columns = columns
        self.monomials = monomials
        self.prior = prior
        self.least = max(least, 1)
        self.spread = spread
        self.positions = positions
        self.covariates = covariates
        self.mean = mean
        self.variance = variance
        self.priors = priors
        self.supports = supports
        self.unlimited = unlimited
        if supports is not None:
            supports.require_for(covariance, targets.count)
        self.terms = monomials.shape[0] + covariates.shape[0]
        self.sets = mean.shape[0]
        self.axes = np.max(monomials, initial=-1) + 1
        require(search.tree.count == points.count == extra.shape[0] == columns.shape[1]
                and columns.shape[0] == covariates.shape[0] + self.sets, "one set of samples")
        require(targets.count == positions.shape[1] == covariates.shape[1] == mean.shape[1]
                == variance.shape[0] == priors.shape[0], "one set of targets")
        require(self.axes <= covariance.dims == points.dims == positions.shape[0]
                and monomials.shape[1] == 2, "points of one dimension")
        cdef Py_ssize_t size = round_up(search.most, 4), sides = self.terms + self.sets
        self.prepare(search, targets, None, (
            systems_size(size, points.dims, sides + TARGETS_AT_ONCE) + 16 * targets.leaf_size
            + LANES * (size + (points.dims + 1) * (TARGETS_AT_ONCE + 1) + (sides + 4) ** 2) * 2
            + 256
        ))
        self.take_lists(chosen)
        self.cost = targets.count * (5000 + size * size * (20 + size / 5.0))

    cdef void use(
        self, const Windows* windows, const Py_ssize_t* labels, Py_ssize_t count, double* scratch,
    ) noexcept nogil:
        cdef Py_ssize_t i, j, slot, size, used = 0, slots = 1
        while slots < 2 * count:
            slots *= 2
        cdef Group* groups = <Group*>take(&scratch, 4 * count)
        cdef Py_ssize_t* following = <Py_ssize_t*>take(&scratch, count)
        cdef Py_ssize_t* table = <Py_ssize_t*>take(&scratch, slots)
        cdef const int* nearest
        cdef Group* group
        cdef uint64_t key
        memset(table, -1, slots * sizeof(Py_ssize_t))
        for i in range(count):
            nearest = windows.indices + i * self.stride
            size = windows.counts[i]
            if size < self.least:
                self.variance[labels[i]] = NAN
                for j in range(self.sets):
                    self.mean[j, labels[i]] = NAN
                continue
            if size == self.most and self.unlimited:
                atomic_add(&self.full, 1)
                self.stop()
            key = 0
            for j in range(size):
                key += <uint64_t><unsigned>nearest[j] * <unsigned>(nearest[j] ^ 0x5bd1e995)
            slot = (key * 0x9e3779b97f4a7c15ULL >> 32) & (slots - 1)
            while table[slot] >= 0:
                group = &groups[table[slot]]
                if group.key == key and group.count == size and memcmp(
                    nearest, windows.indices + group.first * self.stride, size * sizeof(int)
                ) == 0:
                    break
                slot = (slot + 1) & (slots - 1)
            if table[slot] < 0:
                table[slot] = used
                groups[used] = Group(size, 0, -1, key)
                used += 1
            group = &groups[table[slot]]
            following[i] = group.first
            group.first = i
            group.members += 1

        qsort(groups, used, sizeof(Group), compare_groups)  # so that lanes have equal work
        for i from 0 <= i < used by LANES:
            if self.stopped():
                return
            self.solve(groups + i, min(<Py_ssize_t>LANES, used - i), windows, labels, following,
                       scratch)

    @cython.boundscheck(False)
    cdef inline vec monomial(
        self, Py_ssize_t term, const double* points, Py_ssize_t stride, const vec* frame,
    ) noexcept nogil:
        cdef vec value = splat(1)
        cdef Py_ssize_t k, axis
        for k in range(2):
            axis = self.monomials[term, k]
            if axis >= 0:
                value *= (load(points + axis * stride) - frame[1 + axis]) * frame[0]
        return value

    cdef void average_monomials(
        self, const Py_ssize_t* cells, const vec* frame, double* out, double* scratch,
    ) noexcept nogil:
        cdef Py_ssize_t k, node
        cdef vec share
        clear(out, self.monomials.shape[0] * LANES)
        for node in range(self.supports.weights.shape[0]):
            self.supports.load(node, cells, scratch)
            for k in range(self.monomials.shape[0]):
                share = self.supports.weights[node] * self.monomial(k, scratch, LANES, frame)
                store(out + k * LANES, load(out + k * LANES) + share)

    cdef void load_sides(self, Systems* systems, const int* indices, vec* frame) noexcept nogil:
        """The trend's terms and the values. `frame` gets the window's scale and its centre on
        each axis, and then in each column.
        """
        cdef Py_ssize_t i, k, size = systems.size, count = self.monomials.shape[0]
        cdef vec* row
        cdef vec step, spread = splat(0)
        for k in range(self.axes):
            row = <vec*>systems.points + k * size
            frame[1 + k] = splat(0)
            for i in range(size):
                frame[1 + k] += row[i] * (1.0 / size)
            for i in range(size):
                step = row[i] - frame[1 + k]
                spread += step * step * (1.0 / size)
        frame[0] = if_less(spread, splat(DBL_MIN), splat(1), splat(1) / vsqrt(spread))
        for k in range(count):
            for i in range(size):
                systems.sides[k * size + i] = self.monomial(
                    k, systems.points + i * LANES, size * LANES, frame
                )
        for k in range(self.columns.shape[0]):
            row = systems.sides + (count + k) * size
            gather_lanes(&self.columns[k, 0], indices, size, <double*>row)
            step = row[0]
            if count == 0:  # with no constant in the trend, nothing may be shifted
                step = splat(0)
            frame[1 + self.axes + k] = step
            for i in range(size):
                row[i] -= step

    cdef void factor(
        self, Systems* systems, const Group* groups, Py_ssize_t lanes, const Windows* windows,
        vec* frame, double* scratch,
    ) noexcept nogil:
        cdef Py_ssize_t i, lane, size = systems.size
        cdef int* indices = <int*>scratch
        cdef const Group* group
        cdef const int* nearest
        cdef vec weak
        for lane in range(LANES):
            group = &groups[min(lane, lanes - 1)]
            nearest = windows.indices + group.first * self.stride
            for i in range(size):
                indices[i * LANES + lane] = nearest[i if i < group.count else 0]
        gather_systems(systems, self.points, &self.extra[0], indices)
        for lane in range(LANES):
            for i in range(groups[min(lane, lanes - 1)].count, size):
                (<double*>systems.extra)[i * LANES + lane] = SILENCING_NOISE * self.prior
        for lane in range(2):
            assemble_systems(systems, self.covariance)
            self.load_sides(systems, indices, frame)
            weak = if_less(factor_systems(systems, self.terms + self.sets),
                           splat(SMALLEST_PIVOT * self.prior), splat(1), splat(0))
            if vsum(weak) == 0:
                return
            atomic_add(&self.stabilised, 1)
            for i in range(size):
                systems.extra[i] += weak * (STABILISER * self.prior)

    cdef void solve(
        self, const Group* groups, Py_ssize_t lanes, const Windows* windows,
        const Py_ssize_t* labels, const Py_ssize_t* following, double* scratch,
    ) noexcept nogil:
        cdef Py_ssize_t size = round_up(groups.count, 4), dims = self.points.dims
        cdef Py_ssize_t terms = self.terms, sides = terms + self.sets
        cdef Systems systems = take_systems(&scratch, size, dims, sides + TARGETS_AT_ONCE)
        cdef vec* frame = <vec*>take(&scratch, LANES * (1 + dims + sides))
        cdef vec* gram = <vec*>take(&scratch, LANES * sides * terms)
        cdef double* targets = take(&scratch, LANES * (dims + 1) * TARGETS_AT_ONCE)
        cdef vec* solved = systems.sides + sides * size
        cdef Py_ssize_t waiting[LANES]
        cdef Py_ssize_t cells[TARGETS_AT_ONCE][LANES]
        cdef Py_ssize_t axis, i, j, lane, rounds, stride = LANES * TARGETS_AT_ONCE
        cdef Pairs pairs = Pairs(targets, NULL, stride, size * LANES, 1, 0, 0, True, False)
        self.factor(&systems, groups, lanes, windows, frame, scratch)
        for i in range(sides):
            for j in range(min(i + 1, terms)):
                gram[i * terms + j] = dot_lanes(systems.sides + i * size,
                                                systems.sides + j * size, size)
        clear(targets, (dims + 1) * stride)
        for lane in range(LANES):
            waiting[lane] = groups[lane].first if lane < lanes else -1

        while True:
            rounds = 0
            for lane in range(LANES):
                for i in range(TARGETS_AT_ONCE):
                    cells[i][lane] = labels[waiting[lane]] if waiting[lane] >= 0 else -1
                    if waiting[lane] >= 0:
                        rounds = max(rounds, i + 1)
                        waiting[lane] = following[waiting[lane]]
                        for axis in range(dims):
                            targets[axis * stride + i * LANES + lane] = (
                                self.positions[axis, cells[i][lane]]
                            )
            if rounds == 0:
                return
            for i in range(0 if self.supports is None else rounds):
                self.supports.average(cells[i], systems.points, size * LANES, size, True,
                                      <double*>(solved + i * size), LANES, scratch)
            for i in range(rounds if self.supports is None else 0):
                for j from 0 <= j < size * LANES by BATCH:
                    pairs.a = targets + i * LANES
                    pairs.b = systems.points + j
                    pairs.width = min(<Py_ssize_t>BATCH, size * LANES - j)
                    self.covariance.evaluate(&pairs, <double*>(solved + i * size) + j)
            solve_systems(&systems, solved, rounds)
            for i in range(rounds):
                self.finish(&systems, solved + i * size, targets + i * LANES, cells[i], frame,
                            gram, scratch)

    cdef inline void finish(
        self, const Systems* systems, const vec* solved, const double* targets,
        const Py_ssize_t* cells, const vec* frame, const vec* gram, double* scratch,
    ) noexcept nogil:
        cdef Py_ssize_t k, lane, cell, size = systems.size, terms = self.terms
        cdef Py_ssize_t count = self.monomials.shape[0], sides = terms + self.sets
        cdef double* pulled = take(&scratch, LANES * (sides + 1))
        cdef double* monomials = take(&scratch, LANES * count)
        cdef double* drift = take(&scratch, terms)
        cdef const double* shifts = <const double*>(frame + 1 + self.axes)
        cdef Trend trend = Trend(terms, count, self.sets, self.spread, count > 0, NULL, NULL,
                                 drift, scratch)
        cdef double variance
        for k in range(sides):
            store(pulled + k * LANES, dot_lanes(systems.sides + k * size, solved, size))
        store(pulled + sides * LANES, dot_lanes(solved, solved, size))
        for k in range(count):
            store(monomials + k * LANES, self.monomial(k, targets, LANES * TARGETS_AT_ONCE, frame))
        if self.supports is not None and count > 1:
            self.average_monomials(cells, frame, monomials, scratch)
        for lane in range(LANES):
            cell = cells[lane]
            if cell < 0:
                continue
            for k in range(count):
                drift[k] = monomials[k * LANES + lane]
            for k in range(terms - count):
                drift[count + k] = self.covariates[k, cell] - shifts[k * LANES + lane]
            trend.gram = <const double*>gram + lane
            trend.pulled = pulled + lane
            if estimate_trend(&trend, self.prior) and not self.clamped:
                atomic_add(&self.clamped, 1)
            for k in range(self.sets):
                self.mean[k, cell] = (shifts[(terms - count + k) * LANES + lane]
                                      + pulled[(terms + k) * LANES + lane]
                                      + trend_effect(&trend, k))
            variance = self.priors[cell] - pulled[sides * LANES + lane]
            variance += trend_effect(&trend, self.sets)
            self.variance[cell] = 0 if variance < 0 else variance
