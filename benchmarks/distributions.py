"""Scores the default model on values that are not normal.

    python -m benchmarks.distributions totals [--seeds N]
    python -m benchmarks.distributions non-detects [--dioxin FILE]
    python -m benchmarks.distributions outliers [--yields FILE]
    python -m benchmarks.distributions counts FOLDER [--peer]
    python -m benchmarks.distributions rain FILE

docs/distributions.md has the results, and says where the public data comes from.
"""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import xlogy

import kriging as kg

TARGETS = 3000
LEAST_CHANCE = 0.001  # at which a deviance clips a proportion, or a rate over the mean rate
AMOUNTS = {
    "lognormal, σ = 1": lambda field: np.exp(field),
    "lognormal, σ = 1.5": lambda field: np.exp(1.5 * field),
    "squared": lambda field: (field + 1) ** 2,
    "half zeros": lambda field: np.maximum(field, 0) ** 2,
    "85% zeros": lambda field: np.maximum(field - 1, 0) ** 1.5,
    "zeros beside a lognormal": lambda field: np.where(field > 0.5, np.exp(1.5 * field), 0),
}


def normal_field(rng, count, reach=0.12, nugget=0.15):
    """Random places in a square, and a standard normal Matérn field with a nugget there."""
    places = rng.random((count, 2))
    waves = rng.normal(size=(400, 2)) / np.sqrt(rng.chisquare(2, (400, 1))) / reach
    smooth = np.cos(places @ waves.T + rng.uniform(0, 2 * np.pi, 400)).sum(axis=1) / np.sqrt(200)
    return 1000 * places, np.sqrt(1 - nugget) * smooth + np.sqrt(nugget) * rng.normal(size=count)


def rmse(errors):
    return np.sqrt(np.mean(np.square(errors)))


def totals(options):
    """The held-out total over the true one, pooled over the seeds, and its standard error."""
    rows = {}
    for name, amount_of in AMOUNTS.items():
        for count in 60, 250, 1000:
            sums = []
            for seed in range(options.seeds):
                places, field = normal_field(np.random.default_rng(seed), count + TARGETS)
                values = amount_of(field)
                if np.ptp(values[:count]) > 0:
                    predicted = kg.fit(places[:count], values[:count]).predict(places[count:])
                    errors = predicted.prediction - values[count:]
                    sums.append([errors.sum(), values[count:].sum(), rmse(errors)])
            excess, total, errors = np.transpose(sums)
            standard_error = excess.std(ddof=1) / np.sqrt(len(excess)) / total.mean()
            rows[name, count] = 1 + excess.sum() / total.sum(), standard_error, errors.mean()
    return pd.DataFrame(rows, ["total", "standard error", "RMSE"]).T


def _brier(model, targets, truth, limit):
    chances = model.predict(targets, exceeds=[limit]).iloc[:, -1]
    return np.mean((chances - (truth > limit)) ** 2)


def _simulated_non_detects(seed, share, has_dilutions):
    rng = np.random.default_rng(seed)
    count = 150
    places, field = normal_field(rng, count + TARGETS)
    truth = np.exp(1.5 * field)
    limits = np.full(count, np.quantile(truth, share))
    if has_dilutions:
        limits *= rng.choice([1, 1, 1, 5, 20], count)
    table = pd.DataFrame(places[:count], columns=["x", "y"])
    table["value"] = [
        f"<{limit:.6f}" if value < limit else f"{value:.6f}"
        for value, limit in zip(truth[:count], limits, strict=True)
    ]
    scores = {}
    for censored in "model", "half":
        model = kg.fit(table, "value", censored=censored)
        result = model.predict(places[count:], quantiles=[0.5])
        floor = np.quantile(truth, 0.01)
        scores[censored] = np.array(
            [
                rmse(result.prediction - truth[count:]),
                rmse(np.log(np.maximum(result["q0.5"], floor) / truth[count:])),
                _brier(model, places[count:], truth[count:], limits.min()),
            ]
        )
    return scores["model"] / scores["half"]


