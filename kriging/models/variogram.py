"""The empirical variogram of a table of measurements."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from ..arrays import Booleans, Floats, finite_numbers
from ..core.threads import count_threads, single_threaded_blas
from ..covariance.description import Domain
from ..duplicates import label_places
from ..errors import KrigingError, finite_number, positive_number, random_seed
from ..geography.crs import length_unit
from ..geography.space import Space, distances_of
from ..inputs.samples import InputData, take_in
from ..io.reading import read_table
from ..kernels import Coregion, Kernel, kernel_of
from ..kernels.coregion import components
from ..selection.search import settle_transform
from ..statistics.lags import Bins, Pairing
from ..statistics.least_squares import fit_variogram, semivariance
from ..statistics.transforms import Transform, TransformSpec, transform_spec_of
from ..statistics.trends import TrendArgument
from ..tables.locations import Layout
from ..tables.read_options import ReadOptions

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_BINS = 20_000  # over all directions, or on a map
_ESTIMATORS = {"matheron": False, "cressie": True, "cressie_hawkins": True}


def _require_few(count: float, bins: Bins) -> None:
    if count > MOST_BINS:
        raise KrigingError(
            f"width={bins.width:g} and cutoff={bins.cutoff:g} make more than {MOST_BINS:,} bins. "
            "Use a greater width or a shorter cutoff."
        )


@dataclass(frozen=True, eq=False, repr=False)
class Variogram:
    """What `variogram` returns. `table` has a row for each bin that holds any pairs."""

    table: pd.DataFrame
    name: str
    notes: tuple[str, ...]
    _bins: Bins
    _pairing: Pairing
    _domain: Domain
    _space: Space
    cross: str | None = None  # the other variable

    @property
    def cutoff(self) -> float:
        return self._bins.cutoff

    @property
    def width(self) -> float:
        return self._bins.width

    @property
    def unit(self) -> str:
        """Of the distances."""
        return length_unit(self._space.crs)

    def __repr__(self) -> str:
        head = f"Variogram of {self.name!r}"
        head = (
            head if self.cross is None else f"Cross-variogram of {self.name!r} and {self.cross!r}"
        )
        head += f" from {len(self._pairing.values):,} samples"
        return "\n".join(
            [f"{head}, distances in {self.unit}s", *self.notes, self.table.to_string(index=False)]
        )

    def _directions(self, table: pd.DataFrame, kernel: Kernel) -> Floats:
        """For each row, the unit vectors that stand for its pairs."""
        dims = self._domain.ground_dims
        if "azimuth" in table:
            return _unit_vectors(table["azimuth"], table.get("dip", 0), dims)[:, None]
        shapes = [term.parameters for term in kernel.terms]
        isotropic = dims == 1 or not any(
            own.get("anisotropy")
            or own.get("axes")
            or "period" in own
            or isinstance(own.get("length_scale"), tuple)
            for own in shapes
        )
        turns = np.arange(1 if isotropic else 64) + 0.5
        around = _unit_vectors(turns * 180 / len(turns), 0, dims)
        if dims > 2 and not isotropic:
            around = np.random.default_rng(0).standard_normal((500, dims))
            around /= np.linalg.norm(around, axis=1, keepdims=True)
        return np.broadcast_to(around, (len(table), *around.shape))

    def expected(
        self,
        kernel: Kernel | str,
        table: pd.DataFrame | None = None,
        *,
        variables: tuple[int, int] | None = None,
    ) -> Floats:
        """A kernel's semivariance at the distances, and directions, in the table or another.

        Of a cokriging's kernel it is that between two `variables`: by default the first with
        itself or, for a cross-variogram, with the second.
        """
        kernel, table = kernel_of(kernel), self.table if table is None else table
        if variables or self.cross:
            i, j = variables or (0, 1)
            return sum(
                (
                    _entry(sills, i, j) * self._own(rest, table)
                    for sills, rest in components(kernel)
                ),
                np.zeros(len(table)),
            )
        return self._own(kernel, table)

    def _own(self, kernel: Kernel, table: pd.DataFrame) -> Floats:
        distances = table["distance"].to_numpy(float)
        return semivariance(kernel, self._domain, distances, self._directions(table, kernel))

    def fit(self, kernel: Kernel | str) -> Kernel:
        """The kernel with the parameters that it leaves out fitted to the table, by least
        squares with weights of pairs / distance².
        """
        kernel, table = kernel_of(kernel), self.table
        if self.cross or any(isinstance(term, Coregion) for term in kernel.terms):
            raise KrigingError(
                "Variograms that are fitted one by one make no valid cokriging. Give the kernel "
                "to fit, with the other variables as secondary."
            )
        if self._domain.timed:
            raise KrigingError(
                "Pairs of one time say nothing of the others. Give the kernel to fit."
            )
        if not (free := kernel.free_parameters):
            return kernel
        if len(table) < len(free) or not table["gamma"].any() or not table["distance"].any():
            cause = f"has {len(table)} bins" if table["gamma"].any() else "is 0 at every distance"
            raise KrigingError(
                f"The variogram {cause}, and cannot determine {', '.join(free)}. Use a longer "
                "cutoff or a smaller width, or give those parameters."
            )
        needed = 3 if self._domain.ground_dims == 2 else 6
        if (
            any({"fit", "each"} & {*map(str, t.parameters.values())} for t in kernel.terms)
            and len(self._bins.directions) < needed
        ):
            raise KrigingError(
                f"Fitting an anisotropy needs a variogram in at least {needed} directions, such as "
                f"azimuths=[0, 45, 90, 135]{' with several dips' * (needed > 3)}."
            )
        pairs, distances, gamma = table[["pairs", "distance", "gamma"]].to_numpy(float).T
        weights = pairs / np.where(distances > 0, distances, self.width / 2) ** 2
        with single_threaded_blas():
            directions = self._directions(table, kernel)
            return fit_variogram(kernel, self._domain, distances, directions, gamma, weights)

    def map(self, width: float | None = None) -> xr.Dataset:
        """`gamma` and `pairs` in square cells of the lag (dy, dx), north up, out to the cutoff."""
        _require_north(self._space, "A variogram map")
        side = self.width if width is None else positive_number("width", width)
        bins = replace(self._bins, width=side, directions=np.zeros((0, 1)), mapped=True)
        _require_few((2 * bins.cutoff / side + 2) ** 2, bins)
        lags = side * np.arange(-bins.count, bins.count + 1)
        sums = self._pairing.sums(bins).reshape(len(lags), len(lags), -1)
        sums = sums + sums[::-1, ::-1]  # a pair has a lag and its opposite
        sums[bins.count, bins.count] /= 2
        pairs, _, gamma = self._pairing.estimates(sums[::-1])
        layers = {"gamma": (("dy", "dx"), gamma), "pairs": (("dy", "dx"), pairs.astype(np.int64))}
        return xr.Dataset(layers, {"dy": lags[::-1], "dx": lags}, {"value": self.name})

    def plot(self, kernel: Kernel | str | None = None, *, ax: "Axes | None" = None) -> "Axes":
        """Draws the bins and, if one is given, a kernel's curve."""
        from .. import plots

        return plots.variogram(self, kernel, ax=ax)

    def plot_map(self, width: float | None = None, *, ax: "Axes | None" = None) -> "Axes":
        from .. import plots

        return plots.variogram_map(self, width, ax=ax)


