"""The NCCL source against mocks, for want of a GPU; tests/gpu/test_nccl.py has the real one."""

import signal
import sys

import pytest
from support import LIBRARY, PROGRAMS, execute

THEIR_PLUGIN = PROGRAMS / "nccl-mocks/nccl-profiler/libnccl-profiler.so"
each_version = pytest.mark.parametrize("version", [4, 5, 6])


@pytest.fixture
def drive(record):
    """Plays a scenario. The trace's `truth` has each operation's count, start and end."""

    def play(scenario, version=5, **options):
        command = ["env", "-u", "LD_PRELOAD", PROGRAMS / "nccl_driver", version, scenario]
        trace = record(*command, **options)
        trace.truth = [tuple(map(int, line.split())) for line in trace.done.stdout.splitlines()]
        return trace

    return play


def assert_times_are_true(trace, truth, within_ns):
    rows = trace.rows("select count, start_ns, duration_ns from collectives order by start_ns")
    assert [row[0] for row in rows] == [count for count, _, _ in truth]
    errors = [start - true[1] for (_, start, _), true in zip(rows, truth, strict=True)]
    assert max(errors) - min(errors) <= within_ns, errors
    for (_, _, duration), (_, start, end) in zip(rows, truth, strict=True):
        assert duration == pytest.approx(end - start, abs=250, rel=1e-4)


def count_inside_kernels(trace):
    return trace.value(
        "select count(*) from collectives c join kernels k using (correlation_id, device, queue)"
        " where c.start_ns >= k.start_ns and c.end_ns <= k.end_ns"
    )


@each_version
def test_operations_are_described_and_tied_to_their_kernels(drive, version):
    trace = drive("kinds", version)
    gathered = (44, "ncclInt8") if version == 4 else (11, "ncclFloat32")
    assert trace.rows(
        "select name, sequence, count, datatype, bytes, peer, root, algorithm, synchronizes"
        " from collectives order by start_ns, count"
    ) == [
        ("AllReduce", 0, 10, "ncclFloat32", 40, None, None, "RING", 1),
        ("AllGather", 1, *gathered, 176, None, None, "RING", 1),
        ("ReduceScatter", 2, 12, "ncclBfloat16", 96, None, None, "RING", 1),
        ("Reduce", 4, 13, "ncclUint8", 13, None, 3, "RING", 0),
        ("AllReduce", 5, 14, "ncclFloat64", 112, None, None, None, 1),
        ("Send", None, 15, "ncclInt64", 120, 2, None, None, 0),
        ("Recv", None, 16, "ncclInt64", 128, 0, None, None, 0),
    ]
    assert trace.rows(
        "select distinct library, c.rank, c.ranks, tid = pid, local_index from collectives c"
        " join processes using (process_id) join devices using (device)"
    ) == [("nccl", 1, 4, 1, 1)]
    assert count_inside_kernels(trace) == 7
    assert not trace.sql("select * from losses")


def test_stamps_seen_late_do_not_move_an_operation(drive):
    trace = drive("late")
    assert_times_are_true(trace, trace.truth, within_ns=50_000)


def test_overwritten_stamps_give_way_to_the_kernel(drive):
    trace = drive("overwritten")
    assert_times_are_true(trace, trace.truth, within_ns=50_000)


@pytest.mark.parametrize("scenario", ["to_self", "miscounted"])
def test_an_earlier_operations_stamps_give_way_to_the_kernel(drive, scenario):
    trace = drive(scenario)
    assert_times_are_true(trace, trace.truth, within_ns=50_000)


@each_version
def test_replays_are_recorded_until_nccl_loses_count(drive, version):
    trace = drive("graph", version)
    assert_times_are_true(trace, trace.truth[:4] + trace.truth[5:], within_ns=1000)
    assert trace.column("select sequence from collectives order by 1") == [0, 1, 2, 3, 5]
    assert count_inside_kernels(trace) == 5
    assert trace.rows("select kind, count from losses") == [("collectives", 1)]


def test_a_flood_is_kept_whole(drive):
    trace = drive("flood")
    assert trace.rows("select count(end_ns), max(sequence) from collectives") == [(200000, 199999)]


def test_a_hang_shows_after_a_kill(drive):
    trace = drive("hang", status=-signal.SIGKILL)
    rows = trace.rows(
        "select count, sequence, start_ns is null, end_ns is null from collectives order by 1"
    )
    assert rows == [(30, 0, 0, 0), (31, 1, 0, 1), (32, 2, 1, 1)]
    delay = trace.value("select start_ns - submit_ns from collectives where count = 31")
    assert 0 <= delay < 100_000_000


@pytest.mark.parametrize(
    ("env", "named"),
    [
        ({"NCCL_PROFILER_PLUGIN": "inspector"}, "inspector"),
        ({"LD_LIBRARY_PATH": THEIR_PLUGIN.parent}, THEIR_PLUGIN),
        ({"NCCL_CONF_FILE": "nccl.conf"}, "configured"),
        ({"NCCL_PROFILER_PLUGIN": "none"}, None),
        ({}, None),
    ],
)
def test_a_displaced_plugin_is_named(drive, tmp_path, env, named):
    (tmp_path / "nccl.conf").write_text("NCCL_DEBUG=WARN\nNCCL_PROFILER_PLUGIN=configured\n")
    messages = drive("kinds", env=env, cwd=tmp_path).done.stderr
    if named:
        assert f"env NCCL_PROFILER_PLUGIN={named} PROGRAM" in messages
    else:
        assert "NCCL_PROFILER_PLUGIN" not in messages


@pytest.mark.parametrize("configured", [True, False])
def test_an_untraced_child_names_the_plugin_that_it_lost(tmp_path, configured):
    (tmp_path / "nccl.conf").write_text("NCCL_PROFILER_PLUGIN=configured\n" * configured)
    script = """if True:
        import ctypes as c, os
        library = c.CDLL(os.environ["NCCL_PROFILER_PLUGIN"])
        init = c.CFUNCTYPE(c.c_int)((c.c_void_p * 2).in_dll(library, "ncclProfiler_v5")[1])
        context, mask = c.c_void_p(), c.c_int()
        print(init(c.byref(context), 1, c.byref(mask), b"", 1, 2, 0, None), mask.value)"""
    env = {"NCCL_PROFILER_PLUGIN": LIBRARY, "NCCL_CONF_FILE": tmp_path / "nccl.conf"}
    done = execute(sys.executable, "-c", script, env=env)
    assert done.stdout == "0 0\n"
    assert "so configured is off" in done.stderr if configured else not done.stderr


@pytest.mark.parametrize("runtime", ["nccl", "rccl"])
def test_calls_into_a_local_library_without_the_plugin(record, runtime):
    script = "import ctypes, sys; print(ctypes.CDLL(sys.argv[1]).reduce_twice())"
    trace = record(sys.executable, "-c", script, PROGRAMS / f"lib{runtime}_caller.so")
    assert trace.done.stdout == "4\n"
    assert trace.rows("select runtime, name, result from api_calls order by start_ns") == [
        (runtime, "ncclAllReduce", 0),
        (runtime, "ncclAllReduce", 4),
    ]
    assert f"only the calls of {runtime.upper()}" in trace.value("select reason from losses")
