"""One run of the command: its options as the library's arguments, its model and its files."""

from argparse import Namespace
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from .. import Categories, KrigingError, Model, fit, fit_each, fit_indicators, notes_of, write
from ..io.atomic_writes import checked_output
from ..io.paths import split_layer, stamps_at
from ..io.reading import read_table
from ..models.interpolator import Interpolator
from ..models.options import OPTIONS
from ..tables.provenance import provenance_of
from ..tables.read_options import ReadOptions
from .options import flag_of
from .summary import Summary

_INPUT_FILES = "data", "model", "at", "like", "mask", "candidates", "area"
_OF_ONE_MAP = "report", "contours", "bands"


def _with_files(entries: list[str]) -> list[str | dict[str, Any]]:
    """Each NAME=FILE as a dict. A column's name may hold = too."""
    parsed: list[str | dict[str, Any]] = []
    for entry in entries:
        name, _, file = entry.partition("=")
        parsed.append({name: file} if name and Path(file).suffix else entry)
    return parsed


def _categories(entries: list[str]) -> list[dict[str, Categories]]:
    rasters = []
    for entry in _with_files(entries):
        if isinstance(entry, str):
            raise KrigingError(f"--categories takes NAME=RASTER, not {entry!r}.")
        rasters.append({name: Categories(file) for name, file in entry.items()})
    return rasters


def _as_arguments(options: Namespace) -> dict[str, Any]:
    """The options that were given, with their values as the library takes them."""
    given = dict(vars(options))
    if len(given.get("value", ())) > 1 and "data" not in given:  # the file came last
        given["data"] = given["value"].pop()
    for name in "value", "transform":
        if len(given.get(name, ())) == 1:
            given[name] = given[name][0]
    for name in "covariates", "secondary":
        if name in given:
            given[name] = _with_files(given[name])
    if "categories" in given:
        given["covariates"] = given.get("covariates", []) + _categories(given.pop("categories"))
    return given


class Job:
    """What the subcommands share.

    Attributes
    ----------
    options
        The options that the user gave, by name.
    outputs
        The paths that -o names.
    summary
        Tells the user what is done.
    """

    def __init__(self, options: Namespace) -> None:
        self.options = _as_arguments(options)
        self.outputs: list[str] = self.options.get("output", [])
        self.summary = Summary(options.command, options.json)
        self._reserved: set[Path] = set()

    def given(self, *names: str, **renamed: str) -> dict[str, Any]:
        """Those of the options that the user gave. `renamed` has the library's names as keys."""
        pairs = {name: name for name in names} | renamed
        return {key: self.options[name] for key, name in pairs.items() if name in self.options}

    def refuse(self, names: Iterable[str], reason: str) -> None:
        """Raises an error if the user gave any of these options."""
        given = list(self.given(*names))
        if given:
            raise KrigingError(f"{flag_of(given[0])} does not go with {reason}.")

    def _named_files(self, option: str) -> dict[str, Any]:
        files: dict[str, Any] = {}
        for entry in self.options.get(option, ()):
            if isinstance(entry, dict):
                files |= entry
        return files

    @property
    def rasters(self) -> dict[str, Any] | None:
        """For a saved model, the covariates that take the place of its own."""
        return self._named_files("covariates") if "model" in self.options else None

    def reserve(self, paths: Iterable[str], suffixes: tuple[str, ...]) -> None:
        """Checks outputs before any work is done."""
        files = list(self.given(*_INPUT_FILES).values())
        files += self._named_files("covariates").values()
        files += self._named_files("secondary").values()
        names = [file.raster if isinstance(file, Categories) else file for file in files]
        inputs = stamps_at(
            *(split_layer(name)[0] for name in map(str, names) if name.lower() != "hull")
        )
        for path in paths:
            output = checked_output(path, suffixes, inputs)
            if output in self._reserved:
                raise KrigingError(f"Two results would go to {path!r}. Give each its own file.")
            self._reserved.add(output)

    def reserve_outputs(self, suffixes: tuple[str, ...], *, required: bool) -> None:
        """Checks the outputs that -o names."""
        if required and not self.outputs:
            raise KrigingError(f"Name an output with -o, such as -o result{suffixes[0]}.")
        self.reserve(self.outputs, suffixes)

    def table(self, name: str) -> Any:
        """The points or polygons of an option, if it was given."""
        is_copied = all(path.lower().endswith(".csv") for path in self.outputs)
        read_options = ReadOptions.of(decimal=self.options.get("decimal"))
        table = read_table(self.options.get(name), replace(read_options, verbatim=is_copied))
        if isinstance(table, pd.DataFrame):
            notes = provenance_of(table).notes
            self.summary.tell(f"In {self.options[name]}: {note}" for note in notes)
        return table

    @property
    def fits_several(self) -> bool:
        """Whether the options ask for a series."""
        return "by" in self.options or isinstance(self.options.get("value"), list)

    def samples(self) -> dict[str, Any]:
        """The `data` and `value` arguments."""
        samples = self.given("data", "value")
        if len(samples) < 2:
            raise KrigingError(
                "Name the samples' file and their --value column, or a saved --model."
            )
        return samples

    def _loaded(self) -> Interpolator[Any]:
        from ..models.loading import load

        if "data" in self.options:
            raise KrigingError("A saved --model holds its samples. Leave out their file.")
        allowed = {"threads", "decimal"}  # the latter is for the targets
        if self.options["command"] in ("grid", "simulate") and "at" not in self.options:
            allowed.add("covariates")
        settled = [name for name in OPTIONS if name not in allowed]
        self.refuse(["value", *settled, "by", "classes", "thresholds"], "a saved --model")
        model = load(self.options["model"], **self.given("threads"))
        if not isinstance(model, Model):
            self.refuse(_OF_ONE_MAP, "several models")
        return model

    @cached_property
    def model(self) -> Interpolator[Any]:
        """The model, the indicators or the series that the options describe."""
        if "model" in self.options:
            return self._loaded()
        options = self.given(*OPTIONS)
        if kinds := self.given("classes", "thresholds"):
            if self.fits_several or len(kinds) > 1:
                raise KrigingError("--classes and --thresholds each go alone, with one --value.")
            self.refuse(["quantiles", "exceeds", "local_factor", *_OF_ONE_MAP], "indicator kriging")
            return fit_indicators(**self.samples(), **options, **self.given("thresholds"))
        if self.fits_several:
            self.refuse(_OF_ONE_MAP, "several models")
            return fit_each(**self.samples(), **options, **self.given("by"))
        return fit(**self.samples(), **options)

    @property
    def single_model(self) -> Model:
        """The model, for what neither indicators nor a series can do."""
        if self.fits_several or not isinstance(self.model, Model):
            raise KrigingError(
                "This needs the model of one value, and not of several or of classes."
            )
        return self.model

    def write(self, result: Any, path: str, what: str) -> None:
        """Writes a result, and tells its notes, which for a lazy grid are whole only then."""
        write(result, path)
        self.summary.tell(notes_of(result))
        self.summary.wrote(path, what)
