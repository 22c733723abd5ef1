"""The empirical variogram: the function that computes it from a table, and its result."""

from .binning import variogram_of
from .from_table import variogram
from .result import Variogram

__all__ = ["Variogram", "variogram", "variogram_of"]
