"""The directions in which a kernel's field changes fast, as blocks and polygons see them."""

import numpy as np

from ...arrays import Floats
from ...covariance.description import Description, spatial_structures
from ...geography.quadrature import Blocks, Shapes
from ...geography.space import Space

# Square cells in rows serve a structure whose ranges differ by at most this factor. For a
# spherical one, they made a variance 3% too large at this factor, 9% at 10, and 50% at 100.
MILD_ANISOTROPY = 2
_STEP = 1e-6  # of the coordinates' size, for differences that stand for derivatives
# The matrix is rounded to so many digits, so that round-off never turns a lattice. That also
# keeps a cell from being more than 1,000 times as long as it is wide.
_DIGITS = 6


def anisotropy_of(description: Description, space: Space, shapes: Shapes) -> Floats | None:
    """The matrix for `Shapes.anisotropy`, or None if square cells in rows serve.

    With M as a structure's map from a step to ranges, it is the sum of sill × M' M. So in each
    direction, the structure that changes fastest counts most. It is taken amid the samples, and
    does not depend on where the areas are.
    """
    axes = shapes.axes
    structures = [part for part in spatial_structures(description) if part.sill > 0]
    jacobian = _jacobian(space, shapes)
    maps = [part.full_map(len(jacobian)) for part in structures]
    # The verdict is on the kernel alone, whatever shape a CRS gives to a square on the ground.
    directions = np.linalg.qr(jacobian)[0]
    is_anisotropic = any(_is_elongated(to_ranges @ directions) for to_ranges in maps)
    if not (is_anisotropic or _is_slab(shapes, jacobian)):
        return None

    total = np.zeros((len(axes), len(axes)))
    for part, to_ranges in zip(structures, maps, strict=True):
        rates = to_ranges @ jacobian
        total += part.sill * rates.T @ rates
    total /= max(total.trace(), np.finfo(float).tiny)
    rounded = np.round(total, _DIGITS) + 0.0  # adding 0.0 turns -0.0 into 0.0
    return rounded + 2 * 10.0**-_DIGITS * np.eye(len(axes))


def _is_elongated(to_ranges: Floats) -> bool:
    rates = np.linalg.svd(to_ranges, compute_uv=False)
    return bool(rates[0] > MILD_ANISOTROPY * (1 + 1e-6) * rates[-1])


def _is_slab(shapes: Shapes, jacobian: Floats) -> bool:
    """Whether the shapes are cuboids that are far from cubes.

    Cells in rows give such a block as many layers as rows, and the nodes above one another then
    share their errors, just as under anisotropy.
    """
    if not (isinstance(shapes, Blocks) and len(shapes.axes) == 3):
        return False
    return _is_elongated(jacobian * shapes.block.sides)


def _jacobian(space: Space, shapes: Shapes) -> Floats:
    """In columns and up to a factor: the change in position for a step on each of the axes."""
    middle = space.middle[:, None]
    points, signs = _steps_from(space.to_crs(middle, shapes.crs), shapes.axes)
    points = space.from_crs(points, shapes.crs)
    if not np.isfinite(points).all():  # the shapes' CRS does not reach the samples
        points, signs = _steps_from(middle, shapes.axes)
    positions = space.scatter(space.clipped(points), 1).positions
    changes = signs * (positions[:, 1:] - positions[:, :1])
    return changes / max(np.abs(changes).max(), np.finfo(float).tiny)


def _steps_from(centre: Floats, axes: list[int]) -> tuple[Floats, Floats]:
    """The centre and then a point close to it on each axis, and the signs of those steps.

    The steps go towards 0, so that none passes a pole.
    """
    signs = np.where(centre[axes, 0] > 0, -1.0, 1.0)
    length = _STEP * max(np.abs(np.nan_to_num(centre[axes], posinf=0, neginf=0)).max(), 1)
    steps = length * signs * np.eye(len(centre))[:, axes]
    return np.hstack([centre, centre + steps]), signs
