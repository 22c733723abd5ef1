# Derivatives of a kernel with respect to its parameters, on the same batches of pairs.

cpdef enum Aspect:
    LOG_SILL
    LOG_RANGE
    LOG_SHAPE
    METRIC  # along a given change of metric' metric

cdef struct Direction:
    Py_ssize_t structure
    Aspect aspect
    const double* change


@cython.final
cdef class Derivatives:
    """Directions (structure, aspect, change), ordered by structure, in which a kernel varies."""

    cdef Covariance covariance
    cdef Direction* directions
    cdef readonly Py_ssize_t count
    cdef tuple given

    def __cinit__(self, Covariance covariance not None, directions):
        cdef const Structure* structure
        cdef Direction* direction
        self.covariance, self.given = covariance, tuple(directions)
        self.directions = <Direction*>calloc(len(self.given) + 1, sizeof(Direction))
        if self.directions == NULL:
            raise MemoryError
        for index, aspect, change in self.given:
            require(0 <= index < covariance.count, "a structure that the kernel has")
            structure, direction = &covariance.structures[index], &self.directions[self.count]
            direction.structure, direction.aspect = index, aspect
            direction.change = address(change, structure.dims, structure.dims)
            require(aspect != METRIC or direction.change != NULL, "a change of metric")
            if aspect == LOG_SHAPE and structure.family == TABULATED:
                require(structure.shape_table != NULL, "a table of derivatives")
            self.count += 1

    def __dealloc__(self):
        free(self.directions)

    cdef void evaluate(self, const Pairs* pairs, double* out, Py_ssize_t ld) noexcept nogil:
        """For each direction, a row of `out` with the derivatives of at most BATCH pairs."""
        cdef vec[BATCH_VECTORS] distances, values, slopes
        cdef Py_ssize_t d, i, k, start, end, current = -1, count = count_pairs(pairs)
        cdef const Direction* direction
        cdef const Structure* structure
        cdef Pairs local
        cdef double* row
        for d in range(self.count):
            direction, row = &self.directions[d], out + d * ld
            structure = &self.covariance.structures[direction.structure]
            start = direction.structure
            while start > 0 and self.covariance.structures[start].multiplies:
                start -= 1
            end = self.covariance.term_end(start)
            if self.covariance.vanishes(start, end, pairs):
                clear(row, count)
                continue
            if direction.structure != current:
                current = direction.structure
                separate(structure, pairs, <double*>distances)
                correlate(structure, <double*>distances, count, <double*>values, <double*>slopes)

            if direction.aspect == LOG_SILL:
                copy(row, <double*>values, count)
            elif direction.aspect == LOG_RANGE:
                for i in range(count // LANES):
                    store(row + i * LANES, -2.0 * slopes[i])
            elif direction.aspect == LOG_SHAPE:
                differentiate_shape(structure, <double*>distances, <double*>slopes, count, row)
            else:
                local = select_rows(pairs, structure)
                separate_as(
                    pairs.lanewise, structure.dims, &local, direction.change, direction.change, row
                )
                for i in range(count // LANES):
                    store(row + i * LANES,
                          slopes[i] * load(row + i * LANES) / vmax(distances[i], splat(DBL_MIN)))
            for k in range(start, end):
                if k != current:
                    self.covariance.scale_by(k, pairs, row)
