"""The CPU's counters for ranges and over time. The hardware's own counters are a mock's."""

import os
import sqlite3
from pathlib import Path

import pytest
from support import BUILD, KERNTRACE, PROGRAMS, Trace, execute, kerntrace
from support.doctor import diagnose

SCENES = PROGRAMS / "counter_scenes"
PMU = dict(LD_PRELOAD=PROGRAMS / "libcounter_mock_pmu.so")
PARANOIA = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
needs_perf = pytest.mark.skipif(PARANOIA > 2, reason="perf_event_open is not allowed")


class Faults(int):
    """The scene's own, and the few of its first calls and of our records."""

    def __eq__(self, other):
        return other is not None and self <= other < self + 150


def faults(**by_name):
    return {name.replace("_", " "): count and Faults(count) for name, count in by_name.items()}


def counted(trace, name="page_faults"):
    return trace.rows(f"""select r.name, value from ranges r left join counters c
        on c.process_id = r.process_id and c.range_id = r.range_id and c.name = '{name}'
        order by r.process_id, r.range_id""")


def shown(trace, *options, name="page_faults"):
    return {row["name"]: row[name] for row in trace.view("range", *options)}


def losses(trace):
    return trace.rows("select kind, count, reason from losses")


def sampled(trace, name="page_faults"):
    return trace.value(f"select sum(value) from device_samples where name = '{name}'")


@pytest.fixture
def count(record):
    def run(scene, names="page_faults", *options, **rest):
        return record(SCENES, scene, options=["--counters", names, *options], **rest)

    return run


@pytest.fixture
def confined(tmp_path):
    def run(how, scene, *options, **rest):
        trace = Trace(tmp_path / "confined.kerntrace")
        command = [KERNTRACE, "run", "--force", "-o", trace, *options, "--", SCENES, scene]
        trace.done = execute(PROGRAMS / "counter_confine", how, *command, **rest)
        return trace

    return run


def test_each_range_has_what_its_thread_did_inside_it(count, tmp_path):
    trace = count("nested")
    assert counted(trace) == [
        ("outer", Faults(5000)),
        *[("inner", Faults(pages)) for pages in (1000, 2000)],
        *[("recursive", Faults(pages)) for pages in (2000, 1500, 1000, 500)],
        ("worker", Faults(1000)),
        ("first", Faults(3000)),
        ("second", Faults(6000)),
        ("third", Faults(4500)),
        ("left open", None),
    ]
    assert losses(trace) == []
    rest = "device, dispatch_id, typeof(value), method, asked, additive"
    assert trace.rows(f"select distinct {rest} from counters") == [
        (None, None, "integer", "exact", 1, 1)
    ]
    assert trace.value("select count(*) from counters") == 11
    kerntrace("export", trace, "--format", "sqlite", "-o", tmp_path / "out.db")
    everything = "select * from counters order by range_id"
    assert sqlite3.connect(tmp_path / "out.db").execute(everything).fetchall() == trace.rows(
        everything
    )

    sums = faults(outer=5000, inner=3000, recursive=2000, worker=1000, left_open=None)
    assert shown(trace) == {**sums, **faults(first=3000, second=6000, third=4500)}
    assert "page_faults" in trace.done.stderr
    tree = kerntrace("report", trace, "--by", "range").stdout.splitlines()
    (recursive,) = [line for line in tree if "recursive" in line]
    assert int(recursive.split()[-1].replace(",", "")) == Faults(2000)


def test_a_cut_takes_a_range_and_its_counters_together(count):
    trace = count("nested")
    assert shown(trace, "--exclude-domain", "other")["first"] == Faults(3000)
    assert shown(trace, "--range", "inner") == faults(inner=3000)
    inside = trace.value("select start_ns + 1000 from ranges where name = 'third'")
    assert shown(trace, "--from", inside)["second"] == Faults(6000)


def test_a_metric_named_like_a_column_does_not_hide_it(count, tmp_path):
    (tmp_path / "own.xml").write_text('<metric name="calls" expr="2*page_faults"/>')
    trace = count("nested", "calls", "--metrics", tmp_path / "own.xml")
    assert shown(trace, name="calls")["inner"] == 2
    assert shown(trace, name="calls:1")["inner"] // 2 == Faults(3000)


