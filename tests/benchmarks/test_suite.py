import pytest

from benchmarks import harness, suite
from benchmarks.suite.solutions import by_tack


@pytest.mark.slow
@pytest.mark.parametrize("name", suite.SUITE)
def test_tack_gives_the_answer_after_an_earlier_run(name):
    problem = suite.problem(name, suite.SUITE[name].tiny)
    trial = by_tack(*problem.inputs)
    trial.run()
    harness.check(trial.rerun(), problem.answer(), problem.tolerance, problem.outliers)
