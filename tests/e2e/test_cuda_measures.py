"""Counters and samples without a GPU: the mock CUPTI's made-up H100 (tests/programs/cuda/
mock_gpu.h), which aborts the program when it is called wrongly."""

import random
import shutil

import pytest
from support import PROGRAMS, Trace, execute, kerntrace, sdk_examples
from support.doctor import diagnose
from support.made_up_capture import DRIVER, IDS, RUNTIME, Capture

MOCKS = PROGRAMS / "mock_gpu"
COUNT = ["--counters", "dram_read_bytes"]
SAMPLE = ["--sample-counters", "dram_read_bytes"]
PCS = ["--pc-samples"]
MODES = pytest.mark.parametrize("mode", [COUNT, SAMPLE, PCS], ids=["exact", "sampled", "pcs"])
EXACT = """select k.name, value from counters c join kernels k using (dispatch_id)
           where c.name = 'dram_read_bytes' and method = 'exact' order by dispatch_id"""
SAMPLED_BYTES = "select sum(value) from device_samples where name = 'dram_read_bytes'"
ON_GPU = "device in (select device from devices where runtime = 'cuda')"
SAMPLED_PCS = f"select function, sum(samples) from pc_samples where {ON_GPU} group by 1 order by 1"

pytestmark = pytest.mark.skipif(not MOCKS.exists(), reason="built without CUPTI 13")


@pytest.fixture
def mocked(tmp_path):
    """The environment. The capture only gives the functions' names and a record's size."""
    capture = Capture(130001)
    capture.kernel("any", (1, 1, 1), (1, 1, 1))
    for name, number in {**IDS, "cuGraphLaunch": 514, "cudaLaunchHostFunc_v10000": 284}.items():
        domain = RUNTIME if name.startswith("cuda") else DRIVER
        capture.lines.append(f"call 0 0 {domain} {number} {name} 0 0 0")
    (tmp_path / "names").write_text("\n".join(capture.lines) + "\n")
    library = MOCKS / "libcuda.so.1"
    return dict(MOCK_CAPTURE=tmp_path / "names", KERNTRACE_CUPTI=library, LD_LIBRARY_PATH=MOCKS)


@pytest.fixture
def play(record, mocked, tmp_path):
    (tmp_path / "module").write_bytes(b"any bytes will do")

    def play_steps(options, steps, **env):
        words = [f"load={tmp_path / 'module'}", *steps.split()]
        return record(PROGRAMS / "cuda_measured", *words, options=options, env={**mocked, **env})

    return play_steps


def losses(trace):
    """But for those of this host's CPU, which is sampled too."""
    rows = trace.rows("select kind, count, reason from losses order by reason")
    return [row for row in rows if "CPU" not in row[2] and "perf_event" not in row[2]]


def measured(trace, mode):
    """The work seen, for kernels that read as many bytes as they last microseconds."""
    if mode is PCS:
        return sum(samples for _, samples in trace.rows(SAMPLED_PCS)) / 4
    if mode is COUNT:
        return sum(value for _, value in trace.rows(EXACT))
    return pytest.approx(trace.value(SAMPLED_BYTES) or 0, abs=0.1)


def test_each_dispatch_gets_its_counters_and_one_pass_needs_no_replay(play):
    trace = play(COUNT, "a,100,4096 bad,0 b,200,512 a,100,7 wait")
    assert trace.rows(EXACT) == [("a", 4096), ("b", 512), ("a", 7)]
    assert trace.column("select perturbed from kernels") == [1, 1, 1]
    assert trace.done.stdout == "done\n" and losses(trace) == []


def test_several_passes_replay_only_the_chosen_kernels(play):
    options = ["--counters", "roofline,dram_read_bytes", "--counter-kernel", "a", "--launches", "1"]
    trace = play(options, "b,100,1 a,100,2 a,100,3 wait")
    assert trace.done.stdout == "replayed a\ndone\n" and losses(trace) == []
    assert trace.rows(EXACT) == [("a", 2)]
    kernels = trace.rows("select name, perturbed from kernels order by dispatch_id")
    assert kernels == [("b", 0), ("a", 1), ("a", 0)]


