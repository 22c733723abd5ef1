"""The header of a saved model's file, in each version of the format. See docs/saved-models.md."""

from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct, structs

from ..errors import KrigingError

FORMAT = "kriging-model"
VERSION = 2

Name = str | int | float | bool
# A kernel, trend, transform and noise, and their CRPS, RMSE and coverage.
CandidateEntry = tuple[
    str, str | float, str | None, float | None, float | None, float | None, float | None
]


class RasterEntry(Struct, omit_defaults=True):
    """A covariate's raster: the `path` of its file, or else where its stored cells lie."""

    categorical: bool
    path: str | None = None
    steps: tuple[float, float] = (0, 0)
    crs: str | None = None
    stored_as: str | None = None  # the name of its arrays, if another covariate has stored them


class CovariateEntry(Struct, omit_defaults=True):
    """A covariate, with its `classes` if it is categorical."""

    name: Name
    classes: list[Name] | None = None
    raster: RasterEntry | None = None


class Columns(Struct):
    """The columns in which the samples' coordinates were found."""

    x: Name | None
    y: Name | None
    z: Name | None
    time: Name | None
    dated: bool


class _SamplesEntry(Struct):
    """What a model has in every version."""

    label: str
    value: str
    crs: str | None
    columns: Columns
    covariates: list[CovariateEntry]
    secondary: list[str]
    notes: list[str]
    candidates: list[CandidateEntry]


class LocalVarianceEntry(Struct):
    """A local variance, whose fields of roughness and coefficients are among the arrays."""

    fields: int
    tail_ratio: float
    levelling_variance: float


class ObservationEntry(Struct, omit_defaults=True):
    """Which arrays say how the values were observed, for a model with pseudo-observations."""

    has_sides: bool = False
    has_suspects: bool = False


class ModelEntry(_SamplesEntry, omit_defaults=True):
    """One fitted model: the `options` of `fit` that give it again, and the `method` it uses."""

    options: dict[str, Any]
    method: str
    groups: list[Name] | None = None  # the labels of the samples' groups
    local_variance: LocalVarianceEntry | None = None
    has_sizes: bool = False  # the trials or the exposures are among the arrays
    observation: ObservationEntry | None = None


class IndicatorsEntry(Struct):
    """What makes the models a set of indicators."""

    value: str
    classes: list[Name]


class MemberEntry(Struct, omit_defaults=True):
    """A member of a series. It has the next of the models, unless there is a `reason` why not."""

    label: Name
    dated: bool = False  # the label is a date, in ISO 8601
    reason: str | None = None
    zone: str | None = None  # the name of the date's time zone, if it has one


class SeriesEntry(Struct):
    """What makes the models a series."""

    by: str | None
    members: list[MemberEntry]
    notes: list[str]


GroupEntry = IndicatorsEntry | SeriesEntry


class _Stamp(Struct):
    format: str
    version: int


class Header(_Stamp, omit_defaults=True):
    """All of a file but its arrays."""

    models: Annotated[list[ModelEntry], Meta(min_length=1)]
    indicators: IndicatorsEntry | None = None
    series: SeriesEntry | None = None


class NewerFileError(KrigingError):
    """The file needs a later release. The message goes on from the file's name."""


# Version 1 did not record the method. This stands for the one that its release would choose.
METHOD_OF_VERSION_1 = "as in version 1"


class _ModelEntry1(_SamplesEntry):
    kernel: str
    trend: str | float
    transform: str | list[str | None] | None
    noise: str | float | None
    neighbors: str
    likelihood: str
    missing: list[str | float] | None
    censored: str | None


class _Header1(_Stamp):
    models: Annotated[list[_ModelEntry1], Meta(min_length=1)]
    indicators: IndicatorsEntry | None = None


def _from_version_1(old: _Header1) -> Header:
    models = []
    for entry in old.models:
        options = structs.asdict(entry)
        shared = {name: options.pop(name) for name in _SamplesEntry.__struct_fields__}
        options |= {name: getattr(entry.columns, name) for name in ("x", "y", "z", "time")}
        options["secondary"] = entry.secondary or None
        options["distances"] = "raw"  # it took the coordinates as they are
        models.append(ModelEntry(**shared, options=options, method=METHOD_OF_VERSION_1))
    return Header(FORMAT, VERSION, models, old.indicators)


def decode_header(text: bytes) -> Header:
    """The header in JSON of any version, brought up to the current one."""
    stamp = msgspec.json.decode(text, type=_Stamp)
    if stamp.format != FORMAT or stamp.version < 1:
        raise ValueError(f"it is version {stamp.version} of {stamp.format!r}")
    if stamp.version > VERSION:
        raise NewerFileError(
            f"is in version {stamp.version} of the format, and this release reads up to "
            f"version {VERSION}. Upgrade the package."
        )
    if stamp.version == 1:
        return _from_version_1(msgspec.json.decode(text, type=_Header1))
    return msgspec.json.decode(text, type=Header)
