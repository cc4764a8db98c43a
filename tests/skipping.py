"""A plugin that skips the tests that cannot run here, and counts all skips by their reason.

With TACK_REQUIRE_TOOLS set, a missing tool is a failure instead.
"""

import collections
import os
import sys

import pytest

OPTIONAL_MODULES = (
    *("PIL", "matplotlib", "meshio", "mfem", "vtk", "vtkmodules"),
    *("imagecodecs", "nibabel", "nrrd", "pydicom", "tifffile"),
    *("cuda", "pyopencl", "rocm"),
    *("aiohttp", "anywidget", "av", "jupyterlab", "playwright"),
    *(
        "gmsh",
        "h5py",
        "ipykernel",
        "jupyter_client",
        "markdown_it",
        "mpi4py",
        "mpmath",
        "mypy",
        "netCDF4",
        "scipy",
    ),
)


def lacking(reason):
    """End a test that needs a tool which is not here."""
    if _are_required():
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


def pytest_runtest_setup(item):
    """On a busy machine a clock says nothing about Tack. The suite itself fills each core once."""
    if item.get_closest_marker("timing") and hasattr(os, "getloadavg"):
        load, cores = os.getloadavg()[0], os.cpu_count()
        if load > 2 * cores:
            pytest.skip(f"the machine is busy, with a load of {load:.1f} on {cores} cores")


def _are_required():
    return bool(os.environ.get("TACK_REQUIRE_TOOLS"))


def _missing_module(error):
    """The reason to skip, if the error comes of an optional module that is not installed."""
    while error and not isinstance(error, ModuleNotFoundError):
        error = error.__context__
    name = error and (error.name or "").partition(".")[0]
    return f"could not import {name!r}" if name in OPTIONAL_MODULES else None


def _judge(report, error):
    is_of_import = isinstance(error, ImportError | pytest.Collector.CollectError)
    if report.failed and is_of_import and not _are_required():
        if reason := _missing_module(error):
            report.outcome, report.longrepr = "skipped", (report.fspath, 0, f"Skipped: {reason}")
    elif report.skipped and _are_required() and "could not import" in _reason(report):
        report.outcome, report.longrepr = "failed", _reason(report)
    return report


def _reason(report):
    return report.longrepr[2].removeprefix("Skipped: ")


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    report = yield
    if report.failed and isinstance(collector, pytest.Module):
        # pytest keeps the half-run module, and files that import it would miss the cause.
        parts = collector.path.relative_to(collector.config.rootpath).with_suffix("").parts
        sys.modules.pop(".".join(parts), None)
    # With --lf, files that are passed over have a report and no call.
    failure = hasattr(report, "call") and report.call.excinfo
    return _judge(report, failure and failure.value)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(call):
    report = yield
    return (
        report
        if hasattr(report, "wasxfail")
        else _judge(report, call.excinfo and call.excinfo.value)
    )


def pytest_terminal_summary(terminalreporter):
    reasons = collections.Counter(map(_reason, terminalreporter.stats.get("skipped", [])))
    if reasons:
        terminalreporter.section("skipped")
    for reason, count in reasons.most_common():
        terminalreporter.line(f"{count:5}  {reason}")
