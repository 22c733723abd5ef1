"""The core is one translation unit, so only these tests keep its parts' `Uses:` lines true."""

import ast
import re
from pathlib import Path

import pytest

SOURCES = Path(__file__).parents[2] / "src_ext"
INCLUDED = re.findall(r'^include "(.*)\.pxi"', (SOURCES / "core.pxi").read_text(), re.MULTILINE)
TEXTS = {part: (SOURCES / f"{part}.pxi").read_text() for part in INCLUDED}


def code_of(part):
    return re.sub(r'(?s:""".*?""")|".*?"|#.*', "", TEXTS[part])


def patterns_of(part):
    """A pattern for each use of a function, a type or a constant that the part defines."""
    code = code_of(part)
    functions = re.findall(r"^cdef (?!class )[\w *\[\]:]*?(\w+)\(", code, re.MULTILINE)
    names = re.findall(r"^cp?def (?:class|struct|enum) (\w+)", code, re.MULTILINE)
    names += re.findall(r"^cdef \w+ ([A-Z_]+)\b", code, re.MULTILINE)
    for members in re.findall(r"^cp?def enum.*\n((?: .*\n)+)", code, re.MULTILINE):
        names += re.findall(r"^ +(\w+)", members, re.MULTILINE)
    calls = [rf"(?<=[^.\w]){name}\((?!\s*self\b(?!\.))" for name in functions]
    return calls + [rf"(?<![.\w]){name}\b" for name in names]


def used_by(part):
    """Every part may use those in base/, and does not list them."""
    code = code_of(part)
    others = [other for other in INCLUDED if other != part and not other.startswith("base/")]
    return [other for other in others if re.search("|".join(patterns_of(other)), code)]


def test_every_part_is_included():
    on_disk = {f"{path.parent.name}/{path.stem}" for path in SOURCES.glob("*/*.pxi")}
    assert on_disk == set(INCLUDED)


@pytest.mark.parametrize("part", INCLUDED)
def test_a_part_lists_what_it_uses_and_uses_only_earlier_parts(part):
    line = re.search(r"^# Uses: ([^.]*)\.", TEXTS[part], re.MULTILINE).group(1)
    assert re.findall(r"\w+/\w+", line) == used_by(part)
    assert set(used_by(part)) <= set(INCLUDED[: INCLUDED.index(part)])


def test_the_stub_has_each_constructors_arguments():
    """stubtest cannot see those of a compiled class."""
    stub = ast.parse((SOURCES.parent / "kriging/core/baseline.pyi").read_text())
    code = "\n".join(map(code_of, INCLUDED))
    constructors = [
        (kind.name, method.args)
        for kind in stub.body
        for method in ast.walk(kind)
        if isinstance(method, ast.FunctionDef) and method.name == "__new__"
    ]
    assert len(constructors) > 30
    for name, arguments in constructors:
        pattern = rf"^cdef class {name}\b.*?def __cinit__\(self,(.*?)\):$"
        text = re.search(pattern, code, re.MULTILINE | re.DOTALL).group(1)
        text = re.sub(r"\[.*?\]| not None|=\w+", "", text)
        compiled = re.findall(r"(\w+)\s*(?:,|$)", text)
        stubbed = [argument.arg for argument in arguments.args[1:] + arguments.kwonlyargs]
        assert stubbed == compiled, name
