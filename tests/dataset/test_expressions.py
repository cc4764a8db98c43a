"""Operators on fields and expressions as text, held against NumPy on the same values."""

import contextlib
import operator
import tracemalloc

import numpy as np
import pytest

import tack
import tack.dataset as td
from tack.dataset.arguments.syntax import ExpressionError
from tack.dataset.pieces.formulas import evaluated
from tests.dataset import meshes
from tests.dataset.meshes import filled

N = 41
RNG = np.random.default_rng(26)
P, RHO = RNG.uniform(-3, 3, N).astype("f4"), RNG.uniform(1, 2, N).astype("f4")
U, SIX, NINE = (RNG.uniform(-2, 2, (N, k)).astype("f4") for k in (3, 6, 9))
XYZ = RNG.uniform(0, 1, (N, 3)).astype("f4")
SYMMETRIC = SIX[:, [0, 3, 5, 3, 1, 4, 5, 4, 2]].reshape(N, 3, 3).astype(float)


def cloud(**more):
    return td.point_cloud(XYZ, {"p": P, "rho": RHO, "U": U, "s": SIX, "t": NINE, **more})


def check(field, expected, dtype=None):
    np.testing.assert_allclose(field.numpy(), expected, rtol=2e-5, atol=2e-5)
    assert dtype is None or field.numpy().dtype == dtype


def von_mises(matrices):
    a, b, c = np.linalg.eigvalsh(matrices).T
    return np.sqrt(((a - b) ** 2 + (b - c) ** 2 + (c - a) ** 2) / 2)


