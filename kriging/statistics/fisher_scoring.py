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
from .parameters import Parameters, Setting
from .priors import Prior

MOST_STEPS = 100
LONGEST_STEP = 3.0
NEAR = 0.3  # in every parameter


@dataclass(frozen=True)
class Optimum:
    theta: Floats
    value: float  # with the prior, if there is one


class _Trial:
    """The likelihood at theta. Where the overall scale is free, it is set to its best value."""

    def __init__(
        self,
        objective: Objective,
        parameters: Parameters,
        theta: Floats,
        profile: bool,
        prior: Prior | None,
    ) -> None:
        self.theta, self.value = theta, -np.inf
        self.setting: Setting = parameters.setting(theta)
        try:
            self.likelihood = objective(self.setting.description)
        except SingularSystemError:
            return
        self.scale = self.likelihood.quadratic / self.likelihood.freedom if profile else 1.0
        self.theta = theta + np.log(self.scale) * parameters.amplitudes
        self.belief = prior.at(theta) if prior else (0.0, 0.0, 0.0)
        self.value = self.likelihood.value(self.scale) + self.belief[0]

    def slopes(self) -> Score:
        """Can be taken once: it lets go of the factor."""
        slopes = self.likelihood.slopes(self.setting.directions, self.scale)
        del self.likelihood
        jacobian, (_, pull, stiffness) = self.setting.jacobian, self.belief
        information = jacobian @ slopes.information @ jacobian.T + stiffness
        return Score(jacobian @ slopes.gradient + pull, information)


def _best_step(gradient: Floats, curvature: Floats, lower: Floats, upper: Floats) -> Floats:
    """Maximises the quadratic model within a box, by active sets."""
    curvature = curvature + np.diag(1e-9 * np.diag(curvature) + 1e-12)
    step, held = np.zeros_like(gradient), np.zeros(len(gradient), bool)
    for _ in range(4 * len(step) + 4):
        move = np.zeros_like(step)
        pull = gradient - curvature @ step
        move[~held] = np.linalg.solve(curvature[~held][:, ~held], pull[~held])
        wall = np.where(move > 0, upper, lower)
        room = np.divide(wall - step, move, out=np.full_like(step, np.inf), where=move != 0)
        first = np.argmin(room)
        step += min(room[first], 1) * move
        if room[first] < 1:
            step[first], held[first] = wall[first], True
            continue
        pull = gradient - curvature @ step
        inward = held * np.where(step >= upper, -pull, pull)
        if inward.max() <= 0:
            break
        held[np.argmax(inward)] = False
    return step


def _with_secant(information: Floats, step: Floats, change: Floats) -> Floats:
    """Corrects the information along the last step to the curvature seen there (BFGS)."""
    image = information @ step
    expected, seen = step @ image, step @ change
    if np.abs(step).max() > 1 or not 0 < 0.05 * expected < seen < 20 * expected:
        return information
    return information - np.outer(image, image) / expected + np.outer(change, change) / seen


def value_at(objective: Objective, parameters: Parameters, theta: Floats, profile: bool) -> float:
    return _Trial(objective, parameters, theta, profile, None).value


def maximise(
    objective: Objective,
    parameters: Parameters,
    start: Floats,
    profile: bool,
    tolerance: float,
    prior: Prior | None = None,
    known: Sequence[Optimum] = (),
) -> Optimum:
    """Climbs from `start` until a step promises less than `tolerance` in log-likelihood, or leads
    to a `known` maximum.
    """
    current = _Trial(objective, parameters, start, profile, prior)
    if not np.isfinite(current.value):
        return Optimum(start, -np.inf)
    slopes, radius = current.slopes(), 1.5
    curvature = slopes.information
    for _ in range(MOST_STEPS):
        refresh()
        lower, upper = (limit - current.theta for limit in parameters.bounds(current.theta))
        box = np.maximum(lower, -radius), np.minimum(upper, radius)
        step = _best_step(slopes.gradient, curvature, *box)
        promise = slopes.gradient @ step - step @ curvature @ step / 2
        if not promise > tolerance:
            break
        if any(
            own.value > current.value and np.abs(current.theta + step - own.theta).max() < NEAR
            for own in known
        ):
            break
        trial = _Trial(objective, parameters, current.theta + step, profile, prior)
        gain = trial.value - current.value
        if not gain > 0.25 * promise:
            radius = np.abs(step).max() / 3
        elif gain > 0.75 * promise:
            radius = min(2 * radius, LONGEST_STEP)
        if gain > 0:
            if gain < 10 * tolerance:
                return Optimum(trial.theta, trial.value)
            before, slopes = slopes, trial.slopes()
            change = before.gradient - slopes.gradient
            curvature = _with_secant(slopes.information, trial.theta - current.theta, change)
            current = trial
        del trial
    return Optimum(current.theta, current.value)
