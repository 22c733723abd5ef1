"""Counts and non-detects, as users give them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import ndtr

import kriging as kg
from benchmarks import distributions

pytestmark = pytest.mark.filterwarnings("ignore:No spatial structure")

RNG = np.random.default_rng(0)
PLACES, FIELD = distributions.normal_field(RNG, 80, reach=0.3, nugget=0.05)
TABLE = pd.DataFrame({"x": PLACES[:, 0], "y": PLACES[:, 1], "n": RNG.integers(5, 40, 80)})
TABLE["k"] = RNG.binomial(TABLE.n, ndtr(FIELD))
KERNEL = "Exponential(1, 300) + Nugget(0.1)"


def with_entries(column, entries):
    table = TABLE.astype({column: object})
    for row, entry in entries.items():
        table.loc[row, column] = entry
    return table


def test_a_diluted_sample_is_no_sign_of_a_high_value():
    table = TABLE.assign(v=[f"{value:.4f}" for value in np.exp(-3 + 0.7 * FIELD)])
    without = kg.fit(table.drop(7), "v").predict(table.loc[[7]]).prediction.item()
    table.loc[7, "v"] = "<5"
    result = kg.fit(table, "v").predict(table.loc[[7]], exceeds=[1])
    assert result.p_above_1.item() < 1e-3
    assert result.prediction.item() == pytest.approx(without, rel=0.1)


def test_a_limit_far_above_all_the_values_changes_little():
    table = TABLE.assign(v=[f"{value:.4f}" for value in np.exp(FIELD)])
    without = kg.fit(table.drop(7), "v").predict(PLACES + 9)
    table.loc[7, "v"] = "<500000"
    result = kg.fit(table, "v").predict(PLACES + 9)
    assert np.all(np.abs(result.prediction - without.prediction) < 0.35 * np.sqrt(without.variance))


def test_nothing_passes_a_non_detect_at_its_own_place():
    table = TABLE.assign(v=[f"{value:.4f}" for value in np.exp(FIELD)])
    table.loc[7, ["x", "y", "v"]] = 550, 450, "<0.3"
    model = kg.fit(table, "v")
    outputs = {"quantiles": [0.99], "exceeds": [0.3, 0.2]}
    result = model.predict(table[7:8], **outputs).iloc[0]
    assert result["q0.99"] < 0.3
    assert result["p_above_0.3"] == 0
    draws = model.simulate(table[7:8], 2000, seed=0)
    assert draws.max() <= 0.3 + 1e-12
    assert np.mean(draws > 0.2) == pytest.approx(result["p_above_0.2"], abs=0.04)
    cell = model.grid(100, bounds=(0, 0, 1000, 1000), **outputs).sel(x=550, y=450)
    assert_allclose(cell.to_dataarray(), result[list(cell)].astype(float), atol=1e-9)


def test_inequalities_beat_half_the_limit_where_the_limits_differ():
    ratios = [distributions._simulated_non_detects(seed, 0.6, True) for seed in range(3)]
    assert np.all(np.mean(ratios, axis=0) < 0.95)


def test_validation_gives_a_non_detect_its_probability():
    table = TABLE.assign(v=[f"{value:.17g}" for value in FIELD])
    table.loc[3, "v"] = "<0.5"
    validation = kg.fit(table, "v", kernel=KERNEL).cross_validate()
    chance = (
        1 - kg.fit(table.drop(3), "v", kernel=KERNEL).predict(table[3:4], exceeds=0.5).iloc[0, -1]
    )
    assert validation.table.probability.dropna().to_dict() == {3: pytest.approx(chance)}
    assert validation.scores.log_loss == pytest.approx(-np.log(chance))


@pytest.mark.parametrize("size", ["trials", "exposure"])
def test_validation_gives_a_count_its_probability(size):
    row = kg.fit(TABLE, "k", kernel=KERNEL, **{size: "n"}).cross_validate().table.loc[5]
    levels = (np.arange(2000) + 0.5) / 2000
    others = kg.fit(TABLE.drop(5), "k", kernel=KERNEL, **{size: "n"})
    rates = others.predict(TABLE[5:6], quantiles=levels).to_numpy()[0, 2:]
    count, trials = TABLE.k[5], TABLE.n[5]
    counted = stats.binom(trials, rates) if size == "trials" else stats.poisson(trials * rates)
    assert row.probability == pytest.approx(counted.pmf(count).mean(), rel=0.02)
    assert counted.cdf(count - 1).mean() - 0.01 < ndtr(row.z) < counted.cdf(count).mean() + 0.01


def test_a_count_weighs_by_its_trials():
    def chance(count, trials):
        table = with_entries("k", {0: count}).assign(n=[trials, *TABLE.n[1:]])
        return kg.fit(table, "k", kernel=KERNEL, trials="n").predict(table[:1]).prediction.item()

    assert chance(9000, 10_000) == pytest.approx(0.9, abs=0.002)
    assert chance(0, 1) > 100 * chance(0, 10_000)


def test_the_unit_of_the_exposure_only_scales_the_rate():
    hours = kg.fit(TABLE, "k", exposure="n").predict(PLACES + 9)
    seconds = kg.fit(TABLE, "k", exposure=3600 * TABLE.n).predict(PLACES + 9)
    assert_allclose(3600 * seconds.prediction, hours.prediction, rtol=1e-4)


def test_an_array_of_trials_is_saved(tmp_path):
    model = kg.fit(with_entries("k", {2: None}), "k", trials=TABLE.n.to_numpy())
    model.save(tmp_path / "a.kriging")
    loaded = kg.load(tmp_path / "a.kriging")
    assert repr(loaded) == repr(model)
    assert_allclose(loaded.predict(PLACES), model.predict(PLACES))


def test_rows_without_trials_are_left_out():
    table = with_entries("n", {0: None, 1: 0})
    table.loc[1, "k"] = 0
    model = kg.fit(table, "k", kernel=KERNEL, trials="n")
    assert model.notes == ("Left out 2 rows with no 'trials'.",)


def test_a_series_goes_on_past_a_day_when_nothing_was_counted():
    table = pd.concat([TABLE.assign(day=1), TABLE.assign(day=2, k=0)])
    maps = kg.krige(table, "k", by="day", trials="n", resolution=100).prediction
    assert maps.sel(day=2).max() < 2 / TABLE.n.sum()
    assert_allclose(maps.sel(day=1), kg.krige(TABLE, "k", trials="n", resolution=100).prediction)


def test_a_threshold_takes_the_non_detects_that_it_can_place():
    table = TABLE.assign(v=[f"{value:.4f}" for value in np.exp(FIELD)])
    table.loc[:3, "v"] = ["<0.2", "<1", "<5", ">2"]
    model = kg.fit_indicators(table, "v", thresholds=[1, 2])
    assert model.samples.p_above_2[:3].to_dict() == {0: 0, 1: 0, 3: 1}


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (with_entries("k", {4: 0.25}), {"trials": "n"}, "whole numbers.* 0.25 in rows 4"),
        (with_entries("k", {4: -2}), {"exposure": "n"}, "whole numbers from 0.* rows 4"),
        (with_entries("k", {4: 41}), {"trials": "n"}, "at most the trials.* 41 in rows 4"),
        (with_entries("n", {4: -3}), {"exposure": "n"}, "exposure must be above 0.* rows 4"),
        (with_entries("n", {4: 50.5}), {"trials": "n"}, "trials must be whole"),
        (with_entries("k", {4: "<3"}), {"trials": "n"}, "Counts cannot be limits"),
        (TABLE, {"distribution": "binomial"}, "Give trials="),
        (TABLE, {"trials": "n", "exposure": "n"}, "not both"),
        (TABLE, {"trials": "n", "distribution": "poisson"}, "goes with distribution='binomial'"),
        (TABLE, {"trials": "n", "transform": "log"}, "takes no transform"),
        (TABLE, {"exposure": 1, "transform": "normal_score"}, "Poisson rate takes"),
        (TABLE, {"trials": "n", "limits": (0, 0.9)}, "limits of its own"),
        (TABLE, {"distribution": "poison"}, "Did you mean 'poisson'"),
        (TABLE.assign(k=["<1", "<2"] * 40), {}, "Every entry of 'k' is a limit"),
        (with_entries("n", {4: "<3"}), {"covariates": "n"}, "'<3'.*censored='half'"),
    ],
)
def test_what_cannot_be_counts_or_limits_is_refused(table, options, message):
    with pytest.raises(kg.KrigingError, match=message):
        kg.fit(table, "k", **options)


@pytest.mark.parametrize("options", [{}, {"exposure": 1}, {"trials": 40}, None])
@pytest.mark.parametrize("members", [1, 2, 10])
def test_a_class_with_nothing_but_zeros_is_predicted_low(options, members):
    table = TABLE.assign(soil=np.where(np.arange(80) < members, "bare", ["clay", "sand"] * 40))
    table["k"] = np.where(table.soil == "bare", 0, np.maximum(table.k - 5, 0))
    if options is None:
        table["k"] = 1.0 * (table.k > 0)
    model = kg.fit(table, "k", covariates="soil", **(options or {}))
    targets = table.assign(x=table.x + 30)
    bare, clay = (model.predict(targets.assign(soil=s)).prediction.mean() for s in ("bare", "clay"))
    assert bare < (1 if members < 10 else 0.25) * clay


@pytest.mark.parametrize("count", [0, 3])
def test_equal_counts_leave_their_proportion_unsure(count):
    model = kg.fit(TABLE.assign(k=count), "k", trials=10)
    result = model.predict([[500, 500]], quantiles=[0.975]).iloc[0]
    exact = stats.beta(80 * count + 0.5, 800 - 80 * count + 0.5)
    assert result.prediction == pytest.approx(exact.mean(), abs=0.002)
    assert result["q0.975"] == pytest.approx(exact.ppf(0.975), abs=0.004)


def test_no_events_at_all_give_a_small_rate():
    result = kg.fit(TABLE.assign(k=0), "k", exposure=0.01).predict([[500, 500]], quantiles=0.95)
    assert 1 < 80 * 0.01 * result["q0.95"].item() < 10  # the rule of three has 3


def test_very_many_trials_are_validated():
    counts = np.random.default_rng(0).binomial(10**11, ndtr(FIELD))
    assert kg.fit(PLACES, counts, trials=1e11).cross_validate().scores.coverage95 > 0.88


def test_a_day_of_zeros_and_ones_in_a_series_of_amounts_is_an_amount():
    rain = np.maximum(5 * FIELD, 0).round()
    table = pd.concat([TABLE.assign(day=1, k=rain), TABLE.assign(day=2, k=np.minimum(rain, 1))])
    member = kg.fit_each(table, "k", by="day")[2]
    assert (member.distribution, member.limits) == ("normal", (0, None))


@pytest.mark.parametrize(
    ("entries", "remedy"), [(["yes", "No"] * 40, "1 for yes"), (["ND", "2"] * 40, "with its limit")]
)
def test_words_for_a_value_get_their_own_remedy(entries, remedy):
    with pytest.raises(kg.KrigingError, match=remedy):
        kg.fit(TABLE.assign(k=entries), "k")
