# The neighbours of many targets. The tree is searched once for a cluster of them; the
# candidates are thinned as the cluster is halved, and each target counts its way to the
# distance that holds just enough of them.
#
# Uses: neighbors/tree, neighbors/search.

cdef enum:
    SMALLEST_CLUSTER = 12
    MOST_HALVINGS = 12

cdef struct Candidates:
    double* rows  # coordinates, ranks and indices; NULL until the tree has been searched
    Py_ssize_t count, stride
    double reach  # squared; a guess at the last neighbour's distance

cdef struct Windows:
    # For the targets of one task: their neighbours, in ascending order.
    int* indices
    Py_ssize_t* counts


cdef inline Py_ssize_t count_within(
    const double* distances, Py_ssize_t count, double reach,
) noexcept nogil:
    cdef vec a = splat(0), b = splat(0), limit = splat(reach)
    cdef Py_ssize_t i
    for i from 0 <= i < count by 2 * LANES:
        a += if_less(load(distances + i), limit, splat(1), splat(0))
        b += if_less(load(distances + i + LANES), limit, splat(1), splat(0))
    return <Py_ssize_t>vsum(a + b)


cdef int compare_ints(const void* a, const void* b) noexcept nogil:
    return (<const int*>a)[0] - (<const int*>b)[0]