@pytest.mark.parametrize(
    ("options", "ranks", "is_counted"),
    [
        ("roofline,dram_read_bytes", 2, False),
        ("roofline,dram_read_bytes", 1, True),
        ("roofline,dram_read_bytes --counter-kernel a", 2, True),
        ("dram_read_bytes", 2, True),
    ],
)
def test_one_of_several_ranks_replays_only_named_kernels(play, options, ranks, is_counted):
    trace = play(["--counters", *options.split()], "a,50,7 wait", PMI_RANK=0, PMI_SIZE=ranks)
    assert trace.rows(EXACT) == [("a", 7)] * is_counted
    assert ("replayed" in trace.done.stdout) == (is_counted and "roofline" in options)
    assert any("--counter-kernel" in reason for *_, reason in losses(trace)) != is_counted


def test_a_kernel_that_only_the_runtime_names_is_counted(play):
    trace = play([*COUNT, "--counter-kernel", "b"], "a,50,1 b,50,2 wait", MOCK_FAULT="nameless")
    assert trace.rows(EXACT) == [("b", 2)] and losses(trace) == []


def test_what_a_gpu_lacks_of_a_set_is_named(play):
    options = ["--sample-counters", "roofline"]
    assert losses(play(options, "a,50 wait")) == []
    ((_, _, reason),) = losses(play(options, "a,50 wait", MOCK_FAULT="no_triage"))
    assert reason.endswith("cannot give a set's compute_percent")


def test_what_is_unknown_has_no_value_and_what_the_chip_lacks_is_named(play):
    names = "dram_read_bytes,sm__ctas_launched.sum,dram__bytes_op_read.sum"
    trace = play(["--counters", names], "a,100,5 wait")
    found = dict(trace.rows("select name, value from counters"))
    assert found == {"dram__bytes_read.sum": 5, "dram_read_bytes": 5}
    assert "cannot give dram__bytes_op_read.sum" in trace.done.stderr


def test_collectives_captures_and_graphs_are_not_counted(play):
    steps = "ncclDevKernel_AllReduce,50 cross_device_reduce,50 capture a,50 a,50 captured graph,50"
    trace = play(["--counters", "roofline,dram_read_bytes"], steps + " a,50,9 wait")
    assert trace.rows(EXACT) == [("a", 9)] and trace.done.stdout == "replayed a\ndone\n"
    found = losses(trace)
    assert [count for _, count, _ in found] == [1, 2, 2], found
    for (*_, reason), word in zip(found, ["graph", "another rank", "capture"], strict=True):
        assert word in reason


def test_threads_and_contexts_take_turns(play):
    trace = play(COUNT, "context threads wait destroy")
    assert sorted(trace.rows(EXACT)) == sorted([("one", 1), ("two", 2), ("three", 3)] * 25)
    assert [row[:2] for row in losses(trace)] == [("counters", 25)]


def test_a_launch_that_cupti_fails_is_named_and_the_next_is_counted(play):
    steps = "a,50,1 stopped a,50,2 wait"
    trace = play(COUNT, steps, MOCK_FAIL="cuptiRangeProfilerDecodeData 999 1")
    assert trace.rows(EXACT) == [("a", 2)]
    ((_, count, reason),) = losses(trace)
    assert count == 1 and "dispatch 1" in reason and "cuptiRangeProfilerDecodeData" in reason


def test_every_launch_of_a_batch_that_fails_is_lost_or_counted(play):
    trace = play(COUNT, "a,50,1 " * 300, MOCK_FAIL="cuptiRangeProfilerDecodeData 999 1")
    ((_, count, _),) = losses(trace)
    assert count <= 128 and measured(trace, COUNT) == 300 - count


def test_a_batch_ends_before_any_work_that_is_not_counted(play):
    steps = "a,50,1 a,50,2 b,50,9 a,50,3 capture captured a,50,4 ncclKernel,50 a,50,5 graph,50 wait"
    trace = play([*COUNT, "--counter-kernel", "a"], steps + " a,1,6" * 300)
    assert [value for _, value in trace.rows(EXACT)] == [1, 2, 3, 4, 5] + [6] * 300
    assert ["graph" in reason for *_, reason in losses(trace)] == [True]


