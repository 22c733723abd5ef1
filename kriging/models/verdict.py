"""A cross-validation's scores in plain words."""

import math
from dataclasses import dataclass

from ..errors import listing
from ..posterior.cross_validation import Validation

# These decide only the wording, and are judgements.
LITTLE_EXPLAINED = 0.2  # a share of the values' variance
NOTHING_EXPLAINED = 0.005  # which rounds to 0%
FEW_SAMPLES = 30
COVERAGE_TOLERANCE = 0.02  # on either side of 95%, besides what chance gives
CHANCE_IN_STANDARD_ERRORS = 2.5
OVERCAUTIOUS_Z_SPREAD = 0.5
MAX_LISTED_ROWS = 10


@dataclass(frozen=True)
class Verdict:
    """Some paragraphs, and whether they give cause for doubt."""

    paragraphs: list[str]
    is_doubtful: bool


def rounded(value: float) -> str:
    """To three significant digits, without an exponent."""
    return f"{float(f'{value:.3g}'):,.10g}"


def _on_accuracy(rmse: float, spread: float) -> Verdict:
    explained = 1 - (rmse / spread) ** 2 if spread else 0.0
    share = f"{min(explained, 0.99):.0%}" if explained > NOTHING_EXPLAINED else "none"
    text = (
        f"A sample that is left out is typically missed by {rounded(rmse)}. The mean of all "
        f"samples would miss it by {rounded(spread)}, so the map explains {share} of the variation."
    )
    if explained < LITTLE_EXPLAINED:
        text += " That is little: do not read much into its pattern."
    return Verdict([text], explained < LITTLE_EXPLAINED)


def _on_intervals(coverage: float, z_spread: float, count: int) -> Verdict:
    tolerance = COVERAGE_TOLERANCE + CHANCE_IN_STANDARD_ERRORS * math.sqrt(0.95 * 0.05 / count)
    is_narrow = coverage < 0.95 - tolerance
    if is_narrow:
        finding = "is too small: the map is less sure than it says."
    elif coverage > 0.95 + tolerance or z_spread < OVERCAUTIOUS_Z_SPREAD:
        finding = "errs on the safe side."
    else:
        finding = "can be trusted."
    text = (
        f"The 95% intervals hold {coverage:.0%} of the samples, so the standard deviation {finding}"
    )
    if count < FEW_SAMPLES:
        text += " With so few samples, this is itself uncertain."
    return Verdict([text], is_narrow or count < FEW_SAMPLES)


def verdict_on(validation: Validation) -> Verdict:
    """How much the map explains, whether its intervals hold, and which rows to check."""
    scores = validation.scores
    observed = validation.table.dropna(subset="z")["observed"]
    accuracy = _on_accuracy(scores["rmse"], observed.std(ddof=0))
    intervals = _on_intervals(scores["coverage95"], scores["z_spread"], len(observed))
    paragraphs = accuracy.paragraphs + intervals.paragraphs
    if validation.outlier_rows:
        rows = listing(validation.outlier_rows, MAX_LISTED_ROWS)
        paragraphs.append(f"Rows to check, as they differ from those nearby: {rows}.")
    return Verdict(paragraphs, bool(accuracy.is_doubtful or intervals.is_doubtful))
