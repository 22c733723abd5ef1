"""One run of the command: its options as the library's arguments, its files, and its summary."""

import json
import sys
from argparse import Namespace
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .. import Categories, Indicators, KrigingError, Model, fit, fit_each, fit_indicators, write
from ..io.atomic_writes import checked_output
from ..io.paths import split_layer, stamps_at
from ..io.reading import read_table
from ..models.members import EMPTY, Members
from ..tables.provenance import provenance_of
from ..tables.read_options import ReadOptions

SAMPLE_OPTIONS = (
    "x y z time crs layer missing censored decimal encoding trend transform covariates distances"
)
FIT_OPTIONS = f"{SAMPLE_OPTIONS} kernel secondary noise neighbors likelihood"
_FILES = "data model at like mask candidates area"


def _with_files(entries: list[str]) -> list[Any]:
    """Each NAME=FILE as a dict. A column's name may hold = too."""
    parts = [entry.partition("=") for entry in entries]
    return [
        {name: file} if name and Path(file).suffix else entry
        for entry, (name, _, file) in zip(entries, parts, strict=True)
    ]


def _for_json(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _for_json(own) for key, own in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_for_json, value))
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float):
        return value if np.isfinite(value) else None
    return value if value is None or isinstance(value, int | str) else str(value)


def facts_of(model: Model | Indicators) -> dict[str, Any]:
    if isinstance(model, Indicators):
        parts = {label: facts_of(own) for label, own in model.models.items()}
        return {"value": model.name, "classes": model.classes, "indicators": parts}
    names = "n_samples kernel trend transform covariates secondary neighbors distances method notes"
    facts = {"value": model.name} | {name: getattr(model, name) for name in names.split()}
    facts["noise"] = None if np.ndim(model.noise) else model.noise
    return facts | {
        "crs": model.crs and model.crs.to_string(),
        "candidates": model.candidates.to_dict("records"),
    }


