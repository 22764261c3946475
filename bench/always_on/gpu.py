"""What it costs to trace a GPU-bound training job fully. bench/control/gpu.py has sampled steps."""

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

STEPS, ROUNDS = 3, 9
COPIES = 3  # one process differs from the next by a few percent
TRAIN = [sys.executable, Path(__file__).with_name("large_layers.py"), STEPS]


def mean_step_ms(player: Player) -> float:
    began = time.monotonic()
    player.turn()
    return (time.monotonic() - began) * 1e3 / STEPS


def contest(folder: Path) -> dict[str, float]:
    players = {}
    for copy in range(COPIES):
        trace = folder / f"traced-{copy}.kerntrace"
        for name, command in (("untraced", TRAIN), ("traced", traced(trace, TRAIN))):
            players[f"{name}-{copy}"] = Player(folder / f"{name}-{copy}", command, {})
    try:
        for player in players.values():
            player.turn()
        medians = interleave({key: partial(mean_step_ms, p) for key, p in players.items()}, ROUNDS)
    finally:
        for player in players.values():
            player.stop()
    for player in players.values():
        player.output()
    return medians


def main(folder: Path) -> None:
    print("large_layers.py, fully traced, the mean step")
    medians, cost = contest(folder), {}
    for name in ("untraced", "traced"):
        each = [medians[f"{name}-{copy}"] for copy in range(COPIES)]
        cost[name] = statistics.median(each)
        show(f"  {name} (processes: {min(each):.4g} to {max(each):.4g})", cost[name], "ms")
    show("  traced / untraced", cost["traced"] / cost["untraced"], at_most=1.01)
    query = "select coalesce(100.0 * median(busy_ns) / median(total_ns), 0) share from steps"
    answer = execute([KERNTRACE, "sql", folder / "traced-0.kerntrace", query, "--format", "json"])
    show("  the GPU's share of a step", json.loads(answer.stdout)[0]["share"], "%")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