def test_a_batch_ends_before_a_stream_waits_for_later_work(play):
    trace = play([*COUNT, "--counter-kernel", "a"], "a,50,1 block b,50 unblock wait")
    assert trace.rows(EXACT) == [("a", 1)] and losses(trace) == []


def test_launches_behind_a_stream_that_waits_for_the_host_are_passed_over(play):
    steps = "a,50,1 block" + " b,50,2" * 40 + " unblock c,50,3 block unblock destroy context d,50,4"
    trace = play(COUNT, steps)
    assert trace.rows(EXACT) == [("a", 1), ("c", 3), ("d", 4)]
    ((_, count, reason),) = losses(trace)
    assert count == 40 and "waited for the host" in reason


def test_a_late_session_knows_the_gpu_of_a_context_that_is_not_the_primary(mocked):
    done = execute(PROGRAMS / "cuda_measured", "session=exact", "a,5,7", "finish", env=mocked)
    assert (done.stdout, done.stderr) == ("dram_read_bytes=7\ndone\n", "")


def test_a_batch_outlives_the_first_context(play):
    trace = play(COUNT, "a,50,1 context b,50,2 b,50,3 use=0 destroy")
    assert trace.rows(EXACT) == [("a", 1), ("b", 2), ("b", 3)] and losses(trace) == []


def test_a_session_that_ends_beside_a_long_counted_kernel_is_told_what_it_lacks(play):
    said = play([], "session=exact a,50,1 a,50,2 beside finish wait").done.stdout
    assert "dram_read_bytes=2" in said or "had not finished" in said


def test_a_replay_that_cupti_fails_holds_nothing_back(play):
    options = ["--counters", "roofline", "--counter-kernel", "r", "--keep", "100ms"]
    steps = "r,300 later,50 wait" + " sleep=100 last,50 wait" * 20
    trace = play(options, steps, MOCK_FAIL="cuptiRangeProfilerDecodeData 999 1")
    assert "later" not in trace.column("select name from kernels") and losses(trace)


@pytest.mark.parametrize("before", ["", "a,5,1 context"], ids=["one context", "two"])
def test_a_replayed_kernel_has_its_counted_duration_inside_its_call(play, before):
    options = ["--counters", "roofline,dram_read_bytes", "--counter-kernel", "r"]
    trace = play(options, f"{before} r,300,7 later,50 r,200,8 wait")
    query = """select k.name, k.duration_ns, perturbed, k.start_ns >= a.start_ns
                      and (k.end_ns <= a.end_ns or not perturbed)
               from kernels k join api_calls a using (correlation_id) where k.name != 'a'
               order by dispatch_id"""
    assert trace.rows(query) == [("r", 300000, 1, 1), ("later", 50000, 0, 1), ("r", 200000, 1, 1)]
    assert losses(trace) == [] and "nfinished" not in trace.summary()


def test_a_replay_holds_no_later_kernel_back(play):
    options = ["--counters", "roofline", "--counter-kernel", "r", "--keep", "100ms"]
    trace = play(options, "r,300 later,50 wait" + " sleep=100 last,50 wait" * 20)
    assert "later" not in trace.column("select name from kernels")
    timed = {row["name"]: (row["calls"], row["unfinished"]) for row in trace.view("kernel")}
    assert timed == {"r": (1, 0), "later": (1, 0), "last": (20, 0)}


def test_counting_that_yields_nothing_is_given_up(play):
    trace = play(COUNT, "a,50,1 stopped " + "a,50,1 " * 5 + "wait", MOCK_FAULT="no_range")
    assert trace.rows(EXACT) == [] and "gave 0 ranges" in trace.done.stderr
    assert trace.value("select sum(perturbed) from kernels") == 3


@pytest.mark.parametrize("skew", [0, -3_000_000])
def test_samples_lie_on_the_clock_of_their_kernels(play, skew):
    trace = play(["--sample-device"], "a,4000,4e9 b,4000,0 c,4000,1e9 wait", MOCK_SKEW=skew)
    assert losses(trace) == [] and trace.value(SAMPLED_BYTES) == pytest.approx(5e9)
    assert trace.column("select perturbed from kernels") == [0, 0, 0]
    inside = """select sum(value) from kernels k join device_samples s on s.name = 'dram_read_bytes'
                and time_ns between k.start_ns and k.end_ns group by k.name order by k.name"""
    assert trace.column(inside) == pytest.approx([4e9, 0, 1e9], abs=8e7)
    sampled = trace.rows(EXACT.replace("exact", "sampled"))
    assert dict(sampled) == pytest.approx(dict(a=4e9, b=0, c=1e9), rel=0.005)


