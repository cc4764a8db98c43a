"""Filters as methods, and what editors and notebooks see."""

import ast
import inspect

import numpy as np

import tack
import tack.dataset as td
from tack.dataset.model import methods
from tests.dataset.flows import SERIES_FUNCTIONS

TAKE_NO_DATASET_FIRST = """
    amr for_each from_cell_faces point_cloud rectilinear_grid seeds_in_sphere seeds_on_line tangle
    uniform_grid wavelet"""


def filters():
    functions = {name for name in td.__all__ if inspect.isroutine(getattr(td, name))}
    return sorted(functions - {*TAKE_NO_DATASET_FIRST.split(), *SERIES_FUNCTIONS})


def test_each_filter_is_a_method_with_the_one_implementation():
    for data in (td.wavelet(1), td.split(td.wavelet(1), 2)):
        for name in filters():
            assert getattr(data, name).__func__ is getattr(td, name)
        assert data.render.__func__ is tack.rendering.render
        assert data.plot.__func__ is tack.rendering.plot
    for name in SERIES_FUNCTIONS:
        assert getattr(td.Series([data]), name).__func__ is getattr(td, name)


def test_editors_are_told_of_every_method():
    assignments = (
        node for node in ast.walk(ast.parse(inspect.getsource(methods))) if type(node) is ast.Assign
    )
    expected = [
        "plot = rendering.plot",
        "render = rendering.render",
        "show = rendering.show",
        *(f"{name} = td.{name}" for name in filters()),
        "show = rendering.show",
        *(f"{name} = td.{name}" for name in SERIES_FUNCTIONS),
    ]
    assert [*map(ast.unparse, assignments)] == expected


def test_each_field_parameter_takes_an_expression():
    for name in filters():
        function = getattr(td, name)
        if name not in ("compute", "force") and any(
            "str | Field" in each for each in annotations(function)
        ):
            assert "takes_expressions" in wrappers(function), name


def annotations(function):
    return [str(each.annotation) for each in inspect.signature(function).parameters.values()]


def wrappers(function):
    inner = wrappers(function.__wrapped__) if hasattr(function, "__wrapped__") else ""
    return function.__code__.co_qualname + inner


def test_a_chain_is_saved(tmp_path):
    cut = td.wavelet().slice_plane((0, 0, 0), "x").threshold("RTData", lower=200)
    cut.save(tmp_path / "cut.vtu")
    found = tack.io.read(tmp_path / "cut.vtu")
    assert found.num_cells == cut.num_cells > 0
    assert found.fields["RTData"].numpy().min() >= 200
    np.testing.assert_array_equal(found.bounds[:, 0], 0)


def test_scenes_and_fields_show_themselves():
    data = td.uniform_grid((3,))
    data.fields["u"] = [1.0, 7.0, 2.0]
    assert "<th>greatest</th><td>14.0</td>" in (data.fields["u"] * 2)._repr_html_()
    assert "2 pieces" in td.split(data, 2).fields["u"]._repr_html_()
    assert tack.rendering.Scene().add(data)._repr_png_().startswith(b"\x89PNG")
