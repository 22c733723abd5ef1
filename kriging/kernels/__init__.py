"""Covariance functions, as frozen values."""

from .base import Kernel, Product, Sum
from .coregion import Coregion
from .families import (
    Constant,
    Cubic,
    Exponential,
    Gaussian,
    HoleEffect,
    Matern,
    Nugget,
    Power,
    Shared,
    Spherical,
    Stable,
)
from .inner_products import MLP, Basis, Custom, Linear, RadialBasis
from .length_scales import RBF, Periodic, RationalQuadratic
from .text import kernel_of, parse_kernel

__all__ = [
    "MLP",
    "RBF",
    "Basis",
    "Constant",
    "Coregion",
    "Cubic",
    "Custom",
    "Exponential",
    "Gaussian",
    "HoleEffect",
    "Kernel",
    "Linear",
    "Matern",
    "Nugget",
    "Periodic",
    "Power",
    "Product",
    "RadialBasis",
    "RationalQuadratic",
    "Shared",
    "Spherical",
    "Stable",
    "Sum",
    "kernel_of",
    "parse_kernel",
]
