"""A pause switches CUPTI off. The mock loses whatever is unfinished at that moment."""

import pytest
from support import PROGRAMS, ROOT

MOCK = PROGRAMS / "mock_cuda"
LINKED = (
    "SELECT count(*), count(k.end_ns), count(a.name) FROM kernels k "
    "LEFT JOIN api_calls a USING (correlation_id)"
)

pytestmark = pytest.mark.skipif(not MOCK.exists(), reason="built without NVIDIA's headers")


@pytest.fixture
def play(record):
    def play_script(script, *options, **settings):
        env = {
            "MOCK_CAPTURE": ROOT / "tests" / "data" / "cupti-13.0.capture",
            "MOCK_DRIVER": MOCK / "libcuda.so.1",
            "KERNTRACE_CUPTI": MOCK / "libmock_cupti.so",
            **settings,
        }
        return record(PROGRAMS / "control_mock_cuda", script, env=env, options=["-q", *options])

    return play_script


def check(trace, switched, kernels):
    assert trace.done.stdout == switched
    assert trace.rows(LINKED) == [(kernels,) * 3]
    assert trace.rows("SELECT * FROM losses") == []


def test_cupti_is_off_in_a_pause_and_on_before_the_next_launch(play):
    trace = play("?LLWpz?LLLWr?LWpz?Lr?LLW")
    check(trace, "10101", 5)
    assert trace.value("SELECT count(*) FROM api_calls WHERE name = 'cudaLaunchKernel'") == 5
    wakings = (
        "SELECT count(*) FROM overheads o JOIN windows w ON reason = 'kt_resume' "
        "AND w.start_ns BETWEEN o.start_ns AND o.end_ns WHERE kind = 'tracer_stall'"
    )
    assert trace.value(wakings) == 2


def test_work_that_outlasts_its_window_is_kept(play):
    trace = play("HLpLLz?rLW")
    check(trace, "0", 3)
    assert trace.value("SELECT max(duration_ns) FROM kernels") == 300_000_000


def test_cupti_is_never_on_before_the_first_window(play):
    check(play("?LW(?LLW)z?L(LW)", "--range", "step"), "010", 3)


def test_cupti_goes_off_under_a_thread_that_never_rests(play):
    check(play("LLW" + "pb?rLLW" * 5), "00000", 12)


def test_short_pauses_lose_nothing(play):
    check(play("(LL)L" * 300 + "W", "--range", "step"), "", 600)


def test_cupti_stays_on_once_a_graph_is_used(play):
    check(play("GWpn?GWrGW"), "1", 8)


@pytest.mark.parametrize("setting", [{"MOCK_VERSION": 130000}, {"KERNTRACE_CUPTI_STAYS_ON": 1}])
def test_cupti_stays_on_where_it_must(play, setting):
    check(play("?LWrLWpn?LW", "--start-paused", **setting), "11", 1)
