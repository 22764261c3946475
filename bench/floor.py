"""The null collector, which is the floor for any CUDA tracer, and the loop that it is timed on."""

from __future__ import annotations

import glob
import itertools
import sysconfig

from harness import PROGRAMS


def first(*patterns: str) -> str | None:
    return next(itertools.chain.from_iterable(sorted(glob.glob(p)) for p in patterns), None)


LAUNCH_LOOP = PROGRAMS / "launch_loop"
CUPTI = first(
    sysconfig.get_path("purelib") + "/nvidia/cu1?/lib/libcupti.so.1?",
    "/usr/local/cuda/lib64/libcupti.so.1?",
    "/usr/local/cuda/extras/CUPTI/lib64/libcupti.so.1?",
)
FLOOR = {
    "CUDA_INJECTION64_PATH": str(PROGRAMS / "libnull_collector.so"),
    "FLOOR_CUPTI": CUPTI or "",
}
DISABLED_FLOOR = {**FLOOR, "FLOOR_DISABLES": "1"}
RESTARTED_FLOOR = {**DISABLED_FLOOR, "FLOOR_RESTARTS": "1"}
