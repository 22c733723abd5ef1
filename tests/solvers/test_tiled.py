import dataclasses
from unittest import mock

import numpy as np
import oracle
import pandas as pd
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from strategies import Cauchy, UsersSpherical, between, kernels, layout, layouts, seeds

import kriging as kg
from kriging.solvers import tiled

pytestmark = pytest.mark.filterwarnings("ignore::kriging.KrigingWarning")

KERNEL = kg.Exponential(1, 15) + kg.Nugget(0.1)
BOUNDS = 0, 0, 100, 100


def field(points, roughness=0.3):
    noise = np.random.default_rng(0).standard_normal(len(points))
    return np.sin(points[:, 0] / 10) + np.cos(points[:, -1] / 17) + roughness * noise


def model_of(count=400, kind="uniform", kernel=KERNEL, roughness=0.3, **options):
    points = layout(kind, count, 0)
    return kg.fit(points, field(points, roughness), kernel=kernel, **options)


def as_array(result):
    if isinstance(result, pd.DataFrame):
        return result[["prediction", "variance"]].to_numpy().T
    return result.to_dataarray().to_numpy().reshape(2, -1)


@dataclasses.dataclass
class Outcome:
    """Each attempt's (factored, accepted), and the share of the results that came from tiles."""

    attempts: list = dataclasses.field(default_factory=list)
    share: float = 0.0


def outcome_of(model, ask, eager=True):
    """Asserts the bound in every cell. With `eager`, tiles are tried whatever they cost."""
    outcome = Outcome()
    run = tiled.Tiling._run

    def recorded(self, attempt, plan, request):
        with mock.patch.object(tiled, "predict_dense", wraps=tiled.predict_dense) as dense_path:
            accepted = run(self, attempt, plan, request)
        outcome.attempts.append((attempt.factored, accepted))
        if accepted:  # even then, any tile may have left its targets to the dense path
            _, _, left_over = dense_path.call_args.args
            outcome.share = 1 - len(left_over) / request.targets.count
        return accepted

    budget = mock.Mock(return_value=1e18) if eager else tiled.Tiling._budget
    with mock.patch.multiple(tiled.Tiling, _run=recorded, _budget=budget):
        actual = as_array(ask(model))
    with mock.patch.object(tiled.Tiling, "predict", return_value=False):
        dense = as_array(ask(model))
    solver = model.fitted.predictor.solver
    assert_allclose(actual[0], dense[0], rtol=1e-14, atol=1e-7 * solver.samples.values.std())
    assert_allclose(actual[1], dense[1], rtol=1e-14, atol=1e-7 * solver.tiling.sill)
    return outcome


def compare(model, ask, eager=True):
    """The attempts. If the last was accepted, most of the results must have come from tiles."""
    outcome = outcome_of(model, ask, eager)
    if outcome.attempts and outcome.attempts[-1][1]:
        assert outcome.share > 0.8
    return outcome.attempts


def crowded_targets(kind, seed, points):
    """Targets all over, on the samples and far away; and so many by one sample that tiles pay."""
    dims = points.shape[1]
    crowd = points[0] + (layout(kind, 20_000, seed, dims) - 50) / 10 ** (dims - 1)
    return np.vstack([crowd, layout(kind, 3000, seed + 1, dims), points, [[1e4] * dims]])


def on_grid(resolution=0.4, **options):
    return lambda model: model.grid(resolution, **{"bounds": BOUNDS} | options)


GRAM = [(False, True)]
FACTORED = [(True, True)]
ANY_KERNEL = kernels(2, shortest=0.3, longest=3000, nuggets=st.just(0) | between(1e-8, 1))
TRENDS = st.sampled_from(["constant", "linear", "quadratic"])
GRIDS = st.sampled_from(
    [
        on_grid(0.5),
        on_grid((0.25, 1)),
        on_grid(3, bounds=(-400, -100, 200, 500)),
        on_grid(0.004, bounds=(0, 40, 100, 40.004)),
        on_grid(0.01, bounds=(40, 0, 40.03, 100)),
        on_grid(0.5, mask=shapely.Point(50, 50).buffer(45) - shapely.Point(40, 50).buffer(20)),
    ]
)