def test_a_ratio_comes_from_the_sums_of_its_parts(count):
    trace = count("times", "cpu_percent,context_switches")
    (_, busy), (_, asleep) = counted(trace, "cpu_time_ns")
    assert 20e6 <= busy < 25e6 and 0 < asleep < 10e6
    assert counted(trace, "context_switches")[1][1] >= 20
    (row,) = trace.view("range")
    assert list(row)[8:] == ["context_switches", "cpu_percent"]
    assert row["cpu_percent"] == pytest.approx(100 * (busy + asleep) / row["total_ns"])
    assert shown(trace, "--verbose", name="cpu_time_ns") == {"mixed": busy + asleep}
    each = 100 * busy / trace.value("select duration_ns from ranges where range_id = 1")
    assert counted(trace, "cpu_percent")[0][1] == pytest.approx(each, rel=0.01)


@pytest.mark.parametrize(("program", "scene"), [("marker_nvtx", "core"), ("marker_itt", "tasks")])
def test_the_other_dialects(record, program, scene):
    if not (PROGRAMS / program).exists():
        pytest.skip(f"{program} was not built")
    trace = record(PROGRAMS / program, scene, options=["--counters", "cpu_time_ns"])
    values = [value for _, value in counted(trace, "cpu_time_ns") if value]
    crossed = sum(number for kind, number, _ in losses(trace) if kind == "counters")
    assert values and len(values) + crossed == trace.value("select count(end_ns) from ranges")


def test_all_five_dialects_at_once(record):
    if not (PROGRAMS / "marker_mixed").exists():
        pytest.skip("marker_mixed was not built")
    trace = record(PROGRAMS / "marker_mixed", options=["--counters", "cpu_time_ns"])
    rows = trace.rows("""select source, count(*), sum(value > 0) from ranges r left join counters c
        using (process_id, range_id) where r.device is null and end_ns group by 1""")
    assert [row[0] for row in rows] == ["itt", "kerntrace", "mstx", "nvtx", "roctx"]
    assert [row for row in rows if row[1] != row[2]] == []


@pytest.mark.parametrize("scene", ["signals", "signal_halves", "signal_pauses", "exiting"])
def test_ranges_in_signal_handlers_and_destructors(record, scene):
    trace = record(PROGRAMS / "marker_own", scene, options=["--counters", "cpu_migrations"])
    uncounted = [name for name, value in counted(trace, "cpu_migrations") if value is None]
    assert len(uncounted) == trace.value("select count(*) - count(end_ns) from ranges")
    assert "counters" not in [kind for kind, _, _ in losses(trace)]


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two CPUs")
@pytest.mark.parametrize("how", ["root", "unprivileged", "refused"])
def test_what_the_kernel_counts_needs_no_permission(count, confined, how):
    names = "cpu_migrations,context_switches"
    trace = (
        count("migrate", names) if how == "root" else confined(how, "migrate", "--counters", names)
    )
    assert counted(trace, "cpu_migrations") == [("moves", 10)]
    assert counted(trace, "context_switches")[0][1] >= 10
    assert losses(trace) == []


def test_a_span_that_changes_threads_gets_none(count):
    trace = count("crossing")
    assert counted(trace) == [("handed over", None), ("kept", Faults(1000))]
    ((kind, number, reason),) = losses(trace)
    assert (kind, number) == ("counters", 1) and "another thread" in reason


def test_pauses_and_chosen_ranges(count):
    trace = count("pause")
    assert counted(trace) == [("on", Faults(1000)), ("into", Faults(6000))]
    assert trace.value("select count(*) from counters") == 2
    trace = count("nested", "page_faults", "--range", "inner", "--skip", 1, "--count", 1)
    assert counted(trace) == [("outer", Faults(5000)), ("inner", Faults(2000))]


@needs_perf
def test_hardware_counters_of_an_ordinary_user(confined):
    trace = confined(
        "unprivileged", "nested", "--counters", "instructions_per_cycle,cycles", env=PMU
    )
    assert shown(trace, name="cycles")["inner"] == Faults(3000)
    assert shown(trace, name="instructions_per_cycle")["inner"] == pytest.approx(1, abs=0.01)


@needs_perf
def test_a_forked_child_counts_for_itself(count):
    trace = count("fork", "cycles,cpu_percent", env=PMU)
    assert counted(trace, "cycles") == [("parent", Faults(1000)), ("child", Faults(2000))]
    assert trace.done.stdout == "1\n"
    assert shown(trace, "--range", "child", name="cpu_percent")["child"] > 0


@needs_perf
def test_threads_give_their_descriptors_back_and_take_only_a_share(count):
    trace = count("crowd", "cycles", env=PMU)
    assert trace.done.stdout.split() == ["64", "0"]
    assert counted(trace, "cycles") == [("worker", Faults(100))] * 64

    trace = count("few", "cycles,page_faults", env=PMU)
    assert trace.done.stdout.split() == ["32", "0"]
    assert [row[:2] for row in losses(trace)] == [("counters", 32)]
    done = kerntrace("report", trace, "--by", "range", "--format", "csv")
    assert "only some calls" in done.stderr
    assert shown(trace, name="cycles") == {"worker": None} and shown(trace)["worker"] >= 6400


