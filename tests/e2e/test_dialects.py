"""NVTX, ITT, ROCTx and mstx. The first two use their makers' code; the others have mocks."""

import json
import sys

import pytest
import support

SOURCES = support.ROOT / "tests" / "programs" / "markers"
ROCM = support.PROGRAMS / "rocm"
TREE = (
    "SELECT r.domain, r.name, p.name AS parent FROM ranges r LEFT JOIN ranges p "
    "ON p.range_id = r.parent_id WHERE r.end_ns ORDER BY r.start_ns"
)
VALUES = (
    "SELECT r.name AS owner, a.name, value FROM annotations a LEFT JOIN ranges r USING (range_id) "
    "ORDER BY time_ns"
)
ROCTX_CALLS = """
import ctypes, sys
roctx = ctypes.CDLL(sys.argv[1])
roctx.roctxRangeStartA.restype = ctypes.c_uint64
assert roctx.roctxRangePushA(b"outer") == 0
span = roctx.roctxRangeStartA(b"span")
roctx.roctxMarkA(b"here")
roctx.roctxRangeStop(ctypes.c_uint64(span))
assert roctx.roctxRangePop() == 0
"""
MOCK_SAW = "push outer\nstart span\nmark here\nstop 77\npop\n"


def program(name):
    if not (support.PROGRAMS / name).exists():
        pytest.skip("built without NVIDIA's NVTX headers or Intel's ITT stub")
    return support.PROGRAMS / name


def losses(trace):
    return sorted(trace.rows("SELECT reason, count FROM losses"))


def test_nvtx_core_calls(record):
    trace = record(program("marker_nvtx"), "core")
    assert trace.rows(
        "SELECT name, category, color FROM ranges WHERE end_ns ORDER BY start_ns"
    ) == [
        ("plain", None, None),
        ("wide é€😀", None, None),
        ("styled", "io", 0xFF112233),
        ("crossing", None, None),
        ("stärted", None, None),
        ("numbered", "77", 0xFF112233),
    ]
    assert trace.rows("SELECT name, category FROM marks ORDER BY time_ns") == [
        ("mark", None),
        ("märk", None),
        ("styled", "mäth"),
    ]
    assert trace.column("SELECT name FROM threads ORDER BY name") == ["chief", "wörker"]
    assert losses(trace) == []


def test_nvtx_domains(record):
    trace = record(program("marker_nvtx"), "domains")
    assert trace.rows("SELECT domain, name, category FROM ranges ORDER BY end_ns") == [
        ("one", "registered", "one's"),
        ("one", "spän", "one's"),
        ("twö", "régistered", "twö's"),
    ]
    assert trace.rows("SELECT domain, name FROM marks") == [("twö", "régistered")]
    assert losses(trace) == []


def test_nvtx_payloads(record):
    trace = record(program("marker_nvtx"), "payloads")
    assert trace.rows(VALUES) == [
        ("i64", "payload", -5000000000),
        ("i32", "payload", -7),
        ("u32", "payload", 4000000000),
        ("float", "payload", 0.5),
        ("double", "payload", 2.25),
        ("u64", "payload", 6000000000),
        (None, "gauge", 6000000000),
    ]
    assert "structured" in trace.column("SELECT name FROM ranges")


def test_nvtx_payload_calls_pair_with_the_plain_ones(record):
    trace = record(program("marker_nvtx"), "extension")
    assert trace.rows(TREE) == [
        ("NCCL", "ncclCommInitRank", None),
        ("NCCL", "dynamic", "ncclCommInitRank"),
        ("NCCL", "static", None),
    ]
    assert trace.column("SELECT name FROM marks") == ["(no name)"]
    assert trace.rows(VALUES) == losses(trace) == []


def test_nvtx_mistakes(record):
    trace = record(program("marker_nvtx"), "mistakes")
    assert trace.column("SELECT name FROM ranges WHERE end_ns") == ["(no name)"] * 3
    assert trace.column("SELECT name FROM marks ORDER BY time_ns") == ["stray", "€" * 1365]
    assert losses(trace) == [
        ("a name or a text was cut to 4096 bytes", 1),
        ("the program ended a nested range when none was open", 1),
        ("the program ended a range by an id that was not open", 1),
        ("the program passed NULL for a name or a value", 3),
        ("the program passed a handle that it was never given", 1),
    ]


def test_itt_tasks_frames_and_events(record):
    trace = record(program("marker_itt"), "tasks")
    assert trace.rows(TREE) == [
        ("early", "outer", None),
        ("late", "inner", "outer"),
        ("early", "first", None),
        ("early", "second", "first"),
        ("early", "region", None),
        ("late", "late", None),
        ("early", "early", None),
        ("default", "event", None),
    ]
    assert trace.value("SELECT duration_ns FROM ranges WHERE name = 'early'") >= 2e6
    marks = trace.rows("SELECT source, domain, name FROM marks ORDER BY time_ns")
    assert marks == [("itt", "late", "here"), ("itt", "default", "event")]
    assert "finisher" in trace.column("SELECT name FROM threads")
    assert losses(trace) == []


