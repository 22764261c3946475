"""`kerntrace ctl`, and reading a trace while its job runs."""

import contextlib
import json
import os
import shutil
import signal
import sqlite3
import tempfile
from pathlib import Path

import pytest
from support import KERNTRACE, PROGRAMS, Trace, execute, jobs, kerntrace
from support.forge import Forge
from support.jobs import MS
from support.running import running, state_of, wait_until

PUPPET = PROGRAMS / "control_puppet"
STEPS = PROGRAMS / "control_steps"
MARKS = "SELECT name FROM marks ORDER BY time_ns"
REASONS = "SELECT reason FROM windows ORDER BY start_ns"
TWO_WORKERS = f"exec 3<&0; for r in 0 1; do RANK=$r WORLD_SIZE=2 {STEPS} 0 <&3 & done; wait"
NOBODY = 65534
EXITED, COPIED = 0, 3  # how a stream ends

needs_opencl = pytest.mark.skipif(not STEPS.exists(), reason="built without OpenCL")


class Job(Trace):
    def __init__(self, path, process):
        super().__init__(path)
        self.process = process

    def tell(self, *lines):
        """Returns the puppet's pid."""
        for line in lines:
            print(line, file=self.process.stdin, flush=True)
            pid = int(self.process.stdout.readline())
        return pid

    def await_workers(self):
        """Their pids."""
        lines = [self.process.stdout.readline().split() for _ in range(4)]
        return {int(number) for word, number in lines if word == "ready"}

    def ctl(self, *words, status=0):
        return kerntrace("ctl", self, *words, status=status)

    def states(self, order="status", *options, status=0):
        rows = json.loads(self.ctl(order, "--format", "json", *options, status=status).stdout)
        return [(row["state"], row["paused_by"]) for row in rows]

    def finish(self):
        self.process.stdin.close()
        assert self.process.wait(60) == 0


@pytest.fixture
def start(tmp_path):
    with contextlib.ExitStack() as stack:

        def start_job(*options, command=(PUPPET,), **start_options):
            path = tmp_path / "job.kerntrace"
            process = running(path, *command, options=["-q", *options], **start_options)
            job = Job(path, stack.enter_context(process))
            wait_until(lambda: list(path.glob("*.orders")))
            return job

        yield start_job


@needs_opencl
@pytest.mark.parametrize("store", ["", "timer"])
def test_a_job_with_two_workers_is_captured_twice(start, store):
    job = start("--start-paused", command=["sh", "-c", TWO_WORKERS], env={"KERNTRACE_STORE": store})
    pids = job.await_workers()
    rows = json.loads(job.ctl("status", "--format", "json").stdout)
    assert {row["pid"] for row in rows} == pids and {row["rank"] for row in rows} == {0, 1}
    assert {row["paused_by"] for row in rows} == {"--start-paused"}
    with_kernels = (
        "SELECT count(*) FROM windows w WHERE EXISTS (SELECT * FROM kernels k "
        "WHERE k.process_id = w.process_id AND submit_ns >= w.start_ns)"
    )
    for capture in (1, 2):
        assert job.ctl("resume").stdout == "2 processes answered: 2 recording.\n"
        wait_until(lambda capture=capture: job.value(with_kernels) == 2 * capture)
        assert job.ctl("pause").stdout == "2 processes answered: 2 paused by ctl.\n"
        assert job.value("SELECT count(end_ns) FROM windows") == 2 * capture
    job.finish()
    assert job.column(REASONS) == ["ctl resume"] * 4
    assert job.rows("SELECT * FROM losses") == []
    assert job.value("SELECT count(*) - count(end_ns) FROM kernels") == 0
    assert sorted(file.suffix for file in job.path.iterdir()) == ["", ".stream", ".stream"]


def test_a_pause_holds_against_the_program_and_a_resume_ends_any_pause(start):
    job = start()
    job.tell("mark first")
    job.ctl("pause")
    job.tell("resume", "mark held")
    job.ctl("resume")
    job.tell("mark second", "pause", "mark own pause")
    assert job.states() == [("paused", "program")]
    assert job.states("resume") == [("recording", None)]
    job.tell("mark third", "pause", "resume", "mark fourth")
    assert job.states("detach") == job.states("resume") == [("detached", None)]
    job.tell("resume", "mark detached")
    job.finish()
    assert job.column(MARKS) == ["first", "second", "third", "fourth"]
    assert job.column(REASONS) == ["start", "ctl resume", "ctl resume", "kt_resume"]


