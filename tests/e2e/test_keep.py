"""--keep, for a job whose processes come and go."""

import pytest
from support import PROGRAMS
from support.flight import calls

PUPPET = PROGRAMS / "control_puppet"
KEEP = ["--keep", "400ms"]
SPAN = "select max(end_ns) - min(start_ns) from ranges"


def one_after_another(count, orders):
    """Each lives for less than the time that begins a new segment."""
    return f"for i in $(seq {count}); do {PUPPET} '{orders}'; sleep 0.05; done"


@pytest.mark.parametrize("end", ["", ";die"], ids=["exits", "killed"])
def test_the_work_of_short_lived_processes_makes_data_old(record, end):
    trace = record("sh", "-c", one_after_another(30, "steps 10" + end), options=KEEP)
    assert calls(trace) == {"step": 300, "work": 300}
    # At most 9 fit in the time; one more reaches into it, and one holds the totals.
    assert trace.value("select count(*) from processes") <= 11
    assert trace.value(SPAN) >= 300e6


@pytest.mark.parametrize(
    "orders", ["pause;steps 10", "pause;push open;steps 10;die", "pop", "pop;die"]
)
def test_processes_without_work_make_nothing_old(record, orders):
    script = f"{PUPPET} 'steps 10'; {one_after_another(16, orders)}"
    trace = record("sh", "-c", script, options=KEEP)
    assert trace.value("select count(*) from processes") == 17
    assert trace.value("select count(*) from ranges") == 20


def test_repetitions_that_are_not_recorded_make_nothing_old(record):
    script = f"{PUPPET} 'steps 4'; {one_after_another(16, 'push step;child steps 1;pop')}"
    trace = record("sh", "-c", script, options=[*KEEP, "--range", "step", "--sample-every", 4])
    assert trace.value("select count(*) from ranges") == 2