def test_an_itt_event_without_an_end_is_only_a_mark(record):
    trace = record(program("marker_itt"), "events", options=["--strict"])
    assert trace.rows(TREE) == [
        ("events", "setup", None),
        ("events", "solve", None),
        ("default", "phase", "solve"),
        ("default", "phase", "phase"),
    ]
    assert trace.value("SELECT count(*) FROM ranges") == 4
    assert trace.value("SELECT min(duration_ns) FROM ranges WHERE name = 'phase'") >= 2e6
    assert trace.rows(VALUES) == [("phase", "in", "phase"), ("solve", "in", "solve")]
    marks = trace.rows("SELECT name, count(*) FROM marks GROUP BY name")
    assert marks == [("phase", 2), ("tick", 300_001)]


def test_an_itt_event_can_be_selected(record):
    trace = record(program("marker_itt"), "events", options=["--strict", "--range", "phase"])
    assert trace.rows(VALUES) == [("phase", "in", "phase")]


def test_itt_counters_and_metadata(record):
    trace = record(program("marker_itt"), "values")
    values = [("early", 1), ("early", 11), ("early", 10), ("heat", 36.5), ("v3", 4), ("v3", 3)]
    values += [("one", -1), ("three", "[-1,2,3]"), ("cut", "abc"), ("whole", "abcdef")]
    assert trace.rows(VALUES) == [("task", *pair) for pair in [*values, ("metadata", "layer:7")]]


def test_itt_reals_keep_their_point_in_any_locale(record, tmp_path):
    support.execute("localedef", "-i", "de_DE", "-f", "ISO-8859-1", tmp_path / "comma")
    settings = [f"LOCPATH={tmp_path}", "LC_ALL=comma"]
    trace = record("env", *settings, program("marker_itt"), "reals")
    assert json.loads(trace.value("SELECT value FROM annotations")) == [
        1.5,
        -2,
        2.5e-20,
        None,
        None,
    ]


def test_itt_mistakes(record):
    trace = record(program("marker_itt"), "mistakes")
    assert trace.column("SELECT name FROM ranges ORDER BY end_ns") == ["once", "(no name)"]
    assert losses(trace) == [
        ("the program began a range with an id that was open", 1),
        ("the program ended a nested range when none was open", 1),
        ("the program ended a range by an id that was not open", 1),
        ("the program passed NULL for a name or a value", 2),
        ("the program submitted a frame with impossible times", 1),
    ]


def test_intels_python_package(record):
    pytest.importorskip("ittapi")
    script = """
import ittapi, ittapi.compat as itt
ittapi.thread_set_name("snake")
@ittapi.task("decorated", domain="python")
def work():
    with ittapi.overlapped_task("overlapped", domain="python"), ittapi.event("event"):
        domain = itt.domain_create("compat")
        itt.task_begin(domain, "old style")
        itt.task_end(domain)
work()
"""
    trace = record(sys.executable, "-c", script)
    assert trace.rows(TREE) == [
        ("python", "decorated", None),
        ("python", "overlapped", "decorated"),
        ("default", "event", "overlapped"),
        ("compat", "old style", "event"),
    ]
    assert trace.column("SELECT name FROM threads") == ["snake"]


def test_llvm_openmp_regions(record, tmp_path):
    built = tmp_path / "openmp"
    support.execute("clang", "-g", "-fopenmp=libomp", SOURCES / "marker_openmp.c", "-o", built)
    trace = record(built)
    assert trace.done.stdout == "24750\n"
    regions = trace.column("SELECT name FROM ranges WHERE end_ns AND name LIKE '%$omp$parallel%'")
    assert len(regions) == 5 and all(name.startswith("main$omp$parallel:2@") for name in regions)
    assert {parent for _, name, parent in trace.rows(TREE) if "barrier" in name} == {regions[0]}
    assert trace.value("SELECT count(*) FROM annotations WHERE name = 'omp_metadata_loop'") == 5
    assert losses(trace) == []


def test_onetbb_tasks(record, tmp_path):
    built = tmp_path / "tbb"
    include = f"-I{support.ROOT}/include"
    support.execute("g++", include, SOURCES / "marker_tbb.cpp", "-o", built, "-ltbb", "-ldl")
    trace = record(built)
    items = [row for row in trace.rows(TREE) if row[1] == "item"]
    assert items == [("default", "item", "tbb_parallel_for")] * 64
    assert trace.value("SELECT count(*) FROM ranges WHERE end_ns IS NULL") == 0
    assert losses(trace) == []


