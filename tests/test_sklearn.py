import numpy as np
import oracle
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator
from strategies import layout

import kriging as kg
from kriging.sklearn import KrigingRegressor

KERNEL = kg.RBF(1, 20) + kg.Nugget(0.01)
SAMPLES, TARGETS = np.split(layout("uniform", 100, 0), [90])
VALUES = oracle.draw(KERNEL, SAMPLES)


@pytest.mark.filterwarnings("ignore::kriging.KrigingWarning")
@pytest.mark.parametrize("kernel", ["auto", KERNEL * 100 + kg.Linear(1)], ids=["auto", "given"])
def test_the_estimator_checks_pass(kernel):
    results = check_estimator(KrigingRegressor(kernel), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


def test_deviations_covariances_and_draws():
    regressor = KrigingRegressor(KERNEL).fit(SAMPLES, VALUES)
    mean, variance = oracle.krige(KERNEL, SAMPLES, VALUES, TARGETS).T
    assert_allclose(regressor.predict(TARGETS, return_std=True), [mean, np.sqrt(variance)])
    covariance = regressor.predict(TARGETS, return_cov=True)[1]
    assert_allclose(covariance, oracle.joint(KERNEL, SAMPLES, TARGETS), atol=1e-10)
    assert_allclose(regressor.sample_y(TARGETS, 2000).mean(axis=1), mean, atol=0.05)


def test_a_search_over_a_pipeline_in_two_processes_finds_the_true_family():
    kernels = [kg.Linear() + kg.Nugget(), kg.RBF() + kg.Nugget(), "Exponential() + Nugget()"]
    pipeline = make_pipeline(StandardScaler(), KrigingRegressor())
    search = GridSearchCV(
        pipeline, {"krigingregressor__kernel": kernels}, n_jobs=2, error_score="raise"
    )
    assert search.fit(SAMPLES, VALUES).best_index_ == 1
