"""What a range costs in time, memory and disk."""

from __future__ import annotations

import statistics
import tempfile
from pathlib import Path

import harness

RANGES = harness.PROGRAMS / "marker_ranges"
ROUNDS = 7
MEGABYTE = 1e6


def measure(command: list[object]) -> tuple[float, float, float]:
    """Nanoseconds for a range and for its floor, and the peak of memory."""
    cost, floor, peak = map(float, harness.execute(command).stdout.split())
    return cost, floor, peak


def show_cost(what: str, command: list[object], at_most: float) -> None:
    runs = [measure(command) for _ in range(ROUNDS)]
    cost, floor = (statistics.median(run[i] for run in runs) for i in (0, 1))
    ratio = statistics.median(run[0] / run[1] for run in runs)
    harness.show(f"{what} ({cost:.1f} ns against {floor:.1f})", ratio, "x", at_most)


def answer(trace: Path, query: str) -> float:
    output = harness.execute([harness.KERNTRACE, "sql", trace, query, "--format", "csv"]).stdout
    return float(output.split()[1])


def added_megabytes(trace: Path, command: list[object]) -> float:
    return (measure(harness.traced(trace, command, "-q"))[2] - measure(command)[2]) / MEGABYTE


def show_flood(trace: Path) -> None:
    count = 50_000_000
    added = added_megabytes(trace, [RANGES, "own", count, 8])
    kept = answer(trace, "SELECT count(end_ns) FROM ranges")
    harness.show("50 million ranges from 8 threads: lost", count - kept, "", 0)
    harness.show("  memory added", added, "MB", 32)
    harness.show("  on disk, for each", harness.folder_bytes(trace) / count, "bytes", 2)


def main() -> None:
    if not RANGES.exists():
        raise SystemExit("marker_ranges was not built: NVIDIA's NVTX headers are missing")
    with tempfile.TemporaryDirectory() as folder:
        trace = Path(folder) / "ranges.kerntrace"

        def traced(kind: str) -> list[object]:
            return harness.traced(trace, [RANGES, kind, 3_000_000], "-q")

        show_cost("our range with a label", traced("own"), 1.15)
        show_cost("NVTX range with a plain string", traced("nvtx"), 1.75)
        if "itt" in harness.execute([RANGES]).stdout.split():
            show_cost("ITT task", traced("itt"), 1.25)
            show_cost("our range with no tracer, to ITT's", [RANGES, "idle", 100_000_000], 1.5)
        else:
            print("ITT is not measured: Intel's stub is missing (see scripts/needs/markers.conda)")
        show_flood(trace)
        for kind in "plain", "registered":
            added = added_megabytes(trace, [RANGES, kind, 10_000_000, 1])
            harness.show(f"ten million distinct {kind} names: memory added", added, "MB", 64)


if __name__ == "__main__":
    main()
