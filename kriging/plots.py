"""Pictures. Each function draws on the matplotlib axes that it is given, or on new ones, and
returns them.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from math import prod
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import ndtri

from .errors import KrigingError
from .geography.cf import with_mapping_as_coordinate
from .geography.crs import reproject, unit_of
from .geography.dataset import axis_names, grid_of
from .geography.grid import Grid
from .io.atomic_writes import replacing
from .io.packing import Packing
from .kernels import Kernel
from .tables.provenance import Stamp

if TYPE_CHECKING:
    from .models.variogram import Variogram
    from .posterior.cross_validation import Validation

MOST_PIXELS = 1500  # on a side; a larger map is thinned
MOST_DOTS = 20_000
MOST_PANELS = 12
_PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}  # for users' own words

Panel = tuple[xr.DataArray, str, str]  # a map, its title and its colours


def _axes(given: Any, count: int, size: tuple[float, float]) -> list[Axes]:
    if given is None:
        from matplotlib import pyplot

        given = pyplot.subplots(1, count, figsize=size, layout="constrained")[1]
    axes = list(np.ravel(given))
    if len(axes) != count or not all(isinstance(own, Axes) for own in axes):
        raise KrigingError(f"This plot needs {count} matplotlib axes, not {given!r}.")
    return axes


def _some(count: int) -> Any:
    return (
        np.random.default_rng(0).permutation(count)[:MOST_DOTS] if count > MOST_DOTS else np.s_[:]
    )


def _maps_of(surface: xr.Dataset, most: int) -> Iterator[tuple[xr.Dataset, str]]:
    """The first of a stack of maps, thinned, each with words that say which it is."""
    x, y = axis_names(surface)
    outer = {dim: size for dim, size in surface.sizes.items() if dim not in (x, y)}
    step, count = -(-max(surface.sizes[x], surface.sizes[y]) // MOST_PIXELS), prod(outer.values())
    surface = surface.isel(dict.fromkeys((x, y), slice(None, None, step)))
    for number, picks in enumerate(islice(np.ndindex(*outer.values()), most), 1):
        level = dict(zip(outer, picks, strict=True))
        labels = (
            f"{dim} {surface.get_index(dim)[k]}".removesuffix(" 00:00:00")
            for dim, k in level.items()
        )
        words = (
            "\n" * bool(level) + ", ".join(labels) + f" ({number} of {count:,})" * (count > most)
        )
        yield surface.isel(level).transpose(y, x).compute(), words


def _panels(surface: xr.Dataset | xr.DataArray, most: int = 1) -> list[Panel]:
    if isinstance(surface, xr.DataArray):
        surface = surface.to_dataset(name=surface.name or "value")
    surface = with_mapping_as_coordinate(surface)
    name, paired = surface.attrs.get("value"), {"prediction", "variance"} <= set(surface)
    keys = (
        ["prediction", "variance"] if paired else [key for key in surface if surface[key].ndim > 1]
    )
    if not keys:
        raise KrigingError("There is no map to plot: no variable is on y and x.")
    of, panels = f" of {name}" if name and "variable" not in surface.dims else "", []
    for part, words in _maps_of(surface[keys], most):
        if paired:
            panels.append((part["prediction"], f"Prediction{of}{words}", "viridis"))
            panels.append((part["variance"] ** 0.5, f"Standard deviation{words}", "magma"))
        else:
            panels += [(own, f"{key}{words}", "viridis") for key, own in part.items()]
    return panels[: MOST_PANELS - 1] + panels[MOST_PANELS - 1 :][-1:]


def _stretch(grid: Grid) -> float:
    """A cell's height on the page over its width, for cells of equal sides in the CRS."""
    geographic = grid.crs is not None and grid.crs.is_geographic
    return 1 / max(np.cos(np.radians(grid.y.mean())), 0.2) if geographic else 1.0


def _directions(grid: Grid) -> tuple[str, str]:
    """Where x and y point on the ground. Round a pole, they count as east and north."""
    if grid.crs is not None:
        first, second = (axis.direction for axis in grid.crs.axis_info[:2])
        if first in ("east", "west") and second in ("north", "south"):
            return first, second
        # Of the CRSs that name a northing first, only those with (north, east) are given swapped.
        if (first, second) in (("north", "west"), ("south", "west"), ("south", "east")):
            return first, second
    return "east", "north"


