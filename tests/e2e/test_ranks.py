"""The views collective, rank and pending, on forged jobs."""

import random

import pytest
from support import kerntrace
from support.forge import OPEN, Forge
from support.jobs import (
    MS,
    NONBLOCKING,
    ON_DEVICE,
    SECOND,
    SYNCHRONIZES,
    US,
    Job,
    column,
    said,
    stragglers,
)

NCCL = dict(name="AllReduce", library="nccl", flags=ON_DEVICE | NONBLOCKING)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "job"


def pick(rows, names):
    return [tuple(row[name] for name in names.split()) for row in rows]


def test_time_splits_into_waiting_and_transferring(path):
    trace = Job(4).steps(10, slow=[1], bytes=80_000).write(path)
    assert trace.view("collective") == [
        {
            "name": "MPI_Allreduce",
            "communicator": 1,
            "calls": 40,
            "bytes": 3_200_000,
            "total_ns": 600 * MS + 400 * US,
            "wait_ns": 600 * MS,
            "algorithm_gb_per_s": 8.0,
            "bus_gb_per_s": 12.0,
            "transfer_ns": 400 * US,
            "ranks": 4,
            "unmatched": 0,
        }
    ]


def test_bus_factors(path):
    factors = {"AllReduce": 1.5, "AllGather": 0.75, "ReduceScatter": 0.75, "Broadcast": 1}
    factors |= {"Reduce": 1, "MPI_Alltoall": 0.75, "MPI_Reduce_scatter_block": 0.75}
    factors |= {"MPI_Bcast": 1, "MPI_Gatherv": 0.75, "MPI_Scan": None}
    job = Job(4)
    for name in factors:
        job.meet(name=name, bytes=10_000)
    assert dict(pick(job.write(path).view("collective"), "name bus_gb_per_s")) == factors


def test_a_broadcast_waits_for_its_root_and_not_for_a_late_reader(path):
    job = Job(3)
    for rank, (start, end) in zip(job.ranks, [(50, 51), (10, 55), (90, 92)], strict=True):
        rank.operation("MPI_Bcast", start * US, end * US, range(3), root=0)
    rows = job.write(path).view("collective")
    assert pick(rows, "wait_ns transfer_ns algorithm_gb_per_s") == [(40 * US, 8 * US, 0.5)]


def test_a_receive_waits_for_its_send(path):
    job = Job(2)
    job[0].operation("MPI_Send", 100 * US, 101 * US, [0, 1], peer=1)
    job[1].operation("MPI_Recv", 20 * US, 110 * US, [0, 1], peer=0)
    job[1].operation("MPI_Isend", 200 * US, 900 * US, [0, 1], NONBLOCKING, peer=0)
    job[0].operation("MPI_Irecv", 150 * US, 800 * US, [0, 1], NONBLOCKING, peer=1)
    assert pick(job.write(path).view("collective"), "name wait_ns algorithm_gb_per_s") == [
        ("MPI_Isend", 0, None),
        ("MPI_Irecv", 50 * US, None),
        ("MPI_Recv", 80 * US, 0.1),
        ("MPI_Send", 0, 0.1),
    ]


def test_mpi_is_hidden_by_kernels_and_by_the_host_s_own_work(path):
    job = Job(1)
    rank = job[0]
    rank.operation("MPI_Allreduce", 100 * US, 200 * US, [0])
    rank.forge.kernel("k", rank.clock(50 * US), rank.clock(130 * US))
    rank.operation("MPI_Iallreduce", 300 * US, 400 * US, [0], NONBLOCKING)
    rank.forge.call("MPI_Wait", rank.clock(360 * US), rank.clock(400 * US), "wait", runtime="mpi")
    assert "Compute hides 45.0% of MPI's communication, which takes 200" in said(job.write(path))


def test_the_straggler_and_its_range(path):
    trace = Job(4).steps(11, slow=[2]).write(path)
    names = (
        "rank last_arrivals wait_caused_ns wait_ns straggler cause_kind cause excess_per_step_ns"
    )
    victim = (0, 0, 220 * MS, 0, None, None, None)
    assert pick(trace.view("rank"), names) == [
        (0, *victim),
        (1, *victim),
        (2, 11, 600 * MS, 0, 1, "range", "load", 20 * MS),
        (3, *victim),
    ]
    assert (
        "Straggler: rank 2 on host arrives 20.0 ms late, and the others waited 600 ms for it."
        " It spends 20.0 ms more a step in range 'load'."
    ) in said(trace)


