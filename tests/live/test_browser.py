"""The page in headless Chromium: by itself, and as a widget in a real JupyterLab."""

import base64
import json
import os
import re
import secrets
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

import tack.dataset as td
from tack.rendering import render
from tests.live.clients import HOSTILE, QUIET, SIZE, grid, pixels
from tests.skipping import lacking

FLAGS = (
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
)
PATIENCE = 120_000


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        lacking("Chromium is not installed")
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=FLAGS)


@pytest.fixture
def page(browser):
    permissions = ["clipboard-read", "clipboard-write"]
    size = {"width": 1000, "height": 800}
    with browser.new_context(viewport=size, has_touch=True, permissions=permissions) as context:
        context.set_default_timeout(PATIENCE)
        yield context.new_page()


def at_rest(page):
    """The canvas's pixels, once all input has been answered and the answer drawn."""
    page.wait_for_selector(".tack-view[aria-busy=false][data-format=png]:not([data-decoding])")
    address = page.locator(".tack-view canvas").evaluate("canvas => canvas.toDataURL()")
    return pixels(base64.b64decode(address.partition(",")[2]))


def drag(page, x, y):
    box = page.locator(".tack-view canvas").bounding_box()
    page.mouse.move(left := box["x"] + box["width"] / 2, top := box["y"] + box["height"] / 2)
    page.mouse.down()
    page.mouse.move(left + x, top + y, steps=3)
    page.mouse.up()


def distance(view):
    return np.linalg.norm(np.subtract(view.camera.position, view.camera.look_at))


def test_the_page_s_jobs(page):
    data, requests, errors = grid(), [], []
    data.fields[HOSTILE] = data.fields["T"]
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    with td.Series([data] * 3).show(size=SIZE, title=HOSTILE, **QUIET) as view:
        page.goto(view.url)
        first = at_rest(page)
        assert np.array_equal(first, render(data, size=SIZE, title=HOSTILE))
        drag(page, 60, 30)
        assert not np.array_equal(at_rest(page), first)
        before, frame = distance(view), page.locator(".tack-view").get_attribute("data-frame")
        page.mouse.wheel(0, -400)
        expect(page.locator(".tack-view")).not_to_have_attribute("data-frame", frame)
        at_rest(page)
        assert distance(view) == pytest.approx(before / 2)

        page.get_by_role("button", name="Look from +x").click()
        page.get_by_label("Field").select_option(label=HOSTILE)
        page.get_by_role("button", name="Slice").click()
        page.get_by_role("slider", name="Position").fill("50")
        page.get_by_label("Expression").fill("T + Q")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("'Q'")
        page.get_by_label("Dismiss").click()
        section = td.slice(data, td.Plane((1, 0, 0), (1, 0, 0)))
        expected = render(section, color=HOSTILE, title=HOSTILE, size=SIZE, camera=view.camera)
        assert np.array_equal(at_rest(page), expected)

        page.locator("canvas").click()
        expect(page.locator(".tack-readout")).to_contain_text(HOSTILE)
        expect(page.locator(".tack-readout")).to_contain_text("Position1, ")
        page.get_by_label("Play", exact=True).click()
        expect(page.locator("output")).not_to_contain_text("t = 0")
        page.get_by_label("Pause").click()
        with page.expect_download() as saved:
            page.get_by_label("Save the picture").click()
        assert np.array_equal(pixels(saved.value.path()), expected)
        page.get_by_label("Copy as code").click()
        page.get_by_label("Copy the Python").click()
        expect(page.get_by_label("Copy the Python")).to_have_text("Copied")
        assert repr(HOSTILE) in page.evaluate("navigator.clipboard.readText()")
    expect(page.get_by_text("The view has been closed.")).to_be_visible()
    assert not errors and not page.locator("img").count()
    assert all(url.startswith((view.url, "blob:")) for url in requests)


def test_numbers_values_and_the_panel_by_keys(page):
    def with_p(low, width):
        data = grid()
        data.fields["P"] = low + data.positions()[:, 0].astype(float) / 4 * width
        return data

    def enter(box, text):
        box.fill(text)
        box.press("Enter")

    low, high = page.get_by_label("Lowest"), page.get_by_label("Highest")
    with with_p(-1.3857e-11, 1e-12).show(color="P", size=SIZE, **QUIET) as view:
        page.goto(view.url)
        expect(low).to_have_value("-1.3857e-11")
        assert low.evaluate("box => box.scrollWidth <= box.clientWidth")
        page.keyboard.press("x")
        page.keyboard.press("Enter")
        expect(page.locator(".tack-readout")).to_contain_text("P-1.2857e-11")
        view.update(with_p(101325, 0.0512345))
        expect(page.locator(".tack-readout")).to_contain_text("P101325.0512")
        expect(high).to_have_value("101325.0512")
        enter(low, "101326")
        expect(page.get_by_role("alert")).to_contain_text("Range cannot")
        expect(low).to_have_value("101325")
        enter(low, "101325.01")
        expect(page.get_by_label("Auto range")).not_to_be_checked()

        page.locator("canvas").focus()
        inputs = page.locator(".tack-panel :is(input, select, button)")
        inputs.evaluate_all("all => all.forEach(e => e.onfocus = () => e.dataset.reached = '')")
        for _ in range(inputs.count() + 3):
            page.keyboard.press("Tab")
        assert page.locator("[data-reached]").count() == inputs.count() > 10

        page.get_by_label("Copy as code").click()
        for name in "shell command", "Python":
            page.get_by_label(f"Copy the {name}").click()
            expect(page.get_by_label(f"Copy the {name}")).to_have_text("Copied")
            copied = page.evaluate("navigator.clipboard.readText()")
            assert copied == page.get_by_label(name, exact=True).text_content()
            assert "101325.01" in copied and "101325.0512345" in copied