def assert_mostly_tiled(outcomes):
    """A rare case may be left to the dense path. The check must seldom have to save a run."""
    assert np.mean([outcome.share for outcome in outcomes]) > 0.5
    assert np.mean([len(outcome.attempts) == 1 for outcome in outcomes]) > 0.9


def test_any_grid_is_within_the_bound():
    outcomes = []

    @settings(max_examples=60)
    @given(ANY_KERNEL, layouts, seeds, TRENDS, GRIDS, st.sampled_from([0, 0.01, 1]))
    def check(kernel, kind, seed, trend, ask, roughness):
        points = layout(kind, 100 + seed % 300, seed)
        points[:30] = np.floor(points[:30] * 2) / 2 + 0.25  # on the centres of cells
        model = kg.fit(points, field(points, roughness), kernel=kernel, trend=trend)
        outcomes.append(outcome_of(model, ask))

    check()
    assert_mostly_tiled(outcomes)


@pytest.mark.parametrize("dims", [1, 2, 3])
def test_any_scattered_targets_are_within_the_bound(dims):
    outcomes = []

    @settings(max_examples=15)
    @given(kernels(dims, 0.3, 3000, st.just(0) | between(1e-8, 1)), layouts, layouts, seeds)
    def check(kernel, kind, target_kind, seed):
        # In 3-D, tiles are cheaper than the dense path only from some 1,000 samples.
        points = layout(kind, 1000 if dims == 3 else 400, seed, dims)
        targets = crowded_targets(target_kind, seed + 1, points)
        model = kg.fit(points, field(points), kernel=kernel, noise=0.1 * (seed % 2))
        outcomes.append(outcome_of(model, lambda model: model.predict(targets)))

    check()
    assert_mostly_tiled(outcomes)


@pytest.mark.parametrize(
    "kernel",
    [
        KERNEL,
        kg.Spherical(1, 30) + kg.Nugget(0.1),
        kg.Gaussian(1, 20) + kg.Nugget(0.1),
        kg.Matern(1, 10, 0.8, anisotropy=(30, 0.1)) + kg.Spherical(1, 50, anisotropy=(110, 0.2)),
        kg.Power(0.02, 1.2),
        kg.Stable(1, 0.5, 1.5),
        kg.Circular(1, 30) + kg.Nugget(0.1),
        kg.Pentaspherical(1, 30) + kg.Nugget(0.1),
        UsersSpherical(1, 30) + kg.Nugget(0.1),
        Cauchy(1, 20, alpha=0.7) + kg.Nugget(0.1),
    ],
    ids=repr,
)
def test_every_family_takes_the_tiles_by_default(kernel):
    assert compare(model_of(600, kernel=kernel), on_grid(0.3), eager=False) == GRAM


@pytest.mark.parametrize(("kernel", "form"), [(KERNEL, GRAM), (kg.Matern(1, 40, 2.5), FACTORED)])
def test_both_forms_on_every_instruction_set(kernel, form, every_variant):
    model = model_of(kernel=kernel, roughness=0)
    targets = layout("uniform", 30_000, 5)
    assert compare(model, on_grid()) == form
    assert compare(model, lambda model: model.predict(targets)) == form


@pytest.mark.parametrize("dims", [1, 3])
def test_tiles_serve_lines_and_volumes(dims):
    points = layout("uniform", 900, 0, dims)
    targets = layout("uniform", 40_000, 1, dims) / 2
    model = kg.fit(points, field(points), kernel=KERNEL)
    assert compare(model, lambda model: model.predict(targets)) == GRAM


def test_agrees_with_the_oracle():
    points = layout("clusters", 500, 0)
    surface = model_of(500, "clusters", trend="linear").grid(0.25, bounds=BOUNDS)[
        ["prediction", "variance"]
    ]
    part = surface.isel(x=np.s_[::19], y=np.s_[::19])
    cells = np.reshape(np.meshgrid(part.x, part.y), (2, -1)).T
    expected = oracle.krige(KERNEL, points, field(points), cells, "linear")
    assert_allclose(as_array(part).T, expected, rtol=0, atol=1e-7)


