"""One page that shows a map, and whether to trust it."""

import base64
import io
import re
from collections.abc import Callable
from dataclasses import dataclass

import xarray as xr
from matplotlib.figure import Figure

from .. import plots
from ..errors import KrigingError, captured_warnings
from ..geography.crs import crs_label
from ..io.result_notes import notes_of
from ..posterior.cross_validation.result import Validation
from .fitted import FittedModel
from .pages import render
from .summary import arguments_of, as_call, details_of
from .verdict import Verdict, rounded, verdict_with_outliers

MAX_PAIRS = 1e8  # in each variogram, which then takes well under a second
_SCORES = {
    "rmse": ("Typical error", "The root mean square of the errors (RMSE), in the data's unit."),
    "mae": ("Mean error size", "The mean of the errors, whatever their sign (MAE)."),
    "bias": (
        "Bias",
        "The mean of predicted less observed. It should be small beside the typical error.",
    ),
    "coverage95": ("Within the 95% interval", "The share of samples. It should be near 95%."),
    "z_spread": (
        "Errors over deviations",
        "Near 1 if the standard deviation is right; above 1 if too small, below 1 if too large.",
    ),
    "crps": ("CRPS", "One score for both accuracy and honesty. Lower is better."),
}


@dataclass(frozen=True)
class _Picture:
    """A PNG in Base64, or else the reason why there is none."""

    image: str | None = None
    reason: str = ""


def _picture(name: str, draw: Callable[[], Figure]) -> _Picture:
    image = io.BytesIO()
    try:
        figure = draw()
    except KrigingError as error:
        return _Picture(reason=f"There is no {name} here. {error}")
    with captured_warnings():  # of letters that the font lacks
        figure.savefig(image, format="png", dpi=110, bbox_inches="tight")
    return _Picture(base64.b64encode(image.getvalue()).decode())


def _variogram_figure(fitted: FittedModel) -> Figure:
    figure = Figure((11, 3.5), layout="constrained")
    overall = fitted.variogram(max_pairs=MAX_PAIRS)
    try:
        by_direction = fitted.variogram(azimuths=[0, 45, 90, 135], max_pairs=MAX_PAIRS)
    except KrigingError:  # there is no north
        figure.set_figwidth(6)
        overall.plot(fitted.kernel, ax=figure.subplots())
        return figure
    left, middle, right = figure.subplots(1, 3)
    overall.plot(fitted.kernel, ax=left)
    by_direction.plot(fitted.kernel, ax=middle)
    overall.plot_map(2 * overall.width, ax=right)
    return figure


def _validation_figure(validation: Validation) -> Figure:
    figure = Figure((9, 7), layout="constrained")
    validation.plot(axes=figure.subplots(2, 2))
    return figure


def _score_rows(validation: Validation) -> list[tuple[str, str, str]]:
    rows = []
    for key, (name, meaning) in _SCORES.items():
        score = validation.scores[key]
        rows.append((name, f"{score:.1%}" if key == "coverage95" else rounded(score), meaning))
    return rows


def _roughness_rows(validation: Validation) -> list[tuple[str, ...]]:
    return [
        (
            str(ground).capitalize(),
            rounded(row["roughness"]),
            f"{row['coverage50']:.0%}",
            f"{row['coverage95']:.0%}",
            f"{row['effective_count']:,.0f}",
        )
        for ground, row in validation.coverage_by_roughness.iterrows()
    ]


def _with_short_numbers(text: str) -> str:
    return re.sub(r"\d+\.\d+(e[-+]?\d+)?", lambda number: f"{float(number[0]):.3g}", text)


def _candidate_rows(fitted: FittedModel) -> list[tuple[object, ...]]:
    return [
        (
            _with_short_numbers(repr(candidate.kernel)),
            candidate.trend,
            candidate.transform or "none",
            rounded(candidate.crps),
            rounded(candidate.rmse),
            f"{candidate.coverage95:.0%}",
        )
        for candidate in fitted.candidates
    ]


def _why_this_model(fitted: FittedModel) -> str:
    if not fitted.candidates:
        return "The kernel was given. Any parameters that it left out were estimated by likelihood."
    text = (
        f"It was chosen from the {len(fitted.candidates)} candidates below. Each was fitted by "
        "likelihood, and then predicted blocks of samples that were held out, of the size of the "
        "gaps in the data. The one with the lowest errors won, after a small penalty for each "
        "added part."
    )
    if not fitted.predictor.transform.is_identity:
        text += (
            " The values are skewed, or cannot be negative, so they are kriged on another scale "
            "and brought back."
        )
    return text


def report(
    fitted: FittedModel,
    make_surface: Callable[[], xr.Dataset],
    make_validation: Callable[[], Validation],
) -> str:
    """The page, in HTML. In place of a part that cannot be made, it gives the reason."""
    notes = list(fitted.notes_with_caution)

    def draw_map() -> Figure:
        surface = make_surface()
        figure = plots.map_figure(surface, fitted.samples_table())
        notes.extend(notes_of(surface))
        return figure

    pictures = {
        "map": _picture("map", draw_map),
        "variogram": _picture("variogram", lambda: _variogram_figure(fitted)),
    }
    verdict = Verdict(["The model could not be checked."], is_doubtful=True)
    scores = []
    roughness = []
    scheme = ""
    try:
        validation = make_validation()
    except KrigingError as error:
        pictures["validation"] = _Picture(reason=str(error))
    else:
        pictures["validation"] = _picture("validation", lambda: _validation_figure(validation))
        verdict = verdict_with_outliers(validation)
        scores = _score_rows(validation)
        roughness = _roughness_rows(validation)
        scheme = validation.method
        notes += validation.notes

    values = fitted.input_data.observed.values
    crs = crs_label(fitted.predictor.space.crs)
    return render(
        "report.html",
        name=fitted.name,
        samples=f"{len(values):,} samples from {values.min():.6g} to {values.max():.6g}, in {crs}",
        verdict=verdict,
        pictures=pictures,
        notes=list(dict.fromkeys(notes)),
        scores=scores,
        roughness=roughness,
        scheme=scheme,
        reason=_why_this_model(fitted),
        summary="\n".join([as_call(arguments_of(fitted)), *details_of(fitted)]),
        candidates=_candidate_rows(fitted),
    )
