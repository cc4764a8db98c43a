"""Kernels in a real IPython kernel, driven as a notebook drives it."""

import os
import tempfile
import textwrap

import pytest
from jupyter_client import KernelManager
from jupyter_client.kernelspec import KernelSpecManager

from tests.runtime.processes import posix_only

pytest.importorskip("ipykernel")

pytestmark = posix_only


class Notebook:
    def __init__(self, manager, client):
        self.manager, self.client = manager, client

    def run(self, cell, on_output=lambda: None):
        """What the cell showed: its printed text, then its error."""
        shown, self.displays = [], []

        def receive(message):
            content = message["content"]
            if message["msg_type"] == "stream":
                shown.append(content["text"])
                on_output()
            elif message["msg_type"] == "display_data":
                self.displays.append([content["data"]["text/plain"]])
            elif message["msg_type"] == "update_display_data":
                self.displays[-1].append(content["data"]["text/plain"])
            elif message["msg_type"] == "error":
                shown.append(f"{content['ename']}: {content['evalue']}")

        self.client.execute_interactive(
            textwrap.dedent(cell), output_hook=receive, stop_on_error=False, timeout=120
        )
        return "".join(shown)


@pytest.fixture(scope="module")
def notebook():
    # The path of a socket must be short, and pytest's folders are not.
    with tempfile.TemporaryDirectory() as folder:
        manager = KernelManager(
            transport="ipc",
            ip=f"{folder}/socket",
            connection_file=f"{folder}/connection.json",
            kernel_spec_manager=KernelSpecManager(kernel_dirs=[]),
        )
        manager.start_kernel(cwd=folder, env={**os.environ, "IPYTHONDIR": folder})
        client = manager.client()
        try:
            client.start_channels()
            client.wait_for_ready(timeout=120)
            notebook = Notebook(manager, client)
            assert notebook.run("import numpy as np, tack; x = np.zeros(2, int)") == ""
            yield notebook
        finally:
            client.stop_channels()
            manager.shutdown_kernel(now=True)


def test_a_cell_redefines_a_kernel(notebook):
    for value in 1, 2, 1:
        notebook.run(f"""
            @tack.kernel
            def fill(x):
                for i in range(len(x)):
                    x[i] = {value}
        """)
        assert notebook.run("fill(x); print(x)") == f"[{value} {value}]\n"


def test_a_kernel_follows_the_cells_that_it_uses(notebook):
    notebook.run("""
        @tack.kernel
        def fill(x, law):
            for i in range(len(x)):
                x[i] = law.at(helper(i))
    """)
    helper = """
        @tack.func
        def helper(i):
            return i + {}
    """
    law = """
        @tack.device_class
        class Law:
            @tack.func
            def at(self, i):
                return {} * i
    """
    notebook.run("K = tack.constant(1)")
    steps = [
        (helper.format("K") + law.format(1), "[1 2]\n"),
        ("K = tack.constant(3)", "[3 4]\n"),
        (helper.format("2 * K"), "[6 7]\n"),
        (law.format(10), "[60 70]\n"),
    ]
    for cell, expected in steps:
        assert notebook.run(cell) == ""
        assert notebook.run("fill(x, Law()); print(x)") == expected


def test_prints_reach_the_cell_in_order(notebook):
    shown = notebook.run("""
        %env TACK_EXAMPLE=magic
        @tack.kernel
        def greet(n):
            for i in range(n):
                if i == n - 1:
                    print("from the kernel", i)

        print("before")
        greet(10_000_000)
        print("after")
    """)
    assert shown.splitlines()[1:] == ["before", "from the kernel 9999999", "after"]


def test_an_error_quotes_the_cell(notebook):
    shown = notebook.run("""
        @tack.kernel
        def broken(x):
            for i in range(len(x)):
                x[i] = nowhere

        broken(x)
    """)
    assert shown.startswith("CompileError")
    assert "x[i] = nowhere\n           ^^^^^^^" in shown


def test_the_stop_button_interrupts_a_launch(notebook):
    cell = """
        import threading, time

        @tack.kernel
        def endless(flags):
            for i in range(1):
                while tack.atomic_exchange(flags, 0, 1) < 2:
                    pass

        def announce():
            while not flags[0]:
                time.sleep(0.001)
            print("running", end=", ", flush=True)

        flags = np.zeros(1, np.int32)
        threading.Thread(target=announce).start()
        endless(flags)
    """
    shown = notebook.run(cell, on_output=notebook.manager.interrupt_kernel)
    assert shown == "running, KeyboardInterrupt: "
    assert notebook.run("print(tack.arange(5).sum())") == "10\n"


def test_a_long_compile_is_shown_on_one_line(notebook):
    cell = """
        @tack.kernel
        def set_to_three(x):
            for i in range(len(x)):
                x[i] = 3

        tack.runtime.progress.PATIENCE = 0
        set_to_three(np.zeros(2))
        tack.runtime.progress.PATIENCE = 1
    """
    assert notebook.run(cell) == ""
    ((during, after),) = notebook.displays
    assert during.startswith("Tack is compiling kernels")
    assert after.startswith("Tack compiled 1 kernel in ")


def test_each_cell_has_its_own_notice(notebook):
    cell = """
        from unittest import mock

        progress, clock = tack.runtime.progress, mock.Mock()
        with mock.patch.multiple(progress, time=clock, PATIENCE=600):
            for start in ({0}, {0} + 700):
                clock.monotonic.return_value = 1e9 + start
                with progress.compiling():
                    clock.monotonic.return_value += 700
    """
    for start in (0, 1400):
        assert notebook.run(cell.format(start)) == ""
        assert [shown[-1] for shown in notebook.displays] == ["Tack compiled 2 kernels in 1400.0 s"]
