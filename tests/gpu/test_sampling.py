"""--sample-every on CUDA, where each pause switches CUPTI off and each window on again."""

import sys

import pytest
from support import PROGRAMS

pytestmark = pytest.mark.gpu

STEPS = PROGRAMS / "control_cuda_steps"
OPTIONS = ["--range", "step", "--sample-every", "5"]
BY_WINDOW = """
SELECT (SELECT count(*) FROM api_calls
        WHERE name = 'cudaLaunchKernel' AND start_ns BETWEEN w.start_ns AND w.end_ns) launches,
       (SELECT count(k.end_ns) FROM kernels k JOIN api_calls a USING (correlation_id)
        WHERE a.start_ns BETWEEN w.start_ns AND w.end_ns AND a.start_ns <= k.start_ns) kernels,
       (SELECT count(end_ns) FROM copies WHERE submit_ns BETWEEN w.start_ns AND w.end_ns) copies
FROM windows w ORDER BY start_ns"""
WAKINGS = """
SELECT o.duration_ns FROM overheads o JOIN windows w
ON w.start_ns BETWEEN o.start_ns AND o.end_ns AND kind = 'tracer_stall' ORDER BY o.start_ns"""


def sample(record, scene, count, **env):
    trace = record(STEPS, scene, count, options=OPTIONS, env=env, timeout=120)
    print(trace.done.stderr)
    print("launches, linked kernels and copies by window:", trace.rows(BY_WINDOW))
    print("ns to switch CUPTI on:", trace.column(WAKINGS))
    print("losses:", trace.rows("SELECT kind, count, reason FROM losses"))
    print("kernels:", trace.rows("SELECT name, count(*), count(range_id) FROM kernels GROUP BY 1"))
    return trace


def check_whole(trace, windows, launches, kernels):
    assert trace.rows(BY_WINDOW) == [(launches, kernels, 1)] * windows
    assert trace.value("SELECT count(*) FROM kernels") == windows * kernels
    assert trace.rows("SELECT * FROM losses") == []


def test_each_sampled_step_is_whole_and_the_estimate_is_the_truth(record):
    trace = sample(record, "plain", 200)
    assert trace.done.stdout == "20000\n"
    check_whole(trace, 40, 100, 100)
    assert len(trace.column(WAKINGS)) > 1, "CUPTI was not switched off between the steps"
    (row,) = trace.view("kernel")
    assert (row["low_calls"], row["estimated_calls"], row["high_calls"]) == (20000,) * 3


def test_the_same_holds_for_a_thread_that_never_rests(record):
    trace = sample(record, "busy", 100)
    check_whole(trace, 20, 2000, 2000)
    assert len(trace.column(WAKINGS)) > 1


def test_the_same_holds_while_cupti_stays_on(record):
    check_whole(sample(record, "plain", 50, KERNTRACE_CUPTI_STAYS_ON=1), 10, 100, 100)


def test_work_that_outlasts_its_step_is_kept(record):
    check_whole(sample(record, "late", 20), 4, 101, 101)


def test_a_graph_keeps_cupti_on_and_its_links(record):
    trace = sample(record, "graph", 50)
    check_whole(trace, 10, 100, 104)
    assert trace.column(WAKINGS) == []


def test_a_graph_made_after_a_restart_is_linked_or_listed(record):
    trace = sample(record, "late_graph", 50)
    kernels = [kernels for _, kernels, _ in trace.rows(BY_WINDOW)]
    losses = trace.column("SELECT kind FROM losses")
    assert (kernels, losses) in (([100] * 5 + [104] * 5, []), ([100] * 10, ["correlation ids"]))


TRAINING = """
import time, torch
with torch.device("cuda"):
    model = torch.nn.Sequential(*(torch.nn.Linear(64, 64) for _ in range(8)))
    inputs = torch.ones(8, 64)
for _ in range(42):
    with torch.cuda.nvtx.range("step"):
        model(inputs).sum().backward()
        torch.cuda.synchronize()
        time.sleep(0.01)
"""


def test_pytorchs_backward_thread_is_in_each_sampled_step(record):
    warm = ["--range", "step", "--skip", "2"]
    every = record(sys.executable, "-c", TRAINING, options=warm, timeout=120)
    trace = record(sys.executable, "-c", TRAINING, options=[*warm, *OPTIONS[2:]], timeout=120)
    truth = {row["name"]: row["calls"] for row in every.view("kernel")}
    assert {row["name"]: row["estimated_calls"] for row in trace.view("kernel")} == truth
    assert trace.value("SELECT count(DISTINCT tid) FROM kernels") == 2
    assert trace.column(WAKINGS) and trace.rows("SELECT * FROM losses") == []
