"""Tables of points and cells, as CSV files and in pandas."""

import csv

import numpy as np
import pytest

import tack.dataset as td
from tack import io


def written(tmp_path, data):
    io.write(tmp_path / "t.csv", data)
    with (tmp_path / "t.csv").open(encoding="utf-8-sig", newline="") as file:
        return [*csv.reader(file)]


def square():
    grid = td.uniform_grid((3, 2))
    grid.fields["U"] = 2 * grid.positions()[:, :2]
    grid.fields["id"] = np.array([7, 2**60 + 1])
    return grid


def test_a_probed_line_has_its_distance_and_no_number_outside(tmp_path):
    assert written(tmp_path, td.probe_line(square(), (0.5, 1), (2.5, 1), 2, fields="U")) == [
        ["distance", "x", "y", "z", "U_x", "U_y", "valid"],
        ["0.0", "0.5", "1.0", "0.0", "1.0", "2.0", "1"],
        ["2.0", "2.5", "1.0", "0.0", "", "", "0"],
    ]


def test_numbers_come_back_exactly_and_pieces_give_each_point_once(tmp_path):
    grid = td.uniform_grid((200, 100))
    values = np.random.default_rng(0).lognormal(0, 9, (20_000, 2))
    grid.fields["wide"], grid.fields["narrow"] = values[:, 0], values[:, 1].astype("f4")
    header, *rows = written(tmp_path, td.split(grid, 3, 1))
    found = np.array(rows, float)
    assert header == ["x", "y", "z", "wide", "narrow"]
    np.testing.assert_array_equal(found[:, :4], np.c_[grid.positions(), values[:, 0]])
    np.testing.assert_array_equal(found[:, 4].astype("f4"), values[:, 1].astype("f4"))


def test_the_rows_are_cells_if_only_those_have_fields(tmp_path):
    grid = square()
    with pytest.warns(UserWarning, match="rows are points: 'id'"):
        assert len(written(tmp_path, grid)) == 7
    del grid.fields["U"]
    grid.ghosts.cells = [32, 0]
    _, row = written(tmp_path, grid)
    assert [*map(float, row[:3]), row[3]] == pytest.approx([1.5, 0.5, 0, str(2**60 + 1)])


def test_names_stay_text_and_distinct(tmp_path):
    names = ["=1+1", "-p", " @a", "1e5", 'a,"b"', "a;=b", "Δp", "x", "s_xy"]
    cloud = td.point_cloud([[1, 2, 3]], {"s": [[0, 1, 2, 3, 4, 5]], **dict.fromkeys(names, (9,))})
    assert written(tmp_path, cloud)[0] == [
        *["x_", "y", "z", "s_xx", "s_yy", "s_zz", "s_xy_", "s_yz", "s_xz"],
        *["'=1+1", "'-p", "' @a", "'1e5", 'a,"b"', "a;'=b", "Δp", "x", "s_xy"],
    ]


def test_blocks_are_named_and_a_field_that_one_lacks_is_empty(tmp_path):
    blocks = td.point_cloud([[0, 0]], {"T": [5.0]}), td.point_cloud([[1, 0]])
    blocks[0].name, blocks[1].name = "hot", "=cold()"
    rows = written(tmp_path, td.PartitionedDataSet(blocks))
    assert [(row[0], row[-1]) for row in rows] == [("block", "T"), ("hot", "5.0"), ("'=cold()", "")]


def test_nothing_gives_a_header(tmp_path):
    assert written(tmp_path, td.PartitionedDataSet([])) == [["x", "y", "z"]]


def test_pandas_gets_the_types_and_named_fields_are_averaged():
    pytest.importorskip("pandas")
    grid = square()
    table = td.to_pandas(td.split(grid, 2), "cells")
    assert [*table] == ["x", "y", "z", "id"] and table["id"].tolist() == [7, 2**60 + 1]
    assert td.to_pandas(grid, "cells", fields=["U"])["U_x"].tolist() == pytest.approx([1, 3])
    assert td.to_pandas(grid, fields="U_y")["U_y"].tolist() == [0, 0, 0, 2, 2, 2]
