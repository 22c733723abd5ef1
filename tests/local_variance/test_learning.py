"""What the automatic model learns of fields whose errors are known."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import kriging as kg
from kriging.local_variance.held_out import HeldOutErrors
from kriging.local_variance.learning import _strength
from kriging.statistics.transforms import BoxCox, Identity


def field(rng, scale):
    """A Matérn field with ν = 1.5 and a sill of 1."""
    waves = rng.normal(size=(500, 2)) / scale / np.sqrt(rng.chisquare(3, (500, 1)) / 3)
    phases = rng.uniform(0, 2 * np.pi, 500)
    return lambda points: np.sqrt(2 / 500) * np.cos(points @ waves.T + phases).sum(axis=1)


def rough_in_the_east(seed, count):
    rng = np.random.default_rng(seed)
    points = rng.uniform(0, 1000, (count + 3000, 2))
    values = field(rng, 150)(points) + field(rng, 20)(points) * (points[:, 0] > 700)
    values += rng.normal(0, 0.03, len(points))
    return points[:count], values[:count], points[count:], values[count:]


def within(model, targets, truth, level):
    ends = model.predict(targets, quantiles=[0.5 - level / 2, 0.5 + level / 2]).to_numpy()
    return (ends[:, 2] <= truth) & (truth <= ends[:, 3])


def test_intervals_hold_on_quiet_and_on_rough_ground():
    points, values, targets, truth = rough_in_the_east(1, 900)
    model = kg.fit(points, values, transform=None)
    plain = kg.fit(points, values, kernel=model.kernel, trend=model.trend)
    is_east = targets[:, 0] > 700
    is_west = targets[:, 0] < 600
    assert within(plain, targets, truth, 0.95)[is_east].mean() < 0.8
    assert within(plain, targets, truth, 0.5)[is_west].mean() > 0.8
    for region in is_east, is_west:
        assert 0.89 < within(model, targets, truth, 0.95)[region].mean() < 0.99
        assert 0.38 < within(model, targets, truth, 0.5)[region].mean() < 0.62
    assert_allclose(model.predict(targets).prediction, plain.predict(targets).prediction)


@pytest.mark.parametrize("seed", range(4))
def test_a_stationary_field_keeps_the_kernels_variance(seed):
    rng = np.random.default_rng(seed)
    points = rng.uniform(0, 1000, (250, 2))
    values = field(rng, 120)(points) + rng.normal(0, 0.2, 250)
    assert (kg.fit(points, values).grid(50, local_factor=True).local_factor == 1).all()
    forced = kg.fit(points, values, local_variance=True).grid(50, local_factor=True)
    assert 0.75 < forced.local_factor.quantile(0.05) <= forced.local_factor.quantile(0.95) < 1.33


def test_errors_that_grow_faster_with_distance_than_the_kernel_says():
    rng = np.random.default_rng(2)
    points = rng.uniform(0, 1000, (4200, 2))
    values = field(rng, 100)(points)
    distances = np.linalg.norm(points % 250 - 125, axis=1)
    sampled = np.flatnonzero(distances > 70)[:1200]
    kernel = kg.Exponential(sill=0.3, range=100)
    model = kg.fit(points[sampled], values[sampled], kernel=kernel, local_variance=True)
    plain = kg.fit(points[sampled], values[sampled], kernel=kernel)
    near = np.flatnonzero(distances > 90)[-800:]
    far = distances < 35
    assert within(plain, points[near], values[near], 0.5).mean() > 0.75
    assert 0.38 < within(model, points[near], values[near], 0.5).mean() < 0.65
    assert within(model, points[far], values[far], 0.95).mean() > 0.88


def test_heavy_tails_are_learnt():
    rng = np.random.default_rng(3)
    points = rng.uniform(0, 1000, (5000, 2))
    errors = rng.normal(size=5000) * np.where(rng.random(5000) < 0.15, 5, 1)
    values = field(rng, 400)(points) + errors
    model = kg.fit(points[:1000], values[:1000], transform=None, distribution="normal")
    for level, tolerance in (0.5, 0.06), (0.9, 0.03), (0.99, 0.008):
        covered = within(model, points[1000:], values[1000:], level).mean()
        assert covered == pytest.approx(level, abs=tolerance)


def test_tails_hardly_move_a_lognormal_total():
    rng = np.random.default_rng(3)
    points = rng.uniform(0, 1000, (600, 2))
    low_readings = -np.abs(rng.normal(0, 3, 600)) * (rng.random(600) < 0.1)
    values = np.exp(field(rng, 200)(points) + low_readings)
    model = kg.fit(points, values, transform="log", local_variance=True)
    plain = kg.fit(points, values, transform="log", kernel=model.kernel)
    assert model.grid(25).prediction.mean() < 1.05 * plain.grid(25).prediction.mean()


def test_the_factor_ignores_the_order_the_threads_the_origin_and_the_units():
    points, values, targets, _ = rough_in_the_east(4, 400)
    targets = targets[:200]

    def factors(order=np.s_[:], scale=1.0, origin=0.0, unit=1.0, threads=None):
        kernel = kg.Exponential(unit**2, 150 * scale) + kg.Nugget(0.01 * unit**2)
        moved = origin + scale * points[order]
        model = kg.fit(
            moved, unit * values[order], kernel=kernel, local_variance=True, threads=threads
        )
        return model.predict(origin + scale * targets, local_factor=True).local_factor

    expected = factors()
    assert expected.max() > 3 * expected.min()
    assert_allclose(factors(order=np.s_[::-1], threads=1), expected, rtol=1e-9)
    assert_allclose(factors(scale=1e-3, origin=4e3, unit=1e6), expected, rtol=1e-5)


def test_the_factor_has_no_seams():
    points, values, _, _ = rough_in_the_east(5, 600)
    model = kg.fit(points, values)

    def largest_step(count):
        line = np.linspace([-200, 0], [1200, 1000], count)
        return np.abs(np.diff(np.log(model.predict(line, local_factor=True).local_factor))).max()

    assert largest_step(40_000) < 0.15 * largest_step(4000)


def test_few_samples_keep_the_kernels_variance_and_say_so():
    points, values, _, _ = rough_in_the_east(6, 30)
    model = kg.fit(points, values, kernel="Exponential()", local_variance=True)
    assert "local_variance" not in repr(model)
    assert any("A local variance needs" in note for note in model.notes)


def test_many_zeros_keep_the_kernels_variance():
    rng = np.random.default_rng(7)
    points = rng.uniform(0, 1000, (400, 2))
    counts = rng.poisson(np.exp(2 * field(rng, 150)(points) - 1.5))
    assert np.mean(counts == 0) > 0.5
    assert "local_variance" not in repr(kg.fit(points, counts))


def test_a_factor_that_would_inflate_a_total_is_drawn_towards_one():
    rng = np.random.default_rng(0)
    errors = rng.normal(size=2000)
    ones = np.ones(2000)
    held = HeldOutErrors(ones, ones, errors, errors, ones, 0 * ones, ones)
    logarithm = BoxCox.logarithm(np.exp(errors))
    assert _strength(logarithm, held, ones) == 1
    # A lognormal's mean is exp(v / 2): a factor of 1.25 adds 13%, and its fourth root 3%.
    assert _strength(logarithm, held, 1.25 * ones) == 0.25
    assert _strength(Identity(), held, 9 * ones) == 1


def test_the_factor_leaves_the_uncertainty_of_the_levelling_alone():
    rng = np.random.default_rng(8)
    along = np.linspace(5, 995, 45)
    lines = [np.c_[np.full(45, x), along] for x in np.linspace(30, 970, 12)]
    points = np.concatenate([*lines, *(line[:, ::-1] for line in lines[2::4])])
    labels = np.repeat(np.arange(15), 45)
    noise = rng.normal(0, np.where(points[:, 0] > 700, 0.5, 0.02))
    values = field(rng, 300)(points) + noise + rng.normal(0, 3, 15)[labels]
    kernel = kg.Matern(1, 200, nu=1.5) + kg.Nugget(0.08)
    options = {"kernel": kernel, "groups": labels, "group_variances": 9, "local_variance": True}
    model = kg.fit(points, values, **options)
    variance = model.predict([[200, 500], [850, 500]]).variance
    of_mean_offset = 9 / 15
    assert of_mean_offset < variance[0] < of_mean_offset + 0.08 < variance[1]
    assert model.cross_validate(labels).table.variance.min() > 9 + of_mean_offset
