"""What the command tells its user: lines as it goes, and with --json one object at the end."""

import json
import sys
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from .. import Indicators, Model, ModelSeries
from ..models.fitted import FittedModel
from ..models.interpolator import Interpolator
from ..models.series.members import EmptyMember, label_text, left_empty
from ..models.summary import as_call, model_arguments_of


def _in_json_types(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {str(key): _in_json_types(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_in_json_types, value))
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float):
        return value if np.isfinite(value) else None
    return value if value is None or isinstance(value, int | str) else str(value)


def _facts_of_fit(fitted: FittedModel) -> dict[str, Any]:
    model = Model(fitted)
    return {
        "value": model.name,
        "n_samples": model.n_samples,
        **fitted.options.of_model(),
        "covariates": model.covariates,
        "secondary": model.secondary,
        "noise": None if isinstance(model.noise, np.ndarray) else model.noise,
        "groups": None if isinstance(fitted.options.groups, np.ndarray) else fitted.options.groups,
        "crs": None if model.crs is None else model.crs.to_string(),
        "arguments": as_call(model_arguments_of(fitted)),
        "method": model.method,
        "notes": fitted.notes,
        "candidates": model.candidates.to_dict("records"),
    }


class Summary:
    """Prints the summary, and gathers its `facts` for the JSON."""

    def __init__(self, command: str, as_json: bool) -> None:
        self.facts: dict[str, Any] = {"command": command}
        self._as_json = as_json
        self._model: Interpolator[Any] | None = None
        self._notes: dict[str, None] = {}  # those of all the results, in order
        self._printed = ""  # the models and the results that show notes of their own

    def say(self, text: object) -> None:
        """Prints a line of the summary."""
        print(text, file=sys.stderr)

    def show(self, text: object) -> None:
        """Prints a result, on standard output unless the JSON takes that."""
        print(text, file=sys.stderr if self._as_json else sys.stdout)

    def introduce(self, model: Interpolator[Any], as_result: bool = False) -> None:
        """Prints the model, with its notes. As a result, each member of a series is whole."""
        self._model = model
        text = repr(model)
        if as_result and isinstance(model, ModelSeries):
            members = (f"{label_text(label)}: {member}" for label, member in model.items())
            text = "\n".join([text, *members])
        if as_result:
            self.show(text)
        else:
            self.say(text)
        self._printed += text

    def show_with_notes(self, result: Any) -> None:
        """Prints a result, such as a validation, and those of its notes that it does not show."""
        self.show(result)
        self._printed += str(result)
        self.tell(result.notes)

    def tell(self, notes: Iterable[str]) -> None:
        """Prints those of a result's notes that the user has not seen yet."""
        for note in notes:
            if note not in self._notes and note not in self._printed:
                self.say(f"  {note}")
            self._notes[note] = None

    def wrote(self, path: str, what: str) -> None:
        """Says that a file has been written."""
        self.facts.setdefault("outputs", []).append(path)
        self.say(f"Wrote {path}: {what}")

    def _facts_of_model(self) -> dict[str, Any]:
        model = self._model
        if isinstance(model, Model):
            return {"model": _facts_of_fit(model.fitted) | {"notes": model.notes}}
        if isinstance(model, Indicators):
            parts = {label: _facts_of_fit(member.fitted) for label, member in model.models.items()}
            return {"model": {"value": model.name, "classes": model.classes, "indicators": parts}}
        if not isinstance(model, ModelSeries):
            return {}
        reasons = {note.label: note.reason for note in self._notes if isinstance(note, EmptyMember)}
        reasons |= model.empty
        members = {}
        for label in model.labels:
            if label in reasons:
                members[label] = {"notes": [left_empty(reasons[label])]}
            else:
                members[label] = _facts_of_fit(model[label].fitted)
        return {"models": members, "empty": reasons}

    def finish(self) -> None:
        """Prints the JSON, if it was asked for."""
        if self._as_json:
            facts = self.facts | {"notes": list(self._notes)} | self._facts_of_model()
            print(json.dumps(_in_json_types(facts), indent=1))
