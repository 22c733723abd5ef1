"""Each penalty decides a choice, and each threshold can be changed from one place."""

import ast
from pathlib import Path
from typing import NamedTuple

import pytest

import kriging as kg
from benchmarks import selection, tasks
from kriging.selection import policy

pytestmark = pytest.mark.filterwarnings("ignore:No spatial structure")

COUNT = 40
SEEDS_TRIED = 60
SOURCES = [path for path in Path(policy.__file__).parent.glob("*.py") if path.name != "policy.py"]

HAS_ADDITION = {
    "smoothness": lambda model: isinstance(model.kernel.terms[0], kg.Matern | kg.Spherical),
    "anisotropy": lambda model: "anisotropy" in repr(model.kernel),
    "nested": lambda model: len(model.kernel.terms) > 2,
    "spherical": lambda model: isinstance(model.kernel.terms[0], kg.Spherical),
    "linear": lambda model: model.trend == "linear",
    "power": lambda model: str(model.transform).startswith("boxcox(power=0"),
    "normal_score": lambda model: model.transform == "normal_score",
}


class Case(NamedTuple):
    """A field on which a penalty decides, and whether the chosen model then has the addition.

    If a change elsewhere spoils the seed, the next ones are tried.
    """

    truth: str
    seed: int
    is_chosen: bool = False


CASES = {
    "smoothness.small_data": Case("plain", 0),
    "anisotropy.small_data": Case("plain", 5),
    "nested.small_data": Case("plain", 9),
    "spherical.small_data": Case("plain", 3),
    "linear.small_data": Case("plain", 8),
    "power.small_data": Case("lognormal", 1, is_chosen=True),
    "normal_score.small_data": Case("plain", 0),
    "smoothness.large_data": Case("plain", 2),
    "nested.large_data": Case("plain", 8),
    "linear.large_data": Case("plain", 8),
    "power.large_data": Case("skewed", 3),
    "normal_score.large_data": Case("plain", 0),
}


def fitted(truth, seed):
    task = tasks.simulated(truth, COUNT, seed)
    return kg.fit(task.points[:COUNT], task.values[:COUNT])


def treat_as_large_data(monkeypatch):
    """Lets a few samples stand for very many with wide gaps, whose small-data penalties vanish."""
    monkeypatch.setattr(policy, "LARGE_DATA", 0)
    monkeypatch.setattr(policy, "WIDE_GAP_IN_SPACINGS", 0)
    for addition, penalty in list(policy.PENALTIES.items()):
        monkeypatch.setitem(policy.PENALTIES, addition, penalty._replace(small_data=0))


@pytest.mark.parametrize("name", sorted({*CASES, *selection.penalties_in_force()}))
def test_a_penalty_decides_a_choice(name, monkeypatch):
    assert name in CASES, "A new penalty needs a case."
    assert name in selection.penalties_in_force(), "A penalty was zeroed."
    addition, field = name.split(".")
    if field == "large_data":
        treat_as_large_data(monkeypatch)
    case = CASES[name]

    def decides(seed):
        if HAS_ADDITION[addition](fitted(case.truth, seed)) != case.is_chosen:
            return False
        with selection.changed(name, 0):
            return HAS_ADDITION[addition](fitted(case.truth, seed)) != case.is_chosen

    assert any(decides(seed) for seed in range(case.seed, case.seed + SEEDS_TRIED))


def test_the_large_data_penalties_leave_small_data_alone():
    before = fitted("plain", 0).candidates
    with selection.changed("smoothness.large_data", -100):
        assert fitted("plain", 0).candidates.equals(before)


def test_every_threshold_is_used_and_is_read_when_it_is_needed():
    used = set()
    for path in SOURCES:
        tree = ast.parse(path.read_text(encoding="utf-8"))
        imported = [node.module for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)]
        assert "policy" not in imported, f"{path.name} imports a threshold by value."
        functions = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]
        statements = [statement for function in functions for statement in function.body]
        in_functions = set().union(*map(thresholds_in, statements))
        assert thresholds_in(tree) == in_functions, f"{path.name} reads a threshold on import."
        used |= {node.attr for node in in_functions}
    assert used == {name for name in vars(policy) if name.isupper()}


def thresholds_in(tree):
    return {
        node
        for node in ast.walk(tree)
        if isinstance(node, ast.Attribute)
        and ast.unparse(node.value) == "policy"
        and node.attr.isupper()
    }


def test_the_benchmark_scores_a_change_and_undoes_it(monkeypatch, capsys):
    monkeypatch.setattr(tasks, "small_tasks", lambda: [tasks.simulated("plain", COUNT, 0)])
    monkeypatch.setattr(tasks, "TRUTHS", {"plain": tasks.TRUTHS["plain"]})
    monkeypatch.setattr(selection, "SIMULATED_COUNTS", [COUNT])
    inflation = policy.INFLATION_PER_PARAMETER
    selection.main(["INFLATION_PER_PARAMETER=500", "--seeds", "1"])
    rows = [line.split() for line in capsys.readouterr().out.splitlines() if "=500" in line]
    assert len(rows) == 2
    assert all(float(row[1]) > 1.5 for row in rows)  # intervals some 6 times too wide
    assert inflation == policy.INFLATION_PER_PARAMETER


@pytest.mark.parametrize("change", ["NO_SUCH=1", "nested.medium_data=0", "FOLDS", "LONG_START=1"])
def test_the_benchmark_refuses_a_bad_change(change):
    with pytest.raises(SystemExit):
        selection.main([change])
