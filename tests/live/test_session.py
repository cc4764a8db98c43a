"""What a view draws and says, with no server. The oracles are `render` and closed forms."""

import runpy
import subprocess

import numpy as np
import pytest

import tack.cli
import tack.dataset as td
from tack.live import proxies
from tack.live.functions import Function
from tack.live.session import Session, Setup
from tack.live.subjects import Fixed, OverTime
from tack.rendering import Camera, Scene, render
from tests.live.clients import HOSTILE, SIZE, grid, pixels, setting

DRAG = {"type": "orbit", "x": 0.13, "y": 0.07}


def session_of(shown, **options):
    return Session(Fixed(shown, options), Setup(SIZE))


def told(session, *messages):
    state, _ = session.answer(messages)
    assert not state.get("error")
    return state


def controls(session):
    return {each["id"]: each for each in told(session, {"type": "hello"})["controls"]}


def shows(session, image):
    return np.array_equal(pixels(session.still().frame), image)


def by_python(session, folder, **variables):
    (folder / "copied.py").write_text(told(session, {"type": "code"})["code"]["python"], "utf-8")
    runpy.run_path(folder / "copied.py", variables)
    return pixels(folder / "view.png")


def by_shell(session, folder):
    """Bash reads the command, and this process runs it."""
    line = told(session, {"type": "code"})["code"]["shell"]
    assert line.replace("\\\n", "").rstrip("\n").isprintable()
    script = "tack() { printf '%s\\0' \"$@\"; }\n" + line
    words = subprocess.check_output(["bash", "-c", script], encoding="utf-8").split("\0")[:-1]
    (folder / "view.png").unlink(missing_ok=True)
    assert tack.cli.execute(words) == 0
    return pixels(folder / "view.png")


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def viewing(monkeypatch):
    """Runs `tack view` up to its first picture, and gives its session."""

    def start(*arguments):
        sessions = []

        def wait(view):
            sessions.append(view._session)
            view.close()

        monkeypatch.setattr(tack.live.LiveView, "wait", wait)
        assert tack.cli.execute(["view", *arguments, "--no-browser", "--size=240x180"]) == 0
        return sessions[0]

    return start


def test_the_frame_at_rest_is_the_picture_of_render():
    options = {"color": "T", "title": "Cube", "axes": True}
    session = session_of(grid(), **options)
    assert shows(session, render(grid(), size=SIZE, **options))
    state, draft = session.answer([DRAG | {"moving": True}])
    expected = render(grid(), size=SIZE, camera=session.camera, **options).numpy()
    assert state["format"] == "jpeg" and abs(pixels(draft).astype(int) - expected).mean() < 4
    assert np.array_equal(pixels(session.answer([{"type": "rest"}]).frame), expected)


def test_the_controls_are_the_options_and_the_filters(tmp_path):
    session = session_of(data := grid())
    changes = {"expression": "T * x", "cmap": 1, "clim": [2, 30], "add": 0, "step/0/by": 2}
    told(session, *(setting(f"0/{id}", value) for id, value in changes.items()), DRAG)
    told(session, setting("0/step/0/value", 1.25), setting("0/opacity", 0.5))
    section = td.slice(data, td.Plane((0, 0, 1.25), (0, 0, 1)))
    looks = {"color": "T * x", "cmap": "plasma", "clim": (2, 30), "opacity": 0.5}
    expected = render(section, size=SIZE, camera=session.camera, **looks)
    assert shows(session, expected)
    assert np.array_equal(by_python(session, tmp_path, data=data), expected)
    data.save("data.vtkhdf")
    assert np.array_equal(by_shell(session, tmp_path), expected)


def test_a_contour_starts_in_the_middle_of_what_colours_the_data():
    session = session_of(grid(), color="2 * T")
    told(session, setting("0/add", 2))
    level = controls(session)["0/step/0/value"]
    assert (level["min"], level["value"], level["max"]) == (0, 24, 48)


@pytest.mark.filterwarnings("ignore:there is no room")
def test_the_code_of_a_file_draws_its_picture_whatever_its_names(viewing, tmp_path):
    data = grid()
    data.fields[HOSTILE] = data.fields["T"]
    td.Series(lambda _: data, [0, 0.5]).save(file := "-a b$(id).pvd")
    layers = ["--calc", "u=2*T", "--slice", "z", "--color", "u", "--layer", "--contour", "u=30"]
    session = viewing(f"./{file}", *layers, "--title", "one\n\x1b'two'", "--view=30,20")
    told(session, setting("layer", 1), setting("time", 1), DRAG)
    field = controls(session)["1/field"]["choices"].index(HOSTILE)
    told(session, setting("1/field", field), setting("1/step/0/value", 21.5))
    for shown in [0, 1], [1]:
        told(session, setting("shown", shown))
        assert shows(session, by_python(session, tmp_path))
        assert shows(session, by_shell(session, tmp_path))
    assert not (tmp_path / "pwned").exists()


