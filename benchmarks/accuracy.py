"""Accuracy at scale: patches beside exact kriging, and public data sets beside GPBoost."""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd

import kriging as kg
from kriging.kernels import parse_kernel

from .problems import SIDE, Problem

SAMPLES, HELD_OUT = 20_000, 2000


def _rmse(errors):
    return np.sqrt(np.mean(np.square(errors)))


def patches():
    """Held-out samples of a drawn field, and as many points from all over, mostly in gaps."""
    print(f"{SAMPLES:,} samples, the true kernel: patches over exact kriging", flush=True)
    missed = []
    for layout in "uniform", "clusters", "tracks":
        problem, rng = Problem(SAMPLES + HELD_OUT, layout=layout), np.random.default_rng(5)
        points = np.vstack([problem.points, rng.random((HELD_OUT, 2)) * SIDE])
        kernel = parse_kernel(problem.kernel_text)
        values = kg.linalg.cholesky(kernel(points)) @ rng.standard_normal(len(points))
        exact, *others = (
            kg.fit(points[:SAMPLES], values[:SAMPLES], kernel=kernel, neighbors=neighbors)
            .predict(points[SAMPLES:])
            .assign(error=lambda table, truth=values[SAMPLES:]: table.prediction - truth)
            for neighbors in ("all", "auto", 32)
        )
        for name, found in zip(("auto", "32 nearest"), others, strict=True):
            for where, rows in ("held out", np.s_[:HELD_OUT]), ("all over", np.s_[HELD_OUT:]):
                rmse = _rmse(found.error[rows]) / _rmse(exact.error[rows])
                gaps = np.abs(np.sqrt(found.variance[rows] / exact.variance[rows]) - 1)
                print(
                    f"  {layout:9}{name:11}{where}: RMSE {rmse - 1:+.2%}, standard deviations "
                    f"off by {gaps.mean():.2%} on average and {gaps.max():.1%} at most"
                )
                if name == "auto" and where == "held out" and (rmse > 1.01 or gaps.max() > 0.03):
                    missed.append(f"patches on {layout}")
    return missed


def _ours(train, test, trend, kernel="Exponential() + Nugget()"):
    model = kg.fit(train, "value", kernel=kernel, trend=trend, crs="planar")
    return model.predict(test).to_numpy().T, model.kernel


def _gpboost(train, test):
    import gpboost

    known, wanted = (part[["lon", "lat"]].to_numpy() for part in (train, test))
    model = gpboost.GPModel(
        gp_coords=known, cov_function="exponential", gp_approx="vecchia", num_neighbors=30
    )
    model.fit(y=train.value.to_numpy(), X=np.c_[np.ones(len(known)), known])
    trend = np.c_[np.ones(len(wanted)), wanted]
    found = model.predict(gp_coords_pred=wanted, X_pred=trend, predict_var=True)
    return (found["mu"], found["var"]), f"nugget, sill, range: {np.ravel(model.get_cov_pars())[:3]}"


def _score(name, contender, train, test, *options):
    start = time.perf_counter()
    (mean, variance), kernel = contender(train, test, *options)
    seconds, errors = time.perf_counter() - start, mean - test.value.to_numpy()
    covered = np.mean(np.abs(errors) < 1.96 * np.sqrt(variance))
    print(f"  {name:24}{seconds:7.1f} s, RMSE {_rmse(errors):.3f}, {covered:.1%} covered; {kernel}")
    return seconds, _rmse(errors)


def heaton(folder):
    def split(name):
        print(f"Heaton {name}", flush=True)
        table = pd.read_csv(folder / f"heaton_{name}.csv.gz")
        return table[table.is_test == 0], table[table.is_test == 1]

    _score("kriging", _ours, *split("simulated"), "constant")
    print("  the truth is Exponential(sill=16.408, range=4/3) + Nugget(0.05)")
    parts = split("satellite")
    seconds, rmse = _score("kriging, linear", _ours, *parts, "linear")
    _score("kriging, constant", _ours, *parts, "constant")
    _score(
        "kriging, anisotropic", _ours, *parts, "linear", "Exponential(anisotropy='fit') + Nugget()"
    )
    speedup = _score("GPBoost, linear", _gpboost, *parts)[0] / seconds
    print(f"  {speedup:.0f}× GPBoost")
    targets = {f"RMSE {rmse:.2f}, for 1.45": rmse < 1.45, f"{speedup:.0f}×, for 25×": speedup >= 25}
    return [f"Heaton satellite: {text}" for text, met in targets.items() if not met]


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.accuracy", description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", help="holds the Heaton data sets")
    folder = parser.parse_args().folder
    missed = heaton(folder) if folder else patches()
    print(*(f"MISSED {text}" for text in missed), sep="\n")
    return 1 if missed else 0


if __name__ == "__main__":
    raise SystemExit(main())
