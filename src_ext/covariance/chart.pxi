# Smooth maps from a target's own coordinates to the positions that kernels see.
#
# Uses: only base/.

cdef enum:
    MAX_AXES = 4  # of a position on a chart: east, north, height, up
    MAX_ROWS = 6  # with a tag and a variable after those

cdef struct Line:
    # The position is base + first * along[0] + second * along[1], with `along` from `Chart`.
    double base[MAX_ROWS]
    double first[MAX_ROWS]
    double second[MAX_ROWS]


@cython.final
cdef class Chart:
    """position = matrix g(u) + offset.

    g is the identity or, given an ellipsoid (semi-major axis, squared eccentricity), takes
    (longitude, latitude, ...) in radians to (X, Y, Z, ...) about the Earth's centre.
    """

    cdef const double[:, ::1] matrix
    cdef const double[::1] offset
    cdef double radius, eccentricity
    cdef readonly bint curved
    cdef readonly Py_ssize_t inputs, outputs

    def __cinit__(self, const double[:, ::1] matrix not None, const double[::1] offset not None,
                  ellipsoid=None):
        self.matrix = matrix
        self.offset = offset
        self.curved = ellipsoid is not None
        self.inputs = matrix.shape[1] - self.curved
        self.outputs = matrix.shape[0]
        require(1 + self.curved <= self.inputs <= 3, "a chart of one to three axes")
        require(self.outputs == offset.shape[0] <= MAX_ROWS, "an offset for each output")
        if self.curved:
            self.radius, self.eccentricity = ellipsoid

    cdef inline void along(self, double u, double* out, Py_ssize_t step) noexcept nogil:
        out[0] = cos(u) if self.curved else u
        out[step] = sin(u) if self.curved else 0

    cdef void line(self, const double* u, Line* out) noexcept nogil:
        """The curve through u on which only the first input varies."""
        cdef double sine, normal, circle, height
        cdef Py_ssize_t r, c
        for r in range(self.outputs):
            out.base[r] = self.offset[r]
            out.first[r] = self.matrix[r, 0]
            out.second[r] = 0
            for c in range(1 + self.curved, self.inputs):
                out.base[r] += self.matrix[r, c + self.curved] * u[c]
        if self.curved:
            sine = sin(u[1])
            normal = self.radius / sqrt(1 - self.eccentricity * sine * sine)
            circle = normal * cos(u[1])
            height = normal * (1 - self.eccentricity) * sine
            for r in range(self.outputs):
                out.base[r] += self.matrix[r, 2] * height
                out.first[r] = self.matrix[r, 0] * circle
                out.second[r] = self.matrix[r, 1] * circle

    cdef inline void trace(
        self, const Line* line, const double* along, Py_ssize_t step, Py_ssize_t count,
        double* out, Py_ssize_t stride,
    ) noexcept nogil:
        cdef Py_ssize_t r, i
        cdef double base, first, second
        for r in range(self.outputs):
            base = line.base[r]
            first = line.first[r]
            second = line.second[r]
            for i in range(count):
                out[r * stride + i] = base + first * along[i] + second * along[step + i]

    cdef void place(self, const double* u, double* out, Py_ssize_t stride) noexcept nogil:
        cdef Line line
        cdef double along[2]
        self.along(u[0], along, 1)
        self.line(u, &line)
        self.trace(&line, along, 1, 1, out, stride)


@cython.final
cdef class Placement(Job):
    """Fills `out` (outputs, m) with the positions of `inputs` (inputs, m)."""

    cdef Chart chart
    cdef const double[:, :] inputs
    cdef double[:, ::1] out

    def __cinit__(self, Chart chart not None, const double[:, :] inputs not None,
                  double[:, ::1] out not None):
        require(inputs.shape[0] == chart.inputs and out.shape[0] == chart.outputs
                and inputs.shape[1] == out.shape[1], "arrays that fit the chart")
        self.chart = chart
        self.inputs = inputs
        self.out = out
        self.tasks = ceil_div(out.shape[1], 4096)
        self.cost = 1000.0 * out.shape[1]

    cdef void run(self, Py_ssize_t task, double* scratch) noexcept nogil:
        cdef double u[3]
        cdef Py_ssize_t i, axis
        for i in range(task * 4096, min(task * 4096 + 4096, self.out.shape[1])):
            for axis in range(self.chart.inputs):
                u[axis] = self.inputs[axis, i]
            self.chart.place(u, &self.out[0, i], self.out.shape[1])
