"""What the solvers that use a part of the samples have in common."""

from abc import abstractmethod
from dataclasses import replace
from typing import Self

import numpy as np

from .. import core
from ..core.once import once
from ..covariance.description import prior_variance
from .base import Solver
from .conditioning import eigenvalue_floor
from .samples import Samples
from .targets import Request, Scatter

_BATCH = 1 << 19  # targets that are sorted into tiles at one time
_PROBES = 200


def request_at(samples: Samples, threads: int | None) -> Request:
    results = np.empty((len(samples.values) + 1, 1, len(samples)))
    targets = Scatter(samples.positions, features=samples.features, tags=samples.sites)
    return Request(targets, list(samples.drift), results[:-1], results[-1], threads)


class LocalSolver(Solver):
    stabilised = False  # some system so far has needed a term on its diagonal

    @once
    def covariance(self) -> "core.native.Covariance":
        return core.native.Covariance(self.description, self.samples.domain.rows)

    @abstractmethod
    def _predict(self, targets: Scatter, part: Request) -> None: ...

    def predict(self, request: Request) -> None:
        for targets, part in request.scattered(_BATCH):
            self._predict(targets, part)

    def over(self, samples: Samples) -> Self:
        """The same solver for other samples, at whose places a target is a new draw."""
        return type(self)(self.description, replace(samples, apart=True), self.threads)

    @once
    def _probed(self) -> bool:
        """Tries the systems at the closest samples and all over, to know before any map is made."""
        samples = self.samples
        gaps = np.linalg.norm(np.diff(samples.positions, prepend=np.inf), axis=0)
        spread = np.linspace(0, len(samples) - 1, _PROBES).astype(np.intp)
        rows = np.union1d(np.argsort(gaps)[:_PROBES], spread)
        self.predict(request_at(samples.subset(rows), self.threads))
        return True

    @property
    def caution(self) -> str:
        prior = prior_variance(self.description)
        if eigenvalue_floor(self.description, self.samples) > 1e-9 * prior:
            return ""
        if not (self.stabilised or (self._probed and self.stabilised)):
            return ""
        return (
            f"Some local systems are ill-conditioned, so a stabilising term of {1e-9 * prior:.3g} "
            "was added to their diagonals. Add a Nugget(), or a larger one."
        )