def test_range_and_delay_still_hold(start):
    job = start("--start-paused", "--range", "step")
    job.tell("push step", "mark before", "pop")
    assert job.states("resume") == [("paused", "--range")]
    job.tell("mark between", "push step", "mark inside", "pop")
    job.finish()
    assert job.column(MARKS) == ["inside"]
    job = start("--force", "--delay", "1h")
    job.tell("mark early")
    assert job.states("resume") == [("paused", "--delay")]


@pytest.mark.parametrize(
    "options, orders, first, marks",
    [
        ([], ["pause"], [], []),
        ([], ["detach", "resume"], [], []),
        (["--start-paused"], ["resume", "status"], [], ["late"]),
        (["--start-paused"], ["resume", "pause"], [], []),
        (["--start-paused"], ["resume"], ["pause"], []),
    ],
)
def test_a_process_that_comes_later_obeys_earlier_orders(start, options, orders, first, marks):
    job = start(*options)
    for order in orders:
        assert "no process is using" in job.ctl(order).stderr
    job.tell(*first, "mark late")
    job.finish()
    assert job.column(MARKS) == marks
    assert job.column(REASONS) == ["ctl resume"] * len(marks)


@pytest.mark.parametrize("store", ["", "timer"])
def test_a_snapshot_has_all_that_came_before_it(start, store):
    job = start(env={"KERNTRACE_STORE": store})
    for name in ("first", "second"):
        job.tell(f"mark {name}")
        said = job.ctl("snapshot").stdout
    assert f"{job.path}/snapshots/ctl-2" in said
    job.tell("mark third")
    job.finish()
    assert Trace(job.path / "snapshots" / "ctl-1").column(MARKS) == ["first"]
    assert Trace(job.path / "snapshots" / "ctl-2").column(MARKS) == ["first", "second"]
    assert job.column(MARKS) == ["first", "second", "third"]


def test_a_process_that_outlives_a_snapshot_is_running_in_it(start):
    job = start(command=["sh", "-c", f"echo push left | {PUPPET}; {PUPPET}"])
    job.process.stdout.readline()
    job.tell("push hung")
    job.ctl("snapshot")
    job.finish()
    snapshot = Trace(job.path / "snapshots" / "ctl-1")
    states = {row["name"]: row["state"] for row in snapshot.view("pending")}
    assert states == {"left": "exited", "hung": "running"}


@pytest.mark.parametrize("age, is_stuck", [(MS, False), (2000 * MS, True)])
def test_a_snapshot_names_an_open_range_only_if_it_looks_stuck(tmp_path, age, is_stuck):
    forge = Forge().process(end=None, alive=3000 * MS)
    forge.range("train", MS, None)
    forge.range("step", 3000 * MS - age, None)
    forge.add("life", time=3000 * MS, event=COPIED)
    assert ("Pending in pid 100: range 'step'" in forge.write(tmp_path / "t").summary()) == is_stuck


@pytest.mark.parametrize(
    "event, alive, words",
    [
        (COPIED, 2900 * MS, "has not entered. Open in rank 1: range 'load'"),
        (COPIED, 1000 * MS, "has not entered: rank 1 went silent 2.00 s before the others."),
        (EXITED, 3000 * MS, "has not entered: rank 1 has exited."),
    ],
)
def test_a_snapshot_of_a_hang_says_what_became_of_the_absent_rank(tmp_path, event, alive, words):
    job = jobs.Job(2).steps(3)
    job[0].operation("MPI_Allreduce", job[0].now, None, [0, 1])
    job[1].forge.range("load", job[1].clock(job[1].now), None)
    for rank, last in zip(job.ranks, [COPIED, event], strict=True):
        rank.forge.add("life", time=rank.clock(3000 * MS), event=last)
    assert words in jobs.said(job.write(tmp_path / "t", killed={0: 3000 * MS, 1: alive}))


def test_a_forked_child_is_steered_too(start):
    job = start()
    job.tell("mark parent")
    job.ctl("pause")
    job.tell("fork", "mark paused")
    assert job.states("resume") == [("recording", None)] * 2
    job.tell("mark child")
    job.finish()
    assert job.column(MARKS) == ["parent", "child"]


