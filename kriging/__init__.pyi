from . import core, datasets, linalg, plots
from .contouring import bands, contours
from .errors import KrigingError, KrigingWarning
from .export import write
from .fitting import fit
from .indicators import Indicators, fit_indicators
from .io.rasters import Categories
from .io.reading import read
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
from .saving import load
from .series import fit_each, krige
from .validation import Validation
from .variography import Variogram, variogram
from .weights import Weights

__version__: str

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
    "bands",
    "contours",
    "core",
    "datasets",
    "fit",
    "fit_each",
    "fit_indicators",
    "krige",
    "linalg",
    "load",
    "plots",
    "read",
    "variogram",
    "write",
]