def _is_turned(grid: Grid) -> bool:
    """Whether x runs up or down the page, as in Krovak's projection."""
    return _directions(grid)[0] in ("north", "south")


def _draw(ax: Axes, layer: xr.DataArray, title: str, colours: str) -> None:
    grid = grid_of(layer)
    packing = Packing.of(layer)
    values = packing.scaled(packing.masked(layer.to_numpy()))
    left, dx, _, top, _, dy = grid.geotransform
    across = left, left + dx * len(grid.x)
    down = top, top + dy * len(grid.y)
    if _is_turned(grid):
        values = values.T
        across, down = down, across
    extent = (*across, down[1], down[0])
    image = ax.imshow(
        values, colours, extent=extent, aspect=_stretch(grid), interpolation="nearest"
    )
    directions = _directions(grid)
    ax.set_xlim(*sorted(across, reverse="west" in directions))
    ax.set_ylim(*sorted(down, reverse="south" in directions))
    ax.set_title(title, **_PLAIN)
    ax.ticklabel_format(useOffset=False, style="plain")
    ax.locator_params(nbins=4)
    ax.tick_params(labelsize=8)
    ax.tick_params(axis="y", labelrotation=90)
    name = "y" if _is_turned(grid) else "x"
    ax.set_xlabel(f"{name} ({unit_of(grid.crs)})" if grid.crs else name, fontsize=8, **_PLAIN)
    bar = ax.figure.colorbar(image, cax=ax.inset_axes((1.03, 0, 0.04, 1)))
    if classes := layer.attrs.get("flag_meanings", "").split():
        image.set_cmap(
            colormaps["turbo" if len(classes) > 10 else "Spectral"].resampled(len(classes))
        )
        image.set_clim(-0.5, len(classes) - 0.5)
        bar.set_ticks(range(len(classes)), labels=classes, fontsize=8, **_PLAIN)


def _dots(samples: pd.DataFrame, grid: Grid) -> Any:
    xy = np.stack([samples.geometry.x, samples.geometry.y])
    if samples.crs and grid.crs:
        xy = reproject(xy, samples.crs, grid.crs)
    if grid.crs is not None and grid.crs.is_geographic:
        xy[0] -= 360 * np.rint((xy[0] - grid.x.mean()) / 360)
    if _is_turned(grid):
        xy = xy[::-1]
    return xy[:, _some(xy.shape[1])]


def maps(
    surface: xr.Dataset | xr.DataArray, samples: Any = None, *, axes: Sequence[Axes] | None = None
) -> list[Axes]:
    """The prediction and its standard deviation side by side, with a dot on each of the `samples`,
    a GeoDataFrame. Of any other grid, it draws each variable; of a stack, the first map.
    """
    panels = _panels(surface)
    return _fill(_axes(axes, len(panels), _size(panels, len(panels))), panels, samples)


def _size(panels: list[Panel], across: int) -> tuple[float, float]:
    grid = grid_of(panels[0][0])
    shape = abs(len(grid.y) * grid.steps[1] / len(grid.x) / grid.steps[0]) * _stretch(grid)
    if _is_turned(grid):
        shape = 1 / shape
    width = 4.4 / max(1, shape / 1.2)
    return across * (max(width, 2.5) + 1.1), -(-len(panels) // across) * (
        max(width * shape, 1.5) + 0.9
    )


def _fill(axes: list[Axes], panels: list[Panel], samples: Any) -> list[Axes]:
    for ax, panel in zip(axes, panels, strict=True):
        _draw(ax, *panel)
        if samples is not None:
            x, y = _dots(samples, grid_of(panel[0]))
            size = float(np.clip(2500 / len(x), 0.15, 10))
            ax.scatter(
                x, y, size, "white", edgecolors="black", linewidths=size / 22, rasterized=True
            )
    return axes