@pytest.mark.parametrize(
    ("kind", "name"), [("host", None), ("call", "cuMemAlloc"), ("kernel", "k")]
)
def test_other_causes(path, kind, name):
    job = Job(3)
    for _ in range(11):
        for rank in job.ranks:
            start, end = rank.clock(rank.now), rank.clock(rank.now + MS + 8 * MS * (rank is job[1]))
            if kind == "call":
                rank.forge.call(name, start, end, "allocate")
            if kind == "kernel":
                rank.forge.kernel(name, start, end)
            rank.work(end - start)
        job.meet(**(NCCL if kind == "kernel" else {}))
        job.meet(**(NCCL if kind == "kernel" else {}))
    rows = pick(job.write(path).view("rank"), "straggler cause_kind cause excess_per_step_ns")
    assert rows[1] == (1, kind, name, 8 * MS)


def test_a_slow_host_names_all_its_ranks(path):
    trace = Job(8).steps(10, slow=[4, 5, 6, 7]).write(path)
    assert stragglers(trace) == [0] * 4 + [1] * 4
    assert "Also late: ranks 5-7." in said(trace)


def test_start_up_and_one_stall_are_no_straggling(path):
    job = Job(4)
    job[3].work(5 * SECOND)
    job.steps(10).steps(1, slow=[1], delay=SECOND).steps(10)
    trace = job.write(path)
    assert pick(trace.view("rank"), "straggler wait_caused_ns") == [
        (0, 3 * SECOND * (rank == 1)) for rank in range(4)
    ]
    assert "No rank holds the others back." in said(trace)


@pytest.mark.parametrize("stalled", [[1, 3], [0], [2]])
def test_a_stall_does_not_hide_a_steady_straggler(path, stalled):
    job = Job(4).steps(15, slow=[2]).steps(1, slow=stalled, delay=5 * SECOND).steps(15, slow=[2])
    assert stragglers(job.write(path)) == [0, 0, 1, 0]


@pytest.mark.parametrize(("size", "steps"), [(2, 50), (4, 20), (64, 8)])
def test_chance_blames_no_one(path, size, steps):
    chance = random.Random(size)
    job = Job(size)
    for _ in range(steps):
        for rank in job.ranks:
            rank.work(int(chance.expovariate(1 / 5) * MS))
        job.meet()
    assert stragglers(job.write(path)) == [0] * size


def test_a_delay_through_other_communicators_leads_back_to_its_source(path):
    job = Job(4)
    for _ in range(11):
        for rank in job.ranks:
            rank.work(5 * MS + 20 * MS * (rank.number == 3))
        for members in [(3, 2), (1, 0), (2, 0), (3, 1)]:
            job.meet(members)
    assert pick(job.write(path).view("rank"), "straggler wait_caused_ns wait_passed_on_ns") == [
        (0, 0, 0),
        (0, 0, 0),
        (0, 0, 200 * MS),
        (1, 400 * MS, 0),
    ]


def test_a_delay_through_a_wait_for_a_message_does_too(path):
    job = Job(3)
    for _ in range(10):
        start = job[0].now
        sent = start + 20 * MS
        job[0].operation("MPI_Send", sent, sent + US, range(3), peer=1)
        job[1].operation("MPI_Irecv", start + US, sent + 5 * US, range(3), NONBLOCKING, peer=0)
        wait = job[1].clock(start + 2 * US), job[1].clock(sent + 5 * US)
        job[1].forge.call("MPI_Wait", *wait, "wait", runtime="mpi")
        job[0].now, job[1].now = sent + 2 * US, sent + 6 * US
        job.meet()
    assert pick(job.write(path).view("rank"), "straggler wait_caused_ns") == [
        (1, pytest.approx(9 * 20 * MS, rel=0.001)),
        (0, 0),
        (0, 0),
    ]


def test_a_delay_through_the_root_of_a_broadcast_does_too(path):
    """As in mpi4py's all-reduce of objects."""
    job = Job(3)
    for _ in range(10):
        start = job[0].now
        sent = start + 20 * MS
        job[1].operation("MPI_Send", sent, sent + US, range(3), peer=0)
        job[0].operation("MPI_Recv", start, sent + 2 * US, range(3), peer=1)
        for rank, entered in zip(job.ranks, (sent + 2 * US, sent + US, start), strict=True):
            rank.now = sent + 5 * US
            rank.operation("MPI_Bcast", entered, rank.now, range(3), root=0)
    caused = column(job.write(path).view("rank"), "wait_caused_ns")
    assert caused == [0, pytest.approx(9 * 20 * MS, rel=0.001), 0]


