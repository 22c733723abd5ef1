"""An empirical variogram, with the kernels that it is compared with or that are fitted to it."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import xarray as xr

from ...arrays import Floats
from ...core.threads import single_threaded_blas
from ...covariance.description import Domain
from ...errors import KrigingError, positive_number
from ...geography.crs import length_unit
from ...geography.space import Space
from ...kernels import Coregion, Kernel, kernel_of
from ...kernels.coregion import components
from ...statistics.lags import Bins, Pairing
from ...statistics.least_squares import fit_variogram, semivariance
from .directions import directions_to_average, require_north, unit_vectors

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Over all directions, or on a map. It is a judgement: more come from a width in the wrong unit.
MAX_BINS = 20_000


def require_few_bins(count: float, bins: Bins) -> None:
    """Refuses a width and a cutoff that make `count` bins, if that is too many."""
    if count > MAX_BINS:
        raise KrigingError(
            f"width={bins.width:g} and cutoff={bins.cutoff:g} make more than {MAX_BINS:,} bins. "
            "Use a greater width or a shorter cutoff."
        )


@dataclass(frozen=True, eq=False, repr=False)
class Variogram:
    """An empirical variogram. `variogram` and `Model.variogram` return it.

    Attributes
    ----------
    table : pandas.DataFrame
        A row for each bin that holds any pairs, with the number of `pairs`, their mean `distance`
        and their semivariance `gamma`. A directional one starts with `azimuth` and any `dip`.
    name : str
        The variable's name.
    notes : tuple of str
        What was left out or altered.
    cross : str or None
        The name of the second variable, if this is a cross-variogram.

    Examples
    --------
    >>> import kriging as kg
    >>> variogram = kg.variogram(kg.datasets.meuse(), "zinc", transform="log")
    >>> variogram.table.head(2).round(2)
       pairs  distance  gamma
    0     57     79.29   0.12
    1    299    163.97   0.22
    """

    table: pd.DataFrame
    name: str
    notes: tuple[str, ...]
    _bins: Bins
    _pairing: Pairing
    _domain: Domain
    _space: Space
    cross: str | None = None

    @property
    def cutoff(self) -> float:
        """The longest distance between the two samples of a pair."""
        return self._bins.cutoff

    @property
    def width(self) -> float:
        """The width of a bin."""
        return self._bins.width

    @property
    def unit(self) -> str:
        """The name of the distances' unit, such as "metre"."""
        return length_unit(self._space.crs)

    def __repr__(self) -> str:
        title = f"Variogram of {self.name!r}"
        if self.cross is not None:
            title = f"Cross-variogram of {self.name!r} and {self.cross!r}"
        title += f" from {len(self._pairing.values):,} samples, distances in {self.unit}s"
        return "\n".join([title, *self.notes, self.table.to_string(index=False)])

    def expected(
        self,
        kernel: Kernel | str,
        table: pd.DataFrame | None = None,
        *,
        variables: tuple[int, int] | None = None,
    ) -> Floats:
        """Computes the semivariance that a kernel gives to each bin.

        Where the table has no directions, an anisotropic kernel is averaged over all of them.

        Parameters
        ----------
        kernel : Kernel or str
            A kernel with all its parameters, or its text.
        table : pandas.DataFrame, optional
            Other lags than this variogram's: a `distance`, and any `azimuth` and `dip`.
        variables : (int, int), optional
            For a cokriging's kernel, the numbers of the two variables. By default they are (0, 0),
            and for a cross-variogram (0, 1).

        Returns
        -------
        ndarray
            The semivariance for each row of the table.

        Examples
        --------
        >>> import kriging as kg
        >>> variogram = kg.variogram([0, 1, 2, 3], [0, 1, 3, 6], cutoff=2, width=1)
        >>> variogram.expected(kg.Spherical(sill=16, range=2))
        array([11., 16.])
        """
        kernel = kernel_of(kernel)
        if table is None:
            table = self.table
        if not variables and not self.cross:
            return self._semivariance(kernel, table)
        first, second = variables or (0, 1)
        total = np.zeros(len(table))
        for sills, structure in components(kernel):
            total += _sill_between(sills, first, second) * self._semivariance(structure, table)
        return total

    def fit(self, kernel: Kernel | str) -> Kernel:
        """Fits a kernel to the bins by weighted least squares.

        A bin's weight is its number of pairs over the square of its distance, as in gstat.

        Parameters
        ----------
        kernel : Kernel or str
            The parameters that it leaves out are fitted, and those that it gives are kept.

        Returns
        -------
        Kernel
            The kernel with all its parameters.

        Examples
        --------
        >>> import kriging as kg
        >>> variogram = kg.variogram(kg.datasets.meuse(), "zinc", transform="log")
        >>> spherical, nugget = variogram.fit(kg.Spherical() + kg.Nugget()).terms
        >>> round(spherical.sill, 2), round(spherical.range), round(nugget.sill, 2)
        (0.59, 897, 0.05)
        """
        kernel = kernel_of(kernel)
        if self.cross or any(isinstance(term, Coregion) for term in kernel.terms):
            raise KrigingError(
                "Variograms that are fitted one by one make no valid cokriging. Give the kernel "
                "to fit, with the other variables as secondary."
            )
        if self._domain.timed:
            raise KrigingError(
                "Pairs of one time say nothing of the others. Give the kernel to fit."
            )
        if not kernel.free_parameters:
            return kernel
        self._require_enough_bins(kernel)
        self._require_enough_directions(kernel)
        pairs, distances, gamma = self.table[["pairs", "distance", "gamma"]].to_numpy(float).T
        weights = pairs / np.where(distances > 0, distances, self.width / 2) ** 2
        with single_threaded_blas():
            directions = self._directions(self.table, kernel)
            return fit_variogram(kernel, self._domain, distances, directions, gamma, weights)

    def map(self, width: float | None = None) -> xr.Dataset:
        """Computes the semivariance in square cells of the lag, which shows any anisotropy.

        Parameters
        ----------
        width : float, optional
            The side of a cell. By default it is the width of a bin.

        Returns
        -------
        xarray.Dataset
            `gamma` and `pairs` on the lags `(dy, dx)`, with north up, out to the cutoff.
        """
        require_north(self._space, "A variogram map")
        side = self.width if width is None else positive_number("width", width)
        bins = replace(self._bins, width=side, directions=np.zeros((0, 1)), mapped=True)
        require_few_bins((2 * bins.cutoff / side + 2) ** 2, bins)
        lags = side * np.arange(-bins.count, bins.count + 1)
        sums = self._pairing.sums(bins).reshape(len(lags), len(lags), -1)
        sums = sums + sums[::-1, ::-1]  # a pair has a lag and its opposite
        sums[bins.count, bins.count] /= 2
        pairs, _, gamma = self._pairing.estimates(sums[::-1])
        layers = {"gamma": (("dy", "dx"), gamma), "pairs": (("dy", "dx"), pairs.astype(np.int64))}
        return xr.Dataset(layers, {"dy": lags[::-1], "dx": lags}, {"value": self.name})

    def plot(self, kernel: Kernel | str | None = None, *, ax: "Axes | None" = None) -> "Axes":
        """Draws the semivariance against the distance, in one colour for each direction.

        Parameters
        ----------
        kernel : Kernel or str, optional
            A kernel whose curve is drawn with the bins.
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default a new figure is made.

        Returns
        -------
        matplotlib.axes.Axes
            The axes that were drawn on.
        """
        from ... import plots

        return plots.variogram(self, kernel, ax=ax)

    def plot_map(self, width: float | None = None, *, ax: "Axes | None" = None) -> "Axes":
        """Draws the variogram's `map`.

        Parameters
        ----------
        width : float, optional
            The side of a cell. By default it is the width of a bin.
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default a new figure is made.

        Returns
        -------
        matplotlib.axes.Axes
            The axes that were drawn on.
        """
        from ... import plots

        return plots.variogram_map(self, width, ax=ax)

    def _directions(self, table: pd.DataFrame, kernel: Kernel) -> Floats:
        """The unit vectors that stand for each row's pairs, of shape (rows, vectors, dims)."""
        dims = self._domain.ground_dims
        if "azimuth" in table:
            return unit_vectors(table["azimuth"], table.get("dip", 0), dims)[:, None]
        vectors = directions_to_average(kernel, dims)
        return np.broadcast_to(vectors, (len(table), *vectors.shape))

    def _semivariance(self, kernel: Kernel, table: pd.DataFrame) -> Floats:
        distances = table["distance"].to_numpy(float)
        return semivariance(kernel, self._domain, distances, self._directions(table, kernel))

    def _require_enough_bins(self, kernel: Kernel) -> None:
        table = self.table
        if not table["gamma"].any():
            cause = "is 0 at every distance"
        elif len(table) < len(kernel.free_parameters) or not table["distance"].any():
            cause = f"has {len(table)} bins"
        else:
            return
        raise KrigingError(
            f"The variogram {cause}, and cannot determine {', '.join(kernel.free_parameters)}. "
            "Use a longer cutoff or a smaller width, or give those parameters."
        )

    def _require_enough_directions(self, kernel: Kernel) -> None:
        """An ellipse has three parameters, and an ellipsoid six."""
        settings = {str(value) for term in kernel.terms for value in term.parameters.values()}
        if not settings & {"fit", "each"}:
            return
        needed = 3
        example = "azimuths=[0, 45, 90, 135]"
        if self._domain.ground_dims != 2:
            needed = 6
            example += " with several dips"
        if len(self._bins.directions) < needed:
            raise KrigingError(
                f"Fitting an anisotropy needs a variogram in at least {needed} directions, such as "
                f"{example}."
            )


def _sill_between(sills: Coregion | None, first: int, second: int) -> float:
    matrix = None if sills is None else sills.sill
    if matrix is None or not (0 <= first < len(matrix) and 0 <= second < len(matrix)):
        raise KrigingError(
            f"This needs a fitted cokriging's kernel, with the variables {first} and {second}."
        )
    return matrix[first][second]
