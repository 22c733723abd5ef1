"""The probability of a reading, given a normal distribution of the field at its place.

That distribution comes from all the other readings, and is called the cavity. The first two
derivatives of the log-probability by the cavity's mean give the reading's pseudo-observation.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import betaln, expit, gammaln, log_ndtr, logit, ndtri, stdtr, xlogy

from ...arrays import Booleans, Floats, Integers
from ..transforms import Transform
from . import policy
from .model import ObservationModel, within_reach

_LOG_ROOT_TWO_PI = 0.5 * np.log(2 * np.pi)
# The trapezoid rule's nodes, in standard deviations. For a smooth bell it is exact to about 1e-8.
_NODES = np.linspace(-6, 6, 25)[:, None]
_MAX_CENTRINGS = 12
_COUNTS_AT_ONCE = 1 << 12
_LEAST_RATE = 1e-300
_ROUNDS_FOR_THE_SHARE = 8
_RANGES_OFF_THE_CURVE = 10


class Tilt(NamedTuple):
    """Each reading's log-probability, its slope in the cavity's mean, and minus its curvature.

    For a reading y with normal noise, those two are (y − mean) / variance and 1 / variance.
    """

    log_probabilities: Floats
    slopes: Floats
    curvatures: Floats


class ReadingLikelihood(ABC):
    """What some readings say of the field at their places."""

    @abstractmethod
    def tilt(self, mean: Floats, variance: Floats) -> Tilt:
        """From each cavity's mean and variance, with the reading's normal noise included."""

    @abstractmethod
    def rough_values(self) -> Floats:
        """A finite value of the field near which each reading could have arisen."""


def _beyond_bound(signs: Floats, bounds: Floats, mean: Floats, variance: Floats) -> Tilt:
    """For a field above its bound where the sign is 1, and below it where that is -1."""
    deviation = np.sqrt(variance)
    z = signs * (mean - bounds) / deviation
    log_chances = log_ndtr(z)
    ratios = np.exp(-z * z / 2 - _LOG_ROOT_TWO_PI - log_chances)
    # Far on the wrong side, the ratio loses its digits, and its series takes over.
    is_far = z < -1e3
    ratios = np.where(is_far, -z, ratios)
    shrinkage = np.where(is_far, 1, ratios * (ratios + z))
    return Tilt(log_chances, signs * ratios / deviation, shrinkage / variance)


@dataclass(frozen=True, eq=False)
class Censored(ReadingLikelihood):
    """Readings of which some give only a bound, which is Tobit's model.

    Attributes
    ----------
    values
        Each reading or bound, in the field's units.
    signs
        1 where the field is above the bound, -1 where it is below, and 0 for an exact reading.
    spread
        The variance of a further normal error. It is 1 for a single trial, which succeeds with the
        chance Φ(field).
    """

    values: Floats
    signs: Floats
    spread: float = 0.0

    def tilt(self, mean: Floats, variance: Floats) -> Tilt:
        """A density for an exact reading, and a probability for a bound."""
        variance = variance + self.spread
        slopes = (self.values - mean) / variance
        densities = -(slopes**2 * variance + np.log(variance)) / 2 - _LOG_ROOT_TWO_PI
        tilt = Tilt(densities, slopes, 1 / variance)
        rows = np.flatnonzero(self.signs)
        bounded = _beyond_bound(self.signs[rows], self.values[rows], mean[rows], variance[rows])
        for whole, part in zip(tilt, bounded, strict=True):
            whole[rows] = part
        return tilt

    def rough_values(self) -> Floats:
        """The readings and the bounds, and ±1 for single trials."""
        return within_reach(self.values, self.signs) + self.signs * self.spread


@dataclass(frozen=True, eq=False)
class Contaminated(ReadingLikelihood):
    """Readings of which a share is bad, with an error from Student's distribution.

    That share and the scale of those errors are the likeliest ones under the cavities.
    """

    good: Censored
    supported: Booleans

    def _bad_readings(self, errors: Floats, squared_scales: Floats) -> Tilt:
        """The curvature is that of the normal noise which gives the same slope."""
        freedom = policy.FREEDOM
        curvatures = (freedom + 1) / (freedom * squared_scales + errors**2)
        logs = -(freedom + 1) / 2 * np.log1p(errors**2 / (freedom * squared_scales))
        logs -= np.log(freedom * squared_scales) / 2 + betaln(0.5, freedom / 2)
        rows = np.flatnonzero(self.good.signs)
        scores = -self.good.signs[rows] * errors[rows] / np.sqrt(squared_scales[rows])
        logs[rows] = np.log(stdtr(freedom, scores))
        curvatures[rows] = 0  # so wide an error leaves a bound with nothing to say
        return Tilt(logs, errors * curvatures, curvatures)

    def _parts(self, mean: Floats, variance: Floats) -> tuple[Floats, float, Tilt, Tilt]:
        """Each reading's chance of being bad, the share of such, and the tilts of both kinds."""
        good = self.good.tilt(mean, variance)
        errors = self.good.values - mean
        least = policy.MIN_SCALE_OF_BAD_READINGS**2 * float(np.median(variance))
        squared_scale = least
        share = 0.02
        for _ in range(_ROUNDS_FOR_THE_SHARE):  # expectation and maximisation, in turn
            bad = self._bad_readings(errors, squared_scale + variance)
            odds = logit(share) + bad.log_probabilities - good.log_probabilities
            chances = np.where(self.supported, 0, expit(odds))
            share = min((chances.sum() + 0.5) / (len(mean) + 1), policy.MAX_SHARE_OF_BAD_READINGS)
            weights = chances * (self.good.signs == 0)
            pull = weights @ (bad.slopes * errors) / (weights.sum() + 1e-300)
            squared_scale = max(squared_scale * pull, least)
        return chances, share, good, bad

    def chances(self, mean: Floats, variance: Floats) -> Floats:
        """Each reading's chance of being a bad one."""
        return self._parts(mean, variance)[0]

    def tilt(self, mean: Floats, variance: Floats) -> Tilt:
        """The two kinds, weighted by their chances. An exact reading keeps its value."""
        chances, share, good, bad = self._parts(mean, variance)
        logs = np.logaddexp(
            np.log1p(-share) + good.log_probabilities, np.log(share) + bad.log_probabilities
        )
        return Tilt(
            np.where(self.supported, good.log_probabilities, logs),
            (1 - chances) * good.slopes + chances * bad.slopes,
            (1 - chances) * good.curvatures + chances * bad.curvatures,
        )

    def rough_values(self) -> Floats:
        """The readings and the bounds."""
        return self.good.rough_values()


