"""Maximises a likelihood by Fisher scoring in a trust region.

Each step costs a factorisation, and the information comes almost free with the gradient. So
scoring needs a third of the steps of a quasi-Newton method that starts from nothing.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats
from ..core.progress import refresh
from ..solvers.system import SingularSystemError
from .likelihood import Objective, Score
from .parameters import Parameters
from .priors import Prior

# The parameters are logarithms, so a step of 1 is a factor of e. All of these are judgements, but
# for the two shares of the promised gain, which are those usual for a trust region.
MAX_STEPS = 100
FIRST_RADIUS = 1.5
MAX_RADIUS = 3.0
POOR_GAIN = 0.25  # the region shrinks after a step that gains less of what it promised
GOOD_GAIN = 0.75  # the region grows after a step that gains more
LAST_GAIN = 10  # in tolerances; after a smaller gain, another gradient is not worth its cost
SAME_MAXIMUM = 0.3  # a climb that comes so near a known maximum in every parameter ends
# The curvature along a step is believed if the step is no longer than the first, and if it is
# within a factor of the second of the information.
MAX_SECANT_STEP = 1.0
MAX_SECANT_RATIO = 20.0


@dataclass(frozen=True)
class Optimum:
    """The end of a climb: the parameters, and the log-likelihood there plus any log prior."""

    theta: Floats
    value: float


class Evaluation:
    """The likelihood at theta. With `profile`, the overall scale is set to its best value."""

    def __init__(
        self,
        objective: Objective,
        parameters: Parameters,
        theta: Floats,
        profile: bool,
        prior: Prior | None,
    ) -> None:
        self.theta = theta
        self.value = -np.inf
        self._setting = parameters.setting(theta)
        try:
            self._likelihood = objective(self._setting.description)
        except SingularSystemError:
            return
        self._scale = self._likelihood.best_scale if profile else 1.0
        self.theta = theta + np.log(self._scale) * parameters.amplitudes
        self.value = self._likelihood.value(self._scale)
        self._prior_score = None
        if prior is not None:
            log_prior, gradient, curvature = prior.at(theta)
            self.value += log_prior
            self._prior_score = Score(gradient, curvature)

    def score(self) -> Score:
        """The gradient and the information in theta. It frees the factor, and so works once."""
        score = self._likelihood.score(self._setting.directions, self._scale)
        del self._likelihood
        jacobian = self._setting.jacobian
        gradient = jacobian @ score.gradient
        information = jacobian @ score.information @ jacobian.T
        if self._prior_score is not None:
            gradient += self._prior_score.gradient
            information += self._prior_score.information
        return Score(gradient, information)


def _best_step(gradient: Floats, curvature: Floats, lower: Floats, upper: Floats) -> Floats:
    """Maximises the quadratic model within a box, by active sets."""
    curvature = curvature + np.diag(1e-9 * np.diag(curvature) + 1e-12)  # so that it is invertible
    step = np.zeros_like(gradient)
    at_bound = np.zeros(len(gradient), bool)
    for _ in range(4 * len(step) + 4):
        free = ~at_bound
        move = np.zeros_like(step)
        slope = gradient - curvature @ step
        move[free] = np.linalg.solve(curvature[free][:, free], slope[free])
        bound = np.where(move > 0, upper, lower)
        room = np.divide(bound - step, move, out=np.full_like(step, np.inf), where=move != 0)
        first = np.argmin(room)
        step += min(room[first], 1) * move
        if room[first] < 1:
            step[first] = bound[first]
            at_bound[first] = True
            continue
        slope = gradient - curvature @ step
        inward = np.where(at_bound, np.where(step >= upper, -slope, slope), 0)
        if inward.max() <= 0:
            break
        at_bound[np.argmax(inward)] = False
    return step


def _with_secant(information: Floats, step: Floats, change: Floats) -> Floats:
    """Corrects the information along the last step to the curvature seen there (BFGS)."""
    image = information @ step
    expected = step @ image
    seen = step @ change
    is_believable = 0 < expected / MAX_SECANT_RATIO < seen < expected * MAX_SECANT_RATIO
    if np.abs(step).max() > MAX_SECANT_STEP or not is_believable:
        return information
    return information - np.outer(image, image) / expected + np.outer(change, change) / seen


def _nears_a_better_maximum(theta: Floats, value: float, known: Sequence[Optimum]) -> bool:
    return any(
        optimum.value > value and np.abs(theta - optimum.theta).max() < SAME_MAXIMUM
        for optimum in known
    )


def value_at(objective: Objective, parameters: Parameters, theta: Floats, profile: bool) -> float:
    """The log-likelihood at `theta`, or -inf if it is singular. The arguments are `maximise`'s."""
    return Evaluation(objective, parameters, theta, profile, None).value


def maximise(
    objective: Objective,
    parameters: Parameters,
    start: Floats,
    profile: bool,
    tolerance: float,
    prior: Prior | None = None,
    known: Sequence[Optimum] = (),
) -> Optimum:
    """Climbs a likelihood to a local maximum.

    Parameters
    ----------
    objective : Objective
        Gives the likelihood of a covariance.
    parameters : Parameters
        Gives the covariance at a vector theta.
    start : array
        The first theta.
    profile : bool
        Whether all the sills may be scaled together, to the best scale at each step.
    tolerance : float
        The climb ends when a step promises less log-likelihood than this.
    prior : Prior, optional
        Its log density is added to the log-likelihood.
    known : sequence of Optimum
        Maxima from other starts. The climb ends when it nears one of them.

    Returns
    -------
    Optimum
        Its value is -inf if the covariance is singular at `start`.
    """
    current = Evaluation(objective, parameters, start, profile, prior)
    if not np.isfinite(current.value):
        return Optimum(start, -np.inf)
    score = current.score()
    curvature = score.information
    radius = FIRST_RADIUS
    for _ in range(MAX_STEPS):
        refresh()
        lower, upper = parameters.bounds(current.theta)
        lower = np.maximum(lower - current.theta, -radius)
        upper = np.minimum(upper - current.theta, radius)
        step = _best_step(score.gradient, curvature, lower, upper)
        promise = score.gradient @ step - step @ curvature @ step / 2
        if not promise > tolerance:
            break
        if _nears_a_better_maximum(current.theta + step, current.value, known):
            break
        trial = Evaluation(objective, parameters, current.theta + step, profile, prior)
        gain = trial.value - current.value
        if not gain > POOR_GAIN * promise:
            radius = np.abs(step).max() / 3
        elif gain > GOOD_GAIN * promise:
            radius = min(2 * radius, MAX_RADIUS)
        if gain > 0:
            if gain < LAST_GAIN * tolerance:
                return Optimum(trial.theta, trial.value)
            previous_gradient = score.gradient
            score = trial.score()
            change = previous_gradient - score.gradient
            curvature = _with_secant(score.information, trial.theta - current.theta, change)
            current = trial
        del trial  # frees a rejected step's factor before the next is allocated
    return Optimum(current.theta, current.value)
