"""The one interface of all solvers."""

from abc import ABC, abstractmethod

from ..arrays import Floats, Integers
from ..covariance.description import Description
from .samples import Samples
from .targets import Request


class Solver(ABC):
    """Prepares nothing until a result needs it."""

    method: str  # for the summary
    # Whether every target is kriged from all the samples.
    is_exact: bool = False
    # The most folds that `hold_out` serves in a reasonable time, or None for any number. Leaving
    # out each sample by itself is always quick.
    max_folds: int | None = None

    def __init__(self, description: Description, samples: Samples, threads: int | None) -> None:
        self.description, self.samples, self.threads = description, samples, threads

    @abstractmethod
    def predict(self, request: Request) -> None:
        """Fills the request's means and variances."""

    @abstractmethod
    def hold_out(self, folds: Integers, wanted: Integers | None = None) -> tuple[Floats, Floats]:
        """The means (k, n) and variances of the samples, each from those outside its fold.

        Each is a new draw, with a nugget of its own. Samples of fold -1 only predict the others.
        Those that are not `wanted` may get NaN.
        """

    @property
    @abstractmethod
    def caution(self) -> str:
        """What the user should know of the system's conditioning, if anything."""
