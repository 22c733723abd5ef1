"""The kriging variance of the field's mean over weighted sets of quadrature nodes.

With all the samples in one system, it is the textbook's block variance. Otherwise each area is
cut into pieces, which are kriged from the samples near them. docs/areas.md explains the method.
"""

from .averager import Averager

__all__ = ["Averager"]
