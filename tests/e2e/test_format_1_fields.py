"""Every build reads the committed traces of format 1 in which each word, flag and field has a
made-up value of its own. Never write them anew. Each one's `forged.txt` has what the forge
was given; it does not make listings, absentees, a past or a failed write, which were added.

Queries name their columns, so that a release may add others. Process 1's ticks are not its
nanoseconds, and its devices 1, 2 and 3 are the trace's 1, 0 and 2. The code objects are only
stand-ins, so all that is known of a sample comes from a listing.
"""

import pytest
from support import ROOT, Trace, kerntrace
from support.forge import EPOCH

FOLDER = ROOT / "tests" / "data" / "format-1-kinds"
TRACE, TOTALS = Trace(FOLDER / "fields"), Trace(FOLDER / "totals")
TIMED = f"start_ns - {EPOCH}, duration_ns"
AT = f"time_ns - {EPOCH}"
CAUSE = f"submit_ns - {EPOCH}, tid, correlation_id, range_id"
MM = ("aten::mm", "aten::mm, seq = 7, op_id = 41")

# fmt: off
CALLS = [
    ("cuda", "copy"), ("opencl", "allocate"), ("nccl", "build"), ("rccl", "wait"), ("mpi", "other"),
    ("hip", "launch"), ("hsa", "copy"),
]
DIRECTIONS = ["host_to_device", "device_to_host", "device_to_device", "host_to_host", "fill"]
ALLOCATIONS = [("free", "device"), ("allocate", "pinned"), ("allocate", "managed")]
OVERHEADS = [
    "other", "jit", "module_load", "function_load", "command_buffer_full", "cupti", "tracer_stall",
    "tracer_start",
]
PAGING = [
    ("migrate", "device_fault", "atomic", "fill"),
    ("fault", "host_fault", "prefetch", "host_to_device"),
    ("queue_suspend", "eviction", "read", "device_to_host"),
    ("unmap", "speculation", "write", "device_to_device"),
    ("migrate", "access_counters", None, "device_to_host"),
    ("fault", "prefetch", "write", None),
]
SOURCES = ["kerntrace", "nvtx", "itt", "roctx", "mstx", "torch"]

