"""Reads the text that a kernel's `repr` writes."""

import ast
from functools import lru_cache

from ..errors import KrigingError, suggestion
from ..expressions import construct, reading
from . import coregion, families, inner_products, length_scales
from .base import Kernel, Term

_FAMILIES: dict[str, type[Term]] = {
    name: getattr(module, name)
    for module, names in (
        (families, "Constant Cubic Exponential Gaussian HoleEffect Matern Nugget Power"),
        (families, "Shared Spherical Stable"),
        (coregion, "Coregion"),
        (length_scales, "Periodic RationalQuadratic RBF"),
        (inner_products, "Linear MLP RadialBasis"),
    )
    for name in names.split()
}


@lru_cache(maxsize=64)
def parse_kernel(text: str) -> Kernel:
    """The kernel that `text` spells.

    >>> parse_kernel("Spherical(range=900) + Nugget()")
    Spherical(range=900.0) + Nugget()
    """
    with reading(text, "kernel", "Spherical(sill=0.6, range=900) + Nugget()") as node:
        return _kernel(node)


def kernel_of(given: object) -> Kernel:
    if isinstance(given, str):
        return parse_kernel(given)
    if not isinstance(given, Kernel):
        raise KrigingError(f"kernel must be one such as Spherical() + Nugget(), not {given!r}.")
    return given


def _kernel(node: ast.expr) -> Kernel:
    match node:
        case ast.BinOp(left, ast.Add(), right):
            return _kernel(left) + _kernel(right)
        case ast.BinOp(ast.Constant(float(factor) | int(factor)), ast.Mult(), other) | ast.BinOp(
            other, ast.Mult(), ast.Constant(float(factor) | int(factor))
        ):
            return _kernel(other) * factor
        case ast.BinOp(left, ast.Mult(), right):
            return _kernel(left) * _kernel(right)
        case ast.Name(name):
            return _family(name)()
        case ast.Call(ast.Name(name)):
            return construct(_family(name), node)
    raise SyntaxError


def _family(name: str) -> type[Term]:
    for known, family in _FAMILIES.items():
        if known.lower() == name.lower():
            return family
    if name in ("Basis", "Custom"):
        raise KrigingError(f"{name} takes a Python function, so it cannot be given as text.")
    raise KrigingError(
        f"There is no kernel {name!r}; there are {', '.join(_FAMILIES)}."
        f"{suggestion(name, _FAMILIES)}"
    )
