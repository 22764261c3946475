"""The flight recorder: --keep, --max-size and --snapshot-when."""

import json
import os
import re
import shutil
import signal
import threading

import pytest
from support import KERNTRACE, PROGRAMS, Trace, execute, kerntrace
from support.flight import FLIGHT, MEGABYTE, SMALL, UNKEPT, calls, size_of
from support.mpi import mpirun


def record_watching(path, *command, with_live=False):
    """Runs a whole command. Returns its trace, and the largest that it was seen to be."""
    sizes, done = [], threading.Event()

    def watch():
        while not done.wait(0.01):
            sizes.append(size_of(path, with_live))

    watcher = threading.Thread(target=watch)
    watcher.start()
    trace = Trace(path)
    try:
        trace.done = execute(*command)
    finally:
        done.set()
        watcher.join()
    return trace, max(*sizes, size_of(path))


def run_command(path, options, *scene):
    return [KERNTRACE, "run", "-o", path, *options, "--", FLIGHT, *scene]


def trimmed_copies(whole, tmp_path):
    """The same recording, with more dropped each time."""
    copy = Trace(shutil.copytree(whole.path, tmp_path / "trimmed"))
    for share in (1, 0.6, 0.3):
        execute(PROGRAMS / "trim", copy, "-knone", int(size_of(whole.path) * share))
        assert size_of(copy.path) <= size_of(whole.path) * share
        yield copy


def assert_alike(rows, expected, columns, slack_ns):
    """A host time near a cut is converted with fewer clock pairs, and so may round otherwise."""
    assert sorted(row["name"] for row in rows) == sorted(row["name"] for row in expected)
    by_name = {row["name"]: row for row in rows}
    for want in expected:
        for column in columns:
            value, got = want[column], by_name[want["name"]][column]
            if slack_ns and column.endswith("_ns"):
                value = pytest.approx(
                    value, rel=1e-5, abs=slack_ns * (want["calls"] if column == "total_ns" else 1)
                )
            assert got == value, (want["name"], column)


def test_totals_of_device_work_equal_those_of_the_whole_recording(record, tmp_path):
    whole = record(*UNKEPT, FLIGHT, "steps", 4000)
    assert whole.value("select count(*) from kernels") == 4001
    columns = ["calls", "total_ns", "mean_ns", "min_ns", "max_ns"]
    for trace in trimmed_copies(whole, tmp_path):
        assert 0 < trace.value("select count(*) from kernels") < 4001
        assert_alike(trace.view("kernel"), whole.view("kernel"), columns, 0)
        assert_alike(trace.view("copy"), whole.view("copy"), [*columns, "bytes", "gb_per_s"], 0)
        assert_alike(trace.view("api"), whole.view("api"), columns, 2)
        assert trace.view("kernel")[0]["median_ns"] is None

    for table in ("devices", "threads", "processes", "losses"):
        assert trace.sql(f"select * from {table}") == whole.sql(f"select * from {table}")
    start = trace.value("select start_ns from windows")
    query = f"select name, start_ns, end_ns from kernels where end_ns >= {start} order by 2"
    assert trace.rows(query) == whole.rows(query)
    assert trace.view("time") == whole.view("time", "--from", f"{start}ns")
    assert {step["kernels"] for step in trace.view("step")} == {1}
    assert trace.view("kernel", "--from", f"{start}ns")[0]["median_ns"] > 0
    assert trace.value("select count(*) from ranges where name = 'train' and duration_ns") == 1
    summary = " ".join(trace.summary().split())
    assert summary.startswith("The trace is complete. It keeps the last ")
    assert "Recorded in the whole run: 4,001 kernels, 4,000 copies" in summary
    assert "Tracing cost" not in summary
    assert "covers only the last" in kerntrace("sql", trace, "select 1").stderr