def _entry(sills: Coregion | None, i: int, j: int) -> float:
    if sills is None or sills.sill is None or not 0 <= min(i, j) <= max(i, j) < len(sills.sill):
        raise KrigingError(
            f"This needs a fitted cokriging's kernel, with the variables {i} and {j}."
        )
    return sills.sill[i][j]


def _unit_vectors(azimuths: Any, dips: Any, dims: int) -> Floats:
    azimuth, dip = np.radians(np.broadcast_arrays(azimuths, dips))
    if dims == 1:
        return np.ones((len(azimuth), 1))
    vectors = np.c_[np.sin(azimuth) * np.cos(dip), np.cos(azimuth) * np.cos(dip), np.sin(dip)]
    return vectors[:, :dims].copy()


def _require_north(space: Space, what: str) -> None:
    if not space.has_north or space.dims - space.timed > 3:
        raise KrigingError(
            f"{what} needs one north for all samples: two or three coordinates, and on the globe "
            "a region within 30° of its centre."
        )


def _angles(azimuths: Any, dips: Any, space: Space) -> dict[str, Floats]:
    """The columns that name each direction."""
    if azimuths is None and dips is None:
        return {}
    _require_north(space, "A directional variogram")
    angles = {"azimuth": np.array(finite_numbers("azimuths", 0 if azimuths is None else azimuths))}
    if dips is not None:
        if space.dims - space.timed != 3:
            raise KrigingError("dips needs three coordinates. Name the z column.")
        angles["dip"] = np.array(finite_numbers("dips", dips))
    sizes = {len(values) for values in angles.values()}
    if 0 in sizes or len(sizes - {1}) > 1:
        raise KrigingError(
            f"azimuths={azimuths!r} and dips={dips!r} must give one or more directions: as many "
            "of each, or one dip or azimuth for all."
        )
    return dict(zip(angles, np.broadcast_arrays(*angles.values()), strict=True))


