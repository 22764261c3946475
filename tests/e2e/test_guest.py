"""The library follows a program through its life, and does not change it."""

import re
import sys

import pytest
import support
from support import LIBRARY, PROGRAMS, execute
from support.running import LIFE

KERNELS = "select count(*) from kernels where end_ns is not null group by process_id order by 1"
MARKS = "select count(*) from marks group by process_id order by 1"
STRICT = ["-q", "--strict"]


def status_field(done, name):
    return re.search(rf"^{name}:\s*(\S+)", done.stdout, re.MULTILINE)[1]


@pytest.mark.parametrize(
    "steps, kernels",
    [
        ("fork kernels 3", [3, 3]),
        ("fork kernels 3 _exit", [3, 3]),
        ("kernels 2 quick_exit", [2]),
        ("kernels 2 exec kernels 3", [2, 3]),
        ("kernels 2 failed-exec kernels 3", [5]),
        ("kernels 2 spawn kernels 3", [3, 5]),
        ("kernels 2 vfork kernels 3", [3, 5]),
        ("kernels 2 vfork-exit kernels 3", [5]),
    ],
)
def test_children_and_sudden_ends_lose_nothing(record, steps, kernels):
    trace = record(LIFE, *steps.split(), options=STRICT)
    assert trace.column(KERNELS) == kernels
    assert not list(trace.path.glob("*.live"))


def test_a_fork_does_not_repeat_its_parents_records(record):
    trace = record(LIFE, "kernels", 2, "marks", 10, "fork", "marks", 1, "_exit", options=STRICT)
    assert (trace.column(KERNELS), trace.column(MARKS)) == ([2], [1, 11])


def test_the_parent_of_a_daemon_ends_in_good_order(record):
    # `cat` waits for the daemon.
    trace = record("sh", "-c", f"{LIFE} marks 2 daemon marks 3 | cat", options=STRICT)
    assert trace.column(MARKS) == [2, 3]
    assert trace.column("select complete from processes") == [1, 1]
    assert not list(trace.path.glob("*.live"))


def test_a_shell_that_changes_folder(tmp_path):
    script = f"cd /; {LIFE} kernels 1 & {LIFE} kernels 2 | cat; wait; exec {LIFE} kernels 3"
    trace = support.record("relative", "sh", "-c", script, options=STRICT, cwd=tmp_path)
    trace.path = tmp_path / "relative"
    assert trace.column(KERNELS) == [1, 2, 3]


def test_a_child_with_an_emptied_environment(record):
    # PoCL needs to find the linker.
    trace = record("env", "-i", "PATH=/usr/bin:/bin", LIFE, "kernels", 3, options=STRICT)
    assert trace.column(KERNELS) == [3]


SHELL_OUT = """
import ctypes, os, sys
libc = ctypes.CDLL(None)
libc.popen.restype = ctypes.c_void_p
exec(sys.argv[1])
print(libc.system(os.fsencode(sys.argv[2])), libc.system(None), flush=True)
print(libc.pclose(ctypes.c_void_p(libc.popen(os.fsencode(sys.argv[2]), b"w"))))
libc.getenv.restype = ctypes.c_char_p
print(libc.getenv(b"LD_PRELOAD"))
"""


@pytest.mark.parametrize(
    "change", ["os.environ.clear()", "libc.clearenv()", "os.putenv('LD_PRELOAD', 'libm.so.6')"]
)
def test_system_and_popen_without_our_variables(record, change):
    line = f"""echo "$0" $# 'a  $b' \\'\nLD_PRELOAD= {LIFE} marks 3 _exit; exit 7"""
    command = [sys.executable, "-c", SHELL_OUT, change, line]
    trace = record(*command, options=STRICT)
    assert trace.done.stdout == execute(*command).stdout
    assert trace.column(MARKS) == [3, 3]


