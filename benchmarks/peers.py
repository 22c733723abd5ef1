"""Other packages, each given the same model in its own conventions."""

import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

from .baseline import in_metres


def _samples(problem):
    if problem.layers:
        return problem.profiles[:, :3].copy(), problem.profiles[:, 3].copy()
    return in_metres(problem, problem.points), problem.values


def _timed(problem, predict):
    if problem.layers:
        cells = problem.stacked_targets
        _ = problem.profiles
        return lambda: predict(cells), _pairs
    targets = problem.targets()
    _ = problem.values
    return lambda: predict(in_metres(problem, targets)), lambda pair: np.transpose(pair)[
        problem.compared
    ]


def _practical_range(problem):
    return problem.range * (3 if problem.family == "Exponential" else 1)


def _most(problem):
    return problem.samples if problem.neighbors == "all" else problem.neighbors


def pykrige(problem):
    from pykrige import OrdinaryKriging

    model = {"psill": 1, "range": _practical_range(problem), "nugget": problem.nugget}
    return _timed(
        problem,
        lambda targets: OrdinaryKriging(
            *problem.points.T, problem.values, problem.family.lower(), model
        ).execute("points", *targets.T),
    )


def pykrige_series(problem):
    """Three days are timed, and scaled to the year."""
    from pykrige import OrdinaryKriging

    model = {"psill": 1, "range": _practical_range(problem), "nugget": problem.nugget}
    targets = problem.targets().T

    def call():
        start = time.perf_counter()
        for values in problem.days[:3]:
            found = OrdinaryKriging(*problem.points.T, values, "exponential", model).execute(
                "points", *targets
            )
        call.unspent = (time.perf_counter() - start) * (len(problem.days) / 3 - 1)
        return found

    return call, np.array


def gstools(problem):
    import gstools as gs

    model = gs.Exponential(dim=2, var=1, len_scale=problem.range, nugget=problem.nugget)
    return _timed(
        problem,
        lambda targets: gs.krige.Ordinary(model, problem.points.T, problem.values)(targets.T),
    )


def boitata_model(problem):
    import boitata as bt

    structure = bt.Structure(problem.family.lower(), 1, _practical_range(problem))
    model = bt.Variogram([structure], nugget=problem.nugget)
    _ = problem.values
    return bt.OrdinaryKriging(model, bt.Search(1e7, max_samples=_most(problem)))


def boitata(problem):
    model = boitata_model(problem)
    return _timed(
        problem,
        lambda targets: model.fit(*_samples(problem)).predict(targets, return_variance=True),
    )


def krigekit_cokriging(problem):
    from krigekit import cokriging

    rows = problem.cokriging
    targets = problem.targets()
    known = rows[::3]
    sills = {(1, 1): (1, 0.1), (1, 2): (0.6, 0.06), (2, 2): (0.5, 0.2)}
    models = {
        pair: {"vtype": "exp", "sill": sill, "nugget": nugget, "a_major": 3 * problem.range}
        for pair, (sill, nugget) in sills.items()
    }
    samples = [known[:, :2], rows[:, :2]], [known[:, 2], rows[:, 3]]
    return (
        lambda: cokriging(*samples, targets, models, nmax=problem.neighbors, std_ck=True),
        lambda found: np.c_[
            found[0].reshape(len(targets), -1)[:, 0], found[1].reshape(len(targets), -1)[:, 0]
        ],
    )


def krigekit(problem):
    from krigekit import ordinary_kriging

    model = {
        "vtype": problem.family.lower()[:3],
        "nugget": problem.nugget,
        "sill": 1,
        "a_major": _practical_range(problem),
    }
    return _timed(
        problem,
        lambda targets: ordinary_kriging(*_samples(problem), targets, model, nmax=_most(problem)),
    )


def sklearn(problem):
    from sklearn.gaussian_process import GaussianProcessRegressor, kernels

    def predict(targets):
        # A large constant term stands for ordinary kriging's unknown mean.
        kernel = kernels.Matern(problem.range, nu=0.5) + kernels.WhiteKernel(problem.nugget) + 1e5
        model = GaussianProcessRegressor(kernel, optimizer=None).fit(problem.points, problem.values)
        mean, deviation = model.predict(targets, return_std=True)
        return mean, deviation**2

    return _timed(problem, predict)