def test_a_rank_seen_alone_is_not_said_to_have_caused_no_wait(path):
    rows = Job(3).steps(10, slow=[2]).write(path).view("rank", "--rank", 2)
    assert pick(rows, "last_arrivals wait_caused_ns straggler") == [(None, None, None)]


def test_a_straggler_behind_non_blocking_collectives(path):
    job = Job(3)
    for _ in range(10):
        for rank in job.ranks:
            rank.work(MS + 20 * MS * (rank.number == 1), "load")
        end = job[1].now + 3 * MS
        for rank in job.ranks:
            rank.operation("MPI_Iallreduce", rank.now, end, range(3), NONBLOCKING | SYNCHRONIZES)
            wait = rank.clock(rank.now + 2 * MS), rank.clock(end)
            rank.forge.call("MPI_Wait", *wait, "wait", runtime="mpi")
            rank.now = end
    trace = job.write(path)
    assert pick(trace.view("rank"), "straggler cause") == [(0, None), (1, "load"), (0, None)]
    assert pick(trace.view("collective"), "wait_ns bus_gb_per_s") == [(400 * MS, None)]


def overlap(needs_waits=True, transfer=10 * US, unseen=(), buckets=1):
    """Three ranks start all-reduces, work and wait. Rank 1 does 20 ms more before its wait."""
    job = Job(3)
    for _ in range(11):
        start = job[0].now
        waits = [start + 5 * MS + 20 * MS * (rank.number == 1) for rank in job.ranks]
        done = (max(waits) if needs_waits else start) + transfer
        for rank, wait in zip(job.ranks, waits, strict=True):
            end = max(done, wait + 10 * US)
            for i in range(buckets):
                flags = NONBLOCKING | SYNCHRONIZES
                rank.operation("MPI_Iallreduce", start + i, end, range(3), flags)
            if rank.number not in unseen:
                times = rank.clock(wait), rank.clock(end)
                rank.forge.call("MPI_Waitall", *times, "wait", runtime="mpi")
            rank.now = max(done, max(waits) + 10 * US) + US
    return job


@pytest.mark.parametrize(("buckets", "steps"), [(1, 10), (5, 11)])
def test_a_rank_that_is_late_to_wait_holds_the_others(path, buckets, steps):
    """The first collective has no delay, so it takes a second one to judge the first step."""
    trace = overlap(buckets=buckets).write(path)
    assert pick(trace.view("rank"), "straggler wait_caused_ns wait_ns excess_per_step_ns") == [
        (0, 0, 220 * MS, None),
        (1, steps * 40 * MS, 0, pytest.approx(20 * MS, rel=0.001)),
        (0, 0, 220 * MS, None),
    ]
    assert pick(trace.view("collective"), "wait_ns transfer_ns") == [
        (buckets * 440 * MS, buckets * 330 * US)
    ]


@pytest.mark.parametrize("unseen", [[], [1]])
def test_a_late_wait_for_what_had_finished_blames_no_one(path, unseen):
    trace = overlap(needs_waits=False, unseen=unseen).write(path)
    assert pick(trace.view("rank"), "straggler wait_caused_ns") == [(0, 0)] * 3
    split = (None, None, 33) if unseen else (0, 330 * US, 0)
    assert pick(trace.view("collective"), "wait_ns transfer_ns unmatched") == [split]


@pytest.mark.parametrize(
    ("scene", "doubt"),
    [
        (dict(unseen=[1]), "are not recorded"),
        (dict(unseen=[0, 1, 2]), "are not recorded"),
        (dict(needs_waits=False, transfer=60 * MS), "may go on without it"),
    ],
)
def test_a_late_wait_that_cannot_be_judged(path, scene, doubt):
    trace = overlap(**scene).write(path)
    assert stragglers(trace)[1] is None
    assert "cannot be told" in said(trace) and doubt in said(trace)


def ring(blocking):
    """Each rank sends to the next. Rank 2 comes 20 ms late, which holds rank 3 alone."""
    job = Job(4)
    for rank in job.ranks:
        start = MS + 20 * MS * (rank.number == 2)
        end = MS + 20 * MS * (rank.number in (2, 3)) + 10 * US
        for half, step, name in ("send", 1, "MPI_Isend"), ("receive", -1, "MPI_Irecv"):
            how = dict(algorithm=half) if blocking else dict(flags=NONBLOCKING)
            peer = (rank.number + step) % 4
            name = "MPI_Sendrecv" if blocking else name
            rank.operation(name, start, end, range(4), peer=peer, **how)
        if not blocking:
            times = rank.clock(start), rank.clock(end)
            rank.forge.call("MPI_Waitall", *times, "wait", runtime="mpi")
        rank.now = end
    return job


