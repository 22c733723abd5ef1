"""Scores the automatic selection's policy as it is, and with some of its thresholds changed.

Each change is scored by itself. The table has its CRPS and RMSE over those of the unchanged policy,
so a ratio above 1 speaks for the present value.
"""

import argparse
import ast
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd

import kriging as kg
from kriging.selection import policy

from . import tasks
from .accuracy import geometric_mean, score

SIMULATED_COUNTS = (30, 80, 200)
OPTIONS = {"local_variance": False, "threads": 1}
UNEVEN_COUNT = 80
HOT_SPOTS_PER_SEED = 8
EXAMPLES = """examples:
  python -m benchmarks.selection POWER_CAUTION=0 POWER_CAUTION=6 nested.small_data=2
  python -m benchmarks.selection --zero-penalties
  python -m benchmarks.selection --zero-penalties --large FOLDER
  python -m benchmarks.selection --uneven LONG_SILL_LOG_DEVIATION=1
"""


def penalties_in_force() -> list[str]:
    """The names, such as "nested.large_data", of all the penalties that are not zero."""
    return [
        f"{addition}.{field}"
        for addition, penalty in policy.PENALTIES.items()
        for field, value in penalty._asdict().items()
        if value != 0
    ]


def _changed_attribute(name: str, value: object) -> tuple[str, object]:
    """The name in `policy` to set, and its new value."""
    if name.isupper() and hasattr(policy, name):
        present = getattr(policy, name)
        if isinstance(present, policy.Start):
            return name, policy.Start(*value)
        return name, value
    addition, _, field = name.partition(".")
    if addition in policy.PENALTIES and field in policy.Penalty._fields:
        penalty = policy.PENALTIES[addition]._replace(**{field: value})
        return "PENALTIES", policy.PENALTIES | {addition: penalty}
    raise ValueError(
        f"The policy has no {name!r}. Name a constant in kriging/selection/policy.py, or a "
        "penalty such as 'nested.small_data'."
    )


@contextmanager
def changed(name: str, value: object) -> Iterator[None]:
    """Changes a constant of the policy, or a penalty such as "nested.small_data", for a while."""
    with mock.patch.object(policy, *_changed_attribute(name, value)):
        yield


def _parse_change(text: str) -> tuple[str, object]:
    name, _, literal = text.partition("=")
    try:
        value = ast.literal_eval(literal)
    except (SyntaxError, ValueError):
        raise argparse.ArgumentTypeError(f"Write a change as NAME=value, not {text!r}.") from None
    try:
        _changed_attribute(name, value)
    except (TypeError, ValueError) as error:
        raise argparse.ArgumentTypeError(str(error)) from None
    return name, value


def _task_groups(large: Path | None, seeds: int) -> dict[str, list[tasks.Task]]:
    """The tasks, in the groups whose scores are averaged."""
    if large is not None:
        return {task.name: [task] for task in tasks.large_tasks(large)}
    simulated = [
        tasks.simulated(truth, count, seed)
        for truth in tasks.TRUTHS
        for count in SIMULATED_COUNTS
        for seed in range(seeds)
    ]
    return {"public": list(tasks.small_tasks()), "simulated": simulated}


def _uneven_task_groups(seeds: int) -> dict[str, list[tasks.Task]]:
    """The tasks whose samples are on a track, in a few clusters, or mostly on a hot spot."""
    far = [
        tasks.laid_out(layout, truth, UNEVEN_COUNT, seed)
        for layout in tasks.LAYOUTS
        for truth in tasks.TRUTHS
        for seed in range(seeds)
    ]
    hot = [tasks.hot_spot(seed) for seed in range(HOT_SPOTS_PER_SEED * seeds)]
    return {"tracks and clusters": far, "hot spots": hot}


def score_policy(group: list[tasks.Task]) -> pd.DataFrame:
    """The automatic model's scores under the policy in force, with a row for each task.

    The local variance is left out, as it has a policy of its own.
    """
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", kg.KrigingWarning)
        return pd.DataFrame({task.name: score(task, **OPTIONS) for task in group}).T


def compare(scores: pd.DataFrame, baseline: pd.DataFrame) -> dict[str, float]:
    """Geometric means of the ratios, the standard error of the CRPS's, and the mean coverage."""
    ratios = scores / baseline
    return {
        "CRPS": geometric_mean(ratios.crps),
        "±": np.log(ratios.crps).sem(),
        "worst CRPS": ratios.crps.max(),
        "RMSE": geometric_mean(ratios.rmse),
        "coverage": scores.coverage95.mean(),
        "tasks changed": np.count_nonzero(~np.isclose(ratios.crps, 1, rtol=1e-6)),
    }


def main(arguments: list[str] | None = None) -> None:
    """Runs the command."""
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.selection",
        description=__doc__,
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("changes", nargs="*", type=_parse_change, metavar="NAME=value")
    parser.add_argument("--zero-penalties", action="store_true", help="zero each penalty in turn")
    parser.add_argument("--large", type=Path, metavar="FOLDER", help="use the large tasks in it")
    parser.add_argument("--uneven", action="store_true", help="use tracks, clusters and hot spots")
    parser.add_argument("--seeds", type=int, default=3, help="for each simulated field and size")
    options = parser.parse_args(arguments)

    changes = list(options.changes)
    if options.zero_penalties:
        field = "small_data" if options.large is None else "large_data"
        changes += [(name, 0) for name in penalties_in_force() if name.endswith(field)]
    if options.uneven:
        groups = _uneven_task_groups(options.seeds)
    else:
        groups = _task_groups(options.large, options.seeds)
    for title, group in groups.items():
        baseline = score_policy(group)
        rows = {"as it is": compare(baseline, baseline)}
        for name, value in changes:
            with changed(name, value):
                rows[f"{name}={value!r}"] = compare(score_policy(group), baseline)
        crps = geometric_mean(baseline.crps)
        rmse = geometric_mean(baseline.rmse)
        print(f"{title} (tasks: {len(group)}): CRPS {crps:.4g} and RMSE {rmse:.4g} as it is")
        table = pd.DataFrame.from_dict(rows, orient="index")
        print(table.round(4).to_string(na_rep=""), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