def check_roctx(trace, output):
    assert trace.rows(TREE) == [("default", "outer", None), ("default", "span", "outer")]
    assert trace.rows("SELECT source, name FROM marks") == [("roctx", "here")]
    assert (trace.done.stdout, trace.done.stderr, losses(trace)) == (output, "", [])


@pytest.mark.parametrize("installed", [True, False])
def test_roctx_linked(record, installed):
    env = {"LD_LIBRARY_PATH": ROCM if installed else ""}
    trace = record(program("marker_roctx"), env=env, options=["-q"])
    check_roctx(trace, MOCK_SAW if installed else "")


def test_roctx_linked_with_a_path_that_beats_the_stand_in(record):
    trace = record("env", f"LD_LIBRARY_PATH={ROCM}", program("marker_roctx"), options=["-q"])
    check_roctx(trace, MOCK_SAW)


@pytest.mark.parametrize(
    "name, output", [("libroctx64.so", MOCK_SAW), ("librocprofiler-sdk-roctx.so", "")]
)
def test_roctx_opened_by_name(record, name, output):
    env = {"LD_LIBRARY_PATH": ROCM}
    check_roctx(record(sys.executable, "-c", ROCTX_CALLS, name, env=env, options=["-q"]), output)


def test_roctx_opened_by_its_path_is_reported_as_missed(record):
    trace = record(sys.executable, "-c", ROCTX_CALLS, ROCM / "libroctx64.so")
    assert trace.done.stdout == MOCK_SAW
    ((reason, count),) = losses(trace)
    assert "ROCTx library by its path" in reason and count is None


def test_roctx_that_is_linked_or_opened_by_name_but_never_called_is_no_loss(record, tmp_path):
    (tmp_path / "idle.c").write_text("int main(void) { return 0; }\n")
    link = [f"-Wl,--no-as-needed,--disable-new-dtags,-rpath,{ROCM}", ROCM / "libroctx64.so"]
    support.execute("cc", "idle.c", *link, cwd=tmp_path)
    assert losses(record(tmp_path / "a.out")) == []
    assert losses(record(sys.executable, "-c", "import ctypes; ctypes.CDLL('libroctx64.so')")) == []


def test_roctx_pause_and_resume(record):
    script = """
import ctypes
roctx = ctypes.CDLL("librocprofiler-sdk-roctx.so.1")
for call in "Pause", "Resume", "Resume", "Pause":
    assert getattr(roctx, "roctxProfiler" + call)(ctypes.c_uint64(0)) == 0
    roctx.roctxMarkA(call.encode())
assert roctx.roctxRangePop() < 0
"""
    trace = record(sys.executable, "-c", script)
    assert trace.column("SELECT name FROM marks") == ["Resume"] * 2
    assert trace.column("SELECT reason FROM windows") == ["roctxProfilerResume"]


def test_five_dialects_with_opencl_work(record):
    trace = record(program("marker_mixed"))
    assert set(
        trace.rows(
            "SELECT r.source, r.name, p.name AS parent, r.inferred, count(r.end_ns) FROM ranges r "
            "LEFT JOIN ranges p ON p.range_id = r.parent_id WHERE r.device IS NULL "
            "GROUP BY 1, 2, 3, 4"
        )
    ) == {
        ("kerntrace", "step", None, 0, 3),
        ("mstx", "upload", "step", 0, 3),
        ("nvtx", "forward", "step", 0, 3),
        ("itt", "layer", "forward", 0, 3),
        ("roctx", "gemm", "layer", 0, 3),
        ("kerntrace", "timed", "gemm", 0, 3),
        ("nvtx", "backward", "step", 1, 3),
        ("mstx", "done", None, 0, 1),
    }
    totals = {r["name"]: (r["calls"], r["kernels"], r["bytes"]) for r in trace.view("range")}
    assert totals == {
        "step": (3, 18, 3 * 4096),
        "upload": (3, 0, 3 * 4096),
        "forward": (3, 9, 0),
        "layer": (3, 6, 0),
        "gemm": (3, 6, 0),
        "timed": (3, 6, 0),
        "backward": (3, 9, 0),
        "done": (1, 0, 0),
    }
    assert [step["kernels"] for step in trace.view("step")] == [6] * 3
    assert trace.column("SELECT name FROM marks ORDER BY time_ns") == ["queued"] * 3 + ["done"]

    # On the device, each timed range holds exactly the work that was submitted inside it.
    for name, table, count in ("timed", "kernels", 2), ("upload", "copies", 1):
        held = trace.column(
            f"SELECT count(*) FROM ranges r JOIN {table} w USING (device) WHERE r.name = '{name}' "
            "AND (w.start_ns + w.end_ns) / 2 BETWEEN r.start_ns AND r.end_ns GROUP BY r.range_id"
        )
        assert held == [count] * 3, name
    assert losses(trace) == []
