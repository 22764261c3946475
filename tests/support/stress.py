"""Runs tests/programs/stress, and checks a trace against what the program says that it did."""

import contextlib
import json
import mmap
import threading
import time

from support import KERNTRACE, PROGRAMS, Trace, execute
from support.running import started, wait_until

STRESS = PROGRAMS / "stress"
REFUSE = PROGRAMS / "stress_refuse"
WALL_CLOCK = PROGRAMS / "libstress_wall_clock.so"
MARKERS = 4
WORKERS = 1 << 14

# What a case runs with: options of `run`, but for the last two.
FEATURES = {
    "plain": [],
    "counters": ["--counters", "cpu_time_ns"],
    "pc-samples": ["--pc-samples"],
    "sample-device": ["--sample-device"],
    "max-size": ["--max-size", "1M"],
    "keep": ["--keep", "200ms"],
    "snapshots": ["--snapshot-when", "step *>5ms"],
    "sampled": ["--range", "step 1*", "--sample-every", "3"],
    "timer": [],
    "ctl": [],
}
DROPS_OLD_DATA = {"max-size", "keep"}
LEAVES_STEPS_OUT = {"ctl", "sampled", *DROPS_OLD_DATA}


def count_steps(stretches):
    """Those that lie wholly inside one."""
    return sum(max(last - first - 1, 0) for ends in stretches for first, last in zip(*ends))


class Ledger:
    """As in tests/programs/stress/ledger.h."""

    def __init__(self, path):
        self.path = path
        path.write_bytes(bytes(8 * (2 + WORKERS)))
        with path.open("r+b") as file:
            self.numbers = memoryview(mmap.mmap(file.fileno(), 0)).cast("q")

    def shift_wall_clock(self, nanoseconds):
        self.numbers[0] = nanoseconds

    def stop(self):
        self.numbers[1] = 1

    def steps(self):
        """How many each worker has confirmed."""
        return self.numbers[2:].tolist()

    def await_steps(self, count=1):
        """Until each marking thread has made so many more."""
        goals = [steps + count for steps in self.numbers[2 : 2 + MARKERS]]
        wait_until(lambda: all(self.numbers[2 + i] >= goal for i, goal in enumerate(goals)), 100)


