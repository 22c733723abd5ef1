# A k-d tree with tight boxes, cut across the middle of their longest side.
#
# Uses: only base/.

cdef struct Branch:
    Py_ssize_t start, stop  # of its points
    Py_ssize_t right  # the left child is the next node; 0 for a leaf

# A little off the middle, so that no row of a regular grid lies on a cut, up to round-off.
cdef double CUT = 0.500012371


cdef void bound(
    const double* points, Py_ssize_t dims, Py_ssize_t count, double* box,
) noexcept nogil:
    """The lowest and then the highest coordinates of points that are stored row by row."""
    cdef Py_ssize_t axis, i
    cdef double low, high
    for axis in range(dims):
        low = high = points[axis]
        for i in range(1, count):
            low = min(low, points[i * dims + axis])
            high = max(high, points[i * dims + axis])
        box[axis] = low
        box[dims + axis] = high


cdef Py_ssize_t cut_box(
    double* points, Py_ssize_t* labels, Py_ssize_t dims, Py_ssize_t count, const double* box,
) noexcept nogil:
    """Moves the points below the cut to the front. Returns their number: 0 if all coincide."""
    cdef Py_ssize_t i, k, axis = 0, low = 0, high = count - 1
    for k in range(1, dims):
        if box[dims + k] - box[k] > 1.00001 * (box[dims + axis] - box[axis]):
            axis = k
    cdef double cut = box[axis] + CUT * (box[dims + axis] - box[axis])
    if not box[axis] < cut:
        cut = box[dims + axis]
    while True:
        while low <= high and points[low * dims + axis] < cut:
            low += 1
        while low <= high and not points[high * dims + axis] < cut:
            high -= 1
        if low > high:
            return low if low < count else 0
        labels[low], labels[high] = labels[high], labels[low]
        for i in range(dims):
            points[low * dims + i], points[high * dims + i] = (
                points[high * dims + i], points[low * dims + i]
            )


cdef inline double squared_distance(
    const double* a, const double* b, Py_ssize_t dims,
) noexcept nogil:
    cdef double total = 0
    cdef Py_ssize_t axis
    if dims == 2:
        return (a[0] - b[0]) * (a[0] - b[0]) + (a[1] - b[1]) * (a[1] - b[1])
    for axis in range(dims):
        total += (a[axis] - b[axis]) * (a[axis] - b[axis])
    return total


cdef inline double squared_gap(
    const double* box, const double* low, const double* high, Py_ssize_t dims,
) noexcept nogil:
    """Between a box and another, or a point."""
    cdef double gap, total = 0
    cdef Py_ssize_t axis
    for axis in range(dims):
        gap = max(box[axis] - high[axis], low[axis] - box[dims + axis])
        gap = 0.5 * (gap + fabs(gap))
        total += gap * gap
    return total


@cython.final
cdef class Tree(Job):
    """Over `coordinates` (dims, n). Once it has run, `order` lists the points leaf by leaf."""

    cdef double[:, ::1] points
    cdef Py_ssize_t[::1] labels
    cdef Branch* branches
    cdef double* boxes
    cdef readonly Py_ssize_t dims, count, size
    cdef Py_ssize_t leaf_size, capacity, depth
    cdef bint exhausted

    def __cinit__(self, coordinates, Py_ssize_t leaf_size):
        self.dims, self.count = coordinates.shape
        require(self.dims > 0 and 0 < self.count < 1 << 31 and leaf_size > 0, "points for a tree")
        self.points = np.array(coordinates.T, dtype=float, order="C")
        self.labels = np.arange(self.count, dtype=np.intp)
        self.leaf_size = leaf_size
        self.tasks = 1
        self.cost = 2000.0 * self.count

    def __dealloc__(self):
        free(self.branches)
        free(self.boxes)

    @property
    def order(self):
        self.require_built()
        return np.asarray(self.labels)

    cdef int require_built(self) except -1:
        if self.exhausted:
            raise MemoryError
        return require(self.finished == 1 and not self.stopped(), "a tree that has been built")

    cdef inline const double* box(self, Py_ssize_t node) noexcept nogil:
        return self.boxes + 2 * self.dims * node

    cdef inline const double* point(self, Py_ssize_t i) noexcept nogil:
        return &self.points[i, 0]

    cdef bint reserve(self) noexcept nogil:
        cdef Py_ssize_t capacity = 2 * self.size + 256
        cdef void* grown = realloc(self.branches, capacity * sizeof(Branch))
        if grown != NULL:
            self.branches = <Branch*>grown
            grown = realloc(self.boxes, capacity * 2 * self.dims * sizeof(double))
        if grown == NULL:
            self.exhausted = True
            self.stop()
            return False
        self.boxes = <double*>grown
        self.capacity = capacity
        return True

    cdef void grow(self, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t depth) noexcept nogil:
        if self.stopped() or (self.size == self.capacity and not self.reserve()):
            return
        cdef Py_ssize_t node = self.size, below = 0
        self.size = node + 1
        self.depth = max(self.depth, depth)
        self.branches[node] = Branch(start, stop, 0)
        bound(self.point(start), self.dims, stop - start, <double*>self.box(node))
        if stop - start > self.leaf_size and depth < 400:
            below = cut_box(&self.points[start, 0], &self.labels[start], self.dims, stop - start,
                            self.box(node))
        if below:
            self.grow(start, start + below, depth + 1)
            self.branches[node].right = self.size
            self.grow(start + below, stop, depth + 1)

    cdef void run(self, Py_ssize_t task, double* scratch) noexcept nogil:
        self.grow(0, self.count, 0)

    cdef Py_ssize_t[:, ::1] pieces(self):
        """Ranges of points that lie together, none longer than a leaf is meant to be."""
        self.require_built()
        pieces = [
            (start, min(start + self.leaf_size, self.branches[node].stop))
            for node in range(self.size) if not self.branches[node].right
            for start in range(self.branches[node].start, self.branches[node].stop, self.leaf_size)
        ]
        return np.array(pieces, np.intp)


