"""Kriging: from points to a georeferenced prediction and variance map."""

from . import core, linalg
from .errors import KrigingError, KrigingWarning
from .fitting import fit
from .indicators import Indicators, fit_indicators
from .io.rasters import Categories
from .io.writing import write
from .kernels import (
    MLP,
    RBF,
    Basis,
    Constant,
    Coregion,
    Cubic,
    Custom,
    Exponential,
    Gaussian,
    HoleEffect,
    Kernel,
    Linear,
    Matern,
    Nugget,
    Periodic,
    Power,
    RadialBasis,
    RationalQuadratic,
    Shared,
    Spherical,
    Stable,
)
from .model import Model
from .neighborhoods import Neighborhood
from .series import krige
from .validation import Validation
from .variography import Variogram, variogram
from .weights import Weights

__version__ = "0.1.0"

__all__ = [
    "MLP",
    "RBF",
    "Basis",
    "Categories",
    "Constant",
    "Coregion",
    "Cubic",
    "Custom",
    "Exponential",
    "Gaussian",
    "HoleEffect",
    "Indicators",
    "Kernel",
    "KrigingError",
    "KrigingWarning",
    "Linear",
    "Matern",
    "Model",
    "Neighborhood",
    "Nugget",
    "Periodic",
    "Power",
    "RadialBasis",
    "RationalQuadratic",
    "Shared",
    "Spherical",
    "Stable",
    "Validation",
    "Variogram",
    "Weights",
    "core",
    "fit",
    "fit_indicators",
    "krige",
    "linalg",
    "variogram",
    "write",
]
