"""Times one contender, in a process of its own."""

import multiprocessing
import resource
import sys
import time
import warnings
from dataclasses import dataclass
from importlib import import_module

import numpy as np

import kriging

PATIENCE = 2.0  # seconds for which a call is repeated; the best time counts


@dataclass(frozen=True)
class Measurement:
    seconds: float
    megabytes: float
    answer: np.ndarray
    scaled: bool  # timed on a part of the targets


def _measure(contender, problem, patience):
    warnings.simplefilter("ignore")
    module, name = contender.split(".")
    if problem.samples <= 300_000:  # so that making the values is never timed
        _ = problem.values
    _ = kriging.krige if module in ("ours", "features") else None  # nor its import
    call, extract = getattr(import_module(f"benchmarks.{module}"), name)(problem)
    times = []
    began = time.perf_counter()
    while not times or time.perf_counter() - began < patience:
        result = None
        start = time.perf_counter()
        result = call()
        seconds = getattr(call, "seconds", time.perf_counter() - start)
        times.append(seconds + getattr(call, "unspent", 0))
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    peak = max(usage.ru_maxrss for usage in usages) * (1 if sys.platform == "darwin" else 1024)
    answer = np.array(extract(result))
    return Measurement(min(times), peak / 1e6, answer, getattr(call, "unspent", 0) > 0)


def measure(contender, problem, patience=PATIENCE, limit=None):
    """None if the contender is not done within `limit` seconds."""
    with multiprocessing.get_context("spawn").Pool(1) as process:
        try:
            return process.apply_async(_measure, (contender, problem, patience)).get(limit)
        except multiprocessing.TimeoutError:
            return None