def _in_r(problem, job, samples=None, targets=None):
    """R times itself, so that starting it and passing the data do not count."""
    names = "family", "range", "nugget", "neighbors", "cutoff", "draws", "block"
    options = [f"job={job}", *(f"{name}={getattr(problem, name)}" for name in names)]

    def call():
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            (np.c_[problem.points, problem.values] if samples is None else samples).tofile(
                folder / "samples"
            )
            if job not in ("validate", "variogram"):
                (problem.targets() if targets is None else targets).tofile(folder / "targets")
            script = Path(__file__).with_name("gstat.R")
            subprocess.run(["Rscript", script, f"folder={folder}", *options], check=True)
            results = np.fromfile(folder / "results")
        call.seconds = results[0]
        return results[1:]

    return call


def _pairs(results):
    return np.reshape(results, (2, -1)).T


def gstat_cokriging(problem):
    return _in_r(problem, "cokrige", problem.cokriging), _pairs


def gstat_space_time(problem):
    return _in_r(problem, "space_time", problem.profiles, problem.stacked_targets), _pairs


def gstat(problem, job="krige"):
    return _in_r(problem, job), lambda results: results.reshape(2, -1).T[problem.compared]


def gstat_leave_one_out(problem):
    return gstat(problem, "validate")


def gstat_simulation(problem):
    return _in_r(problem, "simulate"), problem.roughness


def boitata_simulation(problem, bands=False):
    import boitata as bt

    total = 1 + problem.nugget  # it draws normal scores, and gives them the samples' variance
    structure = bt.Structure(problem.family.lower(), 1 / total, _practical_range(problem))
    model = bt.Variogram([structure], nugget=1 - 1 / total)
    search = bt.Search(1e6, max_samples=_most(problem))
    method = bt.TurningBands(model, search=search) if bands else bt.SGS(model, search)
    targets = problem.targets()
    options = {"n": problem.draws, "keep": True}
    return (
        lambda: method.fit(problem.points, problem.values).simulate(targets, **options),
        lambda found: np.divide(
            problem.roughness(found.realizations), problem.values.var() / total
        ),
    )


def bands_simulation(problem):
    """boitata's turning bands."""
    return boitata_simulation(problem, bands=True)


def sklearn_regressor(problem):
    from sklearn.gaussian_process import GaussianProcessRegressor, kernels

    scale = np.ones(problem.dims) if problem.anisotropy else 1.0
    model = GaussianProcessRegressor(1.0 * kernels.RBF(scale) + kernels.WhiteKernel(0.1))
    X, y, targets = problem.regression
    return lambda: model.fit(X, y).predict(targets, return_std=True), np.array


def gstat_variogram(problem):
    return _in_r(problem, "variogram"), np.array


def boitata_variogram(problem):
    import boitata as bt

    arguments = problem.points, problem.values, problem.cutoff / 15, problem.cutoff
    return lambda: bt.experimental_variogram(*arguments), lambda found: found.gammas


def gstools_variogram(problem):
    import gstools as gs

    arguments = problem.points.T, problem.values, np.linspace(0, problem.cutoff, 16)
    return lambda: gs.vario_estimate(*arguments), lambda found: found[1]


def sklearn_automatic_fit(problem):
    """One model, where we choose among about ten."""
    from sklearn.gaussian_process import GaussianProcessRegressor, kernels

    kernel = 1.0 * kernels.Matern(100, nu=1.5) + kernels.WhiteKernel(0.3)
    samples = (problem.points, problem.amounts)
    targets = problem.targets()
    return (
        lambda: GaussianProcessRegressor(kernel, normalize_y=True).fit(*samples),
        lambda model: model.predict(targets),
    )


def sklearn_fit(problem):
    from sklearn.gaussian_process import GaussianProcessRegressor, kernels

    def parameters(model):
        sill, length, nugget = model.kernel_.theta
        return np.array([sill - length, nugget])

    kernel = 1.0 * kernels.Matern(100, nu=0.5) + kernels.WhiteKernel(0.3)
    samples = problem.points, problem.values - problem.values.mean()
    return lambda: GaussianProcessRegressor(kernel).fit(*samples), parameters


def gpboost_fit(problem):
    import gpboost

    def call():
        model = gpboost.GPModel(gp_coords=problem.points, cov_function="exponential")
        return model.fit(y=values, X=np.ones((len(values), 1)))

    def parameters(model):
        nugget, sill, length = np.ravel(model.get_cov_pars())[:3]
        return np.log([sill / length, nugget])

    values = problem.values
    return call, parameters
