"""The automatic model's scores, with every option at its default, beside the peers'."""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import ndtri

import kriging as kg

from . import tasks

LEVELS = (np.arange(200) + 0.5) / 200


def _ours(task, train, test, **options):
    """The prediction, and a function for the quantiles at some levels."""
    model = kg.fit(task.points[train], task.values[train], crs=task.crs, **options)
    mean = model.predict(task.points[test]).prediction.to_numpy()
    return mean, lambda levels: model.predict(task.points[test], quantiles=levels).values[:, 2:]


def _gpboost(task, train, test, nu, linear=False):
    """The same from GPBoost, with a Matérn of smoothness `nu`."""
    import gpboost

    points = task.points
    if task.crs:
        lon, lat = np.radians(points.T)
        points = 6371 * np.c_[np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)]
    trend = np.ones((len(points), 1))
    if linear:
        trend = np.c_[trend, points]
    model = gpboost.GPModel(
        gp_coords=points[train],
        cov_function="matern",
        cov_fct_shape=nu,
        gp_approx="vecchia",
        num_neighbors=30,
    )
    model.fit(y=task.values[train], X=trend[train])
    predicted = model.predict(gp_coords_pred=points[test], X_pred=trend[test], predict_var=True)
    mean = predicted["mu"]
    deviation = np.sqrt(predicted["var"])
    return mean, lambda levels: mean[:, None] + np.outer(deviation, ndtri(levels))


def score(task, contender=_ours, **options):
    """A task's scores, pooled over its folds, and the seconds for fitting and predicting.

    The CRPS is twice the mean pinball loss of 200 quantiles.
    """
    rows = []
    seconds = 0.0
    for train, test in task.splits():
        start = time.perf_counter()
        mean, quantiles = contender(task, train, test, **options)
        seconds += time.perf_counter() - start
        errors = task.values[test, None] - quantiles([0.025 + 1e-12, 0.975, *LEVELS])
        crps = 2 * np.mean(errors[:, 2:] * (LEVELS - (errors[:, 2:] < 0)), axis=1)
        rows.append([(mean - task.values[test]) ** 2, crps, errors[:, 0] * errors[:, 1] <= 0])
    squared, crps, covered = np.hstack(rows).mean(axis=1)
    return pd.Series(
        {"rmse": squared**0.5, "crps": crps, "coverage95": covered, "seconds": seconds}
    )


def geometric_mean(values):
    """The geometric mean of a Series, or of each column of a DataFrame."""
    return np.exp(np.log(values).mean())


def small():
    """Prints the scores on the small tasks, and returns whether each target is met."""
    ours = pd.DataFrame({task.name: score(task) for task in tasks.small_tasks()}).T
    peers = pd.read_csv(tasks.SMALL / "peer_scores.csv", index_col=["tool", "set"])
    tools = {"kriging": ours} | {tool: peers.loc[tool] for tool in peers.index.unique("tool")}
    ratios = {name: table / peers.loc["automap"] for name, table in tools.items()}
    for column in "crps", "rmse":
        table = pd.DataFrame({name: ratio[column] for name, ratio in ratios.items()})
        table.loc["geometric mean"] = geometric_mean(table)
        print(f"{column.upper()} over automap's", table.drop(columns="automap").round(3), sep="\n")
    print("Coverage", pd.DataFrame({n: t.coverage95 for n, t in tools.items()}).round(3), sep="\n")
    our_ratios = ratios["kriging"]
    return {
        "CRPS of 0.92": geometric_mean(our_ratios.crps) <= 0.92,
        "RMSE under 1, and 1.06 on each": geometric_mean(our_ratios.rmse) < 1
        and our_ratios.rmse.max() <= 1.06,
        "coverage of 90% to 99%": ours.coverage95.between(0.9, 0.99).all(),
    }


def _compare(task, peers):
    """Prints our scores and GPBoost's. Returns ours, and the best of GPBoost's in each column."""
    table = {"kriging": score(task)}
    table |= {name: score(task, _gpboost, **options) for name, options in peers.items()}
    table = pd.DataFrame(table).T
    print(task.name, table.round(3), sep="\n", flush=True)
    return table.iloc[0], table.iloc[1:].min()


def large(folder, with_peer):
    """Prints the scores on the large tasks, and returns whether each target is met."""
    shapes = {}
    linear = {}
    if with_peer:
        shapes = {f"GPBoost, ν = {nu}": {"nu": nu} for nu in (0.5, 1.5)}
        linear = {"GPBoost, ν = 0.5, linear": {"nu": 0.5, "linear": True}}
    ours, peer = _compare(tasks.heaton(folder), linear)
    met = {
        "Heaton: RMSE of 1.45": ours.rmse <= 1.45,
        "Heaton: CRPS of 0.78": ours.crps <= 0.78,
        "Heaton: coverage of 93% to 97%": 0.93 <= ours.coverage95 <= 0.97,
        "Heaton: 10× GPBoost": not peer.seconds < 10 * ours.seconds,
    }
    for task in tasks.baja(folder), tasks.argo(folder):
        ours, peer = _compare(task, shapes)
        met[f"{task.name}: under GPBoost"] = not (peer.rmse <= ours.rmse or peer.crps <= ours.crps)
    task = tasks.heaton(folder, "simulated")
    train = task.folds == 0
    model = kg.fit(task.points[train], task.values[train], kernel="Exponential() + Nugget()")
    print(f"{task.name}: {model.kernel}\n  the truth is Exponential(16.408, 4 / 3) + Nugget(0.05)")
    return met


def main():
    """Runs the command, and returns whether any target was missed."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks.accuracy", description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", help="holds the large data sets")
    parser.add_argument("--alone", action="store_true", help="leave out GPBoost, which is slow")
    options = parser.parse_args()
    met = large(options.folder, not options.alone) if options.folder else small()
    print(*(f"MISSED {target}" for target in met if not met[target]), sep="\n")
    return not all(met.values())


if __name__ == "__main__":
    raise SystemExit(main())