def test_those_that_do_not_answer_are_named(start):
    job = start(command=["sh", "-c", f"{PUPPET} </dev/null; echo mark a | {PUPPET}; {PUPPET}; cat"])
    job.process.stdout.readline()
    pid = job.tell("mark first")
    os.kill(pid, signal.SIGSTOP)
    wait_until(lambda: state_of(pid) == "T")
    said = job.ctl("pause", "--timeout", "0.1", status=1).stderr
    assert f"pid {pid} " in said and "stopped" in said
    os.kill(pid, signal.SIGCONT)
    assert sorted(job.states()) == [("ended", None), ("paused", "ctl")]
    os.kill(pid, signal.SIGKILL)
    wait_until(lambda: state_of(pid) == "Z")
    assert sorted(job.states(status=1)) == [("dead", None), ("ended", None)]


def test_a_process_that_looks_like_another_hosts_is_steered(start):
    elsewhere = ["unshare", "--uts", "--pid", "--fork", "--mount-proc"]
    if execute(*elsewhere, "true", status=None).returncode:
        pytest.skip("no namespaces")
    script = f"echo far > /proc/sys/kernel/hostname; exec {PUPPET}"
    job = start(command=[*elsewhere, "sh", "-c", script], env={"KERNTRACE_STORE": "timer"})
    job.tell("mark first")
    assert job.states("pause") == [("paused", "ctl")]
    os.killpg(job.process.pid, signal.SIGKILL)
    job.process.wait()
    assert job.states("resume", "--timeout", "0.3", status=1) == [("silent", None)]


def test_a_job_that_has_ended_and_bad_usage(start, tmp_path):
    job = start()
    job.tell("mark only")
    job.finish()
    assert "no job is running" in job.ctl("pause", status=1).stderr
    assert job.states(status=1) == [("ended", None)]
    assert "no order 'stop'" in job.ctl("stop", status=2).stderr
    assert "one order" in job.ctl(status=2).stderr
    assert "not a trace" in kerntrace("ctl", tmp_path, "pause", status=2).stderr


def spoil_mode(path):
    path.chmod(0o664)


def spoil_owner(path):
    if os.geteuid():
        pytest.skip("needs a second user")
    os.chown(path, NOBODY, NOBODY)


def spoil_link(path):
    path.symlink_to(path.rename(path.with_name("elsewhere")))


@pytest.mark.parametrize("spoil", [spoil_mode, spoil_owner, spoil_link])
def test_orders_that_another_user_could_write_are_not_obeyed(start, spoil):
    job = start()
    job.ctl("pause")
    spoil(next(job.path.glob("*.orders")))
    assert "only" in job.ctl("pause", status=2).stderr
    job.tell("mark recorded")
    job.finish()
    assert job.column(MARKS) == ["recorded"]


@pytest.mark.skipif(os.geteuid() != 0, reason="needs a second user")
def test_another_user_cannot_steer_the_job():
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        command, path = shutil.copy(KERNTRACE, folder), Path(folder, "job")
        with running(path, PUPPET, umask=0) as process:
            job = Job(path, process)
            job.tell("mark first")
            said = execute(command, "ctl", path, "pause", user=NOBODY, status=2).stderr
            assert "only the job's owner" in said
            assert job.states() == [("recording", None)]


@needs_opencl
@pytest.mark.parametrize("store", ["", "timer"])
def test_a_busy_job_can_be_read_again_and_again(start, tmp_path, store):
    churn = f"exec 3<&0; (for i in $(seq 20); do echo steps 500 | {PUPPET}; sleep 0.03; done) >&2 &"
    job = start(command=["sh", "-c", churn + TWO_WORKERS], env={"KERNTRACE_STORE": store})
    job.await_workers()
    wait_until(lambda: job.value("SELECT count(*) FROM kernels"))
    counts = [0]
    for _ in range(3):
        assert "still running" in job.summary()
        counts.append(sum(row["calls"] for row in job.view("kernel")))
        assert all("still running" in why for why in job.column("SELECT reason FROM losses"))
        kerntrace("view", job, "-o", tmp_path / "page.html")
        kerntrace("export", job, "--format", "perfetto", "-o", tmp_path / "out.pftrace")
    kerntrace("export", job, "--format", "sqlite", "-o", tmp_path / "out.db")
    with contextlib.closing(sqlite3.connect(tmp_path / "out.db")) as database:
        counts += database.execute("SELECT count(*) FROM kernels").fetchone()
    job.finish()
    counts.append(job.value("SELECT count(*) FROM kernels"))
    assert counts == sorted(counts) and counts[-2]
    assert job.rows("SELECT * FROM losses") == []
