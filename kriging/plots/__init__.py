"""Pictures of maps, variograms and cross-validations.

`maps`, `variogram`, `variogram_map` and `validation` draw on the matplotlib axes that they are
given, or on new ones, and return them.
"""

from .diagnostics import validation
from .files import save
from .surfaces import map_figure, maps
from .variograms import variogram, variogram_map

__all__ = ["map_figure", "maps", "save", "validation", "variogram", "variogram_map"]
