"""How the size of a model's errors varies, and how heavy their tails are.

docs/local-variance.md explains the method.
"""

from .factor import LocalVariance
from .learning import learn_local_variance
from .roughness import RoughnessField

__all__ = ["LocalVariance", "RoughnessField", "learn_local_variance"]
