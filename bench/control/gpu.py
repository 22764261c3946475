"""What --sample-every and a pause cost in a launch-bound training loop, and how right the
estimates are."""

from __future__ import annotations

import json
import statistics
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from harness import KERNTRACE, execute, interleave, show, traced
from turns import Player

EVERY = 20
# Several groups a turn, so that what a sampled step leaves switched on is timed too.
STEPS, ROUNDS = 2 * EVERY, 3
TRAIN = [sys.executable, Path(__file__).parents[1] / "cuda" / "train_step.py", STEPS]
WARM = ["--range", "step", "--skip", "10"]
OPTIONS = {
    "untraced": None,
    "paused": ["--start-paused"],
    "sampled": [*WARM, "--sample-every", str(EVERY)],
    "every step": WARM,
}
# Processes differ from one another by more than their rounds do.
COPIES = {"untraced": 4, "paused": 1, "sampled": 4, "every step": 1}


def start(stem: Path, options: list[str] | None) -> Player:
    trace = stem.with_suffix(".kerntrace")
    return Player(stem, TRAIN if options is None else traced(trace, TRAIN, *options), {})


def mean_step_ms(player: Player) -> float:
    """Of one turn. The median that the workload gives would hide the sampled one."""
    began = time.perf_counter()
    player.turn()
    return (time.perf_counter() - began) * 1e3 / STEPS


def kernel_total(trace: Path, column: str) -> float:
    report = execute([KERNTRACE, "report", trace, "--by", "kernel", "--format", "json"])
    print(report.stderr, end="")
    return float(sum(row[column] for row in json.loads(report.stdout)))


def main(folder: Path) -> None:
    players = {
        f"{name}-{copy}": start(folder / f"{name}-{copy}", options)
        for copy in range(max(COPIES.values()))
        for name, options in OPTIONS.items()
        if copy < COPIES[name]
    }
    try:
        for player in players.values():
            player.turn()
        times = interleave({key: partial(mean_step_ms, p) for key, p in players.items()}, ROUNDS)
    finally:
        for player in players.values():
            player.stop()
    print("train_step.py, ms a step")
    ms = {}
    for name, copies in COPIES.items():
        each = [times[f"{name}-{copy}"] for copy in range(copies)]
        ms[name] = statistics.median(each)
        show(f"  {name} (processes: {min(each):.4g} to {max(each):.4g})", ms[name])
    show("  paused / untraced", ms["paused"] / ms["untraced"], "x")
    show("  every step recorded", ms["every step"] / ms["untraced"], "x")
    show(f"  one step in {EVERY} recorded", ms["sampled"] / ms["untraced"], "x", at_most=1.04)
    outputs = {key: player.output() for key, player in players.items()}
    print(*(line for line in outputs["sampled-0"].splitlines() if "stimated" in line), sep="\n")
    for column in ("calls", "total_ns"):
        estimate = kernel_total(folder / "sampled-0.kerntrace", f"estimated_{column}")
        error = estimate / kernel_total(folder / "every step-0.kerntrace", column) - 1
        show(f"  error of the kernels' estimated {column}", 100 * abs(error), "%", at_most=3)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
