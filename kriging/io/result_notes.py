"""The notes that a result carries: those of its model, and those that making it gave rise to."""

import sys
from collections.abc import Iterable
from typing import Any
from uuid import uuid4
from weakref import WeakSet, WeakValueDictionary

import numpy as np
import pandas as pd
import xarray as xr

from ..arrays import Floats
from ..errors import KrigingError
from .inputs import Result
from .marks import marks_of, set_mark

ATTRIBUTE = "notes"  # in `attrs`: all the notes as one text, which every file format can hold
_KEY = "kriging_notes"  # in a table's attrs or among a grid's marks: the notes one by one
_LOG_KEY = "kriging_note_log"  # among a lazy grid's marks, and the topic of its workers' events

_LOGS: "WeakValueDictionary[str, NoteLog]" = WeakValueDictionary()
_LISTENING: "WeakSet[Any]" = WeakSet()  # the clients that receive their workers' notes


class NoteLog:
    """The notes of a lazy grid, which come in as its chunks are computed.

    Every copy of the grid shares the one log. The workers of a Dask cluster send their notes to
    the client as events, which reach it before the chunks' results do.
    """

    def __init__(self, name: str | None = None) -> None:
        self.name = name or uuid4().hex
        self._notes: set[str] = set()
        _LOGS[self.name] = self

    def __reduce__(self) -> tuple[Any, ...]:
        _listen_to_workers()  # as this is how a log leaves for a cluster
        return _log_named, (self.name,)

    def add(self, notes: set[str]) -> None:
        """Records the notes of one chunk."""
        self._notes |= notes
        worker = _from_cluster("get_worker") if notes else None
        if worker is not None:
            worker.log_event(_LOG_KEY, [self.name, *notes])

    def read(self) -> list[str]:
        """The notes of the chunks that have been computed so far, in alphabetical order."""
        return sorted(self._notes)


def _log_named(name: str) -> NoteLog:
    return _LOGS.get(name) or NoteLog(name)


def _from_cluster(getter: str) -> Any:
    """This process's Dask client or this thread's worker, or None if there is none."""
    if "distributed" not in sys.modules:
        return None
    try:
        return getattr(sys.modules["distributed"], getter)()
    except ValueError:
        return None


def _listen_to_workers() -> None:
    client = _from_cluster("default_client")
    if client is not None and client not in _LISTENING:
        _LISTENING.add(client)
        client.subscribe_topic(_LOG_KEY, _receive)


def _receive(event: tuple[float, list[str]]) -> None:
    _, (name, *notes) = event
    _log_named(name).add(set(notes))


def with_notes(result: Result, notes: Iterable[str], log: NoteLog | None = None) -> Result:
    """Gives a new table or grid its notes, in place, and a lazy grid the log of its chunks."""
    distinct = list(dict.fromkeys(notes))
    if distinct:
        result.attrs[ATTRIBUTE] = " ".join(distinct)
    if isinstance(result, pd.DataFrame):
        if distinct:
            result.attrs[_KEY] = distinct
        return result
    if distinct:
        set_mark(result, _KEY, distinct)
    if log is not None:
        set_mark(result, _LOG_KEY, log)
    return result


class _ArrayWithNotes(np.ndarray[Any, Any]):
    """An array that has notes. What is computed from it is a plain array, or a number."""

    notes: tuple[str, ...] = ()

    def __array_finalize__(self, original: object) -> None:
        self.notes = getattr(original, "notes", ())

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        return array_with_notes, (np.asarray(self), self.notes)

    def __repr__(self) -> str:
        return repr(np.asarray(self))

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        plain = np.asarray(array)
        return plain[()] if return_scalar else plain


def array_with_notes(array: Floats, notes: Iterable[str]) -> Floats:
    """The same numbers, with notes that `notes_of` finds."""
    distinct = tuple(dict.fromkeys(notes))
    if not distinct:
        return array
    noted = array.view(_ArrayWithNotes)
    noted.notes = distinct
    return noted


def notes_of(
    result: pd.DataFrame | pd.Series | xr.Dataset | xr.DataArray | Floats,
) -> tuple[str, ...]:
    """All that was left out or altered on the way to a result.

    These are the notes of the model, and then those that this prediction gave rise to. They are
    also in `result.attrs["notes"]` as one text, except for what a lazy grid finds only when its
    chunks are computed.

    Parameters
    ----------
    result : DataFrame, Series, Dataset, DataArray or ndarray
        A table, a grid or an array that a model made, or one of its columns or variables.

    Returns
    -------
    tuple of str
        The notes. For a lazy grid, they cover the chunks that have been computed so far.

    Examples
    --------
    >>> import kriging as kg
    >>> model = kg.fit([[0, 0], [0, 0], [9, 0]], [1, 2, 3], kernel=kg.Spherical(sill=1, range=20))
    >>> kg.notes_of(model.predict([[5, 0]]))
    ('Averaged 1 repeat into the sample at the same place, as there is no nugget or noise.',)
    """
    if isinstance(result, np.ndarray):
        return result.notes if isinstance(result, _ArrayWithNotes) else ()
    notes: list[str] = []
    logs: set[Any] = set()
    if isinstance(result, pd.DataFrame | pd.Series):
        notes += result.attrs.get(_KEY, ())
    elif isinstance(result, xr.Dataset | xr.DataArray):
        marks: list[Any] = marks_of(result, _KEY)
        notes += [note for mark in marks for note in mark]
        logs.update(marks_of(result, _LOG_KEY))
    else:
        raise KrigingError(
            f"notes_of takes a table, a grid or an array, not a {type(result).__name__}. A model, "
            "a validation and a variogram have their notes as .notes."
        )
    if not notes and result.attrs.get(ATTRIBUTE):  # as when a grid is read back from its file
        notes.append(str(result.attrs[ATTRIBUTE]))
    for log in logs:
        notes += log.read()
    return tuple(dict.fromkeys(notes))