def test_more_samples_than_an_image_or_the_queue_holds_all_arrive(play):
    trace = play([*SAMPLE, "--sample-interval", "2us"], "a,200000,2e9 wait")
    assert losses(trace) == [] and trace.value(SAMPLED_BYTES) == pytest.approx(2e9)


def intervals_us(trace):
    """For a kernel that reads a byte in each microsecond."""
    query = """select round(value) from device_samples where name = 'dram_read_bytes' and value
               group by 1 having count(*) > 10"""
    return set(trace.column(query))


@pytest.mark.parametrize(("size", "interval_us"), [(4733, 50), (34905, 90)])
def test_the_default_interval_follows_the_size_of_a_sample(play, size, interval_us):
    trace = play(SAMPLE, "a,300000,300000 wait", MOCK_SAMPLE_SIZE=size)
    assert intervals_us(trace) == {interval_us} and measured(trace, SAMPLE) == 300000


def test_a_host_that_cannot_keep_up_says_so_and_samples_less_often(play):
    trace = play(SAMPLE, "a,6000000,6000000 wait", MOCK_FAULT="slow", MOCK_SAMPLE_SIZE=34905)
    reasons = " ".join(reason for *_, reason in losses(trace))
    assert "left out" in reasons and "every 90 us, so the interval is now doubled" in reasons
    assert intervals_us(trace) & {180, 360}


def test_a_long_interval_misses_neither_end(play):
    trace = play([*SAMPLE, "--sample-interval", "10s"], "a,900,900 wait sleep=5 a,100,100 wait")
    query = "select value from device_samples where name = 'dram_read_bytes'"
    assert trace.column(query) == pytest.approx([1000])


def test_an_a100_is_sampled_by_cycles(play):
    assert measured(play(SAMPLE, "a,900,900 wait", MOCK_CHIP="GA100"), SAMPLE) == 900


def test_readings(play):
    names = "select distinct name, value from device_samples where name not like 'dram%'"
    assert dict(play(SAMPLE, "a,50 wait").rows(names)) == dict(
        power_watts=312.5,
        sm_clock_mhz=1980,
        temperature_celsius=61,
        memory_used_bytes=6 << 30,
        throttle_reasons=4,
    )
    trace = play(SAMPLE, "a,900,900 wait", MOCK_NVML=9)
    assert trace.rows(names) == [] and measured(trace, SAMPLE) == 900
    assert "nvmlInit_v2 gave 'a mock's error' (9)" in losses(trace)[0][2]


@pytest.mark.parametrize(
    ("mode", "fault", "count", "word"),
    [
        (SAMPLE, "overflow", 1, "overflowed"),
        (SAMPLE, "gap", 3, "left out"),
        (SAMPLE, "bad_times", 1, "impossible times"),
        (PCS, "drops_pcs", 11, "dropped"),
    ],
)
def test_lost_samples_are_listed(play, mode, fault, count, word):
    (loss,) = losses(play(mode, "a,2000,2000 wait", MOCK_FAULT=fault))
    assert loss[1] == count and word in loss[2]


def test_samples_that_come_piecemeal_all_arrive(play):
    trace = play(SAMPLE, "a,9000,9000 wait", MOCK_FAULT="piecemeal")
    assert measured(trace, SAMPLE) == 9000 and losses(trace) == []


def test_a_sampler_that_falls_silent_is_a_loss(play):
    options = [*SAMPLE, "--sample-interval", "1ms"]
    ((_, count, reason),) = losses(play(options, "a,150000 wait", MOCK_FAULT="silent"))
    assert count >= 150 and "left out" in reason


def test_any_failure_to_decode_is_taken_for_an_overflow(play):
    steps = "a,100 wait pause stopped resume b,300,300 wait"
    options = [*SAMPLE, "--sample-interval", "100us"]
    trace = play(options, steps, MOCK_FAIL="cuptiPmSamplingDecodeData 999 1")
    assert "overflowed" in losses(trace)[0][2] and measured(trace, SAMPLE) == 300


