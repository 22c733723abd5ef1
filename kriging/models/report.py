"""One page that shows a map, and whether to trust it."""

import base64
import io
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from .. import plots
from ..errors import KrigingError, captured_warnings, listing
from ..geography.crs import crs_label
from ..posterior.cross_validation import Validation
from .pages import render

if TYPE_CHECKING:
    from .model import Model

MOST_PAIRS = 1e8
_MEANINGS = {
    "rmse": ("Typical error", "The root mean square of the errors (RMSE), in the data's unit."),
    "mae": ("Mean error size", "The mean of the errors, whatever their sign (MAE)."),
    "bias": (
        "Bias",
        "The mean of predicted less observed. It should be small beside the typical error.",
    ),
    "coverage95": ("Within the 95% interval", "The share of samples. It should be near 95%."),
    "z_spread": (
        "Errors over deviations",
        "Near 1 if the standard deviation is honest; above 1 if it is too small.",
    ),
    "crps": ("CRPS", "One score for both accuracy and honesty. Lower is better."),
}


def _rounded(value: float) -> str:
    return f"{float(f'{value:.3g}'):,.10g}"


def verdict(found: Validation) -> tuple[list[str], bool]:
    """The scores in plain words, and whether they give cause for doubt."""
    scores, table = found.scores, found.table.dropna(subset="z")
    spread, covered = table["observed"].std(ddof=0), scores["coverage95"]
    explained = 1 - (scores["rmse"] / spread) ** 2 if spread else 0.0
    lines = [
        f"A sample that is left out is typically missed by {_rounded(scores['rmse'])}. The mean of "
        f"all samples would miss it by {_rounded(spread)}, so the map explains "
        + (
            f"{min(explained, 0.99):.0%} of the variation."
            if explained > 0.005
            else "none of the variation."
        )
        + " That is little: do not read much into its pattern." * bool(explained < 0.2)
    ]
    chance = 2.5 * np.sqrt(0.95 * 0.05 / len(table))
    narrow, wide = covered < 0.93 - chance, covered > 0.97 + chance or scores["z_spread"] < 0.5
    lines.append(
        f"The 95% intervals hold {covered:.0%} of the samples, so the standard deviation "
        + (
            "is too small: the map is less sure than it says."
            if narrow
            else "errs on the safe side."
            if wide
            else "can be trusted."
        )
        + " With so few samples, this is itself uncertain." * (len(table) < 30)
    )
    if found.outlier_rows:
        lines.append(
            f"Rows to check, as they differ from those nearby: {listing(found.outlier_rows, 10)}."
        )
    return lines, bool(explained < 0.2 or narrow or len(table) < 30)


def _reason(model: "Model") -> str:
    if not (count := len(model.candidates)):
        return "The kernel was given. Any parameters that it left out were estimated by likelihood."
    transformed = (
        " The values are skewed, or cannot be negative, so they are kriged on another scale "
        "and brought back." * bool(model._predictor.transform.text)
    )
    return (
        f"It was chosen from the {count} candidates below. Each was fitted by likelihood, and then "
        "predicted blocks of samples that were held out, of the size of the gaps in the data. The "
        f"one with the lowest errors won, after a small penalty for each added part.{transformed}"
    )


def _short(value: object) -> str:
    return re.sub(r"\d+\.\d+(e[-+]?\d+)?", lambda own: f"{float(own[0]):.3g}", str(value))


def _variogram_figure(model: "Model") -> Figure:
    found, figure = model.variogram(max_pairs=MOST_PAIRS), Figure((11, 3.5), layout="constrained")
    try:
        turned = model.variogram(azimuths=[0, 45, 90, 135], max_pairs=MOST_PAIRS)
    except KrigingError:  # there is no north
        figure.set_figwidth(6)
        found.plot(model.kernel, ax=figure.subplots())
        return figure
    plain, directional, lags = figure.subplots(1, 3)
    found.plot(model.kernel, ax=plain)
    turned.plot(model.kernel, ax=directional)
    found.plot_map(2 * found.width, ax=lags)
    return figure


def _validation_figure(found: Validation) -> Figure:
    figure = Figure((11, 3.5), layout="constrained")
    found.plot(axes=figure.subplots(1, 3))
    return figure


def _encoded(figure: Figure) -> str:
    with captured_warnings():  # of letters that the font lacks
        figure.savefig(image := io.BytesIO(), format="png", dpi=110, bbox_inches="tight")
    return base64.b64encode(image.getvalue()).decode()


def report(model: "Model", surface: xr.Dataset | None, found: Validation | None) -> str:
    pictures: dict[str, str | None] = {"validation": None}
    gaps, lines, doubtful, scores = {}, ["The model could not be checked."], True, []

    def draw(name: str, make: Callable[[], Figure]) -> None:
        try:
            pictures[name] = _encoded(make())
        except KrigingError as error:
            pictures[name], gaps[name] = None, f"There is no {name} here. {error}"

    draw(
        "map",
        lambda: plots.map_figure(
            model.grid(chunks="auto") if surface is None else surface, model.samples
        ),
    )
    draw("variogram", lambda: _variogram_figure(model))
    try:
        checked = found = found or model.cross_validate()
    except KrigingError as error:
        gaps["validation"] = str(error)
    else:
        draw("validation", lambda: _validation_figure(checked))
        lines, doubtful = verdict(found)
        for key, (name, meaning) in _MEANINGS.items():
            value = found.scores[key]
            scores.append(
                (name, f"{value:.1%}" if key == "coverage95" else _rounded(value), meaning)
            )
    values = model._observed.values
    candidates: list[Any] = [
        (
            _short(row.kernel),
            row.trend,
            row.transform or "none",
            _rounded(row.crps),
            _rounded(row.rmse),
            f"{row.coverage95:.0%}",
        )
        for row in model.candidates.itertuples()
    ]
    return render(
        "report.html",
        model=model,
        samples=f"{model.n_samples:,} samples from {values.min():.6g} to {values.max():.6g}, "
        f"in {crs_label(model.crs)}",
        verdict=lines,
        doubtful=doubtful,
        pictures=pictures,
        gaps=gaps,
        notes=[*model.notes, *(found.notes if found else ())],
        scores=scores,
        scheme=found and found.method,
        reason=_reason(model),
        summary="\n".join(
            line.strip() for line in repr(model).splitlines()[1:] if line.strip() not in model.notes
        ),
        candidates=candidates,
    )
