"""The filters' options, by what `tack convert` writes."""

import numpy as np
import pytest

import tack.dataset as td
from tack import cli, io


@pytest.fixture
def convert(tmp_path, capfd):
    """Of a box from 0 to 4, with the fields `u`, which is x, `v`, a flow along y, and `w`."""
    box = td.uniform_grid((5, 5, 5))
    box.fields.update(u=box.positions()[:, 0], v=np.tile(np.float32([0, 1, 0]), (125, 1)))
    box.fields["w"] = np.outer(box.positions()[:, 2], np.float32([3, 0, -4]))
    io.write(tmp_path / "box.vti", box)

    def run(options):
        out = tmp_path / "out.vtu"
        status = cli.execute(["convert", str(tmp_path / "box.vti"), str(out), *options.split()])
        return None if status else io.read(out), capfd.readouterr().err

    return run


@pytest.mark.parametrize(
    ("options", "bounds"),
    [
        ("--slice z", [[0, 0, 2], [4, 4, 2]]),
        ("--slice 0,0,1:0,0,5 --clip -Y=1.5", [[0, 0, 1], [4, 1.5, 1]]),
        ("--clip u=2.5 --clip z=3", [[2.5, 0, 3], [4, 4, 4]]),
        ("--clip -u=2.5", [[0, 0, 0], [2.5, 4, 4]]),
        ("--clip x --clip x --threshold u=:4", [[3, 0, 0], [4, 4, 4]]),
        ("--threshold u=1:2.5 --clip x", [[1.5, 0, 0], [2, 4, 4]]),
        ("--clip x --threshold u=1,3.5", [[2, 0, 0], [3, 4, 4]]),
        ("--contour w=7.5", [[0, 0, 1.5], [4, 4, 1.5]]),
        ("--threshold w=4:16 --clip -w=12.5", [[0, 0, 1], [4, 4, 2.5]]),
        ("--streamlines v=1,2,3", [[1, 0, 3], [1, 4, 3]]),
        ("--contour u=0.5,1,2.5", [[0.5, 0, 0], [2.5, 4, 4]]),
        ("--contour w=count:3", [[0, 0, 1], [4, 4, 3]]),
        ("--contour 2*w=15", [[0, 0, 1.5], [4, 4, 1.5]]),
        ("--calc s=where(y<=9,2*u,0) --clip -s=3", [[0, 0, 0], [1.5, 4, 4]]),
        ("--clip -mag(w)=5", [[0, 0, 0], [4, 4, 1]]),
        ("--threshold u>=1&y<=2", [[1, 0, 0], [4, 2, 4]]),
        ("--threshold u*(y<=2)=1:3", [[1, 0, 0], [3, 2, 4]]),
        ("--warp v=-2", [[0, -2, 0], [4, 2, 4]]),
        ("--warp v*(u>=0)", [[0, 1, 0], [4, 5, 4]]),
        ("--streamlines v", [[0.5, 0, 0.5], [3.5, 4, 3.5]]),
    ],
)
def test_filters_apply_in_the_order_given(convert, options, bounds):
    data, said = convert(options)
    assert not said
    np.testing.assert_allclose(data.bounds, bounds, atol=1e-5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--slice u=1", "is not a plane"),
        ("--slice 0,0,0:0,0,0", "must not be zero"),
        ("--threshold u=3:1", "the lower limit comes first, as in u=1:3"),
        ("--threshold u=3", "'3' is not two limits, as in u=0.5:2 or u=0.5:"),
        ("--clip t=1", "the fields are 'u', 'v'"),
        ("--slice w", "'w' is not a plane"),
        (
            "--clip v=2",
            "warning: --clip v=2 leaves nothing: the magnitude of 'v' ranges from 1.0 to 1.0",
        ),
        ("--calc u>=3", "is not NAME=EXPRESSION"),
        ("--threshold u*(y>1)", "neither NAME=LOW:HIGH nor a comparison"),
        ("--contour u=count:0", "'0' is not a count from 1"),
        ("--glyphs v=5:0", "the scale must be over 0"),
        ("--streamlines u", "needs vectors"),
        ("--streamlines v=0", "neither a count"),
        ("--slice z=9", "warning: --slice z=9 leaves nothing: the data spans x 0 to 4"),
        ("--streamlines v=9,9,9", "warning: --streamlines v=9,9,9 gives no line"),
    ],
)
def test_a_mistake_is_one_line_that_says_what_to_do(convert, options, message):
    data, said = convert(options)
    assert message in said and said.count("\n") == 1
    assert (data is None) != ("warning" in message)


def test_glyphs_have_a_count_and_a_scale(convert):
    every, few = convert("--glyphs v=125:3")[0], convert("--glyphs v=10")[0]
    np.testing.assert_allclose(every.bounds[:, 1], [0, 7], atol=1e-5)
    assert 0 < few.num_cells <= every.num_cells * 10 / 125


def test_a_slip_in_an_expression_has_its_carets_under_it(convert):
    cause, text, carets = convert("--calc a=2*mag(ww)")[1].splitlines()
    assert cause.startswith("tack: error: cannot apply --calc") and "Did you mean 'w'?" in cause
    assert (text, carets) == ("  2*mag(ww)", "        ^^")