@dataclass(frozen=True, eq=False)
class Counts(ReadingLikelihood):
    """Counts whose proportion or rate is the back-transform of the field, by quadrature."""

    counts: Floats
    sizes: Floats
    link: Transform

    @abstractmethod
    def _log_likelihoods(self, field: Floats, rows: Integers) -> Floats:
        """Those of some of the counts, for values of the field of shape (nodes, rows)."""

    @abstractmethod
    def _rough_variances(self) -> Floats:
        """About how well each count gives its rough value. It is vast if it gives only a bound."""

    def tilt(self, mean: Floats, variance: Floats) -> Tilt:
        """The nodes follow the posterior, which may be far narrower than the cavity."""
        rough = self._rough_variances()
        gain = variance / (variance + rough)
        centres = mean + gain * (self.rough_values() - mean)
        deviations = np.sqrt(gain * rough)
        logs = np.empty(len(mean))
        for start in range(0, len(mean), _COUNTS_AT_ONCE):
            rows = np.arange(start, min(start + _COUNTS_AT_ONCE, len(mean)))
            for _ in range(_MAX_CENTRINGS):
                logs[rows], shifts, ratios = self._moments(
                    rows, mean[rows], variance[rows], centres[rows], deviations[rows]
                )
                centres[rows] += shifts * deviations[rows]
                is_off = (np.abs(shifts) > 1) | (np.abs(np.log(ratios)) > 0.3)
                # A posterior that is cut off by the last node seems narrower than it is.
                deviations[rows] *= np.where(np.abs(shifts) > 4, 2, ratios)
                rows = rows[is_off]
                if len(rows) == 0:
                    break
        return Tilt(logs, (centres - mean) / variance, (1 - deviations**2 / variance) / variance)

    def _moments(
        self, rows: Integers, mean: Floats, variance: Floats, centres: Floats, deviations: Floats
    ) -> tuple[Floats, Floats, Floats]:
        """The log-probabilities, and the posterior's mean and deviation in the nodes' units."""
        field = centres + _NODES * deviations
        logs = self._log_likelihoods(field, rows) - (field - mean) ** 2 / (2 * variance)
        peaks = logs.max(axis=0)
        weights = np.exp(logs - peaks)
        totals = weights.sum(axis=0)
        shifts = _NODES[:, 0] @ weights / totals
        squares = _NODES[:, 0] ** 2 @ weights / totals - shifts**2
        step = _NODES[1, 0] - _NODES[0, 0]
        widths = step * deviations / np.sqrt(variance)
        log_probabilities = peaks + np.log(totals * widths) - _LOG_ROOT_TWO_PI
        return log_probabilities, shifts, np.sqrt(np.maximum(squares, (step / 2) ** 2))


