"""Reads the text that a kernel's `repr` writes. It is parsed, never evaluated."""

import ast

from ..errors import KrigingError, suggestion
from .base import Kernel, Term, sum_of
from .families import Exponential, Gaussian, Matern, Nugget, Power, Spherical, Stable

LONGEST_TEXT = 4000

_FAMILIES: dict[str, type[Term]] = {
    family.__name__: family
    for family in (Exponential, Gaussian, Matern, Nugget, Power, Spherical, Stable)
}
_EXAMPLE = 'Write it like "Spherical(sill=0.6, range=900) + Nugget()".'


def parse_kernel(text: str) -> Kernel:
    """The kernel that `text` spells.

    >>> parse_kernel("Spherical(range=900) + Nugget()")
    Spherical(range=900.0) + Nugget()
    """
    if len(text) > LONGEST_TEXT:
        raise KrigingError(f"A kernel's text may be {LONGEST_TEXT} characters, not {len(text)}.")
    try:
        return sum_of(_terms(ast.parse(text.strip(), mode="eval").body))
    except KrigingError:
        raise
    except (SyntaxError, ValueError, TypeError, OverflowError, RecursionError, MemoryError):
        raise KrigingError(f"Cannot read the kernel {text[:200]!r}. {_EXAMPLE}") from None


def _terms(node: ast.expr) -> list[Term]:
    match node:
        case ast.BinOp(left, ast.Add(), right):
            return _terms(left) + _terms(right)
        case ast.Name(name):
            return [_family(name)()]
        case ast.Call(ast.Name(name), arguments, keywords):
            family = _family(name)
            known = list(family().parameters)
            for keyword in keywords:
                if keyword.arg not in known:
                    raise KrigingError(
                        f"{family.__name__} has no parameter {keyword.arg!r}; it has "
                        f"{', '.join(known)}.{suggestion(keyword.arg, known)}"
                    )
            named = {str(keyword.arg): ast.literal_eval(keyword.value) for keyword in keywords}
            if len(named) < len(keywords):
                raise SyntaxError
            return [family(*map(ast.literal_eval, arguments), **named)]
    raise SyntaxError


def _family(name: str) -> type[Term]:
    for known, family in _FAMILIES.items():
        if known.lower() == name.lower():
            return family
    raise KrigingError(
        f"There is no kernel {name!r}; there are {', '.join(_FAMILIES)}."
        f"{suggestion(name, _FAMILIES)}"
    )
