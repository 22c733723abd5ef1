"""Between gstat's angles and ratios, and the linear map that they stand for."""

import numpy as np

from ..arrays import Floats
from ..covariance.description import Domain
from ..errors import KrigingError, finite_number

SMALLEST_RATIO = 1e-12  # a judgement: any less, and the minor axis is lost in round-off


def checked_anisotropy(anisotropy: object) -> tuple[float, ...] | str | None:
    """A user's anisotropy as None, "fit" or a tuple of floats whose ratios are in range."""
    if anisotropy is None or (isinstance(anisotropy, str) and anisotropy == "fit"):
        return anisotropy
    if not isinstance(anisotropy, tuple | list | np.ndarray) or len(anisotropy) not in (2, 5):
        raise KrigingError(
            "anisotropy must be (azimuth, ratio), (azimuth, dip, roll, ratio1, ratio2) or 'fit', "
            f"not {anisotropy!r}."
        )
    values = tuple(finite_number("Each part of an anisotropy", value) for value in anisotropy)
    ratios = values[1:] if len(values) == 2 else values[3:]
    for ratio in ratios:
        if not SMALLEST_RATIO <= ratio <= 1:
            raise KrigingError(
                f"An anisotropy ratio is the minor range over the major range, above 0 and at "
                f"most 1, not {ratio!r}. Give the azimuth and the range of the longest axis."
            )
    return values


def _rotation(degrees: float, i: int, j: int) -> Floats:
    """The rotation that takes axis i towards axis j."""
    cosine = np.cos(np.radians(degrees))
    sine = np.sin(np.radians(degrees))
    rotation = np.eye(3)
    rotation[np.ix_([i, j], [i, j])] = [[cosine, -sine], [sine, cosine]]
    return rotation


def to_metric(anisotropy: tuple[float, ...], domain: Domain) -> Floats:
    """The map that makes the structure isotropic. Further axes take the major range."""
    axes = 2 if len(anisotropy) == 2 else 3
    if axes > domain.ground_dims:
        raise KrigingError(
            f"anisotropy={anisotropy} needs {axes} coordinates, and the points have "
            f"{domain.ground_dims}. Use (azimuth, ratio) in 2-D; for 3-D, name the z column."
        )
    if axes == 2:
        anisotropy = (anisotropy[0], 0.0, 0.0, anisotropy[1], 1.0)
    azimuth, dip, roll, *ratios = anisotropy
    directions = _rotation(90 - azimuth, 0, 1) @ _rotation(dip, 0, 2) @ _rotation(roll, 1, 2)
    metric = np.eye(domain.dims)
    metric[:axes, :axes] = (directions / [1, *ratios]).T[:axes, :axes]
    return metric


def from_metric(metric: Floats) -> tuple[float, ...]:
    """The angles and ratios of a 2 × 2 or 3 × 3 map, whatever its scale."""
    _, stretches, directions = np.linalg.svd(metric)
    major = directions[-1]
    second = directions[-2]
    ratios = (stretches[-1] / stretches[-2::-1]).tolist()
    azimuth = float(np.degrees(np.arctan2(major[0], major[1])))
    if azimuth < 0:
        azimuth += 180
        major = -major
    if len(metric) == 2:
        return azimuth, *ratios
    dip = float(np.degrees(np.arctan2(major[2], np.hypot(major[0], major[1]))))
    _, across, up = second @ _rotation(90 - azimuth, 0, 1) @ _rotation(dip, 0, 2)
    roll = float(np.degrees(np.arctan2(up, across)) + 90) % 180 - 90
    return azimuth, dip, roll, *ratios
