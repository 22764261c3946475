"""What the reader makes of forged streams: processes, devices, clocks, losses and cuts."""

import json
import re
import resource

import pytest
from support import ROOT, kerntrace
from support.forge import EPOCH, OPEN, Forge
from support.tables import cut_rows

ON_DEVICE, NONBLOCKING, SYNCHRONIZES = 4, 8, 16
NAMED = 4


@pytest.fixture
def path(tmp_path):
    return tmp_path / "trace"


def times(trace, table):
    return trace.rows(f"select start_ns - {EPOCH}, end_ns - {EPOCH} from {table} order by 1")


def test_every_table_and_column_is_documented(path):
    trace = Forge().process().write(path)
    page = (ROOT / "docs" / "tables.md").read_text()
    sections = dict(re.findall(r"^### (\w+)\n(.*?)(?=^##)", page, re.M | re.S))
    tables = trace.column(
        "select name from pragma_table_list where schema = 'main' and name not like 'sqlite%'"
    )
    assert sorted(sections) == sorted(tables)
    for table, text in sections.items():
        rows = text.split("| Column |")[1].split("\n\n")[0].splitlines()[2:]
        documented = {name for row in rows for name in re.findall(r"`(\w+)`", row.split("|")[1])}
        if text.lstrip().startswith("Timed"):
            documented |= {"start_ns", "end_ns", "duration_ns"}
        if table != "devices":
            documented.add("process_id")
        assert documented == set(trace.column(f"select name from pragma_table_info('{table}')"))


def test_processes_are_numbered_by_start(path):
    forge = Forge().process(start=500, end=900, pid=7, command="late")
    forge.process(start=100, end=None, pid=8, command=b"bad \xff")
    forge.process(start=300, end=400, pid=9, rank=5, ranks=6, command="retried")
    forge.add("rank", time=350, rank=0, ranks=1)
    forge.add("life", time=450, event=2)
    assert forge.write(path).rows(
        "select process_id, pid, rank, duration_ns, complete, command from processes"
    ) == [
        (1, 8, None, None, 0, "bad \ufffd"),
        (2, 9, 0, None, 0, "retried"),
        (3, 7, None, 400, 1, "late"),
    ]


def test_a_thread_keeps_the_name_that_the_program_gave(path):
    forge = Forge().process()
    forge.add("thread", tid=101, time=5, text="first", flags=NAMED)
    forge.add("thread", tid=101, time=6, text="loader", flags=NAMED)
    forge.add("thread", tid=101, time=7, text="python")
    rows = forge.write(path).rows("select tid, name, is_main from threads")
    assert rows == [(100, "main", 1), (101, "loader", 0)]


def test_one_row_for_each_physical_device(path):
    forge = Forge()
    forge.process(pid=1, host="b", uuid="GPU-aa").kernel("on b", 10, 20)
    forge.process(pid=2, host="a", uuid="GPU-ab-cd", rank=1).kernel("rank 1", 10, 20)
    forge.add("device", device=2, runtime="opencl", local_index=3, uuid="ABCD", warp_size=32)
    forge.kernel("opencl", 10, 20, device=2)
    forge.process(pid=3, host="a", uuid="GPU-ff", rank=0).kernel("rank 0", 10, 20)
    for pid in 4, 5:
        forge.process(pid=pid, host="a", uuid=None)
        forge.add("device", device=9, runtime="opencl", local_index=0, name="cpu")
        forge.kernel(f"cpu {pid}", 10, 20, device=9)
    forge.kernel("nowhere", 10, 20, device=77)
    trace = forge.write(path)
    assert trace.rows("select device, host, runtime, uuid, warp_size from devices") == [
        (0, "a", "cuda", "GPU-ff", None),
        (1, "a", "cuda", "GPU-ab-cd", 32),
        (2, "a", "opencl", None, None),
        (3, "b", "cuda", "GPU-aa", None),
    ]
    assert dict(trace.rows("select name, device from kernels")) == {
        "rank 0": 0,
        "rank 1": 1,
        "opencl": 1,
        "cpu 4": 2,
        "cpu 5": 2,
        "on b": 3,
        "nowhere": None,
    }


def test_windows_end_with_the_process(path):
    forge = Forge()
    for start, end in (10, 900), (1000, None):
        forge.process(start=start, end=end, pid=start)
        for offset, on in (100, 0), (150, 0), (200, 1), (250, 1):
            forge.add("window", time=start + offset, on=on, reason="asked")
    trace = forge.write(path)
    assert times(trace, "windows") == [(10, 110), (210, 900), (1000, 1100), (1200, None)]
    assert trace.column("select reason from windows") == ["start", "asked"] * 2


