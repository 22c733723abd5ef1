# Derivatives of a kernel with respect to its parameters, on the same batches of pairs.
#
# Uses: covariance/families, covariance/pairs, covariance/features, covariance/covariance.

cpdef enum DerivativeKind:
    LOG_SILL
    LOG_RANGE
    LOG_SHAPE  # for a tabulated structure, along a given table of derivatives
    METRIC  # along a given change of metric' metric, or of the variables' sills
    LOG_AXIS  # the range along one axis of a diagonal metric

cdef struct Direction:
    Py_ssize_t structure
    DerivativeKind kind
    const double* change
    Py_ssize_t axis


@cython.final
cdef class Derivatives:
    """Directions (structure, kind, change or axis), by structure, in which a kernel varies."""

    cdef Covariance covariance
    cdef Direction* directions
    cdef readonly Py_ssize_t count
    cdef tuple given

    def __cinit__(self, Covariance covariance not None, directions):
        cdef const Structure* structure
        cdef Direction* direction
        self.covariance = covariance
        self.given = tuple(directions)
        self.directions = <Direction*>calloc(len(self.given) + 1, sizeof(Direction))
        if self.directions == NULL:
            raise MemoryError
        for index, kind, change in self.given:
            require(0 <= index < covariance.count, "a structure that the kernel has")
            structure = &covariance.structures[index]
            direction = &self.directions[self.count]
            direction.structure = index
            direction.kind = kind
            if kind == LOG_AXIS:
                direction.axis = change
                require(0 <= direction.axis < structure.dims, "an axis that the structure has")
            elif kind == LOG_SHAPE and structure.family == TABULATED:
                require(change is not None, "a table of derivatives")
                direction.change = address(change, PIECES, TERMS)
            else:
                side = structure.shape if structure.family == COREGION else structure.dims
                direction.change = address(change, int(side), int(side))
            if structure.family == COREGION:
                require(kind == METRIC, "a change of the sills")
            elif structure.reads_features:
                require(kind not in (METRIC, LOG_AXIS), "a function of distance")
            elif kind == LOG_SHAPE and structure.family != TABULATED:
                require(has_shape(structure.family), "a branch of `differentiate_shape`")
            require(kind != METRIC or direction.change != NULL, "a change of metric")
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
            direction = &self.directions[d]
            row = out + d * ld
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
            if direction.structure != current and structure.reads_features:
                relate(structure, pairs, <double*>values, <double*>slopes, <double*>distances)
            elif direction.structure != current:
                separate(structure, pairs, <double*>distances)
                correlate(structure, <double*>distances, count, <double*>values, <double*>slopes)
            current = direction.structure

            if structure.family == COREGION:
                coregion(structure, direction.change, pairs, row)
            elif direction.kind == LOG_SILL:
                copy(row, <double*>values, count)
            elif direction.kind == LOG_RANGE:
                for i in range(count // LANES):
                    store(row + i * LANES, -2.0 * slopes[i])
            elif direction.kind == LOG_SHAPE and structure.reads_features:
                copy(row, <double*>distances, count)
            elif direction.kind == LOG_SHAPE:
                differentiate_shape(structure, direction.change, <double*>distances,
                                    <double*>values, <double*>slopes, count, row)
            else:
                local = select_rows(pairs, structure)
                if direction.kind == LOG_AXIS:
                    separate_along(&local, direction.axis, stretch_of(structure, direction.axis),
                                   False, row)
                else:
                    separate_as(pairs.lanewise, structure.dims, &local, direction.change,
                                direction.change, row)
                factor = -2 if direction.kind == LOG_AXIS else 1
                for i in range(count // LANES):
                    store(row + i * LANES, factor * slopes[i] * load(row + i * LANES)
                          / vmax(distances[i], splat(DBL_MIN)))
            for i in range(count // LANES if end > start + 1 else 0):
                store(row + i * LANES, load(row + i * LANES) * others[i])
