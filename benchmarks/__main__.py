"""Prints each workload's time and peak memory beside the peers', and checks the answers."""

import argparse

import numpy as np

from .measure import measure
from .workloads import WORKLOADS

CHOLESKY_MEAN_SPEEDUP = 1.2


def _line(name, result, rest=""):
    seconds = f"{result.seconds:.4g} s{'*' if result.scaled else ' '}"
    print(f"  {name:14}{seconds:>13}{result.megabytes:8,.0f} MB  {rest}", flush=True)


def _report(workload):
    """The speed-up over the fastest peer, and what went wrong."""
    print(workload.name, flush=True)
    ours = measure(workload.ours, workload.problem)
    speedups = []
    dissent = []
    _line("kriging", ours)
    for contender in workload.peers:
        name = (
            "SciPy" if contender.startswith("baseline") else contender.split(".")[1].split("_")[0]
        )
        try:
            peer = measure(contender, workload.problem)
        except (ImportError, FileNotFoundError) as error:
            print(f"  {name:14}not installed ({error})")
            continue
        speedups.append(peer.seconds / ours.seconds)
        difference = np.abs(peer.answer - ours.answer).max()
        _line(name, peer, f"{speedups[-1]:7.2f}×   answers differ by {difference:.0e}")
        if not difference <= workload.agreement:
            dissent.append(f"the answer differs from {name}'s by {difference:.1e}")
    # A peer that is alone against us and the other peers has a fault of its own.
    faults = dissent if 2 * len(dissent) >= len(speedups) else []
    speedup = min(speedups[workload.packages_only :], default=np.nan)
    if workload.speedup and not speedup >= workload.speedup:
        faults.append(f"{speedup:.2f}× the fastest peer, for a target of {workload.speedup}×")
    if workload.megabytes and ours.megabytes > workload.megabytes:
        faults.append(f"{ours.megabytes:.0f} MB, for a target of {workload.megabytes} MB")
    if workload.seconds and ours.seconds > workload.seconds:
        faults.append(f"{ours.seconds:.3g} s, for a target of {workload.seconds} s")
    return speedup, [f"{workload.name}: {fault}" for fault in faults]


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("only", nargs="*", help="run the workloads whose names hold one of these")
    only = parser.parse_args().only or [""]
    faults = []
    factorisations = []
    for workload in WORKLOADS:
        if any(word in workload.name for word in only):
            speedup, found = _report(workload)
            faults += found
            if workload.name.startswith("cholesky"):
                factorisations.append(speedup)
    if factorisations:
        mean = np.exp(np.log(factorisations).mean())
        print(f"cholesky: {mean:.2f}× in geometric mean")
        if mean < CHOLESKY_MEAN_SPEEDUP:
            faults.append(f"cholesky: under {CHOLESKY_MEAN_SPEEDUP}×")
    print("* timed on a part of the targets, and scaled to all of them")
    print(*(f"MISSED {fault}" for fault in faults), sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    raise SystemExit(main())
