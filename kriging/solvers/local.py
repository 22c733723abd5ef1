"""What the solvers that krige each target from a part of the samples have in common."""

from abc import abstractmethod
from dataclasses import replace
from typing import Self

import numpy as np

from .. import core
from ..arrays import Floats
from ..core.once import once
from ..covariance.description import prior_variance
from ..errors import KrigingError
from ..notes import add_note, collecting_notes
from .base import Solver
from .conditioning import LOCAL_JITTER, eigenvalue_floor
from .exact import factored
from .global_trend import GlobalTrend
from .groups import GroupErrors, among_readings
from .index import Index
from .likelihood_terms import JITTER, LikelihoodTerms
from .nearby import nearby_system
from .samples import Samples
from .system import System
from .targets import Request, Scatter
from .vecchia import Conditioning
from .weighted_sets import WeightedSets

_TARGETS_AT_ONCE = 1 << 19  # that are sorted into tiles; it bounds the memory
_PROBES = 200  # samples of each of two kinds whose systems are tried; a judgement


def request_at(samples: Samples, threads: int | None) -> Request:
    """A request whose targets are the samples, with new arrays for its results."""
    results = np.empty((len(samples.values) + 1, 1, len(samples)))
    targets = Scatter(samples.positions, features=samples.features, tags=samples.sites)
    return Request(targets, list(samples.drift), results[:-1], results[-1], threads)


class LocalSolver(Solver):
    """A solver with no factor of all the samples. A subclass gives `_fill_scattered`, `hold_out`
    and `method`, and inherits approximations of everything that spans the samples.
    """

    @once
    def covariance(self) -> "core.native.Covariance":
        """The kernel, as the core evaluates it."""
        return core.native.Covariance(self.description, self.samples.domain.rows)

    @abstractmethod
    def _fill_scattered(self, targets: Scatter, request: Request) -> bool:
        """As `fill`, for a request whose targets are these scattered ones."""

    def fill(self, request: Request) -> bool:
        """Fills the request's results, and tells whether some system had to be stabilised."""
        stabilised = False
        for targets, part in request.scattered(_TARGETS_AT_ONCE):
            stabilised |= self._fill_scattered(targets, part)
        return stabilised

    def predict(self, request: Request) -> None:
        """Fills the request's results, and notes a stabilising term that `caution` has missed."""
        if self.fill(request) and self._may_be_unstable and not self.caution:
            add_note(self._stabilising_note)

    def for_samples(self, samples: Samples) -> Self:
        """A solver with the same method and settings, for other samples."""
        return type(self)(self.description, samples, self.threads)

    def for_validation(self, samples: Samples) -> Self:
        """As `for_samples`, but a target at a sample's place does not share its nugget."""
        return self.for_samples(replace(samples, apart=True))

    def with_values(self, values: Floats) -> Self:
        """A solver with the same method and settings, for other values."""
        return self.for_samples(replace(self.samples, values=values))

    def system_near(self, positions: Floats) -> System:
        """The dense system of the samples that matter at the positions."""
        return nearby_system(self.description, self.samples, positions, self.threads)

    def coefficients(self, functions: Floats, variances: Floats) -> tuple[Floats, Floats]:
        """The global trend, by Vecchia's approximation. A basis's weights are refused."""
        if len(functions):
            raise KrigingError(
                f"A basis's weights need exact kriging, and there are {len(self.samples):,} "
                "samples. Use neighbors='all', or give the functions as covariates."
            )
        index = Index.along(self.description, self.samples)
        trend = GlobalTrend.estimate(self.description, index, self.threads)
        return trend.coefficients[0], trend.whitener.T @ trend.whitener

    def levelling_variances(self, nodes: WeightedSets, drift: Floats) -> Floats:
        """Zeros, as this solver levels nothing."""
        return np.zeros(nodes.count)

    def group_weights(self) -> tuple[GroupErrors, Floats, Floats]:
        """The prior. It takes a `LevelledSolver` around this one to estimate the errors."""
        errors = GroupErrors.of(self.samples)
        return errors, np.zeros(len(errors)), np.ones(len(errors))

    def likelihood_terms(self, max_dense_samples: int) -> LikelihoodTerms:
        """The exact terms for up to `max_dense_samples` samples, and Vecchia's for more."""
        if len(self.samples) <= max_dense_samples:
            return LikelihoodTerms.of_system(factored(self.description, self.samples, self.threads))
        description, readings = among_readings(self.description, self.samples)
        conditioning = Conditioning.build(Index.along(self.description, readings), self.threads)
        sums = conditioning.sums(description, jitter=JITTER * prior_variance(self.description))
        return LikelihoodTerms.of_vecchia(conditioning, sums)

    @property
    def _jitter(self) -> float:
        return LOCAL_JITTER * prior_variance(self.description)

    @property
    def _may_be_unstable(self) -> bool:
        """Whether the nugget and the noise are so small that a stabilising term would matter."""
        return eigenvalue_floor(self.description, self.samples) <= self._jitter

    @property
    def _stabilising_note(self) -> str:
        return (
            f"Some local systems are ill-conditioned, so a stabilising term of {self._jitter:.3g} "
            "was added to their diagonals. Add a Nugget(), or a larger one."
        )

    @once
    def _probes_are_stabilised(self) -> bool:
        """Tries the systems at the closest samples and all over, to know before any map is made."""
        samples = self.samples
        gaps = np.linalg.norm(np.diff(samples.positions, prepend=np.inf), axis=0)
        rows = np.union1d(np.argsort(gaps)[:_PROBES], samples.spread_rows(_PROBES))
        with collecting_notes():  # the probes' notes belong to no result
            return self.fill(request_at(samples.subset(rows), self.threads))

    @property
    def caution(self) -> str:
        """Names the stabilising term, if the systems at some of the samples need it."""
        if self._may_be_unstable and self._probes_are_stabilised:
            return self._stabilising_note
        return ""
