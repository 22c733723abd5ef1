"""Kriging: from points to a georeferenced prediction and variance map."""

from . import core, linalg
from .errors import KrigingError, KrigingWarning
from .fitting import fit, krige
from .io.writing import write
from .kernels import Exponential, Gaussian, Kernel, Matern, Nugget, Power, Spherical, Stable
from .model import Model
from .neighborhoods import Neighborhood
from .validation import Validation
from .variography import Variogram, variogram

__version__ = "0.1.0"

__all__ = [
    "Exponential",
    "Gaussian",
    "Kernel",
    "KrigingError",
    "KrigingWarning",
    "Matern",
    "Model",
    "Neighborhood",
    "Nugget",
    "Power",
    "Spherical",
    "Stable",
    "Validation",
    "Variogram",
    "core",
    "fit",
    "krige",
    "linalg",
    "variogram",
    "write",
]
