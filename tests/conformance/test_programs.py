"""Generated programs, against the same source run serially. `generator` runs any other seeds."""

import re

import pytest

from tack.runtime import settings
from tests.conformance.generator.programs import FEATURES, FIRST_WITH_FEATURES, check, generate
from tests.conformance.targets import cpu_target
from tests.gpus import GPUS

SEEDS = range(200)
SLOW_COMPILERS = "hip:0", "hip:1", "level_zero:0"
"""These share most seeds among them. CUDA and OpenCL run all, in nearly the same dialects."""


@pytest.mark.backends("cpu-auto", "cpu-scalar", "cpu-lanes", "cpu-quick", *GPUS)
@pytest.mark.parametrize("first", SEEDS[:20:10])
def test_generated_programs(backend, first):
    for seed in range(first, first + 10):
        check(seed)


@pytest.mark.parametrize("first", SEEDS[20::10])
def test_generated_programs_as_they_are_emitted(backend, first):
    """An optimizer takes half the time, and it is not what is on trial."""
    if backend.name == "opencl":
        settings.mode = settings.mode._replace(tier="quick")
    seeds = range(first, first + 10)
    if str(backend.device) in SLOW_COMPILERS:
        seeds = seeds[SLOW_COMPILERS.index(str(backend.device)) :: len(SLOW_COMPILERS)]
    with cpu_target("host", optimized=False):
        for seed in seeds:
            check(seed)


WITH_FEATURES = range(FIRST_WITH_FEATURES, FIRST_WITH_FEATURES + 24)


@pytest.mark.backends("cpu-auto", "cpu-lanes", *GPUS)
def test_generated_programs_with_views_records_and_several_loops(backend):
    is_slow = str(backend.device) in SLOW_COMPILERS
    with cpu_target("host", optimized=False):
        for seed in WITH_FEATURES[:: 4 if is_slow else 1 if backend.name == "cpu" else 2]:
            check(seed)


def test_each_feature_is_in_several_programs():
    used = [feature for seed in WITH_FEATURES[::2] for feature in generate(seed).features]
    assert min(map(used.count, FEATURES)) >= 2


def test_a_seed_always_gives_the_same_program():
    assert [str(generate(seed)) for seed in range(5)] == [str(generate(seed)) for seed in range(5)]


def test_the_programs_use_the_whole_repertoire():
    programs = [str(generate(seed)) for seed in SEEDS]
    features = {
        "break": r" break\n",
        "continue": r" continue\n",
        "while": r" while k\d+ < ",
        "nested loops": r"\n {12,}(for|while) ",
        "early return": r"\n {8,}return ",
        "helpers": r"@tack\.func",
        "aliasing": r"# .* q = p\[",
        "vectors": r"tack\.vec[234]\(",
        "arrays of vectors": r"# .* x [234],",
        "scratch": r"scratch\[.*\] [-+]?= ",
        "reductions": r"total\d [-+]= |total\d = m",
        "atomics": r"tack\.atomic_",
        "updates": r"tally\[at\] ",
        "negative indices": r"cursor = i - n",
        "int": r"int\(",
        "ndindex": r"tack\.ndindex",
        "u64": r"tack\.u64\(",
        "f64": r"tack\.f64\(",
    }
    uses = {name: sum(bool(re.search(x, p)) for p in programs) for name, x in features.items()}
    assert min(uses.values()) >= 10, str(uses)
