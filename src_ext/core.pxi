# The whole core. Each .pyx file beside this one compiles it for one instruction set.
#
# It is one translation unit, so that the compiler can inline across the parts. Any part may use
# those in base/. Otherwise a part uses only parts above it here, and lists them in its header.

cimport cython
from libc.float cimport DBL_MAX, DBL_MIN
from libc.math cimport INFINITY, M_PI, NAN, ceil, cos, fabs, isnan, ldexp, log, log2, sin, sqrt
from libc.stdint cimport int64_t, uint64_t
from libc.stdlib cimport calloc, free, malloc, qsort, realloc
from libc.string cimport memcmp, memcpy, memset
from scipy.linalg.cython_blas cimport dgemm, dsyrk
from scipy.linalg.cython_lapack cimport dgeqrt

import numpy as np

include "base/simd.pxi"
include "base/elementary.pxi"
include "base/jobs.pxi"
include "base/blas.pxi"

include "covariance/families.pxi"
include "covariance/pairs.pxi"
include "covariance/features.pxi"
include "covariance/covariance.pxi"
include "covariance/derivatives.pxi"
include "covariance/assembly.pxi"
include "covariance/supports.pxi"
include "covariance/chart.pxi"

include "linalg/triangle.pxi"
include "linalg/cholesky.pxi"
include "linalg/inverse.pxi"
include "linalg/lanes.pxi"
include "linalg/stabilise.pxi"

include "exact/estimates.pxi"
include "exact/dense.pxi"

include "tiles/basis.pxi"
include "tiles/zones.pxi"
include "tiles/plan.pxi"
include "tiles/fold.pxi"
include "tiles/error.pxi"
include "tiles/leaf.pxi"
include "tiles/job.pxi"

include "neighbors/tree.pxi"
include "neighbors/search.pxi"
include "neighbors/lists.pxi"

include "local/window_trend.pxi"
include "local/windows.pxi"
include "local/terms.pxi"
include "local/draws.pxi"
include "local/patches.pxi"
include "local/averages.pxi"

include "statistics/gradient.pxi"
include "statistics/vecchia.pxi"
include "statistics/lags.pxi"
include "statistics/moments.pxi"
include "statistics/local_factor.pxi"
