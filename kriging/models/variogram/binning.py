"""Pairs the samples, and sums the pairs in bins of distance and direction."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ...arrays import Floats
from ...covariance.description import Domain
from ...duplicates import label_places
from ...errors import KrigingError, finite_number, positive_number, random_seed
from ...geography.crs import length_unit
from ...inputs.samples import InputData
from ...io.inputs import with_inputs
from ...statistics.lags import Bins, Pairing
from .directions import angle_columns, unit_vectors
from .result import Variogram, require_few_bins

# gstat's defaults, so that the tables agree. The cutoff is a share of the samples' diagonal.
DEFAULT_CUTOFF = 0.33333
DEFAULT_BINS = 15
DEFAULT_TOLERANCE = 22.5  # degrees; four directions then take every pair once
DEFAULT_MAX_PAIRS = 1e9  # a judgement: more pairs cost time, and hardly change the table
_IS_ROBUST = {"matheron": False, "cressie": True, "cressie_hawkins": True}


def variogram_of(
    input_data: InputData,
    positions: Floats,
    values: Floats,
    notes: Sequence[str],
    threads: int | None,
    *,
    cutoff: float | None = None,
    width: float | None = None,
    azimuths: ArrayLike | None = None,
    dips: ArrayLike | None = None,
    tolerance: float = DEFAULT_TOLERANCE,
    estimator: str = "matheron",
    max_pairs: float | None = DEFAULT_MAX_PAIRS,
    seed: int = 0,
) -> Variogram:
    """The empirical variogram of some values. The keywords are those of `variogram`.

    Parameters
    ----------
    input_data
        The samples that the values belong to, which give their name and their space.
    positions
        Of shape (dims, samples).
    values
        One row, or two for a cross-variogram.
    notes
        What was left out or altered so far.
    """
    space = input_data.space
    domain = replace(input_data.training.raw.domain, scales=())
    is_robust = _is_robust(estimator)
    if not 0 < finite_number("tolerance", tolerance) <= 90:
        raise KrigingError(f"tolerance must be above 0 and at most 90 degrees, not {tolerance!r}.")
    most_pairs = np.inf
    if max_pairs not in (None, np.inf):
        most_pairs = positive_number("max_pairs", max_pairs)
    if values.size == 0 or np.ptp(domain.ground(positions), axis=1).max() <= domain.tolerance:
        raise KrigingError("A variogram needs samples at two places or more; all are at one.")
    angles = angle_columns(azimuths, dips, space)
    bins = _bins(domain, cutoff, width, angles, tolerance)

    order = np.lexsort([*values, label_places(positions, domain.tolerance)])
    positions = positions[:, order]
    values = values[:, order]
    notes = list(notes)
    if domain.timed:  # every other time moves out of reach
        steps = np.unique(positions[domain.ground_dims], return_inverse=True)[1]
        positions[domain.ground_dims] = 2 * bins.cutoff * steps
        notes.append("Only samples of the same time are paired.")
    other = values[1] if len(values) > 1 else None
    pairing = Pairing(positions, values[0], 1, random_seed(seed), is_robust, threads, other)
    pairing = pairing.limited(bins.cutoff, most_pairs)
    if pairing.groups > 1:
        notes.append(
            f"Used a random one in {pairing.groups:,} of the pairs (seed={seed}). "
            "max_pairs=None takes them all."
        )

    pairs, distances, gamma = pairing.estimates(pairing.sums(bins))
    if not pairs.any():
        samples = "samples of one time" if domain.timed else "samples"
        each_other = "each other in these directions" if angles else "each other"
        raise KrigingError(
            f"No two {samples} are within cutoff={bins.cutoff:g} {length_unit(space.crs)}s of "
            f"{each_other}; they span {domain.extent:.3g}. Use a longer cutoff."
        )
    columns = {name: np.repeat(degrees, bins.count) for name, degrees in angles.items()}
    columns |= {"pairs": pairs.astype(np.int64), "distance": distances, "gamma": gamma}
    table = pd.DataFrame({name: column[pairs > 0] for name, column in columns.items()})
    with_inputs(table, input_data.files)
    return Variogram(table, input_data.observed.name, tuple(notes), bins, pairing, domain, space)


def _is_robust(estimator: object) -> bool:
    name = str(estimator).lower().replace("-", "_")
    if name not in _IS_ROBUST:
        raise KrigingError(f"estimator must be 'matheron' or 'cressie', not {estimator!r}.")
    return _IS_ROBUST[name]


def _bins(
    domain: Domain,
    cutoff: float | None,
    width: float | None,
    angles: dict[str, Floats],
    tolerance: float,
) -> Bins:
    cutoff = DEFAULT_CUTOFF * domain.extent if cutoff is None else positive_number("cutoff", cutoff)
    width = cutoff / DEFAULT_BINS if width is None else positive_number("width", width)
    directions = unit_vectors(angles.get("azimuth", []), angles.get("dip", 0), domain.ground_dims)
    bins = Bins(width, cutoff, directions, tolerance)
    require_few_bins(cutoff / width * max(len(directions), 1), bins)
    return bins
