# Which samples are near a tile, judged in the metric of each structure.
#
# Uses: covariance/covariance, covariance/chart, tiles/basis.

cpdef enum Reach:
    # A zone gives its reach for tile radii of 2^((k + SMALLEST_SIZE) / 2) ranges, k < SIZES.
    SIZES = 40
    SMALLEST_SIZE = -26

cdef enum Status:
    NEGLIGIBLE  # no covariance to speak of
    FAR  # smooth over the tile
    NEAR

cdef double WIDEST_ARC = 0.4  # radians from a tile's centre; wider ones are too curved to judge

cdef struct Zone:
    double metric[MAX_AXES][MAX_AXES]  # to ranges
    double reach[SIZES]  # in tile radii; negative if even a sample inside is smooth
    double cutoff  # negligible beyond this
    double edge  # a kink at this distance, or infinity
    double tolerance

cdef struct Outline:
    # A tile in a zone's metric: the parallelepiped centre + sum of t_i axes[i], |t_i| <= 1,
    # from which the tile strays by no more than `margin`.
    double axes[3][MAX_AXES]
    double radius, margin, reach


cdef inline double norm(const double* vector) noexcept nogil:
    return sqrt(dot(vector, vector))


cdef inline double dot(const double* a, const double* b) noexcept nogil:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3]


cdef inline void to_ranges(const Zone* zone, const double* step, double* out) noexcept nogil:
    cdef int r
    for r in range(MAX_AXES):
        out[r] = dot(zone.metric[r], step)


@cython.final
cdef class Zones:
    """The zones of `kriging.solvers.zones`, the one that shapes the tiles first."""

    cdef Zone* zones
    cdef Py_ssize_t count
    cdef Chart chart
    cdef Points samples

    def __cinit__(self, zones, Chart chart not None, Points samples not None):
        require(len(zones) > 0 and samples.dims == chart.outputs, "zones that fit the chart")
        self.chart = chart
        self.samples = samples
        self.zones = <Zone*>calloc(len(zones), sizeof(Zone))
        if self.zones == NULL:
            raise MemoryError
        for given in zones:
            metric = np.zeros((MAX_AXES, MAX_AXES))
            metric[:len(given.metric), :len(given.metric)] = given.metric
            self.zones[self.count].metric = metric.tolist()
            self.zones[self.count].reach = given.reach.tolist()
            self.zones[self.count].cutoff = given.cutoff
            self.zones[self.count].edge = given.edge
            self.zones[self.count].tolerance = given.tolerance
            self.count += 1

    def __dealloc__(self):
        free(self.zones)

    cdef void offset(self, const Box* box, const double* t, double* out) noexcept nogil:
        """The position at scaled coordinates t, less the tile's centre's."""
        cdef double u[3]
        cdef double centre[MAX_ROWS]
        cdef Py_ssize_t axis
        for axis in range(self.chart.inputs):
            u[axis] = box.centre[axis] + t[axis] * box.half[axis]
        clear(out, MAX_AXES)
        self.chart.place(u, out, 1)
        self.chart.place(box.centre, centre, 1)
        for axis in range(self.chart.outputs):
            out[axis] -= centre[axis]

    cdef void outline(self, const Zone* zone, const Box* box, Outline* out) noexcept nogil:
        cdef double t[3]
        cdef double step[MAX_ROWS]
        cdef double point[MAX_AXES]
        cdef Py_ssize_t axis, k, r, side, dims = self.chart.inputs
        memset(out, 0, sizeof(Outline))
        for axis in range(dims):
            for side in range(-1, 2, 2):
                clear(t, 3)
                t[axis] = side
                self.offset(box, t, step)
                to_ranges(zone, step, point)
                for r in range(MAX_AXES):
                    out.axes[axis][r] += 0.5 * side * point[r]
        for k in range(27 if dims == 3 else 9 if dims == 2 else 3):
            t[0] = k % 3 - 1
            t[1] = k // 3 % 3 - 1
            t[2] = k // 9 - 1
            if not self.chart.curved and (t[0] != 1 or t[1] == 0 or t[2] == 0):
                continue
            self.offset(box, t, step)
            to_ranges(zone, step, point)
            out.radius = max(out.radius, norm(point))
            for axis in range(dims):
                for r in range(MAX_AXES):
                    point[r] -= t[axis] * out.axes[axis][r]
            out.margin = max(out.margin, 1.2 * norm(point))
        out.margin += zone.tolerance + 1e-9 * out.radius
        cdef double size = ceil(2 * log2(out.radius + DBL_MIN)) - <int>SMALLEST_SIZE
        out.reach = zone.reach[<Py_ssize_t>min(max(size, 0.0), <int>SIZES - 1.0)]
        out.reach = out.reach * out.radius if out.reach >= 0 else -INFINITY

    cdef bint too_wide(self, const Box* box, Py_ssize_t axis) noexcept nogil:
        return self.chart.curved and axis < 2 and box.half[axis] > WIDEST_ARC

    cdef void classify(
        self, const Box* box, const Py_ssize_t* samples, Py_ssize_t count, char* status,
    ) noexcept nogil:
        cdef double centre[MAX_ROWS]
        cdef double step[MAX_ROWS]
        cdef double apart[MAX_AXES]
        cdef double distance, support, least, most
        cdef Py_ssize_t axis, i, z
        cdef const Zone* zone
        cdef Outline shape
        # Among few samples, keeping more of them near costs less than a higher degree.
        cdef double generosity = max(1.3 * (200.0 / (count + 3)) ** 0.15, 1.0)
        if self.too_wide(box, 0) or self.too_wide(box, 1):
            memset(status, NEAR, count)
            return
        memset(status, NEGLIGIBLE, count)
        clear(step, MAX_AXES)
        self.chart.place(box.centre, centre, 1)
        for z in range(self.count):
            zone = &self.zones[z]
            self.outline(zone, box, &shape)
            shape.reach *= generosity
            for i in range(count):
                if status[i] == NEAR:
                    continue
                for axis in range(self.samples.dims):
                    step[axis] = (
                        self.samples.data[axis * self.samples.stride + samples[i]] - centre[axis]
                    )
                to_ranges(zone, step, apart)
                distance = norm(apart)
                support = 0
                for axis in range(self.chart.inputs):
                    support += fabs(dot(apart, shape.axes[axis]))
                # The tile lies within `support / distance` of its centre, towards the sample.
                least = distance - support / (distance + DBL_MIN) - shape.margin
                if least > zone.cutoff:
                    continue
                most = distance * distance + 2 * support + (shape.radius + shape.margin) ** 2
                if least <= shape.reach or sqrt(most) + shape.margin > zone.edge:
                    status[i] = NEAR
                else:
                    status[i] = FAR
