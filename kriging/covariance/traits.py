"""What the solvers and the estimation may assume of each family of correlation functions.

`Traits` says what there is to know, and its defaults. Each family's values are one row beside its
formula, in src_ext/covariance/families.pxi, and are read only here.

Code outside the core asks `structure.traits`, and never lists families or compares their order.
It names a family only to handle that one family's own layout, as for a nugget or a cycle.
"""

from dataclasses import dataclass, replace
from functools import lru_cache

from .. import core

Family = core.native.Family


@dataclass(frozen=True, kw_only=True)
class Traits:
    """The properties of a correlation function, apart from its formula.

    Attributes
    ----------
    pair_cost : int
        About how many multiply-adds one evaluation costs. Tiles are used where they are cheaper.
    is_radial : bool
        It is a continuous function of the distance in ranges. A nugget and a constant are not.
    reads_features : bool
        It reads the rows that follow a point's position, so its variance differs between points.
    is_point_effect : bool
        It is zero unless two points agree on its axes, as a nugget is.
    has_sill : bool
        Each variable has one finite variance everywhere, which can be quoted as a total sill.
    is_intrinsic : bool
        It is minus an unbounded variogram, and a covariance only once a constant is added.
    is_compact : bool
        It is zero from one range on, and so has a kink there.
    oscillates : bool
        It rises again with distance, and is no smoother far from a sample than near it.
    is_periodic : bool
        It repeats itself exactly after one range.
    is_analytic : bool
        It has derivatives of every order, even at distance zero.
    is_smooth : bool
        Far points tell more than the nearest ones alone do, as under a Gaussian kernel.
    has_cusp : bool
        Near zero it falls with the distance, and not with its square.
    is_low_rank : bool
        A few functions with random weights can give it over the whole domain.
    max_dims : int or None
        The most dimensions in which it is positive definite, or None for any number.
    stand_in : (Family, float) or None
        For a compact family: a family without a kink, and a factor on the sill, that are as rough
        at zero. The tiles measure how far a sample's roughness reaches on this stand-in.
    cusp_below, smooth_above : float or None
        The values of the shape parameter that decide `has_cusp` and `is_smooth`, if it does.
    """

    pair_cost: int = 28
    is_radial: bool = True
    reads_features: bool = False
    is_point_effect: bool = False
    has_sill: bool = True
    is_intrinsic: bool = False
    is_compact: bool = False
    oscillates: bool = False
    is_periodic: bool = False
    is_analytic: bool = False
    is_smooth: bool = False
    has_cusp: bool = False
    is_low_rank: bool = False
    max_dims: int | None = None
    stand_in: tuple[int, float] | None = None
    cusp_below: float | None = None
    smooth_above: float | None = None


_REGISTRY = {family: Traits(**row) for family, row in core.native.FAMILY_TRAITS.items()}


def traits_of(family: int, shape: float | None = None) -> Traits:
    """The traits of a family and, if `shape` is given, of its member with that shape parameter.

    With a structure at hand, use `structure.traits`, which also knows a user's own kernel.
    """
    traits = _REGISTRY[family]
    if shape is None or (traits.cusp_below is None and traits.smooth_above is None):
        return traits
    has_cusp = traits.cusp_below is not None and shape < traits.cusp_below
    is_smooth = traits.smooth_above is not None and shape > traits.smooth_above
    return _with_roughness(family, has_cusp, is_smooth)


@lru_cache
def _with_roughness(family: int, has_cusp: bool, is_smooth: bool) -> Traits:
    return replace(_REGISTRY[family], has_cusp=has_cusp, is_smooth=is_smooth)
