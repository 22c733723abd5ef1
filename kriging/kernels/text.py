"""Reads the text that a kernel's `repr` writes."""

import ast

from ..errors import KrigingError, suggestion
from ..expressions import construct, reading
from .base import Kernel, Term, sum_of
from .families import Exponential, Gaussian, Matern, Nugget, Power, Spherical, Stable

_FAMILIES: dict[str, type[Term]] = {
    family.__name__: family
    for family in (Exponential, Gaussian, Matern, Nugget, Power, Spherical, Stable)
}


def parse_kernel(text: str) -> Kernel:
    """The kernel that `text` spells.

    >>> parse_kernel("Spherical(range=900) + Nugget()")
    Spherical(range=900.0) + Nugget()
    """
    with reading(text, "kernel", "Spherical(sill=0.6, range=900) + Nugget()") as node:
        return sum_of(_terms(node))


def kernel_of(given: object) -> Kernel:
    if isinstance(given, str):
        return parse_kernel(given)
    if not isinstance(given, Kernel):
        raise KrigingError(f"kernel must be one such as Spherical() + Nugget(), not {given!r}.")
    return given


def _terms(node: ast.expr) -> list[Term]:
    match node:
        case ast.BinOp(left, ast.Add(), right):
            return _terms(left) + _terms(right)
        case ast.Name(name):
            return [_family(name)()]
        case ast.Call(ast.Name(name)):
            return [construct(_family(name), node)]
    raise SyntaxError


def _family(name: str) -> type[Term]:
    for known, family in _FAMILIES.items():
        if known.lower() == name.lower():
            return family
    raise KrigingError(
        f"There is no kernel {name!r}; there are {', '.join(_FAMILIES)}."
        f"{suggestion(name, _FAMILIES)}"
    )
