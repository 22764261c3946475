"""Stragglers and hangs in real jobs of four ranks, with and without one rank's clock shifted."""

import contextlib
import os
import select
import shutil
import signal
import subprocess

import pytest
from support import KERNTRACE, PROGRAMS, Trace, execute
from support.jobs import MS, column, said, stragglers
from support.mpi import LIBRARIES, mpirun
from support.running import wait_until

BOTH = {"SHIFT_REALTIME": 7, "SHIFT_MONOTONIC": 7}
SHIFTS = {
    "none": {},
    "realtime": {"SHIFT_REALTIME": -5},
    "both": BOTH,
    "both_without_counter": BOTH | {"KERNTRACE_CLOCK": "system"},
    "other_host": {"SHIFT_REALTIME": -3, "SHIFT_MONOTONIC": 11, "SHIFT_HOST": "elsewhere"},
}
CASES = [("openmpi", shift) for shift in SHIFTS] + [("mpich", "none"), ("mpich", "both")]
each_case = pytest.mark.parametrize(("library", "shift"), CASES)


def command(trace, library, shift, *arguments):
    program = PROGRAMS / f"ranks_job.{library}"
    if not program.exists():
        pytest.skip(f"{program.name} was not built")
    settings = {"LD_PRELOAD": PROGRAMS / "libranks_shift.so", "SHIFT_RANK": 1, **SHIFTS[shift]}
    words = [*mpirun(library, 4), KERNTRACE, "run", "-q", "-o", trace, "--", "sh", "-c"]
    script = 'LD_PRELOAD="$0:$LD_PRELOAD" exec env "$@"'
    rest = [settings.pop("LD_PRELOAD"), *(f"{k}={v}" for k, v in settings.items())]
    return [str(word) for word in (*words, script, *rest, program, *arguments)]


@pytest.fixture
def trace(tmp_path):
    return Trace(tmp_path / "job")


def assert_one_timeline(trace, shift):
    """No rank leaves an all-reduce before another has entered, beyond the stated error."""
    breach = trace.value(
        "select max(late) from (select max(start_ns) - min(end_ns) late from collectives"
        " where end_ns group by sequence)"
    )
    assert breach <= 2 * trace.value("select max(clock_error_ns) from processes") + MS // 10
    moved = trace.column(
        "select round(clock_shift_ns / 1e9) from processes"
        " where process_id in (select process_id from collectives) order by rank"
    )
    assert moved == [0, -SHIFTS[shift].get("SHIFT_REALTIME", 0), 0, 0]


@each_case
def test_a_delayed_rank_is_named(trace, library, shift):
    execute(*command(trace, library, shift, "slow", 2, 30))
    rows = trace.view("rank")
    assert column(rows, "straggler") == [0, 0, 1, 0], rows
    assert rows[2]["cause"] == "load"
    assert rows[2]["excess_per_step_ns"] == pytest.approx(20 * MS, rel=0.4)
    assert "Straggler: rank 2" in said(trace)
    assert_one_timeline(trace, shift)


@pytest.mark.parametrize("scene", ["halo", "test", "probe"])
def test_a_neighbour_that_waits_for_the_straggler_is_not_blamed(trace, scene):
    execute(*command(trace, "openmpi", "none", scene, 2, 30))
    rows = trace.view("rank")
    assert column(rows, "straggler") == [0, 0, 1, 0], rows
    # Ranks 0 and 3 wait 20 ms in each of 29 all-reduces.
    assert rows[2]["wait_caused_ns"] == pytest.approx(2 * 29 * 20 * MS, rel=0.5), rows


@pytest.mark.parametrize("library", LIBRARIES)
def test_a_rank_delayed_while_the_all_reduce_is_under_way_is_named(trace, library):
    execute(*command(trace, library, "none", "overlap", 2, 30))
    rows = trace.view("rank")
    assert column(rows, "straggler") == [0, 0, 1, 0], rows
    assert rows[2]["cause"] == "load"


@each_case
def test_an_even_job_has_no_straggler(trace, library, shift):
    execute(*command(trace, library, shift, "even", 0, 40))
    assert stragglers(trace) == [0] * 4, trace.view("rank")


@pytest.mark.parametrize(("lacking", "expected"), [(0, [None, 0, 1, 0]), (2, [None] * 4)])
def test_a_copy_that_lacks_a_rank(trace, tmp_path, lacking, expected):
    execute(*command(trace, "openmpi", "none", "slow", 2, 30))
    pid = trace.value(f"select pid from processes where rank = {lacking}")
    shutil.copytree(
        trace.path, tmp_path / "copy", ignore=shutil.ignore_patterns(f"*[-.]{pid}[-.]*")
    )
    assert stragglers(Trace(tmp_path / "copy")) == expected


def assert_rank_3_is_absent(trace, state):
    rows = [row for row in trace.view("pending") if row["kind"] != "range" or row["rank"] == 3]
    assert [(row["rank"], row["kind"], row["name"]) for row in rows] == [
        *((rank, "collective", "MPI_Allreduce") for rank in range(3)),
        (3, "not_entered", "MPI_Allreduce"),
        (3, "range", "step"),
        (3, "range", "load"),
    ]
    assert set(column(rows, "state")) == {state}
    assert all(0 <= age < 60_000 * MS for age in column(rows, "age_ns"))
    assert "sequence 4), which rank 3 has not entered" in said(trace)


@each_case
def test_a_hang_is_explained_live_and_after_a_kill(trace, library, shift):
    waiting = "select count(*) from collectives where end_ns is null and sequence = 4"
    with subprocess.Popen(
        command(trace, library, shift, "hang", 3, 9), stdout=subprocess.PIPE
    ) as job:
        handles = [os.pidfd_open(int(job.stdout.readline())) for _ in range(4)]
        try:
            wait_until(lambda: trace.value(waiting) == 3)
            assert_rank_3_is_absent(trace, "running")
        finally:
            for number in (signal.SIGSTOP, signal.SIGKILL):
                for handle in handles:
                    with contextlib.suppress(ProcessLookupError):
                        signal.pidfd_send_signal(handle, number)
            for handle in handles:
                select.select([handle], [], [], 30)  # the launcher may end before a rank has
                os.close(handle)
        job.communicate()
    assert_rank_3_is_absent(trace, "stopped")


@pytest.mark.parametrize("library", LIBRARIES)
def test_a_rank_that_dies(trace, library):
    assert execute(*command(trace, library, "none", "die", 3, 9), status=None).returncode
    assert_rank_3_is_absent(trace, "stopped")
