"""The directions of a variogram: the user's angles, and the unit vectors that they stand for."""

import numpy as np
from numpy.typing import ArrayLike

from ...arrays import Floats, finite_numbers
from ...errors import KrigingError
from ...geography.space import Space
from ...kernels import Kernel

# Over so many directions, a kernel is averaged to match a variogram of all directions together.
# Both numbers are judgements.
_DIRECTIONS_IN_A_PLANE = 64
_DIRECTIONS_IN_SPACE = 500


def require_north(space: Space, what: str) -> None:
    """Refuses `what` unless a direction means the same at all the samples."""
    if not space.has_north or space.dims - space.timed > 3:
        raise KrigingError(
            f"{what} needs one north for all samples: two or three coordinates, and on the globe "
            "a region within 30° of its centre."
        )


def angle_columns(azimuths: object, dips: object, space: Space) -> dict[str, Floats]:
    """Checks the user's angles, and gives each direction's "azimuth" and any "dip".

    The result is empty for a variogram of all directions together.
    """
    if azimuths is None and dips is None:
        return {}
    require_north(space, "A directional variogram")
    angles = {"azimuth": np.zeros(1)}
    if azimuths is not None:
        angles["azimuth"] = np.array(finite_numbers("azimuths", azimuths))
    if dips is not None:
        if space.dims - space.timed != 3:
            raise KrigingError("dips needs three coordinates. Name the z column.")
        angles["dip"] = np.array(finite_numbers("dips", dips))
    sizes = {len(values) for values in angles.values()}
    if 0 in sizes or len(sizes - {1}) > 1:
        raise KrigingError(
            f"azimuths={azimuths!r} and dips={dips!r} must give one or more directions: as many "
            "of each, or one dip or azimuth for all."
        )
    return dict(zip(angles, np.broadcast_arrays(*angles.values()), strict=True))


def unit_vectors(azimuths: ArrayLike, dips: ArrayLike, dims: int) -> Floats:
    """A row for each direction, from degrees clockwise from north and degrees upwards."""
    azimuth, dip = np.radians(np.broadcast_arrays(azimuths, dips))
    if dims == 1:
        return np.ones((len(azimuth), 1))
    vectors = np.c_[np.sin(azimuth) * np.cos(dip), np.cos(azimuth) * np.cos(dip), np.sin(dip)]
    return vectors[:, :dims].copy()


def directions_to_average(kernel: Kernel, dims: int) -> Floats:
    """Unit vectors, in rows, over which a kernel's mean is its mean over all directions."""
    if dims == 1 or not _depends_on_direction(kernel):
        return unit_vectors([90], 0, dims)
    if dims == 2:
        steps = np.arange(_DIRECTIONS_IN_A_PLANE) + 0.5
        return unit_vectors(steps * 180 / _DIRECTIONS_IN_A_PLANE, 0, dims)
    vectors = np.random.default_rng(0).standard_normal((_DIRECTIONS_IN_SPACE, dims))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def _depends_on_direction(kernel: Kernel) -> bool:
    for term in kernel.terms:
        parameters = term.parameters
        if parameters.get("anisotropy") or parameters.get("axes") or "period" in parameters:
            return True
        if isinstance(parameters.get("length_scale"), tuple):
            return True
    return False
