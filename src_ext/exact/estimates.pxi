# The last step of every global solver: from sums over the samples to a mean and a variance.
#
# Uses: only base/.

cdef struct Field:
    const char* data
    Py_ssize_t row, column  # in bytes; zero where the field is broadcast


cdef inline double read_field(const Field* field, Py_ssize_t row, Py_ssize_t column) noexcept nogil:
    return (<const double*>(field.data + row * field.row + column * field.column))[0]


@cython.final
cdef class Estimates:
    """A table of targets: what is known of each, and where its results go.

    With k the target's covariances to the samples and f its drift, the values
    weights k + coupling f are the means and then the trend's errors e. The variance is
    prior - k' K^-1 k + e' e. With no `variance` array, only the means are computed.
    """

    cdef const double[:, ::1] weights
    cdef const double[:, ::1] coupling
    cdef double[:, :, :] mean
    cdef double[:, :] variance
    cdef Field* fields  # the drift's terms, then the prior variance
    cdef list arrays
    cdef Py_ssize_t functionals, terms, rows, columns
    cdef bint with_variance

    def __cinit__(self, const double[:, ::1] weights not None,
                  const double[:, ::1] coupling not None, drift, prior,
                  double[:, :, :] mean not None, double[:, :] variance):
        cdef const double[:, :] view
        self.weights = weights
        self.coupling = coupling
        self.mean = mean
        self.variance = variance
        self.functionals = weights.shape[0]
        self.terms = len(drift)
        self.rows = mean.shape[1]
        self.columns = mean.shape[2]
        self.with_variance = variance is not None
        require(coupling.shape[0] == self.functionals >= mean.shape[0] > 0
                and coupling.shape[1] == self.terms, "weights and a coupling that fit the drift")
        require(variance is None or (variance.shape[0], variance.shape[1])
                == (self.rows, self.columns), "a variance for each mean")
        self.fields = <Field*>calloc(self.terms + 1, sizeof(Field))
        if self.fields == NULL:
            raise MemoryError
        self.arrays = [np.broadcast_to(a, (self.rows, self.columns)) for a in (*drift, prior)]
        for k in range(self.terms + 1):
            view = self.arrays[k]
            self.fields[k] = Field(<const char*>&view[0, 0], view.strides[0], view.strides[1])

    def __dealloc__(self):
        free(self.fields)

    cdef inline void gather(
        self, Py_ssize_t k, Py_ssize_t row, const Py_ssize_t* columns, double* out,
    ) noexcept nogil:
        cdef const Field* field = &self.fields[k]
        cdef Py_ssize_t i
        if field.column == 0:
            for i from 0 <= i < STRIP by LANES:
                store(out + i, splat(read_field(field, row, 0)))
        else:
            for i in range(STRIP):
                out[i] = read_field(field, row, max(columns[i], 0))

    cdef void finish(
        self, Py_ssize_t row, const Py_ssize_t* columns, double* sums, Py_ssize_t ld,
        const double* explained,
    ) noexcept nogil:
        """Stores one strip from `sums` = weights k. A negative column is an empty lane."""
        cdef double field[STRIP]
        cdef Py_ssize_t c, k, i, step = self.mean.strides[2] // 8
        cdef double* out
        cdef double factor
        for k in range(self.terms):
            self.gather(k, row, columns, field)
            for c in range(self.functionals):
                factor = self.coupling[c, k]
                for i from 0 <= i < STRIP by LANES:
                    store(sums + c * ld + i, load(sums + c * ld + i) + factor * load(field + i))
        for c in range(self.mean.shape[0]):
            out = &self.mean[c, row, 0]
            for i in range(STRIP):
                if columns[i] >= 0:
                    out[columns[i] * step] = sums[c * ld + i]
        if not self.with_variance:
            return

        cdef vec total
        self.gather(self.terms, row, columns, field)
        for i from 0 <= i < STRIP by LANES:
            total = load(field + i) - load(explained + i)
            for c in range(self.mean.shape[0], self.functionals):
                total += load(sums + c * ld + i) * load(sums + c * ld + i)
            store(field + i, vmax(splat(0), total))  # in this order a NaN stays a NaN
        out = &self.variance[row, 0]
        step = self.variance.strides[1] // 8
        for i in range(STRIP):
            if columns[i] >= 0:
                out[columns[i] * step] = field[i]