@needs_perf
def test_a_program_that_reuses_our_descriptors(count):
    trace = count("hostile", "cycles", "--sample-counters", "cycles", env=PMU)
    assert dict(counted(trace, "cycles")) == faults(before=1000, during=None, after=1000)
    assert {kind for kind, _, why in losses(trace) if "closed" in why} == {
        "counters",
        "device_samples",
    }


@needs_perf
def test_a_multiplexed_counter_has_no_value(count):
    trace = count("pause", "cycles,page_faults", env={**PMU, "MOCK_PMU": "crowded"})
    assert trace.column("select distinct name from counters") == ["page_faults"]
    ((_, number, reason),) = losses(trace)
    assert number == 2 and "share the hardware" in reason


def test_absent_hardware_gives_no_zero(count):
    env = {**PMU, "MOCK_PMU": "none"}
    trace = count("pause", "cycles,instructions_per_cycle,page_faults", env=env)
    assert trace.column("select distinct name from counters") == ["page_faults"]
    ((_, _, reason),) = losses(trace)
    assert "cannot give cycles, instructions_per_cycle" in reason and "virtual PMU" in reason
    assert losses(count("pause", "memory", env=env)) == []
    verdict, text = diagnose(env=env, status=None)["counters"]
    assert verdict == "limited" and text.index("page_faults") < text.index("but not cycles")


def test_refused_permission_is_explained_first_and_tracing_goes_on(confined):
    for names, lost in [("cycles,page_faults", ["counters"]), ("memory", [])]:
        trace = confined("refused", "pause", "--counters", names)
        assert (
            "ask the administrator for kernel.perf_event_paranoid=2"
            in trace.done.stderr.splitlines()[0]
        )
        assert counted(trace) == [("on", Faults(1000)), ("into", Faults(6000))]
        assert [kind for kind, _, _ in losses(trace)] == lost


def test_an_empty_table_is_explained(count, record):
    assert "nothing was counted" in count("unmarked").done.stderr
    demo = BUILD / "examples/opencl/opencl_demo"
    trace = record(demo, options=["--counters", "dram_bytes"])
    ((kind, _, reason),) = losses(trace)
    assert kind == "counters" and "OpenCL offers no counters" in reason
    trace = record(demo, options=["--counters", "cpu_time_ns"])
    assert "OpenCL kernels get no counters" in trace.done.stderr and losses(trace) == []


def test_samples_cover_a_program_that_has_no_markers(record):
    trace = record(SCENES, "unmarked", options=["--sample-device", "--sample-interval", "10ms"])
    assert 8000 <= sampled(trace) < 9000 and sampled(trace, "cpu_time_ns") >= 40e6
    rows = trace.rows("""select time_ns, duration_ns, device from device_samples
        where name = 'page_faults' order by time_ns""")
    assert len(rows) >= 3 and {device for _, _, device in rows} == {None}
    for (start, length, _), (following, _, _) in zip(rows, rows[1:]):
        assert abs(start + length - following) < 1000
    assert rows[0][1] >= 10e6
    assert trace.value("select min(duration_ns) from device_samples where not additive") >= 9.99e6
    assert losses(trace) == []


@needs_perf
def test_samples_follow_new_threads_and_not_children(confined):
    options = ["--sample-counters", "cycles"]
    assert 8000 <= sampled(confined("unprivileged", "unmarked", *options, env=PMU), "cycles") < 9000
    trace = confined("unprivileged", "fork", *options, env=PMU)
    parent, child = trace.column("select sum(value) from device_samples group by process_id")
    assert 1000 <= parent < 2000 <= child < 3000


def test_samples_leave_a_pause_out(record):
    assert 5000 <= sampled(record(SCENES, "pause", options=["--sample-device"])) < 6000


def test_samples_leave_out_the_cpu_time_of_our_threads(record):
    trace = record(SCENES, "marking", options=["--sample-device"])
    assert 0 < sampled(trace, "cpu_time_ns") < int(trace.done.stdout) + 2e6
    totals = {row["name"]: row["total"] for row in trace.view("sample")}
    assert totals["cpu_time_ns"] == sampled(trace, "cpu_time_ns")
    assert "CPUs on average" in " ".join(trace.done.stderr.split())