def test_totals_hold_just_the_ranges_that_met_another_thread_s_windows(record):
    trace = record(FLIGHT, "windows", 20000, 10, options=SMALL)
    assert trace.value("select count(*) from ranges where name = 'inside'") < 15000
    assert calls(trace) == dict.fromkeys(["around", "inside", "across"], 20000)
    assert trace.rows("select * from losses") == []


def test_totals_hold_ranges_that_begin_in_a_pause_and_end_on_another_thread(record):
    trace = record(FLIGHT, "requests", 20000, options=SMALL)
    assert trace.value("select count(*) from ranges where name = 'request'") < 15000
    assert calls(trace) == {"request": 20000, "part": 20000 * 200}


def test_totals_of_ranges_equal_those_of_the_whole_recording(record, tmp_path):
    whole = record(*UNKEPT, FLIGHT, "mixed", 20000)
    extremes = whole.sql(
        "select name, min(duration_ns) min_ns, max(duration_ns) max_ns from ranges "
        "where name != 'left open' group by name"
    )
    for trace in trimmed_copies(whole, tmp_path):
        rows = trace.view("range")
        assert_alike(rows, whole.view("range"), ["domain", "calls", "total_ns"], 2)
        finished = [row for row in rows if row["name"] != "left open"]
        assert_alike(finished, extremes, ["min_ns", "max_ns"], 2)
        assert {row["self_ns"] for row in finished} == {None}
    assert calls(trace) == {
        "whole": 1,
        "span": 40000,
        "aten::mm": 20000,
        "recursion": 50000,
        "crossing": 40,
        "helper": 40,
        "resuming": 200,
        "left open": 1,
    }


def test_a_hang_outlasts_the_data_around_its_start(record, tmp_path):
    whole = record(*UNKEPT, FLIGHT, "stuck", 0, 50000)
    query = "select name, tid, start_ns from api_calls where end_ns is null"
    assert whole.column(query.replace(", tid, start_ns", "")) == ["clFinish"]
    for trace in trimmed_copies(whole, tmp_path):
        assert trace.rows(query) == whole.rows(query)
        assert trace.value("select count(*) from api_calls") == 1
        assert_alike(trace.view("api"), whole.view("api"), ["calls", "unfinished"], 0)
    verdict = kerntrace("diff", trace, trace, "--step", "none", status=3).stdout
    assert "only a part of its run" in " ".join(verdict.split())


def test_a_reader_may_need_more_files_than_it_is_allowed(record):
    trace = record(*UNKEPT, FLIGHT, "workers", 4, 70000)
    assert len(list(trace.path.glob("*.segment"))) > 32
    report = f"ulimit -Sn 32; exec {KERNTRACE} sql {trace} 'select count(*) from marks'"
    assert execute("sh", "-c", report).stdout.split()[-1] == "280000"


def test_endless_names_stay_within_the_limit(tmp_path):
    path = tmp_path / "trace"
    trace, largest = record_watching(path, *run_command(path, SMALL, "distinct", 90000))
    assert MEGABYTE / 2 < largest <= MEGABYTE
    counts = calls(trace)
    assert (counts["same"], counts["batch 0"], sum(counts.values())) == (90000, 1, 180000)
    assert counts["(other ranges)"] > 80000
    assert trace.value("select count(*) from ranges where name = 'batch 89999'") == 1


@pytest.mark.parametrize("store", ["mapped", "timer"])
def test_workers_share_the_limit(tmp_path, store):
    path = tmp_path / "trace"
    command = run_command(path, ["--strict", *SMALL], "workers", 3, 45000)
    trace, largest = record_watching(path, "env", f"KERNTRACE_STORE={store}", *command)
    assert MEGABYTE / 2 < largest <= MEGABYTE
    assert calls(trace) == {"work": 135000, "parent": 1}