class Binomial(Counts):
    """Successes among some trials, each with the chance Φ(field)."""

    def _log_likelihoods(self, field: Floats, rows: Integers) -> Floats:
        successes = self.counts[rows]
        failures = self.sizes[rows] - successes
        ways = -betaln(successes + 1, failures + 1) - np.log(self.sizes[rows] + 1)
        return ways + successes * log_ndtr(field) + failures * log_ndtr(-field)

    def rough_values(self) -> Floats:
        """The normal scores of the proportions, with half a trial added on either side."""
        return ndtri((self.counts + 0.5) / (self.sizes + 1))

    def _rough_variances(self) -> Floats:
        proportions = (self.counts + 0.5) / (self.sizes + 1)
        squared_slopes = np.exp(-(self.rough_values() ** 2)) / (2 * np.pi)
        variances = proportions * (1 - proportions) / (self.sizes * squared_slopes)
        return np.where((self.counts > 0) & (self.counts < self.sizes), variances, 1e100)


class Poisson(Counts):
    """Events during some exposure, at the rate that the field gives."""

    def _log_likelihoods(self, field: Floats, rows: Integers) -> Floats:
        counts = self.counts[rows]
        expected = np.maximum(self.sizes[rows] * self.link.inverse(field, 1), _LEAST_RATE)
        return xlogy(counts, expected) - expected - gammaln(counts + 1)

    def rough_values(self) -> Floats:
        """The field for the rates, with half an event added."""
        return self.link.forward((self.counts + 0.5) / self.sizes)

    def _rough_variances(self) -> Floats:
        higher = self.link.forward((self.counts + 0.5 + np.sqrt(self.counts)) / self.sizes)
        return np.where(self.counts > 0, (higher - self.rough_values()) ** 2, 1e100)


def censored_likelihood(
    observation: ObservationModel, rows: Integers, transform: Transform
) -> Censored:
    """That of some rows of the input which are no counts, if none of them is a bad reading."""
    values = observation.values[rows]
    is_below = observation.is_below[rows]
    is_above = observation.is_above[rows] & ~is_below
    with np.errstate(invalid="ignore"):
        field = transform.forward(values).copy()
        field[is_below] = transform.span(values[is_below])[1]
    field[is_above] = transform.span(values[is_above])[0]
    is_off_the_curve = ~np.isfinite(field)  # as a bad reading of 0 is, under a logarithm
    if is_off_the_curve.any():
        others = transform.forward(observation.credible_values)
        field[is_off_the_curve] = others.min() - _RANGES_OFF_THE_CURVE * np.ptp(others)
    return Censored(field, is_above.astype(float) - is_below)


def likelihood_of(
    observation: ObservationModel, rows: Integers, transform: Transform
) -> ReadingLikelihood:
    """The likelihood of some rows of the input, for the field that `transform` gives."""
    if observation.is_binary:
        return Censored(np.zeros(len(rows)), 2 * observation.values[rows] - 1, spread=1.0)
    if observation.is_of_counts:
        assert observation.sizes is not None
        kind = Binomial if observation.distribution == "binomial" else Poisson
        return kind(observation.counts[rows], observation.sizes[rows], transform)
    good = censored_likelihood(observation, rows, transform)
    if observation.supported is None:
        return good
    return Contaminated(good, observation.supported[rows])
