# The neighbours of one target, from the tree.
#
# Uses: neighbors/tree.

cpdef enum Limit:
    MOST_SECTORS = 16

cdef enum:
    NO_FOLD = -2
    MIXED_FOLDS = -1

cdef struct Neighbour:
    double distance  # squared
    Py_ssize_t index

cdef struct Query:
    const double* point
    double limit  # only samples of lower rank count
    Py_ssize_t fold  # whose samples do not count; NO_FOLD for none
    Neighbour* heaps  # one for each sector, the worst on top
    Py_ssize_t counts[<int>MOST_SECTORS]
    double bounds[<int>MOST_SECTORS]  # nothing farther can enter
    double bound


@cython.final
cdef class Search:
    """The `most` nearest of a tree's points within `radius`, with a quota for each sector.

    Distances that differ by less than `tolerance` are tied, and the lower rank wins. `folds` are
    those of the points and of the targets, which then have no neighbours in their own.
    """

    cdef Tree tree
    cdef const double[::1] ranks
    cdef double[::1] lowest_ranks  # in each node
    cdef const Py_ssize_t[::1] folds, target_folds
    cdef Py_ssize_t[::1] node_folds
    cdef bint folded
    cdef Py_ssize_t most, sectors, quota
    cdef double radius, tolerance
    cdef double edges[<int>MOST_SECTORS + 1][2]  # directions, clockwise from the second axis

    def __cinit__(self, Tree tree not None, const double[::1] ranks not None, Py_ssize_t most,
                  double radius, Py_ssize_t sectors, double tolerance, folds=None):
        cdef Py_ssize_t i, node
        cdef Branch branch
        tree.require_built()
        require(ranks.shape[0] == tree.count and most > 0, "a rank for each point")
        require(1 <= sectors <= <int>MOST_SECTORS and (sectors == 1 or tree.dims > 1), "sectors")
        self.tree = tree
        self.ranks = ranks
        self.most = most
        self.sectors = sectors
        self.quota = ceil_div(most, sectors)
        self.tolerance = tolerance
        self.radius = radius + tolerance
        for i in range(sectors + 1):  # turned a little, so that no grid line is an edge
            self.edges[i][0] = sin(2 * M_PI * (i % sectors) / sectors - 1.37e-6)
            self.edges[i][1] = cos(2 * M_PI * (i % sectors) / sectors - 1.37e-6)
        self.lowest_ranks = np.full(tree.size, np.inf)
        for node in range(tree.size - 1, -1, -1):
            branch = tree.branches[node]
            if branch.right:
                self.lowest_ranks[node] = min(self.lowest_ranks[node + 1],
                                              self.lowest_ranks[branch.right])
            for i in range(branch.start, branch.start if branch.right else branch.stop):
                self.lowest_ranks[node] = min(self.lowest_ranks[node], ranks[i])
        if folds is not None:
            self.take_folds(folds[0])
            self.target_folds = folds[1]

    cdef int take_folds(self, const Py_ssize_t[::1] folds) except -1:
        cdef Py_ssize_t i, node
        cdef Branch branch
        require(folds.shape[0] == self.tree.count and np.min(folds) >= 0, "a fold for each point")
        self.folds = folds
        self.folded = True
        self.node_folds = np.empty(self.tree.size, np.intp)
        for node in range(self.tree.size):
            branch = self.tree.branches[node]
            self.node_folds[node] = folds[branch.start]
            for i in range(branch.start, branch.stop):
                if folds[i] != folds[branch.start]:
                    self.node_folds[node] = MIXED_FOLDS
                    break
        return 0

    cdef inline double slack(self, double distance) noexcept nogil:
        """The tolerance, as a change in a squared distance."""
        return self.tolerance * (2 * sqrt(distance) + self.tolerance)

    cdef inline bint worse(self, Neighbour a, Neighbour b) noexcept nogil:
        cdef double gap = a.distance - b.distance
        if gap * gap > 2 * self.tolerance * self.tolerance * (a.distance + b.distance):
            return gap > 0
        return self.ranks[a.index] > self.ranks[b.index]

    cdef void offer(
        self, Neighbour* heap, Py_ssize_t* count, Py_ssize_t room, Neighbour new,
    ) noexcept nogil:
        cdef Py_ssize_t child, at = count[0]
        if at < room:
            count[0] += 1
            while at > 0 and self.worse(new, heap[(at - 1) // 2]):
                heap[at] = heap[(at - 1) // 2]
                at = (at - 1) // 2
        elif self.worse(heap[0], new):
            at = 0
            while 2 * at + 1 < room:
                child = 2 * at + 1
                child += child + 1 < room and self.worse(heap[child + 1], heap[child])
                if not self.worse(heap[child], new):
                    break
                heap[at] = heap[child]
                at = child
        else:
            return
        heap[at] = new

    cdef inline bint reaches(
        self, Py_ssize_t sector, const double* point, const double* low, const double* high,
    ) noexcept nogil:
        """False if a box, or a point, lies wholly on the wrong side of one of a sector's edges."""
        cdef const double* a = self.edges[sector]
        cdef const double* b = self.edges[sector + 1]
        cdef double x0 = low[0] - point[0], x1 = high[0] - point[0]
        cdef double y0 = low[1] - point[1], y1 = high[1] - point[1]
        return (
            max(a[1] * x0, a[1] * x1) - min(a[0] * y0, a[0] * y1) >= 0
            and min(b[1] * x0, b[1] * x1) - max(b[0] * y0, b[0] * y1) <= 0
        )

    cdef inline Py_ssize_t open_sector(
        self, const Query* query, double distance, const double* low, const double* high,
    ) noexcept nogil:
        """One that has room for something at this place, or -1."""
        cdef Py_ssize_t sector
        if not distance <= query.bound:
            return -1
        if self.sectors == 1 or distance <= self.tolerance * self.tolerance:
            return 0
        for sector in range(self.sectors):
            if distance <= query.bounds[sector] and self.reaches(sector, query.point, low, high):
                return sector
        return -1

    cdef void visit(self, Query* query, Py_ssize_t node, double gap) noexcept nogil:
        cdef Branch branch = self.tree.branches[node]
        cdef Py_ssize_t i, k, sector, dims = self.tree.dims
        cdef const double* box = self.tree.box(node)
        cdef double left, right, distance
        cdef Neighbour* heap
        if (self.lowest_ranks[node] >= query.limit
                or (self.folded and self.node_folds[node] == query.fold)
                or self.open_sector(query, gap, box, box + dims) < 0):
            return
        if branch.right:
            left = squared_gap(self.tree.box(node + 1), query.point, query.point, dims)
            right = squared_gap(self.tree.box(branch.right), query.point, query.point, dims)
            self.visit(query, node + 1 if left <= right else branch.right, min(left, right))
            self.visit(query, branch.right if left <= right else node + 1, max(left, right))
            return
        for i in range(branch.start, branch.stop):
            distance = squared_distance(query.point, self.tree.point(i), dims)
            sector = self.open_sector(query, distance, self.tree.point(i), self.tree.point(i))
            if sector < 0 or self.ranks[i] >= query.limit:
                continue
            if self.folded and self.folds[i] == query.fold:
                continue
            heap = query.heaps + sector * self.quota
            self.offer(heap, &query.counts[sector], self.quota, Neighbour(distance, i))
            if query.counts[sector] == self.quota:
                query.bounds[sector] = min(query.bounds[sector],
                                           heap.distance + self.slack(heap.distance))
                query.bound = query.bounds[0]
                for k in range(1, self.sectors):
                    query.bound = max(query.bound, query.bounds[k])

    cdef Py_ssize_t nearest(
        self, const double* point, double limit, Py_ssize_t fold, Neighbour* out, double* reach,
    ) noexcept nogil:
        """Fills `out`, which has room for 2 most + sectors, and the squared distance searched."""
        cdef Query query
        cdef Py_ssize_t i, sector, count = 0
        query.point = point
        query.limit = limit
        query.bound = self.radius * self.radius
        query.fold = fold
        query.heaps = out if self.sectors == 1 else out + self.most
        for sector in range(self.sectors):
            query.counts[sector] = 0
            query.bounds[sector] = query.bound
        self.visit(&query, 0, squared_gap(self.tree.box(0), point, point, self.tree.dims))
        reach[0] = query.bound
        if self.sectors == 1:
            return query.counts[0]
        for sector in range(self.sectors):
            for i in range(query.counts[sector]):
                self.offer(out, &count, self.most, query.heaps[sector * self.quota + i])
        return count
