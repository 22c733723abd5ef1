"""Text that spells a call, such as a kernel's `repr`. It is parsed, never evaluated."""

import ast
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from .errors import KrigingError, captured_warnings, suggestion

LONGEST_TEXT = 10_000  # characters; a judgement, which keeps the parser's work small

Made = TypeVar("Made")


@contextmanager
def reading(text: str, what: str, example: str) -> Iterator[ast.expr]:
    """The text's syntax tree. Whatever cannot be made of it becomes one clear error."""
    if len(text) > LONGEST_TEXT:
        raise KrigingError(f"A {what}'s text may be {LONGEST_TEXT} characters, not {len(text)}.")
    try:
        with captured_warnings(SyntaxWarning):
            tree = ast.parse(text.strip(), mode="eval")
        yield tree.body
    except KrigingError:
        raise
    except (SyntaxError, ValueError, TypeError, OverflowError, RecursionError, MemoryError):
        raise KrigingError(
            f'Cannot read the {what} {text[:200]!r}. Write it like "{example}".'
        ) from None


def construct(kind: Callable[..., Made], node: ast.expr) -> Made:
    """Calls `kind` with the literal arguments of a call."""
    if not (isinstance(node, ast.Call) and isinstance(node.func, ast.Name)):
        raise SyntaxError
    known = list(inspect.signature(kind).parameters)
    for keyword in node.keywords:
        if keyword.arg not in known:
            raise KrigingError(
                f"{kind.__name__} has no parameter {keyword.arg!r}; it has "
                f"{', '.join(known)}.{suggestion(keyword.arg, known)}"
            )
    named = {str(keyword.arg): ast.literal_eval(keyword.value) for keyword in node.keywords}
    if len(named) < len(node.keywords):
        raise SyntaxError
    return kind(*map(ast.literal_eval, node.args), **named)
