"""The examples in the README and the docs run as they stand, and what the pages quote is true."""

import inspect
import re
import shlex
from pathlib import Path
from pkgutil import resolve_name

import numpy as np
import pandas as pd
import pytest
import rasterio

import kriging as kg
from kriging.cli import main

ROOT = Path(__file__).parents[1]
PAGES = {
    page.name: page.read_text(encoding="utf-8")
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
}
WITH_EXAMPLES = [
    name for name, text in PAGES.items() if re.search("(?m)^(```python|kriging )", text)
]
NUMBER = r"-?\d+(?:,\d{3})*(?:\.\d+)?(?:e[-+]?\d+)?"
WORDS = {"a million": "1e6", "50 million": "5e7", "a billion": "1e9", "10⁹": "1e9"}


def value_of(text):
    return float(text.replace(",", ""))


def assert_rounds_to(actual, quoted):
    decimals = len(quoted.partition(".")[2])
    assert actual == pytest.approx(value_of(quoted), abs=0.5001 * 10**-decimals)


def quoted_in(page, phrase):
    """The numbers that a page has where the phrase has #, however its lines are broken."""
    text = " ".join(PAGES[page].split())
    for words, digits in WORDS.items():
        text = text.replace(words, digits)
    match = re.search(f"({NUMBER})".join(map(re.escape, phrase.split("#"))), text)
    assert match, f"{page} no longer says {phrase!r}. Give this test its new words."
    return match.groups()


def run_examples(text):
    """Gives the names that they define. A comment of numbers after a print must be its output."""
    code = "\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL))
    printed = {}

    def record(*values):
        printed[inspect.currentframe().f_back.f_lineno] = " ".join(map(str, values))

    names = {"print": record}
    exec(code, names)
    for number, line in enumerate(code.splitlines(), 1):
        comment = re.fullmatch(r"\s*print\(.*\)  # ([-\d.,\[\] ]+)", line)
        if comment:
            outputs = re.findall(NUMBER, printed[number])
            for output, quoted in zip(outputs, re.findall(NUMBER, comment[1]), strict=True):
                assert_rounds_to(value_of(output), quoted)
    return names


def band_count(path):
    with rasterio.open(path) as raster:
        return raster.count


# What the comments of a page's examples say in words, as a test of the names that they define.
COMMENTS = {
    "README.md": lambda names: list(names["surface"].data_vars) == ["prediction", "variance"],
    "checking.md": lambda names: list(names["variogram"].table) == ["pairs", "distance", "gamma"],
    "simulation.md": lambda names: band_count("zinc.tif") == 5,
    "variables.md": lambda names: (
        names["metals"].prediction.dims == ("variable", "y", "x")
        and {"p_Argovian", "most_likely"} <= set(names["rocks"].grid(0.5))
    ),
}


@pytest.mark.parametrize("page", WITH_EXAMPLES)
def test_examples_run_and_give_what_their_comments_say(page, tmp_path, monkeypatch):
    (tmp_path / "data").symlink_to(ROOT / "data")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    text = PAGES[page]
    names = run_examples(text)
    if page in COMMENTS:
        assert COMMENTS[page](names)
    for name in re.findall(r'"([\w-]+\.(?:tif|png|nc|html))"', text):
        assert (tmp_path / name).exists()
    for command in re.findall(r"^kriging (.*)", text, re.MULTILINE):
        assert main(shlex.split(command)) == 0


