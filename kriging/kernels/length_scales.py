"""The kernels of machine learning, in its terms. In the formulas, r is distance / length_scale."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..covariance.description import Description, Domain, Family, Structure
from ..errors import KrigingError
from .axes import OnAxes


@dataclass(frozen=True, repr=False)
class LengthScaled(OnAxes):
    """`length_scale` is a number, or one for each axis; "each" estimates one for each."""

    sill: float | None = None
    length_scale: float | tuple[float, ...] | Literal["each"] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check("sill", zero=True)
        given = self.length_scale
        if isinstance(given, tuple | list | np.ndarray) and np.ndim(given):
            free = all(scale is None for scale in given)
            scales = "each" if free else tuple(self._checked("length_scale", s) for s in given)
            object.__setattr__(self, "length_scale", scales)
        elif given != "each":
            self._check("length_scale")

    def _scaled(self, domain: Domain, family: int, stretch: float, shape: float) -> Description:
        assert self.sill is not None
        seen, scales, metric = self.seen(domain), np.array(self.length_scale, float), None
        if scales.ndim:
            if len(scales) != seen.spatial_dims:
                raise KrigingError(
                    f"length_scale={self.length_scale} needs a number for each of the "
                    f"{seen.spatial_dims} coordinates."
                )
            every = np.r_[scales, [scales[:2].max()] * (seen.dims - len(scales))]
            metric = np.diag(scales.max() / every)
        reach = stretch * float(scales.max())
        structure = Structure(family, range(seen.dims), self.sill, reach, shape, metric)
        return (self.placed(structure, domain),)


@dataclass(frozen=True, repr=False)
class RBF(LengthScaled):
    """sill · exp(−r² / 2).

    >>> RBF(sill=1, length_scale=2)([-3, 1.2, 1.4]).round(3)
    array([[1.   , 0.11 , 0.089],
           [0.11 , 1.   , 0.995],
           [0.089, 0.995, 1.   ]])
    """

    def structures(self, domain: Domain) -> Description:
        return self._scaled(domain, Family.GAUSSIAN, np.sqrt(2), 0.0)


@dataclass(frozen=True, repr=False)
class RationalQuadratic(LengthScaled):
    """sill · (1 + r² / 2α)^−α: a mixture of RBF kernels, and one of them as α grows."""

    alpha: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check("alpha", most=1e6)

    def structures(self, domain: Domain) -> Description:
        assert self.alpha is not None
        return self._scaled(domain, Family.RATIONAL, 1.0, self.alpha)


@dataclass(frozen=True, repr=False)
class Periodic(OnAxes):
    """sill · exp(−2 Σ sin²(π Δ / period) / length_scale²), summed over the axes' differences Δ.

    The same formula of the distance would not be a covariance in more than one dimension.
    """

    sill: float | None = None
    length_scale: float | None = None
    period: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check("sill", zero=True)
        self._check("length_scale")
        self._check("period")

    @property
    def has_many_maxima(self) -> bool:
        return True

    def structures(self, domain: Domain) -> Description:
        assert self.sill is not None
        assert self.period is not None
        assert self.length_scale is not None
        shape = self.period, self.length_scale
        return tuple(
            Structure(Family.PERIODIC, range(row, row + 1), 1.0 if count else self.sill, *shape)
            for count, row in enumerate(self.rows(domain))
        )
