"""Every name that users can reach has real types, and a docstring that explains its arguments."""

import inspect
import re
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest

import kriging as kg
from kriging import sklearn

REFERENCE = (Path(__file__).parents[1] / "docs" / "reference.md").read_text(encoding="utf-8")
EXPORTS = {name: getattr(kg, name) for name in kg.__all__ if name != "core"}
NAMES = {name: value for name, value in EXPORTS.items() if not isinstance(value, ModuleType)}
NAMES |= {"linalg.cholesky": kg.linalg.cholesky, "KrigingRegressor": sklearn.KrigingRegressor}
for module in kg.plots, kg.datasets:
    NAMES |= {f"{module.__name__}.{name}": getattr(module, name) for name in module.__all__}
# A kernel's other methods serve the solvers and the estimation.
KERNEL_METHODS = "__call__", "on", "scaled_by", "sample"


def functions_of(name, value):
    if value is kg.ShapeParameter:  # a declaration, whose methods serve the estimation
        return {}
    if not inspect.isclass(value):
        return {name: value}
    methods = {
        key: member
        for key, member in vars(value).items()
        if inspect.isfunction(member) and member.__module__.startswith("kriging")
    }
    if issubclass(value, kg.Kernel):
        return {f"{name}.{key}": methods[key] for key in KERNEL_METHODS if key in methods}
    return {f"{name}.{key}": member for key, member in methods.items() if key[0] != "_"}


FUNCTIONS = {
    key: function
    for name, value in NAMES.items()
    for key, function in functions_of(name, value).items()
}
BUILT_BY_USERS = [
    name
    for name, value in NAMES.items()
    if inspect.isclass(value) and issubclass(value, kg.Kernel) and value is not kg.Kernel
] + ["ShapeParameter", "Neighborhood", "Categories", "KrigingRegressor"]


def explained(docstring):
    """The names that start the entries of its Parameters section."""
    section = re.search(r"Parameters\n-+\n(.*?)(\n\n\w+\n-+\n|$)", docstring, re.DOTALL)
    entries = re.findall(r"(?m)^\S[^:\n]*", section[1] if section else "")
    return set(re.findall(r"\w+", " ".join(entries)))


def check_parameters(value):
    parameters = inspect.signature(value).parameters
    assert set(parameters) - {"self"} <= explained(inspect.cleandoc(value.__doc__))
    for parameter in parameters.values():
        if parameter.name != "self" and parameter.kind != parameter.VAR_KEYWORD:
            assert parameter.annotation not in (parameter.empty, Any, "Any"), parameter.name


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_explains_its_parameters_and_its_result(name):
    function = FUNCTIONS[name]
    check_parameters(function)
    returned = inspect.signature(function).return_annotation
    assert returned not in (inspect.Signature.empty, Any, "Any")
    assert returned in (None, "None") or "Returns\n" in function.__doc__


@pytest.mark.parametrize("name", BUILT_BY_USERS)
def test_a_class_explains_its_parameters(name):
    check_parameters(NAMES[name])


@pytest.mark.parametrize("name", EXPORTS)
def test_the_reference_lists_every_export(name):
    assert re.search(rf"(?m)^::: kriging\.{name}\b", REFERENCE)
