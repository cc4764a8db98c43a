"""Installed from a git URL, with no extras."""

import math
import textwrap

import pytest

from tests.packaging.environments import Environment
from tests.packaging.project import EXTRAS, PYTHONS, floors


@pytest.fixture(scope="module")
def bare(folder, clone):
    environment = Environment(folder, PYTHONS[0])
    environment.install(f"git+{clone.as_uri()}")
    optional = {name.lower() for extra in EXTRAS.values() for name in floors(extra)}
    assert optional.isdisjoint(environment.versions())
    return environment


def test_the_demo_draws_its_picture(bare):
    bare.check_demo()


def test_kernels_and_filters_work(bare):
    script = """
        import tack
        import tack.dataset as td

        @tack.kernel
        def sum_of_squares(n):
            total = 0
            for i in range(n):
                total += i * i
            return total

        grid = td.uniform_grid((41, 41, 41), origin=-1.0, spacing=0.05)
        print(sum_of_squares(100_000), td.integrate(td.slice(grid, td.Sphere((0, 0, 0), 0.8))))
    """
    (bare.work / "script.py").write_text(textwrap.dedent(script), "utf-8")
    total, area = bare.run("python", "script.py").stdout.split()
    assert int(total) == sum(i * i for i in range(100_000))
    assert float(area) == pytest.approx(4 * math.pi * 0.8**2, rel=0.01)


@pytest.mark.parametrize(
    ("line", "extra"),
    [
        ("info cube.vtk", "vis"),
        ("demo --device cuda", "cuda"),
        ("demo --device hip", "hip"),
        ("demo --device opencl", "opencl"),
    ],
)
def test_a_command_names_a_missing_extra_in_one_line(bare, line, extra):
    header = "# vtk DataFile Version 3.0\ncube\nASCII\nDATASET STRUCTURED_POINTS\n"
    (bare.work / "cube.vtk").write_text(
        f"{header}DIMENSIONS 2 2 2\nORIGIN 0 0 0\nSPACING 1 1 1\n", "utf-8"
    )
    (message,) = bare.run("tack", *line.split(), status=1).stderr.splitlines()
    assert f"`{extra}` extra" in message


def test_a_view_names_its_extra(bare):
    script = "import tack; tack.dataset.wavelet(1).show()"
    assert "`view` extra" in bare.run("python", "-c", script, status=1).stderr.splitlines()[-1]


def test_a_video_names_its_extra(bare):
    script = "import tack.rendering; tack.rendering.save_animation('a.mp4', [])"
    assert "`video` extra" in bare.run("python", "-c", script, status=1).stderr.splitlines()[-1]


@pytest.mark.parametrize(
    "call",
    [
        "tack.io.write('a.vti', tack.dataset.wavelet(1))",
        "tack.interop.vtk.dataset_to_vtk(tack.dataset.wavelet(1))",
        "tack.interop.meshio.dataset_to_meshio(tack.dataset.wavelet(1))",
    ],
)
def test_a_function_names_a_missing_extra(bare, call):
    script = f"import tack.interop.vtk, tack.interop.meshio; {call}"
    traceback = bare.run("python", "-c", script, status=1).stderr
    assert "`vis` extra" in traceback.splitlines()[-1]
    assert traceback.count("Traceback") == 1