@cython.final
cdef class MaxMinOrder(Job):
    """Picks `count` of a tree's points, each as far as can be from those before it.

    `order` gives their positions in the tree, starting near the middle.
    """

    cdef Tree tree
    cdef double[::1] distances, farthest  # squared; of each point, and the most in each node
    cdef readonly Py_ssize_t[::1] order

    def __cinit__(self, Tree tree not None, Py_ssize_t count):
        tree.require_built()
        require(0 < count <= tree.count, "no more picks than points")
        self.tree = tree
        self.order = np.empty(count, np.intp)
        self.distances = np.full(tree.count, np.inf)
        self.farthest = np.full(tree.size, np.inf)
        self.tasks = 1
        self.cost = 3e4 * count + 3e3 * tree.count
        self.scratch_size = tree.dims

    cdef void approach(self, Py_ssize_t node, Py_ssize_t pick) noexcept nogil:
        cdef Branch branch = self.tree.branches[node]
        cdef const double* point = self.tree.point(pick)
        cdef Py_ssize_t i, dims = self.tree.dims
        cdef double most = -1
        if not branch.start <= pick < branch.stop and (
            squared_gap(self.tree.box(node), point, point, dims) >= self.farthest[node]
        ):
            return
        if branch.right:
            self.approach(node + 1, pick)
            self.approach(branch.right, pick)
            most = max(self.farthest[node + 1], self.farthest[branch.right])
        for i in range(branch.start, branch.start if branch.right else branch.stop):
            self.distances[i] = min(self.distances[i],
                                    squared_distance(point, self.tree.point(i), dims))
            most = max(most, self.distances[i])
        self.farthest[node] = most

    cdef Py_ssize_t next_pick(self) noexcept nogil:
        """The first point that is farthest, to within round-off."""
        cdef double enough = self.farthest[0] * (1 - 1e-7)
        cdef Py_ssize_t node = 0
        while self.tree.branches[node].right:
            node = node + 1 if self.farthest[node + 1] >= enough else self.tree.branches[node].right
        cdef Py_ssize_t pick = self.tree.branches[node].start
        while self.distances[pick] < enough:
            pick += 1
        return pick

    cdef void run(self, Py_ssize_t task, double* middle) noexcept nogil:
        cdef Py_ssize_t i, pick = 0, dims = self.tree.dims
        cdef const double* box = self.tree.box(0)
        cdef double distance, least = INFINITY
        for i in range(dims):
            middle[i] = box[i] + CUT * (box[dims + i] - box[i])
        for i in range(self.tree.count):
            distance = squared_distance(middle, self.tree.point(i), dims)
            if distance < least * (1 - 1e-7):
                least = distance
                pick = i
        for i in range(self.order.shape[0]):
            if self.stopped():
                return
            if i > 0:
                pick = self.next_pick()
            self.order[i] = pick
            self.distances[pick] = -1
            self.approach(0, pick)
