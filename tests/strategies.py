"""Random kernels and layouts for the property-based tests, on a domain some 100 across."""

import numpy as np
from hypothesis import strategies as st

import kriging as kg

seeds = st.integers(0, 2**32 - 1)


def between(low, high):
    return st.floats(np.log(low), np.log(high)).map(lambda log: float(np.exp(log)))


def anisotropies(dims):
    angle = st.floats(-180, 180)
    ratio = between(0.05, 0.999)
    choices = [st.none(), st.tuples(angle, ratio), st.tuples(angle, angle, angle, ratio, ratio)]
    return st.one_of(choices[:dims])


def structures(dims, shortest=5, longest=200):
    stretch = anisotropies(dims)
    common = {"sill": between(0.1, 10), "range": between(shortest, longest), "anisotropy": stretch}
    choices = [
        st.builds(kg.Exponential, **common),
        st.builds(kg.Gaussian, **common),
        st.builds(kg.Matern, nu=st.sampled_from([0.5, 1.5, 2.5]) | between(0.1, 8), **common),
        st.builds(kg.Stable, exponent=st.floats(0.2, 2), **common),
        st.builds(kg.Power, between(0.001, 0.1), st.floats(0.2, 1.8), anisotropy=stretch),
    ]
    if dims <= 3:
        choices.append(st.builds(kg.Spherical, **common))
    return st.one_of(choices)


@st.composite
def kernels(draw, dims=2, shortest=5, longest=200, nuggets=between(0.01, 1)):  # noqa: B008
    first, *others = draw(st.lists(structures(dims, shortest, longest), min_size=1, max_size=3))
    nugget = draw(nuggets)
    if nugget > 0:
        others.append(kg.Nugget(nugget))
    return sum(others, first)


def layout(kind, count, seed, dims=2):
    rng = np.random.default_rng(seed)
    if kind == "uniform":
        return rng.uniform(0, 100, (count, dims))
    if kind == "clusters":
        centres = rng.uniform(10, 90, (6, dims))
        return centres[rng.integers(6, size=count)] + rng.normal(0, 3, (count, dims))
    starts, ends = rng.uniform(0, 100, (2, 7, dims))
    track = rng.integers(7, size=count)
    return starts[track] + rng.random((count, 1)) * (ends - starts)[track]


layouts = st.sampled_from(["uniform", "clusters", "tracks"])


def wobble(points):
    return 1 + 0.3 * np.sin(points[:, 0] / 30)


def powers(points):
    return (points[:, :1] / 100) ** np.arange(3)


def laplace(a, b):
    return np.exp(-np.abs(a[:, None] - b).sum(axis=2) / 40)


def simple_kernels(dims):
    sill = between(0.2, 5)
    scale = between(8, 100)
    scales = scale | st.tuples(*[scale] * dims)
    some = st.permutations(range(dims)).flatmap(
        lambda axes: st.sampled_from([axes[:k] for k in (1, 2, 3)])
    )
    return st.one_of(
        st.builds(kg.RBF, sill, scales),
        st.builds(kg.RationalQuadratic, sill, scales, between(0.1, 50)),
        st.builds(kg.Periodic, sill, between(0.5, 3), scale),
        st.builds(kg.Cubic, sill, scale, axes=some),
        st.builds(kg.HoleEffect, sill, scale, axes=some),
        st.builds(kg.Exponential, sill, scale, axes=st.none() | some),
        st.builds(kg.Linear, between(1e-5, 1e-3), axes=st.none() | some),
        st.builds(kg.MLP, sill, between(1e-4, 1), between(0.01, 10)),
        st.builds(kg.Constant, sill),
        st.builds(kg.Nugget, sill),
        st.builds(kg.Basis, st.just(powers), sill),
        st.builds(kg.RadialBasis, st.just(layout("uniform", 4, 0, dims)), scale, sill),
        st.builds(kg.Custom, st.just(laplace), sill),
    )


def expressions(dims):
    def combined(inner):
        return st.one_of(
            st.builds(lambda a, b: a + b, inner, inner),
            st.builds(lambda a, b: a * b, inner, inner),
            st.builds(lambda a: a.scaled_by(wobble), inner),
        )

    return st.recursive(simple_kernels(dims), combined, max_leaves=4)


class UsersSpherical(kg.RadialKernel):
    def correlation(self, u):
        return np.where(u < 1, 1 - 1.5 * u + 0.5 * u**3, 0)


class Cauchy(kg.RadialKernel):
    alpha = kg.ShapeParameter(0.1, 10)

    def correlation(self, u):
        return (1 + u**2) ** -self.alpha


class DampedCosine(kg.RadialKernel):
    """Valid in the plane for a frequency of up to 1."""

    frequency = kg.ShapeParameter(0, 1)

    def correlation(self, u):
        return np.exp(-u) * np.cos(self.frequency * u)


class Nested(kg.RadialKernel):
    """Two shapes, and a kink at which it does not vanish."""

    share = kg.ShapeParameter(0, 1)
    exponent = kg.ShapeParameter(0.5, 2)

    def correlation(self, u):
        spherical = np.where(u < 1, 1 - 1.5 * u + 0.5 * u**3, 0)
        return self.share * spherical + (1 - self.share) * np.exp(-((u / 2) ** self.exponent))
