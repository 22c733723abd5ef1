# Declarations for simd.h. Cython takes a vector for a double, so operators apply to it.
#
# Uses: no other part.

cdef extern from "base/simd.h" nogil:
    ctypedef double vec
    enum: LANES

    vec splat(double x)
    vec load(const double* source)
    void store(double* target, vec x)
    vec if_less(vec a, vec b, vec yes, vec no)
    vec vsqrt(vec x)
    vec vmin(vec a, vec b)
    vec vmax(vec a, vec b)
    double vsum(vec x)
    double vlargest(vec x)
    vec vexp(vec x)
    vec vlog(vec x)
    vec vbin(vec x, double lowest, int split, int64_t* rows)
    void vlookup(const double* table, const int64_t* rows, int width, vec* left, vec* right)

    unsigned flush_denormals()
    void restore_denormals(unsigned mode)
    Py_ssize_t atomic_add(Py_ssize_t* counter, Py_ssize_t amount)
    Py_ssize_t atomic_read(Py_ssize_t* counter)
    int sched_yield()
    bint RUNS_AVX2, RUNS_AVX512


def instruction_sets():
    """The variants of the core that this processor can run, slowest first."""
    supported = {"baseline": True, "avx2": RUNS_AVX2, "avx512": RUNS_AVX512}
    return [name for name in supported if supported[name]]
