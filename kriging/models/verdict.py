"""A cross-validation's scores in plain words."""

import math
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np
from scipy.special import betainc

from ..errors import listing
from ..posterior.cross_validation.result import Validation

# These decide only the wording and the colour, and are judgements.
LITTLE_EXPLAINED = 0.2  # a share of the values' variance
NOTHING_EXPLAINED = 0.005  # which rounds to 0%
FEW_SAMPLES = 30
FEW_INDEPENDENT_SAMPLES = 10
LEAST_DISTANCE_RATIO = 0.5  # of the held-out samples' distances to the cells'
MAX_LISTED_ROWS = 10

# For intervals of each probability, the least and the most coverage that count as right. Over all
# the samples, that is a standard deviation which is right to within a sixth or so.
CURVE_LIMITS = {
    0.95: (0.93, 0.97),
    0.5: (0.45, 0.55),
    0.8: (0.76, 0.84),
    0.2: (0.16, 0.24),
    0.99: (0.97, 1.0),
}
ROUGHNESS_LIMITS = {0.95: (0.88, 0.99), 0.5: (0.35, 0.65)}  # in the quietest and roughest fifths
# A coverage is wrong if one so far beyond its limit has less than this chance. With it, the right
# model passed in at least 27 of 30 simulations on each of eleven layouts of 50 to 700 samples.
SIGNIFICANCE = 0.02


@dataclass(frozen=True)
class Verdict:
    """Some paragraphs, and whether they give cause for doubt."""

    paragraphs: list[str]
    is_doubtful: bool


class _Width(Enum):
    RIGHT = auto()
    TOO_NARROW = auto()
    TOO_WIDE = auto()


def rounded(value: float) -> str:
    """To three significant digits, without an exponent."""
    return f"{float(f'{value:.3g}'):,.10g}"


def _on_accuracy(validation: Validation) -> Verdict:
    is_scored = validation.table["z"].notna().to_numpy()
    observed = validation.table["observed"].to_numpy()[is_scored]
    weights = validation.weights.to_numpy()[is_scored]
    deviations = observed - np.average(observed, weights=weights)
    spread = math.sqrt(np.average(deviations**2, weights=weights)) if np.ptp(observed) else 0.0
    rmse = validation.scores["rmse"]
    explained = 1 - (rmse / spread) ** 2 if spread else 0.0
    share = f"{min(explained, 0.99):.0%}" if explained > NOTHING_EXPLAINED else "none"
    text = (
        f"A sample that is left out is typically missed by {rounded(rmse)}. The mean of all "
        f"samples would miss it by {rounded(spread)}, so the map explains {share} of the variation."
    )
    if explained < LITTLE_EXPLAINED:
        text += " That is little: do not read much into its pattern."
    return Verdict([text], explained < LITTLE_EXPLAINED)


def _width(coverage: float, count: float, limits: tuple[float, float]) -> _Width:
    """Tests the coverage of `count` independent samples by the binomial tails at its limits."""
    low, high = limits
    inside = coverage * count
    outside = count - inside
    if coverage < low and betainc(outside, inside + 1, 1 - low) < SIGNIFICANCE:
        return _Width.TOO_NARROW
    if coverage > high and betainc(inside, outside + 1, high) < SIGNIFICANCE:
        return _Width.TOO_WIDE
    return _Width.RIGHT


def _faults(
    coverages: dict[float, float], count: float, limits: dict[float, tuple[float, float]]
) -> dict[_Width, float]:
    """For each way of being wrong, the first probability whose intervals show it."""
    faults: dict[_Width, float] = {}
    for level, bounds in limits.items():
        width = _width(coverages[level], count, bounds)
        if width is not _Width.RIGHT:
            faults.setdefault(width, level)
    return faults


def _consequence(faults: dict[_Width, float]) -> str:
    if len(faults) > 1:
        return "the errors do not have the distribution that the model gives them"
    if _Width.TOO_WIDE in faults:
        return "the standard deviation is too large: the map is surer than it says"
    if faults[_Width.TOO_NARROW] > 0.95:
        return "large errors are more common than the model says"
    return "the standard deviation is too small: the map is less sure than it says"


def _findings(validation: Validation) -> list[str]:
    """A sentence for the whole map and for each end of the roughness, if its intervals fail."""
    curve = {level: float(validation.coverage_curve.loc[level]) for level in CURVE_LIMITS}
    checks = [("Over the whole map", curve, validation.effective_count, CURVE_LIMITS)]
    for ground, row in validation.coverage_by_roughness.iterrows():
        if ground in ("quietest", "roughest"):
            coverages = {0.5: row["coverage50"], 0.95: row["coverage95"]}
            where = f"On the {ground} fifth of the ground"
            checks.append((where, coverages, row["effective_count"], ROUGHNESS_LIMITS))

    findings = []
    last_consequence = None
    for where, coverages, count, limits in checks:
        faults = _faults(coverages, count, limits)
        if not faults:
            continue
        shown = " and ".join(
            f"the {level:.0%} intervals hold {coverages[level]:.0%}" for level in faults.values()
        )
        consequence = _consequence(faults)
        if consequence == last_consequence:
            findings.append(f"{where}, {shown}.")
        else:
            findings.append(f"{where}, {shown}, so {consequence}.")
        last_consequence = consequence
    return findings


def _on_intervals(validation: Validation) -> Verdict:
    findings = _findings(validation)
    count = validation.table["z"].count()
    if count < FEW_SAMPLES or validation.effective_count < FEW_INDEPENDENT_SAMPLES:
        findings.append("With so few independent samples, this is itself uncertain.")
    ratio = validation.distance_ratio
    if ratio is not None and ratio < LEAST_DISTANCE_RATIO:
        findings.append("The samples cannot show how large the errors are in the map's wide gaps.")
    curve = validation.coverage_curve
    overall = (
        f"The 95% intervals hold {curve.loc[0.95]:.0%} of the samples, and the 50% intervals "
        f"{curve.loc[0.5]:.0%}."
    )
    if findings:
        return Verdict([" ".join([overall, *findings])], is_doubtful=True)
    approval = (
        "Intervals of every width are as right as these samples can show, on quiet and on rough "
        "ground, so the standard deviation can be trusted."
    )
    return Verdict([f"{overall} {approval}"], is_doubtful=False)


def verdict_on(validation: Validation) -> Verdict:
    """How much the map explains, and whether its intervals hold."""
    accuracy = _on_accuracy(validation)
    intervals = _on_intervals(validation)
    is_doubtful = bool(accuracy.is_doubtful or intervals.is_doubtful)
    return Verdict(accuracy.paragraphs + intervals.paragraphs, is_doubtful)


def verdict_with_outliers(validation: Validation) -> Verdict:
    """As `verdict_on`, and then which rows to check."""
    verdict = verdict_on(validation)
    if not validation.outlier_rows:
        return verdict
    rows = listing(validation.outlier_rows, MAX_LISTED_ROWS)
    advice = f"Rows to check, as they differ from those nearby: {rows}."
    return Verdict([*verdict.paragraphs, advice], verdict.is_doubtful)
