"""The weighted points, or quadrature nodes, that stand for a block or a polygon."""

from .blocks import GSTAT_ORDER, Block, Blocks
from .polygons import Polygons, are_polygons
from .shapes import Nodes, Shapes

__all__ = ["GSTAT_ORDER", "Block", "Blocks", "Nodes", "Polygons", "Shapes", "are_polygons"]
