"""`run --sample-every`, its estimates, and the summary's estimate of the tracer's cost."""

import json
import random
import re
import resource

import pytest
from support import PROGRAMS, kerntrace

PUPPET = PROGRAMS / "control_puppet"
STEPS = PROGRAMS / "control_steps"
UNITS = {"ns": 1, "µs": 1e3, "us": 1e3, "ms": 1e6, "s": 1e9}
NUMBERS = "SELECT value FROM annotations WHERE process_id = {} ORDER BY time_ns"

needs_opencl = pytest.mark.skipif(not STEPS.exists(), reason="built without OpenCL")


def sampling(every, *more):
    return ["--range", "step", "--sample-every", every, *more]


@pytest.fixture
def play(record):
    return lambda lines, *options: record(PUPPET, input="\n".join(lines) + "\n", options=options)


def by_name(trace, view, *options):
    return {row["name"]: row for row in trace.view(view, *options)}


def interval(row, column):
    return tuple(row[f"{bound}_{column}"] for bound in ("low", "estimated", "high"))


def covers(row, column, truth):
    low, _, high = interval(row, column)
    return low <= truth <= high


def said(text):
    return " ".join(text.split())


@needs_opencl
def test_ranks_sample_alike_and_estimates_stand_beside_exact_columns(record):
    ranks = f"for r in 0 1; do RANK=$r WORLD_SIZE=2 {STEPS} 2000 7 & done; wait"
    trace = record("sh", "-c", ranks, options=sampling(20))
    adds, checkpoints = (2 * int(word) for word in trace.done.stdout.split()[-2:])
    numbers = trace.column(NUMBERS.format(1))
    assert numbers == trace.column(NUMBERS.format(2))
    assert [number // 20 for number in numbers] == list(range(100))
    assert len({number % 20 for number in numbers}) >= 18
    assert numbers[:4] == [17, 28, 40, 79]  # in every run and release

    kernels = by_name(trace, "kernel")
    exact = trace.rows("SELECT name, count(*), sum(duration_ns) FROM kernels GROUP BY 1")
    assert {(name, row["calls"], row["total_ns"]) for name, row in kernels.items()} == set(exact)
    for name, truth in (("add", adds), ("empty", checkpoints)):
        row = kernels[name]
        assert row["estimated_calls"] == 20 * row["calls"]
        assert row["estimated_total_ns"] == 20 * row["total_ns"]
        assert covers(row, "calls", truth)
    (copy,) = trace.view("copy")
    assert covers(copy, "bytes", 4096 * checkpoints)
    assert interval(by_name(trace, "api")["clFinish"], "calls") == (4000,) * 3

    ranges = by_name(trace, "range")
    assert (ranges["step"]["calls"], interval(ranges["step"], "calls")) == (200, (4000,) * 3)
    assert interval(ranges["checkpoint"], "kernels") == interval(kernels["empty"], "calls")
    assert interval(ranges["epoch"], "total_ns") == (None,) * 3
    assert ranges["epoch"]["estimated_device_ns"] == 20 * ranges["epoch"]["device_ns"]

    # The second rank repeats the first, and so must not make the interval look surer.
    alone = interval(by_name(trace, "kernel", "--rank", "0")["add"], "calls")
    assert interval(kernels["add"], "calls") == pytest.approx([2 * n for n in alone], abs=1)

    summary = said(trace.done.stderr)
    assert "Sampled: 200 of 4,000 repetitions of range 'step' are recorded." in summary
    assert re.search(r"Estimated for all 4,000, with 95% intervals: kernels [^(]*\(.* to ", summary)
    assert len(trace.done.stderr.splitlines()) <= 40
    assert "Estimated for all 4,000" in kerntrace("report", trace, "--by", "kernel").stdout
    assert trace.rows("SELECT * FROM losses") == []


def test_the_intervals_cover_the_truth(play):
    chance = random.Random(1)
    shapes = {
        "even": lambda step, phase: chance.randint(0, 2),
        "periodic": lambda step, phase: int((step + phase) % 10 == 0),
        "rare": lambda step, phase: int(chance.random() < 0.08),
        "growing": lambda step, phase: int(chance.random() < step / 600),
        "bursts": lambda step, phase: 6 if chance.random() < 0.1 else chance.randint(0, 1),
    }
    truths, lines = dict.fromkeys((f"{shape} {n}" for shape in shapes for n in range(40)), 0), []
    for step in range(600):
        lines.append("push step")
        for name in truths:
            shape, phase = name.split()
            count = shapes[shape](step, int(phase))
            truths[name] += count
            lines += [f"push {name}", "pop"] * count
        lines.append("pop")
    rows = by_name(play(lines, "-q", *sampling(10)), "range")
    covered = {name for name in rows.keys() & truths if covers(rows[name], "calls", truths[name])}
    assert len(covered) >= 0.93 * len(truths)
    for shape in shapes:
        assert sum(name.startswith(shape) for name in covered) >= 35, shape
    # Each of 60 repetitions has a deviation of 0.82, so an honest interval is about 240 wide.
    widths = [row["high_calls"] - row["low_calls"] for name, row in rows.items() if "even" in name]
    assert 200 < sum(widths) / len(widths) < 290


@pytest.mark.parametrize("count", [1, 19, 45, 1003])
def test_every_repetition_is_counted(play, count):
    trace = play([f"steps {count}"], *sampling(20))
    assert f" of {count:,} repetition" in said(trace.done.stderr)
    if count == 1:
        assert "There are no estimates: no repetition was recorded" in said(trace.done.stderr)
    else:
        bounds = (None, 19, None) if count == 19 else (count,) * 3
        assert interval(by_name(trace, "range")["work"], "calls") == bounds


def test_a_range_that_the_sample_missed_is_not_called_absent(play):
    said = play(["steps 10"], *sampling(20)).done.stderr
    assert "Sampled: 0 of 10 repetitions" in said and "matched nothing" not in said
    said = play(["steps 10"], *sampling(20, "--range", "other")).done.stderr
    assert "--range 'step' matched nothing while recording was on" in said
    said = play(["mark only"], *sampling(20)).done.stderr
    assert "--range 'step' matched nothing\n" in said


def test_skipped_and_paused_repetitions_are_counted_but_not_estimated(play):
    lines = ["steps 110", "pause", "steps 500", "resume", "steps 100"]
    trace = play(lines, *sampling(10, "--skip", "10"))
    assert "Sampled: 20 of 710 repetitions" in said(trace.done.stderr)
    assert by_name(trace, "range")["work"]["estimated_calls"] == 200
    table = said(kerntrace("report", trace, "--by", "range").stdout)
    assert "Estimated for the 200 that ended and were not skipped or paused" in table


def test_one_in_one_is_exact(play):
    row = by_name(play(["steps 50"], *sampling(1)), "range")["work"]
    assert interval(row, "total_ns") == (row["total_ns"],) * 3


def test_there_are_no_estimates_where_they_would_be_wrong(play):
    trace = play(["overlap 100"], *sampling(5))
    assert "no estimates: repetitions overlap" in said(trace.done.stderr)
    assert interval(by_name(trace, "range")["step"], "calls") == (None,) * 3
    trace = play(["steps 100"], *sampling(5))
    assert by_name(trace, "range", "--to", "100s")["step"]["estimated_calls"] is None
    assert "estimated_calls" not in play(["steps 5"]).view("range")[0]


def epochs(*bodies):
    """One repetition of `epoch` for each. One in 4 records those numbered 3, 5 and 8."""
    return [line for body in bodies for line in ("push epoch", *body, "pop")]


BY_EPOCH = ["--range", "epoch", "--sample-every", 4]


@pytest.mark.parametrize(
    ("body", "each"),
    [
        (["child steps 5"], 5),
        (["steps 2", "child steps 5", "child steps 5"], 12),
        (["child steps 5;pop;steps 100"], 5),
        (["child steps 5;die"], 5),
        (["child steps 5;pop;die"], 5),
        (["child child steps 5"], 5),
        (["child steps 2;child steps 5"], 7),
        (["child steps 5;exec steps 100"], 5),
        (["steps 2", "child exec steps 100"], 2),
    ],
    ids=lambda value: ", ".join(value) if isinstance(value, list) else "",
)
def test_the_work_of_a_forked_child_is_a_part_of_the_repetition(play, body, each):
    lines = epochs(*[body] * 12)
    trace = play(lines, *BY_EPOCH)
    assert "Sampled: 3 of 12 repetitions of range 'epoch' are recorded. The" in said(
        trace.done.stderr
    )
    assert by_name(play(lines, "--range", "epoch"), "range")["work"]["calls"] == 12 * each
    rows = by_name(trace, "range")
    assert (rows["work"]["calls"], interval(rows["work"], "calls")) == (3 * each, (12 * each,) * 3)
    assert interval(rows["epoch"], "calls") == (12,) * 3


def test_children_give_the_interval_that_their_parent_would(play):
    own, forked = (
        by_name(play(epochs(*([f"{who}steps {n}"] for n in range(24))), *BY_EPOCH), "range")["work"]
        for who in ("", "child ")
    )
    low, estimate, high = interval(forked, "calls")
    assert low < estimate < high and (low, estimate, high) == interval(own, "calls")


def test_children_belong_to_their_own_parent(record, tmp_path):
    for name, count, steps in (("a", 12, 5), ("b", 9, 7)):
        lines = epochs(*[[f"child steps {steps};sleep 5"]] * count)
        (tmp_path / name).write_text("\n".join(lines) + "\n")
    script = f"{PUPPET} <{tmp_path}/a & {PUPPET} <{tmp_path}/b; wait"
    trace = record("sh", "-c", f"exec >/dev/null; {script}", options=BY_EPOCH)
    assert by_name(trace, "range")["work"]["estimated_calls"] == 12 * 5 + 9 * 7


def test_a_child_may_outlive_its_repetition(play):
    trace = play(["push epoch", "later steps 5", "pop", "join"] * 12, *BY_EPOCH)
    assert interval(by_name(trace, "range")["work"], "calls") == (60,) * 3


def test_a_child_may_go_on_with_repetitions_of_its_own(play):
    lines = epochs(*[["steps 1"]] * 12)
    lines[10] = "child steps 1;pop;" + ";".join(epochs(*[["steps 1"]] * 8))
    trace = play(lines, *BY_EPOCH)
    assert "Sampled: 5 of 20 repetitions" in said(trace.done.stderr)
    assert interval(by_name(trace, "range")["work"], "calls") == (20,) * 3


@pytest.mark.parametrize("number", [0, 3], ids=["unrecorded", "recorded"])
def test_a_worker_that_serves_later_repetitions_allows_no_estimates(play, number):
    bodies = [["steps 1"]] * 12
    bodies[number] = ["later steps 60"]
    lines = [*epochs(*bodies), "join"]
    trace = play(lines, *BY_EPOCH)
    assert "no estimates: a process that was forked in one repetition lives through" in said(
        trace.done.stderr
    )
    assert by_name(trace, "range")["work"]["estimated_calls"] is None
    whole = play(lines, "--range", "epoch", "--sample-every", 1)
    assert interval(by_name(whole, "range")["work"], "calls") == (71,) * 3


def test_a_child_of_a_repetition_that_was_not_recorded_allows_no_estimates(play):
    lines = [*epochs(*[["steps 1"]] * 4), "pause", *epochs(*[["child resume;steps 5"]] * 8)]
    assert "no estimates: a process was forked in a repetition that its parent did not" in said(
        play(lines, *BY_EPOCH).done.stderr
    )


@pytest.mark.parametrize("count", [2, 8])
def test_repetitions_outlast_their_processes(play, count):
    trace = play(["child steps 40", "sleep 300"] * count, "--keep", "100ms", *sampling(4))
    assert trace.value("select count(*) from ranges") == 20
    assert f"Sampled: {10 * count} of {40 * count} repetitions of range 'step'" in said(
        trace.summary()
    )


def test_repetitions_outlast_all_processes_that_had_any(record):
    """The process that holds their totals has no repetition, and neither has the one that stays."""
    other = f"env -u KERNTRACE_RANGE {PUPPET} 'steps 1'"
    script = f"{other}; {PUPPET} 'steps 40'; {PUPPET} 'steps 40'; sleep 0.3; {other}"
    trace = record("sh", "-c", script, options=["--keep", "100ms", *sampling(4)])
    assert trace.value("select count(*) from processes") == 2
    assert "Sampled: 20 of 80 repetitions of range 'step'" in said(trace.summary())


def test_bad_options(tmp_path):
    for options, words in ((["--sample-every", "5"], "needs --range"), (sampling(0), "0")):
        assert words in kerntrace("run", "-o", tmp_path / "t", *options, "true", status=125).stderr


def test_diff_is_not_fooled(play):
    whole, sampled = play(["steps 80"], "--range", "step"), play(["steps 80"], *sampling(20))
    done = kerntrace("diff", whole, sampled, "--fail-above", "3%", status=3)
    assert "the sampling differs: 1 in 1" in said(done.stdout + done.stderr)
    longer = play(["steps 81"], *sampling(20))
    rows = json.loads(kerntrace("diff", sampled, longer, "--format", "json", status=None).stdout)
    (wall,) = (row for row in rows if row["kind"] == "wall")
    windows = "SELECT sum(duration_ns) FROM windows"
    assert wall["base_ns"] == pytest.approx(sampled.value(windows) * 80 / 4, abs=1)
    assert wall["new_ns"] == pytest.approx(longer.value(windows) * 81 / 4, abs=1)


def cost_parts(trace, *options):
    """In nanoseconds, by name."""
    line = re.search(
        r"Tracing cost an estimated .*? or more: (.*?s)\.", said(trace.summary(*options))
    )
    parts = (part.split() for part in line[1].split(", ")) if line else ()
    return {name: float(number) * UNITS[unit] for name, number, unit in parts}


def test_the_summary_estimates_the_cost_of_tracing(play):
    few, many = play(["steps 1"]), play(["steps 50000"])
    start = few.value("SELECT sum(duration_ns) FROM overheads WHERE kind = 'tracer_start'")
    assert cost_parts(few)["start-up"] == pytest.approx(start, rel=0.01)
    assert 2 < cost_parts(many)["records"] / 2e5 < 5000
    assert cost_parts(many, "--range", "step") == {}


def test_the_estimate_is_within_the_cpu_time_that_the_run_took(play):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    trace = play(["steps 100000"], "-q")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    used_ns = 1e9 * (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)
    number, unit = re.search(r"threads used (\S+) (\w+) of CPU", said(trace.summary())).groups()
    threads_ns = float(number) * UNITS[unit]
    assert used_ns / 50 < threads_ns and threads_ns + cost_parts(trace).get("records", 0) < used_ns
