"""Exact counters, device samples and PC samples, on kernels whose answers are known."""

import sys

import pytest
from support import PROGRAMS, ROOT, kerntrace
from support.doctor import diagnose

pytestmark = pytest.mark.gpu

LIMITS = PROGRAMS / "cuda_limits"
SOURCES = ROOT / "tests" / "programs" / "cuda"
COPIED = 512 << 20
VERDICTS = {"copy": "memory", "arithmetic": "compute", "chase": "latency"}
ON_GPU = "device in (select device from devices where runtime = 'cuda')"
BYTES_READ = """select value from counters c join kernels k using (process_id, dispatch_id)
                where c.name = 'dram_read_bytes' and k.name = 'copy' and method = '{}'
                order by dispatch_id"""
WARPS = """select count(*), sum(value = global_x / group_x * (global_y / group_y)
                 * (global_z / group_z) * ((group_x * group_y * group_z + 31) / 32))
           from counters c join kernels k using (process_id, dispatch_id) where c.name = 'warps'"""
FACTS = [
    "select kind, count, reason from losses",
    """select name, count(*), count(end_ns), sum(perturbed), min(duration_ns), max(duration_ns),
              min(start_ns), max(end_ns) from kernels group by 1 limit 12""",
    """select k.name kernel, c.name, method, count(*), min(value), max(value) from counters c
       join kernels k using (process_id, dispatch_id) group by 1, 2, 3 limit 120""",
    f"""select name, count(*), min(value), max(value), sum(value), min(time_ns), max(time_ns)
        from device_samples where {ON_GPU} group by 1""",
    f"""select function, file, line, stall, sum(samples) from pc_samples where {ON_GPU}
        group by 1, 2, 3, 4 order by 5 desc limit 12""",
    "select kind, count(*), sum(duration_ns), max(duration_ns) from overheads group by 1",
]


@pytest.fixture
def measure(record):
    """Prints all that is known of the run, which pytest shows if the test fails."""

    def measure_with(options, *command):
        trace = record(*command, options=["-q", *options.split()], status=None, timeout=180)
        print(options, trace.done.returncode, trace.done.stdout, trace.done.stderr[-3000:])
        for query in FACTS:
            print(kerntrace("sql", trace, query, "--format", "csv", status=None).stdout)
        assert trace.done.returncode == 0
        return trace

    return measure_with


def losses(trace):
    """But for those of the host's CPU, which is measured too."""
    reasons = trace.column("select reason from losses")
    return [reason for reason in reasons if "CPU" not in reason and "perf_event" not in reason]


def verdicts(trace):
    return {row["name"]: row["limit"] for row in trace.view("kernel") if row["name"] in VERDICTS}


def hot_line(path):
    lines = path.read_text().splitlines()
    return next(number for number, text in enumerate(lines, 1) if "the hot line" in text)


def test_doctor_finds_the_permission(tmp_path):
    found = diagnose(cwd=tmp_path, status=None)
    assert found["cuda-pmu"][0] == "works", found


def test_one_pass_gives_the_true_bytes(measure):
    trace = measure("--counters dram_read_bytes --counter-kernel copy", LIMITS, 20, "copy", "chase")
    assert trace.column(BYTES_READ.format("exact")) == pytest.approx([COPIED] * 20, rel=0.005)
    kernels = "select name, count(end_ns), sum(perturbed) from kernels group by 1 order by 1"
    assert trace.rows(kernels) == [("chase", 20, 0), ("copy", 20, 20), ("link_words", 1, 0)]
    assert losses(trace) == []


@pytest.mark.parametrize(
    ("scenes", "counted"),
    [
        ("thousand", 1000),
        ("basic driver thousand graph thousand", 2006),
        ("thousand reset thousand fork _exit", 2000),
        ("thousand exec", 2000),
        ("two_contexts", 13),
    ],
)
def test_launches_that_share_a_pass_get_their_own_counters(measure, scenes, counted):
    trace = measure("--counters warps", PROGRAMS / "cuda_scenes", *scenes.split())
    assert trace.rows(WARPS) == [(counted, counted)]
    assert all("graph" in reason or "capture" in reason for reason in losses(trace))


def test_launches_behind_a_stream_that_waits_for_the_host_are_passed_over(measure):
    trace = measure("--counters warps", PROGRAMS / "cuda_scenes", "host_gate", "value_gate")
    assert trace.rows(WARPS) == [(12, 12)]
    assert trace.value("select count(end_ns) from kernels") == 16
    assert ["waited for the host" in reason for reason in losses(trace)] == [True]


def test_many_replays_leave_the_other_kernels_whole(measure):
    """More than the buffers that are set aside after them."""
    options = "--counters roofline --launches 70"
    trace = measure(options, PROGRAMS / "cuda_scenes", "thousand", "wait")
    assert trace.rows("select count(end_ns), sum(perturbed) from kernels") == [(1000, 70)]
    assert losses(trace) == []