def test_kernels_have_both_names_and_null_for_the_unknown(path):
    forge = Forge().process()
    forge.kernel("_ZN2ns4gemmIfEEvPT_", 10, 30, submit=5, correlation_id=4, global_x=1 << 40)
    forge.kernel(b"f\xc3", 40, 0, tid=0, flags=OPEN)
    assert forge.write(path).rows(
        f"select name, symbol, duration_ns, tid, submit_ns - {EPOCH}, correlation_id, global_x,"
        " registers from kernels order by start_ns"
    ) == [
        ("void ns::gemm<float>(float*)", "_ZN2ns4gemmIfEEvPT_", 20, 100, 5, 4, 1 << 40, None),
        ("f\ufffd", "f\ufffd", None, None, None, None, None, None),
    ]


def test_work_that_would_precede_its_call_moves_whole(path):
    forge = Forge().process()
    forge.kernel("early", 100, 130, submit=110)
    forge.kernel("call unknown", 200, 230, submit=210, tid=0)
    assert times(forge.write(path), "kernels") == [(110, 140), (200, 230)]


def test_ticks_follow_the_clock_pairs_and_not_the_wall_clock(path):
    forge = Forge().process(start=1000, end=None, alive=1001)
    forge.add("clock", time=4001, monotonic_ns=2001, realtime_ns=5)
    forge.add("clock", time=6001, monotonic_ns=3001, realtime_ns=EPOCH * 2)
    forge.call("a third", 1301, 3701)
    forge.call("across", 3701, 5001)
    forge.process(start=5000, end=6000, pid=2, epoch=EPOCH + 10**12).call("stepped", 5100, 5200)
    forge.process(start=1, end=900, pid=3, host="other", epoch=EPOCH + 9000).call("far", 10, 20)
    assert times(forge.write(path), "api_calls") == [
        (1101, 1901),
        (1901, 2501),
        (5100, 5200),
        (9010, 9020),
    ]


def test_collectives_share_a_communicator_and_pick_their_clock(path):
    forge = Forge()
    for rank, own in (0, 1), (1, 2):
        forge.process(pid=10 + rank, start=1000, end=None, alive=1001)
        forge.add("clock", time=3001, monotonic_ns=2001)
        member = dict(library="nccl", rank=rank, ranks=2)
        forge.add("communicator", identity=77, communicator=own, **member)
        forge.add("communicator", identity=80 + rank, communicator=3 - own, **member)
        flags = ON_DEVICE | NONBLOCKING if rank else SYNCHRONIZES
        times_ = dict(submit=1001, start=1201, end=1401)
        forge.add("collective", tid=5, communicator=own, sequence=0, flags=flags, **times_)
    assert forge.write(path).rows(
        f"select library, communicator, rank, ranks, sequence, start_ns - {EPOCH}, duration_ns,"
        " blocking, synchronizes, peer from collectives"
    ) == [("nccl", 1, 0, 2, 0, 1101, 100, 1, 1, None), ("nccl", 1, 1, 2, 0, 1201, 200, 0, 0, None)]


def test_reported_losses_add_up(path):
    forge = Forge().process()
    for count, reason in (2, "full"), (3, "full"), (1, "refused"), (None, "refused"):
        forge.add("loss", time=5, kind="kernels", count=count, text=reason)
    assert forge.write(path).rows("select * from losses") == [
        (1, "kernels", 5, "full"),
        (1, "kernels", None, "refused"),
    ]


@pytest.mark.parametrize("uuid", ["GPU-0", None])
def test_a_killed_process_is_a_loss(path, uuid):
    trace = Forge().process(end=None, uuid=uuid).write(path)
    ((kind, count, reason),) = trace.rows("select kind, count, reason from losses")
    assert (kind, count) == ("process", None)
    assert "may be missing" in reason
    assert ("CUPTI" in reason) == bool(uuid)


def test_missing_ranks_and_mixed_jobs_are_losses(path):
    forge = Forge().process(pid=50, job="other")
    for rank in 1, 1, 4:
        forge.process(pid=forge.pid + 1, rank=rank, ranks=8)
    assert forge.write(path).rows("select * from losses") == [
        (None, "ranks", 6, "ranks 0,2-3,5-7 of 8 are missing from the trace"),
        (None, "jobs", None, "the trace mixes the streams of 2 different jobs"),
    ]


