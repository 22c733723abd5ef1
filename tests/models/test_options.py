"""Every option of `fit` survives printing, saving and the command.

The tests find the options themselves, so a new one fails here until it has a case.
"""

import inspect
import json
import shlex
from dataclasses import fields

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import kriging as kg
from kriging.cli import main
from kriging.models.options import DEFAULTS, OPTIONS, FitOptions
from kriging.sklearn import KrigingRegressor

KERNEL = "Exponential(range=300) + Nugget()"
RESULT_OPTIONS = [name for name, option in OPTIONS.items() if option.group != "machine"]
TARGET_COLUMNS = ["x", "y", "elev", "day", "a", "b"]


def typed(table, folder, first_entry=None, **csv):
    if first_entry is not None:
        table = table.astype({"zinc": object})
        table.loc[0, "zinc"] = first_entry
    table.to_csv(folder / "samples.csv", index=False, **csv)
    return folder / "samples.csv"


def two_sheets(table, folder):
    with pd.ExcelWriter(folder / "samples.xlsx") as workbook:
        table[:40].to_excel(workbook, sheet_name="first", index=False)
        table.to_excel(workbook, sheet_name="second", index=False)
    return folder / "samples.xlsx"


def shifted_by_day(table, folder):
    return typed(table.assign(zinc=table.zinc + 700 * table.day), folder)


def thousands(table, folder):
    return typed(table.assign(zinc=[f"{1000 + zinc:,.0f}" for zinc in table.zinc]), folder)


def cyrillic(table, folder):
    return typed(table, folder, "нет", encoding="koi8_r")


# For each option: its value, the others that it needs, and what writes a file on which it matters.
CASES = {
    "kernel": ("Spherical(range=700) + Nugget()", {}, typed),
    "trend": ("linear", {}, typed),
    "transform": ("log", {}, typed),
    "covariates": (["elev"], {}, typed),
    "secondary": (["lead"], {}, typed),
    "distribution": ("student", {}, lambda table, folder: typed(table, folder, 90_000)),
    "trials": (2000.0, {}, typed),
    "exposure": ("elev", {}, typed),
    "limits": ([0.0, 2000.0], {}, typed),
    "period": (5000.0, {}, typed),
    "noise": (900.0, {}, typed),
    "groups": ("day", {}, shifted_by_day),
    "group_variances": (900.0, {"groups": "day"}, typed),
    "local_variance": (True, {}, typed),
    "neighbors": (8, {}, typed),
    "likelihood": ("ml", {}, typed),
    "distances": ("ground", {"crs": "EPSG:28992"}, typed),
    "x": ("a", {"y": "y"}, typed),
    "y": ("b", {"x": "x"}, typed),
    "z": ("elev", {}, typed),
    "time": ("day", {}, typed),
    "crs": ("EPSG:28992", {}, typed),
    "missing": ([777.0], {}, lambda table, folder: typed(table, folder, 777)),
    "censored": ("half", {}, lambda table, folder: typed(table, folder, "<200")),
    "layer": ("second", {}, two_sheets),
    "decimal": (",", {}, thousands),
    "encoding": ("koi8_r", {"missing": ["нет"]}, cyrillic),
}


@pytest.fixture
def table(meuse):
    table = meuse[["zinc", "lead", "elev"]].join(meuse.get_coordinates())[:70]
    return table.assign(day=np.arange(70) % 3, a=0.5 * table.x, b=0.5 * table.y)


@pytest.fixture(params=RESULT_OPTIONS)
def case(request, table, tmp_path):
    """The option's name, all the options, the samples' file and the fitted model."""
    value, others, write = CASES[request.param]
    options = {"kernel": KERNEL, **others, request.param: value}
    path = write(table, tmp_path)
    return request.param, options, path, kg.fit(path, "zinc", **options)


def outcome(model, table):
    targets = table[TARGET_COLUMNS][:9] + 7
    return model.predict(targets).to_numpy().tolist(), model.crs, model.log_likelihood


def test_the_signature_of_fit_is_the_options():
    parameters = list(inspect.signature(kg.fit).parameters.values())[2:]
    assert [parameter.name for parameter in parameters] == [f.name for f in fields(FitOptions)]
    for parameter in parameters:
        assert parameter.default == getattr(DEFAULTS, parameter.name)


def test_variogram_takes_the_options_that_say_so():
    shared = inspect.signature(kg.variogram).parameters.keys() & OPTIONS.keys()
    assert shared == {name for name, option in OPTIONS.items() if option.for_variogram}


def test_the_option_matters_in_its_case(case, table):
    name, options, path, model = case
    del options[name]
    try:
        without = outcome(kg.fit(path, "zinc", **options), table)
    except kg.KrigingError:
        without = None
    assert without != outcome(model, table)


def test_the_printed_arguments_give_the_model_again(case, table):
    name, _, path, model = case
    arguments = eval(
        f"dict({repr(model).splitlines()[1]})", {n: getattr(kg, n) for n in kg.__all__}
    )
    assert name in arguments
    assert outcome(kg.fit(path, "zinc", **arguments), table) == outcome(model, table)


def test_the_option_is_saved(case, table, tmp_path):
    model = case[-1]
    model.save(tmp_path / "a.kriging")
    loaded = kg.load(tmp_path / "a.kriging")
    assert repr(loaded) == repr(model)
    assert outcome(loaded, table) == outcome(model, table)


def test_the_command_takes_the_option(case, table, tmp_path, capsys):
    name, options, path, model = case
    line = ["fit", str(path), "--value", "zinc", "-o", str(tmp_path / "a.kriging"), "--json"]
    for key, value in options.items():
        line += [f"--{key.replace('_', '-')}", *map(str, np.atleast_1d(value))]
    assert main(line) == 0, shlex.join(line)
    assert name in json.loads(capsys.readouterr().out)["model"]
    assert repr(kg.load(tmp_path / "a.kriging")) == repr(model)


def test_the_metadata_has_what_was_fitted(table):
    surface = kg.krige(table, "zinc", kernel=KERNEL, likelihood="ml", x="x", y="y")
    assert surface.attrs["likelihood"] == "'ml'"
    assert "x" not in surface.attrs


def test_a_secondary_file_is_printed(table, tmp_path):
    path = str(typed(table, tmp_path))
    model = kg.fit(table[:30], "zinc", kernel=KERNEL, secondary={"lead": path})
    assert f"secondary={[{'lead': path}]}" in repr(model)


@pytest.mark.parametrize("function", [kg.fit_each, kg.fit_indicators])
def test_a_misspelt_option_is_named(table, function):
    with pytest.raises(TypeError, match=r"'neighbours'\. Did you mean 'neighbors'"):
        function(table, "zinc", neighbours=5)


def test_the_regressor_passes_on_further_options(table):
    regressor = KrigingRegressor(KERNEL, fit_options={"missing": table.zinc[0]})
    regressor.fit(table[["x", "y"]].to_numpy(), table.zinc)
    assert regressor.model_.n_samples == (table.zinc != table.zinc[0]).sum()


def test_the_threads_change_no_result(table):
    one, two = (kg.krige(table, "zinc", kernel=KERNEL, threads=count) for count in (1, 2))
    xr.testing.assert_identical(one, two)
