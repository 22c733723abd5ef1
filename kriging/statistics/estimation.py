"""Estimates the parameters that a kernel leaves out, by likelihood from several starts."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Floats
from ..core.progress import Progress, progress
from ..errors import ConstantValuesError, KrigingError
from ..kernels import Kernel, Nugget, Sum
from ..solvers.index import Index, leading_metric
from ..solvers.samples import Samples
from ..solvers.vecchia import Conditioning
from . import limits
from .fisher_scoring import Optimum, maximise, value_at
from .likelihood import objective_of
from .observation.propagation import Propagation
from .parameters import Parameters
from .starts import has_one_maximum, starts_for

# These are judgements that trade the estimates' precision for time.
TERMS_FOR_STARTS = 3000  # of Vecchia's likelihood, on which the starts are compared
# With over twice as many samples as this, the best start is refined on so many terms first.
TERMS_FOR_REFINING = 30_000
# A start that is below a simple kernel's first maximum by so much log-likelihood for each term, and
# by a margin, is not climbed.
HOPELESS_PER_TERM = 0.2
HOPELESS_MARGIN = 10.0
# A climb ends when a step promises less than so much log-likelihood.
ROUGH_TOLERANCE = 1e-2
FINE_TOLERANCE = 1e-8
EXACT_TOLERANCE = 1e-4  # where an exact step is dear, past MAX_SAMPLES_FOR_FINE_TOLERANCE
MAX_SAMPLES_FOR_FINE_TOLERANCE = 1000
VECCHIA_TOLERANCE = 1e-3
VECCHIA_TOLERANCE_PER_SAMPLE = 2e-7
# Without a nugget, a sill of more than e to this power times the samples' variance is not believed.
# It would turn the likelihood's jitter into the nugget that was left out.
MAX_LOG_SILL_WITHOUT_NUGGET = 10.0

_ROUND_OFF = 1e-14  # of the values' size


def require_information(samples: Samples, kernel: Kernel | None) -> None:
    """Refuses samples that cannot determine a kernel's free parameters or, for None, any."""
    unknown = ", ".join(kernel.free_parameters) if kernel else "a kernel"
    remedy = "Give a kernel with all its parameters, such as Exponential(sill=1, range=100)."
    if len(samples) < len(samples.drift) + 2:
        raise KrigingError(
            f"Estimating {unknown} takes at least {len(samples.drift) + 2} distinct samples, and "
            f"there are {len(samples)}. {remedy}"
        )
    if np.sqrt(np.mean(samples.residuals() ** 2)) <= _ROUND_OFF * np.abs(samples.values).max():
        consequence = f"so they say nothing of {unknown}. {remedy}"
        if np.ptp(samples.values) == 0:
            raise ConstantValuesError(f"The values are constant, {consequence}")
        raise KrigingError(f"The values follow the trend exactly, {consequence}")
    domain = samples.domain
    if domain.mixes_units and np.ptp(samples.positions[domain.ground_dims]) == 0:
        raise KrigingError("All samples are at one time. Leave out time, or check that column.")
    needs_distances = kernel is None or any(
        term.free and not isinstance(term, Nugget) for term in kernel.terms
    )
    if needs_distances and samples.places[0] == samples.places[-1]:
        raise KrigingError(
            f"All samples are at one place, and say nothing of {unknown}. Check the coordinates."
        )