def test_the_limit_includes_live_files_and_code_or_says_that_it_does_not(tmp_path):
    path = tmp_path / "trace"
    (tmp_path / "code").write_bytes(bytes(MEGABYTE))
    script = f"mkdir {path}/code; cp {tmp_path}/code {path}/code/0; exec {FLIGHT} gentle"
    run = [KERNTRACE, "run", "-q", "-o", path, "--max-size"]
    command = [*run, "4M", "sh", "-c", f"{script} 250 600"]
    trace, largest = record_watching(path, *command, with_live=True)
    if "buffers" not in trace.done.stderr:  # they may grow on a crowded host
        assert 2.5 * MEGABYTE < largest <= 4 * MEGABYTE and list(path.glob("*.past"))
    assert calls(trace) == {"work": 150000} and "code" not in trace.done.stderr

    shutil.rmtree(path)
    said = execute(*run, "1M", "sh", "-c", f"{script} 220 1").stderr
    assert "to include the buffers of running processes: the folder takes 1.11 MB more" in said
    assert "to include the sampled code: the folder takes 1.00 MB more" in said


def test_ranks_share_the_limit(tmp_path):
    path = tmp_path / "trace"
    command = run_command(path, ["--strict", *SMALL], "work", 0, 45000)
    trace, largest = record_watching(path, *mpirun("openmpi", 3), *command)
    assert largest <= MEGABYTE
    assert calls(trace) == {"work": 135000}
    assert [row["calls"] for row in trace.view("range", "--rank", "1")] == [45000]
    assert trace.done.stderr.count("too small to include the buffers") <= 1


def test_short_lived_children_leave_only_their_totals(tmp_path):
    path = tmp_path / "trace"
    command = run_command(path, ["--strict", *SMALL], "children", 90, 500)
    trace, largest = record_watching(path, *command)
    assert largest <= MEGABYTE
    assert calls(trace) == {"work": 45000, "parent": 1}
    gone = int(re.search(r"\((\d+) earlier processes are gone", trace.summary())[1])
    assert gone > 10 and gone + trace.value("select count(*) from processes") == 91


def test_keep_holds_the_last_work_through_a_quiet_time(record):
    trace = record(FLIGHT, "ticks", 150, 800, options=["--keep", "300ms", "--strict"])
    assert calls(trace) == {"tick": 150}
    count, length = trace.rows("select count(*), max(end_ns) - min(start_ns) from ranges")[0]
    assert count < 150 and length >= 290e6


@pytest.mark.parametrize("options", [[], ["--range", "tick", "--sample-every", "1"]])
def test_keep_holds_the_last_work_through_a_pause(record, options):
    trace = record(FLIGHT, "paused", 20, 1000, options=["--keep", "500ms", *options])
    assert trace.value("select count(*) from ranges") == 20
    assert "never on" not in trace.done.stderr


def test_a_busy_pause_does_not_fill_the_limit(record):
    trace = record(FLIGHT, "busily", 20, 300_000, options=[*SMALL, "--keep", "300ms"])
    assert trace.value("select count(*) from ranges") == 20
    assert size_of(trace.path) < MEGABYTE / 5


def test_a_trace_that_keeps_only_a_pause_was_not_always_paused(record):
    trace = record(*UNKEPT, "KERNTRACE_MAX_SIZE=300000", FLIGHT, "busily", 20, 200_000)
    execute(PROGRAMS / "trim", trace, "-knone", 1)
    assert calls(trace) == {"tick": 20}
    assert "Recording was off in the part of the run that is kept." in trace.summary()


def test_diff_does_not_take_what_is_kept_for_the_run(record):
    short = record(FLIGHT, "ticks", 20)
    kept = record(FLIGHT, "ticks", 150, options=["--keep", "300ms"])
    for pair in ((short, kept), (kept, short)):
        said = " ".join(kerntrace("diff", *pair, "--fail-above", "900%").stdout.split())
        assert "The median of step 'tick' went from" in said and "Wall time went" not in said
        assert f"notwalltime:{kept.path}keepsonlyapart" in said.replace(" ", "")
        rows = json.loads(kerntrace("diff", *pair, "--format", "json", status=None).stdout)
        changes = {(row["change_percent"], row["verdict"]) for row in rows if row["per"] == "run"}
        assert changes == {(None, "cannot tell")}


