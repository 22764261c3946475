"""What counters and samples cost on a GPU, and how true they are. usage: gpu.py [PART...]"""

from __future__ import annotations

import json
import shutil
import sys
import tempfile
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from floor import first
from harness import BUILD, KERNTRACE, execute, interleave, result, show, traced

NCU = shutil.which("ncu") or first("/opt/nvidia/nsight-compute/*/ncu", "/usr/local/cuda/bin/ncu")
LIMITS = BUILD / "tests" / "bin" / "cuda_limits"
COPIED = 512 << 20
LAUNCHES = 200
COPIES = [LIMITS, LAUNCHES, "copy"]
ONE_PASS = "dram__bytes_read.sum,dram__bytes_write.sum,gpu__time_duration.sum"


def column(trace: Path, query: str) -> list[float]:
    rows = json.loads(execute([KERNTRACE, "sql", trace, query, "--format", "json"]).stdout)
    return [value for row in rows for value in row.values()]


def bytes_read(trace: Path, method: str) -> list[float]:
    query = f"""select value from counters c join kernels k using (process_id, dispatch_id)
                where c.name = 'dram__bytes_read.sum' and k.name = 'copy' and method = '{method}'
                order by dispatch_id"""
    values = column(trace, query)
    show(f"  launches of {LAUNCHES} with no {method} value", LAUNCHES - len(values), at_most=0)
    return values


def show_losses(trace: Path) -> None:
    for reason in column(trace, "select reason from losses"):
        print(f"  loss: {reason}")


def whole_run(command: Sequence[object]) -> float:
    began = time.monotonic()
    execute(command)
    return time.monotonic() - began


def main_loop(command: Sequence[object]) -> float:
    return result(execute(command).stdout)


def count(trace: Path) -> list[object]:
    return traced(trace, COPIES, "--counters", ONE_PASS)


def exact(folder: Path) -> None:
    print(f"One pass of exact counters on {LAUNCHES} copies of 512 MiB")
    trace = folder / "exact.kerntrace"
    commands = {"untraced": COPIES, "kerntrace": count(trace)}
    if NCU:
        controls = ["--clock-control", "none", "--cache-control", "none"]
        commands["Nsight Compute"] = [NCU, *controls, "--metrics", ONE_PASS, *COPIES]
    seconds = interleave({name: partial(whole_run, run) for name, run in commands.items()}, 3)
    for name, value in seconds.items():
        show(f"  {name}, the whole run", value, "s")
    if NCU:
        ratio = seconds["kerntrace"] / seconds["Nsight Compute"]
        show("  kerntrace / Nsight Compute", ratio, at_most=0.333)
    query = "select (max(submit_ns) - min(submit_ns)) / 1e6 from kernels where name = 'copy'"
    show("  kerntrace, for each launch", (column(trace, query)[0] or 0) / (LAUNCHES - 1), "ms")
    errors = [abs(value / COPIED - 1) for value in bytes_read(trace, "exact")]
    show("  largest error in bytes read", 100 * max(errors, default=1), "%", at_most=0.5)
    show_losses(trace)


def slowdown(folder: Path, command: Sequence[object], option: str, at_most: float | None) -> None:
    trace = folder / "sampled.kerntrace"
    commands = {
        "tracing": traced(folder / "traced.kerntrace", command, "-q"),
        option: traced(trace, command, "-q", option),
    }
    seconds = interleave({name: partial(main_loop, run) for name, run in commands.items()}, 3)
    for name, value in seconds.items():
        show(f"  {name}, the kernels' loop", value, "s")
    show(f"  {option} / tracing", seconds[option] / seconds["tracing"], at_most=at_most)
    show_losses(trace)


def sampled_bytes(trace: Path, truths: Sequence[float], *options: str) -> None:
    print(" ", "--sample-device", *options)
    execute(traced(trace, COPIES, "--sample-device", *options))
    (shortest,) = column(trace, "select min(duration_ns) from kernels where name = 'copy'")
    show("  shortest kernel", (shortest or 0) / 1000, "us")
    query = """select coalesce((max(time_ns) - min(time_ns)) / 1e3 / (count(*) - 1), 0) interval,
                      coalesce(sum(value), 0) total
               from device_samples where name = 'dram__bytes_read.sum'"""
    interval, total = column(trace, query)
    show("  mean interval", interval, "us")
    show("  all samples / the true bytes", total / (LAUNCHES * COPIED))
    pairs = zip(bytes_read(trace, "sampled"), truths, strict=False)
    errors = [abs(estimate / truth - 1) for estimate, truth in pairs]
    show("  largest error against the exact bytes", 100 * max(errors, default=1), "%", at_most=5)
    show_losses(trace)


def sampled(folder: Path) -> None:
    print("Device sampling of the same copies")
    counted = folder / "exact.kerntrace"
    execute(count(counted))
    truths = bytes_read(counted, "exact") or [COPIED] * LAUNCHES
    sampled_bytes(folder / "default.kerntrace", truths)
    sampled_bytes(folder / "bytes.kerntrace", truths, "--sample-counters", "dram_bytes")
    slowdown(folder, [LIMITS, 4000, "copy"], "--sample-device", 1.02)
    print("Device sampling of empty launches")
    slowdown(folder, [LIMITS, 100000, "bump"], "--sample-device", None)


def pcs(folder: Path) -> None:
    print("PC sampling of an arithmetic loop and the copies")
    slowdown(folder, [LIMITS, 1000, "arithmetic", "copy"], "--pc-samples", 1.05)
    query = "select coalesce(sum(samples), 0) from pc_samples where function = 'arithmetic'"
    show("  samples of the arithmetic loop", column(folder / "sampled.kerntrace", query)[0])


if __name__ == "__main__":
    for part in (exact, sampled, pcs):
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            with tempfile.TemporaryDirectory() as scratch:
                part(Path(scratch))
