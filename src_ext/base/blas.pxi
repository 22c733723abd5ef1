# Matrix products: BLAS for large operands, and a block of registers for the small,
# triangular and fused ones, where BLAS would spend its time on packing.
#
# Uses: only base/.

cdef enum:
    STRIP = 3 * LANES  # a block of registers is 4 rows of STRIP numbers
    PAD = 12 + 12 * (LANES // 8)  # the least common multiple of 4 and STRIP


cdef inline void gemm(
    const char* flags, int m, int n, int k, double alpha, const double* a, int lda,
    const double* b, int ldb, double beta, double* c, int ldc,
) noexcept nogil:
    """C = alpha op(A) op(B) + beta C, column-major; flags such as "NT" give the two ops."""
    dgemm(
        <char*>flags, <char*>flags + 1, &m, &n, &k,
        &alpha, <double*>a, &lda, <double*>b, &ldb, &beta, c, &ldc,
    )


cdef inline void subtract_square(int n, int k, double* a, double* c, int ld) noexcept nogil:
    """C -= A A' on the lower triangle."""
    cdef double minus = -1, one = 1
    dsyrk("L", "N", &n, &k, &minus, a, &ld, &one, c, &ld)


cdef inline void clear_block(vec* block) noexcept nogil:
    cdef int i
    for i in range(12):
        block[i] = splat(0)


cdef inline void multiply(
    vec* block, Py_ssize_t depth, const double* a, Py_ssize_t a_row, Py_ssize_t a_step,
    const double* b, Py_ssize_t b_step,
) noexcept nogil:
    """block[r, :] += sum over k of a[r a_row + k a_step] b[k b_step : k b_step + STRIP]."""
    cdef vec b0, b1, b2, factor
    cdef int r
    for _ in range(depth):
        b0 = load(b)
        b1 = load(b + LANES)
        b2 = load(b + 2 * LANES)
        for r in range(4):
            factor = splat(a[r * a_row])
            block[3 * r] += factor * b0
            block[3 * r + 1] += factor * b1
            block[3 * r + 2] += factor * b2
        a += a_step
        b += b_step


cdef void product(
    Py_ssize_t rows, Py_ssize_t columns, Py_ssize_t depth,
    const double* a, Py_ssize_t a_row, Py_ssize_t a_step,
    const double* b, Py_ssize_t ldb, double* c, Py_ssize_t ldc, double sign,
) noexcept nogil:
    """C += sign A B or, with a sign of 0, C = A B. B and C are row-major, and are read and
    written in whole strips of columns.
    """
    cdef vec block[12]
    cdef Py_ssize_t i, j, r, v, done
    cdef double* out
    for j from 0 <= j < columns by STRIP:
        done = 0
        while done < rows:
            # The last block overlaps the one before, so that nothing outside A is read. Fewer
            # than four rows go one at a time.
            clear_block(block)
            if rows >= 4:
                i = min(done, rows - 4)
                multiply(block, depth, a + i * a_row, a_row, a_step, b + j, ldb)
            else:
                i = done - 3
                multiply(block, depth, a + done * a_row, 0, a_step, b + j, ldb)
            for r in range(4):
                if i + r >= done:
                    out = c + (i + r) * ldc + j
                    for v in range(3):
                        if sign != 0:
                            block[3 * r + v] = load(out + v * LANES) + sign * block[3 * r + v]
                        store(out + v * LANES, block[3 * r + v])
            done = i + 4


cdef inline void clear(double* values, Py_ssize_t count) noexcept nogil:
    memset(values, 0, count * sizeof(double))


cdef inline void copy(double* target, const double* source, Py_ssize_t count) noexcept nogil:
    memcpy(target, source, count * sizeof(double))


cdef void transpose(
    double* target, Py_ssize_t ldt, const double* source, Py_ssize_t lds,
    Py_ssize_t rows, Py_ssize_t columns,
) noexcept nogil:
    """target[i ldt + j] = source[j lds + i]. The source streams in eight rows at a time."""
    cdef Py_ssize_t band, i, j
    for band in range(0, columns - 7, 8):
        for i in range(rows):
            for j in range(8):
                target[i * ldt + band + j] = source[(band + j) * lds + i]
    for j in range(columns - columns % 8, columns):
        for i in range(rows):
            target[i * ldt + j] = source[j * lds + i]