def test_blocks_are_hidden(viewing, tmp_path):
    near, far = grid(), td.uniform_grid((5, 5, 5), origin=(5, 0, 0))
    near.name, far.name, far.fields["T"] = "near", "far, away", near.fields["T"].numpy()
    td.PartitionedDataSet([near, far]).save("blocks.vtm")
    session = viewing("blocks.vtm")
    assert controls(session)["0/blocks"]["choices"] == ["near", "far, away"]
    told(session, setting("0/blocks", [0]))
    assert shows(session, render(near, color="T", size=SIZE, camera=session.camera))
    assert shows(session, by_shell(session, tmp_path))
    told(session, setting("0/field", 0))
    assert shows(session, render(near, size=SIZE, camera=session.camera))
    assert shows(session, by_shell(session, tmp_path))


def test_a_scene_is_shown_as_it_was_and_is_left_alone(tmp_path):
    scene = (
        Scene(background="black").add(td.contour(grid(), "T", 9)).add(td.contour(grid(), "T", 15))
    )
    session, before = session_of(scene), scene.render(size=SIZE)
    assert shows(session, before)
    told(session, setting("shown", [1]), setting("layer", 1), setting("1/opacity", 0.5))
    assert np.array_equal(scene.render(size=SIZE), before) and not shows(session, before)
    assert shows(session, by_python(session, tmp_path, scene=scene))


def test_a_series_keeps_its_looks_through_time():
    series = td.Series(lambda k: td.contour(grid(), "T", 6 + 6 * k), [0, 0.25])
    session = Session(OverTime(series, {}), Setup(SIZE))
    told(session, setting("0/expression", "z"), setting("time", 1))
    assert controls(session)["time"]["time"] == "0.25"
    assert shows(session, render(series[1], color="z", size=SIZE, camera=session.camera))


def test_a_function_gets_its_controls(tmp_path):
    calls = []

    def surface(level, kind, count=3, *, shift):
        calls.append((level, kind, count, shift))
        return td.contour(grid(), "T", level / count)

    given = {"level": (20.0, 40), "kind": ["a", "b"], "count": (0, 9), "shift": False}
    session = Session(Function(surface, {"color": "z"}, given), Setup(SIZE))
    told(session, setting("argument/kind", 1), setting("argument/level", 25.5))
    assert calls[0] == (30.0, "a", 3, False) and calls[-1] == (25.5, "b", 3, False)
    error = session.answer([setting("argument/count", 0)]).state["error"]
    assert "ZeroDivisionError" in error
    assert f"line {surface.__code__.co_firstlineno + 2} of {__file__}" in error
    assert shows(session, by_python(session, tmp_path, surface=surface))
    assert "ranges from 0" in told(session, setting("argument/count", 1))["notes"][0]
    with pytest.raises(TypeError, match="'shift'"):
        Function(surface, {}, {"level": (0, 1), "kind": "a"})
    with pytest.raises(ValueError, match="level must be"):
        Function(surface, {}, given | {"level": (1, 0)})


def test_a_click_gives_the_units():
    data = grid()
    data.fields["T"] = data.fields["T"].with_units("K")
    found = told(session_of(data), {"type": "pick", "x": 0.5, "y": 0.5})["pick"]["found"]
    assert "T [K]" in dict(found["values"])


def test_a_click_reads_the_position_the_cell_and_its_values():
    session = session_of(grid())
    told(session, {"type": "look", "side": "+z"})
    found = told(session, {"type": "pick", "x": 0.6, "y": 0.4})["pick"]["found"]
    said = dict(found["place"] + found["values"])
    x, y, z = map(float, said["Position"].split(","))
    assert x > 2 and y > 2 and z == pytest.approx(4, abs=1e-3)
    assert int(said["Cell"]) == int(x) + 4 * int(y) + 16 * 3
    assert float(said["T"]) == pytest.approx(x + 2 * y + 12, abs=1e-2)
    assert told(session, {"type": "pick", "x": 0, "y": 0})["pick"]["found"] is None


