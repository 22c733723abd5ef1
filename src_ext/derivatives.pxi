# Derivatives of a kernel with respect to its parameters, on the same batches of pairs.

cpdef enum Aspect:
    LOG_SILL
    LOG_RANGE
    LOG_SHAPE
    METRIC  # along a given change of metric' metric, or of the variables' sills
    LOG_AXIS  # the range along one axis of a diagonal metric

cdef struct Direction:
    Py_ssize_t structure
    Aspect aspect
    const double* change
    Py_ssize_t axis


@cython.final
cdef class Derivatives:
    """Directions (structure, aspect, change or axis), by structure, in which a kernel varies."""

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
            if aspect == LOG_AXIS:
                direction.axis = change
                require(0 <= direction.axis < structure.dims, "an axis that the structure has")
            else:
                side = structure.shape if structure.family == COREGION else structure.dims
                direction.change = address(change, int(side), int(side))
            if structure.family == COREGION:
                require(aspect == METRIC, "a change of the sills")
            else:
                require(aspect < METRIC or structure.family < DOT, "a function of distance")
            require(aspect != METRIC or direction.change != NULL, "a change of metric")
            if aspect == LOG_SHAPE and structure.family == TABULATED:
                require(structure.shape_table != NULL, "a table of derivatives")
            self.count += 1

    def __dealloc__(self):
        free(self.directions)

    cdef bint is_local(self, Py_ssize_t d) noexcept nogil:
        """Whether a direction changes only a term with a nugget in it."""
        cdef Py_ssize_t k, start = self.covariance.term_start(self.directions[d].structure)
        for k in range(start, self.covariance.term_end(start)):
            if self.covariance.structures[k].family == NUGGET:
                return True
        return False

    cdef void evaluate(self, const Pairs* pairs, double* out, Py_ssize_t ld) noexcept nogil:
        """For each direction, a row of `out` with the derivatives of at most BATCH pairs."""
        cdef vec[BATCH_VECTORS] distances, values, slopes, others
        cdef Py_ssize_t d, i, k, start, end, current = -1, count = count_pairs(pairs)
        cdef const Direction* direction
        cdef const Structure* structure
        cdef Pairs local
        cdef double* row
        cdef double factor
        for d in range(self.count):
            direction, row = &self.directions[d], out + d * ld
            structure = &self.covariance.structures[direction.structure]
            start = self.covariance.term_start(direction.structure)
            end = self.covariance.term_end(start)
            if self.covariance.vanishes(start, end, pairs):
                clear(row, count)
                continue
            if direction.structure != current and end > start + 1:
                for i in range(count // LANES):
                    others[i] = splat(1)
                for k in range(start, end):
                    if k != direction.structure:
                        self.covariance.scale_by(k, pairs, <double*>others)
            if direction.structure != current and structure.family >= DOT:
                relate(structure, pairs, <double*>values, <double*>slopes, <double*>distances)
            elif direction.structure != current:
                separate(structure, pairs, <double*>distances)
                correlate(structure, <double*>distances, count, <double*>values, <double*>slopes)
            current = direction.structure

            if structure.family == COREGION:
                coregion(structure, direction.change, pairs, row)
            elif direction.aspect == LOG_SILL:
                copy(row, <double*>values, count)
            elif direction.aspect == LOG_RANGE:
                for i in range(count // LANES):
                    store(row + i * LANES, -2.0 * slopes[i])
            elif direction.aspect == LOG_SHAPE and structure.family >= DOT:
                copy(row, <double*>distances, count)
            elif direction.aspect == LOG_SHAPE:
                differentiate_shape(structure, <double*>distances, <double*>values,
                                    <double*>slopes, count, row)
            else:
                local = select_rows(pairs, structure)
                if direction.aspect == LOG_AXIS:
                    separate_along(&local, direction.axis, stretch_of(structure, direction.axis),
                                   False, row)
                else:
                    separate_as(pairs.lanewise, structure.dims, &local, direction.change,
                                direction.change, row)
                factor = -2 if direction.aspect == LOG_AXIS else 1
                for i in range(count // LANES):
                    store(row + i * LANES, factor * slopes[i] * load(row + i * LANES)
                          / vmax(distances[i], splat(DBL_MIN)))
            for i in range(count // LANES if end > start + 1 else 0):
                store(row + i * LANES, load(row + i * LANES) * others[i])
