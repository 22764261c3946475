"""Hosts that run out of room, refuse things, or whose clocks misbehave."""

import contextlib
import errno
import os
import signal
import time

import pytest
from support import PROGRAMS, execute, opencl
from support.running import started
from support.stress import DROPS_OLD_DATA, LEAVES_STEPS_OUT, REFUSE, WALL_CLOCK

SECOND = 10**9


@contextlib.contextmanager
def small_disk(folder, kilobytes):
    """Gives the words that run a command where `folder` is such a disk."""
    script = f"mount -t tmpfs -o size={kilobytes}k none {folder}; echo mounted; read line"
    with started("unshare", "--map-root-user", "--mount", "sh", "-ec", script) as holder:
        if holder.stdout.readline() != "mounted\n":
            pytest.skip("a tmpfs cannot be mounted here")
        yield ["nsenter", f"--target={holder.pid}", "--user", "--mount", "--preserve-credentials"]


def test_a_disk_that_fills_at_any_moment(job):
    disk = job.path.parent / "disk"
    disk.mkdir()
    job.path = disk / "trace"
    with small_disk(disk, job.chance.choice([64, 400, 4000])) as job.through:
        with job.running("mark", 400) as process:
            job.ledger.await_steps()
            time.sleep(job.chance.uniform(0, 0.2))
            execute(*job.through, "dd", "if=/dev/zero", f"of={disk}/other", "bs=4k", status=1)
            job.ledger.await_steps(10_000)
            if is_freed := job.chance.randrange(2):
                execute(*job.through, "rm", disk / "other")
            job.ledger.stop()
            job.finish(process)
        if job.is_complete():  # it was paused, dropped old data, or had no write due meanwhile
            assert is_freed or LEAVES_STEPS_OUT & set(job.features)
            return job.check_steps()
        assert os.strerror(errno.ENOSPC) in " ".join(job.stderr.split())
        assert os.strerror(errno.ENOSPC) in str(job.losses())
        kept = job.kept()
        job.check_nothing_is_invented(kept)
        if not LEAVES_STEPS_OUT & set(job.features):
            assert all(steps == list(range(len(steps))) for steps in kept.values())
            missing = sum(job.ledger.steps()) - sum(map(len, kept.values()))
            assert job.value("select sum(count) from losses") >= missing


def refuse(job, is_long):
    others = ["fallocate", "membarrier"] if is_long else []
    refused = ["locks", "mappings", *(what for what in others if job.chance.randrange(2))]
    job.through = [REFUSE, ",".join(refused)]


def test_locks_and_shared_mappings_refused(job, is_long):
    refuse(job, is_long)
    job.run(*job.chance.choice([("fork", 30), ("threads", 2000)]))
    job.check_complete()
    assert "ulimit" not in job.stderr, "the sampler names the wrong cause"


def test_sigkill_where_locks_and_shared_mappings_are_refused(job, is_long):
    refuse(job, is_long)
    with job.running("mark", 20) as process:
        job.ledger.await_steps()
        settled = job.settled_steps()
        assert not list(job.path.glob("*.live"))
        os.killpg(process.pid, signal.SIGKILL)
        job.finish(process, -signal.SIGKILL)
    job.check_cut_short(settled)


def test_a_reader_that_cannot_map_its_scratch_file_says_so(tmp_path):
    done = execute(
        REFUSE, "mappings", PROGRAMS / "test_scratch", env={"TMPDIR": tmp_path}, status=1
    )
    assert f"cannot map a temporary file in {tmp_path} (TMPDIR)" in done.stdout + done.stderr


def test_a_wall_clock_that_steps(job):
    job.env["LD_PRELOAD"] = WALL_CLOCK
    with job.running("fork", 60) as process:
        while process.poll() is None:
            size = job.chance.choice([SECOND, 3600 * SECOND, 400 * 86400 * SECOND])
            job.ledger.shift_wall_clock(job.chance.randrange(-size, size))
            time.sleep(job.chance.uniform(0, 0.02))
        job.finish(process)
    job.check_complete()
    # Each reading of the monotonic clock precedes its record, by little in the best of them.
    offsets = job.column(
        "select min(time_ns - cast(value as integer)) from annotations"
        " where name = 'monotonic' group by process_id having count(*) >= 3"
    )
    assert offsets or {"ctl", "sampled"} & set(job.features)
    assert max(offsets, default=0) - min(offsets, default=0) < SECOND // 100
    for table in "ranges", "windows", "processes":
        wrong = f"select * from {table} where duration_ns not between 0 and {600 * SECOND}"
        assert job.rows(wrong) == []


@pytest.mark.skipif(not opencl.LINKED.exists(), reason="built without OpenCL")
def test_a_device_clock_with_offset_and_drift(job, record):
    if "sampled" in job.features:
        pytest.skip("this program has no steps")
    env = opencl.faults(
        offset=job.chance.randrange(-(10**18), 10**18),
        ppm=job.chance.randrange(-300, 301),
        queued=job.chance.choice([0, job.chance.randrange(-40_000, 40_000)]),
    )
    # A pause would take calls from their work, and the counters say that OpenCL has none.
    env |= job.env | {"PLATFORM": "Portable"}
    trace = record(opencl.LINKED, "bursts", 3000, env=env, options=job.options)
    if DROPS_OLD_DATA & set(job.features) or "pc-samples" in job.features:
        assert [row["calls"] for row in trace.view("kernel")] == [3000]
        assert trace.view("kernel")[0]["total_ns"] == opencl.printed(trace, "busy")
        early = "select * from kernels k join api_calls a using (correlation_id)"
        assert trace.rows(f"{early} where k.start_ns < a.start_ns") == []
    else:
        opencl.check_bursts(trace, 3000)
