"""Transforms of the values, and the back-transform of normal distributions to the data's units."""

from .base import Identity, Transform
from .bounded import Bounded, Limits
from .box_cox import BoxCox
from .curved import CEILING
from .heavy_tailed import HeavyTailed
from .normal_score import NormalScore
from .probit import Probit
from .spec import TransformSpec, transform_spec_of

__all__ = [
    "CEILING",
    "Bounded",
    "BoxCox",
    "HeavyTailed",
    "Identity",
    "Limits",
    "NormalScore",
    "Probit",
    "Transform",
    "TransformSpec",
    "transform_spec_of",
]
