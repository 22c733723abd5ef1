# From a normal distribution in transformed units to moments and quantiles in the data's.
#
# Uses: only base/.

cdef enum:
    CELLS_IN_A_TASK = 2048

cdef double TAIL = 7  # standard deviations; what lies beyond is under 1e-11


cdef inline vec density(vec x) noexcept nogil:
    return 0.3989422804014327 * vexp(-0.5 * x * x)


@cython.final
cdef class Curve:
    """A rising function z(y). Piece i ends at knot i, and is straight, with `slopes[i]`.

    With `bend` = (power, unit, scale, shift), the piece between the first two knots is
    scale (1 + power y / unit)^(1 / power) - shift. `mills` is the polynomial in (x - 3) / (x + 3)
    for the normal tail over its density, and `rule` has Gauss-Legendre's nodes and weights.
    """

    cdef const double[::1] ys, zs, slopes, mills
    cdef const double[:, ::1] rule
    cdef double power, unit, scale, shift
    cdef bint bent, lognormal

    def __cinit__(self, const double[::1] ys not None, const double[::1] zs not None,
                  const double[::1] slopes not None, bend, const double[::1] mills not None,
                  const double[:, ::1] rule not None):
        self.ys = ys
        self.zs = zs
        self.slopes = slopes
        self.mills = mills
        self.rule = rule
        self.bent = bend is not None
        require(0 < ys.shape[0] == zs.shape[0] == slopes.shape[0] - 1 and rule.shape[0] == 2
                and (ys.shape[0] >= 2 or not self.bent), "a slope for each piece")
        if self.bent:
            self.power, self.unit, self.scale, self.shift = bend
            self.lognormal = self.power == self.shift == 0 and min(-ys[0], ys[1]) >= 1e100

    cdef inline vec bend(self, vec y) noexcept nogil:
        y = y * (1 / self.unit)
        if self.power > 0:
            y = vlog(vmax(1.0 + self.power * y, splat(DBL_MIN))) * (1 / self.power)
        return self.scale * vexp(vmin(y, splat(300))) - self.shift

    @cython.boundscheck(False)
    cdef inline vec line(self, Py_ssize_t piece, vec y) noexcept nogil:
        cdef Py_ssize_t knot = max(piece - 1, 0)
        return self.zs[knot] + self.slopes[piece] * (y - self.ys[knot])

    @cython.boundscheck(False)
    cdef inline vec at(self, vec y) noexcept nogil:
        cdef vec z = self.line(0, y), piece
        cdef Py_ssize_t knot
        for knot in range(self.ys.shape[0]):
            piece = self.line(knot + 1, y)
            if self.bent and knot == 0:
                piece = vmax(self.bend(y), splat(self.zs[0]))
            z = if_less(splat(self.ys[knot]), y, piece, z)
        return z

    @cython.boundscheck(False)
    cdef inline vec below(self, vec x, vec height) noexcept nogil:
        """The normal distribution function, given the density."""
        cdef vec size = vmax(x, -x), t = (size - 3.0) / (size + 3.0), tail = splat(0)
        cdef Py_ssize_t k
        for k in range(self.mills.shape[0] - 1, -1, -1):
            tail = tail * t + self.mills[k]
        return if_less(x, splat(0), tail * height, 1.0 - tail * height)

    cdef inline void integrate(
        self, vec mean, vec deviation, vec centre, vec low, vec high, vec* sums,
    ) noexcept nogil:
        """Adds the bent piece, which runs from `low` to `high` in standard deviations."""
        # The square's mass lies above the mean, as far as the curve's steepness takes it.
        cdef vec x, gap, weight, base = vmax(self.unit + self.power * mean, splat(DBL_MIN))
        cdef vec drift = vmin(2.0 * deviation / base, splat(sqrt(2 / max(self.power, 1e-3))))
        cdef Py_ssize_t k
        low = vmax(low, splat(-TAIL))
        cdef vec half = 0.5 * vmax(vmin(high, TAIL + drift) - low, splat(0))
        for k in range(self.rule.shape[1]):
            x = low + half * (1 + self.rule[0, k])
            gap = self.bend(mean + deviation * x) - centre
            weight = half * self.rule[1, k] * density(x)
            sums[0] += weight * gap
            sums[1] += weight * gap * gap

    cdef inline void moments(self, vec mean, vec deviation, vec centre, vec* out) noexcept nogil:
        cdef vec growth
        if self.lognormal:
            growth = vexp(vmin(deviation * deviation, splat(50)))
            out[0] = centre * vsqrt(growth)
            out[1] = centre * centre * growth * (growth - 1.0)
            return
        # Sums of z - z(mean) and of its square, which keep their digits as the variance vanishes.
        cdef vec sums[2]
        cdef vec a, b, share, x, height, mass, last = splat(-40)
        cdef vec last_height = splat(0), last_mass = splat(0)
        cdef vec inverse = splat(1) / vmax(deviation, splat(1e-150))
        cdef Py_ssize_t piece
        sums[0] = sums[1] = splat(0)
        for piece in range(self.slopes.shape[0]):
            x = splat(40)
            height = splat(0)
            mass = splat(1)
            if piece < self.ys.shape[0]:
                x = vmax(vmin((self.ys[piece] - mean) * inverse, x), -x)
                height = density(x)
                mass = self.below(x, height)
            if self.bent and piece == 1:
                self.integrate(mean, deviation, centre, last, x, sums)
            else:
                a = self.line(piece, mean) - centre
                b = self.slopes[piece] * deviation
                share = mass - last_mass
                sums[0] += a * share + b * (last_height - height)
                sums[1] += (a * a + b * b) * share + b * (
                    2.0 * a * (last_height - height) + b * (last * last_height - x * height)
                )
            last = x
            last_height = height
            last_mass = mass
        out[0] = centre + sums[0]
        out[1] = vmax(sums[1] - sums[0] * sums[0], splat(0))
        if self.slopes[0] == 0:
            out[0] = vmax(out[0], splat(self.zs[0]))