@pytest.mark.parametrize("blocking", [True, False])
def test_messages_that_end_in_one_call_wait_together(path, blocking):
    trace = ring(blocking).write(path)
    assert pick(trace.view("collective"), "wait_ns transfer_ns algorithm_gb_per_s") == (
        [(40 * MS, 80 * US, 0.1)] if blocking else [(20 * MS, 40 * US, None)] * 2
    )
    assert column(trace.view("rank"), "wait_ns") == [0, 0, 0, 20 * MS]


def test_a_call_with_a_missing_peer_is_not_split(path):
    rows = ring(blocking=True).write(path, without=[2]).view("collective")
    assert pick(rows, "wait_ns transfer_ns unmatched") == [(0, 20 * US, 4)]


@pytest.mark.parametrize(("root", "expected"), [(2, [0, 0, 1]), (0, [0, 0, 0])])
def test_being_late_for_a_broadcast_counts_only_if_others_wait(path, root, expected):
    job = Job(3)
    for _ in range(10):
        for rank in job.ranks:
            rank.work(MS + 20 * MS * (rank.number == 2))
        sent = job[root].now
        for rank in job.ranks:
            end = max(rank.now, sent) + 10 * US
            rank.operation("MPI_Bcast", rank.now, end, range(3), root=root)
            rank.now = end
    assert stragglers(job.write(path)) == expected


@pytest.mark.parametrize(
    ("lacking", "expected"), [(0, [None, 0, 1, 0]), (2, [None] * 4)], ids=["victim", "straggler"]
)
def test_a_trace_that_lacks_a_rank(path, lacking, expected):
    trace = Job(4).steps(10, slow=[2]).write(path, without=[lacking])
    assert stragglers(trace) == expected
    assert trace.view("rank")[lacking]["doubt"] == "it is missing from the trace"
    assert pick(trace.view("collective"), "wait_ns bus_gb_per_s unmatched") == [(None, None, 30)]


def test_the_slowest_rank_present_is_not_blamed_for_a_slower_one(path):
    job = Job(4)
    for _ in range(10):
        job[1].work(10 * MS)
        job[2].work(40 * MS)
        job.meet()
    assert stragglers(job.write(path, without=[2])) == [None] * 4


def test_too_few_collectives(path):
    trace = Job(2).steps(3, slow=[1]).write(path)
    assert stragglers(trace) == [None, None]
    assert "cannot be told: too few collectives" in said(trace)


def hang(job, inside, members=None, name="MPI_Allreduce", **fields):
    for i in inside:
        job[i].operation(name, SECOND, None, members or range(len(job.ranks)), **fields)


def kill(job, path, **options):
    return job.write(path, killed=dict.fromkeys(range(len(job.ranks)), 4 * SECOND), **options)


def pending(trace):
    return pick(trace.view("pending"), "rank kind name age_ns")


@pytest.mark.parametrize("steps", [0, 3], ids=["first", "later"])
def test_who_has_not_entered_and_what_it_has_open(path, steps):
    job = Job(3).steps(steps)
    hang(job, [0, 2], flags=SYNCHRONIZES)
    late = job[1]
    late.forge.range("save", late.clock(2 * SECOND), None)
    late.forge.call("cuCtxSynchronize", late.clock(3 * SECOND), None, "wait", flags=OPEN)
    late.forge.kernel("spin", None, None, submit=late.clock(2500 * MS), flags=OPEN)
    trace = kill(job, path)
    assert pending(trace) == [
        (0, "collective", "MPI_Allreduce", 3 * SECOND),
        (1, "not_entered", "MPI_Allreduce", 3 * SECOND),
        (1, "range", "save", 2 * SECOND),
        (1, "call", "cuCtxSynchronize", SECOND),
        (1, "kernel", "spin", 1500 * MS),
        (2, "collective", "MPI_Allreduce", 3 * SECOND),
    ]
    assert (
        f"Pending for 3.00 s: ranks 0,2 are inside MPI_Allreduce (communicator 1, sequence {steps})"
        ", which rank 1 has not entered. Open in rank 1: call 'cuCtxSynchronize' (1.00 s),"
        " range 'save' (2.00 s), kernel 'spin' (1.50 s)."
    ) in said(trace)


def test_a_hang_is_followed_through_communicators(path):
    job = Job(4)
    job.meet((1, 0))
    job.meet((3, 1))
    hang(job, [0], (1, 0))
    hang(job, [1], (3, 1))
    trace = kill(job, path)
    assert [row[:2] for row in pending(trace)] == [
        (0, "collective"),
        (1, "not_entered"),
        (1, "collective"),
        (3, "not_entered"),
    ]
    assert "which rank 3 has not entered" in said(trace)


