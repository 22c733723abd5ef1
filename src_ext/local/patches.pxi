# Kriging of many samples in overlapping patches, blended by smooth weights that sum to one.
#
# Space is halved until a box's halo holds few enough samples. A patch is kriged from all of
# those, and from summaries of the rest that grow coarser with distance, so it sees every side.
# The boxes depend on the samples alone, never on the targets.
#
# Uses: covariance/covariance, covariance/supports, covariance/chart, linalg/triangle,
# linalg/stabilise, exact/estimates, neighbors/tree.

cdef enum:
    PATCH_CAPACITY = 600

# On each side of a box, in its widths. Patches in a gap differ most, and blend the farthest.
cdef double HALO = 0.5
cdef double OVERLAP = 0.15
cdef double GAP_OVERLAP = 0.49

cdef struct Opening:
    double priority
    Py_ssize_t node

cdef struct Blend:
    # For the targets of one task: sums of weights, weighted k' K^-1 k, and weighted functionals.
    const double* points
    const Py_ssize_t* labels
    double* sums
    Py_ssize_t stride


@cython.final
cdef class Summaries(Job):
    """For each node of a tree: the weighted means of `columns`, the total weight, the mean
    squared distance from the centre, and the point nearest to the centre.
    """

    cdef Tree tree
    cdef const double[:, ::1] columns
    cdef const double[::1] weights
    cdef readonly double[:, ::1] means
    cdef readonly double[::1] totals, spreads
    cdef readonly Py_ssize_t[::1] central

    def __cinit__(self, Tree tree not None, const double[:, ::1] columns not None,
                  const double[::1] weights not None):
        tree.require_built()
        require(tree.count == columns.shape[1] == weights.shape[0], "a weight for each point")
        self.tree = tree
        self.columns = columns
        self.weights = weights
        self.means = np.empty((len(columns), tree.size))
        self.central = np.empty(tree.size, np.intp)
        self.totals, self.spreads = np.empty((2, tree.size))
        self.tasks = ceil_div(tree.size, 256)
        self.cost = 3e3 * tree.count
        self.scratch_size = tree.dims

    cdef void run(self, Py_ssize_t task, double* centre) noexcept nogil:
        cdef Py_ssize_t c, i, node, dims = self.tree.dims
        cdef double total, least, distance
        cdef Branch branch
        for node in range(task * 256, min(task * 256 + 256, self.tree.size)):
            branch = self.tree.branches[node]
            total = 0
            least = INFINITY
            clear(centre, dims)
            for i in range(branch.start, branch.stop):
                total += self.weights[i]
                for c in range(dims):
                    centre[c] += self.weights[i] * self.tree.points[i, c]
            for c in range(dims):
                centre[c] /= total
            self.totals[node] = total
            self.spreads[node] = 0
            self.central[node] = branch.start
            for i in range(branch.start, branch.stop):
                distance = squared_distance(centre, self.tree.point(i), dims)
                self.spreads[node] += self.weights[i] * distance / total
                if distance < least * (1 - 1e-5):
                    least = distance
                    self.central[node] = i
            for c in range(self.columns.shape[0]):
                distance = 0
                for i in range(branch.start, branch.stop):
                    distance += self.weights[i] * self.columns[c, i]
                self.means[c, node] = distance / total


cdef inline double bump(double t) noexcept nogil:
    """0 below 0 and 1 above 1, with a continuous slope."""
    t = min(max(t, 0.0), 1.0)
    return t * t * (3 - 2 * t)