class _Search:
    """Compares the starts on a cheap likelihood, and takes the best through better ones."""

    def __init__(
        self,
        parameters: Parameters,
        samples: Samples,
        restricted: bool,
        threads: int | None,
        stage: Progress,
    ) -> None:
        self.parameters = parameters
        self.samples = samples
        self.restricted = restricted
        self.threads = threads
        self.stage = stage
        has_noise = bool(samples.noise.any())
        self.profile = parameters.scalable and not has_noise
        self.has_nugget = has_noise or any(isinstance(term, Nugget) for term in parameters.terms)
        self.starts = starts_for(parameters, samples, has_nugget=self.has_nugget)

    def _conditioning(self, theta: Floats | None) -> Conditioning:
        """Vecchia's terms, with neighbours that suit the kernel at `theta`, or before any fit."""
        domain = self.samples.domain
        if theta is None and domain.timed:
            metric = domain.even_metric
        else:
            if theta is None:
                theta = self.parameters.start(0.1, 0.1, 0)  # only a given anisotropy counts
            metric = leading_metric(self.parameters.setting(theta).description, domain.dims)
        return Conditioning.build(Index(self.samples, metric), self.threads)

    def _climb(
        self,
        data: Samples | Conditioning,
        theta: Floats,
        tolerance: float,
        known: Sequence[Optimum] = (),
    ) -> Optimum:
        objective = objective_of(data, self.threads, self.restricted)
        optimum = maximise(objective, self.parameters, theta, self.profile, tolerance, known=known)
        self.stage.done += 1 / (len(self.starts) + 3)  # at most three climbs follow the starts
        return optimum

    def _best_of_starts(self, data: Samples | Conditioning) -> tuple[Optimum, bool]:
        """The best maximum from the starts, and whether it is exact and precise already."""
        is_exact = isinstance(data, Samples)
        starts = self.starts
        known = []
        if self.has_nugget and has_one_maximum(self.parameters):
            # The best start is climbed first, and the others end as soon as they near its maximum.
            objective = objective_of(data, self.threads, self.restricted)
            values = np.array(
                [value_at(objective, self.parameters, theta, self.profile) for theta in starts]
            )
            tolerance = FINE_TOLERANCE if is_exact else ROUGH_TOLERANCE
            known.append(self._climb(data, starts[np.argmax(values)], tolerance))
            terms = min(len(self.samples), TERMS_FOR_STARTS)
            hopeful = values > known[0].value - HOPELESS_PER_TERM * terms - HOPELESS_MARGIN
            starts = starts[hopeful & (values < values.max())]
        optima = known + [self._climb(data, theta, ROUGH_TOLERANCE, known) for theta in starts]
        if not self.has_nugget:
            believable = [optimum for optimum in optima if self._has_believable_sills(optimum)]
            if believable:
                optima = believable
        best = max(optima, key=lambda optimum: optimum.value)
        return best, is_exact and len(known) > 0 and best is known[0]

    def _has_believable_sills(self, optimum: Optimum) -> bool:
        log_sills = optimum.theta[self.parameters.amplitudes]
        return bool(np.all(log_sills < MAX_LOG_SILL_WITHOUT_NUGGET))

    def _refine_exactly(self, theta: Floats) -> Optimum:
        if len(self.samples) <= MAX_SAMPLES_FOR_FINE_TOLERANCE:
            return self._climb(self.samples, theta, FINE_TOLERANCE)
        return self._climb(self.samples, theta, EXACT_TOLERANCE)

    def in_turn_with(self, propagation: Propagation, optimum: Optimum) -> Optimum:
        """Goes on from the maximum for the first pseudo-observations to that for the readings."""
        terms = None
        if limits.estimates_by_vecchia(len(self.samples), automatic=True):
            terms = self._conditioning(optimum.theta).thinned(TERMS_FOR_REFINING)

        def climb(samples: Samples, theta: Floats) -> Optimum:
            data = samples if terms is None else terms.over(samples)
            objective = objective_of(data, self.threads, self.restricted)
            return maximise(objective, self.parameters, theta, False, ROUGH_TOLERANCE)

        return propagation.in_turn(climb, self.parameters, self.samples, optimum)[1]

    def run(self) -> Optimum:
        """The maximum of the best likelihood that the number of samples allows."""
        count = len(self.samples)
        if count <= limits.MAX_SAMPLES_FOR_EXACT_SEARCH:
            best, is_final = self._best_of_starts(self.samples)
            return best if is_final else self._refine_exactly(best.theta)

        terms = self._conditioning(None)
        best, _ = self._best_of_starts(terms.thinned(TERMS_FOR_STARTS))
        if not limits.estimates_by_vecchia(count, automatic=False):
            return self._refine_exactly(best.theta)

        if count > 2 * TERMS_FOR_REFINING:
            best = self._climb(terms.thinned(TERMS_FOR_REFINING), best.theta, ROUGH_TOLERANCE)
        fits_metric = any(
            hyperparameter.changes_metric for hyperparameter in self.parameters.hyperparameters
        )
        if self.samples.domain.timed or fits_metric:
            del terms  # frees the old ones before the next are allocated
            terms = self._conditioning(best.theta)
        tolerance = VECCHIA_TOLERANCE + VECCHIA_TOLERANCE_PER_SAMPLE * count
        return self._climb(terms, best.theta, tolerance)


def estimate(
    kernel: Kernel,
    samples: Samples,
    fit_noise: bool,
    restricted: bool,
    threads: int | None,
    propagation: Propagation | None = None,
) -> Kernel:
    """Estimates a kernel's free parameters by maximum likelihood.

    Parameters
    ----------
    kernel : Kernel
    samples : Samples
        The samples, without duplicate rows.
    fit_noise : bool
        Whether to estimate the variance of the noise too.
    restricted : bool
        Whether to maximise the restricted likelihood (REML).
    threads : int or None
    propagation : Propagation, optional
        That of the same samples, if some of them are its first pseudo-observations.

    Returns
    -------
    Kernel
        The kernel with all its parameters. Fitted noise is a last nugget; see `split_off_noise`.
    """
    # To the likelihood, noise is one more nugget.
    kernel_with_noise = kernel + Nugget() if fit_noise else kernel
    if Sum.parts_of(kernel_with_noise).count(Nugget()) > 1:
        raise KrigingError(
            "The data cannot tell one nugget from another, or from noise. Estimate only one: give "
            "the others a value or leave them out. With noise='fit', try kernel=Matern()."
        )
    require_information(samples, kernel_with_noise)
    variance = float(np.mean(samples.residuals() ** 2))
    if propagation is not None:
        variance = propagation.marginal.variance
    parameters = Parameters(kernel_with_noise, samples.domain, variance)
    with progress("Fitting") as stage:
        search = _Search(parameters, samples, restricted, threads, stage)
        best = search.run()
        if propagation is not None:
            best = search.in_turn_with(propagation, best)
    if not np.isfinite(best.value):
        raise KrigingError(
            f"The covariance matrix of {kernel!r} is singular at these samples. Add a Nugget()."
        )
    return parameters.kernel_at(best.theta)


def split_off_noise(kernel: Kernel) -> tuple[Kernel, float]:
    """The kernel without its last term, a nugget that stands for noise; and that variance."""
    *parts, nugget = Sum.parts_of(kernel)
    noise = nugget.terms[0].amplitude or 0.0
    if len(parts) == 1:
        return parts[0], noise
    return Sum(tuple(parts)), noise