def test_a_snapshot_of_a_sample_says_why_it_has_no_estimates(record):
    options = ["--range", "tick", "--sample-every", "2", "--snapshot-when", "tick>1ms"]
    trace = record(FLIGHT, "ticks", 10, options=options)
    said = " ".join(Trace(trace.path / "snapshots" / "slow-1").summary().split())
    assert (
        "no estimates: these counts are of the run so far, and this is a snapshot of a part" in said
    )


def test_a_missing_segment_is_a_loss(record):
    trace = record(*UNKEPT, FLIGHT, "work", 0, 50000)
    (segment,) = trace.path.glob("*.3.segment")
    size = segment.stat().st_size
    segment.unlink()
    assert trace.rows("select kind, count from losses") == [("bytes", size - 40)]
    execute(PROGRAMS / "trim", trace, "-knone", 100000)
    assert list(trace.path.glob("*.past"))
    assert trace.rows("select kind, count from losses") == [("bytes", size - 40)]


def test_one_slow_step_among_10000_is_saved_and_explained(tmp_path):
    path = tmp_path / "trace"
    options = [*SMALL, "--snapshot-when", "st?p > 350ms", "--snapshots", "2"]
    trace, largest = record_watching(path, *run_command(path, options, "steps", 10000, 2000))
    assert largest <= MEGABYTE
    assert calls(trace)["step"] == 10000
    assert trace.value("select max(duration_ns) from ranges where name = 'load'") < 350e6
    assert re.search(r"slow-1: step took \d+ ms in pid \d+, over 350 ms", trace.done.stderr)
    snapshot = Trace(path / "snapshots" / "slow-1")
    summary = " ".join(snapshot.summary().split())
    assert summary.startswith("The trace is complete. It is a snapshot of a longer run: step took")
    (slow,) = (row for row in snapshot.view("finding") if row["kind"] == "slow_step")
    assert re.fullmatch(r"step \d+, counting only those in the trace", slow["subject"])
    assert re.search(r"is the worst at \d+ ms, with \d+ ms more in range 'load'", summary)
    slowest = max(snapshot.view("step"), key=lambda step: step["total_ns"])
    assert slowest["total_ns"] >= 400e6 and slowest["kernels"] == 1
    assert snapshot.value("select name from threads where is_main") == "trainer"


def test_snapshots_have_the_other_processes_and_stop_at_their_number(record, tmp_path):
    rules = ["--snapshot-when", "quick>1h", "--snapshot-when", "ProfilerStep>90ms"]
    trace = record(FLIGHT, "slow", 3, 1100, options=[*rules, "--snapshots", "2"])
    assert sorted(os.listdir(trace.path / "snapshots")) == ["slow-1", "slow-2"]
    assert calls(trace)["ProfilerStep"] == 3
    snapshot = Trace(trace.path / "snapshots" / "slow-2")
    assert calls(snapshot)["ProfilerStep"] == 1 and not snapshot.sql("select * from losses")
    start, end = snapshot.rows("select max(start_ns), min(end_ns) from windows")[0]
    query = f"select count(*) from ranges where start_ns > {start} and end_ns < {end}"
    assert snapshot.value(query) == trace.value(query) > 20

    kerntrace("run", "--force", "-o", trace, FLIGHT, "work", 0, 1)
    assert not os.listdir(trace.path / "snapshots")


def test_ranks_that_are_slow_together_share_a_snapshot(tmp_path):
    path = tmp_path / "trace"
    execute(*mpirun("openmpi", 2), *run_command(path, ["--snapshot-when", "Prof*>90ms"], "slow", 1))
    snapshots = [Trace(folder) for folder in (path / "snapshots").iterdir()]
    assert sum(calls(snapshot)["ProfilerStep"] for snapshot in snapshots) == 2
    assert not any(snapshot.sql("select * from losses") for snapshot in snapshots)