def test_queued_collectives_list_an_absence_once(path):
    job = Job(2).steps(2, **NCCL)
    for _ in range(3):
        hang(job, [0], **NCCL)
    rows = pick(kill(job, path).view("pending"), "rank kind sequence")
    assert rows == [(0, "collective", i) for i in (2, 3, 4)] + [(1, "not_entered", 2)]


def test_dead_missing_and_paused_ranks(path):
    job = Job(4).steps(2)
    hang(job, [0])
    job[3].forge.add("window", time=job[3].clock(500 * MS), on=0)
    trace = job.write(path, without=[2], killed={0: 4 * SECOND, 1: SECOND, 3: 4 * SECOND})
    assert pick(trace.view("pending"), "rank kind state") == [
        (0, "collective", "stopped"),
        (1, "not_entered", "stopped"),
        (2, "unknown", "missing"),
        (3, "unknown", "stopped"),
    ]
    assert "rank 1 died or went silent 3.00 s before the others" in said(trace)


def test_a_device_that_has_not_reached_a_submitted_collective(path):
    job = Job(3).steps(2, **NCCL)
    for rank in job.ranks:
        for queued in (rank.number == 1, True):
            rank.operation(
                start=None if queued else SECOND,
                end=None,
                members=range(3),
                submit=rank.clock(SECOND),
                **NCCL,
            )
    trace = kill(job, path)
    assert [(row["rank"], row["sequence"]) for row in trace.view("pending") if row["note"]] == [
        (1, 2)
    ]
    assert "ranks 0,2 are inside AllReduce" in said(trace)
    assert "sequence 2), which rank 1 submitted but was not seen to start" in said(trace)


def test_an_exit_together_with_the_waiters_is_not_given_as_the_cause(path):
    job = Job(3).steps(2)
    hang(job, [0, 1])
    for rank in job.ranks:
        rank.now = 5 * SECOND
    assert "which rank 2 has not entered. Open in rank 2" in said(job.write(path))


def test_a_death_shows_though_mpirun_ends_the_job_within_a_second(path):
    job = Job(3).steps(2)
    hang(job, [0, 1])
    trace = job.write(path, killed={0: 1800 * MS, 1: 1800 * MS, 2: 1000 * MS})
    assert "rank 2 died or went silent 800 ms before the others" in said(trace)


@pytest.mark.parametrize(
    ("other", "note"),
    [({"name": "MPI_Barrier"}, "called MPI_Barrier"), ({"bytes": 8}, "has 8 bytes, not 1000")],
)
def test_mismatched_collectives(path, other, note):
    job = Job(3).steps(2)
    hang(job, [0, 1])
    hang(job, [2], **other)
    trace = kill(job, path)
    assert trace.view("pending")[0]["note"] == f"mismatch: rank 2 {note}"
    assert f"with a mismatch: rank 2 {note}." in said(trace)


def test_one_process_that_hangs(path):
    forge = Forge().process(end=None, alive=9 * SECOND)
    forge.range("epoch\x1b", SECOND, None)
    forge.call("clFinish", 2 * SECOND, None, "wait", flags=OPEN)
    trace = forge.write(path)
    assert pending(trace) == [
        (None, "range", "epoch\x1b", 8 * SECOND),
        (None, "call", "clFinish", 7 * SECOND),
    ]
    assert r"Pending in pid 100: call 'clFinish' (7.00 s), range 'epoch\x1b' (8.00 s)." in said(
        trace
    )


def test_a_trace_without_ranks_has_empty_views(path):
    trace = Forge().process().write(path)
    for view in ("collective", "rank", "pending"):
        assert trace.view(view) == []
        kerntrace("report", trace, "--by", view)


def test_a_slow_majority_is_named_in_words(path):
    trace = Job(4).steps(11, slow=[0, 1, 3]).write(path)
    assert stragglers(trace) == [0] * 4
    assert "most are slower than rank 2, which waited 220 ms for ranks 0-1,3." in said(trace)


def test_collectives_fit_80_columns(path):
    trace = Job(4).steps(11, slow=[2], name="MPI_Reduce_scatter_block").write(path)
    for options in [], ["--by", "collective"], ["--by", "rank"]:
        shown = kerntrace("report", trace, *options, env={"COLUMNS": 80}).stdout
        assert max(map(len, shown.splitlines())) <= 80, shown