FORGED = {
    # They exited, called exec, failed to, were copied to a snapshot, and met a full disk.
    "processes": (f"{TIMED}, host, pid, parent_pid, rank, ranks, command, filter, complete", [
        (1000, 899_000, "host", 100, 90, 1, 2, "solve 'a b'", "--kernel gemm*", 1),
        (1001, 399_000, "host", 101, 100, 0, 2, "child", None, 1),
        (1002, None, "host", 102, 100, None, None, "child", None, 0),
        (1003, 399_000, "host", 103, 100, None, None, "child", None, 1),
        (1004, 399_000, "host", 104, 100, None, None, "child", None, 0),
    ]),
    "threads": ("tid, process_id, name, is_main", [(100, 1, "main", 1), (110, 1, "loader", 0)]),
    "devices": ("""device, host, local_index, name, runtime, uuid, architecture, memory_bytes,
                   memory_bytes_per_s, compute_units, clock_khz, warp_size, max_group_size,
                   max_shared_bytes, threads_per_unit, groups_per_unit, registers_per_unit,
                   shared_bytes_per_unit""", [
        (0, "host", 5, "First", "cuda", "GPU-a", "sm_90", 2**36, 2**41, 132, 1_980_000, 32, 1024,
         49_152, 2048, 24, 65_536, 233_472),
        (1, "host", 4, "Second", "opencl", "GPU-b", *[None] * 12),
        (2, "host", 6, "Third", "hip", "GPU-c", *[None] * 12),
    ]),
    "windows": (f"{TIMED}, process_id, reason", [
        (1000, 699_000, 1, "start"), (1001, 399_000, 2, "start"), (1002, None, 3, "start"),
        (1003, 399_000, 4, "start"), (1004, 399_000, 5, "start"), (800_000, 100_000, 1, "resume"),
    ]),
    "losses": ("process_id, kind, count", [
        (None, "streams", None), (None, "streams", None), (1, "kernels", 11), (1, "skipped", None),
        (3, "process", None), (5, "records", 23),
    ]),
    "api_calls": (f"{TIMED}, tid, runtime, kind, name, correlation_id, range_id, result", [
        *[(20_000 + 100 * n, 10 + n, 100, *words, f"call {n}", 30 + n, 1, n - 3)
          for n, words in enumerate(CALLS)],
        (21_000, 500, 110, "cuda", "wait", "late", 40, 1, None),
        (23_000, None, 110, "cuda", "wait", "stuck", 42, 1, None),
    ]),
    "kernels": (f"""{TIMED}, {CAUSE}, device, queue, name, symbol, kind, dispatch_id, perturbed,
                    global_x, global_y, global_z, group_x, group_y, group_z, shared_bytes,
                    private_bytes, registers, graph_id""", [
        (30_100, 600, 30_000, 100, 43, 1, 0, 7, "gemm(float*)", "_Z4gemmPf", "compute", 44, 1,
         2**33, 48, 20, 64, 6, 5, 512, 16, 40, 9),
        (31_100, 800, 31_000, 110, 45, 1, 0, 8, "reduce", "reduce", "communication", 46, 0,
         *[None] * 10),
    ]),
    "copies": (f"""{TIMED}, {CAUSE}, device, queue, name, direction, bytes, from_device, to_device,
                   pageable, graph_id""", [
        (40_100 + 1000 * n, 200 + n, 40_000 + 1000 * n, 100, 50 + n, 1, 2, 11, f"copy {n}", word,
         2**32 + n, 1, 0, n % 2, 12)
        for n, word in enumerate(DIRECTIONS)
    ]),
    "allocations": (f"{TIMED}, tid, correlation_id, device, operation, memory, address, bytes", [
        (50_000 + 100 * n, 20 + n, 100, 60 + n, 2, *words, 0x7F0000000000 + n, 4096 + n)
        for n, words in enumerate(ALLOCATIONS)
    ]),
    "overheads": (f"{TIMED}, tid, correlation_id, kind", [
        (60_000 + 1000 * n, 500 + n, 110, 70 + n, word) for n, word in enumerate(OVERHEADS)
    ]),
    "page_migrations": (f"""{TIMED}, {CAUSE}, operation, trigger, access, direction, address, bytes,
                            faults, device, from_device, to_device""", [
        (70_010 + 100 * n, 30 + n, 70_000 + 100 * n, 100, 80 + n, 1, *words, 0x7E0000000000 + n,
         8192 + n, 17 + n, 2, 0, 1)
        for n, words in enumerate(PAGING)
    ]),
    "scratch": (f"""{TIMED}, tid, correlation_id, device, operation, bytes, reserved_bytes,
                    private_bytes, inferred""", [
        (80_000, 50, 100, 88, 2, "allocate", 3000, 5000, 96, 1),
        (81_000, 60, 110, 89, 0, "free", 1000, 4000, 80, 0),
    ]),
    "collectives": (f"""{TIMED}, {CAUSE}, library, name, communicator, sequence, rank, ranks, peer,
                        root, algorithm, count, datatype, bytes, blocking, synchronizes, device,
                        queue""", [
        (90_100, 700, 90_000, 100, 90, 1, "nccl", "Broadcast", 1, 13, 3, 6, None, 4, "ring", 256,
         "float32", 1024, 0, 0, 2, 15),
        (91_010, 390, 91_000, 110, 91, 1, "mpi", "Allreduce", 2, 16, 5, 8, None, None, None, 3,
         "double", 24, 1, 1, None, None),
        (91_110, 340, 91_100, 101, 93, None, "mpi", "Allreduce", 2, 16, 2, 8, None, None, None, 3,
         "double", 24, 1, 1, None, None),
        (92_020, 280, 92_000, 100, 92, 1, "mpi", "Send", 2, None, 5, 8, 7, None, None, 9, "int", 36,
         1, 0, None, None),
    ]),
    "ranges": (f"""{TIMED}, range_id, parent_id, inferred, tid, source, domain, name, raw_name,
                   category, color, device, queue""", [
        (10_000, 590_000, 1, None, 0, 100, "kerntrace", "solver", "outer", "outer", "phase",
         0xFF112233, None, None),
        (11_000, 1000, 2, 1, 1, 110, "nvtx", "default", *MM, *[None] * 4),
        (13_000, 2000, 3, 1, 0, 100, "itt", "io", "read", "read", *[None] * 4),
        (14_000, 2500, 4, 3, 0, 100, "itt", "io", "write", "write", "disk", 0xFF445566, None, None),
        (17_000, 400, 5, 1, 0, 100, "mstx", "queue", "timed", "timed", *[None] * 4),
        (17_100, 800, 6, 5, 0, 100, "mstx", "queue", "timed", "timed", None, None, 2, 21),
        (18_100, 0, 7, 1, 0, 100, "mstx", "default", "instant", "instant", None, None, 1, 22),
        (750_000, 60_000, 8, None, 0, 100, "roctx", "default", "paused", "paused", *[None] * 4),
        (820_000, None, 9, None, 0, 100, "torch", "default", "open", "open", *[None] * 4),
    ]),
    "marks": (f"{AT}, tid, range_id, source, domain, name, category, color", [
        (18_000 + n, 100, 1, word, "notes", f"mark {n}", "kind", 0xFF000000 + n)
        for n, word in enumerate(SOURCES)
    ]),
    "annotations": (f"{AT}, tid, range_id, source, domain, name, value", [
        (19_000, 100, 1, "nvtx", "notes", "signed", -3),
        (19_001, 100, 1, "itt", "default", "unsigned", 2.0**63),
        (19_002, 100, 1, "roctx", "default", "double", 0.25),
        (19_003, 110, 1, "kerntrace", "default", "text", "café"),
    ]),
    "counters": ("dispatch_id, name, value, device, range_id, tid, method, asked, additive", [
        (None, "seconds", 1.5, None, 2, 110, "exact", 1, 1),
        (44, "hit_rate", 0.75, 0, 1, 100, "exact", 1, 0),
        (44, "hits", 30, 0, 1, 100, "exact", 1, 1),
        (44, "tries", 40, 0, 1, 100, "exact", 0, 1),
        (46, "hit_rate", 0.125, 0, 1, 110, "exact", 1, 0),
        (46, "hits", 20, 0, 1, 110, "exact", 1, 1),
        (46, "tries", 160, 0, 1, 110, "exact", 0, 1),
    ]),
    "device_samples": (f"{AT}, duration_ns, device, name, value, asked, additive", [
        (100_000, 1000, 2, "bytes", 6000, 0, 1),
        (102_000, 0, 1, "power_watts", 312.5, 1, 0),
        (103_000, 2000, None, "cpu_percent", 75, 1, 0),
    ]),
    # libbig.so was too large to keep, and the copy of libgone.so went once it had its listing.
    "pc_samples": (f"""{TIMED}, device, tid, range_id, samples, stall, object, function, address,
                       instruction, file, line""", [
        (30_050, 900, 0, None, 1, 306, "long_scoreboard", None, "gemm(float*)", 0x10,
         "FADD R0, R0, R0", "/src/gemm.cu", 3),
        (110_000, 0, None, 110, 1, 50, None, "solve", "solve(int)", 0x1A3, "xorl %eax, %eax",
         "/src/solve.c", 17),
        (110_001, 0, None, 110, 1, 40, None, "solve", "bare", 0x2B0, "nop", None, None),
        (110_002, 0, None, 110, 1, 30, None, "libbig.so", "workgroup", 0x3C0, "incl (%rdi)",
         "blur.cl", 2),
        (110_003, 0, None, 110, 1, 20, None, "libgone.so", "helper", 0x4D0, "hlt", None, None),
        (110_004, 0, None, 110, 1, 10, None, None, None, 0x7D0000000000, None, None, None),
    ]),
}
# fmt: on


