"""Each case runs with several sets of features, and draws its choices from one seed.

STRESS_ROUNDS selects the long form, and STRESS_SEED repeats a run.
"""

import itertools
import os
import random
import time

import pytest
from support.stress import FEATURES, Job

ROUNDS = int(os.environ.get("STRESS_ROUNDS", 0))
SEED = int(os.environ.get("STRESS_SEED", time.time() if ROUNDS else 1))
MEASURES = "counters+pc-samples+sample-device"
SHORT = ["plain", f"{MEASURES}+max-size+ctl"]
LONG = [*FEATURES, *SHORT[1:], f"{MEASURES}+keep+timer", "sampled+snapshots+max-size"]


def pytest_generate_tests(metafunc):
    if "features" in metafunc.fixturenames:
        sets = LONG if ROUNDS else SHORT
        ids = [f"{name}-{round}" for round in range(ROUNDS or 1) for name in sets]
        metafunc.parametrize(
            "features", [name.split("+") for name in sets] * (ROUNDS or 1), ids=ids
        )


@pytest.fixture
def chance(request):
    print(f"To repeat this: STRESS_SEED={SEED} STRESS_ROUNDS={ROUNDS}")
    return random.Random(f"{SEED} {request.node.name}")


@pytest.fixture
def is_long():
    return ROUNDS > 0


@pytest.fixture
def new_job(tmp_path, chance, features):
    numbers = itertools.count()

    def make():
        folder = tmp_path / str(next(numbers))
        folder.mkdir()
        return Job(folder, chance, features)

    return make


@pytest.fixture
def job(new_job):
    return new_job()
