"""A trace survives its program and its disk, and says what it lost."""

import errno
import os
import shutil
import signal
import struct

import pytest
from support import KERNTRACE, Trace, execute, kerntrace
from support.forge import CLOSES, OPEN, Forge
from support.running import LIFE, await_ready, running, state_of, wait_until

KERNELS = "select count(*) from kernels where end_ns is not null"
MARKS = "select count(*) from marks"
TIMER = {"KERNTRACE_STORE": "timer"}


def says_incomplete(trace):
    return "incomplete" in trace.summary().splitlines()[0].lower()


def test_a_crash_keeps_every_record(record):
    trace = record(LIFE, "kernels", 50, "marks", 30_000, "crash", status=-signal.SIGSEGV)
    assert (trace.value(KERNELS), trace.value(MARKS)) == (50, 30_000)
    assert trace.value("select complete from processes") == 0
    assert says_incomplete(trace)
    assert not list(trace.path.glob("*.live"))


@pytest.mark.parametrize("env, pause_ms", [({}, 0), (TIMER, 1500)], ids=["mapped", "timer"])
def test_killing_the_whole_group_keeps_the_records(record, env, pause_ms):
    steps = ["kernels", 50, "marks", 30_000, "sleep", pause_ms, "kill-group"]
    trace = record(LIFE, *steps, env=env, start_new_session=True, status=-signal.SIGKILL)
    assert trace.done.stderr == ""
    assert (trace.value(KERNELS), trace.value(MARKS)) == (50, 30_000)
    assert says_incomplete(trace)


def test_a_kill_keeps_a_name_that_another_thread_was_still_adding(record):
    trace = record(LIFE.with_name("life_race"), status=-signal.SIGKILL)
    assert trace.column("select name from ranges") == ["contested"]


def test_the_timer_store_maps_no_file_and_loses_nothing(record):
    steps = ["kernels", 5, "marks", 30_000, "show", "maps", "_exit"]
    mapped, timed = (record(LIFE, *steps, env=env, options=["--strict"]) for env in ({}, TIMER))
    assert str(mapped) in mapped.done.stdout and str(timed) not in timed.done.stdout
    assert (timed.value(KERNELS), timed.value(MARKS)) == (5, 30_000)


def test_a_hang_shows_while_it_lasts_and_after_a_kill(tmp_path):
    trace = Trace(tmp_path / "trace")
    unfinished = "select name from api_calls where end_ns is null"
    with running(trace, LIFE, "kernels", 2, "hang") as process:
        program = await_ready(process)
        wait_until(lambda: trace.column(unfinished) == ["clWaitForEvents"])
        assert trace.value("select complete from processes") == 0
    wait_until(lambda: state_of(program) == "Z")
    assert (trace.column(unfinished), trace.value(KERNELS)) == (["clWaitForEvents"], 2)


def check_failed_disk(trace, stderr, cause, issued):
    (message,) = stderr.splitlines()
    assert os.strerror(cause) in message
    ((dropped, reason),) = trace.rows("select count, reason from losses")
    assert os.strerror(cause) in reason
    kept = trace.value(MARKS)
    # The tracer's records of its own stalls are dropped too, at most one for each chunk of marks.
    assert 0 < kept < issued <= kept + dropped < issued * 1.001
    assert says_incomplete(trace)


@pytest.mark.parametrize("env", [{}, TIMER], ids=["mapped", "timer"])
def test_a_full_disk(tmp_path, env):
    disk, trace = tmp_path / "disk", Trace(tmp_path / "copy")
    disk.mkdir()
    private = ["unshare", "--map-root-user", "--mount", "sh", "-ec"]
    mount = f"mount -t tmpfs -o size=300k none {disk}"
    if execute(*private, mount, status=None).returncode:
        pytest.skip("a tmpfs cannot be mounted here")
    run = f"{KERNTRACE} run -q -o {disk}/trace {LIFE} marks 10 sleep 700 marks 5000000"
    done = execute(*private, f"{mount}; {run}; cp -r {disk}/trace {trace}", env=env)
    check_failed_disk(trace, done.stderr, errno.ENOSPC, 5_000_010)


@pytest.mark.parametrize("env", [{}, TIMER], ids=["mapped", "timer"])
def test_a_file_size_limit_raises_no_signal(record, env):
    steps = ["limit-files", 20_000, "marks", 10, "sleep", 700, "marks", 1_000_000]
    trace = record(LIFE, *steps, options=["-q"], env=env)
    check_failed_disk(trace, trace.done.stderr, errno.EFBIG, 1_000_010)


