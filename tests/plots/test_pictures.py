import base64
import re

import numpy as np
import oracle
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal

import kriging as kg


def test_maps_are_drawn_north_up_with_their_samples(zinc, meuse):
    surface = zinc.grid(100)
    axes = Figure().subplots(1, 2)
    assert zinc.plot(surface.sortby("y"), axes=axes) == list(axes)
    for ax, expected in zip(axes, (surface.prediction, surface.variance**0.5), strict=True):
        left, right, first, last = np.array(ax.images[0].get_extent())[[0, 1, 3, 2]]
        assert (left, right, first, last) == (178_600, 181_400, 329_700, 333_700)
        assert_array_equal(ax.images[0].get_array(), expected[::-1])
        assert not ax.yaxis_inverted()
        assert_array_equal(ax.collections[0].get_offsets(), meuse.get_coordinates())


def test_an_empty_member_of_a_series_says_so(zinc, meuse):
    series = kg.krige(meuse, ["zinc", "lead"], kernel=zinc.kernel, resolution=200)
    figure = kg.plots.map_figure(series.where(series["variable"] == "zinc"))
    texts = [[text.get_text() for text in ax.texts] for ax in figure.axes]
    assert texts == [[], [], ["This map is empty"], ["This map is empty"]]


def test_a_models_variogram_is_that_of_its_residuals(meuse):
    options = {"transform": "log", "covariates": "dist"}
    found = kg.fit(meuse, "zinc", kernel="Exponential()", **options).variogram(azimuths=[0, 90])
    assert_allclose(found.table, kg.variogram(meuse, "zinc", azimuths=[0, 90], **options).table)
    ax = found.plot_map(ax=Figure().subplots())
    assert_allclose(ax.collections[0].get_array().filled(np.nan), found.map().gamma)


def test_the_diagnostics_show_the_coverage(zinc):
    found = zinc.cross_validate()
    *_, intervals = found.plot(axes=Figure().subplots(1, 3))
    assert intervals.lines[0].get_ydata()[95] == pytest.approx(100 * found.scores.coverage95)


@pytest.mark.parametrize("name", ["<b>zinc</b>", "$x_1", r"$\nosuch$ {{ 7*7 }}"])
def test_the_report_is_whole_and_names_stay_text(meuse, tmp_path, name):
    meuse[name] = meuse.zinc.drop(5)
    model = kg.fit(meuse, name)
    page = model.report(tmp_path / "a.html").read_text(encoding="utf-8")
    pictures = re.findall(r'src="data:image/png;base64,([^"]+)"', page)
    assert [base64.b64decode(text)[1:4] for text in pictures] == [b"PNG"] * 3
    assert page.count("src=") == 3
    for text in page, model._repr_html_():
        assert "<b>" not in text
        assert name.split("\\")[-1].replace("<", "&lt;").replace(">", "&gt;") in text
        assert "Left out 1 row" in text
    assert f"{model.cross_validate('gaps').scores.coverage95:.1%}" in page
    assert "The 95% intervals hold" in page
    assert "Roughest" in page


def test_the_report_of_a_right_model_is_green(tmp_path):
    kernel = kg.Exponential(1, 0.3) + kg.Nugget(0.01)
    points = np.random.default_rng(0).random((200, 2))
    model = kg.fit(points, oracle.draw(kernel, points, 0), kernel=kernel)
    page = model.report(tmp_path / "a.html", surface=model.grid(0.1)).read_text(encoding="utf-8")
    assert "can be trusted" in page
    assert 'class="verdict"' in page


def test_the_report_says_when_not_to_trust_a_model(meuse, tmp_path):
    model = kg.fit(meuse, "zinc", kernel=kg.Exponential(5000, 10), covariates="elev")
    page = model.report(tmp_path / "a.html").read_text(encoding="utf-8")
    assert "less sure than it says" in page
    assert "There is no map here" in page
