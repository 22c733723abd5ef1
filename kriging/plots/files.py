"""Pictures as files."""

from collections.abc import Iterable
from io import BytesIO
from pathlib import Path

import xarray as xr
from matplotlib.figure import Figure

from ..io.atomic_writes import replacing
from ..tables.provenance import Stamp
from .surfaces import map_figure

_DOTS_PER_INCH = 150


def _render(figure: Figure, path: Path) -> None:
    content = BytesIO()  # matplotlib's PDF writer hides a full disk behind another error
    figure.savefig(content, format=path.suffix[1:].lower(), dpi=_DOTS_PER_INCH, bbox_inches="tight")
    path.write_bytes(content.getbuffer())


def write_picture(surface: xr.Dataset, path: Path) -> None:
    """Draws a grid's maps, in the format that the path's suffix names."""
    _render(map_figure(surface), path)


def save(figure: Figure, output: Path, inputs: Iterable[Stamp] = ()) -> None:
    """Writes a figure, and replaces an old file only once the new one is whole.

    Parameters
    ----------
    figure
        Any matplotlib figure.
    output
        The file's path, whose suffix names the format.
    inputs
        The stamps of the files that must not be replaced.
    """
    with replacing(Path(output), inputs) as draft:
        _render(figure, draft)
