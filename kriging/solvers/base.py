"""The one interface of all solvers.

A new solver subclasses `Solver` in a file of its own, and gets a `Method` in `choice.py`.
tests/solvers/test_every_solver.py then checks each operation against the dense oracle.
"""

from abc import ABC, abstractmethod

from ..arrays import Floats, Integers
from ..covariance.description import Description
from .groups import GroupErrors
from .likelihood_terms import LikelihoodTerms
from .neighborhoods import Neighborhood
from .samples import Samples
from .system import System
from .targets import Request
from .weighted_sets import WeightedSets


class Solver(ABC):
    """The posterior of a Gaussian field, given its kernel and some samples.

    A solver prepares nothing until a result needs it, and no result depends on what was asked
    before. Callers ask the solver, and never test its class.

    Attributes
    ----------
    method : str
        The method in words, for a model's summary.
    is_exact : bool
        Whether every target is kriged from all the samples.
    is_windowed : bool
        Whether a target is kriged from its nearest samples alone, so that the map has seams.
    window : Neighborhood or None
        The moving window, if the solver was given one.
    """

    method: str
    is_exact: bool = False
    is_windowed: bool = False
    window: Neighborhood | None = None

    def __init__(self, description: Description, samples: Samples, threads: int | None) -> None:
        self.description = description
        self.samples = samples
        self.threads = threads

    @property
    def max_folds(self) -> int | None:
        """The most folds that `hold_out` serves in a reasonable time, or None for any number.

        Leaving out each sample by itself is always quick.
        """
        return None

    @property
    def levelled(self) -> "Solver":
        """A solver whose samples may be kriged a few at a time, with no regard to their groups."""
        return self

    @abstractmethod
    def levelling_variances(self, nodes: WeightedSets, drift: Floats) -> Floats:
        """What `levelled` leaves out of the variance of weighted sums, whose `drift` is given."""

    @abstractmethod
    def group_weights(self) -> tuple[GroupErrors, Floats, Floats]:
        """The groups' errors, and the posterior mean and standard deviation of each weight."""

    @property
    def estimated_group_errors(self) -> Floats | float:
        """The posterior mean of the error that its group gives each sample, or 0 if it has none."""
        if not self.samples.group_variances:
            return 0.0
        errors, means, _ = self.group_weights()
        return errors.at_samples(means[None])[0]

    @abstractmethod
    def predict(self, request: Request) -> None:
        """Fills the request's means and variances."""

    @abstractmethod
    def hold_out(self, folds: Integers, wanted: Integers | None = None) -> tuple[Floats, Floats]:
        """The means (k, n) and variances (n,) of the samples, each from those outside its fold.

        Each is a new draw, with a nugget of its own. Samples of fold -1 only predict the others.
        Samples whose rows are not among the `wanted` ones may get NaN.

        With errors of groups, the results are those of the reading: they hold its group's error,
        as far as the samples outside the fold tell it. The variances never hold the noise.
        """

    @abstractmethod
    def with_values(self, values: Floats) -> "Solver":
        """A solver by the same method for other sets of values (k, n) at the same samples."""

    @abstractmethod
    def system_near(self, positions: Floats) -> System:
        """A factored system from which the joint covariance at positions (dims, m) follows.

        It holds all the samples or, if they are too many, those that matter at the positions.
        """

    @abstractmethod
    def coefficients(self, functions: Floats, variances: Floats) -> tuple[Floats, Floats]:
        """The posterior mean and covariance of the trend's coefficients, and then of some weights.

        The weights are those of basis functions that are a part of the kernel. `functions`
        (count, n) holds them at the samples, and `variances` the weights' prior variances.
        """

    @abstractmethod
    def likelihood_terms(self, max_dense_samples: int) -> LikelihoodTerms:
        """What the likelihood of the values is made of.

        A solver that is not exact may approximate it for more than `max_dense_samples` samples.
        """

    @property
    @abstractmethod
    def caution(self) -> str:
        """What the user should know of the system's conditioning, or else an empty string."""