def map_figure(surface: xr.Dataset | xr.DataArray, samples: Any = None) -> Figure:
    """`maps` on a figure that pyplot knows nothing of, and of up to six maps of a stack."""
    panels = _panels(surface, MOST_PANELS // 2)
    across = min(len(panels), 4 if len(panels) % 4 == 0 or panels[-1][2] == "magma" else 3)
    figure = Figure(_size(panels, across), layout="constrained")
    down = -(-len(panels) // across)
    _fill([figure.add_subplot(down, across, k + 1) for k in range(len(panels))], panels, samples)
    return figure


def variogram(
    found: "Variogram", kernel: Kernel | str | None = None, *, ax: Axes | None = None
) -> Axes:
    """The bins in each direction and, if one is given, a kernel's curves."""
    (ax,), table = _axes(ax, 1, (6, 4)), found.table
    angles = [name for name in ("azimuth", "dip") if name in table]
    for key, rows in table.groupby(angles, sort=False) if angles else [((), table)]:
        direction = dict(zip(angles, key, strict=True))
        label = ", ".join(f"{name} {angle:g}°" for name, angle in direction.items())
        style = "o" if kernel else "o-"
        (dots,) = ax.plot(rows["distance"], rows["gamma"], style, markersize=4, label=label)
        if kernel:
            lags = pd.DataFrame({"distance": np.linspace(0, found.cutoff, 200), **direction})
            ax.plot(lags["distance"], found.expected(kernel, lags), color=dots.get_color())
    ax.set_xlabel(f"distance ({found.unit})", **_PLAIN)
    names = f"{found.name} and {found.cross}" if found.cross else found.name
    ax.set_ylabel(f"semivariance of {names}", **_PLAIN)
    ax.set_xlim(0, found.cutoff)
    ax.set_ylim(min(ax.dataLim.y0, 0) * 1.05, max(ax.get_ylim()[1], 0))
    if angles:
        ax.legend(frameon=False, fontsize=8)
    return ax


def variogram_map(
    found: "Variogram", width: float | None = None, *, ax: Axes | None = None
) -> Axes:
    """The semivariance at each lag east and north. The field is most alike along the dark axis."""
    (ax,), lags = _axes(ax, 1, (5.5, 4.5)), found.map(width)
    mesh = ax.pcolormesh(lags["dx"], lags["dy"], lags["gamma"], rasterized=True)
    ax.set_aspect(1)
    ax.set_xlabel(f"lag east ({found.unit})", **_PLAIN)
    ax.set_ylabel(f"lag north ({found.unit})", **_PLAIN)
    bar = ax.figure.colorbar(mesh, cax=ax.inset_axes((1.03, 0, 0.04, 1)))
    bar.set_label(f"semivariance of {found.name}", **_PLAIN)
    return ax


def validation(found: "Validation", *, axes: Sequence[Axes] | None = None) -> list[Axes]:
    """Predicted against observed, the standardised errors, and how often the intervals hold."""
    pairs, errors, intervals = axes = _axes(axes, 3, (11, 3.6))
    table = found.table.dropna(subset="z")
    shown = table.iloc[_some(len(table))]
    size = float(np.clip(3000 / len(shown), 0.5, 14))
    pairs.scatter(
        shown["prediction"], shown["observed"], size, alpha=0.7, linewidths=0, rasterized=True
    )
    pairs.axline((table["observed"].mean(),) * 2, slope=1, color="black", linewidth=0.8)
    pairs.set(xlabel="predicted without the sample", ylabel="observed")

    scores = np.linspace(-4.5, 4.5, 181)
    errors.hist(
        table["z"].clip(-4.4, 4.4), scores[:: 10 if len(table) < 1000 else 4].tolist(), density=True
    )
    errors.plot(scores, np.exp(-(scores**2) / 2) / np.sqrt(2 * np.pi), "black", linewidth=0.8)
    errors.set(xlabel="error in standard deviations", ylabel="density")

    claimed = np.linspace(0, 0.99, 100)
    held = np.searchsorted(np.sort(table["z"].abs()), ndtri(0.5 + claimed / 2)) / len(table)
    intervals.plot(100 * claimed, 100 * held)
    intervals.axline((0, 0), slope=1, color="black", linewidth=0.8)
    intervals.set(
        xlabel="interval (%)", ylabel="samples within it (%)", xlim=(0, 100), ylim=(0, 100)
    )
    return axes


def save(figure: Figure, output: Path, inputs: Iterable[Stamp] = ()) -> None:
    """Writes a figure to a checked path, replacing none of the `inputs`."""
    with replacing(output, inputs) as draft:
        figure.savefig(draft, dpi=150, bbox_inches="tight")