cdef void push(Opening* heap, Py_ssize_t at, Opening new) noexcept nogil:
    while at > 0 and new.priority > heap[(at - 1) // 2].priority:
        heap[at] = heap[(at - 1) // 2]
        at = (at - 1) // 2
    heap[at] = new


cdef void pop(Opening* heap, Py_ssize_t last) noexcept nogil:
    cdef Py_ssize_t child, at = 0
    while 2 * at + 1 < last:
        child = 2 * at + 1
        child += child + 1 < last and heap[child + 1].priority > heap[child].priority
        heap[at] = heap[child]
        at = child
    push(heap, at, heap[last])


@cython.final
cdef class PatchPrediction(Job):
    """`points`, `extra` and the estimates' weights list the tree's samples and then a summary of
    each node; here the weights are right-hand sides. `root` is the outermost box, and it is
    halved along its first `axes`. With `leave_out`, the targets are the tree's samples, and each
    is predicted from the others.
    """

    cdef Tree samples, targets
    cdef Covariance covariance
    cdef Points points
    cdef const double[::1] extra, root
    cdef const double[:, :] positions
    cdef Estimates estimates
    cdef Py_ssize_t[:, ::1] pieces
    cdef Py_ssize_t most_near, budget, dims, axes, deepest
    cdef double prior
    cdef bint leave_out
    cdef Supports supports
    cdef readonly Py_ssize_t stabilised

    def __cinit__(self, Tree samples not None, Tree targets not None,
                  Covariance covariance not None, Points points not None,
                  Estimates estimates not None, *, const double[::1] extra not None,
                  const double[::1] root not None, const double[:, :] positions not None,
                  double prior, Py_ssize_t most_near, Py_ssize_t budget, Py_ssize_t axes,
                  bint leave_out, Supports supports):
        samples.require_built()
        self.samples = samples
        self.targets = targets
        self.pieces = targets.pieces()
        self.covariance = covariance
        self.points = points
        self.estimates = estimates
        self.extra = extra
        self.root = root
        self.positions = positions
        self.prior = prior
        self.most_near = most_near
        self.budget = budget
        self.leave_out = leave_out
        self.supports = supports
        if supports is not None:
            supports.require_for(covariance, targets.count)
        self.dims = samples.dims
        self.axes = axes
        self.deepest = 44 * axes
        require(self.dims == targets.dims == points.dims == covariance.dims == positions.shape[0]
                <= MAX_AXES and root.shape[0] == 2 * self.dims, "points of up to four dimensions")
        require(samples.count + samples.size == points.count == extra.shape[0]
                == estimates.weights.shape[1], "an entry for each sample and each node")
        require(estimates.rows == 1 and estimates.columns == targets.count == positions.shape[1],
                "a result for each target")
        require(not leave_out or targets.count == samples.count, "the samples as targets")
        require(0 < axes <= self.dims, "axes that the points have")
        require(0 < most_near <= budget <= PATCH_CAPACITY, "a patch that fits")
        cdef Py_ssize_t size = PATCH_CAPACITY + 72, sides = round_up(estimates.functionals, STRIP)
        self.tasks = self.pieces.shape[0]
        self.cost = 1e5 * targets.count + 5e6 * min(2 * targets.count, samples.count // 10 + 1)
        self.scratch_size = (
            (targets.leaf_size + STRIP + 8) * (self.deepest // 2 + self.dims + sides + 10)
            + size * (size + sides + STRIP + 17) + sides * STRIP + 256
        )

    cdef Py_ssize_t count_near(self, Py_ssize_t node, const double* box, Py_ssize_t count
                               ) noexcept nogil:
        """Adds the samples in leaves that touch the box, until there are too many."""
        cdef Branch branch = self.samples.branches[node]
        if count > self.most_near or squared_gap(
            self.samples.box(node), box, box + self.dims, self.dims
        ) > 0:
            return count
        if not branch.right:
            return count + branch.stop - branch.start
        return self.count_near(branch.right, box, self.count_near(node + 1, box, count))

    cdef inline void widen(self, const double* box, double share, double* out) noexcept nogil:
        cdef Py_ssize_t axis, dims = self.dims
        for axis in range(dims):
            out[axis] = box[axis] - share * (box[dims + axis] - box[axis])
            out[dims + axis] = box[dims + axis] + share * (box[dims + axis] - box[axis])

    cdef Py_ssize_t select(
        self, const double* box, const double* halo, int* chosen, double* scratch,
    ) noexcept nogil:
        """Opens the nodes in the halo, and then those that look largest from the box."""
        cdef Opening* heap = <Opening*>scratch
        cdef Py_ssize_t i, node, growth, room, count = 0, waiting = 1, dims = self.dims
        cdef double priority, size = sqrt(squared_distance(box, box + dims, self.axes))
        cdef const double* child
        cdef Branch branch
        heap[0] = Opening(INFINITY, 0)
        while waiting:
            node = heap.node
            branch = self.samples.branches[heap.node]
            growth = 1 if branch.right else branch.stop - branch.start - 1
            priority = heap.priority
            waiting = waiting - 1
            pop(heap, waiting)
            room = PATCH_CAPACITY if priority == INFINITY else self.budget
            if count + waiting + growth >= room:
                chosen[count] = self.samples.count + node
                count = count + 1
            elif not branch.right:
                for i in range(branch.start, branch.stop):
                    chosen[count] = i
                    count = count + 1
            else:
                for i in range(2):
                    child = self.samples.box(branch.right if i else node + 1)
                    priority = INFINITY
                    if squared_gap(child, halo, halo + dims, dims) > 0:
                        priority = sqrt(squared_distance(child, child + dims, dims)) / (
                            sqrt(squared_gap(child, box, box + dims, dims)) + 0.1 * size
                        ) ** 2
                    push(heap, waiting, Opening(priority, branch.right if i else node + 1))
                    waiting += 1
        return count

    cdef double single_out(
        self, Py_ssize_t sample, const int* chosen, Py_ssize_t size, Py_ssize_t order, double* x,
    ) noexcept nogil:
        """Puts the sample's unit vector in place of its covariances, and returns its variance.

        Returns -1 if the patch holds only a summary of it.
        """
        cdef Py_ssize_t i, at
        cdef double variance
        for at in range(size):
            if chosen[at] == sample:
                variance = x[at * STRIP] + self.extra[sample]
                for i in range(order):
                    x[i * STRIP] = i == at
                return variance
        return -1

    cdef void leave(self, Py_ssize_t sample, double variance, double* sums) noexcept nogil:
        """With P = K^-1, the others predict y - (P y) / P_ii, and leave a variance of 1 / P_ii."""
        cdef Py_ssize_t c
        cdef double left = 1 / sums[0]
        sums[0] = variance - left
        for c in range(self.estimates.functionals):
            sums[(c + 1) * STRIP] = self.estimates.weights[c, sample] - sums[(c + 1) * STRIP] * left

    cdef void krige(
        self, const double* box, const double* halo, const int* members, const double* weights,
        Py_ssize_t count, Blend* blend, double* scratch,
    ) noexcept nogil:
        cdef int* chosen = <int*>take(&scratch, PATCH_CAPACITY)
        cdef Py_ssize_t size = self.select(box, halo, chosen, scratch), order = round_up(size, PAD)
        cdef Py_ssize_t ld = odd_in_cache_lines(order), dims = self.dims
        cdef Py_ssize_t functionals = self.estimates.functionals
        cdef Py_ssize_t axis, c, i, k, first, width = round_up(functionals, STRIP)
        cdef double* points = take(&scratch, (dims + 1) * ld)
        cdef double* a = take(&scratch, ld * order)
        cdef double* sides = take(&scratch, width * order)
        cdef double* x = take(&scratch, STRIP * order)
        cdef double* targets = take(&scratch, (dims + 1) * STRIP)
        cdef double* sums = take(&scratch, (width + 4) * STRIP)
        cdef double* extra = take(&scratch, order)
        cdef double left_out[STRIP]
        cdef Py_ssize_t cells[LANES]
        cdef double weight
        cdef vec total
        clear(sides, width * order)
        for i in range(order):
            k = chosen[min(i, size - 1)]
            extra[i] = self.extra[k]
            for axis in range(dims + 1):
                points[axis * ld + i] = self.points.data[axis * self.points.stride + k]
            for c in range(functionals):
                sides[i * width + c] = self.estimates.weights[c, k]
        if factor_stably(self.covariance, points, extra, size, self.prior, True, a, ld):
            atomic_add(&self.stabilised, 1)
        # For means alone, the sides become K^-1 y, and no target needs a solve of its own.
        cdef bint solves_targets = self.estimates.with_variance or self.leave_out
        for c from 0 <= c < width by STRIP:
            substitute(sides + c, width, a, 1, ld, order)
            if not solves_targets:
                substitute_back(sides + c, width, a, ld, order)

        clear(targets, (dims + 1) * STRIP)
        for first from 0 <= first < count by STRIP:
            for i in range(min(<Py_ssize_t>STRIP, count - first)):
                for axis in range(dims):
                    targets[axis * STRIP + i] = (
                        self.positions[axis, blend.labels[members[first + i]]]
                    )
            if self.supports is None:
                self.covariance.fill(points, ld, order, targets, STRIP, STRIP, False, x, STRIP)
            for i from 0 <= i < (0 if self.supports is None else <Py_ssize_t>STRIP) by LANES:
                for k in range(LANES):
                    cells[k] = blend.labels[members[min(first + i + k, count - 1)]]
                self.supports.average(cells, points, ld, order, False, x + i, STRIP, targets)
            for i in range(min(<Py_ssize_t>STRIP, count - first) if self.leave_out else 0):
                k = blend.labels[members[first + i]]
                left_out[i] = self.single_out(k, chosen, size, order, x + i)
            if solves_targets:
                substitute(x, STRIP, a, 1, ld, order)
            product(round_up(functionals, 4), STRIP, order, sides, 1, width, x, STRIP,
                    sums + STRIP, STRIP, 0)
            for i from 0 <= i < STRIP by LANES:
                total = splat(0)
                for k in range(order):
                    total += load(x + k * STRIP + i) * load(x + k * STRIP + i)
                store(sums + i, total)
            for i in range(min(<Py_ssize_t>STRIP, count - first)):
                k = members[first + i]
                weight = weights[first + i]
                if self.leave_out and left_out[i] >= 0:
                    self.leave(blend.labels[k], left_out[i], sums + i)
                blend.sums[k] += weight
                for c in range(functionals + 1):
                    blend.sums[(c + 1) * blend.stride + k] += weight * sums[c * STRIP + i]

    cdef void weigh(
        self, const double* box, const double* halo, const int* members, Py_ssize_t count,
        Blend* blend, double* scratch,
    ) noexcept nogil:
        """Kriges the patch, if it has any weight at these targets."""
        cdef int* covered = <int*>take(&scratch, count // 2 + 1)
        cdef double* weights = take(&scratch, count)
        cdef Py_ssize_t axis, i, kept = 0, dims = self.dims
        cdef double reach[2 * MAX_AXES]
        self.widen(box, OVERLAP, reach)
        cdef double t, overlap = OVERLAP if self.count_near(0, reach, 0) > 8 else GAP_OVERLAP
        for i in range(count):
            covered[kept] = members[i]
            weights[kept] = 1
            for axis in range(self.axes):
                t = blend.points[members[i] * dims + axis] - box[axis]
                t /= box[dims + axis] - box[axis]
                weights[kept] *= bump(0.5 + 0.5 * min(t, 1 - t) / overlap)
            kept += weights[kept] > 0
        if kept:
            self.krige(box, halo, covered, weights, kept, blend, scratch)

    cdef void descend(
        self, const double* box, Py_ssize_t depth, const int* members, Py_ssize_t count,
        Blend* blend, double* scratch,
    ) noexcept nogil:
        cdef double halo[2 * MAX_AXES]
        cdef double half[2 * MAX_AXES]
        cdef double reach[2 * MAX_AXES]
        cdef Py_ssize_t i, side, kept, dims = self.dims, axis = depth % self.axes
        cdef double place
        if count == 0 or self.stopped():
            return
        self.widen(box, HALO, halo)
        if depth == self.deepest or self.count_near(0, halo, 0) <= self.most_near:
            self.weigh(box, halo, members, count, blend, scratch)
            return
        cdef int* inner = <int*>take(&scratch, count // 2 + 1)
        for side in range(2):
            copy(half, box, 2 * dims)
            half[(1 - side) * dims + axis] = 0.5 * (box[axis] + box[dims + axis])
            self.widen(half, GAP_OVERLAP, reach)
            kept = 0
            for i in range(count):
                inner[kept] = members[i]
                place = blend.points[members[i] * dims + axis]
                kept += (reach[axis] < place) & (place < reach[dims + axis])
            self.descend(half, depth + 1, inner, kept, blend, scratch)

    cdef void run(self, Py_ssize_t task, double* scratch) noexcept nogil:
        cdef Py_ssize_t start = self.pieces[task, 0], count = self.pieces[task, 1] - start
        cdef Py_ssize_t c, i, first, dims = self.dims, rows = self.estimates.functionals + 2
        cdef Py_ssize_t stride = round_up(count, STRIP)
        cdef double* points = take(&scratch, count * dims)
        cdef int* members = <int*>take(&scratch, count // 2 + 1)
        cdef Blend blend = Blend(points, &self.targets.labels[start], scratch, stride)
        cdef Py_ssize_t columns[STRIP]
        clear(take(&scratch, rows * stride), rows * stride)
        for i in range(count):
            members[i] = i
            for c in range(dims):  # a target beyond the root weighs as one on its edge
                points[i * dims + c] = min(max(self.targets.points[start + i, c], self.root[c]),
                                           self.root[dims + c])
        self.descend(&self.root[0], 0, members, count, &blend, scratch)
        for c in range(1, rows):
            for i in range(count):
                blend.sums[c * stride + i] /= blend.sums[i]
        for first from 0 <= first < count by STRIP:
            for i in range(STRIP):
                columns[i] = blend.labels[first + i] if first + i < count else -1
            self.estimates.finish(0, columns, blend.sums + 2 * stride + first, stride,
                                  blend.sums + stride + first)