def test_damage_is_listed_and_the_rest_is_read(path):
    forge = Forge().process()
    forge.kernel("kept", 10, 20)
    trace = forge.write(path)
    (stream,) = path.glob("*.stream")
    stream.write_bytes(stream.read_bytes() + b"x" * 11)
    (path / "empty.stream").touch()
    assert trace.column("select name from kernels") == ["kept"]
    rows = trace.rows("select process_id, kind, count from losses")
    assert rows == [(None, "streams", 1), (1, "bytes", 11)]


def test_absurd_values_stay_in_range(path):
    most = (1 << 64) - 1
    forge = Forge().process(end=most, rank=7, ranks=(1 << 32) - 2)
    forge.kernel("k", 5, most, submit=most)
    forge.kernel("backwards", 50, 40)
    forge.call("c", most, 3)
    forge.range("r", most, most)
    trace = forge.write(path)
    assert trace.column("select duration_ns from kernels") == [0, 0]
    assert trace.column("select duration_ns from api_calls") == [0]
    assert trace.value("select count from losses") == (1 << 32) - 3


def test_many_streams_need_few_open_files(path):
    forge = Forge()
    for rank in range(1024):
        forge.process(pid=rank + 1, rank=rank, ranks=1024).kernel("k", 10, 11 + rank)
    trace = forge.write(path)
    done = kerntrace(
        *("sql", trace, "select count(*), sum(duration_ns) from kernels", "--format", "csv"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (100, 100)),
    )
    assert done.stdout.splitlines()[1] == f"1024,{1024 * 1025 // 2}"


def test_a_cut_by_time_keeps_what_overlaps(path):
    forge = Forge().process(start=1000, end=None, alive=9000)
    kernels = {
        "before": (1100, 2000, {}),
        "into": (1900, 2001, {}),
        "moved in": (1100, 1200, {"submit": 1950}),
        "hung": (1500, 0, {"flags": OPEN}),
        "out of": (2999, 4000, {}),
        "after": (3000, 3100, {}),
        "never started": (0, 0, {"submit": 2500, "flags": OPEN}),
    }
    for name, (start, end, fields) in kernels.items():
        forge.kernel(name, start, end, **fields)
        forge.add("commit")
    forge.process(start=5000, end=6000, pid=2)
    trace = forge.write(path)
    for cut in ["1000ns", "2us"], [EPOCH + 2000, EPOCH + 3000]:
        options = ["--from", cut[0], "--to", cut[1]]
        names = {name for (name,) in cut_rows(trace, "select name from kernels", *options)}
        assert names == set(kernels) - {"before", "after"}
        query = (
            f"select pid, w.start_ns - {EPOCH}, w.duration_ns from processes left join windows w"
        )
        assert cut_rows(trace, query, *options) == [(100, 2000, 1000)]


@pytest.mark.parametrize("uptime", [-1, 100])
def test_a_time_with_no_unit_suits_the_trace_s_clock(path, tmp_path, uptime):
    seconds = [1, 3, 5]
    forge = Forge().process(end=6 * 10**9)
    for second in seconds:
        forge.kernel(str(second), second * 10**9, second * 10**9 + 10)
    cut = ["--from", 2, "--to", 4]
    assert cut_rows(forge.write(path), "select name from kernels", *cut) == [("3",)]

    event = dict(ph="X", cat="user_annotation", pid=1, tid=1, dur=1)
    events = [dict(event, name=str(second), ts=(uptime + second) * 10**6) for second in seconds]
    (tmp_path / "boot.json").write_text(json.dumps({"traceEvents": events}))
    from_boot = tmp_path / "from_boot"
    kerntrace("import", tmp_path / "boot.json", "-o", from_boot)
    for first, last in ((uptime + 2) * 10**9, (uptime + 4) * 10**9), (1, 3), ("1s", "3s"):
        cut = ["--from", first, "--to", last]
        assert cut_rows(from_boot, "select name from ranges", *cut) == [("3",)]


def test_a_cut_by_rank_keeps_ids(path):
    forge = Forge().process(pid=99)
    for rank in range(5):
        forge.process(start=10 + rank, pid=rank + 1, rank=rank, ranks=5).kernel("k", 20, 30)
    trace = forge.write(path)
    query = "select process_id from kernels"
    assert cut_rows(trace, query, "--rank", "0,2-3") == [(2,), (4,), (5,)]


@pytest.mark.parametrize(
    "cut, complaint",
    [
        (["--rank", "3-1"], "not a list of ranks"),
        (["--rank", "1,"], "not a list of ranks"),
        (["--from", "2s", "--to", "1s"], "later than"),
    ],
)
def test_a_senseless_cut_is_refused(path, cut, complaint):
    trace = Forge().process().write(path)
    assert complaint in kerntrace("report", trace, *cut, status=2).stderr
