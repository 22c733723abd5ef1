"""The accuracy of the patches, beside exact kriging."""

import numpy as np

import kriging as kg
from kriging.kernels import parse_kernel

from .problems import SIDE, Problem

SAMPLES = 20_000
HELD_OUT = 2000


def _rmse(errors):
    return np.sqrt(np.mean(np.square(errors)))


def patches():
    """Held-out samples of a drawn field, and as many points from all over, mostly in gaps."""
    print(f"{SAMPLES:,} samples, the true kernel: patches over exact kriging", flush=True)
    missed = []
    for layout in "uniform", "clusters", "tracks":
        problem = Problem(SAMPLES + HELD_OUT, layout=layout)
        rng = np.random.default_rng(5)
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


if __name__ == "__main__":
    faults = patches()
    print(*(f"MISSED {text}" for text in faults), sep="\n")
    raise SystemExit(bool(faults))