def test_a_command_too_long_for_our_variables_is_a_loss(record):
    command = [sys.executable, "-c", SHELL_OUT, "libc.clearenv()", "exit 7 #".ljust(131_000, "x")]
    trace = record(*command, options=STRICT, status=124)
    assert trace.done.stdout == execute(*command).stdout
    assert "system() or popen()" in trace.column("select reason from losses")[0]


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_python_multiprocessing(tmp_path, record, method):
    script = tmp_path / "workers.py"
    script.write_text(f"""
import ctypes, multiprocessing
def work(count):
    ctypes.CDLL("{PROGRAMS}/liblife_kernels.so").life_kernels(ctypes.c_long(count))
if __name__ == "__main__":
    context = multiprocessing.get_context("{method}")
    workers = [context.Process(target=work, args=[count]) for count in (4, 5)]
    [worker.start() for worker in workers]
    [worker.join() for worker in workers]
""")
    assert record(sys.executable, script, options=STRICT).column(KERNELS) == [4, 5]


def test_errno_is_kept(record):
    execute(LIFE, "errno")
    assert record(LIFE, "errno", options=STRICT).column(KERNELS) == [2]


def test_the_programs_own_preload_still_works(record):
    own = {"LD_PRELOAD": PROGRAMS / "liblife_preload.so"}
    command = ["sh", "-c", f"exec {LIFE} kernels 2 _exit"]
    trace = record(*command, options=STRICT, env=own)
    assert trace.done.stdout == execute(*command, env=own).stdout == "own clFinish\nown _exit\n"
    assert trace.column(KERNELS) == [2]


def test_closing_every_descriptor_harms_neither_side(tmp_path, record):
    trace = record(LIFE, "kernels", 2, "close-all", 3, options=STRICT, cwd=tmp_path)
    assert trace.column(KERNELS) == [5]


def test_a_process_ends_after_main_calls_pthread_exit(record):
    trace = record(LIFE, "marks", 1, "pthread_exit", options=STRICT, timeout=60)
    assert trace.column("select name from marks order by time_ns") == ["mark", "after main"]


def test_no_signal_handler_is_installed(record):
    command = [LIFE, "kernels", 1, "marks", 1, "show", "status"]
    traced, plain = record(*command).done, execute(*command)
    assert status_field(traced, "SigCgt") == status_field(plain, "SigCgt")


def test_a_process_that_touches_nothing_gets_no_thread_or_stream(record):
    trace = record(LIFE, "fork", "exec", "sleep", 50, "show", "status", options=STRICT)
    assert status_field(trace.done, "Threads") == "1"
    assert [file.name for file in trace.path.iterdir()] == ["kerntrace"]


def test_memory_does_not_grow_with_the_run(record):
    def peak_kb(kernels, marks):
        steps = ["kernels", kernels, "marks", marks, "show", "status"]
        trace = record(LIFE, *steps, options=STRICT)
        assert (trace.column(KERNELS), trace.column(MARKS)) == ([kernels], [marks])
        return int(status_field(trace.done, "VmHWM"))

    # Kept in memory, the longer run's records would take about 100 MB.
    assert peak_kb(10_000, 3_000_000) - peak_kb(1000, 1000) < 32_000


def test_the_library_needs_only_libc():
    needed = re.findall(r"NEEDED.*\[(.*)\]", execute("readelf", "-d", LIBRARY).stdout)
    assert "libc.so.6" in needed
    assert [name for name in needed if not re.match(r"lib(c|dl|pthread)\.|ld-linux", name)] == []


def test_the_library_exports_only_hooks_and_api():
    names = execute("nm", "-D", "--defined-only", "-j", LIBRARY).stdout.split()
    runtimes = r"cl[A-Z]|P?MPIX?_|mpi_|nccl|roctx|__itt_|InitializeInjection|InitInjection"
    libc = r"(_exit|_Exit|fork|daemon|f?exec[lv][a-z]*|posix_spawnp?|system|popen"
    libc += r"|opendir|closedir)(@|$)"
    api = r"kt_annotate_calls_1$|(kt_\w+@@)?KERNTRACE_[\d.]+$"  # test_sdk_package.py lists these
    # At a version that is not the default, and then the versions' own names.
    runtimes += r"|(_Z\d+)?(hip|hsa_)\w+@[^@]+$|(hip_|ROCR_|kerntrace_h)[\w.]+$"
    assert "clInitLayer" in names
    assert [name for name in names if not re.match(f"{runtimes}|{libc}|{api}", name)] == []
