"""The Python package, installed from its wheel into a new environment."""

import json
import re
import shutil
import sys
import sysconfig
import tarfile
from pathlib import Path

import pytest
from support import KERNTRACE, ROOT, Trace, execute
from support.forge import Forge
from support.mpi import mpirun
from support.package import PIP, SCENES, built

MONITORS = SCENES / "monitors.py"


class Environment:
    """Holds nothing but the wheel. `peers` lets a program import PyOpenCL, pyarrow and the like."""

    peers = {"PYTHONPATH": sysconfig.get_path("platlib")}

    def __init__(self, folder):
        self.python, self.command = folder / "bin/python", folder / "bin/kerntrace"
        execute(sys.executable, "-m", "venv", "--without-pip", folder)
        execute(*PIP, "--python", self.python, "install", "--no-index", built("*.whl"))

    def run(self, *arguments, **options):
        return execute(self.python, *arguments, **options)


@pytest.fixture(scope="module")
def venv(tmp_path_factory):
    return Environment(tmp_path_factory.mktemp("venv"))


@pytest.fixture(autouse=True)
def outside_the_checkout(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_wheel_is_whole(venv):
    version = execute(KERNTRACE, "--version").stdout.split()[1]
    assert built("*.whl").name.startswith(f"kerntrace-{version}-cp39-abi3-linux_")
    script = """if True:
        import kerntrace, kerntrace.dask, os
        from kerntrace import itt, mspti, mstx
        print(kerntrace.__version__, *os.listdir(kerntrace.__path__[0]))"""
    assert {version, "py.typed", "_record.pyi"} <= set(venv.run("-c", script).stdout.split())
    found, expected = (
        re.findall(r"^\w+ +\w+", execute(command, "doctor", status=None).stdout, re.MULTILINE)
        for command in (venv.command, KERNTRACE)
    )
    assert found == expected != []


def test_the_command_leaves_a_program_as_it_is(venv):
    show = ["sh", "-c", "grep SigIgn /proc/self/status; echo $LC_CTYPE; exit 7"]
    options = dict(status=7, env={"LC_ALL": "", "LC_CTYPE": "", "LANG": "C"})
    assert execute(venv.command, "run", *show, **options).stdout == execute(*show, **options).stdout


def test_a_git_url_gives_what_the_wheel_was_built_from(tmp_path):
    """The wheel was built from the sdist. A second build is slow, so this stops short of it."""
    with tarfile.open(built("*.tar.gz")) as sdist:
        packed = {name.partition("/")[2] for name in sdist.getnames()}
    clone = tmp_path / "repository"
    for name in ("cmake", "include", "python", "src"):
        shutil.copytree(ROOT / name, clone / name)
    for name in (".gitignore", "CMakeLists.txt", "LICENSE", "README.md", "pyproject.toml"):
        shutil.copy(ROOT / name, clone)
    git = ["git", "-C", clone, "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for words in (["init"], ["add", "."], ["commit", "-m", "All"]):
        execute(*git, *words)
    tracked = set(execute(*git, "ls-files").stdout.splitlines())
    assert tracked == {name for name in packed if (clone / name).is_file()}
    install = ["install", "--dry-run", "--no-index", "--no-build-isolation", "--report", "-"]
    (item,) = json.loads(execute(*PIP, *install, f"git+file://{clone}").stdout)["install"]
    assert item["metadata"]["name"] == "kerntrace"
    assert all("extra ==" in need for need in item["metadata"]["requires_dist"])


@pytest.mark.parametrize(
    "scene", "domains period bad_arguments stopping_in_a_callback forking falling_behind".split()
)
def test_monitors_with_no_other_package(venv, scene):
    done = venv.run("-W", "ignore::DeprecationWarning", MONITORS, scene)
    assert done.stderr == ""


def test_exceptions_in_a_callback_are_reported(venv):
    errors = re.findall(r"^\w+(?:Error|Exit)", venv.run(MONITORS, "raising").stderr, re.MULTILINE)
    assert errors == ["ZeroDivisionError", "SystemExit", "KeyError"]


def test_an_exit_delivers_what_is_left(venv):
    done = venv.run(MONITORS, "exiting", status=3)
    assert (done.stdout, done.stderr) == ("last words\n", "")


WORKER = """
import multiprocessing, sys, threading, time
from kerntrace import mark, mspti

def start():
    mspti.MstxMonitor().start(lambda data: print(data.name, flush=True))

def work(way):
    if way != "imported":
        start()
    if way == "thread":
        threading.Thread(target=lambda: (time.sleep(0.3), mark(way))).start()
    else:
        mark(way)

if __name__ == "__main__":
    context = multiprocessing.get_context(sys.argv[1])
    context.set_forkserver_preload([])
    worker = context.Process(target=work, args=sys.argv[2:])
    worker.start()
    worker.join()
elif sys.argv[2] == "imported":
    start()
"""


@pytest.mark.parametrize("method", ["fork", "forkserver", "spawn"])
def test_a_worker_s_exit_does_too(venv, method):
    Path("worker.py").write_text(WORKER)
    for way in ["plain", "thread"] + ["imported"] * (method != "fork"):
        done = venv.run("worker.py", method, way)
        assert (done.stdout, done.stderr) == (f"{way}\n", "")


@pytest.mark.parametrize("scene", ["kernels", "dialects", "unfinished", "profiling"])
def test_a_plain_script(venv, scene):
    done = venv.run(MONITORS, scene, env=venv.peers)
    assert scene != "profiling" or re.search(r" 40 .* on\n", done.stdout), done.stdout


def test_under_the_command_of_another_install(venv, record):
    trace = record(venv.python, MONITORS, "kernels", env=venv.peers)
    assert trace.rows("select name, count(*) from kernels group by 1") == [("on", 55), ("up", 211)]
    assert trace.rows("select source, name from ranges where device is null") == [("mstx", "timed")]


@pytest.mark.parametrize("traced", [False, True])
def test_mpi4py(venv, traced):
    prefix = [venv.command, "run", "-o", "job"] if traced else []
    env = {**venv.peers, "MPI4PY_MPIABI": "openmpi"}
    execute(*mpirun("openmpi", 2), *prefix, venv.python, MONITORS, "collectives", env=env)
    count = "select count(*) from collectives where name = 'MPI_Allreduce'"
    assert not traced or Trace("job").value(count) == 40


def test_start_warns_of_a_runtime_that_came_first(venv):
    script = """if True:
        import mpi4py
        mpi4py.rc.initialize = False
        import mpi4py.MPI, ittapi, kerntrace
        from kerntrace import mspti
        print(mspti.HcclMonitor().start(print).name)
        mspti.MstxMonitor().start()
        with kerntrace.profile() as trace:
            pass
        print(len(list(trace.table("losses"))))"""
    done = venv.run("-c", script, env={**venv.peers, "MPI4PY_MPIABI": "openmpi"})
    assert done.stdout == "MSPTI_SUCCESS\n1\n"
    assert re.search("<string>:6: RuntimeWarning: MPI .*kerntrace run", done.stderr), done.stderr
    assert re.findall(r"RuntimeWarning: (\w+)", done.stderr) == ["MPI", "ittapi", "MPI"]


@pytest.mark.parametrize(
    "hook", ["NVTX_INJECTION64_PATH", "INTEL_LIBITTNOTIFY64", "MSTX_INJECTION_PATH"]
)
def test_start_warns_of_a_marker_hook_that_another_tool_holds(venv, hook):
    script = """if True:
        import kerntrace
        from kerntrace import mspti
        mspti.HcclMonitor().start(print)
        mspti.MstxMonitor().start()
        with kerntrace.profile() as trace:
            pass
        print(*trace.table("losses", columns=["kind"]))"""
    done = venv.run("-c", script, env={hook: "/theirs.so"})
    assert done.stdout == "('markers',)\n"
    warned = re.findall(rf"<string>:(\d): RuntimeWarning: .*/theirs.so.*{hook}", done.stderr)
    assert warned == ["5", "6"], done.stderr


def test_a_profile_lacks_the_ranges_that_were_open_before_it(venv):
    script = """if True:
        import kerntrace
        with kerntrace.range("outer"), kerntrace.profile() as trace, kerntrace.range("inner"):
            pass
        print(*trace.table("ranges", columns=["name"]))"""
    assert venv.run("-c", script).stdout == "('inner',)\n"


def test_ranges_across_tasks_and_threads(venv, record):
    trace = record(venv.python, SCENES / "ranges.py")
    found = trace.rows(
        """select name,
            (select name from marks where time_ns >= r.start_ns order by time_ns limit 1),
            (select name from marks where time_ns <= r.end_ns order by time_ns desc limit 1)
        from ranges r order by start_ns"""
    )
    cases = "a b c d e h i j f g echo generator first second raised copy".split()
    names = ["a", "b", *["shared"] * 6, *["coroutine"] * 2, "async generator", "generator"]
    names += ["shared", "shared", "function", "shared"]
    assert found == [(name, f"{case} in", f"{case} out") for name, case in zip(names, cases)]
    assert trace.column("select name from ranges where domain = 'mine'") == ["function"]
    assert not trace.sql("select * from losses")


UNCHANGED = """
import subprocess, sys
import itt, mspti, mstx, neighbour
monitor = mspti.MstxMonitor()
monitor.start(range_cb=lambda data: print(data.name))
domain = itt.domain_create("domain")
itt.resume()
itt.task_begin(domain, " ".join([__name__, str(sys.flags.optimize), *sys.argv[1:]]))
itt.task_end(domain)
monitor.stop()
subprocess.run([sys.executable, "-c", "import itt, mstx; itt.resume(); mstx.mark('child', None)"])
sys.exit(5)
"""


@pytest.mark.parametrize(
    "options", ["", "--start-paused --domain d* -qo out --api=none --snapshot-when *>1000s"]
)
def test_the_module_runs_a_script_unchanged(venv, options):
    Path("folder").mkdir()
    Path("folder/script.py").write_text(UNCHANGED)
    Path("folder/neighbour.py").touch()
    words = [*options.split(), "folder/script.py", "-o", "its own"]
    done = venv.run("-O", "-m", "kerntrace", *words, status=5)
    assert (done.stdout, done.stderr) == ("__main__ 1 -o its own\n", "")
    if options:
        found = Trace("out").rows("select source from ranges union all select source from marks")
        assert found == [("itt",), ("mstx",)]


SELF_PORTRAIT = """
import atexit, pickle, sys
class Own: pass
print(__file__, sys.argv, sys.path[0], __spec__ and __spec__.name, type(__builtins__))
atexit.register(lambda: print(pickle.dumps(Own()), sys.argv))
"""


@pytest.mark.parametrize("words", ["folder/__main__.py", "folder", "-m folder"])
def test_the_module_gives_a_script_what_python_does(venv, words):
    Path("folder").mkdir()
    Path("folder/__main__.py").write_text(SELF_PORTRAIT)
    ours, plain = (venv.run(*start, *words.split(), "x") for start in (["-m", "kerntrace"], []))
    assert (ours.stdout, ours.stderr) == (plain.stdout, "")


def test_the_module_refuses_bad_usage(venv):
    assert venv.run("-m", "kerntrace", "-m", "json.tool", input="[]").stdout == "[]\n"
    for words, cause in [("-o x", "no script"), ("no.py", "no.py"), ("--force -m json", "-o")]:
        assert cause in venv.run("-m", "kerntrace", *words.split(), status=2).stderr


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    """Four ranks of five, the last of them killed during a kernel."""
    forge = Forge()
    for rank in range(4):
        forge.process(1 + rank, None if rank == 3 else 90_000, 100 + rank, rank=rank, ranks=5)
        forge.range("step", 50, 1050)
        for index in range(10 * (rank + 1)):
            start = 101 + 200 * index
            forge.kernel(
                [b"_Z3addPf", b"odd \xff"][index % 2], start, start + 10 * rank + index + 1
            )
        value = (
            dict(type=3, text="state\0odd") if rank == 3 else dict(type=0, text="loss", value=rank)
        )
        forge.add("annotation", tid=100 + rank, time=60, **value)
    forge.kernel("_Z3addPf", 9000, None)
    return forge.write(tmp_path_factory.mktemp("job") / "job.kerntrace")


@pytest.mark.parametrize("scene", ["tables", "queries", "libraries", "cluster"])
def test_data_frames(venv, job, scene):
    venv.run(SCENES / "frames.py", scene, job, env=venv.peers)


def test_what_an_import_skipped_gives_no_warning(venv):
    events = [
        dict(ph="X", cat=cat, name="a", pid=1, tid=1, ts=5, dur=1) for cat in ("cpu_op", "new")
    ]
    Path("in.json").write_text(json.dumps({"traceEvents": events}))
    execute(KERNTRACE, "import", "in.json", "-o", "out")
    script = "import kerntrace; print(*kerntrace.open('out').table('losses', columns=['kind']))"
    assert venv.run("-W", "error", "-c", script).stdout == "('skipped',)\n"


def test_a_missing_extra_is_named(venv, job):
    script = f"import kerntrace; kerntrace.open('{job}').to_parquet('set')"
    assert "pip install 'kerntrace[parquet]'" in venv.run("-c", script, status=1).stderr
