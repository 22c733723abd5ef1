# The whole core. Each .pyx file beside this one compiles it for one instruction set.

cimport cython
from libc.float cimport DBL_MAX, DBL_MIN
from libc.math cimport INFINITY, M_PI, NAN, ceil, cos, fabs, ldexp, log, log2, sin, sqrt
from libc.stdint cimport int64_t, uint64_t
from libc.stdlib cimport calloc, free, malloc, qsort, realloc
from libc.string cimport memcmp, memcpy, memset
from scipy.linalg.cython_blas cimport dgemm, dsyrk
from scipy.linalg.cython_lapack cimport dgeqrt

import numpy as np

include "simd.pxi"
include "elementary.pxi"
include "jobs.pxi"
include "blas.pxi"

include "families.pxi"
include "pairs.pxi"
include "features.pxi"
include "covariance.pxi"
include "derivatives.pxi"
include "assembly.pxi"
include "supports.pxi"
include "chart.pxi"

include "triangle.pxi"
include "cholesky.pxi"
include "inverse.pxi"
include "gradient.pxi"

include "estimates.pxi"
include "dense.pxi"

include "tile_basis.pxi"
include "tile_zones.pxi"
include "tile_plan.pxi"
include "tile_fold.pxi"
include "tile_error.pxi"
include "tile_leaf.pxi"
include "tile_job.pxi"

include "tree.pxi"
include "search.pxi"
include "neighbours.pxi"
include "lanes.pxi"
include "window_trend.pxi"
include "windows.pxi"
include "vecchia.pxi"
include "draws.pxi"
include "patches.pxi"
include "averages.pxi"

include "lags.pxi"
include "moments.pxi"
