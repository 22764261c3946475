"""`report --by finding`, on forged programs with one fault each and on a real one."""

import pytest
from support import PROGRAMS, kerntrace, record
from support.forge import Forge
from support.jobs import MS, US, Job, said
from support.opencl import printed


class Program:
    """Starts up for long, and then keeps its device busy, but for what a test adds."""

    def __init__(self):
        self.forge, self.now = Forge(), 500 * MS
        self.forge.call("build", 100 * MS, 400 * MS, "build")

    def compute(self, duration=10 * MS, name="gemm"):
        self.forge.call("launch", self.now - 9 * US, self.now - 5 * US)
        self.forge.kernel(name, self.now, self.now + duration, submit=self.now - 9 * US)
        self.now += duration

    def host(self, duration, kind=None):
        if kind:
            self.forge.call(kind, self.now, self.now + duration, kind)
        self.now += duration
        self.forge.kernel("gemm", self.now, self.now + 10 * US)
        self.now += 10 * US

    def copy(self, duration, size, pageable=0):
        self.forge.call("memcpy", self.now, self.now + duration, "copy")
        self.forge.copy(
            self.now + US, self.now + duration, size, submit=self.now, pageable=pageable
        )
        self.now += duration

    def steps(self, fault, count=10):
        for step in range(count):
            start = self.now
            self.compute()
            faulty = self.now
            fault(self, step)
            if self.now > faulty:
                self.forge.range("fault", faulty, self.now - 1)
            self.compute(MS)
            self.forge.range("step", start - 10 * US, self.now - 11 * US)
        return self

    def write(self, path):
        whole = Forge().process(end=self.now + 300 * MS)
        whole.lines += self.forge.lines
        return whole.write(path / "t")


def found(trace, *options):
    return [(r["kind"], r["subject"], r["saving_ns"]) for r in trace.view("finding", *options)]


def about(kind, subject, saving):
    return (kind, subject, pytest.approx(saving, rel=0.001))


def wait_often(program, _):
    for _ in range(20):
        program.forge.call("sync", program.now - 5 * US, program.now + 10 * US, "wait")
        program.host(100 * US)


FAULTS = {
    "slow_host": lambda p, _: p.host(2 * MS),
    "needless_wait": wait_often,
    "launch_bound": lambda p, _: [p.host(20 * US) for _ in range(100)],
    "tiny_copies": lambda p, _: [p.copy(10 * US, 4) for _ in range(200)],
    "pageable_copy": lambda p, _: p.copy(2 * MS, 10**7, pageable=1),
    "unhidden_copy": lambda p, _: p.copy(2 * MS, 10**7),
    "repeated_compilation": lambda p, _: p.host(2 * MS, "build"),
    "repeated_allocation": lambda p, _: p.host(2 * MS, "allocate"),
}


@pytest.mark.parametrize("kind", FAULTS)
def test_a_fault_is_the_only_finding(tmp_path, kind):
    trace = Program().steps(FAULTS[kind]).write(tmp_path)
    assert found(trace) == [(kind, "fault", 20 * MS)]
    *_, last = (line for line in trace.summary().splitlines() if not line.startswith("    "))
    assert last.startswith(f"20.0 ms  {kind} in 'fault': ")


def test_a_well_tuned_program_has_no_finding(tmp_path):
    def hidden_copy(program, step):
        program.forge.copy(program.now - 8 * MS, program.now - MS, 10**8, pageable=0)
        if step == 0:
            program.host(200 * MS, "build")

    trace = Program().steps(hidden_copy).write(tmp_path)
    assert found(trace) == []
    assert "Findings" not in trace.summary()
    assert "step 0 is the worst at 211 ms, with 200 ms more in call 'build'" in said(trace)
    assert kerntrace("report", trace, "--by", "finding").stdout.startswith("No findings.")


def test_many_small_ranges_are_summed(tmp_path):
    def operators(program, _):
        for number in range(20):
            program.forge.range(f"op{number}", program.now + 1, program.now + 501 * US)
            program.host(500 * US)

    rows = found(Program().steps(operators).write(tmp_path))
    assert len(rows) == 6 and rows[0] == about("slow_host", "fault", 75 * MS)
    assert sum(saving for *_, saving in rows) == pytest.approx(100 * MS, rel=0.001)


