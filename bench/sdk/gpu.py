"""A CUDA launch once every session has stopped, beside the null collector once it is disabled."""

from __future__ import annotations

import statistics
import tempfile
import time
from pathlib import Path

from floor import CUPTI, DISABLED_FLOOR, LAUNCH_LOOP
from harness import PREFIX, PROGRAMS, interleave, show
from turns import Player

COPIES = 4
CONTENDERS = {
    "untraced": {},
    "disabled floor": DISABLED_FLOOR,
    "stopped": {
        "LD_PRELOAD": str(PREFIX / "lib" / "libkerntrace.so.1"),
        "KERNTRACE_TOOLS": str(PROGRAMS / "libsdk_stopped.so"),
        "KERNTRACE_CUPTI": CUPTI or "",
    },
}


def main(folder: Path) -> None:
    players = {
        f"{name} {copy}": Player(folder / f"{name} {copy}", [LAUNCH_LOOP, 10000], env)
        for copy in range(COPIES)
        for name, env in CONTENDERS.items()
    }
    try:
        for player in players.values():
            player.turn()
        time.sleep(1.5)  # both switch off by themselves, once they have seen a kernel
        medians = interleave({key: player.turn for key, player in players.items()}, 11)
    finally:
        for player in players.values():
            player.stop()
    for key, player in players.items():
        if ("STOPPED" in player.output()) == key.startswith("untraced"):
            raise SystemExit(f"{key} did not stop:\n{player.output()}")
    print("launch_loop, ns a launch")
    cost = {}
    for name in CONTENDERS:
        each = [medians[f"{name} {copy}"] for copy in range(COPIES)]
        cost[name] = statistics.median(each)
        show(f"  {name} (processes: {min(each):.4g} to {max(each):.4g})", cost[name])
    show("  stopped / disabled floor", cost["stopped"] / cost["disabled floor"], at_most=1)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
