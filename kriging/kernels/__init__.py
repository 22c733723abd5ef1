"""Covariance functions, as frozen values."""

# The two modules of stationary kernels list their own names, so that a new one needs no line here.
from .base import Kernel as Kernel
from .base import Product as Product
from .base import Sum as Sum
from .compact import *  # noqa: F403
from .coregion import Coregion as Coregion
from .effects import Constant as Constant
from .effects import Nugget as Nugget
from .effects import Shared as Shared
from .inner_products import MLP as MLP
from .inner_products import Basis as Basis
from .inner_products import Custom as Custom
from .inner_products import Linear as Linear
from .inner_products import RadialBasis as RadialBasis
from .length_scales import RBF as RBF
from .length_scales import Periodic as Periodic
from .length_scales import RationalQuadratic as RationalQuadratic
from .radial import RadialKernel as RadialKernel
from .shapes import ShapeParameter as ShapeParameter
from .stationary import *  # noqa: F403
from .text import kernel_of as kernel_of
from .text import parse_kernel as parse_kernel
