"""A formula of fields on ten million points: five terms, with a dot product among them."""

from typing import Any

import numpy as np

from benchmarks import meters
from benchmarks.harness import Case, Entry
from benchmarks.meters import Trial
from benchmarks.problems import Problem

POINTS = 10_000_000
TEXT = "0.5 * rho * dot(U, U) + p + 9.81 * rho * h + 717 * rho * T - k"


def cases() -> dict[str, Case]:
    def case(dtype: str, title: str) -> Case:
        entries = {
            label: Entry(name, f"{__name__}:by_{name}", problem, (dtype,), meters.once)
            for label, name in (("Tack", "tack"), ("NumPy", "numpy"), ("VTK", "vtk"))
        }
        return Case(title, entries, {"NumPy": 4, "VTK": 20})

    return {"expression_f32": case("f4", "in f32"), "expression_f64": case("f8", "in f64")}


def problem(dtype: str) -> Problem:
    rng = np.random.default_rng(0)
    fields = {name: 1 + rng.random(POINTS, dtype) for name in ("rho", "p", "h", "T", "k")}
    fields["U"] = rng.random((POINTS, 3), dtype)
    return Problem((fields,), lambda: by_numpy(fields).run())


def by_tack(fields: dict[str, Any]) -> Trial:
    import tack.dataset as td

    data = td.point_cloud(fields["U"], fields)
    return Trial(lambda: data.compute(TEXT), np.asarray)


def by_numpy(fields: dict[str, Any]) -> Trial:
    """`einsum` is NumPy's quickest dot product of rows."""
    rho, p, h, t, k, u = fields.values()
    return Trial(
        lambda: 0.5 * rho * np.einsum("ij,ij->i", u, u) + p + 9.81 * rho * h + 717 * rho * t - k
    )


def by_vtk(fields: dict[str, Any]) -> Trial:
    import vtk
    from vtk.util.numpy_support import numpy_to_vtk, vtk_to_numpy

    image = vtk.vtkImageData()
    image.SetDimensions(POINTS // 10_000, 100, 100)
    for name, values in fields.items():
        (array := numpy_to_vtk(values)).SetName(name)
        image.GetPointData().AddArray(array)

    def run() -> Any:
        calculator = vtk.vtkArrayCalculator()
        calculator.SetInputData(image)
        for name in fields:
            (calculator.AddVectorArrayName if name == "U" else calculator.AddScalarArrayName)(name)
        calculator.SetFunction(TEXT)
        calculator.SetResultArrayName("result")
        calculator.SetResultArrayType(array.GetDataType())
        calculator.Update()
        return calculator.GetOutput()

    return Trial(run, lambda out: vtk_to_numpy(out.GetPointData().GetArray("result")))
