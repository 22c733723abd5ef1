"""Notes: sentences that tell the user what was left out or altered.

A note about the samples or the fit belongs to the model. A note that a prediction gives rise to
belongs to that prediction's result. Code at any depth calls `add_note`, and whoever builds the
result gathers the notes with `collecting_notes`. So no model, solver or raster keeps a record of
what it was used for, and two threads that share a model do not see each other's notes.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_COLLECTED: ContextVar[set[str] | None] = ContextVar("kriging_notes", default=None)


def add_note(text: str) -> None:
    """Attaches a note to the result that this thread is making, if it is making one.

    Parameters
    ----------
    text
        One or more whole sentences. The same text counts once, however often it is added.
    """
    collected = _COLLECTED.get()
    if collected is not None:
        collected.add(text)


@contextmanager
def collecting_notes() -> Iterator[set[str]]:
    """Gathers the notes that this thread adds within the block.

    Yields
    ------
    set of str
        The notes so far. An enclosing block does not get them.

    Examples
    --------
    >>> with collecting_notes() as notes:
    ...     add_note("Three cells have no neighbours.")
    >>> notes
    {'Three cells have no neighbours.'}
    """
    collected: set[str] = set()
    token = _COLLECTED.set(collected)
    try:
        yield collected
    finally:
        _COLLECTED.reset(token)
