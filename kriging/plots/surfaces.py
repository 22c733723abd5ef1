"""Pictures of maps."""

from collections.abc import Sequence
from math import ceil
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from ..arrays import Floats
from ..geography.crs import reproject, unit_of
from ..geography.dataset import grid_of
from ..geography.grid import Grid
from ..io.packing import values_of
from .drawing import PLAIN_TEXT, SMALL_FONT, add_colour_bar, axes_to_draw_on, dots_to_show
from .orientation import directions, height_over_width, is_turned, stretch
from .panels import MOST_PANELS, Panel, panels_of

if TYPE_CHECKING:
    from geopandas import GeoDataFrame

# The width and the height of one map, in inches, as chosen by eye.
_LARGEST_MAP = 4.4, 5.28
_SMALLEST_MAP = 2.5, 1.5
_MARGINS = 1.1, 0.9  # for the title, the labels and the colour bar


def maps(
    surface: xr.Dataset | xr.DataArray,
    samples: "GeoDataFrame | None" = None,
    *,
    axes: Sequence[Axes] | None = None,
) -> list[Axes]:
    """Draws the prediction and its standard deviation side by side, with north up.

    Parameters
    ----------
    surface
        A grid. If it has no prediction and variance, each of its variables is drawn. Of a stack of
        maps, such as a volume or a series, the first is drawn.
    samples
        Points to mark with dots, in any CRS.
    axes
        The axes to draw on, one for each panel. By default a new figure is made.

    Returns
    -------
    list of matplotlib.axes.Axes
        The axes of the panels.

    Examples
    --------
    >>> import kriging as kg
    >>> model = kg.fit(kg.datasets.meuse(), "zinc", kernel=kg.Spherical(130_000, 900))
    >>> axes = kg.plots.maps(model.grid(100), model.samples, axes=Figure().subplots(1, 2))
    >>> [ax.get_title() for ax in axes]
    ['Prediction of zinc', 'Standard deviation']
    """
    panels = panels_of(surface)
    axes = axes_to_draw_on(axes, len(panels), _figure_size(panels[0], 1, len(panels)))
    for ax, panel in zip(axes, panels, strict=True):
        _draw_panel(ax, panel, samples)
    return axes


def map_figure(surface: xr.Dataset | xr.DataArray, samples: "GeoDataFrame | None" = None) -> Figure:
    """Makes the figure that `write` saves as a picture of a grid.

    Parameters
    ----------
    surface
        A grid, drawn as by `maps`. Of a stack, up to six maps are drawn.
    samples
        Points to mark with dots, in any CRS.

    Returns
    -------
    matplotlib.figure.Figure
        A figure that pyplot knows nothing of, so that it needs no screen and no closing.
    """
    panels = panels_of(surface, MOST_PANELS // 2)
    # An even number of columns keeps each deviation beside its prediction.
    most_columns = 4 if len(panels) % 4 == 0 or panels[-1].is_deviation else 3
    columns = min(len(panels), most_columns)
    rows = ceil(len(panels) / columns)
    figure = Figure(_figure_size(panels[0], rows, columns), layout="constrained")
    axes = [figure.add_subplot(rows, columns, index + 1) for index in range(len(panels))]
    for ax, panel in zip(axes, panels, strict=True):
        _draw_panel(ax, panel, samples)
    return figure


def _figure_size(panel: Panel, rows: int, columns: int) -> tuple[float, float]:
    ratio = height_over_width(grid_of(panel.layer))
    most_width, most_height = _LARGEST_MAP
    width = min(most_width, most_height / ratio)
    width, height = np.maximum((width, width * ratio), _SMALLEST_MAP) + _MARGINS
    return columns * width, rows * height


def _colour_scale(panel: Panel, values: Floats) -> dict[str, Any]:
    """That of directions ends in the colour that it starts with."""
    period = panel.layer.attrs.get("period")
    if panel.is_deviation:
        return {"cmap": "magma"}
    if period is None:
        return {"cmap": "viridis"}
    start = -period / 2 if np.any(values < 0) else 0
    return {"cmap": "twilight", "vmin": start, "vmax": start + period}


def _draw_panel(ax: Axes, panel: Panel, samples: "GeoDataFrame | None") -> None:
    grid = grid_of(panel.layer)
    values = values_of(panel.layer)
    left, dx, _, top, _, dy = grid.geotransform
    across = left, left + dx * len(grid.x)
    down = top, top + dy * len(grid.y)
    if is_turned(grid):
        values = values.T
        across, down = down, across
    image = ax.imshow(
        values,
        **_colour_scale(panel, values),
        extent=(*across, down[1], down[0]),
        aspect=stretch(grid),
        interpolation="nearest",
    )
    ax.set_xlim(*sorted(across, reverse="west" in directions(grid)))
    ax.set_ylim(*sorted(down, reverse="south" in directions(grid)))
    ax.set_title(panel.title, **PLAIN_TEXT)
    _label_axes(ax, grid)
    if np.isnan(values).all():
        _mark_as_empty(ax)
    else:
        _add_legend(ax, image, panel.layer.attrs.get("flag_meanings", "").split())
    if samples is not None:
        _draw_samples(ax, samples, grid)


def _label_axes(ax: Axes, grid: Grid) -> None:
    ax.ticklabel_format(useOffset=False, style="plain")
    ax.locator_params(nbins=4)
    ax.tick_params(labelsize=SMALL_FONT)
    ax.tick_params(axis="y", labelrotation=90)
    label = "y" if is_turned(grid) else "x"
    if grid.crs:
        label += f" ({unit_of(grid.crs)})"
    ax.set_xlabel(label, fontsize=SMALL_FONT, **PLAIN_TEXT)


def _mark_as_empty(ax: Axes) -> None:
    ax.text(
        0.5,
        0.5,
        "This map is empty",
        transform=ax.transAxes,
        horizontalalignment="center",
        verticalalignment="center",
        backgroundcolor="white",  # over any dots
    )


def _add_legend(ax: Axes, image: AxesImage, classes: list[str]) -> None:
    """Adds a colour bar: smooth for amounts, and with a named step for each of any classes."""
    bar = add_colour_bar(ax, image)
    if classes:
        palette = "turbo" if len(classes) > 10 else "Spectral"
        image.set_cmap(colormaps[palette].resampled(len(classes)))
        image.set_clim(-0.5, len(classes) - 0.5)
        bar.set_ticks(range(len(classes)), labels=classes, fontsize=SMALL_FONT, **PLAIN_TEXT)


def _draw_samples(ax: Axes, samples: "GeoDataFrame", grid: Grid) -> None:
    points = np.stack([samples.geometry.x, samples.geometry.y])
    if samples.crs and grid.crs:
        points = reproject(points, samples.crs, grid.crs)
    if grid.crs is not None and grid.crs.is_geographic:
        points[0] -= 360 * np.rint((points[0] - grid.x.mean()) / 360)
    if is_turned(grid):
        points = points[::-1]
    x, y = points[:, dots_to_show(points.shape[1])]
    size = float(np.clip(2500 / len(x), 0.15, 10))  # together they hide little of the map
    ax.scatter(x, y, size, "white", edgecolors="black", linewidths=size / 22, rasterized=True)