def test_operators_are_numpy_s(backend):
    p, rho, u = (cloud_ := cloud()).fields["p"], cloud_.fields["rho"], cloud_.fields["U"]
    check(0.5 * rho * u.dot(u) + p, 0.5 * RHO * (U * U).sum(1) + P, "f4")
    check(-u * p / rho - (1, 2, 3), -U * (P / RHO)[:, None] - (1, 2, 3), "f4")
    check(np.float64(2) ** abs(p) + 7 // rho + p % 2 + p**2, 2 ** abs(P) + 7 // RHO + P % 2 + P**2)
    check(u.cross((0, 0, 1)).x + u.magnitude() * u.z, U[:, 1] + np.linalg.norm(U, axis=1) * U[:, 2])
    check(p.where(rho > 1.5).apply("max", 0), np.maximum(np.where(RHO > 1.5, P, np.nan), 0))
    check(((p > 0) & ~(rho >= 1.5)) | (p == P[3]), ((P > 0) & (RHO < 1.5)) | (P[3] == P), bool)
    check(u > 0, U > 0, bool)


@pytest.mark.parametrize("name", ["lt", "le", "eq", "ne", "sub", "truediv", "mod"])
def test_a_number_on_the_left(name):
    apply = getattr(operator, name)
    check(apply(np.float32(RHO[0]), cloud().fields["rho"]), apply(RHO[0], RHO))


def test_integers_neither_wrap_nor_round(backend):
    small, big = np.arange(N, dtype="u1") * 6, 2**53 + np.arange(N)
    data = cloud(small=small, big=big)
    f = data.fields
    assert ((f["small"] - 100) * f["small"]).numpy().tolist() == [
        (k - 100) * k for k in small.tolist()
    ]
    assert ((f["big"] & 1 == 1) + (f["big"] == 2**53 + 2)).numpy().tolist()[:4] == [0, 1, 1, 1]
    check(f["small"] / 4, small / 4, "f4")


def test_types_follow_the_fields():
    data = cloud(wide=P.astype("f8"), ids=2**30 + np.arange(N, dtype="i4"))
    assert td.compute(data, "wide * 0.1 + 2 * pi").numpy().tolist() == pytest.approx(
        P.astype("f8") * 0.1 + 2 * np.pi, rel=1e-15
    )
    np.testing.assert_allclose(
        td.compute(data, "sqrt(ids) / 3"), (2**30 + np.arange(N)) ** 0.5 / 3, 1e-15
    )
    np.testing.assert_allclose(td.compute(data, "p * 1e-60"), P.astype("f8") * 1e-60, 1e-15)
    assert td.compute(data, "2 * pi * p").values.dtype is tack.f32


def test_an_expression_is_lazy_until_it_is_assigned():
    data = cloud()
    double = data.fields["p"] * 2
    data.fields["stored"] = double
    data.fields["p"].values[0] = 50
    assert (double.numpy()[0], data.fields["stored"].numpy()[0]) == (100, 2 * P[0])
    assert td.statistics(data, double).max == 100
    assert [*data.fields] == ["p", "rho", "U", "s", "t", "stored"]
    data.geometry = data.geometry + data.fields["U"]
    data.fields["U"].values[0] = 0
    np.testing.assert_allclose(data.positions(), XYZ + U)


def test_one_kernel_and_no_temporary():
    count = 500_000
    data = td.point_cloud(np.ones((count, 3), "f4"), {"p": np.ones(count, "f4")})
    p, u = data.fields["p"], data.geometry
    data.fields["e"] = 0.5 * p * u.dot(u) + p
    tracemalloc.start()
    with tack.profile() as profile:
        data.fields["f"] = 0.25 * p * u.dot(u) + p
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert profile.launches == 1
    assert peak < 1.5 * 4 * count
    assert data.fields["f"].numpy()[-1] == 1.75


def test_a_loop_of_operators_takes_bounded_work():
    total = (p := cloud().fields["p"]) * 0
    for _ in range(1500):
        total = total + 1
    check(total, np.full(N, 1500))
    for _ in range(40):
        p = (p + p) / 2
    check(p, P)


def test_numpy_still_gives_arrays():
    p, total = cloud().fields["p"], np.ones(N, "f4")
    alias = total
    total += p
    assert type(np.abs(p)) is type(P * p) is np.ndarray
    np.testing.assert_array_equal(alias, 1 + P)
    assert np.max(p) == P.max()
    assert {p: 1}[p] == 1


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda f: 0 < f["p"] < 1, "join such fields with &"),
        (lambda f: f["p"] & f["rho"], "truth values or integers"),
        (lambda f: f["U"] + f["s"], "not a vector of 3 and a vector of 6"),
        (lambda f: f["p"] * P, r"shape \(41,\): make values for each place a Field"),
        (lambda f: f["p"] + cloud().fields["p"], "different meshes"),
        (lambda f: f["p"].x, "a number has no component x"),
        (lambda f: f["p"] + "rho", "unsupported operand"),
        (lambda f: td.point_cloud(XYZ[:3]).geometry.x * XYZ[0], "could be one constant"),
    ],
)
def test_operands_that_do_not_suit(make, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make(cloud().fields)


TEXTS = {
    "0.5 * rho * dot(U, U) + p": lambda: 0.5 * RHO * (U * U).sum(1) + P,
    "-p^2 + 2**-1 - 2^3^2 / rho / 4": lambda: -(P**2) + 0.5 - 512 / RHO / 4,
    "x + 2*y*z − U_x + U.y * U[2] + Uz": lambda: (
        XYZ[:, 0] + 2 * XYZ[:, 1] * XYZ[:, 2] - U[:, 0] + U[:, 1] * U[:, 2] + U[:, 2]
    ),
    "where(-1 < p <= 1 and not rho > 1.5 | p > 2, U, [0, 0, 1])": lambda: np.where(
        (((P > -1) & (P <= 1) & (RHO <= 1.5)) | (P > 2))[:, None], U, [0, 0, 1]
    ),
    "atan2(sin(p), ln(rho)) + min(p, 0) + mag(cross(U, (x, y)))": lambda: (
        np.arctan2(np.sin(P), np.log(RHO))
        + np.minimum(P, 0)
        + np.linalg.norm(np.cross(U, XYZ * (1, 1, 0)), axis=1)
    ),
    "vec(trace(s), det(s), von_mises(s), mag(s), s.zx)": lambda: np.stack(
        [
            np.trace(SYMMETRIC, axis1=1, axis2=2),
            np.linalg.det(SYMMETRIC),
            von_mises(SYMMETRIC),
            np.linalg.norm(SYMMETRIC, axis=(1, 2)),
            SIX[:, 5],
        ],
        axis=1,
    ),
    "principal(s)": lambda: np.linalg.eigvalsh(SYMMETRIC)[:, ::-1],
    "det(t) * (transpose(t) @ U)": lambda: (
        np.linalg.det(NINE.reshape(N, 3, 3))[:, None]
        * np.einsum("nji,nj->ni", NINE.reshape(N, 3, 3), U)
    ),
    "von_mises(vec(s_xx, s_yy, s_zz, s_xy))": lambda: von_mises(
        SYMMETRIC * [[1, 1, 0], [1, 1, 0], [0, 0, 1]]
    ),
    "det([[1, p], [3, 4]]) + von_mises([[100, 30], [30, 50]]) / 100": lambda: 5.00995 - 3 * P,
    "dev(s) + symm(t).T - trace(s) / 3 * I": lambda: (
        SYMMETRIC
        + (NINE.reshape(N, 3, 3) + NINE.reshape(N, 3, 3).transpose(0, 2, 1)) / 2
        - 2 / 3 * SIX[:, :3].sum(1)[:, None, None] * np.eye(3)
    ),
    "normalize(U * clamp(p, 0, 1))": lambda: (
        (P > 0)[:, None] * U / np.linalg.norm(U, axis=1)[:, None]
    ),
    "3": lambda: np.full(N, 3),
}


@pytest.mark.parametrize("text", TEXTS)
def test_text(backend, text):
    check(td.compute(cloud(), text), TEXTS[text]())


def test_nan_stays_and_a_high_pressure_keeps_the_shear():
    stress = np.array([[1e8, 1e8, 1e8, 1, 0, 0], [np.nan, 0, 0, 0, 0, 0]], "f4")
    data = td.point_cloud(np.zeros((2, 3), "f4"), {"s": stress})
    found = td.compute(data, "vec(von_mises(s), principal(s), max(s.xx, 0))").numpy()
    assert found[0, 0] == pytest.approx(3**0.5)
    assert np.isnan(found[1]).all()


def test_a_real_name_wins():
    names = ["Wall Shear", "alpha.water", "grad(p)", "p-rho", "x", "mag", "2", "T [K]", "and so"]
    data = cloud(**{name: np.full(N, 10.0**k, "f8") for k, name in enumerate(names)})
    text = "Wall Shear+alpha.water + grad(p) + p-rho + x + mag(mag) + `2` + 'T [K]' + 2 * and so"
    check(td.compute(data, text), np.full(N, 211_111_111))
    assert td.compute(data, "p-rho") is data.fields["p-rho"]
    check(td.compute(data, "p - rho"), P - RHO)


@pytest.mark.parametrize(
    ("text", "cause", "carets"),
    [
        ("2 * rh + 1", "there is no field 'rh'.*Did you mean 'rho'", "    ^^"),
        ("von_mise(s)", "no function 'von_mise'. Did you mean 'von_mises'", "^^^^^^^^"),
        ("(p + 1", r"'\)' should come here, but the text ends", "      ^"),
        ("p = 1", "compare with ==", "  ^"),
        ("2 p + 1", "an operator should come here", "  ^"),
        ("1 + dot(U, p)", "dot needs vectors of one width", "    ^^^"),
        ("U.w", "a vector of 3 has no component w: it has x, y, z", "  ^"),
        ("U & U", r"write dot\(a, b\)", "  ^"),
        ("where(p, 1)", "where takes 3 operands, not 2", "^^^^^"),
        ("curl(p)", "curl needs vectors, not f32", "^^^^"),
        ("__import__('os').system('')", "should come here", None),
        ("(" * 500 + "p" + ")" * 500, "nested at most", None),
        ("p+" * 9000, "at most 10,000 characters", None),
    ],
    ids=lambda each: str(each)[:20],
)
def test_a_slip_gets_a_caret(text, cause, carets):
    with pytest.raises(ValueError, match=cause) as raised:
        td.compute(cloud(), text)
    assert carets is None or str(raised.value).splitlines()[1:] == [f"  {text}", f"  {carets}"]


def test_a_misspelt_name_is_still_a_key_error():
    with pytest.raises(KeyError, match=r"no field 'Rho 2': the fields are 'p'.*Did you mean 'rho'"):
        td.threshold(cloud(), "Rho 2")


def test_any_text_gives_a_field_or_a_slip():
    words = [
        "p",
        "U",
        "s",
        "x",
        "1",
        "2.5",
        "+",
        "-",
        "*",
        "^",
        "(",
        ")",
        "[",
        "]",
        ",",
        ".",
        "<",
        "&",
        "~",
        "'",
        "mag",
        "dot",
        "where",
        "vec",
        "=",
        "é",
        "\\",
        "{",
    ]
    rng, data, found = np.random.default_rng(0), cloud(), 0
    for _ in range(3000):
        with contextlib.suppress(ExpressionError):
            found += isinstance(
                evaluated(data, " ".join(rng.choice(words, rng.integers(6)))), td.Field
            )
    assert found > 50


SHEAR = np.array([[1, 2, 3], [-4, 5, 0.5], [7, -8, 2]])


def flow():
    data = meshes.solids(3, (meshes.TETRA, meshes.HEXAHEDRON), jitter=0.2)
    data.fields["U"] = filled(td.H1(data), lambda p: p @ SHEAR.T)
    data.fields["c"] = filled(td.Constant(data), lambda p: 1 + p[:, 1])
    return data


def test_derivatives_of_a_linear_flow(backend):
    data, strain, spin = flow(), (SHEAR + SHEAR.T) / 2, (SHEAR - SHEAR.T) / 2
    found = td.compute(data, "vec(div(U), curl(U), q_criterion(U), lambda2(U), grad(2 * U.y))")
    q = ((spin**2).sum() - (strain**2).sum()) / 2
    middle = np.linalg.eigvalsh(strain @ strain + spin @ spin)[1]
    assert found.space == td.H1(data)
    expected = [8, -8.5, -4, -6, q, middle, -8, 10, 1]
    np.testing.assert_allclose(found, np.tile(expected, (data.num_points, 1)), atol=2e-3)


def test_point_fields_are_averaged_over_cells_and_boundary_values_follow():
    data = flow()
    wall, faces = td.boundary(data), td.Values(data, "faces").positions()
    data.fields["c"] = td.Field(td.Constant(data), data.fields["c"], boundary={wall: 7.0})
    found, centers = td.compute(data, "c * U.x + z"), td.Constant(data).positions()
    check(found, (1 + centers[:, 1]) * (centers @ SHEAR[0]) + centers[:, 2])
    ids = np.asarray(wall.ids)
    expected = 7 * faces[ids] @ SHEAR[0] + faces[ids, 2]
    np.testing.assert_allclose(found.boundary.numpy()[ids], expected, atol=1e-4)


def test_oriented_values_stay_oriented_while_they_change_sign():
    data = td.uniform_grid((3, 2))
    flux, area = (
        td.upwind_flux(data, td.cell_geometry(data).measure, (1, 2, 0)),
        td.face_geometry(data).area,
    )
    results = [-flux / area, flux + flux, abs(flux), flux * flux, flux > 0]
    assert [each.space.oriented for each in results] == [True, True, False, False, False]
    with pytest.raises(ValueError, match="on faces and cells: project"):
        flux * td.cell_geometry(data).measure


USES = {
    "contour": lambda d, f: d.contour(f("mag(curl(U * x))"), 5, fields=["c"]).integrate("c"),
    "clip": lambda d, f: d.clip(f("c * U.x"), 3, fields=[]).integrate(),
    "threshold": lambda d, f: d.threshold(f("c > 1.4"), 1, fields=[]).num_cells,
    "warp": lambda d, f: d.warp(f("U / 20"), fields=[]).integrate(),
    "histogram": lambda d, f: d.histogram(f("U.x * y"), 4).counts,
    "integrate": lambda d, f: d.integrate(f("c * div(U)")),
    "statistics": lambda d, f: d.statistics(f("U.x * y"), weights=f("1 + x")).mean,
    "force": lambda d, f: d.force(f("2 * x"), shear=f("-U")).force,
    "flux": lambda d, f: d.flux(f("2 * U")),
    "glyphs": lambda d, f: d.glyphs(f("2 * U"), fields=[]).bounds,
    "streamlines": lambda d, f: d.streamlines(f("-U"), [[0.5, 0.5, 0.5]], fields=[]).bounds,
    "composite": lambda d, f: d.composite(f("-x"), f("U.y")).numpy(),
    "render": lambda d, f: np.asarray(d.render(color=f("-U.y"), color_bar=False, size=(64, 48))),
}


@pytest.mark.parametrize("use", USES)
def test_text_goes_wherever_a_name_does(use):
    data = flow()

    def as_name(text):
        data.fields[name := f"field {len(data.fields)}"] = data.compute(text)
        return name

    expected = USES[use](data, as_name)
    for given in (flow(), td.split(flow(), 3)):
        np.testing.assert_allclose(USES[use](given, str), expected, 1e-4, 1e-5 + (use == "render"))
        assert [*given.fields] == ["U", "c"]


@pytest.mark.parametrize("count", [None, 3])
def test_a_condition_selects_and_is_cut_where_it_changes(count):
    data = td.uniform_grid((11, 3, 3), spacing=(1, 0.5, 0.5))
    data.fields.update(T=data.compute("100 * x"), alpha=data.compute("max(x - 6, 0)"))
    data.fields["hot"] = data.fields["T"] > 550
    data = td.split(data, count) if count else data
    volumes = {"T > 530": 4.7, "not (120 < T <= 850)": 2.7, "alpha > 0": 4, "hot": 4.5}
    for condition, volume in volumes.items():
        assert data.clip(condition).integrate() == pytest.approx(volume)
    assert data.clip(by=data.fields["T"] > 530, inside=True).integrate() == pytest.approx(5.3)
    assert data.threshold("T > 530").integrate() == data.threshold("hot").integrate() == 4


@pytest.mark.parametrize("make", [flow, lambda: td.split(flow(), 2)])
def test_a_section_refuses_a_derivative_that_it_cannot_know(make):
    with pytest.raises(ValueError, match="store the expression as a field before cutting"):
        make().slice_plane((0, 0, 0.4), "z").flux("grad(U.x)")
    assert make().clip("z < 0.5").statistics("div(U)").mean == pytest.approx(8, rel=1e-4)


def test_a_mirror_keeps_principal_stresses_and_turns_a_curl_as_an_axis():
    data = cloud()
    data.fields.update(principal_stress=data.compute("principal(s)"), omega=U, principal_dir=U)
    image = data.reflect((0, 0, 0), "x", keep_original=False).fields
    check(image["principal_stress"], np.linalg.eigvalsh(SYMMETRIC)[:, ::-1])
    check(image["omega"], U * (1, -1, -1))
    check(image["principal_dir"], U * (-1, 1, 1))


def test_fields_of_pieces_are_in_the_order_of_merging():
    data = flow()
    pieces = td.split(data, 4, 1)
    u, c = pieces.fields["U"], pieces.fields["c"]
    np.testing.assert_array_equal(pieces.positions(), data.positions())
    np.testing.assert_array_equal(u.numpy(), data.fields["U"])
    pieces.fields["e"] = np.float32(2) * u.dot(np.ones(3)) + c
    check(pieces.fields["e"], data.compute("2 * dot(U, (1, 1, 1)) + c").numpy())
    check(pieces.cell_geometry().measure, data.cell_geometry().measure.numpy())
    assert pieces.fields._ipython_key_completions_() == ["U", "c", "e"]


def test_a_field_that_a_block_lacks_is_nan_there():
    blocks = [td.uniform_grid((3,), origin=(x,)) for x in (0, 5)]
    blocks[1].fields["k"] = [3, 4]
    data = td.PartitionedDataSet(blocks)
    for found in (data.fields["k"] * 2, data.compute("k * 2")):
        check(found, [np.nan, np.nan, 6, 8])
