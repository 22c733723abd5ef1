"""Times one contender, in a process of its own."""

import multiprocessing
import resource
import sys
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from importlib import import_module

import numpy as np

PATIENCE = 2.0  # seconds for which a call is repeated; the best time counts


@dataclass(frozen=True)
class Measurement:
    seconds: float
    megabytes: float
    answer: np.ndarray
    scaled: bool  # timed on a part of the targets


def _measure(contender, problem):
    warnings.simplefilter("ignore")
    module, name = contender.split(".")
    call, extract = getattr(import_module(f"benchmarks.{module}"), name)(problem)
    times, began = [], time.perf_counter()
    while not times or time.perf_counter() - began < PATIENCE:
        result, start = None, time.perf_counter()
        result = call()
        seconds = getattr(call, "seconds", time.perf_counter() - start)
        times.append(seconds + getattr(call, "unspent", 0))
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    peak = max(usage.ru_maxrss for usage in usages) * (1 if sys.platform == "darwin" else 1024)
    answer = np.array(extract(result))
    return Measurement(min(times), peak / 1e6, answer, getattr(call, "unspent", 0) > 0)


def measure(contender, problem):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(_measure, contender, problem).result()