def columns(rows, names):
    return [tuple(row[name] for name in names.split()) for row in rows]


def said(*options):
    done = kerntrace("report", TRACE, *options)
    return " ".join((done.stdout + done.stderr).split())


@pytest.mark.parametrize("table", FORGED)
def test_table(table):
    names, rows = FORGED[table]
    assert TRACE.rows(f"select {names} from {table} order by 1, 2") == rows


@pytest.mark.parametrize(
    "kind, ending",
    [
        ("kernels", "a made-up reason"),
        ("records", "No space left on device"),  # from the status in a header
        ("streams", "the first reason"),  # from .absent
        ("streams", "Too many open files"),  # from the name of .unheard
    ],
)
def test_reasons_for_losses(kind, ending):
    assert TRACE.column(f"select kind from losses where reason like '%{ending}'") == [kind]


def test_a_listed_function_and_its_source():
    rows = TRACE.view("line", "--kernel", "solve", "--asm")
    assert columns(rows, "address instruction line source samples") == [
        (0x1A0, "addl %edi, %r8d", 17, "total += n;", 0),
        (0x1A3, "xorl %eax, %eax", 17, "total += n;", 50),
        (0x1A5, "retq", 18, "return;", 0),
    ]


def test_what_else_the_listings_say():
    rows = TRACE.view("line", "--kernel", "gemm", "--kernel", "blur")
    assert columns(rows, "function source") == [
        ("gemm(float*)", "a[0] *= 2;"),
        ("workgroup", "{ a[0] = 1; }"),
    ]
    text = said("--by", "line")
    assert "In GPU code: a tool was lacking" in text and "In libgone.so: another problem" in text
    assert "in solve, have no line: build it with -g" in text
    assert "blur.cl may have changed" in text and "solve.c may have changed" not in text


def test_a_metric_is_worked_out_again_from_its_expression():
    assert ("outer", (30 + 20) / (40 + 160)) in columns(TRACE.view("range"), "name hit_rate")


def test_repetitions_and_costs():
    text = said()
    assert "1 of 9 repetitions of range 'outer'" in text and "Estimated for the 4 " in text
    assert "77.0 us of CPU" in text
    assert "records 82.0 us" in text  # 41 readings of the clock, of 2 us each


def test_totals_of_dropped_records():
    times = "name calls total_ns min_ns max_ns"
    assert columns(TOTALS.view("api"), times) == [
        ("launch", 3, 600, 100, 300),
        ("(others)", 2, 90, 40, 50),
    ]
    assert columns(TOTALS.view("kernel"), f"{times} unfinished perturbed") == [
        ("gemm(float*)", 9, 4000, 700, 1300, 2, 3)
    ]
    assert columns(TOTALS.view("copy"), f"{times} bytes gb_per_s") == [
        ("device_to_host", 5, 2500, 400, 650, 9000, 8000 / 2000)
    ]
    assert columns(TOTALS.view("range"), f"domain {times}") == [
        ("solver", "step", 6, 60_000, 8000, 12_000)
    ]
