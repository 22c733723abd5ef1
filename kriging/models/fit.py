"""`fit`: from a table of measurements to a `Model`."""

from __future__ import annotations  # so that help() shows the types by their short names

from collections.abc import Hashable, Mapping, Sequence

from numpy.typing import ArrayLike

from ..inputs.arguments import Covariates, CRSLike, Places, SecondaryVariables, Values
from ..kernels import Kernel
from ..solvers.neighborhoods import Neighborhood
from ..statistics.trends import TrendArgument
from .fitting import fit_samples
from .model import Model
from .options import FitOptions
from .plan import FitPlan


def fit(
    data: Places,
    value: Values,
    *,
    kernel: Kernel | str = "auto",
    trend: TrendArgument = "auto",
    transform: str | Sequence[str | None] | None = "auto",
    covariates: Covariates | None = None,
    secondary: SecondaryVariables | None = None,
    distribution: str = "auto",
    trials: float | str | ArrayLike | None = None,
    exposure: float | str | ArrayLike | None = None,
    limits: Sequence[float | None] | str | None = "auto",
    period: float | str | None = "auto",
    noise: float | str | ArrayLike | None = 0.0,
    groups: Hashable | ArrayLike = "auto",
    group_variances: float | Mapping[str, float] | str = "fit",
    local_variance: bool | str = "auto",
    neighbors: str | int | Neighborhood = "auto",
    likelihood: str = "reml",
    distances: str = "auto",
    x: Hashable = None,
    y: Hashable = None,
    z: Hashable = None,
    time: Hashable = None,
    crs: CRSLike | None = None,
    missing: float | str | Sequence[float | str] | None = None,
    censored: str | None = "model",
    layer: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    threads: int | None = None,
) -> Model:
    """Fits a kriging model to point measurements.

    The model is ``transform(value) = trend + field + noise``, where the field is Gaussian and has
    the covariance that the kernel gives.

    Parameters
    ----------
    data : GeoDataFrame, DataFrame, path or array of shape (n, d)
        The samples, their file, or their coordinates.
    value : str or array of shape (n,)
        The column to interpolate, or the values themselves.
    kernel : Kernel or str
        The covariance, such as ``Spherical(range=900) + Nugget()`` or the same as text. Parameters
        that are given stay fixed, and those left out are estimated by likelihood. "auto" chooses
        the kernel, and with it the trend and the transform if those are "auto".
    trend : str, float or callable
        "constant" is ordinary kriging, and is what "auto" means once a kernel is given. "linear"
        and "quadratic" are universal kriging. A number, or a function of an (n, d) array of
        coordinates, is a known mean, for simple kriging.
    transform : str, None or list
        None, "log", "normal_score", "boxcox", or such as "boxcox(power=0.5, shift=1)". The kernel,
        the noise and a known mean are then in transformed units, and results are in the data's.
        "auto" means None once one of those three is given. In cokriging, a list has a transform
        for each variable.
    covariates : str, dict or list, optional
        For kriging with external drift: the names of columns of numbers or categories, and
        ``{name: raster}`` with a path, a DataArray or `Categories` of either.
    secondary : str, dict or list, optional
        For cokriging: the names of further columns, or ``{column: another table or file}``. A row
        may have any of the variables, and lack the others.
    distribution : {"auto", "normal", "student", "poisson", "binomial"}
        How the readings scatter about the field. Under "student", some may be bad ones, which the
        map all but ignores and `Model.outliers` lists. "poisson" and "binomial" are for counts.
        "auto" follows `trials` or `exposure`. Otherwise it is "normal" once a kernel is given, and
        without one it is "binomial" for zeros and ones, and "student" where that clearly fits.
    trials, exposure : float, str or array of shape (n,), optional
        What each value was counted out of, or the time, area or population that it was counted
        in. The prediction is then the proportion, or the rate.
    limits : (low, high), None or "auto"
        No prediction, quantile or draw passes them, and either may be None. A sample at a limit,
        such as a dry gauge, says that the field is there or beyond. "auto" finds them from the
        samples, and is None once a kernel is given.
    period : float, None or "auto"
        For directions and phases, the value of one full turn, such as 360. "auto" notices values
        that meet at 0 and 360, and is None once a kernel is given.
    noise : float, str or array of shape (n,)
        The variance of the measurement error: a number, a column's name, an array, or "fit" to
        estimate it. Unlike a nugget, it is filtered out of the predictions and their variance.
    groups : str, array of shape (n,) or None
        A column of labels, or a label for each row: the line, track, pass or instrument. Each group
        has an offset and a slow drift of its own, which are filtered out of the map and listed in
        `Model.groups`. "geometry" finds lines from the samples' places, and None has no groups.
        "auto" is "geometry" for the automatic model, and None once a kernel is given.
    group_variances : "fit", float or dict
        The variances of the groups' errors, in transformed units, such as ``{"offset": 25,
        "drift": 4}``. The other kinds are "bend" and "tilt", and a kind that is left out is absent.
        A number is the variance of the offsets. Giving them needs a kernel to be given.
    local_variance : "auto" or bool
        Whether to learn from held-out samples how the size of the errors varies over the map and
        with the distance from the samples, and how heavy their tails are. "auto" does so where the
        samples clearly call for it, and is False once a kernel is given.
    neighbors : str, int or Neighborhood
        "all" is exact kriging. "auto" is exact for up to 10,000 samples, and past that kriges the
        residuals from one global trend in blended patches. A number of nearest samples, or a
        `Neighborhood`, makes a moving window.
    likelihood : {"reml", "ml"}
        "reml" allows for the trend's being estimated. "ml" needs a kernel to be given.
    distances : {"auto", "grid", "ground", "raw"}
        In a projected CRS, "grid" measures in its plane and "ground" on the globe. "auto" is
        "ground" for the automatic model where the projection's scale varies much over the samples,
        and otherwise "grid". "raw" is "grid" without the CRS's axis directions and unit of height.
    x, y : str, optional
        The columns of the coordinates, if the data has no geometry and their names are unusual.
    z : str, optional
        A column of heights, for kriging in three dimensions. "geometry" takes the points' own Z.
    time : str, optional
        For space-time kriging: a column of numbers, or of dates, which kernels see as days.
    crs : CRS, str or int, optional
        The CRS of data that has none. "planar" takes columns named as longitude and latitude for
        lengths.
    missing : float, str or list, optional
        Codes for a missing value, such as -9999 or "lost". With ``[]``, no number is a code.
    censored : {"model", "half", "limit", "zero", "omit"}
        With "model", a value such as "<0.05" is somewhere below that limit, and ">100" somewhere
        above. The others put a number in its place, or leave its row out.
    layer : str, optional
        The layer or the sheet to read, in a file that has several.
    decimal : {".", ","}, optional
        The decimal mark, where a number such as 1,234 has two readings.
    encoding : str, optional
        The encoding of a text file that is not UTF-8, UTF-16 or Windows-1252.
    threads : int, optional
        The number of threads to use. By default there is one for each core.

    Returns
    -------
    Model
        The fitted model. Printing it shows the arguments that give it again.

    Raises
    ------
    KrigingError
        If the data or an option is unusable. The message names the cause and the remedy.

    References
    ----------
    Chilès, J.-P. and Delfiner, P. (2012). Geostatistics: Modeling Spatial Uncertainty. Wiley.

    Examples
    --------
    >>> import kriging as kg
    >>> model = kg.fit([[0, 0], [10, 0]], [1, 3], kernel=kg.Spherical(sill=1, range=20))
    >>> model.predict([[0, 0], [5, 0]]).round(3)
       prediction  variance
    0         1.0     0.000
    1         2.0     0.391
    """
    options = dict(locals())
    del options["data"], options["value"]
    return Model(fit_samples(data, value, FitPlan.of(FitOptions(**options))))
