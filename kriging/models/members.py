"""The models of a series or of a set of indicators, which are used one after another."""

import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any, TypeVar

from ..errors import KrigingError, KrigingWarning, listing
from ..solvers.shelf import Shelf
from .model import Model

Result = TypeVar("Result")
EMPTY = "Left empty: "  # how the note of such a member begins


def shelved(model: Model, shelf: Shelf) -> Model:
    """The same model, whose factor is kept only until others on the shelf need the room."""
    return replace(model, _predictor=replace(model._predictor, shelf=(shelf, model.kernel)))


class Members(dict[Any, Model]):
    """What `fit_each` returns: a dict of each label's model.

    Attributes
    ----------
    labels
        The labels of all the members in order, with or without a model.
    notes
        For each member that was left empty, the reason. Such a member is not in the dict.
    """

    def __init__(self, kind: str, labels: Iterable[Any]) -> None:
        super().__init__()
        self.kind = kind
        self.labels = list(labels)
        self.notes: dict[Any, str] = {}

    def __missing__(self, label: Any) -> Model:
        raise KeyError(f"{label}: {self.notes[label]}" if label in self.notes else label)

    def _attempt(self, work: Callable[[Any], Result], labels: Iterable[Any]) -> dict[Any, Result]:
        """The work's result for each label. A member for which it fails is left empty.

        If it fails for all, the mistake is in what they share, and the first error is raised.
        """
        results = {}
        reasons = {}  # not the errors, whose tracebacks would keep each member's arrays
        for label in list(labels):
            try:
                results[label] = work(label)
            except KrigingError as error:
                reasons[label] = str(error)
        if reasons and not results:
            label, reason = next(iter(reasons.items()))
            alike = list(reasons.values()).count(reason) - 1
            more = f" and {alike:,} more" if alike else ""
            raise KrigingError(f"For {self.kind} {str(label)!r}{more}: {reason}")
        for label, reason in reasons.items():
            self.pop(label, None)
            self.notes[label] = EMPTY + reason
        _warn_of_empty(self.kind, reasons)
        return results


def _warn_of_empty(kind: str, reasons: Mapping[Any, str]) -> None:
    """Once for each reason."""
    labels: dict[str, list[str]] = {}
    for label, reason in reasons.items():
        labels.setdefault(reason, []).append(str(label))
    for reason, names in labels.items():
        warnings.warn(f"Left {kind} {listing(names)} empty: {reason}", KrigingWarning, stacklevel=4)