# For each page, some phrases. Each # stands for the value of one of the constants after it.
CONSTANTS = {
    "limits.md": [
        ("# cells on a side", "geography.grid._LONGEST_SIDE"),
        ("and # chunks", "posterior.lazy.MAX_CHUNKS"),
        ("times by default | #,", "geography.layers._MOST_LEVELS"),
        (", and # | | A moving", "geography.layers._MOST_DEFAULT_TIMES"),
        ("A moving window | # samples", "solvers.limits.MAX_WINDOW_SAMPLES"),
        ("# sectors", "core.native.Limit.MOST_SECTORS"),
        ("among at most # samples", "solvers.limits.MAX_DENSE_POSTERIOR_SAMPLES"),
        ("About # bytes for each draw", "posterior.simulation.BYTES_PER_DRAW"),
        (
            "classes | #; #; #",
            "inputs.samples._MOST_SECONDARY",
            "models.indicators.MAX_INDICATORS",
            "statistics.trends.MAX_CLASSES",
        ),
        ("# factors", "kernels.base.MOST_STRUCTURES"),
        ("# characters", "expressions.LONGEST_TEXT"),
        ("# bins", "models.variogram.result.MAX_BINS"),
        ("Past # pairs", "models.variogram.binning.DEFAULT_MAX_PAIRS"),
        ("# columns", "io.readers.delimited.MOST_COLUMNS"),
        ("contour levels | #; #", "io.writers.bands.MOST_BANDS", "exports.contours.MOST_LEVELS"),
        ("Coordinates below #", "arrays.LARGEST_COORDINATE"),
        ("from 1e-60 to #", "arrays.LARGEST_VALUE"),
        ("Past # samples in all", "solvers.limits.MAX_EXACT_SAMPLES"),
        ("the # nearest", "solvers.residual_windows.NEIGHBOURS"),
    ],
    "large-data.md": [
        ("up to # samples | Exact", "solvers.limits.MAX_EXACT_SAMPLES"),
        ("may hold #", "solvers.limits.MAX_WINDOW_SAMPLES"),
        ("from the # nearest samples", "solvers.residual_windows.NEIGHBOURS"),
        ("up to # functions", "solvers.random_effects.MOST_FUNCTIONS"),
        ("also takes # samples", "solvers.joined_windows.SAMPLES_IN_PHASE"),
        (
            "more than # samples, the likelihood",
            "statistics.limits.MAX_SAMPLES_FOR_EXACT_LIKELIHOOD",
        ),
        ("on the # nearest before it", "solvers.vecchia.NEIGHBOURS"),
        ('`"auto"` for #', "posterior.lazy.AUTOMATIC_SIDE"),
    ],
    "automatic.md": [
        ("Up to # | Exact", "statistics.limits.MAX_SAMPLES_FOR_EXACT_SEARCH"),
        ("Up to # | Vecchia's", "statistics.limits.MAX_SAMPLES_FOR_EXACT_HOLDOUT"),
        ("between # of the samples' quantiles", "statistics.transforms.normal_score.KNOTS"),
    ],
    "guide.md": [("some # cells on the longer side", "geography.grid._DEFAULT_CELLS")],
    "areas.md": [
        ("it may be at most #", "geography.quadrature.blocks.WIDEST_BLOCK_DEGREES"),
        ("more than #% of an area", "posterior.areas.coverage.NOTED_SHARE"),
        ("its spacing has under #%", "posterior.areas.means.SPACING_ERROR"),
        ("a factor of #", "posterior.areas.anisotropy.MILD_ANISOTROPY"),
        ("those points has under #%", "posterior.areas.blocks.GSTAT_ERROR"),
        ("at most # nodes", "posterior.areas.means.MAX_NODES_FOR_EXACT"),
        ("the # samples nearest", "solvers.averages.piecewise.NEAREST_SAMPLES"),
        ("then takes # samples", "solvers.averages.piecewise.NEAREST_SAMPLES_UNDER_A_CYCLE"),
        ("from # draws", "posterior.areas.distribution.DRAWS"),
    ],
    "simulation.md": [
        ("about # bytes", "posterior.simulation.BYTES_PER_DRAW"),
        ("up to # targets", "solvers.limits.MAX_JOINT_DRAW_TARGETS"),
        ("exact for up to # places", "solvers.limits.MAX_EXACT_DRAW_PLACES"),
        ("The first # are", "solvers.prior_draws.COARSEST"),
        ("up to the #th", "solvers.prior_draws.COARSE"),
        ("some # points are spread", "geography.mask._SPREAD_POINTS"),
        ("Past # samples", "solvers.limits.MAX_DENSE_POSTERIOR_SAMPLES"),
    ],
    "checking.md": [
        ("By default # of the bounding", "models.variogram.binning.DEFAULT_CUTOFF"),
        ("in # bins", "models.variogram.binning.DEFAULT_BINS"),
        ("by default #°", "models.variogram.binning.DEFAULT_TOLERANCE"),
        ("more than # pairs", "models.variogram.binning.DEFAULT_MAX_PAIRS"),
        ("may be # bins", "models.variogram.result.MAX_BINS"),
        ("more than # groups", "solvers.limits.MAX_PATCH_FOLDS"),
    ],
}


@pytest.mark.parametrize("page", CONSTANTS)
def test_quoted_limits_are_those_in_the_code(page):
    for phrase, *names in CONSTANTS[page]:
        scale = 100 if "#%" in phrase else 1
        constants = [scale * resolve_name(f"kriging.{name}") for name in names]
        quoted = [value_of(number) for number in quoted_in(page, phrase)]
        assert quoted == pytest.approx(constants), phrase


@pytest.fixture
def jura():
    return pd.read_csv(ROOT / "data" / "jura.csv").rename(columns={"Xloc": "x", "Yloc": "y"})


def test_the_quoted_gains_of_cokriging(jura):
    tests = jura[jura.set != "train"]
    known = jura.assign(Cd=jura.Cd.where(jura.set == "train"))
    maes = quoted_in("variables.md", "cadmium from # to # mg/kg")
    rmses = quoted_in("variables.md", "RMSE from # to #")
    (coverage,) = quoted_in("variables.md", "intervals hold #% either way")
    for secondary, mae, rmse in zip([None, ["Ni", "Zn"]], maes, rmses, strict=True):
        model = kg.fit(known, "Cd", x="x", y="y", secondary=secondary)
        results = model.predict(tests, quantiles=[0.025, 0.975])
        errors = results.prediction - tests.Cd
        assert_rounds_to(errors.abs().mean(), mae)
        assert_rounds_to(np.sqrt(np.mean(errors**2)), rmse)
        assert_rounds_to(
            100 * tests.Cd.between(results["q0.025"], results["q0.975"]).mean(), coverage
        )


def test_the_quoted_skill_of_indicator_kriging(jura):
    tests = jura[jura.set != "train"]
    results = kg.fit_indicators(jura[jura.set == "train"], "Rock", x="x", y="y").predict(tests)
    right, commonest = quoted_in("variables.md", "right at #%, and the commonest at #%")
    assert_rounds_to(100 * np.mean(results.most_likely == tests.Rock), right)
    assert_rounds_to(100 * tests.Rock.value_counts(normalize=True).max(), commonest)
    chances = np.array([results.loc[row, f"p_{rock}"] for row, rock in tests.Rock.items()])
    (count,) = quoted_in("variables.md", "rock gets under 1% at # of those sites")
    assert np.count_nonzero(chances < 0.01) == int(count)
