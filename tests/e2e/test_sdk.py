"""The C SDK. The programs in tests/programs/sdk check their own scenes."""

import re
import signal
import sys
from pathlib import Path

import pytest
from support import (
    BUILD,
    LIBRARY,
    PROGRAMS,
    Trace,
    cuda_sessions,
    execute,
    kerntrace,
    made_up_capture,
)
from support.mpi import mpirun

MARKERS = PROGRAMS / "sdk_markers"
OPENCL = PROGRAMS / "sdk_opencl"
EXAMPLES = BUILD / "examples" / "sdk"
TRACER = EXAMPLES / "libtracer.so"
WATCHER = PROGRAMS / "libsdk_watcher.so"
TWO_SESSIONS = "i=-3 d=0.5 t=text default/span a/outer a/again \nb/label \n"


def play(*command, **options):
    return execute(*command, timeout=60, **options)


@pytest.mark.parametrize(
    "scene",
    [
        "bad_handles",
        "out_of_order",
        "bad_options",
        "slow_lossless",
        "slow_discarding",
        "unasked_delivery",
        "calls_in_callbacks",
        "lock_in_a_callback",
        "own_threads",
        "forking",
    ],
)
def test_with_markers(scene):
    assert play(MARKERS, scene).stderr == ""


@pytest.mark.parametrize(
    "scene",
    [
        "filters",
        "moment_of_submission",
        "correlation",
        "callbacks",
        "opencl_in_a_callback",
        "too_late",
    ],
)
def test_with_opencl(scene):
    assert play(OPENCL, scene).stderr == ""


def test_destroying_a_session_lists_its_unfinished_work(tmp_path):
    play(OPENCL, "destroyed_too_soon", tmp_path / "trace")
    assert Trace(tmp_path / "trace").rows("select kind, reason from losses") == [
        ("work", "device work had not finished when the session ended")
    ]


def test_a_thousand_cycles_beside_eight_threads():
    assert int(play(PROGRAMS / "sdk_cycles").stdout.split()[0]) >= 1000


def test_each_session_gets_what_began_while_it_ran():
    assert play(MARKERS, "two_sessions").stdout == TWO_SESSIONS


def test_sessions_and_the_recorder_keep_their_own_filters(record):
    trace = record(MARKERS, "two_sessions", options=["--domain", "b"])
    assert trace.done.stdout == TWO_SESSIONS
    assert trace.column("select name from ranges order by start_ns") == ["unwanted", "label"]
    assert trace.value("select count(*) from marks") == 0
    trace = record(OPENCL, "filters", options=["--kernel", "first", "--api", "clFinish"])
    assert trace.rows("select name, count(*) from kernels group by 1") == [("first", 4)]
    assert trace.column("select name from api_calls") == ["clFinish"]


def test_a_stuck_consumer_costs_a_killed_trace_nothing(record):
    trace = record(MARKERS, "slow_lossless", "kill", status=-signal.SIGKILL, options=["-q"])
    assert 0 <= trace.value("select count(*) from marks") - int(trace.done.stdout) < 1000


def test_exit_delivers_and_completes_what_was_not_stopped(tmp_path):
    trace = Trace(tmp_path / "trace")
    assert play(MARKERS, "exiting", trace).stdout == "7\n"
    assert trace.value("select count(*) from marks") == 7
    assert trace.value("select complete from processes") == 1


def test_destroying_a_running_session_keeps_all_its_records(tmp_path):
    for attempt in range(6):
        trace = Trace(tmp_path / str(attempt))
        play(MARKERS, "destroyed_running", trace)
        assert trace.value("select count(*) from marks") == 1_000_000


@pytest.mark.parametrize("under_run", [False, True])
def test_a_session_records_a_trace_that_reads_as_the_same_records(tmp_path, record, under_run):
    trace = Trace(tmp_path / "trace")
    if under_run:
        outer = record(OPENCL, "recording", trace)
        assert outer.value("select count(*) from kernels") == 22
    summary = (outer.done if under_run else play(OPENCL, "recording", trace)).stdout
    assert summary == trace.summary() and summary.startswith("The trace is complete")
    assert trace.value("select count(end_ns) from windows") == 2
    assert trace.column("select name from threads where is_main") == ["early"]
    owned = "select count(*) from kernels join ranges using (range_id) group by range_id"
    assert trace.column(owned) == [6, 6]


