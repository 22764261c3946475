"""Many processes, and many threads."""

from support.stress import LEAVES_STEPS_OUT, MARKERS


def test_200_forks_beside_four_marking_threads(job):
    job.run("fork", 200)
    assert sum(map(bool, job.ledger.steps())) > MARKERS + 100
    job.check_complete()
    assert not list(job.path.glob("*.live"))
    pids = job.rows(
        "select name from annotations join processes using (process_id)"
        " where name != 'monotonic' group by name having count(distinct pid) > 1"
    )
    assert pids == [], "a child repeats its parent's records"


def test_10000_short_lived_threads(job):
    job.run("threads", 10_000)
    assert sum(map(bool, job.ledger.steps())) == 10_000
    job.check_complete()
    assert job.rows("select tid from ranges except select tid from threads") == []
    if not LEAVES_STEPS_OUT & set(job.features):
        assert job.value("select count(range_id) from annotations") == sum(job.ledger.steps())
        assert job.value("select count(end_ns) from ranges") == sum(job.ledger.steps())
