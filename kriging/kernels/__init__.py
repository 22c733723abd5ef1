"""Covariance functions, as frozen values."""

from .base import Kernel, Sum
from .families import Exponential, Gaussian, Matern, Nugget, Power, Spherical, Stable
from .text import kernel_of, parse_kernel

__all__ = [
    "Exponential",
    "Gaussian",
    "Kernel",
    "Matern",
    "Nugget",
    "Power",
    "Spherical",
    "Stable",
    "Sum",
    "kernel_of",
    "parse_kernel",
]
