"""A field's units follow it through filters, and nothing that is computed from it has them."""

import numpy as np
import pytest

import tack.dataset as td

pytestmark = pytest.mark.backends("cpu")


def box(units="K"):
    data = td.uniform_grid((4, 3, 3))
    x = data.positions()[:, 0]
    data.fields["T"] = td.Field(td.H1(data), x, units=units)
    data.fields["rho"] = td.Field(td.Constant(data), np.ones(12, "f4"), units="kg m-3")
    data.fields["plain"] = x
    return data


def units_in(data):
    return {name: field.units for name, field in td.merge_pieces(data).fields.items()}


CARRIED = {"T": "K", "rho": "kg m-3", "plain": ""}

FILTERS = {
    "contour": lambda data: data.contour("T", 1.5),
    "slice": lambda data: data.slice_plane((1.5, 0, 0), (1, 0, 0)),
    "clip": lambda data: data.clip("T", 1.5),
    "threshold": lambda data: data.threshold("T", 0, 2),
    "extent": lambda data: data.extract_extent((0, 2, 0, 2, 0, 2)),
    "pieces": lambda data: td.split(data, 2),
    "step": lambda data: td.Series(lambda _: data, [0, 1]).at(0.5),
    "probe": lambda data: data.probe([[1, 1, 1]]),
}


@pytest.mark.parametrize("name", FILTERS)
def test_a_filter_keeps_the_units(name):
    found = units_in(FILTERS[name](box()))
    assert found.pop("valid", "") == ""
    assert found == CARRIED


def test_what_is_computed_has_none_until_it_is_given_some():
    data = box()
    heat = data.fields["T"]
    assert (heat - 273.15).units == td.compute(data, "T * T").units == ""
    assert td.gradients(data, "T").units == ""
    data.fields["C"] = (heat - 273.15).with_units("degC")
    data.fields["T"] = heat.numpy() * 1.8
    assert (data.fields["C"].units, data.fields["T"].units, heat.units) == ("degC", "", "K")
    with pytest.raises(TypeError, match="units are text"):
        heat.with_units(1)


def test_pieces_and_steps_that_disagree_have_none():
    halves = td.split(box(), 2)
    halves[1].fields["T"] = halves[1].fields["T"].with_units("degC")
    assert units_in(halves) == CARRIED | {"T": ""}
    assert units_in(td.Series([box(), box("degC")]).at(0.5)) == CARRIED | {"T": ""}


def test_statistics_over_time_have_them_but_for_the_times():
    found = units_in(td.time_statistics(td.Series([box(), box()]), "T"))
    assert {name for name in found if found[name] == "K"} == {"mean", "std", "min", "max"}


def test_tables_have_them():
    pytest.importorskip("pandas")
    data = box()
    data.fields["U"] = td.Field(td.H1(data), data.positions(), units="m/s")
    expected = {"T": "K", "U_x": "m/s", "U_y": "m/s", "U_z": "m/s"}
    assert td.to_pandas(data, "points").attrs["units"] == expected
    assert td.probe_history(td.Series([box()]), (1, 1, 1)).attrs["units"]["rho"] == "kg m-3"