@cython.final
cdef class BackTransform(Job):
    """The first rows of `table` hold means and variances, and get those of the curve's values.
    Each further row gets the quantile at one of the standard normal `scores`.
    """

    cdef Curve curve
    cdef const double[::1] scores
    cdef double[:, ::1] table

    def __cinit__(self, Curve curve not None, const double[::1] scores not None,
                  double[:, ::1] table not None):
        require(table.shape[0] == 2 + scores.shape[0], "a row for each result")
        self.curve = curve
        self.scores = scores
        self.table = table
        self.tasks = ceil_div(table.shape[1], CELLS_IN_A_TASK)
        self.cost = table.shape[1] * (30.0 + curve.ys.shape[0]) * (30 + scores.shape[0])

    cdef inline void put(
        self, Py_ssize_t row, Py_ssize_t first, Py_ssize_t count, vec value,
    ) noexcept nogil:
        cdef double lanes[LANES]
        if count == LANES:
            store(&self.table[row, first], value)
        else:
            store(lanes, value)
            copy(&self.table[row, first], lanes, count)

    cdef void run(self, Py_ssize_t task, double* scratch) noexcept nogil:
        cdef Py_ssize_t i, k, count, start = task * CELLS_IN_A_TASK
        cdef Py_ssize_t stop = min(start + CELLS_IN_A_TASK, self.table.shape[1])
        cdef double given[2][LANES]
        cdef vec moments[2]
        cdef vec mean, deviation, gaps
        for i from start <= i < stop by LANES:
            count = min(<Py_ssize_t>LANES, stop - i)
            for k in range(LANES):
                given[0][k] = self.table[0, i + min(k, count - 1)]
                given[1][k] = self.table[1, i + min(k, count - 1)]
            mean = load(given[0])
            deviation = vsqrt(load(given[1]))
            gaps = 0.0 * mean * deviation  # NaN where the target has no result
            moments[0] = self.curve.at(mean)
            moments[1] = splat(0)
            if vsum(if_less(splat(0), deviation, splat(1), splat(0))) > 0:
                self.curve.moments(mean, deviation, moments[0], moments)
            for k in range(2):
                self.put(k, i, count, moments[k] + gaps)
            for k in range(self.scores.shape[0]):
                self.put(2 + k, i, count, self.curve.at(mean + self.scores[k] * deviation) + gaps)
