"""What --sample-every and a pause cost in a launch-bound training loop, and how right the
estimates are."""

from __future__ import annotations

import json
import math
import statistics
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from floor import RESTARTED_FLOOR
from harness import KERNTRACE, execute, interleave, show, traced
from turns import Player

EVERY = 20
# Short turns, since a shared host changes its speed several times a second. Twelve groups in all.
STEPS, ROUNDS = 4, 3 * EVERY
TRAIN = [sys.executable, Path(__file__).parents[1] / "cuda" / "train_step.py", STEPS]
WARM = ["--range", "step", "--skip", "10"]
OPTIONS = {
    "paused": ["--start-paused"],
    "sampled": [*WARM, "--sample-every", str(EVERY)],
    "every step": WARM,
}
# The differences are as small as those between two processes of one contender.
COPIES = {"untraced": 5, "floor": 5, "sampled": 5, "paused": 2, "every step": 2}


def start(name: str, stem: Path) -> Player:
    if name in OPTIONS:
        return Player(stem, traced(stem.with_suffix(".kerntrace"), TRAIN, *OPTIONS[name]), {})
    return Player(stem, TRAIN, RESTARTED_FLOOR if name == "floor" else {})


def mean_step_ms(player: Player) -> float:
    """Of one turn. The median that the workload gives would hide the sampled one."""
    began = time.perf_counter()
    player.turn()
    return (time.perf_counter() - began) * 1e3 / STEPS


def kernel_total(trace: Path, column: str) -> float:
    report = execute([KERNTRACE, "report", trace, "--by", "kernel", "--format", "json"])
    print(report.stderr, end="")
    return float(sum(row[column] for row in json.loads(report.stdout)))


def show_ratio(
    times: dict[str, list[float]], name: str, base: str, at_most: float | None = None
) -> None:
    """With a standard error, from the spread between the processes of all contenders."""
    squares = sum((ms / statistics.mean(each) - 1) ** 2 for each in times.values() for ms in each)
    variance = squares / (sum(COPIES.values()) - len(COPIES))
    ratio = statistics.mean(times[name]) / statistics.mean(times[base])
    error = ratio * math.sqrt(variance / COPIES[name] + variance / COPIES[base])
    show(f"  {name} / {base} (standard error {error:.3f})", ratio, "x", at_most)


def main(folder: Path) -> None:
    players = {
        f"{name}-{copy}": start(name, folder / f"{name}-{copy}")
        for copy in range(max(COPIES.values()))
        for name, copies in COPIES.items()
        if copy < copies
    }
    try:
        for player in players.values():
            player.turn()
        time.sleep(1)  # the floor switches off by itself, once it has seen a kernel
        for key, player in players.items():
            if key.startswith("floor") and "STOPPED" not in player.log.read_text():
                raise SystemExit(f"{key} did not stop:\n{player.log.read_text()}")
        turns = {key: partial(mean_step_ms, player) for key, player in players.items()}
        means = interleave(turns, ROUNDS, statistics.mean)
    finally:
        for player in players.values():
            player.stop()
    print(f"train_step.py, ms a step; sampled is one in {EVERY}")
    times = {name: [means[f"{name}-{copy}"] for copy in range(n)] for name, n in COPIES.items()}
    for name, each in times.items():
        show(f"  {name} (processes: {min(each):.4g} to {max(each):.4g})", statistics.mean(each))
    for name in ("paused", "every step", "floor"):
        show_ratio(times, name, "untraced")
    show_ratio(times, "sampled", "untraced", at_most=1.04)
    show_ratio(times, "sampled", "floor")
    outputs = {key: player.output() for key, player in players.items()}
    print(*(line for line in outputs["sampled-0"].splitlines() if "stimated" in line), sep="\n")
    for column in ("calls", "total_ns"):
        estimate = kernel_total(folder / "sampled-0.kerntrace", f"estimated_{column}")
        error = estimate / kernel_total(folder / "every step-0.kerntrace", column) - 1
        show(f"  error of the kernels' estimated {column}", 100 * abs(error), "%", at_most=3)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
