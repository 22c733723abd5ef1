# Chebyshev polynomials on a tile, a box in the inputs of a chart.
#
# Uses: only base/.

cdef enum:
    MAX_ORDER = 24  # nodes on an axis
    MAX_TERMS = 560

cdef struct Box:
    double centre[3]
    double half[3]


cdef inline double scaled(const Box* box, Py_ssize_t axis, double u) noexcept nogil:
    return (u - box.centre[axis]) / box.half[axis] if box.half[axis] > 0 else 0


cdef inline void chebyshev(
    double* values, Py_ssize_t ld, Py_ssize_t width, Py_ssize_t order,
) noexcept nogil:
    """Fills rows 0 to order - 1 with T_k(t), given t in row 1."""
    cdef Py_ssize_t i, k
    cdef vec twice, before, current
    for i from 0 <= i < width by LANES:
        before = splat(1)
        current = load(values + ld + i)
        twice = current + current
        store(values + i, before)
        for k in range(2, order):
            before, current = current, twice * current - before
            store(values + k * ld + i, current)


cdef void shift_matrix(
    const Box* outer, const Box* inner, Py_ssize_t axis, Py_ssize_t order, double* out,
) noexcept nogil:
    """Row k, of MAX_ORDER entries, writes the outer box's T_k in the inner box's polynomials."""
    cdef double slope = inner.half[axis] / outer.half[axis] if outer.half[axis] > 0 else 0
    cdef double offset = scaled(outer, axis, inner.centre[axis])
    cdef Py_ssize_t j, k
    cdef double* row
    cdef const double* last
    clear(out, MAX_ORDER * max(order, 2))
    out[0] = 1
    out[MAX_ORDER] = offset
    out[MAX_ORDER + 1] = slope
    for k in range(2, order):
        row = out + k * MAX_ORDER
        last = out + (k - 1) * MAX_ORDER
        for j in range(k):  # 2 t T_j = T_(j + 1) + T_|j - 1|
            row[j] += 2 * offset * last[j] - last[j - MAX_ORDER]
            row[j + 1] += slope * last[j]
            row[j - 1 if j else 1] += slope * last[j]


@cython.final
cdef class Basis:
    """Products of Chebyshev polynomials, listed by total degree.

    A full tensor of order p is stored with the first axis fastest.
    """

    cdef readonly Py_ssize_t dims, highest_order
    cdef int exponents[MAX_TERMS][3]
    cdef Py_ssize_t below[MAX_ORDER + 1]  # the number of terms of lower degree
    cdef double nodes[MAX_ORDER + 1][MAX_ORDER]
    cdef double transforms[MAX_ORDER + 1][MAX_ORDER * MAX_ORDER]  # node values to coefficients

    def __cinit__(self, Py_ssize_t dims):
        cdef Py_ssize_t degree, i, j, k, order, count = 0
        require(1 <= dims <= 3, "one to three axes")
        self.dims = dims
        self.highest_order = 14 if dims == 3 else MAX_ORDER
        for degree in range(self.highest_order):
            for k in range(degree + 1 if dims > 2 else 1):
                for j in range(degree - k + 1 if dims > 1 else 1):
                    self.exponents[count][:] = [degree - j - k, j, k]
                    count += 1
            self.below[degree + 1] = count
        for order in range(1, self.highest_order + 1):
            for i in range(order):
                self.nodes[order][i] = cos(M_PI * (i + 0.5) / order)
                for k in range(order):
                    self.transforms[order][k * MAX_ORDER + i] = (
                        cos(M_PI * (k * (2 * i + 1) % (4 * order)) / (2 * order))
                        * (2.0 if k else 1.0) / order
                    )

    cdef inline Py_ssize_t tensor_size(self, Py_ssize_t order) noexcept nogil:
        return order * (order if self.dims > 1 else 1) * (order if self.dims > 2 else 1)

    cdef inline Py_ssize_t tensor_index(self, Py_ssize_t term, Py_ssize_t order) noexcept nogil:
        cdef const int* e = self.exponents[term]
        return e[0] + order * (e[1] + order * e[2])

    cdef const double* transform(
        self, const double* matrices, Py_ssize_t next_matrix, Py_ssize_t row, Py_ssize_t step,
        Py_ssize_t before, Py_ssize_t after, const double* tensor, Py_ssize_t width,
        double* scratch,
    ) noexcept nogil:
        """Takes a tensor of rows of `width` numbers from one order to another, axis by axis."""
        cdef Py_ssize_t size = self.tensor_size(max(before, after)) * width
        cdef Py_ssize_t axis, o, inner = width, outer = self.tensor_size(before)
        cdef double* out
        for axis in range(self.dims):
            out = scratch + size * (axis % 2)
            outer = outer // before
            for o in range(outer):
                product(after, inner, before, matrices + axis * next_matrix, row, step,
                        tensor + o * before * inner, inner, out + o * after * inner, inner, 0)
            tensor = out
            inner = inner * after
        return tensor

    cdef inline const double* coefficients(
        self, const double* values, Py_ssize_t order, Py_ssize_t kept, Py_ssize_t width,
        double* scratch,
    ) noexcept nogil:
        return self.transform(
            self.transforms[order], 0, MAX_ORDER, 1, order, kept, values, width, scratch
        )

    cdef void evaluate(
        self, const double* axes, Py_ssize_t terms, double* out,
    ) noexcept nogil:
        """The first terms at one strip, from each axis's MAX_ORDER rows of polynomials."""
        cdef Py_ssize_t t, i, axis
        cdef vec value
        for t in range(terms):
            for i from 0 <= i < STRIP by LANES:
                value = load(axes + self.exponents[t][0] * STRIP + i)
                for axis in range(1, self.dims):
                    value *= load(axes + (axis * MAX_ORDER + self.exponents[t][axis]) * STRIP + i)
                store(out + t * STRIP + i, value)
