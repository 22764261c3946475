"""Device samples, cut into each kernel's counters, on forged traces with a known truth."""

import json
import random
import sqlite3

import pytest
from support import kerntrace
from support.measures import ARITHMETIC, CHASE, COPY, METRICS, US, Gpu

VALUES = """select value from counters c join kernels k using (process_id, dispatch_id)
            where c.name = '{}' and method = 'sampled' order by k.start_ns"""
COUNTED = """select distinct k.name from counters c join kernels k using (process_id, dispatch_id)
             order by 1"""


@pytest.mark.parametrize("offset", [0, 6 * US, -6 * US])
@pytest.mark.parametrize("interval", [20 * US, 50 * US, 75 * US, 90 * US])
def test_bytes_are_within_5_percent(tmp_path, interval, offset):
    chance = random.Random(interval + offset)
    gpu = Gpu().start(60_000 * US)
    now, truth = 500 * US, []
    for _ in range(60):
        ns = chance.randrange(200 * US, 300 * US)
        truth.append(gpu.run("long", now, ns, (chance.choice([0, 1, 10, 45, 80, 90]), 5, 50)))
        now += ns + chance.choice([0, 1, 3, 12, 30, 140]) * US
        if chance.random() < 0.2:
            gpu.run("short", now, 8 * US, COPY)
            now += 9 * US
    gpu.sample(100 * US, now + 200 * US, interval, offset)
    trace = gpu.write(tmp_path / "trace")
    assert trace.column(VALUES.format("dram_bytes")) == pytest.approx(truth, rel=0.05)


def test_idle_time_moves_no_bytes_and_metrics_come_from_sums(tmp_path):
    gpu = Gpu().start(2000 * US)
    gpu.run("uneven", 420 * US, 310 * US, (0, 40, 80))
    gpu.work += [(420 * US, 440 * US, (100, 0, 0)), (700 * US, 730 * US, (50, 0, 0))]
    gpu.sample(100 * US, 1000 * US, offset=4 * US)
    trace = gpu.write(tmp_path / "trace")
    assert trace.column(VALUES.format("dram_bytes")) == [3000 * 35 * US]
    assert trace.column(VALUES.format("memory_percent")) == [pytest.approx(100 * 35 / 310)]
    assert trace.column(VALUES.format("compute_percent")) == [pytest.approx(40)]
    flags = "select asked, additive, count(*) from counters group by 1, 2 order by 1, 2"
    assert trace.rows(flags) == [(0, 0, 4), (0, 1, 1), (1, 0, 3), (1, 1, 1)]


@pytest.fixture
def mixed(tmp_path):
    gpu = Gpu().start(9000 * US, rank=0, ranks=2)
    gpu.range("phase", 150 * US, 250 * US)
    gpu.run("alone", 200 * US, 400 * US, COPY)
    gpu.run("short", 700 * US, 60 * US, COPY)
    gpu.run("beside_kernel", 1000 * US, 400 * US, COPY)
    gpu.run("beside_kernel", 1200 * US, 400 * US, CHASE, queue=8)
    gpu.run("beside_copy", 2000 * US, 400 * US, COPY)
    gpu.copy(2100 * US, 2150 * US, queue=8)
    gpu.run("beside_process", 3000 * US, 400 * US, COPY)
    gpu.run("in_gap", 4000 * US, 600 * US, COPY)
    gpu.run("touching", 5000 * US, 400 * US, ARITHMETIC)
    gpu.run("touching", 5399 * US, 400 * US, ARITHMETIC)
    gpu.run("after_the_last", 7000 * US, 400 * US, COPY)
    gpu.sample(100 * US, 4200 * US)
    gpu.sample(4300 * US, 6000 * US)
    gpu.start(9000 * US, pid=101, rank=1, ranks=2).kernel("other", 3100 * US, 3200 * US)
    return gpu.write(tmp_path / "trace")


def test_kernels_that_cannot_be_judged_are_left_out(mixed):
    assert mixed.column(COUNTED) == ["alone", "touching"]
    owned = "select distinct r.name from counters join ranges r using (process_id, range_id)"
    assert mixed.column(owned) == ["phase"]


@pytest.mark.parametrize(
    "cut, kernels", [("--rank 0", 3), ("--range phase", 1), ("--from 300us --to 310us", 1)]
)
def test_a_cut_changes_no_value(mixed, tmp_path, cut, kernels):
    kerntrace("export", mixed, "--format", "sqlite", "-o", tmp_path / "cut.db", *cut.split())
    values = sqlite3.connect(tmp_path / "cut.db").execute(VALUES.format("dram_bytes")).fetchall()
    assert values == [(2700 * 400 * US,), (0,), (0,)][:kernels]


def test_samples_are_counter_tracks_in_an_export(mixed, tmp_path):
    kerntrace("export", mixed, "--format", "chrome", "-o", tmp_path / "out.json")
    events = json.loads((tmp_path / "out.json").read_text())["traceEvents"]
    counters = [event for event in events if event["ph"] == "C"]
    assert {event["name"] for event in counters} == set(METRICS)
    values = [event["args"]["device 0"] for event in counters if event["name"] == "dram_bytes"]
    assert values == mixed.column(
        "select value from device_samples where name = 'dram_bytes' order by time_ns"
    )


def test_a_range_sums_its_kernels_only_when_all_were_counted(tmp_path):
    gpu = Gpu().start(3000 * US)
    gpu.range("whole", 150 * US, 1100 * US)
    gpu.range("partial", 1150 * US, 2000 * US)
    for start, ns in (200, 400), (610, 400), (1200, 400), (1700, 5):
        gpu.run("copy", start * US, ns * US, COPY)
    gpu.sample(100 * US, 2000 * US)
    found = {row["name"]: row["dram_bytes"] for row in gpu.write(tmp_path / "t").view("range")}
    assert found == {"whole": 2700 * 800 * US, "partial": None}