def test_covariates_and_noise_ride_along():
    def table(count, seed):
        frame = pd.DataFrame(layout("uniform", count, seed, 3), columns=["x", "y", "height"])
        return frame.assign(soil=np.where(frame.height % 2 < 1, "clay", "sand"))

    samples = table(500, 0)
    targets = table(30_000, 1)
    targets.loc[::50, "height"] = np.nan
    options = {"covariates": ["height", "soil"], "noise": samples.height / 500, "kernel": KERNEL}
    model = kg.fit(samples, field(samples.to_numpy()[:, :3].astype(float)), **options)
    assert compare(model, lambda model: model.predict(targets)) == GRAM


@pytest.mark.parametrize(
    ("corner", "size", "options"),
    [
        ((5, 45), (4, 3), {"resolution": 0.015}),
        ((5, 45), (4, 3), {"resolution": 1500, "to_crs": 3035}),
        ((170, -5), (20, 20), {"resolution": 0.1}),
        ((-180, 75), (360, 15), {"resolution": (0.5, 0.1)}),
        ((-180, -90), (360, 180), {"resolution": 0.75}),
    ],
    ids=["region", "projected output", "antimeridian", "pole", "globe"],
)
def test_the_globe(corner, size, options):
    unit = layout("uniform", 500, 0)
    kernel = kg.Exponential(1, 20_000 * size[1], anisotropy=(20, 0.6)) + kg.Nugget(0.1)
    model = kg.fit(corner + unit * size / 100, field(unit), kernel=kernel, crs=4326, trend="linear")
    assert compare(model, lambda model: model.grid(**options)) == GRAM


def test_a_cell_on_a_sample_returns_it_under_a_smooth_kernel_too():
    points = np.unique(np.floor(layout("uniform", 400, 0) * 2) / 2 + 0.25, axis=0)
    model = kg.fit(points, field(points), kernel=kg.Gaussian(1, 40) + kg.Nugget(0.1))
    assert compare(model, on_grid(0.5)) == GRAM
    cell = on_grid(0.5)(model).sel(x=points[7, 0], y=points[7, 1])
    assert_allclose([cell.prediction, cell.variance], [field(points)[7], 0], atol=1e-7)


def test_targets_all_at_one_place():
    assert compare(model_of(), lambda model: model.predict(np.full((20_000, 2), 33.0))) == GRAM


def test_small_jobs_stay_dense():
    assert compare(model_of(), on_grid(100), eager=False) == []
    assert compare(model_of(155), on_grid(2), eager=False) == []


@pytest.mark.parametrize(("share", "outcome"), [(30, [False, True]), (1e7, [False, False])])
def test_the_check_refines_or_falls_back_when_the_tiles_are_too_lax(share, outcome, monkeypatch):
    monkeypatch.setattr(tiled, "TILE_SHARE", share)
    assert [accepted for _, accepted in compare(model_of(), on_grid())] == outcome


def test_thread_count_changes_no_bit():
    one, three = (as_array(on_grid()(model_of(threads=count))) for count in (1, 3))
    assert_array_equal(one, three)


@pytest.mark.parametrize(
    "text",
    [
        "Cubic(1, 30) + Nugget(0.1)",
        "HoleEffect(1, 4) + Nugget(0.1)",
        "RationalQuadratic(1, (5, 20), 0.7) + Constant(3) + Nugget(0.1)",
        "Periodic(1, 1.5, 23) * Exponential(1, 80) + Nugget(0.1)",
        "Exponential(1, 9, axes=0) * Spherical(1, 60, axes=1) + Nugget(0.1)",
        "Matern(1, 9, 1.5, axes=1) + RBF(2, 10, axes=0) + Nugget(0.1)",
        "(Exponential(1, 20) + Nugget(0.1)) * Gaussian(2, 50)",
    ],
)
def test_products_and_the_further_families(text):
    model = model_of(kernel=text)
    assert outcome_of(model, on_grid(0.25)).attempts[-1][1]
    assert compare(model, on_grid(0.04, bounds=(40, 40, 50, 50))) == GRAM
    targets = crowded_targets("uniform", 1, layout("uniform", 400, 0))
    assert compare(model, lambda model: model.predict(targets)) == GRAM
