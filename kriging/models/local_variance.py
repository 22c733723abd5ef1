"""The option `local_variance`: when it is learnt, how it is described, and how it is stored."""

import numpy as np

from ..arrays import Floats
from ..errors import KrigingError
from ..io.model_file import ModelFile
from ..io.model_header import LocalVarianceEntry
from ..local_variance import LocalVariance, RoughnessField, learn_local_variance, policy
from ..posterior.predictor import Predictor
from ..statistics.observation.model import ObservationModel
from ..statistics.transforms.heavy_tailed import WIDE_SHARE

_WORDS = {
    "auto": None,
    "true": True,
    "yes": True,
    "on": True,
    "false": False,
    "no": False,
    "off": False,
}
_FIELD_ARRAYS = "radii", "sums", "counts"


def wish_of(given: object, has_kernel: bool) -> bool | None:
    """Whether the `local_variance` argument asks for one, or None to let the samples decide."""
    word = str(given).lower()
    if word not in _WORDS:
        raise KrigingError(f"local_variance must be 'auto', True or False, not {given!r}.")
    if word == "auto" and has_kernel:
        return False
    return _WORDS[word]


def with_wished_local_variance(
    predictor: Predictor, wish: bool | None, observation: ObservationModel
) -> tuple[Predictor, list[str]]:
    """The predictor with the local variance that it is to have, and a note if it cannot have it."""
    if wish is False:
        return predictor, []
    if observation.is_of_counts or observation.is_censored.mean() > policy.MAX_SHARE_OF_BOUNDS:
        note = (
            "The variance is the kernel's own. A local variance is learnt from the errors at exact "
            "readings, and too many of these are counts or bounds."
        )
        return predictor, [note] if wish else []
    learnt = learn_local_variance(
        predictor.description,
        predictor.samples,
        predictor.transform,
        predictor.neighbors,
        predictor.threads,
        only_if_needed=wish is None,
    )
    if learnt is None and wish:
        note = (
            "The variance is the kernel's own. A local variance needs held-out errors at "
            f"{policy.MIN_PLACES} places or more."
        )
        return predictor, [note]
    return predictor.with_local_variance(learnt), []


def local_variance_in_words(local_variance: LocalVariance) -> str:
    """The line of a model's summary."""
    follows = "the distance from the samples"
    if local_variance.roughness:
        follows = "the samples' roughness, and the distance from them"
    line = f"Local variance: the size of the errors follows {follows}"
    if local_variance.tail_ratio > 1:
        line += f"; {WIDE_SHARE:.0%} of them are {local_variance.tail_ratio:.2g} times as large"
    return line


def stored(local_variance: LocalVariance, key: str) -> tuple[LocalVarianceEntry, dict[str, Floats]]:
    """Its entry in a file's header, and its arrays by name."""
    arrays = {
        f"{key}.metric": local_variance.metric,
        f"{key}.knots": local_variance.knots,
        f"{key}.coefficients": local_variance.coefficients,
    }
    for number, field in enumerate(local_variance.roughness):
        for name in "centres", *_FIELD_ARRAYS:
            arrays[f"{key}.field{number}.{name}"] = getattr(field, name)
    entry = LocalVarianceEntry(
        len(local_variance.roughness), local_variance.tail_ratio, local_variance.levelling_variance
    )
    return entry, arrays


def _restored_field(file: ModelFile, key: str, dims: int) -> RoughnessField:
    centres = file.numbers(f"{key}.centres", (dims, None))
    radii, sums, counts = (
        file.numbers(f"{key}.{name}", centres.shape[1:]) for name in _FIELD_ARRAYS
    )
    if radii.min() <= 0 or sums.min() < 0 or counts.min() < 0:
        raise ValueError("its local variance is negative")
    return RoughnessField(centres, radii, sums, counts)


def restored(entry: LocalVarianceEntry, file: ModelFile, key: str, dims: int) -> LocalVariance:
    """Undoes `stored`, for positions of so many dimensions."""
    knots = file.numbers(f"{key}.knots", (None,))
    coefficients = file.numbers(f"{key}.coefficients", (1 + entry.fields, len(knots)))
    if np.any(np.diff(knots) <= 0) or entry.tail_ratio < 1 or entry.levelling_variance < 0:
        raise ValueError("its local variance is out of order")
    return LocalVariance(
        file.numbers(f"{key}.metric", (dims, dims)),
        tuple(
            _restored_field(file, f"{key}.field{number}", dims) for number in range(entry.fields)
        ),
        knots,
        np.ascontiguousarray(coefficients),
        entry.tail_ratio,
        entry.levelling_variance,
    )
