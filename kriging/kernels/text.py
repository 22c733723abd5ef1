"""Reads the text that a kernel's `repr` writes."""

import ast
import inspect
from functools import lru_cache

from ..errors import KrigingError, suggestion
from ..expressions import construct, reading
from .base import Kernel, Term, built_in_kernels


@lru_cache(maxsize=64)
def parse_kernel(text: str) -> Kernel:
    """The kernel that `text` spells.

    >>> parse_kernel("Spherical(range=900) + Nugget()")
    Spherical(range=900.0) + Nugget()
    """
    with reading(text, "kernel", "Spherical(sill=0.6, range=900) + Nugget()") as node:
        return _kernel(node)


def kernel_of(given: object) -> Kernel:
    """The kernel that a user gave, either as such or as text."""
    if isinstance(given, str):
        return parse_kernel(given)
    if not isinstance(given, Kernel):
        raise KrigingError(f"kernel must be one such as Spherical() + Nugget(), not {given!r}.")
    return given


def _kernel(node: ast.expr) -> Kernel:
    match node:
        case ast.BinOp(left, ast.Add(), right):
            return _kernel(left) + _kernel(right)
        case ast.BinOp(ast.Constant(float(factor) | int(factor)), ast.Mult(), other):
            return _kernel(other) * factor
        case ast.BinOp(other, ast.Mult(), ast.Constant(float(factor) | int(factor))):
            return _kernel(other) * factor
        case ast.BinOp(left, ast.Mult(), right):
            return _kernel(left) * _kernel(right)
        case ast.Name(name):
            return _class_named(name)()
        case ast.Call(ast.Name(name)):
            return construct(_class_named(name), node)
    raise SyntaxError


@lru_cache
def _takes_function(kind: type[Term]) -> bool:
    return "function" in inspect.signature(kind).parameters


def _class_named(name: str) -> type[Term]:
    classes = built_in_kernels()
    for known, kind in classes.items():
        if known.lower() != name.lower():
            continue
        if _takes_function(kind):
            raise KrigingError(f"{known} takes a Python function, so it cannot be given as text.")
        return kind
    choices = [known for known, kind in classes.items() if not _takes_function(kind)]
    raise KrigingError(
        f"There is no kernel {name!r}; there are {', '.join(choices)}.{suggestion(name, choices)}"
    )