def test_small_ranges_with_none_around_them_are_summed_as_others(tmp_path):
    program = Program()
    program.compute()
    for number in range(200):
        program.forge.range(f"op{number}", program.now + 1, program.now + 501 * US)
        program.host(500 * US)
    assert found(program.write(tmp_path)) == [about("slow_host", "(other ranges)", 100 * MS)]


def test_operators_are_no_steps(tmp_path):
    program = Program()
    for _ in range(5):
        program.forge.range("aten::mm", program.now - 10 * US, program.now)
        program.compute()
    assert program.write(tmp_path).view("step") == []


def test_work_that_starts_late_is_not_launch_bound(tmp_path):
    def held_back(program, _):
        program.forge.kernel("gemm", program.now + 8 * MS, program.now + 9 * MS, submit=program.now)
        program.now += 9 * MS

    assert found(Program().steps(held_back).write(tmp_path)) == [("late_start", "fault", 80 * MS)]


def test_a_slow_kernel_explains_the_worst_step(tmp_path):
    trace = Program().steps(lambda p, i: i == 6 and p.compute(30 * MS, "sort")).write(tmp_path)
    assert found(trace) == [("slow_step", "step 6", 30 * MS)]
    assert (
        "10 steps of 'step': median 11.0 ms, p99 38.3 ms; step 6 is the worst at 41.0 ms, "
        "with 30.0 ms more in kernel 'sort' (1, usually 0)."
    ) in said(trace)


@pytest.mark.parametrize(
    "kind, tid, call, blamed, advice",
    [
        ("tracer_stall", 100, None, "overhead 'tracer_stall'", "Tracing took this time"),
        ("cupti", 100, "launch", "overhead 'cupti'", "Tracing took this time"),
        ("jit", 100, "launch", "overhead 'jit'", "Compile and load"),
        ("jit", 101, "launch", "overhead 'jit'", "Compile and load"),
        ("module_load", 100, "launch", "overhead 'module_load'", "Compile and load"),
        ("command_buffer_full", 100, "launch", "call 'launch'", "Make its extra work rarer"),
        ("cupti", 101, None, "range 'fault'", "Make its extra work rarer"),
    ],
)
def test_an_overhead_explains_the_step_that_it_held_up(tmp_path, kind, tid, call, blamed, advice):
    def hold_up(program, step):
        if step == 6:
            start, end = program.now + US, program.now + 30 * MS - US
            program.forge.add("overhead", tid=tid, start=start, end=end, kind=kind)
            if call:
                program.forge.call(call, start - 1, end + 1, tid=tid)
            program.host(30 * MS)

    trace = Program().steps(hold_up).write(tmp_path)
    (slow,) = (row for row in trace.view("finding") if row["kind"] == "slow_step")
    assert f"with 30.0 ms more in {blamed}" in slow["detail"]
    assert slow["advice"].startswith(advice)


def host_steps(path, excess, skip=0, name="step"):
    """300 steps of 5 ms and no device, after a long start. Step 25 is slow."""
    forge, now = Forge().process(end=100_000 * MS, uuid=None, on=int(not skip)), 90_000 * MS
    if skip:
        forge.add("window", time=now - 1, on=1, reason="--range")
    for step in range(skip, 300):
        end = now + 5 * MS + excess * (step == 25)
        forge.range(name.format(step), now, end)
        now = end + 1
    return forge.write(path / "t")


@pytest.mark.parametrize("excess, counts", [(6 * MS, False), (45 * MS, False), (47 * MS, True)])
def test_without_a_device_a_slow_step_needs_its_share_of_the_steps(tmp_path, excess, counts):
    trace = host_steps(tmp_path, excess)
    assert found(trace) == [("slow_step", "step 25", pytest.approx(excess, rel=0.01))] * counts
    assert "step 25 is the worst" in said(trace)


@pytest.mark.parametrize(
    "skip, name, cut, subject",
    [
        (10, "step", [], "step 15, counting only those in the trace"),
        (10, "ProfilerStep#{}", [], "step 25"),
        (0, "step", ["--from", "90051ms"], "step 15, counting only those in the cut"),
    ],
)
def test_a_step_number_says_when_it_is_not_the_programs(tmp_path, skip, name, cut, subject):
    trace = host_steps(tmp_path, 100 * MS, skip, name)
    assert [row[1] for row in found(trace, *cut)] == [subject]


