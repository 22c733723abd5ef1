import numpy as np
import pytest
import shapely
from numpy.testing import assert_allclose

import kriging as kg


@pytest.fixture
def cone(zinc):
    """The distance from one point."""
    surface = zinc.grid(10, bounds=(179_000, 331_000, 181_000, 333_000))
    return surface.assign(prediction=np.hypot(surface.y - 332_200, surface.x - 180_000))


def test_the_contours_of_a_cone_are_circles(cone):
    lines = kg.contours(cone, [500, 200])
    assert (lines.level.tolist(), lines.crs.to_epsg()) == ([200, 500], 28992)
    assert_allclose(lines.length, 2 * np.pi * lines.level, rtol=1e-3)
    assert_allclose(lines.distance(shapely.Point(180_000, 332_200)), lines.level, rtol=1e-3)
    assert set(kg.contours(cone).level) == set(range(200, 1500, 200))


def test_its_bands_are_rings_that_cover_the_map(cone):
    rings = kg.bands(cone.prediction, [200, 500, 1e9])
    assert rings.upper.tolist() == [200, 500, cone.prediction.max()]
    assert_allclose(rings.area, np.diff([0, np.pi * 200**2, np.pi * 500**2, 1990**2]), rtol=1e-3)


def test_masked_cells_have_no_bands(zinc, meuse):
    found = kg.bands(zinc.grid(20, mask="hull"))
    assert found.is_valid.all()
    assert found.area.sum() == pytest.approx(meuse.union_all().convex_hull.area, rel=0.03)