def test_sampling_goes_on_after_a_full_buffer(play):
    steps = "a,100 wait pause stopped resume b,300 wait"
    trace = play(PCS, steps, MOCK_FAIL="cuptiPCSamplingGetData 8 1")
    assert "overflowed" in losses(trace)[0][2]
    assert dict(trace.rows(SAMPLED_PCS)) == {"b": 1200}


def test_a_set_of_several_passes_is_not_sampled(play):
    names = "sm__throughput.avg.pct_of_peak_sustained_elapsed"
    trace = play(["--sample-counters", names], "a,50 wait")
    assert "passes on a GH100" in losses(trace)[0][2]
    assert trace.value("select count(*) from device_samples where name = 'power_watts'")


def test_pc_samples_have_stalls_and_only_sampled_modules_are_kept(play, tmp_path):
    (tmp_path / "unused").write_bytes(b"never launched")
    trace = play(
        [*PCS, "--sample-interval", "1ms"], f"a,100 b,10 a,100 load={tmp_path / 'unused'} wait"
    )
    query = f"""select function, address, stall, sum(samples) from pc_samples where {ON_GPU}
                group by 1, 2, 3 order by 1, 2"""
    assert trace.rows(query) == [
        ("a", 0x10, "selected", 200),
        ("a", 0x20, "long_scoreboard", 600),
        ("b", 0x10, "selected", 10),
        ("b", 0x20, "long_scoreboard", 30),
    ]
    assert "period 21\n" in trace.done.stderr and losses(trace) == []
    kept = [file.read_bytes() for file in (trace.path / "code").iterdir() if file.is_file()]
    assert b"any bytes will do" in kept and b"never launched" not in kept


@pytest.mark.skipif(not shutil.which("nvcc"), reason="no nvcc")
def test_pc_samples_reach_the_lines_of_a_real_cubin(play, tmp_path):
    source, cubin = tmp_path / "twice.cu", tmp_path / "twice.cubin"
    source.write_text('\n\nextern "C" __global__ void twice(int *x) { *x *= 2; }\n')
    execute("nvcc", "-cubin", "-lineinfo", "-arch=sm_90", "-o", cubin, source)
    trace = play(PCS, f"load={cubin} twice,100 wait")
    cubin.unlink()
    query = f"select file, line, sum(samples) from pc_samples where {ON_GPU} group by 1, 2"
    assert trace.rows(query) == [(str(source), 3, 400)]


def test_one_context_of_a_gpu_is_sampled_at_a_time(play):
    trace = play(PCS, "context a,10 use=0 b,10 wait use=1 destroy use=0 c,10 wait")
    assert trace.rows(SAMPLED_PCS) == [("a", 40), ("c", 40)]
    assert [row[:2] for row in losses(trace)] == [("pc_samples", 1)]


@MODES
def test_the_hardware_is_off_outside_windows_but_follows_their_work(play, mode):
    steps = """a,100,100 wait push=step b,30000,30000 pop stopped a,100,100 wait
               push=step b,2000,2000 wait pop a,100,100 wait stopped detach released"""
    trace = play([*mode, "--range", "step"], steps)
    assert measured(trace, mode) == 32000 and losses(trace) == []


@MODES
def test_a_destroyed_context_a_fork_and_an_early_exit_lose_nothing(play, mode):
    trace = play(mode, "a,500,500 wait fork destroy released context a,700,700 wait a,1,0")
    assert measured(trace, mode) == 1200 + (mode is PCS) and losses(trace) == []


@pytest.mark.parametrize("mode", [SAMPLE, PCS], ids=["sampled", "pcs"])
def test_a_window_that_opens_and_closes_in_a_capture_leaves_it_alone(play, mode):
    steps = "capture resume a,5 sleep=60 captured a,900,900 wait capture pause a,5 captured stopped"
    assert measured(play([*mode, "--start-paused"], steps), mode) == 900