def test_keys_fingers_a_narrow_screen_and_a_lost_connection(page):
    page.set_viewport_size({"width": 360, "height": 640})
    with grid().show(**QUIET) as view:
        page.goto(view.url)
        assert at_rest(page).shape[1] == 360 == page.evaluate("document.body.scrollWidth")
        expect(page.locator(".tack-panel")).to_be_hidden()
        with page.context.new_page() as other:
            other.set_viewport_size({"width": 300, "height": 400})
            other.goto(view.url)
            assert at_rest(other).shape[1] == 360
            other.set_viewport_size({"width": 500, "height": 640})
            expect(page.locator("canvas")).to_have_attribute("width", "500")
        expect(page.locator("canvas")).to_have_attribute("width", "360")
        page.keyboard.press("x")
        at_rest(page)
        assert view.camera.position[1:] == pytest.approx((2, 2))
        page.keyboard.press("ArrowLeft")
        at_rest(page)
        assert view.camera.position[1] > 2.5

        before, device = distance(view), page.context.new_cdp_session(page)
        for kind, gaps in ("touchStart", [-20, 20]), ("touchMove", [-60, 60]), ("touchEnd", []):
            points = [{"x": 180 + gap, "y": 280} for gap in gaps]
            device.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        picture = at_rest(page)
        assert distance(view) == pytest.approx(before / 3)

        # The alert lasts only a second, which a busy machine could miss.
        page.locator(".tack-connection").evaluate(
            "e => new MutationObserver(() => (window.said ||= e.textContent))"
            ".observe(e, { childList: true })"
        )
        for own in [*view._outlet._pages]:
            view._outlet._loop.call_soon_threadsafe(own._link._req.transport.abort)
        assert "The connection is lost" in page.wait_for_function("() => window.said").json_value()
        expect(page.get_by_role("alert")).to_be_hidden()
        page.keyboard.press("r")
        assert not np.array_equal(at_rest(page), picture)


CELLS = (
    "from tests.live.clients import SIZE, grid\nview = grid().show(color='T', size=SIZE)\nview",
    "data = grid()\ndata.fields['T'] = data.compute('x * y')\nview.update(data)",
)


@pytest.fixture
def lab(tmp_path):
    """The address of a notebook, in a JupyterLab that keeps all its files in one folder."""
    pytest.importorskip("jupyterlab")
    pytest.importorskip("anywidget")
    blank = {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": None}
    notebook = {
        "cells": [blank | {"source": source} for source in CELLS],
        "metadata": {"kernelspec": {"name": "python3", "display_name": "Python 3"}},
        "nbformat": 4,
        "nbformat_minor": 4,
    }
    (tmp_path / "look.ipynb").write_text(json.dumps(notebook), "utf-8")
    homes = "JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"
    path = os.pathsep.join([os.environ.get("PYTHONPATH", ""), str(Path(__file__).parents[2])])
    token = secrets.token_hex()
    settings = dict.fromkeys(homes, str(tmp_path)) | {"PYTHONPATH": path, "JUPYTER_TOKEN": token}
    options = (
        *("--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0", "--expose-app-in-browser"),
        *("--LabApp.news_url=None", "--LabApp.extension_manager=readonly"),
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--ServerApp.jpserver_extensions=jupyter_lsp=False",
    )
    command = [sys.executable, "-m", "jupyterlab", *options]
    with (
        (log := tmp_path / "log").open("w") as file,
        subprocess.Popen(command, cwd=tmp_path, env=os.environ | settings, stderr=file) as process,
    ):
        try:
            while not (found := re.search(r"http://127.0.0.1:[1-9]\d*/", log.read_text("utf-8"))):
                assert process.poll() is None, log.read_text("utf-8")
                time.sleep(0.05)
            yield f"{found[0]}doc/tree/look.ipynb?token={token}"
        finally:
            process.terminate()


def test_the_widget_in_jupyterlab(lab, page, tmp_path):
    def run(cell):
        page.locator(".jp-Cell .jp-InputPrompt").nth(cell).click()
        page.keyboard.press("Control+Enter")
        expect(page.locator(".jp-InputPrompt").nth(cell)).to_have_text(f"[{cell + 1}]:")

    page.set_viewport_size({"width": 1200, "height": 1000})
    page.goto(lab)
    kernel = "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel"
    page.wait_for_function(f"{kernel}?.status === 'idle'")
    run(0)
    assert np.array_equal(first := at_rest(page), render(grid(), color="T", size=SIZE))
    expect(page.get_by_alt_text("The last frame")).to_be_hidden()
    drag(page, 60, 30)
    assert not np.array_equal(at_rest(page), first)
    page.keyboard.press("r")
    page.get_by_label("Map").select_option("plasma")
    page.locator(".tack-view canvas").click()
    expect(page.locator(".tack-readout")).to_contain_text("Cell")
    label = page.locator(".tack-readout dt").first
    assert label.evaluate("e => e.offsetHeight < 24 && e.scrollWidth <= e.clientWidth")
    assert label.evaluate("e => getComputedStyle(e).float") == "none"

    run(1)
    data = grid()
    data.fields["T"] = data.compute("x * y")
    expect(page.get_by_label("Highest")).to_have_value("16")
    expected = render(data, color="T", cmap="plasma", size=SIZE)
    assert np.array_equal(at_rest(page), expected)
    page.evaluate("jupyterapp.shell.currentWidget.context.save()")
    cell, _ = json.loads((tmp_path / "look.ipynb").read_text("utf-8"))["cells"]
    (png,) = (each["data"]["image/png"] for each in cell["outputs"] if "image/png" in each["data"])
    assert np.array_equal(pixels(base64.b64decode(png)), expected)