def _dioxin(path):
    """Brier's score for each limit, at the held-out samples whose side of it is known."""
    table = pd.read_csv(path)
    is_bound = table.value.str.startswith("<")
    numbers = table.value.str.lstrip("<").astype(float)
    limits = [0.1, 0.5, 1.0, 5.0]
    scores = {}
    for censored in "model", "half":
        chances = pd.concat(
            kg.fit(table[table.fold != fold], "value", censored=censored).predict(
                held, exceeds=limits
            )
            for fold, held in table.groupby("fold")
        ).sort_index()
        scores[censored] = {
            limit: np.mean(
                ((column - (~is_bound & (numbers > limit))) ** 2)[~is_bound | (numbers <= limit)]
            )
            for limit, (_, column) in zip(limits, chances.iloc[:, 2:].items(), strict=True)
        }
    return pd.DataFrame(scores).rename_axis("Brier's score above")


def non_detects(options):
    """The scores with the limits as inequalities, over those with half the limit."""
    if options.dioxin:
        return _dioxin(options.dioxin)
    rows = {}
    for share in 0.3, 0.6:
        for has_dilutions in False, True:
            ratios = [
                _simulated_non_detects(seed, share, has_dilutions) for seed in range(options.seeds)
            ]
            rows[share, "several" if has_dilutions else "one"] = np.exp(np.log(ratios).mean(axis=0))
    table = pd.DataFrame(rows, ["RMSE", "RMSE of the log", "Brier at the limit"]).T
    return table.rename_axis(["below the limit", "limits"])


def _spoiled(values, share, rng):
    """A third each of the bad readings are 0, far too low, and far too high."""
    is_bad = rng.random(len(values)) < share
    factors = np.choose(
        rng.integers(3, size=len(values)),
        [0, rng.uniform(0.05, 0.4, len(values)), rng.uniform(2, 6, len(values))],
    )
    return np.where(is_bad, factors * values, values), is_bad


def outliers(options):
    """The RMSE at clean held-out readings, over that of a model of the unspoiled ones."""
    rows = []
    for share in 0.01, 0.1:
        for seed in range(options.seeds):
            rng = np.random.default_rng(seed)
            crs = None
            if options.yields:
                table = pd.read_csv(options.yields, encoding="latin-1")
                places = table[["Longitude", "Latitude"]].to_numpy()
                values = table["Yld Mass(Dry)(tonne/ha)"].to_numpy()
                crs = 4326
            else:
                places, field = normal_field(rng, 1000)
                values = 8 + field
            is_held = rng.random(len(values)) < 0.3
            spoiled, is_bad = _spoiled(values[~is_held], share, rng)
            default = kg.fit(places[~is_held], spoiled, crs=crs)
            clean = kg.fit(places[~is_held], values[~is_held], crs=crs)
            normal = kg.fit(places[~is_held], spoiled, crs=crs, distribution="normal")
            results = [
                model.predict(places[is_held], quantiles=[0.025, 0.975])
                for model in (default, normal, clean)
            ]
            errors = [rmse(result.prediction - values[is_held]) for result in results]
            low, high = results[0].iloc[:, 2:].to_numpy().T
            listed = default.outliers.index
            rows.append(
                {
                    "spoiled": share,
                    "default": errors[0] / errors[2],
                    "normal": errors[1] / errors[2],
                    "coverage95": np.mean((low <= values[is_held]) & (values[is_held] <= high)),
                    "found": is_bad[listed].sum() / max(is_bad.sum(), 1),
                    "wrongly listed": np.sum(~is_bad[listed]) / len(spoiled),
                }
            )
    return pd.DataFrame(rows).groupby("spoiled").mean()


def _deviance(table, size, predicted):
    counts = table.value
    if size == "trials":
        expected = table[size] * np.clip(predicted, LEAST_CHANCE, 1 - LEAST_CHANCE)
        failures = table[size] - counts
        others = xlogy(failures, failures / (table[size] - expected))
    else:
        least = LEAST_CHANCE * counts.sum() / table[size].sum()
        expected = table[size] * np.maximum(predicted, least)
        others = expected - counts
    return 2 * np.mean(xlogy(counts, counts / expected) + others)


