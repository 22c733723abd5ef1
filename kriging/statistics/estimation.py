"""Estimates the parameters that a kernel leaves out, by likelihood from several starts."""

import numpy as np

from ..arrays import Floats
from ..core.progress import Progress, progress
from ..errors import ConstantValuesError, KrigingError
from ..kernels import (
    Basis,
    Constant,
    Cubic,
    HoleEffect,
    Kernel,
    Linear,
    Nugget,
    Periodic,
    Spherical,
    Sum,
)
from ..solvers.index import Index, leading_metric
from ..solvers.samples import Samples
from ..solvers.vecchia import Conditioning
from .fisher_scoring import Optimum, maximise, value_at
from .hyperparameters import Aspect
from .likelihood import MOST_FOR_EXACT, objective_of
from .parameters import Parameters
from .periods import likely_periods

FEW = 300  # samples; with more, Vecchia's likelihood is the cheaper one
TERMS_FOR_STARTS = 3000
HOPELESS = 0.2  # a start so far below a simple kernel's maximum, for each sample, is not climbed
_MANY_MAXIMA = Spherical, Cubic, HoleEffect


def require_information(samples: Samples, kernel: Kernel | None) -> None:
    """Refuses samples that cannot determine a kernel's free parameters, or any kernel."""
    unknown = ", ".join(kernel.free_parameters) if kernel else "a kernel"
    remedy = "Give a kernel with all its parameters, such as Exponential(sill=1, range=100)."
    if len(samples) < len(samples.drift) + 2:
        raise KrigingError(
            f"Estimating {unknown} takes at least {len(samples.drift) + 2} distinct samples, and "
            f"there are {len(samples)}. {remedy}"
        )
    if np.sqrt(np.mean(samples.residuals() ** 2)) <= 1e-14 * np.abs(samples.values).max():
        consequence = f"so they say nothing of {unknown}. {remedy}"
        if np.ptp(samples.values) == 0:
            raise ConstantValuesError(f"The values are constant, {consequence}")
        raise KrigingError(f"The values follow the trend exactly, {consequence}")
    domain = samples.domain
    if domain.mixes_units and np.ptp(samples.positions[domain.ground_dims]) == 0:
        raise KrigingError("All samples are at one time. Leave out time, or check that column.")
    spatial = not kernel or any(t.free and not isinstance(t, Nugget) for t in kernel.terms)
    if spatial and samples.places[0] == samples.places[-1]:
        raise KrigingError(
            f"All samples are at one place, and say nothing of {unknown}. Check the coordinates."
        )


def _starts(parameters: Parameters, samples: Samples, rigid: bool) -> Floats:
    starts = [(0.1, 0.3, 0.1), (0.02, 0.05, -0.1), (0.5, 0.1, 0.2)]
    if any(isinstance(term, _MANY_MAXIMA) for term in parameters.terms):
        starts += [(0.05, 0.1, -0.2), (0.2, 0.1, 0.3), (0.33, 0.1, -0.3), (1.0, 0.1, 0.1)]
    spacing = len(samples) ** (-1 / samples.domain.spatial_dims)
    if rigid:
        starts.append((0.1 * spacing, 0, 0.1))
    if spacing < 0.005:
        starts.append((spacing, 0.1, 0.1))
    if any(isinstance(term, HoleEffect) for term in parameters.terms):
        starts += [(reach, 0.3, 0.1) for reach in np.geomspace(0.005, 0.07, 7)]
    thetas = [parameters.start(*start) for start in starts]
    if features := samples.domain.features:
        # Far from the origin, a slope and a level are each far larger than what they add up to.
        leverage = np.sum(features.anchors**2) / max(
            features.anchors.var(axis=1).sum() * len(samples), 1e-300
        )
        levels = [
            isinstance(parameters.terms[slot.term], Linear | Basis | Constant)
            for slot in parameters.slots
        ]
        thetas += [
            theta + np.log(np.clip(leverage, 1, 1e9)) * np.array(levels) for theta in thetas[:3]
        ]
    for k, slot in enumerate(parameters.slots):
        if slot.name == "period":
            term = parameters.terms[slot.term]
            assert isinstance(term, Periodic)
            peaks = likely_periods(
                samples.positions[term.rows(samples.domain)[0]], samples.residuals()[0]
            )
            # A cycle's own envelope is long, or it would be no cycle.
            firsts = [*thetas[:6], parameters.start(2, 0.1, 0.1)]
            thetas = [
                np.r_[t[:k], np.log(peak / slot.unit), t[k + 1 :]] for peak in peaks for t in firsts
            ] or thetas
    return np.unique(thetas, axis=0)