@pytest.mark.parametrize(
    ("mode", "call"),
    [
        (COUNT, "cuptiRangeProfilerSetConfig"),
        (SAMPLE, "cuptiPmSamplingGetCounterAvailability"),
        (PCS, "cuptiPCSamplingEnable"),
    ],
)
def test_refused_permission_is_explained_once_and_tracing_goes_on(play, mode, call):
    trace = play(mode, "a,50,50 a,50,50 wait released", MOCK_FAIL=f"{call} 35")
    ((_, _, reason),) = losses(trace)
    assert f"{call} gave CUPTI_ERROR_INSUFFICIENT_PRIVILEGES (35)" in reason
    assert "NVreg_RestrictProfilingToAdminUsers=0" in reason and reason in trace.done.stderr
    assert trace.rows("select count(end_ns), sum(perturbed) from kernels") == [(2, 0)]
    assert measured(trace, mode) == 0


@MODES
def test_an_old_cupti_is_explained(play, mode):
    trace = play(mode, "a,50 wait", MOCK_VERSION=24)
    assert "CUDA 12.8 or later" in losses(trace)[0][2] and len(losses(trace)) == 1
    assert trace.value("select count(*) from kernels") == 1


def test_sessions_poll_and_count_in_turn(play):
    steps = """session=polled a,3000,70 a,3000,30 wait poll a,50,5 wait poll finish
               session=exact a,50,8 wait finish released a,50,1 wait"""
    trace = play([], steps)
    bytes_read = [line for line in trace.done.stdout.split() if "bytes" in line]
    assert bytes_read == [f"dram_read_bytes={value}" for value in (100, 5, 8)]
    assert trace.done.stdout.count("power_watts=312") == 2 and losses(trace) == []


def test_a_mode_beside_another_is_refused_by_name(play):
    trace = play(PCS, "a,50 wait session=exact a,50,8 wait finish")
    assert "exact counters are off for GPU 0: PC samples are on" in trace.done.stderr
    assert measured(trace, PCS) == 100 and trace.done.stdout == "done\n"


def test_counters_of_the_cpu_leave_the_gpu_alone(play):
    fails = "cuptiProfilerInitialize 35"
    trace = play(["--counters", "page_faults", *PCS], "a,50 wait", MOCK_FAIL=fails)
    assert losses(trace) == [] and measured(trace, PCS) == 50


def test_exit_does_not_wait_for_a_sampler_that_hangs(play):
    options = [*SAMPLE, "--sample-interval", "1ms"]
    trace = play(options, "a,50 wait sleep=100", MOCK_FAIL="cuptiPmSamplingDecodeData 0")
    # The thread that collects kernels may be the first to ask the sampler, and hang in its place.
    flush_hung = "flushes" in [kind for kind, _, _ in losses(trace)]
    assert losses(trace) and (flush_hung or trace.value("select count(end_ns) from kernels") == 1)


@pytest.mark.parametrize(
    ("fails", "verdict", "text"),
    [("", "works", "may be read"), ("cuptiProfilerInitialize 35", "limited", "ERR_NVGPUCTRPERM")],
)
def test_doctor_tries_the_permission(mocked, tmp_path, fails, verdict, text):
    env = {**mocked, "MOCK_FAIL": fails, "OCL_ICD_VENDORS": tmp_path}
    found = diagnose(cwd=tmp_path, env=env, status=None)
    assert found["cuda-pmu"][0] == verdict and text in found["cuda-pmu"][1], found


def test_the_counters_of_a_range_are_those_of_its_kernels(play):
    steps = (
        "push=outer a,50,100 push=inner a,50,20 pop push=inner b,50,3 pop pop push=none pop wait"
    )
    trace = play(["--counters", "dram_read_bytes,page_faults"], steps)
    rows = trace.view("range")
    assert {row["name"]: row["dram_read_bytes"] for row in rows} == dict(
        outer=123, inner=23, none=None
    )
    assert all(row["page_faults"] is not None and "dram__bytes_read.sum" not in row for row in rows)
    assert trace.view("range", "--verbose", "--range", "inner")[0]["dram__bytes_read.sum"] == 23
    rows = play([*COUNT, "--counter-kernel", "a"], steps).view("range")
    assert {row["dram_read_bytes"] for row in rows} == {None}