def _residuals(
    input_data: InputData,
    shared: Booleans,
    trend: TrendArgument,
    transform_spec: TransformSpec,
    threads: int | None,
) -> tuple[Floats, Floats, Transform]:
    """With their positions, in the `shared` rows of the table and in its order."""
    training, mean = input_data.training, input_data.training.trend(trend)
    transform_spec.require_fit_for(training.raw.values, input_data.observed.name)
    scale = settle_transform(training, mean, transform_spec, threads)
    samples = training.prepare(mean, scale)
    mean.require_independent(samples.drift)
    rows = np.argsort(samples.rows)[shared[input_data.observed.kept]]
    return samples.positions[:, rows], samples.residuals()[0, rows], scale


def variogram(
    data: Any,
    value: Any,
    *,
    cross: Hashable = None,
    cutoff: float | None = None,
    width: float | None = None,
    azimuths: Any = None,
    dips: Any = None,
    tolerance: float = 22.5,
    estimator: str = "matheron",
    trend: TrendArgument = "constant",
    covariates: Any = None,
    transform: str | None = None,
    max_pairs: float | None = 1e9,
    seed: int = 0,
    distances: str = "grid",
    x: Hashable = None,
    y: Hashable = None,
    z: Hashable = None,
    time: Hashable = None,
    crs: Any = None,
    missing: float | str | Sequence[float | str] | None = None,
    censored: str | None = None,
    layer: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    threads: int | None = None,
) -> Variogram:
    """The empirical variogram. Arguments that are not listed here are those of `fit`.

    Parameters
    ----------
    cross
        Another column, for the cross-variogram from the rows that have both.
    cutoff, width
        The longest distance, and the width of a bin. By default a third of the diagonal of the
        samples' bounding box, in 15 bins. On longitude and latitude they are in metres.
    azimuths, dips, tolerance
        Directions, in degrees clockwise from north and upwards. Each takes the pairs that lie
        within `tolerance` degrees of it.
    estimator
        "matheron", or "cressie" for Cressie and Hawkins's, which resists outliers.
    trend, covariates
        The variogram is that of the residuals from these, by ordinary least squares.
    time
        Only samples of the same time are paired.
    max_pairs, seed
        With more pairs within the cutoff, a random share of them is used, and `notes` says so.

    Examples
    --------
    >>> import kriging as kg
    >>> kg.variogram([0, 1, 2, 3], [0, 1, 3, 6], cutoff=2, width=1).table.round(2)
       pairs  distance  gamma
    0      3       1.0   2.33
    1      2       2.0   8.50
    """
    count_threads(threads)
    transform_spec, read_options = (
        transform_spec_of(transform),
        ReadOptions.of(missing, censored, decimal, layer, encoding),
    )
    table = read_table(data, read_options, value)
    options = {
        "crs": crs,
        "covariates": covariates,
        "read_options": read_options,
        "threads": threads,
    }
    options["distances"] = distances_of(distances)
    with single_threaded_blas():
        names = [value] if cross is None else [value, cross]
        intakes = [take_in(table, own, Layout(x, y, z, time), noise=0, **options) for own in names]
        shared = np.logical_and.reduce([own.observed.kept for own in intakes])
        prepare = [_residuals(own, shared, trend, transform_spec, threads) for own in intakes]
    notes = list(dict.fromkeys(note for own in intakes for note in own.observed.notes))
    notes += [
        f"The values are transformed by {own[2].text!r}." for own in prepare[:1] if own[2].text
    ]
    lags = {"cutoff": cutoff, "width": width, "azimuths": azimuths, "dips": dips}
    lags |= {"tolerance": tolerance, "estimator": estimator, "max_pairs": max_pairs, "seed": seed}
    values = np.array([own[1] for own in prepare])
    found = variogram_of(intakes[0], prepare[0][0], values, notes, threads, **lags)
    return found if cross is None else replace(found, cross=intakes[1].observed.name)