class Job:
    def __init__(self, options: Namespace) -> None:
        self.options = given = dict(vars(options))
        self.summary: dict[str, Any] = {"command": options.command}
        self.outputs: list[str] = given.get("output", [])
        self._promised: set[Path] = set()
        self._told: set[str] = set()
        values = given.get("value", [])
        if len(values) > 1 and "data" not in given:  # the file came last
            given["data"] = values.pop()
        for name in "value", "transform":
            if len(given.get(name, ())) == 1:
                given[name] = given[name][0]
        if "covariates" in given or "categories" in given:
            classes = _with_files(given.pop("categories", []))
            if unnamed := [entry for entry in classes if isinstance(entry, str)]:
                raise KrigingError(f"--categories takes NAME=RASTER, not {unnamed[0]!r}.")
            classes = [{name: Categories(file)} for own in classes for name, file in own.items()]
            given["covariates"] = _with_files(given.get("covariates", [])) + classes
        if "secondary" in given:
            given["secondary"] = _with_files(given["secondary"])

    def given(self, names: str, **renamed: str) -> dict[str, Any]:
        """Those of the options that the user gave, each under the library's name."""
        pairs = {name: name for name in names.split()} | renamed
        return {key: self.options[name] for key, name in pairs.items() if name in self.options}

    def refuse(self, names: str, reason: str) -> None:
        if found := self.given(names):
            raise KrigingError(
                f"--{next(iter(found)).replace('_', '-')} does not go with {reason}."
            )

    def _named(self, *kinds: str) -> dict[str, Any]:
        entries = [
            own for kind in kinds for own in self.options.get(kind, ()) if isinstance(own, dict)
        ]
        return {name: file for own in entries for name, file in own.items()}

    @property
    def rasters(self) -> dict[str, Any]:
        """For a saved model, those that take the place of its own."""
        return {"covariates": self._named("covariates")} if "model" in self.options else {}

    def promise(self, paths: list[str], suffixes: tuple[str, ...], needed: bool = False) -> None:
        """Checks outputs before any work is done."""
        files = [*self.given(_FILES).values(), *self._named("covariates", "secondary").values()]
        files = [getattr(own, "raster", own) for own in files if str(own).lower() != "hull"]
        inputs = stamps_at(*(split_layer(own)[0] for own in files))
        if needed and not paths:
            raise KrigingError(f"Name an output with -o, such as -o result{suffixes[0]}.")
        for path in paths:
            if (output := checked_output(path, suffixes, inputs)) in self._promised:
                raise KrigingError(f"Two results would go to {path!r}. Give each its own file.")
            self._promised.add(output)

    def table(self, name: str) -> Any:
        """Further points or polygons, which are read before the model is fitted."""
        read_options = ReadOptions.of(decimal=self.options.get("decimal"))
        copied = all(path.lower().endswith(".csv") for path in self.outputs)
        table = read_table(self.options.get(name), replace(read_options, verbatim=copied))
        if isinstance(table, pd.DataFrame):
            for note in provenance_of(table).notes:
                self.say(f"In {self.options[name]}: {note}")
        return table

    @property
    def is_series(self) -> bool:
        return "by" in self.options or isinstance(self.options.get("value"), list)

    def samples(self) -> dict[str, Any]:
        if len(found := self.given("data value")) < 2:
            raise KrigingError(
                "Name the samples' file and their --value column, or a saved --model."
            )
        return found

    @cached_property
    def models(self) -> dict[Any, Any]:
        """Under their labels, if there are several, and otherwise under None."""
        options = self.given(f"{FIT_OPTIONS} threads")
        if "model" in self.options:
            from ..models.saving import load

            if "data" in self.options:
                raise KrigingError("A saved --model holds its samples. Leave out their file.")
            mapped = self.options["command"] in ("grid", "simulate") and "at" not in self.options
            fixed = FIT_OPTIONS.replace("decimal", "").replace("covariates" * mapped, "")
            self.refuse(f"value {fixed} by classes thresholds", "a saved --model")
            return {None: load(self.options["model"], **self.given("threads"))}
        if indicators := self.given("classes thresholds"):
            if self.is_series or len(indicators) > 1:
                raise KrigingError("--classes and --thresholds each go alone, with one --value.")
            self.refuse("quantiles exceeds report contours bands", "indicator kriging")
            return {None: fit_indicators(**self.samples(), **options, **self.given("thresholds"))}
        if self.is_series:
            self.refuse("report", "several models")
            return fit_each(**self.samples(), **options, **self.given("by"))
        return {None: fit(**self.samples(), **options)}

    @property
    def model(self) -> Model:
        if self.is_series or not isinstance(model := self.models[None], Model):
            raise KrigingError(
                "This needs the model of one value, and not of several or of classes."
            )
        return model

    @staticmethod
    def count(number: int, things: str) -> str:
        return f"{number:,} {things.removesuffix('s') if number == 1 else things}"

    def say(self, text: object) -> None:
        print(text, file=sys.stderr)

    def show(self, text: object) -> None:
        """A result, whose place the JSON takes."""
        print(text, file=sys.stderr if self.options["json"] else sys.stdout)

    def introduce(self, result: bool = False) -> None:
        self.each(lambda model: None, result)

    def each(self, work: Callable[[Any], Any], result: bool = False) -> dict[Any, Any]:
        """Introduces each model and does the work with it, while its factor is at hand.

        A member of a series for which that fails is left empty, and has no entry.
        """
        models = self.models

        def introduce_and_work(label: Any) -> Any:
            model = models[label]
            (self.show if result else self.say)(model if label is None else f"{label}: {model}")
            self._told.update(model.notes)
            return work(model)

        if isinstance(models, Members):
            return models._attempt(introduce_and_work, models)
        return {None: introduce_and_work(None)}

    def left_empty(self, notes: dict[Any, str]) -> None:
        """Names each of those members in the summary, with its reason."""
        for label, note in notes.items():
            self.say(f"{label}: {note}")
        self.summary["empty"] = {label: note.removeprefix(EMPTY) for label, note in notes.items()}

    def wrote(self, path: str, what: str) -> None:
        self.summary.setdefault("outputs", []).append(path)
        self.say(f"Wrote {path}: {what}")

    def write(self, result: Any, path: str, what: str) -> None:
        write(result, path)
        self.wrote(path, what)

    def finish(self) -> None:
        models = vars(self).get("models", {})
        for model in models.values():  # what the predictions needed is known only now
            for note in model.notes:
                if note not in self._told:
                    self.say(f"  {note}")
        if isinstance(models, Members):
            self.left_empty(models.notes)
        if self.options["json"]:
            facts = {label: facts_of(model) for label, model in models.items()}
            if isinstance(models, Members):
                facts |= {label: {"notes": [note]} for label, note in models.notes.items()}
                facts = {label: facts[label] for label in models.labels}
            facts = {"model": facts[None]} if None in facts else {"models": facts} if facts else {}
            print(json.dumps(_for_json(self.summary | facts), indent=1))