def test_a_folder_that_is_no_trace_is_refused(tmp_path):
    (tmp_path / "precious").touch()
    assert "not a" in play(MARKERS, "exiting", tmp_path, status=1).stderr
    assert [file.name for file in tmp_path.iterdir()] == ["precious"]


def test_names():
    lines = [line.split() for line in play(MARKERS, "names").stdout.splitlines() if line]
    operations = {kind: rest for kind, *rest in lines}
    assert len(operations) == 22 and operations["KERNEL_DISPATCH"] == []
    assert operations["SCRATCH_MEMORY"] == ["ALLOCATE", "FREE", "ASYNC_RECLAIM"]
    assert "clFinish" in operations["OPENCL_API"] and "MPI_Bcast" in operations["MPI_API"]
    assert "ncclSend" in operations["RCCL_API"]
    for kind, function in {"CUDA": "cudaMemcpy", "HIP": "hipMalloc", "HSA": "hsa_init"}.items():
        assert not operations[f"{kind}_API"] or function in operations[f"{kind}_API"]


def test_devices_are_discovered():
    assert "opencl:0" in play(OPENCL, "devices").stdout.split()


def test_the_tracer_counts_clpeaks_kernels(record):
    trace = record("clpeak", "--kernel-latency", options=["--tool", TRACER])
    counts = dict(re.findall(r"^([A-Z_]+) (\d+)$", trace.done.stderr, re.MULTILINE))
    assert counts["KERNEL_DISPATCH"] == "20002"
    assert trace.value("select count(*) from kernels") == 20002
    assert int(counts["OPENCL_API"]) > trace.value("select count(*) from api_calls")


def test_tools_load_without_run():
    env = {"LD_PRELOAD": LIBRARY, "KERNTRACE_TOOLS": f"{TRACER}:{EXAMPLES / 'libcallbacks.so'}"}
    said = play("sh", "-c", f"{EXAMPLES / 'session'}; true", env=env).stderr
    assert said.count("KERNEL_DISPATCH") == 1 and "KERNEL_DISPATCH 65\n" in said
    assert said.count("clEnqueueNDRangeKernel = 0") == 65 and "asking for 262144 bytes" in said


def test_a_bad_tool_is_explained(tmp_path, record):
    done = kerntrace("run", "--tool", tmp_path / "absent.so", "true", status=125)
    assert "absent.so: No such file" in done.stderr
    trace = record("true", options=["--tool", LIBRARY])
    assert "does not export kt_tool_start" in trace.done.stderr


def play_on_mock_cuda(tmp_path, scene, **settings):
    cupti = PROGRAMS / "mock_cuda" / "libmock_cupti.so"
    if not cupti.exists():
        pytest.skip("built without NVIDIA's headers")
    (tmp_path / "capture").write_text(made_up_capture.known_scenes(130001))
    env = {
        "MOCK_CAPTURE": tmp_path / "capture",
        "MOCK_DRIVER": cupti.with_name("libcuda.so.1"),
        "KERNTRACE_CUPTI": cupti,
        **settings,
    }
    return play(PROGRAMS / "sdk_cuda", scene, cupti, env=env)


def work_on_mock_cuda(tmp_path, scene, fault=""):
    """The capture only names the functions."""
    capture = Path(__file__).parents[1] / "data" / "cupti-13.0.capture"
    driver = PROGRAMS / "mock_cuda" / "libcuda.so.1"
    settings = {"MOCK_CAPTURE": capture, "LD_PRELOAD": driver, "MOCK_FAULT": fault}
    return play_on_mock_cuda(tmp_path, scene, **settings)


@pytest.mark.parametrize("fault", ["", "graph_stays"])
def test_restarts_on_a_mock(tmp_path, fault):
    cuda_sessions.check_restarts(work_on_mock_cuda(tmp_path, "restarts", fault))