def unprivileged(*command):
    """Root obeys permissions once it has given up its capabilities."""
    drop = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []
    return [*drop, *command]


def test_an_unwritable_folder_is_refused_before_the_start(tmp_path):
    tmp_path.chmod(0o555)
    for options in [], ["-o", "."], ["-o", "trace"]:
        command = unprivileged(KERNTRACE, "run", *options, "echo", "ran")
        done = execute(*command, cwd=tmp_path, status=125)
        (message,) = done.stderr.splitlines()
        assert "Permission denied" in message and not done.stdout


def test_a_folder_that_becomes_unwritable_does_not_harm_the_program(tmp_path):
    script = f"{LIFE} marks 1; chmod 555 trace; {LIFE} marks 100000 && echo unharmed"
    command = unprivileged(KERNTRACE, "run", "-q", "-o", "trace", "sh", "-c", script)
    done = execute(*command, cwd=tmp_path)
    (message,) = done.stderr.splitlines()
    assert "Permission denied" in message and done.stdout == "unharmed\n"
    trace = Trace(tmp_path / "trace")
    assert trace.value(MARKS) == 1
    assert "Permission denied" in trace.value("select reason from losses")


@pytest.mark.parametrize(
    "step, cause",
    [("forbid-threads", "no thread or memory"), ("use-up-descriptors", os.strerror(errno.EMFILE))],
)
def test_a_process_that_cannot_start_recording_is_a_loss(record, step, cause):
    # The parent is recording by then; the child has yet to start.
    steps = ["marks", 1, "fork", step, "marks", 2]
    trace = record(LIFE, *steps, options=["-q", "--strict"], status=124)
    assert trace.value(MARKS) == 3
    assert cause in trace.value("select reason from losses")
    kerntrace("run", "--strict", "--force", "-o", trace, LIFE, "marks", 1)


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    path = tmp_path_factory.mktemp("sound") / "trace"
    kerntrace("run", "-q", "-o", path, LIFE, "kernels", 20, "marks", 200_000)
    return path


@pytest.fixture
def stream(sound, tmp_path):
    (path,) = shutil.copytree(sound, tmp_path / "trace").glob("*.stream")
    return path


def test_a_truncated_trace_yields_its_sound_blocks(stream):
    whole, trace, kept = stream.read_bytes(), Trace(stream.parent), []
    for size in 0, 30, len(whole) // 3, len(whole) * 2 // 3, len(whole) - 1:
        stream.write_bytes(whole[:size])
        assert says_incomplete(trace)
        assert trace.value("select count(*) from losses") > 0
        kept.append(trace.value(MARKS))
    assert 0 == kept[1] < kept[2] < kept[3] <= kept[4]


def test_damage_costs_only_the_block_that_it_hit(stream):
    damaged, trace = bytearray(stream.read_bytes()), Trace(stream.parent)
    damaged[len(damaged) // 2] ^= 0x10
    stream.write_bytes(damaged)
    assert trace.value(KERNELS) == 20
    assert trace.value(MARKS) >= 200_000 - 16384
    assert "damaged" in trace.value("select reason from losses")
    assert says_incomplete(trace)


def test_a_damaged_closing_doubles_nothing(tmp_path):
    forge = Forge().process()
    forge.kernel("slow", 0, 0, submit=10, dispatch_id=1, flags=OPEN)
    forge.kernel("hung", 0, 0, submit=11, dispatch_id=2, flags=OPEN)
    forge.add("commit")
    forge.kernel("slow", 20, 50, submit=10, dispatch_id=1, flags=CLOSES)
    trace = forge.write(tmp_path / "trace")
    (stream,) = trace.path.glob("*.stream")
    closing = struct.pack("<IB", 0x4B42E7B7, 8)  # a block's magic and kind
    assert stream.read_bytes().count(closing) == 1
    stream.write_bytes(stream.read_bytes().replace(closing, bytes(5)))
    assert trace.rows("select name, duration_ns from kernels order by 1") == [
        ("hung", None),
        ("slow", 30),
    ]
    assert says_incomplete(trace)


@pytest.mark.parametrize("where", ["marker", "stream"])
def test_a_newer_format_is_refused(stream, where):
    if where == "marker":
        (stream.parent / "kerntrace").write_text("kerntrace trace, format 2\n")
        kerntrace("run", "--force", "-o", stream.parent, "true", status=125)
    else:
        whole = stream.read_bytes()
        stream.write_bytes(whole[:8] + struct.pack("<I", 2) + whole[12:])
    assert "newer kerntrace" in kerntrace("report", stream.parent, status=2).stderr
