# The whole core. Each .pyx file beside this one compiles it for one instruction set.

cimport cython
from libc.float cimport DBL_MAX, DBL_MIN
from libc.math cimport cos, ldexp, sin, sqrt
from libc.stdint cimport int64_t
from libc.stdlib cimport calloc, free
from libc.string cimport memcpy, memset
from scipy.linalg.cython_blas cimport dgemm, dsyrk

import numpy as np

include "simd.pxi"
include "jobs.pxi"
include "blas.pxi"

include "families.pxi"
include "covariance.pxi"
include "derivatives.pxi"
include "assembly.pxi"
include "chart.pxi"

include "triangle.pxi"
include "cholesky.pxi"
include "inverse.pxi"
include "gradient.pxi"

include "estimates.pxi"
include "dense.pxi"
