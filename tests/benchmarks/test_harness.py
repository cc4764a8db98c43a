"""The benchmark's harness tells right from wrong and absent from broken. No peer is needed."""

import numpy as np
import pytest

from benchmarks import cases, harness, meters, problems, report
from benchmarks.harness import Case, Entry, Outcome


def entry(solution, framework="tack"):
    name = f"tests.benchmarks.solutions:{solution}"
    return Entry(framework, name, problems.vector_add, (16,), meters.once)


def table_of(outcomes, *, is_speed=True, target=2):
    case = Case("add", dict.fromkeys(outcomes), {cases.FASTER: target})
    return report.table(cases.Group("group", "Title", {"add": case}, is_speed), {"add": outcomes})


@pytest.fixture(scope="module")
def outcomes():
    names = "right wrong_in_one_place right_only_at_first peer_not_installed broken_import"
    entries = {name: entry(name) for name in names.split()}
    entries["crash"] = entry("crash", "numba")
    entries["not asked for"] = entry("right", "vtk")
    with harness.Workers() as workers:
        return harness.measure(Case("add", entries, {}), workers, 3, ("tack", "numba"))


def test_a_right_solution_has_a_figure_for_each_round(outcomes):
    assert len(outcomes["right"].figures) == 3
    assert "not asked for" not in outcomes


@pytest.mark.parametrize("name", ["wrong_in_one_place", "right_only_at_first"])
def test_a_wrong_result_in_any_round_leaves_no_figures(outcomes, name):
    assert outcomes[name].failure.startswith("WrongResult")
    assert not outcomes[name].figures


def test_only_a_missing_peer_counts_as_absent(outcomes):
    assert outcomes["peer_not_installed"] == Outcome(absence="No module named 'quadrants'")
    assert "no_such_module" in outcomes["broken_import"].failure
    assert "BrokenProcessPool" in outcomes["crash"].failure


@pytest.mark.quick
@pytest.mark.parametrize("result", [[1, 2, np.nan], [1, 2, 3.001], [1, 2], [[1, 2, 3]], 2])
def test_check_refuses(result):
    with pytest.raises(harness.WrongResult):
        harness.check(result, [1.0, 2.0, 3.0], 1e-5, 0.0)


def test_the_ratio_is_against_the_faster_peer():
    row = {"Tack": Outcome([1, 1, 50]), "Numba": Outcome([6]), "Quadrants": Outcome([3])}
    assert "| 3.00× (≥ 2) |" in table_of(row)
    assert "**3.00× (misses ≥ 4)**" in table_of(row, target=4)
    assert "**0.33× (misses ≤ 0.25)**" in table_of(row, is_speed=False, target=0.25)


def test_the_report_names_absent_and_failed_peers_and_gives_no_ratio():
    row = {
        "Tack": Outcome([1]),
        "Numba": Outcome(failure="bad"),
        "Quadrants": Outcome(absence="gone"),
    }
    text = table_of(row)
    assert "| add | 1 s | **failed** | absent |  |" in text
    assert "- Quadrants is absent: gone" in text
    assert "- Numba failed in add: bad" in text