TRAINING = """
import torch
with torch.device("cuda"):
    layer = torch.nn.TransformerEncoderLayer(512, 8, batch_first=True)
    model, inputs = torch.nn.TransformerEncoder(layer, 2).bfloat16(), torch.randn(4, 128, 512)
optimizer = torch.optim.AdamW(model.parameters())
for _ in range(3):
    model(inputs.bfloat16()).square().mean().backward()
    optimizer.step()
"""


def test_every_kernel_of_a_training_step_gets_its_own_counters(measure):
    trace = measure("--counters warps", sys.executable, "-c", TRAINING)
    kernels = trace.value("select count(*) from kernels")
    assert kernels > 300 and trace.rows(WARPS) == [(kernels, kernels)] and losses(trace) == []


def test_exact_counters_give_the_verdicts(measure):
    trace = measure("--counters roofline", LIMITS, 2, *VERDICTS)
    assert verdicts(trace) == VERDICTS
    assert trace.value("select count(end_ns) from kernels") == 7 and losses(trace) == []
    assert trace.value("select count(*) from copies") == 2
    seconds = trace.value("select max(duration_ns) / 1e9 from kernels where name = 'copy'")
    assert 0.1e12 < 2 * COPIED / seconds < 10e12, "that is no GPU's bandwidth"
    assert "slow_host" not in trace.summary()


def test_replay_captures_and_graphs_leave_the_results_alone(measure):
    trace = measure("--counters roofline --counter-kernel bump", LIMITS, 3, "bump", "graph", "bump")
    assert "9 bumps" in trace.done.stdout
    counted = "select count(distinct dispatch_id) from counters where method = 'exact'"
    assert trace.value(counted) == 6 and trace.value("select count(*) from copies") == 2
    assert sorted("capture" in reason for reason in losses(trace)) == [False, True]


def test_samples_give_the_verdicts_and_the_bytes(measure):
    trace = measure("--sample-device", LIMITS, 20, *VERDICTS)
    assert trace.column(BYTES_READ.format("sampled")) == pytest.approx([COPIED] * 20, rel=0.05)
    assert verdicts(trace) == VERDICTS
    assert trace.value("select sum(perturbed) from kernels") == 0


def test_sampling_keeps_up_and_has_nvml_s_readings(measure):
    trace = measure("--sample-device", LIMITS, 8000, "copy")
    peaks = dict(
        trace.rows(f"select name, max(value) from device_samples where {ON_GPU} group by 1")
    )
    assert 30 < peaks["power_watts"] < 2000 and 10 < peaks["temperature_celsius"] < 110
    assert 200 < peaks["sm_clock_mhz"] < 4000 and 200 < peaks["memory_clock_mhz"] < 20000
    assert peaks["memory_used_bytes"] > 2 * COPIED and "throttle_reasons" in peaks
    total = trace.value("select sum(value) from device_samples where name = 'dram_read_bytes'")
    assert total == pytest.approx(8000 * COPIED, rel=0.02) and losses(trace) == []


def check_hot_line(trace, source):
    first = next(row for row in trace.view("line") if row["function"] == "hot")
    assert first["file"].endswith(source.name) and first["line"] == hot_line(source)
    total = trace.value(f"select sum(samples) from pc_samples where {ON_GPU}")
    assert first["samples"] > 0.7 * total > 1000 and first["top_stall"]
    assert losses(trace) == []


def test_the_hot_line_in_cuda_c(measure):
    check_hot_line(measure("--pc-samples", LIMITS, 20, "hot"), SOURCES / "limits.cu")


def test_the_hot_line_in_triton(measure):
    pytest.importorskip("triton")
    source = SOURCES / "triton_hot.py"
    check_hot_line(measure("--pc-samples", sys.executable, source), source)


WINDOWS = """
import torch
x = torch.ones(1 << 27, device="cuda")
for _ in range(3):
    for _ in range(20):
        x.cos_()
    torch.cuda.synchronize()
    with torch.cuda.nvtx.range("step"):
        for _ in range(20):
            x.sin_()
        torch.cuda.synchronize()
"""


@pytest.mark.parametrize("mode", ["--counters dram_read_bytes", "--sample-device", "--pc-samples"])
def test_only_the_windows_of_a_pytorch_program_are_measured(measure, mode):
    trace = measure(mode + " --range step", sys.executable, "-c", WINDOWS)
    if mode == "--pc-samples":
        functions = trace.column(f"select distinct function from pc_samples where {ON_GPU}")
        assert functions and all("sin" in name for name in functions)
    else:
        values = trace.column("select value from counters where name = 'dram_read_bytes'")
        assert values == pytest.approx([COPIED] * 60, rel=0.05)
    assert losses(trace) == []