@pytest.fixture
def with_tool(mocked, tmp_path):
    """What a tool of the SDK prints, with no `kerntrace run`."""
    (tmp_path / "module").write_bytes(b"any bytes will do")
    program = [PROGRAMS / "cuda_measured", f"load={tmp_path / 'module'}"]

    def run(tool, steps, **env):
        return sdk_examples.run_tool(tool, *program, *steps.split(), **mocked, **env)

    return run


def test_a_tool_gets_counters(with_tool):
    found = sdk_examples.counters_by_subject(with_tool("counters", "a,50,7 b,50,9 wait"), "kernel")
    assert [(name, values["dram_read_bytes"]) for name, values in found] == [("a", 7), ("b", 9)]
    assert with_tool("sdk_measurer", "b,50,1 a,50,2 a,50,3 wait") == "dispatch 2 read 2\n"


def test_a_tool_gets_device_samples(with_tool):
    sums = sdk_examples.sums_by_place(with_tool("device_samples", "a,900,900 wait"))
    assert sums["cuda:0", "dram_read_bytes"] == pytest.approx(900) and sums["cuda:0", "power_watts"]
    said = with_tool("sdk_measurer", "a,900,900 wait a,500,500 wait", MEASURER="polled")
    assert said == "so far read 900\nso far read 1400\n"


def test_a_tool_gets_pc_samples(with_tool):
    samples = sdk_examples.samples_of(with_tool("pc_samples", "a,500 wait"), "GPU")
    assert sum(sample.samples for sample in samples) == 4 * 500
    assert all(sample.function == "a" and sample.stall for sample in samples)


@pytest.mark.parametrize("mode", [COUNT, SAMPLE, PCS, ["--range", "step", "--sample-every", "3"]])
def test_the_flight_recorder_works_beside_each_mode(play, mode, tmp_path):
    steps = "push=step a,100,4096 wait pop sleep=80 " * 15
    trace = play([*mode, "--keep", "100ms"], steps)
    recorded = 5 if "--range" in mode else 15
    assert [row["calls"] for row in trace.view("kernel")] == [recorded] and losses(trace) == []
    kept = trace.value("select count(*) from kernels")
    assert "covers only the last" in kerntrace("view", trace, "-o", tmp_path / "page.html").stderr
    if "--range" in mode:
        assert "Sampled: 5 of 15 repetitions" in trace.summary()
        assert trace.view("kernel")[0]["estimated_calls"] is None
    elif mode is COUNT:
        assert 0 < kept < 15 and {value for _, value in trace.rows(EXACT)} == {4096}


def test_a_snapshot_waits_for_queued_kernels(play):
    steps = "push=step long,2900000 queued,10 sleep=200 pop wait"
    snapshot = Trace(play(["--snapshot-when", "step>150ms"], steps).path / "snapshots" / "slow-1")
    query = "select name, duration_ns from kernels where range_id order by start_ns"
    assert snapshot.rows(query) == [("long", 2_900_000_000), ("queued", 10_000)]


def test_the_intervals_of_a_sample_cover_the_true_durations(play):
    chance = random.Random(1)
    shapes = {
        "steady": lambda step: chance.gauss(20, 2),
        "skewed": lambda step: chance.lognormvariate(2, 0.8),
        "drifting": lambda step: 10 + step / 30 + chance.random(),
        "spiky": lambda step: 100 if chance.random() < 0.1 else chance.gauss(10, 1),
    }
    missed = []
    for _ in range(6):  # the mock has room for 4,096 kernels
        truths, steps = dict.fromkeys((f"{shape}{n}" for shape in shapes for n in range(5)), 0), []
        for step in range(200):
            lengths = {name: 1 + round(shapes[name[:-1]](step)) for name in truths}
            truths = {name: truths[name] + 1000 * us for name, us in lengths.items()}
            steps += ["push=step", *(f"{name},{us}" for name, us in lengths.items()), "wait pop"]
        trace = play(["-q", "--range", "step", "--sample-every", "5"], " ".join(steps))
        rows = {
            row["name"]: (row["low_total_ns"], row["high_total_ns"]) for row in trace.view("kernel")
        }
        missed += [name for name in truths if not rows[name][0] <= truths[name] <= rows[name][1]]
        assert rows["steady0"][1] - rows["steady0"][0] < 0.08 * truths["steady0"]
    assert len(missed) <= 10, f"of 120: {missed}"
