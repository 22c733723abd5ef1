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
# A coverage is wrong if one so far beyond its limit has less than this chance.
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


_CONSEQUENCES = {
    _Width.TOO_NARROW: "is too small: the map is less sure than it says",
    _Width.TOO_WIDE: "is too large: the map is surer than it says",
}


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


def _finding(coverages: dict[float, float], faults: dict[_Width, float]) -> str:
    """The end of a sentence: which intervals fail, and what follows from that."""
    shown = " and ".join(
        f"the {level:.0%} intervals hold {coverages[level]:.0%}" for level in faults.values()
    )
    if len(faults) > 1:
        return f"{shown}, so the errors do not have the distribution that the model gives them"
    ((width, level),) = faults.items()
    if width is _Width.TOO_NARROW and level > 0.95:
        return f"{shown}, so large errors are more common than the model says"
    return f"{shown}, so the standard deviation {_CONSEQUENCES[width]}"


def _findings_on_roughness(validation: Validation) -> list[str]:
    table = validation.coverage_by_roughness
    findings = []
    for ground in table.index.intersection(["quietest", "roughest"]):
        row = table.loc[ground]
        coverages = {0.5: row["coverage50"], 0.95: row["coverage95"]}
        faults = _faults(coverages, row["effective_count"], ROUGHNESS_LIMITS)
        if faults:
            findings.append(f"On the {ground} fifth of the ground, {_finding(coverages, faults)}.")
    return findings


def _on_intervals(validation: Validation) -> Verdict:
    coverages = {level: float(validation.coverage_curve.loc[level]) for level in CURVE_LIMITS}
    count = validation.effective_count
    findings = _findings_on_roughness(validation)
    faults = _faults(coverages, count, CURVE_LIMITS)
    if faults:
        findings.insert(0, f"Over the whole map, {_finding(coverages, faults)}.")
    is_uncertain = validation.table["z"].count() < FEW_SAMPLES or count < FEW_INDEPENDENT_SAMPLES

    sentences = [
        f"The 95% intervals hold {coverages[0.95]:.0%} of the samples, and the 50% intervals "
        f"{coverages[0.5]:.0%}.",
        *findings,
    ]
    if is_uncertain:
        sentences.append("With so few independent samples, this is itself uncertain.")
    elif not findings:
        sentences.append(
            "Intervals of every width are as right as these samples can show, on quiet and on "
            "rough ground, so the standard deviation can be trusted."
        )
    return Verdict([" ".join(sentences)], bool(findings or is_uncertain))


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