def saved_steps(trace):
    """For each snapshot, the names of the steps that ended in it."""
    query = "select name from ranges where name glob 'step*' and duration_ns order by start_ns"
    return [Trace(folder).column(query) for folder in sorted(trace.path.glob("snapshots/*"))]


@pytest.mark.parametrize("rest", [0, 3200])
def test_a_slow_range_that_a_narrowed_snapshot_leaves_out_gets_its_own(record, rest):
    options = ["--max-size", "8M", "--snapshots", "40", "--snapshot-when", "step*>50ms"]
    trace = record(FLIGHT, "twice", 10000, rest, options=options)
    assert saved_steps(trace) == [["step one"], ["step two"]]


def test_processes_in_one_slow_step_share_even_a_narrowed_snapshot(record):
    options = ["--max-size", "8M", "--snapshots", "40", "--snapshot-when", "step>50ms"]
    trace = record(FLIGHT, "together", 2, 1000, options=options)
    if trace.value("select max(duration_ns) - min(duration_ns) from ranges") < 0.9e9:
        assert saved_steps(trace) == [["step"]] and "no snapshot" not in trace.done.stderr


def test_slow_ranges_share_a_snapshot_that_holds_them(record):
    trace = record(
        FLIGHT, "twice", 0, options=["--max-size", "8M", "--snapshot-when", "step*>50ms"]
    )
    if trace.value("select max(end_ns) - min(end_ns) from ranges") < 0.9e9:
        assert saved_steps(trace) == [["step one", "step two"]]


def test_a_range_that_is_slow_only_through_a_stall_asks_for_no_snapshot(record):
    """With no keeper to make room, the program waits for seconds."""
    rule = [f"KERNTRACE_SNAPSHOT_WHEN={4 * 10**9} step", "KERNTRACE_SNAPSHOTS=1"]
    trace = record(*UNKEPT, "KERNTRACE_MAX_SIZE=300000", *rule, FLIGHT, "flood", 500_000)
    length = trace.value("select duration_ns from ranges")
    stalled = trace.value("select sum(duration_ns) from overheads where kind = 'tracer_stall'")
    assert length > 4e9
    assert length - stalled > 3.9e9 or not list(trace.path.glob("*.slow"))


@pytest.mark.parametrize(
    "death, delay", [(signal.SIGABRT, 0), (signal.SIGKILL, 0), (signal.SIGKILL, 600)]
)
def test_a_slow_range_just_before_a_death_is_saved_once(tmp_path, death, delay):
    trace = Trace(tmp_path / "trace")
    command = run_command(trace, ["--snapshot-when", "step>50ms"], "doomed", death.value, delay)
    done = execute(*command, status=-death, cwd=tmp_path)
    assert saved_steps(trace) == [["step"]] and "slow-1: step took" in done.stderr


def test_a_snapshot_waits_for_the_device_work_of_its_range(record):
    trace = record(FLIGHT, "late", 2700, options=["--snapshot-when", "step>300ms"])
    query = "select r.name, k.end_ns - r.end_ns from kernels k join ranges r using (range_id)"
    ((owner, delay),) = Trace(trace.path / "snapshots" / "slow-1").rows(query)
    assert owner == "step" and delay >= 2.7e9


@pytest.mark.parametrize(
    "options, message",
    [
        ("--keep 0", "would keep nothing"),
        ("--keep soon", "not a duration"),
        ("--max-size 500", "the least is 1M"),
        ("--max-size 5X", "not a size"),
        ("--max-size -5M", "not a size"),
        ("--snapshot-when step", "quote it"),
        ("--snapshot-when step>slow", "not a duration"),
        ("--snapshot-when step>50", "'step>50' needs a unit"),
        ("--snapshot-when step>0.5", "'step>0.5' needs a unit"),
        ("--snapshots 3", "needs --snapshot-when"),
    ],
)
def test_bad_options_are_refused(tmp_path, options, message):
    done = kerntrace("run", "-o", tmp_path / "trace", *options.split(), "true", status=125)
    assert message in done.stderr and not (tmp_path / "trace").exists()
