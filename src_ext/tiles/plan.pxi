# The tree of tiles over the targets. Each tile is split, evaluated, or left to the dense
# solver, whichever costs least. Costs are in multiply-adds at the speed of a matrix product.
#
# Uses: tiles/basis, tiles/zones.

cdef enum Fate:
    SPLIT_UP
    LEAF
    DENSE

cdef enum:
    DEEPEST = 48
    MOST_NEAR = 2400  # samples in a leaf
    WIDEST_LEAF = 960  # columns of a lattice

cdef struct Spot:
    double u[3]
    Py_ssize_t index

cdef struct Range:
    Py_ssize_t start[2]  # columns and rows of a lattice; or spots, and one row
    Py_ssize_t stop[2]

cdef struct Node:
    Box box
    Range cells
    Fate fate
    Py_ssize_t count  # of targets
    Py_ssize_t size  # of its subtree, which follows it in the list
    double cost

cdef struct Load:
    # What a tile hands to its children.
    double near, terms, height


cdef inline bint worth_compressing(double near, double terms, double height) noexcept nogil:
    return near <= 3.5 * terms and height > 1.3 * (near + terms)


@cython.final
cdef class Plan:
    """Tiles for a lattice (`inputs` is [x, y]), or for scattered targets (it is (dims, m)).

    It looks for no plan that costs more than `budget`, and spends little of that on looking.
    """

    cdef Zones zones
    cdef Basis basis
    cdef const double[::1] x, y
    cdef const unsigned char[:, ::1] inside
    cdef bint lattice, masked, factored, exhausted
    cdef Spot* spots
    cdef Node* nodes
    cdef Py_ssize_t used, capacity, largest_leaf, most_near, targets
    cdef Py_ssize_t degree, order  # expected; each tile settles on its own
    cdef double pair_cost, functionals
    cdef double patience  # what planning may still cost
    cdef readonly double cost

    def __cinit__(self, Zones zones not None, Basis basis not None, inputs, inside, *,
                  bint factored, Py_ssize_t degree, Py_ssize_t order, double pair_cost,
                  Py_ssize_t functionals, double budget):
        cdef Py_ssize_t i, axis, n = zones.samples.count
        cdef const double[:, :] scattered
        cdef Range everything = Range([0, 0], [0, 1])
        require(len(inputs) == basis.dims == zones.chart.inputs, "inputs that fit the chart")
        require(2 < degree < order <= basis.highest_order, "a degree below the order")
        self.zones = zones
        self.basis = basis
        self.factored = factored
        self.degree = degree
        self.order = order
        self.pair_cost = pair_cost
        self.functionals = functionals
        self.patience = budget / 12
        self.lattice = isinstance(inputs, list)
        self.masked = inside is not None
        if self.lattice:
            self.x, self.y = inputs
            everything.stop[:] = [self.x.shape[0], self.y.shape[0]]
            if self.masked:
                require(inside.shape == (len(self.y), len(self.x)), "a mask for the lattice")
                self.inside = np.ascontiguousarray(inside, dtype=bool).view(np.uint8)
        else:
            require(not self.masked, "a lattice for a mask")
            scattered = inputs
            everything.stop[0] = scattered.shape[1]
            self.spots = <Spot*>calloc(scattered.shape[1] + 1, sizeof(Spot))
            if self.spots == NULL:
                raise MemoryError
            with nogil:
                for i in range(scattered.shape[1]):
                    self.spots[i].index = i
                    for axis in range(basis.dims):
                        self.spots[i].u[axis] = scattered[axis, i]

        self.targets = everything.stop[0] * everything.stop[1]
        self.largest_leaf = min(max(self.targets // 16, 2048), 65536)
        cdef Py_ssize_t[::1] lists = np.empty(n * (DEEPEST + 2), np.intp)
        cdef char[::1] status = np.empty(n, np.byte)
        with nogil:
            for i in range(n):
                lists[i] = i
            self.cost = self.grow(everything, Load(n, 0, n), &lists[0], &status[0], 0, budget)
        if self.exhausted:
            raise MemoryError

    def __dealloc__(self):
        free(self.spots)
        free(self.nodes)

    cdef void measure(self, Node* node) noexcept nogil:
        """Counts a tile's targets, and shrinks it to hold just them."""
        cdef double low[3]
        cdef double high[3]
        cdef Range* cells = &node.cells
        cdef Py_ssize_t axis, i
        node.count = (cells.stop[0] - cells.start[0]) * (cells.stop[1] - cells.start[1])
        if self.masked:
            self.shrink_to_mask(node)
        if node.count == 0:
            return
        if self.lattice:
            low[:] = [self.x[cells.start[0]], self.y[cells.start[1]], 0]
            high[:] = [self.x[cells.stop[0] - 1], self.y[cells.stop[1] - 1], 0]
        else:
            low[:] = [INFINITY, INFINITY, INFINITY]
            high[:] = [-INFINITY, -INFINITY, -INFINITY]
            for i in range(cells.start[0], cells.stop[0]):
                for axis in range(3):
                    low[axis] = min(low[axis], self.spots[i].u[axis])
                    high[axis] = max(high[axis], self.spots[i].u[axis])
        for axis in range(3):
            node.box.centre[axis] = 0.5 * (low[axis] + high[axis])
            node.box.half[axis] = 0.5 * fabs(high[axis] - low[axis])

    cdef void shrink_to_mask(self, Node* node) noexcept nogil:
        cdef Range whole = node.cells
        cdef Range* cells = &node.cells
        cdef const unsigned char* row
        cdef Py_ssize_t i, j
        cdef unsigned count
        cells.start = whole.stop
        cells.stop = whole.start
        node.count = 0
        for i in range(whole.start[1], whole.stop[1]):
            row = &self.inside[i, 0]
            count = 0
            for j in range(whole.start[0], whole.stop[0]):
                count += row[j]
            if count == 0:
                continue
            node.count += count
            cells.start[1] = min(cells.start[1], i)
            cells.stop[1] = i + 1
            j = whole.start[0]
            while j < cells.start[0] and not row[j]:
                j += 1
            cells.start[0] = j
            j = whole.stop[0]
            while j > cells.stop[0] and not row[j - 1]:
                j -= 1
            cells.stop[0] = j

    cdef Py_ssize_t axes_to_split(self, const Node* node, Py_ssize_t* axes) noexcept nogil:
        """Those that are nearly as long as the longest, in the leading zone's metric."""
        cdef Outline shape
        cdef double longest = 0
        cdef Py_ssize_t axis, count = 0
        cdef bint wide = self.zones.too_wide(&node.box, 0) or self.zones.too_wide(&node.box, 1)
        self.zones.outline(&self.zones.zones[0], &node.box, &shape)
        for axis in range(self.basis.dims):
            longest = max(longest, norm(shape.axes[axis]))
        for axis in range(self.basis.dims):
            if (
                self.zones.too_wide(&node.box, axis) if wide
                else norm(shape.axes[axis]) > 0.65 * longest
                or (self.lattice and axis == 0 and width_of(node) > WIDEST_LEAF)
            ):
                axes[count] = axis
                count += 1
        return count

    cdef void bisect(
        self, const Node* node, Py_ssize_t axis, Range* low, Range* high,
    ) noexcept nogil:
        cdef Py_ssize_t i, middle, along = axis if self.lattice else 0
        cdef Py_ssize_t length = low.stop[along] - low.start[along]
        cdef double centre = node.box.centre[axis]
        cdef Spot spot
        middle = low.start[along]
        if not self.lattice:
            for i in range(low.start[0], low.stop[0]):
                spot = self.spots[i]
                self.spots[i] = self.spots[middle]
                self.spots[middle] = spot
                middle += self.spots[middle].u[axis] < centre
        elif axis == 0 and length > STRIP:
            middle += (length + STRIP) // (2 * STRIP) * STRIP  # whole strips waste no lanes
        else:
            middle += length // 2
        high[0] = low[0]
        low.stop[along] = high.start[along] = middle

    cdef double fold_cost(self, Load parent, Load tile, double far) noexcept nogil:
        cdef double q = round_up(<Py_ssize_t>tile.terms, STRIP), near = tile.near
        cdef double cost = 5e4 + 200 * parent.near
        if q == 0:
            return cost
        cost += far * self.basis.tensor_size(self.order) * (self.pair_cost + 2 * self.degree)
        cost += 1e5 + near * 12 * self.pair_cost
        if self.factored:
            return cost + parent.height * ((far + parent.terms + 24) * (q + 12) + 24 * near)
        cost += (near + far / 2) * far * (q + 12) + (near + q) * q * 12
        return cost + 2 * (near + 2 * far + 2 * parent.terms) * q * q

    cdef double leaf_cost(self, const Node* node, Load tile) noexcept nogil:
        cdef double near = tile.near, size = near + tile.terms, lanes = node.count + STRIP / 2.0
        cdef double each = near * (self.pair_cost + 4) + 150, setup = 0
        if self.lattice:
            lanes = <double>node.count * round_up(width_of(node), STRIP) / width_of(node)
        if self.lattice and not self.factored:
            each += (0.55 * near + self.degree + 3) * near + 8 * self.degree
            setup = (node.cells.stop[1] - node.cells.start[1]) * (near + 16) * self.degree ** 2
            return lanes * each + setup + 20 * near * size + 30 * tile.terms * tile.terms
        each += 0.55 * size * (size + 8) + 300
        each += self.functionals * self.basis.tensor_size(self.order) * (tile.terms > 0)
        if self.factored:
            setup = 2 * tile.height * size * size
        return lanes * each + setup + 20 * size * size

    cdef double grow(
        self, Range cells, Load parent, Py_ssize_t* samples, char* status, int depth, double budget,
    ) noexcept nogil:
        """Appends the cheapest subtree that it finds, looking no further past the budget."""
        cdef Node node
        cdef Node* grown
        node.cells = cells
        node.fate = DENSE
        node.size = 1
        self.measure(&node)
        if node.count == 0:
            return 0
        if self.used == self.capacity:
            grown = <Node*>realloc(self.nodes, (2 * self.used + 256) * sizeof(Node))
            if grown == NULL:
                self.exhausted = True
                return INFINITY
            self.nodes = grown
            self.capacity = 2 * self.used + 256
        cdef Py_ssize_t i, k, at = self.used, near = 0, far = 0, count = <Py_ssize_t>parent.near
        cdef double n = self.zones.samples.count
        self.used += 1
        self.patience -= 2e4 + 200 * count * self.zones.count
        self.patience -= 0 if self.lattice else 100 * node.count
        node.cost = node.count * n * (n / 2 + self.pair_cost)

        cdef Py_ssize_t* kept = samples + count
        self.zones.classify(&node.box, samples, count, status)
        for i in range(count):
            kept[near] = samples[i]
            near += status[i] == NEAR
            far += status[i] == FAR
        cdef Load tile = Load(near, self.basis.below[self.degree + 1], parent.height)
        if far == 0 and parent.terms == 0:
            tile.terms = 0

        cdef Py_ssize_t axes[3]
        cdef Py_ssize_t splits = self.axes_to_split(&node, axes) if depth < DEEPEST else 0
        cdef double cost = self.fold_cost(parent, tile, far)
        cdef double as_leaf = cost + self.leaf_cost(&node, tile)
        cdef bint fits = near <= MOST_NEAR and not (self.lattice and width_of(&node) > WIDEST_LEAF)
        if fits and (node.count <= self.largest_leaf or not splits) and as_leaf < node.cost:
            node.fate = LEAF
            node.cost = as_leaf

        if self.factored and worth_compressing(near, tile.terms, tile.height):
            cost += 2 * tile.height * (near + tile.terms) ** 2
            tile.height = near + tile.terms
        # The least that the children could cost: nothing left near, and half of it to fold.
        cdef Load bare = Load(0, tile.terms, tile.height)
        cdef double least = (1 << splits) * self.fold_cost(tile, bare, min(near / 2.0, tile.terms))
        budget = min(budget, node.cost)
        cdef Range parts[8]
        if splits and self.patience > 0 and cost + least + self.leaf_cost(&node, bare) < budget:
            parts[0] = node.cells
            for k in range(splits):
                for i in range(1 << k):
                    self.bisect(&node, axes[k], &parts[i], &parts[i + (1 << k)])
            for i in range(1 << splits):
                if cost < budget:
                    cost += self.grow(parts[i], tile, kept, status, depth + 1, budget - cost)
            if cost < budget:
                node.fate = SPLIT_UP
                node.cost = cost
                node.size = self.used - at
        if node.fate == LEAF:
            self.most_near = max(self.most_near, near)
        self.nodes[at] = node
        self.used = at + node.size
        return node.cost

    cdef cells_of(self, const Node* node):
        """The numbers of a tile's targets, in the flattened table."""
        cdef Range cells = node.cells
        cdef Py_ssize_t[::1] out = np.empty(node.count, np.intp)
        cdef Py_ssize_t i, j, count = 0
        for i in range(cells.start[1], cells.stop[1]):
            for j in range(cells.start[0], cells.stop[0]):
                if not self.masked or self.inside[i, j]:
                    out[count] = i * self.x.shape[0] + j if self.lattice else self.spots[j].index
                    count += 1
        return out.base


cdef inline Py_ssize_t width_of(const Node* node) noexcept nogil:
    return node.cells.stop[0] - node.cells.start[0]