cdef class Neighbourhoods(Job):
    """A task finds the neighbours of one leaf of `targets`, and hands them to `use`. With
    `chosen`, lists like those of `NeighbourLists` side by side, it takes them from there.
    """

    cdef Search search
    cdef Tree samples, targets
    cdef const double[::1] limits  # on the ranks of each target's neighbours
    cdef const int[:, ::1] chosen
    cdef Py_ssize_t[:, ::1] pieces
    cdef Py_ssize_t most, stride, capacity
    cdef bint limited, listed

    cdef int prepare(self, Search search, Tree targets, limits, Py_ssize_t scratch_size) except -1:
        require(targets.dims == search.tree.dims, "targets in the samples' dimension")
        require(limits is None or len(limits) == targets.count, "a limit for each target")
        require(not search.folded or targets.count == search.target_folds.shape[0], "their folds")
        self.search = search
        self.samples = search.tree
        self.targets = targets
        self.limits = limits
        self.limited = limits is not None
        self.pieces = targets.pieces()
        self.most = search.most
        self.stride = search.most + 1
        self.capacity = round_up(1000 + 12 * self.most, 16)
        self.tasks = self.pieces.shape[0]
        cdef Py_ssize_t dims = targets.dims, rows = (dims + 2) * (MOST_HALVINGS + 2) + 4
        self.scratch_size = targets.leaf_size * (self.stride // 2 + dims + 4) + 64 + max(
            scratch_size, rows * (self.capacity + 32) + 3 * dims + 4 * self.most + 256
        )
        return 0

    cdef int take_lists(self, chosen) except -1:
        self.chosen = chosen
        self.listed = chosen is not None
        return require(not self.listed or (
            chosen.shape == (self.targets.count, self.most) and chosen.max() < self.samples.count
        ), "a list for each target")

    cdef void use(
        self, const Windows* windows, const Py_ssize_t* labels, Py_ssize_t count, double* scratch,
    ) noexcept nogil:
        pass

    cdef bint collect(
        self, Py_ssize_t node, const double* point, double reach, double limit, Candidates* out,
    ) noexcept nogil:
        """False if there are too many."""
        cdef Branch branch = self.samples.branches[node]
        cdef Py_ssize_t i, axis, dims = self.samples.dims
        if (self.search.lowest_ranks[node] >= limit
                or squared_gap(self.samples.box(node), point, point, dims) > reach):
            return True
        if branch.right:
            return (self.collect(node + 1, point, reach, limit, out)
                    and self.collect(branch.right, point, reach, limit, out))
        if out.count + branch.stop - branch.start > self.capacity:
            return False
        for i in range(branch.start, branch.stop):
            for axis in range(dims):
                out.rows[axis * out.stride + out.count] = self.samples.points[i, axis]
            out.rows[dims * out.stride + out.count] = self.search.ranks[i]
            out.rows[(dims + 1) * out.stride + out.count] = i
            out.count += (
                (squared_distance(point, self.samples.point(i), dims) <= reach)
                & (self.search.ranks[i] < limit)
            )
        return True

    cdef inline void pad(self, Candidates* candidates) noexcept nogil:
        cdef Py_ssize_t axis, i
        for axis in range(self.samples.dims + 1):
            for i in range(2 * LANES):
                candidates.rows[axis * candidates.stride + candidates.count + i] = INFINITY

    cdef inline void measure(
        self, const Candidates* candidates, const double* point, double limit, double* out,
    ) noexcept nogil:
        """Squared distances; infinite for candidates that the limit rules out."""
        cdef Py_ssize_t axis, i, dims = self.samples.dims, stride = candidates.stride
        cdef const double* rows = candidates.rows
        cdef vec step, total
        for i from 0 <= i < round_up(candidates.count, 2 * LANES) by LANES:
            step = load(rows + i) - point[0]
            total = step * step
            for axis in range(1, dims):
                step = load(rows + axis * stride + i) - point[axis]
                total += step * step
            store(out + i, if_less(load(rows + dims * stride + i), splat(limit), total,
                                   splat(INFINITY)))

    cdef double enough(
        self, const double* distances, Py_ssize_t count, double guess, Py_ssize_t spare,
    ) noexcept nogil:
        """A squared distance that holds `most` candidates and not many more, within the radius."""
        cdef double low = 0, high = min(self.search.radius * self.search.radius, DBL_MAX), share
        cdef Py_ssize_t attempt, i, within, below = 0, above = -1
        for attempt in range(40):
            guess = min(guess, high)
            within = count_within(distances, count, guess)
            if within >= self.most:
                high = guess
                above = within
            elif guess == high:
                break
            else:
                low = guess
                below = within
            if above >= 0 and above - self.most <= spare + attempt // 2:
                break
            if above < 0:
                share = (self.most + 0.5 * spare + 0.7) / (within + 0.1)
                guess = guess * min(share, 4.0) if attempt < 6 and guess > 0 else high
            elif high == DBL_MAX:
                high = 0
                for i in range(count):
                    high = max(high, distances[i] if distances[i] < INFINITY else 0)
                guess = high = high * 1.001 + DBL_MIN
            else:
                share = (self.most + 0.5 * spare + 0.3 - below) / (above - below + 0.5)
                guess = low + (high - low) * (share if attempt < 4 else 0.5)
        return high

    cdef Py_ssize_t choose(
        self, Candidates* candidates, const double* point, double limit, int* out, double* scratch,
    ) noexcept nogil:
        """One target's neighbours. Returns their number, or -1 to leave them to the tree."""
        cdef double* distances = scratch
        cdef int* kept = <int*>(scratch + self.capacity + 32)
        cdef const double* indices = candidates.rows + (self.samples.dims + 1) * candidates.stride
        cdef Py_ssize_t i, last, count = 0
        cdef double distance, top
        self.measure(candidates, point, limit, distances)
        cdef double reach = self.enough(distances, candidates.count, candidates.reach, 0)
        if reach < DBL_MAX:
            candidates.reach = reach
            reach = min(reach + self.search.slack(reach), self.search.radius * self.search.radius)
        for i in range(candidates.count):
            distance = distances[i]
            kept[count] = <int>indices[i]
            distances[count] = distance
            count += distance <= reach
        if count > self.most + 32:
            return -1
        if count <= self.most:
            memcpy(out, kept, count * sizeof(int))
            return count
        cdef Py_ssize_t excess = count - self.most
        cdef vec tops
        store(distances + count, splat(-1))
        for _ in range(excess):
            tops = splat(-1)
            for i from 0 <= i < count by LANES:
                tops = vmax(tops, load(distances + i))
            top = vlargest(tops)
            last = -1
            top = max(top - self.search.slack(top), 0.0)
            for i in range(count):
                if distances[i] >= top and (
                    last < 0 or self.search.ranks[kept[i]] > self.search.ranks[kept[last]]
                ):
                    last = i
            distances[last] = -1
        last = 0
        for i in range(count):
            out[last] = kept[i]
            last += distances[i] >= 0
        return last

    cdef Py_ssize_t ask_tree(
        self, const double* point, double limit, Py_ssize_t label, int* out, double* scratch,
    ) noexcept nogil:
        cdef Neighbour* nearest = <Neighbour*>scratch
        cdef double reach
        cdef Py_ssize_t fold = self.search.target_folds[label] if self.search.folded else NO_FOLD
        cdef Py_ssize_t i, count = self.search.nearest(point, limit, fold, nearest, &reach)
        for i in range(count):
            out[i] = nearest[i].index
        qsort(out, count, sizeof(int), compare_ints)
        return count

    cdef void thin(
        self, const Candidates* wide, const double* centre, double radius, double low, double high,
        Candidates* out, double* distances,
    ) noexcept nogil:
        """Keeps those that can be a neighbour of some point within `radius` of the centre."""
        cdef Py_ssize_t i, row, count = 0
        cdef int* kept = <int*>(distances + self.capacity + 32)
        self.measure(wide, centre, low, distances)
        out.reach = self.enough(distances, wide.count, wide.reach, 2 + self.most // 8)
        cdef double reach = self.widened(out.reach, radius)
        if low < high:
            self.measure(wide, centre, high, distances)
        for i in range(wide.count):
            kept[count] = i
            count += distances[i] <= reach
        for row in range(self.samples.dims + 2):
            for i in range(count):
                out.rows[row * out.stride + i] = wide.rows[row * wide.stride + kept[i]]
        out.count = count

    cdef inline double widened(self, double reach, double radius) noexcept nogil:
        reach = min(sqrt(reach) + 2 * radius, self.search.radius + radius)
        return min((reach + 3 * self.search.tolerance) ** 2 * (1 + 1e-12), DBL_MAX)

    cdef void find(
        self, double* points, Py_ssize_t* labels, Py_ssize_t start, Py_ssize_t stop,
        Candidates candidates, int halvings, Windows* windows, double* scratch,
    ) noexcept nogil:
        cdef Py_ssize_t i, dims = self.samples.dims, count = stop - start, below = 0
        cdef double low = INFINITY, high = INFINITY, radius, reach
        cdef double* box = scratch + (dims + 2) * (self.capacity + 32)  # above any new candidates
        cdef double* centre = box + 2 * dims
        cdef double* rest = centre + dims
        cdef Candidates fewer = Candidates(scratch, 0, self.capacity + 32, 0)
        cdef bint divisible = count > 1 and self.search.sectors == 1 and not self.search.folded
        if divisible:
            bound(points + start * dims, dims, count, box)
            for i in range(dims):
                centre[i] = 0.5 * (box[i] + box[dims + i])
            radius = 0.5 * sqrt(squared_distance(box, box + dims, dims))
            if self.limited:
                high = 0
                for i in range(start, stop):
                    low = min(low, self.limits[labels[i]])
                    high = max(high, self.limits[labels[i]])

            if candidates.rows != NULL:
                fewer.stride = round_up(candidates.count, 8) + 2 * LANES + 8
                self.thin(&candidates, centre, radius, low, high, &fewer, rest)
            elif not self.worth_collecting(centre, radius, low, high, &fewer, rest):
                fewer.rows = NULL
            if fewer.rows != NULL:
                self.pad(&fewer)
                candidates = fewer
                scratch = scratch + (dims + 2) * fewer.stride
                halvings = halvings + 1
            if candidates.rows == NULL or (count > SMALLEST_CLUSTER and halvings < MOST_HALVINGS
                                           and candidates.count > self.most + 8):
                below = cut_box(points + start * dims, labels + start, dims, count, box)
        if below:
            self.find(points, labels, start, start + below, candidates, halvings, windows, scratch)
            self.find(points, labels, start + below, stop, candidates, halvings, windows, scratch)
            return
        for i in range(start, stop):
            reach = self.limits[labels[i]] if self.limited else INFINITY
            count = -1
            if candidates.rows != NULL:
                count = self.choose(&candidates, points + i * dims, reach,
                                    windows.indices + i * self.stride, scratch)
            if count < 0:
                count = self.ask_tree(points + i * dims, reach, labels[i],
                                      windows.indices + i * self.stride, scratch)
            windows.counts[i] = count

    cdef bint worth_collecting(
        self, const double* centre, double radius, double low, double high, Candidates* out,
        double* scratch,
    ) noexcept nogil:
        self.search.nearest(centre, low, NO_FOLD, <Neighbour*>scratch, &out.reach)
        return radius * radius <= 4 * out.reach and self.collect(
            0, centre, self.widened(out.reach, radius), high, out
        )

    cdef void run(self, Py_ssize_t task, double* scratch) noexcept nogil:
        cdef Py_ssize_t i, k, start = self.pieces[task, 0], count = self.pieces[task, 1] - start
        cdef double* points = take(&scratch, count * self.targets.dims)
        cdef Py_ssize_t* labels = <Py_ssize_t*>take(&scratch, count)
        cdef Windows windows
        windows.counts = <Py_ssize_t*>take(&scratch, count)
        windows.indices = <int*>take(&scratch, count * self.stride // 2 + 1)
        copy(points, self.targets.point(start), count * self.targets.dims)
        memcpy(labels, &self.targets.labels[start], count * sizeof(Py_ssize_t))
        for i in range(count if self.listed else 0):
            windows.counts[i] = 0
            for k in range(self.most):
                windows.indices[i * self.stride + windows.counts[i]] = self.chosen[labels[i], k]
                windows.counts[i] += self.chosen[labels[i], k] >= 0
        if not self.listed:
            self.find(points, labels, 0, count, Candidates(NULL, 0, 0, 0), 0, &windows, scratch)
        self.use(&windows, labels, count, scratch)


@cython.final
cdef class NeighbourLists(Neighbourhoods):
    """Row i of `lists` gets target i's neighbours, as positions in the tree, and then -1."""

    cdef readonly int[:, ::1] lists

    def __cinit__(self, Search search not None, Tree targets not None, limits):
        self.prepare(search, targets, limits, 0)
        self.lists = np.full((targets.count, search.most), -1, np.intc)
        self.cost = 1e3 * targets.count * search.most

    cdef void use(
        self, const Windows* windows, const Py_ssize_t* labels, Py_ssize_t count, double* scratch,
    ) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(count):
            memcpy(&self.lists[labels[i], 0], windows.indices + i * self.stride,
                   windows.counts[i] * sizeof(int))
