"""The summary's estimate of the tracer's cost against the CPU time that tracing adds, and what a
pause costs. Two lengths of each loop are run, so that their difference has no start-up in it."""

from __future__ import annotations

import re
import resource
import statistics
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from harness import KERNTRACE, PROGRAMS, execute, interleave, show, traced

UNITS = {"ns": 1, "µs": 1e3, "us": 1e3, "ms": 1e6, "s": 1e9}
SHORT = 10_000


def cpu_ns(command: Sequence[object]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    execute(command, {"PLATFORM": "Portable"})
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return 1e9 * (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)


def estimated_ns(trace: Path) -> float:
    """The parts that are CPU time: a stall is a wait."""
    summary = " ".join(execute([KERNTRACE, "report", trace]).stdout.split())
    parts = re.findall(r"(?:records|Its threads used) ([\d.]+) (\w+)", summary)
    return sum(float(number) * UNITS[unit] for number, unit in parts)


def compare(what: str, command: list[object], count: int) -> None:
    estimates: dict[int, list[float]] = {SHORT: [], count + SHORT: []}
    with tempfile.TemporaryDirectory() as folder:
        trace = Path(folder) / "trace"

        def each(run: Callable[[int], float]) -> Callable[[], float]:
            return lambda: (run(count + SHORT) - run(SHORT)) / count

        def pause(length: int) -> float:
            return cpu_ns(traced(trace, [*command, length], "-q", "--start-paused"))

        def record(length: int) -> float:
            ns = cpu_ns(traced(trace, [*command, length], "-q"))
            estimates[length].append(estimated_ns(trace))
            return ns

        untraced = each(lambda length: cpu_ns([*command, length]))
        cost = interleave({"untraced": untraced, "paused": each(pause), "on": each(record)}, 7)
    added = cost["on"] - cost["untraced"]
    short, long = (statistics.median(values) for values in estimates.values())
    show(f"{what}: CPU time that a pause adds", cost["paused"] - cost["untraced"], "ns")
    show("  that recording adds", added, "ns")
    show("  the summary's estimate, against that", (long - short) / count / added, "x", at_most=1)


if __name__ == "__main__":
    if (PROGRAMS / "opencl_launches").exists():
        compare("An empty OpenCL kernel", [PROGRAMS / "opencl_launches"], 1_000_000)
    if (PROGRAMS / "marker_ranges").exists():
        compare("A range with a label", [PROGRAMS / "marker_ranges", "own"], 3_000_000)
