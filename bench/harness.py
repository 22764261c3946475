"""Runs contenders in turn, many times over, so that a noisy host treats them alike."""

from __future__ import annotations

import os
import statistics
import subprocess
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("KERNTRACE_BUILD", ROOT / "build")).resolve()
PREFIX = Path(os.environ.get("KERNTRACE_PREFIX", BUILD)).resolve()
KERNTRACE = PREFIX / "bin" / "kerntrace"
PROGRAMS = BUILD / "bench" / "bin"


def execute(
    command: Sequence[object], env: Mapping[str, str] | None = None
) -> subprocess.CompletedProcess[str]:
    words = [str(word) for word in command]
    done = subprocess.run(words, capture_output=True, text=True, env={**os.environ, **(env or {})})
    if done.returncode:
        raise SystemExit(f"{' '.join(words)} gave {done.returncode}:\n{done.stderr[-2000:]}")
    return done


def traced(trace: Path, command: Sequence[object], *options: str) -> list[object]:
    return [KERNTRACE, "run", "--force", "-o", trace, *options, "--", *command]


def result(output: str) -> float:
    """The number that a workload prints after RESULT."""
    return float(output.split("RESULT", 1)[1].split()[0])


def interleave(
    contenders: Mapping[str, Callable[[], float]],
    rounds: int,
    average: Callable[[list[float]], float] = statistics.median,
) -> dict[str, float]:
    """Each contender's average. The order turns with each round."""
    names = list(contenders)
    samples: dict[str, list[float]] = {name: [] for name in names}
    for turn in range(rounds):
        first = turn % len(names)
        for name in names[first:] + names[:first]:
            samples[name].append(contenders[name]())
    return {name: average(values) for name, values in samples.items()}


def folder_bytes(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())


def show(
    what: str,
    value: float,
    unit: str = "",
    at_most: float | None = None,
    at_least: float | None = None,
) -> None:
    goal = ""
    if at_most is not None:
        goal = f"at most {at_most:g}: {'met' if value <= at_most else 'MISSED'}"
    if at_least is not None:
        goal = f"at least {at_least:g}: {'met' if value >= at_least else 'MISSED'}"
    print(f"{what:<68} {value:>10.3f} {unit:<6} {goal}".rstrip(), flush=True)