def variogram_of(
    input_data: InputData,
    positions: Floats,
    values: Floats,
    notes: list[str],
    threads: int | None,
    *,
    cutoff: float | None = None,
    width: float | None = None,
    azimuths: Any = None,
    dips: Any = None,
    tolerance: float = 22.5,
    estimator: str = "matheron",
    max_pairs: float | None = 1e9,
    seed: int = 0,
) -> Variogram:
    """Of one row of values, or between two."""
    space, domain = input_data.space, replace(input_data.training.raw.domain, scales=())
    robust = _ESTIMATORS.get(str(estimator).lower().replace("-", "_"))
    if robust is None:
        raise KrigingError(f"estimator must be 'matheron' or 'cressie', not {estimator!r}.")
    if not 0 < finite_number("tolerance", tolerance) <= 90:
        raise KrigingError(f"tolerance must be above 0 and at most 90 degrees, not {tolerance!r}.")
    most = np.inf if max_pairs in (None, np.inf) else positive_number("max_pairs", max_pairs)
    if values.size == 0 or np.ptp(domain.ground(positions), axis=1).max() <= domain.tolerance:
        raise KrigingError("A variogram needs samples at two places or more; all are at one.")

    cutoff = 0.33333 * domain.extent if cutoff is None else positive_number("cutoff", cutoff)
    width = cutoff / 15 if width is None else positive_number("width", width)
    angles = _angles(azimuths, dips, space)
    directions = _unit_vectors(angles.get("azimuth", []), angles.get("dip", 0), domain.ground_dims)
    bins = Bins(width, cutoff, directions, tolerance)
    _require_few(cutoff / width * max(len(directions), 1), bins)

    order = np.lexsort([*values, label_places(positions, domain.tolerance)])
    positions, values = positions[:, order], values[:, order]
    if domain.timed:  # every other time moves out of reach
        steps = np.unique(positions[domain.ground_dims], return_inverse=True)[1]
        positions[domain.ground_dims] = 2 * cutoff * steps
        notes = [*notes, "Only samples of the same time are paired."]
    other = values[1] if len(values) > 1 else None
    pairing = Pairing(positions, values[0], 1, random_seed(seed), robust, threads, other)
    pairing = pairing.limited(cutoff, most)
    pairs, distances, gamma = pairing.estimates(pairing.sums(bins))
    if not pairs.any():
        raise KrigingError(
            f"No two samples{' of one time' * domain.timed} are within cutoff={cutoff:g} "
            f"{length_unit(space.crs)}s of each other{' in these directions' * bool(angles)}; "
            f"they span {domain.extent:.3g}. Use a longer cutoff."
        )
    if pairing.groups > 1:
        notes = [
            *notes,
            f"Used a random one in {pairing.groups:,} of the pairs (seed={seed}). "
            "max_pairs=None takes them all.",
        ]
    columns = {name: np.repeat(own, bins.count) for name, own in angles.items()}
    columns |= {"pairs": pairs.astype(np.int64), "distance": distances, "gamma": gamma}
    table = pd.DataFrame({name: own[pairs > 0] for name, own in columns.items()})
    return Variogram(table, input_data.observed.name, tuple(notes), bins, pairing, domain, space)
