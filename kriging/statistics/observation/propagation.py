"""Expectation propagation (Minka, 2001): from readings to their pseudo-observations.

A reading's pseudo-observation is the value and the noise that move the mean and the variance of
its cavity just as the reading itself does. Each depends on all the others, so they are swept
until they agree.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...arrays import Floats, Integers
from ...core.progress import refresh
from ...covariance.description import Description, prior_variance, with_power_constant
from ...solvers.samples import Samples
from ..fisher_scoring import Optimum
from ..folds import thinned
from ..parameters import Parameters
from ..transforms import Transform
from . import policy
from .cavities import Cavities, ExactCavities, cavities_for
from .likelihoods import Censored, Contaminated, ReadingLikelihood, likelihood_of
from .marginal import Marginal, fit_marginal
from .model import ObservationModel

_LEAST_VARIANCE = 1e-10  # of the prior's. A cavity has none at the place of an exact sample
_VAGUE_VARIANCE = 1e3  # of the prior's


class BadReadings(NamedTuple):
    """Outliers, worst first.

    Attributes
    ----------
    rows
        Their rows of the input.
    expected
        The medians that the other samples give them, in the data's units.
    scores
        How many standard deviations they lie above those.
    chances
        The chance that each is a bad reading.
    """

    rows: Integers
    expected: Floats
    scores: Floats
    chances: Floats


@dataclass(frozen=True, eq=False)
class Propagation:
    """Finds the pseudo-observations among some samples. The other samples stay as they are.

    Attributes
    ----------
    observation, transform
        How the values were observed, and their link to the field.
    samples
        Where the readings are, and the trend's terms there.
    known_mean
        The given part of the trend, at each row of the input.
    threads
        The most threads to use.
    """

    observation: ObservationModel
    transform: Transform
    samples: Samples
    known_mean: Floats
    threads: int | None

    @cached_property
    def rows(self) -> Integers:
        """The samples that are pseudo-observations."""
        main = np.flatnonzero(self.samples.variables == 0)
        return main[self.observation.is_inexact[self.samples.rows[main]]]

    @cached_property
    def _inputs(self) -> Integers:
        return self.samples.rows[self.rows]

    @cached_property
    def _likelihood(self) -> ReadingLikelihood:
        return likelihood_of(self.observation, self._inputs, self.transform)

    @cached_property
    def marginal_sample(self) -> tuple[Integers, Floats]:
        """The samples that `marginal` is fitted to, and their weights. Rare kinds get more."""
        observation = self.observation
        main = np.flatnonzero(self.samples.variables == 0)
        if observation.suspects is not None:
            main = main[~observation.suspects[self.samples.rows[main]]]
        inputs = self.samples.rows[main]
        is_common = observation.is_censored[inputs] | (observation.values[inputs] == 0)
        kinds = [main[is_common], main[~is_common]]
        parts = [
            thinned(np.ones(len(kind)), policy.MAX_SAMPLES_FOR_THE_MARGINAL // 2) for kind in kinds
        ]
        rows = np.concatenate([kind[picks] for kind, (picks, _) in zip(kinds, parts, strict=True)])
        return rows, np.concatenate([weights for _, weights in parts])

    @cached_property
    def marginal(self) -> Marginal:
        """The field's trend and variance, without regard to the samples' places."""
        return self._marginal_about(self.samples.drift)

    def _marginal_about(self, drift: Floats) -> Marginal:
        rows, weights = self.marginal_sample
        inputs = self.samples.rows[rows]
        return fit_marginal(
            likelihood_of(replace(self.observation, supported=None), inputs, self.transform),
            drift[:, rows],
            self.known_mean[inputs],
            self.observation.noise[inputs],
            weights,
            1.0 if self.observation.is_binary else None,
        )

    def _with_tilt(
        self, samples: Samples, mean: Floats, variance: Floats, slopes: Floats, curvatures: Floats
    ) -> Samples:
        """The samples with the pseudo-observations that have these slopes and curvatures."""
        least = variance * (1 + policy.MIN_NOISE_RATIO) + self.observation.noise[self._inputs]
        totals = 1 / np.clip(curvatures, 1 / (policy.MAX_NOISE_RATIO * least), 1 / least)
        values = samples.values.copy()
        noise = samples.noise.copy()
        values[0, self.rows] = mean + slopes * totals
        noise[self.rows] = totals - variance
        return replace(samples, values=values, noise=noise)

    @cached_property
    def _trend_prior(self) -> tuple[float, Floats]:
        """The level that the trend is drawn towards, and each row's share of that pull's precision.

        Zeros alone would carry their class's coefficient to minus infinity. So the trend has a wide
        prior (Zellner's), which is spread over the bounds and counts by their leverages. The
        constant has none, unless all the readings are on one side.
        """
        observation = self.observation
        main = self.samples.variables == 0
        drift = self.samples.drift[:, main]
        is_one_sided = observation.is_of_counts and observation.are_all_at_one_end
        if len(drift) <= (0 if is_one_sided else bool(self.samples.monomials)):
            return 0.0, np.zeros(len(self.rows))
        leverages = np.zeros(len(self.samples))
        leverages[main] = np.sum(drift * np.linalg.pinv(drift).T, axis=0)
        if is_one_sided:
            rough = self._likelihood.rough_values() - self.known_mean[self._inputs]
            return float(rough.mean()), leverages[self.rows] / policy.TREND_PRIOR_VARIANCE
        level, variance = self._marginal_about(np.ones((1, len(self.samples))))[:2]
        if self.samples.monomials:
            leverages = np.maximum(leverages - 1 / drift.shape[1], 0)
        is_vague = observation.is_censored[self._inputs] | observation.is_of_counts
        if observation.is_of_counts:  # which may vary by no more than chance makes them
            variance += np.var(self._likelihood.rough_values()) or 1.0
        precisions = leverages[self.rows] / (policy.TREND_PRIOR_VARIANCE * variance)
        return float(level[0]), np.where(is_vague, precisions, 0.0)

    def _tilt(
        self, likelihood: ReadingLikelihood, mean: Floats, variance: Floats
    ) -> tuple[Floats, Floats]:
        """The readings' slopes and curvatures, each with its part of the trend's prior."""
        level, precisions = self._trend_prior
        variance = variance + self.observation.noise[self._inputs]
        kept = 1 / (1 + variance * precisions)
        pulls = kept * precisions * (level - mean)
        tilt = likelihood.tilt(
            mean + variance * pulls + self.known_mean[self._inputs], kept * variance
        )
        return pulls + kept * tilt.slopes, kept * precisions + kept**2 * tilt.curvatures

    def start(self) -> Samples:
        """The first pseudo-observations, whose cavities are the marginal distribution."""
        mean = self.marginal.coefficients @ self.samples.drift[:, self.rows]
        variance = np.full(len(mean), self.marginal.variance)
        likelihood = self._likelihood
        if isinstance(likelihood, Contaminated):
            likelihood = likelihood.good
        slopes, curvatures = self._tilt(likelihood, mean, variance)
        if self.observation.suspects is not None:
            is_suspect = self.observation.suspects[self._inputs]
            slopes[is_suspect] = 0
            curvatures[is_suspect] = 0
        return self._with_tilt(self.samples, mean, variance, slopes, curvatures)

    def cavities_for(self, description: Description, samples: Samples) -> Cavities:
        """The quick way to the cavities, for kernels that are like this one."""
        return cavities_for(description, samples, self.rows, self.threads)

    def _cavities(
        self, cavities: Cavities, description: Description, samples: Samples
    ) -> tuple[Floats, Floats]:
        """A sample without which the trend is not determined gets a vague cavity."""
        mean, variance = cavities(description, samples)
        prior = prior_variance(description)
        is_lost = ~np.isfinite(mean + variance)
        if is_lost.any():
            mean = np.where(is_lost, self._trend_prior[0], mean)
            variance = np.where(is_lost, _VAGUE_VARIANCE * prior, variance)
        return mean, np.maximum(variance, _LEAST_VARIANCE * prior)

    def sweep(
        self, description: Description, samples: Samples, cavities: Cavities, damping: float
    ) -> tuple[Samples, float]:
        """Updates every pseudo-observation once. Also tells how far the posteriors were off."""
        refresh()
        mean, variance = self._cavities(cavities, description, samples)
        slopes, curvatures = self._tilt(self._likelihood, mean, variance)
        old_curvatures = 1 / (variance + samples.noise[self.rows])
        old_slopes = (samples.values[0, self.rows] - mean) * old_curvatures
        gaps = variance * (slopes - old_slopes) ** 2
        gaps += (variance * (curvatures - old_curvatures)) ** 2 / 4
        slopes = old_slopes + damping * (slopes - old_slopes)
        curvatures = old_curvatures + damping * (curvatures - old_curvatures)
        # Readings that say next to nothing are settled from the start, and must not hide the rest.
        count = max(np.sum(np.maximum(variance * curvatures, 0)), 1)
        updated = self._with_tilt(samples, mean, variance, slopes, curvatures)
        return updated, float(np.sqrt(gaps.sum() / count))

    def converged(
        self, description: Description, samples: Samples, cavities: Cavities, tolerance: float
    ) -> Samples:
        """Sweeps from the pseudo-observations in `samples` until they hardly move."""
        damping = policy.DAMPING
        last_gap = np.inf
        for _ in range(policy.MAX_SWEEPS):
            samples, gap = self.sweep(description, samples, cavities, damping)
            if gap < tolerance:
                break
            if gap > last_gap:
                damping = max(damping * policy.DAMPING, 1 - policy.DAMPING)
            last_gap = gap
        return samples

    def settled(self, description: Description) -> Samples:
        """The pseudo-observations under a kernel. They depend on no earlier estimate."""
        description = with_power_constant(description, self.samples.domain)
        samples = self.start()
        cavities = self.cavities_for(description, samples)
        is_exact = isinstance(cavities, ExactCavities)
        tolerance = policy.FINE_TOLERANCE if is_exact else policy.TOLERANCE_WITH_NEIGHBOURS
        return self.converged(description, samples, cavities, tolerance)

    def in_turn(
        self,
        climb: Callable[[Samples, Floats], Optimum],
        parameters: Parameters,
        samples: Samples,
        optimum: Optimum,
    ) -> tuple[Samples, Optimum]:
        """Updates the pseudo-observations and a kernel's parameters in turn, until both agree.

        Where the former are settled, the gradient of their normal likelihood is that of the
        readings' own (Seeger, 2005). So `climb` maximises the normal likelihood of some samples
        from a start, and `optimum` is its result for `samples`.
        """
        fits_metric = any(entry.changes_metric for entry in parameters.hyperparameters)
        cavities = None
        for _ in range(policy.MAX_ROUNDS):
            if not np.isfinite(optimum.value):
                break
            description = parameters.setting(optimum.theta).description
            if cavities is None or fits_metric:
                cavities = self.cavities_for(description, samples)
            samples = self.converged(description, samples, cavities, policy.ROUGH_TOLERANCE)
            previous = optimum.theta
            optimum = climb(samples, previous)
            if np.abs(optimum.theta - previous).max(initial=0) < policy.SETTLED_STEP:
                break
        return samples, optimum

    def _cavities_of_readings(
        self, description: Description, samples: Samples
    ) -> tuple[Floats, Floats]:
        """With any known mean, and with the readings' own noise."""
        description = with_power_constant(description, samples.domain)
        cavities = self.cavities_for(description, samples)
        mean, variance = self._cavities(cavities, description, samples)
        inputs = self._inputs
        return mean + self.known_mean[inputs], variance + self.observation.noise[inputs]

    def log_scale(self, description: Description, samples: Samples) -> float:
        """What takes the log-likelihood of the pseudo-observations to that of the readings."""
        mean, variance = self._cavities_of_readings(description, samples)
        values = samples.values[0, self.rows] + self.known_mean[self._inputs]
        noise = samples.noise[self.rows] - self.observation.noise[self._inputs]
        pseudo = Censored(values, np.zeros(len(values))).tilt(mean, variance + noise)
        readings = self._likelihood.tilt(mean, variance)
        return float(np.sum(readings.log_probabilities - pseudo.log_probabilities))

    def bad_readings(self, description: Description, samples: Samples) -> BadReadings:
        """With Student's errors, the readings that are more likely bad than not."""
        likelihood = self._likelihood
        assert isinstance(likelihood, Contaminated)
        mean, variance = self._cavities_of_readings(description, samples)
        chances = likelihood.chances(mean, variance)
        scores = (likelihood.good.values - mean) / np.sqrt(variance)
        bad = np.flatnonzero(chances > 0.5)
        bad = bad[np.argsort(-np.abs(scores[bad]), kind="stable")]
        expected = self.transform.inverse(mean[bad], self.threads)
        return BadReadings(self._inputs[bad], expected, scores[bad], chances[bad])