class Job(Trace):
    """One run of a scene. Every command of kerntrace goes through the words in `through`."""

    def __init__(self, folder, chance, features):
        super().__init__(folder / "trace")
        self.chance, self.features = chance, features
        self.ledger = Ledger(folder / "ledger")
        self.runner, self.program, self.through = [KERNTRACE], [STRESS], []
        self.env = {"STRESS_LEDGER": self.ledger.path, "CUDA_VISIBLE_DEVICES": ""}
        self.env["KERNTRACE_STORE"] = "timer" if "timer" in features else ""
        self.options = [word for name in features for word in FEATURES[name]]
        # The ledger at both ends of each stretch that was surely recorded, or surely not.
        self.recorded, self.paused = [], []

    def command(self, *arguments, **options):
        return execute(*self.through, KERNTRACE, *arguments, env=self.env, **options)

    def sql(self, query):
        return json.loads(self.command("sql", self, query, "--format", "json").stdout)

    def summary(self):
        return self.command("report", self).stdout

    @contextlib.contextmanager
    def running(self, *scene, **options):
        """Gives the process of `run`, which must have ended when the block does."""
        program = [*self.program, self.chance.randrange(1 << 31), *scene]
        run = [*self.through, *self.runner, "run", "-o", self, *self.options, "--", *program]
        with started(*run, env=self.env, **options) as process, self.steered(process):
            yield process

    def finish(self, process, status=0):
        self.stderr = process.communicate(timeout=600)[1]
        assert process.returncode == status and "Sanitizer" not in self.stderr, self.stderr[-6000:]

    def run(self, *scene):
        with self.running(*scene) as process:
            self.finish(process)

    @contextlib.contextmanager
    def steered(self, process):
        if "ctl" not in self.features:
            yield
            self.recorded.append(([-1] * WORKERS, self.ledger.steps()))
            return
        over, rests = threading.Event(), [self.chance.uniform(0, 0.2) for _ in range(50)]
        thread = threading.Thread(target=self.steer, args=(over, rests))
        thread.start()
        try:
            yield
        finally:
            over.set()
            thread.join()

    def steer(self, over, rests):
        """Pauses and resumes by turns. An order that went unanswered proves nothing."""
        since = [-1] * WORKERS
        for turn in range(1 << 30):
            over.wait(rests[turn % len(rests)])
            if since:
                (self.paused if turn % 2 else self.recorded).append((since, self.ledger.steps()))
            if over.is_set():
                return
            done = self.command("ctl", self, "resume" if turn % 2 else "pause", status=None)
            since = self.ledger.steps() if done.returncode == 0 else None

    def kept(self):
        """The numbers of each worker's steps in the trace."""
        rows = self.rows(
            "select name, group_concat(cast(value as integer)) from annotations"
            " where name != 'monotonic' group by name"
        )
        return {int(name): sorted(map(int, numbers.split(","))) for name, numbers in rows}

    def check_nothing_is_invented(self, kept):
        confirmed = self.ledger.steps()
        for worker, steps in kept.items():
            assert len(set(steps)) == len(steps), f"worker {worker} has a step twice"
            assert 0 <= steps[0] and steps[-1] <= confirmed[worker], f"worker {worker}"
            for before, after in self.paused:
                made = set(range(before[worker] + 1, after[worker])).intersection(steps)
                assert not made, f"worker {worker} recorded {len(made)} steps in a pause"
        strays = self.rows(
            "select a.name, a.value, r.name from annotations a join ranges r"
            " using (process_id, range_id) where a.name != 'monotonic'"
            " and r.name != 'step ' || (cast(a.value as integer) % 50) limit 5"
        )
        assert strays == [], "values in the wrong range"

    def check_steps(self, until=None):
        """Each confirmed step is there once. `until` is an earlier reading of the ledger."""
        kept, drops = self.kept(), DROPS_OLD_DATA & set(self.features)
        self.check_nothing_is_invented(kept)
        if "sampled" in self.features:  # no step is sure to be there
            return
        for worker, confirmed in enumerate(until or self.ledger.steps()):
            steps = kept.get(worker, [])
            oldest = (steps[0] if steps else confirmed) if drops else 0
            for before, after in self.recorded if confirmed else []:
                due = range(max(before[worker] + 1, oldest), min(after[worker], confirmed))
                missing = sorted(set(due).difference(steps))
                assert not missing, f"worker {worker} lacks {len(missing)} of {due}: {missing[:5]}"
        if not until:
            self.check_totals()

    def check_totals(self):
        """These cover what has been dropped too. A kill may catch each thread inside a step."""
        rows = json.loads(self.command("report", self, "--by", "range", "--format", "json").stdout)
        calls = sum(row["calls"] for row in rows if row["name"] != "forking")
        slack = 0 if self.is_complete() else 2 * MARKERS
        steps = self.ledger.steps()
        least = count_steps(self.recorded) if "ctl" in self.features else sum(steps)
        assert least <= calls <= sum(steps) - count_steps(self.paused) + slack

    def losses(self):
        """But for samples, which a busy or locked-down host may lose."""
        return self.rows("select * from losses where kind != 'pc_samples'")

    def is_complete(self):
        return self.value("select min(complete) from processes") == 1 and not self.losses()

    def check_complete(self):
        assert self.losses() == [] and self.is_complete()
        self.check_steps()

    def check_cut_short(self, until=None):
        assert "incomplete" in self.summary().splitlines()[0].lower()
        self.check_steps(until)

    def settled_steps(self):
        """Steps that even a store which flushes on a timer must keep."""
        steps = self.ledger.steps()
        time.sleep(1.5)
        return steps
