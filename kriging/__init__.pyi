from . import core, datasets, linalg, plots
from .errors import KrigingError, KrigingWarning
from .exports.contours import bands, contours
from .exports.write import write
from .io.rasters import Categories
from .io.reading import read
from .io.result_notes import notes_of
from .kernels import (
    MLP,
    RBF,
    Basis,
    Circular,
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
    Pentaspherical,
    Periodic,
    Power,
    RadialBasis,
    RadialKernel,
    RationalQuadratic,
    ShapeParameter,
    Shared,
    Spherical,
    Stable,
)
from .models.fit import fit
from .models.indicators import Indicators, IndicatorValidation, fit_indicators
from .models.interpolator import Interpolator
from .models.krige import krige
from .models.loading import load
from .models.model import Model
from .models.series.fit import fit_each
from .models.series.model import ModelSeries, SeriesValidation
from .models.variogram import Variogram, variogram
from .posterior.coefficients import Weights
from .posterior.cross_validation.result import Validation
from .solvers.neighborhoods import Neighborhood

__version__: str

__all__ = [
    "MLP",
    "RBF",
    "Basis",
    "Categories",
    "Circular",
    "Constant",
    "Coregion",
    "Cubic",
    "Custom",
    "Exponential",
    "Gaussian",
    "HoleEffect",
    "IndicatorValidation",
    "Indicators",
    "Interpolator",
    "Kernel",
    "KrigingError",
    "KrigingWarning",
    "Linear",
    "Matern",
    "Model",
    "ModelSeries",
    "Neighborhood",
    "Nugget",
    "Pentaspherical",
    "Periodic",
    "Power",
    "RadialBasis",
    "RadialKernel",
    "RationalQuadratic",
    "SeriesValidation",
    "ShapeParameter",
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
    "notes_of",
    "plots",
    "read",
    "variogram",
    "write",
]