def test_cycles_beside_launching_threads_on_a_mock(tmp_path):
    cuda_sessions.check_cycles(lambda: work_on_mock_cuda(tmp_path, "cycles"))


def test_a_session_that_starts_inside_a_launch_gets_its_call_on_a_mock(tmp_path):
    (totals,), said = cuda_sessions.totals_of(work_on_mock_cuda(tmp_path, "overtaken"))
    assert totals == {**cuda_sessions.NOTHING, "launched": 1, "external": 1}, said


def test_an_unfinished_graph_is_awaited_on_a_mock(tmp_path):
    cuda_sessions.check_awaited(work_on_mock_cuda(tmp_path, "awaited"))


def test_an_id_that_cupti_repeats_links_nothing_on_a_mock(tmp_path):
    (totals, _), said = cuda_sessions.totals_of(work_on_mock_cuda(tmp_path, "cycles", "stuck"))
    assert totals["mislinked"] == totals["unretired"] == 0, said
    assert 0 < totals["unlinked"] <= totals["lost"] and cuda_sessions.REPEATED_ID in said, said


def test_a_forked_child_does_not_await_its_parents_kernels_on_a_mock(tmp_path):
    play_on_mock_cuda(tmp_path, "forked", MOCK_FAULT="unfinished")


@pytest.mark.parametrize(
    ("version", "restart", "linked"), [(130001, False, 12), (130001, True, 0), (130101, True, 12)]
)
def test_cuda_is_attached_late_and_switched_off_on_a_mock(tmp_path, version, restart, linked):
    settings = {"MOCK_VERSION": version, **({"RESTART": 1} if restart else {})}
    # Each of the graph's 3 launches has 4 kernels and a fill.
    assert play_on_mock_cuda(tmp_path, "replayed", **settings).stdout == (
        f"launched=6 of_graphs={linked} unlinked={12 - linked} mislinked=0 external={6 + linked} "
        f"unretired=0 lost={0 if linked else 15}\ncuda:0 Mock GPU\n"
    )


def watched(*command):
    """Runs it under watcher.c, with no recording. Gives what that saw and got."""
    said = play(*command, env={"LD_PRELOAD": LIBRARY, "KERNTRACE_TOOLS": WATCHER}).stderr
    return re.findall(r"(?:SAW|GOT) (.*)", said)


def test_mpi_has_callbacks_and_collectives():
    seen = watched(*mpirun("openmpi", 1), PROGRAMS / "mpi_loop.openmpi")
    assert "MPI_API MPI_Init/2 0" in seen
    assert seen.count("MPI_API MPI_Allreduce/6 1") == seen.count("mpi MPI_Allreduce 4 1") == 3


def test_a_late_mpi_is_named_with_its_remedy():
    script = f"""if 1:
        import ctypes
        ctypes.CDLL("libmpi.so.40")
        tool = ctypes.CDLL("{TRACER}")
        tool.kt_error_message.restype = ctypes.c_char_p
        print(tool.kt_tool_start(), tool.kt_error_message().decode())"""
    mpirun("openmpi", 1)
    said = play(sys.executable, "-c", script).stdout
    assert said.startswith("9 MPI was loaded before kerntrace") and "kerntrace run" in said


@pytest.mark.parametrize("runtime", ["nccl", "rccl"])
def test_a_mock_nccl_has_callbacks(runtime):
    script = f"import ctypes; ctypes.CDLL('{PROGRAMS}/lib{runtime}_caller.so').reduce_twice()"
    seen = [line.rsplit(" ", 1)[0] for line in watched(sys.executable, "-c", script)]
    assert seen == [f"{runtime.upper()}_API ncclAllReduce/7"] * 2


def test_hip_has_callbacks():
    if not (PROGRAMS / "rocm_linked").exists():
        pytest.skip("built without AMD's headers")
    seen = {line.rsplit(" ", 1)[0] for line in watched(PROGRAMS / "rocm_linked")}
    assert {"HIP_API hipMalloc/2", "HIP_API hipMemcpy/4", "HSA_API hsa_init/0"} <= seen
