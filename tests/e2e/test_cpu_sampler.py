"""Which threads, processes and moments --pc-samples covers on the CPU. A sample is 1 ms."""

import pytest
from support import BUILD, KERNTRACE, PROGRAMS, Trace, execute

SCENES = PROGRAMS / "sampler_scenes"
# The kernel's timer counts the time that a virtual CPU was kept waiting; a thread's clock does not.
ABOUT_100 = pytest.approx(115, abs=45)


@pytest.fixture
def sample(record):
    return lambda *words, options=(): record(SCENES, *words, options=["--pc-samples", *options])


def samples_by(trace, column, function):
    return trace.column(
        f"select sum(samples) from pc_samples where function = '{function}' group by {column}"
    )


def test_new_threads_are_sampled_from_their_start(sample):
    trace = sample("threads")
    assert samples_by(trace, "tid", "seen") == [ABOUT_100] * 3
    assert trace.rows("select * from losses") == []
    threads = "threads join pc_samples using (process_id, tid)"
    assert trace.value(f"select count(distinct tid) from {threads} where function = 'seen'") == 3
    assert trace.value(f"select distinct name from {threads} where function = 'named'") == "spinner"


def test_a_worker_keeps_the_range_in_which_it_is_first_sampled(sample):
    trace = sample("worker")
    assert trace.rows("select count(*), count(end_ns) from ranges") == [(1, 1)]
    assert trace.column("select distinct range_id from pc_samples where function = 'seen'") == [1]


def test_keeping_a_library_leaves_the_programs_malloc_as_it_was(sample):
    assert sample("allocates").done.stdout == execute(SCENES, "allocates").stdout


def test_a_forked_child_is_sampled_as_its_own_process(sample):
    assert samples_by(sample("forks"), "process_id", "seen") == [ABOUT_100] * 2


def test_nothing_is_sampled_in_a_pause_or_after_a_detach(sample):
    trace = sample("pauses")
    assert samples_by(trace, "tid", "seen") == [ABOUT_100]
    assert samples_by(trace, "tid", "unseen") == []


def test_closing_every_descriptor_stops_nothing(sample):
    assert samples_by(sample("closes"), "tid", "seen") == [ABOUT_100]


def test_the_interval_sets_the_rate(sample):
    (samples,) = samples_by(sample("closes", options=["--sample-interval", "250us"]), "tid", "seen")
    assert samples / 4 == ABOUT_100


def test_a_library_that_takes_anothers_place_gets_its_own_samples(sample):
    names = ["first", "second"]
    libraries = [next(BUILD.glob(f"**/libsampler_{name}.so")) for name in names]
    trace = sample("plugins", libraries[0], "burn_first", libraries[1], "burn_second")
    assert [samples_by(trace, "tid", f"burn_{name}") for name in names] == [[ABOUT_100]] * 2


def test_a_refusal_is_explained_and_the_program_runs(tmp_path):
    trace = Trace(tmp_path / "t.kerntrace")
    run = [KERNTRACE, "run", "-o", trace, "--pc-samples", SCENES, "closes"]
    done = execute(SCENES, "confined", *run)
    assert "perf_event_paranoid" in done.stderr
    assert trace.rows("select kind, count from losses") == [("pc_samples", None)]
    assert trace.value("select count(*) from pc_samples") == 0