def _our_rates(train, test, size):
    return kg.fit(train, "value", **{size: size}).predict(test).prediction.to_numpy()


def _kriged_rates(train, test, size):
    options = {"transform": None, "distribution": "normal", "limits": None, size: size}
    return kg.fit(train, "value", **options).predict(test).prediction.to_numpy()


def _gpboost_chances(train, test, size):
    import gpboost

    model = gpboost.GPModel(
        gp_coords=train[["x", "y"]].to_numpy(),
        cov_function="exponential",
        likelihood="bernoulli_probit",
        gp_approx="vecchia",
    )
    model.fit(train.value.to_numpy(), X=np.ones((len(train), 1)))
    targets = test[["x", "y"]].to_numpy()
    return model.predict(gp_coords_pred=targets, X_pred=np.ones((len(test), 1)))["mu"]


def counts(options):
    """Each file has x, y, value, fold, and trials or exposure. Of a large one, one fold is run."""
    rows = {}
    for path in sorted(options.folder.glob("*.csv.gz")):
        table = pd.read_csv(path)
        size = next((name for name in ("trials", "exposure") if name in table), None)
        if size is None:
            continue
        is_large = len(table) > 10_000
        held = table[table.fold == 1] if is_large else table
        contenders = {"kriging": _our_rates, "kriged rates": _kriged_rates}
        if options.peer and is_large:
            contenders["GPBoost"] = _gpboost_chances
        for name, contender in contenders.items():
            predicted = pd.Series(np.nan, held.index)
            start = time.perf_counter(), time.process_time()
            for fold, test in held.groupby("fold"):
                predicted[test.index] = contender(table[table.fold != fold], test, size)
            rows[path.name.split(".")[0], name] = {
                "seconds": time.perf_counter() - start[0],
                "CPU seconds": time.process_time() - start[1],
                "deviance": _deviance(held, size, predicted),
                "total": predicted @ held[size] / held.value.sum(),
            }
        validation = kg.fit(table, "value", **{size: size}).cross_validate(table.fold)
        rows[path.name.split(".")[0], "kriging"]["coverage90"] = validation.coverage_curve[0.9]
    return pd.DataFrame(rows).T


def rain(options):
    """The file has date, lon, lat, value and fold."""
    table = pd.read_csv(options.file)
    table["prediction"] = table["wet"] = np.nan
    for fold, test in table.groupby("fold"):
        model = kg.fit(table[table.fold != fold], "value", time="date", crs=4326)
        result = model.predict(test[["date", "lon", "lat"]], exceeds=[0])
        table.loc[test.index, ["prediction", "wet"]] = result[["prediction", "p_above_0"]].values
    parts = {**dict(list(table.groupby("fold"))), "all": table}
    rows = {
        name: {
            "RMSE": rmse(part.prediction - part.value),
            "total": part.prediction.sum() / part.value.sum(),
            "wet days": part.wet.sum() / (part.value > 0).sum(),
        }
        for name, part in parts.items()
    }
    return pd.DataFrame(rows).T


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    commands = parser.add_subparsers(required=True)
    parsers = {}
    for run in totals, non_detects, outliers, counts, rain:
        parsers[run] = commands.add_parser(run.__name__.replace("_", "-"), help=run.__doc__)
        parsers[run].set_defaults(run=run)
    for run in totals, non_detects, outliers:
        parsers[run].add_argument("--seeds", type=int, default=10)
    parsers[non_detects].add_argument("--dioxin", type=Path)
    parsers[outliers].add_argument("--yields", type=Path)
    parsers[counts].add_argument("folder", type=Path)
    parsers[counts].add_argument("--peer", action="store_true", help="time GPBoost too")
    parsers[rain].add_argument("file", type=Path)
    options = parser.parse_args()
    warnings.simplefilter("ignore", kg.KrigingWarning)
    print(options.run(options).round(3).to_string())


if __name__ == "__main__":
    main()