def test_a_slow_step_is_not_counted_twice(tmp_path):
    trace = Program().steps(lambda p, i: i == 6 and p.host(30 * MS)).write(tmp_path)
    assert found(trace) == [("slow_host", "fault", 30 * MS), ("slow_step", "step 6", None)]
    assert "more in range 'fault'" in trace.view("finding")[1]["detail"]


@pytest.mark.parametrize("stride", [0, 1 << 20])
def test_only_pages_that_move_again_are_thrashing(tmp_path, stride):
    def fault(program, step):
        program.forge.add(
            "page_migration",
            **dict(submit=program.now, start_ns=program.now, end_ns=program.now + 2 * MS),
            **dict(operation="migrate", trigger="host_fault", direction="device_to_host"),
            **dict(address=4096 + step * stride, bytes=1 << 20, device=1, from_device=1),
        )
        program.host(2 * MS)

    expected = [] if stride else [about("page_thrashing", "pid 100", 18 * MS)]
    assert found(Program().steps(fault).write(tmp_path)) == expected


def busy_job(ranks=4):
    job = Job(ranks)
    for _ in range(20):
        for rank in job.ranks:
            start = rank.now
            rank.work(2 * MS + 20 * MS * (rank.number == 2), "load")
            rank.forge.kernel("gemm", rank.clock(rank.now), rank.clock(rank.now + 10 * MS))
            rank.work(10 * MS)
            rank.forge.range("step", rank.clock(start - 1), rank.clock(rank.now))
        job.meet()
    return job


def test_a_straggler_takes_its_time_from_the_range(tmp_path):
    straggler, host = found(busy_job().write(tmp_path / "t"))
    assert straggler == about("straggler", "rank 2", 19 * 20 * MS)
    assert host == about("slow_host", "load", 20 * 22 * MS - straggler[2])


@pytest.mark.parametrize("in_call", [False, True])
def test_a_rank_that_the_tracer_holds_up_is_not_blamed_for_it(tmp_path, in_call):
    job = Job(4)
    for _ in range(20):
        start, end = job[2].clock(job[2].now + US), job[2].clock(job[2].now + 20 * MS + US)
        job[2].forge.add("overhead", tid=102, start=start, end=end, kind="tracer_stall")
        if in_call:
            job[2].forge.call("launch", start - 1, end + 1)
        job.steps(1, slow=[2])
    trace = job.write(tmp_path / "t")
    assert "It spends 20.0 ms more a step in overhead 'tracer_stall'." in said(trace)
    assert trace.view("finding")[0]["advice"].startswith("Tracing took this time")


@pytest.mark.parametrize("width", [80, 100])
def test_a_full_summary_fits_the_screen(tmp_path, width):
    job = busy_job(12)
    for rank in job.ranks:
        for i in range(12):
            start = rank.clock(rank.now)
            rank.forge.call(f"call{i}", start, start + US, "copy")
            rank.forge.copy(start, start + MS, name=f"copy{i}")
            rank.forge.kernel(f"kernel{i}", start, start + US)
            rank.work(5 * MS, f"range{i}")
    for name in ["MPI_Bcast", "MPI_Gather", "MPI_Barrier", "MPI_Scan"]:
        job.meet(name=name)
    summary = kerntrace("report", job.write(tmp_path / "t"), env={"COLUMNS": width}).stdout
    lines = summary.splitlines()
    assert len(lines) <= 40, summary
    assert "straggler (rank 2)" in summary


def test_three_planted_faults_are_named_and_sized(tmp_path):
    trace = record(tmp_path / "t", PROGRAMS / "opencl_planted", 20, 15_000)
    savings = {(kind, subject): saving for kind, subject, saving in found(trace)}
    for key, word in [
        (("slow_host", "load"), "slept"),
        (("unhidden_copy", "fetch"), "read"),
        (("launch_bound", "burst"), "launched"),
    ]:
        assert savings.get(key) == pytest.approx(printed(trace, word), rel=0.1), savings