def _is_simple(parameters: Parameters) -> bool:
    """Whether the kernel is one structure of one range, with at most a nugget."""
    spatial = [term for term in parameters.terms if not isinstance(term, Nugget)]
    lengths = sum(slot.is_length or slot.aspect == Aspect.METRIC for slot in parameters.slots)
    return len(spatial) == 1 >= lengths and not isinstance(spatial[0], (*_MANY_MAXIMA, Periodic))


def _search(
    parameters: Parameters, samples: Samples, restricted: bool, threads: int | None, stage: Progress
) -> Optimum:
    """Compares the starts on a cheap likelihood, and takes the best through better ones."""
    profile = parameters.scalable and not samples.noise.any()
    rigid = not (samples.noise.any() or any(isinstance(term, Nugget) for term in parameters.terms))

    def conditioning_at(theta: Floats | None) -> Conditioning:
        metric = samples.domain.even_metric
        if theta is not None or metric is None:
            theta = parameters.start(0.1, 0.1, 0) if theta is None else theta
            metric = leading_metric(parameters.setting(theta).description, samples.domain.dims)
        return Conditioning.build(Index(samples, metric), threads)

    def climb(
        terms: Conditioning | None, theta: Floats, tolerance: float, *known: Optimum
    ) -> Optimum:
        objective = objective_of(terms or samples, threads, restricted)
        optimum = maximise(objective, parameters, theta, profile, tolerance, None, known)
        stage.done += 1 / (len(starts) + 3)
        return optimum

    starts = _starts(parameters, samples, rigid)
    terms = conditioning_at(None) if len(samples) > FEW else None
    cheap, optima = terms and terms.thinned(TERMS_FOR_STARTS), []
    if not rigid and _is_simple(parameters):
        objective = objective_of(cheap or samples, threads, restricted)
        values = np.array([value_at(objective, parameters, theta, profile) for theta in starts])
        optima.append(climb(cheap, starts[np.argmax(values)], 1e-2 if cheap else 1e-8))
        hopeful = values > optima[0].value - HOPELESS * min(len(samples), TERMS_FOR_STARTS) - 10
        starts = starts[hopeful & (values < values.max())]
    known = tuple(optima)  # a simple kernel has no other maximum close by
    optima += [climb(cheap, theta, 1e-2, *known) for theta in starts]
    if rigid:  # a vast sill would turn the likelihood's jitter into the nugget that was left out
        optima = [o for o in optima if (o.theta[parameters.amplitudes] < 10).all()] or optima
    best = max(optima, key=lambda optimum: optimum.value)
    if terms is None and known and best is known[0]:
        return best
    if terms is None or len(samples) <= MOST_FOR_EXACT:
        return climb(None, best.theta, 1e-8 if len(samples) <= 1000 else 1e-4)

    if len(samples) > 20 * TERMS_FOR_STARTS:
        best = climb(terms.thinned(10 * TERMS_FOR_STARTS), best.theta, 1e-2)
    if samples.domain.timed or any(slot.aspect >= Aspect.METRIC for slot in parameters.slots):
        del terms
        terms = conditioning_at(best.theta)
    return climb(terms, best.theta, 1e-3 + 2e-7 * len(samples))


def estimate(
    kernel: Kernel, samples: Samples, fit_noise: bool, restricted: bool, threads: int | None
) -> Kernel:
    """The kernel with all its parameters. Noise that is to be fitted is a last nugget."""
    if sum(part == Nugget() for part in Sum.parts_of(kernel)) + fit_noise > 1:
        raise KrigingError(
            "The data cannot tell one nugget from another, or from noise. Estimate only one: give "
            "the others a value or leave them out. With noise='fit', try kernel=Matern()."
        )
    # To the likelihood, noise is one more nugget.
    whole = kernel + Nugget() if fit_noise else kernel
    require_information(samples, whole)
    parameters = Parameters(whole, samples.domain, float(np.mean(samples.residuals() ** 2)))
    with progress("Fitting") as stage:
        best = _search(parameters, samples, restricted, threads, stage)
    if not np.isfinite(best.value):
        raise KrigingError(
            f"The covariance matrix of {kernel!r} is singular at these samples. Add a Nugget()."
        )
    return parameters.kernel_at(best.theta)


def split_off_noise(kernel: Kernel) -> tuple[Kernel, float]:
    *parts, nugget = Sum.parts_of(kernel)
    return Sum(tuple(parts)) if len(parts) > 1 else parts[0], nugget.terms[0].amplitude or 0.0