def test_a_click_s_values_follow_what_is_shown():
    def piece(bottom, step):
        data = td.uniform_grid((5, 5, 5), origin=(0, 0, bottom))
        z = data.positions()[:, 2].astype(float)
        data.fields.update(gap=z * np.nan, T=z, P=101325 + (z + step) / 100)
        return data

    def read(*messages):
        found = told(session, *messages)["pick"]["found"]
        return dict(found["place"] + found["values"])

    series = td.Series(lambda k: td.PartitionedDataSet([piece(0, k), piece(-5, k)]), [0, 1])
    session = Session(OverTime(series, {"color": "P"}), Setup(SIZE))
    said = read({"type": "look", "side": "+z"}, {"type": "pick", "x": 0.3, "y": 0.5})
    assert [*said] == ["Position", "Cell", "Piece", "P", "T", "gap"]
    assert said["P"] == "101325.04" and said["Position"].endswith(", 4")
    assert read(setting("time", 1))["P"] == "101325.05"
    across = setting("0/add", 0), setting("0/step/0/by", 2), setting("0/step/0/value", 2)
    assert read(*across)["P"] == "101325.03"
    assert told(session, setting("0/step/0/value", 1.5) | {"moving": True})["pick"] is None
    assert read({"type": "rest"})["Position"].endswith(", 1.5")
    assert told(session, DRAG)["pick"] is None


def test_parallel_changes_only_the_projection():
    session = session_of(grid(), color="T")
    before = session.camera
    told(session, setting("0/add", 0), {"type": "parallel", "value": True})
    assert session.camera == Camera(before.position, before.look_at, before.up, parallel=True)
    told(session, {"type": "parallel", "value": False})
    assert session.camera == before


def test_the_camera_follows_the_hand():
    session = session_of(grid())
    told(session, {"type": "look", "side": "+x"}, {"type": "parallel", "value": True})
    point = 2, 3, 3
    start = session.image.to_pixels(point)
    told(session, {"type": "pan", "x": 0.1, "y": -0.2})
    moved = session.image.to_pixels(point)
    assert moved == pytest.approx(start + np.array([18, -36]))
    x, y = ((moved - np.divide(SIZE, 2)) / SIZE[1]).tolist()
    told(session, {"type": "zoom", "by": 1, "x": x, "y": y})
    assert session.image.to_pixels(point) == pytest.approx(moved)
    told(session, {"type": "orbit", "x": -0.5, "y": 0}, {"type": "look", "side": "fit"})
    from_y = Camera.fit(grid(), azimuth=90, elevation=0, parallel=True, size=SIZE)
    assert session.camera.position == pytest.approx(from_y.position)


@pytest.mark.parametrize(
    ("message", "words"),
    [
        (setting("0/expression", "T + Q"), "'Q'"),
        (setting("0/expression", "T +"), "^"),
        (setting("0/expression", "x" * 2001), "Expression cannot"),
        (setting("0/opacity", 2), "from 0 to 1"),
        (setting("0/field", -1), "Field cannot"),
        (setting("0/clim", [None, 1]), "Range cannot"),
        (setting("0/clim", [2, 1 / 3]), "Range cannot go from 2 down to 0.333333:"),
        ({"type": "size", "width": 4097, "height": 10}, "at most 4,096"),
        ({"type": "orbit", "x": float("nan"), "y": 0}, "x must be"),
        ({"type": "adopt"}, "does not know"),
    ],
)
def test_a_mistake_is_said_and_changes_nothing(message, words):
    session = session_of(grid(), color="T")
    assert words in session.answer([message]).state["error"]
    told(session, DRAG)
    assert shows(session, render(grid(), color="T", size=SIZE, camera=session.camera))


def test_an_empty_result_is_said():
    session = session_of(grid(), color="T")
    state = told(session, setting("0/add", 0), setting("0/step/0/value", 9))
    assert "empty" in state["notes"][0]
    assert told(session, setting("0/step/0/value", 1))["notes"] == []


@pytest.mark.backends("cpu", "metal")
def test_a_proxy_is_small_and_looks_like_its_actor(backend, monkeypatch):
    monkeypatch.setattr(proxies, "BUDGET", 1500)
    ball = td.uniform_grid((48, 48, 48))
    ball.fields["T"] = np.linalg.norm(ball.positions() - 23.5, axis=1)
    scene = Scene().add(surface := td.contour(ball, "T", 22), color="z")
    ((triangles,),) = (each.primitives for each in proxies.Proxies().of([*scene.actors]))
    assert 500 < len(triangles.simplices.corners) < 2000 < surface.num_cells / 8
    session = session_of(scene)
    draft = pixels(session.answer([DRAG | {"moving": True}]).frame)
    assert abs(draft.astype(int) - pixels(session.still().frame)).mean() < 4
