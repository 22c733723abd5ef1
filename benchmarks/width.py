"""Every feature at a small size, a usual one and ten times that, beside its fastest peer."""

import argparse
from dataclasses import replace

import numpy as np

from .measure import measure
from .problems import Problem

LEAST_SPEEDUP = 2
PATIENCE = 1.0
LIMIT = 120  # seconds, after which a peer is given up


def _sizes(**columns):
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


EXACT = _sizes(samples=(100, 600, 6000), side=(50, 300, 950))
LOCAL = _sizes(samples=(1000, 30_000, 300_000), side=(60, 300, 950))
JOINT = _sizes(samples=(100, 500, 5000), scattered=(150, 900, 2900))
TABLES = _sizes(samples=(1000, 100_000, 1_000_000))
WINDOWS = "peers.boitata", "peers.krigekit", "baseline.window"


def _feature(name, *peers):
    return f"features.{name}", tuple(f"features.{peer}_{name}" for peer in peers)


# The contenders, the sizes, the rest of the problem, and the largest difference between answers.
FEATURES = {
    "Exact map: tracks, nested anisotropic kernel": (
        ("ours.prediction", ("baseline.prediction",)),
        EXACT,
        {"layout": "tracks", "anisotropy": (70, 0.4), "nested": 90},
        1e-6,
    ),
    "Exact map: clusters, longitude and latitude": (
        ("ours.prediction", ("baseline.prediction",)),
        EXACT,
        {"layout": "clusters", "lonlat": True, "range": 50_000},
        1e-6,
    ),
    "Exact map: logarithms, with quantiles": (_feature("quantiles", "scipy"), EXACT, {}, 1e-3),
    "Exact map: covariate raster": (_feature("covariate", "scipy"), EXACT, {}, 1e-6),
    "24 neighbours: clusters": (
        ("ours.prediction", WINDOWS),
        LOCAL,
        {"layout": "clusters", "neighbors": 24},
        1e-4,
    ),
    "24 neighbours: tracks": (
        ("ours.prediction", WINDOWS),
        LOCAL,
        {"layout": "tracks", "neighbors": 24},
        1e-4,
    ),
    "24 neighbours: longitude and latitude": (
        ("ours.prediction", WINDOWS),
        LOCAL,
        {"lonlat": True, "range": 50_000, "neighbors": 24},
        1e-4,
    ),
    "24 neighbours: mask of 20 vertices a sample": (
        _feature("mask", "boitata"),
        LOCAL,
        {"neighbors": 24},
        1e-6,
    ),
    "24 neighbours: greatest distance": (
        _feature("distance", "boitata"),
        LOCAL,
        {"layout": "tracks", "neighbors": 24},
        1e-6,
    ),
    "24 neighbours: three indicators": (
        _feature("indicators", "boitata"),
        LOCAL,
        {"neighbors": 24},
        1e-6,
    ),
    "24 neighbours: ten folds": (
        _feature("folds", "boitata"),
        _sizes(samples=(1000, 30_000, 300_000)),
        {"neighbors": 24},
        1e-6,
    ),
    "Cokriging: 12 neighbours of each": (
        ("ours.cokriging", ("peers.krigekit_cokriging", "peers.gstat_cokriging")),
        LOCAL,
        {"neighbors": 12},
        1e-4,
    ),
    "REML fit: clusters": (
        ("ours.fit", ("peers.sklearn_fit",)),
        _sizes(samples=(100, 300, 3000)),
        {"layout": "clusters"},
        1,
    ),
    "Variogram: four directions, clusters": (
        _feature("directions", "boitata"),
        _sizes(samples=(300, 3000, 30_000)),
        {"layout": "clusters"},
        1e-9,
    ),
    "Joint covariance": (_feature("covariance", "scipy"), JOINT, {}, 1e-8),
    "Ten sites to sample next": (_feature("suggestion", "scipy"), JOINT, {}, 0),
    "20 draws from the prior": (
        _feature("prior", "gstools"),
        _sizes(samples=(1, 1, 1), side=(20, 100, 320)),
        {},
        0.4,
    ),
    "scikit-learn: a given RBF + Linear, 5 dimensions": (
        _feature("regressor", "sklearn"),
        _sizes(samples=(100, 600, 6000)),
        {"dims": 5},
        1e-6,
    ),
    "Reading a CSV": (_feature("reading", "pandas"), TABLES, {}, 1e-12),
    "Writing a cloud-optimised GeoTIFF": (
        _feature("writing", "rioxarray"),
        _sizes(samples=(300,) * 3, side=(100, 1000, 3200)),
        {},
        0,
    ),
    "The command: CSV to GeoTIFF, 24 neighbours": (
        _feature("command", "boitata"),
        LOCAL,
        {"neighbors": 24},
        1e-6,
    ),
}
MOST_FOR_A_DENSE_DRAW = 10_000


def _compare(name, size):
    (ours, peers), _, rest, agreement = FEATURES[name]
    problem = replace(Problem(**size), **rest)
    if ours == "features.prior" and problem.count <= MOST_FOR_A_DENSE_DRAW:
        peers += ("features.scipy_prior",)
    our_run = measure(ours, problem, PATIENCE)
    others = {peer: found for peer in peers if (found := measure(peer, problem, PATIENCE, LIMIT))}
    fastest = min(others, key=lambda peer: others[peer].seconds)
    gap = min(np.abs(peer.answer - our_run.answer).max() for peer in others.values())
    label = "scipy" if fastest.startswith("baseline") else fastest.split(".")[1].split("_")[0]
    ratio = others[fastest].seconds / our_run.seconds
    timing = f"{our_run.seconds:.3g} s, {ratio:.2f}× {label}"
    print(f"{name}, {size}: {timing}; answers differ by {gap:.0e}", flush=True)
    return our_run.seconds, ratio, label, gap <= agreement


def _cell(seconds, ratio, agrees):
    time = f"{seconds:.2f} s" if seconds > 0.1 else f"{float(f'{1000 * seconds:.2g}'):g} ms"
    decimals = 1 if ratio < 10 else 0
    verdict = "" if agrees else " DISAGREES"
    return f"{time}, {ratio:.{decimals}f}×{verdict}"


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.width", description=__doc__)
    parser.add_argument("only", nargs="*", help="run the features whose names hold one of these")
    parser.add_argument("--sizes", default="012", help="which of the three, counted from 0")
    options = parser.parse_args()
    rows = {
        name: [_compare(name, FEATURES[name][1][int(k)]) for k in options.sizes]
        for name in FEATURES
        if any(word in name for word in options.only or [""])
    }
    print()
    for name in sorted(rows, key=lambda name: min(ratio for _, ratio, *_ in rows[name])):
        peers = ", ".join(dict.fromkeys(label for _, _, label, _ in rows[name]))
        cells = (_cell(seconds, ratio, agrees) for seconds, ratio, _, agrees in rows[name])
        print(f"| {name} | {peers} | {' | '.join(cells)} |")
    return any(
        ratio < LEAST_SPEEDUP or not agrees for row in rows.values() for _, ratio, _, agrees in row
    )


if __name__ == "__main__":
    raise SystemExit(int(main()))
